"""Score every entry again under a new ScoringVersion, and switch the board to it in one step."""

from dataclasses import dataclass

from django.db import transaction
from django.db.models import F

from leaderboard.challenges.models import Phase, ScoringVersion
from leaderboard.challenges.ranking import choose, refuse_unsupported
from leaderboard.evaluations import queue
from leaderboard.evaluations.models import UNFINISHED, Evaluation, State
from scoring.config import ENGINE_VERSION


@dataclass(frozen=True)
class Rescore:
    version: ScoringVersion
    total: int
    done: int
    #: Entries that the board scores now, but that the new version could not.
    losses: list[Evaluation]

    @property
    def finished(self) -> bool:
        return self.done == self.total


@transaction.atomic
def start(
    phase: Phase, rank: list[str] | None = None, show: list[str] | None = None
) -> ScoringVersion:
    """Queue every entry behind live uploads. A rescore still under way gives way to this one."""
    phase = phase.locked()
    current, previous = phase.current(), phase.pending()
    ranking = choose(current.ranking, current.reference.config.dialect, rank, show)
    refuse_unsupported(current.reference, ranking)
    version = ScoringVersion.objects.create(
        phase=phase,
        number=(previous or current).number + 1,
        preset_name=current.preset_name,
        ranked=ranking.ranked,
        shown=ranking.shown,
        real_sha256=current.real_sha256,
        reference_key=current.reference_key,
        engine_version=ENGINE_VERSION,
    )
    if previous:
        previous.delete()
    queue.enqueue(phase.submissions.order_by("pk"), version, queue.BULK)
    publish(phase)
    return version


def under_way(phase: Phase) -> Rescore | None:
    version = phase.pending()
    if version is None:
        return None
    evaluations = version.evaluations.light()
    scored_now = phase.current().evaluations.filter(state=State.SCORED).values("submission")
    finished = evaluations.exclude(state__in=UNFINISHED)
    # Counted before the losses are listed: an entry that fails in between is then not missed.
    total, done = evaluations.count(), finished.count()
    losses = finished.exclude(state=State.SCORED).filter(submission__in=scored_now)
    return Rescore(version, total, done, list(losses.select_related("submission__team")))


@transaction.atomic
def publish(phase: Phase, accept_losses: bool = False) -> bool:
    """Show a finished rescore on the board. By default, not if it would cost an entry its score."""
    phase = phase.locked()
    rescore = under_way(phase)
    if rescore is None or not rescore.finished or (rescore.losses and not accept_losses):
        return False
    phase.current_number = rescore.version.number
    phase.save(update_fields=["current_number"])
    return True


def publish_finished() -> None:
    for phase in Phase.objects.filter(versions__number__gt=F("current_number")):
        publish(phase)

"""The end of a blind phase. Its scores are shown only once nothing more can change them."""

from dataclasses import dataclass

from django.utils import timezone

from leaderboard.accounts.models import User
from leaderboard.challenges.models import Phase, ScoringVersion
from leaderboard.evaluations import control, rescoring
from leaderboard.evaluations.models import UNFINISHED, Evaluation, State
from leaderboard.submissions import intake
from leaderboard.submissions.models import Upload
from scoring.errors import InputError


@dataclass(frozen=True)
class Waits:
    """What a reveal waits for."""

    uploads: list[Upload]
    unfinished: list[Evaluation]
    #: Entries that the server failed. Each waits for an organiser to retry it or leave it out.
    failed: list[Evaluation]
    #: A rescore that will take over the board by itself.
    rescore: ScoringVersion | None

    def __bool__(self) -> bool:
        return bool(self.uploads or self.unfinished or self.failed or self.rescore)

    @property
    def sentences(self) -> list[str]:
        sentences = [
            f"The upload {upload.name!r} of {upload.team} has sent {upload.received:,} of "
            f"{upload.size:,} bytes."
            for upload in self.uploads
        ]
        for evaluation in self.unfinished + self.failed:
            entry = evaluation.submission
            state = "is not scored yet."
            if evaluation.state == State.FAILED:
                state = f"failed. {' '.join(evaluation.problems)}"
            sentences.append(f"Entry {entry.pk}, {entry.name!r} of {entry.team}, {state}")
        if self.rescore:
            sentences.append(f"The rescore to {self.rescore} is not on the board yet.")
        return sentences


def waits_of(phase: Phase) -> Waits:
    evaluations = phase.version.evaluations.select_related("submission__team").order_by("pk")
    return Waits(
        uploads=list(phase.uploads.filter(finished=False).select_related("team").defer("digests")),
        unfinished=list(evaluations.filter(state__in=UNFINISHED)),
        failed=list(evaluations.filter(state=State.FAILED, score=None, submission__sanction="")),
        rescore=phase.pending if phase.publish_when_ready else None,
    )


def ask_reveal(phase: Phase, by: User | None) -> bool:
    """Close the phase, and show its scores once it waits for nothing. Tell whether that is now."""
    with phase.challenge.changing():
        phase = phase.afresh()
        if not phase.sealed or not phase.has_begun:
            raise InputError("This phase has no hidden scores to reveal.")
        if not phase.reveal_asked:
            phase.reveal_asked = True
            phase.closes = phase.closes if phase.has_closed else timezone.now()
            phase.save()
            phase.challenge.log(by, f"Closed {phase}, and asked for its scores to be revealed.")
    reveal_due()
    return not phase.afresh().sealed


def call_off(phase: Phase, by: User | None) -> None:
    """Take back a reveal that is still waiting. The phase stays closed, and blind."""
    with phase.challenge.changing():
        waiting = Phase.objects.filter(pk=phase.pk, reveal_asked=True, revealed=None)
        if not waiting.update(reveal_asked=False):
            raise InputError("No reveal is waiting.")
        phase.challenge.log(by, f"Called off the reveal of {phase}.")


def cancel_waits(phase: Phase, by: User | None) -> None:
    """Cancel all that a reveal would wait for."""
    with phase.challenge.held():
        waits = waits_of(phase.afresh())
        for sentence in waits.sentences:
            phase.challenge.log(by, f"Cancelled, for the reveal of {phase}: {sentence}")
        for evaluation in waits.unfinished + waits.failed:
            control.cancel(evaluation)
        if waits.rescore:
            rescoring.discard(phase, by)
        for upload in waits.uploads:
            intake.abandon(upload)


def reveal_due() -> None:
    for waiting in Phase.objects.filter(reveal_asked=True, revealed=None):
        with waiting.challenge.held():
            phase = waiting.afresh()
            if phase.reveal_asked and phase.sealed and phase.has_closed and not waits_of(phase):
                with phase.challenge.changing():
                    phase.revealed = timezone.now()
                    phase.save()
                    phase.challenge.log(None, f"Revealed the scores of {phase}.")

"""A phase's name, and the end of its blindness."""

from itertools import count

from django.utils import timezone
from django.utils.text import slugify

from leaderboard.accounts.models import User
from leaderboard.challenges.models import Phase
from leaderboard.refusals import tidy_name
from scoring.errors import InputError


def name_phase(phase: Phase) -> None:
    """Give a new phase a slug that its challenge does not have yet."""
    phase.name = tidy_name(phase.name)
    taken = set(phase.challenge.phases.values_list("slug", flat=True) if phase.challenge.pk else ())
    stem = slugify(phase.name)[:70] or "phase"
    slugs = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    phase.slug = next(slug for slug in slugs if slug not in taken)


def reveal(phase: Phase, by: User | None) -> bool:
    """Close the phase, and show its scores once every entry that was begun in time is done."""
    with phase.challenge.changing():
        phase = phase.afresh()
        if not phase.sealed or not phase.has_begun:
            raise InputError("This phase has no hidden scores to reveal.")
        phase.reveal_asked = True
        phase.closes = phase.closes if phase.has_closed else timezone.now()
        phase.save()
        phase.challenge.log(by, f"Closed {phase}, and asked for its scores to be revealed.")
    reveal_due()
    return not phase.afresh().sealed


def reveal_due() -> None:
    for waiting in Phase.objects.filter(reveal_asked=True, revealed=None):
        with waiting.challenge.held():
            phase = waiting.afresh()
            if phase.has_closed and not phase.revealed and not _under_way(phase):
                with phase.challenge.changing():
                    phase.revealed = timezone.now()
                    phase.save()
                    phase.challenge.log(None, f"Revealed the scores of {phase}.")


def _under_way(phase: Phase) -> bool:
    uploads = phase.uploads.filter(finished=False)
    return uploads.exists() or phase.submissions.filter(charge="held").exists()

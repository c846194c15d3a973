"""Adding, opening and deleting phases, and the training sets that go with them."""

from itertools import count

from django.utils import timezone
from django.utils.text import slugify

from leaderboard.accounts.models import User
from leaderboard.challenges.models import Phase, ScoringVersion, Screen
from leaderboard.challenges.secrecy import guarded
from leaderboard.refusals import tidy_name
from scoring.errors import InputError


def name_phase(phase: Phase) -> None:
    """Give a new phase a slug that its challenge does not have yet."""
    phase.name = tidy_name(phase.name)
    taken = set(phase.challenge.phases.values_list("slug", flat=True) if phase.challenge.pk else ())
    stem = slugify(phase.name)[:70] or "phase"
    slugs = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    phase.slug = next(slug for slug in slugs if slug not in taken)


def add_phase(phase: Phase, version: ScoringVersion, training: Screen | None) -> None:
    """Save a new phase. With no training set of its own, its kit gets those of the challenge."""
    phase.answers_public |= bool(version.config["design.kind"])
    name_phase(phase)
    phase.save()
    phase.training_sets.set(
        [training] if training else phase.challenge.screens.filter(trains__isnull=False)
    )


def open_phase(phase: Phase, by: User | None) -> None:
    """Let a phase begin now."""
    with guarded(phase.challenge):
        phase = phase.afresh()
        if phase.has_begun or phase.has_closed:
            raise InputError(f"The phase {phase} has begun or closed already.")
        phase.opens = timezone.now()
        phase.save()
        phase.challenge.log(by, f"Opened {phase}.")


def delete_phase(phase: Phase, by: User | None) -> None:
    """Delete a phase that has no entries, and any training set that no other phase serves."""
    with guarded(phase.challenge):
        if phase.submissions.exists() or phase.uploads.exists():
            raise InputError("A phase that has entries cannot be deleted.")
        if phase.versions.exclude(snapshots=None).exists():
            raise InputError("A frozen link points to this phase.")
        training_sets = list(phase.training_sets.all())
        phase.delete()
        phase.challenge.log(by, f"Deleted the phase {phase}.")
        for screen in training_sets:
            if not screen.phases.exists():
                delete_screen(screen, by)


def delete_screen(screen: Screen, by: User | None) -> None:
    """Delete a screen that no phase is scored against, or a training set."""
    with guarded(screen.challenge):
        if screen.versions.exists():
            raise InputError("A phase is scored against this screen.")
        screen.challenge.log(by, f"Deleted the screen {screen}.")
        screen.delete()
        screen.path.unlink(missing_ok=True)  # before the commit, so that no kill can orphan it

"""The one rule that keeps hidden answers hidden.

A phase hides its targets, unless its answers are public. In the same context:

1. No hidden target is among the cells that a kit serves, nor is a hidden single's gene part of any
   label there.
2. No hidden target is in a phase whose answers are public.
3. No target of a sealed phase, or of a final that has not closed, is in any other phase.

What a challenge has once served or shown scores on counts for good. `scoring.targets` says when
two labels have one target. Make any change that bears on the rule within `guarded`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from uuid import UUID

from leaderboard.challenges.exposures import (
    Exposure,
    Holdings,
    Kind,
    Labels,
    all_exposures,
    live_holdings,
    remember,
)
from leaderboard.challenges.models import Challenge, Phase
from scoring.errors import InputError, counted, examples
from scoring.rules import WHOLE_FILE
from scoring.targets import Target, TargetReader, singles_in

_REASONS: dict[str, str] = {
    Kind.CELLS: "Cells that can be downloaded would give those answers away.",
    Kind.ANSWERS: "The answers of that phase are public.",
    Kind.SCORES: "Scores in one phase would give away those that the other keeps back.",
}
_PAST = (
    "The challenge has been open with it, so that cannot be undone. Hold out other targets, or "
    "make a new challenge."
)


@dataclass(frozen=True)
class Leak:
    """Labels that a phase should hide, and something that gives them away."""

    phase: Phase
    exposure: Exposure
    labels: list[str]
    #: False if they are all singles whose genes are only parts of combinations there.
    same_target: bool

    def __str__(self) -> str:
        reason = _PAST if self.exposure.past else _REASONS[self.exposure.kind]
        how = "" if self.same_target else ", as part of a combination"
        return (
            f"The phase {self.phase.name!r} shares {counted(len(self.labels), 'target')} with "
            f"{self.exposure.source} in the same context{how}: {examples(self.labels)}. {reason}"
        )

    @property
    def parts(self) -> set[tuple[int, str, str]]:
        key = self.exposure.key
        return {(self.phase.pk, key, label) for label in self.labels}


@contextmanager
def guarded(challenge: Challenge) -> Iterator[None]:
    """Change a challenge under its lock. If the change breaks the rule, undo it and refuse.

    A leak that an earlier release let in does not stand in the way of other changes.
    """
    with challenge.changing():
        remember(challenge)
        before = {part for leak in find_leaks(challenge) for part in leak.parts}
        yield
        if new := [leak for leak in find_leaks(challenge) if not leak.parts <= before]:
            raise InputError(*dict.fromkeys(map(str, new)))


def find_leaks(challenge: Challenge) -> list[Leak]:
    """List every way in which the challenge breaks the rule, or will once its phases open."""
    phases = list(challenge.phases.select_related("current", "pending"))
    hidden = [
        (phase, held)
        for phase in phases
        if not phase.answers_public
        for held in live_holdings(phase)
    ]
    if not hidden:
        return []
    comparer, exposures = _Comparer(phases), all_exposures(challenge, phases)
    leaks = (
        comparer.leak(phase, holdings, exposure)
        for phase, holdings in hidden
        for exposure in exposures
        if _is_kept_from(phase, exposure)
    )
    return [leak for leak in leaks if leak.labels]


def withheld_training_sets(challenge: Challenge) -> set[int | None]:
    """Return the ids of the training sets that hold hidden cells, which no kit may serve.

    Only a challenge that was set up with release 0.1 can have one.
    """
    return _withheld(challenge, challenge.revision)


@lru_cache(maxsize=64)
def _withheld(challenge: Challenge, _revision: UUID) -> set[int | None]:
    return {leak.exposure.screen_id for leak in find_leaks(challenge) if leak.same_target}


def _is_kept_from(phase: Phase, exposure: Exposure) -> bool:
    if exposure.phase_id == phase.pk:
        return False
    if exposure.kind == Kind.SCORES:
        return phase.sealed or (phase.is_final and not phase.has_closed)
    return True


class _Comparer:
    """Compares labels by their targets, with the genes of all of a challenge's phases."""

    def __init__(self, phases: list[Phase]) -> None:
        versions = [own for phase in phases for own in (phase.current, phase.pending) if own]
        genes = [version.reference.rules.genes for version in versions if version.has_reference]
        controls = [held["control"] for phase in phases for held in live_holdings(phase)]
        self._target_of = cache(TargetReader(genes, controls).target_of)

    def leak(self, phase: Phase, holdings: Holdings, exposure: Exposure) -> Leak:
        hidden, exposed = holdings["scored"], self._targets_by_context(exposure.labels)
        control = self._target_of(holdings["control"])  # another guide or dose of it is no secret
        same: set[str] = set()
        in_part: set[str] = set()
        for context, labels in hidden["by_context"].items():
            given = set[Target]().union(
                *(exposed[name] for name in _alike(context, hidden, exposure.labels))
            )
            given.discard(control)
            same.update(label for label in labels if self._target_of(label) in given)
            if exposure.kind == Kind.CELLS:
                singles = {single for target in given for single in singles_in(target)} - {control}
                in_part.update(label for label in labels if self._target_of(label) in singles)
        return Leak(phase, exposure, sorted(same | in_part), same_target=bool(same))

    def _targets_by_context(self, labels: Labels) -> dict[str, set[Target]]:
        return {name: set(map(self._target_of, own)) for name, own in labels["by_context"].items()}


def _alike(context: str, ours: Labels, theirs: Labels) -> list[str]:
    """List those of their contexts that may hold cells of this one of ours.

    A file that names no context may be of any, and so may one whose contexts are another column.
    """
    columns = {ours["context_col"], theirs["context_col"]} - {None}
    if context == WHOLE_FILE or len(columns) > 1:
        return list(theirs["by_context"])
    return [
        name for name in theirs["by_context"] if name.casefold() in (context.casefold(), WHOLE_FILE)
    ]

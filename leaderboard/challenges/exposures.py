"""What a challenge gives away: now, once its phases open, and in the past."""

from contextlib import suppress
from dataclasses import dataclass
from typing import TypedDict

from leaderboard.challenges.models import (
    Challenge,
    Disclosure,
    LostReferenceError,
    Phase,
    ScoringVersion,
    Screen,
)
from scoring import store
from scoring.rules import WHOLE_FILE

Kind = Disclosure.Kind


class Labels(TypedDict):
    #: The column that the contexts came from, or None if that is unknown.
    context_col: str | None
    by_context: dict[str, list[str]]


class Holdings(TypedDict):
    """The labels of a scoring version."""

    scored: Labels
    #: Those whose real cells are in its kit: the controls, and a design's training labels.
    in_kit: Labels
    control: str


@dataclass(frozen=True)
class Exposure:
    kind: str
    labels: Labels
    #: What gives them away, in words.
    source: str
    #: The phase whose answers or scores they are, or the training set whose cells they are.
    phase_id: int | None = None
    screen_id: int | None = None
    #: Whether it is only remembered.
    past: bool = False

    @property
    def key(self) -> str:
        """The same for an exposure and for its record, whatever its source is called."""
        return store.key_of(self.kind, self.labels, self.phase_id)


def holdings_of(version: ScoringVersion) -> Holdings:
    """Read a version's labels from its Reference."""
    rules, column = version.reference.rules, version.config["context_col"] or "context"
    controls = list(dict.fromkeys([rules.control, *version.screen.controls]))
    scored, in_kit = rules.panels, dict.fromkeys(rules.panels, controls)
    if rules.splits:  # its panels are splits of one context
        trained = {label for split in rules.splits.values() for label in split.train + split.val}
        scored = {WHOLE_FILE: rules.perturbations}
        in_kit = {WHOLE_FILE: [*controls, *sorted(trained)]}
    aimed = {
        context: [rules.genes.aim_of(label) or label for label in labels]
        for context, labels in scored.items()
    }
    return Holdings(
        scored=Labels(context_col=column, by_context=aimed),
        in_kit=Labels(context_col=column, by_context=in_kit),
        control=rules.control,
    )


def expected_holdings(
    targets: dict[str, list[str]], context_col: str, controls: list[str]
) -> Holdings:
    """Describe a held-out set whose Reference is yet to be built."""
    return Holdings(
        scored=Labels(context_col=context_col, by_context=targets),
        in_kit=Labels(context_col=context_col, by_context=dict.fromkeys(targets, controls)),
        control=controls[0],
    )


def live_holdings(phase: Phase) -> list[Holdings]:
    """List the labels of the version on a phase's board, and of the one that is to replace it."""
    versions = (version for version in (phase.current, phase.pending) if version)
    return [holdings for version in versions if (holdings := _kept_holdings(version))]


def all_exposures(challenge: Challenge, phases: list[Phase]) -> list[Exposure]:
    """List what is given away or will be, and what was. A sealed phase will show its scores."""
    live = [_of_training_set(screen) for screen in challenge.screens.filter(trains__isnull=False)]
    for phase in phases:
        for holdings in live_holdings(phase):
            live += [_of_kit(phase, holdings), _of_board(phase, holdings)]
    return list({exposure.key: exposure for exposure in _remembered(challenge) + live}.values())


def remember(challenge: Challenge) -> None:
    """Record what the challenge has let anyone have so far. Call it before any change to that.

    Between two changes nothing is withdrawn, so no record is needed when a phase's date comes.
    """
    exposures = []
    for phase in challenge.phases.select_related("challenge", "current"):
        if phase.challenge.is_open and phase.has_begun and (held := _kept_holdings(phase.version)):
            exposures += [_of_kit(phase, held), *map(_of_training_set, phase.training_sets.all())]
            if phase.answers_public or not phase.sealed:
                exposures.append(_of_board(phase, held))
        if not phase.sealed:
            exposures += _of_scored_versions(phase)
    known = {exposure.key for exposure in _remembered(challenge)}
    for key, exposure in {exposure.key: exposure for exposure in exposures}.items():
        if key not in known:
            challenge.disclosures.create(
                kind=exposure.kind,
                source=exposure.source,
                phase_id=exposure.phase_id,
                labels=exposure.labels,
            )


def _of_scored_versions(phase: Phase) -> list[Exposure]:
    """Versions that a board has shown entries under, which sites of release 0.1 did not record."""
    exposures = []
    shown = phase.versions.filter(published__isnull=False, evaluations__score__isnull=False)
    for version in shown.distinct():
        with suppress(LostReferenceError):
            if holdings := _kept_holdings(version):
                exposures.append(_of_board(phase, holdings))
    return exposures


def _kept_holdings(version: ScoringVersion) -> Holdings | None:
    """None for a version that nothing can be scored under, or not yet."""
    if version.holdings is None and version.is_usable:
        version.holdings = holdings_of(version)
        version.save(update_fields=["holdings"])
    holdings: Holdings | None = version.holdings
    return holdings


def _remembered(challenge: Challenge) -> list[Exposure]:
    return [
        Exposure(record.kind, record.labels, record.source, record.phase_id, past=True)
        for record in challenge.disclosures.order_by("pk")
    ]


def _of_training_set(screen: Screen) -> Exposure:
    cells = {context: [*screen.controls, *own] for context, own in (screen.trains or {}).items()}
    labels = Labels(context_col=screen.context_col, by_context=cells)
    return Exposure(Kind.CELLS, labels, f"the training set {screen.name!r}", screen_id=screen.pk)


def _of_kit(phase: Phase, holdings: Holdings) -> Exposure:
    return Exposure(Kind.CELLS, holdings["in_kit"], f"the starter kit of {phase.name!r}")


def _of_board(phase: Phase, holdings: Holdings) -> Exposure:
    kind = Kind.ANSWERS if phase.answers_public else Kind.SCORES
    return Exposure(kind, holdings["scored"], f"the phase {phase.name!r}", phase_id=phase.pk)

"""Whether a phase can be run on a Reference."""

from collections.abc import Iterable, Mapping

from leaderboard.challenges.models import Phase
from leaderboard.challenges.ranking import unsupported_ranking
from scoring.errors import counted, examples
from scoring.ranking import Ranking
from scoring.reference import Reference
from scoring.rules import WHOLE_FILE, Rules

#: By context, the target genes.
Targets = Mapping[str, Iterable[str]]


def objections(phase: Phase, reference: Reference, ranking: Ranking) -> list[str]:
    return unsupported_ranking(reference, ranking) + leaks(phase, reference.rules)


def leaks(phase: Phase, rules: Rules) -> list[str]:
    """A target that an earlier board, or the training set, gave away cannot decide a final."""
    if phase.challenge.pk is None:
        return []
    others: dict[str, Targets] = {}
    for other in phase.challenge.phases.exclude(pk=phase.pk).select_related("current"):
        later = other if phase.pk and other.pk > phase.pk else phase
        if later.is_final and other.current:
            others[f"the phase {other.name!r}"] = _targets(other.current.reference.rules)
    for screen in phase.challenge.screens.filter(trains__isnull=False) if phase.is_final else ():
        others[f"the training set {screen.name!r}"] = screen.trains or {}
    return [
        f"This phase shares {counted(len(common), 'target')} with {name} in the same context: "
        f"{examples(common)}. A final may share none with what came before it."
        for name, theirs in others.items()
        if (common := shared(_targets(rules), theirs))
    ]


def shared(ours: Targets, theirs: Targets) -> list[str]:
    """A file that names no context may be of any."""
    pairs = ((a, b) for a in ours for b in theirs if a == b or WHOLE_FILE in (a, b))
    return sorted({target for a, b in pairs for target in set(ours[a]) & set(theirs[b])})


def _targets(rules: Rules) -> Targets:
    return {panel: [rules.genes.aim_of(p) or p for p in own] for panel, own in rules.panels.items()}

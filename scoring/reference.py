"""The Reference: everything that entries of a challenge are judged against, but the cells."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from scoring import store
from scoring.arrays import Array, Ints
from scoring.config import EvalConfig
from scoring.limits import with_limits
from scoring.metrics.metric import Metric
from scoring.rules import Rules

PASTED, REPEATED, KNOCKDOWN = "Pasted controls", "One repeated mean", "The knockdown alone"
TRICKS = {
    PASTED: "The same control cells, given for every perturbation.",
    REPEATED: "The mean of the controls as every cell, which makes nearly every gene significant.",
    KNOCKDOWN: "The pasted controls, with the perturbation's own target gene set to zero.",
}


@dataclass(frozen=True)
class Anchors:
    """A panel's reference points, per perturbation, so that any subset has its own.

    Each is an array of records, with a field for every metric, whichever the challenge ranks on.
    """

    baseline: Array
    replicates: list[Array]
    #: One split's values, before the Spearman-Brown correction.
    ceiling_split: Array
    #: Under a design, which has no replicate or ceiling: its reference rows, by name.
    others: dict[str, Array]
    #: Otherwise: what each of TRICKS gets.
    tricks: dict[str, Array]


@dataclass(frozen=True)
class Reference:
    rules: Rules
    config: EvalConfig
    #: Names all that shapes an upload's Summary: the rules, the controls and their recipe.
    summary_key: str
    anchors: dict[str, Anchors]
    subgroups: dict[str, list[str]]
    #: Whether the organiser fixed the subgroups. Otherwise they follow the answers, and are secret.
    subgroups_by_design: bool
    #: Resamples by `rules.perturbations`, for whole panels and for within subgroups.
    draws: Array
    subgroup_draws: Array

    def has_points_for(self, metrics: Iterable[Metric]) -> bool:
        """Tell whether it has these metrics' reference points: not if it is older than one."""
        measured = set(next(iter(self.anchors.values())).baseline.dtype.names or ())
        return all(measured.issuperset(metric.inputs) for metric in metrics)


def load_reference(folder: Path) -> Reference:
    """Load a Reference, with the limits on entries that hold today in place of the stored ones."""
    reference = store.load(folder, Reference)
    n_controls = {}
    for number, panel in enumerate(reference.rules.panels):
        panel_folder = truth_folder(folder) / f"panel-{number}"
        n_controls[panel] = int(store.load(panel_folder, Ints, "controls.bulk.cells")[0])
    return replace(reference, rules=with_limits(reference.rules, n_controls))


def truth_folder(reference_folder: Path) -> Path:
    return reference_folder / "truth"


def kit_folder(reference_folder: Path) -> Path:
    return reference_folder / "kit"

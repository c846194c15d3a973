"""A predicted and a real Summary side by side: as a whole, and one perturbation at a time."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, wraps
from typing import Any, TypeVar, cast

import numpy as np

from scoring.arrays import Floats, Ints, Mask
from scoring.config import EvalConfig
from scoring.genes import Genes
from scoring.summary import DETable, Summary

F = TypeVar("F", bound=Callable[..., Any])


class Comparison:
    """Both Summaries hold the same perturbations, in the same order."""

    def __init__(self, pred: Summary, real: Summary, genes: Genes, config: EvalConfig):
        self.pred, self.real, self.genes, self.config = pred, real, genes, config
        self.targets = genes.targets_of(real.perturbations)
        self.memo: dict[object, Any] = {}
        # Sides with controls of their own may have tested different genes.
        self.tested = np.union1d(pred.de.genes, real.de.genes)
        self.pred_de, self.real_de = (self._filtered(s.de.over(self.tested)) for s in (pred, real))

    def pairs(self) -> Iterator["Pair"]:
        return (Pair(self, row) for row in range(len(self.real.perturbations)))

    @cached_property
    def name_order(self) -> Ints:
        """Each tested gene's alphabetical rank, the last resort for breaking ties."""
        return np.argsort(np.argsort(np.array(self.genes.names)[self.tested]))

    def _filtered(self, table: DETable) -> DETable:
        """With an FDR of 1 wherever the settings reject the fold change."""
        de = self.config.de
        rejected = np.isnan(table.lfc) & (de.nan_lfc_policy == "mask")
        if de.min_abs_log2fc:
            rejected |= np.abs(table.lfc) < de.min_abs_log2fc
        if not (table.fdr[rejected] < 1).any():
            return table
        return replace(table, fdr=np.where(rejected & (table.fdr < 1), 1, table.fdr))


class Side:
    """One perturbation of one Summary. Profiles span all genes, and the rest the tested ones."""

    def __init__(self, summary: Summary, de: DETable, row: int, threshold: float) -> None:
        self.profile: Floats = summary.bulks.profiles[row]
        self.control: Floats = summary.control.profiles[0]
        self.cells = int(summary.bulks.cells[row])
        self.noise = float(summary.bulks.noise[row])
        self.p: Floats = de.p[row]
        self.fdr: Floats = de.fdr[row]
        self.lfc: Floats = de.lfc[row]
        self.tested: Mask = ~np.isnan(self.fdr)
        #: The significant genes.
        self.calls: Mask = self.fdr < threshold
        self.n_calls = count(self.calls)

    @cached_property
    def effect(self) -> Floats:
        return self.profile - self.control


class Pair:
    """One perturbation, predicted and real."""

    def __init__(self, whole: Comparison, row: int) -> None:
        self.whole, self.config = whole, whole.config
        self.memo: dict[object, Any] = {}
        self.pred = Side(whole.pred, whole.pred_de, row, self.config.de.p_adj_threshold)
        self.real = Side(whole.real, whole.real_de, row, self.config.de.p_adj_threshold)
        #: The genes that it targets, as positions among all genes.
        self.targets = whole.targets.of(row)
        self.markers: Ints = whole.real.markers[row][whole.real.markers[row] >= 0]

    @cached_property
    def off_target(self) -> Mask:
        """False at those of its targets that the real side tested."""
        mask = np.ones(len(self.whole.tested), bool)
        for gene, at in zip(
            self.targets, self.whole.tested.searchsorted(self.targets), strict=True
        ):
            if at < len(mask) and self.whole.tested[at] == gene:
                mask[at] = not self.real.tested[at]
        return mask


def shared(compute: F) -> F:
    """Compute a quantity once per Comparison or Pair, however many metrics ask for it."""

    @wraps(compute)
    def remembered(subject: Comparison | Pair, *arguments: object) -> Any:
        key = (compute, arguments)
        if key not in subject.memo:
            subject.memo[key] = compute(subject, *arguments)
        return subject.memo[key]

    return cast(F, remembered)


def count(mask: Mask) -> int:
    return int(np.count_nonzero(mask))

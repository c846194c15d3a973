"""A predicted and a real Summary side by side, with what several metrics need of them."""

from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, TypeVar, cast

import numpy as np

from scoring.arrays import Array, Ints, Mask
from scoring.config import EvalConfig
from scoring.genes import Genes
from scoring.summary import DETable, Summary

T = TypeVar("T")


class Comparison:
    """Both Summaries hold the same perturbations, in the same order."""

    def __init__(self, pred: Summary, real: Summary, genes: Genes, config: EvalConfig):
        self.pred, self.real, self.genes, self.config = pred, real, genes, config
        self.targets = genes.targets_of(real.perturbations)
        self.memo: dict[object, Any] = {}
        # Split halves have their own controls, so they may have tested different genes.
        self.tested = np.union1d(pred.de.genes, real.de.genes)

    @cached_property
    def name_order(self) -> Ints:
        """Each tested gene's alphabetical rank, the last resort for breaking ties."""
        return np.argsort(np.argsort(np.array(self.genes.names)[self.tested]))

    @cached_property
    def pred_de(self) -> DETable:
        return self.pred.de.over(self.tested)

    @cached_property
    def real_de(self) -> DETable:
        return self.real.de.over(self.tested)

    @cached_property
    def pred_calls(self) -> Mask:
        """The genes that the prediction finds significant, own targets aside."""
        return self._calls(self.pred_de)

    @cached_property
    def real_calls(self) -> Mask:
        return self._calls(self.real_de)

    def _calls(self, table: DETable) -> Mask:
        return (table.fdr < self.config.de.p_adj_threshold) & self.targets.others(self.tested)


def shared(compute: Callable[[Comparison], T]) -> Callable[[Comparison], T]:
    """Compute a quantity once per Comparison, however many metrics ask for it."""

    @wraps(compute)
    def remembered(c: Comparison) -> T:
        if compute not in c.memo:
            c.memo[compute] = compute(c)
        return cast(T, c.memo[compute])

    return remembered


def count(mask: Mask) -> Array:
    """Per perturbation, the number of genes set."""
    return cast(Array, np.count_nonzero(mask, axis=1))

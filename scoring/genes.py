"""A screen's genes, and which of them each perturbation aims at."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scoring.arrays import Ints, Mask


@dataclass(frozen=True)
class Targets:
    """Pairs of a perturbation's row and a gene it targets. Predicting those earns no credit."""

    rows: Ints
    genes: Ints
    n_rows: int

    def others(self, genes: Ints) -> Mask:
        """Perturbations by the given ascending genes: False at each one's own targets."""
        mask = np.ones((self.n_rows, len(genes)), bool)
        present = np.isin(self.genes, genes)
        mask[self.rows[present], np.searchsorted(genes, self.genes[present])] = False
        return mask


@dataclass(frozen=True)
class Genes:
    names: list[str]
    #: A second name for each gene, where the first is an id. Otherwise empty.
    symbols: list[str]

    def targets_of(self, labels: Sequence[str]) -> Targets:
        """A label names its gene, or several as in `A+B`; parts such as `ctrl` name none."""
        pairs = {
            (row, self._position[part])
            for row, label in enumerate(labels)
            for part in ([label] if label in self._position else label.split("+"))
            if part in self._position
        }
        rows, genes = np.array(sorted(pairs), np.int64).reshape(-1, 2).T
        return Targets(rows, genes, len(labels))

    @cached_property
    def _position(self) -> dict[str, int]:
        return {name: at for names in (self.symbols, self.names) for at, name in enumerate(names)}

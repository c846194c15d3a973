"""A screen's genes, and which of them each perturbation aims at."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from scoring.arrays import Ints


@dataclass(frozen=True)
class Targets:
    """Pairs of a perturbation's row and a gene it targets. Predicting those earns no credit."""

    rows: Ints
    genes: Ints

    def of(self, row: int) -> Ints:
        return self.genes[self.rows.searchsorted(row) : self.rows.searchsorted(row, "right")]


@dataclass(frozen=True)
class Genes:
    names: list[str]
    #: A second name for each gene, where the first is an id. Otherwise empty.
    symbols: list[str]
    #: By label, its target where the label does not name it, or None. "*" stands for all others.
    aims: dict[str, str | None] = field(default_factory=dict)

    def aim_of(self, label: str) -> str | None:
        return self.aims.get(label, None if "*" in self.aims else label)

    def targets_of(self, labels: Sequence[str]) -> Targets:
        """A label names its gene, or several as in `A+B`; parts such as `ctrl` name none."""
        pairs = {
            (row, self.position[part])
            for row, aim in enumerate(map(self.aim_of, labels))
            if aim is not None
            for part in ([aim] if aim in self.position else aim.split("+"))
            if part in self.position
        }
        rows, genes = np.array(sorted(pairs), np.int64).reshape(-1, 2).T
        return Targets(rows.copy(), genes.copy())

    def unresolved(self, labels: Sequence[str]) -> list[str]:
        """The labels that name no measured gene, and are not declared to have no target."""
        found = set(self.targets_of(labels).rows.tolist())
        return [p for row, p in enumerate(labels) if row not in found and self.aim_of(p)]

    @cached_property
    def position(self) -> dict[str, int]:
        return {name: at for names in (self.symbols, self.names) for at, name in enumerate(names)}

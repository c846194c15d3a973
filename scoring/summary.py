"""What is kept of a panel's cells. Every metric is a function of two of these."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from scoring.arrays import Floats, Ints


@dataclass(frozen=True)
class Bulks:
    """Groups of cells, each pooled into one expression profile."""

    cells: Ints
    #: Each group's sum of counts.
    totals: Floats
    #: Groups by genes: log1p of the summed counts, scaled to `bulk_target_sum`.
    profiles: Floats
    #: The jackknife estimate of each profile's sampling variance, summed over genes.
    noise: Floats

    def mean_counts(self, bulk_target_sum: float) -> Floats:
        """Groups by genes: the mean count per cell."""
        return np.expm1(self.profiles) * (self.totals / self.cells / bulk_target_sum)[:, None]


@dataclass(frozen=True)
class DETable:
    """Perturbations by tested genes, against the controls. NaN stands for "not tested"."""

    #: The tested genes, as ascending positions among all genes.
    genes: Ints
    p: Floats
    fdr: Floats
    lfc: Floats

    def over(self, genes: Ints) -> Self:
        """This table with exactly the given genes as its columns."""
        if np.array_equal(genes, self.genes):
            return self
        _, to, source = np.intersect1d(genes, self.genes, assume_unique=True, return_indices=True)

        def spread(matrix: Floats) -> Floats:
            wide = np.full((len(matrix), len(genes)), np.nan)
            wide[:, to] = matrix[:, source]
            return wide

        return replace(
            self, genes=genes, p=spread(self.p), fdr=spread(self.fdr), lfc=spread(self.lfc)
        )


@dataclass(frozen=True)
class Summary:
    perturbations: list[str]
    bulks: Bulks
    de: DETable
    #: The one group that these perturbations were compared with.
    control: Bulks

    def only(self, labels: list[str]) -> "Summary":
        """The given perturbations, which keep their order here."""
        if labels == self.perturbations:
            return self
        rows, b, de = np.isin(self.perturbations, labels), self.bulks, self.de
        bulks = Bulks(b.cells[rows], b.totals[rows], b.profiles[rows], b.noise[rows])
        table = DETable(de.genes, de.p[rows], de.fdr[rows], de.lfc[rows])
        return Summary(labels, bulks, table, self.control)

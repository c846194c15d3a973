"""What is kept of a panel's cells. Every metric is a function of two of these."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from scoring.arrays import Floats, Ints


@dataclass(frozen=True)
class Bulks:
    """Groups of cells, each pooled into one expression profile."""

    cells: Ints
    #: Each group's sum of values.
    totals: Floats
    #: Groups by genes, on a log scale; `Recipe.bulk_target_sum` says which.
    profiles: Floats
    #: Each profile's sampling variance, summed over genes.
    noise: Floats


@dataclass(frozen=True)
class DETable:
    """Perturbations by tested genes, against the controls. NaN stands for "not tested"."""

    #: The tested genes, as ascending positions among all genes.
    genes: Ints
    p: Floats
    fdr: Floats
    lfc: Floats

    def adjusted_as_one(self) -> Self:
        """With the FDR taken over all perturbations together."""
        return replace(self, fdr=benjamini_hochberg(self.p.ravel()).reshape(self.p.shape))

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
    #: Real cells under GEARS' design: perturbations by rank, their DE genes, filled up with -1.
    markers: Ints

    def only(self, labels: list[str]) -> "Summary":
        """The given perturbations, which keep their order here."""
        if labels == self.perturbations:
            return self
        return self.taken(np.flatnonzero(np.isin(self.perturbations, labels)), labels)

    def taken(self, rows: Ints, labels: list[str]) -> "Summary":
        b, de = self.bulks, self.de
        bulks = Bulks(b.cells[rows], b.totals[rows], b.profiles[rows], b.noise[rows])
        table = DETable(de.genes, de.p[rows], de.fdr[rows], de.lfc[rows])
        return Summary(labels, bulks, table, self.control, self.markers[rows])

    def with_means(self, profiles: Floats) -> "Summary":
        """A prediction of these perturbations that is nothing but their mean profiles."""
        means, n = np.broadcast_to(profiles, self.bulks.profiles.shape), len(self.perturbations)
        bulks = Bulks(np.ones(n, np.int64), means.sum(axis=1), means, np.zeros(n))
        untested = DETable(self.de.genes[:0], *np.empty((3, n, 0)))
        return replace(self, bulks=bulks, de=untested, markers=self.markers[:, :0])

    @classmethod
    def joined(cls, parts: list["Summary"]) -> "Summary":
        """Summaries of different perturbations against the same controls, in alphabetical order."""
        labels = [label for part in parts for label in part.perturbations]
        order = sorted(range(len(labels)), key=labels.__getitem__)

        def join(table: str, *names: str) -> list[Any]:
            own = [getattr(part, table) for part in parts]
            return [np.concatenate([getattr(t, name) for t in own])[order] for name in names]

        bulks = Bulks(*join("bulks", "cells", "totals", "profiles", "noise"))
        de = DETable(parts[0].de.genes, *join("de", "p", "fdr", "lfc"))
        markers = np.concatenate([part.markers for part in parts])[order]
        return cls(sorted(labels), bulks, de, parts[0].control, markers)


def benjamini_hochberg(p: Floats) -> Floats:
    order, adjusted = np.argsort(p)[::-1], np.empty_like(p)
    adjusted[order] = np.minimum.accumulate(p[order] * (len(p) / np.arange(len(p), 0, -1)))
    return adjusted

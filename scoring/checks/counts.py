"""Check that X holds raw counts, as it streams past."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from scoring.arrays import Array, Ints, Mask
from scoring.errors import InputError, counted, examples
from scoring.h5ad.file import H5ad
from scoring.rows import Block, Rows, blocks
from scoring.summary import Summary

_LARGEST_LOG = 15


class _NotCountsError(Exception):
    """Some block failed its quick check. A full pass will say how."""


class Counts:
    """Rows that are checked as they are read. Those that are not `scored` need only be finite."""

    def __init__(self, source: Rows, scored: Mask, cap: float) -> None:
        self.source, self.scored, self.cap = source, scored, cap
        self.n_genes, self.stored = source.n_genes, source.stored

    def take(self, rows: Ints) -> Block:
        block = self.source.take(rows)
        if self.suspects(block, rows).any():
            raise _NotCountsError
        return block

    def suspects(self, block: Block, rows: Ints) -> Mask:
        counts = block.counts_only & (block.totals <= self.cap)
        return ~np.where(self.scored[rows], counts, np.isfinite(block.totals))


@contextmanager
def checked_counts(file: H5ad, scored: Mask, cap: float, seeks: int) -> Iterator[Rows]:
    """The file's rows. Reading a bad one ends the `with` block in an account of them all."""
    counts = Counts(file.rows(seeks), scored, cap)
    try:
        for rows in blocks(counts, np.flatnonzero(~scored)):
            counts.take(rows)
        yield counts
    except _NotCountsError:
        raise InputError(*_audit(file, counts)) from None


def refuse_empty(summary: Summary) -> None:
    if empty := [summary.perturbations[i] for i in np.flatnonzero(summary.bulks.totals == 0)]:
        raise InputError(
            f"Every value is zero for {counted(len(empty), 'perturbation')}: {examples(empty)}. "
            "Each needs cells with counts."
        )


@dataclass
class _Finding:
    n: int = 0
    row: int = 0
    column: int = 0
    value: float = 0.0

    def add(self, row: int, values: Array, genes: Array, hits: Mask) -> None:
        if not self.n and hits.any():
            first = hits.argmax()
            self.row, self.column, self.value = row, int(genes[first]), float(values[first])
        self.n += int(hits.sum())

    def describe(self, file: H5ad, noun: str) -> str:
        return (
            f"X has {counted(self.n, noun)}; the first is {self.value:.10g}, in cell "
            f"{file.cell_name(self.row)!r} at gene {file.gene_names()[self.column]!r}."
        )


def _audit(file: H5ad, counts: Counts) -> Iterator[str]:
    undefined, negative, fractional = _Finding(), _Finding(), _Finding()
    too_deep: list[tuple[int, float]] = []
    largest = 0.0
    for rows in blocks(counts, np.arange(file.n_cells)):
        block = counts.source.take(rows)
        for i in np.flatnonzero(counts.suspects(block, rows)).tolist():
            row, (values, genes) = int(rows[i]), block.row(i)
            finite = np.isfinite(values)
            undefined.add(row, values, genes, ~finite)
            if counts.scored[row]:
                negative.add(row, values, genes, finite & (values < 0))
                fractional.add(row, values, genes, finite & (values != np.floor(values)))
                largest = max(largest, values.max(where=finite, initial=0))
            if finite.all() and not block.totals[i] <= counts.cap:
                too_deep.append((row, block.totals[i]))

    if undefined.n:
        yield (
            f"{undefined.describe(file, 'NaN or infinite value')} Find where your model produces "
            "them: often it is a division by zero or an overflow."
        )
    if negative.n:
        yield f"{negative.describe(file, 'negative value')} Counts cannot be below zero."
    if fractional.n:
        looks = (
            "log-normalised: undo log1p, scale each cell back to a realistic total and round"
            if largest < _LARGEST_LOG
            else "like scaled counts or means: draw whole counts from them, or round"
        )
        yield (
            f"{fractional.describe(file, 'fractional value')} Raw counts are expected, which are "
            f"whole numbers. The file looks {looks}."
        )
    if too_deep:
        row, total = too_deep[0]
        yield (
            f"X has {counted(len(too_deep), 'cell')} with more than the limit of {counts.cap:,.0f} "
            f"counts in total; the first is {file.cell_name(row)!r}, with {total:,.0f}. Scale "
            "cells to a realistic sequencing depth."
        )

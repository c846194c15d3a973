"""Check that X holds counts, or their logs, as it streams past."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from scoring.arrays import Array, Ints, Mask
from scoring.datasets.dataset import Dataset
from scoring.errors import InputError, Mendable, counted, examples
from scoring.kernels.rows import LOG_LIMIT, POSITIVE, SMALL, WHOLE
from scoring.rows import Block, Rows, blocks
from scoring.rules import ValueRules
from scoring.summary import Summary

_CELLS_SAMPLED = 500
_LOGS_EXPECTED = (
    "Log-normalised values are expected: scale each cell to a fixed total and take log1p."
)


class _BadValuesError(Exception):
    """Some block failed its quick check. A full pass will say how."""


class Checked:
    """Rows that are checked as they are read. Those that are not `scored` need only be finite."""

    def __init__(self, source: Rows, scored: Mask, rules: ValueRules) -> None:
        self.source, self.scored = source, scored
        self.n_genes, self.stored = source.n_genes, source.stored
        self.logged = _is_logged(source, np.flatnonzero(scored), rules)
        self.cap = rules.cap if rules.strict and not self.logged else np.inf
        if self.logged:
            self.required = (POSITIVE * (not rules.negative) | SMALL) * rules.strict
        else:
            self.required = POSITIVE | WHOLE * rules.whole

    def take(self, rows: Ints) -> Block:
        block = self.source.take(rows)
        if self.suspects(block, rows).any():
            raise _BadValuesError(self)
        return block

    def suspects(self, block: Block, rows: Ints) -> Mask:
        faulty = (block.traits & self.required != self.required) | (block.totals > self.cap)
        return np.asarray(~np.isfinite(block.totals) | (faulty & self.scored[rows]))


@contextmanager
def checked_values(
    file: Dataset, scored: Mask, rules: ValueRules, seeks: int, *heading: str
) -> Iterator[Checked]:
    """The file's rows. Reading a bad one ends the `with` block in an account of them all."""
    checked = Checked(file.rows(seeks), scored, rules)
    try:
        for rows in blocks(checked, np.flatnonzero(~scored)):
            checked.take(rows)
        yield checked
    except _BadValuesError as error:
        if error.args[0] is not checked:  # another file, open around this one, is at fault
            raise
        raise InputError(*heading, *_audit(file, checked)) from None


def _is_logged(source: Rows, scored: Ints, rules: ValueRules) -> bool:
    """Only counts are all whole numbers, which a sample of the cells is enough to tell."""
    if rules.logged is False or (rules.logged and not rules.strict):
        return rules.logged
    sample = np.random.default_rng(0).permutation(scored)[:_CELLS_SAMPLED]
    counts = False
    for block in map(source.take, blocks(source, np.sort(sample))):
        if (np.isfinite(block.totals) & (block.traits & WHOLE == 0)).any():
            return True
        counts |= bool((block.totals > 0).any())
    if rules.logged and counts:
        raise InputError(f"X holds whole numbers, and looks like raw counts. {_LOGS_EXPECTED}")
    return bool(rules.logged)


def refuse_empty(summary: Summary) -> None:
    if not summary.control.totals[0]:
        raise InputError("Every value is zero in the control cells.")
    refuse_zeros([summary.perturbations[i] for i in np.flatnonzero(summary.bulks.totals == 0)])


def refuse_zeros(empty: list[str]) -> None:
    if empty:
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

    def describe(self, file: Dataset, noun: str, which: str = "") -> str:
        return (
            f"X has {counted(self.n, noun)}{which}; the first is {self.value:.10g}, in cell "
            f"{file.cell_name(self.row)!r} at gene {file.gene_names()[self.column]!r}."
        )


def _audit(file: Dataset, checked: Checked) -> Iterator[str]:
    undefined, negative, fractional, large = (_Finding() for _ in range(4))
    too_deep: list[tuple[int, float]] = []
    for rows in blocks(checked, np.arange(file.n_cells)):
        block = checked.source.take(rows)
        for i in np.flatnonzero(checked.suspects(block, rows)).tolist():
            row, (values, genes) = int(rows[i]), block.row(i)
            finite = np.isfinite(values)
            undefined.add(row, values, genes, ~finite)
            if checked.scored[row]:
                negative.add(row, values, genes, finite & (values < 0))
                fractional.add(row, values, genes, finite & (values != np.floor(values)))
                large.add(row, values, genes, finite & (values >= LOG_LIMIT))
            if finite.all() and not abs(block.totals[i]) < np.nextafter(checked.cap, np.inf):
                too_deep.append((row, block.totals[i]))

    if undefined.n:
        yield (
            f"{undefined.describe(file, 'NaN or infinite value')} Find where your model produces "
            "them: often it is a division by zero or an overflow."
        )
    if negative.n and checked.required & POSITIVE:
        what = "The log1p of counts" if checked.logged else "Counts"
        problem = f"{negative.describe(file, 'negative value')} {what} cannot be below zero."
        yield Mendable(problem, "--zero-negative")
    if large.n and checked.required & SMALL:
        yield (
            f"{large.describe(file, 'value', f' of {LOG_LIMIT} or more')} The file looks like "
            f"counts, scaled or not. {_LOGS_EXPECTED}"
        )
    if fractional.n and checked.required & WHOLE:
        looks = (
            "like scaled counts or means: draw whole counts from them, or round"
            if large.n
            else "log-normalised: undo log1p, scale each cell back to a realistic total and round"
        )
        yield Mendable(
            f"{fractional.describe(file, 'fractional value')} Raw counts are expected, which are "
            f"whole numbers. The file looks {looks}.",
            "--round" if large.n else "--from-log1p",
        )
    if too_deep:
        row, total = too_deep[0]
        yield (
            f"X has {counted(len(too_deep), 'cell')} with more than the limit of "
            f"{checked.cap:,.0f} counts in total; the first is {file.cell_name(row)!r}, with "
            f"{total:,.0f}. Scale cells to a realistic sequencing depth."
        )

"""Slabs: the cells that go to the card together. They are read and checked as on the CPU."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from scoring.arrays import Floats, Ints
from scoring.gpu.card import Card, OnCard
from scoring.rows import BLOCK_VALUES, Rows, blocks, offsets_of


@dataclass(frozen=True)
class Plan:
    """Either several whole groups, or one part of a group that is too large for a slab."""

    groups: list[int]
    parts: list[Ints]
    whole: bool
    stored: int


@dataclass(frozen=True)
class Slab:
    #: By part, each cell's sum of values.
    totals: list[Floats]
    #: Where each cell's values begin, with every part filled up to `height` by empty cells.
    offsets: OnCard
    height: int
    values: OnCard
    genes: OnCard

    def padded(self, by_part: list[Floats]) -> Floats:
        """Parts by cells, filled up with zeros."""
        out = np.zeros((len(by_part), self.height))
        for row, own in zip(out, by_part, strict=True):
            row[: len(own)] = own
        return out


def plan_slabs(card: Card, source: Rows, groups: Sequence[Ints], batch: range) -> Iterator[Plan]:
    most_rows = max(card.step // source.n_genes, 1)
    waiting, height = Plan([], [], True, 0), 0
    for group in batch:
        parts = list(blocks(source, groups[group], most_rows))
        stored = [int(source.stored[rows].sum()) for rows in parts]
        height = max(height, len(parts[0]))
        full = (len(waiting.parts) + 1) * height > most_rows
        if waiting.parts and (len(parts) > 1 or full or waiting.stored + stored[0] > BLOCK_VALUES):
            yield waiting
            waiting, height = Plan([], [], True, 0), len(parts[0])
        if len(parts) > 1:
            yield from (
                Plan([group], [own], False, n) for own, n in zip(parts, stored, strict=True)
            )
            height = 0
        else:
            members, total = [*waiting.groups, group], waiting.stored + stored[0]
            waiting = Plan(members, waiting.parts + parts, True, total)
    if waiting.parts:
        yield waiting


def load_slab(card: Card, source: Rows, plan: Plan) -> Slab:
    """Several threads may call this at once. It returns before the copy to the card ends."""
    read = [source.take(rows) for rows in plan.parts]
    lengths = np.zeros((len(read), max(map(len, plan.parts))), np.int64)
    for row, block in zip(lengths, read, strict=True):
        row[: len(block.starts)] = block.ends - block.starts
    values, genes, _ = zip(*(block.packed() for block in read), strict=True)
    return Slab(
        [block.totals for block in read],
        card.xp.asarray(offsets_of(lengths.ravel())),
        lengths.shape[1],
        # Widened here, since the card would take a subnormal float32 for zero.
        card.xp.asarray(np.concatenate(values, dtype=np.float64)),
        card.xp.asarray(np.concatenate(genes).view(np.int32)),
    )


def owners(xp: Any, offsets: OnCard, n: int) -> OnCard:
    """For each of n values, which of the stretches that begin at `offsets` holds it."""
    return xp.searchsorted(offsets, xp.arange(n), side="right") - 1

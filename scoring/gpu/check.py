"""Whether a card gives the CPU's answers."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from scoring.arrays import Array
from scoring.cityblock import cityblock
from scoring.config import EvalConfig
from scoring.gpu import distances
from scoring.gpu.card import Card
from scoring.pooling import Cells
from scoring.recipe import Recipe
from scoring.rows import MemoryRows
from scoring.summarise import measure_controls, summarise
from scoring.summary import Summary

_TOLERANCE = 1e-9
# The controls, then groups that share a slab, and one that is too large for a slab.
_SIZES, _GENES = [300, 1, 40, 75, 1100], 200


def mismatches(card: Card) -> list[str]:
    """The quantities that differ on a simulated screen, as counts or as logs."""
    return sorted({name for names in _comparisons(card) for name in names})


def differences(found: Summary, expected: Summary) -> list[str]:
    """The p-values are equal to the last bit if the rank sums and tie terms are."""
    close = {
        "profiles": (found.bulks.profiles, expected.bulks.profiles),
        "sampling noise": (found.bulks.noise, expected.bulks.noise),
        "fold changes": (found.de.lfc, expected.de.lfc),
    }
    ranks = [] if np.array_equal(found.de.p, expected.de.p) else ["rank sums"]
    return ranks + _not_close(close)


def _comparisons(card: Card) -> Iterator[list[str]]:
    rng, n = np.random.default_rng(0), sum(_SIZES)
    counts = rng.poisson(rng.lognormal(0, 1.5, _GENES) * rng.lognormal(0, 0.3, (n, 1)))
    logs = np.log1p(counts) * rng.choice([1, 1, 1, -0.1, 1e-41], counts.shape)
    first, *rest = np.split(np.arange(n), np.cumsum(_SIZES)[:-1])
    groups = {str(number): rows for number, rows in enumerate(rest)}
    for version, values in (("v2", counts), ("v1", counts), ("v2", logs)):
        genes, offsets = np.tile(np.arange(_GENES), n), _GENES * np.arange(n + 1)
        cells = Cells(MemoryRows(values.ravel(), genes, offsets, _GENES), np.arange(_GENES))
        recipe = Recipe.of(EvalConfig.from_preset(version), logged=values is logs)
        controls = measure_controls(cells, first, recipe)
        on_card = summarise(replace(cells, card=card), groups, controls)
        yield differences(on_card, summarise(cells, groups, controls))
    a, b = logs[:30], logs[30:80]
    yield _not_close(
        {
            "inner products": (distances.inner_products(card, a, b), a @ b.T),
            "L1 distances": (distances.l1_distances(card, a, b), cityblock(a, b)),
        }
    )


def _not_close(pairs: dict[str, tuple[Array, Array]]) -> list[str]:
    return [
        name
        for name, (found, expected) in pairs.items()
        if not np.allclose(found, expected, _TOLERANCE, _TOLERANCE, equal_nan=True)
    ]

"""SPECTRA's splits: the higher the sparsification, the fewer similar perturbations are kept."""

import math
import random
from collections.abc import Sequence

import numpy as np

from scoring.arrays import Floats, Mask
from scoring.designs.split import Split
from scoring.errors import InputError
from scoring.metrics.statistics import midranks

_FEWEST_KEPT = 6
_TEST_SHARE = 0.2


def similarities(effects: Floats) -> Floats:
    """Minus the Euclidean distance, between every two rows."""
    from scipy.spatial import distance

    return np.asarray(-distance.squareform(distance.pdist(effects)))


def spectra_splits(
    labels: list[str], similarity: Floats, levels: Sequence[float], seeds: Sequence[int]
) -> dict[str, Split]:
    """By a name such as `s0.3-seed42`. The order of the labels decides the draws."""
    pairs, percentiles = np.triu_indices(len(labels), 1), np.zeros_like(similarity)
    percentiles[pairs] = midranks(similarity[pairs]) * (100 / max(len(pairs[0]), 1))
    percentiles += percentiles.T
    splits = {}
    for level in sorted(set(levels)):
        for seed in seeds:
            kept = _sparsify(percentiles > (1 - level) * 100, level, random.Random(seed))
            if len(kept) < _FEWEST_KEPT:
                continue
            shuffled = np.array(kept)[np.random.RandomState(seed).permutation(len(kept))]
            test, train = np.split(shuffled, [math.ceil(_TEST_SHARE * len(kept))])
            splits[f"s{level}-seed{seed}"] = Split(
                train=sorted(labels[i] for i in train),
                test=sorted(labels[i] for i in test),
                seed=seed,
                level=level,
                similarity=float(similarity[np.ix_(test, train)].mean()),
            )
    return splits


def refuse_missing_levels(splits: dict[str, Split], levels: Sequence[float]) -> None:
    """An area over fewer levels than it claims would be smaller, and so look better."""
    found = sorted({split.level for split in splits.values()})
    if missing := sorted(set(levels) - set(found)):
        way_out = "Use a larger screen"
        if np.count_nonzero(found) > 1:
            way_out += f"; or keep to the others, with --set 'design.levels={found}'"
        raise InputError(
            f"At sparsification {', '.join(map(str, missing))}, every seed keeps fewer than "
            f"{_FEWEST_KEPT} perturbations, so there is no split. {way_out}."
        )


def _sparsify(close: Mask, level: float, rng: random.Random) -> list[int]:
    pool, kept = list(range(len(close))), []
    while len(pool) > 1:
        kept.append(pool.pop(rng.randrange(len(pool))))
        pool = [other for other in pool if not (rng.random() < level and close[kept[-1], other])]
    return kept + pool

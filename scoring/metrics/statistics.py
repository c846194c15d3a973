"""Small statistics that metrics are written in."""

import math

import numpy as np

from scoring.arrays import Array, Floats, Ints, ratio


def share(part: float, whole: float, otherwise: float = math.nan) -> float:
    return part / whole if whole else otherwise


def dot(a: Floats, b: Floats) -> float:
    return float(np.einsum("g,g", a, b))  # BLAS would wake threads, which costs more than this


def varies(values: Array) -> bool:
    return len(values) > 1 and bool((values != values[0]).any())


def pearson(a: Floats, b: Floats) -> float:
    if not (varies(a) and varies(b)):
        return math.nan
    a, b = a - a.mean(), b - b.mean()
    return min(max(share(dot(a, b), math.sqrt(dot(a, a) * dot(b, b))), -1), 1)


def midranks(values: Floats) -> Floats:
    """Ties share the mean of their ranks. NaNs tie above everything else."""
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((sizes.cumsum() - (sizes - 1) / 2)[group])


def ordering(first: Floats, *then: Array) -> Ints:
    """The order by several keys. The later ones are sorted only where the first one ties."""
    order = np.argsort(first)
    ascending = first[order]
    same = ~(ascending[:-1] < ascending[1:])
    if same.any():
        tied = np.append(same, False)
        tied[1:] |= same
        own = order[tied]
        order[tied] = own[np.lexsort([key[own] for key in reversed((first, *then))])]
    return order


def weighted_spearman(weights: Floats, a: Floats, b: Floats) -> Floats:
    """Under each row of weights, the rank correlation as if each point came that many times."""

    def centred_ranks(values: Floats) -> Floats:
        order = np.argsort(values)
        below = np.cumsum(np.insert(weights[..., order], 0, 0, axis=-1), axis=-1)
        low, high = (values[order].searchsorted(values, side) for side in ("left", "right"))
        return np.asarray((below[..., low] + below[..., high] - below[..., -1:]) / 2)

    x, y = centred_ranks(a), centred_ranks(b)
    xy, xx, yy = ((weights * product).sum(axis=-1) for product in (x * y, x * x, y * y))
    return ratio(xy, np.sqrt(xx * yy))

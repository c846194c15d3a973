"""The bootstrap. Its unit is the perturbation, which carries all its contexts with it."""

import numpy as np

from scoring.arrays import Array, Floats, Ints

RESAMPLES = 1000
LEVEL = 0.95


def draw(strata: Ints, rng: np.random.Generator) -> Array:
    """Resamples by units: how often each unit is drawn, every stratum keeping its size."""
    times = np.zeros((RESAMPLES, len(strata)), np.uint8)
    for stratum in np.unique(strata):
        n = np.count_nonzero(strata == stratum)
        times[:, strata == stratum] = rng.multinomial(n, np.full(n, 1 / n), RESAMPLES)
    return times


def reweight(n: int, rng: np.random.Generator) -> Array:
    """The Bayesian bootstrap: no weight is ever 0, so not even a set of two is left empty."""
    return rng.dirichlet(np.ones(n), RESAMPLES) * n


def percentile_interval(draws: Floats) -> list[float] | None:
    """Undefined draws are dropped."""
    defined = draws[np.isfinite(draws)]
    tails = [(1 - LEVEL) / 2, (1 + LEVEL) / 2]
    return [float(end) for end in np.quantile(defined, tails)] if len(defined) else None


def rank_intervals(scores: Floats, draws: Floats) -> list[tuple[int, int]]:
    """For each entry, the best and worst rank that its paired differences with rivals allow.

    `draws` is entries by resamples. A difference counts if it is larger, in standard errors, than
    the largest chance difference between that entry and any rival is in 95% of resamples (max-t).
    """
    n = len(scores)
    errors = draws[:, np.isfinite(draws).all(axis=0)] - scores[:, None]
    if errors.shape[1] < 2:
        return [(1, n)] * n
    intervals = []
    for entry in range(n):
        chance, lead = errors - errors[entry], scores - scores[entry]
        spread = chance.std(axis=1)
        varies = spread > 1e-12
        largest = (np.abs(chance[varies]) / spread[varies, None]).max(axis=0, initial=0)
        clear = np.abs(lead) > np.quantile(largest, LEVEL) * spread + 1e-12
        intervals.append((1 + int((clear & (lead > 0)).sum()), n - int((clear & (lead < 0)).sum())))
    return intervals

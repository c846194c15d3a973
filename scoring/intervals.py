"""The bootstrap. Its unit is the perturbation, which carries all its contexts with it."""

import numpy as np

from scoring.arrays import Array, Floats, Ints, ratio

RESAMPLES = 1000
LEVEL = 0.95
#: Scores this close tie: a CPU and a GPU may differ by as much.
SAME_SCORE = 1e-9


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


class Rivals:
    """Entries' scores, higher being better, and their `draws`: entries by resamples."""

    def __init__(self, scores: Floats, draws: Array) -> None:
        self._scores = scores
        errors = draws[:, np.isfinite(draws).all(axis=0)] - scores[:, None]
        self._errors = errors.astype(np.float32)
        self._centred = errors - errors.mean(axis=1, keepdims=True) if errors.size else errors
        self._squares = np.einsum("er,er->e", self._centred, self._centred)

    def rank_interval(self, entry: int) -> tuple[int, int]:
        """The best and worst rank that an entry's paired differences with its rivals allow.

        A difference counts if it is larger, in standard errors, than the largest chance difference
        between that entry and any rival is in 95% of resamples (max-t).
        """
        n, resamples = self._errors.shape
        if resamples < 2:
            return 1, n
        squares = self._squares + self._squares[entry]
        apart = squares - 2 * np.einsum("er,r->e", self._centred, self._centred[entry])
        varies = apart > 1e-10 * squares + 1e-24
        spread = np.sqrt(apart.clip(0) / resamples) * varies
        chance = self._errors - self._errors[entry]
        chance *= ratio(np.ones(1), spread, otherwise=0).astype(np.float32)[:, None]
        largest = np.maximum(chance.max(axis=0), -chance.min(axis=0))
        lead = self._scores - self._scores[entry]
        clear = np.abs(lead) > np.quantile(largest, LEVEL) * spread + SAME_SCORE
        return 1 + int((clear & (lead > 0)).sum()), n - int((clear & (lead < 0)).sum())

"""Is each predicted effect nearer to its own real effect than to the others?"""

import numpy as np

from scoring.arrays import Floats, ratio
from scoring.metrics.comparison import Comparison, count
from scoring.summary import Summary


def pds_cosine(c: Comparison) -> Floats:
    pred, real = _effects(c, c.pred), _effects(c, c.real)
    distances = (1 - ratio(pred @ real.T, np.outer(_norms(pred), _norms(real)), 0)).clip(0, 2)
    own = distances.diagonal()[:, None]
    rank: Floats = count(distances < own) + (count(distances == own) - 1) / 2
    return 1 - rank / max(len(rank) - 1, 1)


def _effects(c: Comparison, side: Summary) -> Floats:
    """Every target of the panel is left out, or spiking the others' targets would win ranks."""
    effects = side.bulks.profiles - side.control.profiles
    effects[:, c.targets.genes] = 0
    return effects


def _norms(effects: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("pg,pg->p", effects, effects)))

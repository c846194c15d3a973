"""Squared error of expression profiles, less the part that sampling alone would cause."""

import numpy as np

from scoring.arrays import Floats, ratio
from scoring.metrics.comparison import Comparison, shared


def mse_unbiased(c: Comparison) -> Floats:
    return ratio(_error(c) - c.pred.bulks.noise - c.real.bulks.noise, _genes_scored(c))


def mse_unbiased_capped(c: Comparison) -> Floats:
    """A prediction is forgiven no more noise than the real cells have, nor than it shows itself."""
    forgiven = np.minimum(c.pred.bulks.noise, c.real.bulks.noise)
    claimed = (forgiven * _weights(c)).sum()
    if claimed > 0:
        forgiven *= min(1, _spread_across_perturbations(c) / claimed)
    return ratio(_error(c) - forgiven - c.real.bulks.noise, _genes_scored(c))


def distance_unbiased(c: Comparison) -> Floats:
    distance = _squared_distance(c, c.real.bulks.profiles, c.real.control.profiles)
    return ratio(distance - c.real.bulks.noise - c.real.control.noise, _genes_scored(c))


def real_mass_ratio(c: Comparison) -> Floats:
    mass: Floats = np.array([np.expm1(profile).sum() for profile in c.real.bulks.profiles])
    return mass / c.config.bulk_target_sum


@shared
def _error(c: Comparison) -> Floats:
    return _squared_distance(c, c.pred.bulks.profiles, c.real.bulks.profiles)


def _squared_distance(c: Comparison, a: Floats, b: Floats) -> Floats:
    difference = a - b
    difference[c.targets.rows, c.targets.genes] = 0
    return np.asarray(np.einsum("pg,pg->p", difference, difference))


def _genes_scored(c: Comparison) -> Floats:
    n, n_genes = c.real.bulks.profiles.shape
    return np.asarray(n_genes - np.bincount(c.targets.rows, minlength=n), float)


def _weights(c: Comparison) -> Floats:
    return ratio(np.ones(1), _genes_scored(c), otherwise=0)


def _spread_across_perturbations(c: Comparison) -> float:
    """Σ weight * (profile - the gene's weighted mean)², each row leaving out its own targets."""
    weights, (rows, genes) = _weights(c), (c.targets.rows, c.targets.genes)
    centred = c.pred.bulks.profiles - c.pred.bulks.profiles.mean(axis=0)
    centred[rows, genes] = 0
    mass = weights.sum() - np.bincount(genes, weights[rows], minlength=centred.shape[1])
    squares = np.einsum("pg,pg,p->g", centred, centred, weights)
    return float(np.maximum(squares - ratio((weights @ centred) ** 2, mass, 0), 0).sum())

"""How close the predicted expression profiles, and their changes from control, are to the real."""

import math
from dataclasses import replace

import numpy as np

from scoring.arrays import Floats, ratio
from scoring.metrics.comparison import Comparison, Pair, shared
from scoring.metrics.metric import BOUNDED, ERROR, Gate, Metric, ratio_of_sums
from scoring.metrics.statistics import dot, pearson, share, varies


@shared
def _miss(t: Pair) -> Floats:
    return t.pred.profile - t.real.profile


@shared
def _effect_miss(t: Pair) -> Floats:
    return t.pred.effect - t.real.effect


def _mean_absolute(miss: Floats) -> float:
    return float(np.abs(miss).mean())


def _mean_square(miss: Floats) -> float:
    return dot(miss, miss) / len(miss)


def _unbiased(t: Pair, difference: Floats, noise: float) -> float:
    """The mean square off target, less what sampling alone would cause."""
    own = difference[t.targets]
    return share(dot(difference, difference) - dot(own, own) - noise, len(difference) - len(own))


def mse_unbiased(t: Pair) -> float:
    return _unbiased(t, _miss(t), t.pred.noise + t.real.noise)


def distance_unbiased(t: Pair) -> float:
    return _unbiased(t, t.real.effect, t.real.noise + t.whole.real.control.noise[0])


def mse_unbiased_capped(c: Comparison) -> Floats:
    """A prediction is forgiven no more noise than the real cells have, nor than it shows itself."""
    n, n_genes = c.real.bulks.profiles.shape
    weights = ratio(np.ones(1), n_genes - np.bincount(c.targets.rows, minlength=n), otherwise=0)
    forgiven = np.minimum(c.pred.bulks.noise, c.real.bulks.noise)
    if (claimed := forgiven @ weights) > 0:
        forgiven *= min(1, _spread_across_perturbations(c, weights) / claimed)
    pairs = zip(c.pairs(), forgiven, strict=True)
    return np.array([_unbiased(t, _miss(t), noise + t.real.noise) for t, noise in pairs])


def _spread_across_perturbations(c: Comparison, weights: Floats) -> float:
    """Σ weight * (profile - the gene's weighted mean)², each row leaving out its own targets."""
    rows, genes = c.targets.rows, c.targets.genes
    centred = c.pred.bulks.profiles - c.pred.bulks.profiles.mean(axis=0)
    centred[rows, genes] = 0
    mass = weights.sum() - np.bincount(genes, weights[rows], minlength=centred.shape[1])
    squares = np.einsum("pg,pg,p->g", centred, centred, weights)
    return float(np.maximum(squares - ratio((weights @ centred) ** 2, mass, 0), 0).sum())


def real_mass_ratio(t: Pair) -> float:
    counts = t.config.input_type == "counts"
    target = t.config.bulk_target_sum if counts else t.config.target_sum
    return float(np.expm1(t.real.profile).sum()) / (target or math.nan)


METRICS = [
    Metric(
        "expr_mae",
        "Profile error, absolute",
        "The mean absolute difference between the predicted and the real expression profile.",
        ERROR,
        lambda t: _mean_absolute(_miss(t)),
        v1_name="mae",
    ),
    Metric(
        "expr_mse",
        "Profile error, squared",
        "The mean squared difference between the predicted and the real expression profile.",
        ERROR,
        lambda t: _mean_square(_miss(t)),
        v1_name="mse",
    ),
    Metric(
        "delta_mae",
        "Effect error, absolute",
        "The mean absolute difference between the predicted and the real change from control.",
        ERROR,
        lambda t: _mean_absolute(_effect_miss(t)),
        v1_name="mae_delta",
    ),
    Metric(
        "delta_mse",
        "Effect error, squared",
        "The mean squared difference between the predicted and the real change from control.",
        ERROR,
        lambda t: _mean_square(_effect_miss(t)),
        v1_name="mse_delta",
    ),
    Metric(
        "delta_pearson",
        "Effect correlation",
        "The Pearson correlation, over genes, of the predicted and the real change from control.",
        BOUNDED,
        lambda t: pearson(t.pred.effect, t.real.effect),
        v1_name="pearson_delta",
        gate=Gate(lambda t: varies(t.real.effect), "a change that varies by gene", otherwise=-1),
        has_ceiling=True,
    ),
    Metric(
        "expr_mse_unbiased_capped_norm",
        "Expression error",
        "The squared error of the predicted profiles, less sampling noise, as a share of the error "
        "of predicting no change.",
        replace(ERROR, low=0.0, high=1.0),
        pool=ratio_of_sums,
        parts=("expr_mse_unbiased_capped", "expr_distance_unbiased"),
    ),
    Metric(
        "expr_mse_unbiased",
        "Squared error",
        "The mean squared error of a profile, less the sampling noise of both sides.",
        None,
        mse_unbiased,
    ),
    Metric(
        "expr_mse_unbiased_capped",
        "Squared error, capped",
        "The squared error with a limit on the noise forgiven: the numerator of the expression "
        "error.",
        None,
        panel=mse_unbiased_capped,
    ),
    Metric(
        "expr_distance_unbiased",
        "Real effect size",
        "The mean squared distance of a real profile from the controls, less sampling noise: the "
        "denominator of the expression error.",
        None,
        distance_unbiased,
    ),
    Metric(
        "expr_real_mass_ratio",
        "Real mass ratio",
        "A check on normalisation: a real profile's total over its target. For counts it is 1.",
        None,
        real_mass_ratio,
    ),
]

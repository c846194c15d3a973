"""Every metric, and the profiles that select among them."""

import math
from collections.abc import Sequence

from scoring.errors import InputError, examples
from scoring.metrics import de, discrimination, expression
from scoring.metrics.comparison import Comparison
from scoring.metrics.metric import Metric, Values

_METRICS = [
    Metric(
        "pds_cosine",
        "Discrimination",
        "Whether each predicted effect is closer to its own real effect than to those of the "
        "other perturbations. Guessing gives 0.5.",
        "higher",
        discrimination.pds_cosine,
        has_ceiling=True,
    ),
    Metric(
        "expr_mse_unbiased_capped_norm",
        "Expression error",
        "The squared error of the predicted profiles, less sampling noise, as a share of the error "
        "of predicting no change.",
        "lower",
        ratio_of=("expr_mse_unbiased_capped", "expr_distance_unbiased"),
        clamp=(0, 1),
        worst=math.inf,
    ),
    Metric(
        "de_wilcoxon_direction_fidelity_yield_raw",
        "Direction fidelity",
        "The share of the genes called significant that move the right way. Calling fewer genes "
        "than really respond lowers it.",
        "higher",
        de.direction_fidelity_yield_raw,
        reads_de=True,
    ),
    Metric(
        "de_wilcoxon_direction_reach_raw",
        "Direction reach",
        "How far down its own ranking of the responding genes a prediction keeps nine in ten "
        "directions right.",
        "higher",
        de.direction_reach_raw,
        reads_de=True,
    ),
    Metric(
        "de_wilcoxon_sig_jaccard",
        "Gene set overlap",
        "The genes significant in both the prediction and the real cells, as a share of those "
        "significant in either.",
        "higher",
        de.sig_jaccard,
        reads_de=True,
    ),
    Metric(
        "de_wilcoxon_lfc_nmae",
        "Fold-change error",
        "The error of the predicted log fold changes on the responding genes, as a share of their "
        "real size. Predicting no change gives 1.",
        "lower",
        de.lfc_nmae,
        reads_de=True,
        omits_undefined=True,
        clamp=(-6, math.inf),
        worst=math.inf,
        replicate=de.lfc_nmae_between_halves,
    ),
    Metric(
        "expr_mse_unbiased",
        "Squared error",
        "The mean squared error of a profile, less the sampling noise of both sides.",
        None,
        expression.mse_unbiased,
    ),
    Metric(
        "expr_mse_unbiased_capped",
        "Squared error, capped",
        "The same with a limit on the noise forgiven: the numerator of the expression error.",
        None,
        expression.mse_unbiased_capped,
    ),
    Metric(
        "expr_distance_unbiased",
        "Real effect size",
        "The mean squared distance of a real profile from the controls, less sampling noise: the "
        "denominator of the expression error.",
        None,
        expression.distance_unbiased,
    ),
    Metric(
        "expr_real_mass_ratio",
        "Real mass ratio",
        "A check on normalisation: a real profile's total over its target, which should be 1.",
        None,
        expression.real_mass_ratio,
    ),
]

CATALOG = {metric.name: metric for metric in _METRICS}
PROFILES = {"vcc2026": list(CATALOG)}


def select(choice: str | Sequence[str]) -> list[Metric]:
    """The metrics of a profile or of a list of names."""
    if isinstance(choice, str) and choice not in PROFILES:
        raise InputError(f"There is no profile {choice!r}. Choose from {examples(PROFILES, 20)}.")
    names = PROFILES[choice] if isinstance(choice, str) else choice
    if unknown := [name for name in names if name not in CATALOG]:
        raise InputError(f"There is no metric named {examples(unknown)}.")
    return [CATALOG[name] for name in dict.fromkeys(names)]


def measure(comparison: Comparison) -> Values:
    """Every per-perturbation metric that the comparison's settings select."""
    metrics = select(comparison.config.metrics)
    return {metric.name: metric.compute(comparison) for metric in metrics if metric.compute}

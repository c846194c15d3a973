"""Every metric, and the profiles that select among them."""

import math
import warnings
from collections.abc import Sequence

import numpy as np

from scoring.config import EvalConfig
from scoring.errors import InputError, examples, suggestion
from scoring.metrics import (
    curves,
    discrimination,
    expression,
    fold_changes,
    gears,
    gene_sets,
    reach,
    signs,
    spectra,
    top_genes,
)
from scoring.metrics.comparison import Comparison
from scoring.metrics.metric import Metric, Values

FAMILIES = (
    expression,
    discrimination,
    top_genes,
    gene_sets,
    curves,
    fold_changes,
    signs,
    reach,
    gears,
    spectra,
)
CATALOG: dict[str, Metric] = {m.name: m for family in FAMILIES for m in family.METRICS}
BY_ANY_NAME = CATALOG | {metric.v1_name: metric for metric in CATALOG.values() if metric.v1_name}
#: Names that cell-eval2 recognises and does not compute either.
SKIPPED = ("edistance_pearson", "pearson_edistance", "clustering_agreement")

_FULL = [name for name, metric in CATALOG.items() if not metric.design]
PROFILES = {
    "full": _FULL,
    "anndata": [name for name in _FULL if not CATALOG[name].reads_de],
    "de": [name for name in _FULL if CATALOG[name].reads_de],
    "minimal": [
        "expr_mae",
        "expr_mse",
        "delta_pearson",
        "pds_l1",
        "de_wilcoxon_overlap",
        "de_wilcoxon_precision",
        "de_wilcoxon_nsig_counts_real",
        "de_wilcoxon_nsig_counts_pred",
    ],
    "pds": ["pds_l1"],
    "vcc": ["de_wilcoxon_overlap", "pds_l1", "expr_mae"],
    "vcc2026": [
        "pds_cosine",
        "expr_mse_unbiased_capped_norm",
        "de_wilcoxon_direction_fidelity_yield_raw",
        "de_wilcoxon_direction_reach_raw",
        "de_wilcoxon_sig_jaccard",
        "de_wilcoxon_lfc_nmae",
        "expr_mse_unbiased",
        "expr_mse_unbiased_capped",
        "expr_distance_unbiased",
        "expr_real_mass_ratio",
    ],
    "norman-de20": [metric.name for metric in gears.METRICS],
    "spectra-auspc": [metric.name for metric in spectra.METRICS if metric.scale],
}


def available(dialect: str) -> list[Metric]:
    return [metric for metric in CATALOG.values() if metric.exists_in(dialect)]


def select(choice: str | Sequence[str], dialect: str | None = None) -> list[Metric]:
    """The metrics of a profile, or of a list of names in any spelling, that the dialect has."""
    if isinstance(choice, str):
        if choice not in PROFILES:
            raise InputError(
                f"There is no profile {choice!r}. Choose from {examples(PROFILES, 9)}."
            )
        return [m for m in select(PROFILES[choice]) if not dialect or m.exists_in(dialect)]
    own = available(dialect) if dialect else []
    known = BY_ANY_NAME | {name: m for m in own for name in (m.shown_as, m.area_name) if name}
    if skipped := [name for name in choice if name in SKIPPED]:
        warnings.warn(f"Skipping {examples(skipped)}: not implemented.", stacklevel=2)
    if unknown := [name for name in choice if name not in (*known, *SKIPPED)]:
        hint = suggestion(unknown, known)
        raise InputError(f"There is no metric named {examples(unknown)}.{hint}")
    chosen = {m.name: m for name in choice if (m := known.get(name))}
    if dialect and (foreign := [name for name, m in chosen.items() if not m.exists_in(dialect)]):
        raise InputError(f"Under {dialect} there is no {examples(foreign)}. Use another preset.")
    return list(chosen.values())


def reported(config: EvalConfig) -> list[Metric]:
    """What result tables list: the chosen metrics, and the parts of any that has no rows."""
    chosen = select(config.metrics, config.dialect)
    if not chosen:
        raise InputError("No metric of these settings is chosen. Give a profile, or some names.")
    parts = [name for metric in chosen if not metric.has_rows for name in metric.parts]
    return select([metric.name for metric in chosen] + parts)


def measure(comparison: Comparison, metrics: Sequence[Metric]) -> Values:
    """The per-perturbation values that these metrics are aggregated from."""
    needed = select([name for metric in metrics for name in metric.inputs])
    n = len(comparison.real.perturbations)
    values = {m.name: m.panel(comparison) if m.panel else np.empty(n) for m in needed}
    comparison.memo.clear()
    gated = comparison.config.version != "v1"
    for row, pair in enumerate(comparison.pairs()):
        for metric in needed:
            own, gate = values[metric.name], metric.gate if gated else None
            if gate and not gate.admits(pair):
                own[row] = math.nan
                continue
            if metric.each:
                own[row] = metric.each(pair)
            if gate and not math.isfinite(own[row]):
                own[row] = gate.otherwise
    return values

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
    gene_sets,
    reach,
    signs,
    top_genes,
)
from scoring.metrics.comparison import Comparison
from scoring.metrics.metric import Metric, Values

FAMILIES = (expression, discrimination, top_genes, gene_sets, curves, fold_changes, signs, reach)
CATALOG: dict[str, Metric] = {m.name: m for family in FAMILIES for m in family.METRICS}
BY_ANY_NAME = CATALOG | {metric.v1_name: metric for metric in CATALOG.values() if metric.v1_name}
#: Names that cell-eval2 recognises and does not compute either.
SKIPPED = ("edistance_pearson", "pearson_edistance", "clustering_agreement")

PROFILES = {
    "full": list(CATALOG),
    "anndata": [name for name, metric in CATALOG.items() if not metric.reads_de],
    "de": [name for name, metric in CATALOG.items() if metric.reads_de],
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
}


def select(choice: str | Sequence[str], version: str = "v2") -> list[Metric]:
    """The metrics of a profile, or of a list of names in either version's spelling."""
    if isinstance(choice, str):
        if choice not in PROFILES:
            raise InputError(
                f"There is no profile {choice!r}. Choose from {examples(PROFILES, 9)}."
            )
        return [CATALOG[n] for n in PROFILES[choice] if version != "v1" or CATALOG[n].v1_name]
    if skipped := [name for name in choice if name in SKIPPED]:
        warnings.warn(f"Skipping {examples(skipped)}: not implemented.", stacklevel=2)
    if unknown := [name for name in choice if name not in (*BY_ANY_NAME, *SKIPPED)]:
        hint = suggestion(unknown, BY_ANY_NAME)
        raise InputError(f"There is no metric named {examples(unknown)}.{hint}")
    chosen = {m.name: m for name in choice if (m := BY_ANY_NAME.get(name))}
    if version == "v1" and (newer := [name for name, m in chosen.items() if not m.v1_name]):
        raise InputError(f"Version v1 has no {examples(newer)}. Leave those out, or use v2.")
    return list(chosen.values())


def reported(config: EvalConfig) -> list[Metric]:
    """What result tables list: the chosen metrics, and the parts of any that has no rows."""
    chosen = select(config.metrics, config.version)
    if not chosen:
        raise InputError("No metric is chosen. Give a profile, such as 'full', or some names.")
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

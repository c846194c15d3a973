"""Named protocols. A preset is data: adding one touches no other code."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from scoring.errors import InputError, examples


@dataclass(frozen=True)
class Preset:
    name: str
    title: str
    #: One paragraph for the readers of a board.
    protocol: str
    #: Where it differs from the defaults of EvalConfig.
    settings: dict[str, Any]
    #: What scores 1 on a board.
    top: Literal["replicate", "perfect"] = "perfect"
    #: The lowest score of any metric, beside each one's own limit.
    floor: float = -math.inf
    aliases: tuple[str, ...] = ()


_TOWARDS_PERFECT = (
    "Each metric is scaled so that the baseline scores 0 and a perfect value scores 1; the overall "
    "score is their mean."
)
_OWN_CONTROLS = "Each entry is compared with its own control cells, so it can steer its score."
_V1 = {
    "version": "v1",
    "control_source": "pred",
    "input_type": "lognorm",
    "max_counts_per_cell": 1e9,
    "target_sum": None,
    "filter.filter_gene_min_cpm_cell": None,
    "discrimination.distance": "l1",
    "discrimination.rank_denominator": "n",
    "discrimination.tie_policy": "position",
    "discrimination.exclusion_scope": "row",
    "de.nan_lfc_policy": "keep",
    "de.mean_calc": "geometric",
    "de.epsilon": 0.0,
    "de.clip_value": 20.0,
    "de.fdr_scope": "global",
    "de.auc_pval_floor": "replace_zero",
}

_PRESETS = [
    Preset(
        "vcc2026",
        "Virtual Cell Challenge 2026 rules",
        "Entries predict raw counts for every perturbation. Each metric is scaled so that the "
        "baseline scores 0 and a replicate of the experiment scores 1; the overall score is their "
        "mean. It can be negative, or above 1.",
        {"metrics": "vcc2026", "pert_col": "target_gene"},
        top="replicate",
        aliases=("vcc-2026", "vcc_2026"),
    ),
    Preset(
        "vcc2025",
        "Virtual Cell Challenge 2025 rules",
        f"{_TOWARDS_PERFECT} No metric scores below 0. These rules exist to reproduce published "
        "numbers, and they can be gamed: an entry's own controls steer two metrics, and the floor "
        "makes it free to give up on one.",
        _V1 | {"metrics": "vcc", "pert_col": "target_gene"},
        floor=0,
    ),
    Preset("v2", "cell-eval2 conventions", _TOWARDS_PERFECT, {}, aliases=("corrected",)),
    Preset(
        "v1",
        "cell-eval conventions",
        f"{_TOWARDS_PERFECT} {_OWN_CONTROLS}",
        _V1,
        aliases=("legacy",),
    ),
    Preset(
        "cell-eval-0.7.6",
        "cell-eval 0.7.6 conventions",
        f"{_TOWARDS_PERFECT} {_OWN_CONTROLS}",
        _V1
        | {
            "target_sum": 1e4,
            "filter.filter_gene_min_cpm_cell": 5.0,
            "de.epsilon": 1e-9,
            "de.clip_value": None,
            "de.fdr_scope": "per_pert",
            "de.auc_pval_floor": "clip",
        },
        aliases=("cell_eval_0_7_6",),
    ),
]
PRESETS = {preset.name: preset for preset in _PRESETS}


def find_preset(name: str) -> Preset:
    for preset in _PRESETS:
        if name in (preset.name, *preset.aliases):
            return preset
    raise InputError(f"There is no preset {name!r}. Choose from {examples(PRESETS, 20)}.")

"""Named protocols. A preset is data: adding one touches no other code."""

import math
from dataclasses import dataclass, field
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
    #: What scores 1 on a board; or "value", where the score is its first metric as it stands.
    top: Literal["replicate", "perfect", "value"] = "perfect"
    #: The lowest score of any metric, beside each one's own limit.
    floor: float = -math.inf
    aliases: tuple[str, ...] = ()
    #: In place of the baseline, replicate and ceiling: its reference rows, and what each is.
    references: dict[str, str] = field(default_factory=dict)
    #: Paragraphs on what its numbers cannot show, and on whose work it follows.
    limits: str = ""
    credit: str = ""


REAL_CELLS = "Real cells"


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
    Preset(
        "norman-de20",
        "DE20 on the GEARS split",
        "Entries predict log1p expression for the test perturbations of GEARS' simulation split, "
        "as cells or as means. Each is judged on its twenty DE genes: those that differ most from "
        "the controls in the real cells. Predicted cells are also tested against the real "
        "controls, to see whether the same genes come out on top.",
        {
            "metrics": "norman-de20",
            "design.kind": "gears",
            "pert_col": "condition",
            "control": "ctrl",
            "input_type": "lognorm",
            "de.mean_calc": "geometric",
            "de.epsilon": 0.0,
            "de.nan_lfc_policy": "zero",
        },
        top="value",
        references={
            REAL_CELLS: "The real test cells, scored as an entry. The DE genes are ranked by t and "
            "an entry's by fold change, so even these fall short of full overlap.",
            "Additive": "The controls, plus each gene's effect alone in training, or the mean "
            "training effect if it has none.",
            "Training mean": "The mean of the training perturbations. Margins are taken over this.",
            "No change": "The mean of the controls.",
        },
        limits="Norman's screen is public, so on it scores can be copied from the answers. More "
        "predicted cells, or less varied ones, make more genes significant, so each entry's number "
        "is shown. Means alone cannot be tested, and have no overlap or precision.",
        credit="The benchmark was set on the CRISPR activation screen of Norman et al. (2019), as "
        "processed and split by GEARS. The test of predicted cells follows Arc's cell-eval.",
    ),
    Preset(
        "spectra-auspc",
        "AUSPC over SPECTRA splits",
        "The single-gene perturbations are split many times: the higher the sparsification, the "
        "less the test set resembles the training set. Entries are trained afresh on each split, "
        "and predict its test perturbations' mean log1p expression. AUSPC is the area under the "
        "curve of their error, in hundredths, and lower is better. After ± is its standard error "
        "over the replicate splits, which is not a confidence interval.",
        {
            "metrics": "spectra-auspc",
            "design.kind": "spectra",
            "pert_col": "condition",
            "control": "ctrl",
        },
        top="value",
        references={
            REAL_CELLS: "The real means. What is left is the scatter of single cells.",
            "MLP": "A network with one hidden layer, fitted to each split, from the controls' "
            "expression and the target gene's correlations in them.",
            "Training mean": "The mean effect of the split's training perturbations.",
            "Mean": "No change from the controls. Margins are taken over this.",
        },
        limits="One split's test perturbations are another's training data, so the answers are "
        "public, scores can be copied, and the server cannot prove that the splits were kept "
        "apart. The hardest splits hold very few test perturbations. The standard error describes "
        "only the re-splitting of this one screen.",
        credit="The benchmark was set by PertEval-scFM on the screen of Norman et al. (2019), with "
        "the splits of SPECTRA (Ektefaie et al., 2024).",
    ),
]
PRESETS = {preset.name: preset for preset in _PRESETS}


def find_preset(name: str) -> Preset:
    for preset in _PRESETS:
        if name in (preset.name, *preset.aliases):
            return preset
    raise InputError(f"There is no preset {name!r}. Choose from {examples(PRESETS, 20)}.")

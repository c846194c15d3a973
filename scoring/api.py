"""The functions of cell-eval2, under their names there. Cells are a path or an AnnData."""

import warnings
from pathlib import Path
from typing import Any, Literal

import polars as pl

from scoring.config import EvalConfig
from scoring.datasets.sources import Source
from scoring.detables import DESource
from scoring.errors import InputError
from scoring.local import Run, score_ceiling, score_prediction, visit_panels
from scoring.truth import open_truth


def compute_metrics(
    pred: Source,
    real: Source,
    *,
    config: EvalConfig | None = None,
    de_pred: DESource | None = None,
    de_real: DESource | None = None,
    write_de: bool = False,
    **overrides: Any,
) -> pl.DataFrame:
    """One row of perturbation, metric and value each. `overrides` are fields of the config."""
    config = (config or EvalConfig()).changed(overrides)
    results = score_prediction(pred, real, Run(config, de_pred, de_real), write_de=write_de)
    for note in results.rules.untargeted():
        warnings.warn(note, stacklevel=2)
    if config.outdir:
        Path(config.outdir).mkdir(parents=True, exist_ok=True)
        config.to_yaml(Path(config.outdir, "run_params.yaml"))
    return results.rows()


def compute_ceiling(
    real: Source, *, config: EvalConfig | None = None, seed: int = 0, **overrides: Any
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows of one half against the other, and each metric's ceiling: NaN if it has none."""
    results = score_ceiling(real, Run((config or EvalConfig()).changed(overrides)), seed)
    for note in results.notes:
        warnings.warn(note, stacklevel=2)
    return results.ceiling_rows(), results.ceilings()


def precompute_cache(
    cells: Source, *, side: Literal["real", "pred"], config: EvalConfig, real: Source | None = None
) -> None:
    """Fill `config.cache_real` or `config.cache_pred`. The predicted side needs `real` too."""
    config = config.changed({})
    if side not in ("real", "pred") or getattr(config, f"cache_{side}") is None:
        raise InputError(
            "Give the side, 'real' or 'pred', and its cache_real or cache_pred folder."
        )
    if side == "real":
        with open_truth(cells, config, tests=True):
            return
    if real is None:
        raise InputError("A prediction is checked against the real cells, so give those too.")
    visit_panels(cells, real, Run(config), lambda *_summaries: None)

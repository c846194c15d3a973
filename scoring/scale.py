"""Scoring a share of the perturbations, so that several machines can divide the work."""

import os
from pathlib import Path

import polars as pl

from scoring.api import compute_metrics
from scoring.cache import fingerprint
from scoring.config import EvalConfig
from scoring.datasets.sources import Source
from scoring.errors import InputError
from scoring.local import Run, visit_panels
from scoring.metrics.catalog import measure
from scoring.metrics.metric import Values, spread
from scoring.partition import Origin, Partial
from scoring.rules import Rules
from scoring.summary import Summary


def score_streaming(
    pred: Source,
    real: Source,
    *,
    config: EvalConfig,
    fraction: int | None = None,
    index: int | None = None,
    partial_out: str | os.PathLike[str] | None = None,
) -> pl.DataFrame:
    """`compute_metrics`, which always streams; or a share of it, for `aggregate_partials`.

    The share is every `fraction`-th perturbation in alphabetical order, from the `index`-th. Its
    rows are only those of the metrics that depend on no other perturbation.
    """
    if fraction is None and index is None:
        if partial_out is None:
            return compute_metrics(pred, real, config=config)
        fraction, index = 1, 0
    if fraction is None or index is None or not 0 <= index < fraction:
        raise InputError("Give both a fraction and an index, from 0 to one less than the fraction.")

    def share(labels: list[str]) -> list[str]:
        if fraction > len(labels):
            raise InputError(f"The fraction is more than the {len(labels)} perturbations.")
        return labels[index::fraction]

    run = Run(config.changed({}))
    shared_fdr = run.config.de.fdr_scope == "global"
    alone = [m for m in run.metrics if m.each and not (m.reads_de and shared_fdr)]
    preds: dict[str, Summary] = {}
    reals: dict[str, Summary] = {}
    values: dict[str, Values] = {}

    def keep(rules: Rules, panel: str, predicted: Summary, observed: Summary) -> None:
        preds[panel], reals[panel] = predicted, observed
        own = measure(run.compare(rules, panel, predicted, observed), alone)
        values[panel] = spread(own, predicted.perturbations, rules.panels[panel])

    rules, _ = visit_panels(pred, real, run, keep, share=share)
    if partial_out is not None:
        hashes = (fingerprint(source, run.config.cache_real) for source in (pred, real))
        origin = Origin(rules, run.config, next(hashes), next(hashes))
        Partial(origin, preds, reals).save(Path(partial_out), fraction, index)
    return run.results(rules, values).rows()

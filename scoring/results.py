"""Per-perturbation values as the tables that cell-eval2 writes."""

from pathlib import Path

import numpy as np
import polars as pl

from scoring.metrics.metric import Metric, Values
from scoring.rules import Rules

_STATISTICS = ["count", "null_count", "mean", "std", "min", "max", "median"]


def write_results(
    folder: Path, values: dict[str, Values], rules: Rules, metrics: list[Metric]
) -> None:
    """With several panels, each table starts with a `context` column."""
    tables = {
        "results.csv": {p: long_table(own, rules.panels[p], metrics) for p, own in values.items()},
        "agg_results.csv": {p: statistics_table(own, metrics) for p, own in values.items()},
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, by_panel in tables.items():
        table = pl.concat(
            t.select(pl.lit(p).alias("context"), pl.all()) for p, t in by_panel.items()
        )
        (table if rules.context_col else table.drop("context")).write_csv(folder / name)


def long_table(values: Values, labels: list[str], metrics: list[Metric]) -> pl.DataFrame:
    """One row per perturbation and metric. A ratio of sums has no such rows."""
    rows = [
        (label, metric.name, value)
        for metric in sorted(metrics, key=lambda metric: not metric.reads_de)
        if metric.compute
        for label, value in zip(labels, values[metric.name].tolist(), strict=True)
        if not (metric.omits_undefined and np.isnan(value))
    ]
    schema = {"perturbation": pl.String, "metric": pl.String, "value": pl.Float64}
    return pl.DataFrame(rows, schema=schema, orient="row")


def statistics_table(values: Values, metrics: list[Metric]) -> pl.DataFrame:
    """One row per statistic and one column per metric, in alphabetical order."""
    columns = {m.name: _statistics(m, values) for m in sorted(metrics, key=lambda m: m.name)}
    return pl.DataFrame({"statistic": _STATISTICS, **columns})


def _statistics(metric: Metric, values: Values) -> list[float]:
    found = dict.fromkeys(_STATISTICS, np.nan) | {"mean": float(metric.aggregate(values))}
    if metric.compute:
        defined = values[metric.name][metric.defined(values)]
        found["count"] = len(defined if metric.omits_undefined else values[metric.name])
        found["null_count"] = 0
        if len(defined):
            found |= {"min": defined.min(), "max": defined.max(), "median": np.median(defined)}
        if len(defined) > 1:
            found["std"] = defined.std(ddof=1)
    return [float(value) for value in found.values()]

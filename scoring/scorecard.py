"""Scores from the tables that `run` and `baseline` write."""

import math
from pathlib import Path

import numpy as np
import polars as pl

from scoring.errors import InputError, examples
from scoring.metrics.catalog import BY_ANY_NAME
from scoring.metrics.metric import Scale
from scoring.results import context_of
from scoring.rules import WHOLE_FILE

#: By panel and then by metric.
Numbers = dict[str, dict[str, float]]


def read_means(path: Path) -> Numbers:
    try:
        table = pl.read_csv(path, infer_schema=False, glob=False).filter(statistic="mean")
        means = table.drop("statistic").unpivot(index=context_of(table), variable_name="metric")
        return _by_panel(means, "value")
    except pl.exceptions.PolarsError:
        raise InputError(
            f"{path} is not a table of aggregates, such as agg_results.csv or baseline_agg.csv."
        ) from None


def read_replicates(folder: Path) -> Numbers:
    try:
        return _by_panel(pl.read_parquet(folder / "anchor_agg.parquet", glob=False), "replicate")
    except (FileNotFoundError, pl.exceptions.PolarsError):
        raise InputError(f"{folder} has no anchor. Make one with `run --anchor`.") from None


def scorecard(
    user: Numbers, baseline: Numbers, replicate: Numbers | None, floor: float = -math.inf
) -> pl.DataFrame:
    """Each metric's score, then `avg_score`. A null marks one that the data cannot support."""
    tables = []
    for panel, own in user.items():
        scales = {n: m.scale for n in own if (m := BY_ANY_NAME.get(n)) and m.scale}
        names = sorted(scales, key=lambda name: (scales[name].sign, name))
        lows = _matching(baseline, panel, names, "baseline")
        tops: dict[str, list[float | None]] = {"from_baseline": [None] * len(names)}
        if replicate is not None:
            tops["from_replicate"] = [*_matching(replicate, panel, names, "anchor")]
        table = pl.DataFrame({"context": panel, "metric": [*names, "avg_score"]})
        for column, highs in tops.items():
            ends = zip(names, lows, highs, strict=True)
            each = [_score(scales[name], own[name], low, high) for name, low, high in ends]
            scores = pl.Series(each, dtype=pl.Float64)
            scores = scores.clip(floor).fill_nan(None)
            table.insert_column(
                table.width, pl.Series(column, [*scores, scores.mean()], pl.Float64)
            )
        tables.append(table)
    if not tables or tables[0].height == 1:
        raise InputError("The results hold no metric that can be scored.")
    if len(tables) == 1:
        return tables[0].drop("context")
    means = pl.concat(tables).filter(metric="avg_score").mean()
    return pl.concat(
        [*tables, means.with_columns(context=pl.lit("mean"), metric=pl.lit("avg_score"))]
    )


def _score(scale: Scale, value: float, baseline: float, replicate: float | None) -> float:
    reached = np.asarray(value if math.isfinite(value) else scale.worst)
    return float(scale.score(reached, baseline, replicate))


def _matching(numbers: Numbers, panel: str, names: list[str], what: str) -> list[float]:
    if missing := [name for name in names if name not in numbers.get(panel, ())]:
        where = "" if panel == WHOLE_FILE else f" in context {panel!r}"
        raise InputError(
            f"The {what} has no {examples(missing)}{where}. Make it with the results' settings."
        )
    return [numbers[panel][name] for name in names]


def _by_panel(table: pl.DataFrame, column: str) -> Numbers:
    numbers: Numbers = {}
    for row in table.with_columns(pl.col(column).cast(float).fill_null(math.nan)).to_dicts():
        numbers.setdefault(row.get("context", WHOLE_FILE), {})[row["metric"]] = row[column]
    return numbers

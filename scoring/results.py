"""Per-perturbation values as the tables that cell-eval2 gives."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from scoring.designs.auspc import UNIT, Curve
from scoring.metrics.catalog import BY_ANY_NAME, CATALOG
from scoring.metrics.metric import ABSENT, Metric, Values
from scoring.rules import Rules

_STATISTICS = ["count", "null_count", "mean", "std", "min", "max", "median"]
_ROWS = pl.Schema({"perturbation": pl.String, "metric": pl.String, "value": pl.Float64})


@dataclass(frozen=True)
class Results:
    """With several panels, each table starts with a `context` column."""

    rules: Rules
    metrics: list[Metric]
    #: Decides how the metrics' names are spelt.
    dialect: str
    values: dict[str, Values]
    notes: list[str] = field(default_factory=list)

    def rows(self) -> pl.DataFrame:
        """One row per perturbation and metric. A ratio of sums has no such rows."""

        def table(panel: str, values: Values) -> pl.DataFrame:
            labels = self.rules.panels[panel]
            listed = [m for m in self.metrics if m.has_rows and m.name in values]
            columns = [
                labels * len(listed),
                [metric.label(self.dialect) for metric in listed for _ in labels],
                np.ravel([values[metric.name] for metric in listed]),
            ]
            return pl.DataFrame(columns, _ROWS, orient="col").filter(pl.col("value") != ABSENT)

        return by_context(self.rules, {p: table(p, own) for p, own in self.values.items()})

    def statistics(self) -> pl.DataFrame:
        """One row per statistic and one column per metric, in alphabetical order."""
        named = sorted((metric.label(self.dialect), metric) for metric in self.metrics)
        tables = {
            panel: pl.DataFrame(
                {"statistic": _STATISTICS} | {n: _statistics(m, own) for n, m in named}
            )
            for panel, own in self.values.items()
        }
        return by_context(self.rules, tables)

    def per_metric(self, **columns: Callable[[Metric, Values], object]) -> pl.DataFrame:
        """One row per metric, with a column for each function."""
        names = [metric.label(self.dialect) for metric in self.metrics]
        tables = {
            panel: pl.DataFrame(
                {"metric": names}
                | {n: [f(m, own) for m in self.metrics] for n, f in columns.items()}
            )
            for panel, own in self.values.items()
        }
        return by_context(self.rules, tables)

    def areas(self) -> pl.DataFrame:
        """Over SPECTRA's splits, in the unit that they are published in."""
        rows = []
        for metric in (metric for metric in self.metrics if metric.area_name):
            errors = {panel: overall(metric, own) / UNIT for panel, own in self.values.items()}
            curve = Curve.of(errors, self.rules.splits)
            rows.append({"metric": metric.area_name, "hundredths": curve.area, **curve.details})
        return pl.DataFrame(rows)

    def ceiling_rows(self) -> pl.DataFrame:
        return replace(self, metrics=[m for m in self.metrics if m.has_ceiling]).rows()

    def ceilings(self) -> pl.DataFrame:
        """For the results of one half of the real cells against the other."""
        return self.per_metric(ceiling=Metric.ceiling)


def by_context(rules: Rules, tables: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    table = pl.concat(t.select(pl.lit(p).alias("context"), pl.all()) for p, t in tables.items())
    return table if rules.context_col else table.drop("context")


def context_of(table: pl.DataFrame) -> list[str]:
    """The columns that tell a table's panels apart."""
    return ["context"] if "context" in table.columns else []


def overall(metric: Metric, values: Values) -> float:
    return float(metric.aggregate(values))


def n_defined(metric: Metric, values: Values) -> int | None:
    return int(metric.defined(values).sum()) if metric.has_rows else None


def aggregate_metrics(rows: pl.DataFrame, *, metrics: Sequence[str] | None = None) -> pl.DataFrame:
    """One number per metric: its mean without NaNs, or for a ratio of sums that ratio.

    A ratio is given if both its parts are there, unless `metrics` is a list without it.
    """
    keys, value = [*context_of(rows), "metric"], pl.col("value")
    means = rows.group_by(keys).agg(mean=value.drop_nans().mean(), agg=pl.lit("mean"))
    tables = [means.with_columns(pl.col("mean").fill_null(math.nan))]
    for metric in map(BY_ANY_NAME.get, CATALOG if metrics is None else metrics):
        if metric and not metric.has_rows and {*metric.parts} <= {*means["metric"]}:
            parts = rows.filter(pl.col("metric").is_in(metric.parts)).pivot(
                "metric", values="value"
            )
            for own in parts.partition_by(keys[:-1]) if keys[:-1] else [parts]:
                ratio = overall(metric, {name: own[name].to_numpy() for name in metric.parts})
                found = {"metric": metric.name, "mean": ratio, "agg": "ratio_of_sums"}
                tables.append(pl.DataFrame({key: own[key][0] for key in keys[:-1]} | found))
    return pl.concat(tables).sort(keys)


def replicate_tables(splits: Mapping[int, Results]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """From the results of each seed's split: every split's aggregates, and their summary."""
    each = pl.concat(
        results.per_metric(value=overall, n_perturbations=n_defined).select(
            pl.lit(index, pl.Int64).alias("split_index"),
            pl.lit(seed, pl.Int64).alias("seed"),
            pl.all(),
        )
        for index, (seed, results) in enumerate(splits.items())
    )
    keys, value, n = [*context_of(each), "metric"], pl.col("value"), pl.col("n_perturbations")
    summary = each.group_by(keys).agg(
        replicate=value.mean(),
        replicate_sd=value.std(ddof=0),
        replicate_min=value.min(),
        replicate_max=value.max(),
        n_perturbations_min=n.min(),
        n_perturbations_max=n.max(),
    )
    return each, summary.sort(keys)


def _statistics(metric: Metric, values: Values) -> list[float]:
    found = dict.fromkeys(_STATISTICS, np.nan) | {"mean": overall(metric, values)}
    if metric.has_rows:
        own = values[metric.name]
        defined = own[np.isfinite(own)]
        found |= {"count": int((own != ABSENT).sum()), "null_count": 0}
        if len(defined):
            found |= {"min": defined.min(), "max": defined.max(), "median": np.median(defined)}
        if len(defined) > 1:
            found["std"] = defined.std(ddof=1)
    return [float(value) for value in found.values()]

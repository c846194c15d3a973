"""The rows of forest plots: one plot per metric, one row per set of perturbations."""

from typing import Any

from leaderboard.boards.anchors import scope_label
from leaderboard.boards.table import digits
from scoring.contrast import Contrast, Difference
from scoring.metrics.metric import Metric
from scoring.report import FEWEST_FOR_EXACT, View, top_of

Row = dict[str, Any]


def forest(metric: Metric, views: list[View], top: str) -> dict[str, Any]:
    rows = [_row(view, metric.name) for view in views]
    return _plot(metric, rows) | {"top": top}


def paired_forest(metric: Metric | None, contrasts: list[Contrast]) -> dict[str, Any]:
    """Of one entry's advantage over another: in a metric, or with none in the overall score."""
    rows = [
        _paired_row(own, own.metrics.get(metric.name) if metric else own.score) for own in contrasts
    ]
    return _plot(metric, rows) | {"paired": True, "better": None}


def _plot(metric: Metric | None, rows: list[Row]) -> dict[str, Any]:
    return {
        "id": f"forest-{metric.name if metric else 'score'}",
        "kind": "forest",
        "title": metric.title if metric else "Overall score",
        "about": metric.about if metric else "",
        "better": metric and metric.better,
        "digits": digits(row.get("interval") for row in rows),
        "rows": rows,
    }


def _row(view: View, metric: str) -> Row:
    label, figure = scope_label(view["kind"], view["name"]), view["metrics"].get(metric)
    if figure is None or figure["value"] is None:
        return _missing(label, withheld=figure is None)
    shown = ("value", "interval", "baseline", "ceiling", "n", "verdict")
    numbers = {name: public(figure.get(name)) for name in shown} | {"top": public(top_of(figure))}
    return {"label": label, "approximate": figure["n"] < FEWEST_FOR_EXACT, **numbers}


def _paired_row(contrast: Contrast, own: Difference | None) -> Row:
    label = scope_label(contrast.kind, contrast.name)
    if own is None or own.advantage is None:
        return _missing(label, withheld=own is None)
    numbers = {name: public(value) for name, value in vars(own).items()}
    approximate = own.n < FEWEST_FOR_EXACT
    return {"label": label, "approximate": approximate, "value": numbers["advantage"], **numbers}


def _missing(label: str, withheld: bool) -> Row:
    return {"label": label, "missing": "too few to show" if withheld else "not resolvable"}


def public(value: Any) -> Any:
    """Numbers leave the server with four decimals: finer ones help to probe a live board."""
    if isinstance(value, list):
        return [public(item) for item in value]
    return round(value, 4) + 0.0 if isinstance(value, float) else value

"""The rows of an entry's forest plots: one plot per metric, one row per set of perturbations."""

from typing import Any

from leaderboard.boards.table import digits
from scoring.metrics.metric import Metric
from scoring.report import FEWEST_FOR_EXACT, View, top_of


def forest(metric: Metric, views: list[View], top: str) -> dict[str, Any]:
    rows = [_row(view, metric.name) for view in views]
    return {
        "id": f"forest-{metric.name}",
        "title": metric.title,
        "about": metric.about,
        "better": metric.better,
        "digits": digits(row.get("interval") for row in rows),
        "top": top,
        "rows": rows,
    }


def _row(view: View, metric: str) -> dict[str, Any]:
    label = f"Context {view['name']}" if view["kind"] == "panel" else view["name"]
    figure = view["metrics"].get(metric)
    if figure is None:
        return {"label": label, "missing": "too few perturbations to show"}
    if figure["value"] is None:
        return {
            "label": label,
            "missing": "not resolvable",
        }
    shown = ("value", "interval", "baseline", "ceiling", "n")
    numbers = {name: public(figure.get(name)) for name in shown} | {"top": public(top_of(figure))}
    return {"label": label, "approximate": figure["n"] < FEWEST_FOR_EXACT, **numbers}


def public(value: Any) -> Any:
    """Numbers leave the server with four decimals: finer ones help to probe a live board."""
    if isinstance(value, list):
        return [public(item) for item in value]
    return round(value, 4) + 0.0 if isinstance(value, float) else value

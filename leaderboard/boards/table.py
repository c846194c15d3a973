"""A board laid out in rows and columns, ready for its template."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median

from leaderboard.boards.rangebar import Bar, Mark, bars
from leaderboard.challenges.models import ScoringVersion
from scoring.metrics.metric import Metric
from scoring.report import Figure, Verdict, View


@dataclass(frozen=True)
class Column:
    metric: Metric
    ranked: bool
    digits: int


@dataclass(frozen=True)
class Cell:
    column: Column
    #: None where it rests on too few perturbations to be public.
    figure: Figure | None
    bar: Bar | None


@dataclass(frozen=True)
class Row:
    view: View
    bar: Bar | None
    #: Only where the score is one metric, and so has a paired margin.
    verdict: Verdict | None
    cells: list[Cell]


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    rows: list[Row]
    score_digits: int


@dataclass(frozen=True)
class Point:
    """A cell of a reference row."""

    column: Column
    value: float | None
    margin: float | None


@dataclass(frozen=True)
class ReferenceRow:
    name: str
    score: float | None
    points: list[Point]


def lay_out(version: ScoringVersion, views: list[View]) -> Table:
    columns, cells = [], []
    for metric in (metric for metric in version.metrics if metric.better):
        figures = [view["metrics"].get(metric.name) for view in views]
        decimals = digits(_finest(figure) for figure in figures if figure)
        column = Column(metric, metric.name in version.ranked, decimals)
        drawn = bars(Mark.of_figure(own, metric.sign) if own else None for own in figures)
        columns.append(column)
        cells.append([Cell(column, f, bar) for f, bar in zip(figures, drawn, strict=True)])
    overall = bars(map(Mark.of_score, views))
    score_digits = digits(view["score_interval"] for view in views)
    verdicts: list[Verdict | None] = [None] * len(views)
    if version.ranking.as_it_stands:
        overall, score_digits = [cell.bar for cell in cells[0]], columns[0].digits
        verdicts = [cell.figure["verdict"] if cell.figure else None for cell in cells[0]]
    rows = [
        Row(view, overall[i], verdicts[i], [own[i] for own in cells])
        for i, view in enumerate(views)
    ]
    return Table(columns, rows, score_digits)


def reference_rows(version: ScoringVersion, table: Table, anchors: View) -> list[ReferenceRow]:
    def point(name: str, column: Column) -> Point:
        if (own := anchors["metrics"].get(column.metric.name)) is None:
            return Point(column, None, None)
        low = own["baseline"]
        usual = {"Baseline": low, "Replicate": own["replicate"], "Ceiling": own["ceiling"]}
        value = (usual | own["references"])[name]
        margin = None if value is None or low is None else column.metric.sign * (value - low)
        return Point(column, value, margin)

    ends = {
        "Ceiling": None,
        "Replicate": 1 if version.ranking.to_replicate else None,
        "Baseline": 0,
    }
    rows = {
        name: [point(name, c) for c in table.columns] for name in version.reference_rows or ends
    }
    return [ReferenceRow(name, ends.get(name, own[0].value), own) for name, own in rows.items()]


def _finest(figure: Figure) -> list[float] | None:
    return figure["margin_interval"] if figure["area"] else figure["interval"]


def digits(intervals: Iterable[list[float] | None]) -> int:
    """Decimals enough to give the typical interval's width two significant figures, from 2 to 4."""
    widths = [ends[1] - ends[0] for ends in intervals if ends and ends[1] - ends[0] > 1e-9]
    return min(max(1 - math.floor(math.log10(median(widths))), 2), 4) if widths else 3

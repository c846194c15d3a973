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
    label: str
    ranked: bool
    digits: int


@dataclass(frozen=True)
class Cell:
    column: Column
    figure: Figure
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


def lay_out(version: ScoringVersion, views: list[View]) -> Table:
    columns, cells = [], []
    for metric in (metric for metric in version.metrics if metric.better):
        figures = [view["metrics"][metric.name] for view in views]
        ranked, decimals = metric.name in version.ranked, digits(map(_finest, figures))
        column = Column(metric, version.label(metric), ranked, decimals)
        drawn = bars(Mark.of_figure(figure, metric.sign) for figure in figures)
        columns.append(column)
        cells.append([Cell(column, f, bar) for f, bar in zip(figures, drawn, strict=True)])
    overall = bars(map(Mark.of_score, views))
    score_digits = digits(view["score_interval"] for view in views)
    verdicts: list[Verdict | None] = [None] * len(views)
    if version.ranking.as_it_stands:
        overall, score_digits = [cell.bar for cell in cells[0]], columns[0].digits
        verdicts = [cell.figure["verdict"] for cell in cells[0]]
    rows = [
        Row(view, overall[i], verdicts[i], [own[i] for own in cells])
        for i, view in enumerate(views)
    ]
    return Table(columns, rows, score_digits)


def _finest(figure: Figure) -> list[float] | None:
    return figure["margin_interval"] if figure["area"] else figure["interval"]


def digits(intervals: Iterable[list[float] | None]) -> int:
    """Decimals enough to give the typical interval's width two significant figures, from 2 to 4."""
    widths = [ends[1] - ends[0] for ends in intervals if ends and ends[1] - ends[0] > 1e-9]
    return min(max(1 - math.floor(math.log10(median(widths))), 2), 4) if widths else 3

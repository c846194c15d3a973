"""The range bar: a track from the baseline (0) to the replicate (1), with an entry placed on it."""

from collections.abc import Iterable
from dataclasses import dataclass

from scoring.report import Figure, View, top_of


@dataclass(frozen=True)
class Mark:
    """Positions on the scale from 0 to 1. They may lie beyond either end."""

    dot: float
    interval: list[float] | None
    ceiling: float | None = None

    @classmethod
    def of_score(cls, view: View) -> "Mark | None":
        return None if view["score"] is None else cls(view["score"], view["score_interval"])

    @classmethod
    def of_figure(cls, figure: Figure, sign: int) -> "Mark | None":
        value, low, high = figure["value"], figure["baseline"], top_of(figure)
        if low is None and figure["references"]:  # no baseline has cells to test
            low = 0
        if value is None or low is None or high is None or sign * (high - low) <= 0:
            return None

        def place(number: float) -> float:
            return (number - low) / (high - low)

        interval, ceiling = figure["interval"], figure["ceiling"]
        if figure["area"] and figure["margin_interval"]:  # only paired does it say anything
            interval = [low + sign * end for end in figure["margin_interval"]]
        return cls(
            place(value),
            None if interval is None else sorted(map(place, interval)),
            None if ceiling is None else place(ceiling),
        )


@dataclass(frozen=True)
class Bar:
    """A Mark as percentages of a drawing's width."""

    baseline: str
    replicate: str
    dot: str
    interval: list[str]
    ceiling: str | None


def bars(marks: Iterable[Mark | None]) -> list[Bar | None]:
    """Marks drawn to one scale, wide enough for them all, so that a column reads downwards."""
    marks = list(marks)
    shown = [x for m in marks if m for x in (m.dot, m.ceiling or 0, *(m.interval or ()))]
    left, right = min([0, *shown]), max([1, *shown])

    def percent(position: float) -> str:
        return f"{100 * (position - left) / (right - left):.1f}%"

    return [
        Bar(
            percent(0),
            percent(1),
            percent(mark.dot),
            [percent(end) for end in mark.interval or ()],
            None if mark.ceiling is None else percent(mark.ceiling),
        )
        if mark
        else None
        for mark in marks
    ]

"""A board's cells and range bars. A page has hundreds, which templates would be slow to make."""

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from leaderboard.boards.rangebar import Bar
from leaderboard.boards.table import Cell
from leaderboard.boards.templatetags.figures import interval, number, signed

register = template.Library()
_DOTS = {"not distinguishable": "hollow", "below": "below"}


@register.simple_tag
def range_bar(bar: Bar | None, verdict: str | None = None) -> SafeString:
    if bar is None:
        return SafeString()
    lines = [("track", bar.baseline, bar.replicate, 8, 8)]
    lines += [("ceiling", bar.ceiling, bar.ceiling, 1, 15)] if bar.ceiling else []
    lines += [("interval", bar.interval[0], bar.interval[1], 8, 8)] if bar.interval else []
    return format_html(
        '<svg class="bar" aria-hidden="true">{}<circle class="{}" cx="{}" cy="8" r="3.5"/></svg>',
        format_html_join("", '<line class="{}" x1="{}" x2="{}" y1="{}" y2="{}"/>', lines),
        _DOTS.get(verdict or "", ""),
        bar.dot,
    )


@register.simple_tag
def board_cell(cell: Cell, show: str) -> SafeString:
    own, digits = cell.figure, cell.column.digits
    if own is None or own["value"] is None:
        why = "not resolvable" if own and own["applicable"] else "not applicable"
        return format_html('<td class="aside">{}</td>', why if own else "too few to show")
    first, second = number(own["value"], digits), ""
    about = f"Value, 95% interval: {interval(own['interval'], digits)}"
    if show == "score" and own["score"] is not None:
        first, second = number(own["score"], 2), first
    elif not show and own["margin"] is not None:
        first, second = signed(own["margin"], digits), first
        about = f"Margin, 95% interval: {interval(own['margin_interval'], digits)}"
    elif show != "value":
        second = "value"
    about += f" ({own['verdict']})" if own["verdict"] else ""
    return format_html(
        '<td title="{}">{} <span class="aside">{}</span>{}</td>',
        about,
        first,
        second,
        range_bar(cell.bar, own["verdict"]),
    )

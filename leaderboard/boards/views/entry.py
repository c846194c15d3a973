"""An entry's page, its values perturbation by perturbation, and two entries side by side."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.http import content_disposition_header

from leaderboard.boards.curves import curves
from leaderboard.boards.entries import compared, views_of, visible_result, visible_status
from leaderboard.boards.exports import as_csv
from leaderboard.boards.forest import forest, paired_forest, public
from leaderboard.boards.standings import board_of
from leaderboard.boards.table import lay_out
from leaderboard.challenges.access import locate
from leaderboard.challenges.models import ScoringVersion
from scoring.measured import as_lists, as_values
from scoring.metrics.metric import Metric
from scoring.presets import REAL_CELLS
from scoring.report import FEWEST_FOR_EXACT
from scoring.scopes import ByPanel


def entry(request: HttpRequest, slug: str, number: int) -> HttpResponse:
    status, own = visible_status(request, slug, number)
    place, submission = status.place, status.submission
    context = {"status": status, "submission": submission, "own": own}
    if status.score is None or (result := status.evaluation.result) is None:
        return place.render("boards/status.html", **context)
    version, views = place.version, views_of(result)
    figures, top = views[0]["metrics"], REAL_CELLS if version.reference_rows else "Replicate"
    plotted = [m for m in version.metrics if m.better and figures[m.name]["applicable"]]
    standings = board_of(place).standings
    return place.render(
        "boards/entry.html",
        result=result,
        standing=next((row for row in standings if row.line.submission == number), None),
        n_teams=len(standings),
        approximate=views[0]["n"] < FEWEST_FOR_EXACT,
        table=lay_out(version, views[:1]),
        forests=[forest(metric, views, top) for metric in plotted],
        curves=curves(version, [(submission.name, views[0])]),
        top=top,
        diagnostics=[(m, figures[m.name]) for m in version.metrics if not m.better],
        **context,
    )


def perturbations(request: HttpRequest, slug: str, number: int) -> HttpResponse:
    status, result = visible_result(request, slug, number)
    place, version = status.place, status.place.version
    if not place.sees_details:
        raise PermissionDenied
    values = as_values(result.measured)
    every = {m.name: (m, _apart(version, values, m)) for m in version.metrics if m.better}
    every = {
        name: own for name, own in every.items() if any(r["value"] is not None for r in own[1])
    }
    if "csv" in request.GET:
        records = [{"metric": version.label(m)} | row for m, rows in every.values() for row in rows]
        named = content_disposition_header(True, f"{slug}-entry-{number}.csv") or ""
        return HttpResponse(as_csv(records), "text/csv", headers={"Content-Disposition": named})
    metric, rows = every.get(request.GET.get("metric", "")) or next(
        iter(every.values()), (None, [])
    )
    return place.render(
        "boards/perturbations.html",
        submission=status.submission,
        metric=metric,
        metrics=[own for own, _ in every.values()],
        plot={"kind": "scatter", "title": metric and metric.title, "rows": rows},
    )


def _apart(version: ScoringVersion, by_panel: ByPanel, metric: Metric) -> list[dict[str, Any]]:
    reference = version.reference
    return [
        {"panel": panel, "perturbation": label, "value": value, "baseline": baseline}
        for panel, values in by_panel.items()
        for label, value, baseline in zip(
            reference.rules.panels[panel],
            public(as_lists(metric.apart(values))),
            public(as_lists(metric.apart(reference.anchors[panel].baseline))),
            strict=True,
        )
    ]


def compare(request: HttpRequest, slug: str) -> HttpResponse:
    """By default an entry is set against the leader, and the leader against the runner-up."""
    try:
        chosen = [int(own) for name in "ab" if (own := request.GET.get(name))]
    except ValueError:
        raise Http404 from None
    place = visible_result(request, slug, chosen[0])[0].place if chosen else locate(request, slug)
    place.require_scores()
    lines = [own.line for own in board_of(place).standings]
    offered = {own.submission: f"{own.team_name}: {own.name}" for own in lines}
    chosen += [number for number in offered if number not in chosen][: 2 - len(chosen)]
    if len(chosen) < 2:
        return place.render("boards/compare.html")
    first, second, contrasts = compared(request, slug, *chosen)
    pair = [own.submission for own in (first, second)]
    metrics: list[Metric | None] = [] if place.version.ranking.as_it_stands else [None]
    metrics += [metric for metric in place.version.metrics if metric.better]
    return place.render(
        "boards/compare.html",
        pair=pair,
        offered=offered | {own.pk: f"{own.team}: {own}" for own in pair},
        forests=[paired_forest(metric, contrasts) for metric in metrics],
    )

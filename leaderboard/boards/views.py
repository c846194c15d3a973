from django.db.models import Count
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from leaderboard.boards.curves import curves
from leaderboard.boards.forest import forest
from leaderboard.boards.standings import standings
from leaderboard.boards.table import lay_out
from leaderboard.challenges.models import Phase
from leaderboard.evaluations import rescoring
from leaderboard.evaluations.models import State
from scoring.presets import REAL_CELLS
from scoring.report import FEWEST_FOR_EXACT, reference_points


def home(request: HttpRequest) -> HttpResponse:
    phases = Phase.objects.select_related("challenge").order_by("-challenge__created")
    counted = phases.annotate(n_teams=Count("submissions__team", distinct=True))
    return render(request, "home.html", {"phases": counted})


def board(request: HttpRequest, slug: str) -> HttpResponse:
    phase = Phase.of(slug)
    version = phase.current()
    ranking = standings(version)
    table = lay_out(version, [standing.overall for standing in ranking])
    points = reference_points(version.reference, version.metrics)
    context = {
        "challenge": phase.challenge,
        "version": version,
        "rules": version.reference.rules,
        "approximate": len(version.reference.rules.perturbations) < FEWEST_FOR_EXACT,
        "table": table,
        "ranking": list(zip(ranking, table.rows, strict=True)),
        "points": [points[column.metric.name] for column in table.columns],
        "curves": curves(version, [(row.submission.team.name, row.overall) for row in ranking]),
        "rescore": rescoring.under_way(phase) if request.user.is_staff else None,
    }
    return render(request, "board.html", context)


def entry(request: HttpRequest, slug: str, number: int) -> HttpResponse:
    phase = Phase.of(slug)
    version = phase.current()
    evaluations = version.evaluations.defer("draws", "per_perturbation")
    evaluation = get_object_or_404(evaluations, submission=number)
    submission = evaluation.submission
    context: dict[str, object] = {
        "challenge": phase.challenge,
        "submission": submission,
        "evaluation": evaluation,
    }
    if evaluation.state != State.SCORED:
        if not submission.is_open_to(request.user):
            raise Http404
        return render(request, "status.html", context)
    views, figures = [evaluation.overall, *evaluation.parts], evaluation.overall["metrics"]
    top = REAL_CELLS if version.reference_rows else "Replicate"
    plotted = [m for m in version.metrics if m.better and figures[m.name]["applicable"]]
    context |= {
        "version": version,
        "table": lay_out(version, [evaluation.overall]),
        "forests": [forest(metric, views, top) for metric in plotted],
        "curves": curves(version, [(submission.name, evaluation.overall)]),
        "top": top,
        "diagnostics": [(m, figures[m.name]) for m in version.metrics if not m.better],
    }
    return render(request, "entry.html", context)

from typing import Any

from django.http import FileResponse, Http404, HttpRequest
from django.shortcuts import get_object_or_404
from ninja import NinjaAPI, Status
from ninja.errors import HttpError
from ninja.security import HttpBearer, SessionAuth

from leaderboard.accounts.models import ApiToken, User
from leaderboard.api.schemas import ChallengeOut, LeaderboardOut, SubmissionOut
from leaderboard.boards.standings import standings
from leaderboard.challenges.models import Phase
from leaderboard.evaluations.models import State
from leaderboard.submissions.intake import UploadForm
from leaderboard.submissions.models import Submission
from scoring.designs.auspc import UNIT
from scoring.reference import KIT_CELLS, KIT_SPLIT, kit_folder


class TokenAuth(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        if user := ApiToken.owner(token):
            request.user = user
        return user


class BrowserAuth(SessionAuth):
    """Checks CSRF only where there is a session, so that a bad token is answered as one."""

    def __call__(self, request: HttpRequest) -> Any:
        return super().__call__(request) if request.user.is_authenticated else None


api = NinjaAPI(title="Cellboard", version="1", docs_url=None, urls_namespace="api")
_SIGNED_IN = [TokenAuth(), BrowserAuth()]
_UPLOAD = {
    "type": "object",
    "required": ["file"],
    "properties": {
        "file": {"type": "string", "format": "binary"},
        "name": {"type": "string"},
        "mean_only": {"type": "boolean"},
    },
}


@api.get("challenges/{slug:slug}", response=ChallengeOut)
def challenge(request: HttpRequest, slug: str) -> Any:
    """What a prediction must contain."""
    phase = Phase.of(slug)
    version = phase.current()
    rules = version.reference.rules
    return ChallengeOut(
        slug=slug,
        title=phase.challenge.title,
        preset=version.preset_name,
        pert_col=rules.pert_col,
        control=rules.control,
        context_col=rules.context_col,
        cells=rules.cells,
        perturbations=rules.panels,
        genes=rules.genes.names,
        settings={"metrics": list(map(version.label, version.metrics))}
        | version.reference.config.deciding(),
    )


@api.get("challenges/{slug:slug}/leaderboard", response=LeaderboardOut)
def leaderboard(request: HttpRequest, slug: str) -> Any:
    """Each team's best entry, best first."""
    version = Phase.of(slug).current()
    labels = {metric.name: version.label(metric) for metric in version.metrics if metric.better}
    entries = [
        {
            "id": row.submission.pk,
            "rank": row.rank,
            "rank_interval": row.rank_interval,
            "team": row.submission.team.name,
            "simulated": row.submission.team.simulated,
            "name": row.submission.name,
            "submitted": row.submission.created,
            "n_entries": row.n_entries,
            "cells": row.overall["cells"],
            "score": row.overall["score"],
            "score_interval": row.overall["score_interval"],
            "metrics": {label: row.overall["metrics"][name] for name, label in labels.items()},
        }
        for row in standings(version)
    ]
    return {
        "challenge": slug,
        "preset": version.preset_name,
        "scoring_version": version.number,
        "ranked": [labels[name] for name in version.ranked],
        "better": "higher" if version.ranking.sign > 0 else "lower",
        "unit": UNIT if version.metrics[0].area_name else 1,
        "limits": version.preset.limits,
        "entries": entries,
    }


@api.get("challenges/{slug:slug}/files/{name}", auth=_SIGNED_IN)
def download(request: HttpRequest, slug: str, name: str) -> FileResponse:
    """Where the challenge splits one screen: `training.h5ad`, or `split.json`."""
    version = Phase.of(slug).current()
    if name not in (KIT_CELLS, KIT_SPLIT) or not version.reference.rules.splits:
        raise Http404
    file = (kit_folder(version.reference_folder) / name).open("rb")
    return FileResponse(file, as_attachment=True, filename=f"{slug}-{name}")


@api.post(
    "challenges/{slug:slug}/submissions",
    response={201: SubmissionOut},
    auth=_SIGNED_IN,
    openapi_extra={"requestBody": {"content": {"multipart/form-data": {"schema": _UPLOAD}}}},
)
def submit(request: HttpRequest, slug: str) -> Any:
    """Upload a prediction, and queue it."""
    form = UploadForm(Phase.of(slug), request.POST, request.FILES)
    if submission := form.submit(request):
        return Status(201, _status(submission))
    raise HttpError(400, " ".join(f"{field}: {own[0]}" for field, own in form.errors.items()))


@api.get("submissions/{int:number}", response=SubmissionOut, auth=_SIGNED_IN)
def submission(request: HttpRequest, number: int) -> Any:
    """Where one of your team's entries stands."""
    found = get_object_or_404(Submission, pk=number)
    if not found.is_open_to(request.user):
        raise Http404
    return _status(found)


def _status(submission: Submission) -> SubmissionOut:
    evaluation = submission.phase.current().evaluations.light().get(submission=submission)
    return SubmissionOut(
        id=submission.pk,
        name=submission.name,
        url=submission.get_absolute_url(),
        state=evaluation.state,
        progress=evaluation.progress,
        waiting_ahead=evaluation.waiting_ahead if evaluation.state == State.QUEUED else None,
        problems=evaluation.problems,
        notes=evaluation.notes,
        score=evaluation.score,
    )

from typing import cast

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from leaderboard.accounts.models import User
from leaderboard.challenges.models import Phase
from leaderboard.submissions.intake import UploadForm
from scoring.reference import KIT_CELLS, KIT_SPLIT


@login_required
def submit(request: HttpRequest, slug: str) -> HttpResponse:
    phase = Phase.of(slug)
    form = UploadForm(phase)
    if request.method == "POST":
        form = UploadForm(phase, request.POST, request.FILES)
        if submission := form.submit(request):
            return redirect(submission)
    version = phase.current()
    own = version.evaluations.filter(submission__team=cast(User, request.user).team)
    context = {
        "challenge": phase.challenge,
        "rules": version.reference.rules,
        "form": form,
        "downloads": (KIT_CELLS, KIT_SPLIT),
        "evaluations": own.light().select_related("submission").order_by("-submission_id"),
    }
    return render(request, "submit.html", context, status=400 if form.errors else 200)

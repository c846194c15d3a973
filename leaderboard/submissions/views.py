from typing import cast

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from leaderboard.accounts.models import User
from leaderboard.challenges.models import Phase
from leaderboard.submissions.intake import UploadForm


@login_required
def submit(request: HttpRequest, slug: str) -> HttpResponse:
    phase, form = Phase.of(slug), UploadForm()
    if request.method == "POST":
        form = UploadForm(request.POST, request.FILES)
        if submission := form.submit(request, phase):
            return redirect(submission)
    version = phase.current()
    own = version.evaluations.filter(submission__team=cast(User, request.user).team)
    context = {
        "challenge": phase.challenge,
        "rules": version.reference.rules,
        "form": form,
        "evaluations": own.light().select_related("submission").order_by("-submission_id"),
    }
    return render(request, "submit.html", context, status=400 if form.errors else 200)

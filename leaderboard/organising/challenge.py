"""Creating a challenge, its own settings, and the pages that look back on it."""

import tempfile

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db import transaction
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from leaderboard.accounts.signing_in import person
from leaderboard.boards.archive import write_archive
from leaderboard.challenges.access import organised
from leaderboard.challenges.secrecy import find_leaks, guarded
from leaderboard.evaluations.models import UNFINISHED
from leaderboard.organising.forms import ChallengeForm, changes_in
from leaderboard.refusals import action
from leaderboard.submissions.retention import disk_use
from scoring.errors import InputError


@login_required
def create(request: HttpRequest) -> HttpResponse:
    user = person(request)
    if not user.may_create:
        raise PermissionDenied
    form = ChallengeForm(request.POST or None, initial={"people": user.username})
    if not form.is_valid():
        return render(request, "organise/new.html", {"form": form})
    with transaction.atomic():
        challenge = form.save()
        challenge.organisers.set([user, *form.cleaned_data["people"]])
        challenge.log(user, "Created the challenge.")
    return redirect("manage", challenge.slug)


@login_required
def manage(request: HttpRequest, slug: str) -> HttpResponse:
    place = organised(request, slug)
    challenge = place.challenge
    return place.render(
        "organise/manage.html",
        screens=challenge.screens.prefetch_related("preparations", "versions"),
        uploads=challenge.uploads.filter(phase=None, finished=False).defer("digests"),
        phases=challenge.phases.select_related("current", "pending"),
        leaks=find_leaks(challenge),
        busy=challenge.preparations.filter(state__in=UNFINISHED).exists(),
    )


@login_required
def edit(request: HttpRequest, slug: str) -> HttpResponse:
    place = organised(request, slug)
    challenge = organised(request, slug).challenge  # a form writes to its instance, valid or not
    form = ChallengeForm(request.POST or None, instance=challenge)
    if not form.is_valid():
        return place.render("organise/edit.html", form=form, disk=disk_use(challenge))
    with challenge.changing():
        challenge.save(update_fields=[name for name in form.fields if name != "people"])
        staying = [] if request.user.is_staff else [person(request)]
        challenge.organisers.set([*staying, *form.cleaned_data["people"]])
        if form.has_changed():
            challenge.log(person(request), f"Changed the challenge. {changes_in(form)}")
    messages.success(request, "The challenge is saved.")
    return redirect("manage", slug)


@login_required
@action
def change(request: HttpRequest, slug: str) -> str | HttpResponse:
    place, act = organised(request, slug), request.POST.get("act")
    challenge = place.challenge
    if act not in ("open", "withdraw"):
        raise Http404
    if act == "open" and not place.phases:
        raise InputError("A challenge opens once it has a phase that is ready.")
    with guarded(challenge):
        for_the_first_time = act == "open" and not challenge.disclosures.exists()
        if for_the_first_time and (leaks := find_leaks(challenge)):
            raise InputError(*map(str, leaks))
        challenge.is_open = act == "open"
        challenge.save(update_fields=["is_open"])
        challenge.log(person(request), f"{'Opened' if act == 'open' else 'Hid'} the challenge.")
    return "The challenge is open." if challenge.is_open else "Only organisers see it now."


@login_required
def log(request: HttpRequest, slug: str) -> HttpResponse:
    place = organised(request, slug)
    page = Paginator(place.challenge.acts.order_by("-pk"), 100).get_page(request.GET.get("page"))
    return place.render("organise/log.html", page=page)


@login_required
def export(request: HttpRequest, slug: str) -> HttpResponse | FileResponse:
    challenge, file = organised(request, slug).challenge, tempfile.TemporaryFile()  # noqa: SIM115
    try:
        write_archive(challenge, file)
    except InputError as error:
        file.close()
        messages.error(request, str(error))
        return redirect("manage", slug)
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename=f"{slug}.zip")

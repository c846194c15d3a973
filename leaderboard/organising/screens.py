"""From a file of real cells to phases."""

from pathlib import Path

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from leaderboard.accounts.signing_in import person
from leaderboard.accounts.views import require_staff
from leaderboard.challenges.access import organised
from leaderboard.challenges.phases import delete_screen
from leaderboard.evaluations import preparing
from leaderboard.organising.scoring_forms import ChoiceForm, SetupForm
from leaderboard.refusals import action
from scoring.errors import InputError


@login_required
@action
def from_server(request: HttpRequest, slug: str) -> str:
    """Staff only: another challenge's answers are files on the server too."""
    challenge = organised(request, slug).challenge
    require_staff(request)
    path = Path(request.POST.get("path", "").strip().replace("\0", ""))
    if not (path.is_absolute() and path.is_file()):
        raise InputError(f"The server has no file {str(path)!r}. Give its whole path.")
    with challenge.held():
        preparing.survey(challenge.screens.create(name=path.name[:120]), path)
        challenge.log(person(request), f"Took the screen {path.name} from the server.")
    return f"Reading {path.name}."


@login_required
def set_up(request: HttpRequest, slug: str, number: int) -> HttpResponse:
    place = organised(request, slug)
    screens = place.challenge.screens.filter(survey__isnull=False).filter(trains__isnull=True)
    screen = get_object_or_404(screens, pk=number)
    assert screen.survey
    choice, form = ChoiceForm(screen.survey, request.GET.dict()), None
    if choice.is_valid():
        data = (request.POST, request.FILES) if request.method == "POST" else ()
        preset, column = (choice.cleaned_data[name] for name in ("preset", "pert_col"))
        form = SetupForm(screen.survey, preset, column, *data)
    if form and form.is_valid():
        try:
            preparing.set_up(screen, form.setup())
        except InputError as error:
            form.add_error(None, list(error.problems))
        else:
            place.challenge.log(person(request), f"Began to make phases of {screen}.")
            messages.success(request, "A worker is preparing the phases. You can leave this page.")
            return redirect("manage", slug)
    return place.render("organise/setup.html", screen=screen, choice=choice, form=form)


@login_required
@action
def delete(request: HttpRequest, slug: str, number: int) -> str:
    screen = get_object_or_404(organised(request, slug).challenge.screens, pk=number)
    delete_screen(screen, person(request))
    return f"Deleted {screen}."

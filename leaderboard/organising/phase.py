"""A phase: its preview, its rules, its reveal, and the versions of its scoring."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from leaderboard.accounts.signing_in import person
from leaderboard.boards.anchors import resolution_of
from leaderboard.challenges import phases
from leaderboard.challenges.access import Place, organised
from leaderboard.challenges.models import Phase, ScoringVersion
from leaderboard.challenges.secrecy import guarded
from leaderboard.evaluations import control, rescoring, reveal
from leaderboard.organising.forms import PhaseForm, changes_in
from leaderboard.organising.scoring_forms import RescoreForm
from leaderboard.refusals import action
from leaderboard.submissions.counting import counting_entries, ranked
from scoring.errors import InputError, counted

_MOST_NAMED = 10


@dataclass(frozen=True)
class Move:
    team: str
    #: Each a rank and a score, or None where the team has no entry that counts.
    before: tuple[int, float] | None
    after: tuple[int, float] | None

    @property
    def places(self) -> int | None:
        return self.before[0] - self.after[0] if self.before and self.after else None


@login_required
def phase_page(request: HttpRequest, slug: str, name: str) -> HttpResponse:
    place, phase = _located(request, slug, name)
    with place.challenge.held() if request.POST else nullcontext():
        form = PhaseForm(request.POST or None, instance=phase.afresh())
        if form.is_valid():
            try:
                with guarded(place.challenge):
                    form.save()
                    if form.has_changed():
                        place.challenge.log(person(request), f"Changed {phase}. {changes_in(form)}")
            except InputError as error:
                form.add_error(None, list(error.problems))
            else:
                messages.success(request, "The phase is saved.")
                return redirect("manage_phase", slug, name)
    built = next((own for own in (phase.current, phase.pending) if own and own.has_reference), None)
    return place.render(
        "organise/phase.html",
        own=phase,
        form=form,
        built=built,
        resolution=built and resolution_of(built),
        waits=reveal.waits_of(phase) if phase.reveal_asked and phase.sealed else None,
    )


@login_required
def rescore_page(request: HttpRequest, slug: str, name: str) -> HttpResponse:
    place, phase = _located(request, slug, name)
    data = (request.POST, request.FILES) if request.method == "POST" else ()
    form, lost = RescoreForm(phase, *data), []
    if form.is_valid():
        try:
            version = form.version()
            if "anyway" in request.POST or not (lost := rescoring.cannot_redo(phase, version)):
                rescoring.start(version, person(request))
                return redirect("rescore", slug, name)
        except InputError as error:
            form.add_error(None, list(error.problems))
    rescore = rescoring.under_way(phase)
    return place.render(
        "organise/rescore.html",
        own=phase,
        form=form,
        lost=lost,
        rescore=rescore,
        build=phase.pending and phase.pending.builds.last(),
        moves=_moves(phase, rescore.version) if rescore and rescore.ready and phase.current else [],
        versions=phase.versions.exclude(published=None).select_related("screen").reverse(),
    )


@login_required
@action
def change_phase(request: HttpRequest, slug: str, name: str) -> str | HttpResponse:
    (_, phase), user = _located(request, slug, name), person(request)
    match request.POST.get("act"):
        case "reveal":
            done = reveal.ask_reveal(phase, user)
            return "The scores are public." if done else "The phase is closed. The reveal waits."
        case "call_off":
            reveal.call_off(phase, user)
            return "The reveal is called off. The phase stays closed, and blind."
        case "open":
            phases.open_phase(phase, user)
            return "The phase has begun."
        case "publish":
            if request.POST.get("version") != str(phase.pending_id):
                raise InputError("Another rescore has begun since. Look at that one first.")
            if not rescoring.publish(phase, user, accept_losses="losses" in request.POST):
                raise InputError("It is not ready, or would cost an entry its score. Look again.")
            return f"The board shows {phase.pending}."
        case "discard":
            rescoring.discard(phase, user)
            return "The rescore is discarded."
        case "roll_back" if (number := request.POST.get("number", "")).isdecimal():
            rescoring.roll_back(phase, int(number), user)
            waits = " once the entries that came since are scored under it" * bool(
                phase.afresh().pending
            )
            return f"The board goes back to version {number}{waits}."
        case "again" if phase.current:
            n, passed_over = control.score_again(phase, phase.submissions.all())
            phase.challenge.log(user, f"Had all of {phase} scored again from its files.")
            return queued_again(n, passed_over)
        case "delete":
            phases.delete_phase(phase, user)
            return redirect("manage", slug)
    raise Http404


def queued_again(n: int, passed_over: Sequence[str]) -> str:
    sentences = [f"Queued {counted(n, 'file')} to be scored again.", *passed_over[:_MOST_NAMED]]
    if len(passed_over) > _MOST_NAMED:
        sentences.append(f"So do {len(passed_over) - _MOST_NAMED:,} more.")
    return " ".join(sentences)


def _located(request: HttpRequest, slug: str, name: str) -> tuple[Place, Phase]:
    place = organised(request, slug)
    return place, get_object_or_404(place.challenge.phases, slug=name)


def _moves(phase: Phase, pending: ScoringVersion) -> list[Move]:
    def standing(version: ScoringVersion) -> dict[int, tuple[int, float]]:
        own = counting_entries(phase, version)
        order = ranked([entry.score for entry in own], version.ranking.sign)
        return {own[at].team: (rank, own[at].score) for at, rank in order}

    before, after = standing(phase.version), standing(pending)
    names = dict(phase.challenge.teams.values_list("pk", "name"))
    return [Move(names[team], before.get(team), after.get(team)) for team in after | before]

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from leaderboard.accounts.signing_in import person
from leaderboard.challenges.access import locate
from leaderboard.refusals import action
from leaderboard.teams import membership


@login_required
def team(request: HttpRequest, slug: str) -> HttpResponse:
    place = locate(request, slug)
    own = membership.team_of(request.user, place.challenge)
    links = {
        invitation: request.build_absolute_uri(invitation.get_absolute_url())
        for invitation in membership.valid_invitations().filter(team=own)
    }
    return place.render("enter/team.html", team=own, invitations=links)


@login_required
@action
def change_team(request: HttpRequest, slug: str) -> str:
    challenge, user = locate(request, slug).challenge, person(request)
    match request.POST.get("act"):
        case "name":
            named = membership.name_team(user, challenge, request.POST.get("name", ""))
            return f"Your team is {named}."
        case "invite":
            membership.invite(user, challenge)
            return "Send the new link to the person you are inviting."
        case "revoke":
            own = membership.valid_invitations().filter(team=membership.team_of(user, challenge))
            own.filter(code=request.POST.get("code", "")).delete()
            return "The invitation is withdrawn."
        case "leave":
            membership.leave(user, challenge)
            return "You have left the team."
    raise Http404


@login_required
def invitation(request: HttpRequest, code: str) -> HttpResponse:
    if request.method == "POST":
        return _accept(request, code=code)
    found = get_object_or_404(membership.valid_invitations(), code=code)
    return render(request, "enter/invitation.html", {"team": found.team})


@action
def _accept(request: HttpRequest, code: str) -> HttpResponse:
    joined = membership.accept(person(request), code)
    messages.success(request, f"You have joined {joined}.")
    return redirect("team", joined.challenge.slug)

"""Teams and tokens."""

from datetime import datetime
from typing import Any

from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema, Status

from leaderboard.accounts.models import ApiToken
from leaderboard.accounts.signing_in import person
from leaderboard.api.auth import SIGNED_IN
from leaderboard.challenges.access import locate
from leaderboard.teams import membership
from leaderboard.teams.models import Team

router = Router(tags=["Your team and tokens"], auth=SIGNED_IN)
_DONE = Status(204, None)


class NameIn(Schema):
    name: str


class InvitationOut(Schema):
    code: str
    url: str = Field(validation_alias="get_absolute_url")
    expires: datetime


class TeamOut(Schema):
    id: int
    name: str
    members: list[str]
    invitations: list[InvitationOut]


class TokenOut(Schema):
    id: int
    name: str
    created: datetime


class NewTokenOut(Schema):
    token: str = Field(description="It is shown only now")


@router.get("challenges/{slug:slug}/team", response=TeamOut)
def team(request: HttpRequest, slug: str) -> Any:
    """Your team in this challenge, if you have one."""
    return _out(membership.team_of(request.user, locate(request, slug).challenge))


@router.put("challenges/{slug:slug}/team", response=TeamOut)
def name_team(request: HttpRequest, slug: str, body: NameIn) -> Any:
    """Found a team, or rename yours."""
    return _out(membership.name_team(person(request), locate(request, slug).challenge, body.name))


@router.delete("challenges/{slug:slug}/team", response={204: None})
def leave_team(request: HttpRequest, slug: str) -> Any:
    """Leave it, if it has made no entry."""
    membership.leave(person(request), locate(request, slug).challenge)
    return _DONE


@router.post("challenges/{slug:slug}/team/invitations", response={201: InvitationOut})
def invite(request: HttpRequest, slug: str) -> Any:
    """Make a link that lets one person join."""
    return Status(201, membership.invite(person(request), locate(request, slug).challenge))


@router.post("invitations/{slug:code}", response=TeamOut)
def accept_invitation(request: HttpRequest, code: str) -> Any:
    """Join the team that made it."""
    return _out(membership.accept(person(request), code))


@router.delete("invitations/{slug:code}", response={204: None})
def withdraw_invitation(request: HttpRequest, code: str) -> Any:
    """Withdraw one of your team's."""
    own = membership.valid_invitations().filter(team__memberships__user=person(request))
    get_object_or_404(own, code=code).delete()
    return _DONE


@router.get("tokens", response=list[TokenOut])
def tokens(request: HttpRequest) -> Any:
    """Your API tokens, by name."""
    return person(request).tokens.all()


@router.post("tokens", response={201: NewTokenOut})
def issue_token(request: HttpRequest, body: NameIn) -> Any:
    """Make another."""
    return Status(201, {"token": ApiToken.issue(person(request), body.name)})


@router.delete("tokens/{int:number}", response={204: None})
def revoke_token(request: HttpRequest, number: int) -> Any:
    """Revoke one."""
    get_object_or_404(person(request).tokens, pk=number).delete()
    return _DONE


def _out(own: Team | None) -> dict[str, Any]:
    if own is None:
        raise Http404
    return {
        "id": own.pk,
        "name": own.name,
        "members": list(own.memberships.values_list("user__username", flat=True)),
        "invitations": list(membership.valid_invitations().filter(team=own)),
    }

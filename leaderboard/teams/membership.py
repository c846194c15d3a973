"""Founding, joining and leaving. Quotas are by team, so nobody leaves one that has entered."""

from itertools import count

from django.contrib.auth.models import AnonymousUser
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone

from leaderboard.accounts.models import User
from leaderboard.challenges.models import Challenge
from leaderboard.refusals import tidy_name
from leaderboard.teams.models import INVITATIONS_LAST, Invitation, Membership, Team
from scoring.errors import InputError


def team_of(user: User | AnonymousUser, challenge: Challenge) -> Team | None:
    return challenge.teams.filter(memberships__user=user).first() if user.is_authenticated else None


def entering_team(user: User, challenge: Challenge) -> Team:
    """Theirs. Someone who has none joins their roster's, or gets a team of one."""
    with challenge.held():
        if team := team_of(user, challenge):
            return team
        team = challenge.teams.filter(roster=user.roster).first() if user.roster else None
        if team is None:
            stem = user.roster or user.username[:70]
            names = (stem if n == 1 else f"{stem[:70]} ({n})" for n in count(1))
            name = next(name for name in names if not _named(challenge, name).exists())
            team = challenge.teams.create(name=name, roster=user.roster)
        _add(user, team)
    return team


def name_team(user: User, challenge: Challenge, name: str) -> Team:
    """Found a team, or rename one's own."""
    name = tidy_name(name)
    with challenge.changing():
        team = entering_team(user, challenge)
        if _named(challenge, name).exclude(pk=team.pk).exists():
            raise InputError(f"There is a team named {name!r} already.")
        if team.has_entered and name != team.name:
            challenge.log(user, f"Renamed the team {team.name!r} to {name!r}.")
        team.name = name
        team.save()
    return team


def valid_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(created__gt=timezone.now() - INVITATIONS_LAST)


def invite(user: User, challenge: Challenge) -> Invitation:
    with challenge.held():
        team = entering_team(user, challenge)
        promised = team.memberships.count() + valid_invitations().filter(team=team).count()
        if promised >= challenge.team_size:
            raise InputError(
                f"A team may have {challenge.team_size} members, and yours has as many with its "
                "open invitations."
            )
        return team.invitations.create()


def accept(user: User, code: str) -> Team:
    team = get_object_or_404(valid_invitations(), code=code).team
    with team.challenge.held():
        if team_of(user, team.challenge) == team:
            raise InputError("You are in this team already. The link is for someone else.")
        get_object_or_404(Invitation, code=code).delete()
        leave(user, team.challenge)
        _add(user, team)
    return team


def leave(user: User, challenge: Challenge) -> None:
    with challenge.held():
        if (team := team_of(user, challenge)) and team.has_entered:
            raise InputError(
                f"Your team {team.name!r} has made entries, so you cannot leave it or join "
                "another. An organiser can take you out of it."
            )
        if team:
            remove(team.memberships.get(user=user))


def remove(membership: Membership) -> None:
    team = membership.team
    with team.challenge.held():
        membership.delete()
        team.invitations.all().delete()  # whoever has gone has seen them
        if team.roster == membership.user.roster and team.has_entered:
            User.objects.filter(pk=membership.user_id).update(roster="")  # or they would rejoin
        if not (team.memberships.exists() or team.has_entered):
            team.delete()


def _add(user: User, team: Team) -> None:
    if team.memberships.count() >= team.challenge.team_size:
        raise InputError(f"The team {team.name!r} is full: it may have {team.challenge.team_size}.")
    team.memberships.create(user=user, challenge=team.challenge)


def _named(challenge: Challenge, name: str) -> QuerySet[Team]:
    return challenge.teams.filter(name__iexact=name)

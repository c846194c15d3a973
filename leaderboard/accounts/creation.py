import secrets

from django.db import transaction

from leaderboard.accounts.models import Team, User


@transaction.atomic
def create_user(name: str, team_name: str | None, staff: bool = False) -> tuple[User, str]:
    """A new user and their generated password. They join the named team, or get their own."""
    user = User(username=name, is_staff=staff)
    password = new_password(user)
    user.full_clean()
    team = Team.objects.filter(name=team_name.strip()).first() if team_name else None
    if team is None:
        team = Team(name=(team_name or name).strip())
        team.full_clean()
        team.save()
    user.team = team
    user.save()
    return user, password


def new_password(user: User) -> str:
    password = "-".join(secrets.token_hex(3) for _ in range(4))
    user.set_password(password)
    return password

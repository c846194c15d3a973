import secrets

from leaderboard.accounts.models import User
from leaderboard.refusals import tidy_name
from scoring.errors import InputError


def create_user(
    name: str, team: str | None = None, staff: bool = False, organiser: bool = False
) -> tuple[User, str]:
    """A new user and their generated password."""
    if User.objects.filter(username__iexact=name).exists():
        raise InputError(f"The user {name!r} already exists.")
    roster = tidy_name(team) if team else ""
    user = User(username=name, roster=roster, is_staff=staff, is_organiser=organiser)
    password = new_password(user)
    user.full_clean()
    user.save()
    return user, password


def new_password(user: User) -> str:
    password = "-".join(secrets.token_hex(3) for _ in range(4))
    user.set_password(password)
    return password

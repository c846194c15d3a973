"""Accounts, tokens and teams."""

import re
import time

import pytest
from allauth.mfa.totp.internal.auth import format_hotp_value, hotp_value
from django.test import Client

from leaderboard.accounts.models import User
from leaderboard.challenges.models import Challenge

PASSWORD = "a long enough phrase"
TEAM = "/api/v1/challenges/cup/team"


def log_in(client, password=PASSWORD):
    return client.post("/accounts/login/", {"login": "newcomer", "password": password}, follow=True)


@pytest.fixture
def newcomer(db, client):
    form = {"username": "newcomer", "password1": PASSWORD, "password2": PASSWORD}
    client.post("/accounts/signup/", form)
    return client


def test_signing_up_gives_no_power_and_can_be_closed(newcomer, settings):
    assert [newcomer.get(url).status_code for url in ("/account/", "/new/")] == [200, 403]
    settings.SIGNUP = False
    Client().post(
        "/accounts/signup/", {"username": "b", "password1": PASSWORD, "password2": PASSWORD}
    )
    assert User.objects.count() == 1


def test_guessing_is_limited(newcomer):
    guesser = Client()
    for _ in range(6):
        log_in(guesser, "wrong")
    assert "Too many failed login attempts" in log_in(guesser).text


def test_two_factor_sign_in(newcomer):
    def code(secret):
        return format_hotp_value(hotp_value(secret, int(time.time()) // 30))

    newcomer.post("/accounts/reauthenticate/", {"password": PASSWORD})
    secret = newcomer.get("/accounts/2fa/totp/activate/").context["form"].secret
    newcomer.post("/accounts/2fa/totp/activate/", {"code": code(secret)})
    recovery = newcomer.get("/accounts/2fa/recovery-codes/").context["unused_codes"][0]
    other = Client()
    log_in(other)
    assert other.get("/account/").status_code == 302
    other.post("/accounts/2fa/authenticate/", {"code": recovery})
    assert other.get("/account/").status_code == 200


def test_without_mail_staff_give_a_reset_link(newcomer, sign_in):
    assert "sends no email" in Client().get("/accounts/password/reset/").text
    number, other = User.objects.get().pk, Client()
    page = sign_in("boss", staff=True).post(f"/people/{number}/", {"act": "reset"}).text
    form = other.get(re.search(r"http://testserver([^<]+)", page)[1])["Location"]
    other.post(form, {"password1": PASSWORD * 2, "password2": PASSWORD * 2})
    log_in(other, PASSWORD * 2)
    assert other.get("/account/").status_code == 200


def test_a_token_is_shown_once_and_can_be_revoked(member):
    token = re.search(r"cb_[\w-]+", member.post("/account/tokens/", {"name": "laptop"}).text)[0]
    assert token not in member.get("/account/").text
    program = Client(headers={"Authorization": f"Bearer {token}"})
    (listed,) = program.get("/api/v1/tokens").json()
    member.post(f"/account/tokens/{listed['id']}/")
    assert program.get("/api/v1/tokens").status_code == 401


def test_an_invitation_works_once_and_within_the_cap(phase, member, sign_in):
    Challenge.objects.update(team_size=2)
    second, third = sign_in("second"), sign_in("third")
    link = member.post(f"{TEAM}/invitations").json()["url"]
    assert "may have 2 members" in member.post(f"{TEAM}/invitations").json()["detail"]
    assert "Join Blue?" in second.get(link).text
    second.post(link)
    assert member.get(TEAM).json()["members"] == ["first", "second"]
    assert third.post(link).status_code == 404
    assert third.put(TEAM, {"name": " blue "}, "application/json").status_code == 400


def test_nobody_leaves_a_team_that_has_entered(upload, member, sign_in, organiser):
    team = upload().submission.team
    code = sign_in("second").post(f"{TEAM}/invitations").json()["code"]
    for response in (member.delete(TEAM), member.post(f"/api/v1/invitations/{code}")):
        assert "cannot leave it" in response.json()["detail"]
    organiser.post(f"/challenges/cup/manage/teams/{team.pk}/", {"act": "remove", "user": "first"})
    assert member.post(f"/api/v1/invitations/{code}").json()["name"] == "second"

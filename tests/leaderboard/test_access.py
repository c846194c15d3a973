"""Who may reach what. A route without a rule here fails the test."""

import io
import re

import anndata
import pytest
from django.db import transaction
from django.urls import URLResolver, get_resolver

from leaderboard.accounts.models import ApiToken
from leaderboard.api.routes import api
from leaderboard.challenges.models import Challenge
from leaderboard.checksum import checksum_of
from leaderboard.submissions.models import Upload
from leaderboard.teams.membership import invite
from tests.support.uploading import create

ANYONE = "visitor participant rival outsider organiser staff"
SIGNED_IN, ORGANISERS, TEAM = ANYONE.removeprefix("visitor "), "organiser staff", "participant"
#: "scores" are for anyone, until a phase is blind.
RULES = {
    ANYONE: """home board overview rules glossary resolution progress badge api_manual health
        api:challenges api:challenge api:files api:leaderboard api:abilities freeze""",
    "scores": "team_progress entry compare share board_file api:compare",
    SIGNED_IN: """submit mine team change_team invitation account issue_token api:download
        api:create api:allowance api:submissions api:name_team api:leave_team api:invite
        api:accept_invitation api:tokens api:issue_token""",
    "participant rival": "api:team",
    TEAM: """change_entry revoke_token api:upload api:offset api:send api:terminate api:cancel
        api:choose api:withdraw_invitation api:revoke_token""",
    f"{TEAM} {ORGANISERS}": "cancel_upload api:submission",
    f"outsider {ORGANISERS}": "new_challenge",
    ORGANISERS: """perturbations manage change_challenge edit_challenge log export set_up
        delete_screen manage_phase rescore change_phase manage_entries judge_entry manage_teams
        judge_team queue change_job api:create_screen""",
    "staff": "people change_person screen_from_server",
}
ACTS = {
    "change_team": "invite",
    "change_entry": "cancel",
    "change_challenge": "open",
    "change_phase": "discard",
    "change_person": "is_active",
    "change_job": "retry",
    "judge_entry": "again",
    "judge_team": "again",
}


def routes(patterns=None, prefix=""):
    """Of pages. allauth's own act only on the sender's account."""
    for own in get_resolver().url_patterns if patterns is None else patterns:
        if not isinstance(own, URLResolver):
            yield own.name, None, f"/{prefix}{own.pattern}"
        elif str(own.pattern) not in ("accounts/", "api/v1/"):
            yield from routes(own.url_patterns, f"{prefix}{own.pattern}")


def api_routes():
    for path, methods in api.get_openapi_schema()["paths"].items():
        for method, own in methods.items():
            name = own["summary"].lower().replace(" ", "_")
            yield f"api:{name}", method.upper(), path.replace("{", "<").replace("}", ">")


@pytest.fixture
def site(phase, upload, drain, member, organiser, sign_in, client):
    """Everyone's client, and the address of any route."""
    rival, outsider = sign_in("rival", "Red"), sign_in("outsider", organiser=True)
    Challenge.objects.create(slug="other", title="Other").organisers.add(outsider.user)
    evaluation, other = upload(), upload(client=rival)
    drain()
    create(member, 9)
    ApiToken.issue(member.user)
    entry = evaluation.submission
    known = {"slug": "cup", "name": "main", "ending": "csv", "kind": "evaluation"}
    known |= {"key": Upload.objects.get(finished=False).key}
    known |= {"code": invite(member.user, phase.challenge).code}
    numbers = {"teams": entry.team_id, "screens": phase.version.screen_id, "queue": evaluation.pk}
    numbers |= {"tokens": ApiToken.objects.get().pk, "people": rival.user.pk}

    def address(route):
        number = next((n for part, n in numbers.items() if f"/{part}/" in route), entry.pk)
        values = (
            known | {"number": number} | ({"name": "controls.h5ad"} if "files" in route else {})
        )
        path = re.sub(r"<(?:\w+:)?(\w+)>", lambda found: str(values[found[1]]), route)
        return f"{path}?a={entry.pk}&b={other.submission_id}"

    clients = [client, member, rival, outsider, organiser, sign_in("boss", staff=True)]
    return dict(zip(ANYONE.split(), clients, strict=True)), address


def ask(client, name, method, url):
    """The answer, with whatever it changed undone."""
    with transaction.atomic():
        if method:
            headers = {"Upload-Offset": "5"}  # every upload is refused, but only after access is
            body = '{"name": "x"}' if name in ("api:name_team", "api:issue_token") else ""
            response = client.generic(method, url, body, "application/json", headers=headers)
        else:
            response = client.get(url)
            if response.status_code == 405:
                response = client.post(url, {"act": ACTS.get(name, "")})
        response.text_seen = response.getvalue().decode(errors="ignore")
        transaction.set_rollback(True)
    return response


@pytest.mark.parametrize("blind", [False, True])
def test_every_route_has_a_rule_and_keeps_it(blind, site, change, monkeypatch):
    monkeypatch.setattr("pathlib.Path.unlink", lambda *_, **__: None)  # no rollback restores a file
    change(blind=blind)
    clients, address = site
    rules = {name: who for who, names in RULES.items() for name in names.split()}
    found = {}
    for name, method, route in [*routes(), *api_routes()]:
        answers = {who: ask(own, name, method, address(route)) for who, own in clients.items()}
        found[name] = " ".join(
            who
            for who, own in answers.items()
            if own.status_code not in (401, 403, 404) and "/login/" not in own.get("Location", "")
        )
        if rules.get(name) == "scores":
            rules[name] = f"{TEAM} " * (name == "entry") + ORGANISERS if blind else ANYONE
    assert found == rules


def test_a_blind_phase_looks_the_same_whatever_was_scored(
    site, change, phase, drain, organiser, poor_file, monkeypatch
):
    """The teams' files are swapped for a poor one in turn, so that each team is once the leader."""
    monkeypatch.setattr("pathlib.Path.unlink", lambda *_, **__: None)
    change(blind=True, details_open=True)
    clients, address = site
    readable = [own for own in [*routes(), *api_routes()] if own[1] in (None, "GET")]
    readable = [own for own in readable if own[0] != "issue_token"]

    def seen(who):
        answers = (
            ask(clients[who], name, method, address(route)) for name, method, route in readable
        )
        return [re.sub(r"\w{64}", "", own.text_seen) for own in answers]

    def store(entry, content):
        entry.path.write_bytes(content)
        phase.submissions.filter(pk=entry.pk).update(checksum=checksum_of(entry.path))

    def with_poor(loser):
        good = {own: own.path.read_bytes() for own in phase.submissions.all()}
        store(loser, poor_file.read_bytes())
        organiser.post("/challenges/cup/manage/phases/main/change/", {"act": "again"})
        drain()
        store(loser, good[loser])
        board = organiser.get("/challenges/cup/").text  # which must fill no one else's cache
        assert board.index(loser.team.name) > board.index(
            "Red" if loser.team.name == "Blue" else "Blue"
        )
        for own in clients.values():
            own.cookies.pop("messages", None)
        return [seen(who) for who in ("visitor", "participant", "rival", "outsider")]

    first, second = map(with_poor, phase.submissions.order_by("pk"))
    assert first == second


def test_a_phase_can_open_its_values_per_perturbation(phase, upload, drain, client, change):
    url = f"{upload().submission.get_absolute_url()}perturbations/"
    drain()
    assert client.get(url).status_code == 403
    change(details_open=True)
    for page in (client.get(url).text, client.get(f"{url}?csv").text):
        assert all(label in page for label in phase.version.reference.rules.perturbations)


def test_of_a_hidden_screen_only_the_controls_can_be_downloaded(phase, member):
    files = "/api/v1/challenges/cup/files"
    (name,) = (own["name"] for own in member.get(files).json() if own["name"].endswith(".h5ad"))
    cells = anndata.read_h5ad(io.BytesIO(member.get(f"{files}/{name}").getvalue()))
    assert set(cells.obs.target_gene) == {"non-targeting"}

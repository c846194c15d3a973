"""From a screen to phases, by the web's forms."""

import io

import anndata
import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from leaderboard.challenges.models import Challenge
from tests.support import needs
from tests.support.screens import RANKED
from tests.support.uploading import BYTES

MANAGE = "/challenges/own/manage/"


@pytest.fixture
def lab(sign_in, open_one):
    client = sign_in("lab", organiser=True)
    client.post("/new/", {"title": "Own", "slug": "own", "team_size": 4, "people": "lab"})
    return client


@pytest.fixture
def set_up(lab, drain):
    """Uploads a screen and sends the set-up form as it is offered, but for some changes."""

    def phases(path, query="", **changes):
        lab.generic("POST", "/api/v1/challenges/own/screens", path.read_bytes(), BYTES)
        drain()
        url = f"{MANAGE}screens/{Challenge.objects.get().screens.last().pk}/{query}"
        offered = {own.name: own.value() for own in lab.get(url).context["form"]}
        response = lab.post(url, {k: v for k, v in offered.items() if v is not None} | changes)
        drain()
        return response, list(Challenge.objects.get().phases.all())

    return phases


def test_guides_a_layer_and_two_control_labels(set_up, lab, real_file, write, client):
    real = anndata.read_h5ad(real_file)
    genes = real.obs.pop("target_gene").astype(str)
    real.obs["guide"] = genes + np.resize(["_a", "_b"], real.n_obs)
    real.obs.loc[real.obs_names[-3:], "guide"] = "unassigned"
    real.layers["counts"], real.X = real.X, real.X.log1p()
    pairs = {f"{gene}_{end};{gene}" for gene in genes if gene != "non-targeting" for end in "ab"}
    table = SimpleUploadedFile("g.csv", "\r\n".join(["\ufeffguide;gene", *pairs]).encode())
    shares = {"training": 1, "validation": 1, "final": 1}
    _, (validation, final) = set_up(
        write(real), layer="counts", guides=table, downsample=24, ranked=RANKED[:1], **shares
    )
    assert "Dropped 3 unassigned cells" in lab.get(MANAGE).text
    assert "Replicate beats the baseline" in lab.get(f"{MANAGE}phases/final/").text
    assert client.get("/challenges/own/").status_code == 404
    lab.post(f"{MANAGE}change/", {"act": "open"})
    cells = lab.get("/api/v1/challenges/own/files/training.h5ad").getvalue()
    training = set(anndata.read_h5ad(io.BytesIO(cells)).obs.target_gene) - {"non-targeting_a"}
    held = [set(own.version.reference.rules.perturbations) for own in (validation, final)]
    assert [len(own) for own in (training, *held, training.union(*held))] == [6, 6, 6, 18]
    assert (final.blind, final.counting, final.version.reference.rules.cells) == (
        True,
        "latest",
        24,
    )
    assert (final.afresh().takes_entries, final.total_quota, validation.daily_quota) == (
        False,
        3,
        5,
    )
    assert "No opening date yet" in lab.get(MANAGE).text
    lab.post(f"{MANAGE}phases/final/change/", {"act": "open"})
    response = lab.post("/api/v1/challenges/own/uploads", headers={"Upload-Length": "9"})
    assert "Several phases take entries" in response.json()["detail"]


def test_a_final_that_repeats_targets_is_not_made(set_up, lab, real_file):
    set_up(real_file, way="validation")
    _, phases = set_up(real_file, way="final")
    assert [phase.name for phase in phases] == ["Main"]
    assert "shares 18 targets with the phase" in lab.get(MANAGE).text


def test_a_metric_that_the_data_cannot_support_is_flagged_and_can_be_dropped(set_up, lab, drain):
    _, (phase,) = set_up(needs.data(needs.DATLINGER), way="validation")
    assert "Not supported: " in lab.get(f"{MANAGE}phases/main/").text
    assert "phase that is ready" in lab.post(f"{MANAGE}change/", {"act": "open"}, follow=True).text
    form = {"screen": phase.pending.screen_id, "ranked": ["pds_cosine"]}
    lab.post(f"{MANAGE}phases/main/rescore/", form)
    drain()
    assert phase.afresh().version.ranked == ["pds_cosine"]


def test_a_design_takes_the_file_as_it_is(set_up):
    _, (phase,) = set_up(needs.data(needs.NORMAN), "?preset=norman-de20")
    assert (phase.answers_public, phase.version.reference.rules.control) == (True, "ctrl")


def test_mistakes_are_named(set_up, lab, real_file, drain):
    assert "at least one control" in set_up(real_file, controls=[])[0].text
    assert "no setting" in set_up(real_file, settings="de.p_adj: 1")[0].text
    set_up(real_file, more_controls="safe")
    lab.generic("POST", "/api/v1/challenges/own/screens", b"PK\x03\x04 and more", BYTES)
    drain()
    page = lab.get(MANAGE).text
    assert ("No cell of obs" in page, "zip" in page) == (True, True)


def test_only_staff_name_a_file_on_the_server(lab, sign_in, real_file, drain):
    url, form = f"{MANAGE}screens/from-server/", {"path": real_file}
    assert lab.post(url, form).status_code == 403
    sign_in("boss", staff=True).post(url, form)
    drain()
    screen = Challenge.objects.get().screens.get()
    assert screen.path.read_bytes() == real_file.read_bytes()
    lab.post(f"{MANAGE}screens/{screen.pk}/delete/")
    assert not screen.path.exists()


def test_markdown_is_sanitised(phase, organiser, client):
    text = "# Prize\n**Big** <script>x</script> [a](javascript:alert(1)) ![b](//far.example/b.png)"
    form = {"title": "Cup", "team_size": 3, "description": text, "rules": text}
    organiser.post("/challenges/cup/manage/settings/", form)
    for url in ("/challenges/cup/overview/", "/challenges/cup/rules/"):
        assert "<h2>Prize</h2>\n<p><strong>Big</strong>" in client.get(url).text
    for url in ("/", "/challenges/cup/overview/"):
        page = client.get(url).text
        assert not any(own in page for own in ("<script>x", 'href="javascript', 'src="//far'))
    assert "Largest team: 3" in organiser.get("/challenges/cup/manage/log/").text


def test_blindness_is_fixed_once_there_are_entries(change, upload, organiser, phase):
    change(blind=True)
    upload()
    url = "/challenges/cup/manage/phases/main/"
    form = {own.name: own.value() or "" for own in organiser.get(url).context["form"]}
    organiser.post(url, form | {"blind": "", "daily_quota": 2})
    assert (phase.afresh().sealed, phase.afresh().daily_quota) == (True, 2)

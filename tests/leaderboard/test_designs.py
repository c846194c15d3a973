"""Challenges that split one screen: their boards, and what may be downloaded."""

import anndata
import numpy as np
import pytest

from leaderboard.challenges.ranking import choose
from leaderboard.evaluations import rescoring
from scoring import InputError
from scoring.designs.simulate import write_entry
from scoring.simulate import Simulation
from tests.support import needs
from tests.support.uploading import send_whole

OVERLAP = "overlap_de20_wilcoxon_supervised"


@pytest.fixture
def open_one(open_one):
    return lambda slug, real, preset="norman-de20", *more, **options: open_one(
        slug, real, preset, *more, **options
    )


def rescore(phase, metric):
    ranking = choose(phase.version.ranking, "gears", [metric], None)
    rescoring.start(rescoring.draft(phase, ranked=ranking.ranked, shown=ranking.shown), None, True)


@pytest.fixture
def enter(sign_in, drain, client, tmp_path):
    def board(phase, team, skill, cells=1, **form):
        slug = phase.challenge.slug
        write_entry(tmp_path / "pred.h5ad", phase.version.reference_folder, skill, cells)
        send_whole(sign_in(team), tmp_path / "pred.h5ad", slug, **form)
        drain()
        return client.get(f"/api/v1/challenges/{slug}/leaderboard").json()

    return board


def test_means_alone_are_not_applicable_and_never_zero(open_one, enter, client, drain):
    phase = open_one("de20", needs.data(needs.NORMAN))
    enter(phase, "cells", 0.9, cells=150)
    enter(phase, "means", 0.5)
    board = enter(phase, "declared", 0.1, cells=20, mean_only="true")
    assert [(e["team"], e["cells"]) for e in board["entries"]] == [
        ("cells", [150, 150]),
        ("means", [1, 1]),
        ("declared", [20, 20]),
    ]
    assert all(e["score"] == e["metrics"]["pearson_delta_de20"]["value"] for e in board["entries"])
    tested, *others = (entry["metrics"][OVERLAP] for entry in board["entries"])
    assert tested["value"] > 0
    assert 0 < tested["references"]["Real cells"] < 1
    assert [(own["value"], own["applicable"]) for own in others] == [(None, False)] * 2
    page = client.get("/challenges/de20/").text
    assert page.count('<td class="aside">not applicable</td>') == 4
    for words in ("can be copied", "Norman et al.", "Cells by &lt;a lab&gt;."):
        assert words in page
    assert (
        phase.version.reference.rules.splits["all"].test_sha256
        in client.get("/challenges/de20/rules/").text
    )

    rescore(phase, "mse_de20")
    drain()
    board = client.get("/api/v1/challenges/de20/leaderboard").json()
    scores = [entry["score"] for entry in board["entries"]]
    assert (board["better"], scores) == ("lower", sorted(scores))
    rescore(phase, OVERLAP)
    drain()
    phase.refresh_from_db()
    assert ["not means alone" in e.problems[0] for e in rescoring.under_way(phase).losses] == [
        True
    ] * 2


def test_no_download_depends_on_a_test_cell_or_list(open_one, member, client, write, real_file):
    real = anndata.read_h5ad(needs.data(needs.NORMAN))
    open_one("cup", real_file, "vcc2026")

    def downloads(slug):
        split = open_one(slug, write(real, f"{slug}.h5ad")).version.reference.rules.splits["all"]
        files = f"/api/v1/challenges/{slug}/files"
        return split, [
            member.get(f"{files}/{n}").getvalue() for n in ("training.h5ad", "split.json")
        ]

    split, first = downloads("first")
    hidden = real.obs.condition.isin(split.test).to_numpy()
    real.X.data[np.repeat(hidden, np.diff(real.X.indptr))] *= 1.1
    real.obs["secret"], real.var["secret"] = (
        np.ravel(real.X.sum(axis=1)),
        np.ravel(real.X.sum(axis=0)),
    )
    lists = {label: real.var_names[::-1].to_numpy() for label in real.obs.condition.unique()}
    real.uns["rank_genes_groups_cov_all"], real.layers["counts"] = lists, real.X
    assert downloads("second")[1] == first

    path = write(real).with_name("training.h5ad")
    path.write_bytes(first[0])
    training = anndata.read_h5ad(path)
    assert set(training.obs.condition) == {"ctrl", *split.train, *split.val}
    assert set(training.obs.condition[training.obs.split == "val"]) == set(split.val)
    for label in ("ctrl", split.train[0]):
        ours, theirs = (cells[cells.obs.condition == label].X for cells in (training, real))
        assert abs(ours - theirs).max() < 1e-6

    assert client.get("/api/v1/challenges/first/files/training.h5ad").status_code == 401
    for url in ("first/files/truth", "first/files/..%2F1.npy", "cup/files/training.h5ad"):
        assert member.get(f"/api/v1/challenges/{url}").status_code == 404


def test_the_lowest_area_leads(open_one, enter, member, tmp_path):
    screen = Simulation(targets=40, cells=20, controls=100, genes=80, depth=2000, strength=0.6)
    screen.write_pairs(tmp_path / "raw.h5ad", pairs=0, logged=False)
    settings = {"design.levels": [0.1, 0.3], "design.seeds": [42]}
    phase = open_one("area", tmp_path / "raw.h5ad", "spectra-auspc", settings)
    enter(phase, "worse", 0.2)
    board = enter(phase, "better", 1.0)
    assert (board["better"], board["unit"], board["ranked"]) == ("lower", 0.01, ["auspc"])
    ranks = [(entry["team"], entry["rank_interval"]) for entry in board["entries"]]
    assert ranks == [("better", [1, 1]), ("worse", [2, 2])]
    assert board["entries"][0]["metrics"]["auspc"]["area"]["standard_error"] is None
    for page in ("", "submit/", "compare/", "resolution/", f"entries/{board['entries'][0]['id']}/"):
        assert "Means alone" not in member.get(f"/challenges/area/{page}").text
    assert (
        "s0.3-seed42" in member.get("/api/v1/challenges/area/files/split.json").getvalue().decode()
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rank": ["mse_de20", "pearson_delta"]}, "only one can rank"),
        ({"show": ["pds_l1"]}, "Under gears there is no 'pds_l1'"),
        ({"changes": {"design.kind": None}}, "comes with its preset"),
    ],
)
def test_protocols_do_not_mix(options, cause, open_one, real_file):
    with pytest.raises(InputError, match=cause):
        open_one("mixed", real_file, **options)

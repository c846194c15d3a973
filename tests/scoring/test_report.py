from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from scoring.contrast import contrast
from scoring.reference import load_reference
from scoring.report import build_report
from scoring.resolution import resolve
from tests.support.screens import RANKED, RANKING

MSE, FIDELITY, NMAE = RANKED[1], RANKED[2], RANKED[5]


@pytest.fixture
def reference(reference_folder):
    return load_reference(reference_folder)


def baseline_plus(reference, **changes):
    return {
        panel: {n: anchors.baseline[n] + changes.get(n, 0) for n in anchors.baseline.dtype.names}
        for panel, anchors in reference.anchors.items()
    }


def test_the_baseline_scores_zero_with_no_margin(reference):
    overall = build_report(reference, baseline_plus(reference), RANKING)[0][0]
    assert overall["score"] == pytest.approx(0, abs=1e-12)
    for name in RANKED:
        assert overall["metrics"][name]["margin_interval"] == [0, 0]
        assert overall["metrics"][name]["verdict"] == "not distinguishable"


def test_margins_are_paired_and_positive_is_better(reference):
    values = baseline_plus(reference, pds_cosine=0.01, **{NMAE: 0.01})
    metrics = build_report(reference, values, RANKING)[0][0]["metrics"]
    assert metrics["pds_cosine"]["margin_interval"] == pytest.approx([0.01, 0.01])
    assert metrics[NMAE]["margin_interval"] == pytest.approx([-0.01, -0.01])
    assert (metrics["pds_cosine"]["verdict"], metrics[NMAE]["verdict"]) == ("above", "below")
    assert np.diff(metrics["pds_cosine"]["interval"]) > 0.05


def test_clamps(reference):
    values = baseline_plus(reference, pds_cosine=5, expr_mse_unbiased_capped=100, **{NMAE: 100})
    metrics = build_report(reference, values, RANKING)[0][0]["metrics"]
    assert (metrics[MSE]["score"], metrics[NMAE]["score"]) == (0, -6)
    assert metrics["pds_cosine"]["score"] > 5


def test_a_metric_undefined_everywhere_scores_as_its_worst(reference):
    values = baseline_plus(reference, **{FIDELITY: np.nan})
    figure = build_report(reference, values, RANKING)[0][0]["metrics"][FIDELITY]
    assert (figure["value"], figure["n"]) == (None, 0)
    assert figure["score"] < 0


def test_small_subgroups_lose_their_verdict_and_then_their_figures(reference):
    labels = reference.rules.perturbations
    groups = {"four": labels[:4], "nine": labels[4:13], "five": labels[13:]}
    views, draws = build_report(
        replace(reference, subgroups=groups), baseline_plus(reference), RANKING
    )
    four, nine, five = views[3:]
    assert (four["n"], four["score"], four["metrics"]) == (4, None, {})
    # The whole less the nine and the five would give the four away.
    assert (five["score"], five["metrics"]) == (None, {})
    assert np.isnan([draws[3], draws[5]]).all()
    assert nine["metrics"]["pds_cosine"]["verdict"] is None
    own = [anchors.baseline["pds_cosine"][4:13] for anchors in reference.anchors.values()]
    assert nine["metrics"]["pds_cosine"]["baseline"] == pytest.approx(np.mean(own))


def test_a_contrast_is_the_paired_difference_of_two_entries(reference):
    better = baseline_plus(reference, pds_cosine=0.02, **{NMAE: -0.01})
    values = (better, baseline_plus(reference))
    views = tuple(build_report(reference, own, RANKING)[0] for own in values)
    forward, backward = (contrast(reference, RANKING, values[::k], views[::k]) for k in (1, -1))
    assert [(own.kind, own.name) for own in forward] == [(v["kind"], v["name"]) for v in views[0]]
    whole = forward[0]
    assert list(whole.metrics) == RANKED
    assert whole.metrics["pds_cosine"].interval == pytest.approx([0.02, 0.02])
    assert whole.metrics[NMAE].advantage == pytest.approx(0.01)
    assert (whole.score.first, whole.score.second) == pytest.approx([v[0]["score"] for v in views])
    assert (whole.metrics[NMAE].verdict, backward[0].metrics[NMAE].verdict) == ("above", "below")
    assert whole.metrics[FIDELITY].verdict == "not distinguishable"
    assert (forward[-1].score.n, forward[-1].score.verdict) == (6, None)


def test_a_contrast_shows_nothing_that_either_entry_withholds(reference):
    plain, sparse = baseline_plus(reference), baseline_plus(reference)
    weak = np.flatnonzero(
        np.isin(reference.rules.perturbations, reference.subgroups["Weak effects"])
    )
    for own in sparse.values():
        own[FIDELITY][weak[1:]] = np.nan  # its figure would be one perturbation's value
    views = tuple(build_report(reference, own, RANKING)[0] for own in (plain, sparse))
    thirds = contrast(reference, RANKING, (plain, sparse), views)[3:]
    assert [FIDELITY in own.metrics for own in thirds] == [False, False, True]
    assert [own.score is not None for own in thirds] == [False, False, True]


def test_what_the_benchmark_can_resolve(reference):
    resolution, anchors = resolve(reference, RANKING), reference.anchors.values()
    found = resolution.metrics[-1]
    splits = np.array([[split[NMAE] for split in own.replicates] for own in anchors])
    splits, baselines = map(
        np.ma.masked_invalid, (splits, [[own.baseline[NMAE]] for own in anchors])
    )
    assert found.beats_baseline == pytest.approx((splits < baselines).mean())
    assert found.points["replicate"] == pytest.approx(splits.mean(axis=2).mean())
    assert [own.flag for own in resolution.metrics] == [None] * 6
    assert 0 < resolution.detectable < 0.2

    jaccard = resolution.metrics[4]  # defined everywhere, so its standard error has a formula
    splits = np.mean([[split[RANKED[4]] for split in own.replicates] for own in anchors], axis=0)
    error = np.sqrt(np.mean([(a - b).var() / 18 for a, b in combinations(splits, 2)]))
    assert jaccard.detectable == pytest.approx(2.8 * error, rel=0.05)

    blunt = {p: replace(own, baseline=own.replicates[0]) for p, own in reference.anchors.items()}
    flags = [own.flag for own in resolve(replace(reference, anchors=blunt), RANKING).metrics]
    assert any("no better than the baseline" in str(flag) for flag in flags)

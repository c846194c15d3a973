from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from scoring import intervals
from scoring.metrics.catalog import CATALOG
from scoring.reference import load_reference
from scoring.report import build_report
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
    overall = build_report(reference, baseline_plus(reference), RANKING)[0]["overall"]
    assert overall["score"] == pytest.approx(0, abs=1e-12)
    for name in RANKED:
        assert overall["metrics"][name]["margin_interval"] == [0, 0]
        assert overall["metrics"][name]["verdict"] == "not distinguishable"


def test_margins_are_paired_and_positive_is_better(reference):
    values = baseline_plus(reference, pds_cosine=0.01, **{NMAE: 0.01})
    metrics = build_report(reference, values, RANKING)[0]["overall"]["metrics"]
    assert metrics["pds_cosine"]["margin_interval"] == pytest.approx([0.01, 0.01])
    assert metrics[NMAE]["margin_interval"] == pytest.approx([-0.01, -0.01])
    assert (metrics["pds_cosine"]["verdict"], metrics[NMAE]["verdict"]) == ("above", "below")
    assert np.diff(metrics["pds_cosine"]["interval"]) > 0.05


def test_clamps(reference):
    values = baseline_plus(reference, pds_cosine=5, expr_mse_unbiased_capped=100, **{NMAE: 100})
    metrics = build_report(reference, values, RANKING)[0]["overall"]["metrics"]
    assert (metrics[MSE]["score"], metrics[NMAE]["score"]) == (0, -6)
    assert metrics["pds_cosine"]["score"] > 5


def test_a_metric_undefined_everywhere_scores_as_its_worst(reference):
    values = baseline_plus(reference, **{FIDELITY: np.nan})
    figure = build_report(reference, values, RANKING)[0]["overall"]["metrics"][FIDELITY]
    assert (figure["value"], figure["n"]) == (None, 0)
    assert figure["score"] < 0


def test_small_subgroups_lose_their_verdict_and_then_their_figures(reference):
    labels = reference.rules.perturbations
    groups = {"four": labels[:4], "nine": labels[4:13], "five": labels[13:]}
    report, _ = build_report(
        replace(reference, subgroups=groups), baseline_plus(reference), RANKING
    )
    four, nine, _ = report["parts"][2:]
    assert (four["n"], four["score"], four["metrics"]) == (4, None, {})
    assert nine["metrics"]["pds_cosine"]["verdict"] is None
    own = [anchors.baseline["pds_cosine"][4:13] for anchors in reference.anchors.values()]
    assert nine["metrics"]["pds_cosine"]["baseline"] == pytest.approx(np.mean(own))


def test_a_ratio_of_sums_is_resampled_as_scipy_resamples_it():
    rng = np.random.default_rng(0)
    bottom = rng.lognormal(0, 0.7, 200)
    top = bottom * rng.uniform(0, 1, 200)
    weights = intervals.draw(np.zeros(200, int), rng).astype(float)
    draws = CATALOG[MSE].aggregate(
        dict(zip(CATALOG[MSE].parts, (top, bottom), strict=True)), weights
    )
    theirs = stats.bootstrap(
        (top, bottom), lambda a, b: a.sum() / b.sum(), paired=True, method="percentile", rng=rng
    )
    tolerance = 0.25 * theirs.standard_error
    assert intervals.percentile_interval(draws) == pytest.approx(
        list(theirs.confidence_interval), abs=tolerance
    )


def test_draws_keep_each_stratum_at_its_size():
    strata = np.array([0, 1, 1, 0, 1, 2])
    times = intervals.draw(strata, np.random.default_rng(0))
    assert {tuple(np.bincount(strata, row)) for row in times} == {(2, 3, 1)}


def test_rank_intervals_separate_real_differences_only():
    rng = np.random.default_rng(0)
    difficulty = rng.normal(0, 5, 300)  # shared by all, so pairing cancels it
    values = difficulty + rng.normal(0, 1, (22, 300)) + np.r_[1, np.zeros(20), -1][:, None]
    draws = values @ intervals.draw(np.zeros(300, int), rng).T / 300
    best, *equals, worst = intervals.rank_intervals(values.mean(axis=1), draws)
    assert (best, worst) == ((1, 1), (22, 22))
    assert equals.count((2, 21)) >= 17

"""The bootstrap, against SciPy's and against a known truth."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.coverage import CASES, RANKING, Study, coverage, wrongly_worse
from scoring import intervals
from scoring.report import build_report


@pytest.mark.slow
def test_intervals_cover_the_truth_where_contexts_share_targets_and_strength_matters():
    (shares,) = coverage(CASES["scores follow effect strength"], trials=250).values()
    assert all(0.92 <= share <= 0.98 for share in shares), shares


def test_few_of_fifty_equal_teams_are_declared_worse_than_the_leader():
    assert wrongly_worse(CASES["one context"], trials=20) <= 0.07


def test_an_unstratified_report_agrees_with_scipy():
    study = Study(CASES["one context"], np.random.default_rng(0))
    values = study.entry(0.6)
    figures = build_report(study.reference, values, RANKING)[0][0]["metrics"]
    (own,), (anchors,) = values.values(), study.reference.anchors.values()
    pds, error = RANKING.metrics[:2]
    for found, samples, statistic in (
        (figures[pds.name]["interval"], [own[pds.name]], np.mean),
        (
            figures[pds.name]["margin_interval"],
            [own[pds.name] - anchors.baseline[pds.name]],
            np.mean,
        ),
        (
            figures[error.name]["interval"],
            map(own.get, error.parts),
            lambda a, b: a.sum() / b.sum(),
        ),
    ):
        theirs = stats.bootstrap(list(samples), statistic, paired=True, method="percentile", rng=0)
        tolerance = 0.25 * theirs.standard_error
        assert found == pytest.approx(list(theirs.confidence_interval), abs=tolerance)


def test_draws_keep_each_stratum_at_its_size():
    strata = np.array([0, 1, 1, 0, 1, 2])
    times = intervals.draw(strata, np.random.default_rng(0))
    assert {tuple(np.bincount(strata, row)) for row in times} == {(2, 3, 1)}


def test_rank_intervals_separate_real_differences_only():
    rng = np.random.default_rng(0)
    difficulty = rng.normal(0, 5, 300)  # shared by all, so pairing cancels it
    values = difficulty + rng.normal(0, 1, (22, 300)) + np.r_[1, np.zeros(20), -1][:, None]
    draws = values @ intervals.draw(np.zeros(300, int), rng).T / 300
    best, *equals, worst = map(
        intervals.Rivals(values.mean(axis=1), draws).rank_interval, range(22)
    )
    assert (best, worst) == ((1, 1), (22, 22))
    assert equals.count((2, 21)) >= 17

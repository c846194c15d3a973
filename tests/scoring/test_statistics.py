import numpy as np
import pytest
from scipy import spatial, stats

from scoring.cityblock import cityblock
from scoring.intervals import draw
from scoring.metrics.catalog import CATALOG
from scoring.metrics.statistics import ordering


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 5, 1025), (70, 33, 2500)])
def test_cityblock(shape):
    a, b = (np.random.default_rng(n).normal(size=(n, shape[2])) for n in shape[:2])
    assert cityblock(a, b) == pytest.approx(spatial.distance.cdist(a, b, "cityblock"), rel=1e-12)


@pytest.mark.parametrize("levels", [1, 30, 10_000])
def test_ordering(levels):
    first, second = np.random.default_rng(0).integers(0, levels, (2, 500)).astype(float)
    third = np.arange(500)[::-1]
    assert ordering(first, second, third).tolist() == np.lexsort((third, second, first)).tolist()


def test_a_correlation_across_perturbations_is_resampled_as_one():
    rng = np.random.default_rng(0)
    real = rng.poisson(2, 60).astype(float)
    pred, metric = real + rng.poisson(3, 60), CATALOG["de_wilcoxon_nsig_spearman"]
    weights = draw(np.zeros(60, int), rng)[:20]
    values = dict(zip(metric.parts, (np.zeros(60), real, pred), strict=True))
    drawn = [np.repeat(np.arange(60), times * (real > 0)) for times in weights]
    expected = [stats.spearmanr(real[own], pred[own]).statistic for own in drawn]
    assert metric.aggregate(values, weights.astype(float)) == pytest.approx(expected)

"""The rank test against SciPy's."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse, stats

from scoring import keys, rows, summarise
from scoring.config import EvalConfig, FilterParams
from scoring.controls import ControlIndex
from scoring.kernels import ranks
from scoring.pooling import Cells, Pooling
from scoring.recipe import Recipe
from scoring.rows import BLOCK_VALUES, MemoryRows, blocks
from scoring.threads import threads

SEEDED = settings(derandomize=True, deadline=None, max_examples=300, database=None)


def cells_of(matrix):
    csr = sparse.csr_array(matrix)
    n_genes = matrix.shape[1]
    return Cells(MemoryRows(csr.data, csr.indices, csr.indptr, n_genes), np.arange(n_genes))


def rank_test(controls, groups):
    cells = cells_of(np.vstack([controls, *groups]))
    sizes = np.array([len(controls), *map(len, groups)])
    first, *rest = np.split(np.arange(sizes.sum()), sizes.cumsum()[:-1])

    def values(own):
        pooling = Pooling(cells, own, cells.columns, Recipe.of(EvalConfig(), logged=True))
        return pooling.run(range(len(own)), pool, lambda _: None)

    with threads() as pool:
        index = ControlIndex.build(values([first]), cells.columns, len(first), pool)
        u, ties = index.rank_sums(values(rest), cells.columns, sizes[1:], pool)
    p = np.empty(u.shape)
    for i, n in enumerate(sizes[1:]):
        ranks.p_values(u[i].copy(), ties[i].copy(), n, len(first), p[i])
    return u, ties, p


def scipy_test(group, controls):
    with np.errstate(all="ignore"):
        result = stats.mannwhitneyu(
            group.astype(float), controls.astype(float), method="asymptotic"
        )
    return result.statistic, np.nan_to_num(result.pvalue, nan=1)


def assert_agrees(controls, groups):
    u, ties, p = rank_test(controls, groups)
    for i, group in enumerate(groups):
        expected_u, expected_p = scipy_test(group, controls)
        runs = [np.unique(gene, return_counts=True)[1] for gene in np.vstack([group, controls]).T]
        assert u[i].tolist() == expected_u.tolist()
        assert ties[i].tolist() == [(t**3 - t).sum() for t in runs]
        assert p[i] == pytest.approx(expected_p, rel=1e-9, abs=1e-300)


@st.composite
def samples(draw):
    values = draw(
        st.sampled_from(
            [
                st.sampled_from([0, 0, 0, 1, 2]),
                st.integers(-3, 3),
                st.floats(width=32, allow_nan=False, allow_infinity=False),
                st.floats(-1, 1, width=32),
            ]
        )
    )
    matrices = arrays(
        np.float32, st.tuples(st.integers(1, 60), st.just(draw(st.integers(1, 4)))), elements=values
    )
    return draw(matrices), draw(st.lists(matrices, min_size=1, max_size=3))


@SEEDED
@given(samples())
@example((np.zeros((5, 1), "f4"), [np.zeros((3, 1), "f4")]))
@example((np.full((40, 1), 7, "f4"), [np.full((1, 1), 7, "f4"), np.full((20, 1), -7, "f4")]))
@example((np.ones((1, 1), "f4"), [np.zeros((1, 1), "f4")]))
def test_ties_zeros_negatives_constant_genes_and_single_cells(sample):
    assert_agrees(*sample)


@pytest.mark.parametrize("seed", range(4))
def test_groups_of_several_blocks_and_crowded_buckets(seed):
    rng = np.random.default_rng(seed)

    def matrix(n):
        genes = [
            rng.normal(0, 1, n),
            rng.poisson(0.3, n),
            rng.poisson(40, n) / rng.integers(90, 110, n),
            np.where(rng.random(n) < 0.01, 1e30, 1 + rng.integers(0, 500, n) * 2.0**-23),
        ]
        return np.column_stack(genes).astype(np.float32)

    assert_agrees(matrix(3000), [matrix(2500), matrix(1), matrix(300)])


@pytest.mark.parametrize("small_batches", [False, True])
def test_counts_are_ranked_as_exact_ratios(monkeypatch, small_batches):
    if small_batches:
        monkeypatch.setattr(rows, "BLOCK_VALUES", 2000)
        monkeypatch.setattr(summarise, "BATCH_VALUES", 5000)
        monkeypatch.setattr(keys, "MOST_IN_MEMORY", 4000)
    rng = np.random.default_rng(1)
    counts = rng.poisson(rng.lognormal(-3, 1, 600), (400, 600))
    counts[::2] *= rng.integers(1, 8, (200, 1))  # equal ratios from unequal totals
    counts[5] = 0
    groups = dict(zip("abcd", np.split(np.arange(150, 400), [1, 60, 200]), strict=True))
    cells, config = cells_of(counts), EvalConfig(filter=FilterParams(500))

    controls = summarise.measure_controls(cells, np.arange(150), Recipe.of(config, logged=False))
    de = summarise.summarise(cells, groups, controls).de

    cpm = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1) * 1e6
    assert de.genes.tolist() == np.flatnonzero(cpm[:150].mean(axis=0) > 500).tolist()
    assert 100 < len(de.genes) < 600
    cpm = cpm[:, de.genes]
    for i, own in enumerate(groups.values()):
        p = scipy_test(cpm[own], cpm[:150])[1]
        assert de.p[i] == pytest.approx(p, rel=1e-9)
        assert de.fdr[i] == pytest.approx(stats.false_discovery_control(p), rel=1e-9)
        ratio = (cpm[own].mean(axis=0) + 1e-9) / (cpm[:150].mean(axis=0) + 1e-9)
        assert de.lfc[i] == pytest.approx(np.log2(ratio), abs=1e-12)


@pytest.mark.parametrize(
    ("n", "depth"), [(1, 1e3), (2, 50), (3, 1e4), (9, 20), (40, 5e3), (400, 2e4), (1500, 300)]
)
@pytest.mark.parametrize("only_cell", [False, True])
def test_profile_and_jackknife_follow_their_definitions(n, depth, only_cell):
    rng = np.random.default_rng(n)
    shares = rng.dirichlet(np.full(700, 0.3))
    counts = rng.poisson(depth * rng.lognormal(0, 0.4, (n, 1)) * shares).astype(float)
    if only_cell:
        counts[1:] = 0

    def profile(sums):
        return np.log1p(5e4 * sums / np.maximum(sums.sum(axis=-1, keepdims=True), 1))

    recipe = Recipe.of(EvalConfig(), logged=False)
    bulk = summarise.measure_controls(cells_of(counts), np.arange(n), recipe).bulk
    without_each = profile(counts.sum(axis=0) - counts)
    assert bulk.profiles[0] == pytest.approx(profile(counts.sum(axis=0)), abs=1e-13)
    assert bulk.noise[0] == pytest.approx((n - 1) * without_each.var(axis=0).sum(), rel=1e-9)


@pytest.mark.parametrize("n", [1, 2, 1500])
@pytest.mark.parametrize("mean_calc", ["arithmetic", "geometric"])
@pytest.mark.parametrize("logged", [False, True])
def test_means_of_logs_follow_their_definitions(logged, mean_calc, n):
    rng = np.random.default_rng(n)
    counts = rng.poisson(rng.lognormal(0, 3, 300), (n, 300)).astype(float)
    logs = np.log1p(1e6 * counts / counts.sum(axis=1, keepdims=True))
    logs -= logged * (logs > 0) * rng.uniform(0, 4, 300)  # decoders emit negative values
    config = EvalConfig(version="v1", filter=FilterParams(None)).changed(
        {"de.mean_calc": mean_calc}
    )

    cells = cells_of(logs if logged else counts)
    found = summarise.measure_controls(cells, np.arange(n), Recipe.of(config, logged))

    means = np.expm1(logs.mean(axis=0)) if mean_calc == "geometric" else np.expm1(logs).mean(axis=0)
    assert found.means == pytest.approx(means, rel=1e-11)
    assert found.bulk.profiles[0] == pytest.approx(logs.mean(axis=0), abs=1e-12)
    assert found.bulk.noise[0] == pytest.approx(logs.var(axis=0).sum() / max(n - 1, 1), rel=1e-9)


def test_blocks_stay_small_where_a_few_rows_hold_nearly_everything():
    source = SimpleNamespace(stored=np.r_[np.full(100, 8_000_000), np.zeros(40_000, int)])
    parts = list(blocks(source, np.arange(40_100)))
    assert np.concatenate(parts).tolist() == list(range(40_100))
    assert max(source.stored[part].sum() for part in parts) <= 2 * BLOCK_VALUES

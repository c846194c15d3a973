"""The GPU code against the CPU kernels: on a stand-in for CuPy, and on a card if there is one."""

import subprocess
import sys
from dataclasses import replace

import anndata
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from polars.testing import assert_frame_equal
from scipy import sparse

from scoring import EvalConfig, InputError, compute_metrics, devices, keys, summarise
from scoring.devices import find_card
from scoring.gpu import distances, ranks
from scoring.gpu.card import open_card
from scoring.gpu.check import differences
from scoring.local import Run, visit_panels
from scoring.pooling import Cells, Pooling
from scoring.presets import PRESETS
from scoring.recipe import Recipe
from scoring.rows import MemoryRows
from scoring.simulate import CONTROL, Simulation
from scoring.threads import threads
from scoring.truth import open_truth
from tests.support.screens import flat, logged, score, unequal_screen, with_matrix
from tests.support.strict_cupy import strict_cupy


@pytest.fixture
def install(monkeypatch):
    def installed(cupy):
        monkeypatch.setitem(sys.modules, "cupy", cupy)
        devices._checked_card.cache_clear()
        return cupy

    yield installed
    devices._checked_card.cache_clear()


@pytest.fixture(params=["stand-in", pytest.param("hardware", marks=pytest.mark.gpu)])
def card(request, install):
    if request.param == "stand-in":
        install(strict_cupy())
    elif isinstance(why := open_card(), str):
        pytest.skip(f"There is no GPU: {why}")
    checked = find_card("cuda")
    yield checked
    assert checked.faults == []  # or the CPU would have been compared with itself


@pytest.fixture(scope="module")
def screen(tmp_path_factory):
    return unequal_screen(tmp_path_factory.mktemp("unequal"))


def cells_of(matrix, card=None):
    csr, n_genes = sparse.csr_array(matrix), matrix.shape[1]
    return Cells(MemoryRows(csr.data, csr.indices, csr.indptr, n_genes), np.arange(n_genes), card)


def split(sizes):
    first, *rest = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
    return first, {str(number): rows for number, rows in enumerate(rest)}


def assert_same_ranks(card, matrix, sizes):
    first, groups = split(sizes)
    recipe = Recipe.of(EvalConfig(), logged=True)
    controls = summarise.measure_controls(cells_of(matrix), first, recipe)

    def on(device):
        pooling = Pooling(cells_of(matrix, device), [*groups.values()], controls.tested, recipe)
        with threads() as pool:
            found = summarise.rank_sums(pooling, controls.index, pool, lambda _: None)
            return np.concatenate([[u, ties] for _, u, ties in found], axis=1).tolist()

    assert on(card) == on(None)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "values",
    [
        st.integers(-2, 3),
        st.floats(width=32, allow_nan=False, allow_infinity=False),
        st.floats(-(2.0**-125), 2.0**-125, width=32),
        st.floats(-1e-37, 1e-37),
    ],
    ids=["ties", "any", "subnormal", "rounded to subnormal"],
)
def test_rank_sums_and_tie_terms_are_equal(card, values):
    @settings(derandomize=True, deadline=None, max_examples=40, database=None)
    @given(st.data(), st.lists(st.integers(1, 25), min_size=2, max_size=4), st.integers(1, 3))
    def check(data, sizes, n_genes):
        matrix = data.draw(arrays(float, (sum(sizes), n_genes), elements=values))
        assert_same_ranks(card, matrix, sizes)

    check()


@pytest.mark.parametrize("budget", [1 << 20, 1 << 30])
def test_many_groups_and_groups_of_several_slabs(card, budget):
    sizes = [2000, 3, 2500, *[2] * 300, 1, 700]
    matrix = np.random.default_rng(0).integers(-2, 9, (sum(sizes), 60)) / 4
    assert_same_ranks(replace(card, budget=budget), matrix, sizes)


def summaries(pred, real, config):
    found = []
    visit_panels(pred, real, Run(config), lambda _rules, _panel, *both: found.extend(both))
    return found


def files_for(config, screen, folder):
    if not config.design.kind:
        pred, real = screen
        pred = pred[:, ::-1].copy()  # so that the genes must be aligned
        return map(logged, (pred, real)) if config.input_type == "lognorm" else (pred, real)
    simulation = Simulation(targets=24, cells=12, controls=60, genes=150, depth=2000, strength=0.6)
    simulation.write_pairs(folder / "real.h5ad", 6, logged=config.design.kind == "gears")
    return None, anndata.read_h5ad(folder / "real.h5ad")


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_gives_the_same_summaries(card, preset, screen, tmp_path):
    config = EvalConfig.from_preset(preset)
    pred, real = files_for(config, screen, tmp_path)

    def on(device):
        own = config.changed({"device": device, "design.levels": [0.1, 0.2], "design.seeds": [1]})
        if pred is not None:
            return summaries(pred, real, own)
        with open_truth(real, own, tests=True) as truth:
            return [truth.summary(panel) for panel in truth.rules.panels]

    for found, expected in zip(on("cuda"), on("cpu"), strict=True):
        assert differences(found, expected) == []
        assert np.array_equal(found.de.fdr, expected.de.fdr)
        assert np.array_equal(found.markers, expected.markers)


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_exact_ties_give_the_same_metrics(card, version, screen):
    """Half the real perturbations are one set of cells, and some predicted ones the controls."""
    real = screen[1]
    labels = sorted(set(real.obs["target_gene"]) - {CONTROL})[:8]
    rows = {p: np.flatnonzero(real.obs["target_gene"] == p) for p in [CONTROL, *labels]}

    def pasted(sources):
        parts = {p: real[rows[own]] for p, own in zip(rows, [CONTROL, *sources], strict=True)}
        return anndata.concat(parts, label="target_gene", index_unique="-")

    pred, twins = pasted([*labels[:5], *[CONTROL] * 3]), pasted([*labels[:1] * 4, *labels[4:]])
    config = EvalConfig.from_preset(version).changed(
        {"input_type": "counts", "discrimination.exclude_target_gene": False}
    )
    found, expected = (
        compute_metrics(pred, twins, config=config, device=d) for d in ("cuda", "cpu")
    )
    assert_frame_equal(found, expected, rel_tol=1e-9, abs_tol=1e-9)


def test_an_entry_scores_the_same_and_records_its_device(
    card, pred_file, reference_folder, tmp_path
):
    found, expected = (
        score(pred_file, reference_folder, tmp_path / own, device=own) for own in ("cuda", "cpu")
    )
    assert flat(found) == pytest.approx(flat(expected), abs=1e-9)
    assert found["measured"]["device"] == f"GPU: {card.name}"
    assert expected["measured"]["device"] == "CPU"


def test_untidy_rows_are_put_right_and_bad_values_refused(card, screen):
    pred, real = screen
    config = EvalConfig.from_preset("vcc2026").changed({"device": "cuda"})
    x = pred.X
    twice = (np.repeat(x.data, 2) * np.tile([1, 0], x.nnz), np.repeat(x.indices, 2), 2 * x.indptr)
    untidy = with_matrix(pred.copy(), sparse.csr_matrix(twice, x.shape))
    assert differences(summaries(untidy, real, config)[0], summaries(pred, real, config)[0]) == []
    untidy.X.data[-2] = -1
    with pytest.raises(InputError, match="1 negative value"):
        summaries(untidy, real, config)


def test_distances_in_pieces(card):
    a, b = np.split(np.random.default_rng(0).normal(size=(60, 300)), [23])
    small = replace(card, budget=1 << 19)
    assert distances.products(small, a, b) == pytest.approx(a @ b.T, abs=1e-12)
    assert distances.cityblock(small, a, b) == pytest.approx(np.abs(a[:, None] - b).sum(axis=2))


@pytest.mark.parametrize(("n_controls", "resident"), [(600, True), (3000, False)])
@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.slow
def test_memory_stays_in_its_budget(install, monkeypatch, n_controls, resident, version):
    cupy, spills = install(strict_cupy(free=4 << 20)), []
    monkeypatch.setattr(ranks, "Spilled", lambda room: spills.append(room) or keys.Spilled(room))
    card, sizes = open_card(), [n_controls, *[25] * 60, 1500, 1, 50]
    counts = 1 + np.random.default_rng(0).poisson(3, (sum(sizes), 400))
    first, groups = split(sizes)
    recipe = Recipe.of(EvalConfig.from_preset(version), logged=False)
    controls = summarise.measure_controls(cells_of(counts), first, recipe)

    found = summarise.summarise(cells_of(counts, card), groups, controls)

    assert differences(found, summarise.summarise(cells_of(counts), groups, controls)) == []
    assert card.budget / 4 < cupy.memory.peak < card.budget < counts.nbytes
    assert card.faults == []
    assert len(spills) == 1
    assert cupy.memory.uploads.count((np.int32, len(controls.index.keys))) == resident
    assert cupy.memory.held == 0


def test_a_sound_card_passes_its_check(card):
    assert devices.checked_device("auto") == ("cuda", f"GPU: {card.name}")
    assert devices.checked_device("cpu") == ("cpu", "CPU")


@pytest.mark.parametrize(
    ("function", "wrong"),
    [("cumsum", "rank sums"), ("log1p", "noise"), ("expm1", "fold changes"), ("abs", "L1")],
)
def test_a_faulty_card_is_never_used(install, function, wrong, screen):
    cupy = install(strict_cupy())
    sound, factor = getattr(cupy, function), 2 if function == "cumsum" else 1 + 1e-6
    setattr(cupy, function, lambda a: sound(a) * factor)
    with pytest.warns(UserWarning, match="The GPU is not used"):
        found = compute_metrics(*screen, device="auto")
    assert found.equals(compute_metrics(*screen, device="cpu"))
    with pytest.raises(InputError, match=f"Stand-in and the CPU disagree .*{wrong}"):
        devices.checked_device("cuda")


@pytest.mark.parametrize("passed_its_check", [False, True])
def test_when_a_card_fills_up_the_cpu_scores(
    install, passed_its_check, pred_file, reference_folder, tmp_path
):
    def full(*_arguments, **_options):
        raise MemoryError("Out of memory allocating 512 bytes")

    cupy = install(strict_cupy())
    if passed_its_check:
        assert find_card("auto")
    cupy.asarray = full
    with pytest.warns(UserWarning, match="Stand-in failed, so the CPU does its work"):
        found = score(pred_file, reference_folder, tmp_path / "auto", device="auto")
    assert found == score(pred_file, reference_folder, tmp_path / "cpu")


@pytest.mark.parametrize("reason", ["CuPy is not installed", "driver is too old"])
def test_without_a_usable_card(install, reason, screen):
    def fail():
        raise RuntimeError(reason)

    if cupy := install(strict_cupy() if "driver" in reason else None):
        cupy.cuda.runtime.memGetInfo = fail
    assert devices.checked_device("auto") == ("cpu", "CPU")
    with pytest.raises(InputError, match=rf"^The device .*{reason}.*'\.\[gpu\]'"):
        compute_metrics(*screen, device="cuda")
    with pytest.raises(InputError, match="no device 'gpu'"):
        devices.checked_device("gpu")


def test_choosing_the_cpu_imports_no_numerical_library():
    code = (
        "import sys; sys.modules['cupy'] = None; from scoring.devices import checked_device;"
        "checked_device('auto'); sys.exit('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_stand_in_refuses_what_cupy_does():
    xp = strict_cupy()
    there, here = xp.arange(3), np.arange(3)
    for mixed in (
        lambda: there + here,
        lambda: here + there,
        lambda: np.sort(there),
        lambda: here[there],
        lambda: xp.log1p(here),
        lambda: xp.concatenate([there, here]),
    ):
        with pytest.raises(TypeError):
            mixed()
    assert xp.asnumpy(xp.asarray(np.array([1e-40])).astype(np.float32)) == 0

"""A file that cannot be scored is refused with a message that names the cause."""

import re
import subprocess
import sys
import tempfile

import numpy as np
import pytest

from scoring import compute_metrics
from scoring.checks.entry import check_entry
from scoring.errors import InputError
from scoring.h5ad.matrix import Matrix
from scoring.kit.reading import Terms
from scoring.reference import kit_folder
from tests.support.forms import BY_A_CHALLENGE, REFUSED, holding
from tests.support.oracle import ours
from tests.support.screens import logged, score, with_matrix

LIMITS = [name for name in REFUSED if name.endswith("past the limit")]


@pytest.fixture(scope="module")
def terms(reference_folder):
    return Terms.read(kit_folder(reference_folder))


@pytest.fixture
def refusal(reference_folder, terms, tmp_path, monkeypatch):
    """The server's message, which is also that of `cellboard check`. Neither leaves a file."""
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))

    def message(path):
        with pytest.raises(InputError) as served:
            score(path, reference_folder, scratch)
        with pytest.raises(InputError) as checked:
            check_entry(path, terms)
        assert not list(scratch.iterdir())
        problems = [own for own in served.value.problems if not own.startswith("To mend that")]
        assert list(checked.value.problems) == problems
        return str(served.value)

    return message


@pytest.mark.parametrize("form", sorted(REFUSED.keys() - LIMITS))
def test_form(form, pred, refusal, real_file, tmp_path):
    make, cause = REFUSED[form]
    path = make(pred, tmp_path)
    assert re.search(cause, refusal(path))
    if form not in BY_A_CHALLENGE:
        options = ["--preset", "vcc2026", "--cache-real", real_file.with_name("cache")]
        with pytest.raises(InputError, match=cause):
            ours("run", "-ap", path, "-ar", real_file, *options, "-o", tmp_path / "out")
        assert not list(tmp_path.glob("scratch/*"))


CAPPED = """
import resource, sys
from scoring.errors import InputError
from tests.support.screens import score

resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
for upload in sys.argv[3:]:
    try:
        score(upload, *sys.argv[1:3])
    except InputError as error:
        print(error.problems[0])
"""


def test_limits_hold_within_a_gigabyte_of_memory(pred, reference_folder, tmp_path):
    for name in ["scratch", *LIMITS]:
        (tmp_path / name).mkdir()
    uploads = [REFUSED[name][0](pred, tmp_path / name) for name in LIMITS]
    command = [sys.executable, "-c", CAPPED, reference_folder, tmp_path / "scratch", *uploads]
    settings = {"TMPDIR": tmp_path / "scratch", "OPENBLAS_NUM_THREADS": "1"}
    printed = subprocess.check_output(command, env=settings, text=True)
    for name, line in zip(LIMITS, printed.splitlines(), strict=True):
        assert re.search(REFUSED[name][1], line)
    assert not list(tmp_path.glob("scratch/*"))


@pytest.mark.parametrize("layout", ["csr", "csc", "dense"])
@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (np.nan, "2 NaN or infinite values; the first is nan"),
        (-np.inf, "2 NaN or infinite values; the first is -inf"),
        (-1, "2 negative values; the first is -1"),
        (3 + 1e-9, "2 fractional values; the first is 3.000000001"),
    ],
)
def test_bad_values_are_counted_and_the_first_is_named(
    value, cause, layout, pred, refusal, tmp_path
):
    first, *rest = refusal(holding(value, layout)(pred, tmp_path)).splitlines()
    assert f"X has {cause}, in cell 'cell-41' at gene 'SIM00017'." in first
    assert len(rest) == np.isfinite(value)  # the command that mends it, and no other problem


def test_counts_where_logs_are_due(pred):
    real = logged(pred)
    real.obs["target_gene"] = ["non-targeting"] * 60 + list(real.obs["target_gene"][60:])
    real = real[:540].copy()
    high = real.copy()
    high.X.data[high.X.indptr[99]] = 15
    for cells, cause in (
        (with_matrix(real.copy(), real.X.ceil()), "looks like raw counts. Log-normalised values"),
        (high, "1 value of 15 or more; the first is 15, in cell 'cell-99'"),
    ):
        with pytest.raises(InputError, match=cause):
            compute_metrics(cells, real, input_type="lognorm", metrics="pds")


def test_gene_and_label_problems_come_together_before_x_is_read(pred, write, refusal, monkeypatch):
    pred = pred[1:, :-1].copy()
    pred.var_names = ["SIM00001", "TP53", *pred.var_names[1:-1]]
    last = pred.obs["target_gene"].iloc[-1]
    pred.obs["target_gene"] = pred.obs["target_gene"].cat.rename_categories({last: last + "-1"})
    monkeypatch.setattr(Matrix, "lines", lambda *_: pytest.fail("X was read"))
    message = refusal(write(pred))
    assert "repeats 1 name: 'SIM00001'" in message
    assert "missing 3 of the 300 expected genes: 'SIM00000', 'SIM00298', 'SIM00299'" in message
    assert "1 unexpected gene: 'TP53'" in message
    assert f"in context 'B' is missing 1 of the 18 perturbations expected: '{last}'" in message
    assert f"The nearest match to '{last}-1' is '{last}'" in message
    assert "has 29. Each needs exactly 30" in message

"""What each released format stored still opens, and gives the scores that it gave then.

Each archive holds a simulated upload, its Summaries, their Reference and the scores. An archive is
never made again: a new format adds one.
"""

import json
import shutil
from pathlib import Path

import pytest

from scoring import store
from scoring.reference import Reference, load_reference
from scoring.store import FORMAT_VERSION
from tests.support.screens import score

STORED = Path(__file__).parents[1] / "stored"


@pytest.mark.parametrize("gone", ["upload.h5ad", "summaries"])
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_format(version, gone, tmp_path):
    shutil.unpack_archive(STORED / f"format-{version}.zip", tmp_path)
    (tmp_path / gone).rename(tmp_path / "elsewhere")
    result = score(*(tmp_path / name for name in ("upload.h5ad", "reference", "summaries")))
    overall = result["views"][0]
    found = {name: figure["value"] for name, figure in overall["metrics"].items()}
    found["score"], (found["low"], found["high"]) = overall["score"], overall["score_interval"]
    assert found == pytest.approx(json.loads((tmp_path / "expected.json").read_text()), abs=1e-9)


def test_a_stored_reference_gets_the_limits_of_today(tmp_path):
    shutil.unpack_archive(STORED / "format-1.zip", tmp_path)
    assert store.load(tmp_path / "reference", Reference).rules.max_bytes > 2e9
    assert load_reference(tmp_path / "reference").rules.max_bytes < 2e8

"""Things that a test cannot run without. It skips where they are absent, except in CI."""

import importlib.util
import os
from pathlib import Path

import pytest

from benchmarks.processes import find_program

DATA = Path(__file__).parents[3] / "shared" / "data"
DATLINGER = "datlinger2021_7500x2000_counts.h5ad"
NORMAN = "norman/norman2019_3375x500_lognorm.h5ad"
H1 = "H1-VCC-2025-training.h5ad"


def absent(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def data(name):
    return DATA / name if (DATA / name).exists() else absent(f"{DATA / name} is not here")


def program(name):
    return find_program(name) or absent(f"{name} is not installed")


def module(name):
    if importlib.util.find_spec(name) is None:
        absent(f"{name} is not installed: run `uv run --group oracles pytest -m oracle`")
    return importlib.import_module(name)


def oracle():
    return module("cell_eval2")

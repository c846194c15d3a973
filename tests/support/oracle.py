"""cell-eval2's commands and ours, run in this process, and comparisons of their tables."""

import sys

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from leaderboard.cli import app
from tests.support import needs


def cell_eval2(*arguments):
    needs.oracle()
    from cell_eval2.cli import main

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", ["cell-eval2", *map(str, arguments)])
        main()


def ours(*arguments):
    app(list(map(str, arguments)), standalone_mode=False)


def means(path):
    return pl.read_csv(path).filter(statistic="mean").drop("statistic").row(0, named=True)


def column(table, name):
    return dict(table.select("metric", name).iter_rows())


def assert_same_rows(found, expected, tolerance=1e-6):
    """Also that the same rows are absent, and the same are NaN."""
    assert found.height
    assert_frame_equal(found, expected, check_row_order=False, rel_tol=0, abs_tol=tolerance)

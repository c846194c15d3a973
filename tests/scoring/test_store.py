from dataclasses import dataclass

import numpy as np
import pytest

from scoring import store
from scoring.arrays import Array, Floats


@dataclass
class Known:
    means: Floats
    by_name: dict[str, list[Array]]
    note: str | None


@dataclass
class Unknown:
    means: Floats | None


def test_arrays_come_back_as_arrays(tmp_path):
    store.save(tmp_path, Known(np.ones(3), {"a": [np.arange(2)]}, "1.npy"))
    loaded = store.load(tmp_path, Known)
    assert loaded.means.tolist() == [1, 1, 1]
    assert loaded.by_name["a"][0].tolist() == [0, 1]
    assert loaded.note == "1.npy"


def test_a_type_that_it_does_not_know_is_an_error_and_not_a_file_name(tmp_path):
    store.save(tmp_path, Unknown(np.ones(3)))
    with pytest.raises(NotImplementedError, match="cannot load a value of the type"):
        store.load(tmp_path, Unknown)

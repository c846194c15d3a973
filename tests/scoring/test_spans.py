"""Reading a dataset's bytes directly gives what h5py gives."""

import zlib
from contextlib import ExitStack

import h5py
import numpy as np
import pytest

from scoring.errors import InputError
from scoring.h5ad import spans

GZIP = {"compression": "gzip"}
VECTOR = np.arange(10_000, dtype=np.float32)
MATRIX = np.arange(210_000, dtype=np.int64).reshape(300, 700)


def read(path, firsts, stops):
    with h5py.File(path) as file, ExitStack() as cleanup:
        return spans.Spans(file["x"], spans.raw_bytes(file, cleanup)).read(
            np.array(firsts), np.array(stops)
        )


@pytest.fixture(autouse=True, params=["as installed", "zlib"])
def _inflater(request, monkeypatch):
    if request.param == "zlib":
        monkeypatch.setattr(spans, "zlib", zlib)


@pytest.mark.parametrize(
    ("data", "options", "direct"),
    [
        (VECTOR, {}, True),
        (VECTOR, {"chunks": (1500,)}, True),
        (VECTOR, {"chunks": (1500,), **GZIP}, True),
        (VECTOR, {"chunks": (16_000,), "maxshape": (None,), **GZIP}, True),
        (MATRIX, {}, True),
        (MATRIX, {"chunks": (32, 700)}, True),
        (MATRIX, {"chunks": (32, 300)}, True),
        (MATRIX, {"chunks": (32, 300), **GZIP}, True),
        (MATRIX, {"chunks": (32, 900), "maxshape": (None, None)}, True),
        (VECTOR, {"chunks": (10,)}, False),
        (VECTOR, {"chunks": (1500,), "shuffle": True, **GZIP}, False),
        (VECTOR, {"chunks": (1500,), "compression": "lzf"}, False),
        (VECTOR.astype(">f4"), {}, False),
    ],
)
def test_layouts(tmp_path, monkeypatch, data, options, direct):
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file.create_dataset("x", data=data, **options)
    if direct:
        monkeypatch.delattr(spans, "_through_h5py")
    cuts = np.sort(np.random.default_rng(0).integers(0, len(data), 20))
    for firsts, stops in ((cuts[::2], cuts[1::2]), ([0, 5, 5], [5, 5, len(data)]), ([7], [7])):
        expected = np.concatenate([data[a:b] for a, b in zip(firsts, stops, strict=True)])
        assert np.array_equal(read(tmp_path / "x.h5", firsts, stops), expected)


@pytest.mark.parametrize("case", ["unwritten chunk", "unfiltered chunk", "user block", "unwritten"])
def test_what_only_hdf5_knows(tmp_path, case):
    with h5py.File(tmp_path / "x.h5", "w", userblock_size=512 * (case == "user block")) as file:
        options = {"chunks": (2000,), **GZIP} if case != "unwritten" else {}
        x = file.create_dataset("x", VECTOR.shape, "f4", fillvalue=7, **options)
        if options:
            x[2000:] = VECTOR[2000:]
        if case in ("unfiltered chunk", "user block"):
            x.id.write_direct_chunk((0,), VECTOR[:2000].tobytes(), filter_mask=1)
    with h5py.File(tmp_path / "x.h5") as file:
        assert np.array_equal(read(tmp_path / "x.h5", [0], [10_000]), file["x"][:])


@pytest.mark.parametrize(
    "chunk",
    [
        b"no gzip",
        zlib.compress(bytes(4000)),
        zlib.compress(bytes(10**6)),
        zlib.compress(bytes(8000))[:-4],
    ],
    ids=["garbage", "short", "long", "cut off"],
)
def test_a_damaged_chunk_is_refused(tmp_path, chunk):
    with h5py.File(tmp_path / "x.h5", "w") as file:
        x = file.create_dataset("x", data=VECTOR, chunks=(2000,), **GZIP)
        x.id.write_direct_chunk((2000,), chunk)
    with pytest.raises(InputError, match="corrupt"):
        read(tmp_path / "x.h5", [0], [10_000])


def test_a_file_that_is_replaced_once_it_is_open_is_still_the_one_read(tmp_path):
    for name, values in (("x.h5", VECTOR), ("new.h5", VECTOR + 1)):
        with h5py.File(tmp_path / name, "w") as file:
            file["x"] = values
    with h5py.File(tmp_path / "x.h5") as file, ExitStack() as cleanup:
        (tmp_path / "new.h5").replace(tmp_path / "x.h5")
        reader = spans.Spans(file["x"], spans.raw_bytes(file, cleanup))
        assert np.array_equal(reader.read(np.array([0]), np.array([9])), VECTOR[:9])

"""Damaged files are refused, or read as what they hold. FUZZ_ROUNDS sets how many are tried."""

import os
import tarfile
import tempfile
from collections import Counter

import h5py
import numpy as np
import pytest
from scipy import sparse

from scoring.errors import InputError
from scoring.h5ad import vcc
from scoring.h5ad.file import open_h5ad
from scoring.prep.values import read
from tests.support.writers import PAYLOAD, tar, written, zstd

pytestmark = pytest.mark.slow

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "400"))
LIMIT = 1 << 20
FIELDS = [b"", b"0", b"7" * 11, b"-1", b"\xff" * 12, b"\x80" + b"\x7f" * 11, b"../x", b"1000"]


def damaged(archive, headers, rng):
    """Headers get a checksum that fits them, or tarfile would look no further."""
    data = bytearray(archive)
    for _ in range(rng.integers(1, 4)):
        header, kind = rng.choice(headers), rng.integers(5)
        if kind == 0:
            data[rng.integers(len(data))] = rng.integers(256)
        elif kind == 1:  # what follows: extended headers, or the head of the frame
            data[header + 512 + rng.integers(24)] = rng.choice(list(b"\0\xff09 =\n\x28"))
        elif kind == 2:
            data[header + 156] = rng.choice(list(b"\x000123457xgLKS"))
        elif kind == 3:
            at = header + rng.choice([0, 124, 124, 136, 345, 386, 482])
            data[at : at + 12] = FIELDS[rng.integers(len(FIELDS))].ljust(12, b"\0")
        else:
            data[header + rng.integers(512)] = rng.integers(256)
        data[header + 148 : header + 156] = b" " * 8
        data[header + 148 : header + 155] = b"%06o\0" % sum(data[header : header + 512])
    return data[: rng.integers(len(data))] if rng.random() < 0.1 else data


def test_the_vcc_reader(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    rng, path, outcomes = np.random.default_rng(0), tmp_path / "upload.vcc", Counter()
    content = b"\x89HDF\r\n\x1a\n" + rng.integers(4, size=20_000, dtype=np.uint8).tobytes()
    archives = [
        tar(("n" * 120, b"{}"), (PAYLOAD, zstd(content, **options)), style=style)
        for style in (tarfile.PAX_FORMAT, tarfile.GNU_FORMAT)
        for options in ({"write_checksum": True, "write_content_size": own} for own in (0, 1))
    ]
    for _ in range(5 * ROUNDS):
        archive = archives[rng.integers(4)]
        headers = [at for at in range(0, len(archive), 512) if archive[at + 257 :][:5] == b"ustar"]
        path.write_bytes(damaged(archive, headers, rng))
        try:
            with vcc.unpacked(path, LIMIT) as copy:
                found = copy.read_bytes()
        except InputError as error:
            outcomes[str(error)[:30]] += 1
        else:
            assert content.startswith(found)  # HDF5 then sees whether it is whole
            outcomes["read"] += 1
    assert not list(scratch.iterdir())
    assert outcomes["read"]
    assert len(outcomes) >= 5


def mutate(parts, shape, rng):
    name = rng.choice(["indptr", "indices", "data", "shape"], p=[0.4, 0.4, 0.1, 0.1])
    own, kind = shape if name == "shape" else parts[name], rng.integers(6)
    if kind == 0 and name != "shape":
        parts[name] = np.resize(own, max(len(own) + rng.integers(-2, 3), 0))
    elif kind == 1 and name != "shape":
        parts[name] = own.astype(rng.choice(["i1", "u1", ">i2", "u4", "u8", "f4", "?"]))
    elif name != "data" and len(own):
        at = rng.integers(len(own))
        far = rng.choice([-(2**63), -1, 0, 2**31 - 1, 2**31, 2**32 + 1, 2**63 - 1])
        own[at] = (far if kind == 2 else np.int64(rng.integers(-1, 9))).astype(own.dtype)


def as_defined(parts, shape, by_column):
    """What the arrays mean, by the definition of the format; None if they mean nothing."""
    offsets, places, data = (parts[name].tolist() for name in ("indptr", "indices", "data"))
    lines, width = shape[::-1] if by_column else shape
    if len(offsets) != lines + 1 or len(places) != len(data) or offsets != sorted(offsets):
        return None
    if offsets[0] or offsets[-1] > len(data):
        return None
    dense = np.zeros((lines, width))
    for line in range(lines):
        for at in range(offsets[line], offsets[line + 1]):
            if not 0 <= places[at] < width:
                return None
            dense[line, places[at]] += data[at]
    return dense.T if by_column else dense


@pytest.mark.parametrize("layout", ["csr", "csc"])
def test_the_sparse_structure_checks(layout, pred, tmp_path):
    rng, outcomes, cells = np.random.default_rng(0), Counter(), pred[:6, :8].copy()
    path, x = written(cells, tmp_path), sparse.csr_array(cells.X).asformat(layout)
    for _ in range(ROUNDS):
        parts = {name: getattr(x, name).astype(np.int64) for name in ("indptr", "indices", "data")}
        shape = np.array(x.shape)
        for _ in range(rng.integers(1, 4)):
            mutate(parts, shape, rng)
        with h5py.File(path, "a") as file:
            del file["X"]
            file.create_group("X").update(parts)
            file["X"].attrs.update({"shape": shape, "encoding-type": f"{layout}_matrix"})
        whole = all(parts[name].dtype.kind in "iu" for name in ("indptr", "indices"))
        fits = whole and tuple(shape) == x.shape
        expected = as_defined(parts, x.shape, layout == "csc") if fits else None
        try:
            with open_h5ad(path) as file:
                file.gene_names(), file.labels("target_gene")  # which bound the shape
                found = read(file.rows(1), np.arange(file.n_cells)).toarray()
        except InputError:
            found = None
        assert np.array_equal(found, expected), (parts, shape)
        outcomes[found is None] += 1
    assert min(outcomes[True], outcomes[False]) > ROUNDS / 20

"""The files that people upload, each made in a folder from the `pred` fixture.

SAME get the clean file's score. REFUSED come with a pattern that their message matches.
"""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

import anndata
import h5py
import hdf5plugin
import numpy as np
import pandas as pd
import zstandard
from scipy import sparse

from tests.support.screens import with_matrix
from tests.support.writers import (
    PAYLOAD,
    anndata_0_6,
    anndata_0_7,
    anndata_0_14,
    as_bytes,
    in_memory,
    member,
    on_disk,
    replace,
    tar,
    written,
    zstd,
)

LABEL = "target_gene"


def shuffled(a, seed=0):
    return a[np.random.default_rng(seed).permutation(a.n_obs)].copy()


def genes_shuffled(a, seed=0):
    return a[:, np.random.default_rng(seed).permutation(a.n_vars)].copy()


def untidy(x, most=1000):
    """Entries out of order, each split into parts of at most `most`, the last sometimes a zero."""
    parts = (x.data // most).astype(int) + 1
    values = np.full(parts.sum(), most, x.dtype)
    values[parts.cumsum() - 1] = x.data % most
    line = np.repeat(np.repeat(np.arange(len(x.indptr) - 1), np.diff(x.indptr)), parts)
    order = np.lexsort((np.random.default_rng(0).random(len(line)), line))
    offsets = np.r_[0, parts.cumsum()][x.indptr]
    return type(x)((values[order], np.repeat(x.indices, parts)[order], offsets), shape=x.shape)


def matrix(change, **options):
    return in_memory(lambda a: with_matrix(a, change(a.X)), **options)


def stored_as(compression=None, **kinds):
    def change(file):
        for part, kind in kinds.items():
            values = file["X"].pop(part)[:].astype(kind)
            file["X"].create_dataset(part, data=values, compression=compression)

    return on_disk(change)


def _narrow(a, folder):
    """Bytes that add up to more than a byte holds."""
    return stored_as(data="i1")(with_matrix(a.copy(), untidy(a.X, 100)), folder)


def table(change):
    return in_memory(lambda a: setattr(a, "obs", change(a.obs)))


def labels(change):
    return table(lambda obs: obs.assign(**{LABEL: change(obs[LABEL])}))


def labels_stored(change):
    def store(file):
        texts = np.asarray(anndata.io.read_elem(file["obs"][LABEL]), object)
        replace(file, f"obs/{LABEL}", change(texts))

    return on_disk(store)


def genes(change):
    return in_memory(lambda a: setattr(a, "var_names", change(list(a.var_names))))


def _with_controls(a, first=1.5):
    controls = a[:40].copy()
    controls.obs[LABEL], controls.X.data[0] = "non-targeting", first
    return anndata.concat([controls, a], index_unique="-")


def _with_extras(file):
    """None of it could be read: it is far too large, or somewhere else."""
    for name in ("layers/counts", "obsm/X_pca", "raw/X", "uns/notes", "obs/unused"):
        file.create_dataset(name, (10**6, 10**6), "f8", chunks=(100, 100))
    file["layers/gone"] = h5py.ExternalLink("gone.h5", "X")


def vcc(*others, name=PAYLOAD, pack=zstd, first=written, **options):
    return as_bytes(lambda content: tar(*others, (name, pack(content)), **options), first)


SAME = {
    "csc": matrix(lambda x: x.tocsc()),
    "csc, gzip": matrix(lambda x: x.tocsc(), compression="gzip"),
    "dense": matrix(lambda x: x.toarray()),
    "dense, shuffled, gzip": in_memory(
        lambda a: with_matrix(shuffled(a), shuffled(a).X.toarray()), compression="gzip"
    ),
    "unsorted, with duplicates and zeros": matrix(lambda x: untidy(x, 8)),
    "csc, unsorted, with duplicates and zeros": matrix(lambda x: untidy(x.tocsc(), 8)),
    "64-bit offsets": stored_as(indices="i8", indptr="i8"),
    "unsigned offsets": stored_as(indices="u2", indptr="u8"),
    "big-endian": stored_as(data=">f4", indices=">i4", indptr=">i4"),
    **{kind: stored_as(data=kind) for kind in ("float16", "float64", "uint16", "int32", "uint64")},
    "int8": _narrow,
    "dense float16": matrix(lambda x: x.toarray().astype("f2")),
    "dense int64": matrix(lambda x: x.toarray().astype("i8")),
    "cells shuffled": in_memory(shuffled),
    "cells shuffled, gzip": in_memory(shuffled, compression="gzip"),
    "genes shuffled": in_memory(genes_shuffled),
    "unused categories": labels(lambda own: own.cat.add_categories(["spare"])),
    "labels as strings": labels_stored(lambda own: own),
    "labels as bytes": labels_stored(lambda own: own.astype("S")),
    "labels as nullable strings": labels_stored(lambda own: pd.array(own, "string")),
    "stray spaces": labels(lambda own: [f" {x} " if i % 2 else x for i, x in enumerate(own)]),
    "another letter case": table(lambda obs: obs.astype(str).map(str.lower)),
    "repeated cell names": on_disk(lambda f: replace(f, "obs/_index", np.full(1080, "cell"))),
    "anndata 0.6": anndata_0_6,
    "anndata 0.6, csc": lambda a, folder: anndata_0_6(with_matrix(a.copy(), a.X.tocsc()), folder),
    "anndata 0.7": anndata_0_7,
    "anndata 0.14": anndata_0_14,
    "gzip": matrix(lambda x: x, compression="gzip"),
    "lzf": matrix(lambda x: x, compression="lzf"),
    "zstd": matrix(lambda x: x, compression=hdf5plugin.Zstd()),
    "lz4": matrix(lambda x: x, compression=hdf5plugin.LZ4()),
    "blosc": stored_as(hdf5plugin.Blosc(), data="f4", indices="i4"),
    "unused layers, raw and obsm": on_disk(_with_extras),
    "vcc of 2026": vcc(("meta.json", b'{"schema": 1, "n_obs": 1080, "n_vars": 300}')),
    "vcc of 2026, whose hint is wrong": vcc(("meta.json", b'{"n_obs": 1e99, "nnz": ')),
    "vcc of 2025": vcc(("watermark.txt", b"vcc-prep"), style=tarfile.GNU_FORMAT),
    "vcc that states no size": vcc(pack=lambda own: zstd(own, write_content_size=False)),
    "vcc of several frames": vcc(pack=lambda own: zstd(own[:3]) + zstd(own[3:])),
    "vcc of a folder": vcc((member(".", type=tarfile.DIRTYPE), b""), name=f"./{PAYLOAD}"),
    "controls present": in_memory(_with_controls),
}


def holding(value, layout="csr"):
    """Twice: first in cell 41 at gene 17."""

    def change(x):
        dense = x.toarray().astype(float)
        dense[700, 3] = dense[41, 17] = value
        return dense if layout == "dense" else sparse.csr_matrix(dense).asformat(layout)

    return matrix(change)


def _elsewhere(kind):
    def write(a, folder):
        answers = written(a, folder, "answers.h5ad")
        return on_disk(lambda file: kind(file, answers))(a, folder)

    return write


def _linked(name):
    def link(file, answers):
        del file[name]
        file[name] = h5py.ExternalLink(answers, name)

    return _elsewhere(link), f"'{name}' is a link.*not allowed"


def _virtual(file, answers):
    layout = h5py.VirtualLayout(file.pop("X/data").shape, "f4")
    layout[:] = h5py.VirtualSource(answers, "X/data", layout.shape)
    file.create_virtual_dataset("X/data", layout)


def _raw_storage(file, answers):
    (n,) = file.pop("X/data").shape
    file.create_dataset("X/data", (n,), "f4", external=[(str(answers), 0, 4 * n)])


def _table_as_column(file, answers):
    """anndata would follow the path in its attributes."""
    file["far"] = h5py.ExternalLink(answers, f"obs/{LABEL}")
    replace(file, f"obs/{LABEL}", pd.DataFrame({"values": np.zeros(1080)}))
    file["obs"][LABEL].attrs["column-order"] = ["/far"]


def _moved(kind):
    def move(file):
        file.move("X", f"{kind}/counts")

    return on_disk(move), rf"no matrix X.*{kind}\['counts'\]"


def _corrupt(part, at, value, cause):
    return on_disk(lambda file: file["X"][part].__setitem__(at, value)), f"X is corrupt: .*{cause}"


def _zipped(content):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("pred.h5ad", content)
    return packed.getvalue()


def _many_values(file):
    for part in ("data", "indices"):
        del file["X"][part]
        file["X"].create_dataset(part, (8 * 10**9,), "i4", chunks=(1 << 16,))


def _stating_a_terabyte(content):
    packer = zstandard.ZstdCompressor().compressobj(size=10**12)
    return packer.compress(content) + packer.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)


def _a_terabyte(content):
    return zstd(content) + zstd(bytes(100 << 20), write_content_size=False) * 10_000


def _declared(chunks, fillvalue):
    def change(file):
        shape = tuple(file.pop("X").attrs["shape"])
        file.create_dataset("X", shape, "f4", chunks=chunks, fillvalue=fillvalue)

    return on_disk(change)


def _long_categories(**contents):
    def change(file):
        attributes = dict(file["obs"][LABEL].pop("categories").attrs)
        made = file["obs"][LABEL].create_dataset("categories", **contents)
        made.attrs.update(attributes)

    return on_disk(change)


def _numbered(a):
    a.var["symbol"], a.var_names = a.var_names, [str(i) for i in range(a.n_vars)]


def _with_a_gene_more(a):
    more = anndata.AnnData(a.X[:, :1], a.obs, pd.DataFrame(index=["TP53"]))
    return anndata.concat([a, more], axis=1, merge="first")


def _first(x, cells, factor):
    x.data[: x.indptr[cells]] *= factor
    return x


_FIRST = "in cell 'cell-41' at gene 'SIM00017'"
_LINK = "is a link or has a path"
#: These break a challenge's own rules, which `cellboard run` does not have.
BY_A_CHALLENGE = {
    "too few cells": (in_memory(lambda a: a[1:].copy()), "has 29. Each needs exactly 30"),
    "too many cells": (
        in_memory(lambda a: anndata.concat([a, a[:5]], index_unique="-")),
        "has 35. Each needs exactly 30",
    ),
    "cells past the limit": (
        on_disk(lambda file: file["X"].attrs.create("shape", (10**12, 300))),
        "1,000,000,000,000 cells, and the limit is 15,920",
    ),
    "values past the limit": (
        on_disk(_many_values),
        "8,000,000,000 stored values, and the limit is 11,776,000",
    ),
    "vcc that states a size past the limit": (vcc(pack=_stating_a_terabyte), "limit of 0.114 GB"),
    "vcc that unpacks past the limit": (vcc(pack=_a_terabyte), "limit of 0.114 GB"),
}
REFUSED = BY_A_CHALLENGE | {
    "NaN": (holding(np.nan), f"2 NaN or infinite values; the first is nan, {_FIRST}"),
    "infinity": (holding(np.inf, "dense"), f"2 NaN or infinite values; the first is inf, {_FIRST}"),
    "NaN among controls": (in_memory(lambda a: _with_controls(a, np.nan)), "1 NaN"),
    "negative": (holding(-1, "csc"), f"2 negative values; the first is -1, {_FIRST}"),
    "a large fraction": (holding(50000.5), "2 fractional values; the first is 50000.5.*Raw counts"),
    "log1p": (matrix(lambda x: x.log1p()), "Raw counts are expected.*looks log-normalised"),
    "too deep": (matrix(lambda x: _first(x, 1, 1000)), "limit of 1,000,000 counts.*'cell-0'"),
    "all zero": (matrix(lambda x: _first(x, 30, 0)), r"zero for 1 perturbation: 'SIM\d+'"),
    "missing genes": (in_memory(lambda a: a[:, 2:].copy()), "missing 2 of the 300.*'SIM00000'"),
    "an extra gene": (in_memory(_with_a_gene_more), "1 unexpected gene: 'TP53'"),
    "a repeated gene": (genes(lambda own: [own[1], *own[1:]]), "repeats 1 name: 'SIM00001'"),
    "numbered genes": (in_memory(_numbered), r"numbered, not named.*var\['symbol'\]"),
    "values in a layer": _moved("layers"),
    "values in obsm": _moved("obsm"),
    "no label column": (
        table(lambda obs: obs.rename(columns={LABEL: "target"})),
        f"no column '{LABEL}'.*nearest match to '{LABEL}' is 'target'",
    ),
    "no context column": (table(lambda obs: obs.drop(columns="context")), "no column 'context'"),
    "a cell with no label": (
        labels(lambda own: own.mask(own.index == "cell-9")),
        "no label for 1 cell, first 'cell-9'",
    ),
    "integer codes": (labels(lambda own: own.cat.codes), "holds numbers"),
    "a missing perturbation": (in_memory(lambda a: a[30:].copy()), "'A' is missing 1 of the 18"),
    "misspelt perturbations": (
        labels(lambda own: own.cat.rename_categories({x: f"{x}-1" for x in own.iloc[[0, 30]]})),
        r"2 unknown perturbations.*nearest match to '(SIM\d+)-1' is '\1'",
    ),
    "a missing context": (in_memory(lambda a: a[:540].copy()), "1 of the 2 contexts expected: 'B'"),
    "an unknown context": (
        table(lambda obs: obs.assign(context=obs.context.cat.rename_categories({"B": "B2"}))),
        "1 unknown context: 'B2'",
    ),
    "offsets that fall": _corrupt("indptr", 5, 0, "offsets"),
    "offsets that overrun": _corrupt("indptr", -1, 2**30, "offsets"),
    "a negative offset": _corrupt("indptr", 0, -5, "offsets"),
    "an index too high": _corrupt("indices", 9, 300, "out of range"),
    "a negative index": _corrupt("indices", 9, -1, "out of range"),
    "a damaged chunk": (
        on_disk(lambda f: f["X/data"].id.write_direct_chunk((0,), b"?"), compression="gzip"),
        "The file is corrupt",
    ),
    "values that were never written": (_declared((100, 300), 1), "'X' declares.*never written"),
    "tiny chunks past the limit": (_declared((1, 1), 0), "324,000 chunks of 1 value"),
    "strings that were never written": (
        _long_categories(
            shape=(10**6,), dtype=h5py.string_dtype(), chunks=(1000,), fillvalue=b"x" * 20_000
        ),
        "categories' declares.*never written",
    ),
    "strings past the limit": (
        _long_categories(data=np.array(["x" * 10**6] * 18, object), dtype=h5py.string_dtype()),
        "categories' holds more than the limit of 17 MB",
    ),
    "strings of a fixed length past the limit": (
        _long_categories(shape=(50_000,), dtype="S20000"),
        "categories' holds more than the limit of 17 MB",
    ),
    "cut off": (as_bytes(lambda own: own[: len(own) // 2]), "cut off"),
    "cut off early": (as_bytes(lambda own: own[:400]), "cut off"),
    "empty": (as_bytes(lambda _: b""), "is empty"),
    "text": (as_bytes(lambda _: b"a,b\n1,2\n"), "not HDF5"),
    "other HDF5": (on_disk(lambda file: file.clear()), "HDF5 but not an .h5ad"),
    "zip": (as_bytes(_zipped), "a zip archive"),
    "zstd alone": (as_bytes(zstd), "zstd"),
    "RDS": (as_bytes(lambda _: b"X\n\0\0\0\3"), "an RDS file"),
    **{
        f"RDS, {kind.__name__}": (as_bytes(lambda _, k=kind: k.compress(b"X\n")), "an RDS file")
        for kind in (gzip, bz2, lzma)
    },
    **{f"{name} linked": _linked(name) for name in ("X", "X/data", "X/indptr", "obs", "var")},
    "labels linked": _linked(f"obs/{LABEL}/categories"),
    "gene names linked": _linked("var/_index"),
    "a virtual dataset": (_elsewhere(_virtual), "virtual dataset.*not allowed"),
    "raw storage in another file": (_elsewhere(_raw_storage), "external.*not allowed"),
    "a table as a column": (_elsewhere(_table_as_column), "is not a column"),
    "vcc with a symbolic link": (vcc((member("x", type=tarfile.SYMTYPE), b"")), _LINK),
    "vcc with a hard link": (vcc((member("x", type=tarfile.LNKTYPE), b"")), _LINK),
    "vcc with a path": (vcc(name=f"../{PAYLOAD}"), _LINK),
    "vcc with no prediction": (vcc(name="pred.h5ad"), f"not with one {PAYLOAD}"),
    "vcc with two predictions": (vcc((PAYLOAD, b"")), f"not with one {PAYLOAD}"),
    "vcc of many members": (vcc(*[("x", b"")] * 2000), "too many members"),
    "vcc cut off": (as_bytes(lambda own: own[: len(own) // 2], vcc()), "cut off"),
    "vcc whose frame is cut off": (vcc(pack=lambda own: zstd(own)[:-50_000]), "cut off"),
    "vcc that is not zstd": (vcc(pack=gzip.compress), "is corrupt"),
    "vcc of text": (vcc(pack=lambda _: zstd(b"a,b\n1,2\n")), "not HDF5"),
    "vcc with a link inside": (vcc(first=_linked("X")[0]), "'X' is a link"),
}

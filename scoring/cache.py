"""Folders named by the content and the settings that they were made from."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import anndata
import numpy as np
import pandas as pd
import xxhash
from scipy import sparse

from scoring import store
from scoring.datasets.dataset import GEARS_LISTS
from scoring.datasets.sources import Source

T = TypeVar("T")


def kept(folder: Path, load: Callable[[Path], T], make: Callable[[Path], None]) -> T:
    """Load a folder, making it first if it is missing or damaged."""
    if folder.exists():
        with suppress(store.StoreError):
            return load(folder)
        store.discard(folder)  # only now that the error is gone: Windows deletes no mapped file
    with store.publishing(folder) as draft:
        make(draft)
    return load(folder)


def fingerprint(source: Source, cache: str | None) -> str:
    """A hash of the content. A file's is noted in `cache`, and stands until the file is written."""
    if isinstance(source, anndata.AnnData):
        return _of_anndata(source, cache)
    path = Path(source)
    if cache is None:
        return store.checksum_of(path)
    folder = Path(cache, "hashes", store.key_of(str(path.resolve()), store.identity_of(path)))
    return kept(
        folder,
        lambda noted: store.load(noted, str),
        lambda draft: store.save(draft, store.checksum_of(path)),
    )


def _of_anndata(adata: anndata.AnnData, cache: str | None) -> str:
    digest, matrix = xxhash.xxh3_128(), adata.X
    arrays = [pd.util.hash_pandas_object(table).to_numpy() for table in (adata.obs, adata.var)]
    described = [adata.shape, list(adata.obs), list(adata.var), getattr(matrix, "format", None)]
    lists = adata.uns.get(GEARS_LISTS, {})
    described.append({name: list(map(str, genes)) for name, genes in lists.items()})
    if adata.isbacked and not adata.is_view:
        described.append(fingerprint(adata.filename, cache))
    elif sparse.issparse(matrix):
        arrays += [matrix.data, matrix.indices, matrix.indptr]
    elif matrix is not None:
        arrays.append(matrix)
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
        described.append(str(array.dtype))
    return store.key_of(digest.hexdigest(), repr(described))

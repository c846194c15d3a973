"""Whatever a user of the library may hand over as cells. Uploads are opened only as .h5ad."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeAlias

import anndata

from scoring.datasets.archives import is_archive, read_archive
from scoring.datasets.dataset import Dataset
from scoring.datasets.memory import read_anndata
from scoring.h5ad.file import open_h5ad

Source: TypeAlias = str | os.PathLike[str] | anndata.AnnData


@contextmanager
def open_source(source: Source) -> Iterator[Dataset]:
    with ExitStack() as cleanup:
        if isinstance(source, anndata.AnnData):
            yield read_anndata(source, cleanup)
        elif is_archive(Path(source)):
            yield read_archive(Path(source), cleanup)
        else:
            yield cleanup.enter_context(open_h5ad(Path(source)))

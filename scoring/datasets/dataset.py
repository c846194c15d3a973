"""What the library needs of a set of cells, wherever it is kept."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from scoring.datasets.columns import Column, Columns
from scoring.errors import InputError
from scoring.rows import Rows

#: The only part of `uns` that is ever read, and only of real cells.
GEARS_LISTS = "rank_genes_groups_cov_all"


@dataclass(frozen=True)
class Dataset:
    obs: Columns
    var: Columns
    n_cells: int
    n_genes: int
    n_stored: int
    #: X, made fit to be read in about the given number of separate stretches.
    rows: Callable[[int], Rows]
    #: Finds the lists of genes under `uns[GEARS_LISTS]`. Each is read only when it is called.
    gene_lists: Callable[[], Mapping[str, Callable[[], list[str]]]] = dict
    layers: Callable[[], list[str]] = list

    def __post_init__(self) -> None:
        if not self.n_cells or not self.n_genes:
            raise InputError(f"X is empty: it has {self.n_cells} cells and {self.n_genes} genes.")

    def labels(self, column: str) -> Column:
        return _read(self.obs, column, self.n_cells, "rows but obs")

    def gene_names(self, column: str | None = None) -> list[str]:
        return _read(self.var, column, self.n_genes, "columns but var").values()

    def cell_name(self, row: int) -> str:
        return _read(self.obs, None, self.n_cells, "rows but obs").values()[row]


def _read(table: Columns, name: str | None, length: int, wording: str) -> Column:
    """A table that declares another length is not read at all."""
    if (found := table.length) == length:
        column = table.column(name) if name else table.index()
        if column.codes.shape == (length,):
            return column
        found = len(column.codes)
    raise InputError(f"The file is corrupt: X has {length:,} {wording} has {found:,}.")

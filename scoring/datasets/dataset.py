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

    def __post_init__(self) -> None:
        if not self.n_cells or not self.n_genes:
            raise InputError(f"X is empty: it has {self.n_cells} cells and {self.n_genes} genes.")

    def labels(self, column: str) -> Column:
        return _of_length(self.obs.column(column), self.n_cells, "rows", "obs")

    def gene_names(self, column: str | None = None) -> list[str]:
        names = self.var.column(column) if column else self.var.index()
        return _of_length(names, self.n_genes, "columns", "var").values()

    def cell_name(self, row: int) -> str:
        return _of_length(self.obs.index(), self.n_cells, "rows", "obs").values()[row]


def _of_length(column: Column, length: int, axis: str, table: str) -> Column:
    if column.codes.shape != (length,):
        raise InputError(
            f"The file is corrupt: X has {length:,} {axis} but {table} has {len(column.codes):,}."
        )
    return column

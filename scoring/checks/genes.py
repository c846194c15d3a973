"""Match a file's genes with the screen's."""

from collections import Counter

import numpy as np

from scoring.arrays import Ints
from scoring.datasets.dataset import Dataset
from scoring.errors import InputError, Mendable, counted, examples, flag
from scoring.genes import Genes

_MOST_GENES = 1_000_000
_MOST_COLUMNS_SEARCHED = 20


def gene_columns(file: Dataset, genes: Genes) -> Ints:
    """For each of the screen's genes, the column of the file that holds it."""
    if file.n_genes > max(_MOST_GENES, len(genes.names)):
        raise InputError(f"X has {file.n_genes:,} genes, where {len(genes.names):,} are expected.")
    found = file.gene_names()
    if found in (genes.names, genes.symbols):
        return np.arange(len(found))
    column = {name: at for at, name in enumerate(found)}
    wanted = max(genes.names, genes.symbols, key=lambda names: len(column.keys() & names))
    if len(found) == len(column) == len(wanted) and column.keys() == set(wanted):
        return np.array([column[name] for name in wanted])
    raise InputError(*_problems(file, found, wanted))


def repeated_genes(names: list[str]) -> list[str]:
    repeated = [name for name, times in Counter(names).items() if times > 1]
    if not repeated:
        return []
    return [
        f"The gene list repeats {counted(len(repeated), 'name')}: {examples(repeated)}. "
        "Each gene must be one column of X."
    ]


def _problems(file: Dataset, found: list[str], wanted: list[str]) -> list[str]:
    have, want = set(found), set(wanted)
    if not have & want:
        numbered = all(name.isdigit() for name in found)
        seen = "are numbered, not named" if numbered else "are not the expected ones"
        column = _column_of_names(file, want)
        advice = "Set `adata.var_names` to the expected gene names."
        if column:
            advice = f"The names are in var[{column!r}]: set `adata.var_names` to that column."
        problem = (
            f"The genes {seen}: var_names holds {examples(found, 3)}, where {examples(wanted, 3)} "
            f"are expected. {advice}"
        )
        return [Mendable(problem, flag("--gene-col", column) if column else "")]
    problems = repeated_genes(found)
    if missing := [name for name in wanted if name not in have]:
        problem = (
            f"The gene list is missing {len(missing):,} of the {len(wanted):,} expected genes: "
            f"{examples(missing)}. Predict every gene; for those your model leaves out, use "
            "values from control cells."
        )
        problems.append(Mendable(problem, "--fill-genes"))
    if extra := [name for name in found if name not in want]:
        problem = (
            f"The gene list has {counted(len(extra), 'unexpected gene')}: {examples(extra)}. "
            "Keep only the genes of the expected list, spelt as they are there."
        )
        problems.append(Mendable(problem, "--trim"))
    return problems


def _column_of_names(file: Dataset, wanted: set[str]) -> str | None:
    for column in file.var.columns[:_MOST_COLUMNS_SEARCHED]:
        if len(wanted.intersection(file.gene_names(column))) > len(wanted) / 2:
            return column
    return None

"""Means and variances gene by gene, and the genes that they single out."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from scoring.arrays import Array, Floats, Ints, Mask, ratio
from scoring.pooling import Cells
from scoring.rows import Block, Rows
from scoring.summarise import mean_values

_BINS = 20


class Mapped:
    """Rows whose values are a function of the source's, and of each value's row in the source."""

    def __init__(self, source: Rows, function: Callable[[Floats, Ints], Array]) -> None:
        self._source, self._function = source, function
        self.n_genes, self.stored = source.n_genes, source.stored

    def take(self, rows: Ints) -> Block:
        values, genes, offsets = self._source.take(rows).csr(np.arange(len(rows)))
        mapped = self._function(values.astype(float), np.repeat(rows, np.diff(offsets)))
        return Block.from_csr(mapped, genes, offsets, self.n_genes)


def means_and_variances(cells: Cells, groups: Mapping[str, Ints]) -> tuple[Floats, Floats]:
    """Groups by genes. The variance is the unbiased one, and NaN for a single cell."""
    squared = Cells(Mapped(cells.rows, lambda values, _: values * values), cells.columns)
    means, squares = mean_values(cells, groups), mean_values(squared, groups)
    n = np.array([[len(rows)] for rows in groups.values()])
    return means, ratio((squares - means**2).clip(0) * n, n - 1)


def welch_ranking(cells: Cells, groups: Mapping[str, Ints], controls: Ints, most: int) -> Ints:
    """For each group, its first genes by the size of Welch's t against the controls."""
    every = [controls, *groups.values()]
    means, variances = means_and_variances(cells, {str(i): rows for i, rows in enumerate(every)})
    errors = variances / [[len(rows)] for rows in every]
    with np.errstate(divide="ignore", invalid="ignore"):
        t = np.nan_to_num((means[1:] - means[0]) / np.sqrt(errors[1:] + errors[0]))
    return np.argsort(-np.abs(t), axis=1, kind="stable")[:, :most].copy()


def highly_variable(means: Floats, variances: Floats, most: int) -> Mask:
    """Scanpy's default: the most dispersed genes, for their level of expression."""
    dispersion = pd.Series(ratio(variances, means * (variances > 0))).map(np.log)
    similar = dispersion.groupby(pd.cut(np.log1p(means), _BINS), observed=True)
    centre, spread = similar.transform("mean"), similar.transform("std")
    # A gene alone in its bin stands at exactly 1.
    standard = (dispersion - centre.where(spread.notna(), 0)) / spread.fillna(centre)
    return np.asarray(standard >= standard.nlargest(most).min())

"""Differential expression tables as frames: written for others, or computed by them."""

import os
from functools import partial
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import polars as pl

from scoring.errors import InputError, counted, examples
from scoring.genes import Genes
from scoring.rules import Rules
from scoring.summary import DETable, Summary

DESource: TypeAlias = str | os.PathLike[str] | pl.DataFrame | pd.DataFrame

_NAMES = ("context", "target", "feature")
_NUMBERS = ("p_value", "p_adj", "log2_fold_change")


def as_frame(summary: Summary, genes: Genes) -> pl.DataFrame:
    de = summary.de
    rows, columns = np.nonzero(~np.isnan(de.fdr))
    return pl.DataFrame(
        {
            "target": pl.Series(summary.perturbations).gather(rows),
            "feature": pl.Series(genes.names).gather(de.genes[columns]),
            "log2_fold_change": de.lfc[rows, columns],
            "p_value": de.p[rows, columns],
            "p_adj": de.fdr[rows, columns],
        }
    )


class SuppliedDE:
    """A table from elsewhere. A gene without a row counts as not tested."""

    def __init__(self, source: DESource, side: str) -> None:
        self._name = f"The {side} DE table"
        try:
            frame = _read(source)
            frame = frame if "p_adj" in frame else frame.rename({"fdr": "p_adj"}, strict=False)
            needed = ["target", "feature", "log2_fold_change", "p_adj"]
            if missing := [column for column in needed if column not in frame]:
                raise InputError(
                    f"{self._name} has no column {examples(missing)}. It has "
                    f"{examples(frame.columns, 8)}."
                )
            if "p_value" not in frame:
                frame = frame.with_columns(p_value="p_adj")
            self._frame = frame.select(
                *(pl.col(n).cast(pl.String).str.strip_chars() for n in _NAMES if n in frame),
                pl.col(_NUMBERS).cast(pl.Float64),
            ).filter(~pl.all_horizontal(pl.all().is_null()))
        except pl.exceptions.PolarsError as error:
            raise InputError(f"{self._name} cannot be read: {str(error).splitlines()[0]}") from None

    def of_panel(self, panel: str, rules: Rules) -> DETable:
        frame, labels = self._frame, rules.panels[panel]
        if "context" in frame:
            frame = frame.filter(context=panel) if rules.context_col else frame
        elif rules.context_col:
            raise InputError(f"{self._name} needs a column 'context', since there are several.")
        if absent := sorted(set(labels) - set(frame["target"].unique())):
            raise InputError(f"{self._name} has no rows for {examples(absent)}.")
        rows = self._positions(frame["target"], {p: row for row, p in enumerate(labels)})
        genes, columns = np.unique(
            self._positions(frame["feature"], rules.genes.position), return_inverse=True
        )
        if (repeats := np.bincount(rows * len(genes) + columns)).max() > 1:
            row, column = divmod(int(repeats.argmax()), len(genes))
            raise InputError(
                f"{self._name} has several rows for {labels[row]!r} and the gene "
                f"{rules.genes.names[genes[column]]!r}. Keep one."
            )
        p, fdr, lfc = (frame[name].to_numpy() for name in _NUMBERS)
        if ((fdr < 0) | (fdr > 1) | (p < 0) | (p > 1)).any():
            raise InputError(f"{self._name} has p-values outside 0 to 1. Do not take their logs.")
        matrices = np.full((3, len(labels), len(genes)), np.nan)
        matrices[:, rows, columns] = np.fmin(p, 1), np.fmin(fdr, 1), lfc  # a missing p is 1
        return DETable(genes, *matrices)

    def _positions(self, names: pl.Series, known: dict[str, int]) -> np.ndarray:
        found = names.replace_strict(known, default=None, return_dtype=pl.Int64)
        if unknown := names.filter(found.is_null()).unique(maintain_order=True).to_list():
            raise InputError(
                f"{self._name} has {counted(len(unknown), names.name)} that the real cells do not: "
                f"{examples(unknown)}. Rename or remove those rows."
            )
        return found.to_numpy()


def _read(source: DESource) -> pl.DataFrame:
    if isinstance(source, pl.DataFrame):
        return source
    if isinstance(source, pd.DataFrame):  # by columns, since pl.from_pandas needs pyarrow
        return pl.DataFrame({str(name): column.to_list() for name, column in source.items()})
    if Path(source).suffix.lower() in (".parquet", ".pq"):
        return pl.read_parquet(Path(source), glob=False)
    read = partial(pl.read_csv, Path(source), infer_schema=False, glob=False)
    mark = max(
        ",;\t", key=lambda own: read(separator=own, n_rows=0, truncate_ragged_lines=True).width
    )
    frame = read(separator=mark).rename(lambda name: name.strip().lower())
    numbers = pl.selectors.by_name(*_NUMBERS, "fdr", require_all=False)
    frame = frame.select(pl.all().str.strip_chars().replace("", None))
    return frame.with_columns(numbers.replace("NA", None))  # as R writes a missing value

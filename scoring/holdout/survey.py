"""What a screen holds, for an organiser to choose from."""

import re
from pathlib import Path
from typing import TypedDict

import numpy as np

from scoring.errors import InputError
from scoring.h5ad.file import open_h5ad

_MOST_COLUMNS = 200
_MOST_LABELS = 30
_CONTROL = re.compile(r"non.?target|^neg|\b(nt|ntc)\b|^ntc?_|ctrl|control|safe|scramble|dmso", re.I)
_UNASSIGNED = re.compile(r"unassigned|unknown|multiplet|doublet|ambiguous|none|nan|na|\*", re.I)


class SurveyedColumn(TypedDict):
    distinct: int
    #: Cells by label: the commonest labels, and any that look like controls or like no label.
    labels: dict[str, int]


class Survey(TypedDict):
    cells: int
    genes: int
    layers: list[str]
    columns: dict[str, SurveyedColumn]


def looks_like_control(label: str) -> bool:
    return bool(_CONTROL.search(label)) and "+" not in label


def looks_unassigned(label: str) -> bool:
    return bool(_UNASSIGNED.fullmatch(label))


def survey(path: Path) -> Survey:
    columns = {}
    with open_h5ad(path) as file:
        for name in file.obs.columns[:_MOST_COLUMNS]:
            column = file.labels(name)
            if column.numeric and len(column.names) > _MOST_LABELS * 10:
                continue  # a measurement
            counts = np.bincount(column.codes[column.codes >= 0], minlength=len(column.names))
            ranked = [(column.names[i], int(counts[i])) for i in np.argsort(-counts, kind="stable")]
            odd = [own for own in ranked if looks_like_control(own[0]) or looks_unassigned(own[0])]
            labels = dict(odd[: _MOST_LABELS * 10] + ranked[:_MOST_LABELS])
            columns[name] = SurveyedColumn(distinct=len(ranked), labels=labels)
        if not columns:
            raise InputError("obs has no column of labels. One must give each cell's perturbation.")
        return Survey(cells=file.n_cells, genes=file.n_genes, layers=file.layers(), columns=columns)

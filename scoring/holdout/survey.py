"""What a screen holds, for an organiser to choose from."""

from pathlib import Path

import numpy as np

from scoring.errors import InputError
from scoring.h5ad.file import open_h5ad
from scoring.holdout.labels import Survey, SurveyedColumn, looks_like_control, looks_unassigned

_MOST_COLUMNS = 200
_MOST_LABELS = 30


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

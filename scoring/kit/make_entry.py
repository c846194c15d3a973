"""Writes a valid entry that predicts no change. Put your own model in `predict`.

It needs only anndata: python make_entry.py [entry.h5ad]
"""

import json
import sys
from pathlib import Path
from typing import Any

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

KIT = Path(__file__).parent
rng = np.random.default_rng(0)


def predict(controls: anndata.AnnData, perturbation: str, n_cells: int) -> Any:
    """A matrix of cells by genes, sparse or dense, on the scale of the controls."""
    return controls.X[rng.integers(controls.n_obs, size=n_cells)]


def main(out: str = "entry.h5ad") -> None:
    manifest = json.loads((KIT / "manifest.json").read_text())
    label, context = manifest["pert_col"], manifest["context_col"]
    wanted = pd.read_csv(KIT / "pert_counts.csv", dtype=str, keep_default_na=False)
    given = anndata.read_h5ad(KIT / manifest["cells_file"])
    controls = given[given.obs[label] == manifest["control_label"]]

    parts: list[anndata.AnnData] = []
    for name, rows in wanted.groupby(context) if context else [(None, wanted)]:
        own = controls[controls.obs[context] == name] if context in controls.obs else controls
        own, sizes = own.copy(), zip(rows[label], rows["n_cells"].astype(int), strict=True)
        cells = {target: predict(own, target, n) for target, n in sizes}
        if manifest["own_controls"]:
            cells[manifest["control_label"]] = own.X
        for perturbation, matrix in cells.items():
            labels = {label: perturbation} | ({context: name} if context else {})
            obs = pd.DataFrame(labels, [f"{len(parts)}-{i}" for i in range(matrix.shape[0])])
            parts.append(anndata.AnnData(sparse.csr_matrix(matrix), obs, given.var))
    anndata.concat(parts).write_h5ad(out)
    print(f"Wrote {out}")


if __name__ == "__main__":
    main(*sys.argv[1:])

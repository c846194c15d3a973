"""pdex's test of predicted against real control cells. Prints the seconds of that call alone."""

import sys
import time

import anndata
from pdex import pdex

if __name__ == "__main__":
    pred, real = (anndata.read_h5ad(path) for path in sys.argv[1:3])
    controls = real[real.obs["condition"] == "ctrl"].to_memory(copy=True)
    controls.X = controls.X.toarray()
    cells = anndata.concat([pred, controls], index_unique="-")
    options = {"mode": "ref", "reference": "ctrl", "is_log1p": True, "epsilon": 0.0}
    pdex(cells[::40, :20].copy(), "condition", **options)  # compiles its kernels
    start = time.perf_counter()
    pdex(cells, "condition", **options)
    print(time.perf_counter() - start)

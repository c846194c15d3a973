"""The error within one SPECTRA split. Over all the splits, it makes an area."""

from dataclasses import replace

from scoring.metrics.comparison import Pair
from scoring.metrics.metric import ERROR, Metric, ratio_of_sums
from scoring.metrics.statistics import dot


def pseudobulk_mse(t: Pair) -> float:
    miss = t.pred.profile - t.real.profile
    return dot(miss, miss) / len(miss)


def error_of_cells(t: Pair) -> float:
    """A real cell lies off the predicted mean by that mean's error, and by its own scatter."""
    scatter = t.real.noise * (t.real.cells - 1) / len(t.real.profile)
    return t.real.cells * (pseudobulk_mse(t) + scatter)


_METRICS = [
    Metric(
        "spectra_mse",
        "AUSPC",
        "The area under the curve of error against sparsification. A split's error is the mean "
        "squared error of the predicted effect, over its real test cells and genes.",
        ERROR,
        pool=ratio_of_sums,
        parts=("spectra_error_of_cells", "spectra_cells"),
        area_name="auspc",
    ),
    Metric(
        "spectra_pseudobulk_mse",
        "Pseudobulk AUSPC",
        "The area for the error of the mean profiles alone, each perturbation counting equally. "
        "It leaves out the scatter of the real cells, which no model can predict.",
        ERROR,
        pseudobulk_mse,
        area_name="auspc_pseudobulk",
    ),
    Metric(
        "spectra_error_of_cells",
        "Error of cells",
        "The mean squared error over genes, summed over a perturbation's real cells.",
        None,
        error_of_cells,
    ),
    Metric("spectra_cells", "Cells", "A perturbation's real cells.", None, lambda t: t.real.cells),
]
METRICS = [replace(metric, design="spectra") for metric in _METRICS]

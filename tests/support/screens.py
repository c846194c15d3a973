import numpy as np

from scoring.entry import score_entry
from scoring.metrics.catalog import select
from scoring.simulate import Simulation

RANKED = [metric.name for metric in select("vcc2026") if metric.better]
SCREEN = Simulation(
    targets=18, cells=30, controls=200, genes=300, depth=4000, contexts=("A", "B"), strength=0.6
)


def score(upload, reference, scratch, ranked=RANKED):
    job = {"upload": upload, "reference": reference, "summaries": scratch}
    return score_entry({name: str(path) for name, path in job.items()} | {"ranked": ranked})


def flat(result):
    """A result's per-perturbation values and overall score, by name."""
    values = {
        (panel, metric, label): value
        for panel, metrics in result["values"].items()
        for metric, own in metrics.items()
        for label, value in own.items()
    }
    return values | {"score": result["report"]["overall"]["score"]}


def with_matrix(adata, matrix):
    adata.X = None
    adata.X = matrix
    return adata


def thinned(adata, seed):
    """A noisy copy of real counts, to stand in for a model's prediction."""
    rng, copy = np.random.default_rng(seed), adata.copy()
    bias = rng.lognormal(0, 0.05, adata.n_vars)[copy.X.indices]
    copy.X.data = rng.poisson(copy.X.data * bias).astype(np.float32)
    copy.X.eliminate_zeros()
    return copy

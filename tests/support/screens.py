import anndata
import numpy as np

from scoring.config import EvalConfig
from scoring.entry import score_entry
from scoring.metrics.catalog import select
from scoring.ranking import Ranking
from scoring.simulate import Simulation

RANKED = [metric.name for metric in select("vcc2026") if metric.better]
RANKING = Ranking("vcc2026", RANKED, [m.name for m in select("vcc2026") if not m.better])
VCC2026 = EvalConfig.from_preset("vcc2026")
SCREEN = Simulation(
    targets=18, cells=30, controls=200, genes=300, depth=4000, contexts=("A", "B"), strength=0.6
)


def score(upload, reference, scratch, ranking=RANKING, mean_only=False, device="cpu"):
    paths = {"upload": str(upload), "reference": str(reference), "summaries": str(scratch)}
    return score_entry(
        paths | vars(ranking) | {"mean_only": mean_only, "known": None, "device": device}
    )


def flat(result):
    """A result's per-perturbation values and overall score, by name."""
    values = {
        (panel, metric, position): value
        for panel, metrics in result["measured"]["values"].items()
        for metric, own in metrics.items()
        for position, value in enumerate(own)
    }
    return values | {"score": result["views"][0]["score"]}


def with_matrix(adata, matrix):
    adata.X = None
    adata.X = matrix
    return adata


def logged(adata):
    copy = adata.copy()
    copy.X.data *= np.repeat(1e4 / np.ravel(copy.X.sum(axis=1)).clip(1), np.diff(copy.X.indptr))
    copy.X.data = np.log1p(copy.X.data)
    return copy


def thinned(adata, seed):
    """A noisy copy of real counts, to stand in for a model's prediction."""
    rng, copy = np.random.default_rng(seed), adata.copy()
    bias = rng.lognormal(0, 0.05, adata.n_vars)[copy.X.indices]
    copy.X.data = rng.poisson(copy.X.data * bias).astype(np.float32)
    copy.X.eliminate_zeros()
    return copy


def unequal_screen(folder):
    """A prediction, and shuffled real cells in groups of very different sizes."""
    screen = Simulation(targets=20, cells=150, controls=500, genes=500, depth=2500, strength=0.5)
    screen.write_real(folder / "real.h5ad")
    screen.write_prediction(folder / "pred.h5ad", skill=0.6, controls=200)
    real, rng = anndata.read_h5ad(folder / "real.h5ad"), np.random.default_rng(0)
    kept = np.flatnonzero(rng.random(real.n_obs) < np.linspace(1, 0.1, real.n_obs))
    return anndata.read_h5ad(folder / "pred.h5ad"), real[rng.permutation(kept)].copy()


def with_secrets(real, hidden):
    """Other values in the `hidden` cells, and more in every place that a download leaves out."""
    copy = real.copy()
    changed = np.repeat(np.asarray(hidden), np.diff(copy.X.indptr))
    copy.X.data[changed] = np.roll(copy.X.data[changed], 1)
    copy.obs_names = "barcode-" + copy.obs_names
    copy.obs["depth"], copy.var["mean"] = np.ravel(copy.X.sum(1)), np.ravel(copy.X.mean(0))
    copy.layers["counts"], copy.obsm["X_pca"] = copy.X, copy.X[:, :2].toarray()
    copy.uns["answers"], copy.raw = copy.X.data[changed], copy.copy()
    return copy

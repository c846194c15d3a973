"""The MLP baseline: from control expression, and the target's correlations, to the effect."""

import warnings
from importlib.util import find_spec

import numpy as np

from scoring.arrays import Floats, ratio
from scoring.designs.split import Split, genes_in
from scoring.h5ad.spool import as_scipy
from scoring.rows import blocks
from scoring.screen import Screen

_STEPS = 200
_RATE = 1e-3


def can_fit() -> bool:
    return find_spec("sklearn") is not None


class Perceptron:
    def __init__(self, screen: Screen, control: Floats, effects: dict[str, Floats]) -> None:
        rules, self._effects = screen.rules, effects
        labels = [label for label in screen.every if label != rules.control]
        aims = (genes_in(rules.genes.aim_of(label) or "", rules.control)[0] for label in labels)
        correlations = _correlations(screen, control, [rules.genes.position[gene] for gene in aims])
        inputs = np.hstack([np.broadcast_to(control, correlations.shape), correlations])
        self._inputs = dict(zip(labels, inputs, strict=True))
        self._cells = {label: len(rows) for label, rows in screen.every.items()}

    def predict(self, split: Split) -> Floats:
        """A row per perturbation, weighted by its cells, has the loss of a row per cell."""
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPRegressor

        train, test = (
            np.array([self._inputs[label] for label in own], np.float32)
            for own in (split.train, split.test)
        )
        effects = np.array([self._effects[label] for label in split.train], np.float32)
        weights = np.array([self._cells[label] for label in split.train], np.float32)
        model = MLPRegressor(
            hidden_layer_sizes=[max(effects.shape[1] // 2, 1)],
            learning_rate_init=_RATE,
            max_iter=_STEPS,
            random_state=split.seed,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(train, effects, sample_weight=weights / weights.mean())
        return np.asarray(model.predict(test), float)


def _correlations(screen: Screen, means: Floats, targets: list[int]) -> Floats:
    """Of each target with every gene, across the controls; 0 where either is constant."""
    source, rows = screen.cells.rows, screen.every[screen.rules.control]
    products, squares = np.zeros((len(targets), len(means))), np.zeros(len(means))
    for part in blocks(source, rows):
        centred = as_scipy(source.take(part), source.n_genes).toarray() - means
        products += centred[:, targets].T @ centred
        squares += np.einsum("cg,cg->g", centred, centred)
    return ratio(products, np.sqrt(np.outer(squares[targets], squares)), otherwise=0)

"""The reference rows of a design. Each but the real cells is fitted to a split's training set."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from scoring.arrays import Floats
from scoring.designs.mlp import Perceptron, can_fit
from scoring.designs.split import Split, genes_in
from scoring.presets import REAL_CELLS
from scoring.screen import Screen
from scoring.summarise import mean_values
from scoring.summary import Summary

#: From a split to its test perturbations' effects, or one effect for them all.
Model = Callable[[Split], Floats]


class Baselines:
    def __init__(self, screen: Screen) -> None:
        self._control = screen.rules.control
        trained = {label for split in screen.rules.splits.values() for label in split.train}
        groups = {label: screen.every[label] for label in [self._control, *sorted(trained)]}
        means = mean_values(screen.cells, groups)
        self._effects = dict(zip(groups, means - means[0], strict=True))
        #: The first is the one that margins are taken over.
        self._models: dict[str, Model]
        if screen.config.design.kind == "gears":
            self._models = {
                "Training mean": self._training_mean,
                "No change": self._no_change,
                "Additive": self._additive,
            }
        else:
            self._models = {"Mean": self._no_change, "Training mean": self._training_mean}
            if can_fit():
                self._models["MLP"] = Perceptron(screen, means[0], self._effects).predict

    def of(self, split: Split, real: Summary) -> dict[str, Summary]:
        control = real.control.profiles
        fitted = {name: real.with_means(control + fit(split)) for name, fit in self._models.items()}
        return fitted | {REAL_CELLS: real}

    def _no_change(self, _split: Split) -> Floats:
        return np.zeros(1)

    def _training_mean(self, split: Split) -> Floats:
        return np.asarray(np.mean([self._effects[label] for label in split.train], axis=0))

    def _additive(self, split: Split) -> Floats:
        singles = defaultdict(list)
        for label in split.train:
            if len(genes := genes_in(label, self._control)) == 1:
                singles[genes[0]].append(self._effects[label])
        usual = [self._training_mean(split)]
        return np.array(
            [
                sum(
                    np.mean(singles.get(gene, usual), axis=0) for gene in genes_in(p, self._control)
                )
                for p in split.test
            ]
        )

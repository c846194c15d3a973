"""Simulated entries for a design, made from its Reference's answers by a model of chosen skill."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from scoring.h5ad.writing import write_cells
from scoring.reference import truth_folder
from scoring.truth import load_truth


def write_entry(path: Path, reference: Path, skill: float, cells: int = 1, seed: int = 0) -> None:
    """Each effect is part its own and part another's; the sparser the split, the less its own.

    Several cells scatter around their mean, below zero too, as those of a decoder do.
    """
    truth, rng = load_truth(truth_folder(reference)), np.random.default_rng(seed)
    rules = truth.rules
    rows = [(name, p) for name, own in rules.panels.items() for p in own for _ in range(cells)]
    obs = pd.DataFrame(rows, columns=["split", rules.pert_col], dtype="category")

    def chunks() -> Iterator[sparse.csr_array]:
        for name, split in rules.splits.items():
            real, known = truth.summary(name), skill * (1 - split.level)
            effects = real.bulks.profiles - real.control.profiles
            others = np.roll(effects, rng.integers(1, max(len(effects), 2)), axis=0)
            guesses = known * effects + (1 - known) * 0.6 * others
            for mean in real.control.profiles + guesses:
                scatter = 0.5 * np.sqrt(np.abs(mean).clip(1e-9, 1)) * (cells > 1)
                yield sparse.csr_array(rng.normal(mean, scatter, (cells, len(mean))))

    write_cells(path, obs, pd.DataFrame(index=rules.genes.names), chunks())

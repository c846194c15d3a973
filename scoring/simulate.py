"""A simulated CRISPR screen, and predictions of it by models of chosen skill."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from scoring.arrays import Floats, Ints
from scoring.h5ad.writing import write_cells

CONTROL = "non-targeting"
_PATHWAYS = 16
_CELLS_AT_ONCE = 256
_STATES = 509


@dataclass(frozen=True)
class Simulation:
    """Each knockdown moves a stress response shared by all, some pathways, and genes of its own.

    Contexts differ in their resting expression and share most of each effect. Counts are Poisson
    around a rate that varies from cell to cell, in depth and gene by gene.
    """

    targets: int
    cells: int
    controls: int
    genes: int
    depth: int = 20_000
    contexts: tuple[str, ...] = ("A",)
    #: The typical size of an effect, in natural log units.
    strength: float = 0.15
    seed: int = 0

    def write_real(self, path: Path) -> None:
        self._write(path, self._true_effects, self.controls, self._rng(1))

    def write_prediction(
        self, path: Path, skill: float, scale: float = 1.0, controls: int = 0, seed: int = 0
    ) -> None:
        """Skill runs from 0, an unrelated guess, to 1, the true effects, which `scale` sizes."""
        rng = self._rng(2, seed)
        effects = scale * (skill * self._true_effects + (1 - skill) * self._effects(rng))
        self._write(path, effects, controls, rng)

    def write_pairs(self, path: Path, pairs: int, logged: bool) -> None:
        """One context's real cells with pairs of targets too, labelled as GEARS labels them."""
        rng, alone = self._rng(7), self._true_effects[0]
        every = np.transpose(np.triu_indices(self.targets, 1))
        first, second = every[rng.permutation(len(every))[:pairs]].T
        # A pair is nearly the sum of its two genes, so that adding them up is a strong baseline.
        effects = np.vstack(
            [alone, (alone[first] + alone[second]) * rng.normal(0.9, 0.3, (pairs, self.genes))]
        )
        names = [self._names[gene] for gene in self._target_genes]
        labels = ["ctrl", *(f"{name}+ctrl" for name in names)]
        labels += [f"{names[a]}+{names[b]}" for a, b in zip(first, second, strict=True)]
        sizes = [self.controls] + [self.cells] * len(effects)
        obs = pd.DataFrame({"condition": pd.Categorical(np.repeat(labels, sizes))})
        chunks = self._counts(effects[None], sizes, rng)
        if logged:
            chunks = (own.multiply(self.depth / own.sum(axis=1)).log1p() for own in chunks)
        write_cells(path, obs, pd.DataFrame(index=self._names), chunks)

    @cached_property
    def _names(self) -> list[str]:
        return [f"SIM{number:05d}" for number in range(self.genes)]

    def _rng(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *stream])

    @cached_property
    def _resting(self) -> Floats:
        rng = self._rng(3)
        level = rng.normal(0, 1.4, self.genes) - 4.6 * (rng.random(self.genes) < 0.4)
        return np.asarray(np.exp(level + rng.normal(0, 0.2, (len(self.contexts), self.genes))))

    @cached_property
    def _target_genes(self) -> Ints:
        expressed = np.argsort(-self._resting[0])[: max(self.targets, self.genes // 2)]
        return np.sort(self._rng(4).permutation(expressed)[: self.targets])

    @cached_property
    def _true_effects(self) -> Floats:
        return self._effects(self._rng(5))

    def _effects(self, rng: np.random.Generator) -> Floats:
        def scattered(source: np.random.Generator, share: float, *shape: int) -> Floats:
            return source.standard_normal(shape) * (source.random(shape) < share)

        pathways = scattered(self._rng(6), 0.08, _PATHWAYS, self.genes)
        common = scattered(rng, 0.25, self.targets, _PATHWAYS) @ pathways + 0.5 * pathways[0]
        common += 1.5 * scattered(rng, 0.03, self.targets, self.genes)
        local = scattered(rng, 0.02, len(self.contexts), self.targets, self.genes)
        size = self.strength * rng.lognormal(0, 0.7, (self.targets, 1))
        effects = (size * (common + local)).clip(-3, 3)
        effects[:, np.arange(self.targets), self._target_genes] = -2
        return np.asarray(effects)

    def _write(self, path: Path, effects: Floats, controls: int, rng: np.random.Generator) -> None:
        genes = self._names
        sizes = [controls] + [self.cells] * self.targets
        labels = np.repeat([CONTROL, *(genes[gene] for gene in self._target_genes)], sizes)
        obs = pd.DataFrame(
            {
                "target_gene": pd.Categorical(np.tile(labels, len(self.contexts))),
                "context": pd.Categorical(np.repeat(self.contexts, len(labels))),
            }
        )
        write_cells(path, obs, pd.DataFrame(index=genes), self._counts(effects, sizes, rng))

    def _counts(
        self, effects: Floats, sizes: list[int], rng: np.random.Generator
    ) -> Iterator[sparse.csr_matrix]:
        # Drawing each cell's variation from a pool is several times faster than drawing it afresh.
        pool = rng.gamma(8, 1 / 8, _STATES * self.genes)
        states = np.lib.stride_tricks.sliding_window_view(pool, self.genes)
        for resting, own in zip(self._resting, effects, strict=True):
            for effect, size in zip([0, *own], sizes, strict=True):
                shares = resting * np.exp(effect)
                for done in range(0, size, _CELLS_AT_ONCE):
                    n = min(_CELLS_AT_ONCE, size - done)
                    rate = states[rng.integers(len(states), size=n)] * (shares / shares.sum())
                    rate *= self.depth * rng.lognormal(0, 0.3, (n, 1))
                    yield sparse.csr_matrix(rng.poisson(rate), dtype=np.float32)

"""How well the real data predicts itself: one half of the cells scored against the other."""

from dataclasses import replace

import numpy as np

from scoring.arrays import Ints
from scoring.config import EvalConfig
from scoring.errors import InputError
from scoring.metrics.catalog import measure, select
from scoring.metrics.comparison import Comparison
from scoring.metrics.metric import Values
from scoring.progress import Progress
from scoring.screen import Screen
from scoring.summarise import measure_controls, summarise
from scoring.summary import Summary

SPLITS = 5


def replicate_values(
    screen: Screen, panel: str, real: Summary, config: EvalConfig, seed: int, progress: Progress
) -> list[Values]:
    """The values of each of SPLITS splits."""
    seeds = np.random.SeedSequence(seed).generate_state(SPLITS).tolist()
    splits = []
    for split_seed, step in zip(seeds, progress.split([1] * SPLITS), strict=True):
        halves = _compare_halves(screen, panel, config, split_seed, step)
        kept = real.only(halves.real.perturbations)
        whole = Comparison(kept, kept, screen.rules.genes, config)
        own = {m.name: m.replicate(halves, whole) for m in select(config.metrics) if m.replicate}
        splits.append(_over_panel(measure(halves) | own, halves, real.perturbations))
    return splits


def ceiling_values(
    screen: Screen, panel: str, config: EvalConfig, seed: int, progress: Progress
) -> Values:
    """The uncorrected values of one split, for the metrics that have a ceiling."""
    eligible = replace(config, metrics=[m.name for m in select(config.metrics) if m.has_ceiling])
    halves = _compare_halves(screen, panel, eligible, seed, progress)
    return _over_panel(measure(halves), halves, screen.rules.panels[panel])


def _compare_halves(
    screen: Screen, panel: str, config: EvalConfig, seed: int, progress: Progress
) -> Comparison:
    """Each half has its own controls: shared ones would make the halves agree too well."""
    rng = np.random.default_rng(seed)
    shuffled = {label: rng.permutation(rows) for label, rows in screen.groups[panel].items()}
    labels = [label for label in screen.rules.panels[panel] if len(shuffled[label]) > 1]
    if not labels or len(shuffled[config.control]) < 2:
        raise InputError(
            "The real cells cannot be split in half, which takes at least two control cells and "
            "two cells of a perturbation."
        )

    def summary(side: int, step: Progress) -> Summary:
        def half(label: str) -> Ints:
            size = len(shuffled[label]) // 2
            return np.sort(shuffled[label][side * size : (side + 1) * size])

        controls = measure_controls(screen.cells, half(config.control), config)
        return summarise(screen.cells, {p: half(p) for p in labels}, controls, config, step)

    real, pred = map(summary, (0, 1), progress.split([1, 1]))
    return Comparison(pred, real, screen.rules.genes, config)


def _over_panel(values: Values, halves: Comparison, labels: list[str]) -> Values:
    """With NaN for the perturbations that had too few cells to split."""
    split = np.isin(labels, halves.real.perturbations)
    filled = {name: np.full(len(labels), np.nan) for name in values}
    for name, own in values.items():
        filled[name][split] = own
    return filled

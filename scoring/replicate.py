"""How well the real data predicts itself: one half of the cells scored against the other."""

import numpy as np

from scoring.arrays import Ints
from scoring.errors import InputError
from scoring.metrics.catalog import measure
from scoring.metrics.comparison import Comparison
from scoring.metrics.metric import Metric, Values, spread
from scoring.progress import Progress
from scoring.screen import Screen
from scoring.summarise import measure_controls, summarise
from scoring.summary import Summary

SPLITS = 5


def split_seeds(seed: int = 0, splits: int = SPLITS) -> list[int]:
    return [int(own) for own in np.random.SeedSequence(seed).generate_state(splits)]


def replicate_values(
    screen: Screen, panel: str, real: Summary, metrics: list[Metric], seed: int, progress: Progress
) -> Values:
    """The values of one split."""
    halves = _compare_halves(screen, panel, metrics, seed, progress)
    kept = real.only(halves.real.perturbations)
    whole = Comparison(kept, kept, screen.rules.genes, screen.config)
    own = {metric.name: metric.replicate(halves, whole) for metric in metrics if metric.replicate}
    return spread(measure(halves, metrics) | own, kept.perturbations, real.perturbations)


def ceiling_values(
    screen: Screen, panel: str, metrics: list[Metric], seed: int, progress: Progress
) -> Values:
    """The uncorrected values of one split, for those of the metrics that have a ceiling."""
    eligible = [metric for metric in metrics if metric.has_ceiling]
    halves = _compare_halves(screen, panel, eligible, seed, progress)
    return spread(measure(halves, eligible), halves.real.perturbations, screen.rules.panels[panel])


def _compare_halves(
    screen: Screen, panel: str, metrics: list[Metric], seed: int, progress: Progress
) -> Comparison:
    """Each half has its own controls: shared ones would make the halves agree too well."""
    rng, control = np.random.default_rng(seed), screen.rules.control
    shuffled = {label: rng.permutation(rows) for label, rows in screen.groups[panel].items()}
    labels = [label for label in screen.rules.panels[panel] if len(shuffled[label]) > 1]
    if not labels or len(shuffled[control]) < 2:
        raise InputError(
            "The real cells cannot be split in half, which takes at least two control cells and "
            "two cells of a perturbation."
        )

    def half(label: str, side: int) -> Ints:
        size = len(shuffled[label]) // 2
        return np.sort(shuffled[label][side * size : (side + 1) * size])

    recipe = screen.recipe(tests=any(metric.reads_de for metric in metrics))
    recipe = recipe.settled(screen.cells.rows, half(control, 0))

    def summary(side: int, step: Progress) -> Summary:
        controls = measure_controls(screen.cells, half(control, side), recipe)
        return summarise(screen.cells, {p: half(p, side) for p in labels}, controls, step)

    real, pred = map(summary, (0, 1), progress.split([1, 1]))
    return Comparison(pred, real, screen.rules.genes, screen.config)

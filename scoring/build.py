"""Build a Reference from real cells, once."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import fmean, median_low

import numpy as np

from scoring import intervals, store
from scoring.baseline import baseline_summary
from scoring.config import ENGINE_VERSION, EvalConfig
from scoring.metrics.catalog import measure
from scoring.metrics.comparison import Comparison
from scoring.metrics.expression import distance_unbiased
from scoring.progress import SILENT, Progress
from scoring.reference import Anchors, Reference, truth_folder
from scoring.replicate import SPLITS, ceiling_values, replicate_values
from scoring.rules import Rules
from scoring.screen import Screen, open_screen
from scoring.subgroups import Subgroups, read_subgroups, thirds_by_strength
from scoring.truth import Truth, load_truth, save_truth

MAX_CELLS = 1_000_000
MAX_STORED = 7_000_000_000
SEED = 0  # cell-eval2's default, so that both draw the same baseline and halves


def build_reference(
    real: Path,
    real_sha256: str,
    config: EvalConfig,
    parent: Path,
    cells: int | None = None,
    subgroups: Path | None = None,
    progress: Progress = SILENT,
) -> Path:
    """The Reference's folder under `parent`. It is named by its inputs, and built if absent.

    `cells` is the number required per perturbation: by default, the median of the real ones.
    """
    truth_key = store.key_of(real_sha256, config, ENGINE_VERSION)
    with open_screen(real, config, resampled=True) as screen:
        rules = _challenge_rules(screen, cells)
        design = read_subgroups(subgroups, rules.perturbations) if subgroups else None
        folder = parent / store.key_of(truth_key, rules.cells, design)
        if folder.exists():
            return folder
        with store.publishing(folder) as draft:
            first, *steps = progress.split([len(rules.panels), *[SPLITS + 2] * len(rules.panels)])
            save_truth(truth_folder(draft), screen, config, first)
            truth = replace(load_truth(truth_folder(draft)), rules=rules)
            anchors = {
                panel: _anchors(screen, panel, truth, step)
                for panel, step in zip(rules.panels, steps, strict=True)
            }
            groups = design or thirds_by_strength(_effect_strength(truth))
            rng = np.random.default_rng(int(folder.name, 16))
            within = intervals.draw(_strata(groups, rules), rng)
            # Stratifying by measured effect strength would make the overall intervals too narrow.
            overall = within if design else intervals.draw(np.zeros(within.shape[1], int), rng)
            store.save(
                draft,
                Reference(rules, config, truth_key, anchors, groups, bool(design), overall, within),
            )
    return folder


def _challenge_rules(screen: Screen, cells: int | None) -> Rules:
    rules = screen.rules
    sizes = [len(screen.groups[panel][p]) for panel, own in rules.panels.items() for p in own]
    cells = cells or median_low(sizes)
    # The limits leave room for controls beside whatever the challenge itself asks for.
    most = max(MAX_CELLS, 2 * cells * len(sizes))
    return replace(rules, cells=cells, max_cells=most, max_stored=MAX_STORED * most // MAX_CELLS)


def _anchors(screen: Screen, panel: str, truth: Truth, progress: Progress) -> Anchors:
    config, real = truth.config, truth.panel(panel)
    steps = progress.split([1.5, SPLITS, 0.5])
    sizes = np.full(len(real.summary.perturbations), truth.rules.cells)
    generic = baseline_summary(screen, panel, real, sizes, config, SEED, steps[0])
    baseline = measure(Comparison(generic, real.summary, truth.rules.genes, config))
    summary = real.summary
    del real, generic  # the halves bring control indexes and Summaries of their own
    return Anchors(
        baseline,
        replicate_values(screen, panel, summary, config, SEED, steps[1]),
        ceiling_values(screen, panel, config, SEED, steps[2]),
    )


def _effect_strength(truth: Truth) -> dict[str, float]:
    distances = defaultdict(list)
    for panel, labels in truth.rules.panels.items():
        real = truth.panel(panel).summary
        own = distance_unbiased(Comparison(real, real, truth.rules.genes, truth.config))
        for label, distance in zip(labels, own, strict=True):
            distances[label].append(distance)
    return {label: fmean(own) for label, own in distances.items()}


def _strata(subgroups: Subgroups, rules: Rules) -> np.ndarray:
    number = {label: i for i, labels in enumerate(subgroups.values()) for label in labels}
    return np.array([number[label] for label in rules.perturbations])

"""Build a Reference from real cells, once."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import fmean, median_low

import numpy as np

from scoring import intervals, store
from scoring.arrays import Array
from scoring.baseline import baseline_summary
from scoring.config import EvalConfig
from scoring.metrics.catalog import measure, select
from scoring.metrics.comparison import Comparison
from scoring.metrics.expression import distance_unbiased
from scoring.metrics.metric import Values
from scoring.progress import SILENT, Progress
from scoring.reference import Anchors, Reference, truth_folder
from scoring.replicate import SPLITS, ceiling_values, replicate_values, split_seeds
from scoring.rules import Rules
from scoring.screen import Screen, open_screen
from scoring.subgroups import Subgroups, read_subgroups, thirds_by_strength
from scoring.truth import Truth, load_truth, save_truth, truth_key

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
    key = truth_key(real_sha256, config)
    with open_screen(real, config, resampled=True) as screen:
        rules = _challenge_rules(screen, cells)
        design = read_subgroups(subgroups, rules.perturbations) if subgroups else None
        folder = parent / store.key_of(key, rules.cells, design)
        if folder.exists():
            return folder
        with store.publishing(folder) as draft:
            first, *steps = progress.split([len(rules.panels), *[SPLITS + 2] * len(rules.panels)])
            save_truth(truth_folder(draft), screen, first)
            truth = replace(load_truth(truth_folder(draft)), rules=rules)
            anchors = {
                panel: _anchors(screen, panel, truth, step)
                for panel, step in zip(rules.panels, steps, strict=True)
            }
            groups = design or thirds_by_strength(_effect_strength(truth, config))
            rng = np.random.default_rng(int(folder.name, 16))
            within = _draw(rules, groups, rng)
            # Stratifying by measured effect strength would make the overall intervals too narrow.
            overall = within if design else _draw(rules, {}, rng)
            settings = EvalConfig.from_dict(config.deciding())
            store.save(
                draft,
                Reference(rules, settings, key, anchors, groups, bool(design), overall, within),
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
    metrics, real = select("full", screen.config.version), truth.panel(panel, SILENT)
    first, *steps, last = progress.split([1.5, *[1] * SPLITS, 1])
    generic = baseline_summary(screen, panel, real.controls, first, truth.rules.cells, SEED)
    summary = real.summary
    del real  # the halves bring control indexes of their own
    baseline = measure(Comparison(generic, summary, truth.rules.genes, screen.config), metrics)
    del generic
    replicates = [
        _records(replicate_values(screen, panel, summary, metrics, seed, step))
        for seed, step in zip(split_seeds(SEED), steps, strict=True)
    ]
    ceiling = ceiling_values(screen, panel, metrics, SEED, last)
    return Anchors(_records(baseline), replicates, _records(ceiling))


def _records(values: Values) -> Array:
    return np.asarray(np.rec.fromarrays(list(values.values()), [(name, float) for name in values]))


def _effect_strength(truth: Truth, config: EvalConfig) -> dict[str, float]:
    distances = defaultdict(list)
    for panel, labels in truth.rules.panels.items():
        real = truth.panel(panel, SILENT).summary
        pairs = Comparison(real, real, truth.rules.genes, config).pairs()
        for label, pair in zip(labels, pairs, strict=True):
            distances[label].append(distance_unbiased(pair))
    return {label: fmean(own) for label, own in distances.items()}


def _draw(rules: Rules, subgroups: Subgroups, rng: np.random.Generator) -> Array:
    """Within subgroups. Labels with one target, such as a gene's guides, are drawn together."""
    stratum = {label: i for i, labels in enumerate(subgroups.values()) for label in labels}
    units: dict[tuple[int, str], int] = {}
    of_label = [
        units.setdefault((stratum.get(label, 0), rules.genes.aim_of(label) or label), len(units))
        for label in rules.perturbations
    ]
    return intervals.draw(np.array([own for own, _ in units]), rng)[:, of_label]

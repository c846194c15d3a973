"""Build a Reference from real cells, once."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean, median_low

import numpy as np
import xxhash

from scoring import intervals, kit, store
from scoring.arrays import Array
from scoring.baseline import baseline_summary
from scoring.config import ENGINE_VERSION, EvalConfig
from scoring.designs.baselines import Baselines
from scoring.designs.mlp import can_fit
from scoring.designs.screens import gears_of, open_designed
from scoring.errors import InputError
from scoring.kit.writing import write_kit
from scoring.limits import with_limits
from scoring.metrics.catalog import available, measure
from scoring.metrics.comparison import Comparison
from scoring.metrics.expression import distance_unbiased
from scoring.metrics.metric import Values
from scoring.progress import SILENT, Progress
from scoring.recipe import Recipe
from scoring.reference import Anchors, Reference, kit_folder, load_reference, truth_folder
from scoring.replicate import SPLITS, ceiling_values, replicate_values, split_seeds
from scoring.rules import Rules
from scoring.screen import Screen
from scoring.subgroups import Subgroups, read_subgroups, thirds_by_strength
from scoring.summary import Summary
from scoring.tricks import trick_summaries
from scoring.truth import Truth, load_truth, load_whole_truth, save_truth, truth_key

SEED = 0  # cell-eval2's default, so that both draw the same baseline and halves
DESIGN_SEED = 20261006  # of the bootstrap, as in the published DE20 benchmark


def build_reference(
    real: Path,
    real_sha256: str,
    config: EvalConfig,
    parent: Path,
    cells: int | None = None,
    subgroups: Path | None = None,
    progress: Progress = SILENT,
) -> Path:
    """The Reference's folder under `parent`. It is named by its inputs, and built unless whole.

    `cells` is the number required per perturbation: by default the median of the real ones, or
    under a design any number.
    """
    key, kind = truth_key(real_sha256, config), config.design.kind
    if kind and subgroups:
        raise InputError("This preset's subgroups come from its split. Leave --subgroups out.")
    with open_designed(real, config, resampled=True, held_out=True) as screen:
        rules = _challenge_rules(screen, cells)
        fixed = read_subgroups(subgroups, rules.perturbations) if subgroups else None
        if kind == "gears":
            fixed = {name: own for name, own in gears_of(screen).test_subgroups.items() if own}
        name = store.key_of(key, rules.cells, fixed, kind == "spectra" and can_fit())
        folder, metrics = parent / name, available(config.dialect)
        reusable = is_whole(folder)
        if reusable and not load_reference(folder).has_points_for(metrics):
            # It was built before some metric existed. Its boards keep it, and this one is new.
            folder = parent / store.key_of(name, [metric.name for metric in metrics])
            reusable = is_whole(folder)
        if reusable:
            return folder
        store.discard(folder)
        with store.publishing(folder) as draft:
            first, *steps = progress.split([len(rules.panels), *[SPLITS + 3] * len(rules.panels)])
            save_truth(truth_folder(draft), screen, first)
            truth = replace(load_truth(truth_folder(draft)), rules=rules)
            anchors_of = partial(_fitted, Baselines(screen)) if kind else _anchors
            anchors = {
                panel: anchors_of(screen, panel, truth, step)
                for panel, step in zip(rules.panels, steps, strict=True)
            }
            settings = EvalConfig.from_dict(config.deciding())
            write_kit(kit_folder(draft), screen, rules, settings)
            groups = fixed or ({} if kind else thirds_by_strength(_effect_strength(truth, config)))
            rng = np.random.default_rng(DESIGN_SEED if kind else int(name, 16))
            if kind == "spectra":
                overall = within = intervals.reweight(len(rules.perturbations), rng)
            else:
                within = draw_resamples(rules, groups, rng)
                # Stratifying by measured effect strength would make the intervals too narrow.
                overall = within if fixed else draw_resamples(rules, {}, rng)
            key = _summary_key(truth, config)
            built = Reference(rules, settings, key, anchors, groups, bool(fixed), overall, within)
            store.save(draft, built)
    return folder


def is_whole(folder: Path) -> bool:
    """Tell whether every part of a Reference is there, and matches its checksum."""
    try:
        designed = bool(load_reference(folder).rules.splits)
        load_whole_truth(truth_folder(folder))
    except store.StoreError:
        return False
    return all((kit_folder(folder) / name).is_file() for name in kit.names_of_files(designed))


def _challenge_rules(screen: Screen, cells: int | None) -> Rules:
    rules = screen.rules
    sizes = [len(screen.groups[panel][p]) for panel, own in rules.panels.items() for p in own]
    cells = cells or (None if rules.splits else median_low(sizes))
    n_controls = {panel: len(groups[rules.control]) for panel, groups in screen.groups.items()}
    return with_limits(replace(rules, cells=cells), n_controls)


def _summary_key(truth: Truth, config: EvalConfig) -> str:
    """New answers beside the same controls, or a new threshold, leave it as it is."""
    digest, recipes = xxhash.xxh3_128(), []
    for panel in truth.rules.panels:
        controls = truth.panel(panel).controls
        recipes.append((controls.recipe, controls.index.n_cells))
        for array in (controls.tested, controls.means, controls.bulk.profiles, controls.index.keys):
            digest.update(array.data)
    own = [Recipe.of(config, logged) for logged in (False, True)]
    return store.key_of(truth.rules, recipes, own, digest.hexdigest(), ENGINE_VERSION)


def _fitted(
    baselines: Baselines, screen: Screen, panel: str, truth: Truth, progress: Progress
) -> Anchors:
    real, metrics = truth.summary(panel), available(screen.config.dialect)
    rows = {
        name: as_records(measure(Comparison(own, real, truth.rules.genes, screen.config), metrics))
        for name, own in baselines.of(truth.rules.splits[panel], real).items()
    }
    progress.reached(1)
    return Anchors(next(iter(rows.values())), [], np.empty(0), rows, {})


def _anchors(screen: Screen, panel: str, truth: Truth, progress: Progress) -> Anchors:
    metrics, real = available(screen.config.dialect), truth.panel(panel)
    first, second, *steps, last = progress.split([1.5, 1, *[1] * SPLITS, 1])
    summary, cells = real.summary, truth.rules.cells or 1

    def scored(entry: Summary) -> Array:
        return as_records(
            measure(Comparison(entry, summary, truth.rules.genes, screen.config), metrics)
        )

    baseline = scored(baseline_summary(screen, panel, real.controls, first, cells, SEED))
    cheap = trick_summaries(screen, panel, real.controls, cells, second)
    tricks = {name: scored(entry) for name, entry in cheap}
    del real, cheap  # the halves bring control indexes of their own
    replicates = [
        as_records(replicate_values(screen, panel, summary, metrics, seed, step))
        for seed, step in zip(split_seeds(SEED), steps, strict=True)
    ]
    ceiling = ceiling_values(screen, panel, metrics, SEED, last)
    return Anchors(baseline, replicates, as_records(ceiling), {}, tricks)


def as_records(values: Values) -> Array:
    return np.asarray(np.rec.fromarrays(list(values.values()), [(name, float) for name in values]))


def _effect_strength(truth: Truth, config: EvalConfig) -> dict[str, float]:
    distances = defaultdict(list)
    for panel, labels in truth.rules.panels.items():
        real = truth.summary(panel)
        pairs = Comparison(real, real, truth.rules.genes, config).pairs()
        for label, pair in zip(labels, pairs, strict=True):
            distances[label].append(distance_unbiased(pair))
    return {label: fmean(own) for label, own in distances.items()}


def draw_resamples(rules: Rules, subgroups: Subgroups, rng: np.random.Generator) -> Array:
    """Within subgroups. Labels with one target, such as a gene's guides, are drawn together."""
    stratum = {label: i for i, labels in enumerate(subgroups.values()) for label in labels}
    units: dict[tuple[int, str], int] = {}
    of_label = [
        units.setdefault((stratum.get(label, 0), rules.genes.aim_of(label) or label), len(units))
        for label in rules.perturbations
    ]
    return intervals.draw(np.array([own for own, _ in units]), rng)[:, of_label]

"""Scoring outside a challenge: a prediction, the baseline, or halves of the real cells."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path

import polars as pl

from scoring import store
from scoring.baseline import baseline_summary
from scoring.cache import fingerprint, kept
from scoring.config import EvalConfig
from scoring.datasets.sources import Source, open_source
from scoring.detables import DESource, SuppliedDE, as_frame
from scoring.errors import InputError, examples
from scoring.metrics.catalog import measure, reported
from scoring.metrics.comparison import Comparison
from scoring.metrics.metric import Values
from scoring.prediction import load_prediction, open_prediction
from scoring.progress import SILENT, Progress
from scoring.replicate import ceiling_values, replicate_values
from scoring.results import Results, by_context
from scoring.rules import Rules
from scoring.screen import Screen, open_screen
from scoring.summarise import Controls
from scoring.summary import Summary
from scoring.truth import Truth, measure_panel, open_truth, truth_key

#: Gives a panel's predicted Summary, from the panel's name and its real controls.
Summariser = Callable[[str, Controls, Progress], Summary]
#: Picks, from a panel's perturbations, those to work on.
Share = Callable[[list[str]], list[str]]


class Run:
    """The metrics and the tables from elsewhere that hold for all panels of one scoring."""

    def __init__(
        self, config: EvalConfig, de_pred: DESource | None = None, de_real: DESource | None = None
    ) -> None:
        self.config, self.metrics = config, reported(config)
        given = {"pred": de_pred, "real": de_real}
        self._supplied = {k: SuppliedDE(own, k) for k, own in given.items() if own is not None}
        self.tests = any(m.reads_de for m in self.metrics) and len(self._supplied) < 2

    def compare(self, rules: Rules, panel: str, pred: Summary, real: Summary) -> Comparison:
        sides = {"pred": pred, "real": real}
        for side, table in self._supplied.items():
            sides[side] = replace(sides[side], de=table.of_panel(panel, rules))
        return Comparison(sides["pred"], sides["real"], rules.genes, self.config)

    def results(self, rules: Rules, values: dict[str, Values], *notes: str) -> Results:
        return Results(rules, self.metrics, self.config.dialect, values, list(notes))


def score_prediction(
    pred: Source, real: Source, run: Run, progress: Progress = SILENT, write_de: bool = False
) -> Results:
    if write_de and not (run.config.outdir and any(metric.reads_de for metric in run.metrics)):
        raise InputError("Writing the DE tables takes an outdir, and a metric that reads them.")
    values: dict[str, Values] = {}
    tables: dict[str, dict[str, pl.DataFrame]] = {"pred": {}, "real": {}}

    def score(rules: Rules, panel: str, predicted: Summary, observed: Summary) -> None:
        both = run.compare(rules, panel, predicted, observed)
        values[panel] = measure(both, run.metrics)
        for side in tables if write_de else ():
            tables[side][panel] = as_frame(getattr(both, side), rules.genes)

    rules, notes = visit_panels(pred, real, run, score, progress)
    for side in tables if write_de else ():
        path = Path(str(run.config.outdir), f"de_{side}.parquet")
        by_context(rules, tables[side]).write_parquet(path, mkdir=True)
    return run.results(rules, values, *notes)


def visit_panels(
    pred: Source,
    real: Source,
    run: Run,
    visit: Callable[[Rules, str, Summary, Summary], None],
    progress: Progress = SILENT,
    share: Share = list,
) -> tuple[Rules, list[str]]:
    """Hand over each panel's predicted and real Summary in turn. Returns the rules and notes."""
    first, rest = progress.split([bool(run.config.cache_real), 1])
    with (
        open_truth(real, run.config, run.tests, first) as truth,
        _summariser(pred, real, truth, run, share) as (summarise, rules, notes),
    ):
        panels = rules.panels
        for panel, step in zip(panels, rest.split([*map(len, panels.values())]), strict=True):
            steps = step.split([not run.config.cache_real, 1])
            labels = share(panels[panel])
            known = truth.panel(panel, steps[0], labels)
            predicted, observed = summarise(panel, known.controls, steps[1]), known.summary
            del known  # frees the control index before the metrics take their memory
            visit(rules, panel, predicted.only(labels), observed.only(labels))
            del predicted, observed
    return rules, notes


@contextmanager
def _summariser(
    pred: Source, real: Source, truth: Truth, run: Run, share: Share
) -> Iterator[tuple[Summariser, Rules, list[str]]]:
    """Beside the notes come the rules, with only the perturbations that the prediction holds."""
    config, rules = run.config, truth.rules
    if config.cache_pred is None:
        with open_source(pred) as file, open_prediction(file, rules, config) as cells:

            def summarise(panel: str, controls: Controls, step: Progress) -> Summary:
                labels = share(cells.rules.panels[panel])
                return cells.summarise(panel, controls, run.tests, step, labels)

            yield summarise, cells.rules, cells.notes
        return

    def make(draft: Path) -> None:
        with open_source(pred) as file, open_prediction(file, rules, config) as cells:
            cells.save(draft, truth, SILENT)

    real_key = truth_key(fingerprint(real, config.cache_real or config.cache_pred), config)
    key = store.key_of(fingerprint(pred, config.cache_pred), real_key, config.mean_only)
    folder = Path(config.cache_pred, key)
    reading, summaries = kept(folder, lambda own: load_prediction(own, rules), make)
    held = replace(rules, panels={panel: own.perturbations for panel, own in summaries.items()})
    yield lambda panel, _controls, _step: summaries.pop(panel), held, reading.notes


def score_baseline(
    real: Source,
    run: Run,
    progress: Progress = SILENT,
    cells: int | None = None,
    seed: int = 0,
    tile: bool = False,
) -> Results:
    values = {}
    with _resampled(real, run.config) as screen:
        for panel, step in _panels(screen, progress):
            first, second = step.split([1, 1.5])
            known = measure_panel(screen, run.tests, panel, first)
            generic = baseline_summary(screen, panel, known.controls, second, cells, seed, tile)
            both = run.compare(screen.rules, panel, generic, known.summary)
            del known
            values[panel] = measure(both, run.metrics)
    return run.results(screen.rules, values)


def score_replicates(
    real: Source, run: Run, seeds: list[int], progress: Progress = SILENT
) -> dict[int, Results]:
    """By seed, one half of the real cells against the other."""
    values: dict[int, dict[str, Values]] = {seed: {} for seed in seeds}
    with _resampled(real, run.config) as screen:
        for panel, step in _panels(screen, progress):
            first, *steps = step.split([1] * (1 + len(seeds)))
            whole = measure_panel(
                screen, any(m.replicate for m in run.metrics), panel, first
            ).summary
            for seed, own in zip(seeds, steps, strict=True):
                values[seed][panel] = replicate_values(screen, panel, whole, run.metrics, seed, own)
    return {seed: run.results(screen.rules, own, *_unsplit(screen)) for seed, own in values.items()}


def score_ceiling(real: Source, run: Run, seed: int = 0, progress: Progress = SILENT) -> Results:
    with _resampled(real, run.config) as screen:
        values = {
            panel: ceiling_values(screen, panel, run.metrics, seed, step)
            for panel, step in _panels(screen, progress)
        }
    return run.results(screen.rules, values, *_unsplit(screen))


def _resampled(real: Source, config: EvalConfig) -> AbstractContextManager[Screen]:
    if config.design.kind:
        raise InputError(
            "This preset has no generic baseline, replicate or ceiling. Its own baselines are "
            "fitted when a challenge is created."
        )
    return open_screen(real, config, resampled=True)


def _panels(screen: Screen, progress: Progress) -> Iterator[tuple[str, Progress]]:
    return zip(screen.rules.panels, progress.split([1] * len(screen.rules.panels)), strict=True)


def _unsplit(screen: Screen) -> list[str]:
    thin = {p for own in screen.groups.values() for p, rows in own.items() if len(rows) < 2}
    return [f"With one cell, {examples(sorted(thin))} could not be halved."] if thin else []

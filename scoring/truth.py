"""The real side of a comparison: per panel, the control index and the real Summary."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from scoring import store
from scoring.cache import fingerprint, kept
from scoring.checks.values import refuse_empty
from scoring.config import ENGINE_VERSION, EvalConfig
from scoring.datasets.sources import Source
from scoring.designs.markers import marker_genes
from scoring.designs.screens import open_designed
from scoring.progress import SILENT, Progress
from scoring.rules import Rules
from scoring.screen import Screen
from scoring.summarise import Controls, measure_controls, summarise
from scoring.summary import Summary


@dataclass(frozen=True)
class RealPanel:
    controls: Controls
    summary: Summary


@dataclass(frozen=True)
class Truth:
    rules: Rules
    _fetch: Callable[[str, Progress, list[str] | None], RealPanel]
    #: A panel's Summary alone.
    summary: Callable[[str], Summary]

    def panel(
        self, name: str, progress: Progress = SILENT, labels: list[str] | None = None
    ) -> RealPanel:
        """With at least these `labels`. Panels are large, so none is kept."""
        return self._fetch(name, progress, labels)


def measure_panel(
    screen: Screen, tests: bool, name: str, progress: Progress, labels: list[str] | None = None
) -> RealPanel:
    groups = {label: screen.groups[name][label] for label in labels or screen.rules.panels[name]}
    control_rows = screen.groups[name][screen.rules.control]
    first, second = progress.split([len(control_rows), sum(map(len, groups.values()))])
    controls = measure_controls(screen.cells, control_rows, screen.recipe(tests), first)
    summary = summarise(screen.cells, groups, controls, second)
    refuse_empty(summary)
    if screen.config.design.kind == "gears":
        summary = replace(summary, markers=marker_genes(screen, name, list(groups)))
    return RealPanel(controls, summary)


def save_truth(folder: Path, screen: Screen, progress: Progress) -> None:
    """Genes are always tested, so that what is saved serves any metric."""
    store.save(folder, screen.rules)
    steps = progress.split([1] * len(screen.rules.panels))
    for number, (name, step) in enumerate(zip(screen.rules.panels, steps, strict=True)):
        store.save(folder / f"panel-{number}", measure_panel(screen, True, name, step))


def load_truth(folder: Path) -> Truth:
    rules = store.load(folder, Rules)
    folders = {name: folder / f"panel-{number}" for number, name in enumerate(rules.panels)}
    return Truth(
        rules,
        lambda name, *_: store.load(folders[name], RealPanel),
        lambda name: store.load(folders[name], Summary, field="summary"),
    )


def truth_key(real_hash: str, config: EvalConfig) -> str:
    return store.key_of(real_hash, config.deciding(), ENGINE_VERSION)


@contextmanager
def open_truth(
    real: Source, config: EvalConfig, tests: bool, progress: Progress = SILENT
) -> Iterator[Truth]:
    """It is kept in `cache_real`, if that is set."""
    if config.cache_real is None:
        with open_designed(real, config) as screen:
            fetch = partial(measure_panel, screen, tests)
            yield Truth(screen.rules, fetch, lambda name: fetch(name, SILENT).summary)
        return

    def make(draft: Path) -> None:
        with open_designed(real, config) as screen:
            save_truth(draft, screen, progress)

    key = truth_key(fingerprint(real, config.cache_real), config)
    yield kept(Path(config.cache_real, key), load_whole_truth, make)


def load_whole_truth(folder: Path) -> Truth:
    truth = load_truth(folder)
    for name in truth.rules.panels:
        truth.panel(name)
    return truth

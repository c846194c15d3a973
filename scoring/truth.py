"""The real side of a comparison: per panel, the control index and the real Summary."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from scoring import store
from scoring.checks.counts import refuse_empty
from scoring.config import ENGINE_VERSION, EvalConfig
from scoring.errors import InputError
from scoring.progress import SILENT, Progress
from scoring.rules import Rules
from scoring.screen import Screen, open_screen
from scoring.summarise import Controls, measure_controls, summarise
from scoring.summary import Summary


@dataclass(frozen=True)
class RealPanel:
    controls: Controls
    summary: Summary


@dataclass(frozen=True)
class Truth:
    rules: Rules
    config: EvalConfig
    #: Panels are large, so each is fetched when it is needed and not kept.
    panel: Callable[[str], RealPanel]


@dataclass(frozen=True)
class _Header:
    rules: Rules
    config: EvalConfig


def measure_panel(
    screen: Screen, name: str, config: EvalConfig, progress: Progress = SILENT
) -> RealPanel:
    groups = {label: screen.groups[name][label] for label in screen.rules.panels[name]}
    control_rows = screen.groups[name][config.control]
    first, second = progress.split([len(control_rows), sum(map(len, groups.values()))])
    controls = measure_controls(screen.cells, control_rows, config, first)
    if not controls.bulk.totals[0]:
        raise InputError(f"Every value is zero in the control cells, {config.control!r}.")
    summary = summarise(screen.cells, groups, controls, config, second)
    refuse_empty(summary)
    return RealPanel(controls, summary)


def save_truth(folder: Path, screen: Screen, config: EvalConfig, progress: Progress) -> None:
    store.save(folder, _Header(screen.rules, config))
    steps = progress.split([1] * len(screen.rules.panels))
    for number, (name, step) in enumerate(zip(screen.rules.panels, steps, strict=True)):
        store.save(folder / f"panel-{number}", measure_panel(screen, name, config, step))


def load_truth(folder: Path) -> Truth:
    header = store.load(folder, _Header)
    folders = {name: folder / f"panel-{number}" for number, name in enumerate(header.rules.panels)}
    return Truth(header.rules, header.config, lambda name: store.load(folders[name], RealPanel))


@contextmanager
def open_truth(
    path: Path, config: EvalConfig, cache: Path | None = None, progress: Progress = SILENT
) -> Iterator[Truth]:
    """The truth of a real file, kept in the folder `cache` if one is given."""
    if cache is None:
        with open_screen(path, config) as screen:
            yield Truth(screen.rules, config, lambda name: measure_panel(screen, name, config))
        return
    folder = cache / store.key_of(_remembered_sha256(path, cache), config, ENGINE_VERSION)
    if not _is_intact(folder):
        store.discard(folder)
        with open_screen(path, config) as screen, store.publishing(folder) as draft:
            save_truth(draft, screen, config, progress)
    yield load_truth(folder)


def _is_intact(folder: Path) -> bool:
    try:
        truth = load_truth(folder)
        for name in truth.rules.panels:
            truth.panel(name)
    except store.StoreError:
        return False
    return True


def _remembered_sha256(path: Path, cache: Path) -> str:
    """Any write to a file moves its ctime, so a cache hit need not read it again."""
    stat = path.stat()
    identity = (stat.st_dev, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    note = cache / "hashes" / store.key_of(str(path.resolve()), identity)
    if not note.exists() or len(note.read_bytes()) != 64:
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(store.sha256_of(path))
    return note.read_text()

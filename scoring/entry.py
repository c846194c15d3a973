"""Score one entry of a challenge against its Reference. No real cell is read."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

import numpy as np

from scoring import store
from scoring.config import ENGINE_VERSION
from scoring.metrics.catalog import measure
from scoring.metrics.comparison import Comparison
from scoring.metrics.metric import Values
from scoring.prediction import open_prediction
from scoring.progress import SILENT, Progress
from scoring.reference import Reference, load_reference, truth_folder
from scoring.report import Report, build_report
from scoring.summary import Summary
from scoring.truth import Truth, load_truth


class Job(TypedDict):
    """Paths are strings, so that a job can travel as JSON."""

    upload: str
    reference: str
    #: A folder for this upload's Summaries.
    summaries: str
    ranked: list[str]


class Result(TypedDict):
    report: Report
    #: The overall score in each resample; None where it is undefined.
    draws: list[float | None]
    #: By panel, metric and perturbation. They give answers away, and are never public.
    values: dict[str, dict[str, dict[str, float]]]
    notes: list[str]


@dataclass(frozen=True)
class _Notes:
    notes: list[str]


def score_entry(job: Job, progress: Progress = SILENT) -> Result:
    """The upload is opened only if no Summary of it is stored for these controls and rules."""
    reference = load_reference(Path(job["reference"]))
    truth = load_truth(truth_folder(Path(job["reference"])))
    key = store.key_of(reference.truth_key, reference.rules.cells, ENGINE_VERSION)
    folder = Path(job["summaries"], key)
    try:
        notes, values = _measure_stored(folder, truth)
    except store.StoreError:
        store.discard(folder)
        _store_summaries(Path(job["upload"]), folder, reference, truth, progress)
        notes, values = _measure_stored(folder, truth)
    report, draws = build_report(reference, values, job["ranked"])
    return Result(
        report=report,
        draws=[float(draw) if np.isfinite(draw) else None for draw in draws],
        values={
            panel: {name: _defined(labels, own) for name, own in values[panel].items()}
            for panel, labels in reference.rules.panels.items()
        },
        notes=notes,
    )


def _store_summaries(
    upload: Path, folder: Path, reference: Reference, truth: Truth, progress: Progress
) -> None:
    panels = reference.rules.panels
    steps = progress.split([len(labels) for labels in panels.values()])
    with open_prediction(upload, reference.rules) as prediction, store.publishing(folder) as draft:
        store.save(draft, _Notes(prediction.notes))
        for number, (panel, step) in enumerate(zip(panels, steps, strict=True)):
            summary = prediction.summarise(panel, truth.panel(panel), truth, step)
            store.save(draft / f"panel-{number}", summary)
            del summary


def _measure_stored(folder: Path, truth: Truth) -> tuple[list[str], dict[str, Values]]:
    notes, values = store.load(folder, _Notes).notes, {}
    for number, panel in enumerate(truth.rules.panels):
        pred, real = store.load(folder / f"panel-{number}", Summary), truth.panel(panel).summary
        values[panel] = measure(Comparison(pred, real, truth.rules.genes, truth.config))
    return notes, values


def _defined(labels: list[str], values: np.ndarray) -> dict[str, float]:
    return {p: float(v) for p, v in zip(labels, values, strict=True) if np.isfinite(v)}

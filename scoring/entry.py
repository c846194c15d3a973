"""Score one entry of a challenge against its Reference. No real cell is read."""

from dataclasses import replace
from pathlib import Path
from typing import TypedDict

import numpy as np

from scoring import store
from scoring.cache import kept
from scoring.config import ENGINE_VERSION
from scoring.errors import InputError
from scoring.h5ad.file import open_h5ad
from scoring.metrics.catalog import measure
from scoring.metrics.comparison import Comparison
from scoring.prediction import load_prediction, open_prediction
from scoring.progress import SILENT, Progress
from scoring.ranking import Ranking
from scoring.reference import load_reference, truth_folder
from scoring.report import Report, build_report
from scoring.truth import load_truth


class Job(TypedDict):
    """Paths are strings, so that a job can travel as JSON."""

    upload: str
    reference: str
    #: A folder for this upload's Summaries.
    summaries: str
    mean_only: bool
    preset: str
    ranked: list[str]
    shown: list[str]


class Result(TypedDict):
    report: Report
    #: The overall score in each resample; None where it is undefined.
    draws: list[float | None]
    #: By panel, metric and perturbation. They give answers away, and are never public.
    values: dict[str, dict[str, dict[str, float]]]
    notes: list[str]


def score_entry(job: Job, progress: Progress = SILENT) -> Result:
    """The upload is opened only if no Summary of it is stored for these controls and rules."""
    reference = load_reference(Path(job["reference"]))
    rules, config = reference.rules, replace(reference.config, mean_only=job["mean_only"])
    truth = load_truth(truth_folder(Path(job["reference"])))
    ranking = Ranking(job["preset"], job["ranked"], job["shown"])

    def summarise(draft: Path) -> None:
        with open_h5ad(Path(job["upload"])) as file, open_prediction(file, rules, config) as cells:
            cells.save(draft, truth, progress)

    folder = Path(job["summaries"], store.key_of(reference.truth_key, rules.cells, ENGINE_VERSION))
    notes, summaries = kept(folder, lambda own: load_prediction(own, rules), summarise)
    values, cells = {}, np.concatenate([own.bulks.cells for own in summaries.values()])
    for panel in rules.panels:
        pred, real = summaries.pop(panel), truth.panel(panel).summary
        values[panel] = measure(Comparison(pred, real, rules.genes, config), ranking.metrics)
    report, draws = build_report(reference, values, ranking)
    if not report["overall"]["metrics"][ranking.ranked[0]]["applicable"]:
        title = ranking.metrics[0].title
        raise InputError(f"This challenge ranks on {title}, which takes cells, not means alone.")
    report["overall"]["cells"] = [int(cells.min()), int(cells.max())]
    return Result(
        report=report,
        draws=[float(draw) if np.isfinite(draw) else None for draw in draws],
        values={
            panel: {name: _defined(labels, own) for name, own in values[panel].items()}
            for panel, labels in rules.panels.items()
        },
        notes=notes,
    )


def _defined(labels: list[str], values: np.ndarray) -> dict[str, float]:
    return {p: float(v) for p, v in zip(labels, values, strict=True) if np.isfinite(v)}

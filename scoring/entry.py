"""Score one entry of a challenge against its Reference. No real cell is read."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypedDict

import numpy as np

from scoring.cache import kept
from scoring.diagnostics import Diagnosis
from scoring.errors import InputError, mending
from scoring.h5ad.file import open_h5ad
from scoring.measured import Measured, as_lists, as_values
from scoring.metrics.catalog import measure
from scoring.metrics.comparison import Comparison
from scoring.metrics.metric import Metric
from scoring.prediction import load_prediction, open_prediction
from scoring.progress import SILENT, Progress
from scoring.ranking import Ranking
from scoring.reference import Reference, load_reference, truth_folder
from scoring.report import View, build_report
from scoring.truth import load_truth


class Job(TypedDict):
    """Paths are strings, so that a job can travel as JSON."""

    upload: str
    reference: str
    #: A folder for this upload's Summaries.
    summaries: str
    #: What an earlier scoring against this Reference found, if there was one.
    known: Measured | None
    mean_only: bool
    device: str
    preset: str
    ranked: list[str]
    shown: list[str]


class Result(TypedDict):
    #: The whole, then each panel and each subgroup.
    views: list[View]
    #: For each view, its score in each resample; None where that is undefined.
    draws: list[list[float | None]]
    measured: Measured
    #: Whether the upload had to be opened.
    opened: bool


def score_entry(
    job: Job, progress: Progress = SILENT, before_opening: Callable[[], None] = lambda: None
) -> Result:
    """Score an upload. `before_opening` is called if its file has to be read.

    Values that are known are not measured again, nor is a Summary that is stored made again.
    """
    reference = load_reference(Path(job["reference"]))
    ranking = Ranking(job["preset"], job["ranked"], job["shown"])
    measured, opened = job["known"], False
    have = set(next(iter(measured["values"].values()))) if measured else set()
    lacking = [metric for metric in ranking.metrics if not have.issuperset(metric.inputs)]
    if lacking or measured is None:
        measured, opened = _measure(job, reference, lacking, progress, before_opening)
    views, draws = build_report(reference, as_values(measured), ranking)
    if not views[0]["metrics"][ranking.ranked[0]]["applicable"]:
        title = ranking.metrics[0].title
        raise InputError(f"This challenge ranks on {title}, which takes cells, not means alone.")
    if views[0]["score"] is None:
        raise InputError("The values are so extreme that no score can be computed from them.")
    views[0]["cells"] = measured["cells"]
    return Result(views=views, draws=list(map(as_lists, draws)), measured=measured, opened=opened)


def _measure(
    job: Job,
    reference: Reference,
    metrics: list[Metric],
    progress: Progress,
    before_opening: Callable[[], None],
) -> tuple[Measured, bool]:
    rules, known, opened = reference.rules, job["known"], []
    config = replace(reference.config, mean_only=job["mean_only"]).changed(
        {"device": job["device"]}
    )
    truth = load_truth(truth_folder(Path(job["reference"])))

    def summarise(draft: Path) -> None:
        before_opening()
        opened.append(True)
        with (
            mending(),
            open_h5ad(Path(job["upload"]), max_bytes=rules.max_bytes) as file,
            open_prediction(file, rules, config) as cells,
        ):
            cells.save(draft, truth, progress)

    folder = Path(job["summaries"], reference.summary_key)
    reading, summaries = kept(folder, lambda own: load_prediction(own, rules), summarise)
    cells = np.concatenate([own.bulks.cells for own in summaries.values()])
    values, diagnosis = {}, Diagnosis()
    for panel in rules.panels:
        both = Comparison(summaries.pop(panel), truth.summary(panel), rules.genes, config)
        values[panel] = known["values"][panel] if known else {}
        values[panel] |= {name: as_lists(own) for name, own in measure(both, metrics).items()}
        if not known:
            diagnosis.add(both)
    return Measured(
        values=values,
        cells=[int(cells.min()), int(cells.max())],
        notes=reading.notes,
        findings=known["findings"] if known else diagnosis.findings(),
        device=reading.device,
    ), bool(opened)

"""What is kept for good of an entry, when its file and its Summaries are gone."""

import math
from typing import TypedDict

import numpy as np

from scoring.arrays import Floats
from scoring.metrics.metric import Values


class Measured(TypedDict):
    #: By panel and metric, in the order of the panel's perturbations; None where undefined. They
    #: give answers away, and are public only where a phase says so.
    values: dict[str, dict[str, list[float | None]]]
    #: Its fewest and most cells for a perturbation.
    cells: list[int]
    #: What was put right or passed over in reading the file.
    notes: list[str]
    #: Signs that its cells are unlike real ones. They rest on the answers.
    findings: list[str]
    device: str


def as_lists(values: Floats) -> list[float | None]:
    return [value if math.isfinite(value) else None for value in values.tolist()]


def as_values(measured: Measured) -> dict[str, Values]:
    return {
        panel: {name: np.array(own, float) for name, own in metrics.items()}
        for panel, metrics in measured["values"].items()
    }

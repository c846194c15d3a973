"""The SPECTRA plot: error against sparsification, for some entries and the reference rows."""

import math
from collections.abc import Mapping
from typing import Any

from leaderboard.boards.forest import public
from leaderboard.challenges.models import ScoringVersion
from scoring.designs.auspc import Curve
from scoring.report import View, split_errors

#: The colours that a plot has for entries.
MOST_ENTRIES = 6


def curves(version: ScoringVersion, entries: list[tuple[str, View]]) -> dict[str, Any] | None:
    """Of the ranked metric, if it is an area."""
    metric, reference = version.metrics[0], version.reference
    if not metric.area_name:
        return None
    splits, anchors = reference.rules.splits, reference.anchors

    def series(name: str, by_split: Mapping[str, float]) -> dict[str, Any]:
        curve = Curve.of(by_split, splits)
        errors = [None if math.isnan(error) else error for error in curve.errors]
        return {"name": name, "means": public(curve.means), "errors": public(errors)}

    shown = [
        (name, view["metrics"][metric.name]["by_split"] or {})
        for name, view in entries[:MOST_ENTRIES]
    ]
    references = [
        series(
            name, split_errors(metric, {split: own.others[name] for split, own in anchors.items()})
        )
        for name in version.reference_rows
    ]
    levels = sorted({split.level for split in splits.values()})
    alone = shown[0][1] if len(entries) == 1 else {}
    return {
        "kind": "curves",
        "title": "Error against sparsification",
        "levels": levels,
        "entries": [series(name, own) for name, own in shown],
        "references": references,
        "splits": [
            {
                "name": name,
                "level": split.level,
                "train": len(split.train),
                "test": len(split.test),
                "similarity": public(split.similarity),
                "error": public(alone.get(name)),
            }
            for name, split in splits.items()
        ],
    }

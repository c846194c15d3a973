"""Partial Summaries, each of a share of the perturbations, and their merging."""

import os
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from scoring import store
from scoring.config import ENGINE_VERSION, EvalConfig
from scoring.errors import InputError, counted, examples
from scoring.local import Run
from scoring.metrics.catalog import measure
from scoring.results import aggregate_metrics
from scoring.rules import Rules
from scoring.summary import Summary


@dataclass(frozen=True)
class Origin:
    """What all the partials of one scoring have in common."""

    rules: Rules
    config: EvalConfig
    pred_hash: str
    real_hash: str
    engine_version: int = ENGINE_VERSION

    def described(self) -> dict[str, object]:
        return self.config.deciding() | {
            "metrics": self.config.metrics,
            "mean_only": self.config.mean_only,
            "the predicted cells": self.pred_hash,
            "the real cells": self.real_hash,
            "the version of Cellboard": self.engine_version,
        }


@dataclass(frozen=True)
class Partial:
    origin: Origin
    #: By panel.
    pred: dict[str, Summary]
    real: dict[str, Summary]

    def save(self, parent: Path, fraction: int, index: int) -> None:
        """Doing a share again replaces it. One of another origin is kept, for a merge to refuse."""
        folder = parent / f"part-{index}-of-{fraction}-{store.key_of(self.origin.described())[:8]}"
        with store.publishing(folder) as draft:
            store.save(draft, self)
            store.discard(folder)


def aggregate_partials(folder: str | os.PathLike[str]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows and the aggregates that scoring everything at once would give."""
    partials = _load(Path(folder))
    rules, config = partials[0].origin.rules, partials[0].origin.config
    run, values = Run(config), {}
    for panel, labels in rules.panels.items():
        _check_cover(labels, [partial.pred[panel] for partial in partials])
        pred = _joined([partial.pred[panel] for partial in partials], config)
        real = _joined([partial.real[panel] for partial in partials], config)
        values[panel] = measure(run.compare(rules, panel, pred, real), run.metrics)
    rows = run.results(rules, values).rows()
    return rows, aggregate_metrics(rows, metrics=[metric.name for metric in run.metrics])


def _load(folder: Path) -> list[Partial]:
    paths = sorted(folder.glob("part-*"))
    try:
        partials = [store.load(path, Partial) for path in paths]
    except store.StoreError as error:
        raise InputError(f"{error}. Score that share again.") from error
    if not partials:
        raise InputError(f"There are no partials in {folder}.")
    first = partials[0].origin.described()
    for path, partial in zip(paths, partials, strict=True):
        if differing := [k for k, own in partial.origin.described().items() if own != first[k]]:
            raise InputError(
                f"The partials are mixed: {paths[0].name} and {path.name} differ in "
                f"{', '.join(differing)}. Give each scoring a folder of its own."
            )
    return partials


def _check_cover(labels: list[str], shares: list[Summary]) -> None:
    times = Counter(label for share in shares for label in share.perturbations)
    if twice := [label for label in labels if times[label] > 1]:
        raise InputError(
            f"The partials overlap in {counted(len(twice), 'perturbation')}: {examples(twice)}. "
            "Make them all with the same fraction."
        )
    if missing := [label for label in labels if not times[label]]:
        raise InputError(
            f"The partials leave a gap of {counted(len(missing), 'perturbation')}: "
            f"{examples(missing)}. Score every index."
        )


def _joined(shares: list[Summary], config: EvalConfig) -> Summary:
    whole = Summary.joined(shares)
    if config.de.fdr_scope == "global":
        return replace(whole, de=whole.de.adjusted_as_one())
    return whole

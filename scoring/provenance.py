"""What a table of results was made from, so that tables of different things are never paired."""

import json
from pathlib import Path
from typing import Any

from scoring.cache import fingerprint
from scoring.config import ENGINE_VERSION, EvalConfig
from scoring.errors import InputError
from scoring.results import Results


def write_stamp(
    path: Path,
    results: Results,
    config: EvalConfig,
    real: Path,
    de_real: Path | None = None,
    **more: object,
) -> None:
    must_match = config.deciding() | {
        "pert_col": results.rules.pert_col,
        "context_col": results.rules.context_col,
        "real_cells": fingerprint(real, config.cache_real),
        "real_de_table": de_real and fingerprint(de_real, None),
        "engine_version": ENGINE_VERSION,
    }
    del must_match["allow_fractional_counts"]  # the baseline is exempt from that check anyway
    metrics = [metric.label(config.dialect) for metric in results.metrics]
    stamp = {**more, "metrics": metrics, "notes": results.notes, "must_match": must_match}
    path.write_text(json.dumps(stamp, indent=2) + "\n")


def read_stamp(path: Path) -> dict[str, Any]:
    """Empty if there is none, or if another program wrote it."""
    try:
        stamp = json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from None
    return stamp if isinstance(stamp, dict) and "must_match" in stamp else {}


def differences(ours: dict[str, Any], theirs: dict[str, Any]) -> list[str]:
    a, b = ours["must_match"], theirs["must_match"]
    return [name for name in a | b if a.get(name) != b.get(name)]

"""What a job does with files. Orders and results are JSON, and nothing here imports Django."""

import logging
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from leaderboard.checksum import checksum_of
from scoring import store
from scoring.build import build_reference
from scoring.config import EvalConfig
from scoring.devices import checked_device
from scoring.entry import score_entry
from scoring.errors import InputError
from scoring.files import sync
from scoring.holdout.division import divide
from scoring.holdout.plan import Plan
from scoring.holdout.survey import survey
from scoring.progress import Progress

logger = logging.getLogger(__name__)

Order = dict[str, Any]


def attempt(order: Order, report: Callable[[float], None]) -> dict[str, Any]:
    """The outcome of a job, under one of the keys that `isolation.Outcome` lists."""
    try:
        return {"result": _TASKS[order["task"]](order, Progress(report))}
    except InputError as error:
        return {"refused": [problem.replace("\0", "") for problem in error.problems]}
    except OSError as error:
        logger.exception("A job met an error of the system")
        return {"retry": f"the server's system reported '{error.strerror or 'an error'}'"}
    except Exception:
        logger.exception("A job met an error")
        return {"retry": "the scorer met an error"}


def _score(order: Any, progress: Progress) -> object:
    if order["from_file"]:
        store.discard(Path(order["summaries"]))
    return score_entry(order, progress)


def _survey(order: Order, _progress: Progress) -> object:
    path = Path(order["path"])
    if order["source"]:
        survey(Path(order["source"]))  # before the long copy
        shutil.copyfile(order["source"], path)
    return _described(path, order["checksum"])


def _divide(order: Order, progress: Progress) -> object:
    folder = Path(order["folder"])
    folder.mkdir()
    division = divide(Path(order["path"]), Plan(**order["plan"]), folder, progress)
    files = {name: _described(folder / f"{name}.h5ad") for name in division["sets"]}
    return {"division": division, "files": files}


def _build(order: Order, progress: Progress) -> object:
    return build_reference(
        Path(order["path"]),
        order["checksum"],
        EvalConfig.from_dict(order["config"] | {"device": order["device"]}),
        Path(order["references"]),
        order["cells"],
        order["subgroups"] and Path(order["subgroups"]),
        progress,
    ).name


def _described(path: Path, checksum: str = "") -> dict[str, object]:
    sync(path)
    size = path.stat().st_size
    return {"survey": survey(path), "size": size, "checksum": checksum or checksum_of(path)}


def _device(order: Order, _progress: Progress) -> object:
    return checked_device(order["device"])


_TASKS = {"score": _score, "survey": _survey, "divide": _divide, "build": _build, "device": _device}

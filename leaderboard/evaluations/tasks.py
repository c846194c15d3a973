"""What a job does with files. Orders and results are JSON, and nothing here imports Django."""

import logging
import shutil
from collections.abc import Callable
from functools import cache, partial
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


class _DamagedError(Exception):
    """A stored file is not what it was when it arrived."""


def attempt(order: Order, report: Callable[[float], None]) -> dict[str, Any]:
    """The outcome of a job, under one of the keys that `isolation.Outcome` lists."""
    try:
        return {"result": _TASKS[order["task"]](order, Progress(report))}
    except InputError as error:
        return {"refused": [problem.replace("\0", "") for problem in error.problems]}
    except _DamagedError as error:
        return {"failed": str(error)}
    except store.StoreError:  # a Summary that cannot be read is made again, so it is no Summary
        logger.exception("A job could not read its Reference")
        return {"lost_reference": "the phase's reference is missing or damaged"}
    except OSError as error:
        logger.exception("A job met an error of the system")
        return {"retry": f"the server's system reported '{error.strerror or 'an error'}'"}
    except Exception:
        logger.exception("A job met an error")
        return {"retry": "the scorer met an error"}


def _score(order: Any, progress: Progress) -> object:
    verify = cache(partial(_verify, Path(order["upload"]), order["checksum"]))
    if order["from_file"]:
        verify()  # before its Summaries go, which may be all that is left of it
        store.discard(Path(order["summaries"]))
    return score_entry(order, progress, before_opening=verify)


def _verify(path: Path, checksum: str) -> None:
    if checksum and checksum_of(path) != checksum:
        raise _DamagedError(
            "The server's copy of this file is damaged: it no longer has the checksum that it "
            "arrived with. The organisers can put it back from a backup, and try again."
        )


def _survey(order: Order, _progress: Progress) -> object:
    path = Path(order["path"])
    if order["source"]:
        survey(Path(order["source"]))  # before the long copy
        shutil.copyfile(order["source"], path)
    return _described(path, order["checksum"])


def _divide(order: Order, progress: Progress) -> object:
    folder = Path(order["folder"])
    folder.mkdir()
    _verify(Path(order["path"]), order["checksum"])
    division = divide(Path(order["path"]), Plan(**order["plan"]), folder, progress)
    files = {name: _described(folder / f"{name}.h5ad") for name in division["sets"]}
    return {"division": division, "files": files}


def _build(order: Order, progress: Progress) -> object:
    _verify(Path(order["path"]), order["checksum"])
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

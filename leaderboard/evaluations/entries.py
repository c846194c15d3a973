"""An Evaluation as an order for a worker's child, and its result as rows."""

from datetime import timedelta
from typing import TYPE_CHECKING, Any

import numpy as np
from django.utils import timezone

from leaderboard.evaluations import queue
from leaderboard.evaluations.models import Evaluation, Part, Result, State
from leaderboard.submissions.models import Upload

if TYPE_CHECKING:
    from scoring import entry

_LATELY = timedelta(minutes=10)


def order_of(evaluation: Evaluation) -> dict[str, Any] | str:
    """Or why there can be none."""
    submission, version = evaluation.submission, evaluation.version
    earlier = Result.objects.filter(
        evaluation__submission=submission,
        evaluation__version__reference_key=version.reference_key,
    )
    known = None if evaluation.from_file else earlier.values_list("measured", flat=True).last()
    have = set(next(iter(known["values"].values()))) if known else set()
    if submission.purged and not all(have.issuperset(m.inputs) for m in version.metrics):
        return "Its file is no longer kept."
    return {
        "task": "score",
        "upload": str(submission.path),
        "checksum": "" if _has_just_arrived(evaluation) else submission.checksum,
        "summaries": str(submission.summaries_folder),
        "reference": str(version.reference_folder),
        "known": known,
        "from_file": evaluation.from_file,
        "mean_only": submission.mean_only,
        **vars(version.ranking),
    }


def _has_just_arrived(evaluation: Evaluation) -> bool:
    """Tell whether its file was hashed so lately, on arrival, that it need not be again."""
    submission = evaluation.submission
    if evaluation.from_file or Result.objects.filter(evaluation__submission=submission).exists():
        return False
    upload = Upload.objects.filter(key=submission.key, touched__gt=timezone.now() - _LATELY).first()
    try:
        return upload is not None and submission.path.stat().st_mtime <= upload.touched.timestamp()
    except FileNotFoundError:
        return False


def record(evaluation: Evaluation, scored: "entry.Result") -> None:
    """The caller holds the challenge's lock, and has seen that the claim still holds."""
    measured = scored["measured"]
    result = Result.objects.create(
        evaluation=evaluation,
        device=measured["device"],
        findings=measured["findings"],
        measured=measured,
    )
    Part.objects.bulk_create(
        Part(result=result, scope=scope, view=view, draws=np.array(draws, "<f8").tobytes())
        for scope, (view, draws) in enumerate(zip(scored["views"], scored["draws"], strict=True))
    )
    found = {"result": result, "score": scored["views"][0]["score"], "notes": measured["notes"]}
    queue.end(evaluation, queue.held(evaluation), State.SCORED, from_file=False, **found)

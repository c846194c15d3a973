"""Disk use, and the expiry of files. Values per perturbation, and reports, are kept for good."""

import shutil
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.db.models import Sum
from django.utils import timezone

from leaderboard import datadir
from leaderboard.challenges.models import Challenge, Phase, ScoringVersion
from leaderboard.evaluations.models import UNFINISHED
from leaderboard.submissions.counting import counting_entries
from leaderboard.submissions.models import Submission
from scoring import store


def disk_use(challenge: Challenge) -> dict[str, int]:
    kept = Submission.objects.filter(phase__challenge=challenge, purged=False)
    built = ScoringVersion.objects.filter(phase__challenge=challenge).exclude(reference_key="")
    uploading = challenge.uploads.filter(finished=False)
    return {
        "Entries": kept.aggregate(size=Sum("size", default=0))["size"],
        "Their Summaries": sum(datadir.size_of(own.summaries_folder) for own in kept.only("key")),
        "Uploads under way": uploading.aggregate(size=Sum("size", default=0))["size"],
        "Screens": challenge.screens.aggregate(size=Sum("size", default=0))["size"],
        "References": sum(map(datadir.size_of, {own.reference_folder for own in built})),
        "Free on the disk": shutil.disk_usage(settings.DATA_DIR).free,
    }


def purge_expired() -> None:
    for phase in Phase.objects.exclude(challenge__keep_days=None).exclude(current=None):
        with phase.challenge.held():
            expired = _expired(phase.afresh())
            phase.submissions.filter(pk__in=[own.pk for own in expired]).update(purged=True)
        for submission in expired:
            submission.path.unlink(missing_ok=True)
            store.discard(submission.summaries_folder)


def _expired(phase: Phase) -> list[Submission]:
    """Not those that count or may yet, and none while a rescore could still want them."""
    if phase.pending or phase.challenge.keep_days is None:
        return []
    before = timezone.now() - timedelta(days=phase.challenge.keep_days)
    old = phase.submissions.filter(purged=False, created__lt=before)
    old = old.exclude(evaluations__state__in=UNFINISHED)
    if not old.exists():
        return []
    counting = {own.submission for own in counting_entries(phase, phase.version)}
    return [submission for submission in old if submission.pk not in counting]


def clear_scratch() -> None:
    """What a killed worker left behind, and is too old to belong to any job."""
    root, before = Path(settings.DATA_DIR), time.time() - 2 * settings.JOB_SECONDS - 3600
    for pattern in ("tmp/*", "references/.draft-*", "summaries/*/.draft-*"):
        for path in root.glob(pattern):
            with suppress(FileNotFoundError):
                if path.stat().st_mtime < before:
                    store.discard(path) if path.is_dir() else path.unlink()

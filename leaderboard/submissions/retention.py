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
from leaderboard.evaluations.models import UNFINISHED, Preparation, State
from leaderboard.submissions.counting import counting_entries
from leaderboard.submissions.models import Submission
from scoring import store

#: A form stores its tables a moment before the database names them.
_TABLE_SECONDS = 600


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
            submission.delete_files()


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


def clear_leftovers() -> None:
    """Delete what a kill, a cancelled entry or a discarded rescore left behind.

    Folders are listed before the database is read, so nothing that is made meanwhile is lost. An
    upload or a screen that the database does not know is never deleted.
    """
    root = Path(settings.DATA_DIR)
    entries = {path.name for name in ("uploads", "summaries") for path in (root / name).iterdir()}
    summaries = list(root.glob("summaries/*/[!.]*"))
    references, tables = list(root.glob("references/[!.]*")), list(root.glob("tables/*"))

    for submission in Submission.objects.filter(purged=True).only("key"):
        if str(submission.key) in entries:
            submission.delete_files()
    built = ScoringVersion.objects.exclude(reference_key="")
    versions = {version.reference_key: version for version in built}
    unused = [folder for folder in references if folder.name not in versions]
    if all(version.has_reference for version in versions.values()):
        summary_keys = {version.reference.summary_key for version in versions.values()}
        unused += [folder for folder in summaries if folder.name not in summary_keys]
    in_use, before = _tables_in_use(), time.time() - _TABLE_SECONDS
    unused += [own for own in tables if own.name not in in_use and own.stat().st_mtime < before]
    for folder in unused:
        store.discard(folder)


def _tables_in_use() -> set[str]:
    """Name the folders of the tables that a version, or a division that may be retried, reads."""
    paths = list(ScoringVersion.objects.values_list("subgroups", flat=True))
    for job in Preparation.objects.filter(kind=Preparation.Kind.DIVIDE).exclude(state=State.SCORED):
        plan = job.order["plan"]
        paths += [plan["guides"], plan["sets"], job.order["version"].get("subgroups")]
    return {Path(path).parent.name for path in paths if path}


def clear_scratch() -> None:
    """What a killed worker left behind, and is too old to belong to any job."""
    root, before = Path(settings.DATA_DIR), time.time() - 2 * settings.JOB_SECONDS - 3600
    for pattern in ("tmp/*", "references/.draft-*", "summaries/*/.draft-*"):
        for path in root.glob(pattern):
            with suppress(FileNotFoundError):
                if path.stat().st_mtime < before:
                    store.discard(path) if path.is_dir() else path.unlink()

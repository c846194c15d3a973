"""The disk that one upload, and one team, may take."""

import errno
import fcntl
import os
import shutil
from datetime import timedelta

from django.conf import settings
from django.db.models import Sum

from leaderboard import datadir
from leaderboard.challenges.models import Phase
from leaderboard.evaluations.models import UNFINISHED, State
from leaderboard.refusals import RefusalError
from leaderboard.submissions.models import Charge, Submission, Upload
from leaderboard.teams.models import Team
from scoring.files import sync

#: An upload that gets no byte for this long keeps the disk that it has filled, and loses the rest.
RESERVATION = timedelta(minutes=15)
#: A team's files that have no score may take the room of this many of the largest entries.
_LARGEST_ENTRIES_HELD = 2


def size_limit(phase: Phase | None) -> int:
    """Return the most bytes that an entry of the phase, or with none a screen, may have."""
    site_limit: int = settings.MAX_UPLOAD_BYTES
    if phase is None or not phase.version.has_reference:  # no entry waits for that to be rebuilt
        return site_limit
    return min(site_limit, phase.version.reference.rules.max_bytes or site_limit)


def make_room(phase: Phase, team: Team, size: int) -> None:
    """Fit an upload into what its team may hold, deleting its oldest refused files if need be.

    Scored entries do not count: the quota bounds those. The caller holds the challenge's lock.
    """
    most = _LARGEST_ENTRIES_HELD * size_limit(phase)
    unscored = phase.submissions.filter(team=team, purged=False).exclude(charge=Charge.SPENT)
    unscored = unscored.exclude(evaluations__score__isnull=False)
    held = sum(
        files.aggregate(size=Sum("size", default=0))["size"]
        for files in (unscored, phase.uploads.filter(team=team, finished=False))
    )
    excess, doomed = held + size - most, []
    for entry in unscored.exclude(evaluations__state__in=(*UNFINISHED, State.FAILED)).order_by(
        "pk"
    ):
        if excess > 0:
            doomed.append(entry)
            excess -= entry.size
    if excess > 0:
        raise RefusalError(
            429,
            f"Your team's files that have no score take {held / 1e9:.3g} GB, and may take "
            f"{most / 1e9:.3g} GB. Wait for one to be scored, cancel an upload, or ask the "
            "organisers to see to any entry that failed.",
        )
    Submission.objects.filter(pk__in=[entry.pk for entry in doomed]).update(purged=True)
    for entry in doomed:
        entry.delete_files()


def reserve(upload: Upload) -> None:
    """Take the disk that the upload still needs, so that it cannot run out on the way."""
    try:
        with (
            datadir.locked(settings.DATA_DIR / "reserve.lock", fcntl.LOCK_EX),
            upload.path.open("ab") as file,
        ):
            needed = upload.size - file.tell() + settings.SPARE_DISK_BYTES
            if needed > shutil.disk_usage(upload.path).free:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(file.fileno(), 0, upload.size)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise RefusalError(
            507, "The server has no disk space for this file. Tell the organisers, and try again."
        ) from None
    sync(upload.path.parent)

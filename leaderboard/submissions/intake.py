"""An upload is admitted, and in the end becomes a Submission or a Screen, or is given up."""

import errno
import fcntl
import os
import shutil
from pathlib import Path

from django.conf import settings
from django.utils import timezone

from leaderboard.challenges.models import Phase, Screen
from leaderboard.evaluations import preparing, queue
from leaderboard.refusals import RefusalError
from leaderboard.submissions.models import Submission, Upload
from leaderboard.submissions.quota import Allowance
from leaderboard.teams.membership import entering_team
from scoring.files import sync

NO_ROOM = "The server has no disk space for this file. Tell the organisers, and try again."
GONE = "The upload has expired, or was cancelled."


def admit(upload: Upload) -> Upload:
    """Save it and reserve its disk; or return the same file's unfinished upload, to be resumed."""
    if upload.size > settings.MAX_UPLOAD_BYTES:
        raise RefusalError(
            413,
            f"The file is larger than the limit of {settings.MAX_UPLOAD_BYTES / 1e9:g} GB. "
            "`cellboard prep` compresses it.",
        )
    with upload.challenge.held():
        if earlier := _begun_before(upload):
            return earlier
        upload.created = upload.touched = timezone.now()
        if upload.phase:
            upload.phase = upload.phase.afresh()
            _refuse_unless_open(upload.phase)
            upload.team = entering_team(upload.user, upload.challenge)
            if refusal := Allowance.of(upload.phase, upload.team).refusal:
                raise RefusalError(429, refusal)
        upload.save()
    try:
        _reserve(upload.path, upload.size)
    except OSError as error:
        abandon(upload)
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise RefusalError(507, NO_ROOM) from None
    return upload


def finish(upload: Upload, checksum: str) -> None:
    """Its last byte is on the disk."""
    if upload.checksum and checksum != upload.checksum:
        abandon(upload)
        raise RefusalError(
            460, "The bytes that arrived do not have the checksum that was announced. Send it anew."
        )
    with upload.challenge.held():
        done = {"finished": True, "received": upload.size, "digests": b"", "checksum": checksum}
        if not Upload.objects.filter(pk=upload.pk, finished=False).update(**done):
            raise RefusalError(410, GONE)
        upload.refresh_from_db()
        file = {name: getattr(upload, name) for name in ("name", "key", "size", "checksum")}
        if upload.phase and upload.team:
            file |= {"mean_only": upload.mean_only, "created": upload.created}
            enter(Submission(phase=upload.phase, team=upload.team, user=upload.user, **file))
        else:
            screen = Screen.objects.create(challenge=upload.challenge, **file)
            upload.challenge.log(upload.user, f"Uploaded the screen {screen}.")
            preparing.survey(screen)


def enter(submission: Submission) -> None:
    """Record and queue an entry whose file is in place."""
    with submission.phase.challenge.held():
        phase = submission.phase.afresh()
        submission.save()
        queue.enqueue([submission], phase.version, queue.LIVE)
        if phase.pending and phase.pending.is_usable:
            queue.enqueue([submission], phase.pending, queue.CATCHING_UP)


def abandon(upload: Upload) -> bool:
    deleted, _ = Upload.objects.filter(pk=upload.pk, finished=False).delete()
    if deleted:
        upload.path.unlink(missing_ok=True)
    return bool(deleted)


def expire_uploads() -> None:
    for upload in Upload.objects.select_related("phase").defer("digests"):
        if upload.expires <= timezone.now():
            if upload.finished:
                upload.delete()
            else:
                abandon(upload)


def _begun_before(upload: Upload) -> Upload | None:
    same = ("challenge", "phase", "user", "size", "checksum")
    twins = Upload.objects.filter(finished=False, **{name: getattr(upload, name) for name in same})
    earlier = twins.first() if upload.checksum else None
    if earlier is None or earlier.expires <= timezone.now():
        return None
    earlier.name, earlier.mean_only = upload.name, upload.mean_only
    earlier.metadata = upload.metadata
    earlier.save(update_fields=["name", "mean_only", "metadata"])
    return earlier


def _refuse_unless_open(phase: Phase) -> None:
    if phase.closes and phase.has_closed:
        raise RefusalError(403, f"The phase {phase} closed on {phase.closes:%-d %B %Y, %H:%M} UTC.")
    if not phase.takes_entries:
        raise RefusalError(403, f"The phase {phase} is not open yet.")


def _reserve(path: Path, size: int) -> None:
    with Path(settings.DATA_DIR, "reserve.lock").open("w") as lock, path.open("ab") as file:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if size + settings.SPARE_DISK_BYTES > shutil.disk_usage(path).free:
            raise OSError(errno.ENOSPC, NO_ROOM)
        if size and hasattr(os, "posix_fallocate"):
            os.posix_fallocate(file.fileno(), 0, size)
    sync(path.parent)

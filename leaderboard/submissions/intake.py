"""An upload is admitted, and in the end becomes a Submission or a Screen, or is given up."""

from django.db import transaction
from django.utils import timezone

from leaderboard import identity
from leaderboard.challenges.models import Phase, Screen
from leaderboard.evaluations import preparing, queue
from leaderboard.refusals import RefusalError
from leaderboard.submissions import space
from leaderboard.submissions.models import Submission, Upload
from leaderboard.submissions.quota import Allowance
from leaderboard.teams.membership import entering_team
from scoring.limits import too_large

GONE = "The upload has expired, or was cancelled."


def admit(upload: Upload) -> Upload:
    """Save it and reserve its disk; or return the same file's unfinished upload, to be resumed."""
    limit = space.size_limit(upload.phase)
    if upload.size > limit:
        raise RefusalError(413, too_large(limit))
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
            space.make_room(upload.phase, upload.team, upload.size)
        upload.save()
    try:
        space.reserve(upload)
    except (RefusalError, OSError):
        abandon(upload)
        raise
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
        done["touched"] = timezone.now()
        if not upload.checksum:  # until now, nothing said what its bytes would be
            done["created"] = done["touched"]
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
        identity.note_entry(submission.pk)
        queue.enqueue([submission], phase.version, queue.LIVE)
        if phase.pending and phase.pending.is_usable:
            queue.enqueue([submission], phase.pending, queue.CATCHING_UP)


def abandon(upload: Upload) -> bool:
    with transaction.atomic():
        deleted, _ = Upload.objects.filter(pk=upload.pk, finished=False).delete()
        if deleted:
            upload.path.unlink(missing_ok=True)  # before the commit, so that no kill can orphan it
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

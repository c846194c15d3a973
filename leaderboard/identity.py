"""Whether the data directory is this database's own, and not an empty folder or an old copy.

The database holds a token, and the directory an empty file named after it. The directory also
notes the latest entry that it has stored.
"""

from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.db.models import Max

from leaderboard.challenges.models import Screen, Site
from leaderboard.submissions.models import Submission, Upload
from scoring.errors import InputError
from scoring.files import sync


def recognise(may_be_new: bool) -> None:
    """Mark the directory as the site's if it holds the site's files, and refuse it otherwise.

    With no file on either side there is no telling, and it is marked only if it `may_be_new`.
    """
    if _is_marked():
        return
    stored = {
        path.name
        for name in ("screens", "uploads")
        for path in (settings.DATA_DIR / name).iterdir()
    }
    known = {
        str(key)
        for files in (
            Screen.objects.all(),
            Submission.objects.filter(purged=False),
            Upload.objects.all(),
        )
        for key in files.values_list("key", flat=True)
    }
    if stored & known or (may_be_new and not stored and not known):
        mark()
    elif stored or known:
        raise InputError(trouble() or "")


def mark() -> None:
    site, _ = Site.objects.get_or_create(pk=1)
    _marker(site).touch()
    note_entry(Submission.objects.aggregate(latest=Max("pk", default=0))["latest"])
    sync(settings.DATA_DIR)


def note_entry(number: int) -> None:
    """Note that the directory has stored this entry, so that a lost file is no sign of a copy."""
    _latest_entry_file().write_text(str(number))


def trouble() -> str | None:
    """Say why this process must leave the site's files and jobs alone, if it must."""
    advice = "Check CELLBOARD_DATA and DATABASE_URL, and that the directory is mounted."
    if not _is_marked():
        return (
            f"{settings.DATA_DIR} is not the data directory of the site in this database. {advice}"
        )
    latest = Submission.objects.filter(purged=False).order_by("pk").last()
    if latest and not latest.path.exists() and _latest_noted() < latest.pk:
        return f"{settings.DATA_DIR} lacks the latest entries, so it must be an old copy. {advice}"
    return None


def _is_marked() -> bool:
    site = Site.objects.first()
    return site is not None and _marker(site).exists()


def _marker(site: Site) -> Path:
    return Path(settings.DATA_DIR, f"site-{site.token}")


def _latest_entry_file() -> Path:
    return Path(settings.DATA_DIR, "latest-entry")


def _latest_noted() -> int:
    with suppress(FileNotFoundError, ValueError):
        return int(_latest_entry_file().read_text())
    return 0

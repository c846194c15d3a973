"""Start Django for a command."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from scoring.errors import InputError


@contextmanager
def site() -> Iterator[None]:
    """Set Django up and migrate. Its complaints about input become the command's error."""
    if find_spec("fcntl") is None:
        raise InputError("The commands that run or manage a site need Linux or macOS.")
    import fcntl

    import django
    from django.conf import settings
    from django.core.exceptions import ValidationError
    from django.core.management import call_command
    from django.db import OperationalError

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "leaderboard.settings")
    django.setup()
    tempfile.tempdir = str(settings.FILE_UPLOAD_TEMP_DIR)
    try:
        with (settings.DATA_DIR / "migrate.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # the web server and workers may all start at once
            call_command("migrate", verbosity=0, skip_checks=True)
            call_command("createcachetable", verbosity=0)
        yield
    except OperationalError as error:
        raise InputError(f"The database does not answer: {error}") from error
    except ValidationError as error:
        raise InputError(*error.messages) from error

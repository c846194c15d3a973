"""Start Django for a command."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import Literal

from scoring.errors import InputError

#: Holds the lock that tells `cellboard restore` that this process is using the site.
_until_exit = ExitStack()
#: How long a worker waits for a web server, started with it, to make the data directory.
PATIENCE_SECONDS = 10


def require_unix() -> None:
    if find_spec("fcntl") is None:
        raise InputError("The commands that run or manage a site need Linux or macOS.")


def require_data_directory(patience: float = 0) -> None:
    """Refuse to go on without the directory, for commands that must never make an empty one."""
    require_unix()
    from leaderboard import datadir

    deadline = time.monotonic() + patience
    while not datadir.configured().is_dir():
        if time.monotonic() >= deadline:
            raise InputError(
                f"There is no data directory {datadir.configured()}. Set CELLBOARD_DATA to the "
                "site's, and check that it is mounted."
            )
        time.sleep(0.2)


@contextmanager
def django_set_up() -> Iterator[None]:
    """Set Django up, and no more. Its complaints about input become the command's error."""
    require_unix()
    import django
    from django.conf import settings
    from django.core.exceptions import ValidationError
    from django.db import DatabaseError, OperationalError

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "leaderboard.settings")
    django.setup()
    tempfile.tempdir = str(settings.FILE_UPLOAD_TEMP_DIR)
    try:
        yield
    except OperationalError as error:
        raise InputError(f"The database does not answer: {error}") from error
    except DatabaseError as error:
        raise InputError(f"The database reports an error: {error}") from error
    except ValidationError as error:
        raise InputError(*error.messages) from error


@contextmanager
def site(
    files: Literal["new or existing", "existing", "unused"] = "new or existing",
) -> Iterator[None]:
    """Set Django up, migrate, and see that the data directory is the site's.

    `files` says what the command needs of that directory. A worker's must exist already.
    """
    if files == "existing":
        require_data_directory(PATIENCE_SECONDS)
    with django_set_up():
        import fcntl

        from django.conf import settings
        from django.core.management import call_command

        from leaderboard import datadir, identity

        _until_exit.enter_context(datadir.using_site(settings.DATA_DIR))
        # The web server and workers may all start at once.
        with datadir.locked(settings.DATA_DIR / "migrate.lock", fcntl.LOCK_EX):
            call_command("migrate", verbosity=0, skip_checks=True)
            call_command("createcachetable", verbosity=0)
            if files != "unused":
                identity.recognise(may_be_new=files == "new or existing")
        yield

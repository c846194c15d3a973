"""A site for a benchmark, which this process can also reach through Django."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.processes import Env, full_stack
from leaderboard.cli.site import site


@contextmanager
def own_site(parent: Path) -> Iterator[tuple[Env, Path]]:
    """On PostgreSQL and Redis. Yields its environment and a scratch folder. Once in a process."""
    parent.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(dir=parent) as scratch,
        full_stack(Path(scratch, "data")) as parts,
    ):
        os.environ.clear()
        os.environ.update(parts[0])
        with site():
            yield parts[0], Path(scratch)


def tokens(n: int) -> list[str]:
    """Of new users, who have no passwords to hash."""
    from leaderboard.accounts.models import ApiToken, User

    first = User.objects.count()
    return [ApiToken.issue(User.objects.create(username=f"user{first + i}")) for i in range(n)]

"""The commands that run a site, and look after it."""

import socket
from pathlib import Path
from typing import Annotated

import typer

from leaderboard.cli.site import django_set_up, require_data_directory, site
from leaderboard.cli.terminal import progress_bar, progress_if_watched
from scoring.errors import InputError

Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]


def serve(
    port: Port = 8000,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
) -> None:
    """Serve the site. Unless CELERY_BROKER_URL is set, score uploads too."""
    listener, address = _reserve(host, port)
    with site():
        from leaderboard.server import Server

    Server(listener, f"Cellboard is at {address}/").run()


def demo(port: Port = 8000) -> None:
    """Simulate three challenges and their entries, score them, and serve the boards."""
    listener, address = _reserve("127.0.0.1", port)
    with site():
        from leaderboard.demo.staging import USERNAME, prepare_demo
        from leaderboard.server import Server

        with progress_bar("Simulating and scoring") as progress:
            ready = prepare_demo(progress)
    boards = (
        f"A board:    {address}{path}\nTo upload:  {own}\n" for path, own in ready.samples.items()
    )
    banner = (
        "\n" + "\n".join(boards) + f"\nUsername:   {USERNAME}\nPassword:   {ready.password}\n\n"
        "The screens and the teams are simulated. Press Ctrl-C to stop."
    )
    Server(listener, banner).run()


def worker() -> None:
    """Score uploads: as a Celery worker if CELERY_BROKER_URL is set, else from the database."""
    with site(files="existing"):
        from leaderboard.evaluations.services import work_alone
    work_alone()


def scheduler() -> None:
    """Do the chores: recover lost jobs, expire files, reveal and send mail. Workers do them too."""
    with site(files="existing"):
        from leaderboard.evaluations.services import schedule
    schedule()


def health(
    worker: Annotated[bool, typer.Option("--worker", help="Also ask for a worker here.")] = False,
) -> None:
    """Fail unless the database is sound and the data directory is its own. It never migrates."""
    require_data_directory()
    with django_set_up():
        from leaderboard import identity
        from leaderboard.backups import database
        from leaderboard.evaluations.models import Worker

        database.require_sound()
        if not database.is_migrated():
            raise InputError("The database is not migrated to this release. Start the site.")
        if trouble := identity.trouble():
            raise InputError(trouble)
        here = Worker.present().filter(name__startswith=f"{socket.gethostname()}:")
        if worker and not here.exists():
            raise InputError("No worker on this host has checked in lately.")
    print("ok")


def backup(
    folder: Annotated[Path, typer.Argument(file_okay=False, help="A new or empty folder.")],
) -> None:
    """Copy the database and the files, and verify the copy. The site can stay up."""
    require_data_directory()
    with django_set_up(), progress_if_watched("Backing up") as progress:
        from leaderboard.backups.saving import back_up

        contents, faults = back_up(folder, progress)
    print(f"{folder} holds {contents}, all verified.")
    if faults:
        raise InputError("The site itself has faults, which the backup shares:", *faults)


def restore(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="A backup.")],
) -> None:
    """Put a backup in place of the site, which must be stopped. What was there is set aside."""
    with django_set_up(), progress_if_watched("Restoring") as progress:
        from leaderboard.backups.restoring import restore_backup

        sentences = restore_backup(folder, progress)
    print(*sentences, sep="\n")


def _reserve(host: str, port: int) -> tuple[socket.socket, str]:
    """Take the port before any slow work, so that a busy one is an error at once."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host} port {port}: {error.strerror}. Choose another with --port."
        ) from error
    return listener, f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"

"""The `cellboard` command. Each subcommand imports what it needs when it runs, and no sooner."""

import io
import sys
import warnings

import typer

from leaderboard.cli import enter, local, organise, services, splits
from leaderboard.cli.options import Command
from leaderboard.cli.terminal import print_notes
from scoring.errors import InputError

app = typer.Typer(
    help="A leaderboard for single-cell perturbation prediction.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_PANELS: dict[str, tuple[Command, ...]] = {
    "Take part": (enter.kit, enter.check, enter.prep, enter.submit),
    "Score on this machine": (local.run, local.baseline, local.score, local.prep_cache),
    "Run the site": (
        services.demo,
        services.serve,
        services.worker,
        services.scheduler,
        services.health,
        services.backup,
        services.restore,
    ),
    "Organise": (organise.rescore, organise.export),
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)
_GROUPS = {"challenge": organise.challenge, "phase": organise.phase, "user": organise.user}
for name, group in (_GROUPS | {"split": splits.split}).items():
    app.add_typer(group, name=name, rich_help_panel="Organise")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows, a pipe's encoding lacks most letters
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.showwarning = lambda message, *_where, **_more: print_notes([str(message)])
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")

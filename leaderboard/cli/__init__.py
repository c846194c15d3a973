"""The `cellboard` command. Each subcommand imports what it needs when it runs, and no sooner."""

import sys
import warnings

import typer

from leaderboard.cli import local, organise, services, splits
from leaderboard.cli.terminal import print_notes
from scoring.errors import InputError

app = typer.Typer(
    help="A leaderboard for single-cell perturbation prediction.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(services.demo)
app.command()(services.serve)
app.command()(services.worker)
for command in (local.run, local.baseline, local.score, local.prep_cache):
    app.command()(command)
app.command()(organise.rescore)
app.add_typer(organise.challenge, name="challenge")
app.add_typer(splits.split, name="split")
app.add_typer(organise.user, name="user")


def main() -> None:
    warnings.showwarning = lambda message, *_where, **_more: print_notes([str(message)])
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")

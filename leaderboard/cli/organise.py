"""An organiser's commands."""

import time
from pathlib import Path
from typing import Annotated

import typer

from leaderboard.cli.options import LOCAL, Settings, file_option, names_in, with_settings
from leaderboard.cli.site import site
from leaderboard.cli.terminal import print_notes, progress_bar
from scoring.errors import InputError, counted

challenge = typer.Typer(help="Manage challenges.", no_args_is_help=True)
user = typer.Typer(help="Manage users.", no_args_is_help=True)

Rank = Annotated[
    str | None, typer.Option(help="The metrics that make the overall score, comma-separated.")
]
Show = Annotated[str | None, typer.Option(help="The metrics that are only shown, likewise.")]


@challenge.command("create")
@with_settings("vcc2026", without=LOCAL)
def create_challenge(
    settings: Settings,
    slug: Annotated[str, typer.Argument(help="Its name in addresses.")],
    real: Annotated[Path, file_option(help="The real cells.")],
    cells: Annotated[
        int | None,
        typer.Option(min=1, help="Cells required per perturbation. Default: the real median."),
    ] = None,
    subgroups: Annotated[
        Path | None, file_option(help="A table of perturbation and subgroup.")
    ] = None,
    rank: Rank = None,
    show: Show = None,
    title: Annotated[str | None, typer.Option(help="Its name on pages.")] = None,
    description: Annotated[str, typer.Option(help="A paragraph above the board.")] = "",
    credit: Annotated[str, typer.Option(help="Who made the data, and its licence.")] = "",
) -> None:
    """Open a challenge, with one public phase, on a file of real cells."""
    with site():
        from leaderboard.challenges import creation, ranking
        from leaderboard.challenges.models import Challenge

        new = Challenge(slug=slug, title=title or slug, description=description, credit=credit)
        with progress_bar("Building the reference") as progress:
            phase = creation.create_challenge(
                new, real, settings.preset.name, settings.config, cells=cells, subgroups=subgroups,
                rank=names_in(rank), show=names_in(show), progress=progress,
            )  # fmt: skip
        version = phase.current()
        rules = version.reference.rules
        print_notes(rules.untargeted() + ranking.doubts(version.reference, version.ranking))
        if unfitted := version.preset.references.keys() - version.reference_rows.keys():
            print_notes([f"The board has no {', '.join(unfitted)} row: it takes the extra 'mlp'."])
    print(
        f"{counted(len(rules.perturbations), 'perturbation')} in "
        f"{counted(len(rules.panels), 'split' if rules.splits else 'context')}, "
        f"{counted(len(rules.genes.names), 'gene')}, "
        f"{rules.cells or 'any number of'} cells per perturbation."
    )
    print(f"The challenge is open at {new.get_absolute_url()}")


@user.command("create")
def create_user(
    name: str,
    team: Annotated[str | None, typer.Option(help="The team to join. Default: their own.")] = None,
    staff: Annotated[bool, typer.Option("--staff", help="Let them rescore.")] = False,
) -> None:
    """Create a user. Prints their password, and then their API token on the last line."""
    with site():
        from leaderboard.accounts import creation
        from leaderboard.accounts.models import ApiToken

        created, password = creation.create_user(name, team, staff)
        token = ApiToken.issue(created)
    print(f"Created {created.username}, of team {created.team}.\nPassword: {password}")
    print(f"API token, shown only now:\n{token}")


def rescore(
    slug: str,
    wait: Annotated[bool, typer.Option("--wait", help="Return once it is on the board.")] = False,
    rank: Rank = None,
    show: Show = None,
) -> None:
    """Score every entry again. The board switches when all are done."""
    with site():
        from django.conf import settings

        from leaderboard.challenges.models import Phase
        from leaderboard.evaluations import queue, rescoring, worker
        from leaderboard.evaluations.isolation import Isolated

        phase = Phase.objects.filter(challenge__slug=slug).first()
        if phase is None:
            raise InputError(f"There is no challenge {slug!r}.")
        version = rescoring.start(phase, names_in(rank), names_in(show))
        print(f"Rescoring as version {version.number}.")
        if not wait:
            return
        # With no broker there may be no worker either, so this command lends a hand.
        run = None if settings.CELERY_BROKER_URL else Isolated()
        with progress_bar("Rescoring") as progress:
            while (state := rescoring.under_way(phase)) and not state.finished:
                progress.reached(state.done / state.total)
                if not (run and worker.score_next(run)):
                    queue.recover_expired()
                    time.sleep(0.2)
                phase.refresh_from_db()
        rescoring.publish(phase)
        phase.refresh_from_db()
        if state := rescoring.under_way(phase):
            raise InputError(
                "The board is unchanged, because these entries would lose their scores:",
                *(f"{e.submission.name!r}: {' '.join(e.problems)}" for e in state.losses),
            )
        print(f"The board shows version {phase.current_number}.")

"""An organiser's commands."""

import time
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from leaderboard.cli.options import LOCAL, Settings, file_option, names_in, with_settings
from leaderboard.cli.site import site
from leaderboard.cli.terminal import print_notes, progress_bar
from scoring.errors import InputError, counted, examples

if TYPE_CHECKING:
    from leaderboard.challenges.models import Challenge, Phase
    from scoring.ranking import Ranking

challenge = typer.Typer(help="Manage challenges.", no_args_is_help=True)
phase = typer.Typer(help="Manage a challenge's phases.", no_args_is_help=True)
user = typer.Typer(help="Manage users.", no_args_is_help=True)

Slug = Annotated[str, typer.Argument(help="The challenge's name in addresses.")]
Real = Annotated[Path, file_option(help="The real cells.")]
Cells = Annotated[
    int | None, typer.Option(min=1, help="Cells required per perturbation. Default: the median.")
]
Subgroups = Annotated[Path | None, file_option(help="A table of perturbation and subgroup.")]
Rank = Annotated[
    str | None, typer.Option(help="The metrics that make the overall score, comma-separated.")
]
Show = Annotated[str | None, typer.Option(help="The metrics that are only shown, likewise.")]
Quota = Annotated[
    int | None,
    typer.Option(
        min=0, help="Scored entries a team; 0 for no limit. Default: 5 a day, or 3 in a final."
    ),
]
Moment = Annotated[datetime | None, typer.Option(help="In UTC.")]
WhichPhase = Annotated[str, typer.Option("--phase", help="Needed if it has several.")]


@challenge.command("create")
@with_settings("vcc2026", without=LOCAL)
def create_challenge(
    settings: Settings,
    slug: Slug,
    real: Real,
    cells: Cells = None,
    subgroups: Subgroups = None,
    training: Annotated[Path | None, file_option(help="Cells for the starter kit.")] = None,
    rank: Rank = None,
    show: Show = None,
    daily_quota: Quota = None,
    total_quota: Quota = None,
    title: Annotated[str | None, typer.Option(help="Its name on pages.")] = None,
    description: Annotated[str, typer.Option(help="Its overview, in Markdown.")] = "",
    credit: Annotated[str, typer.Option(help="Who made the data, and its licence.")] = "",
) -> None:
    """Open a challenge, with one public phase, on a file of real cells."""
    with site():
        from leaderboard.challenges.models import Challenge, Phase

        new = Challenge(slug=slug, title=title or slug, description=description, credit=credit)
        first = Phase.usual(new, "Main", **_quotas(daily_quota, total_quota))
        _build(
            first, real, settings, rank, show, cells=cells, subgroups=subgroups, training=training
        )
    print(f"The challenge is open at {new.get_absolute_url()}")


@phase.command("create")
@with_settings("", without=LOCAL)
def create_phase(
    settings: Settings,
    slug: Slug,
    name: str,
    real: Real,
    final: Annotated[bool, typer.Option("--final", help="Blind, and with new targets.")] = False,
    opens: Annotated[
        datetime | None, typer.Option(help="In UTC. A final stays shut without it.")
    ] = None,
    closes: Moment = None,
    counting: Annotated[
        Literal["best", "latest", "chosen"] | None,
        typer.Option(help="Which entry counts. Default: the best, or in a final the latest."),
    ] = None,
    cells: Cells = None,
    subgroups: Subgroups = None,
    rank: Rank = None,
    show: Show = None,
    daily_quota: Quota = None,
    total_quota: Quota = None,
) -> None:
    """Add a phase with hidden data of its own. It is scored as the first, unless options differ."""
    with site():
        from leaderboard.challenges.models import Phase

        rules = _quotas(daily_quota, total_quota)
        rules |= {"counting": counting} if counting else {}
        new = Phase.usual(_challenge(slug), name, final, **rules)
        new.opens, new.closes = (own and own.replace(tzinfo=UTC) for own in (opens, closes))
        settings, ranking = _inherited(new.challenge, settings)
        if ranking and rank is None:
            rank = ",".join(ranking.ranked)
            show = ",".join(ranking.shown) if show is None else show
        _build(new, real, settings, rank, show, cells=cells, subgroups=subgroups)
    print(f"The phase is at {new.get_absolute_url()}")
    if new.awaits_a_date:
        print(f"It takes no entries until you run: cellboard phase open {slug} --phase {new.slug}")


@phase.command("open")
def open_phase(slug: Slug, name: WhichPhase = "") -> None:
    """Let a phase begin now: a final that has no opening date, or one whose date is to come."""
    with site():
        from leaderboard.challenges import phases

        phases.open_phase(_phase(slug, name), None)
    print("The phase has begun.")


@phase.command()
def reveal(
    slug: Slug,
    name: WhichPhase = "",
    retry: Annotated[bool, typer.Option("--retry", help="Retry the entries that failed.")] = False,
    cancel_waiting: Annotated[
        bool, typer.Option("--cancel-waiting", help="Cancel all that it would wait for.")
    ] = False,
    call_off: Annotated[
        bool, typer.Option("--call-off", help="Take back a waiting reveal.")
    ] = False,
) -> None:
    """Close a blind phase, and show its scores once every entry that began in time is scored."""
    if retry + cancel_waiting + call_off > 1:
        raise InputError("Give only one of --retry, --cancel-waiting and --call-off.")
    with site():
        from leaderboard.evaluations import control, reveal

        blind = _phase(slug, name)
        if call_off:
            reveal.call_off(blind, None)
            print("The reveal is called off. The phase stays closed, and blind.")
            return
        if not reveal.ask_reveal(blind, None):
            if retry:
                failed = [job.submission_id for job in reveal.waits_of(blind).failed]
                print_notes(control.score_again(blind, blind.submissions.filter(pk__in=failed))[1])
                blind.challenge.log(None, f"Retried the failed entries of {blind}.")
            if cancel_waiting:
                reveal.cancel_waits(blind, None)
                reveal.reveal_due()
        if blind.afresh().sealed:
            print("The reveal waits:", *reveal.waits_of(blind).sentences, sep="\n- ")
            print(
                "--retry scores failed entries again, and --cancel-waiting goes on without these."
            )
        else:
            print("The scores are public.")


@user.command("create")
def create_user(
    name: str,
    team: Annotated[str | None, typer.Option(help="Their team in any challenge.")] = None,
    organiser: Annotated[bool, typer.Option("--organiser", help="May create challenges.")] = False,
    staff: Annotated[bool, typer.Option("--staff", help="Runs the whole site.")] = False,
) -> None:
    """Create a user. Prints their password, and then their API token on the last line."""
    with site(files="unused"):
        from leaderboard.accounts import creation
        from leaderboard.accounts.models import ApiToken

        created, password = creation.create_user(name, team, staff, organiser)
        token = ApiToken.issue(created)
    print(f"Created {created.username}.\nPassword: {password}\nAPI token, shown only now:\n{token}")


def rescore(
    slug: Slug,
    name: WhichPhase = "",
    wait: Annotated[bool, typer.Option("--wait", help="Return once it is on the board.")] = False,
    rank: Rank = None,
    show: Show = None,
) -> None:
    """Score every entry under a new version. The board switches when all are done."""
    with site():
        from leaderboard.challenges.ranking import choose, unsupported_ranking
        from leaderboard.evaluations import rescoring
        from scoring.config import EvalConfig

        own = _phase(slug, name)
        own.pending = None  # it starts from what the board shows
        dialect = EvalConfig.from_dict(own.version.config).dialect
        ranking = choose(own.version.ranking, dialect, names_in(rank), names_in(show))
        version = rescoring.draft(own, ranked=ranking.ranked, shown=ranking.shown)
        if version.reference_key and (problems := unsupported_ranking(version.reference, ranking)):
            raise InputError(*problems)
        if lost := rescoring.cannot_redo(own, version):
            raise InputError(
                f"The files of {examples(lost, 50)} have expired, so they cannot be redone. "
                "The phase's rescoring page can go on without them."
            )
        rescoring.start(version, None, publish=True)
        print(f"Rescoring as {version}.")
        if wait:
            _finish_rescore(own)
            print(f"The board shows {own.afresh().version}.")


def export(
    slug: Slug,
    out: Annotated[Path, typer.Option("--out", "-o", dir_okay=False, help="The zip to write.")],
) -> None:
    """Write a challenge's public pages as files that need no server."""
    with site():
        from leaderboard.boards.archive import write_archive

        n = write_archive(_challenge(slug), out)
    print(f"{out} has {counted(n, 'file')}. Unpack it, and open {slug}/index.html.")


def _quotas(daily: int | None, total: int | None) -> dict[str, Any]:
    """Return the quotas that were given, as a Phase has them."""
    given = {"daily_quota": daily, "total_quota": total}
    return {name: quota or None for name, quota in given.items() if quota is not None}


def _inherited(challenge: "Challenge", given: Settings) -> tuple[Settings, "Ranking | None"]:
    """Put the settings of a challenge's first phase beneath the given ones.

    Another preset takes only the names of its columns. Its ranking comes too, if that still fits.
    """
    first = challenge.phases.exclude(current=None).first()
    if first is None:
        return replace(given, preset_name=given.preset_name or "vcc2026"), None
    version = first.version
    if given.preset_name and given.preset.name != version.preset_name:
        names = {name: version.config[name] for name in version.NAMING}
        return replace(given, changes=[names, *given.changes]), None
    settings = replace(
        given, preset_name=version.preset_name, changes=[version.config, *given.changes]
    )
    other_metrics = any({"metrics", "version"} & change.keys() for change in given.changes)
    return settings, None if other_metrics else version.ranking


def _build(
    new: "Phase", real: Path, settings: Settings, rank: str | None, show: str | None, **more: Any
) -> None:
    from leaderboard.challenges import creation, ranking

    with progress_bar("Building the reference") as progress:
        more |= {"rank": names_in(rank), "show": names_in(show), "progress": progress}
        version = creation.create_phase(
            new, real, settings.preset.name, settings.config, **more
        ).version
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
    quotas = {"a day": new.daily_quota, "in all": new.total_quota}
    limits = " and ".join(f"{quota} {span}" for span, quota in quotas.items() if quota)
    print(f"The preset is {version.preset_name}. A team's quota is {limits or 'unlimited'}.")


def _finish_rescore(own: "Phase") -> None:
    from django.conf import settings

    from leaderboard import identity
    from leaderboard.evaluations import queue, rescoring, worker
    from leaderboard.evaluations.isolation import Isolated

    if trouble := identity.trouble():
        raise InputError(trouble)
    # With no broker there may be no worker either, so this command lends a hand.
    run = None if settings.CELERY_BROKER_URL else Isolated()
    with progress_bar("Rescoring") as progress:
        while (state := rescoring.under_way(own.afresh())) and not state.ready:
            failed = state.version.builds.exclude(problems=[]).values_list("problems", flat=True)
            if problems := state.version.objections or failed.last():
                raise InputError(*problems)
            progress.reached(state.done / max(state.total, 1))
            if not (run and worker.work_once(run)):
                queue.recover_expired()
                time.sleep(0.2)
    rescoring.publish(own, None)
    if state := rescoring.under_way(own.afresh()):
        raise InputError(
            "The board is unchanged, because these entries would lose their scores:",
            *(f"{e.submission.name!r}: {' '.join(e.problems)}" for e in state.losses),
        )


def _challenge(slug: str) -> "Challenge":
    from leaderboard.challenges.models import Challenge

    if found := Challenge.objects.filter(slug=slug).first():
        return found
    raise InputError(f"There is no challenge {slug!r}.")


def _phase(slug: str, name: str) -> "Phase":
    ready = {own.slug: own for own in _challenge(slug).phases.exclude(current=None)}
    if name in ready or (not name and len(ready) == 1):
        return ready[name or next(iter(ready))]
    raise InputError(
        f"Choose with --phase from {examples(ready, 20)}." if ready else "It has no phase."
    )

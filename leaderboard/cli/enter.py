"""A participant's commands. Nothing here imports Django."""

import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from leaderboard.cli.options import file_option
from leaderboard.cli.terminal import print_notes, progress_if_watched, transfer_bar
from scoring.errors import InputError, mending

if TYPE_CHECKING:
    from leaderboard.client.remote import Remote
    from scoring.kit.reading import Terms

File = Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="An .h5ad or a .vcc.")]
Server = Annotated[str, typer.Option(help="The site's address.")]
Slug = Annotated[str, typer.Option(help="The challenge's name in addresses.")]
Phase = Annotated[str, typer.Option(help="Default: the one that takes entries.")]
_KIT = typer.Option(exists=True, file_okay=False, help="The folder of a starter kit.")


def _flag(name: str, help: str) -> Any:
    return typer.Option(name, help=help)


def kit(
    server: Server,
    challenge: Slug,
    out: Annotated[Path, typer.Option("--out", "-o", file_okay=False)] = Path("kit"),
    phase: Phase = "",
) -> None:
    """Download a starter kit. It takes the token in CELLBOARD_TOKEN. Run it again to resume."""
    with progress_if_watched("Downloading") as progress:
        names = _remote(server, challenge, phase).download_kit(out, progress)
    print(f"{out} has {', '.join(names)}.")


def check(
    file: File,
    server: Server = "",
    challenge: Slug = "",
    phase: Phase = "",
    kit: Annotated[Path | None, _KIT] = None,
) -> None:
    """Check a file against a challenge's rules, and send nothing. With --kit, offline."""
    if bool(kit) == bool(server and challenge):
        raise InputError("Give either --kit, or --server and --challenge.")
    from scoring.kit.reading import Terms

    terms = Terms.read(kit) if kit else Terms.parse(_remote(server, challenge, phase).rules())
    print_notes(_checked(file, terms, str(kit or "KIT")))
    print(f"{file} is a valid entry.")


def prep(
    file: File,
    kit: Annotated[Path, _KIT],
    out: Annotated[Path, typer.Option("--out", "-o", dir_okay=False, help="The .vcc to write.")],
    layer: Annotated[str | None, typer.Option(help="Take the values from this layer.")] = None,
    obsm: Annotated[str | None, typer.Option(help="Take them from this obsm matrix.")] = None,
    gene_col: Annotated[str | None, typer.Option(help="The var column of gene names.")] = None,
    genes: Annotated[Path | None, file_option(help="A list that names the columns.")] = None,
    pert_col: Annotated[str | None, typer.Option(help="Your column of perturbations.")] = None,
    context_col: Annotated[str | None, typer.Option(help="Your column of contexts.")] = None,
    rename: Annotated[
        list[str] | None, typer.Option(metavar="OLD=NEW", help="Rename a label. Repeatable.")
    ] = None,
    from_log1p: Annotated[bool, _flag("--from-log1p", "Turn log1p values into counts.")] = False,
    zero_negative: Annotated[bool, _flag("--zero-negative", "Set values below 0 to 0.")] = False,
    round: Annotated[bool, _flag("--round", "Round to whole counts, keeping the means.")] = False,
    fill_genes: Annotated[bool, _flag("--fill-genes", "Take missing genes from controls.")] = False,
    draw: Annotated[bool, _flag("--draw", "Draw cells around each predicted mean.")] = False,
    trim: Annotated[bool, _flag("--trim", "Drop genes and cells that are not asked for.")] = False,
    seed: Annotated[int, typer.Option(min=0, help="Seeds whatever is drawn.")] = 0,
) -> None:
    """Turn a model's output into a valid, compressed entry. Only a flag changes any value."""
    from scoring.prep.options import Options
    from scoring.prep.packing import prepare

    if malformed := [own for own in rename or () if "=" not in own]:
        raise InputError(f"--rename takes OLD=NEW, not {malformed[0]!r}.")
    renamed = dict(own.split("=", 1) for own in rename or ())
    options = Options(
        layer, obsm, gene_col, genes, pert_col, context_col, renamed,
        from_log1p, zero_negative, round, fill_genes, draw, trim, seed,
    )  # fmt: skip
    with mending(again=True), progress_if_watched("Preparing") as progress:
        changes = prepare(file, kit, out, options, progress)
    print(*changes, f"Wrote {out}, a valid entry of {out.stat().st_size / 1e6:,.1f} MB.", sep="\n")


def submit(
    file: File,
    server: Server,
    challenge: Slug,
    phase: Phase = "",
    name: Annotated[str, typer.Option(help="The model's public name. Default: the file's.")] = "",
    mean_only: Annotated[bool, _flag("--mean-only", "Under norman-de20: test no cells.")] = False,
    wait: Annotated[
        bool, _flag("--wait", "Return once it is scored, or fail if it is not.")
    ] = False,
    as_json: Annotated[bool, _flag("--json", "Print its status as JSON.")] = False,
    skip_check: Annotated[bool, _flag("--skip-check", "Leave checking to the server.")] = False,
) -> None:
    """Check a file and upload it, with the token in CELLBOARD_TOKEN. Run it again to resume."""
    try:
        remote = _remote(server, challenge, phase)
        status = remote.status(_sent(remote, file, name, mean_only, skip_check))
        if wait:
            with progress_if_watched("Scoring") as progress:
                status = remote.wait(status["id"], progress)
    except InputError as error:
        if as_json:
            print(json.dumps({"state": "error", "problems": error.problems}))
        raise
    status["url"] = remote.server + status["url"]
    score = "" if status["score"] is None else f", with {status['score']}"
    said = f"{status['name']} is {status['state']}{score}: {status['url']}"
    print_notes(status["notes"])
    print(json.dumps(status) if as_json else "\n".join([said, *status["problems"]]))
    sys.exit(status["state"] not in ("queued", "scoring", "scored"))


def _sent(remote: "Remote", file: Path, name: str, mean_only: bool, skip_check: bool) -> int:
    from leaderboard.checksum import checksum_of
    from leaderboard.client.sending import send

    remote.ask("GET", remote.url("allowance"))  # a wrong token is found before the slow steps
    if not skip_check:
        from scoring.kit.reading import Terms

        _checked(file, Terms.parse(remote.rules()), "KIT")
    with progress_if_watched("Hashing") as progress:
        about = {"checksum": checksum_of(file, progress), "name": name, "filename": file.name}
    with transfer_bar(file.stat().st_size) as sent:
        return send(remote, file, about | {"mean_only": "true" * mean_only}, sent)


def _checked(file: Path, terms: "Terms", kit: str) -> list[str]:
    from scoring.checks.entry import check_entry

    with mending(str(file), kit), progress_if_watched("Checking") as progress:
        return check_entry(file, terms, progress)


def _remote(server: str, challenge: str, phase: str) -> "Remote":
    from leaderboard.client.remote import Remote

    return Remote(server, challenge, phase, os.environ.get("CELLBOARD_TOKEN", ""))

"""Time every way in, on several shapes: the command line, Python, and a site with a Celery worker.

uv run python -m benchmarks.doors FOLDER [WORKLOAD ...]
"""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import Annotated

import httpx
import typer

from benchmarks.commands import cached_run
from benchmarks.processes import COMMAND, NO_QUOTA, serving, wait_for, worker
from benchmarks.sites import own_site, tokens
from benchmarks.timing import timed
from benchmarks.verdicts import conclude
from benchmarks.workloads import prepare
from leaderboard.checksum import checksum_of
from leaderboard.client.remote import Remote
from leaderboard.client.sending import send

LATER_AT_MOST = 2
_USUAL = ["small", "vcc", "gzip", "tiled", "dense", "controls", "context"]
_OPTIONS = {"dense": ["--input-type", "lognorm", "--metrics", "pds_cosine,de_wilcoxon_sig_jaccard"]}
_PYTHON = """
import json, sys, time
from scoring import EvalConfig, compute_metrics
config = EvalConfig.from_preset("vcc2026").changed(json.loads(sys.argv[3]))
for _ in range(2):
    start = time.perf_counter()
    compute_metrics(sys.argv[1], sys.argv[2], config=config)
print(time.perf_counter() - start)
"""


def main(
    folder: Annotated[Path, typer.Argument(help="Keeps the workloads: about 45 GB in all.")],
    workloads: Annotated[list[str] | None, typer.Argument()] = None,
) -> None:
    verdicts = {}
    with own_site(folder) as (env, scratch), serving(env) as web, worker(env):
        os.environ["CELLBOARD_TOKEN"] = tokens(1)[0]
        for number, name in enumerate(workloads or _USUAL):
            # A child's peak memory starts at its parent's, so this process never holds cells.
            subprocess.run([sys.executable, "-m", "benchmarks.workloads", name, folder], check=True)
            own = _doors(name, prepare(name, folder), scratch / name, web.address)
            if not number:
                print(f"| Workload | {' | '.join(own)} |\n|---|{'--:|' * len(own)}")
            print(
                f"| {name} | {' | '.join(f'{seconds:.2f}' for seconds in own.values())} |",
                flush=True,
            )
            later = own["Last byte to board"] - own["`run`"]
            verdicts[f"{name} is on the board {later:+.1f} s after `run`"] = later <= LATER_AT_MOST
            if name == "context":
                share = own["Rescore"] / own["Last byte to board"]
                verdicts[f"rescoring it on a new metric takes {share:.3f} of the time"] = (
                    share <= 0.1
                )
    conclude(verdicts)


def _doors(name: str, data: Path, scratch: Path, site: str) -> dict[str, float]:
    """Seconds, by door."""
    from django.conf import settings

    from leaderboard.evaluations.models import Evaluation

    pred, real, options = data / "pred.h5ad", data / "real.h5ad", _OPTIONS.get(name, [])
    where, kit = ["--server", site, "--challenge", name], scratch / "kit"

    def command(*arguments: object, reads: Path = pred) -> float:
        os.sync()
        return timed([*COMMAND, *arguments], [reads]).seconds

    def clear(*folders: str) -> None:
        for own in (path for each in folders for path in (settings.DATA_DIR / each).iterdir()):
            shutil.rmtree(own) if own.is_dir() else own.unlink()

    took = {"`run`": cached_run("cellboard", data, scratch, options, repeats=3).seconds}
    changes: dict[str, object] = {"cache_real": str(scratch / "cellboard-cache")}
    if options:
        changes |= {"input_type": options[1], "metrics": options[3].split(",")}
    call = [sys.executable, "-c", _PYTHON, str(pred), str(real), json.dumps(changes)]
    took["Python"] = float(subprocess.run(call, check=True, capture_output=True).stdout)
    took["`challenge create`"] = command(
        "challenge", "create", name, "--real", real, *NO_QUOTA, *options, reads=real
    )
    clear("screens")
    command("kit", *where, "-o", kit)
    took["`check`"] = command("check", pred, "--kit", kit)
    took["`prep`"] = command("prep", pred, "--kit", kit, "-o", scratch / "entry.vcc")
    took["`submit --wait`"] = command("submit", pred, *where, "--wait")
    delays = []
    for _ in range(2):
        clear("uploads")
        delays.append(_last_byte_to_board(pred, site, name))
    took["Last byte to board"] = median(delays)
    command("rescore", name, "--rank", "pds_cosine,de_wilcoxon_overlap", "--wait")
    again = Evaluation.objects.filter(version__phase__challenge__slug=name, version__number=2)
    spans = again.values_list("started", "finished")
    took["Rescore"] = median((end - start).total_seconds() for start, end in spans if start and end)
    clear("uploads", "summaries")
    shutil.rmtree(scratch)
    return took


def _last_byte_to_board(pred: Path, site: str, slug: str) -> float:
    def entries() -> int:
        return int(
            client.get(f"{site}/challenges/{slug}/board.json").json()["entries"][0]["n_entries"]
        )

    client, moments = httpx.Client(timeout=60), []
    before, about = entries(), {"checksum": checksum_of(pred)}
    time.sleep(3)  # for the worker's next child to start, as it has between any two real entries
    remote = Remote(site, slug, token=os.environ["CELLBOARD_TOKEN"])
    send(remote, pred, about, lambda _sent: moments.append(time.perf_counter()))
    wait_for(lambda: entries() > before, 600, pause=0.1)
    return time.perf_counter() - moments[-1]


if __name__ == "__main__":
    typer.run(main)

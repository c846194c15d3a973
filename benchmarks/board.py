"""A board of 1,000 teams and 20,000 entries on PostgreSQL: under load, and page by page.

uv run python -m benchmarks.board FOLDER
"""

import asyncio
import re
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import httpx
import numpy as np
import typer

from benchmarks.processes import NO_QUOTA, cellboard, serving
from benchmarks.sites import own_site, tokens
from benchmarks.verdicts import conclude
from leaderboard.client.remote import Remote
from leaderboard.client.sending import send
from scoring.simulate import Simulation

if TYPE_CHECKING:
    from leaderboard.challenges.models import Phase

TEAMS, ENTRIES, READERS = 1000, 20, 50
_SCREEN = Simulation(
    300, cells=20, controls=300, genes=600, depth=5000, contexts=("A", "B", "C"), strength=0.5
)
_PAGES = """?page=7 ?sort=pds_cosine&show=score ?q=team+12 entries/1/ compare/ progress/ teams/2/
    resolution/ overview/ share/ badge.svg?team=2 board.json board.csv board.parquet board.tex
    board.md manage/ manage/queue/ manage/entries/ manage/teams/ manage/settings/
    manage/phases/main/ manage/phases/main/rescore/ submit/ submissions/ ../../"""


def main(folder: Annotated[Path, typer.Argument(help="For scratch files.")]) -> None:
    with own_site(folder) as (env, scratch), serving(env) as web:
        from django.db import connection
        from django.test import Client
        from django.test.utils import CaptureQueriesContext

        from leaderboard.accounts.models import User
        from leaderboard.challenges.models import Phase
        from leaderboard.evaluations import tasks
        from leaderboard.evaluations.worker import Runner, work_once

        _SCREEN.write_real(scratch / "real.h5ad")
        _SCREEN.write_prediction(scratch / "pred.h5ad", skill=0.6)
        cellboard("challenge", "create", "cup", "--real", scratch / "real.h5ad", *NO_QUOTA, env=env)
        board, local = f"{web.address}/challenges/cup/", Client(HTTP_HOST="127.0.0.1")

        def new_score() -> None:
            send(
                Remote(web.address, "cup", token=tokens(1)[0]),
                scratch / "pred.h5ad",
                {},
                lambda _: None,
            )
            work_once(cast(Runner, tasks.attempt))

        def queries() -> int:
            with CaptureQueriesContext(connection) as made:
                local.get("/challenges/cup/")
            return len(made)

        new_score()
        few = queries()
        _populate(Phase.objects.get())
        many, firsts = queries(), []
        for _ in range(5):
            new_score()
            firsts.append(httpx.get(board).raise_for_status().elapsed.total_seconds())
        page = httpx.get(board).text
        assets = set(re.findall(r'"(/static/[^"]+)"', page))
        size = len(page.encode()) + sum(len(httpx.get(web.address + own).content) for own in assets)

        local.force_login(User.objects.create(username="staff", is_staff=True))
        cookie = f"sessionid={local.cookies['sessionid'].value}"
        visitors, members = (asyncio.run(_load(board, own)) for own in ("", cookie))
        print(f"{READERS} signed-in readers: p95 {members * 1000:.0f} ms")
        print("| Page | First | Again |\n|---|--:|--:|")
        with httpx.Client(headers={"Cookie": cookie}, timeout=60) as staff:
            for path in _PAGES.split():
                answers = [staff.get(board + path).raise_for_status() for _ in range(6)]
                first, *rest = (1000 * own.elapsed.total_seconds() for own in answers)
                print(f"| `{path}` | {first:.0f} ms | {np.median(rest):.0f} ms |")
    conclude(
        {
            f"the board takes {few} queries with one entry, and {many} with all": few == many,
            f"p95 is {visitors * 1000:.0f} ms at {READERS} readers": visitors < 0.1,
            f"the first request after a new score takes at most {max(firsts):.2f} s": max(firsts)
            < 1,
            f"the first load is {size / 1000:.0f} KB before compression": size < 300_000,
        }
    )


def _populate(phase: "Phase") -> None:
    """Copies of the one real result, each with another score and other resamples."""
    from django.db import connection

    from leaderboard.evaluations.models import Evaluation, Part, Result
    from leaderboard.submissions.models import Submission
    from leaderboard.teams.models import Team

    real, rng = Part.objects.get(scope=0), np.random.default_rng(0)
    draws, measured = np.frombuffer(real.draws, "<f8"), real.result.measured
    with phase.challenge.changing():
        for number in range(TEAMS):
            team = Team.objects.create(challenge=phase.challenge, name=f"Simulated team {number}")
            file: dict[str, Any] = {"phase": phase, "team": team, "size": 1, "charge": "spent"}
            entries = Submission.objects.bulk_create(
                Submission(name=f"Model {i}", **file) for i in range(ENTRIES)
            )
            scored = Evaluation.objects.bulk_create(
                Evaluation(submission=own, version=phase.version, state="failed") for own in entries
            )
            results = Result.objects.bulk_create(
                Result(evaluation=own, findings=[], measured={}) for own in scored
            )
            parts, shifts = [], rng.normal(-0.3, 0.1) + rng.normal(0, 0.02, ENTRIES)
            for own, result, shift in zip(scored, results, shifts, strict=True):
                moved = draws + shift + rng.normal(0, 0.005, len(draws))
                own.result, own.score, own.state = result, real.view["score"] + shift, "scored"
                ends = [end + shift for end in real.view["score_interval"]]
                view = real.view | {"score": own.score, "score_interval": ends}
                parts.append(Part(result=result, scope=0, view=view, draws=moved.tobytes()))
            Part.objects.bulk_create(parts)
            Result.objects.filter(pk=results[shifts.argmax()].pk).update(measured=measured)
            Evaluation.objects.bulk_update(scored, ["result", "score", "state"])
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")


async def _load(url: str, cookie: str, seconds: float = 15) -> float:
    """The 95th percentile, of readers who each ask again the moment that they have an answer."""
    where, times = httpx.URL(url), []
    lines = [f"GET {where.path} HTTP/1.1", f"Host: {where.host}", "Accept-Encoding: gzip"]
    request = "\r\n".join([*lines, *[f"Cookie: {cookie}"] * bool(cookie), "", ""]).encode()

    async def read(until: float) -> None:
        reader, writer = await asyncio.open_connection(where.host, where.port)
        while (start := time.perf_counter()) < until:
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            length = re.search(rb"Content-Length: (\d+)", head)
            assert length
            assert head.startswith(b"HTTP/1.1 200")
            await reader.readexactly(int(length[1]))
            times.append(time.perf_counter() - start)
        writer.close()

    await asyncio.gather(*(read(time.perf_counter() + seconds) for _ in range(READERS)))
    return float(np.quantile(times, 0.95))


if __name__ == "__main__":
    typer.run(main)

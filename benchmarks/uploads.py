"""One large upload that is cut and resumed, and many slow ones at once.

uv run python -m benchmarks.uploads FOLDER
"""

import os
import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

import httpx
import typer

from benchmarks.processes import NO_QUOTA, Service, cellboard, serving
from benchmarks.sites import own_site, tokens
from benchmarks.verdicts import conclude
from benchmarks.workloads import prepare
from leaderboard.checksum import BLOCK, Checksum, checksum_of
from leaderboard.client.remote import Remote
from leaderboard.client.sending import send

AT_ONCE = 300
_SLOW_PIECES = 40


def main(
    folder: Annotated[Path, typer.Argument(help="For about 15 GB of scratch files.")], gb: float = 5
) -> None:
    real = prepare("small", folder) / "real.h5ad"  # a phase on it takes files of 9 GB
    with own_site(folder) as (env, scratch):
        cellboard(
            "challenge", "create", "cup", "--real", real, "--preset", "vcc2025", *NO_QUOTA, env=env
        )
        file, block = scratch / "large", os.urandom(BLOCK + 1)
        with file.open("wb") as out:
            out.writelines([block] * round(gb * 1e9 / len(block)))
        os.sync()
        with serving(env) as web:
            copying, checksum = _copy(file, scratch / "copy")
            sending, peak, intact = _cut_upload(web, file, checksum)
            arrived, slowest = _crowd(web)
    print(f"{gb:g} GB: copied and hashed in {copying:.1f} s, uploaded in {sending:.1f} s")
    conclude(
        {
            "it arrived intact, cut three times and with a restart": intact,
            f"the upload has {copying / sending:.2f} of the copy's speed": sending <= 2 * copying,
            f"the largest web process took {peak / 1e6:.0f} MB": peak < 300e6,
            f"{arrived} of {AT_ONCE} uploads at once arrived": arrived == AT_ONCE,
            f"meanwhile the board's slowest answer took {slowest:.2f} s": slowest < 1,
        }
    )


def _copy(source: Path, target: Path) -> tuple[float, str]:
    start, checksum = time.perf_counter(), Checksum()
    with source.open("rb") as file, target.open("wb") as out:
        while piece := file.read(1 << 20):
            out.write(piece)
            checksum.update(piece)
        os.fsync(out.fileno())
    seconds = time.perf_counter() - start
    target.unlink()
    os.sync()
    return seconds, checksum.hexdigest()


def _cut_upload(web: Service, file: Path, checksum: str) -> tuple[float, int, bool]:
    """Its seconds leave out only those in which the server was starting."""
    from leaderboard.submissions.models import Submission

    cuts, peaks, down = [file.stat().st_size * share for share in (0.2, 0.4, 0.6, 0.8)], [], 0.0

    def sent(reached: int) -> None:
        nonlocal down
        if cuts and reached > cuts[0]:
            cuts.pop(0)
            if len(cuts) != 1:
                raise httpx.WriteError("cut")
            peaks.append(_peak(web))
            stopped = time.perf_counter()
            web.stop(signal.SIGKILL)
            web.start()
            down = time.perf_counter() - stopped

    remote, start = Remote(web.address, "cup", token=tokens(1)[0]), time.perf_counter()
    number = send(remote, file, {"checksum": checksum}, sent)
    seconds = time.perf_counter() - start - down
    intact = not cuts and checksum_of(Submission.objects.get(pk=number).path) == checksum
    return seconds, max(*peaks, _peak(web)), intact


def _peak(web: Service) -> int:
    lines = (
        line
        for own in web.family()
        for line in Path(f"/proc/{own.pid}/status").read_text().splitlines()
    )
    return max(1024 * int(line.split()[1]) for line in lines if line.startswith("VmHWM"))


def _crowd(web: Service) -> tuple[int, float]:
    """Each sends 2.6 MB over 20 s, and goes on only once all have begun."""
    from leaderboard.submissions.models import Submission

    piece, under_way = os.urandom(1 << 16), threading.Barrier(AT_ONCE, timeout=120)
    client = httpx.Client(base_url=web.address, timeout=120, limits=httpx.Limits())
    whole = Checksum()
    whole.update(piece * _SLOW_PIECES)

    def body() -> Iterator[bytes]:
        for sent in range(_SLOW_PIECES):
            yield piece
            time.sleep(0.5) if sent else under_way.wait()

    def upload(token: str) -> None:
        headers = {"Authorization": f"Bearer {token}", "Content-Length": str(whole.size)}
        client.post("/api/v1/challenges/cup/uploads", headers=headers, content=body())

    slowest, reader = 0.0, httpx.Client(timeout=60)
    reader.get(f"{web.address}/challenges/cup/")
    with ThreadPoolExecutor(AT_ONCE) as pool:
        uploads = [pool.submit(upload, token) for token in tokens(AT_ONCE)]
        while not all(own.done() for own in uploads):
            answer = reader.get(f"{web.address}/challenges/cup/").raise_for_status()
            slowest = max(slowest, answer.elapsed.total_seconds())
            time.sleep(0.1)
    entries = Submission.objects.filter(size=whole.size)
    return sum(checksum_of(own.path) == whole.hexdigest() for own in entries), slowest


if __name__ == "__main__":
    typer.run(main)

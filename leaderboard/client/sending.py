"""Send a file by tus. The server knows an unfinished upload by its checksum, so it resumes."""

from base64 import b64encode
from collections.abc import Callable, Iterator
from pathlib import Path

import httpx

from leaderboard.client.remote import PassingError, Remote, patiently

_CHUNK = 64 << 20
_PIECE = 1 << 20
_TUS = {"Tus-Resumable": "1.0.0"}


def send(remote: Remote, path: Path, metadata: dict[str, str], sent: Callable[[int], None]) -> int:
    """The number of the entry that it becomes. `sent` is told how many bytes have gone."""
    size = path.stat().st_size
    about = ",".join(
        f"{key} {b64encode(own.encode()).decode()}" for key, own in metadata.items() if own
    )
    headers = _TUS | {"Upload-Length": str(size), "Upload-Metadata": about}
    upload = patiently(lambda: remote.ask("POST", remote.url("uploads"), headers=headers)).json()
    url: str = upload["url"]
    offset: int | None = upload["received"]

    def pieces(start: int, end: int) -> Iterator[bytes]:
        with path.open("rb") as file:
            file.seek(start)
            while piece := file.read(min(_PIECE, end - file.tell())):
                yield piece
                sent(file.tell())

    def next_chunk() -> httpx.Response:
        nonlocal offset
        if offset is None:
            offset = int(remote.ask("GET", url).json()["received"])
        end = min(offset + _CHUNK, size)
        where = {"Upload-Offset": str(offset), "Content-Length": str(end - offset)}
        where["Content-Type"] = "application/offset+octet-stream"
        try:
            return remote.ask("PATCH", url, headers=_TUS | where, content=pieces(offset, end))
        except PassingError:
            offset = None
            raise

    while offset != size:
        offset = int(patiently(next_chunk).headers["Upload-Offset"])
    return int(patiently(lambda: remote.ask("GET", url)).json()["submission"])

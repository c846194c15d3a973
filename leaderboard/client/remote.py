"""One challenge on a server."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import httpx

from scoring import kit
from scoring.errors import InputError
from scoring.progress import Progress

#: Answers that another try may get past.
_PASSING = (408, 409, 423, 500, 502, 503, 504)
_PATIENCE_SECONDS = 600

T = TypeVar("T")


class PassingError(InputError):
    """The server is away or busy."""


class Remote:
    def __init__(self, server: str, challenge: str, phase: str = "", token: str = "") -> None:
        if not server.startswith(("http://", "https://")):
            raise InputError("Give the server's whole address, from http:// or https:// on.")
        if not (token.isascii() and token.isprintable()):
            raise InputError("CELLBOARD_TOKEN does not hold a token.")
        headers = {"Authorization": f"Bearer {token.strip()}"} if token.strip() else {}
        self._client = httpx.Client(base_url=server, headers=headers, timeout=120)
        self.server, self._phase = server.rstrip("/"), {"phase": phase} if phase else {}
        self._challenge = f"/api/v1/challenges/{quote(challenge, safe='')}"

    def url(self, tail: str) -> str:
        return str(httpx.URL(f"{self._challenge}/{tail}", params=self._phase))

    def ask(self, method: str, url: str, **options: Any) -> httpx.Response:
        with self._asking(method, url, **options) as response:
            response.read()
        return response

    def rules(self) -> bytes:
        return self.ask("GET", self.url(f"files/{kit.RULES}")).content

    def download_kit(self, folder: Path, progress: Progress) -> list[str]:
        """Download each file, going on from whatever an earlier try left of it."""
        files = self.ask("GET", self.url("files")).json()
        folder.mkdir(parents=True, exist_ok=True)
        drafts = {}
        for file, step in zip(files, progress.split([own["size"] for own in files]), strict=True):
            name = Path(file["name"]).name
            draft = drafts[name] = folder / Path(f".{name}.{file.get('etag')}.part").name
            draft.touch()
            while draft.stat().st_size < file["size"]:
                patiently(partial(self._download_more, file, draft, step))
        for name, draft in drafts.items():
            draft.replace(folder / name)
            for outdated in folder.glob(f".{name}.*.part"):
                outdated.unlink()
        return list(drafts)

    def _download_more(self, file: dict[str, Any], draft: Path, progress: Progress) -> None:
        """Add to a draft until the file or the connection ends. Fail only if no byte came."""
        start, etag = draft.stat().st_size, f'"{file.get("etag")}"'
        headers = {"Range": f"bytes={start}-", "Accept-Encoding": "identity"}
        try:
            with self._asking(
                "GET", self.url(f"files/{file['name']}"), headers=headers
            ) as response:
                if response.headers.get("ETag", etag).removeprefix("W/") != etag:
                    raise InputError("The kit has changed on the server. Run the command again.")
                with draft.open("ab" if response.status_code == 206 else "wb") as out:
                    for piece in response.iter_bytes():
                        out.write(piece)
                        progress.reached(out.tell() / file["size"])
        except PassingError:
            if draft.stat().st_size <= start:
                raise
        if draft.stat().st_size <= start:
            raise PassingError(f"{self.server} sends only part of {file['name']}.")

    def status(self, number: int) -> dict[str, Any]:
        return dict(patiently(lambda: self.ask("GET", f"/api/v1/submissions/{number}")).json())

    def wait(self, number: int, progress: Progress) -> dict[str, Any]:
        start = time.monotonic()
        while (status := self.status(number))["state"] in ("queued", "scoring"):
            progress.reached(status["progress"])
            time.sleep(min(0.2 + (time.monotonic() - start) / 50, 5))
        return status

    @contextmanager
    def _asking(self, method: str, url: str, **options: Any) -> Iterator[httpx.Response]:
        try:
            with self._client.stream(method, url, **options) as response:
                if not response.is_success:
                    raise _refusal(response)
                yield response
        except (httpx.TransportError, httpx.InvalidURL) as error:
            raise PassingError(f"{self.server} does not answer: {error}") from None


def patiently(request: Callable[[], T]) -> T:
    """Try for ten minutes, which outlasts a restart of the server."""
    start = time.monotonic()
    while True:
        try:
            return request()
        except PassingError:
            if (waited := time.monotonic() - start) > _PATIENCE_SECONDS:
                raise
            time.sleep(min(0.2 + waited / 4, 10))


def _refusal(response: httpx.Response) -> InputError:
    response.read()
    status, kind = response.status_code, response.headers.get("Content-Type", "")
    problems = response.json().get("problems") if kind == "application/json" else None
    advice = {
        401: "Make a token on your account's page, and set it as CELLBOARD_TOKEN.",
        404: "Check --server, --challenge and --phase.",
    }
    said = problems or [f"The server answered {status} {response.reason_phrase}."]
    said += [f"It points to {response.headers['Location']}"] if response.is_redirect else []
    said += [advice[status]] if status in advice else []
    return (PassingError if status in _PASSING else InputError)(*said)

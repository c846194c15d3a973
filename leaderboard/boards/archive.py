"""A challenge as a folder of files that needs no server: its pages as a visitor sees them."""

import html
import re
import zipfile
from collections import deque
from pathlib import Path, PurePosixPath
from typing import IO
from urllib.parse import parse_qsl, urlencode, urlsplit

from django.contrib.auth.models import AnonymousUser
from django.contrib.staticfiles import finders
from django.http import Http404, HttpRequest, QueryDict
from django.urls import resolve, reverse
from django.utils.text import slugify

from leaderboard.challenges.models import Challenge
from scoring import store
from scoring.errors import InputError

# Users' text cannot match: its quotation marks are escaped. Their Markdown links can.
_LINK = re.compile(r'\b(href|src)="(/[^"#]*)')
_PAGES = ("board", "overview", "rules", "glossary", "resolution", "progress", "team_progress")
_KEPT = (*_PAGES, "entry", "board_file")


def write_archive(challenge: Challenge, target: Path | IO[bytes]) -> int:
    """As a zip. Returns the number of its files."""
    if not (challenge.is_open and any(phase.has_begun for phase in challenge.phases.all())):
        raise InputError("An export holds what the public sees, and this challenge is not open.")
    start = reverse("overview", args=[challenge.slug])
    names, waiting = {start: "index.html"}, deque([start])

    def local(link: re.Match[str]) -> str:
        parts = urlsplit(html.unescape(link[2]))
        address = f"{parts.path}?{urlencode(sorted(parse_qsl(parts.query)))}".rstrip("?")
        if address not in names and (name := _name(address, challenge)):
            names[address] = name
            waiting.append(address)
        return f'{link[1]}="{names.get(address, "index.html")}'

    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        while waiting:
            address = waiting.popleft()
            if (content := _fetch(address)) is None:
                content = b"<!doctype html><title>Not public</title><p>This page is not public."
            if names[address].endswith(".html"):
                content = _LINK.sub(local, content.decode()).encode()
            archive.writestr(f"{challenge.slug}/{names[address]}", content)
    return len(names)


def _name(address: str, challenge: Challenge) -> str | None:
    path, _, query = address.partition("?")
    if path.startswith("/static/"):
        return (
            path[1:] if ".." not in path and finders.find(path.removeprefix("/static/")) else None
        )
    try:
        match = resolve(path)
    except Http404:
        return None
    if match.url_name not in _KEPT or match.kwargs["slug"] != challenge.slug:
        return None
    own = PurePosixPath(path.removeprefix(challenge.get_absolute_url()) or "board")
    view = f"-{slugify(query.replace('=', '-').replace('&', '-'))[:60]}-{store.key_of(query)[:6]}"
    return f"{'-'.join(own.with_suffix('').parts)}{view * bool(query)}{own.suffix or '.html'}"


def _fetch(address: str) -> bytes | None:
    path, _, query = address.partition("?")
    if path.startswith("/static/"):
        return Path(str(finders.find(path.removeprefix("/static/")))).read_bytes()
    request, match = HttpRequest(), resolve(path)
    visit = {"method": "GET", "path": path, "GET": QueryDict(query), "resolver_match": match}
    vars(request).update(visit, user=AnonymousUser(), exported=True)
    try:
        return bytes(match.func(request, **match.kwargs).content)
    except Http404:
        return None

"""Send a file of a kit: whole, or the range of bytes that a client asks for to resume."""

import re

from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase

from leaderboard.challenges.kits import KitFile
from leaderboard.submissions.transfers import Download

_ONE_RANGE = re.compile(r"bytes=(?:([0-9]{1,18})-([0-9]{0,18})|-([0-9]{1,18}))")


def send_file(request: HttpRequest, file: KitFile) -> HttpResponseBase:
    size, etag = file.size, f'"{file.etag}"'
    span = None
    if request.headers.get("If-Range", etag) == etag:
        span = _asked_span(request.headers.get("Range", ""), size)
    if span is not None and not span:
        return HttpResponse(status=416, headers={"Content-Range": f"bytes */{size}"})
    sent = span or range(size)
    response = FileResponse(
        Download(request, file.path, sent), as_attachment=True, filename=file.name
    )
    response["Content-Length"] = len(sent)
    response["ETag"] = etag
    response["Accept-Ranges"] = "bytes"
    # Or nginx spools a gigabyte and stops reading, which this server takes for a dead client.
    response["X-Accel-Buffering"] = "no"
    if span:
        response.status_code = 206
        response["Content-Range"] = f"bytes {span.start}-{span.stop - 1}/{size}"
    return response


def _asked_span(header: str, size: int) -> range | None:
    """Read a Range header. None for any but one range of bytes, which HTTP lets a server ignore."""
    if not (match := _ONE_RANGE.fullmatch(header)):
        return None
    first, last, tail = match.groups()
    if tail:
        return range(max(size - int(tail), 0), size)
    return range(int(first), min(int(last) + 1, size) if last else size)

from collections.abc import Callable
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase

Handler = Callable[[HttpRequest], HttpResponseBase]

# Plotly sets styles inline, and draws a downloaded image through a blob.
_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)


def safe_headers(respond: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = respond(request)
        response.headers.setdefault("Content-Security-Policy", _POLICY)
        # What an organiser sees of a blind phase must never be kept by a proxy for someone else.
        response.headers.setdefault("Cache-Control", "private, no-cache")
        return response

    return middleware


def bounded_requests(respond: Handler) -> Handler:
    """Forms carry only small tables. Django would drop a larger file without a word."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        size, most = request.headers.get("Content-Length", ""), settings.FILE_UPLOAD_MAX_MEMORY_SIZE
        if request.content_type == "multipart/form-data" and size.isdecimal() and int(size) > most:
            return HttpResponse(f"A form may carry {most >> 20} MB.", "text/plain", status=413)
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return HttpResponse("An address cannot hold a NUL.", "text/plain", status=400)
        return respond(request)

    return middleware


def public_port(respond: Handler) -> Handler:
    """Give the host the port of CELLBOARD_URL, which a proxy's `Host $host` drops from links."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        public = urlsplit(settings.PUBLIC_URL)
        if public.port and request.META.get("HTTP_HOST") == public.hostname:
            request.META["HTTP_HOST"] = public.netloc
        return respond(request)

    return middleware


def tus_method_override(respond: Handler) -> Handler:
    """Let a tus client that cannot send PATCH or DELETE name the method in a header."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        method = request.headers.get("X-HTTP-Method-Override", "").upper()
        if method and request.path.startswith("/api/v1/uploads/"):
            request.method = method
        return respond(request)

    return middleware

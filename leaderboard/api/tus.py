"""Resumable uploads: tus 1.0, with creation, creation-with-upload, termination and expiration."""

import re
from base64 import b64decode
from datetime import datetime
from pathlib import PurePath
from typing import Annotated, Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils import timezone
from django.utils.http import http_date
from ninja import Field, Header, Router, Schema, Status

from leaderboard.accounts.signing_in import person
from leaderboard.api.auth import SIGNED_IN, identified
from leaderboard.challenges.access import locate, organised
from leaderboard.refusals import NAME_LENGTH, RefusalError, tidy_name
from leaderboard.submissions import intake, space
from leaderboard.submissions.models import Submission, Upload
from leaderboard.submissions.transfers import receive
from scoring.errors import InputError, examples

router = Router(tags=["Uploads, by tus 1.0"], auth=SIGNED_IN)

VERSION = "1.0.0"
_BYTES = "application/offset+octet-stream"
_TEXT_KEYS = ("name", "filename", "checksum", "mean_only")
Size = Annotated[int, Field(ge=0, lt=2**63)]


class Creation(Schema):
    length: Size | None = Field(
        None, alias="Upload-Length", description="The file's size; by default that of the body"
    )
    metadata: str = Field(
        "", alias="Upload-Metadata", description="Any of name, filename, checksum and mean_only"
    )


class Position(Schema):
    offset: Size = Field(alias="Upload-Offset")


class UploadOut(Schema):
    url: str
    size: int
    received: int
    expires: datetime
    submission: int | None = Field(description="The entry that it has become")
    page: str | None = Field(description="Where to follow it, once it has all arrived")


@router.api_operation(
    ["OPTIONS"], "challenges/{slug:slug}/uploads", auth=None, response={204: None}
)
def abilities(request: HttpRequest, response: HttpResponse, slug: str) -> Any:
    """What of the protocol this server speaks."""
    response["Tus-Resumable"] = response["Tus-Version"] = VERSION
    response["Tus-Extension"] = "creation,creation-with-upload,termination,expiration"
    response["Tus-Max-Size"] = space.size_limit(
        locate(identified(request), slug, entering=True).chosen
    )
    return Status(204, None)


@router.post("challenges/{slug:slug}/uploads", response={201: UploadOut})
def create(
    request: HttpRequest,
    response: HttpResponse,
    slug: str,
    given: Header[Creation],
    phase: str = "",
    name: str = "",
) -> Any:
    """Begin an entry. It holds a place in the quota from now on. A body is its start."""
    place = locate(request, slug, phase, entering=True)
    if not phase and len(taking := [own.slug for own in place.phases if own.takes_entries]) > 1:
        raise InputError(f"Several phases take entries. Name one of {examples(taking)}.")
    upload = Upload(challenge=place.challenge, phase=place.phase, name=name)
    return _create(request, response, upload, given)


@router.post("challenges/{slug:slug}/screens", response={201: UploadOut})
def create_screen(
    request: HttpRequest, response: HttpResponse, slug: str, given: Header[Creation]
) -> Any:
    """For organisers: begin to upload real cells."""
    return _create(request, response, Upload(challenge=organised(request, slug).challenge), given)


@router.get("uploads/{uuid:key}", response=UploadOut, url_name="upload")
def upload(request: HttpRequest, response: HttpResponse, key: UUID) -> Any:
    """How far it has come, and the entry that it has become."""
    return _described(_own(request, key), response)


@router.api_operation(["HEAD"], "uploads/{uuid:key}", response={200: None})
def offset(request: HttpRequest, response: HttpResponse, key: UUID) -> Any:
    """The header Upload-Offset says where to go on from."""
    _describe(_own(request, key), response)
    return Status(200, None)


@router.patch("uploads/{uuid:key}", response={204: None})
def send(request: HttpRequest, response: HttpResponse, key: UUID, given: Header[Position]) -> Any:
    """Send more of the file. Its last byte queues the entry."""
    own = _own(request, key)
    receive(request, own, given.offset, _body_length(request, _BYTES))
    _describe(own, response)
    return Status(204, None)


@router.delete("uploads/{uuid:key}", response={204: None})
def terminate(request: HttpRequest, response: HttpResponse, key: UUID) -> Any:
    """Give it up, and free its place in the quota."""
    if not intake.abandon(_own(request, key)):
        raise RefusalError(409, "It has all arrived. Cancel the entry instead.")
    response["Tus-Resumable"] = VERSION
    return Status(204, None)


def read_metadata(header: str) -> dict[str, str]:
    """Decode the values that this server reads. Those of other keys may be any bytes."""
    try:
        pairs = (own.strip().partition(" ") for own in header.split(",") if own.strip())
        values = {key: b64decode(value, validate=True) for key, _, value in pairs}
        return {key: value.decode() for key, value in values.items() if key in _TEXT_KEYS}
    except ValueError:
        raise InputError(
            "Upload-Metadata takes keys, each with a value in base64. Those of "
            f"{', '.join(_TEXT_KEYS)} are UTF-8 text."
        ) from None


def _create(request: HttpRequest, response: HttpResponse, new: Upload, given: Creation) -> Any:
    _require_version(request)
    body = _body_length(request, _BYTES, "application/octet-stream", "")
    metadata, new.metadata = read_metadata(given.metadata), given.metadata
    new.user, new.size = person(request), body if given.length is None else given.length
    if not new.size:
        raise InputError("The file is empty, or Upload-Length is missing.")
    if body > new.size:
        raise RefusalError(413, "The body is longer than Upload-Length.")
    file = PurePath(metadata.get("filename", ""))
    named = (file.stem if new.phase else file.name)[:NAME_LENGTH].strip() or "Unnamed"
    new.name = tidy_name(new.name or metadata.get("name") or named)
    new.checksum = metadata.get("checksum", "")
    if not re.fullmatch("([0-9a-f]{64})?", new.checksum):
        raise InputError("A checksum is 64 hexadecimal digits, in lower case.")
    new.mean_only = metadata.get("mean_only", "").lower() in ("1", "true", "on")
    if new.mean_only and not (new.phase and new.phase.version.config["design.kind"] == "gears"):
        raise InputError("Only the preset norman-de20 tells mean-only entries from others.")
    admitted = intake.admit(new)
    if body and not admitted.received:
        receive(request, admitted, 0, body)
    response["Location"] = admitted.get_absolute_url()
    return Status(201, _described(admitted, response))


def _require_version(request: HttpRequest) -> None:
    if request.headers.get("Tus-Resumable", VERSION) != VERSION:
        raise RefusalError(412, f"This server speaks tus {VERSION}.")


def _body_length(request: HttpRequest, *media_types: str) -> int:
    length = request.headers.get("Content-Length") or "0"
    if "Transfer-Encoding" in request.headers or not re.fullmatch("[0-9]{1,18}", length):
        raise RefusalError(411, "Give the length of the body as Content-Length.")
    if int(length) and request.content_type not in media_types:
        raise RefusalError(415, f"Send the file's own bytes, with the Content-Type {_BYTES}.")
    return int(length)


def _own(request: HttpRequest, key: UUID) -> Upload:
    _require_version(request)
    uploads = person(request).uploads.select_related("challenge", "phase").defer("digests")
    own = get_object_or_404(uploads, key=key)
    if own.expires <= timezone.now():
        raise RefusalError(410, intake.GONE)
    return own


def _describe(own: Upload, response: HttpResponse) -> None:
    response["Tus-Resumable"], response["Cache-Control"] = VERSION, "no-store"
    response["Upload-Offset"], response["Upload-Length"] = own.received, own.size
    if own.metadata:
        response["Upload-Metadata"] = own.metadata
    response["Upload-Expires"] = http_date(own.expires.timestamp())


def _described(own: Upload, response: HttpResponse) -> dict[str, Any]:
    _describe(own, response)
    entry = Submission.objects.filter(key=own.key).first() if own.finished else None
    page = entry.get_absolute_url() if entry else reverse("manage", args=[own.challenge.slug])
    return {
        "url": own.get_absolute_url(),
        "size": own.size,
        "received": own.received,
        "expires": own.expires,
        "submission": entry and entry.pk,
        "page": page if own.finished else None,
    }

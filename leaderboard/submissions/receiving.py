"""Take a file from a request onto the disk, hashing it on the way."""

import hashlib
import shutil
from typing import Any

from django.conf import settings
from django.core.files.uploadhandler import StopUpload, TemporaryFileUploadHandler
from django.http import HttpRequest


def obstacle(request: HttpRequest) -> str | None:
    """Why this request's file cannot be taken, judged before any of it is read."""
    size = int(request.headers.get("Content-Length") or 0)
    if not getattr(request.user, "team_id", None):
        return "Only a signed-in member of a team can upload."
    if size > settings.MAX_UPLOAD_BYTES:
        return (
            f"The file is larger than the limit of {settings.MAX_UPLOAD_BYTES / 1e9:g} GB. Store X "
            'as a sparse matrix, or write it with compression="gzip".'
        )
    if size > shutil.disk_usage(settings.DATA_DIR).free:
        return "The server has no disk space for this file. Tell the organisers, and try again."
    return None


class HashingUploadHandler(TemporaryFileUploadHandler):
    """Django reads a form before any view checks who sent it, so the check has to be here."""

    chunk_size = 1 << 20

    def new_file(self, *args: Any, **kwargs: Any) -> None:
        if self.request is None or obstacle(self.request):
            raise StopUpload(connection_reset=True)
        super().new_file(*args, **kwargs)
        self._hash = hashlib.sha256()

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        self._hash.update(raw_data)
        super().receive_data_chunk(raw_data, start)

    def file_complete(self, file_size: int) -> Any:
        file: Any = super().file_complete(file_size)
        file.sha256 = self._hash.hexdigest()
        return file

"""The .vcc archive of the Virtual Cell Challenge: a tar that holds a zstd-compressed .h5ad."""

import io
import json
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import zstandard

from scoring.errors import InputError
from scoring.files import scratch_path
from scoring.threads import ahead

PAYLOAD = "pred.h5ad.zst"
_HDF5 = b"\x89HDF\r\n\x1a\n"
_PIECE = 4 << 20
_MOST_HEADER_BYTES = 1 << 18
_FRAME_HEADER_BYTES = 18
_REPACK = "Pack it again with `cellboard prep`."


def is_vcc(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(262)
    return head[257:] == b"ustar" and not head.startswith(_HDF5)


def pack(h5ad: Path, out: Path, meta: dict[str, int]) -> None:
    """`out` appears only once it is whole."""
    with tempfile.TemporaryDirectory(prefix=".cellboard-", dir=out.parent) as scratch:
        payload, draft = Path(scratch, PAYLOAD), Path(scratch, "draft")
        with h5ad.open("rb") as source, payload.open("wb") as target:
            compressor = zstandard.ZstdCompressor(level=2, threads=-1, write_checksum=True)
            compressor.copy_stream(source, target, h5ad.stat().st_size, read_size=_PIECE)
        hint = json.dumps({"schema": 1, **meta}).encode()
        with tarfile.open(draft, "w") as archive, payload.open("rb") as packed:
            for name, size, content in (
                ("meta.json", len(hint), io.BytesIO(hint)),
                (PAYLOAD, payload.stat().st_size, packed),
            ):
                member = tarfile.TarInfo(name)
                member.size = size
                archive.addfile(member, content)
        draft.replace(out)


@contextmanager
def unpacked(path: Path, limit: int | None) -> Iterator[Path]:
    """A scratch copy of the .h5ad, of at most `limit` bytes. No other member is read."""
    start, size = _locate(path)
    with scratch_path() as copy:
        with path.open("rb") as archive, copy.open("r+b") as target:
            for _ in ahead(target.write, _pieces(archive, start, size, limit), workers=1):
                pass
        yield copy


class _Budget(io.RawIOBase):
    """A file that seems to end once so many bytes have been read from it."""

    def __init__(self, file: IO[bytes], left: int) -> None:
        self._file, self.left = file, left

    def read(self, size: int = -1) -> bytes:
        data = self._file.read(self.left if size < 0 else min(size, self.left))
        self.left -= len(data)
        return data

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._file.seek(offset, whence)


def _locate(path: Path) -> tuple[int, int]:
    with path.open("rb") as file:
        headers = _Budget(file, _MOST_HEADER_BYTES)
        try:
            with tarfile.open(fileobj=headers, mode="r:") as archive:
                members = archive.getmembers()
        except Exception as error:  # tarfile lets several kinds through on a damaged header
            raise InputError(f"The .vcc archive is cut off or corrupt. {_REPACK}") from error
    if not headers.left:
        raise InputError(f"The .vcc archive has too many members. {_REPACK}")
    found = []
    for member in members:
        name = member.name.removeprefix("./")
        if member.isdir() and name in (".", ""):
            continue
        if not member.isreg() or member.issparse() or "/" in name:
            raise InputError(
                f"The .vcc archive has a member {name[:60]!r} that is a link or has a path. That "
                f"is not allowed. {_REPACK}"
            )
        found += [member] * (name == PAYLOAD)
    if len(found) != 1 or found[0].size < 0:
        raise InputError(f"The file is a tar archive, but not with one {PAYLOAD}. {_REPACK}")
    return found[0].offset_data, found[0].size


def _pieces(archive: IO[bytes], start: int, size: int, limit: int | None) -> Iterator[bytes]:
    """A frame need not state its size, and others may follow it, so the bytes are counted too."""
    done = 0
    try:
        archive.seek(start)
        stated = zstandard.frame_content_size(archive.read(_FRAME_HEADER_BYTES))
        archive.seek(start)
        reader = zstandard.ZstdDecompressor().stream_reader(
            _Budget(archive, size), read_size=1 << 20, read_across_frames=True
        )
        while piece := reader.read(_PIECE):
            if not done and not piece.startswith(_HDF5):
                raise InputError(f"The .vcc archive's {PAYLOAD} is not HDF5. {_REPACK}")
            done += len(piece)
            if limit and max(stated, done) > limit:
                raise InputError(
                    f"The .vcc archive unpacks to more than the limit of {limit / 1e9:.3g} GB. "
                    "Leave out layers, raw and obsm, and store X as a sparse matrix."
                )
            yield piece
    except zstandard.ZstdError as error:
        raise InputError(f"The .vcc archive's {PAYLOAD} is corrupt. {_REPACK}") from error

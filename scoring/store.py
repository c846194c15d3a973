"""Dataclasses on disk: a folder of `manifest.json` and `.npy` files, whole or not there at all.

The manifest mirrors the dataclass, with a file name in place of each array, and has a checksum of
each part. Nothing is pickled. Arrays are memory-mapped when loaded.
"""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields, is_dataclass
from functools import lru_cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints

import numpy as np
import xxhash

from scoring.files import sync, sync_contents

FORMAT_VERSION = 1

T = TypeVar("T")


class StoreError(Exception):
    """A stored folder is missing, damaged or of a newer format."""


@contextmanager
def publishing(folder: Path) -> Iterator[Path]:
    """Yield a draft folder that takes the name `folder` once it is complete and on the disk."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=folder.parent) as scratch:
        draft = Path(scratch, "draft")
        draft.mkdir()
        yield draft
        sync_contents(draft)
        sync(draft)
        try:
            draft.rename(folder)
        except OSError:
            # Folders are named by what they hold, so whoever was first wrote the same thing.
            if not folder.is_dir():
                raise
        sync(folder.parent)


def discard(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def save(folder: Path, value: object) -> None:
    folder.mkdir(exist_ok=True)
    checksums: dict[str, str] = {}

    def encode(part: Any) -> Any:
        if is_dataclass(part):
            return {field.name: getattr(part, field.name) for field in fields(part)}
        name = f"{len(checksums) + 1}.npy"
        np.save(folder / name, part, allow_pickle=False)
        checksums[name] = checksum_of(folder / name)
        return name

    content = json.loads(json.dumps(value, default=encode))
    checksums["content"] = xxhash.xxh3_128_hexdigest(json.dumps(content).encode())
    manifest = {"format": FORMAT_VERSION, "content": content, "checksums": checksums}
    (folder / "manifest.json").write_text(json.dumps(manifest))


def load(folder: Path, kind: type[T], field: str | None = None) -> T:
    """Load what was saved, or only a `field` such as `summary.de`, which is then of this kind."""

    def decode(part: Any, hint: Any) -> Any:
        if _is_plain(hint):
            return part
        if isinstance(hint, type) and is_dataclass(hint):
            hints = get_type_hints(hint)
            return hint(**{name: decode(item, hints[name]) for name, item in part.items()})
        if _is_array(hint):
            _verify(part, checksum_of(folder / part), manifest)
            # Copy-on-write, not read-only, or numba would compile every kernel a second time.
            return np.asarray(np.load(folder / part, mmap_mode="c", allow_pickle=False))
        if get_origin(hint) is dict:
            return {key: decode(item, get_args(hint)[1]) for key, item in part.items()}
        if get_origin(hint) is list:
            return [decode(item, get_args(hint)[0]) for item in part]
        raise NotImplementedError(f"The store cannot load a value of the type {hint}.")

    try:
        manifest = json.loads((folder / "manifest.json").read_text())
        if manifest["format"] > FORMAT_VERSION:
            raise StoreError(f"{folder} was written by a newer Cellboard. Upgrade to read it.")
        text = json.dumps(manifest["content"]).encode()
        _verify("content", xxhash.xxh3_128_hexdigest(text), manifest)
        content = manifest["content"]
        for name in field.split(".") if field else ():
            content = content[name]
        return cast(T, decode(content, kind))
    except (FileNotFoundError, ValueError, KeyError, TypeError, EOFError) as error:
        raise StoreError(f"{folder} is missing or damaged: {error}") from error


def _is_plain(hint: Any) -> bool:
    """Tell whether JSON holds values of this type just as they are."""
    if get_origin(hint) in (list, dict, Union, UnionType):
        return all(map(_is_plain, get_args(hint)))
    return hint in (str, int, float, bool, NoneType) or get_origin(hint) is Literal


def _is_array(hint: Any) -> bool:
    origin = get_origin(hint)
    if hasattr(origin, "__value__"):  # a type alias, as NDArray is from NumPy 2.5 on
        return _is_array(origin.__value__)
    return origin is np.ndarray


def _verify(part: str, checksum: str, manifest: dict[str, Any]) -> None:
    if checksum != manifest["checksums"][part]:
        raise ValueError(f"{part} does not match its checksum")


def identity_of(path: Path) -> tuple[int, ...]:
    """Changes whenever the file may have: any write moves its ctime."""
    stat = path.stat()
    return stat.st_dev, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def checksum_of(path: Path) -> str:
    """Fast, and sure against accidents. Against forgery, use `sha256_of`."""
    return _checksum(path, identity_of(path))


@lru_cache(maxsize=1024)
def _checksum(path: Path, _identity: tuple[int, ...]) -> str:
    with path.open("rb", buffering=0) as file:
        return str(hashlib.file_digest(file, cast(Any, xxhash.xxh3_128)).hexdigest())


def key_of(*parts: object) -> str:
    """A name for whatever is fully decided by these settings and hashes."""
    text = json.dumps(parts, sort_keys=True, default=asdict)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

"""A starter kit as a participant holds it."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from scoring import kit
from scoring.config import EvalConfig
from scoring.errors import InputError
from scoring.rules import Rules


@dataclass(frozen=True)
class Terms:
    """The content of rules.json."""

    rules: Rules
    config: EvalConfig

    @classmethod
    def parse(cls, content: bytes) -> "Terms":
        try:
            return msgspec.json.decode(content, type=cls)
        except msgspec.DecodeError as error:
            raise InputError(f"{kit.RULES} is damaged: {error}. Download it again.") from None

    @classmethod
    def read(cls, folder: Path) -> "Terms":
        return cls.parse(_member(folder, kit.RULES).read_bytes())


def file_of_controls(folder: Path, rules: Rules) -> Path:
    return _member(folder, kit.TRAINING if rules.splits else kit.CONTROLS)


def _member(folder: Path, name: str) -> Path:
    if not (folder / name).is_file():
        raise InputError(f"{folder} has no {name}. Download the starter kit with `cellboard kit`.")
    return folder / name

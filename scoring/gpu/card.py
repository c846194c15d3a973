"""The GPU, if there is one, and how its memory is shared out."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any, TypeVar

from scoring.errors import InputError

#: An array in the card's memory.
OnCard = Any
T = TypeVar("T")

_MOST_BYTES = 16 << 30  # larger steps would be no faster


@dataclass(frozen=True)
class Card:
    xp: Any
    name: str
    #: The bytes that may be in use at once. The shares below add up to less.
    budget: int
    #: What has gone wrong on it. After one fault, this process works on the CPU.
    faults: list[str] = field(default_factory=list)

    @property
    def step(self) -> int:
        """The values worked on at once. With their temporaries they take up to 80 bytes each."""
        return self.budget // 256

    @property
    def for_index(self) -> int:
        return self.budget * 35 // 100

    @property
    def for_keys(self) -> int:
        return self.budget // 5

    @property
    def for_reading(self) -> int:
        return self.budget // 10


def open_card() -> Card | str:
    """Open the first visible GPU, unchecked; or say why there is none."""
    if find_spec("cupy") is None:
        return "CuPy is not installed"
    try:
        return _open_card()
    except Exception as error:  # the driver, the compiler and the loader each have their own
        return _in_one_line(error)


def on_card_or_cpu(card: Card | None, work: Callable[[Card | None], T]) -> T:
    """Do the work on the card. If that fails where the CPU does not, use the card no more."""
    if card is None or card.faults:
        return work(None)
    try:
        return work(card)
    except InputError:
        raise
    except Exception as error:
        fault = _in_one_line(error)
    result = work(None)
    card.faults.append(fault)
    warnings.warn(f"The {card.name} failed, so the CPU does its work: {fault}.", stacklevel=2)
    return result


def label_of(card: Card | None) -> str:
    return f"GPU: {card.name}" if card and not card.faults else "CPU"


def _in_one_line(error: Exception) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:300].rstrip(".")


def _open_card() -> Card:
    """The first visible GPU. Raises whatever CuPy does if it cannot compile, sort or multiply."""
    import cupy

    probe = cupy.sort(cupy.arange(4)).astype(cupy.float64).reshape(2, 2)
    cupy.asnumpy(probe @ probe)
    free, _ = cupy.cuda.runtime.memGetInfo()
    name = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    return Card(cupy, name, min(free * 3 // 4, _MOST_BYTES))

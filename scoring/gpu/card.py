"""The GPU, if there is one, and how its memory is shared out."""

from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from typing import Any

from scoring.errors import InputError

#: An array in the card's memory.
OnCard = Any

_MOST_BYTES = 16 << 30  # larger steps would be no faster


@dataclass(frozen=True)
class Card:
    xp: Any
    name: str
    #: The bytes that may be in use at once. The shares below add up to less.
    budget: int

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


def find_card(choice: str) -> Card | None:
    """The GPU to use, or None for the CPU."""
    if choice not in ("auto", "cuda", "cpu"):
        raise InputError(f"There is no device {choice!r}. Choose from 'auto', 'cuda' and 'cpu'.")
    found = None if choice == "cpu" else _card_or_why_not()
    if choice == "cuda" and isinstance(found, str):
        raise InputError(
            f"The device is 'cuda', but no GPU can be used: {found}. It takes an NVIDIA driver "
            "for CUDA 12, and CuPy: run `pip install 'cellboard[gpu]'`. Or set the device "
            "to 'cpu'."
        )
    return found if isinstance(found, Card) else None


def label_of(card: Card | None) -> str:
    return f"GPU: {card.name}" if card else "CPU"


@cache
def _card_or_why_not() -> Card | str:
    if find_spec("cupy") is None:
        return "CuPy is not installed"
    try:
        return _open_card()
    except Exception as error:  # the driver, the compiler and the loader each have their own
        return " ".join(f"{type(error).__name__}: {error}".split())[:300].rstrip(".")


def _open_card() -> Card:
    """The first visible GPU. Raises whatever CuPy does if it cannot compile, sort or multiply."""
    import cupy

    probe = cupy.sort(cupy.arange(4)).astype(cupy.float64).reshape(2, 2)
    cupy.asnumpy(probe @ probe)
    free, _ = cupy.cuda.runtime.memGetInfo()
    name = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    return Card(cupy, name, min(free * 3 // 4, _MOST_BYTES))

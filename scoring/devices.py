"""The device that `auto`, `cuda` or `cpu` chooses. No card is used before it passes a check."""

import warnings
from functools import cache

from scoring.errors import InputError
from scoring.gpu.card import Card, label_of, open_card


def find_card(choice: str) -> Card | None:
    """Return the GPU to use, or None for the CPU."""
    if choice not in ("auto", "cuda", "cpu"):
        raise InputError(f"There is no device {choice!r}. Choose from 'auto', 'cuda' and 'cpu'.")
    found = None if choice == "cpu" else _checked_card()
    if choice == "cuda" and isinstance(found, str):
        raise InputError(
            f"The device is 'cuda', but no GPU can be used: {found}. It takes an NVIDIA driver "
            "for CUDA 12, and CuPy: run `pip install '.[gpu]'` in a clone of Cellboard. Or set "
            "the device to 'cpu'."
        )
    return found if isinstance(found, Card) else None


def checked_device(choice: str) -> tuple[str, str]:
    """Return `cuda` or `cpu`, and the device's label."""
    card = find_card(choice)
    return "cuda" if card else "cpu", label_of(card)


@cache
def _checked_card() -> Card | str:
    """Open a card that scores a small screen as the CPU does; or say why there is none."""
    card = open_card()
    if isinstance(card, str):
        return card
    from scoring.gpu.check import mismatches  # the whole library, which the CPU need not load

    wrong = mismatches(card)
    if card.faults:
        return f"the {card.name} failed on a small screen, with {card.faults[0]}"
    if wrong:
        why = f"the {card.name} and the CPU disagree on a small screen, in: {', '.join(wrong)}"
        warnings.warn(f"The GPU is not used: {why}.", stacklevel=2)
        return why
    return card

"""The device that a worker scores on, chosen by `auto`, `cuda` or `cpu`."""

from scoring.errors import InputError
from scoring.gpu.card import find_card, label_of


def checked_device(choice: str) -> tuple[str, str]:
    """`cuda` or `cpu`, and its label. A GPU must first score a small screen as the CPU does."""
    if card := find_card(choice):
        from scoring.gpu.check import mismatches  # the whole library, which the CPU need not load

        if wrong := mismatches(card):
            raise InputError(
                f"The {card.name} and the CPU disagree on a small screen, in: {', '.join(wrong)}. "
                "Check the card, its driver and CuPy, or set the device to 'cpu'."
            )
    return "cuda" if card else "cpu", label_of(card)

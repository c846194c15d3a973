"""The one error that means "the input is at fault", and the wording its messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A file or a setting cannot be used. Each problem says what is wrong and what to do."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


def examples(names: Iterable[object], most: int = 5) -> str:
    """Quote the first few names, and count the rest.

    >>> examples(["A", "B", "C"], most=2)
    "'A', 'B' and 1 more"
    """
    every = [str(name) for name in names]
    shown = ", ".join(repr(name[:60]) for name in every[:most])
    return f"{shown} and {len(every) - most:,} more" if len(every) > most else shown


def counted(number: int, noun: str) -> str:
    """
    >>> counted(1, "cell"), counted(1200, "cell")
    ('1 cell', '1,200 cells')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def suggestion(given: list[str], candidates: Iterable[str]) -> str:
    """
    >>> suggestion(["STAT"], ["MED12", "STAT1"])
    " The nearest match to 'STAT' is 'STAT1'."
    """
    for name in given[:5]:
        if close := get_close_matches(name[:60], list(candidates), n=1):
            return f" The nearest match to {name[:60]!r} is {close[0]!r}."
    return ""

"""The one error that means "the input is at fault", and the wording its messages share."""

import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """A file or a setting cannot be used. Each problem says what is wrong and what to do."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


class Mendable(str):
    """A problem that some flags of `cellboard prep` put right."""

    flags: str

    def __new__(cls, problem: str, flags: str = "") -> "Mendable":
        made = super().__new__(cls, problem)
        made.flags = flags
        return made


def flag(name: str, value: str) -> str:
    """
    >>> flag("--layer", "raw counts")
    "--layer 'raw counts'"
    """
    return f"{name} {shlex.quote(value[:200])}"


@contextmanager
def mending(file: str = "FILE", kit: str = "KIT", again: bool = False) -> Iterator[None]:
    """End a refusal with the command that mends it; or `again`, with the flags to add to it."""
    try:
        yield
    except InputError as error:
        found = (problem.flags for problem in error.problems if isinstance(problem, Mendable))
        if not (flags := " ".join(dict.fromkeys(filter(None, found)))):
            raise
        command = shlex.join(["cellboard", "prep", file, "--kit", kit, "-o", "entry.vcc"])
        advice = f"To mend that, add: {flags}" if again else f"To mend that: {command} {flags}"
        raise InputError(*error.problems, advice) from None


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
        if close := nearest(name, candidates):
            return f" The nearest match to {name[:60]!r} is {close!r}."
    return ""


def nearest(name: str, candidates: Iterable[str]) -> str | None:
    return next(iter(get_close_matches(name[:60], [own[:200] for own in candidates], n=1)), None)

"""Columns of labels and names, whatever table they come from."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from scoring.arrays import Ints


@dataclass(frozen=True)
class Column:
    """Row i holds `names[codes[i]]`, or nothing where its code is -1.

    Names are stripped of spaces and in the order of the file's categories, else sorted.
    """

    names: list[str]
    codes: Ints
    numeric: bool

    @classmethod
    def of(cls, values: Any) -> "Column":
        read = pd.Categorical(values).remove_unused_categories()
        texts = [as_text(category).strip() for category in read.categories]
        return cls(texts, read.codes, read.categories.dtype.kind in "iufb").renamed(texts)

    def values(self) -> list[str]:
        names = [*self.names, ""]
        return [names[code] for code in self.codes.tolist()]

    def renamed(self, texts: list[str]) -> "Column":
        """With each name replaced. Names that become equal merge, and an empty one is no label."""
        names = [text for text in dict.fromkeys(texts) if text]
        position = {text: code for code, text in enumerate(names)}
        recode = np.array([*(position.get(text, -1) for text in texts), -1])
        return Column(names, recode[self.codes], self.numeric)

    def groups(self) -> dict[str, Ints]:
        """The rows that hold each name."""
        order = np.argsort(self.codes, kind="stable")
        bounds = np.searchsorted(self.codes[order], np.arange(len(self.names) + 1))
        return {name: order[bounds[i] : bounds[i + 1]] for i, name in enumerate(self.names)}


class Columns(Protocol):
    columns: list[str]

    @property
    def length(self) -> int: ...

    def index(self) -> Column: ...

    def column(self, name: str) -> Column: ...


class FrameColumns:
    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = frame.rename(columns=str)
        self.columns = list(self._frame.columns)
        self.length = len(frame)

    def index(self) -> Column:
        return Column.of(self._frame.index)

    def column(self, name: str) -> Column:
        return Column.of(self._frame[name])


def as_text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)

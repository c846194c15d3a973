"""What a survey of a screen finds, and what its labels look like."""

import re
from typing import TypedDict

_CONTROL = re.compile(r"non.?target|^neg|\b(nt|ntc)\b|^ntc?_|ctrl|control|safe|scramble|dmso", re.I)
_UNASSIGNED = re.compile(r"unassigned|unknown|multiplet|doublet|ambiguous|none|nan|na|\*", re.I)


class SurveyedColumn(TypedDict):
    distinct: int
    #: Cells by label: the commonest labels, and any that look like controls or like no label.
    labels: dict[str, int]


class Survey(TypedDict):
    cells: int
    genes: int
    layers: list[str]
    columns: dict[str, SurveyedColumn]


def looks_like_control(label: str) -> bool:
    return bool(_CONTROL.search(label)) and "+" not in label


def looks_unassigned(label: str) -> bool:
    return bool(_UNASSIGNED.fullmatch(label))

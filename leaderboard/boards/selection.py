"""Which view of a board an address asks for."""

import math
from dataclasses import asdict, dataclass, fields, replace
from urllib.parse import urlencode

from django.http import HttpRequest

from leaderboard.boards.standings import Board, Standing

MODES = {"": "Margin", "score": "Score", "value": "Raw value"}


@dataclass(frozen=True)
class Selection:
    """Each is empty by default."""

    phase: str = ""
    frozen: str = ""
    scope: str = ""
    show: str = ""
    sort: str = ""
    q: str = ""
    page: str = ""

    @classmethod
    def of(cls, request: HttpRequest) -> "Selection":
        asked = cls(*(request.GET.get(own.name, "").strip()[:200] for own in fields(cls)))
        return asked if asked.show in MODES else replace(asked, show="")

    @property
    def given(self) -> dict[str, str]:
        return {name: value for name, value in asdict(self).items() if value}

    def link(self, **changes: str) -> str:
        """Any change but that of the page goes back to the first."""
        given = replace(self, **{"page": ""} | changes).given
        return f"?{urlencode(given)}" if given else ""

    def rows(self, board: Board) -> list[Standing]:
        """Sorting and searching change no rank."""
        words = self.q.casefold()
        rows = [
            own
            for own in board.standings
            if words in own.line.team_name.casefold() or words in own.line.name.casefold()
        ]
        metric = next((own for own in board.version.metrics if own.name == self.sort), None)

        def badness(standing: Standing) -> float:
            figure = standing.view["metrics"].get(self.sort)
            if metric is None or figure is None or figure["value"] is None:
                return math.inf
            return -metric.sign * figure["value"]

        return sorted(rows, key=badness)

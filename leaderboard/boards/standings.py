"""Who stands where on a board."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np
from django.http import Http404
from django.shortcuts import get_object_or_404

from leaderboard.boards.anchors import baseline_views, scope_key
from leaderboard.boards.memo import Memo
from leaderboard.boards.models import Snapshot
from leaderboard.challenges.access import Place
from leaderboard.challenges.models import Counting, Phase, ScoringVersion
from leaderboard.evaluations.models import Part
from leaderboard.submissions.counting import counting_entries, ranked
from leaderboard.submissions.models import Sanction
from scoring import store
from scoring.errors import InputError
from scoring.intervals import Rivals
from scoring.report import FEWEST_FOR_VERDICT, View


class Line(NamedTuple):
    """A team's entry that counts."""

    submission: int
    result: int
    team: int
    n_entries: int
    team_name: str
    simulated: bool
    name: str
    timestamp: str

    @property
    def submitted(self) -> datetime:
        return datetime.fromisoformat(self.timestamp)


@dataclass
class Standing:
    line: Line
    view: View
    #: None where its score in this scope is withheld.
    rank: int | None = None
    rivals: Rivals | None = None
    among: int = 0

    @cached_property
    def rank_interval(self) -> tuple[int, int] | None:
        """Worked out when it is asked for, since each takes a pass over every rival."""
        return self.rivals.rank_interval(self.among) if self.rivals else None

    @property
    def rank_with_range(self) -> str:
        low, high = self.rank_interval or (0, 0)
        return f"{self.rank or ''}" + (f" ({low}\N{EN DASH}{high})" if low != high else "")

    @property
    def tied_with_leader(self) -> bool:
        return bool(self.rank_interval and self.rank_interval[0] == 1)


@dataclass(frozen=True)
class Board:
    """One scope of one ScoringVersion, best first."""

    phase: Phase
    version: ScoringVersion
    counting: Counting
    snapshot: Snapshot | None
    #: The baseline's view of the scope, which holds the reference points.
    anchors: View
    standings: list[Standing]


_boards: Memo[Board] = Memo(10)


def board_of(place: Place, scope: str = "", frozen: str = "") -> Board:
    """It has no standings for someone who may not see the phase's scores."""
    key = (place.cache_key, scope, frozen)
    return _boards.get(key, lambda: _build(place, scope, frozen))


def freeze(phase: Phase) -> Snapshot:
    if phase.sealed or not phase.has_begun:
        raise InputError("Only a board that is public can be frozen.")
    lines = _lines(phase)
    key = store.key_of(phase.current_id, phase.counting, lines)[:16]
    content = {"version": phase.version, "counting": phase.counting, "lines": lines}
    return Snapshot.objects.get_or_create(key=key, defaults=content)[0]


def _build(place: Place, scope: str, frozen: str) -> Board:
    phase, snapshot = place.phase, None
    if frozen:
        place.require_scores()
        snapshot = get_object_or_404(Snapshot, key=frozen, version__phase=phase)
    version = snapshot.version if snapshot else phase.version
    views = baseline_views(version)
    number = next((at for at, view in enumerate(views) if scope_key(view) == scope), None)
    if number is None:
        raise Http404
    lines = _thawed(snapshot, phase) if snapshot else _lines(phase) if place.sees_scores else []
    counting = Counting(snapshot.counting if snapshot else phase.counting)
    standings = _ranked(lines, number, version.ranking.sign)
    return Board(phase, version, counting, snapshot, views[number], standings)


def _lines(phase: Phase) -> list[Line]:
    counted = {own.submission: own for own in counting_entries(phase, phase.version)}
    named = phase.submissions.filter(pk__in=counted).order_by("created", "pk")
    return [
        Line(pk, own.result, own.team, own.n_entries, team, simulated, name, created.isoformat())
        for pk, team, simulated, name, created in named.values_list(
            "pk", "team__name", "team__simulated", "name", "created"
        )
        for own in [counted[pk]]
    ]


def _thawed(snapshot: Snapshot, phase: Phase) -> list[Line]:
    """An entry that has been hidden since keeps its place, and loses its names."""
    hidden = set(phase.submissions.filter(sanction=Sanction.HIDDEN).values_list("pk", flat=True))
    return [
        line._replace(team_name="Hidden", name="") if line.submission in hidden else line
        for line in map(Line._make, snapshot.lines)
    ]


def _ranked(lines: list[Line], scope: int, sign: int) -> list[Standing]:
    parts = Part.objects.filter(result__in=[line.result for line in lines], scope=scope)
    found = {own[0]: own[1:] for own in parts.values_list("result", "view", "draws")}
    every = [Standing(line, found[line.result][0]) for line in lines]
    scored = [own for own in every if own.view["score"] is not None]
    scores, rivals = [own.view["score"] or 0.0 for own in scored], None
    if scored and scored[0].view["n"] >= FEWEST_FOR_VERDICT:
        draws = np.array([np.frombuffer(found[own.line.result][1], "<f8") for own in scored])
        rivals = Rivals(sign * np.array(scores), sign * draws)
    order = [
        Standing(scored[at].line, scored[at].view, rank, rivals, at)
        for at, rank in ranked(scores, sign)
    ]
    return order + [own for own in every if own.view["score"] is None]

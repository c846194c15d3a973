"""A board as JSON. A null stands for "not resolvable" or "absent", never for 0."""

from datetime import datetime
from typing import Annotated

from ninja import Field, Schema
from pydantic import AfterValidator, BaseModel

from leaderboard.boards.forest import public
from leaderboard.boards.standings import Board, Standing
from scoring.designs.auspc import UNIT

Number = Annotated[float, AfterValidator(public)]
Interval = Annotated[list[Number], Field(min_length=2, max_length=2)]


class AreaOut(BaseModel):
    standard_error: Number | None
    as_published: Number | None = Field(description="By the published formula, which is too small")
    from_zero: Number | None = Field(description="The area with sparsification 0, if there is one")


class MetricOut(BaseModel):
    value: Number | None
    interval: Interval | None
    baseline: Number | None
    margin: Number | None = Field(description="The advantage over the baseline; positive is better")
    margin_interval: Interval | None
    verdict: str | None
    replicate: Number | None
    ceiling: Number | None
    score: Number | None
    n: int = Field(description="The perturbations on which the metric is defined")
    dropped_draws: int
    applicable: bool = Field(description="False where an entry of means alone cannot be tested")
    references: dict[str, Number | None] = Field(description="The preset's own reference rows")
    by_split: dict[str, Number] | None
    area: AreaOut | None


class EntryOut(BaseModel):
    id: int
    rank: int | None
    rank_interval: tuple[int, int] | None = Field(description="Null on under 10 perturbations")
    tied_with_leader: bool = Field(description="Whether its rank interval includes 1")
    team: str
    simulated: bool
    name: str
    submitted: datetime
    n_entries: int
    cells: tuple[int, int] | None = Field(description="The fewest and the most for a perturbation")
    score: Number | None
    score_interval: Interval | None
    metrics: dict[str, MetricOut]


class LeaderboardOut(BaseModel):
    challenge: str
    phase: str
    scope: str
    preset: str
    scoring_version: int
    counting: str
    frozen: datetime | None
    blind: bool = Field(description="If so, it has entries only for organisers")
    answers_public: bool = Field(description="If so, scores can be copied")
    ranked: list[str]
    better: str = Field(description="Whether a higher or a lower score is")
    unit: float = Field(description="What scores, values and margins are multiples of")
    limits: str
    entries: list[EntryOut]


class DifferenceOut(Schema):
    first: Number | None
    second: Number | None
    advantage: Number | None = Field(description="Of the first entry; positive is better")
    interval: Interval | None
    verdict: str | None
    n: int


class ContrastOut(Schema):
    kind: str
    name: str
    score: DifferenceOut | None
    metrics: dict[str, DifferenceOut]


def leaderboard_out(board: Board, rows: list[Standing]) -> LeaderboardOut:
    version = board.version
    labels = {metric.name: version.label(metric) for metric in version.metrics if metric.better}

    def entry(own: Standing) -> EntryOut:
        line, view = own.line, own.view
        figures = {labels[name]: f for name in labels if (f := view["metrics"].get(name))}
        return EntryOut.model_validate(
            {
                **view,
                "id": line.submission,
                "rank": own.rank,
                "rank_interval": own.rank_interval,
                "tied_with_leader": own.tied_with_leader,
                "team": line.team_name,
                "simulated": line.simulated,
                "name": line.name,
                "submitted": line.submitted,
                "n_entries": line.n_entries,
                "cells": view.get("cells"),
                "metrics": figures,
            }
        )

    return LeaderboardOut(
        challenge=board.phase.challenge.slug,
        phase=board.phase.slug,
        scope=board.anchors["name"],
        preset=version.preset_name,
        scoring_version=version.number,
        counting=board.counting,
        frozen=board.snapshot.created if board.snapshot else None,
        blind=board.phase.sealed,
        answers_public=board.phase.answers_public,
        ranked=[labels[name] for name in version.ranked],
        better="higher" if version.ranking.sign > 0 else "lower",
        unit=UNIT if version.metrics[0].area_name else 1,
        limits=version.preset.limits,
        entries=list(map(entry, rows)),
    )

"""The shapes of the API's answers. A null stands for "not resolvable" or "absent", never for 0."""

from datetime import datetime
from typing import Annotated, Any

from ninja import Field, Schema
from pydantic import AfterValidator

from leaderboard.boards.forest import public

Number = Annotated[float, AfterValidator(public)]
Interval = Annotated[list[Number], Field(min_length=2, max_length=2)]


class AreaOut(Schema):
    standard_error: Number | None
    as_published: Number | None = Field(description="By the published formula, which is too small")
    from_zero: Number | None = Field(description="The area with sparsification 0, if there is one")


class MetricOut(Schema):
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


class EntryOut(Schema):
    id: int
    rank: int
    rank_interval: tuple[int, int]
    team: str
    simulated: bool
    name: str
    submitted: datetime
    n_entries: int
    cells: tuple[int, int] = Field(description="The fewest and the most for a perturbation")
    score: Number
    score_interval: Interval | None
    metrics: dict[str, MetricOut]


class LeaderboardOut(Schema):
    challenge: str
    preset: str
    scoring_version: int
    ranked: list[str]
    better: str = Field(description="Whether a higher or a lower score is")
    unit: float = Field(description="What scores, values and margins are multiples of")
    limits: str
    entries: list[EntryOut]


class ChallengeOut(Schema):
    slug: str
    title: str
    preset: str
    pert_col: str
    control: str
    context_col: str | None
    cells: int | None = Field(description="The cells required per perturbation")
    perturbations: dict[str, list[str]] = Field(description="By context")
    genes: list[str]
    settings: dict[str, Any] = Field(description="Saved as a file, they do for `run --config`")


class SubmissionOut(Schema):
    id: int
    name: str
    url: str
    state: str
    progress: Number
    waiting_ahead: int | None
    problems: list[str]
    notes: list[str]
    score: Number | None

"""What a board makes of its metrics."""

from dataclasses import dataclass

from scoring.metrics.catalog import select
from scoring.metrics.metric import Metric
from scoring.presets import PRESETS


@dataclass(frozen=True)
class Ranking:
    preset: str
    #: The metrics that make the overall score, and those that are only shown.
    ranked: list[str]
    shown: list[str]

    @property
    def metrics(self) -> list[Metric]:
        return select(self.ranked + self.shown)

    @property
    def to_replicate(self) -> bool:
        return PRESETS[self.preset].top == "replicate"

    @property
    def as_it_stands(self) -> bool:
        """Whether the score is the one ranked metric's own value."""
        return PRESETS[self.preset].top == "value"

    @property
    def sign(self) -> int:
        """-1 if a lower score is better."""
        return self.metrics[0].sign if self.as_it_stands else 1

    @property
    def floor(self) -> float:
        return PRESETS[self.preset].floor

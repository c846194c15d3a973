"""Progress of a long job, as one fraction that only rises."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    report: Callable[[float], None] = lambda _fraction: None
    start: float = 0.0
    width: float = 1.0

    def reached(self, fraction: float) -> None:
        self.report(self.start + self.width * fraction)

    def split(self, weights: Sequence[float]) -> list["Progress"]:
        """Consecutive steps of this one, each as long as its weight."""
        steps, start, total = [], self.start, sum(weights)
        for weight in weights:
            steps.append(Progress(self.report, start, self.width * weight / total))
            start += steps[-1].width
        return steps


SILENT = Progress()

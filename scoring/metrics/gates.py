"""The conditions on the real cells that several differential expression metrics share."""

from scoring.metrics.comparison import Pair, count
from scoring.metrics.metric import Gate

#: Fewer genes than this are too few to measure anything on.
FEWEST = 10


def _responds(t: Pair) -> bool:
    return t.real.n_calls >= FEWEST


RESPONDS = Gate(_responds, f"{FEWEST} or more significant genes", otherwise=0)
TWO_CLASSES = Gate(
    lambda t: _responds(t) and t.real.n_calls < count(t.real.tested),
    f"{FEWEST} or more significant genes, and one that is not",
)

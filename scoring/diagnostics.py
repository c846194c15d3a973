"""Signs that an entry's cells are not like real ones. They explain a score, and change none."""

import numpy as np

from scoring.errors import counted
from scoring.metrics.comparison import Comparison, count

_FAR = 5
_FLAT = 1e-3


class Diagnosis:
    """Gathers its evidence a panel at a time."""

    def __init__(self) -> None:
        self._called = self._responding = self._tested = self._flat = 0
        self._alike = True

    def add(self, both: Comparison) -> None:
        pred, threshold = both.pred.bulks, both.config.de.p_adj_threshold
        if len(both.pred.de.genes):
            self._called += count(both.pred_de.fdr < threshold)
            self._responding += count(both.real_de.fdr < threshold)
            self._tested += len(pred.cells)
        usual = np.median(both.real.bulks.noise * both.real.bulks.cells)
        self._flat += count((pred.cells > 1) & (pred.noise * pred.cells < _FLAT * usual))
        self._alike &= len(pred.cells) > 1 and all(
            np.allclose(own, pred.profiles[0], rtol=0, atol=1e-9) for own in pred.profiles[1:]
        )

    def findings(self) -> list[str]:
        # One gene a perturbation is added to both, so that next to nothing is never "far" more.
        times = (self._called + self._tested or 1) / (self._responding + self._tested or 1)
        signs = {
            f"Far too many significant genes: about {times:.0f} times as many as in the real "
            "cells. That comes of cells that vary too little, or that differ from the controls in "
            "depth or sparsity.": times > _FAR,
            f"Far too few significant genes: the real cells have about {1 / times:.0f} times as "
            "many. The predicted effects are small beside the scatter of cells.": times < 1 / _FAR,
            f"The cells have no variance in {counted(self._flat, 'group')}: they are copies of one "
            "profile, so the rank test finds nearly every gene significant.": self._flat,
            "Every perturbation has the same prediction, so none can be told from another.": (
                self._alike
            ),
        }
        return [sign for sign, seen in signs.items() if seen]

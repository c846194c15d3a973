"""How one file's cells become a Summary: the settings, with what they leave to the data settled."""

from dataclasses import dataclass, replace

import numpy as np

from scoring.arrays import Floats, Ints, ratio
from scoring.config import EvalConfig
from scoring.rows import Rows, blocks


@dataclass(frozen=True)
class Recipe:
    #: Whether the values are log1p already. Otherwise they are counts.
    logged: bool
    #: What each cell's counts are scaled to. None until `settled`, or if nothing is scaled.
    target_sum: float | None
    #: If set, a profile is the log of a group's summed counts scaled to this. Otherwise it is the
    #: mean of its cells' logs.
    bulk_target_sum: float | None
    #: Whether genes are tested at all, and the mean in the controls, per million, that it takes.
    tests: bool
    min_cpm: float | None
    geometric: bool
    epsilon: float
    clip: float | None
    #: Whether a fold change that is undefined becomes 0.
    zero_undefined: bool
    global_fdr: bool

    @classmethod
    def of(cls, config: EvalConfig, logged: bool, tests: bool = True) -> "Recipe":
        pooled = config.version == "v2" and not logged
        return cls(
            logged=logged,
            target_sum=config.target_sum,
            bulk_target_sum=config.bulk_target_sum if pooled else None,
            tests=tests and config.design.kind != "spectra",
            min_cpm=None if logged else config.filter.filter_gene_min_cpm_cell,
            geometric=config.de.mean_calc == "geometric",
            epsilon=config.de.epsilon,
            clip=config.de.clip_value,
            zero_undefined=config.de.nan_lfc_policy == "zero",
            global_fdr=config.de.fdr_scope == "global",
        )

    def settled(self, source: Rows, rows: Ints) -> "Recipe":
        """With a missing target sum taken as the median total of these cells."""
        if self.logged or self.target_sum:
            return self
        totals = np.concatenate([source.take(part).totals for part in blocks(source, rows)])
        return replace(self, target_sum=float(np.median(totals[totals > 0])) if totals.any() else 1)

    def log2_fold_changes(self, means: Floats, controls: Floats) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            if self.clip is None:
                folds = (means + self.epsilon) / (controls + self.epsilon)
            else:
                folds = ratio(means, controls, otherwise=self.clip)
                folds[means == 0] = np.where(controls[means == 0] == 0, 1, 1 / self.clip)
            changes: Floats = np.log2(folds)
        return np.where(np.isnan(changes), 0, changes) if self.zero_undefined else changes

"""The settings that decide a score. Field names are those of cell-eval2."""

from dataclasses import dataclass, field

# Raised by any change that moves a number, so that nothing cached before it is used after it.
ENGINE_VERSION = 1


@dataclass(frozen=True)
class FilterParams:
    #: A gene is tested if its mean in the controls is above this many counts per million.
    filter_gene_min_cpm_cell: float = 5.0


@dataclass(frozen=True)
class DEParams:
    p_adj_threshold: float = 0.05
    #: Added to both means of a fold change.
    epsilon: float = 1e-9


@dataclass(frozen=True)
class EvalConfig:
    #: The name of a profile, or a list of metrics.
    metrics: str | list[str] = "vcc2026"
    pert_col: str = "target_gene"
    control: str = "non-targeting"
    #: The column that tells panels apart. None means "context", if the real cells have one.
    context_col: str | None = None
    max_counts_per_cell: float = 1e6
    #: What each cell is scaled to for the rank test and fold changes.
    target_sum: float = 1e6
    #: What each group's summed counts are scaled to for its expression profile.
    bulk_target_sum: float = 5e4
    filter: FilterParams = field(default_factory=FilterParams)
    de: DEParams = field(default_factory=DEParams)

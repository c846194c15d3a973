"""Score predictions of single-cell perturbation screens. docs/local-scoring.md is the guide."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scoring.api import compute_ceiling, compute_metrics, precompute_cache
    from scoring.config import (
        DEParams,
        DesignParams,
        DiscriminationParams,
        EvalConfig,
        FilterParams,
    )
    from scoring.errors import InputError
    from scoring.partition import aggregate_partials
    from scoring.results import aggregate_metrics
    from scoring.scale import score_streaming

__all__ = [
    "DEParams",
    "DesignParams",
    "DiscriminationParams",
    "EvalConfig",
    "FilterParams",
    "InputError",
    "aggregate_metrics",
    "aggregate_partials",
    "compute_ceiling",
    "compute_metrics",
    "precompute_cache",
    "score_streaming",
]


def __getattr__(name: str) -> Any:
    """Names load on first use, lightest module first, so that importing a part stays quick."""
    for home in ("config", "results", "api", "partition", "scale") if name in __all__ else ():
        if hasattr(module := import_module(f"scoring.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module 'scoring' has no attribute {name!r}")

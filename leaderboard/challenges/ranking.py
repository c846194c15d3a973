"""Which metrics may make a challenge's overall score."""

from scoring.errors import InputError, examples
from scoring.metrics.catalog import select
from scoring.reference import Reference
from scoring.report import unsupported


def ranked_metrics(reference: Reference, chosen: list[str] | None) -> list[str]:
    """The chosen metrics, or by default all that can rank, provided the data supports each."""
    able = [metric.name for metric in select(reference.config.metrics) if metric.better]
    if unable := [name for name in chosen or [] if name not in able]:
        raise InputError(f"Cannot rank on {examples(unable)}. Choose from: {', '.join(able)}.")
    ranked = [name for name in able if not chosen or name in chosen]
    weak = unsupported(reference, able)
    problems = [f"This data cannot support {n}: {weak[n]}." for n in ranked if n in weak]
    if problems:
        way_out = "Use a screen with more cells per perturbation, or with stronger effects"
        if supported := [name for name in able if name not in weak]:
            way_out += f"; or rank on the other metrics, by adding: --rank {','.join(supported)}"
        raise InputError(*problems, way_out)
    return ranked

"""Which metrics make a challenge's overall score, and which are only shown."""

from scoring.config import EvalConfig
from scoring.errors import InputError, examples
from scoring.metrics.catalog import reported, select
from scoring.metrics.metric import Metric
from scoring.presets import PRESETS
from scoring.ranking import Ranking
from scoring.reference import Reference
from scoring.report import unsupported


def usual(preset: str, config: EvalConfig) -> Ranking:
    if config.design.kind != EvalConfig.from_preset(preset).design.kind:
        raise InputError("A design comes with its preset: norman-de20 or spectra-auspc.")
    offered = reported(config)
    able = [metric.name for metric in offered if metric.scale]
    if PRESETS[preset].top == "value":
        return Ranking(preset, able[:1], able[1:])
    return Ranking(preset, able, [metric.name for metric in offered])


def choose(base: Ranking, dialect: str, rank: list[str] | None, show: list[str] | None) -> Ranking:
    """`base`, but for what is given. By default a metric that stops ranking is still shown."""
    ranked = select(base.ranked if rank is None else rank, dialect)
    if unable := [metric.name for metric in ranked if not metric.scale]:
        raise InputError(f"Cannot rank on {examples(unable)}: a diagnostic can only be shown.")
    if not ranked:
        raise InputError("At least one metric must rank.")
    if base.as_it_stands and len(ranked) > 1:
        raise InputError("Under this preset the score is one metric, so only one can rank.")
    shown = base.metrics if show is None else select(show, dialect)
    names = [metric.name for metric in ranked]
    return Ranking(base.preset, names, [m.name for m in shown if m.name not in names])


def unsupported_ranking(reference: Reference, ranking: Ranking) -> list[str]:
    weak = unsupported(reference, _scaled(ranking), ranking.to_replicate)
    if not weak:
        return []
    way_out = "Use a screen with more cells per perturbation, or with stronger effects"
    if supported := [name for name in ranking.ranked if name not in weak]:
        way_out += f"; or rank on the other metrics alone, as with --rank {','.join(supported)}"
    return [*(f"This data cannot support {name}: {why}." for name, why in weak.items()), way_out]


def doubts(reference: Reference, ranking: Ranking) -> list[str]:
    """Scores that run to a perfect value can be computed even where the data says little."""
    weak = unsupported(reference, _scaled(ranking), to_replicate=True)
    return [f"{name} ranks, but {why}. Use --rank to leave it out." for name, why in weak.items()]


def _scaled(ranking: Ranking) -> list[Metric]:
    return [] if ranking.as_it_stands else select(ranking.ranked)

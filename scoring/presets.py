"""Named protocols. A preset is data: adding one touches no other code."""

from dataclasses import dataclass, replace
from typing import Any

from scoring.config import EvalConfig
from scoring.errors import InputError, examples


@dataclass(frozen=True)
class Preset:
    title: str
    #: One paragraph for the readers of a board.
    protocol: str
    config: EvalConfig


PRESETS = {
    "vcc2026": Preset(
        title="Virtual Cell Challenge 2026 rules",
        protocol=(
            "Entries predict raw counts for every perturbation. Each metric is scaled so that the "
            "baseline scores 0 and a replicate of the experiment scores 1; the overall score is "
            "their mean. It can be negative, or above 1."
        ),
        config=EvalConfig(),
    ),
}


def preset_config(name: str, **overrides: Any) -> EvalConfig:
    """A preset's settings, with the overrides that are not None."""
    if name not in PRESETS:
        raise InputError(f"There is no preset {name!r}. Choose from {examples(PRESETS, 20)}.")
    given = {key: value for key, value in overrides.items() if value is not None}
    return replace(PRESETS[name].config, **given)

"""The text of docs/metrics.md, from the catalog. Running this module prints it."""

import math

from scoring.metrics.catalog import FAMILIES, PROFILES, SKIPPED
from scoring.metrics.metric import Metric, Scale

_HEAD = """\
<!-- Written by `python -m scoring.metrics.manual`. Edit the catalog, not this page. -->
# Metrics

{n} metrics have the names and definitions of Arc's cell-eval2 0.20.0. The last two sections have
those of the [Norman benchmarks](norman.md). Each has one value per perturbation, and its aggregate
is their mean without the undefined ones, unless noted.
[How entries are scored](scoring.md) explains profiles of expression, significance and scores.

- **v1 name** is the metric's name under `version: v1`, where those without one do not exist. A list
  of metrics may use either name.
- **Score** gives the better direction, the perfect value, and the limits of the score. A diagnostic
  has none, and cannot rank.
- **Ceiling** marks the metrics that have one.
- Under `version: v2`, some metrics count a perturbation only if its real cells have enough to
  measure. It is NaN otherwise. One that counts takes the worst value if the prediction leaves it
  undefined, so that it cannot leave the average.

{skipped} are recognised, and skipped with a warning.

## Profiles

| Profile | Metrics |
|---|---|
| `full` | All {n} |
| `de` | Those whose names start with `de_` |
| `anndata` | The others |
"""
_TITLES = {
    "expression": "Expression",
    "discrimination": "Discrimination",
    "top_genes": "Top genes",
    "gene_sets": "Significant genes",
    "curves": "Areas under curves",
    "fold_changes": "Fold changes",
    "signs": "Directions",
    "reach": "Depth of right directions",
    "gears": "Under `norman-de20` alone",
    "spectra": "Under `spectra-auspc` alone",
}


def manual() -> str:
    text = _HEAD.format(n=len(PROFILES["full"]), skipped=_listed(SKIPPED))
    for profile in sorted(
        PROFILES.keys() - {"full", "de", "anndata", "norman-de20", "spectra-auspc"}
    ):
        text += f"| `{profile}` | {_listed(PROFILES[profile])} |\n"
    for family in FAMILIES:
        text += f"\n## {_TITLES[family.__name__.rpartition('.')[2]]}\n\n"
        text += "| Metric | What it measures | v1 name | Score | Ceiling |\n|---|---|---|---|---|\n"
        text += "".join(map(_row, family.METRICS))
    return text


def _row(metric: Metric) -> str:
    about = f"**{metric.title}.** {metric.about}"
    if not metric.has_rows:
        about += " It is the sum of `{}` over the sum of `{}`.".format(*metric.parts)
    if metric.area_name:
        about += f" Tables give each split's error; the area is `{metric.area_name}`."
    if metric.gate:
        about += f" Counts if the real cells have {metric.gate.about}."
    v1_name = f"`{metric.v1_name}`" if metric.v1_name else ""
    ceiling = "yes" if metric.has_ceiling else ""
    score = (metric.better if metric.design else None) or _score(metric.scale)
    return f"| `{metric.label('v2')}` | {about} | {v1_name} | {score} | {ceiling} |\n"


def _score(scale: Scale | None) -> str:
    if scale is None:
        return "diagnostic"
    parts = [scale.better, "no limit" if scale.perfect is None else f"perfect {scale.perfect:g}"]
    parts += [f"score from {scale.low:g}"] * math.isfinite(scale.low)
    if math.isfinite(scale.high):
        parts[-1] += f" to {scale.high:g}"
    return ", ".join(parts + ["quadratic below 0"] * (scale.quadratic and scale.low < 0))


def _listed(names: list[str] | tuple[str, ...]) -> str:
    return ", ".join(f"`{name}`" for name in names)


if __name__ == "__main__":
    print(manual(), end="")

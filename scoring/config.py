"""The settings that decide a score. Field names and defaults are those of cell-eval2."""

import os
import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import msgspec
import yaml

from scoring.errors import InputError, suggestion
from scoring.presets import find_preset

# Raised by any change that moves a number, so that nothing cached before it is used after it.
ENGINE_VERSION = 1

_LARGEST = sys.float_info.max
Finite = Annotated[float, msgspec.Meta(ge=-_LARGEST, le=_LARGEST)]
Positive = Annotated[float, msgspec.Meta(gt=0, le=_LARGEST)]
NotNegative = Annotated[float, msgspec.Meta(ge=0, le=_LARGEST)]
Seed = Annotated[int, msgspec.Meta(ge=0, lt=2**32)]
InputType = Literal["counts", "lognorm"]


@dataclass
class FilterParams:
    #: Counts only: a gene is tested if its mean in the controls is above this many per million.
    filter_gene_min_cpm_cell: Finite | None = 5.0


@dataclass
class DiscriminationParams:
    rank_denominator: Literal["n", "n-1"] = "n-1"
    tie_policy: Literal["midrank", "position"] = "midrank"
    exclude_target_gene: bool = True
    #: Whether a comparison leaves out the targets of the whole panel, or only its own.
    exclusion_scope: Literal["row", "panel"] = "panel"

    distance: Literal["l1", "l2", "cosine"] = "cosine"
    embed_key: None = None


@dataclass
class DEParams:
    p_adj_threshold: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.05
    min_abs_log2fc: NotNegative = 0.0
    sort_by: Literal["abs_log2_fold_change", "log2_fold_change", "p_value", "p_adj"] = (
        "abs_log2_fold_change"
    )
    nan_lfc_policy: Literal["keep", "mask", "zero"] = "mask"
    mean_calc: Literal["arithmetic", "geometric"] = "arithmetic"
    #: Added to both means of a fold change.
    epsilon: NotNegative = 1e-9
    #: In place of `epsilon`: the fold change from a mean of zero.
    clip_value: Annotated[float, msgspec.Meta(gt=1, le=_LARGEST)] | None = None
    fdr_scope: Literal["global", "per_pert"] = "per_pert"
    auc_pval_floor: Literal["preserve", "clip", "replace_zero", "min_nonzero"] = "min_nonzero"
    auc_pval_floor_value: Annotated[float, msgspec.Meta(gt=0, le=1)] = 1e-10

    method: Literal["wilcoxon"] = "wilcoxon"
    backend: Literal["auto", "gpudge", "pdex", "scanpy"] = "auto"
    replicate_col: str | None = None


@dataclass
class DesignParams:
    """How perturbations are held out of one screen, under the protocols that do so."""

    kind: Literal["gears", "spectra"] | None = None
    #: GEARS' seed, and the genes outside its graph: labels with one of those take no part.
    seed: Seed = 1
    drop_genes: list[str] = field(default_factory=lambda: ["IER5L", "KIAA1804", "RHOXF2BB"])
    #: SPECTRA's sparsifications, the seeds of its replicates, and its highly variable genes.
    levels: list[Annotated[float, msgspec.Meta(ge=0, lt=1)]] = field(
        default_factory=lambda: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]
    )
    seeds: list[Seed] = field(default_factory=lambda: [42, 44, 46])
    genes: Annotated[int, msgspec.Meta(gt=0)] = 2000


@dataclass
class EvalConfig:
    """docs/settings.md describes each field. They are checked when the settings are used."""

    #: The name of a profile, or a list of metrics.
    metrics: str | list[str] = "full"
    pert_col: str = "target"
    control: str = "non-targeting"
    #: The column that tells panels apart. None means "context", if there is one; "" means none.
    context_col: str | None = None
    target_gene_map: dict[str, str | None] | None = None
    version: Literal["v1", "v2"] = "v2"
    control_source: Literal["pred", "real"] = "real"
    input_type: InputType = "counts"
    max_counts_per_cell: Positive = 1e6
    #: What each cell's counts are scaled to. None means the median of the real controls.
    target_sum: Positive | None = 1e6
    #: What each group's summed counts are scaled to for its expression profile.
    bulk_target_sum: Positive = 5e4
    allow_discrete: bool = False
    allow_fractional_counts: bool = False
    validate_input: bool = True
    filter: FilterParams = field(default_factory=FilterParams)
    discrimination: DiscriminationParams = field(default_factory=DiscriminationParams)
    de: DEParams = field(default_factory=DEParams)
    design: DesignParams = field(default_factory=DesignParams)
    #: Under GEARS' design: the predicted cells are not a distribution, so they are not tested.
    mean_only: bool = False

    outdir: str | None = None
    cache_real: str | None = None
    cache_pred: str | None = None
    cache_strict: bool = False
    autodetect_input_type: bool = False
    device: Literal["auto", "cuda", "cpu"] = "auto"
    num_threads: int = -1
    gather_threads: int = -1
    pert_chunk: int = 512

    @classmethod
    def from_preset(cls, name: str) -> Self:
        return cls().changed(find_preset(name).settings)

    @classmethod
    def v1(cls) -> Self:
        return cls.from_preset("v1")

    @classmethod
    def v2(cls) -> Self:
        return cls.from_preset("v2")

    legacy = v1

    @classmethod
    def from_dict(cls, settings: Mapping[str, Any]) -> Self:
        return cls().changed(settings)

    @classmethod
    def from_yaml(cls, path: str | os.PathLike[str]) -> Self:
        return cls.from_dict(read_settings(path))

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def to_yaml(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(yaml.safe_dump(self.changed({}).to_dict(), sort_keys=False))

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """A checked copy. A key is a field, or a path to one such as `de.epsilon`."""
        every = _flat(self.to_dict()) | _flat(changes)
        if unknown := [path for path in every if path not in _PATHS]:
            raise InputError(f"There is no setting {unknown[0]!r}.{suggestion(unknown, _PATHS)}")
        nested: dict[str, Any] = {}
        for path, value in every.items():
            section, _, name = path.rpartition(".")
            (nested.setdefault(section, {}) if section else nested)[name] = value
        try:
            config = msgspec.convert(nested, type(self), strict=False)
        except msgspec.ValidationError as error:
            raise InputError(f"A setting is not valid: {error}".replace("`$.", "`")) from None
        config._refuse_unsupported()
        return config

    @property
    def dialect(self) -> str:
        """Decides which metrics there are, and how they are spelt."""
        return self.design.kind or self.version

    def deciding(self) -> dict[str, Any]:
        """By path, the settings that can change a metric's value, whatever is predicted."""
        return {path: value for path, value in _flat(self.to_dict()).items() if path not in _INERT}

    def _refuse_unsupported(self) -> None:
        if self.autodetect_input_type:
            raise InputError("In place of autodetect_input_type, set input_type to what X holds.")
        if self.design.kind and (self.version, self.control_source) != ("v2", "real"):
            raise InputError("A design takes version v2, and the real controls.")
        if self.design.kind == "spectra" and len(set(self.design.levels) - {0}) < 2:
            raise InputError("An area takes at least two design.levels above 0.")
        if self.design.kind and (self.design.kind == "gears") != (self.input_type == "lognorm"):
            raise InputError("GEARS' design takes a screen of log1p values, and SPECTRA's counts.")
        if self.mean_only and self.design.kind != "gears":
            raise InputError("Only the preset norman-de20 tells mean-only entries from others.")
        if (self.target_gene_map or {}).get("*") is not None:
            raise InputError("In target_gene_map, '*' can only be null: no target gene.")


def read_settings(path: str | os.PathLike[str]) -> dict[str, Any]:
    settings = parse_yaml(Path(path).read_bytes(), str(path))
    if not isinstance(settings, dict):
        raise InputError(f"{path} holds no settings. Write lines such as `pert_col: gene`.")
    return settings


def parse_yaml(text: str | bytes, where: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise InputError(f"{where} is not valid YAML: {error}") from None


def _flat(settings: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        if name in _SECTIONS and (is_dataclass(value) or isinstance(value, Mapping | None)):
            inner = vars(value) if is_dataclass(value) else value or {}
            flat |= {f"{name}.{key}": own for key, own in inner.items()}
        else:
            flat[str(name)] = os.fspath(value) if isinstance(value, os.PathLike) else value
    return flat


_SECTIONS = {own.name for own in fields(EvalConfig) if is_dataclass(own.type)}
_PATHS = list(_flat(EvalConfig().to_dict()))
# These leave the real side as it is. Most choose among cell-eval2's engines, and are accepted so
# that a pasted command runs.
_INERT = {
    "mean_only",
    *("metrics", "outdir", "cache_real", "cache_pred", "cache_strict", "device", "num_threads"),
    *("gather_threads", "pert_chunk", "de.backend", "de.replicate_col", "discrimination.distance"),
}

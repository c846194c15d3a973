"""The options that choose settings, shared by every command that scores."""

import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scoring.errors import InputError
from scoring.presets import PRESETS, Preset, find_preset

if TYPE_CHECKING:
    from scoring.config import EvalConfig

Command = Callable[..., None]
#: The options that mean something only to a single scoring.
LOCAL = ("cache_real", "cache_pred", "cache_strict", "mean_only")


@dataclass(frozen=True)
class Settings:
    """What the options say: a preset, and changes to it."""

    #: Empty if the command has no default preset, and none was named.
    preset_name: str
    #: Each is made over the ones before it.
    changes: list[dict[str, Any]]
    no_target_genes: bool

    @property
    def preset(self) -> Preset:
        return find_preset(self.preset_name)

    @cached_property
    def config(self) -> "EvalConfig":
        from scoring.config import EvalConfig

        config = EvalConfig.from_preset(self.preset_name)
        for change in self.changes:
            config = config.changed(change)
        if self.no_target_genes:
            config.target_gene_map = (config.target_gene_map or {}) | {"*": None}
        return config


def file_option(*names: str, help: str) -> Any:
    return typer.Option(*names, exists=True, dir_okay=False, help=help)


def names_in(listed: str | None) -> list[str] | None:
    return None if listed is None else [name.strip() for name in listed.split(",") if name.strip()]


def _option(help: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Settings", **more)


DropGenes = Annotated[
    str | None,
    _option(
        "For GEARS' split: genes to leave out. Default: the three of Norman's that GEARS does."
    ),
]


def _settings(
    preset: Annotated[str, _option(f"One of {', '.join(PRESETS)}.")],
    config: Annotated[Path | None, _option("A YAML file of settings, over the preset's.")] = None,
    profile: Annotated[str | None, _option("A named set of metrics, such as full.")] = None,
    metrics: Annotated[str | None, _option("Metrics by name, comma-separated.")] = None,
    pert_col: Annotated[str | None, _option("The obs column of perturbation labels.")] = None,
    control: Annotated[str | None, _option("The label of control cells.")] = None,
    context_col: Annotated[str | None, _option("The obs column of contexts, scored apart.")] = None,
    input_type: Annotated[str | None, _option("counts or lognorm.")] = None,
    version: Annotated[str | None, _option("The conventions: v1 or v2.")] = None,
    no_target_genes: Annotated[
        bool, _option("The perturbations aim at no gene, as with drugs.", "--no-target-genes")
    ] = False,
    drop_genes: DropGenes = None,
    mean_only: Annotated[
        bool, _option("Under norman-de20: score the means, and test no cells.", "--mean-only")
    ] = False,
    changes: Annotated[
        list[str] | None, _option("Any setting, over all others.", "--set", metavar="KEY=VALUE")
    ] = None,
    cache_real: Annotated[Path | None, _option("A folder that keeps the real side.")] = None,
    cache_pred: Annotated[Path | None, _option("A folder that keeps the predicted side.")] = None,
    cache_strict: Annotated[bool | None, _option("Caches always are.", hidden=True)] = None,
) -> Settings:
    from scoring.config import parse_yaml, read_settings

    if profile and metrics:
        raise InputError("Give either --profile or --metrics.")
    flags = {
        "metrics": profile or names_in(metrics),
        "pert_col": pert_col,
        "control": control,
        "context_col": context_col,
        "input_type": input_type,
        "version": version,
        "design.drop_genes": names_in(drop_genes),
        "mean_only": mean_only or None,
        "cache_real": cache_real,
        "cache_pred": cache_pred,
        "cache_strict": cache_strict,
    }
    chosen = [read_settings(config) if config else {}]
    chosen.append({name: value for name, value in flags.items() if value is not None})
    for change in changes or ():
        path, equals, value = change.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, such as de.epsilon=0; not {change!r}.")
        chosen.append({path.strip(): parse_yaml(value, f"--set {change}")})
    return Settings(preset, chosen, no_target_genes)


def with_settings(
    default_preset: str, without: Collection[str] = ()
) -> Callable[[Command], Command]:
    """Give a command these options, and hand it the outcome as its first argument."""
    shared = {
        name: option.replace(default=default_preset) if name == "preset" else option
        for name, option in inspect.signature(_settings).parameters.items()
        if name not in without
    }

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_options(**given: Any) -> None:
            command(_settings(**{name: given.pop(name) for name in shared}), **given)

        _, *own = inspect.signature(command).parameters.values()
        every = [*own, *shared.values()]
        vars(with_options)["__signature__"] = inspect.Signature(every)
        with_options.__annotations__ = {option.name: option.annotation for option in every}
        return with_options

    return decorate

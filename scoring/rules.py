"""What a prediction must contain. Everything here is public."""

from dataclasses import dataclass, field

from scoring.config import EvalConfig
from scoring.designs.split import Split
from scoring.errors import examples
from scoring.genes import Genes

WHOLE_FILE = "all"


@dataclass(frozen=True)
class ValueRules:
    """What X may hold. NaN and infinity are never allowed, nor are negative counts."""

    #: Whether values are log1p or counts. None leaves it to the look of the file.
    logged: bool | None
    #: Whether counts must be whole numbers.
    whole: bool
    #: Whether to check the rest: that logs look like logs, and the cap on a cell's counts.
    strict: bool
    cap: float
    #: Whether logs may be below zero, as those of a decoder are.
    negative: bool

    @classmethod
    def of(cls, config: EvalConfig, predicted: bool) -> "ValueRules":
        guessed = config.version == "v1"
        forced = guessed and config.allow_discrete
        fractions = forced or (predicted and config.allow_fractional_counts)
        return cls(
            logged=False if forced else None if guessed else config.input_type == "lognorm",
            whole=config.validate_input and not fractions,
            strict=config.validate_input,
            cap=config.max_counts_per_cell,
            negative=predicted and bool(config.design.kind),
        )


@dataclass(frozen=True)
class Rules:
    genes: Genes
    #: By panel, its perturbations in alphabetical order.
    panels: dict[str, list[str]]
    pert_col: str
    control: str
    #: The column that names each cell's panel; None where there is only one.
    context_col: str | None
    values: ValueRules
    #: Whether a prediction is compared with control cells of its own, which it must then hold.
    own_controls: bool
    #: The cells required per perturbation, or None for any number.
    cells: int | None = None
    #: The limits of a challenge, which `scoring.limits` sets.
    max_cells: int | None = None
    max_stored: int | None = None
    #: Of the upload, and of what a .vcc archive unpacks to.
    max_bytes: int | None = None
    #: Whether a prediction must hold every perturbation.
    complete: bool = True
    #: By panel, under a design: the split whose test set it is.
    splits: dict[str, Split] = field(default_factory=dict)

    @property
    def perturbations(self) -> list[str]:
        """Those of any panel."""
        return sorted({label for labels in self.panels.values() for label in labels})

    def untargeted(self) -> list[str]:
        """A note on the perturbations whose target gene is unknown, if there are any."""
        unknown = self.genes.unresolved(self.perturbations)
        if not unknown or self.splits or not self.complete:  # a design leaves no target out
            return []
        return [
            f"No measured gene is the target of {examples(unknown)}, so none is left out of their "
            "metrics. The setting target_gene_map can name their targets, or say they have none."
        ]

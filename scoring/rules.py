"""What a prediction must contain. Everything here is public."""

from dataclasses import dataclass

from scoring.genes import Genes

WHOLE_FILE = "all"


@dataclass(frozen=True)
class Rules:
    genes: Genes
    #: By panel, its perturbations in alphabetical order.
    panels: dict[str, list[str]]
    pert_col: str
    control: str
    #: The column that names each cell's panel; None where there is only one.
    context_col: str | None
    max_counts_per_cell: float
    #: The cells required per perturbation, or None for any number.
    cells: int | None = None
    max_cells: int | None = None
    max_stored: int | None = None

    @property
    def perturbations(self) -> list[str]:
        """Those of any panel."""
        return sorted({label for labels in self.panels.values() for label in labels})

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Options:
    """One for each flag of `cellboard prep`, whose help describes them."""

    layer: str | None = None
    obsm: str | None = None
    gene_col: str | None = None
    genes: Path | None = None
    pert_col: str | None = None
    context_col: str | None = None
    rename: dict[str, str] = field(default_factory=dict)
    from_log1p: bool = False
    zero_negative: bool = False
    round: bool = False
    fill_genes: bool = False
    draw: bool = False
    trim: bool = False
    seed: int = 0

    @property
    def where(self) -> str:
        return f"layers/{self.layer}" if self.layer else f"obsm/{self.obsm}" if self.obsm else "X"

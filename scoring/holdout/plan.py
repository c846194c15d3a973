from dataclasses import dataclass, field

SETS = ("training", "validation", "final")


@dataclass(frozen=True)
class Plan:
    """What to take from a screen, and how to divide it. Tables are paths, to travel as JSON."""

    pert_col: str = "target_gene"
    #: They all take the first one's name.
    controls: list[str] = field(default_factory=lambda: ["non-targeting"])
    #: Labels that mean no one guide was assigned. Cells with no label are so too.
    unassigned: list[str] = field(default_factory=list)
    #: None means "context", if there is one; "" means none. Likewise "batch".
    context_col: str | None = None
    batch_col: str | None = None
    layer: str | None = None
    #: A table of guide and gene. A gene's guides are pooled under its name.
    guides: str | None = None
    #: Of the target genes, for each of SETS; unless `sets` is a table of gene and set.
    shares: tuple[float, float, float] = (0.5, 0.2, 0.3)
    sets: str | None = None
    seed: int = 0
    #: A target with fewer cells in a context is dropped from it.
    min_cells: int = 20
    #: If set, each held-out target gets exactly this many cells.
    downsample: int | None = None

"""What participants may download. It is written afresh, from X, gene names and labels alone."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from scoring.designs.screens import gears_of
from scoring.designs.split import Split
from scoring.h5ad.spool import as_scipy
from scoring.h5ad.writing import write_cells
from scoring.reference import KIT_CELLS, KIT_SPLIT
from scoring.rows import blocks
from scoring.screen import Screen


def write_kit(folder: Path, screen: Screen) -> None:
    """The controls, and every perturbation that some split trains or validates on."""
    rules, source = screen.rules, screen.cells.rows
    given = {label for split in rules.splits.values() for label in split.train + split.val}
    labels = [rules.control, *sorted(given)]
    column = np.repeat(labels, [len(screen.every[label]) for label in labels])
    obs = pd.DataFrame({rules.pert_col: pd.Categorical(column)})
    if screen.config.design.kind == "gears":
        gears = gears_of(screen)
        obs["split"] = pd.Categorical(np.where(np.isin(column, gears.split.val), "val", "train"))
        listing = gears.published(rules.control)
    else:
        listing = published(rules.splits)
    symbols = {"gene_name": rules.genes.symbols} if rules.genes.symbols else {}
    parts = (rows for label in labels for rows in blocks(source, screen.every[label]))
    chunks = (as_scipy(source.take(rows), source.n_genes) for rows in parts)
    folder.mkdir()
    write_cells(folder / KIT_CELLS, obs, pd.DataFrame(symbols, rules.genes.names), chunks)
    (folder / KIT_SPLIT).write_text(json.dumps(listing, indent=1) + "\n")


def published(splits: dict[str, Split]) -> dict[str, Any]:
    return {
        name: {key: value for key, value in asdict(split).items() if key != "val"}
        for name, split in splits.items()
    }

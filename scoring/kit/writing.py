"""Write a starter kit. Its cells are written afresh, from X, gene names and labels alone."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from scoring import kit
from scoring.config import EvalConfig
from scoring.designs.screens import gears_of
from scoring.designs.split import Split
from scoring.h5ad.writing import BATCH, copy_cells
from scoring.kit.reading import Terms
from scoring.rules import Rules
from scoring.screen import Screen


def write_kit(folder: Path, screen: Screen, rules: Rules, config: EvalConfig) -> None:
    folder.mkdir()
    (_write_training if rules.splits else _write_controls)(folder, screen)
    (folder / kit.RULES).write_bytes(msgspec.json.encode(Terms(rules, config)))
    pd.DataFrame({"gene_name": rules.genes.names}).to_csv(folder / "gene_names.csv", index=False)
    wanted = pd.DataFrame(
        [(panel, label, rules.cells or 1) for panel, own in rules.panels.items() for label in own],
        columns=[rules.context_col, rules.pert_col, "n_cells"],
    )
    wanted.iloc[:, 0 if rules.context_col else 1 :].to_csv(folder / "pert_counts.csv", index=False)
    manifest = {
        "contexts": list(rules.panels) if rules.context_col else [],
        "context_col": rules.context_col,
        "pert_col": rules.pert_col,
        "control_label": rules.control,
        "own_controls": rules.own_controls,
        "n_genes": len(rules.genes.names),
        "n_perturbations": len(rules.perturbations),
        "cells_per_perturbation": rules.cells,
        "cells_file": kit.TRAINING if rules.splits else kit.CONTROLS,
    }
    _write_json(folder / "manifest.json", manifest)
    shutil.copyfile(Path(__file__).with_name("make_entry.py"), folder / "make_entry.py")


def published(splits: dict[str, Split]) -> dict[str, Any]:
    return {
        name: {key: value for key, value in asdict(split).items() if key != "val"}
        for name, split in splits.items()
    }


def _write_controls(folder: Path, screen: Screen) -> None:
    rules, file = screen.rules, screen.file
    groups = [own[rules.control] for own in screen.groups.values()]
    rows = np.concatenate(groups)
    obs = {rules.pert_col: np.repeat(rules.control, len(rows))}
    for name in (rules.context_col, BATCH):
        if name and name in file.obs.columns:
            obs.setdefault(name, np.array(file.labels(name).values())[rows])
    copy_cells(folder / kit.CONTROLS, screen.cells.rows, rules.genes, groups, obs)


def _write_training(folder: Path, screen: Screen) -> None:
    """The controls, and every perturbation that some split trains or validates on."""
    rules = screen.rules
    given = {label for split in rules.splits.values() for label in split.train + split.val}
    groups = {label: screen.every[label] for label in [rules.control, *sorted(given)]}
    obs = {rules.pert_col: np.repeat(list(groups), list(map(len, groups.values())))}
    if screen.config.design.kind == "gears":
        gears = gears_of(screen)
        obs["split"] = np.where(np.isin(obs[rules.pert_col], gears.split.val), "val", "train")
        listing = gears.published(rules.control)
    else:
        listing = published(rules.splits)
    copy_cells(folder / kit.TRAINING, screen.cells.rows, rules.genes, groups.values(), obs)
    _write_json(folder / "split.json", listing)


def _write_json(path: Path, content: object) -> None:
    path.write_text(json.dumps(content, indent=1) + "\n")

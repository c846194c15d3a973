"""Which rows and columns of a model's output become which cells and genes of the entry."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from scoring.arrays import Ints
from scoring.checks.genes import repeated_genes
from scoring.checks.labels import read_labels, respelt
from scoring.datasets.columns import Column, FrameColumns
from scoring.datasets.dataset import Dataset
from scoring.errors import InputError, Mendable, counted, examples
from scoring.prediction import check_layout
from scoring.prep.options import Options
from scoring.rules import Rules
from scoring.spreadsheets import read_sheet


@dataclass(frozen=True)
class Group:
    panel: str
    label: str
    rows: Ints
    #: The cells that the entry gets.
    size: int


@dataclass(frozen=True)
class Layout:
    groups: list[Group]
    #: For each gene of the challenge, the column that holds it, or -1.
    columns: Ints
    obs: pd.DataFrame


def lay_out(file: Dataset, rules: Rules, options: Options, changes: list[str]) -> Layout:
    """Whatever the options leave wrong is refused here, in the server's own words."""
    names = _gene_names(file, rules, options, changes)
    groups = _groups(file, rules, options, changes)
    position = rules.genes.position
    columns = np.full(len(rules.genes.names), -1)
    known = [at for at, name in enumerate(names) if name in position]
    columns[[position[names[at]] for at in known]] = known
    planned = [rules.genes.names[position[name]] if name in position else name for name in names]
    if options.trim and 0 < len(known) < len(names):
        planned = [planned[at] for at in known]
        changes.append(f"Dropped {counted(len(names) - len(known), 'gene')} not in the challenge.")
    if options.fill_genes and known and (absent := np.flatnonzero(columns < 0).tolist()):
        planned += [rules.genes.names[at] for at in absent]
        changes.append(f"Filled {counted(len(absent), 'unmodelled gene')} from the control cells.")
    if (np.diff(columns[columns >= 0]) < 0).any():
        changes.append("Put the genes in the challenge's order.")

    sizes = [group.size for group in groups]
    obs = pd.DataFrame({rules.pert_col: np.repeat([group.label for group in groups], sizes)})
    if rules.context_col:
        obs[rules.context_col] = np.repeat([group.panel for group in groups], sizes)
    tables = FrameColumns(obs), FrameColumns(pd.DataFrame(index=planned))
    check_layout(Dataset(*tables, len(obs), len(planned), 0, file.rows), rules)
    return Layout(groups, columns, obs.astype("category"))


def _gene_names(file: Dataset, rules: Rules, options: Options, changes: list[str]) -> list[str]:
    if options.genes:
        sheet = read_sheet(options.genes, rules.genes.position.__contains__)
        names = [name for name in sheet.labels if name] if sheet else []
        above = sum(map(bool, sheet.labels[: sheet.start])) if sheet else 0
        if not 0 <= len(names) - file.n_genes <= above:
            raise InputError(
                f"{options.genes.name} must name the {file.n_genes:,} columns, one gene to a line. "
                f"It has {counted(len(names) - above, 'name')} from the first known gene onwards."
            )
        names = names[len(names) - file.n_genes :]  # whatever is left over is a title or a header
        changes.append(f"Took the gene names from {options.genes.name}.")
    elif options.obsm and file.var.length != file.n_genes:
        problem = f"obsm[{options.obsm!r}] has {file.n_genes:,} columns, which var does not name."
        raise InputError(Mendable(f"{problem} List their genes in a file.", "--genes LIST.csv"))
    elif options.gene_col:
        if options.gene_col not in file.var.columns:
            have = examples(file.var.columns, 8) or "none"
            raise InputError(f"var has no column {options.gene_col!r}; it has {have}.")
        names = file.gene_names(options.gene_col)
        changes.append(f"Took the gene names from var[{options.gene_col!r}].")
    else:
        names = file.gene_names()
    if names == rules.genes.symbols:  # two genes may share a symbol
        return rules.genes.names
    if problems := repeated_genes([name for name in names if name in rules.genes.position]):
        raise InputError(*problems)
    return names


def _groups(file: Dataset, rules: Rules, options: Options, changes: list[str]) -> list[Group]:
    unused = set(options.rename)

    def column(name: str, instead: str | None, meaning: str, expected: list[str]) -> Column:
        found = read_labels(file, instead or name, meaning)
        if instead:
            changes.append(f"Took each cell's {meaning} from obs[{instead!r}].")
        if renamed := [old for old in found.names if old in options.rename]:
            changes.append(f"Renamed {counted(len(renamed), 'label')}: {examples(renamed)}.")
            unused.difference_update(renamed)
        return respelt(found.renamed([options.rename.get(n, n) for n in found.names]), expected)

    expected = [*rules.perturbations, rules.control]
    labels = column(rules.pert_col, options.pert_col, "perturbation", expected)
    contexts = dict.fromkeys(rules.panels, np.arange(file.n_cells))
    if rules.context_col:
        own = column(rules.context_col, options.context_col, "context", list(rules.panels))
        contexts = own.groups()
    if unused:
        raise InputError(f"No cell is labelled {examples(sorted(unused))}, so it is not renamed.")
    found = [
        Group(panel, label, rows[at], len(at))
        for panel, rows in contexts.items()
        for label, at in replace(labels, codes=labels.codes[rows]).groups().items()
        if len(at)
    ]
    return _sized(found, rules, options, changes)


def _sized(found: list[Group], rules: Rules, options: Options, changes: list[str]) -> list[Group]:
    rng, groups = np.random.default_rng(options.seed), []
    dropped = dict.fromkeys(("control cell", "cell", "surplus cell"), 0)
    wanted = {(panel, label) for panel, own in rules.panels.items() for label in own}
    for group in found:
        size = rules.cells or group.size
        if group.label == rules.control:
            groups += [group] * rules.own_controls
            dropped["control cell"] += group.size * (not rules.own_controls)
        elif options.trim and (group.panel, group.label) not in wanted:
            dropped["cell"] += group.size
        elif options.draw:
            groups.append(replace(group, size=size))
        elif options.trim and group.size > size:
            dropped["surplus cell"] += group.size - size
            rows = np.sort(rng.permutation(group.rows)[:size])
            groups.append(replace(group, rows=rows, size=size))
        else:
            groups.append(group)
    reasons = ("which scoring does not use", "of labels that are not asked for", "at random")
    for (what, n), reason in zip(dropped.items(), reasons, strict=True):
        changes += [f"Dropped {counted(n, what)}, {reason}."] * bool(n)
    if not groups:
        raise InputError(f"No cell has an expected label, such as {examples(rules.perturbations)}.")
    return groups

"""Match a file's cells with the panels and perturbations that it should cover."""

from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np

from scoring.arrays import Ints
from scoring.datasets.columns import Column
from scoring.datasets.dataset import Dataset
from scoring.errors import InputError, Mendable, counted, examples, flag, nearest, suggestion
from scoring.rules import Rules

_MOST_UNKNOWN = 50_000
_MOST_RENAMES = 10

#: By panel and then by label, the rows of a file.
Groups = dict[str, dict[str, Ints]]


def require_column(file: Dataset, name: str, meaning: str) -> None:
    if name not in file.obs.columns:
        have = f"it has {examples(file.obs.columns, 8)}" if file.obs.columns else "it has none"
        problem = (
            f"obs has no column {name!r}, which must give each cell's {meaning}; {have}."
            f"{suggestion([name], file.obs.columns)}"
        )
        option = "--pert-col" if meaning == "perturbation" else "--context-col"
        column = nearest(name, file.obs.columns) or "COLUMN"
        raise InputError(Mendable(problem, flag(option, column) if file.obs.columns else ""))


def read_labels(file: Dataset, name: str, meaning: str, blank: str = "") -> Column:
    """`blank` is the label of the cells that have none. Without it, they are refused."""
    require_column(file, name, meaning)
    column = file.labels(name)
    if blank:
        codes = np.where(column.codes < 0, len(column.names), column.codes)
        column = Column([], codes, column.numeric).renamed([*column.names, blank])
    if len(unlabelled := np.flatnonzero(column.codes < 0)):
        raise InputError(
            f"obs[{name!r}] has no label for {counted(len(unlabelled), 'cell')}, first "
            f"{file.cell_name(int(unlabelled[0]))!r}. Label those cells or remove them."
        )
    return column


def group_cells(labels: Column, contexts: dict[str, Ints]) -> Groups:
    groups = {}
    for context, rows in contexts.items():
        within = Column(labels.names, labels.codes[rows], labels.numeric).groups()
        groups[context] = {label: rows[at] for label, at in within.items() if len(at)}
    return groups


def predicted_groups(file: Dataset, rules: Rules) -> Groups:
    """The rows of each expected perturbation, in the rules' order; then any controls used."""
    labels = _spelt(file, rules.pert_col, "perturbation", [*rules.perturbations, rules.control])
    kind = "split" if rules.splits else "context"
    if rules.context_col:
        contexts = _spelt(file, rules.context_col, kind, list(rules.panels)).groups()
    else:
        contexts = {name: np.arange(file.n_cells) for name in rules.panels}
    groups = group_cells(labels, {c: rows for c, rows in contexts.items() if c in rules.panels})

    where = f"obs[{rules.context_col!r}]"
    problems = list(_mismatches(where, kind, contexts, rules.panels, rules.panels, []))
    for panel in filter(groups.__contains__, rules.panels):
        own = {label: rows for label, rows in groups[panel].items() if label != rules.control}
        where = f"obs[{rules.pert_col!r}]" + (f" in {kind} {panel!r}" if rules.context_col else "")
        expected = rules.panels[panel]
        required = expected if rules.complete or not own else []
        lacking = [rules.control] * (rules.own_controls and rules.control not in groups[panel])
        problems += _mismatches(where, "perturbation", own, expected, required, lacking)
        problems += _wrong_sizes(where, {p: own[p] for p in expected if p in own}, rules.cells)
        if lacking:
            problems.append(
                f"{where} has no control cells labelled {rules.control!r}. Under these settings a "
                "prediction is compared with its own controls, so add some."
            )
    if problems:
        raise InputError(*problems)
    used = [rules.control] if rules.own_controls else []
    return {
        name: {p: groups[name][p] for p in own + used if p in groups[name]}
        for name, own in rules.panels.items()
    }


def respelt(column: Column, expected: list[str]) -> Column:
    """With labels respelt where letter case alone parts them from one expected label."""
    known, spellings = set(expected), Counter(label.casefold() for label in expected)
    proper = {label.casefold(): label for label in expected if spellings[label.casefold()] == 1}
    return column.renamed([n if n in known else proper.get(n.casefold(), n) for n in column.names])


def _spelt(file: Dataset, name: str, meaning: str, expected: list[str]) -> Column:
    column = read_labels(file, name, meaning)
    if column.numeric and set(expected).isdisjoint(column.names):
        raise InputError(
            f"obs[{name!r}] holds numbers ({examples(column.names, 3)}), where {meaning} names "
            f"such as {examples(expected, 3)} are expected. Replace the codes with the names."
        )
    if len(column.names) > _MOST_UNKNOWN + len(expected):
        raise InputError(
            f"obs[{name!r}] has {len(column.names):,} different labels, where "
            f"{counted(len(expected), meaning)} are expected, such as {examples(expected, 3)}."
        )
    return respelt(column, expected)


def _mismatches(
    where: str,
    noun: str,
    found: Collection[str],
    expected: Collection[str],
    required: Collection[str],
    lacking: list[str],
) -> Iterable[str]:
    """An unknown label may be meant as a missing one, or as one of `lacking`."""
    missing, unknown = sorted(set(required) - set(found)), sorted(set(found) - set(expected))
    if missing:
        yield (
            f"{where} is missing {len(missing):,} of the {counted(len(expected), noun)} expected: "
            f"{examples(missing)}. Add cells for each."
        )
    if unknown:
        meant = missing + lacking
        yield Mendable(
            f"{where} has {counted(len(unknown), f'unknown {noun}')}: {examples(unknown)}. "
            f"Rename or remove those cells.{suggestion(unknown, missing or expected)}",
            " ".join(_renames(unknown, meant)) if meant else "--trim",
        )


def _renames(unknown: list[str], wanted: list[str]) -> Iterable[str]:
    for label in unknown[:_MOST_RENAMES]:
        if meant := wanted[0] if len(wanted) == len(unknown) == 1 else nearest(label, wanted):
            wanted.remove(meant)
            yield flag("--rename", f"{label}={meant}")


def _wrong_sizes(where: str, groups: dict[str, Ints], required: int | None) -> Iterable[str]:
    wrong = [(p, len(rows)) for p, rows in groups.items() if required and len(rows) != required]
    if wrong:
        found = ", ".join(f"{label[:60]!r} has {n:,}" for label, n in wrong[:5])
        yield Mendable(
            f"{where} has the wrong number of cells for {counted(len(wrong), 'perturbation')}: "
            f"{found}. Each needs exactly {required:,}, because the number of cells sets how many "
            "genes come out significant.",
            "--trim" if all(n > (required or 0) for _, n in wrong) else "--draw",
        )

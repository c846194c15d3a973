"""From a model's output to a checked, compressed entry, a perturbation at a time."""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from scoring.checks.entry import check_entry
from scoring.datasets.dataset import Dataset
from scoring.errors import InputError, Mendable, counted
from scoring.h5ad import vcc
from scoring.h5ad.file import open_h5ad
from scoring.h5ad.writing import write_cells
from scoring.kit.reading import Terms, file_of_controls
from scoring.prep import values
from scoring.prep.layout import Group, Layout, lay_out
from scoring.prep.options import Options
from scoring.progress import SILENT, Progress
from scoring.rows import runs
from scoring.rules import Rules
from scoring.threads import ahead


def prepare(
    source: Path, kit: Path, out: Path, options: Options, progress: Progress = SILENT
) -> list[str]:
    """Write `out`, and return the changes that were made."""
    terms = Terms.read(kit)
    rules = terms.rules
    if options.layer and options.obsm:
        raise InputError("Give either --layer or --obsm.")
    if rules.values.logged and (options.from_log1p or options.round):
        raise InputError("This challenge takes log1p values: leave out --from-log1p and --round.")
    if options.draw and not rules.cells:
        raise InputError("This challenge takes means as they are: leave out --draw.")
    if out.exists() and out.samefile(source):
        raise InputError("The entry would replace the file that it is made from. Name another.")
    changes = [f"Took the values from {options.where}."] * (options.where != "X")
    writing, checking, packing = progress.split([4, 1, 3])
    out.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as cleanup:
        scratch = tempfile.TemporaryDirectory(prefix=".cellboard-", dir=out.parent)
        draft = Path(cleanup.enter_context(scratch), "pred.h5ad")
        file = cleanup.enter_context(open_h5ad(source, options.where))
        layout = lay_out(file, rules, options, changes)
        maker = _Maker(file, layout, options)
        if options.from_log1p or options.fill_genes or options.draw:
            maker.use(cleanup.enter_context(open_h5ad(file_of_controls(kit, rules))), rules)

        def cells(number: int) -> Any:
            writing.reached(number / len(layout.groups))
            return maker.cells(layout.groups[number], np.random.default_rng([options.seed, number]))

        chunks = ahead(cells, range(len(layout.groups)))
        stored = write_cells(draft, layout.obs, pd.DataFrame(index=rules.genes.names), chunks)
        check_entry(draft, terms, checking)
        shape = {"n_obs": len(layout.obs), "n_vars": len(rules.genes.names), "nnz": stored}
        vcc.pack(draft, out, shape)
        packing.reached(1)
    return changes + maker.changes()


class _Maker:
    def __init__(self, file: Dataset, layout: Layout, options: Options) -> None:
        self._options, self._modelled = options, layout.columns >= 0
        self._source = file.rows(sum(len(runs(group.rows)[0]) for group in layout.groups))
        genes = np.flatnonzero(self._modelled)
        self._aligned = np.array_equal(layout.columns, np.arange(file.n_genes))
        self._alignment = sparse.csr_array(
            (np.ones(len(genes), np.float32), (layout.columns[genes], genes)),
            (file.n_genes, len(layout.columns)),
        )
        self._controls: dict[str, values.Controls] = {}
        self._logged, self._control = False, ""
        self._negatives: list[int] = []
        self._scaled = False

    def use(self, kit: Dataset, rules: Rules) -> None:
        self._logged = rules.values.logged is True or _has_fractions(kit)
        self._control = rules.control
        if self._logged and self._options.from_log1p:
            raise InputError("This challenge's controls are log1p values: leave out --from-log1p.")
        source, every = kit.rows(1), kit.labels(rules.pert_col).groups()[rules.control]
        by_context = rules.context_col and not rules.splits
        contexts = kit.labels(str(rules.context_col)).groups() if by_context else {}
        for panel in rules.panels:
            self._controls[panel] = values.Controls(
                source, contexts.get(panel, every), self._modelled
            )

    def cells(self, group: Group, rng: np.random.Generator) -> Any:
        options, cells = self._options, values.read(self._source, group.rows)
        cells = cells if self._aligned else cells @ self._alignment
        if not np.isfinite(cells.data).all():
            raise InputError(f"The values of {group.label!r} include NaN or infinity.")
        if negatives := int((cells.data < 0).sum()):
            if options.zero_negative:
                self._negatives.append(negatives)
                cells.data = cells.data.clip(0)
            elif options.from_log1p or options.draw or options.round:
                problem = f"{group.label!r} has {counted(negatives, 'negative value')}."
                raise InputError(Mendable(problem, "--zero-negative"))
        if options.from_log1p:
            if cells.data.max(initial=0) > 30:
                raise InputError("The values are too large to be log1p: leave out --from-log1p.")
            cells.data = np.expm1(cells.data)
        if options.draw and group.label != self._control:
            mean = cells.sum(axis=0, dtype=float) / cells.shape[0]
            controls = self._controls[group.panel]
            if not (self._logged or options.from_log1p) and values.looks_logged(mean, controls):
                problem = f"The values of {group.label!r} look log-normalised, not like counts."
                raise InputError(Mendable(problem, "--from-log1p"))
            return values.drawn(mean, group.size, controls, self._logged, rng)
        if options.from_log1p and np.allclose(cells.data, np.rint(cells.data), rtol=1e-5, atol=0):
            cells.data = np.rint(cells.data)  # the log1p of raw counts has no scale to undo
        elif options.from_log1p:
            self._scaled = True
            cells = values.rounded(values.at_depth(cells, self._controls[group.panel].depth), rng)
        elif options.round:
            cells = values.rounded(cells, rng)
        if not self._modelled.all():
            cells = values.filled(cells, self._controls[group.panel], self._logged, rng)
        cells.sort_indices()
        return cells

    def changes(self) -> list[str]:
        options, n, scaled = self._options, sum(self._negatives), self._scaled
        made = {
            f"Set {counted(n, 'negative value')} to zero.": n,
            "Undid log1p.": options.from_log1p,
            "Scaled each cell to the mean depth of the controls.": scaled,
            "Drew cells around each perturbation's mean, from the controls.": options.draw,
            "Rounded to whole counts at random, keeping the means.": (
                scaled or (options.round and not options.draw)
            ),
        }
        return [change for change, done in made.items() if done]


def _has_fractions(kit: Dataset) -> bool:
    sample = values.read(kit.rows(1), np.arange(min(kit.n_cells, 100))).data
    return bool((sample != np.floor(sample)).any())

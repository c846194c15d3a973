"""Each real perturbation's twenty DE genes, as GEARS ranks them."""

import numpy as np

from scoring.arrays import Ints
from scoring.datasets.dataset import GEARS_LISTS
from scoring.designs.moments import welch_ranking
from scoring.errors import InputError, examples
from scoring.metrics.gears import TOP
from scoring.screen import Screen


def marker_genes(screen: Screen, panel: str, labels: list[str]) -> Ints:
    """Perturbations by rank, filled up with -1. The file's own lists are used if it has any."""
    groups, lists = screen.groups[panel], screen.file.gene_lists()
    if not lists:
        own = {label: groups[label] for label in labels}
        return welch_ranking(screen.cells, own, groups[screen.rules.control], TOP)
    keys = labels
    if "condition_name" in screen.file.obs.columns:
        names = screen.file.labels("condition_name").values()
        keys = [names[groups[label][0]] for label in labels]
    if missing := [key for key in keys if key not in lists]:
        raise InputError(
            f"uns[{GEARS_LISTS!r}] has no list for {examples(missing)}. Its keys must be the "
            "values of obs['condition_name']. Remove it to compute the lists."
        )
    markers, position = np.full((len(labels), TOP), -1), screen.rules.genes.position
    for row, key in enumerate(keys):
        genes = list(dict.fromkeys(lists[key]()))[:TOP]
        if not genes or (unknown := [gene for gene in genes if gene not in position]):
            found = f"names {examples(unknown)}, which var lacks" if genes else "is empty"
            raise InputError(
                f"uns[{GEARS_LISTS!r}][{key!r}] {found}. Remove it to compute the lists."
            )
        markers[row, : len(genes)] = [position[gene] for gene in genes]
    return markers

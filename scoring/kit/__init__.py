"""The starter kit of a phase: the only part of a Reference that may leave the server."""

#: In the order that pages list them.
FILES = {
    "manifest.json": "The contexts, columns and sizes, as in Arc's bundle",
    "gene_names.csv": "The genes to predict",
    "pert_counts.csv": "The perturbations to predict, and the cells required of each",
    "split.json": "The training and test labels",
    "controls.h5ad": "The control cells",
    "training.h5ad": "The controls and the training perturbations",
    "rules.json": "All that the commands check and prep need to know",
    "make_entry.py": "A short script that writes a valid entry",
}
RULES, CONTROLS, TRAINING = "rules.json", "controls.h5ad", "training.h5ad"


def names_of_files(designed: bool) -> list[str]:
    """List the files that a Reference's kit has. A design's has its training cells and split."""
    absent = {CONTROLS} if designed else {TRAINING, "split.json"}
    return [name for name in FILES if name not in absent]

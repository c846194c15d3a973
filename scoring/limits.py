"""How large an entry may be. The limits follow from what its phase asks for."""

from dataclasses import replace

from scoring.rules import Rules

#: How many times over an entry may hold what is asked for, together with the real controls. That
#: leaves room for dense float64 values, and for unused layers beside them.
_ROOM = 4
_SPARE_CELLS = 10_000
_SPARE_VALUES = 10_000_000
_SPARE_BYTES = 100_000_000
#: Past this many values there is room for one dense copy, and for no more.
_AMPLE_VALUES = 7_000_000_000
#: Where any number of cells will do, a model may predict one for each control, or this many.
_USUAL_CELLS = 500


def with_limits(rules: Rules, n_controls: dict[str, int]) -> Rules:
    """Set the limits on an entry's cells, values and bytes, from the controls of each panel."""
    n_cells = sum(
        len(labels) * (rules.cells or max(n_controls[panel], _USUAL_CELLS)) + n_controls[panel]
        for panel, labels in rules.panels.items()
    )
    n_values = n_cells * len(rules.genes.names)
    max_stored = min(_ROOM * n_values + _SPARE_VALUES, max(n_values, _AMPLE_VALUES))
    return replace(
        rules,
        max_cells=_ROOM * n_cells + _SPARE_CELLS,
        max_stored=max_stored,
        max_bytes=min(_ROOM * 8 * n_values + _SPARE_BYTES, 12 * max_stored),
    )


def too_large(limit: int) -> str:
    """Word the refusal of a file of more than `limit` bytes."""
    return (
        f"The file is larger than the limit of {limit / 1e9:.3g} GB. `cellboard prep` compresses "
        "it, and leaves out the layers and tables that are not scored."
    )

"""Check a whole file against a challenge's public rules, with no answers at hand."""

from pathlib import Path

from scoring.checks.values import refuse_zeros
from scoring.errors import InputError
from scoring.h5ad.file import open_h5ad
from scoring.kit.reading import Terms
from scoring.limits import too_large
from scoring.prediction import open_prediction
from scoring.progress import SILENT, Progress
from scoring.rows import blocks
from scoring.threads import ahead


def check_entry(path: Path, terms: Terms, progress: Progress = SILENT) -> list[str]:
    """The notes on a file that the server would score. Raises InputError on any other."""
    if terms.rules.max_bytes and path.stat().st_size > terms.rules.max_bytes:
        raise InputError(too_large(terms.rules.max_bytes))
    with (
        open_h5ad(path, max_bytes=terms.rules.max_bytes) as file,
        open_prediction(file, terms.rules, terms.config) as prediction,
    ):
        source = prediction.cells.rows
        parts = [
            ((panel, label), rows)
            for panel, own in prediction.groups.items()
            for label, group in own.items()
            for rows in blocks(source, group)
        ]
        totals = dict.fromkeys((group for group, _ in parts), 0.0)
        sums = ahead(lambda part: float(source.take(part[1]).totals.sum()), parts)
        for done, ((group, _), total) in enumerate(zip(parts, sums, strict=True), 1):
            totals[group] += total
            progress.reached(done / len(parts))
    refuse_zeros(list(dict.fromkeys(label for (_, label), total in totals.items() if not total)))
    return prediction.notes

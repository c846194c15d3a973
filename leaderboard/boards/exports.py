"""A board as a file. Users' text stays text in each."""

import io
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from leaderboard.boards.anchors import scope_label
from leaderboard.boards.schemas import leaderboard_out
from leaderboard.boards.standings import Board, Standing
from leaderboard.boards.table import Cell, lay_out, reference_rows
from leaderboard.boards.templatetags.figures import interval, number

COPYABLE = "The answers are public, so scores can be copied."
_LATEX = {mark: f"\\{mark}" for mark in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "\N{EN DASH}": "--",
    "\N{MINUS SIGN}": "$-$",
}
_FIELDS = ("value", "interval", "baseline", "margin", "margin_interval", "replicate", "ceiling")
Rows = list[Standing]


def caption(board: Board) -> str:
    """What a reader must know to cite it."""
    phase, version, view = board.phase, board.version, board.anchors
    scope = "" if view["kind"] == "overall" else f", {scope_label(view['kind'], view['name'])}"
    sentences = [
        f"{phase.challenge.title}, phase {phase.name}{scope}.",
        f"Scoring version {version.number}, preset {version.preset_name}.",
        f"{board.counting.label} counts.",
        f"As it stood on {board.snapshot.created:%-d %B %Y, %H:%M} UTC." if board.snapshot else "",
        COPYABLE * phase.answers_public,
        "The screen is simulated." * phase.challenge.simulated,
    ]
    return " ".join(filter(None, sentences))


def as_csv(records: Sequence[Mapping[str, Any]], columns: Sequence[str] = ()) -> bytes:
    """A spreadsheet would run text that begins like a formula, unless a quote comes first."""
    import polars as pl

    table = (
        pl.DataFrame(records, infer_schema_length=None) if records else pl.DataFrame([], columns)
    )
    inert = pl.col(pl.String).str.replace(r"^([=+\-@\t\r])", "'$1")
    return table.with_columns(inert).write_csv(include_bom=True).encode()


def _records(board: Board, rows: Rows) -> list[dict[str, Any]]:
    def flat(name: str, value: Any) -> dict[str, Any]:
        if not name.endswith("interval"):
            return {name: value}
        stem = name.removesuffix("interval")
        return dict(zip((f"{stem}low", f"{stem}high"), value or (None, None), strict=True))

    whole, records = leaderboard_out(board, rows).model_dump(), []
    source = {name: whole[name] for name in ("challenge", "phase", "scope", "scoring_version")}
    source |= {"counting": board.counting.value, "note": COPYABLE * whole["answers_public"] or None}
    for entry in whole["entries"]:
        metrics, _ = entry.pop("metrics"), entry.pop("cells")
        for label, figure in metrics.items():
            entry |= {f"{label}.{name}": figure[name] for name in (*_FIELDS, "score", "n")}
        records.append({k: v for own in entry.items() for k, v in flat(*own).items()} | source)
    return records


def _csv(board: Board, rows: Rows) -> bytes:
    return as_csv(_records(board, rows), ["rank", "team", "name", "score"])


def _parquet(board: Board, rows: Rows) -> bytes:
    import polars as pl

    table, file = pl.DataFrame(_records(board, rows), infer_schema_length=None), io.BytesIO()
    table.write_parquet(file)
    return file.getvalue()


def _json(board: Board, rows: Rows) -> bytes:
    return leaderboard_out(board, rows).model_dump_json().encode()


def _grid(board: Board, rows: Rows) -> tuple[str, list[list[str]]]:
    """For reading: a caption, then the header, the entries and the reference rows."""
    table = lay_out(board.version, [own.view for own in rows])

    def value(cell: Cell) -> str:
        return number(cell.figure["value"] if cell.figure else None, cell.column.digits)

    grid = [["Rank", "Team", "Model", "Score", *(own.metric.title for own in table.columns)]]
    for own, row in zip(rows, table.rows, strict=True):
        score = number(own.view["score"], table.score_digits)
        if own.view["score_interval"]:
            score += f" ({interval(own.view['score_interval'], table.score_digits)})"
        names = [own.line.team_name, own.line.name]
        grid.append([own.rank_with_range, *names, score, *map(value, row.cells)])
    for known in reference_rows(board.version, table, board.anchors):
        values = (number(point.value, point.column.digits) for point in known.points)
        grid.append(["", known.name, "", number(known.score, table.score_digits), *values])
    return f"{caption(board)} In brackets are 95% intervals.", grid


def _latex(board: Board, rows: Rows) -> bytes:
    about, grid = _grid(board, rows)
    escapes = str.maketrans(_LATEX)
    head, *body = (" & ".join(own.translate(escapes) for own in row) + r" \\" for row in grid)
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table*}",
        r"\centering\small",
        rf"\caption{{{about.translate(escapes)}}}",
        rf"\begin{{tabular}}{{lll{'r' * (len(grid[0]) - 3)}}}",
        *(r"\toprule", head, r"\midrule", *body[: len(rows)]),
        *(r"\midrule", *body[len(rows) :], r"\bottomrule"),
        r"\end{tabular}",
        r"\end{table*}",
    ]
    return "\n".join([*lines, ""]).encode()


def _markdown(board: Board, rows: Rows) -> bytes:
    def text(words: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$#!@:]", r"\\\g<0>", words)

    about, grid = _grid(board, rows)
    head, *body = (f"| {' | '.join(map(text, row))} |" for row in grid)
    rule = "|---" * 3 + "|--:" * (len(grid[0]) - 3) + "|"
    return "\n".join([head, rule, *body, "", text(about), ""]).encode()


#: By file ending: its name, its media type and its writer.
FORMATS: dict[str, tuple[str, str, Callable[[Board, Rows], bytes]]] = {
    "csv": ("CSV", "text/csv; charset=utf-8", _csv),
    "json": ("JSON", "application/json", _json),
    "parquet": ("Parquet", "application/vnd.apache.parquet", _parquet),
    "tex": ("LaTeX", "application/x-tex; charset=utf-8", _latex),
    "md": ("Markdown", "text/markdown; charset=utf-8", _markdown),
}

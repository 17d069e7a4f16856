"""A frame as a table that fits a terminal. Every cell is plain text, whatever markup a label resembles."""

import math
from collections.abc import Sequence
from typing import Any

import polars as pl
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from basketry.analysis.prose import number_text, printable, set_text
from basketry.control import approximately, in_bytes

_GAP = 2
_LEAST_LABEL = 20
_IDS = ("item", "transaction", "stratum")
# The margins can be worked out from the rest, so they go first when there is no room.
_MINOR = ("consequent_count", "antecedent_count", "total", "size", "p_value", "support")


def print_table(frame: pl.DataFrame, console: Console, rows: int | None, wanted: Sequence[str] = ()) -> str:
    """Print the first rows, or as many as fit the screen, keeping the `wanted` columns. Returns what was left out."""
    screen = max(console.height - 7, 5)
    head = frame.head(screen if rows is None else rows)
    cells = _cells(head)
    labels = [name for name in cells if head.schema[name] in (pl.List, pl.String)]
    widths = {name: max(map(cell_len, [printable(name), *column])) for name, column in cells.items()}
    hidden = _hidden(widths, labels, wanted, console.width)
    shown = {name: column for name, column in cells.items() if name not in hidden}

    def table(height: int) -> Table:
        columns = [
            Column(
                Text(printable(name)),
                overflow="fold",
                no_wrap=name not in labels,
                justify="left" if name in labels else "right",
            )
            for name in shown
        ]
        built = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for row in list(zip(*shown.values(), strict=True))[:height]:
            built.add_row(*map(Text, row))
        return built

    height = head.height
    while rows is None and height > 5 and (excess := len(console.render_lines(table(height))) - 2 - screen) > 0:
        height = max(height - math.ceil(excess / 3), 5)
    console.print(table(height))
    omitted = [name for name in cells if name in hidden and name not in _MINOR[:4]]
    notes = [f"the first {height:,} are shown"] if height < frame.height else []
    listed = ", ".join(omitted[:4]) + f" and {len(omitted) - 4} more" * (len(omitted) > 4)
    return "; ".join(notes + [f"no room for {listed}"] * bool(omitted))


def _hidden(widths: dict[str, int], labels: list[str], wanted: Sequence[str], room: int) -> set[str]:
    """The columns that must go for the rest to fit. Labels may be wrapped, but only to make room for what matters."""
    hidden = {name for name in _MINOR[:4] if name in widths and name not in wanted}

    def need(label_width: int) -> int:
        kept = (
            min(width, label_width) if name in labels else width for name, width in widths.items() if name not in hidden
        )
        return sum(width + _GAP for width in kept) - _GAP

    spare = [name for name in reversed(widths) if name not in labels[:2]]
    core = [name for name in ("count", "confidence", "lift") if name in widths]
    minor = [name for name in (*_MINOR, *spare) if name in spare and name not in (*core, *wanted)]
    for names, label_width in [(minor, 2 * _LEAST_LABEL), (core, _LEAST_LABEL), (spare, _LEAST_LABEL // 2)]:
        for name in names:
            if need(label_width) > room and (names is spare or name not in wanted):
                hidden.add(name)
    return hidden


def _cells(frame: pl.DataFrame) -> dict[str, list[str]]:
    cells = {column.name: [_cell(value, column.name) for value in column.to_list()] for column in frame}
    if "consequent" in cells and "antecedent" in cells:
        negated = frame["negated"] if cells.pop("negated", None) else [False] * frame.height
        cells["consequent"] = [
            f"→ {'not ' * bool(no)}{text}" for no, text in zip(negated, cells["consequent"], strict=True)
        ]
    return cells


def _cell(value: Any, column: str) -> str:
    if value is None:
        return ""
    if isinstance(value, list):
        return set_text(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return in_bytes(value) if column == "memory" else number_text(value)
    return approximately(value) if isinstance(value, int) and column not in _IDS else printable(value)

"""Render a frame as a table that fits the terminal. Cells are plain text, even if a label looks like markup."""

import math
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import polars as pl
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from basketry.app.refinement import compared
from basketry.app.settings import Settings, named_tables
from basketry.app.tasks import refinement_in
from basketry.control import approximately, in_bytes
from basketry.plugin.registry import registered
from basketry.plugin.steps import Step
from basketry.results.cells import duration_text, number_text, p_text, printable, set_text
from basketry.results.schema import is_p_value

_GAP = 2
_EASY_LABEL = 36
_LEAST_LABEL = 16
_IDS = ("item", "transaction", "stratum")
_MARGINS = ("consequent_count", "antecedent_count", "total", "size")
_MINOR = ("p_value", "support")
# The discovery columns that matter more to a reader than the lift.
_EVIDENCE = (
    "unexpected",
    "seen_together",
    "expected_together",
    "count",
    "expected_count",
    "adjusted_lift",
    "customers",
)
_DECIMALS = {"support": 4, "leverage": 4, "lift": 2, "ratio": 2, "expected_count": 1, "expected_together": 1}
_CORE = ("confidence", "lift", "count")


def key_columns(frame: pl.DataFrame, settings: Settings) -> list[str]:
    """The columns that the user named, and then those that matter most in a result of this shape."""
    measures = (name for name, _ in named_tables(settings.get("measures", []), "measure"))
    named = [
        *compared(**refinement_in(settings)),
        *(f"{name}{end}" for name in measures for end in ("", "_low", "_high")),
    ]
    # A stored result does not say which step made it, but its columns do.
    declared = (
        step.key_columns for step in registered(Step, whole=False) if set(step.key_columns) <= set(frame.columns)
    )
    return [*named, *(name for columns in declared for name in columns), *_EVIDENCE]


def print_table(
    frame: pl.DataFrame, console: Console, rows: int | None, wanted: Sequence[str] = ()
) -> tuple[int, list[str]]:
    """Print the first `rows`, or as many as fit the screen. Returns their number, and the columns left out.

    The `wanted` columns, most important first, are the last to be dropped.
    """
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
    return height, [name for name in cells if name in hidden and name not in _MARGINS]


def _hidden(widths: dict[str, int], labels: list[str], wanted: Sequence[str], room: int) -> set[str]:
    """The columns to drop so that the rest fit. Labels are wrapped only to make room for important columns."""
    hidden = {name for name in _MARGINS if name in widths and name not in wanted}

    def need(label_width: int) -> int:
        kept = {name: width for name, width in widths.items() if name not in hidden}
        return sum((min(width, label_width) if name in labels else width) + _GAP for name, width in kept.items()) - _GAP

    major, minor = _by_importance(widths, wanted)
    for names, label_width in [(minor, _EASY_LABEL), (major[::-1], _LEAST_LABEL)]:
        for name in names:
            if need(label_width) > room and name not in labels[:2]:
                hidden.add(name)
    return hidden


def _by_importance(columns: dict[str, int], wanted: Sequence[str]) -> tuple[list[str], list[str]]:
    """The important columns, most important first, and the other columns, least important first."""
    major = [name for name in dict.fromkeys([*wanted, *_CORE]) if name in columns]
    return major, [name for name in (*_MINOR, *reversed(columns)) if name in columns and name not in major]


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
    if isinstance(value, timedelta):
        return duration_text(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return _number(value, column)
    return approximately(value) if isinstance(value, int) and column not in _IDS else printable(value)


def _number(value: float, column: str) -> str:
    if column == "memory":
        return in_bytes(value)
    if is_p_value(column) and value >= 0:
        return p_text(value)
    # The same decimals down a column, unless they would hide a small number, or on which side of 1 a ratio lies.
    decimals = next((places for ending, places in _DECIMALS.items() if column.endswith(ending)), 3)
    fixed = f"{value:.{decimals}f}"
    is_clear = abs(value) < 1000 and len(fixed.lstrip("-0.")) > 1 and float(fixed) != 1
    return fixed if is_clear or value in (0, 1) else number_text(value)

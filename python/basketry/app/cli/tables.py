"""Render a frame as a table that fits the terminal. Cells are plain text, even if a label looks like markup."""

import math
from collections.abc import Sequence

import polars as pl
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from basketry.app.settings import Settings, named_tables
from basketry.results.cells import cell_text, printable
from basketry.results.kinds import Kind, kind_of
from basketry.results.sections import steps_keyed_by, upper_bound

_GAP = 2
_EASY_LABEL = 36
_LEAST_LABEL = 16


def named_columns(settings: Settings) -> list[str]:
    """The columns that the user ranked by, filtered by or asked for."""
    ranking = [settings["rank_by"]] if "rank_by" in settings else []
    measures = (name for name, _ in named_tables(settings.get("measures", []), "measure"))
    added = (f"{name}{end}" for name in measures for end in ("", "_low", "_high"))
    return [*ranking, *settings.get("min", ()), *settings.get("max", ()), *added]


def print_table(
    frame: pl.DataFrame, console: Console, rows: int | None, wanted: Sequence[str] = ()
) -> tuple[int, list[str]]:
    """Print the first `rows`, or as many as fit the screen. Returns their number, and the columns left out.

    The `wanted` columns, most important first, are the last to be dropped.
    """
    screen = max(console.height - 7, 5)
    head = frame.head(screen if rows is None else rows)
    kind = kind_of(frame)
    cells = _cells(head, kind)
    # Such as the figures of links, where only items have changed.
    empty = [name for name in cells if head.height and not frame[name].count() and name not in wanted]
    cells = {name: column for name, column in cells.items() if name not in empty}
    headings = {name: printable(name) for name in cells} | _join_intervals(cells, kind, wanted)
    wanted = [*wanted, *(name for step in steps_keyed_by(frame, whole=False) for name in step.key_columns)]
    labels = [name for name in cells if head.schema[name] in (pl.List, pl.String)]
    widths = {name: max(map(cell_len, [headings[name], *column])) for name, column in cells.items()}
    hidden = _hidden(widths, labels, kind, wanted, console.width)
    shown = {name: column for name, column in cells.items() if name not in hidden}

    def table(height: int) -> Table:
        columns = [
            Column(
                Text(headings[name]),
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
    return height, [name for name in cells if name in hidden and not kind.column(name).hidden]


def _join_intervals(cells: dict[str, list[str]], kind: Kind, wanted: Sequence[str]) -> dict[str, str]:
    """Put both ends of each interval that has a heading in one column, which is kept or dropped whole.

    Returns those headings. An end that is `wanted` keeps its own column.
    """
    headings = {}
    for low in list(cells):
        high = upper_bound(low)
        if high in cells and kind.column(low).heading and low not in wanted and high not in wanted:
            cells[low] = [" to ".join(ends) for ends in zip(cells[low], cells.pop(high), strict=True)]
            headings[low] = kind.column(low).heading
    return headings


def _hidden(widths: dict[str, int], labels: list[str], kind: Kind, wanted: Sequence[str], room: int) -> set[str]:
    """The columns to drop so that the rest fit. Labels are wrapped only to make room for important columns."""
    hidden = {name for name in widths if kind.column(name).hidden and name not in wanted}

    def need(label_width: int) -> int:
        kept = {name: width for name, width in widths.items() if name not in hidden}
        return sum((min(width, label_width) if name in labels else width) + _GAP for name, width in kept.items()) - _GAP

    major, minor = _by_importance(list(widths), kind, wanted)
    for names, label_width in [(minor, _EASY_LABEL), (major[::-1], _LEAST_LABEL)]:
        for name in names:
            if need(label_width) > room and name not in labels[:2]:
                hidden.add(name)
    return hidden


def _by_importance(columns: list[str], kind: Kind, wanted: Sequence[str]) -> tuple[list[str], list[str]]:
    """The important columns, most important first, and the other columns, least important first."""
    ranked = sorted(columns, key=lambda name: -kind.column(name).importance)
    important = [name for name in ranked if kind.column(name).importance > 0]
    major = [name for name in dict.fromkeys([*wanted, *important]) if name in columns]
    return major, [name for name in reversed(ranked) if name not in major]


def _cells(frame: pl.DataFrame, kind: Kind) -> dict[str, list[str]]:
    cells = {
        one.name: [cell_text(value, kind.column(one.name), aligned=True) for value in one.to_list()] for one in frame
    }
    if kind.has_sides:
        negated = frame["negated"] if cells.pop("negated", None) else [False] * frame.height
        cells["consequent"] = [
            f"→ {'not ' if no else ''}{text}" for no, text in zip(negated, cells["consequent"], strict=True)
        ]
    return cells

"""Rows of raw text cells, before they are interpreted."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import polars as pl

from basketry.data.text.spelling import is_blank, tidy

Row = list[str]
"""Trimmed cells, as many as were written."""

_NUMBER = re.compile(r"[-+$€£]?\d[\d.,:/ T-]*(?:[eE][-+]?\d+)? ?[%€]?")


@dataclass(frozen=True)
class Grid:
    """Raw cells, stored as a list per row, or as a column per position (faster when all rows have one length)."""

    cells: pl.DataFrame | pl.Series
    numbers: pl.Series
    """The row numbers in the file."""

    @classmethod
    def of(cls, cells: pl.DataFrame | pl.Series, earlier: int = 0) -> "Grid":
        """Build a grid from a reader's chunk, which follows `earlier` rows."""
        return cls(cells, pl.int_range(earlier + 1, earlier + len(cells) + 1, eager=True))

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, rows: slice) -> "Grid":
        return Grid(self.cells[rows], self.numbers[rows])

    def rows(self) -> list[Row]:
        """Return the cells as Python strings. Meant for a few rows only."""
        rows = self.cells.to_list() if isinstance(self.cells, pl.Series) else self.cells.rows()
        return [[tidy(cell) for cell in row or () if cell is not None] for row in rows]

    def keeping(self, is_kept: pl.Series) -> "Grid":
        """Return the rows where `is_kept` is true."""
        return self if is_kept.all() else Grid(self.cells.filter(is_kept), self.numbers.filter(is_kept))

    def column(self, position: int) -> pl.Series:
        """The cells at a position; null where a row has ended before it."""
        if isinstance(self.cells, pl.Series):
            return self.cells.list.get(position, null_on_oob=True)
        if position < self.cells.width:
            return self.cells.to_series(position)
        return pl.Series(dtype=pl.String).clear(len(self))

    def lists(self, without: Collection[int] = ()) -> pl.Series:
        """The cells of each row as a list, except those at the positions in `without`."""
        if isinstance(self.cells, pl.DataFrame):
            kept = [position for position in range(self.cells.width) if position not in without]
            nothing = pl.repeat([], len(self), dtype=pl.List(pl.String))
            return self.cells.select(pl.concat_list(pl.nth(kept)) if kept else nothing).to_series()
        if set(without) == set(range(len(without))):
            return self.cells.list.slice(len(without)) if without else self.cells
        return self.cells.list.eval(pl.element().filter(~pl.int_range(pl.len()).is_in(list(without))))

    def has_cells_from(self, position: int) -> pl.Series:
        """Whether each row has a non-blank cell at or after this position."""
        if isinstance(self.cells, pl.DataFrame) and position >= self.cells.width:
            return pl.repeat(False, len(self), eager=True)
        first = self.column(position)
        is_filled = _starts_visibly(first)
        rows = (~is_filled & first.is_not_null()).arg_true()
        if rows.is_empty():
            return is_filled
        is_filled = is_filled.scatter(rows, _is_filled(first.gather(rows)))
        # Only the rows that continue after a blank, which are usually few, need a look at their other cells.
        rows = rows.filter(~is_filled.gather(rows))
        others = Grid(self.cells[rows], rows).lists().list.slice(position).list.join("")
        return is_filled.scatter(rows, _is_filled(others)) if len(rows) else is_filled

    def copies_of(self, row: Sequence[str]) -> pl.Series:
        """The indices of the rows that start with these cells, ignoring padding."""
        position, cell = next((position, cell) for position, cell in enumerate(row) if cell)
        cells = self.column(position)
        places = (cells.str.starts_with(cell) | ~_starts_visibly(cells)).arg_true()
        places = places.filter(cells.gather(places).str.contains(cell, literal=True))
        if places.is_empty():
            return places
        starts = Grid(self.cells[places], places).lists().list.head(len(row))
        joined = starts.list.eval(pl.element().str.strip_chars("\ufeff ")).list.join("\n").str.strip_chars_end("\n")
        return places.filter(joined == "\n".join(row).rstrip("\n"))


def _starts_visibly(cells: pl.Series) -> pl.Series:
    """Whether each cell starts with a visible ASCII character, and so has no padding in front. This is very quick."""
    return ((cells >= "!") & (cells < "\x7f")).fill_null(False)


def _is_filled(cells: pl.Series) -> pl.Series:
    return cells.to_frame().select(~is_blank(pl.first())).to_series()


def filled(row: Sequence[str]) -> Row:
    """The cells of a row that are not blank."""
    return list(filter(None, row))


def is_number(cell: str) -> bool:
    """Whether a cell is a number, an amount, a date or a time."""
    return bool(_NUMBER.fullmatch(cell))


def has_digit(cell: str) -> bool:
    """Whether a cell has a digit anywhere, as nearly all ids do."""
    return bool(re.search(r"\d", cell))


def shown(row: Sequence[str]) -> str:
    """Format a row for a message: truncated, with control characters escaped."""
    text = " | ".join(row[:40]).rstrip(" |")
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text[:110]) + "…" * (len(text) > 110)

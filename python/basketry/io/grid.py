"""Rows of text cells as they were written, before it is known what they mean."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import polars as pl

from basketry.data.text.spelling import is_blank, tidy

Row = list[str]
"""Trimmed cells, as many as were written."""

SAMPLE_ROWS = 2000
_SAMPLE_CELLS = 200_000


@dataclass(frozen=True)
class Grid:
    """A column for each position, or else one column of lists, which suits rows of very different lengths."""

    cells: pl.DataFrame
    numbers: pl.Series
    """The number that each row has in its file."""

    @classmethod
    def of(cls, cells: pl.DataFrame | pl.Series) -> "Grid":
        """The grid of what a reader found."""
        frame = cells.to_frame() if isinstance(cells, pl.Series) else cells
        return cls(frame, pl.int_range(1, frame.height + 1, dtype=pl.UInt32, eager=True))

    @property
    def _is_ragged(self) -> bool:
        return self.cells.width == 1 and self.cells.dtypes == [pl.List(pl.String)]

    def __len__(self) -> int:
        return self.cells.height

    def __getitem__(self, rows: slice) -> "Grid":
        return Grid(self.cells[rows], self.numbers[rows])

    def sample(self) -> list[Row]:
        """The first rows: enough to judge the file by."""
        head = self.cells.head(sample_height(self.cells.width))
        rows = head.to_series().to_list() if self._is_ragged else head.rows()
        return [[tidy(cell) for cell in row or () if cell is not None] for row in rows]

    def keeping(self, is_kept: pl.Series) -> "Grid":
        """Some of the rows."""
        return self if is_kept.all() else Grid(self.cells.filter(is_kept), self.numbers.filter(is_kept))

    def erasing(self, pattern: str) -> "Grid":
        """With the cells trimmed, and without what this regular expression matches in each."""
        cell = pl.element() if self._is_ragged else pl.all()
        erased = cell.str.strip_chars().str.replace(pattern, "")
        return Grid(self.cells.select(pl.all().list.eval(erased) if self._is_ragged else erased), self.numbers)

    def column(self, position: int) -> pl.Series:
        """The cells at a position; null where a row has ended before it."""
        if self._is_ragged:
            return self.cells.to_series().list.get(position, null_on_oob=True)
        return (
            self.cells.to_series(position)
            if position < self.cells.width
            else pl.Series(dtype=pl.String).clear(len(self))
        )

    def lists(self, without: Collection[int] = ()) -> pl.Series:
        """The cells of each row as a list, but for those at some positions."""
        if not self._is_ragged:
            kept = [name for position, name in enumerate(self.cells.columns) if position not in without]
            nothing = pl.repeat([], len(self), dtype=pl.List(pl.String))
            return self.cells.select(pl.concat_list(self.cells[name] for name in kept) if kept else nothing).to_series()
        rows = self.cells.to_series()
        if set(without) == set(range(len(without))):
            return rows.list.slice(len(without)) if without else rows
        return rows.list.eval(pl.element().filter(~pl.int_range(pl.len()).is_in(list(without))))

    def has_cells_from(self, position: int) -> pl.Series:
        """Whether each row has anything but blanks at this position or after it."""
        if self._is_ragged:
            joined = self.cells.to_series().list.slice(position).list.join("")
            return pl.select(~is_blank(pl.lit(joined))).to_series()
        if position >= self.cells.width:
            return pl.repeat(False, len(self), eager=True)
        is_filled = self.cells.select(~is_blank(pl.nth(position))).to_series()
        if position + 1 == self.cells.width or is_filled.all():
            return is_filled
        # Only the rows that start with a blank, which are usually few, need a look at their other cells.
        rows = (~is_filled).arg_true()
        others = self.cells[rows].select(pl.any_horizontal(~is_blank(pl.nth(range(position + 1, self.cells.width)))))
        return is_filled.scatter(rows, others.to_series())

    def matches(self, row: Sequence[str]) -> pl.Series:
        """Whether each row starts with these cells, but for padding."""
        is_match = pl.repeat(True, len(self), eager=True)
        for position, cell in enumerate(row):
            if cell and is_match.any():
                column = self.column(position)
                is_match &= column.str.contains(cell, literal=True).fill_null(False)
                rows = is_match.arg_true()
                is_match = is_match.scatter(rows, column.gather(rows).str.strip_chars("\ufeff ") == cell)
        return is_match


def sample_height(width: int) -> int:
    """How many rows of this width are enough to judge a file by."""
    return max(100, min(SAMPLE_ROWS, _SAMPLE_CELLS // max(width, 1)))


def filled(row: Sequence[str]) -> Row:
    """The cells of a row that are not blank."""
    return list(filter(None, row))


def shown(row: Sequence[str]) -> str:
    """A row for a message, cut short and with no control characters."""
    text = " | ".join(row[:40]).rstrip(" |")
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text[:110]) + "…" * (len(text) > 110)

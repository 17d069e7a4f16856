"""Parse the chunks of a file into frames of lines, following its plan. Nothing here guesses.

There are three steps, and none depends on chunk boundaries: `Parser.cells` yields named columns
without the non-data rows, `kept_rows` applies `where`, and `lines` renames and converts the
columns according to their roles.
"""

import re
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field

import polars as pl

from basketry.control import Control
from basketry.data import line_values
from basketry.data.frames import AnyFrame
from basketry.data.notes import Tally
from basketry.data.text.columns import TOTAL, find_column, folded
from basketry.data.text.spelling import tidy_column
from basketry.data.text.values import MISSING, as_frequencies, without_missing
from basketry.errors import InputError
from basketry.hints import Arguments, Message
from basketry.reading import footer
from basketry.reading.grid import Grid, shown
from basketry.reading.layouts.long import as_items, trimmed
from basketry.reading.plan import ReadPlan
from basketry.reading.rows import Chunk, Rows

NO_IDS = (*MISSING, "None", "none", "Null", "NaT")
# If more than this share of rows are short, assume that the writer omits trailing blanks.
_FAULTY_SHARE = 0.01
# The minimum memory used by a text cell, and by a column of any length.
_CELL_BYTES, _COLUMN_BYTES = 16, 2000


@dataclass
class Parser:
    """One pass over a file.

    Attributes:
        notes: Notes about the rows that were skipped or fixed.
        height: How many rows of data there were.
    """

    rows: Rows
    plan: ReadPlan
    notes: list[str] = field(default_factory=list)
    height: int = 0
    _short: int = 0
    _first_short: Grid | None = None
    _last_ids: dict[str, pl.Series] = field(default_factory=dict)

    def cells(self, size: int, *, are_kept: bool) -> Generator[pl.DataFrame]:
        """The columns in `plan.loaded`, under the file's names, in at least one chunk. See `Rows.chunks`."""
        with self.rows.failures(), closing(self.rows.chunks(size, self._selected, are_kept=are_kept)) as chunks:
            if self.rows.contents.raw:
                frames = map(self._tabulated, self._without_footer(map(self._body, self._grids(chunks))))
            else:
                frames = (grid.cells for grid in self._grids(chunks))  # type: ignore[assignment]
            for frame in map(self._mended, frames):
                self.height += frame.height
                yield frame
        self._check_short_rows()

    def _selected(self, frame: AnyFrame) -> AnyFrame:
        """The loaded columns of a frame that has names of its own."""
        plan = self.plan
        frame = frame if plan.nested is None else unnested(frame, plan.nested)
        loaded = set(plan.loaded)
        places = [at for at, name in enumerate(plan.names) if name in loaded]
        if plan.not_items is None:
            return frame if len(places) == len(plan.names) else frame.select(pl.nth(places))
        items = pl.concat_list(pl.nth([at for at in range(len(plan.names)) if at not in plan.not_items]))
        return frame.select(*map(pl.nth, places), items.alias(self._basket))

    @property
    def _basket(self) -> str:
        return self.plan.columns[str(self.plan.basket)]

    def _grids(self, chunks: Iterable[Chunk]) -> Iterator[Grid]:
        """The rows below the header."""
        earlier, above = 0, self.plan.skip_rows + self.plan.header
        for chunk in chunks:
            yield Grid.of(chunk, earlier)[max(above - earlier, 0) :]
            earlier += len(chunk)

    def _body(self, grid: Grid) -> Grid:
        """Remove blank rows, rows of units and copies of the header."""
        cleanups = self.plan.cleanups
        if self.plan.wrapper is not None:
            grid = Grid(grid.lists().list.join(self.plan.wrapper).str.split(self.plan.wrapper), grid.numbers)
        if cleanups.other_rows:
            grid = grid.keeping(~grid.numbers.is_in(list(cleanups.other_rows)))
        if cleanups.blank_rows is not None:
            is_kept = grid.has_cells_from(0)
            is_kept = is_kept | grid.column(1).is_not_null() if cleanups.blank_rows == "lines" else is_kept
            self.notes.append(Tally("Skipped {rows} with nothing but blanks.", len(grid) - int(is_kept.sum())))
            grid = grid.keeping(is_kept)
        if cleanups.header and len(copies := grid.copies_of(cleanups.header)):
            self.notes.append(Tally("Skipped {rows} with a copy of the header.", len(copies)))
            grid = grid.keeping(pl.repeat(True, len(grid), eager=True).scatter(copies, False))
        return grid

    def _without_footer(self, grids: Iterator[Grid]) -> Iterator[Grid]:
        """Drop footer rows. Each grid is buffered until enough rows follow it to rule out a footer."""
        rule, held = self.plan.cleanups.footer, deque[Grid]()
        for grid in grids:
            # One grid is kept even if it is empty, since it stands for a file with no rows.
            held.extend([grid] if len(grid) or not held else [])
            while sum(map(len, held)) - len(held[0]) >= footer.MOST_ROWS:
                yield held.popleft()
        for _ in range(footer.MOST_ROWS if rule else 0):
            if not len(held[-1]) or not rule.matches(last := held[-1][-1:].rows()[0]):  # type: ignore[union-attr]
                break
            self.notes.append(f"Skipped a footer row: {shown(last)!r}.")
            rest = held.pop()[:-1]
            held.extend([rest] if len(rest) or not held else [])
        yield from held

    def _tabulated(self, grid: Grid) -> pl.DataFrame:
        """The loaded columns of some rows. A row that does not fit the header is an error."""
        plan, control, loaded = self.plan, self.rows.file.control, set(self.plan.loaded)
        if len(loaded) > 100:
            control.require(len(loaded) * (_COLUMN_BYTES + _CELL_BYTES * len(grid)))
        columns = {}
        for position, name in enumerate(plan.names):
            if name in loaded:
                control.check()
                columns[name] = grid.column(position)
        if plan.not_items is not None:
            columns[self._basket] = grid.lists(plan.not_items)
        else:
            self._check_widths(grid)
        return pl.DataFrame([column.alias(name) for name, column in columns.items()])

    def _check_widths(self, grid: Grid) -> None:
        names = self.plan.names
        if (is_long := grid.has_cells_from(len(names))).any():
            raise self._misfit(
                grid.keeping(is_long),
                Message(
                    "has more than the {:,} cells of {}. Put quotes around a cell that has the separator in it; for a "
                    "basket per line, pass {}",
                    len(names),
                    "the header" if self.plan.header else "the first rows",
                    Arguments(layout="baskets"),
                ),
            )
        is_short = grid.column(last_named(self.plan)).is_null()
        if is_short.any() and len(short := grid.keeping(is_short & grid.has_cells_from(0))):
            self._short += len(short)
            self._first_short = self._first_short or short[:1]

    def _check_short_rows(self) -> None:
        if self._first_short is not None and self._short <= max(1, _FAULTY_SHARE * self.height):
            raise self._misfit(
                self._first_short,
                "has fewer cells than the others. The file may be damaged or cut short. If the row is right, add the "
                "separators of its blank cells",
            )
        self.notes.append(Tally("Treated the missing cells at the end of {rows} as blank.", self._short))

    def _misfit(self, faulty: Grid, problem: str) -> InputError:
        return self.rows.file.error_at("row", faulty.numbers[0], f"({shown(faulty[:1].rows()[0])!r}) " + problem)

    def _mended(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Add the partition columns, and apply the clean-ups that depend on a column's role."""
        cleanups = self.plan.cleanups
        partitions = [one for name, one in self.rows.partitions.items() if name in self.plan.loaded]
        frame = frame.hstack([one.new_from_index(0, frame.height) for one in partitions if one.name not in frame])
        frame = self._without_subtotals(frame) if cleanups.subtotals else frame
        columns = {name: trimmed(frame[name]) for name in cleanups.trimmed}
        for name in cleanups.missing_ids:
            columns[name] = without_missing(columns[name], NO_IDS)
        for name in cleanups.filled_down:
            earlier = self._last_ids.get(name, columns[name].clear(1))
            ids = pl.concat([earlier, columns[name]]).forward_fill()
            columns[name], self._last_ids[name] = ids[1:], ids[-1:]
        if cleanups.padding or cleanups.whole_floats:
            columns[self._basket] = self._plain_baskets(frame[self._basket])
        return frame.with_columns(columns.values()) if columns else frame

    def _without_subtotals(self, frame: pl.DataFrame) -> pl.DataFrame:
        items, ids = (frame[self.plan.columns[name]] for name in (str(self.plan.item), self.plan.roles.keys[0]))
        itemless = (items.is_null() | (items == "" if items.dtype == pl.String else False)).arg_true()
        totals = itemless.filter(ids.gather(itemless).cast(pl.String).str.contains(rf"(?:^|\s){TOTAL}\s*$"))
        self.notes.append(Tally("Skipped {rows} of totals.", len(totals)))
        return frame.filter(pl.repeat(True, frame.height, eager=True).scatter(totals, False)) if len(totals) else frame

    def _plain_baskets(self, baskets: pl.Series) -> pl.Series:
        """Remove the padding and the `.0` suffixes that baskets get from being stored in a data frame."""
        cleanups, cell = self.plan.cleanups, pl.element()
        if cleanups.padding is not None:
            is_item = ~cell.cast(pl.String).str.strip_chars().is_in([cleanups.padding, ""]).fill_null(True)
            # The word counts as padding only at the end of a row.
            baskets = baskets.list.eval(cell.filter(is_item.cast(pl.UInt8).cum_max(reverse=True) == 1))
        if cleanups.whole_floats:
            baskets = baskets.list.eval(cell.str.replace(r"^\s*(\d+)\.0\s*$", "${1}"))
        return baskets


def is_unnamed(name: str) -> bool:
    """Whether `name` is one that a column gets when the file gives it none."""
    return bool(re.fullmatch(r"column[1-9]\d{0,5}", folded(name)))


def last_named(plan: ReadPlan) -> int:
    """The position of the last column that the header names, or of the last column if there is no header."""
    backwards = range(len(plan.names) - 1, -1, -1)
    return next((at for at in backwards if not is_unnamed(plan.names[at])), len(plan.names) - 1)


def unnested(frame: AnyFrame, name: str) -> AnyFrame:
    """Expand a column of lists of objects to a row per object. A field whose name is taken gets a prefix."""
    schema = frame.collect_schema()
    taken = set(map(folded, schema))
    fields = [f"{name}.{one.name}" if folded(one.name) in taken else one.name for one in schema[name].inner.fields]  # type: ignore[attr-defined]
    return frame.explode(name, empty_as_null=True).with_columns(pl.col(name).struct.rename_fields(fields)).unnest(name)


def kept_rows(cells: pl.DataFrame, plan: ReadPlan) -> pl.DataFrame:
    """The rows that pass `where`."""
    return cells if plan.where is None else cells.filter(plan.where.passing(cells))


def lines(cells: pl.DataFrame, plan: ReadPlan, control: Control) -> pl.DataFrame:
    """Return the kept columns, named as in the arguments and converted as their roles require."""
    stored = {column.name: column for column in cells}
    columns = {name: stored[own] for name, own in plan.columns.items()}
    if plan.time is not None:
        columns[find_column(str(plan.roles.time), list(columns))] = plan.time.evaluate(cells)
    if plan.value is not None:
        columns[line_values.VALUE] = line_values.as_values(plan.value.evaluate(cells))
    if plan.layout in ("table", "onehot"):
        # Spreadsheets leave separators after the last column, or before the first.
        kept = {name: one for name, one in columns.items() if not (is_unnamed(name) and _is_empty(one))}
        return pl.DataFrame([column.alias(name) for name, column in (kept or columns).items()])
    items = plan.item or str(plan.basket)
    if plan.splitting is not None:
        columns[items] = plan.splitting.split(columns[items], control)
    columns[items] = as_items(columns[items].alias(items))
    if frequency := plan.roles.frequency:
        columns[frequency] = as_frequencies(columns[frequency], f"column {frequency!r}")
    return pl.DataFrame([column.alias(name) for name, column in columns.items()])


def _is_empty(column: pl.Series) -> bool:
    return column.dtype == pl.String and tidy_column(column).count() == 0

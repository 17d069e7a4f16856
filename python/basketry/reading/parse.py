"""Parse the chunks of a file into frames of lines, following its plan. Nothing here guesses.

There are three steps, and none depends on chunk boundaries: `Parser.cells` yields named columns
without the non-data rows, `kept_rows` applies `where`, and `lines` renames and converts the
columns according to their roles.
"""

import re
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import starmap

import polars as pl

from basketry.control import Control
from basketry.data import line_values
from basketry.data.encoded import WRITTEN_TIME
from basketry.data.frames import AnyFrame
from basketry.data.labels import as_plain_ids
from basketry.data.notes import Tally
from basketry.data.text.columns import folded
from basketry.data.text.interning import Interner, is_string, plain
from basketry.data.text.numbers import as_frequencies
from basketry.data.text.spelling import is_blank, tidy_column
from basketry.data.text.typed import TypedColumns
from basketry.data.text.types import MisfitError, kind_of_dtype
from basketry.data.text.words import TOTAL, without_missing
from basketry.errors import InputError
from basketry.hints import Arguments, Message, Name
from basketry.reading.cleaning import Cleaner
from basketry.reading.grid import Grid, shown
from basketry.reading.layouts.long import as_items
from basketry.reading.plan import FOOTER_ROWS, ReadPlan
from basketry.reading.rows import FRAME, Chunk, Rows

# If more than this share of rows are short, assume that the writer omits trailing blanks.
_FAULTY_SHARE = 0.01
# The minimum memory used by a text cell, and by a column of any length.
_CELL_BYTES, _COLUMN_BYTES = 16, 2000


@dataclass
class Parser:
    """One pass over a file.

    Attributes:
        interner: What interns the text of line items, if the cells are to be kept.
        notes: Notes about the rows that were skipped or fixed.
        height: How many rows of data there were.
    """

    rows: Rows
    plan: ReadPlan
    interner: Interner | None = None
    notes: list[str] = field(default_factory=list)
    height: int = 0
    _short: int = 0
    _last_row: int = 0
    _last_short: Grid | None = None
    _faulty: Grid | None = None
    _last_ids: dict[str, pl.Series] = field(default_factory=dict)

    def cells(self, size: int, *, are_kept: bool) -> Generator[pl.DataFrame]:
        """The columns in `plan.loaded`, under the file's names, in at least one chunk. See `Rows.chunks`."""
        with self.rows.failures(), closing(self.rows.chunks(size, self._selected, are_kept=are_kept)) as chunks:
            if self.rows.contents.raw:
                grids = starmap(Grid.of, self._below_header(chunks))
                frames = map(self._tabulated, self._without_footer(map(self._body, grids)))
            else:
                frames = (chunk for chunk, _ in self._below_header(chunks))  # type: ignore[assignment]
            interner = self.interner if self.rows.is_file and self.plan.layout == "long" else None
            cleaner = Cleaner(self.plan, interner, self.rows.file.control, self.rows.contents.raw)
            with closing(cleaner.cleaned(map(self._data_rows, frames))) as cleaned:
                for frame in map(self._mended, cleaned):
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

    def _below_header(self, chunks: Iterable[Chunk]) -> Iterator[tuple[Chunk, int]]:
        """The rows below the header, and how many come before each chunk of them."""
        earlier, above = 0, self.plan.skip_rows + self.plan.header
        for chunk in chunks:
            yield chunk[max(above - earlier, 0) :], max(above, earlier)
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
            while sum(map(len, held)) - len(held[0]) >= FOOTER_ROWS:
                yield held.popleft()
        for _ in range(FOOTER_ROWS if rule else 0):
            if not len(held[-1]) or not rule(last := held[-1][-1:].rows()[0]):  # type: ignore[misc]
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
        is_short = grid.column(last := last_named(self.plan)).is_null()
        if len(grid):
            self._last_row = grid.numbers[-1]
        if is_short.any() and len(short := grid.keeping(is_short & grid.has_cells_from(0))):
            self._short, self._last_short = self._short + len(short), short[-1:]
            # A row may leave out its last cell if that is blank, but not its item or its id.
            lacks_more = short.column(max(last - 1, 0)).is_null() | (names[last] in self._needed)
            self._faulty = self._faulty or short.keeping(lacks_more)[:1]

    @property
    def _needed(self) -> list[str | None]:
        plan = self.plan
        return [plan.columns.get(str(name)) for name in (plan.item, *plan.roles.keys)]

    def _check_short_rows(self) -> None:
        last = self._last_short
        is_cut = last is not None and last.numbers[0] == self._last_row and not self.rows.file.ends_in_newline
        is_rare = self._short <= max(1, _FAULTY_SHARE * self.height)
        if is_rare and (faulty := self._faulty or (last if is_cut else None)):
            raise self._misfit(
                faulty,
                "has fewer cells than the others. The file may be damaged or cut short. If the row is right, add the "
                "separators of its blank cells",
            )
        self.notes.append(Tally("Treated the missing cells at the end of {rows} as blank.", self._short))

    def _misfit(self, faulty: Grid, problem: str) -> InputError:
        return self.rows.file.error_at("row", faulty.numbers[0], f"({shown(faulty[:1].rows()[0])!r}) " + problem)

    def _data_rows(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Add the partition columns, and remove the subtotals."""
        partitions = [one for name, one in self.rows.partitions.items() if name in self.plan.loaded]
        frame = frame.hstack([one.new_from_index(0, frame.height) for one in partitions if one.name not in frame])
        return self._without_subtotals(frame) if self.plan.cleanups.subtotals else frame

    def _mended(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Fill ids down, tidy baskets, and join the columns of the time."""
        cleanups, columns = self.plan.cleanups, {}
        for name in cleanups.filled_down:
            earlier = self._last_ids.get(name, frame[name].clear(1))
            ids = pl.concat([earlier, frame[name]]).forward_fill()
            columns[name], self._last_ids[name] = ids[1:], ids[-1:]
        if cleanups.padding or cleanups.whole_floats:
            columns[self._basket] = self._plain_baskets(frame[self._basket])
        if len(self.plan.time) > 1:
            columns[""] = _joined_times([frame[name] for name in self.plan.time]).alias(str(self.plan.time_column))
        return frame.with_columns(columns.values()) if columns else frame

    def _without_subtotals(self, frame: pl.DataFrame) -> pl.DataFrame:
        items, ids = (frame[self.plan.columns[name]] for name in (str(self.plan.item), self.plan.roles.keys[0]))
        itemless = is_itemless(items).arg_true()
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


def is_itemless(items: pl.Series) -> pl.Series:
    """Whether each line has no item at all."""
    if not is_string(items):
        return items.is_null()
    return (items == "" if items.dtype == pl.String else items.is_in([""])).fill_null(True)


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


def _joined_times(parts: Sequence[pl.Series]) -> pl.Series:
    """The text of a date and a time of day together. A spreadsheet gives the date a time of its own, midnight."""
    first, *others = (tidy_column(part.cast(pl.String)) for part in parts)
    joined = first.str.replace(r"[ T]0?0:00(?::00[.0]*)?$", "")
    for part in others:
        joined += (" " + without_missing(part)).fill_null("")
    return joined


def is_written(name: str, cells: pl.DataFrame) -> pl.Expr:
    """Whether each cell of a column is not blank."""
    return ~is_blank(pl.col(name).cast(pl.String)) if is_string(cells[name]) else pl.col(name).is_not_null()


def kept_rows(
    cells: pl.DataFrame, plan: ReadPlan, control: Control, *, is_partial: bool
) -> tuple[pl.DataFrame, list[str]]:
    """The rows that pass `where`, and notes. With `is_partial`, the cells are one chunk of several."""
    if plan.where is None:
        return cells, []
    if (fields := plan.order_fields) is not None:
        keys = [plan.columns[key] for key in plan.roles.transaction or ()]
        found = cells.select(keys).join(fields, on=keys, how="left", maintain_order="left").drop(keys)
        cells = cells.with_columns(column.fill_null(cells[column.name]) for column in found)
        if len(plan.time) > 1:
            cells = cells.with_columns(_joined_times([cells[name] for name in plan.time]).alias(str(plan.time_column)))
    is_kept, note = plan.where.passing(TypedColumns(cells, plan.typing, control), is_partial=is_partial)
    return cells.filter(is_kept), [note]


def lines(cells: pl.DataFrame, plan: ReadPlan, control: Control, *, is_partial: bool) -> pl.DataFrame:
    """Return the kept columns, named as in the arguments and converted as their roles require."""
    stored = {column.name: column for column in cells}
    columns = {name: stored[own] for name, own in plan.columns.items()}
    for name in columns.keys() & {*plan.roles.keys, plan.roles.customer} - {plan.roles.time}:
        columns[str(name)] = as_plain_ids(columns[str(name)])
    if (guest := plan.cleanups.guest) is not None:
        name = str(plan.roles.customer)
        customers, written = columns[name], stored[plan.columns[name]]
        is_guest = (written if is_string(written) else written.cast(pl.String)).is_in([guest])
        columns[name] = customers.zip_with(~is_guest.fill_null(False), customers.clear(1))
    if plan.time_column is not None:
        written = stored[plan.time_column]
        columns[written.name if written.name in columns else str(plan.roles.time)] = times = _times(
            written, plan, control
        )
        if is_string(written) and getattr(times.dtype, "time_zone", None):
            columns[WRITTEN_TIME] = written
    if plan.value is not None:
        values = plan.value.evaluate(TypedColumns(cells, plan.typing, control), "number", is_partial=is_partial)
        columns[line_values.VALUE] = line_values.as_values(values)
    if plan.layout in ("table", "onehot"):
        # Spreadsheets leave separators after the last column, or before the first.
        is_stray = {name: plan.format != FRAME and is_unnamed(name) and _is_empty(one) for name, one in columns.items()}
        columns = {name: one for name, one in columns.items() if not is_stray[name]} or columns
    else:
        items = plan.item or str(plan.basket)
        columns[items] = columns[items] if plan.splitting is None else plan.splitting.split(columns[items])
        columns[items] = columns[items] if plan.layout == "sequences" else as_items(columns[items].alias(items))
        if frequency := plan.roles.frequency:
            columns[frequency] = as_frequencies(plain(columns[frequency]), f"column {frequency!r}")
    return pl.DataFrame([column.alias(name) for name, column in columns.items()])


def _times(cells: pl.Series, plan: ReadPlan, control: Control) -> pl.Series:
    found = plan.typing.types.get(cells.name)
    kind = kind_of_dtype(cells.dtype) if found is None else found.kind
    needed = Message("{} must name a column of dates, of dates with times, or of numbers", Name("time"))
    if kind == "clock":
        raise InputError(
            "{}, but {!r} has times of day. Name the column of dates too, as in {}; if all are on one day, pass {}.",
            needed,
            cells.name,
            Arguments(time=["Date", cells.name]),
            Arguments(time_format="%H:%M:%S"),
        )
    if kind not in ("number", "time", "instant", "month") and cells.count():
        raise InputError("{}, but {!r} has {!r}.", needed, cells.name, str(cells.first(ignore_nulls=True))[:40])
    try:
        return cells if found is None else found.parse(cells, control)
    except MisfitError as error:
        raise InputError("{}. {}", needed, error) from None


def _is_empty(column: pl.Series) -> bool:
    return column.dtype == pl.String and tidy_column(column).count() == 0

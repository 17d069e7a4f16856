"""Where the data of a file starts, what its columns are called, and which of them make up its baskets."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import polars as pl

from basketry.data.frames import AnyFrame
from basketry.data.notes import rows_text
from basketry.data.text.columns import check_width, folded
from basketry.data.text.dtypes import is_text
from basketry.data.text.spelling import tidy
from basketry.errors import InputError
from basketry.hints import Argument, Arguments, Message
from basketry.reading.grid import Row, filled, shown
from basketry.reading.guess import cleanups
from basketry.reading.guess.baskets import non_items, positions_of
from basketry.reading.guess.header import column_names, find_header, gives_sizes
from basketry.reading.guess.layout import check_orientation, find_layout
from basketry.reading.guess.profile import Column
from basketry.reading.guess.sample import (
    FOR_GUESSES,
    DoubtError,
    Reading,
    Size,
    as_rows,
    first_frame,
    header_in_doubt,
    raw_rows,
)
from basketry.reading.guess.splitting import SplittingFinder
from basketry.reading.guess.tables import has_row_names
from basketry.reading.layouts.cells import Splitting, is_list_text, rejoined
from basketry.reading.options import ReadOptions
from basketry.reading.parse import unnested
from basketry.reading.plan import CleanUps
from basketry.reading.rows import SAMPLE_BYTES, Rows

_OPEN = Splitting(is_open=True)
_TELLING_COLUMNS = 200


@dataclass(frozen=True, kw_only=True)
class Outline:
    """What sniffing knows about a file so far. Most fields end up in the `ReadPlan`, which explains them.

    Attributes:
        options: The options, with the layout filled in.
        body: The first rows of data, with a cell for each of the `sampled` columns.
        schema: The dtypes of a file that has them.
    """

    options: ReadOptions
    names: Sequence[str]
    body: Sequence[Row]
    sampled: Sequence[str]
    schema: Mapping[str, pl.DataType] | None = None
    skip_rows: int = 0
    has_header_row: bool = False
    wrapper: str | None = None
    nested: str | None = None
    not_items: frozenset[int] | None = None
    splitting: Splitting | None = None
    has_guessed_ids: bool = False
    cleanups: CleanUps = field(default_factory=CleanUps)
    notes: Sequence[str] = ()

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.sampled)}

    def cells(self, name: str) -> list[str]:
        """The first cells of a column; empty if it was not sampled."""
        at = self._positions.get(name)
        return [] if at is None else [row[at] if at < len(row) else "" for row in self.body]

    def is_text(self, name: str) -> bool:
        """Whether the file has such a column of plain text."""
        return name in self._positions and (self.schema is None or self.schema[name] == pl.String)

    def noting(self, *notes: str) -> "Outline":
        """Return a copy with these notes added."""
        return replace(self, notes=[*self.notes, *notes])


def outline_of(rows: Rows, options: ReadOptions) -> Outline:
    """The outline of any file."""
    if not rows.is_file and (options.layout in ("table", "onehot") or (options.item and options.roles.keys)):
        # There is nothing to guess, and running the user's query for a few rows can take as long as for all.
        schema = rows.contents.data.collect_schema()  # type: ignore[union-attr]
        nested = _nested_column(schema, options) if options.item else None
        names = _flat(rows.contents.data, nested).collect_schema().names()  # type: ignore[arg-type]
        return Outline(options=options, names=names, body=[], sampled=[], nested=nested)
    return _of_raw(rows, options) if rows.contents.raw else _of_named(rows, options)


def sample_rows(rows: Rows, options: ReadOptions, size: Size) -> list[Row]:
    """The first rows of any file, as text, with its header or the names of its columns."""
    if rows.contents.raw:
        return _raw_sample(rows, options, size)[0]
    schema = rows.contents.data.collect_schema()  # type: ignore[union-attr]
    nested = _nested_column(schema, options)
    return as_rows(first_frame(rows, lambda frame: _flat(frame, nested), len(schema), size))


def _raw_sample(rows: Rows, options: ReadOptions, size: Size) -> tuple[list[Row], str | None]:
    """The rows, and the separator at which they were split again, if each was quoted whole."""
    sample = raw_rows(rows, options.skip_rows or 0, size)
    if not any(map(any, sample)):
        raise rows.file.empty_error("it has no data")
    if wrapper := _wrapper(sample[: FOR_GUESSES.rows], options, rows.file.dialect.get("separator")):
        sample = [list(map(tidy, wrapper.join(row).split(wrapper))) for row in sample]
    if options.header is not False and has_row_names(sample):
        sample[0] = ["", *sample[0]]
    return sample, wrapper


def _wrapper(sample: Sequence[Row], options: ReadOptions, separator: str | None) -> str | None:
    """The separator within the cells, if each row was quoted whole or put in one cell of a sheet."""
    cells = pl.Series([row[0] for row in sample if any(row)], dtype=pl.String)
    if options.basket or options.item_separator == "" or any(any(row[1:]) for row in sample) or is_list_text(cells):
        return None
    if options.item_separator is not None:
        return options.item_separator
    found = _separator_within(cells)
    if found is None or (options.separator is not None and found != separator):
        return None
    if 4 * cells.str.contains(found, literal=True).sum() < len(cells):
        readings = [
            Reading({"layout": "baskets", "header": False, "item_separator": found}, "several items"),
            Reading({"layout": "baskets", "header": False, "item_separator": ""}, "one item"),
        ]
        raise DoubtError(f"a few quoted lines have {found!r} in them", sample, readings)
    return found


def _separator_within(cells: pl.Series) -> str | None:
    finder = SplittingFinder("the rows", None)
    finder.see(cells)
    return finder.separator()


def _of_raw(rows: Rows, options: ReadOptions) -> Outline:
    """The outline of rows of text, which may have titles and a header among them."""
    sample, wrapper = _raw_sample(rows, options, FOR_GUESSES)
    options = replace(options, layout=find_layout(sample, options, rows.contents.layout))
    are_baskets = options.layout == "baskets" and options.basket is None
    start, has_header = find_header(sample, options, are_baskets=are_baskets)
    header, skipped = sample[start] if has_header else [], options.skip_rows or 0
    numbered = enumerate(sample[start + has_header :], skipped + start + has_header + 1)
    body = {number: row for number, row in numbered if any(row) and row != header}
    outline = Outline(options=options, names=(), body=list(body.values()), sampled=(), wrapper=wrapper)
    outline = replace(outline, skip_rows=skipped + start, has_header_row=has_header)
    outline = outline.noting(*_notes_on_top(sample[:start], header, outline))
    if options.is_tidy:
        outline = _with_row_cleanups(outline, header, list(body))
    width = len(header) if header and not are_baskets else max(map(len, [header, *outline.body]))
    if not are_baskets:
        check_width(width)
    names = column_names(header, width)
    outline = replace(outline, names=names, sampled=names)
    outline = _with_gathered_items(outline, header) if are_baskets else _with_named_columns(outline, header)
    return _with_footer(outline) if options.is_tidy else outline


def _notes_on_top(above: Sequence[Row], header: Row, outline: Outline) -> list[str]:
    notes, options = [], outline.options
    if outline.wrapper is not None and options.item_separator is None:
        notes.append(f"Each row was one cell, and was split at {outline.wrapper!r}.")
    if titles := [row for row in above if any(row)]:
        notes.append(f"Skipped {rows_text(len(titles))} above the data, starting with {shown(titles[0])!r}.")
    if header and options.header is None and options.layout == "baskets" and not options.named:
        notes.append(f"Treated the first row as a header: {shown(header)!r}.")
    return notes


def _with_row_cleanups(outline: Outline, header: Row, numbers: Sequence[int]) -> Outline:
    """`numbers` are the file's row numbers for the rows of the body."""
    others, notes = cleanups.rows_below_header(outline.body) if header else (0, [])
    found = CleanUps(blank_rows="all", other_rows=numbers[:others], header=header if len(filled(header)) > 1 else ())
    return replace(outline, body=cleanups.without_footer(outline.body[others:]), cleanups=found).noting(*notes)


def _with_footer(outline: Outline) -> Outline:
    options = outline.options
    needed = [*(options.transaction or ()), *filter(None, [options.item, options.basket])]
    # A basket may be empty, and then needs no cell.
    needed = needed if options.layout == "long" else [name for name in needed if name != options.basket]
    are_baskets = options.layout == "baskets" and (options.basket is None or len(outline.names) == 1)
    footer = cleanups.footer_rule(outline.body, positions_of(needed, outline.names, options), are_baskets=are_baskets)
    return replace(outline, cleanups=replace(outline.cleanups, footer=footer.matches))


def _with_named_columns(outline: Outline, header: Row) -> Outline:
    """For rows of text in which each column has a meaning of its own."""
    options = outline.options
    if options.layout == "onehot":
        check_orientation(header, outline.body, options)
        if options.is_tidy and _blank_means_no(outline):
            return replace(outline, cleanups=replace(outline.cleanups, blank_rows="lines"))
    if options.basket is None:
        return outline
    (at,) = positions_of([options.basket], outline.names, options)
    rests = [row[at:] for row in outline.body]
    is_last = not any(header[at + 1 :]) and (bool(header) or at + 1 == len(outline.names))
    # Further cells that are whole baskets show that the header does not fit.
    are_whole = all(len(rest) == 2 for rest in rests) and Column("", [rest[-1] for rest in rests]).holds_baskets
    if is_last and not are_whole and any(any(rest[1:]) for rest in rests):
        # The basket was not quoted, so its items run on into further cells.
        return replace(outline, not_items=frozenset(range(at)), splitting=_splitting_of_pieces(rests, options))
    return replace(outline, splitting=_OPEN)


def _blank_means_no(outline: Outline) -> bool:
    """Whether a one-hot row of nothing but separators is an empty basket: it needs no id, and blanks are usual."""
    columns = [Column("", outline.cells(name)) for name in outline.names[:_TELLING_COLUMNS]]
    has_ids = bool(outline.options.roles.keys) or outline.options.is_transposed or not columns[0].is_quantity
    if has_ids and len(columns[0].values) == len(outline.body) and len(columns[0].distinct) > 1:
        return False
    # With so few rows that no cell is blank, a single distinct mark still shows that blank means no.
    has_one_mark = len(frozenset[str]().union(*(column.distinct for column in columns))) == 1
    return has_one_mark or any(0 < len(column.values) < len(column.cells) for column in columns)


def _with_gathered_items(outline: Outline, header: Row) -> Outline:
    """For baskets with one item per cell."""
    if outline.options.is_tidy:
        outline = _without_padding(outline)
    options, taken, notes = non_items(outline.names, header, outline.body, outline.options)
    has_guessed_ids = options.transaction != outline.options.transaction
    outline = replace(outline, options=options, has_guessed_ids=has_guessed_ids).noting(*notes)
    items = [[cell for at, cell in enumerate(row) if at not in taken] for row in outline.body]
    splitting = None if outline.schema is not None else _splitting_of_rows(items, options, has_others=bool(taken))
    return replace(outline, not_items=frozenset(taken), splitting=splitting)


def _splitting_of_rows(items: Sequence[Row], options: ReadOptions, *, has_others: bool) -> Splitting | None:
    """How to split the cells of baskets further. Where each row has just one, that may hold all its items."""
    if any(any(row[1:]) for row in items):
        return _splitting_of_pieces(items, options)
    cells = pl.Series([cell for row in items for cell in row if cell], dtype=pl.String)
    if options.item_separator or is_list_text(cells):
        return _OPEN
    may_have_separator = _separator_within(cells) if has_others else options.separator is None
    return _OPEN if may_have_separator else None


def _without_padding(outline: Outline) -> Outline:
    """Remove the padding and the `.0` suffixes that baskets get from being stored in a data frame."""
    word = cleanups.padding_word(outline.body)
    are_floats = outline.schema is None and cleanups.has_whole_floats(outline.body, word)
    notes: list[str] = [
        Message("Ignored the trailing padding {!r}; if it is an item, pass {}.", word, Arguments(tidy=False))
    ] * bool(word)
    notes += ["Treated 7.0 and 7 as the same item: pandas adds the decimal in a column with blanks."] * are_floats
    body = [["" if cell == word else cell for cell in row] for row in outline.body] if word else outline.body
    found = replace(outline.cleanups, padding=word, whole_floats=are_floats)
    return replace(outline, body=body, cleanups=found).noting(*notes)


def _splitting_of_pieces(rows: Sequence[Row], options: ReadOptions) -> Splitting | None:
    """Each cell of a row is an item, unless the cells are pieces of a list literal."""
    may_be_lists = options.item_separator != "" and any(re.search(r"[\[({]", "".join(row)) for row in rows)
    if may_be_lists and is_list_text(rejoined(pl.Series(rows, dtype=pl.List(pl.String)))):
        return Splitting(is_list=True)
    return Splitting(options.item_separator) if options.item_separator else None


def _of_named(rows: Rows, options: ReadOptions) -> Outline:
    """The outline of a file whose format names the columns and gives them types."""
    data = rows.contents.data
    assert not isinstance(data, pl.Series)
    nested = _nested_column(data.collect_schema(), options)
    schema = _flat(data, nested).collect_schema()
    if not schema:
        raise rows.file.empty_error("it has no data")
    lists = [
        name for name, dtype in schema.items() if isinstance(dtype, pl.List | pl.Array) and name not in options.drop
    ]
    if len(lists) == 1 and options.layout in (None, "baskets") and options.basket is None and nested is None:
        options = replace(options, basket=lists[0])
    sample = _named_sample(rows, schema, nested, options)
    header, *body = as_rows(sample)
    if nested is not None and options.item is None:
        raise DoubtError(f"{nested!r} contains lists of objects, which may be line items", [header, *body])
    layout = find_layout([header, *body], replace(options, header=True, skip_rows=0), rows.contents.layout)
    outline = Outline(
        options=replace(options, layout=layout),
        names=schema.names(),
        body=body,
        sampled=header,
        schema=schema,
        nested=nested,
    )
    outline = _with_first_lines(outline, rows, sample)
    if layout == "onehot":
        check_orientation(header, body, options)
    return _with_typed_baskets(outline) if layout == "baskets" else outline


def _named_sample(rows: Rows, schema: pl.Schema, nested: str | None, options: ReadOptions) -> pl.DataFrame:
    """The first rows, with only the columns that are named if the arguments leave nothing to be guessed."""
    is_settled = options.basket is not None or (options.layout == "long" and options.item and options.roles.keys)
    if is_settled and not rows.is_file:
        # Running the user's query for a few rows can take as long as running it for all.
        return pl.DataFrame(schema=schema)
    named = set(map(folded, options.used))
    places = [at for at, name in enumerate(schema) if folded(name) in named] if is_settled else []

    def selected(frame: AnyFrame) -> AnyFrame:
        return _flat(frame, nested).select(pl.nth(places)) if places else _flat(frame, nested)

    return first_frame(rows, selected, len(places or schema), FOR_GUESSES)


def _flat(frame: AnyFrame, nested: str | None) -> AnyFrame:
    return frame if nested is None else unnested(frame, nested)


def _nested_column(schema: pl.Schema, options: ReadOptions) -> str | None:
    """The column of lists of objects that are the line items, unless the arguments clearly mean other columns."""
    wanted = folded(options.item or "")
    if options.layout not in (None, "long") or wanted in map(folded, schema):
        return None
    for name, dtype in schema.items():
        if isinstance(dtype, pl.List) and isinstance(dtype.inner, pl.Struct) and name not in options.drop:
            fields = [spelt for one in dtype.inner.fields for spelt in (one.name, f"{name}.{one.name}")]
            if not wanted or wanted in map(folded, fields):
                return name
    return None


def _with_first_lines(outline: Outline, rows: Rows, sample: pl.DataFrame) -> Outline:
    """Apply `header` and `skip_rows`, which only basket-only formats allow. Some programs write a size line first."""
    options = outline.options
    if rows.contents.layout != "baskets" or len(outline.names) > 1:
        if options.header is False or options.skip_rows:
            raise InputError(
                "Its format names the columns itself, so {} and {} do not apply.",
                Argument("header"),
                Argument("skip_rows"),
            )
        return outline
    if options.header is None and options.skip_rows is None and sample.dtypes == [pl.List(pl.Int64)]:
        baskets = sample.to_series()
        items = baskets[1:].explode(empty_as_null=False).to_list()
        if len(baskets) > 1 and gives_sizes(baskets[0].to_list(), items, lambda: _height(rows, baskets)):
            raise header_in_doubt("its first line may give its size", [list(map(str, one)) for one in baskets.head()])
    return replace(outline, skip_rows=options.skip_rows or 0, has_header_row=bool(options.header))


def _height(rows: Rows, first: pl.Series) -> int:
    """Count the rows. Use `len(first)` if the sample is complete, or if its first basket cannot be a larger count."""
    may_count_more = len(first) == FOR_GUESSES.rows and first[0].max() >= len(first)
    return sum(map(len, rows.chunks(16 * SAMPLE_BYTES, are_kept=False))) if may_count_more else len(first)


def _with_typed_baskets(outline: Outline) -> Outline:
    assert outline.schema is not None
    if outline.options.basket is None:
        outline = _with_gathered_items(outline, list(outline.names))
        rest = [name for at, name in enumerate(outline.names) if at not in (outline.not_items or ())]
        if len(rest) > 1:
            return outline
        outline = replace(outline, options=replace(outline.options, basket=rest[0]), not_items=None)
    (at,) = positions_of([str(outline.options.basket)], outline.names, outline.options)
    dtype = outline.schema[outline.names[at]]  # type: ignore[index]
    return replace(outline, splitting=_OPEN if is_text(dtype) else None if dtype.is_nested() else Splitting())

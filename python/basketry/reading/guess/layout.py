"""Choose a layout if the sample is unambiguous, and raise otherwise."""

import re
from collections.abc import Sequence

import polars as pl

from basketry.hints import Argument, Message
from basketry.plugin.readers import Layout
from basketry.reading.grid import Row
from basketry.reading.guess import header as headers
from basketry.reading.guess.baskets import doubt_about_baskets, non_items, positions_of
from basketry.reading.guess.footer import is_worded_like_footer
from basketry.reading.guess.line_items import are_plainly_line_items
from basketry.reading.guess.profile import columns_of
from basketry.reading.guess.sample import DoubtError, Reading
from basketry.reading.guess.tables import is_onehot, is_table, is_transposed, without_index
from basketry.reading.guess.vocabulary import (
    names_items,
)
from basketry.reading.layouts.cells import is_list_text
from basketry.reading.options import ReadOptions
from basketry.reading.parse import is_unnamed


def find_layout(rows: Sequence[Row], options: ReadOptions, implied: Layout | None) -> Layout:
    """The layout of a file that starts with these rows, in a format that may have `implied` one."""
    if options.layout == "long" and not (options.item and options.roles.keys):
        raise DoubtError(needs_keys(), rows)
    if options.layout is not None:
        return options.layout
    may_have_titles = options.skip_rows is None and options.is_tidy
    table = table_rows(rows, may_have_titles=may_have_titles)
    if implied == "table" and are_plainly_line_items(columns_of(table[0], table[1:])):
        raise DoubtError("its rows may be line items", rows)
    if found := implied or _layout_by_columns(table, options):
        return found
    _check_baskets(rows, table, options, may_have_titles=may_have_titles)
    return "baskets"


def needs_keys() -> str:
    """What line items cannot do without."""
    return Message(
        "line items need {}, and {}; the events of a log need {} and {} instead, or if they are one stream, {} "
        "and either {} or {}",
        *map(Argument, ["item", "transaction", "customer", "time", "time", "session_gap", "window"]),
    )


def _check_baskets(rows: Sequence[Row], table: Sequence[Row], options: ReadOptions, *, may_have_titles: bool) -> None:
    """Raise `DoubtError` unless the rows clearly are baskets."""
    below_titles = rows[headers.baskets_start(rows) if may_have_titles else 0 :]
    if reason := _doubt([row for row in below_titles if any(row)], table, options):
        raise DoubtError(reason, rows)
    if may_have_titles and options.header is None and headers.is_set_apart(below_titles):
        raise DoubtError("its first rows may be a title", rows)


def table_rows(rows: Sequence[Row], *, may_have_titles: bool) -> list[Row]:
    """The rows to infer columns from if the file is a table, without blank rows, titles and footers."""
    table = [row for row in rows[headers.table_start(rows) if may_have_titles else 0 :] if any(row)]
    while len(table) > 2 and is_worded_like_footer(table[-1]):
        table.pop()
    return table


def _layout_by_columns(table: Sequence[Row], options: ReadOptions) -> Layout | None:
    """`onehot` or `table`, if the columns under a header can be nothing else."""
    if options.header is False or len(table) < 2 or any(any(row[len(table[0]) :]) for row in table):
        return None
    taken = {name.casefold() for name in (*options.used, *options.drop)}
    columns = without_index([one for one in columns_of(table[0], table[1:]) if one.name.casefold() not in taken])
    if is_onehot(columns) and headers.own_column_share(table[0], table[1:]) < 0.5:
        return "onehot"
    return "table" if columns and is_table(columns) else None


def _doubt(rows: Sequence[Row], table: Sequence[Row], options: ReadOptions) -> str | None:
    """Why the file may not be a basket per line. `table` has the rows that remain if it is a table with a title."""
    if not any(any(row[1:]) for row in rows) and is_list_text(pl.Series([row[0] for row in rows[-10:]])):
        return None
    is_named = not all(map(is_unnamed, options.named))
    has_header = (is_named or headers.is_header(rows)) if options.header is None else options.header
    header, body = (rows[0], rows[1:]) if has_header else ([], rows)
    if len(body) < 2:
        return "it has too few rows to infer a layout" if body else "it has no rows of data"
    names = headers.column_names(header, max(map(len, rows)))
    options, taken, _ = non_items(names, header, body, options)
    return (
        _doubt_about_items(names, header, body, taken, options)
        or _doubt_about_header(rows, options, has_header=has_header)
        or (None if taken else _doubt_below_titles(rows, table))
    )


def _doubt_about_items(
    names: Sequence[str], header: Row, body: Sequence[Row], taken: set[int], options: ReadOptions
) -> str | None:
    """Why the cells that are not `taken` may not be items."""
    items = [[cell for position, cell in enumerate(row) if position not in taken] for row in body]
    first_numbered = next((header[at] for at in headers.numbered_positions(header)), "")
    if names_items(first_numbered):
        return doubt_about_baskets(items, are_items=True)
    if _repeat(positions_of(options.transaction or (), names, options), body):
        return "its transaction ids repeat"
    reason = doubt_about_baskets(items)
    if reason or not re.search(r"[^\W\d]", first_numbered):
        return reason
    if taken.difference(positions_of(options.named, names, options)):
        return "some of its columns are numbered, and some are not"
    return "its rows have the same columns" if _is_full_rectangle(items) else None


def _repeat(keys: Sequence[int], body: Sequence[Row]) -> bool:
    return bool(keys) and len({tuple(row[key] for key in keys if key < len(row)) for row in body}) < len(body)


def _doubt_about_header(rows: Sequence[Row], options: ReadOptions, *, has_header: bool) -> str | None:
    if options.header is not None:
        return None
    if not has_header and (headers.may_be_header(rows) or headers.spans_columns(rows)):
        return "its first row may be a header"
    moved_up = ([rows[at], *rows[:at], *rows[at + 1 :]] for at in range(1, min(len(rows) - 1, 6)))
    return "one of its first rows looks like a header" if any(map(headers.is_header, moved_up)) else None


def _doubt_below_titles(rows: Sequence[Row], table: Sequence[Row]) -> str | None:
    """Rows of equal length may look ragged only because of a title or a footer."""
    return doubt_about_baskets(table) if 2 < len(table) < len(rows) and _is_full_rectangle(table) else None


def _is_full_rectangle(rows: Sequence[Row]) -> bool:
    return len(set(map(len, rows))) == 1 and all(map(all, rows))


def check_orientation(header: Row, body: Sequence[Row], options: ReadOptions) -> None:
    """Raise `DoubtError` if one-hot data may have a row per item, and no argument decides it."""
    if options.transaction is not None or options.used:
        return
    columns = [one for one in columns_of(header, body[:100]) if one.name not in options.drop]
    if columns and is_transposed(columns):
        raise DoubtError(
            "its rows, and not its columns, may be the items", [header, *body], orientations(columns[0].name)
        )


def orientations(first: str) -> list[Reading]:
    """The two ways to read one-hot data whose first column, of this name, says what each row is."""
    return [
        Reading({"layout": "onehot", "item": first}, "a row per item, and a column per transaction", score=9),
        Reading({"layout": "onehot", "transaction": first}, "a column per item", score=8),
    ]

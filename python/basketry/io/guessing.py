"""Choosing a layout where the file leaves no doubt, and refusing to where it does."""

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from basketry.data.text.cells import is_list_text
from basketry.data.text.columns import find_column, suggests
from basketry.errors import InputError, some_of
from basketry.io import evidence, headers
from basketry.io.baskets import doubt_about_baskets, leading_count, leading_id
from basketry.io.grid import Row
from basketry.io.readings import orientations, plausible_readings, undecided
from basketry.io.request import Request
from basketry.plugin.readers import InputFile


def guess_layout(file: InputFile, rows: Sequence[Row], request: Request) -> Request:
    """`request` with a layout, judged by the first rows of the file."""
    if request.layout == "long" and not (request.item and request.transaction):
        readings = plausible_readings(rows, request.header, "long")
        if not readings:
            raise file.error("line items need two columns, and it has one. If that is wrong, pass separator=")
        raise undecided(file.name, "line items need both transaction= and item=", rows, readings)
    if request.layout is not None:
        return request
    is_start_known = request.skip_rows is not None
    table = [row for row in rows[0 if is_start_known else headers.table_start(rows) :] if any(row)]
    if len(table) > 2 and headers.is_footer(table[-1], table[:-1], has_header=True):
        table.pop()
    if request.header is not False and len(table) > 1:
        taken = {name.casefold() for name in (*request.used, *request.drop)}
        columns = [one for one in evidence.columns_of(table[0], table[1:]) if one.name.casefold() not in taken]
        columns = evidence.without_index(columns)
        is_covered = all(not any(row[len(table[0]) :]) for row in table)
        if is_covered and evidence.is_onehot(columns) and headers.own_column_share(table[0], table[1:]) < 0.5:
            return replace(request, layout="onehot")
        if is_covered and columns and evidence.is_table(columns):
            return replace(request, layout="table")
    below_titles = rows[0 if is_start_known else headers.baskets_start(rows) :]
    reason = _doubt(file, [row for row in below_titles if any(row)], table, request)
    if not reason and not is_start_known and request.header is None and headers.is_set_apart(below_titles):
        reason = "its first rows may be a title"
    if reason:
        raise undecided(file.name, reason, rows, plausible_readings(rows, request.header))
    return replace(request, layout="baskets")


def _doubt(file: InputFile, rows: Sequence[Row], table: Sequence[Row], request: Request) -> str | None:
    """Why the file may not be a basket per line. `table` has the rows that remain if it is a table with a title."""
    if not any(any(row[1:]) for row in rows) and is_list_text(pl.Series([row[0] for row in rows[-10:]])):
        return None
    is_named = not all(map(headers.is_generic, request.named))
    has_header = request.header if request.header is not None else is_named or headers.is_header(rows)
    header, body = (rows[0], rows[1:]) if has_header else ([], rows)
    if len(body) < 2:
        return "it has no rows of data" if not body else "it has too few rows to judge by"
    names = headers.column_names(header, max(map(len, rows)))
    request, taken = non_items(replace(file, notes=[]), names, header, body, request)
    items = [[cell for position, cell in enumerate(row) if position not in taken] for row in body]
    numbered = headers.numbered_positions(header)
    are_items = bool(numbered) and suggests(header[numbered[0]], "item")
    if request.transaction and not are_items:
        keys = [names.index(find_column(name, names)) for name in request.transaction]
        if len({tuple(row[key] for key in keys if key < len(row)) for row in body}) < len(body):
            return "its transaction ids repeat"
    if reason := doubt_about_baskets(items, are_items=are_items):
        return reason
    if numbered and not are_items and re.search(r"[^\W\d]", header[numbered[0]]):
        if taken.difference(names.index(find_column(name, names)) for name in request.named):
            return "some of its columns are numbered, and some are not"
        if all(map(all, items)) and len(set(map(len, items))) == 1:
            return "its rows have the same columns"
    if request.header is None and not has_header and (headers.may_be_header(rows) or headers.spans_columns(rows)):
        return "its first row may be a header"
    if request.header is None and any(
        headers.is_header([rows[at], *rows[:at], *rows[at + 1 :]]) for at in range(1, min(len(rows) - 1, 6))
    ):
        return "one of its first rows looks like a header"
    is_titled_table = 2 < len(table) < len(rows) and len(set(map(len, table))) == 1 and all(map(all, table))
    return doubt_about_baskets(table) if is_titled_table and not taken else None


def check_orientation(file: InputFile, rows: Sequence[Row], request: Request) -> None:
    """Raise `InputError` if one-hot data, whose header is the first of `rows`, may have a row per item."""
    if request.layout == "onehot" and request.transaction is None and not request.used:
        columns = [one for one in evidence.columns_of(rows[0], rows[1:]) if one.name not in request.drop]
        if columns and evidence.is_transposed(columns):
            raise undecided(
                file.name, "its rows, and not its columns, may be the items", rows, orientations(columns[0].name)
            )


def non_items(
    file: InputFile, names: list[str], header: Row, body: Sequence[Row], request: Request
) -> tuple[Request, set[int]]:
    """The positions in a basket file that hold no items, and `request` with an id column if there plainly is one."""
    taken = {names.index(find_column(name, names)) for name in (*request.used, *request.drop)}
    if 0 not in taken and leading_count(body):
        file.notes.append(f"The column {names[0]!r} counts the items of each row, and is no item.")
        request, taken = replace(request, drop=[*request.drop, names[0]]), taken | {0}
    elif 0 not in taken and request.transaction is None and leading_id(header, body):
        file.notes.append(
            f"Took the column {names[0]!r} to hold the transaction ids; if it holds items, pass transaction=[]."
        )
        request, taken = replace(request, transaction=names[:1]), taken | {0}
    numbered = headers.numbered_positions(header)
    # pandas makes `item, item.1` of a repeated name, and `Items, Unnamed: 1` of a short header.
    if numbered and numbered[0] and header[numbered[0]] in (f"{header[numbered[0] - 1]}.1", "Unnamed: 1"):
        numbered.append(numbered[0] - 1)
    if numbered and (others := [at for at, cell in enumerate(header) if cell and at not in {*numbered, *taken}]):
        file.notes.append(f"Left out {some_of(names[at] for at in others)}: the items are in the numbered columns.")
        taken.update(others)
    if taken.issuperset(range(len(names))):
        raise InputError(f"No column of {file.name!r} is left for the items.")
    return request, taken

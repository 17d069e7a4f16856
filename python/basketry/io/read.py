"""Transactions from files."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, Unpack

import polars as pl

from basketry.control import Control, Limits, require_polars_threads
from basketry.data import Transactions
from basketry.data.layouts.bins import Bins
from basketry.data.notes import rows_text, summed
from basketry.errors import InputError, some_of, warn
from basketry.io.building import check_guessed_ids, encode, joined, selected
from basketry.io.opening import Location, choose_reader, locate, name_of, reading, source_of
from basketry.io.request import Request
from basketry.io.shaping import Shaped, shape
from basketry.plugin.readers import InputFile, Layout, Reader

LAYOUTS = {
    "baskets": "a basket per row",
    "long": "a row per line item",
    "onehot": "a column per item",
    "table": "a table of attributes",
}


def read(
    path: Location | Sequence[Location],
    *,
    layout: Layout | None = None,
    transaction: str | Sequence[str] | None = None,
    item: str | None = None,
    basket: str | None = None,
    items: str | Sequence[str] = (),
    frequency: str | None = None,
    attributes: str | Sequence[str] = (),
    customer: str | None = None,
    where: str | pl.Expr | None = None,
    drop: str | Sequence[str] = (),
    bins: Bins = None,
    flags: str | Sequence[str] = (),
    missing: str | Sequence[str] | None = None,
    decimal: str | None = None,
    merge_case: bool | None = None,
    format: str | Reader | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    separator: str | None = None,
    item_separator: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    **limits: Unpack[Limits],
) -> Transactions:
    r"""Transactions from a file, or from several.

    The layout is guessed only where the file leaves no doubt; otherwise an `InputError` shows the
    arguments for each plausible reading. `repr` of the result lists all that was guessed, merged and
    dropped. Columns are found whatever their case and spacing; without a header they are `column_1`, ….

    Args:
        path: A path, a glob, a binary file object, or a list of these. gzip, bzip2 and xz are undone.
        layout: `baskets` (a basket per row), `long` (a row per line item), `onehot` (a column per
            item) or `table` (items are `column=value`).
        transaction: The column, or columns, of transaction ids. An empty list says that there is none.
        item: The column of items, for a row per line item. With `layout="onehot"`, the rows are these
            items and the other columns are transactions.
        basket: The column whose cells each hold a whole basket: a list, a list's text or delimited text.
        items: The columns of a one-hot file that are items. By default all that have no other role.
        frequency: A column with how many times the whole transaction occurred; never a quantity.
        attributes: Columns to keep for each transaction, such as the store. They are not mined.
        customer: The column that says who made each transaction. A null is a customer of its own. It is also an
            attribute, and is not mined.
        where: The rows to keep, as a Polars expression or its SQL text, such as `"quantity > 0"`.
        drop: Columns to leave out.
        bins: How a table's numbers are binned: a number of quantile bins, `"quantile"` or `"width"` (with
            a number, as in `"width:5"`), a list of edges, or False; or a mapping of these by column, with
            `"*"` for the rest. By default a column of more than 10 distinct numbers is cut at its quartiles.
        flags: One-hot columns of a table, whose item is their bare name.
        missing: The texts that give no item in a table, besides a blank. By default `NA`, `?`, `N/A`,
            `NULL` and the like.
        decimal: `"."` or `","`, for numbers that leave it open, such as 1,234.
        merge_case: Whether labels that differ only in case are one item. By default they are not, with a warning.
        format: The reader: `csv`, `parquet`, `arrow`, `json`, `excel`, `fimi`, `spmf`, `arff` or a
            plugin's. By default it follows from the extension, or else from the content.
        header: Whether the first row names the columns.
        skip_rows: How many rows at the top to pass over. By default those that are plainly titles.
        separator: What separates the cells of a text file. By default one of `,` `;` `|` and `tab`.
        item_separator: What separates the items within one cell; an empty text says that a cell is one item.
        encoding: That of a text file, such as `cp1252`. By default it is detected.
        sheet: The name of a workbook's sheet, or its number from 1. It is needed if several have data.
        **limits: See `Limits`.

    >>> import io
    >>> lines = io.BytesIO(b"Receipt;Product\n7;tea\n7;jam\n8;tea\n")
    >>> read(lines, transaction="receipt", item="product").matching("tea").to_list()
    ['7', '8']
    """
    request = Request.of(locals())
    require_polars_threads("read")
    with Control(**limits) as control:
        return _read(locate(path), request, where, control)


def _read(
    locations: list[Path | IO[bytes]], request: Request, where: str | pl.Expr | None, control: Control
) -> Transactions:
    """What is guessed for the first file holds for the others."""
    frames: list[tuple[str, pl.DataFrame]] = []
    notes, formats, rows, has_ids = [], [], 0, bool(request.transaction)
    for done, location in enumerate(locations):
        control.check(done, len(locations))
        with reading(name := name_of(location)):
            file = request.file(name, source_of(location, control))
            reader = choose_reader(file, request.format)
            shaped = _shaped(file, reader, request)
            frame, height = selected(file, shaped, control)
        request, rows = shaped.request, rows + height
        frames.append((name, frame))
        formats.append(reader.name)
        notes += file.notes
        del file, shaped
    notes.insert(0, origin_note([name for name, _ in frames], formats, request, rows))
    frame = joined(frames, request)
    check_guessed_ids(frame, [] if has_ids else request.transaction or [])
    if where is not None:
        notes.append(where_note(where, frame.height, rows))
    control.require(frame.estimated_size())
    encoded = encode(frame, request, control)
    return Transactions._of(replace(encoded, notes=(*summed(notes), *encoded.notes)))


def origin_note(names: Sequence[str], formats: Iterable[str], request: Request, rows: int) -> str:
    """The note on what was read and how. Files with no rows are an error."""
    what = repr(names[0]) if len(names) == 1 else f"{len(names):,} files ({some_of(names, 3)})"
    if not rows:
        raise InputError(f"Cannot read {what}: there are no rows of data.")
    layout = "a row per item" if request.layout == "onehot" and request.item else LAYOUTS[str(request.layout)]
    return f"Read {what} as {' and '.join(dict.fromkeys(formats))}, {layout}."


def where_note(where: str | pl.Expr, kept: int, rows: int) -> str:
    """The note on the rows that were kept. It is also a warning if there are none."""
    note = f"Kept {kept:,} of {rows_text(rows)}, those where {' '.join(str(where).split())}."
    if not kept:
        warn(note)
    return note


def _shaped(file: InputFile, reader: Reader, request: Request) -> Shaped:
    if not file.head:
        raise file.error("it is empty")
    with reader.blamed(), reading(file.name):
        contents = reader.contents(file)
    shaped = shape(file, contents, request)
    request = shaped.request
    flags = [name for name in contents.flags if name not in request.drop] if request.layout == "table" else []
    table = replace(
        request.table, flags=[*request.table.flags, *flags], decimal=request.table.decimal or contents.decimal
    )
    return replace(shaped, request=replace(request, table=table))

"""Reading transactions from files."""

from collections.abc import Sequence
from typing import Unpack

import polars as pl

from basketry.control import Control, Limits, limited, require_polars_threads
from basketry.data import Transactions
from basketry.data.bins import Bins
from basketry.data.catalogue import CatalogueLike
from basketry.data.clock import Span
from basketry.plugin.readers import Layout, Reader
from basketry.reading.layouts.presence import Present
from basketry.reading.options import ReadOptions
from basketry.reading.pipeline import Pipeline, read_catalogue
from basketry.reading.source import Location, sources


@limited
def read(
    path: Location | Sequence[Location],
    *,
    layout: Layout | None = None,
    transaction: str | Sequence[str] | None = None,
    item: str | None = None,
    basket: str | None = None,
    items: str | Sequence[str] = (),
    present: Present = None,
    frequency: str | None = None,
    attributes: str | Sequence[str] = (),
    customer: str | None = None,
    time: str | None = None,
    session_gap: Span | None = None,
    value: str | pl.Expr | None = None,
    label: str | None = None,
    hierarchy: str | Sequence[str] = (),
    catalogue: CatalogueLike = None,
    where: str | pl.Expr | None = None,
    drop: str | Sequence[str] = (),
    bins: Bins = None,
    flags: str | Sequence[str] = (),
    missing: str | Sequence[str] | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    merge_case: bool | None = None,
    tidy: bool | None = None,
    format: str | Reader | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    separator: str | None = None,
    item_separator: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    **limits: Unpack[Limits],
) -> Transactions:
    r"""Read transactions from one or more files.

    The layout is guessed only if the file is unambiguous; otherwise an `InputError` shows the arguments
    for each plausible reading. The result's `repr` lists everything that was guessed, merged or dropped,
    and its `plan` describes how the file was read. Column names are matched regardless of case and spacing;
    without a header they are `column_1`, `column_2` and so on.

    Args:
        path: A path, a glob, a folder of partitions, a binary file object, or a list of these. gzip, bzip2, xz,
            zstd and single-file zip archives are decompressed.
        layout: The layout of the file: `baskets` (a basket per row), `long` (a row per line item), `onehot` (a column
            per item) or `table` (items are `column=value`).
        transaction: The column, or columns, of transaction ids. An empty list means that there is none.
        item: The column of items, in data with a row per line item. With `layout="onehot"`, each row is an
            item and the other columns are transactions.
        basket: The column whose cells each contain a whole basket: a list, a list literal or delimited text.
        items: The item columns of a one-hot file. By default all columns with no other role.
        present: The words or numbers that mean yes in one-hot columns, such as `"sim"` or 1. All others then mean no.
        frequency: The column with the number of times the whole transaction occurred; never a quantity.
        attributes: Columns to keep for each transaction, such as the store. They are not mined.
        customer: The column of customer ids. Each null is a separate customer. The column is also kept as an
            attribute, and is not mined.
        time: The column of times: dates, datetimes or numbers. It is also kept as an attribute. With `customer`
            and no `transaction`, rows with the same customer and time form one transaction.
        session_gap: Start a new session after a pause longer than this, such as `"30m"`. Each session is then a
            separate sequence.
        value: The value of each line: a column, or an expression such as `"Quantity * UnitPrice"`.
        label: The column of item names, if `item` contains codes.
        hierarchy: The columns with the groups of an item, from fine to coarse, such as `["type", "category"]`.
        catalogue: A table of products, as a path or a frame. Its key is the `item` column, or else its first column.
            `label` and `hierarchy` may name its columns.
        where: The rows to keep, as a Polars expression or its SQL text, such as `"quantity > 0"`.
        drop: Columns to leave out.
        bins: How to bin a table's numeric columns: a number of quantile bins, `"quantile"` or `"width"` (optionally
            with a count, as in `"width:5"`), a list of edges, or False; or a mapping of these by column, with
            `"*"` for the rest. By default a column with more than 10 distinct numbers is cut at its quartiles.
        flags: The one-hot columns of a table. Each one's item is just the column name.
        missing: The strings that mean a missing value in a table, and so give no item. Blanks never give one. By
            default `NA`, `?`, `N/A`, `NULL` and similar.
        decimal: The decimal mark, `"."` or `","`, for ambiguous numbers such as 1,234.
        day_first: Whether the day comes before the month, in ambiguous dates such as 01/02/2024.
        merge_case: Whether to merge labels that differ only in case. By default they stay distinct, with a warning.
        tidy: Whether to clean up titles, blank rows, footers, padding, whitespace and so on. False disables all of it.
        format: The file format: `csv`, `parquet`, `arrow`, `json`, `excel`, `fimi`, `spmf`, `arff`, `orange` or one
            from a plugin. By default it is inferred from the extension, or else from the content.
        header: Whether the first row names the columns.
        skip_rows: The number of rows to skip at the top. By default only obvious titles are skipped.
        separator: The cell separator of a text file. By default it is detected among `,` `;` `|` and `tab`.
        item_separator: The separator between items within a cell. An empty string means that a cell is one item.
        encoding: The encoding of a text file, such as `cp1252`. By default it is detected.
        sheet: The workbook sheet to read, by name or by number from 1. Required if several sheets have data.
        **limits: See `Limits`.

    >>> import io
    >>> lines = io.BytesIO(b"Receipt;Product\n7;tea\n7;jam\n8;tea\n")
    >>> read(lines, transaction="receipt", item="product").matching("tea").to_list()
    ['7', '8']
    """
    require_polars_threads("read")
    with Control(**limits) as control:
        options = ReadOptions(
            layout=layout,
            transaction=transaction,
            item=item,
            basket=basket,
            items=items,
            present=present,
            frequency=frequency,
            attributes=attributes,
            customer=customer,
            time=time,
            value=value,
            where=where,
            drop=drop,
            bins=bins,
            flags=flags,
            missing=missing,
            decimal=decimal,
            day_first=day_first,
            merge_case=merge_case,
            tidy=tidy,
            format=format,
            header=header,
            skip_rows=skip_rows,
            separator=separator,
            item_separator=item_separator,
            encoding=encoding,
            sheet=sheet,
            catalogue=read_catalogue(label, hierarchy, catalogue, item, control),
        )
        pipeline = Pipeline(options, control, is_whole=True)
        return pipeline.transactions(map(pipeline.opened, sources(path)))._in_sessions(session_gap)

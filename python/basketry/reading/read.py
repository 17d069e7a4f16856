"""Reading transactions from files, databases and lakes."""

from collections.abc import Sequence
from typing import Unpack

import polars as pl

from basketry.control import Control, Limits, limited
from basketry.data import Transactions
from basketry.data.bins import Bins
from basketry.data.catalogue import CatalogueLike
from basketry.data.clock import Span
from basketry.plugin.addresses import StorageOptions
from basketry.plugin.readers import Layout, Reader
from basketry.reading.layouts.presence import Present
from basketry.reading.options import with_reading_help
from basketry.reading.pipeline import Pipeline, options_in
from basketry.reading.source import Location, sources_in, without_secrets


@limited
@with_reading_help
def read(
    path: Location | Sequence[Location],
    *,
    table: str | None = None,
    query: str | None = None,
    layout: Layout | None = None,
    transaction: str | Sequence[str] | None = None,
    item: str | None = None,
    basket: str | None = None,
    items: str | Sequence[str] = (),
    present: Present = None,
    frequency: str | None = None,
    attributes: str | Sequence[str] = (),
    customer: str | None = None,
    time: str | Sequence[str] | None = None,
    session_gap: Span | None = None,
    window: Span | None = None,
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
    time_format: str | None = None,
    merge_case: bool | None = None,
    tidy: bool | None = None,
    format: str | Reader | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    separator: str | None = None,
    item_separator: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    storage_options: StorageOptions = None,
    **limits: Unpack[Limits],
) -> Transactions:
    r"""Read transactions from files, a database or a lake.

    The layout is guessed only if the file is unambiguous; otherwise an `InputError` shows the arguments
    for each plausible reading. The result's `repr` lists everything that was guessed, merged or dropped,
    and its `plan` describes how the file was read. Column names are matched regardless of case and spacing;
    without a header they are `column_1`, `column_2` and so on.

    Args:
        path: A path, a glob, a folder of partitions, a binary file object, or a list of these. gzip, bzip2, xz,
            zstd and single-file zip archives are decompressed. Or the URI or the file of a database, a Delta table, or
            the URI of Parquet in object storage.

    >>> import io
    >>> lines = io.BytesIO(b"Receipt;Product\n7;tea\n7;jam\n8;tea\n")
    >>> read(lines, transaction="receipt", item="product").matching("tea").to_list()
    ['7', '8']
    """
    with Control(**limits) as control:
        options, found = options_in(locals(), control), sources_in(locals())
        with without_secrets(found):
            return Pipeline(options, control, is_whole=True).transactions(found)

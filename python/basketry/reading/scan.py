"""Transactions that stay on disk, for data larger than memory."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Unpack

import polars as pl

from basketry.control import Control, Limits, limited
from basketry.data.catalogue import CatalogueLike
from basketry.errors import InputError
from basketry.hints import InPython, Message, Name
from basketry.plugin.addresses import StorageOptions
from basketry.plugin.readers import Reader
from basketry.reading.options import with_reading_help
from basketry.reading.parts import Scan
from basketry.reading.pipeline import Pipeline, options_in
from basketry.reading.source import Source, sources_in, without_secrets

FilePath = str | os.PathLike[str]


@limited
@with_reading_help
def scan(
    path: FilePath | Sequence[FilePath] | pl.LazyFrame,
    *,
    table: str | None = None,
    query: str | None = None,
    layout: Literal["long", "baskets", "sequences"] | None = None,
    transaction: str | Sequence[str] | None = None,
    item: str | None = None,
    basket: str | None = None,
    frequency: str | None = None,
    attributes: str | Sequence[str] = (),
    customer: str | None = None,
    time: str | Sequence[str] | None = None,
    value: str | pl.Expr | None = None,
    label: str | None = None,
    hierarchy: str | Sequence[str] = (),
    catalogue: CatalogueLike = None,
    where: str | pl.Expr | None = None,
    drop: str | Sequence[str] = (),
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
    temp_dir: FilePath | None = None,
    storage_options: StorageOptions = None,
    **limits: Unpack[Limits],
) -> Scan:
    """Scan line items or baskets that stay on disk, for exact mining in about a gigabyte of memory.

    The lines may be in any order. The items, the counts and all results are the same as with `read`.
    It is an error for a file to change while the scan is in use.

    Args:
        path: A path, a glob, a folder of partitions, a database, a lake or a list of these; or a lazy frame.
        layout: The layout of the file: `long` (a row per line item), `baskets` or `sequences` (one in each row).
        item: The column of items, in data with a row per line item.
        where: The rows to keep, as a Polars expression or its SQL text. It may depend only on the current row.
        temp_dir: The folder for temporary files. By default the system's temporary folder.
        **limits: See `Limits`. A `max_memory` below a gigabyte makes the parts smaller.

    >>> lines = pl.LazyFrame({"receipt": [7, 8, 7], "product": ["tea", "tea", "jam"]})
    >>> with scan(lines, transaction="receipt", item="product") as tx:
    ...     tx.total, tx.count([["tea"], ["jam", "tea"]]).to_list()
    (2, [2, 1])
    """
    if temp_dir is not None and not isinstance(temp_dir, str | os.PathLike):
        raise InputError("{} must be the path of a folder; got {!r}.", Name("temp_dir"), temp_dir)
    folder = Path(tempfile.gettempdir() if temp_dir is None else temp_dir).expanduser().absolute()
    with Control(**limits) as control:
        pipeline = Pipeline(options_in(locals(), control), control, is_whole=False)
        if isinstance(path, pl.LazyFrame | pl.DataFrame) and table is None and query is None:
            return Scan(path.lazy(), pipeline, folder)
        found = _sources(locals(), folder)
        with without_secrets(found):
            return Scan(found, pipeline, folder)


def _sources(arguments: Mapping[str, Any], folder: Path) -> list[Source]:
    path = arguments["path"]
    for one in path if isinstance(path, list | tuple) and path else [path]:
        if not isinstance(one, str | os.PathLike):
            raise InputError(
                f"scan takes a path, a glob, a list of these or a Polars lazy frame; got a {type(one).__name__}. For a "
                "stream use read(), and for a Spark frame the package basketry-spark."
            )
    files = sources_in(arguments, folder)
    for file in files:
        if isinstance(file.location, Path) and not file.location.is_file():
            reading = InPython("use read()", Message("leave out {}", Name("scan")))
            raise InputError("{!r} is a pipe or a device. Write its data to a file, or {}.", file.name, reading)
    return files

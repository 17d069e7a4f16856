"""Transactions that stay on disk, for more than memory holds.

The files are read once, a chunk at a time. Their lines are grouped into parts of whole transactions,
which are kept, encoded, in a temporary file. Every later pass reads one part at a time from there.
"""

import os
import tempfile
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Literal, Unpack

import polars as pl

from basketry.control import Control, Limits, require_polars_threads
from basketry.data.notes import summed
from basketry.errors import InputError
from basketry.io.opening import locate
from basketry.io.read import origin_note, where_note
from basketry.io.request import Request
from basketry.io.scan.chunks import Chunks
from basketry.io.scan.encoding import Encoder
from basketry.io.scan.source import Scan, check_unchanged, stamp
from basketry.plugin.readers import Reader

__all__ = ["Scan", "scan"]

FilePath = str | os.PathLike[str]
# More memory than this would make nothing faster. A part's lines take a share of it, and a chunk a smaller one.
_ENOUGH_MEMORY, _PART, _CHUNK = 1 << 30, 8, 64


def scan(
    path: FilePath | Sequence[FilePath] | pl.LazyFrame,
    *,
    layout: Literal["long", "baskets"] | None = None,
    transaction: str | Sequence[str] | None = None,
    item: str | None = None,
    basket: str | None = None,
    frequency: str | None = None,
    attributes: str | Sequence[str] = (),
    where: str | pl.Expr | None = None,
    drop: str | Sequence[str] = (),
    decimal: str | None = None,
    merge_case: bool | None = None,
    format: str | Reader | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    separator: str | None = None,
    item_separator: str | None = None,
    encoding: str | None = None,
    temp_dir: FilePath | None = None,
    **limits: Unpack[Limits],
) -> Scan:
    """Line items or baskets that stay on disk, to be mined exactly with about a gigabyte of memory.

    The lines may be in any order. The items, the counts and every result are those that `read` would
    give. A file that changes while the scan is in use is an error.

    Args:
        path: A path, a glob or a list of these, for Parquet, Arrow, CSV or FIMI files; or a lazy frame.
        layout: `long` (a row per line item) or `baskets` (a basket per row).
        transaction: The column, or columns, of transaction ids. An empty list says that there is none.
        item: The column of items, for a row per line item.
        basket: The column whose cells each hold a whole basket: a list, a list's text or delimited text.
        frequency: A column with how many times the whole transaction occurred; never a quantity.
        attributes: Columns to keep for each transaction, for `stratify` and `simpson`. They are not mined.
        where: The rows to keep, as a Polars expression or its SQL text. It must judge each row alone.
        drop: Columns to leave out.
        decimal: `"."` or `","`, for numbers in `where` that leave it open, such as 1,234.
        merge_case: Whether labels that differ only in case are one item. By default they are not, with a warning.
        format: The reader. By default it follows from the extension, or else from the content.
        header: Whether the first row names the columns.
        skip_rows: How many rows at the top to pass over. By default those that are plainly titles.
        separator: What separates the cells of a text file. By default one of `,` `;` `|` and `tab`.
        item_separator: What separates the items within one cell; an empty text says that a cell is one item.
        encoding: That of a text file, such as `cp1252`. By default it is detected.
        temp_dir: The folder for the temporary files. By default the system's.
        **limits: See `Limits`. A `max_memory` below a gigabyte makes the parts smaller.

    >>> lines = pl.LazyFrame({"receipt": [7, 8, 7], "product": ["tea", "tea", "jam"]})
    >>> with scan(lines, transaction="receipt", item="product") as tx:
    ...     tx.total, tx.count([["tea"], ["jam", "tea"]]).to_list()
    (2, [2, 1])
    """
    request = Request.of(locals())
    require_polars_threads("scan")
    if temp_dir is not None and not isinstance(temp_dir, str | os.PathLike):
        raise InputError(f"temp_dir must be the path of a folder; got {temp_dir!r}.")
    folder = Path(tempfile.gettempdir() if temp_dir is None else temp_dir).expanduser().absolute()
    with Control(**limits) as control:
        memory = max(min(control.max_memory, _ENOUGH_MEMORY), _CHUNK)
        reading = Chunks(request, memory // _CHUNK, control)
        files = [] if isinstance(path, pl.LazyFrame | pl.DataFrame) else _files(path)
        stamps = {file.absolute(): stamp(file) for file in files}
        encoder = Encoder(reading, is_file=bool(files), has_ids=bool(request.transaction))

        def chunks() -> Generator[pl.DataFrame]:
            try:
                if isinstance(path, pl.LazyFrame | pl.DataFrame):
                    yield from reading.of_frame(path.lazy())
                for file in files:
                    yield from reading.of_file(file)
            except InputError:
                # A file that is being written looks damaged.
                check_unchanged(stamps)
                raise

        with closing(chunks()) as lines, closing(encoder.parts(lines, memory // _PART, folder, control)) as parts:
            return Scan(parts, stamps, folder, _notes(files, where, reading, encoder), merge_case, control)


def _files(path: FilePath | Sequence[FilePath]) -> list[Path]:
    given = path if isinstance(path, list | tuple) and path else [path]
    for one in given:
        if not isinstance(one, str | os.PathLike):
            raise InputError(
                f"scan takes a path, a glob, a list of these or a Polars lazy frame; got a {type(one).__name__}. For a "
                "stream use read(), and for a Spark frame the package basketry-spark."
            )
    files = [file for file in locate(path) if isinstance(file, Path)]
    for file in files:
        if not file.is_file():
            raise InputError(f"{str(file)!r} is a pipe or a device. Write its data to a file, or use read().")
    return files


def _notes(files: Sequence[Path], where: str | pl.Expr | None, reading: Chunks, encoder: Encoder) -> Iterator[str]:
    """The notes, which are known only once all has been read."""
    if files:
        yield origin_note(list(map(str, files)), reading.formats, reading.request, reading.rows)
    yield from summed(reading.notes)
    if where is not None:
        yield where_note(where, encoder.rows, reading.rows)
    yield from summed(encoder.notes)

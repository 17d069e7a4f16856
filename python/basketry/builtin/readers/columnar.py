"""Formats that name their columns and keep their types.

Polars reads just the columns that are needed. It panics at a few Arrow types, such as list views, so
a file that has one is read with arro3, a batch at a time, and the host converts the batches.
"""

from collections.abc import Callable, Iterator
from io import BytesIO
from pathlib import Path
from typing import Any

import polars as pl

from basketry import InputFile, parsing, reader

_STREAM_START, _STREAM_END = b"\xff\xff\xff\xff", b"\xff\xff\xff\xff\0\0\0\0"


@reader(extensions=[".parquet", ".pq"], recognises=lambda file: file.head.startswith(b"PAR1\x15"))
def parquet(file: InputFile) -> pl.LazyFrame | Iterator[Any]:
    """Apache Parquet. Only the columns that are needed are read."""
    from arro3.io import read_parquet

    # Polars goes first, since arro3 panics on a damaged footer.
    with file.open() if isinstance(file.source, Path) else BytesIO(file.source) as stream:
        pl.read_parquet_metadata(stream)
    batches = _opened(file, read_parquet, _path_or_stream(file))
    if _is_usual(batches):
        return pl.scan_parquet(file.source, glob=False, hive_partitioning=False)
    return _batches(file, batches)


def _is_ipc(file: InputFile) -> bool:
    return file.head.startswith((b"ARROW1\0\0", _STREAM_START))


@reader(name="arrow", extensions=[".arrow", ".arrows", ".feather", ".ipc"], recognises=_is_ipc)
def ipc(file: InputFile) -> pl.LazyFrame | Iterator[Any]:
    """Arrow IPC, as a file (also called Feather) or as a stream."""
    from arro3.io import read_ipc, read_ipc_stream

    is_file = file.head.startswith(b"ARROW1")
    if not _is_ipc(file) or not _ends_with(file, b"ARROW1" if is_file else _STREAM_END):
        raise file.error("it is neither a complete Arrow file nor a complete Arrow stream. It may have been cut short")
    batches = _opened(file, read_ipc if is_file else read_ipc_stream, _path_or_stream(file))
    if is_file and _is_usual(batches):
        return pl.scan_ipc(file.source, glob=False, hive_partitioning=False)
    return _batches(file, batches)


def _ends_with(file: InputFile, end: bytes) -> bool:
    if isinstance(file.source, bytes):
        return file.source.endswith(end)
    with file.open() as stream:
        stream.seek(max(file.source.stat().st_size - len(end), 0))
        return stream.read() == end


def _is_usual(batches: Any) -> bool:
    """Whether Polars supports the types of all their columns."""
    return all(parsing.polars_type(one) == one for one in batches.schema.types)


def _path_or_stream(file: InputFile) -> Path | BytesIO:
    return BytesIO(file.source) if isinstance(file.source, bytes) else file.source


def _opened(file: InputFile, read: Callable[[Any], Any], source: Path | BytesIO) -> Any:
    try:
        return read(source)
    # arro3 has no exception class of its own.
    except Exception as error:
        raise _damaged(file, error) from error


def _batches(file: InputFile, batches: Any) -> Iterator[Any]:
    try:
        yield batches.schema.empty_table()
        yield from batches
    except Exception as error:
        raise _damaged(file, error) from error


def _damaged(file: InputFile, error: Exception) -> Exception:
    return file.error(f"it is damaged or was cut short. {parsing.first_line(error)}")

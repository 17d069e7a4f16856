"""Formats that name their columns and keep their types."""

import polars as pl

from basketry.plugin.readers import InputFile, reader


@reader(extensions=[".parquet", ".pq"], recognises=lambda file: file.head.startswith(b"PAR1\x15"))
def parquet(file: InputFile) -> pl.LazyFrame:
    """Apache Parquet. Only the columns that are needed are read."""
    return pl.scan_parquet(file.source, glob=False)


def _is_ipc(file: InputFile) -> bool:
    return file.head.startswith((b"ARROW1\0\0", b"\xff\xff\xff\xff"))


@reader(name="arrow", extensions=[".arrow", ".arrows", ".feather", ".ipc"], recognises=_is_ipc)
def ipc(file: InputFile) -> pl.DataFrame | pl.LazyFrame:
    """Arrow IPC, as a file (also called Feather) or as a stream."""
    if file.head.startswith(b"ARROW1"):
        return pl.scan_ipc(file.source, glob=False)
    data = file.data()
    if not _is_ipc(file) or not data.endswith(b"\xff\xff\xff\xff\0\0\0\0"):
        raise file.error("it is neither an Arrow file nor a complete Arrow stream. It may have been cut short")
    return pl.read_ipc_stream(data)

"""Parquet: the frame as it is, with the version in the file's metadata."""

from pathlib import Path

import polars as pl

from basketry import parsing
from basketry.builtin.writers.stamp import VERSION, check_version


def write(frame: pl.DataFrame, path: Path) -> None:
    """Parquet, for large results and any dtype."""
    # Row groups follow the chunks, which depend on the threads; the bytes must not.
    try:
        with path.open("wb") as file:
            frame.rechunk().write_parquet(file, metadata={"basketry": str(VERSION)})
    except pl.exceptions.PolarsError as error:
        # Polars reports a full disk in the same way as a dtype that it cannot write. Neither is a fault of the writer.
        raise OSError(None, parsing.first_line(error).rpartition("underlying IO error: ")[2]) from error


def read(path: Path) -> pl.DataFrame:
    """Load a frame that `write` saved."""
    data = path.read_bytes()
    check_version(pl.read_parquet_metadata(data).get("basketry", 1))
    return pl.read_parquet(data)

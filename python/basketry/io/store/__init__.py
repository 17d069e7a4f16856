"""Results in files. What one release saves, every later one loads."""

import os
from pathlib import Path
from typing import Protocol

import polars as pl

from basketry.data.frames import as_frame
from basketry.errors import InputError, did_you_mean, some_of
from basketry.io.source import locate, reading
from basketry.io.store import delimited, excel, jsonl, parquet, sqlite
from basketry.io.store.atomic import replacing, writing


class Format(Protocol):
    """A module that stores frames."""

    def write(self, frame: pl.DataFrame, path: Path) -> None:
        """Write a new file, or fill an empty one."""

    def read(self, path: Path) -> pl.DataFrame:
        """The frame that was written, with its dtypes."""


FORMATS: dict[str, Format] = {"parquet": parquet, "csv": delimited, "jsonl": jsonl, "xlsx": excel, "sqlite": sqlite}
_SYNONYMS = {"pq": "parquet", "ndjson": "jsonl", "db": "sqlite", "sqlite3": "sqlite"}


def save(frame: object, path: str | os.PathLike[str]) -> None:
    """Write rules, itemsets or any other result, so that `load` gives back an equal frame.

    The file appears whole or not at all: after a failure, an earlier file of that name is as it was.

    Args:
        frame: The result, as a Polars, pandas or Arrow frame.
        path: Its extension picks the format: `.parquet`, `.csv`, `.jsonl`, `.xlsx` or `.sqlite`.
    """
    if isinstance(frame, str | os.PathLike):
        raise InputError("save takes a frame and then a path; got a path first.")
    target = as_path(path)
    chosen, frame = format_of(target), as_frame(frame)
    if not frame.width:
        raise InputError("This frame has no columns, so there is nothing to save.")
    with writing(target):
        if chosen is sqlite:
            sqlite.check_replaceable(target)
        with replacing(target) as draft:
            chosen.write(frame, draft)


def load(path: str | os.PathLike[str]) -> pl.DataFrame:
    """The frame that `save` wrote to a file, or that the command line wrote to a pipe.

    Args:
        path: The file. Its extension tells the format.
    """
    source = as_path(path)
    chosen = format_of(source)
    if locate(source) != [source]:
        raise InputError(f"There is no file {str(source)!r}. load takes one file, and no pattern.")
    with reading(str(source)):
        try:
            return chosen.read(source)
        except InputError as error:
            raise InputError(f"Cannot load {str(source)!r}. {error}") from None


def format_of(path: Path) -> Format:
    """The format that the extension stands for."""
    extension = path.suffix[1:].lower()
    if chosen := FORMATS.get(_SYNONYMS.get(extension, extension)):
        return chosen
    known = [f".{name}" for name in FORMATS]
    raise InputError(
        f"The name of a stored result must end in one of {some_of(known)}; got {path.name!r}."
        f"{did_you_mean(path.suffix, known)}"
    )


def as_path(path: object) -> Path:
    """`path`, with `~` expanded, if it is one."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise InputError(f"Expected the path of a file; got {type(path).__name__} {str(path)[:40]!r}.")
    return Path(os.path.expanduser(path))  # noqa: PTH111  (the method raises for an unknown user)

"""Save and load results through the registered writers. Every release loads what earlier releases saved."""

import os
from pathlib import Path

import polars as pl

from basketry.control import guarded
from basketry.data.frames import as_frame
from basketry.errors import InputError
from basketry.plugin.registry import writer_for
from basketry.reading.source import locate, reading
from basketry.results.drafts import replacing, writing


@guarded
def save(frame: object, path: str | os.PathLike[str]) -> None:
    """Save rules, itemsets or any other result, so that `load` returns an equal frame.

    The file is written atomically: after a failure, an existing file of that name is unchanged.

    Args:
        frame: The result, as a Polars, pandas or Arrow frame.
        path: The file to write. Its extension selects the format: `.parquet`, `.csv`, `.jsonl`, `.xlsx`, `.sqlite`,
            or one from a plugin.
    """
    if isinstance(frame, str | os.PathLike):
        raise InputError("save takes a frame and then a path; got a path first.")
    target = as_path(path)
    writer, frame = writer_for(target), as_frame(frame)
    if not frame.width:
        raise InputError("This frame has no columns, so there is nothing to save.")
    check_replaceable(target)
    with writing(target), replacing(target) as draft:
        writer(frame, draft)


def check_replaceable(path: Path) -> None:
    """Raise `InputError` if no writer handles this name, or if saving there would destroy other work."""
    writer = writer_for(path)
    with writing(path), writer.blamed(but=(OSError,)):
        if writer.check_replaceable is not None and path.is_file():
            writer.check_replaceable(path)


@guarded
def load(path: str | os.PathLike[str]) -> pl.DataFrame:
    """Load a result that `save` wrote to a file, or that the command line wrote to a pipe.

    Args:
        path: The file to read. Its extension selects the format.
    """
    source = as_path(path)
    writer = writer_for(source)
    if writer.load is None:
        raise InputError(f"Cannot load {str(source)!r}: the format {writer.name!r} can only be written.")
    if locate(source) != [source]:
        raise InputError(f"There is no file {str(source)!r}. load takes one file, not a pattern.")
    with writer.blamed(), reading(str(source)):
        try:
            frame = writer.load(source)
        except InputError as error:
            raise InputError("Cannot load {!r}. {}", str(source), error) from None
    if not isinstance(frame, pl.DataFrame):
        raise writer.breach(f"loaded a {type(frame).__name__}, not a Polars DataFrame")
    return frame


def as_path(path: object) -> Path:
    """Return `path` as a `Path` with `~` expanded, or raise if it is not a path."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise InputError(f"Expected the path of a file; got {type(path).__name__} {str(path)[:40]!r}.")
    return Path(os.path.expanduser(path))  # noqa: PTH111  (the method raises for an unknown user)

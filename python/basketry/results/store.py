"""Save and load results through the registered writers and connectors.

Every release loads what earlier releases saved.
"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from basketry.control import guarded
from basketry.control.arguments import flag
from basketry.data.frames import as_frame
from basketry.errors import InputError
from basketry.hints import InPython, Name
from basketry.passwords import public_text, public_uri
from basketry.plugin.addresses import Address, StorageOptions, is_address, is_uri
from basketry.plugin.connectors import Connector
from basketry.plugin.registry import connector_for, writer_for
from basketry.reading.source import locate, reading
from basketry.results.drafts import replacing, writing

_TABLE = InPython("table=", "?table=NAME at its end")


@guarded
def save(
    frame: object,
    path: str | os.PathLike[str],
    *,
    table: str | None = None,
    append: bool = False,
    storage_options: StorageOptions = None,
) -> None:
    """Save rules, itemsets or any other result, so that `load` returns an equal frame.

    It is written atomically: after a failure, an existing file or table of that name is unchanged.

    Args:
        frame: The result, as a Polars, pandas or Arrow frame.
        path: The file to write. Its extension selects the format: `.parquet`, `.csv`, `.jsonl`, `.xlsx`, `.sqlite`,
            or one from a plugin. With `table`, the URI or the file of a database.
        table: The table to write. It may start with a schema and a dot. Only a table that `save` made is replaced.
        append: Whether to add the rows to that table instead of replacing it.
        storage_options: The options of the database's driver.
    """
    if isinstance(frame, str | os.PathLike):
        raise InputError("save takes a frame and then a path; got a path first.")
    target, frame = place_of(path, table, storage_options), as_frame(frame)
    if not frame.width:
        raise InputError("This frame has no columns, so there is nothing to save.")
    if isinstance(target, Address):
        save_tables(target, {str(target.table): frame}, flag("append", append))
        return
    check_place(target, append)
    with writing(target), replacing(target) as draft:
        writer_for(target)(frame, draft)


def place_of(path: object, table: str | None = None, storage_options: StorageOptions = None) -> Path | Address:
    """Where one result is stored: a file, or a table of a database."""
    if table is None and not is_address(path) and as_path(path).suffix.lower() != ".duckdb":
        return as_path(path)
    address = Address.of(path, table, storage_options=storage_options)
    _saving_connector(address)
    if address.table is None:
        raise InputError("{!r} is a database. Name the result's table, with {}.", str(address), _TABLE)
    return address


def check_place(place: Path | Address, append: bool) -> None:
    """Raise `InputError` if a result could not be saved there."""
    if isinstance(place, Address):
        check_tables(place, [str(place.table)])
    elif append:
        raise InputError("{} is for a table of a database. A file is always replaced.", Name("append"))
    else:
        _check_replaceable(place)


def save_tables(address: Address, results: Mapping[str, pl.DataFrame], append: bool) -> None:
    """Save all these results to a database, by the names of their tables, or else none."""
    connector = _saving_connector(address)
    with connector.working_on(address, "write to"):
        assert connector.save is not None
        connector.save(address, results, append)


def check_tables(address: Address, names: Sequence[str]) -> None:
    """Raise `InputError` if a database cannot be reached, or if saving these tables would destroy other work."""
    connector = _saving_connector(address)
    with connector.working_on(address, "write to"):
        if connector.check_replaceable is not None:
            connector.check_replaceable(address, names)


def _saving_connector(address: Address) -> Connector:
    connector = connector_for(address)
    if connector.save is None:
        raise InputError(f"Results cannot be stored in {str(address)!r}. Use a local file or a database.")
    return connector


def _check_replaceable(path: Path) -> None:
    """Raise `InputError` if no writer handles this name, or if saving there would destroy other work."""
    writer = writer_for(path)
    with writing(path), writer.blamed(but=(OSError,)):
        if writer.check_replaceable is not None and path.is_file():
            writer.check_replaceable(path)


@guarded
def load(
    path: str | os.PathLike[str], *, table: str | None = None, storage_options: StorageOptions = None
) -> pl.DataFrame:
    """Load a result that `save` wrote, or that the command line wrote to a pipe.

    Args:
        path: The file to read. Its extension selects the format. With `table`, the URI or the file of a database.
        table: The table that the result was saved as.
        storage_options: The options of the database's driver.
    """
    source = place_of(path, table, storage_options)
    if isinstance(source, Address):
        connector = connector_for(source)
        with connector.working_on(source, "load"):
            if connector.load is None:
                raise InputError(f"The connector {connector.name!r} can only save results.")
            return connector.load(source)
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
        raise InputError(f"Expected the path of a file; got {type(path).__name__} {public_text(str(path))[:40]!r}.")
    if is_uri(path) or public_uri(str(path)) != str(path):
        raise InputError(f"Expected the path of a file; got the address {public_uri(str(path))!r}.")
    return Path(os.path.expanduser(path))  # noqa: PTH111  (the method raises for an unknown user)

"""Delta tables, and Parquet in object storage. Polars reads them, and only the columns that are needed."""

from contextlib import suppress
from importlib.util import find_spec
from itertools import takewhile
from typing import Any

import polars as pl

from basketry import Address, Control, InputError, connector, hints, parsing

_OBJECT_STORES = {"s3", "s3a", "gs", "gcs", "az", "azure", "adl", "abfs", "abfss"}
_DELTA_LOG = "_delta_log/*.json"
# Polars skips hidden files, but not the files in hidden folders.
_UNFINISHED = {"_temporary/**/*": ("the output of a job that has not finished", "Wait for that job, or run it again.")}


def _is_lake(address: Address) -> bool:
    return address.scheme in _OBJECT_STORES or (address.path is not None and any(address.path.glob(_DELTA_LOG)))


@connector(recognises=_is_lake)
def lake(address: Address, control: Control) -> pl.LazyFrame:
    """Delta tables, and Parquet files, globs and partitioned folders in S3, Google Cloud Storage or Azure."""
    if address.table is not None or address.query is not None:
        names = map(hints.Name, ("table", "query", "where"))
        raise InputError("It is not a database. Leave out {} and {}, and choose its rows with {}.", *names)
    access = {
        "storage_options": address.options or None,
        "credential_provider": None if address.has_secret_options else "auto",
    }
    try:
        frame = _in_store(address.uri, access) if address.path is None else _delta(str(address.path.absolute()), access)
        frame.collect_schema()
    # Polars, deltalake and the clouds' own libraries have no exception class in common.
    except Exception as error:
        raise InputError(" ".join(str(error).split())) from error
    return frame


def _in_store(uri: str, access: dict[str, Any]) -> pl.LazyFrame:
    if not uri.endswith("/") and "*" not in uri:
        with suppress(FileNotFoundError):
            file = pl.scan_parquet(uri, glob=False, **access)
            file.collect_schema()
            return file
    scheme, _, bucket, *names = uri.rstrip("/").split("/")
    # The files of a table are in its folder, or in partitions below it.
    above = list(takewhile(lambda name: "*" not in name and "=" not in name, names))
    root = "/".join([scheme, "", bucket, *above])
    if above == names and _has(f"{root}/{_DELTA_LOG}", access):
        return _delta(root, access)
    for marker, (kind, way) in (parsing.TABLE_FORMATS | _UNFINISHED).items():
        if any(_has(f"{folder}/{marker}", access) for folder in {root, root.removesuffix("/data")}):
            raise InputError(f"It is in {kind}, whose files may also have rows that were deleted or replaced. {way}")
    files = uri if "*" in uri else f"{uri.rstrip('/')}/"
    frame = pl.scan_parquet(files, hive_partitioning=True, hidden_file_prefix=("_", "."), **access)
    try:
        frame.collect_schema()
    except pl.exceptions.ComputeError as error:
        if "expanded paths were empty" in str(error):
            raise InputError("There is no file there.") from error
        raise
    return frame


def _has(pattern: str, access: dict[str, Any]) -> bool:
    return not pl.scan_lines(pattern, include_file_paths="path", **access).select("path").head(1).collect().is_empty()


def _delta(root: str, access: dict[str, Any]) -> pl.LazyFrame:
    """The frame keeps to the version that it first sees, so every pass has the same rows."""
    if find_spec("deltalake") is None:
        raise InputError("It is a Delta table, which needs the package deltalake: pip install deltalake")
    return pl.scan_delta(root, **access)

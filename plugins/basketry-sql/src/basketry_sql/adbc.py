"""Databases that are reached through ADBC: any by its driver's name, and PostgreSQL and SQLite with their own ways."""

import importlib
import os
from collections.abc import Generator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import quote

import basketry as bk
import polars as pl
import pyarrow as pa
from adbc_driver_manager import dbapi

from basketry_sql.database import Database, Table, batches_of, quoted

_SQLITE_BATCH_ROWS = 1 << 16
_SAMPLES = {None: "0", 1: "0.5", 2: "''"}
# Any number will do, as long as every basketry uses the same.
_SAVING_LOCK = int.from_bytes(b"BSKT")


class Adbc(Database):
    """Any database with an ADBC driver."""

    # A failure while the rows arrive comes through Arrow.
    errors = (dbapi.Error, pa.ArrowException, OSError)

    def __init__(self, driver: str, uri: str, options: dict[str, str], *, is_writing: bool) -> None:
        self.connection = _connected(driver, uri, options)
        self.cursor = self.connection.cursor()
        try:
            self.begin(is_writing)
        except BaseException:
            self.close()
            raise

    def begin(self, is_writing: bool) -> None:
        """Begin the transaction."""
        try:
            self.connection.adbc_connection.set_autocommit(False)
        except dbapi.NotSupportedError:
            if is_writing:
                raise bk.InputError("Its driver has no transactions, so a failure could leave half a table.") from None

    def execute(self, statement: str) -> None:
        """See `Database`."""
        self.cursor.executescript(statement)

    def batches(self, source: str) -> Generator[Any]:
        """See `Database`."""
        return self.selected(f"SELECT * FROM {source}")

    def selected(self, query: str) -> Generator[Any]:
        """The batches of a query, in the driver's own types."""
        self.cursor.execute(query)
        with self.cursor.fetch_record_batch() as reader:
            yield from batches_of(reader)

    def default_schema(self) -> str | None:
        """See `Database`."""
        with suppress(dbapi.NotSupportedError, dbapi.ProgrammingError):
            return self.connection.adbc_current_db_schema or None
        return None

    def tables(self, schema: str | None) -> list[str]:
        """See `Database`."""
        here = None
        with suppress(dbapi.NotSupportedError, dbapi.ProgrammingError):
            here = self.connection.adbc_current_catalog
        catalogs = self.connection.adbc_get_objects(depth="tables", catalog_filter=here).read_all().to_pylist()
        schemas = (one for catalog in catalogs for one in catalog["catalog_db_schemas"] or ())
        wanted = (one for one in schemas if schema in (None, one["db_schema_name"]))
        return [table["table_name"] for one in wanted for table in one["db_schema_tables"] or ()]

    def insert(self, table: Table, frame: pl.DataFrame, *, is_new: bool) -> None:
        """See `Database`."""
        rows = frame.to_arrow(compat_level=pl.CompatLevel.oldest())
        self.cursor.adbc_ingest(table.name, rows, "create" if is_new else "append", db_schema_name=table.schema)

    def commit(self) -> None:
        """See `Database`."""
        self.connection.adbc_connection.commit()

    def cancel(self) -> None:
        """See `Database`."""
        with suppress(dbapi.Error):
            self.cursor.adbc_cancel()

    def close(self) -> None:
        """See `Database`."""
        # If the connection is lost, the server has undone the transaction itself.
        with suppress(dbapi.Error):
            self.cursor.close()
            self.connection.adbc_connection.rollback()
        self.connection.close()


def _connected(driver: str, uri: str, options: dict[str, str]) -> dbapi.Connection:
    """A driver is the Python package `adbc_driver_NAME`, or else is known to the driver manager by that name."""
    package = f"adbc_driver_{driver}"
    if driver.isidentifier() and find_spec(package) is not None:
        own: dict[str, Any] = {"db_kwargs": options} if options else {}
        connection: dbapi.Connection = importlib.import_module(f"{package}.dbapi").connect(uri, autocommit=True, **own)
        return connection
    try:
        return dbapi.connect(driver, uri, db_kwargs=options, autocommit=True)
    except dbapi.Error as error:
        if "[Driver Manager]" not in str(error):
            raise
        raise bk.InputError(
            f"No ADBC driver {driver!r} could be loaded. Install one, as the package adbc-driver-{driver} or with a "
            "driver manifest."
        ) from None


class PostgreSql(Adbc):
    """PostgreSQL. Its driver gives NUMERIC as text, money as cents, and types that it does not know as bytes."""

    longest_name, can_undo_tables = 63, True

    def begin(self, is_writing: bool) -> None:
        """Two saves take turns, or each would delete only the old rows, and the table would get those of both."""
        super().begin(is_writing)
        if is_writing:
            self.execute(f"SELECT pg_advisory_xact_lock({_SAVING_LOCK})")
        else:
            self.execute("SET TRANSACTION READ ONLY")

    def batches(self, source: str) -> Generator[Any]:
        """See `Database`."""
        fields = self.cursor.adbc_execute_schema(f"SELECT * FROM {source}")
        columns = ", ".join(f"{quoted(one.name)}{_cast(one)} AS {quoted(one.name)}" for one in fields)
        is_plain = not any(map(_cast, fields))
        for batch in self.selected(f"SELECT {'*' if is_plain else columns} FROM {source}"):
            yield pa.table(
                [_numbers(one) if _is_numeric(one.type) else one for one in batch.columns], batch.schema.names
            )


def _is_numeric(dtype: pa.DataType) -> bool:
    return getattr(dtype, "type_name", None) == "numeric"


def _cast(field: pa.Field) -> str:
    """What makes the server send a column in a type that means the same to Arrow."""
    if (field.metadata or {}).get(b"POSTGRESQL:type") == b"money":
        return "::numeric"
    if pa.types.is_list(field.type):
        return "::text[]" if isinstance(field.type.value_type, pa.BaseExtensionType) else ""
    return "::text" if isinstance(field.type, pa.BaseExtensionType) and not _is_numeric(field.type) else ""


def _numbers(column: Any) -> pa.Array:
    """Whole numbers stay exact, since they may be ids."""
    texts = pl.Series(column.cast(column.type.storage_type))
    if not texts.str.contains(r"[^\d-]").any():
        for dtype in (pl.Int64(), pl.Decimal(38, 0)):
            if (whole := texts.cast(dtype, strict=False)).null_count() == texts.null_count():
                return whole.to_arrow()
        return texts.to_arrow()
    return texts.cast(pl.Float64).to_arrow()


class Sqlite(Adbc):
    """A SQLite file.

    A value of any type can be in any column, and the driver takes a column's type from its first batch. It fails at a
    later value that does not fit, and within that batch it turns numbers into text with only seven digits. Then the
    query runs again, after a row of samples that have the widest type of each column.
    """

    can_undo_tables = True

    def __init__(self, path: Path, *, is_writing: bool) -> None:
        mode = "rwc" if is_writing else "rw" if _would_leave_a_log(path) else "ro"
        uri = f"file:{quote(os.fsencode(path.absolute()), safe='')}?mode={mode}"
        super().__init__("sqlite", uri, {}, is_writing=is_writing)

    def begin(self, is_writing: bool) -> None:
        """Wait a while for another program's write, instead of failing at once."""
        self.cursor.execute("PRAGMA busy_timeout = 5000").fetchall()
        self.execute(f"PRAGMA query_only = {not is_writing}")
        self.cursor.adbc_statement.set_options(**{"adbc.sqlite.query.batch_rows": str(_SQLITE_BATCH_ROWS)})
        super().begin(is_writing)

    def batches(self, source: str) -> Generator[Any]:
        """See `Database`."""
        done, names = 0, []
        try:
            for batch in super().batches(source):
                names = batch.schema.names
                if not done and any(map(_has_rounded_numbers, batch.columns)):
                    break
                done += batch.num_rows
                yield batch
            else:
                return
        except self.errors as error:
            if "Type mismatch" not in str(error):
                raise
        yield from self._in_widest_types(source, list(map(quoted, names)), done)

    def _in_widest_types(self, source: str, names: list[str], skipped: int) -> Generator[Any]:
        ranks = (
            f"max(CASE typeof({name}) WHEN 'real' THEN 1 WHEN 'text' THEN 2 WHEN 'blob' THEN 2 END)" for name in names
        )
        (widest,) = self.cursor.execute(f"SELECT {', '.join(ranks)} FROM {source}").fetchall()
        pairs = list(zip(names, widest, strict=True))
        samples = ", ".join(f"{_SAMPLES[rank]} AS {name}" for name, rank in pairs)
        columns = ", ".join(f"CAST({name} AS TEXT)" if rank == 2 else name for name, rank in pairs)
        rest = f"SELECT * FROM (SELECT {columns} FROM {source} LIMIT -1 OFFSET {skipped})"
        for number, batch in enumerate(self.selected(f"SELECT {samples} UNION ALL {rest}")):
            yield batch if number else batch.slice(1)

    def default_schema(self) -> None:
        """It has no schemas."""

    def parts(self, name: str) -> list[str]:
        """A dot is part of the name."""
        return [name]


def _would_leave_a_log(path: Path) -> bool:
    """In WAL mode a reader creates two files, which only a connection that may write removes again."""
    with path.open("rb") as file:
        return file.read(19)[18:] == b"\2" and not Path(f"{path}-wal").exists()


def _has_rounded_numbers(column: Any) -> bool:
    return column.type == pa.string() and pl.Series(column).str.contains(r"^-?\d\.\d{6}e[+-]\d+$").any()

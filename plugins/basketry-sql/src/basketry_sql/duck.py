"""DuckDB, through its own Arrow interface."""

from collections.abc import Generator
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa

from basketry_sql.database import Database, Table, batches_of, quoted

_BATCH_ROWS = 1 << 20


class DuckDb(Database):
    """A DuckDB file."""

    errors = (duckdb.Error, pa.ArrowException, OSError)
    can_undo_tables = True

    def __init__(self, path: Path, options: dict[str, Any], *, is_writing: bool) -> None:
        try:
            self.connection = duckdb.connect(path.absolute(), read_only=not is_writing, config=options)
        except duckdb.ConnectionException:
            # This process has the file open for writing, as a notebook does, and DuckDB allows it only one mode.
            self.connection = duckdb.connect(path.absolute(), config=options)
        # Otherwise a table that does not exist would be looked for among the variables of this module.
        self.execute("SET python_enable_replacements = false")
        self.execute("BEGIN TRANSACTION" if is_writing else "BEGIN TRANSACTION READ ONLY")
        self.catalog, self.schema = self.connection.execute("SELECT current_database(), current_schema()").fetchall()[0]

    def execute(self, statement: str) -> None:
        """See `Database`."""
        self.connection.execute(statement)

    def batches(self, source: str) -> Generator[Any]:
        """See `Database`."""
        # A bracket in the query could close the subquery, and DuckDB would run whatever came after it.
        statement, *others = self.connection.extract_statements(f"SELECT * FROM {source}")
        if others:
            raise duckdb.ParserException("The query must be one SELECT statement")
        rows = self.connection.sql(statement)
        # Polars has no such type.
        unions = [quoted(name) for name, dtype in zip(rows.columns, rows.types, strict=True) if "UNION(" in str(dtype)]
        if unions:
            rows = rows.project(f"* REPLACE ({', '.join(f'{name}::VARCHAR AS {name}' for name in unions)})")
        with rows.to_arrow_reader(_BATCH_ROWS) as reader:
            yield from batches_of(reader)

    def default_schema(self) -> str:
        """See `Database`."""
        return str(self.schema)

    def tables(self, schema: str | None) -> list[str]:
        """See `Database`."""
        query = "SELECT table_name FROM information_schema.tables WHERE table_catalog = ? AND table_schema = ?"
        return [name for (name,) in self.connection.execute(query, [self.catalog, schema]).fetchall()]

    def sql(self, table: Table) -> str:
        """With the catalog, since a schema that is named like the file would be ambiguous."""
        return f"{quoted(self.catalog)}.{super().sql(table)}"

    def insert(self, table: Table, frame: pl.DataFrame, *, is_new: bool) -> None:
        """See `Database`."""
        self.connection.register("basketry_rows", frame.to_arrow())
        start = f"CREATE TABLE {self.sql(table)} AS" if is_new else f"INSERT INTO {self.sql(table)} BY NAME"
        self.execute(f"{start} SELECT * FROM basketry_rows")
        self.connection.unregister("basketry_rows")

    def commit(self) -> None:
        """See `Database`."""
        self.connection.commit()

    def cancel(self) -> None:
        """See `Database`."""
        self.connection.interrupt()

    def close(self) -> None:
        """See `Database`."""
        self.connection.close()

"""What reading and saving need of any database, and the names of its tables."""

import re
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from typing import Any, NamedTuple

import basketry as bk
import polars as pl

_PART = r'"(?:[^"]|"")+"|[^.]+'
# A last semicolon, and any comments after it. With a quote after it, it may be within a name or a string.
_ENDING = re.compile(r""";(?:\s|;|--[^\n'"]*+|/\*[^'"]*?\*/)*$""")


class Table(NamedTuple):
    """A table's name, and its schema if the database has schemas."""

    schema: str | None
    name: str


def quoted(name: str) -> str:
    """A name as SQL, whatever is in it."""
    return '"' + name.replace('"', '""') + '"'


def parts_of(name: str) -> list[str]:
    """Split a name at its dots. A part that has a dot itself is in double quotes.

    >>> parts_of('sales.Order Lines'), parts_of('"v1.2"')
    (['sales', 'Order Lines'], ['v1.2'])
    """
    parts = re.findall(rf"({_PART})(?:\.|$)", name)
    if ".".join(parts) != name:
        raise bk.InputError(f"The name {name!r} has an empty part. If the dot is part of the name, put it in quotes.")
    return [part[1:-1].replace('""', '"') if re.fullmatch(r'"(?:[^"]|"")+"', part) else part for part in parts]


def enclosed(query: str) -> str:
    """A query as a subquery. Nothing but a single query is valid there, so no other statement can run."""
    return f"(\n{_ENDING.sub('', query)}\n) AS q"


class Database(ABC):
    """One connection, within one transaction. Closing it without `commit` undoes everything.

    Attributes:
        errors: What its driver raises.
        longest_name: The bytes after which it would cut a name short, if it does.
        can_undo_tables: Whether a transaction is known to cover the creation of a table too.
    """

    errors: tuple[type[Exception], ...]
    longest_name: int | None = None
    can_undo_tables = False

    @abstractmethod
    def execute(self, statement: str) -> None:
        """Run a statement that gives no rows."""

    @abstractmethod
    def batches(self, source: str) -> Generator[Any]:
        """The rows of a table or a subquery, as at least one Arrow batch."""

    @abstractmethod
    def default_schema(self) -> str | None:
        """The schema of a table whose name has none."""

    @abstractmethod
    def tables(self, schema: str | None) -> list[str]:
        """The names of the tables and views of a schema."""

    @abstractmethod
    def insert(self, table: Table, frame: pl.DataFrame, *, is_new: bool) -> None:
        """Add rows to a table, which is first created if it `is_new`."""

    @abstractmethod
    def commit(self) -> None:
        """Keep what was written."""

    @abstractmethod
    def cancel(self) -> None:
        """Stop the query that another thread is waiting for, if the driver can."""

    @abstractmethod
    def close(self) -> None:
        """Close the connection."""

    def parts(self, name: str) -> list[str]:
        """The parts of a table's name, as the user wrote it."""
        return parts_of(name)

    def sql(self, table: Table) -> str:
        """A table as SQL."""
        return ".".join(quoted(part) for part in table if part is not None)

    def frame(self, source: str) -> pl.DataFrame:
        """All the rows of a table or a subquery."""
        return pl.concat(map(pl.DataFrame, self.batches(source)), how="vertical_relaxed")

    def columns(self, table: Table) -> list[str]:
        """The names of a table's columns."""
        return self.frame(enclosed(f"SELECT * FROM {self.sql(table)} WHERE 1 = 0")).columns


def batches_of(reader: Any) -> Iterator[Any]:
    """The batches of an Arrow reader, or an empty one if it has none. Its columns must have distinct names."""
    names = reader.schema.names
    if twice := [name for name in names if names.count(name) > 1]:
        raise bk.InputError(f"The query has several columns named {twice[0]!r}. Select one, or rename one with AS.")
    is_empty = True
    for batch in reader:
        is_empty = False
        yield batch
    if is_empty:
        yield reader.schema.empty_table()

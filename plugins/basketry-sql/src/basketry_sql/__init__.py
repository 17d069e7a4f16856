"""Databases as basketry's input and output. The drivers are imported only when one is used."""

from collections.abc import Iterator
from typing import Any

import basketry as bk

from basketry_sql import results
from basketry_sql.drivers import is_database
from basketry_sql.fetching import fetched


@bk.connector(recognises=is_database, save=results.save, check_replaceable=results.check, load=results.load)
def sql(address: bk.Address, control: bk.Control) -> Iterator[Any]:
    """A table or a query of PostgreSQL, SQLite, DuckDB or any database with an ADBC driver."""
    return fetched(address, control)


@bk.hookimpl
def basketry_connectors() -> list[bk.Connector]:
    """The connector `sql`."""
    return [sql]

import sqlite3
from contextlib import closing
from dataclasses import dataclass

import basketry as bk
import basketry_sql
import duckdb
import postgres_server
import pytest
from adbc_driver_postgresql import dbapi

LINES = [(1, 10, "tea", 2.5), (1, 20, "jam", 1.25), (2, 10, "tea", 5), (2, 20, "jam", 1.25), (3, 30, "gin", 9.99)]


@dataclass
class Shop:
    """A database with a table `lines`, and a way into it that does not go through the plugin."""

    kind: str
    address: str

    def connect(self):
        if self.kind == "postgres":
            return dbapi.connect(self.address, autocommit=True)
        return (
            duckdb.connect(self.address)
            if self.kind == "duckdb"
            else sqlite3.connect(self.address, isolation_level=None)
        )

    def run(self, *statements):
        """The rows of the last statement."""
        with closing(self.connect()) as connection, closing(connection.cursor()) as cursor:
            for statement in statements:
                rows = cursor.execute(statement).fetchall()
            return rows

    def tables(self):
        if self.kind == "sqlite":
            return {name for (name,) in self.run("SELECT name FROM sqlite_master WHERE type = 'table'")}
        query = "SELECT table_name::text FROM information_schema.tables WHERE table_schema IN ('public', 'main')"
        return {name for (name,) in self.run(query)}


@pytest.fixture(scope="module", autouse=True)
def registered():
    """The tests also run where the plugin is importable but not installed."""
    if "sql" in bk.list_plugins().filter(kind="connector")["name"]:
        yield
        return
    name = bk.register_plugin(basketry_sql)
    yield
    bk.unregister_plugin(name)


@pytest.fixture(scope="session")
def server():
    if postgres_server.programs() is None:
        pytest.fail("PostgreSQL is not installed. Leave these tests out with -m 'not postgres'.")
    with postgres_server.running() as uri:
        yield uri


@pytest.fixture(params=["sqlite", "duckdb", pytest.param("postgres", marks=pytest.mark.postgres)])
def shop(request, tmp_path):
    if request.param == "postgres":
        shop = Shop("postgres", request.getfixturevalue("server"))
        shop.run("DROP SCHEMA IF EXISTS public, sales CASCADE", "CREATE SCHEMA public")
    else:
        shop = Shop(request.param, str(tmp_path / f"shop.{request.param}"))
    shop.run(
        "CREATE TABLE lines (receipt INT, sku INT, product TEXT, amount NUMERIC(8, 2))",
        f"INSERT INTO lines VALUES {', '.join(map(repr, LINES))}",
    )
    return shop

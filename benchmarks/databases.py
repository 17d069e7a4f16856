"""`read` from a database, against the driver's own fetch of the same query into Arrow. Prints Markdown.

It starts a PostgreSQL server of its own, which shares the machine with the reader.
"""

import argparse
import runpy
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.harness import alternate, hardware, print_row
from benchmarks.quest import quest_lines

SERVER = Path(__file__).parents[1] / "plugins/basketry-sql/tests/postgres_server.py"
QUERIES = {
    "ids": ("SELECT basket, item FROM lines", {"item": "item"}),
    "names and NUMERIC": ("SELECT basket, name, amount FROM lines", {"item": "name", "value": "amount"}),
}


def connect(address):
    if address.endswith(".duckdb"):
        import duckdb

        return duckdb.connect(address)
    from adbc_driver_postgresql import dbapi as postgresql
    from adbc_driver_sqlite import dbapi as sqlite

    return (sqlite if address.endswith(".sqlite") else postgresql).connect(address, autocommit=True)


def fill(address, lines):
    columns = "basket, item, name, CAST(amount AS NUMERIC(8, 2)) AS amount"
    with connect(address) as connection, connection.cursor() as cursor:
        if address.endswith(".duckdb"):
            cursor.register("given", lines)
        else:
            cursor.adbc_ingest("given", lines, temporary=True)
        cursor.execute(f"CREATE TABLE lines AS SELECT {columns} FROM given")
        # Otherwise the first reader would pay for marking the new rows as committed.
        cursor.execute("SELECT count(*) FROM lines").fetchall()


def import_all():
    import basketry as bk
    import basketry_sql.adbc
    import basketry_sql.duck  # noqa: F401

    bk.list_plugins()
    return bk


def fetch(measurement, address, query):
    import_all()
    with connect(address) as connection:
        connection.execute("SELECT 1").fetchall()
    with measurement.timing(), connect(address) as connection:
        if address.endswith(".duckdb"):
            connection.sql(query).to_arrow_table()
        else:
            with connection.execute(query) as cursor:
                cursor.fetch_arrow_table()


def fetch_as_frame(measurement, address, query):
    """The part of `read` that comes before the rows are turned into transactions."""
    from basketry.reading.connected import reader_of

    bk = import_all()
    with measurement.timing():
        reader_of(bk.Address.of(address, query=query)).function(bk.InputFile("", b""))


def read(measurement, address, query, roles):
    bk = import_all()
    with measurement.timing():
        bk.read(address, query=query, transaction="basket", **roles)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baskets", type=int, default=300_000)
    parser.add_argument("--runs", type=int, default=1)
    arguments = parser.parse_args()
    item = pl.col("item").cast(pl.Int64)
    lines = quest_lines(arguments.baskets).select(
        pl.col("basket").cast(pl.Int64), item, name=pl.format("product number {}", item), amount=item % 997 / 20
    )
    print(f"{hardware()}; {lines.height:,} line items\n")
    print_row("database", "columns", "driver", "as a frame", "`read`", "ratio of `read`", header=True)
    with tempfile.TemporaryDirectory() as folder, runpy.run_path(str(SERVER))["running"]() as server:
        places = {"PostgreSQL": server, "SQLite": f"{folder}/shop.sqlite", "DuckDB": f"{folder}/shop.duckdb"}
        for name, address in places.items():
            fill(address, lines.to_arrow())
            for columns, (query, roles) in QUERIES.items():
                times = alternate(
                    arguments.runs,
                    driver=(fetch, address, query),
                    frame=(fetch_as_frame, address, query),
                    read=(read, address, query, roles),
                )
                ratio = times["read"].seconds / times["driver"].seconds
                print_row(name, columns, *(f"{one.seconds:.2f} s" for one in times.values()), f"{ratio:.1f}")

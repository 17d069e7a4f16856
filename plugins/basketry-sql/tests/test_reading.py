import shutil
import time
from pathlib import Path

import basketry as bk
import duckdb
import polars as pl
import pytest

LONG = {"transaction": "receipt", "item": "product"}
COUNTS = {"gin": 1, "jam": 2, "tea": 2}


def only(*kinds):
    marked = [pytest.param(kind, marks=[pytest.mark.postgres] * (kind == "postgres")) for kind in kinds]
    return pytest.mark.parametrize("shop", marked, indirect=True)


def counts(tx):
    return dict(tx.items["item", "count"].rows())


def values(tx):
    return sorted(pl.concat(tx.lines(bk.Control()))["value"])


@pytest.mark.parametrize("function", [bk.read, bk.scan])
def test_a_table_and_a_query(shop, function):
    tx = function(shop.address, table="lines", **LONG, value="amount")
    assert (tx.total, counts(tx), values(tx)) == (3, COUNTS, [1.25, 1.25, 2.5, 5, 9.99])
    query = "WITH dear AS (SELECT * FROM lines WHERE amount > 2 AND product <> '; -- ?%') SELECT * FROM dear"
    for end in ("", ";\n", " -- the dear ones", "; -- the dear ones\n"):
        assert counts(function(shop.address, query=query + end, **LONG)) == {"gin": 1, "tea": 2}
    assert counts(function(f"{shop.address}?table=lines", **LONG, where="amount > 2")) == {"gin": 1, "tea": 2}


def test_a_catalogue_in_the_database(shop):
    shop.run("CREATE TABLE products AS SELECT DISTINCT sku, upper(product) AS name FROM lines")
    catalogue = f"{shop.address}?table=products"
    tx = bk.read(shop.address, table="lines", transaction="receipt", item="sku", catalogue=catalogue, label="name")
    assert tx.items["item", "code"].rows() == [("GIN", 30), ("JAM", 20), ("TEA", 10)]


@pytest.mark.parametrize("name", ["Order Lines", "select", 'x"; DROP TABLE lines; --', "größe"])
def test_a_name_is_only_a_name(shop, name):
    shop.run('CREATE TABLE "{}" AS SELECT * FROM lines'.format(name.replace('"', '""')))
    assert counts(bk.read(shop.address, table=name, **LONG)) == COUNTS
    assert "lines" in shop.tables()


@only("duckdb", "postgres")
def test_a_schema_comes_before_a_dot(shop):
    shop.run("CREATE SCHEMA sales", 'CREATE TABLE sales."v1.2" AS SELECT * FROM lines')
    assert counts(bk.read(shop.address, table='sales."v1.2"', **LONG)) == COUNTS


def test_reading_changes_nothing(shop):
    def state():
        return shop.kind == "postgres" or {one: one.read_bytes() for one in Path(shop.address).parent.iterdir()}

    if shop.kind == "sqlite":
        shop.run("PRAGMA journal_mode = WAL")
    before = state()
    for query in (
        "DROP TABLE lines",
        "/* after a comment */ DELETE FROM lines RETURNING *",
        "COMMIT; DELETE FROM lines",
        "SELECT * FROM lines; DELETE FROM lines",
        "WITH gone AS (DELETE FROM lines RETURNING *) SELECT * FROM gone",
    ):
        with pytest.raises(bk.InputError, match="Cannot read"):
            bk.read(shop.address, query=query, **LONG)
    bk.read(shop.address, table="lines", **LONG)
    assert state() == before
    assert shop.run("SELECT count(*) FROM lines") == [(5,)]


@only("duckdb", "postgres")
def test_a_function_cannot_write_either(shop):
    shop.run("CREATE SEQUENCE ids")
    with pytest.raises(bk.InputError, match=r"(?i)read-only"):
        bk.read(shop.address, query="SELECT nextval('ids') AS receipt, product FROM lines", **LONG)


def test_errors_say_what_is_wrong(shop):
    for arguments, message in [
        ({}, "with the table 'lines'. Pass table= or query="),
        ({"table": "frame"}, "frame"),
        ({"query": "SELECT recipt FROM lines"}, "recipt"),
        ({"query": "SELECT * FROM lines WHERE receipt = 0"}, "no rows"),
        ({"table": "lines", "query": "SELECT 1"}, "not both"),
        ({"table": "lines", "item": "produce"}, "Did you mean 'product'"),
    ]:
        with pytest.raises(bk.InputError, match=message):
            bk.read(shop.address, **LONG | arguments)


@pytest.mark.parametrize("name", ["none.sqlite", "none.duckdb"])
def test_a_missing_file_is_not_created(name, tmp_path):
    with pytest.raises(bk.InputError, match="no such file"):
        bk.read(tmp_path / name, table="lines", **LONG)
    assert list(tmp_path.iterdir()) == []


@only("sqlite", "duckdb")
def test_a_file_is_known_by_its_content_or_its_uri(shop, tmp_path, monkeypatch):
    odd = Path(shutil.copy(shop.address, tmp_path / "a b#50%.data"))
    monkeypatch.setenv("SHOP", f"{shop.kind}:///{odd}")
    monkeypatch.chdir(tmp_path)
    for address in (odd, f"{shop.kind}:///{odd.name}", "${SHOP}"):
        assert counts(bk.read(address, table="lines", **LONG)) == COUNTS


@only("duckdb")
def test_a_duckdb_file_that_this_process_has_open(shop):
    with duckdb.connect(shop.address) as mine:
        bk.save(bk.mine_itemsets(bk.read(shop.address, table="lines", **LONG), min_count=2), shop.address, table="sets")
        assert mine.execute("SELECT count(*) FROM sets").fetchall() == [(3,)]


@only("sqlite")
def test_any_driver_by_name(shop):
    address = f"adbc:sqlite:{shop.address}"
    tx = bk.read(address, table="lines", **LONG)
    bk.save(found := bk.mine_itemsets(tx, min_count=2), address, table="sets")
    assert (counts(tx), bk.load(address, table="sets").equals(found)) == (COUNTS, True)
    with pytest.raises(bk.InputError, match="Cannot read"):
        bk.read(address, query="/**/ DELETE FROM lines RETURNING *", **LONG)
    assert shop.run("SELECT count(*) FROM lines") == [(5,)]
    with pytest.raises(bk.InputError, match="adbc-driver-nosuch"):
        bk.read("adbc:nosuch:shop", table="lines")


@only("sqlite")
@pytest.mark.parametrize("function", [bk.read, bk.scan])
def test_sqlite_columns_of_mixed_types(shop, function, monkeypatch):
    monkeypatch.setattr("basketry_sql.adbc._SQLITE_BATCH_ROWS", 3)
    late = [(1, 7, 1), (1, 8, 2), (2, 7, 3), (2, "7A", 1234567.891), (3, 7, 5)]
    early = [(1, 7, 1234567.891), (1, 8, "0"), (2, 7, 3)]
    for name, rows in {"late": late, "early": early}.items():
        shop.run(f"CREATE TABLE {name} (receipt, product, amount)", f"INSERT INTO {name} VALUES {repr(rows)[1:-1]}")
    tx = function(shop.address, table="late", **LONG, value="amount")
    assert (counts(tx), values(tx)) == ({"7": 3, "7A": 1, "8": 1}, [1, 2, 3, 5, 1234567.891])
    assert values(function(shop.address, table="early", **LONG, value="amount")) == [0, 3, 1234567.891]


@only("duckdb")
def test_duckdb_types_that_are_not_used_do_no_harm(shop):
    query = "SELECT *, interval 1 day AS i, map{1: 2} AS m, union_value(a := 1) AS u, uuid() AS id FROM lines"
    assert counts(bk.scan(shop.address, query=query, **LONG)) == COUNTS


@only("postgres")
def test_postgres_types(shop):
    shop.run("CREATE TYPE size AS ENUM ('small')")
    query = """
        SELECT (10 ^ 25::numeric + receipt)::numeric(30) AS receipt, sku::numeric AS sku, amount::money AS paid,
            md5(receipt::text)::uuid AS customer, 'small'::size AS size, '127.0.0.1'::inet AS till,
            timestamptz '2024-03-01 10:00+02' AS at, interval '1 day' AS unused, '{}'::jsonb AS notes,
            ARRAY[amount] AS prices, date 'infinity' AS valid_to
        FROM lines
    """
    roles = {"customer": "customer", "time": "at", "value": "paid", "attributes": ["size", "till"]}
    tx = bk.read(shop.address, query=query, transaction="receipt", item="sku", **roles)
    assert (tx.total, counts(tx), values(tx)) == (3, {10: 2, 20: 2, 30: 1}, [1.25, 1.25, 2.5, 5, 9.99])
    first = tx.attributes.row(0, named=True)
    assert first["customer"] == "c4ca4238-a0b9-2382-0dcc-509a6f75849b"
    assert (first["size"], first["till"], first["at"].isoformat()) == (
        "small",
        "127.0.0.1/32",
        "2024-03-01T08:00:00+00:00",
    )
    with pytest.raises(bk.InputError, match="several columns named 'sku'"):
        bk.read(shop.address, query="SELECT *, sku FROM lines", **LONG)


@only("postgres")
@pytest.mark.parametrize("function", [bk.read, bk.scan])
def test_a_query_of_many_batches_runs_once(shop, function):
    query = """
        SELECT n / 2 AS receipt, (random() * 9)::int AS product, repeat('x', 1000) AS wide,
            CASE WHEN n < 39999 THEN 1 ELSE 0.5 END AS amount
        FROM generate_series(0, 39999) AS n
    """
    tx = function(shop.address, query=query, **LONG, value="amount")
    assert (tx.total, sum(values(tx))) == (20_000, 39_999.5)
    with pytest.raises(bk.LimitError, match="max_memory"):
        bk.read(shop.address, query=query, **LONG, max_memory="20MB")


@only("postgres")
def test_a_timeout_cancels_the_query(shop):
    with pytest.raises(bk.LimitError, match="timeout"):
        bk.read(shop.address, query="SELECT *, pg_sleep(60)::text FROM lines", **LONG, timeout=0.3)
    asleep, deadline = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'", time.monotonic() + 10
    while shop.run(asleep) != [(0,)]:
        assert time.monotonic() < deadline


@only("postgres")
def test_a_connection_lost_while_reading_is_not_taken_for_the_end(shop):
    query = """
        SELECT n AS receipt, repeat('x', 1000) AS product,
            CASE WHEN n = 30000 THEN pg_terminate_backend(pg_backend_pid()) END AS lost
        FROM generate_series(1, 40000) AS n
    """
    with pytest.raises(bk.InputError, match="Cannot read"):
        bk.read(shop.address, query=query, **LONG)

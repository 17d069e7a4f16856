"""The hook for places that are not files, and the passwords in their addresses. Nothing here opens a connection."""

import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import basketry as bk
import duckdb
import polars as pl
import pytest
from basketry.app.cli import app
from basketry.plugin import registry
from typer.testing import CliRunner

LONG = {"transaction": "receipt", "item": "product"}
URI = "toy://ann:a-rather-long-prefix-of-the-password/Sec ret@shop/db"


@pytest.fixture
def alone(monkeypatch):
    """No installed plugin."""
    monkeypatch.setenv("BASKETRY_AUTOLOAD", "0")
    monkeypatch.setattr(registry, "_current", None)


def register(function, **declared):
    toy = bk.connector(function, recognises=lambda address: address.scheme == "toy", **declared)
    bk.register_plugin(SimpleNamespace(basketry_connectors=bk.hookimpl(lambda: [toy])), "toy")


@pytest.mark.parametrize(
    ("written", "shown", "sent"),
    [
        ("x1://ann:p%40ss@h:1/d", "x1://ann@h:1/d", None),
        ("x1://ann:p@s/s#?:%w d@h/d?a=b@c", "x1://ann@h/d?a=b@c", "x1://ann:p%40s%2Fs%23%3F%3A%25w%20d@h/d?a=b@c"),
        ("x1://ann:123/4@h/d", "x1://ann@h/d", "x1://ann:123%2F4@h/d"),
        ("x1://ann@corp:pw@[::1]:1/d", "x1://ann@corp@[::1]:1/d", None),
        ("x1://h:1/d?user=ann@corp", "x1://h:1/d?user=ann@corp", None),
        ("x1://h/d?password=a&b#c&x=1", "x1://h/d?x=1", "x1://h/d?password=a%26b%23c&x=1"),
        ("x1://h/d?x=1&pass%77ord=a&sslpassword=b", "x1://h/d?x=1", None),
        ("x1://h;uid=ann;PWD=secret;x=1", "x1://h;uid=ann;x=1", None),
        ("adbc:own:ann:secret@account/d", "adbc:own:ann@account/d", None),
        ("adbc:own:grpc+tls://ann:secret@h?token=t", "adbc:own:grpc+tls://ann@h", None),
        ("x1://ann:${WORD}@${WORD}", "x1://ann:${WORD}@${WORD}", "x1://ann:a%2541@a%41"),
    ],
)
def test_an_address_shows_no_password(written, shown, sent, monkeypatch):
    monkeypatch.setenv("WORD", "a%41")
    address = bk.Address.of(written)
    assert (str(address), address.uri, repr(address)) == (shown, sent or written, "Address(table=None)")


@pytest.mark.usefixtures("alone")
@pytest.mark.parametrize("function", [bk.read, bk.scan])
def test_a_connector_is_asked_once_and_its_batches_get_one_type(function):
    asked = []

    def rows(address, control):
        asked.append(address.query)
        yield pl.DataFrame({"receipt": [1, 1], "product": [7, 8], "price": ["1", "2"]})
        yield pl.DataFrame({"receipt": [2], "product": ["7"], "price": ["2.5"]})

    register(rows)
    tx = function(URI, query="all", **LONG, where="price < 2.7")
    assert (asked, tx.items["item", "count"].rows()) == (["all"], [("7", 2), ("8", 1)])
    assert "Read 'toy://ann@shop/db' as rows" in repr(tx)


@pytest.mark.usefixtures("alone")
def test_the_host_takes_the_password_out_of_a_faulty_connectors_error():
    def careless(address, *_):
        raise RuntimeError(f"cannot log in with {address.uri.split(':')[2].split('@')[0]}")

    register(careless, save=careless, load=careless)
    for call in (bk.read, bk.load, lambda *given, table: bk.save({"a": [1]}, *given, table=table)):
        with pytest.raises(bk.PluginError, match=r"cannot log in with \*\*\*") as caught:
            call(URI, table="lines")
        assert caught.value.__context__ is None


@pytest.mark.usefixtures("alone")
def test_an_address_in_the_wrong_place_shows_no_password(tmp_path):
    good = {"data": {"path": "a.csv"}, "discover": {}}
    (broken := tmp_path / "a.toml").write_text(f"[data]\npath = {URI}")
    for call in (
        lambda: bk.run(URI),
        lambda: bk.run(broken),
        lambda: bk.run(good, [URI]),
        lambda: bk.run(good, {"data.path": [URI, 1]}),
        lambda: bk.run(good, {"output.directory": URI}),
        lambda: bk.run(good, {"output.formats": URI}),
        lambda: bk.run(good, {"data.storage_options": {"key": ["Sec ret"]}}),
        lambda: bk.read(Path(URI)),
        lambda: bk.read("host=shop password=a-rather user=ann"),
        lambda: bk.read("host=shop password=a-rather user=ann", table="lines"),
        lambda: bk.report(bk.mine_rules([["a", "b"]], min_count=1), URI),
    ):
        with pytest.raises(bk.BasketryError) as caught:
            call()
        assert "a-rather" not in str(caught.value)
        assert "Sec" not in str(caught.value)
    assert "a-rather" not in CliRunner().invoke(app, ["show", "a.csv", URI.replace(" ", "")]).output


@pytest.mark.usefixtures("alone")
def test_without_the_plugin_the_error_says_what_to_install(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as one, duckdb.connect(str(tmp_path / "b.db")) as other:
        for database in (one, other):
            database.execute("CREATE TABLE lines (id INT)")
    for place, kind in ((tmp_path / "a.db", "a SQLite"), (tmp_path / "b.db", "a DuckDB"), (URI, "a")):
        for call in (bk.read, bk.scan, lambda place: bk.read(place, table="lines")):
            with pytest.raises(bk.InputError, match=f"is {kind} database.*pip install plugins/basketry-sql"):
                call(place)
    with pytest.raises(bk.InputError, match="basketry-sql"):
        bk.save({"a": [1]}, tmp_path / "new.duckdb")


@pytest.mark.filterwarnings("ignore:The .future.infer_string")
def test_the_constructors_take_a_duckdb_relation_and_an_ibis_table(tmp_path):
    import ibis

    rows = "VALUES (1, 'tea', 2.50), (1, 'jam', 1.25), (2, 'tea', 5.00)"
    with closing(sqlite3.connect(tmp_path / "a.db")) as database, database:
        database.execute("CREATE TABLE lines (receipt INT, product TEXT, paid REAL)")
        database.execute(f"INSERT INTO lines {rows}")
    in_ibis = ibis.sqlite.connect(tmp_path / "a.db").table("lines")
    for table in (duckdb.sql(f"FROM ({rows}) AS t (receipt, product, paid)"), in_ibis.filter(in_ibis.receipt > 0)):
        tx = bk.Transactions.from_long(table, **LONG, value="paid", where="paid > 2")
        assert tx.items["item", "count"].rows() == [("tea", 2)]
        assert bk.Transactions.from_table(table).count([["product=tea"]])[0] == 2


@pytest.mark.usefixtures("alone")
def test_a_manifest_has_no_password_from_within_a_query(tmp_path):
    register(lambda *_: pl.DataFrame({"receipt": [1], "product": ["tea"]}))
    query = "FROM remote('toy://ann:{0}@other/db'), remote('host=other password={0}')"
    data = {"path": URI, "query": query.format("a-rather"), **LONG}
    done = bk.run({"data": data, "itemsets": {"min_count": 1}, "output": {"directory": tmp_path}})
    assert done.manifest["settings"]["data"]["query"] == "FROM remote('toy://ann@other/db'), remote('host=other ')"
    assert not any(b"a-rather" in file.read_bytes() for file in tmp_path.iterdir())

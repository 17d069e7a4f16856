import json
import tomllib
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import basketry as bk
import polars as pl
import pytest
from basketry.app.cli import app
from polars.testing import assert_frame_equal
from postgres_server import PASSWORD
from typer.testing import CliRunner

on_postgres = pytest.mark.parametrize("shop", [pytest.param("postgres", marks=pytest.mark.postgres)], indirect=True)
CODED = {"transaction": "receipt", "item": "sku", "label": "product"}
RULES = bk.mine_rules([["tea", "jam"], ["tea", "jam"], ["tea"]], min_count=2)


def test_a_bi_tool_can_join_the_items_by_their_codes(shop):
    rules = bk.mine_rules(bk.read(shop.address, table="lines", **CODED), min_count=2)
    bk.save(rules, shop.address, table="rules")
    joined = """
        SELECT DISTINCT antecedent, product, count, lift FROM rules JOIN rules_items USING (rule_id)
        JOIN lines ON code = sku WHERE side = 'consequent' ORDER BY 1
    """
    assert shop.run(joined) == [("{jam}", "tea", 2, 1.5), ("{tea}", "jam", 2, 1.5)]
    assert_frame_equal(bk.load(shop.address, table="rules"), rules)


def test_every_type_comes_back(shop):
    frame = pl.DataFrame(
        {
            "sequence": [[["a, b"], ["'); DROP TABLE lines; --", "007"]], [["é"]]],
            'odd "name"; --': [float("inf"), None],
            "flag": [True, None],
            "day": [date(2024, 2, 29), None],
            "at": pl.Series([datetime(2024, 3, 31, 1, 30, 0, 5, UTC), None]).dt.convert_time_zone("Europe/Berlin"),
            "local": [datetime(2024, 3, 31, 2, 30), None],
            "gap": [timedelta(days=3, microseconds=7), None],
            "price": [Decimal("1.10"), None],
            "size": pl.Series(["big", None], dtype=pl.Enum(["small", "big"])),
            "few": pl.Series([1, 2], dtype=pl.UInt8),
            "none": pl.Series([None, None], dtype=pl.Date),
        }
    )
    for saved in (frame, frame.clear()):
        bk.save(saved, shop.address, table="select")
        assert_frame_equal(bk.load(shop.address, table="select"), saved)
    bk.save(pl.DataFrame({"lift": [float("nan"), 3.0]}), shop.address, table="select")
    assert shop.run('SELECT result_id FROM "select" WHERE lift > 2') == [(2,)]
    assert shop.tables() == {"lines", "select", "basketry_tables"}


def test_replacing_and_appending(shop):
    name = 'x"; DROP TABLE lines; --'
    sql = name.replace('"', '""')
    for append in (True, False, True):
        bk.save(RULES, shop.address, table=name, append=append)
    assert shop.run(f'SELECT count(*), max(rule_id), count(DISTINCT saved_at) FROM "{sql}"') == [(4, 4, 2)]
    assert shop.run(f"SELECT rule_id FROM \"{sql}_items\" WHERE item = 'tea' ORDER BY 1") == [(1,), (2,), (3,), (4,)]
    with pytest.raises(bk.InputError, match="differ in the columns 'lift'"):
        bk.save(RULES.drop("lift"), shop.address, table=name, append=True)
    assert_frame_equal(bk.load(shop.address, table=name), pl.concat([RULES, RULES]))


@pytest.mark.parametrize("append", [False, True])
def test_no_other_table_is_changed(shop, append):
    for name in ("dropped", "noted", "ours"):
        bk.save(RULES, shop.address, table=name)
    shop.run(
        "DROP TABLE dropped",
        "CREATE TABLE dropped AS SELECT * FROM lines",
        "CREATE TABLE mine_items AS SELECT * FROM lines",
        "CREATE TABLE copied AS SELECT * FROM ours",
        "CREATE VIEW seen AS SELECT * FROM lines",
        "ALTER TABLE noted ADD COLUMN note TEXT",
    )
    before = {name: shop.run(f"SELECT count(*) FROM {name}") for name in shop.tables()}
    for name in ("lines", "dropped", "mine", "copied", "seen", "noted", "ours_items", "basketry_tables"):
        with pytest.raises(bk.InputError, match="will not be changed"):
            bk.save(RULES.head(1), shop.address, table=name, append=append)
    if shop.kind != "postgres":
        with pytest.raises(bk.InputError, match="already exists"):
            bk.save(RULES.head(1), shop.address, table="LINES", append=append)
    assert {name: shop.run(f"SELECT count(*) FROM {name}") for name in shop.tables()} == before


def test_a_failure_leaves_the_old_tables(shop):
    bk.save(RULES, shop.address, table="rules")
    # The old tables are dropped by the time that the database refuses these columns.
    unfit = RULES.with_columns(LIFT=1, note=pl.lit("\0")) if shop.kind != "duckdb" else None
    if unfit is None:
        shop.run("CREATE UNIQUE INDEX once ON rules_items (rule_id, side)")
        unfit = RULES.with_columns(antecedent=["a", "b"])
    with pytest.raises(bk.InputError, match="Cannot write to"):
        bk.save(unfit, shop.address, table="rules")
    assert_frame_equal(bk.load(shop.address, table="rules"), RULES)


def test_a_stored_sqlite_file_still_opens_beside_a_table(tmp_path):
    bk.save(RULES, path := tmp_path / "rules.sqlite")
    bk.save(RULES.head(1), path, table="best")
    for arguments in ({}, {"table": "rules"}):
        with pytest.raises(bk.InputError, match="Choose another name"):
            bk.save(RULES.clear(), path, **arguments)
    assert (bk.load(path).equals(RULES), bk.load(path, table="best").height) == (True, 1)


@on_postgres
def test_a_connection_lost_while_writing_leaves_the_old_tables(shop):
    bk.save(RULES, shop.address, table="rules")
    shop.run(
        "CREATE FUNCTION cut() RETURNS trigger LANGUAGE plpgsql AS "
        "'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()); RETURN NEW; END'",
        "CREATE TRIGGER cut BEFORE INSERT ON rules_items FOR EACH ROW WHEN (NEW.rule_id = 500) EXECUTE FUNCTION cut()",
    )
    for append in (False, True):
        with pytest.raises(bk.InputError, match=r"Cannot write to.*connection"):
            bk.save(pl.concat([RULES] * 500), shop.address, table="rules", append=append)
        assert_frame_equal(bk.load(shop.address, table="rules"), RULES)
        assert shop.run("SELECT count(*) FROM rules_items") == [(4,)]


@on_postgres
def test_views_survive_and_saves_take_turns(shop):
    shop.run("CREATE SCHEMA sales")
    bk.save(RULES, shop.address, table="sales.rules")
    shop.run("CREATE VIEW best AS SELECT * FROM sales.rules")
    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda _: bk.save(RULES.head(1), shop.address, table="sales.rules"), range(4)))
    with pytest.raises(bk.InputError, match="view best depends"):
        bk.save(RULES.drop("lift"), shop.address, table="sales.rules")
    assert shop.run("SELECT count(*) FROM best") == [(1,)]
    with pytest.raises(bk.InputError, match="63 bytes"):
        bk.save(RULES, shop.address, table="x" * 60)


def weekly(shop, folder, **output):
    data = {"path": shop.address, "query": "SELECT * FROM lines", **CODED}
    output = {"directory": str(folder / "out"), "database": shop.address, "prefix": "weekly_", **output}
    return {"data": data, "itemsets": {"min_count": 2}, "rules": {"min_count": 2}, "output": output}


def test_a_config_writes_all_its_tables_or_none(shop, tmp_path):
    bk.run(weekly(shop, tmp_path))
    done = bk.run(weekly(shop, tmp_path, append=True))
    assert bk.load(shop.address, table="weekly_rules").height == 2 * done["rules"].height == 4
    assert [list(one) for one in done.manifest["inputs"]] == [["path"]]
    manifest = (tmp_path / "out/manifest.json").read_text()
    with pytest.raises(bk.InputError, match="'phi'"):
        bk.run(weekly(shop, tmp_path, append=True), {"rules.measures": ["phi"]})
    assert bk.load(shop.address, table="weekly_itemsets").height == 6
    assert (tmp_path / "out/manifest.json").read_text() == manifest


def test_a_config_checks_the_database_before_it_reads(shop, tmp_path):
    shop.run("CREATE TABLE weekly_rules (a INT)")
    with pytest.raises(bk.ConfigError, match=r"\[output\].*will not be changed"):
        bk.run(weekly(shop, tmp_path), {"data.query": "SELECT nothing"})
    assert shop.tables() == {"lines", "weekly_rules"}


def test_the_command_line(shop, tmp_path, monkeypatch):
    def basketry(*arguments):
        done = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout

    monkeypatch.chdir(tmp_path)
    address = shop.address if shop.kind == "postgres" else Path(shop.address).name
    data = [address, "--table", "lines", "--transaction", "receipt", "--item", "product"]
    for more in ([], ["--append"]):
        basketry("rules", *data, "--min-count", "2", "-o", f"{address}?table=rules", *more)
    assert basketry("show", f"{address}?table=rules", "--consequent", "tea").count("{jam},{tea},2") == 2
    Path("job").mkdir()
    basketry("init", *data, "-o", "job/weekly.toml")
    assert tomllib.loads(Path("job/weekly.toml").read_text())["data"]["table"] == "lines"
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    basketry("run", "job/weekly.toml")
    assert json.loads(Path("job/weekly-output/manifest.json").read_text())["data"]["transactions"] == 3

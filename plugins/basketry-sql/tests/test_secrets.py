"""However a password is given, the server accepts it, and nothing that basketry shows or stores has it."""

import pickle
import traceback
from pathlib import Path
from urllib.parse import quote

import basketry as bk
import pytest
from basketry.app.cli import app
from postgres_server import PASSWORD
from typer.testing import CliRunner

pytestmark = pytest.mark.parametrize("shop", [pytest.param("postgres", marks=pytest.mark.postgres)], indirect=True)
LONG = {"transaction": "receipt", "item": "product"}
WAYS = ["encoded", "as typed", "parameter", "typed parameter", "PGPASSWORD", "variable", "whole", "SQLAlchemy"]


def given(way, password, shop, monkeypatch):
    place, encoded = shop.address.rpartition("@")[2], quote(password, safe="")
    monkeypatch.setenv("PGPASSWORD" if way == "PGPASSWORD" else "SHOP_PASSWORD", password)
    monkeypatch.setenv("SHOP", f"postgresql://ann:{encoded}@{place}")
    return {
        "encoded": f"postgresql://ann:{encoded}@{place}",
        "as typed": f"postgresql://ann:{password}@{place}",
        "parameter": f"postgres://{place}?password={encoded}&user=ann",
        "typed parameter": f"postgresql://{place}?user=ann&password={password}",
        "PGPASSWORD": f"postgresql://ann@{place}",
        "variable": f"postgresql://ann:${{SHOP_PASSWORD}}@{place}",
        "whole": "${SHOP}",
        "SQLAlchemy": f"postgresql+psycopg2://ann:{encoded}@{place}",
    }[way]


def assert_has_no_part(text):
    assert not any(part in text for part in ("Zq7", "K9#", "K9%23", "%Jm", "%25Jm")), text


@pytest.mark.parametrize("way", WAYS)
def test_no_file_or_message_has_it(way, shop, tmp_path, monkeypatch):
    address = given(way, PASSWORD, shop, monkeypatch)
    monkeypatch.chdir(tmp_path)
    tx = bk.read(address, table="lines", **LONG)
    assert_has_no_part(f"{tx!r} {tx.plan!r} {pickle.dumps(tx)} {bk.scan(address, table='lines', **LONG)!r}")
    data = [address, "--table", "lines", "--transaction", "receipt", "--item", "product"]
    for arguments in (
        ["init", *data],
        ["describe", *data, "-o", f"{address}?table=items"],
        ["run", "analysis.toml", "--set", f"data.path={address}", "--set", f"output.database={address}"],
    ):
        done = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        assert_has_no_part(done.output)
    for file in filter(Path.is_file, tmp_path.rglob("*")):
        assert_has_no_part(
            file.read_text("latin-1") if file.suffix != ".html" else file.read_text().partition("<svg")[0]
        )
    assert_has_no_part(str(shop.run("SELECT * FROM basketry_tables")))


@pytest.mark.parametrize("way", WAYS)
def test_no_error_has_it(way, shop, monkeypatch):
    def assert_fails(call, message):
        with pytest.raises(bk.BasketryError, match=message) as caught:
            call()
        error = caught.value
        while error is not None:
            assert_has_no_part(f"{error!r} {''.join(traceback.format_exception(error))}")
            error = error.__cause__ or error.__context__

    wrong = given(way, PASSWORD + "!", shop, monkeypatch)
    assert_fails(lambda: bk.read(wrong, table="lines"), "password authentication failed")
    assert_fails(lambda: bk.save(bk.mine_itemsets([["a"]], min_count=1), wrong, table="sets"), "authentication")
    assert_fails(lambda: bk.run({"data": {"path": wrong, "table": "lines"}, "discover": {}}), "authentication")
    right = given(way, PASSWORD, shop, monkeypatch)
    # The server quotes the value that it cannot convert.
    assert_fails(lambda: bk.read(right, query=f"SELECT '{PASSWORD}'::int"), "invalid input syntax")
    assert_fails(
        lambda: bk.read(f"{right}{'&' if '?' in right else '?'}nonsense=1", table="lines"), "nonsense|/postgres"
    )

"""`init` finds the columns of exports and logs by their names and values, or says that it cannot."""

import random
import tomllib
from pathlib import Path

import basketry as bk
import polars as pl
import pytest


def data_of(cli, path):
    data = tomllib.loads(cli("init -o -", str(path)).stdout)["data"]
    return {name: value for name, value in data.items() if name != "path"}


def worth(tx):
    return round(pl.concat(tx.lines(bk.Control()))["value"].sum(), 2)


@pytest.mark.parametrize(
    ("name", "roles", "figures"),
    [
        ("shopify-orders", ["Name", "Lineitem name", "Email", "Created at"], (1500, 20, 111_072)),
        ("etsy-items", ["Order ID", "Item Name", "Buyer", "Sale Date"], (300, 20, 19_429.5)),
        ("electronics", ["Order ID", "Product", None, "Order Date"], (17_537, 19, 3_396_059.11)),
    ],
)
def test_exports(name, roles, figures, cli, shared):
    data = data_of(cli, path := shared / f"data/exports/{name}.csv.gz")
    assert [data.get(role) for role in ("transaction", "item", "customer", "time")] == roles
    assert not [one for one in data.get("attributes", []) if one.startswith(("Bill", "Ship ", "Purchase", "Email"))]
    tx = bk.read(path, **data)
    assert (tx.total, tx.items.height, worth(tx)) == figures


def test_square(cli, shared):
    data = data_of(cli, path := shared / "data/exports/square-items.csv.gz")
    assert data == {
        "transaction": "Transaction ID",
        "item": "Item",
        "hierarchy": ["Category"],
        "customer": "Customer ID",
        "time": ["Date", "Time"],
        "value": "Net Sales",
        "where": "Qty > 0",
    }
    assert ((tx := bk.read(path)).total, tx.items.height) == (3091, 18)


def test_the_paid_orders_of_shopify(shared):
    value, where = '"Lineitem quantity" * "Lineitem price"', "\"Financial Status\" = 'paid'"
    tx = bk.read(shared / "data/exports/shopify-orders.csv.gz", value=value, where=where)
    assert (tx.total, worth(tx)) == (1377, 102_762.5)
    assert "Kept 2,019 of" in repr(tx)


@pytest.mark.parametrize(
    ("name", "roles", "figures"),
    [
        ("sepsis", ["Case ID", "Activity", "Complete Timestamp"], (1050, 16)),
        ("receipt", ["case:concept:name", "concept:name", "time:timestamp"], (1434, 27)),
        ("patients", ["patient", "handling", "time"], (500, 7)),
        ("ecom", ["session_id", "event", "timestamp"], (3605, 19)),
    ],
)
def test_logs(name, roles, figures, cli, shared):
    config = tomllib.loads(cli("init -o -", str(shared / f"data/logs/{name}.csv.gz")).stdout)
    assert [config["data"][role] for role in ("customer", "item", "time")] == roles
    tx = bk.read(**config["data"])
    assert (tx.customers.n_unique(), tx.items.height, "discover_sequences" in config) == (*figures, True)


def test_lines_that_return_to_an_item_in_favoured_steps_are_sequences(cli, shared):
    assert data_of(cli, shared / "data/logs/nasa.txt.gz") == {"layout": "sequences"}
    assert data_of(cli, shared / "data/files/groceries.csv") == {}


def test_run_refuses_until_a_reading_is_chosen(cli, folder):
    dice = random.Random(0)
    rows = [(f"U{at // 5}", f"0{at % 5 + 1}/0{dice.randint(1, 2)}/2024", dice.choice("abcd")) for at in range(200)]
    pl.DataFrame(rows, ["user", "date", "event"], orient="row").write_csv("log.csv")
    assert "none is clearly right" in cli("init log.csv").stderr
    assert "day_first = true" in cli("run analysis.toml", code=1).stderr
    text = Path("analysis.toml").read_text()
    first, _, others = text.partition("## 2.")
    Path("analysis.toml").write_text(first.replace("\n# ", "\n") + "## 2." + others)
    assert "Wrote" in cli("run analysis.toml").stderr


def test_the_columns_are_profiled_over_all_the_files(cli, folder):
    for store in ("north", "south"):
        rows = [(f"{store[0]}{at // 2}", "abcde"[at % 5], store) for at in range(60)]
        pl.DataFrame(rows, ["order", "product", "store"], orient="row").write_csv(f"sales-{store}.csv")
    assert data_of(cli, "sales-*.csv") == {"transaction": "order", "item": "product", "attributes": ["store"]}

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


def till_lines(receipts):
    """Synthetic: two branches that each number their receipts from 1 every day."""
    dice = random.Random(0)
    for receipt in range(receipts):
        branch, day, number = ("North", "South")[receipt % 2], receipt // 40 + 1, receipt % 40 // 2 + 1
        for product in dice.sample(["tea", "jam", "gin", "ice", "bun", "fig"], 3):
            yield receipt, branch, f"2024-01-{day:02}", number + 7 * (branch == "South"), product


def test_receipts_that_are_numbered_anew_in_each_branch_on_each_day(cli, folder):
    lines = pl.DataFrame(till_lines(400), ["id", "Branch", "Date", "Receipt No", "Product"], orient="row")
    lines.drop("id").write_csv("till.csv")
    data = data_of(cli, "till.csv")
    assert (data["transaction"], data["attributes"]) == (["Branch", "Date", "Receipt No"], ["Branch"])
    assert bk.read("till.csv", **data).total == 400


def test_charges_and_cancelled_orders_are_left_out(cli, folder):
    rows = [(order, product, "product") for order, *_, product in till_lines(100)]
    rows += [(order, "Free shipping", "shipping") for order in range(100)]
    lines = pl.DataFrame(sorted(rows), ["order_id", "product", "line_type"], orient="row")
    lines.with_columns(status=pl.col("order_id").lt(10).replace_strict({True: "Cancelled", False: "Paid"})).write_csv(
        "web.csv"
    )
    tx = bk.read("web.csv", **data_of(cli, "web.csv"))
    assert (tx.total, tx.items.height) == (90, 6)


@pytest.mark.parametrize(
    ("name", "values", "orders"),
    [
        ("Void?", ["false", "false", "true"], 80),
        ("order_type", ["Dine-in", "Takeaway", "Delivery"], 120),
        ("customer_type", ["New", "New", "Return"], 120),
        ("Event Type", ["Payment", "Payment", "Refund"], 80),
    ],
)
def test_only_what_is_no_sale_is_left_out(name, values, orders, cli, folder):
    rows = [(order, product, values[order % 3]) for order, *_, product in till_lines(120)]
    pl.DataFrame(rows, ["order_id", "product", name], orient="row").write_csv("till.csv")
    assert bk.read("till.csv", **data_of(cli, "till.csv")).total == orders


@pytest.mark.parametrize(("guest", "extension"), [("CASH SALE", "csv"), ("0", "csv"), (0, "parquet"), (0.0, "parquet")])
def test_one_id_for_all_the_guests_is_no_customer(guest, extension, folder):
    rows = [(order, product, guest if order % 2 else type(guest)(order + 1)) for order, *_, product in till_lines(100)]
    lines = pl.DataFrame(rows, ["order", "product", "card"], orient="row")
    getattr(lines, f"write_{extension}")(path := f"till.{extension}")
    roles = {"transaction": "order", "item": "product", "customer": "card"}
    with pytest.warns(bk.BasketryWarning, match="stand for guests"):
        assert bk.read(path, **roles).attributes["card"].null_count() == 50
    assert bk.read(path, **roles, tidy=False).attributes["card"].null_count() == 0
    with pytest.warns(bk.BasketryWarning, match="of whom .* has 50 transactions"):
        bk.discover_rules(bk.Transactions.from_long(lines, **roles))

import random
import runpy
from datetime import datetime, timedelta
from itertools import combinations
from pathlib import Path

import basketry as bk
import duckdb
import polars as pl
import pytest


def pairs(rules):
    return {(*sorted(antecedent), *consequent) for antecedent, consequent in rules["antecedent", "consequent"].rows()}


def test_the_shop_is_what_its_generator_gives(folder):
    runpy.run_path("examples/make_shop.py")["write"](folder / "again.csv")
    assert (folder / "again.csv").read_text() == (folder / "examples/shop.csv").read_text()


def test_the_demo_finds_what_was_planted_and_nothing_else(folder):
    done = bk.run("examples/shop.toml")
    planted = [{"caviar", "vodka"}, {"pasta", "tomato sauce", "parmesan"}, {"coffee", "milk"}, {"nappies", "beer"}]
    planted.append({"sandwich", "newspaper"})
    found = pairs(done["discover"])
    assert all(any(set(rule) <= group for group in planted) for rule in found)
    assert all(group in map(set, found) for group in planted)
    assert ("caviar", "vodka") not in pairs(done["rules"])
    doubtful = done["simpson"].filter(pl.col("verdict") == "reversed", "significant")
    assert pairs(doubtful) == {("newspaper", "sandwich")}
    assert "caviar" in (folder / "examples/output/shop/report.html").read_text()


def test_the_demo_prints_the_best_rules(cli):
    lines = cli("run examples/shop.toml").stdout.splitlines()
    assert lines[4].split()[:3] == ["{caviar}", "→", "{vodka}"]
    assert any("{sandwich}" in line and "reversed" in line for line in lines)


def test_the_event_log_shows_the_planted_orders_and_no_others(folder):
    runpy.run_path("examples/make_visits.py")["write"](folder / "again.csv")
    assert (folder / "again.csv").read_text() == (folder / "examples/visits.csv").read_text()
    steps = ["search", "product", "cart", "checkout", "payment failed", "help"]
    orders = bk.run("examples/visits.toml")["discover_sequences"]
    assert {(*first, *then) for first, then in orders["antecedent", "consequent"].rows()} == set(combinations(steps, 2))
    assert "compares the sessions" in (folder / "examples/output/visits/report.html").read_text()


def test_the_grocers_job_runs_from_its_config(folder):
    # A made-up grocer with the columns of the real one. Gin goes with tonic, and in the early weeks with limes.
    dice, lines = random.Random(0), []
    kinds = ["gin", "tonic", "limes", "soap", "rice", "tea", "petrol", "stamps"]
    for basket in range(4000):
        week, chosen = 1 + basket % 52, {kind for kind in kinds if dice.random() < 0.15}
        if "gin" in chosen and dice.random() < 0.8:
            chosen |= {"tonic", "limes"} if week <= 39 else {"tonic"}
        lines += [
            (basket, 2 * kinds.index(kind) + dice.randrange(2), basket % 900, week, basket % 3) for kind in chosen
        ]
    frame = pl.DataFrame(lines, ["basket_id", "product_id", "household_id", "week", "store_id"], orient="row")
    frame.with_columns(quantity=1, sales_value=2.5).write_parquet("examples/transactions.parquet")
    departments = ["GROCERY"] * 6 + ["FUEL", "MISCELLANEOUS"]
    products = [(id, f"{kinds[id // 2]} {id % 2}", kinds[id // 2], departments[id // 2]) for id in range(16)]
    names = ["product_id", "product_type", "product_category", "department"]
    pl.DataFrame(products, names, orient="row").write_parquet("examples/products.parquet")

    done = bk.run("examples/journey.toml", {"evaluate.n": 3})
    is_early = frame.unique("basket_id")["week"] <= 39
    assert (done["discover"]["total"][0], done["score"]["total"][0]) == (is_early.sum(), (~is_early).sum())
    later = {frozenset(x + y): lift for x, y, lift in done["score"]["antecedent", "consequent", "lift"].rows()}
    gin, tonic, limes = (f"product_category={kind}" for kind in kinds[:3])
    assert later[frozenset([gin, tonic])] > 2 > later[frozenset([gin, limes])]
    assert "Where week &gt; 39" in (done.directory / "report.html").read_text()
    assert done["evaluate"]["method"].to_list() == ["basketry", "popular", "favourites"]


def test_the_weekly_job_runs_from_the_config_that_the_tutorial_shows(folder):
    config = (folder / "examples/weekly.toml").read_text().splitlines()
    assert len(config) < 30
    assert "\n".join(config[1:]) in (Path(__file__).parents[2] / "docs/tutorials/retail.md").read_text()
    # Product 0 brings 1, and product 2 is delisted after four weeks.
    dice, lines = random.Random(0), []
    for basket in range(2800):
        chosen = {id for id in range(12) if dice.random() < 0.1 and (id != 2 or basket < 1400)}
        day = datetime(2024, 1, 1) + timedelta(basket // 50)
        lines += [(basket, id, basket % 900, day, 1, 1 + id / 4) for id in chosen | ({1} if 0 in chosen else set())]
    names = ["basket_id", "product_id", "household_id", "transaction_timestamp", "quantity", "sales_value"]
    with duckdb.connect("examples/journey.duckdb") as database:
        database.from_arrow(pl.DataFrame(lines, names, orient="row")).create("lines")
        database.sql(
            "CREATE TABLE products AS SELECT range product_id, 'p' || range product_type, "
            "'c' || range // 3 product_category, 'food' department FROM range(12)"
        )
    bk.run("examples/weekly.toml")
    changes, partners = (bk.load("examples/journey.duckdb", table=f"weekly_{name}") for name in ("compare", "discover"))
    assert changes["itemset", "change"].rows() == [(["p2"], "gone")]
    assert pairs(partners) == {("p0", "p1"), ("p1", "p0")}


def test_titanic(folder):
    rules = bk.run("examples/titanic.toml")["discover"]
    women = rules.filter(pl.col("antecedent") == ["sex=female"])
    assert women["consequent", "count", "antecedent_count", "total"].rows() == [(["survived=yes"], 344, 470, 2201)]


def test_berkeley(folder):
    verdicts = bk.run("examples/berkeley.toml")["simpson"]
    men = verdicts.filter(pl.col("antecedent") == ["gender=male"]).row(0, named=True)
    assert (men["verdict"], men["total"]) == ("reversed_on_average", 4526)
    assert (men["odds_ratio"], men["adjusted_odds_ratio"]) == pytest.approx((1.841, 0.905), abs=5e-4)


def test_online_retail_without_cancellations_by_country(shared, folder):
    path = shared / "data/files/online-retail.csv.gz"
    done = bk.run("examples/online-retail.toml", {"data.path": path})
    lines = pl.read_csv(path, infer_schema=False)
    lines = lines.filter(~pl.col("InvoiceNo").str.starts_with("C"), pl.col("UnitPrice").cast(float) > 0)
    invoices = lines.group_by("InvoiceNo").agg(pl.col("Description").str.strip_chars())["Description"]
    best = done["discover"].row(0, named=True)
    has = [invoices.list.contains(item) for item in best["antecedent"] + best["consequent"]]
    assert (best["count"], best["total"]) == (pl.select(pl.all_horizontal(has)).to_series().sum(), len(invoices))
    assert done["simpson"]["attribute"].to_list() == ["Country"] * 100

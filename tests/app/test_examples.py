import runpy

import basketry as bk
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

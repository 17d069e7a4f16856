"""What a newcomer meets: describe, init, and a report from one command."""

import random
import subprocess
import sys
import tomllib
from pathlib import Path

import basketry as bk
import polars as pl
import pytest


@pytest.fixture
def till(folder):
    """Made-up receipts, with codes, names, members, returns and a placeholder."""
    dice = random.Random(0)
    products = [(f"P{number}A", f"{colour} {kind}", kind) for number, (colour, kind) in enumerate(
        (colour, kind) for kind in ("mug", "towel", "lamp") for colour in ("red", "blue", "green", "pink")
    )]  # fmt: skip
    lines = []
    for receipt in range(300):
        member, day = dice.choice([None, *range(100, 140)]), f"2024-03-{receipt // 12 + 1:02} 10:{receipt % 60:02}"
        for code, name, kind in dice.sample(products, 3):
            quantity = -1 if receipt % 50 == 0 else dice.randint(1, 3)
            lines.append(
                (5000 + receipt, code, name, kind, quantity, day, 2.5, member, "north" if receipt % 2 else "south")
            )
    names = ["Invoice", "Code", "Name", "Kind", "Qty", "Sold at", "Unit Price", "Member ID", "Shop"]
    frame = pl.DataFrame(lines, names, orient="row", infer_schema_length=None)
    frame.write_csv("till.csv")
    return frame


@pytest.mark.parametrize("file", ["till.csv", "till.parquet"])
def test_init_finds_what_each_column_is(cli, till, file):
    till.write_parquet("till.parquet")
    cli(f"init {file} --transaction Invoice --item Code")
    text = Path("analysis.toml").read_text()
    assert len(text.splitlines()) < 60
    assert tomllib.loads(text)["data"] == {
        "path": file,
        "transaction": "Invoice",
        "item": "Code",
        "label": "Name",
        "hierarchy": ["Kind"],
        "customer": "Member ID",
        "time": "Sold at",
        "value": 'Qty * "Unit Price"',
        "where": "Qty > 0",
        "attributes": ["Shop"],
    }
    assert "18 lines that sold nothing" in text
    Path("analysis.toml").write_text(text.replace("\n# ", "\n"))
    with pytest.warns(bk.BasketryWarning):
        done = bk.run("analysis.toml")
    assert done.transactions.total == 294
    assert "red mug" in done.transactions.items["item"]
    assert set(done.tables) == {"discover", "rules", "simpson", "compare", "discover_sequences", "high_utility"}


def test_describe_suggests_the_same_even_if_the_layout_is_unclear(cli, till):
    told = cli("describe till.csv --transaction Invoice --item Code --label Name").stdout
    assert all(flag in told for flag in ("--customer 'Member ID'", "--time 'Sold at'", "--where 'Qty > 0'"))
    assert "--label" not in told
    assert "--customer 'Member ID'" in cli("describe till.csv", code=1).stderr


def test_what_does_not_work_is_not_suggested(cli, till):
    till.with_columns(pl.lit("01/02/2024").alias("Sold at")).write_csv("till.csv")
    data = tomllib.loads(cli("init till.csv --transaction Invoice --item Code -o -").stdout)["data"]
    assert ("time" in data, data["customer"]) == (False, "Member ID")


def test_a_line_with_no_quantity_is_no_return(cli, till):
    till.with_columns(Qty=pl.when(pl.col("Invoice") != 5001).then("Qty")).write_csv("till.csv")
    assert "294 transactions" in cli("init till.csv --transaction Invoice --item Code -o -").stdout


def test_codes_are_merged_across_case_only_if_their_names_agree(cli, till):
    twins = till.with_columns(
        Code=pl.when(pl.col("Invoice") % 2 == 0).then(pl.col("Code").str.to_lowercase()).otherwise("Code")
    )
    twins.write_csv("same.csv")
    twins.with_columns(pl.col("Name") + " " + pl.col("Shop")).write_csv("different.csv")
    assert "merge_case = true" in cli("init same.csv --transaction Invoice --item Code -o -").stdout
    assert "merge_case" not in cli("init different.csv --transaction Invoice --item Code -o -").stdout


def test_receipts_that_are_numbered_in_each_shop_get_both_keys(cli, till):
    numbered = till.sort("Shop", "Invoice").select(
        Shop=pl.col("Shop").rank("dense"), No=(pl.col("Invoice") - 5000) // 2, Name="Name"
    )
    numbered.write_csv("shops.csv")
    assert tomllib.loads(cli("init shops.csv -o -").stdout)["data"]["transaction"] == ["Shop", "No"]


def test_a_table_of_counts_is_one_even_with_combinations_missing(cli):
    data = tomllib.loads(cli("init examples/titanic.csv -o -").stdout)["data"]
    assert (data["layout"], data["frequency"]) == ("table", "people")


def test_an_event_log_gets_the_sections_for_sequences(cli):
    cli("init examples/visits.csv")
    config = tomllib.loads(Path("analysis.toml").read_text())
    assert config["data"] == {"path": "examples/visits.csv", "customer": "visitor", "time": "time", "item": "page"}
    assert bk.run("analysis.toml")["discover_sequences"].row(0)[:2] == (["search"], ["product"])


def test_among_keeps_its_columns_and_the_report_names_it(cli, till):
    flags = "till.csv --transaction Invoice --item Name --min-count 3 --min-confidence 0"
    assert ",150," in cli(f"rules {flags} --among", "Shop = 'north'").stdout
    cli(f"rules {flags} -o r.html --among", "Shop = 'north'")
    assert "only the transactions where Shop = &#39;north&#39;" in Path("r.html").read_text("utf-8")
    assert "No transaction meets" in cli(f"rules {flags} --among", "Shop = 'east'", code=1).stderr


def test_a_target_says_that_an_unclear_file_is_a_table(cli):
    rows = [(20 + row % 60, None if row % 3 else "C", int(row % 60 > 40)) for row in range(600)]
    pl.DataFrame(rows, ["age", "ward", "ill"], orient="row").write_csv("ward.csv")
    assert "{age > 60}" in cli("subgroups ward.csv --target ill").stdout


def test_ids_of_several_columns_become_columns(cli, till):
    printed = cli("offers till.csv --transaction Shop --transaction Invoice --item Name -n 1").stdout
    assert printed.startswith("Shop,Invoice,rank,item")


def test_placeholders_are_flagged_and_left_out(cli, folder):
    Path("b.csv").write_text("tea,jam\njam,gin\nNONE,tea\nNONE\ngin,tea,jam\n" * 5)
    assert "'NONE', in 10 transactions, looks like a placeholder" in cli("describe b.csv").stdout
    assert tomllib.loads(cli("init b.csv -o -").stdout)["discover"]["exclude"] == ["NONE"]


def test_online_retail_is_shown_by_name_without_its_returns(cli, shared):
    cli("init", str(shared / "data/files/online-retail.csv.gz"))
    printed = cli("run analysis.toml").stdout
    assert f"in {25_900 - 5_172:,} transactions" in printed
    assert "REGENCY" in printed
    assert len(Path("analysis.toml").read_text().splitlines()) < 60


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("discover {shop}", "Of the 18 transactions with caviar"),
        ("itemsets {shop} --top-k 20 --min-size 2", "Combinations"),
        ("forecast {shop}", "Thresholds"),
        ("show rules.csv --contains caviar", "vodka"),
        ("simpson rules.csv {shop} --by store", "The association reverses within the groups of store"),
    ],
)
def test_an_output_in_html_is_the_report(cli, command, words):
    shop = "examples/shop.csv --transaction receipt --item product"
    cli(f"discover {shop} -o rules.csv")
    assert "Wrote the report" in cli(f"{command.format(shop=shop)} -o out.html").stderr
    assert words in Path("out.html").read_text("utf-8")


def test_it_runs_as_a_module():
    done = subprocess.run([sys.executable, "-m", "basketry", "--version"], capture_output=True, text=True, check=True)
    assert done.stdout == f"basketry {bk.__version__}\n"


def test_arguments_are_not_expanded_on_windows(monkeypatch):
    from basketry.app import cli

    calls = []
    monkeypatch.setattr(cli, "app", lambda **options: calls.append(options))
    monkeypatch.setattr(cli.signal, "signal", lambda *_: None)
    monkeypatch.setattr(sys, "stdout", sys.__stdout__)
    cli.main()
    assert calls[0]["windows_expand_args"] is False

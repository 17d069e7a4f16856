"""The installed package, from the command line and a config."""

import subprocess
import sys
from pathlib import Path

import basketry as bk
import pytest

# The baskets of Tan, Steinbach and Kumar, Introduction to Data Mining.
BASKETS = (
    "Bread,Milk\nBread,Diapers,Beer,Eggs\nMilk,Diapers,Beer,Cola\nBread,Milk,Diapers,Beer\nBread,Milk,Diapers,Cola\n"
)
HYPERCLIQUES = [["Beer", "Diapers"], ["Bread", "Diapers"], ["Bread", "Milk"], ["Diapers", "Milk"]]
RULES = [(["Beer"], ["Diapers"]), (["Cola"], ["Diapers", "Milk"]), (["Beer", "Bread"], ["Diapers"])]
RULES += [(["Beer", "Milk"], ["Diapers"])]
CONFIG = """
version = 1
data = { path = "baskets.csv" }
itemsets = { min_count = 1, min_size = 2, miner = "hyperclique", miner_options = { min_all_confidence = 0.75 } }
rules = { min_count = 2, min_confidence = 1, generator = "minimal" }
output = { directory = "out", formats = ["parquet"] }
"""


@pytest.fixture(autouse=True)
def _in_a_folder_with_baskets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("baskets.csv").write_text(BASKETS)


def command(line):
    subprocess.run([Path(sys.executable).with_name("basketry"), *line.split()], check=True)


def found(folder):
    itemsets, rules = (bk.load(f"{folder}/{name}.parquet") for name in ("itemsets", "rules"))
    return itemsets["itemset"].to_list(), sorted(rules["antecedent", "consequent"].rows())


def test_from_the_command_line():
    miner = "--miner hyperclique --miner-options min_all_confidence=0.75"
    command(f"itemsets baskets.csv --min-count 1 --min-size 2 {miner} -o itemsets.parquet")
    command("rules baskets.csv --min-count 2 --min-confidence 1 --generator minimal -o rules.parquet")
    assert found(".") == (HYPERCLIQUES, sorted(RULES))


def test_from_a_config():
    Path("analysis.toml").write_text(CONFIG)
    command("run analysis.toml")
    assert found("out") == (HYPERCLIQUES, sorted(RULES))


def test_on_data_that_stays_on_disk():
    lines = [f"{row},{item}\n" for row, basket in enumerate(BASKETS.split()) for item in basket.split(",")]
    Path("lines.csv").write_text("".join(["receipt,item\n", *lines]))
    tx = bk.scan("lines.csv", transaction="receipt", item="item")
    miner = {"miner": "hyperclique", "miner_options": {"min_all_confidence": 0.75}}
    assert bk.mine_itemsets(tx, min_count=1, min_size=2, **miner)["itemset"].to_list() == HYPERCLIQUES
    rules = bk.mine_rules(tx, min_count=2, min_confidence=1, generator="minimal")
    assert sorted(rules["antecedent", "consequent"].rows()) == sorted(RULES)

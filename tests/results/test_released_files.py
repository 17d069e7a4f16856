"""Files that earlier releases stored."""

import math
from datetime import timedelta
from pathlib import Path

import basketry as bk
import polars as pl
import pytest
from polars.testing import assert_frame_equal

FIXTURES = Path(__file__).parent / "stored_v1"
every_format = pytest.mark.parametrize("extension", ["parquet", "csv", "jsonl", "xlsx", "sqlite"])


@every_format
def test_files_of_version_1_still_open(extension):
    rules = {
        "antecedent": [["a,b", "café"], ["=1+1"]],
        "consequent": [["007"], ["beer"]],
        "negated": [False, True],
        "count": [3, 2],
        "confidence": [1.0, 2 / 3],
        "conviction": [math.inf, math.nan],
        "verdict": ["holds", None],
    }
    assert_frame_equal(bk.load(FIXTURES / f"rules.{extension}"), pl.DataFrame(rules), check_exact=True)
    itemsets = pl.DataFrame({"itemset": [[1, 20]], "count": [3]}, schema_overrides={"itemset": pl.List(pl.UInt32)})
    assert_frame_equal(bk.load(FIXTURES / f"itemsets.{extension}"), itemsets)


@every_format
def test_stored_sequences_and_orders_still_open_and_are_recounted(extension):
    sequences, orders = (bk.load(FIXTURES / f"{name}.{extension}") for name in ("sequences", "orders"))
    assert sequences.rows() == [([["tent"], ["stove"]], 2, 12, 12, 1.0)]
    assert orders.row(0)[:5] == (["tent"], ["stove"], 12, 0, timedelta(days=2))
    later = bk.Transactions.from_sequences([["tent", "stove"], ["stove", "tent"]])
    assert [bk.score(one, later)["count", "total"].row(0) for one in (sequences, orders)] == [(1, 2), (1, 2)]


@pytest.mark.parametrize("extension", ["parquet", "csv"])
def test_stored_patterns_without_todays_columns_still_apply(extension):
    names = "sequential_rules", "subgroups", "labelled"
    ordered, subgroups, labelled = (bk.load(FIXTURES / f"{name}.{extension}") for name in names)
    assert ordered.rows() == [(["tent"], ["stove"], 12, 12, 12, 12, 1.0, 1.0, 1.0, True, "3d")]
    assert bk.kind_of(ordered).name == "sequential rules"
    patients = {"age": [40, 55, 65], "ill": [1, 0, 1]}
    assert bk.score(subgroups, patients)["conditions", "count", "events"].rows() == [(["age > 50"], 2, 1)]
    # They have no codes, but the label of the one corn that needed it has its code.
    lines = {"id": [1, 1], "code": [1, 3], "name": ["corn", "salt"]}
    shop = bk.Transactions.from_long(lines, transaction="id", item="code", label="name")
    assert bk.score(labelled, shop)["antecedent", "count"].rows() == [(["corn (1)"], 1)]


def test_a_stored_recommender_gives_the_offers_that_it_gave():
    offers = bk.Recommender.load(FIXTURES / "recommender.parquet").recommend([["gin"], []], n=2, customer=[0, 9])
    assert offers["item", "reason", "count", "total"].rows() == [
        ("tonic", "rule", 20, 20),
        ("milk", "habit", 6, 15),
        ("milk", "popular", 30, 75),
        ("tea", "popular", 25, 75),
    ]
    assert offers["score"].to_list() == pytest.approx([0.782222, 0.44, 0.2, 0.166667], abs=1e-6)


def test_a_stored_recommender_pools_its_rules_as_it_did_and_is_saved_again(tmp_path):
    # Release e760cb6 wrote both files, from synthetic baskets.
    expected = pl.read_csv(FIXTURES / "recommender_offers.csv")
    baskets = [["107", "108"], ["item 5", "item 6", "item 11"], [], ["109", "107", "110"]]
    bk.Recommender.load(FIXTURES / "recommender_labelled.parquet").save(tmp_path / "again.parquet")
    # A pickle holds the same table as a file.
    unpickled = bk.Recommender.__new__(bk.Recommender)
    unpickled.__setstate__(bk.load(FIXTURES / "recommender_labelled.parquet"))
    for recommender in (unpickled, bk.Recommender.load(tmp_path / "again.parquet")):
        offers = recommender.recommend(baskets, 4, customer=[None, "c1", "c2", "c3"])
        assert offers[expected.columns].rows() == expected.rows()

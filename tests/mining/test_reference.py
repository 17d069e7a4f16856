"""Answers from the textbook, from arules, and from pyfim and LCM."""

import csv
from fractions import Fraction

import basketry as bk
import polars as pl
import pytest
from brute import MINERS, baskets, spelt
from polars.testing import assert_frame_equal


def table(shared, name):
    with (shared / "reference" / name).open() as file:
        return list(csv.DictReader(file))


def listed(rows):
    return sorted((row["items"], row["count"]) for row in rows)


@pytest.mark.parametrize("miner", MINERS)
@pytest.mark.parametrize("example", ["baskets_frequent_4_of_5", "baskets_apriori_3_of_5", "closed_itemsets"])
def test_textbook_itemsets(textbook, example, miner):
    inputs, answers = textbook[example]["inputs"], textbook[example]["answers"]
    found = bk.mine_itemsets(inputs["transactions"], min_support=Fraction(inputs["min_support"]), miner=miner)
    assert sorted(found["itemset", "count"].rows()) == listed(answers["frequent" if miner == "apriori" else miner])


def test_textbook_rules(textbook, five_baskets):
    example = textbook["baskets_six_rules_one_itemset"]
    rules = bk.mine_rules(five_baskets, min_count=2, min_confidence=0, contains=example["inputs"]["itemset"])
    expected = [
        (rule["antecedent"], rule["consequent"], rule["support"]["value"], rule["confidence"]["value"])
        for rule in example["answers"]["rules"]
    ]
    assert sorted(rules["antecedent", "consequent", "support", "confidence"].rows()) == sorted(expected)


def test_textbook_numbers_of_rules(textbook):
    assert bk.mine_rules([range(6)], min_count=1).height == textbook["number_of_possible_rules"]["answers"]["n_rules"]
    splits = bk.mine_rules([list("abe")], min_count=1, miner="closed")["antecedent", "consequent"].rows()
    assert sorted(splits) == sorted(tuple(rule.values()) for rule in textbook["rules_from_itemset"]["answers"]["rules"])


def test_textbook_lattice_below_the_maximal_itemsets(textbook):
    example = textbook["maximal_lattice"]
    maximal = example["inputs"]["maximal"]
    assert sorted(bk.mine_itemsets(maximal, min_count=1)["itemset"].to_list()) == sorted(example["answers"]["frequent"])
    assert bk.mine_itemsets(maximal, min_count=1, miner="maximal")["itemset"].to_list() == maximal


def test_textbook_confidence_pruning(textbook):
    answers = textbook["confidence_pruning"]["answers"]
    rules = spelt(bk.mine_rules(baskets("abcd acd*9"), min_count=1, miner="maximal"))
    ruled_out = {"".join(rule["antecedent"]) + ">" + "".join(rule["consequent"]) for rule in answers["ruled_out"]}
    assert len(rules) == answers["n_rules"] - len(ruled_out)
    assert not ruled_out & rules.keys()


def test_numbers_of_itemsets_and_rules(shared):
    for row in table(shared, "itemset_counts.csv"):
        tx = bk.read(shared / f"data/arules/{row['dataset']}.tsv.gz", layout="baskets", header=False)
        assert (tx.total, tx.items.height) == (int(row["n_transactions"]), int(row["n_items"]))
        support = float(row["min_support"])
        found = {miner: bk.mine_itemsets(tx, min_support=support, miner=miner) for miner in MINERS}
        assert_frame_equal(found.pop("apriori"), found["frequent"])
        assert {miner: frame.height for miner, frame in found.items()} == {miner: int(row[miner]) for miner in found}
        assert (found["frequent"]["size"].max(), found["frequent"]["count"].sum()) == (
            int(row["longest"]),
            int(row["sum_of_counts"]),
        )
        for most, column in [(1, "rules_one_consequent"), (None, "rules")]:
            rules = bk.mine_rules(
                tx, min_support=support, min_confidence=float(row["min_confidence"]), max_consequent_size=most
            )
            assert rules.height == int(row[column])


@pytest.mark.parametrize("number", range(22))
def test_sums_of_the_benchmark_workloads(shared, number):
    row = table(shared, "workloads.csv")[number]
    tx, min_count = bk.read(shared / f"data/fimi/{row['dataset']}.dat.gz"), int(row["min_count"])
    if row["task"] == "rules":
        found = bk.mine_rules(
            tx, min_count=min_count, min_confidence=float(row["min_confidence"]), max_consequent_size=1
        )
        sizes = found["antecedent"].list.len().cast(pl.Int64) + found["consequent"].list.len()
        assert found["confidence"].is_sorted(descending=True)
    else:
        found = bk.mine_itemsets(tx, min_count=min_count, miner=row["task"])
        sizes = found["size"]
        assert found["count"].is_sorted(descending=True)
    assert (found.height, found["count"].sum(), sizes.sum()) == (
        int(row["rows"]),
        int(row["sum_of_counts"]),
        int(row["sum_of_sizes"]),
    )


@pytest.mark.parametrize(("dataset", "min_count"), [("chess", 2000), ("mushroom", 800), ("BMS-WebView-2", 25)])
@pytest.mark.parametrize("miner", ["frequent", "closed"])
def test_large_results_are_in_one_order_for_any_threads(shared, dataset, min_count, miner):
    tx = bk.read(shared / f"data/fimi/{dataset}.dat.gz")
    found = bk.mine_itemsets(tx, min_count=min_count, miner=miner, threads=1)
    assert_frame_equal(found, found.sort(-pl.col("count"), "size", "itemset"))
    assert_frame_equal(found, bk.mine_itemsets(tx, min_count=min_count, miner=miner, threads=7))

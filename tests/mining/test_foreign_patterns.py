"""Patterns and arguments in the forms that other libraries give them."""

import basketry as bk
import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

BASKETS = [["tea", "jam"]] * 30 + [["tea", "jam", "gin"]] * 10 + [["gin"]] * 40 + [["tea"]] * 5
NUMBERED = [[{"tea": 10, "jam": 9, "gin": 7}[item] for item in basket] for basket in BASKETS]
KINDS = [pl.DataFrame.lazy, pl.DataFrame.to_pandas, pl.DataFrame.to_arrow]


@pytest.mark.parametrize("baskets", [BASKETS, NUMBERED])
@pytest.mark.parametrize("convert", KINDS)
def test_rules_may_be_any_kind_of_frame(convert, baskets):
    lines = [(id, item, id % 2) for id, basket in enumerate(baskets) for item in basket]
    frame = pl.DataFrame(lines, schema=["id", "item", "day"], orient="row")
    tx = bk.Transactions.from_long(frame, transaction="id", item="item", attributes="day")
    rules = bk.mine_rules(tx, min_count=5, negative=True)
    for use in (
        lambda given: bk.score(given, "phi"),
        lambda given: bk.score(given, "improvement", tx),
        lambda given: bk.prune_redundant(given, tx),
        lambda given: bk.stratify(given, tx),
        lambda given: bk.simpson(given, tx),
        lambda given: bk.recommend(given, tx),
    ):
        assert_frame_equal(use(convert(rules)), use(rules))
        assert bk.score(convert(rules.clear()), "phi", tx).is_empty()
    known = rules.filter(~pl.col("negated"))
    found = bk.discover_rules(tx, known=convert(known), negative=True, adjust_size=False)
    assert_frame_equal(found, bk.discover_rules(tx, known=known, negative=True, adjust_size=False))
    closed = bk.mine_itemsets(tx, min_count=5, miner="closed")
    assert bk.support_from_closed(convert(closed), convert(closed)).equals(closed["count"])


@pytest.mark.parametrize("convert", KINDS)
def test_a_report_is_the_same_from_any_kind_of_frame(convert, tmp_path, monkeypatch):
    monkeypatch.setattr("basketry.views.report.figures.has_plot", lambda: False)
    rules = bk.mine_rules(BASKETS, min_count=5)
    expected = bk.report(rules, tmp_path / "a.html").read_bytes()
    assert bk.report(convert(rules), tmp_path / "b.html").read_bytes() == expected


def test_pandas_cells_may_be_sets():
    rules = pd.DataFrame({"antecedent": [frozenset({"gin", "jam"})], "consequent": [frozenset({"tea"})]})
    assert bk.score(rules, transactions=BASKETS)["count", "antecedent_count"].rows() == [(10, 10)]
    with pytest.raises(bk.InputError, match="must contain lists of items"):
        bk.score(pd.DataFrame({"antecedent": ["jam"], "consequent": ["tea"]}), transactions=BASKETS)


def test_numpy_booleans_and_no_measures():
    found = bk.mine_rules(BASKETS, min_count=5, negative=np.True_, measures=None)
    assert_frame_equal(found, bk.mine_rules(BASKETS, min_count=5, negative=True))


def test_data_in_the_wrong_place_is_named():
    tx, rules = bk.Transactions.from_baskets(BASKETS), bk.mine_rules(BASKETS, min_count=5)
    with pytest.raises(bk.InputError, match="other patterns first; got a Transactions"):
        bk.prune_redundant(tx, rules)


@pytest.mark.parametrize("column", ["count", "total"])
def test_closed_itemsets_need_counts(column):
    closed = bk.mine_itemsets(BASKETS, min_count=5, miner="closed").with_columns(pl.col(column).cast(pl.String))
    with pytest.raises(bk.InputError, match=f"'{column}' must contain counts"):
        bk.support_from_closed(closed, [["tea"], []])


def test_apriori_finds_the_top_k_of_data_that_is_hopeless_at_count_1():
    baskets = [range(60)] + [[0, 1]] * 3
    found = bk.mine_itemsets(baskets, top_k=3, miner="apriori", max_memory="50MB")
    assert found["itemset", "count"].rows() == [([0], 4), ([1], 4), ([0, 1], 4)]


def test_an_itemset_with_a_repeat_is_refused():
    with pytest.raises(bk.InputError, match="item twice"):
        bk.score(pl.DataFrame({"itemset": [["tea", "jam", "tea"]]}), transactions=BASKETS)


def test_flags_are_single_values():
    with pytest.raises(bk.InputError, match="True or False"):
        bk.explain(BASKETS, "tea", "jam", negated=np.array([True, False]))


def test_known_rules_that_cannot_be_used():
    table = bk.Transactions.from_table({"sex": ["m", "f"], "ill": ["yes", "no"]})
    with pytest.raises(bk.InputError, match="'sex' is a whole column; name its items"):
        bk.discover_rules(table, known=[("sex", "ill")])
    with pytest.raises(bk.InputError, match="must be Boolean"):
        bk.discover_rules(BASKETS, known=pl.DataFrame({"antecedent": ["tea"], "consequent": ["jam"], "negated": [1]}))
    with pytest.raises(bk.InputError, match=r"got 'rules\.csv'"):
        bk.discover_rules(BASKETS, known="rules.csv")
    assert_frame_equal(bk.discover_rules(NUMBERED, known=[([], 9)]).drop("unexpected"), bk.discover_rules(NUMBERED))


def test_an_item_that_was_filtered_out_is_no_misspelling():
    table = bk.Transactions.from_table({"shop": ["north", "south"], "sold": ["yes", "no"]})
    with pytest.raises(bk.InputError, match="only in transactions that were left out"):
        bk.explain(table.filter(pl.col("shop") == "north"), "shop=south", "sold=yes")

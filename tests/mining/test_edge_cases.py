"""Small inputs of the kinds that break other tools."""

import math
import os
import subprocess
import sys

import basketry as bk
import polars as pl
import pytest
from brute import MINERS, baskets, spelt

ALL_FREQUENT = ["frequent", "apriori"]


@pytest.mark.parametrize("miner", MINERS)
def test_support_on_the_boundary(miner):
    found = bk.mine_itemsets(baskets("ab*7 c*93"), min_support=0.07, miner=miner)
    pair, singles = {"ab": 7}, {"a": 7, "b": 7}
    assert spelt(found) == {"c": 93} | {"closed": pair, "maximal": pair, "free": singles}.get(miner, pair | singles)
    assert found.filter(pl.col("support") >= 0.07).height == found.height


def test_every_quotient_passes_as_its_own_threshold():
    for total in (3, 7, 49, 100, 9835):
        for count in range(1, total, max(total // 60, 1)):
            tx = bk.Transactions.from_baskets([["a", "b"], ["a"]], frequency=[count, total - count])
            share = count / total
            assert spelt(bk.mine_rules(tx, min_support=share, min_confidence=share)) == {"b>a": 1, "a>b": share}
            assert spelt(bk.mine_itemsets(tx, min_support=math.nextafter(share, 1))) == {"a": total}


def test_confidence_on_the_boundary():
    assert spelt(bk.mine_rules(baskets("ab*3 a c"), min_count=1, min_confidence=0.75)) == {"b>a": 1, "a>b": 0.75}


def test_cells_are_not_rebuilt_from_floats():
    cells = [bk.measure(name=name)(lambda t, name=name: getattr(t, name)) for name in ("f11", "f10", "f01", "f00")]
    rules = bk.mine_rules(
        baskets("ab*3 a*4 c*3"), min_count=1, min_confidence=0, antecedent="a", measures=[*cells, "odds_ratio"]
    )
    assert rules["f11", "f10", "f01", "f00", "odds_ratio"].rows() == [(3, 4, 0, 3, math.inf)]


def test_closedness_is_not_judged_from_floats():
    assert spelt(bk.mine_itemsets(baskets("ab c*48"), min_count=1, miner="closed")) == {"ab": 1, "c": 48}


def test_a_maximal_itemset_has_its_own_count():
    assert spelt(bk.mine_itemsets(baskets("xy xz z*2 y"), min_count=1, miner="maximal")) == {"xy": 1, "xz": 1}


@pytest.mark.parametrize("miner", ALL_FREQUENT)
def test_repeats_and_nulls_in_a_basket(miner):
    assert spelt(bk.mine_itemsets(baskets("aab a b"), min_count=1, miner=miner)) == {"a": 2, "b": 2, "ab": 1}
    found = bk.mine_itemsets([["a", None], ["a", "b"], ["b", None], [None]], min_count=1, miner=miner)
    assert (spelt(found), found["total"][0]) == ({"a": 2, "b": 2, "ab": 1}, 4)


def test_an_item_in_every_basket():
    data = baskets("ua*2 ub")
    assert [spelt(bk.mine_itemsets(data, min_count=1, miner=miner)).get("u") for miner in MINERS] == [
        3,
        3,
        3,
        None,
        None,
    ]
    rule = bk.mine_rules(data, min_count=1, antecedent="a", measures="conviction").row(0, named=True)
    assert (rule["consequent"], rule["confidence"]) == (["u"], 1)
    assert math.isnan(rule["conviction"])


@pytest.mark.parametrize("miner", ALL_FREQUENT)
def test_no_hidden_cap_on_length(miner):
    assert bk.mine_itemsets([range(12)], min_count=1, miner=miner).height == 4095


def test_several_items_on_the_right():
    assert bk.mine_rules(baskets("abc*2"), min_count=1, min_confidence=1).height == 12


def test_no_rule_survives():
    data = baskets("abc ab ac bc")
    with pytest.warns(bk.BasketryWarning, match=r"reaches a confidence of 0\.6667") as caught:
        none = bk.mine_rules(data, min_count=1, min_confidence=0.9, measures="leverage")
    assert (none.height, none.schema) == (0, bk.mine_rules(data, min_count=1, measures="leverage").schema)
    assert caught[0].filename == __file__


@pytest.mark.parametrize("miner", MINERS)
@pytest.mark.parametrize("mine", [bk.mine_itemsets, bk.mine_rules])
def test_nothing_is_frequent(mine, miner):
    with pytest.warns(bk.BasketryWarning, match=r"best item, 'a', reaches a support of 0\.5 "):
        none = mine(baskets("a b"), min_support=0.9, miner=miner)
    assert (none.height, none.schema) == (0, mine(baskets("ab"), min_count=1).schema)


def test_support_is_that_of_the_whole_rule():
    with pytest.warns(bk.BasketryWarning, match=r"\['a', 'b'\], reaches a support of 0\.25"):
        assert bk.mine_rules(baskets("ab a*3"), min_support=0.5, min_confidence=0.2).is_empty()


@pytest.mark.parametrize("miner", MINERS)
def test_rules_from_condensed_sets(miner):
    assert spelt(bk.mine_rules(baskets("ab*2 a b"), min_support=0.5, miner=miner)) == {"a>b": 2 / 3, "b>a": 2 / 3}


@pytest.mark.parametrize("dtype", [pl.Int8, pl.UInt16, pl.Int32, pl.UInt32, pl.Int64, pl.UInt64])
def test_integers_come_back_in_their_dtype(dtype):
    rules = bk.mine_rules(pl.Series([[10, 20], [20, 10]], dtype=pl.List(dtype)), min_count=1, consequent=20)
    assert (rules["antecedent"].dtype, rules["antecedent"].to_list()) == (pl.List(dtype), [[10]])


def test_a_sliced_and_chunked_series():
    series = pl.concat([pl.Series([["x"], ["a", "b"]]), pl.Series([None, ["b"], ["y"]])], rechunk=False)[1:4]
    found = bk.mine_itemsets(series, min_count=1)
    assert (spelt(found), found["total"][0]) == ({"b": 2, "a": 1, "ab": 1}, 3)


def test_one_item_allowed_on_both_sides():
    rules = bk.mine_rules(baskets("abc"), min_count=1, antecedent=["a", "b"], consequent=["b", "c"])
    assert spelt(rules).keys() == {"a>b", "a>c", "b>c", "ab>c", "a>bc"}


def test_never_bought_together():
    rules = bk.mine_rules(baskets("a*50 b*50"), min_support=0.1, negative=True)
    assert (spelt(rules), rules.columns[:3]) == ({"a>!b": 1, "b>!a": 1}, ["antecedent", "consequent", "negated"])


def test_frequencies():
    rules = bk.mine_rules(bk.Transactions.from_baskets(baskets("ab a"), frequency=[3, 1]), min_count=1)
    assert (spelt(rules)["a>b"], rules["total"][0]) == (0.75, 4)


def test_order_does_not_depend_on_the_hash_seed():
    script = "import basketry as bk; print(bk.mine_rules([set('abcd'), set('bcde'), set('ace')], min_count=1).rows())"
    environments = [os.environ | {"PYTHONHASHSEED": seed} for seed in "12"]
    first, second = (subprocess.check_output([sys.executable, "-c", script], env=one) for one in environments)
    assert first == second


@pytest.mark.parametrize(
    ("data", "arguments", "message"),
    [
        ([[1, "x"], ["1", "x"]], {"min_count": 1}, "1 and '1'"),
        (["tea,jam", "tea"], {"min_count": 1}, "tea,jam"),
        (pl.DataFrame({"id": [1], "sku": ["a"]}), {"min_count": 1}, "from_long"),
        ([["a"]], {"min_support": 5}, r"min_support=0\.05.*min_count=5"),
        ([["a"]], {"min_count": 0.05}, r"min_support=0\.05"),
        ([["a"]], {}, "forecast.*discover_rules"),
        ([["a"]], {"min_support": 0.5, "min_count": 1}, "not both"),
        ([["a"]], {"min_support": 0}, "min_count=1"),
        ([["a"]], {"min_support": math.nan}, "from 0 to 1"),
        ([["a"]], {"min_support": "0.5"}, "from 0 to 1"),
        ([["a"]], {"min_count": True}, "whole number"),
        ([["a"]], {"min_count": 1, "miner": "clsed"}, "Did you mean 'closed'"),
        ([["a"]], {"min_count": 1, "measures": ["lfit"]}, "Did you mean 'lift'"),
        ([["a"]], {"min_count": 1, "miner_options": {"x": 1}}, "has no options"),
        ([["beer"]], {"min_count": 1, "contains": "Bear"}, "Did you mean 'beer'"),
        ([["a"]], {"min_count": 1, "contains": "a", "exclude": "a"}, "both contains and exclude"),
        ([["a"]], {"min_count": 1, "time_out": 1}, "Did you mean 'timeout'"),
        ([["a"]], {"minsupport": 0.1}, "Did you mean 'min_support'"),
        ([["a"]], {"min_count": 1, "threads": 0}, "threads"),
        ([["a"]], {"min_count": 1, "timeout": -1}, "timeout"),
        ([["a"]], {"min_count": 1, "max_memory": "lots"}, "'2GB'"),
    ],
)
@pytest.mark.parametrize("mine", [bk.mine_itemsets, bk.mine_rules])
def test_bad_arguments_say_what_to_do(mine, data, arguments, message):
    with pytest.raises(bk.InputError, match=message) as caught:
        mine(data, **arguments)
    assert isinstance(caught.value, ValueError)


def test_percent_for_a_confidence():
    with pytest.raises(bk.InputError, match=r"min_confidence=0\.8"):
        bk.mine_rules([["a"]], min_count=1, min_confidence=80)


def test_excluding_what_is_not_there_is_a_warning(five_baskets):
    with pytest.warns(bk.BasketryWarning, match="Did you mean 'Beer'"):
        found = bk.mine_itemsets(five_baskets, min_count=3, exclude="Bear")
    assert found.height == 8

"""`levels`, `across` and `same` against brute force."""

import random
from itertools import combinations, product

import basketry as bk
import numpy as np
import polars as pl
import pytest
from brute import Case, subsets
from brute_discovery import Data, Row
from polars.testing import assert_frame_equal

pytestmark = pytest.mark.filterwarnings("ignore:No rule was", "ignore:No itemset was")
CATALOGUE = {"sku": list("abcdefg"), "kind": ["p", "p", "q", "r", "r", "s", None], "aisle": [*"XXXYYZ", None]}
KIND, AISLE = (dict(zip(CATALOGUE["sku"], CATALOGUE[level], strict=True)) for level in ("kind", "aisle"))
AISLE |= {f"kind={KIND[sku]}": AISLE[sku] for sku in "abcdef"} | {f"aisle={name}": name for name in "XYZ"}


def groups_of(item, levels):
    kind = [f"kind={KIND[item]}"] if KIND.get(item) and "kind" in levels else []
    is_below = AISLE[item] and not item.startswith("aisle")
    return kind + ([f"aisle={AISLE[item]}"] if is_below and "aisle" in levels else [])


def are_related(a, b, levels):
    return a in groups_of(b, levels) or b in groups_of(a, levels)


def is_allowed(antecedent, consequent, levels, mode):
    if any(are_related(a, b, levels) for a, b in combinations([*antecedent, *consequent], 2)):
        return False
    pairs = [(AISLE[a], AISLE[b]) for a, b in product(antecedent, consequent)]
    return not mode or all(a and b and (a == b) == (mode == "same") for a, b in pairs)


def shop(seed, rows):
    rng, baskets = random.Random(seed), []
    for _ in range(rows):
        basket = {sku for sku in "abcdefg" if rng.random() < 0.22}
        for causes, effects in [("ab", "de"), ("c", "f"), ("f", "a"), ("d", "e")]:
            if basket & set(causes) and rng.random() < 0.55:
                basket.add(rng.choice(effects))
        baskets.append(basket | {"b"} if {"e", "g"} <= basket else basket)
    return baskets, bk.Transactions.from_baskets(baskets, catalogue=CATALOGUE, hierarchy=["kind", "aisle"])


def extended(baskets, levels):
    return [basket.union(*(groups_of(item, levels) for item in basket)) for basket in baskets]


SETTINGS = list(product([(), ("kind",), ("aisle",), ("kind", "aisle")], [None, "across", "same"]))[1:]


@pytest.mark.parametrize(("levels", "mode"), SETTINGS)
@pytest.mark.parametrize("seed", range(3))
def test_mining_equals_brute_force(seed, levels, mode):
    baskets, tx = shop(seed, [6, 40, 150][seed])
    case, options = Case(extended(baskets, levels)), {"min_count": seed + 1, "levels": levels}
    itemsets = [one for one in case.itemsets("frequent", seed + 1) if is_allowed(one[0], (), levels, None)]
    for top_k in (None, 17):
        found = bk.mine_itemsets(tx, top_k=top_k, **options)
        assert [(tuple(items), count) for items, count in found["itemset", "count"].rows()] == [
            (tuple(items), count) for items, count in itemsets[:top_k]
        ]
    for most in (1, None):
        expected = {
            (x, y, count, case.count(x), case.count(y))
            for items, count in itemsets
            for y in subsets(items, range(1, len(items) + 1))
            if (x := tuple(item for item in items if item not in y)) and len(y) <= (most or 9)
            if count / case.count(x) >= 0.3 and is_allowed(x, y, levels, mode)
        }
        rules = bk.mine_rules(
            tx, min_confidence=0.3, max_consequent_size=most, **options, **{mode: "aisle"} if mode else {}
        )
        assert {(tuple(x), tuple(y), *counts) for x, y, *counts in rules[:, :5].rows()} == expected
        assert_frame_equal(bk.score(rules["antecedent", "consequent"], transactions=tx), rules)


def group_p(data, antecedent, target, levels):
    """The largest p-value against a rule with groups in place of items, and within each group of the target."""

    def apart(item, others):
        return [one for one in groups_of(item, levels) if not any(are_related(one, other, levels) for other in others)]

    def rows_with(items):
        return np.logical_and.reduce([np.ones(len(data.rows), bool), *(data.has[item] for item in items if item)])

    generals = list(product(*([None, *apart(item, [target]), item] for item in antecedent)))[:-1]
    p, x, y = 0.0, rows_with(antecedent), data.has[target]
    for general, within in product(generals, [None, *apart(target, antecedent)]):
        p = max(p, data.p_within(rows_with([*general, within]), x, y, target))
    return p


@pytest.mark.parametrize(("levels", "mode"), SETTINGS)
def test_discovery_equals_brute_force(levels, mode):
    baskets, tx = shop(len(levels), 900)
    by_size = mode != "same"
    rows = [Row(frozenset(items)) for items in extended(baskets, levels)]
    groups = {group for sku in CATALOGUE["sku"] for group in groups_of(sku, levels)}
    members = {group: [sku for sku in CATALOGUE["sku"] if group in groups_of(sku, levels)] for group in groups}
    data = Data(rows, by_size=by_size, members=members)
    expected = {}
    for size in (1, 2):
        space = [(x, y) for x in subsets(data.items, [size]) for y in data.items if y not in x]
        space = [(x, y) for x, y in space if is_allowed(x, [y], (), mode)]
        for x, y in space:
            if is_allowed(x, [y], levels, mode) and (rule := data.test(x, y, False, critical := 0.05 / 2 / len(space))):
                expected |= {(x, y): p} if (p := max(rule.p, group_p(data, x, y, levels))) <= critical else {}
    options = {"top_k": None, "distinct": False, "max_antecedent_size": 2, "adjust_size": by_size}
    found = bk.discover_rules(tx, levels=levels, **options, **{mode: "aisle"} if mode else {})
    assert expected
    assert {(tuple(x), y): p for x, (y,), p in found["antecedent", "consequent", "p_value"].rows()} == pytest.approx(
        expected
    )
    partners = bk.discover_rules(tx, per_item=2, levels=levels, **options, **{mode: "aisle"} if mode else {})
    pairs = found.filter(pl.col("antecedent").list.len() == 1)
    assert_frame_equal(partners, pairs.group_by("antecedent").head(2).sort("antecedent", maintain_order=True))


def test_a_product_does_not_restate_its_category():
    _, tx = shop(0, 6000)
    found = bk.discover_rules(
        tx, levels="kind", across="aisle", max_antecedent_size=1, distinct=False, adjust_size=False
    )
    rules = {(x, y) for (x,), (y,) in found["antecedent", "consequent"].rows()}
    assert ("kind=p", "kind=r") in rules
    assert not rules & set(product("a", "de"))
    assert (
        bk.explain(tx, "kind=p", "kind=r").rule["count"][0]
        == found.filter(antecedent=["kind=p"], consequent=["kind=r"])["count"][0]
    )


def test_a_group_stands_for_its_items():
    _, tx = shop(0, 50)
    assert bk.mine_itemsets(tx, min_count=1, max_size=1, exclude="aisle=X", levels="aisle")[
        "itemset"
    ].list.first().sort().to_list() == ["aisle=Y", "aisle=Z", *"defg"]
    assert set(bk.mine_rules(tx, min_count=2, min_confidence=0, consequent="kind=r")["consequent"].list.first()) == {
        "d",
        "e",
    }


def test_groups_of_one_name_under_two_parents_stay_apart(tmp_path):
    lines = {
        "id": [1, 1, 2],
        "sku": [7, 8, 7],
        "type": ["dried"] * 3,
        "aisle": ["fruit", "herbs", "fruit"],
        "paid": [1, 2, 4],
    }
    tx = bk.Transactions.from_long(lines, transaction="id", item="sku", hierarchy=["type", "aisle"], value="paid")
    found = bk.mine_itemsets(tx, min_count=1, levels="type", contains=7, measures="value")
    assert found["itemset", "value"].rows() == [(["7"], 5), (["7", "8"], 3), (["7", "type=dried (herbs)"], 3)]
    assert bk.covers(found, tx)["transaction"].to_list() == [1, 2, 1, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"across": "aisel"}, "Did you mean 'aisle'"),
        ({"across": "aisle", "same": "kind"}, "not both"),
        ({"levels": "aisle", "miner": "closed"}, "miner='frequent'"),
    ],
)
def test_bad_requests_say_what_to_change(arguments, message):
    with pytest.raises(bk.InputError, match=message):
        bk.mine_rules(shop(0, 9)[1], min_count=1, **arguments)
    with pytest.raises(bk.InputError, match="hierarchy="):
        bk.mine_rules([["a", "b"]], min_count=1, across="aisle")

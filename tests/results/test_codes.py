"""An item is its code: labels may change between extracts, and a code will do wherever an item is named."""

import random
import sqlite3
from contextlib import closing

import basketry as bk
import polars as pl
import pytest

# The same products in two weeks. In the first, two are called corn. In the second, one of those is not sold, salt is
# renamed, and a new product is called tea.
FIRST = {1: "corn", 2: "corn", 3: "salt", 4: "tea"}
SECOND = {1: "corn", 3: "sea salt", 5: "tea"}
BASKETS = [[1, 3], [1, 3], [1, 3, 4], [2, 4], [2, 4], [4]]
LATER = [[1, 3], [1], [1, 3, 5], [5]]


def lines_of(baskets, names):
    rows = [(id, id // 2, code, names[code], code % 2, 2) for id, one in enumerate(baskets) for code in one]
    lines = pl.DataFrame(rows, schema=["id", "who", "code", "name", "aisle", "paid"], orient="row")
    return lines.with_columns(day="id", store=pl.col("who") % 2)


def shop(baskets, names, **roles):
    roles = {"item": "code", "label": "name", "attributes": "store"} | roles
    return bk.Transactions.from_long(lines_of(baskets, names), transaction="id", **roles)


@pytest.fixture
def rules():
    return bk.mine_rules(shop(BASKETS, FIRST), min_count=2, antecedent=[1, 2])


def test_rules_carry_their_codes(rules):
    assert rules["antecedent", "consequent", "antecedent_code", "consequent_code"].rows() == [
        (["corn (1)"], ["salt"], [1], [3]),
        (["corn (2)"], ["tea"], [2], [4]),
    ]


@pytest.mark.parametrize("roles", [{}, {"label": None}], ids=["labelled", "bare codes"])
def test_rules_are_matched_by_code(rules, roles):
    later = shop(LATER, SECOND, **roles)
    scored = bk.score(rules, later)
    assert scored["count", "antecedent_count", "consequent_count"].rows() == [(2, 3, 2), (0, 0, 0)]
    assert scored["antecedent", "antecedent_code"].equals(rules["antecedent", "antecedent_code"])
    assert bk.covers(rules, later).rows() == [(0, 0, True), (0, 1, False), (0, 2, True)]
    assert bk.prune_redundant(rules, later)["consequent_code"].to_list() == [[3]]
    assert bk.stratify(rules.head(1), later, "store")["count"].to_list() == [1, 1]
    assert bk.explain(rules[0], later).table == {"f11": 2, "f10": 1, "f01": 0, "f00": 1}
    assert bk.explain(rules[0], later).rule["antecedent" if roles else "antecedent_code"].to_list() == [[1]]
    assert bk.recommend(rules, later)["transaction", "item", "item_code"].rows() == [(1, "salt", 3)]


def test_data_that_has_only_names_is_matched_by_those(rules):
    assert bk.score(rules, [["corn (1)", "salt"], ["tea"]])["count", "consequent_count"].rows() == [(1, 1), (0, 1)]
    with pytest.raises(bk.InputError, match=r"'corn \(1\)' is one of several items"):
        bk.score(rules, [["corn", "salt"]])
    for basket in (["corn (1)"], [1], ["1"]):
        assert bk.recommend(rules, [basket])["item"].to_list() == ["salt"]


def test_codes_that_are_numbers_in_one_extract_and_text_in_another(rules):
    lines = lines_of(LATER, SECOND).with_columns(pl.col("code").cast(pl.String).replace("5", "5A"))
    for label in ("name", None):
        later = bk.Transactions.from_long(lines, transaction="id", item="code", label=label)
        assert bk.score(rules, later)["count"].to_list() == [2, 0]
    back = bk.mine_itemsets(bk.Transactions.from_long(lines, transaction="id", item="code", label="name"), min_count=2)
    counts = dict(bk.score(back, BASKETS).select(pl.col("itemset_code").list.join(" "), "count").rows())
    assert counts == {"1": 3, "3": 3, "5A": 0, "1 3": 3}


def test_every_kind_of_pattern_survives_a_renaming():
    rng = random.Random(0)
    baskets = [rng.sample(range(1, 5), rng.randint(1, 3)) for _ in range(60)]
    roles = {"customer": "who", "time": "day", "value": "paid", "hierarchy": "aisle"}
    tx, renamed = (shop(baskets, names, **roles) for names in (FIRST, {1: "maize", 2: "corn", 3: "spice", 4: "spice"}))
    for found in [
        bk.mine_itemsets(tx, min_count=2, levels="aisle"),
        bk.mine_rules(tx, min_count=2, negative=True, levels="aisle"),
        bk.rules_from_itemsets(bk.mine_itemsets(tx, min_count=2), min_confidence=0),
        bk.mine_high_utility(tx, top_k=8),
        bk.mine_sequences(tx, min_count=2),
        bk.mine_sequential_rules(tx, min_count=2, min_confidence=0),
        bk.discover_subgroups(tx, "store", holdout=None, diverse=False),
    ]:
        assert found.height > 3
        assert bk.score(found, renamed)["count"].equals(found["count"])
        assert bk.covers(found, renamed).equals(bk.covers(found, tx))


def test_a_group_is_found_whichever_other_groups_share_its_name():
    products = {
        "item": ["figs", "basil", "cola"],
        "type": ["dried", "dried", "soda"],
        "aisle": ["fruit", "herbs", "drinks"],
    }

    def read(baskets):
        return bk.Transactions.from_baskets(baskets, catalogue=pl.DataFrame(products), hierarchy=["type", "aisle"])

    both, fruit = read([["figs", "cola"], ["basil"]]), read([["figs"], ["figs", "cola"]])
    groups = pl.DataFrame({"itemset": [["type=dried (fruit)"], ["type=dried (herbs)"], ["type=soda"]]})
    assert [bk.score(groups, tx)["count"].to_list() for tx in (both, fruit)] == [[1, 1, 1], [2, 0, 1]]
    with pytest.raises(bk.InputError, match="Several groups are called 'type=dried'"):
        bk.score(pl.DataFrame({"itemset": [["type=dried"]]}), both)


def test_a_code_will_do_in_every_argument():
    tx = shop(BASKETS * 10, FIRST, customer="who", time="day", value="paid")
    calls = [
        lambda item: bk.mine_itemsets(tx, min_count=1, contains=item),
        lambda item: bk.mine_rules(tx, min_count=1, exclude=item),
        lambda item: bk.mine_rules(tx, min_count=1, antecedent=item),
        lambda item: bk.discover_rules(tx, consequent=item, adjust_size=False),
        lambda item: bk.discover_rules(tx, known=[(item, "salt")], adjust_size=False),
        lambda item: bk.mine_sequences(tx, min_count=1, contains=item),
        lambda item: bk.mine_high_utility(tx, top_k=5, contains=item),
        lambda item: bk.explain(tx, item, 3).rule,
        lambda item: bk.select(bk.mine_rules(tx, min_count=1), contains=item),
        lambda item: bk.support_from_closed(bk.mine_itemsets(tx, min_count=1, miner="closed"), [[item]]),
        lambda item: bk.Recommender(tx).recommend([[item]]),
        lambda item: tx.count([[item]]),
        lambda item: tx.matching(item),
    ]
    for call in calls:
        expected = call("corn (1)")
        assert len(expected)
        assert call(1).equals(expected)
        assert call("1").equals(expected)


def test_the_code_of_an_item_that_was_filtered_out_is_no_mistake():
    early = shop(BASKETS, FIRST).filter("store = 0").filter(pl.lit(pl.Series([True, True, False, False])))
    assert bk.mine_itemsets(early, min_count=1, exclude=2).height == 3


def test_a_name_that_several_items_share_is_refused():
    tx = shop(BASKETS, FIRST)
    with pytest.raises(bk.InputError, match=r"'corn' is not a whole label.*'corn \(1\)', 'corn \(2\)'"):
        bk.score(pl.DataFrame({"itemset": [["corn"]]}), tx)


def test_suggestions_put_common_items_first():
    tx = bk.Transactions.from_baskets([["milk 1"], ["milk 2"], ["milk 2"], ["milk 3"]])
    with pytest.raises(bk.InputError, match="Did you mean 'milk 2'"):
        bk.mine_itemsets(tx, min_count=1, contains="milk")


def test_edited_rules_keep_their_meaning_or_are_refused(rules):
    later = shop(LATER, SECOND)
    by_hand = pl.DataFrame({"antecedent": [["tea"]], "consequent": [["corn"]]})
    assert bk.score(pl.concat([rules, by_hand], how="diagonal"), later)["count"].to_list() == [2, 0, 1]
    with_unknown = pl.concat([rules, by_hand, by_hand.with_columns(consequent=["gin"])], how="diagonal")
    assert bk.score(with_unknown[2:], later)["count"].to_list() == [1, 0]
    assert bk.score(by_hand.with_columns(antecedent_code=pl.lit("mine")), later)["count"].to_list() == [1]
    with pytest.raises(bk.InputError, match=r"give 'salt' the code 1, which is that of 'corn \(1\)'"):
        bk.score(rules.with_columns(antecedent="consequent", consequent="antecedent"), shop(BASKETS, FIRST))
    with pytest.raises(bk.InputError, match="drop the codes"):
        bk.score(rules.with_columns(pl.col("antecedent").list.concat(pl.lit("gin"))), later)


def test_a_database_lists_the_codes_beside_the_items(rules, tmp_path):
    bk.save(rules, tmp_path / "rules.sqlite")
    with closing(sqlite3.connect(tmp_path / "rules.sqlite")) as database:
        found = database.execute("SELECT item, code FROM rule_items WHERE rule_id = 1").fetchall()
    assert found == [("corn (1)", 1), ("salt", 3)]


def recoded(codes, **roles):
    lines = lines_of(BASKETS * 5, FIRST).with_columns(pl.col("code").replace_strict(codes))
    return bk.Transactions.from_long(lines, transaction="id", **{"item": "code", "label": "name"} | roles)


@pytest.mark.parametrize("label", ["name", None])
def test_with_merge_case_each_extract_may_prefer_another_case(label):
    lower, upper = {1: "1a", 2: "2", 3: "3a", 4: "4"}, {1: "1A", 2: "2", 3: "3A", 4: "4"}
    early, later = (recoded(codes, label=label, merge_case=True) for codes in (lower, upper))
    rule = bk.mine_rules(early, min_count=2, antecedent="1a", consequent="3a")
    assert bk.score(rule, later)["count"].to_list() == [15]
    assert bk.score(rule, later)["antecedent"].equals(rule["antecedent"])
    assert bk.covers(rule, later).height == 15
    later_lines = lines_of(BASKETS * 5, FIRST).with_columns(pl.col("code").replace_strict(upper))
    with bk.scan(later_lines, transaction="id", item="code", label=label, merge_case=True) as scanned:
        assert bk.score(rule, scanned)["count"].to_list() == [15]
    if label is None:
        assert bk.score(rule, recoded(upper, label=None, merge_case=False))["count"].to_list() == [0]
    lines = {"id": [1], "code": ["1A"], "name": ["corn"]}
    basket = bk.Transactions.from_long(lines, transaction="id", item="code", label=label, merge_case=True)
    for offers in (bk.recommend(rule, basket), bk.Recommender(early).recommend(basket, n=1)):
        assert offers["item"].to_list() == ["salt" if label else "3a"]


@pytest.mark.parametrize("label", ["name", None])
def test_codes_that_lost_their_leading_zeros_are_refused(label):
    padded, bare = {1: "01", 2: "02", 3: "30", 4: "40"}, {1: 1, 2: 2, 3: 30, 4: 40}
    with pytest.raises(bk.InputError, match=r"'corn \(01\)' the code '01', but this data has it as '1'"):
        bk.score(bk.mine_rules(recoded(padded), min_count=2), recoded(bare, label=label))
    with pytest.raises(bk.InputError, match="the code '1', but this data has it as '01'"):
        bk.covers(bk.mine_rules(recoded(bare), min_count=2), recoded(padded, label=label))


def test_the_same_names_with_none_of_the_codes_get_a_warning(rules):
    with pytest.warns(bk.BasketryWarning, match="none of their codes"):
        assert bk.score(rules, recoded({1: 11, 2: 12, 3: 13, 4: 14}))["count"].to_list() == [0, 0]


def test_select_takes_a_number_as_a_code_and_knows_every_label_of_a_code():
    itemsets = bk.mine_itemsets(shop(BASKETS, FIRST | {4: "3"}), min_count=1, max_size=1)
    assert bk.select(itemsets, contains=3)["itemset"].to_list() == [["salt"]]
    assert bk.select(itemsets, contains="3")["itemset"].to_list() == [["3"]]
    both = pl.concat([itemsets, bk.mine_itemsets(shop(LATER, SECOND), min_count=1, max_size=1)])
    for label in ("salt", "sea salt"):
        assert bk.select(both, contains=label)["itemset"].to_list() == [[label]]


def test_score_keeps_a_users_text_under_the_name_of_a_measure(rules):
    scored = bk.score(rules.with_columns(coverage=pl.lit("north")), shop(BASKETS, FIRST))
    assert scored["coverage"].to_list() == ["north", "north"]

import random
from fractions import Fraction

import basketry as bk
import polars as pl
import pytest


def rules_of(*rows):
    """Rules from (antecedent, consequent, count, antecedent_count, consequent_count), in 100 transactions."""
    names = ["antecedent", "consequent", "count", "antecedent_count", "consequent_count"]
    return pl.DataFrame([(list(x), list(y), *counts) for x, y, *counts in rows], names, orient="row").with_columns(
        total=100
    )


def brute_force(rules, baskets, n, rank_by, sign):
    """Every rule against every basket."""
    useful = [
        rule
        for rule in rules.iter_rows(named=True)
        if not rule["negated"]
        and Fraction(rule["count"], rule["antecedent_count"]) > Fraction(rule["consequent_count"], rule["total"])
    ]
    useful.sort(key=lambda rule: (sign * rule[rank_by], -rule["count"], len(rule["antecedent"])))
    rows = []
    for position, basket in enumerate(baskets):
        offers = {}
        for rule in useful:
            if set(rule["antecedent"]) <= set(basket):
                for item in sorted(set(rule["consequent"]) - set(basket)):
                    offers.setdefault(item, rule)
        for rank, (item, rule) in enumerate(list(offers.items())[:n], 1):
            reason = [rule[name] for name in ("antecedent", "consequent", "count", "confidence", "lift")]
            rows.append((position, rank, item, rule[rank_by], *reason))
    return rows


@pytest.mark.parametrize("seed", range(24))
def test_equals_brute_force(seed):
    dice = random.Random(seed)
    items = list(range(-3, 9)) if seed % 2 else list("abcdefghijkl")
    history = [dice.sample(items[:9], dice.randint(0, 5)) for _ in range(50)]
    rules = bk.mine_rules(history, min_count=2, min_confidence=0.2, negative=True, measures=["fisher_p", "leverage"])
    rules = rules.sample(fraction=0.7, shuffle=True, seed=seed)
    baskets = [dice.choices(items, k=dice.randint(0, 7)) for _ in range(2100 if seed < 2 else 60)]
    rank_by, sign = dice.choice([("confidence", -1), ("lift", -1), ("leverage", -1), ("fisher_p", 1)])
    n = dice.choice([1, 2, 5, 10**30])
    expected = brute_force(rules, baskets, n, rank_by, sign)
    assert expected
    assert bk.recommend(rules, baskets, n, rank_by, threads=1 + seed % 3).rows() == expected


def test_an_unseen_item_is_ignored_and_a_held_one_is_not_offered():
    assert bk.recommend(rules_of(("a", "b", 9, 10, 20), ("a", "c", 5, 10, 20)), [list("abq")])["item"].to_list() == [
        "c"
    ]


def test_negated_and_misleading_rules_offer_nothing():
    rules = rules_of(("a", "b", 9, 10, 90), ("a", "c", 8, 10, 95), ("a", "d", 9, 10, 20), ("a", "e", 1, 10, 2))
    rules = rules.with_columns(negated=pl.Series([False, False, True, False]))
    assert bk.recommend(rules, [["a"]])["item", "score"].rows() == [("e", 0.1)]
    with pytest.warns(bk.BasketryWarning, match="no rule that has a lift above 1"):
        nothing = bk.recommend(rules.head(3), [["a"]])
    assert nothing.is_empty()
    assert nothing.schema == bk.recommend(rules, [["a"]]).schema == bk.recommend(rules, []).schema


def test_transactions_are_reported_by_their_ids():
    lines = pl.DataFrame({"receipt": ["007", "008", "008"], "product": ["z", " a ", "q"]})
    tx = bk.Transactions.from_long(lines, transaction="receipt", item="product")
    assert bk.recommend(rules_of(("a", "b", 9, 10, 20)), tx)["transaction", "item"].rows() == [("008", "b")]


def test_ranks_by_any_column_or_measure_with_undefined_scores_last():
    rules = rules_of(("a", "b", 9, 10, 60), ("a", "c", 5, 10, 5), ("a", "d", 4, 10, 5))
    rules = rules.with_columns(margin=pl.Series([float("nan"), 1, 2]), adjusted_p_value=pl.Series([0.2, 0.1, 0.3]))

    def order(rank_by):
        return "".join(bk.recommend(rules, [["a"]], rank_by=rank_by)["item"])

    assert [order("confidence"), order("lift"), order("margin"), order("adjusted_p_value")] == [
        "bcd",
        "cdb",
        "dcb",
        "cbd",
    ]
    assert order(lambda t: t.f10) == "dcb"


def test_a_table_binned_at_other_edges_is_refused():
    rules = rules_of((["age=(30, inf)"], ["pet=cat"], 9, 10, 20))
    people = {"age": [20, 50]}
    assert bk.recommend(rules, bk.Transactions.from_table(people, bins=[30]))["transaction"].to_list() == [1]
    with pytest.raises(bk.InputError, match="binned at 40"):
        bk.recommend(rules, bk.Transactions.from_table(people, bins=[40]))


def test_mistakes_are_named():
    rules = rules_of(("a", "b", 9, 10, 20))
    for arguments, message in [
        ((rules, [[1]]), "rules' items are String"),
        ((rules, ["a", "b"]), "list of items"),
        ((rules, [["a"]], 0), "n must be"),
        ((rules, [["a"]], 5, "lfit"), "Did you mean 'lift'"),
        ((rules.drop("count"), [["a"]]), "no column 'count'"),
        ((bk.mine_itemsets([["a"]], min_count=1), [["a"]]), "takes rules"),
    ]:
        with pytest.raises(bk.InputError, match=message):
            bk.recommend(*arguments)
    with pytest.warns(bk.BasketryWarning, match="No basket has any item of the rules"):
        bk.recommend(rules, [["A"]])

import math
import random

import basketry as bk
import judging
import polars as pl
import pytest
from judging import CELLS, arules_data, cells_of, generalisations, random_case, reference


def by_rule(rules):
    return {("|".join(row["antecedent"]), "|".join(row["consequent"])): row for row in rules.iter_rows(named=True)}


def check(rows, source, rules):
    scored = bk.score(rules, ["productivity_p", "productivity_log_p", "improvement"], source)
    improving = []
    for given, row in zip(rules.rows(), scored.iter_rows(named=True), strict=True):
        tables = generalisations(rows, *given)
        p, gain = max(judging.fisher_p(*cells) for cells in tables.values()), judging.improvement(tables)
        assert cells_of(row) == tables[()]
        assert row["productivity_p"] == pytest.approx(float(p), rel=1e-9, abs=0)
        assert row["productivity_log_p"] == pytest.approx(math.log(p), rel=1e-9, abs=1e-12)
        assert row["improvement"] == pytest.approx(math.nan if gain is None else float(gain), abs=1e-15, nan_ok=True)
        improving += [given] * (gain is not None and gain > 0)
    assert bk.prune_redundant(rules, source).rows() == improving
    return improving


@pytest.mark.parametrize("seed", range(12))
def test_equal_to_brute_force(seed):
    rows, tx, rules = random_case(seed)
    check(rows, judging.OnlyCounts(tx) if seed % 3 == 0 else tx, rules)


@pytest.mark.parametrize("seed", range(6))
def test_long_antecedents_that_are_productive(seed):
    """Every item is needed, so that no shortcut settles the rule, and some shorter antecedents do well too."""
    chance, size = random.Random(seed), 8
    whole, outcome = set(range(size)), {size}
    rows = [(whole | outcome, 30), (whole, 2), *((whole - {gap}, chance.randint(1, 6)) for gap in whole)]
    for _ in range(25):
        items = {item for item in whole if chance.random() < 0.5}
        rows.append((items | outcome, chance.randint(1, 9)) if chance.random() < 0.7 else (items, 1))
    tx = bk.Transactions.from_baskets([sorted(items) for items, _ in rows], frequency=[count for _, count in rows])
    given = [(list(range(length)), [size], negated) for length in (6, 7, 8) for negated in (False, True)]
    assert check(rows, tx, pl.DataFrame(given, schema=["antecedent", "consequent", "negated"], orient="row"))


def test_forty_items_do_not_cost_two_to_the_forty():
    whole = list(range(40))
    baskets = [[*whole, 99]] * 20 + [[item for item in whole if item != gap] for gap in whole] * 3
    rule = pl.DataFrame({"antecedent": [whole], "consequent": [[99]]})
    scored = bk.score(rule, ["productivity_p", "improvement"], baskets, timeout=10)
    assert scored.row(0)[-2:] == pytest.approx((1 / math.comb(23, 3), 3 / 23))


def test_groceries(shared):
    tx, expected = arules_data(shared, "groceries"), reference(shared, "groceries_rules.csv")
    rules = bk.mine_rules(tx, min_support=0.005, min_confidence=0.3, max_consequent_size=1, measures="improvement")
    found = by_rule(rules)
    assert len(found) == len(expected) == 482
    for row in expected:
        ours = found[row["antecedent"], row["consequent"]]
        assert cells_of(ours) == tuple(int(row[name]) for name in CELLS)
        assert ours["improvement"] == pytest.approx(float(row["improvement"]), abs=1e-14)
    kept = {(row["antecedent"], row["consequent"]) for row in expected if float(row["improvement"]) > 0}
    assert by_rule(bk.prune_redundant(rules, tx)).keys() == kept


def test_income(shared):
    names, expected = ["productivity_p", "productivity_log_p"], reference(shared, "income_productivity.csv")
    tx = arules_data(shared, "income")
    found = by_rule(bk.mine_rules(tx, min_support=0.2, min_confidence=0.8, max_consequent_size=1, measures=names))
    assert len(found) == len(expected) == 713
    for row in expected:
        ours = found[row["antecedent"], row["consequent"]]
        assert ours["productivity_p"] == pytest.approx(float(row["productivity_p"]), rel=1e-9, abs=1e-300)
        assert ours["productivity_log_p"] == pytest.approx(float(row["productivity_log_p"]), rel=1e-9, abs=1e-12)


def test_pruning_drops_a_tie_and_keeps_the_columns():
    baskets = [list("abz")] * 2 + [list("az")] * 2 + [["c"]]
    rules = pl.concat([judging.rule("a|b", "z"), judging.rule("a", "z"), judging.rule("unseen", "z")])
    assert bk.prune_redundant(rules.with_columns(note=pl.int_range(3)), baskets).rows() == [(["a"], ["z"], 1)]


def test_passes_do_not_grow_with_the_rules():
    _, tx, rules = random_case(0, longest=4, rules=300)
    source = judging.OnlyCounts(tx)
    bk.score(rules, ["productivity_p", "productivity_log_p"], source)
    assert source.passes <= 4 + 4

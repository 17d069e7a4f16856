import math

import basketry as bk
import polars as pl
import pytest
from judging import CountsByAttribute, OnlyCounts, cells_of, random_case, rule, table
from polars.testing import assert_frame_equal

OLD = [["a", "b"]] * 30 + [["a"]] * 5 + [["b"]] * 5 + [["c"]] * 40
NEW = [["a", "b"]] + [["a"]] * 3 + [["b"]] * 2 + [["c"]] * 4


def test_recounts_equal_brute_force():
    _, _, rules = random_case(1)
    rows, tx, _ = random_case(2, items=6)
    for source in (tx, OnlyCounts(tx)):
        scored = bk.score(rules, transactions=source)
        assert scored.columns[:4] == ["antecedent", "consequent", "negated", "count"]
        assert list(map(cells_of, scored.iter_rows(named=True))) == [table(rows, *given) for given in rules.rows()]
    assert source.passes == 1


def test_columns_stay_while_no_count_changes():
    baskets = [["tea", "jam"]] * 30 + [["gin"]] * 30
    found = bk.discover_rules(baskets).with_columns(note=pl.lit("mine"))
    assert bk.score(found, "improvement", baskets).drop("improvement").equals(found)
    assert not {"p_value", "note"} & set(bk.score(found, "improvement", baskets[1:]).columns)


def test_no_column_is_left_stale():
    interval = bk.get_measure("odds_ratio_interval").with_parameters(level=0.5)
    rules = bk.discover_rules(OLD, rank_by="leverage", measures=["odds_ratio", "improvement", interval]).with_columns(
        mine=1
    )
    scored = bk.score(rules, "cosine", NEW).filter(pl.col("antecedent") == ["a"])
    assert scored.drop("antecedent", "consequent").row(0, named=True) == pytest.approx(
        {"count": 1, "antecedent_count": 4, "consequent_count": 3}
        | {"total": 10, "support": 0.1, "confidence": 0.25, "lift": 5 / 6, "leverage": -0.02, "odds_ratio": 2 / 3}
        # Of the 8 baskets with one item besides b, 4 have a and 1 has b.
        | {"expected_count": 0.5, "adjusted_lift": 2, "adjusted_leverage": 0.05}
        | {"improvement": -0.05, "cosine": 12**-0.5}
    )


def test_the_same_data_gives_the_same_frame(five_baskets):
    rules = bk.mine_rules(five_baskets, min_count=1, negative=True, measures=["phi", "productivity_p"])
    itemsets = bk.mine_itemsets(five_baskets, min_count=1, measures="lift")
    for patterns in (rules, itemsets, rules.clear(), itemsets.clear()):
        assert_frame_equal(bk.score(patterns, transactions=five_baskets), patterns, check_exact=True)


def test_an_item_that_the_data_lacks():
    scored = bk.score(pl.concat([rule("a|q", "b"), rule("a", "b")]), "improvement", NEW)
    assert scored["antecedent_count", "consequent_count"].rows() == [(0, 3), (4, 3)]
    assert math.isnan(scored["confidence"][0])
    assert scored["improvement"].to_list() == [None, pytest.approx(-0.05)]


def test_other_bins_are_an_error():
    mined = bk.Transactions.from_table({"age": [20, 40, 40], "pet": ["cat", "dog", "dog"]}, bins={"age": [30]})
    other = bk.Transactions.from_table({"age": [20, 40, 40], "pet": ["cat", "dog", "dog"]}, bins={"age": [35]})
    rules = bk.mine_rules(mined, min_count=1)
    for call in (
        lambda: bk.score(rules, transactions=other),
        lambda: bk.prune_redundant(rules, other),
        lambda: bk.simpson(rules, other),
        lambda: bk.explain(other, "age=(30, inf)", "pet=dog"),
    ):
        with pytest.raises(bk.InputError, match=r"bins=mined\.bins"):
            call()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"count": pl.lit("3")}, "must contain counts"),
        ({"count": pl.lit(None, pl.Int64)}, "null in 'count'"),
        ({"count": 1.5}, "not a whole number"),
        ({"count": math.nan}, "not a whole number"),
        ({"total": -1}, "not a whole number"),
        ({"count": 36}, "above the count of one of its sides"),
        ({"total": 39}, "more transactions with either side"),
    ],
)
def test_impossible_counts(change, message):
    with pytest.raises(bk.InputError, match=message):
        bk.score(bk.mine_rules(OLD, min_count=9).with_columns(**change), "phi")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"antecedent": pl.lit("a")}, "must contain lists"),
        ({"antecedent": pl.lit(None, pl.List(pl.String))}, "no item in 'antecedent'"),
        ({"consequent": pl.lit([], pl.List(pl.String))}, "no item in 'consequent'"),
        ({"antecedent": pl.lit(["a", None])}, "null item"),
        ({"antecedent": pl.lit([1])}, "Cast one of them"),
        ({"antecedent": pl.lit([1]), "consequent": pl.lit([2])}, "the data's items are String"),
        ({"antecedent": pl.lit(["a", "b"])}, "both sides"),
        ({"consequent": pl.lit(["c", "a"])}, "both sides"),
        ({"negated": 1}, "must be Boolean"),
        ({"negated": pl.lit(None, pl.Boolean)}, "null in 'negated'"),
    ],
)
def test_malformed_items(change, message):
    with pytest.raises(bk.InputError, match=message):
        bk.score(rule("a", "b").with_columns(**change), transactions=NEW)


def test_wrong_measures():
    rules, itemsets = bk.mine_rules(OLD, min_count=9), bk.mine_itemsets(OLD, min_count=9)
    for patterns, name, message in [
        (rules, "kulczinsky", "Did you mean 'kulczynski'"),
        (rules, "cross_support", "a measure of itemsets"),
        (itemsets, "conviction", "a measure of rules"),
        (rules, "productivity_p", "pass transactions="),
        (rule("a", "b"), "phi", "Pass transactions="),
    ]:
        with pytest.raises(bk.InputError, match=message):
            bk.score(patterns, name)


PEOPLE = pl.DataFrame(
    [
        ("f", "yes", "high", "cat", 6),
        ("f", "yes", "low", None, 2),
        ("f", "yes", None, "cat", 30),
        ("f", "no", "high", "dog", 3),
        ("f", "no", "low", "cat", 5),
        ("m", "yes", "high", None, 4),
        ("m", "yes", "low", "dog", 1),
        ("m", "no", "high", "cat", 2),
        ("m", "no", "low", "dog", 7),
        ("m", "no", None, "dog", 1),
    ],
    schema=["sex", "degree", "income", "pet", "n"],
    orient="row",
)


def people(frame=PEOPLE):
    return bk.Transactions.from_table(frame, frequency="n")


@pytest.mark.parametrize("wrap", [lambda tx: tx, CountsByAttribute])
def test_a_missing_income_is_not_a_low_one(wrap):
    source, known = wrap(people()), people(PEOPLE.drop_nulls("income"))
    high = rule("degree=yes", "income=high")
    rules = pl.concat([high, rule("income=high", "degree=yes"), rule("sex=f", "income=high|pet=cat"), high])
    scored = bk.score(rules, "improvement", source)
    tables = [(10, 3, 5, 12), (10, 5, 33, 13), (6, 8, 2, 8), (10, 3, 5, 12)]
    assert list(map(cells_of, scored.iter_rows(named=True))) == tables
    assert scored["improvement"][0] == pytest.approx(10 / 13 - 15 / 30)
    assert cells_of(bk.score(high, (), source, missing="keep").row(0, named=True)) == (10, 33, 5, 13)
    assert [bk.prune_redundant(high, source, missing=way).height for way in ("auto", "keep")] == [1, 0]
    for function in (bk.stratify, bk.simpson):
        assert_frame_equal(function(high, source, by="sex"), function(high, known, by="sex"))
        assert function(rules, source, by="sex")["consequent"].list.len().rle().len() == 3
    explanation = bk.explain(source, "degree=yes", "income=high")
    assert (tuple(explanation.table.values()), explanation.left_out) == (tables[0], 31)
    assert bk.contingency(source, ["degree=yes", "income=high"])["observed"].to_list() == list(tables[0])


def test_mined_rules_keep_their_counts_on_their_own_data():
    tx = people()
    with pytest.warns(bk.BasketryWarning, match="Left out 31"):
        targeted = bk.mine_rules(tx, min_count=2, min_confidence=0.1, consequent="income", measures="improvement")
    plain = bk.mine_rules(tx, min_count=2, min_confidence=0.1, measures="improvement")
    for rules in (targeted, plain, pl.concat([plain, targeted]).reverse()):
        assert_frame_equal(bk.score(rules, transactions=tx), rules)
        assert_frame_equal(bk.prune_redundant(rules, tx), rules.filter(pl.col("improvement") > 0))
    assert bk.score(plain, transactions=tx, missing="drop")["total"].min() < tx.total


def test_a_value_that_new_data_lacks_still_has_its_column():
    high = rule("degree=yes", "income=high")
    without_high, unlabelled = (
        PEOPLE.filter(pl.col("income").ne_missing("high")),
        PEOPLE.filter(pl.col("income").is_null()),
    )
    assert cells_of(bk.score(high, (), people(without_high)).row(0, named=True)) == (0, 3, 0, 12)
    assert cells_of(bk.score(high, "productivity_p", people(unlabelled)).row(0, named=True)) == (0, 0, 0, 0)
    assert bk.simpson(high, people(unlabelled), by="sex")["verdict"].to_list() == ["uninformative"]
    with pytest.raises(bk.InputError, match="'auto', 'drop' or 'keep'"):
        bk.score(high, (), people(), missing="skip")

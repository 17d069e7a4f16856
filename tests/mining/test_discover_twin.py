"""`discover_rules` against brute force, and against answers that were computed elsewhere."""

import math
import random
from fractions import Fraction

import basketry as bk
import numpy as np
import polars as pl
import pytest
from basketry import _core
from brute import fisher_p, rule_rows, subsets
from brute_discovery import Data, Row, best, margins_of, random_baskets, random_table
from judging import reference
from polars.testing import assert_frame_equal

pytestmark = pytest.mark.filterwarnings("ignore:No rule was discovered", "ignore:Left out")
EARLIER = {"adjust_size": False, "distinct": False, "rank_by": "leverage"}


@bk.measure
def net_hits(t):
    """A plugin's measure that prunes."""
    return 2 * t.f11 - t.f10


@bk.measure(direction="lower")
def misses(t):
    return t.f10


@bk.measure
def odd_hits(t):
    """Neither rises nor falls with hits."""
    return t.f11 % 7


@bk.measure
def place_by_count(t):
    """Depends on the other rules."""
    return t.f11.rank("dense")


@bk.measure(needs_data=True)
def length(rules):
    return pl.col("antecedent").list.len()


SCORES = [
    ("adjusted_leverage", lambda r: (r.count - r.expected) / r.n),
    ("adjusted_lift", lambda r: r.count / r.expected),
    ("leverage", lambda r: Fraction(r.count * r.n - r.x * r.y, r.n**2)),
    ("lift", lambda r: Fraction(r.count * r.n, r.x * r.y)),
    ("confidence", lambda r: Fraction(r.count, r.x)),
    ("fisher_p", lambda r: -(fisher_p(r.count, r.x, r.y, r.n) ** (1 / r.effect))),
    ("jaccard", lambda r: Fraction(r.count, r.x + r.y - r.count)),
    ("kulczynski", lambda r: (r.count / r.x + r.count / r.y) / 2),
    ("coverage", lambda r: Fraction(r.x, r.n)),
    (net_hits, lambda r: 3 * r.count - r.x),
    (misses, lambda r: r.count - r.x),
    (odd_hits, lambda r: r.count % 7),
    (place_by_count, lambda r: r.count),
    (length, lambda r: len(r.antecedent)),
    ("excess_value", lambda r: (r.count - r.expected) * r.value),
]


def approx(values):
    return pytest.approx(list(map(float, values)), rel=1e-8, abs=0)


def assert_same(found, rules):
    assert rule_rows(found) == [rule.row for rule in rules]
    assert found["total"].to_list() == [rule.n for rule in rules]
    assert found["p_value"].to_list() == approx(rule.p for rule in rules)
    assert found["expected_count"].to_list() == approx(rule.expected for rule in rules)
    assert found["adjusted_lift"].to_list() == approx(rule.count / rule.expected for rule in rules)
    assert found["adjusted_leverage"].to_list() == approx((rule.count - rule.expected) / rule.n for rule in rules)
    if "excess_value" in found.columns:
        assert found["excess_value"].to_list() == approx((rule.count - rule.expected) * rule.value for rule in rules)
    if "customers" in found.columns:
        assert found["customers"].to_list() == [rule.customers for rule in rules]


def check(tx, adjusting, data, rng, monkeypatch):
    left, right = (rng.choice([None, None, rng.sample(data.items, size)]) for size in (5, rng.randint(2, 3)))
    alpha, longest, negative = rng.choice([0.05, 0.9]), rng.choice([1, 2, 3, 4, 4]), rng.choice([False, True, "only"])
    # One column named as the consequent would also take its empty rows from the other items' counts.
    right = None if right and len({str(item)[0] for item in right}) == 1 else right
    if data.items != data.labels:
        left, right = left or data.items, right or data.items
    rules = data.accepted(alpha, longest, left or data.items, right or data.items, negative)
    sides = {"antecedent": left, "consequent": right, "max_antecedent_size": longest}
    for rank_by, score in SCORES if "value" in tx.carries else SCORES[:-1]:
        monkeypatch.setenv("BASKETRY_KERNEL", rng.choice(_core.kernels()))
        cut = {"distinct": rng.random() < 0.5, "top_k": rng.choice([None, 1, 3, 10])}
        min_count, min_confidence, least_lift = rng.choice([1, 1, 40]), rng.choice([0, 0, 0.7]), rng.choice([0, 0, 1.3])
        contains = rng.sample(data.items, rng.choice([0, 0, 1, 2]))
        passing = [
            rule
            for rule in rules
            if rule.count >= min_count
            and rule.count / rule.x >= min_confidence
            and rule.count * rule.n / (rule.x * rule.y) >= least_lift
            and set(contains) <= {*rule.antecedent, rule.consequent}
        ]
        filters = {"min_count": min_count, "min_confidence": min_confidence, "min": {"lift": least_lift}}
        found = bk.discover_rules(
            tx, rank_by=rank_by, alpha=alpha, negative=negative, contains=contains, threads=rng.choice([1, 3]),
            **adjusting, **sides, **cut, **filters,
        )  # fmt: skip
        expected = best(passing, score, **cut)
        assert_same(found, expected)
        assert found["adjusted_p_value"].to_list() == approx(rule.p * rule.correction for rule in expected)
        if rng.random() < 0.2:
            per_item = rng.choice([1, 2, 10])
            found = bk.discover_rules(
                tx, per_item=per_item, rank_by=rank_by, alpha=alpha, negative=negative, contains=contains,
                **adjusting, **sides, **cut, **filters,
            )  # fmt: skip
            assert_same(found, best_of_each(passing, score, data.items, per_item))


def best_of_each(rules, score, items, per_item):
    of_items = ([rule for rule in rules if rule.antecedent == (item,)] for item in sorted(items))
    return [rule for own in of_items for rule in best(own, score, distinct=False, top_k=per_item)]


@pytest.mark.parametrize("seed", range(40))
def test_baskets_equal_brute_force(seed, monkeypatch):
    check(*random_baskets(seed, [30, 130, 500, 900, 1100][seed % 5]), random.Random(seed), monkeypatch)


@pytest.mark.parametrize("seed", range(6))
def test_tables_with_nulls_equal_brute_force(seed, monkeypatch):
    check(*random_table(seed, 300), random.Random(seed), monkeypatch)


@pytest.mark.parametrize("seed", range(3))
def test_the_partners_of_rare_items_equal_brute_force(seed):
    # With so many empty baskets no item gets a bitmap, and pairs are counted from the lists of their rows.
    rng = random.Random(seed)
    baskets = [{item for item in "abcde" if rng.random() < 0.3} for _ in range(45)]
    baskets = [basket | {"b"} if "a" in basket else basket for basket in baskets] + [set()] * 16_000
    customers = [rng.choice([None, rng.randrange(30), rng.randrange(3000)]) for _ in baskets]
    data = Data(
        [Row(frozenset(basket), None, who) for basket, who in zip(baskets, customers, strict=True)], by_size=False
    )
    tx = bk.Transactions.from_baskets(baskets, customer=customers)
    rules = data.accepted(0.05, 1, data.items, data.items, False)
    for rank_by, score in [SCORES[0], ("customers", lambda r: (r.customers, r.count - r.expected))]:
        found = bk.discover_rules(tx, per_item=2, rank_by=rank_by, max_antecedent_size=1, adjust_size=False)
        ranks = {value: place for place, value in enumerate(sorted(map(score, rules)))}
        assert found.height > 5
        assert_same(found, best_of_each(rules, lambda r: ranks[score(r)], data.items, 2))  # noqa: B023


def test_more_items_than_a_vector_holds():
    tx, adjusting, data = random_baskets(101, 600, items=19)
    rules = data.accepted(0.9, 2, data.items, data.items, True)
    options = {"antecedent": data.items, "consequent": data.items, "max_antecedent_size": 2, **adjusting}
    found = bk.discover_rules(tx, top_k=None, alpha=0.9, negative=True, distinct=False, **options)
    assert_same(found, best(rules, SCORES[0][1], distinct=False, top_k=None))
    assert found["antecedent"].list.len().max() == 2


@pytest.mark.parametrize("size", [2, 3, 4])
def test_parity_makes_long_rules_that_no_shorter_one_hints_at(size):
    rng = random.Random(size)
    rows = [{item for item in "abcdef" if rng.random() < 0.6} for _ in range(900)]
    rows = [row | {"y"} if len(row & set("abcd"[:size])) % 2 else row for row in rows]
    data = Data([Row(frozenset(row)) for row in rows], by_size=True)
    found = bk.discover_rules(rows, top_k=None, negative=True, distinct=False)
    expected = data.accepted(0.05, 4, data.items, data.items, True)
    assert sorted(rule_rows(found)) == sorted(rule.row for rule in expected)
    assert found["antecedent"].list.len().max() == size


@pytest.mark.parametrize("seed", [0, 2, 5, 7])
def test_a_holdout_reports_its_own_counts_and_holm(seed):
    tx, adjusting, data = random_baskets(seed, 1000)
    options = {"top_k": None, "max_antecedent_size": 2, "negative": True, "distinct": False}
    found = bk.discover_rules(
        tx, holdout=0.4, seed=3, antecedent=data.items, consequent=data.items, **options, **adjusting
    )

    def as_data(part):
        # Each receipt is spelt out once for each time that it occurred.
        ends = np.cumsum(pl.concat(tx.batches(bk.Control()))["frequency"].to_numpy())
        ids = part.ids_of(pl.int_range(part.attributes.height, dtype=pl.UInt32, eager=True))
        times = pl.concat(part.batches(bk.Control()))["frequency"]
        rows = [data.rows[ends[id] - 1] for id, repeats in zip(ids, times, strict=True) for _ in range(repeats)]
        return Data(rows, by_size=data.by_size)

    rest, held = map(as_data, tx.split_keeping_ids(0.4, 3, bk.Control()))
    assert len(rest.rows) + len(held.rows) == tx.total
    assert {row.customer for row in rest.rows} & {row.customer for row in held.rows} <= {None}
    assert len(held.rows) == pytest.approx(0.4 * tx.total, rel=0.25)
    sides = [(items, item) for items in subsets(data.items, [1, 2]) for item in data.items if item not in items]
    space = [(*rule, negated) for rule in sides for negated in (False, True)]
    # The searched part is half as large again, and so must be a candidate's count and its ln p.
    candidates = filter(None, (rest.test(*rule, (0.05 / len(space)) ** 1.5) for rule in space))
    tested = sorted(
        (held.test(rule.antecedent, rule.consequent, rule.negated) for rule in candidates if rule.count >= 8),
        key=lambda rule: rule.p,
    )
    stop = next((at for at, rule in enumerate(tested) if rule.p > 0.05 / (len(tested) - at)), len(tested))
    assert stop > 0
    assert_same(found.sort("antecedent", "consequent", "negated"), sorted(tested[:stop], key=lambda rule: rule.row))
    assert found["adjusted_p_value"].min() == pytest.approx(tested[0].p * len(tested), rel=1e-8, abs=0)


@pytest.mark.parametrize("seed", range(8))
def test_score_gives_the_adjusted_measures_of_any_rule(seed):
    tx, adjusting, data = random_baskets(seed, [150, 1100][seed % 2])
    mined = bk.mine_rules(
        tx, min_count=15, min_confidence=0.3, max_antecedent_size=2, max_consequent_size=1, negative=True
    )
    mined = mined.sample(60, seed=seed)
    scored = bk.score(mined, ["expected_count", "adjusted_lift", "adjusted_leverage", "excess_value"], tx, **adjusting)
    rules = [data.test(tuple(left), right[0], negated) for left, right, negated, *_ in rule_rows(mined)]
    assert scored["expected_count"].to_list() == approx(rule.expected for rule in rules)
    assert scored["adjusted_lift"].to_list() == approx(rule.count / rule.expected for rule in rules)
    leverages = [float((rule.count - rule.expected) / rule.n) for rule in rules]
    assert scored["adjusted_leverage"].to_list() == pytest.approx(leverages, abs=1e-14)
    values = [float((rule.count - rule.expected) * rule.value) for rule in rules]
    assert scored["excess_value"].to_list() == pytest.approx(values, abs=1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_all_the_items_of_a_consequent_are_left_out_of_the_size(seed):
    tx, adjusting, data = random_baskets(seed, 200)
    rng, sides = random.Random(seed), []
    for _ in range(30):
        items = rng.sample(data.items, rng.randint(3, 5))
        sides.append((sorted(items[:1]), sorted(items[1:])))
    scored = bk.score(
        pl.DataFrame(sides, ["antecedent", "consequent"], orient="row"), "expected_count", tx, **adjusting
    )
    for (left, right), expected in zip(sides, scored["expected_count"], strict=True):
        x, y = (np.all([data.has[item] for item in side], axis=0) for side in (left, right))
        assert expected == pytest.approx(sum(x_s * y_s / n for n, x_s, y_s in margins_of(data.strata(*right), x, y)))


@pytest.fixture(scope="module")
def groceries(shared):
    return bk.read(shared / "data/files/groceries.csv")


def rows_of(listed):
    counts = ["count", "antecedent_count", "consequent_count"]
    return [
        (
            row["antecedent"].split("|"),
            [row["consequent"]],
            row.get("negated", "").lower() in ("true", "1"),
            *(int(row[n]) for n in counts),
        )
        for row in listed
    ]


@pytest.mark.parametrize(("name", "negative"), [("sized", False), ("sized_negative", True)])
def test_the_adjusted_groceries(shared, groceries, name, negative):
    listed = sorted(reference(shared, f"groceries_{name}.csv"), key=lambda row: rows_of([row]))
    found = bk.discover_rules(groceries, top_k=None, distinct=False, negative=negative)
    assert found["adjusted_leverage"].is_sorted(descending=True)
    found = found.filter(pl.col("antecedent").list.len() <= 2).sort("antecedent", "consequent")
    assert rule_rows(found) == rows_of(listed)
    for column in ["expected_count", "adjusted_lift", "adjusted_leverage", "p_value", "adjusted_p_value"]:
        assert found[column].to_list() == approx(row[column] for row in listed)


def test_the_unadjusted_groceries(shared, groceries):
    listed = reference(shared, "groceries_discoveries.csv")
    found = bk.discover_rules(groceries, top_k=None, max_antecedent_size=3, **EARLIER)
    assert rule_rows(found) == rows_of(listed)
    assert found["p_value"].to_list() == approx(row["productivity_p"] for row in listed)


@pytest.mark.parametrize("dataset", ["mushroom", "BMS-WebView-1"])
def test_no_monotone_measure_prunes_a_rule_that_it_should_keep(shared, dataset):
    tx = bk.read(shared / f"data/fimi/{dataset}.dat.gz")
    catalogue = bk.list_measures().filter("monotone")
    names = [name for name in catalogue["name"] if not (bk.get_measure(name).ranked_by or name == "excess_value")]
    options = {
        "max_antecedent_size": 2 if dataset == "mushroom" else 3,
        "negative": dataset == "mushroom",
        "distinct": False,
    }
    every = bk.discover_rules(tx, top_k=None, measures=names, **options)
    assert every.height > 1000
    for name, direction in catalogue.filter(pl.col("name").is_in(names))["name", "direction"].rows():
        merit = pl.col(name).fill_nan(None).fill_null(-math.inf) * (1 if direction == "higher" else -1)
        ties = [-pl.col("count"), pl.col("antecedent").list.len(), "antecedent", "consequent", pl.col("^negated$")]
        found = bk.discover_rules(tx, top_k=50, rank_by=name, **options)
        assert_frame_equal(found, every.sort(-merit, *ties).head(50).select(found.columns))

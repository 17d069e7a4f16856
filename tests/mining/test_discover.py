"""`discover_rules` against its definition."""

import csv
import math
import random
from fractions import Fraction

import basketry as bk
import polars as pl
import pytest
from basketry.data.subsets import split
from brute import Case, baskets, fisher_p, rule_rows, spelt, subsets
from polars.testing import assert_frame_equal

MAY_BE_EMPTY = pytest.mark.filterwarnings("ignore:No rule was discovered")
SCORES = {
    "leverage": lambda a, x, y, n: Fraction(a * n - x * y),
    "lift": lambda a, x, y, n: Fraction(a, x * y),
    "confidence": lambda a, x, y, n: Fraction(a, x),
    "fisher_p": lambda a, x, y, n: -fisher_p(a, x, y, n),
    "jaccard": lambda a, x, y, n: Fraction(a, x + y - a),
}


def accepted(case, alpha, longest, left, right, negative):
    """Every accepted rule with its p-value and its adjusted one, by trying all."""
    found = []
    for size in range(1, longest + 1):
        signs = [False, True][: 1 + negative]
        space = [
            (items, [item], sign)
            for items in subsets(left, [size])
            for item in right
            if item not in items
            for sign in signs
        ]
        for rule in space:
            p = case.productivity_p(*rule)
            if p * longest * len(space) <= alpha:
                found.append((case.rule(*rule), float(p), float(p * longest * len(space))))
    return found


@MAY_BE_EMPTY
@pytest.mark.parametrize("seed", range(24))
def test_equals_brute_force(seed):
    case, rng = Case.random(seed, [20, 64, 65, 130][seed % 4], items=6), random.Random(seed)
    tx = bk.Transactions.from_baskets(case.rows, frequency=case.frequency)
    left, right = (rng.choice([None, rng.sample(case.items, size)]) for size in (4, rng.randint(1, 2)))
    alpha, longest, negative = rng.choice([0.05, 0.9]), rng.randint(1, 4), rng.random() < 0.6
    rules = accepted(case, alpha, longest, left or case.items, right or case.items, negative)
    options = {
        "alpha": alpha,
        "max_antecedent_size": longest,
        "antecedent": left,
        "consequent": right,
        "negative": negative,
    }
    for rank_by, score in SCORES.items():
        rules.sort(key=lambda one: (-score(*one[0][3:], case.total), -one[0][3], len(one[0][0]), *one[0][:3]))
        for top_k in (None, 1, 4):
            found = bk.discover_rules(tx, rank_by=rank_by, top_k=top_k, threads=rng.choice([1, 3]), **options)
            assert rule_rows(found) == [one[0] for one in rules[:top_k]], (rank_by, top_k)
            assert found["p_value"].to_list() == pytest.approx([one[1] for one in rules[:top_k]], rel=1e-9, abs=0)
            assert found["adjusted_p_value"].to_list() == pytest.approx(
                [one[2] for one in rules[:top_k]], rel=1e-9, abs=0
            )


@pytest.mark.parametrize("seed", range(4))
def test_long_rules_equal_brute_force(seed):
    """Parity makes rules that no shorter one hints at."""
    rng = random.Random(seed)
    rows = [[item for item in "abcde" if rng.random() < 0.6] for _ in range(400)]
    case = Case([row + ["y"] * (len(set(row) & set("abcd"[: 2 + seed % 3])) % 2 == seed % 2) for row in rows])
    expected = accepted(case, 0.05, 4, case.items, case.items, negative=True)
    found = bk.discover_rules(case.rows, top_k=None, negative=True)
    assert sorted(rule_rows(found)) == sorted(one[0] for one in expected)
    assert found["antecedent"].list.len().max() > 1


@pytest.fixture(scope="module")
def groceries(shared):
    return bk.read(shared / "data/files/groceries.csv")


def test_the_groceries_reference(shared, groceries):
    with (shared / "reference/groceries_discoveries.csv").open() as file:
        rows = list(csv.DictReader(file))
    found = bk.discover_rules(groceries, top_k=None, max_antecedent_size=3)
    counts = ["count", "antecedent_count", "consequent_count"]
    assert rule_rows(found) == [
        (row["antecedent"].split("|"), [row["consequent"]], False, *(int(row[name]) for name in counts)) for row in rows
    ]
    assert found["p_value"].to_list() == pytest.approx([float(row["productivity_p"]) for row in rows], rel=1e-9, abs=0)
    assert found.columns[-4:] == ["lift", "leverage", "p_value", "adjusted_p_value"]


def test_a_rare_rule_comes_first_by_lift(groceries):
    best = rule_rows(bk.discover_rules(groceries, rank_by="lift", max_antecedent_size=3))[0]
    assert best[:4] == (["bottled beer", "red/blush wine"], ["liquor"], False, 19)


@pytest.mark.parametrize("rank_by", ["leverage", "lift", "confidence", "fisher_p"])
@pytest.mark.parametrize("dataset", ["mushroom", "BMS-WebView-1"])
def test_pruning_by_the_bound_loses_nothing(shared, dataset, rank_by):
    tx = bk.read(shared / f"data/fimi/{dataset}.dat.gz")
    options = {"rank_by": rank_by, "max_antecedent_size": 3, "negative": dataset == "mushroom"}
    assert_frame_equal(
        bk.discover_rules(tx, top_k=300, **options), bk.discover_rules(tx, top_k=None, **options).head(300)
    )


@MAY_BE_EMPTY
@pytest.mark.parametrize("holdout", [None, 0.5])
def test_independent_items_seldom_give_a_rule(holdout):
    def finds_any(seed):
        rng = random.Random(seed)
        data = [[item for item in range(12) if rng.random() < 0.5 / (1 + item % 4)] for _ in range(300)]
        return bk.discover_rules(data, holdout=holdout, seed=seed).height > 0

    assert sum(map(finds_any, range(60))) <= 7


def test_a_planted_rule_is_found_without_its_padded_variants():
    rng = random.Random(0)
    data = [[f"common{item}" for item in range(10) if rng.random() < 0.3] for _ in range(20_000)]
    for row in data[:20]:
        row += ["vodka", "caviar"]
    found = bk.discover_rules(data, rank_by="lift")
    assert found["antecedent", "consequent"].rows() == [(["caviar"], ["vodka"]), (["vodka"], ["caviar"])]


def test_a_holdout_reports_its_own_counts_and_holm():
    case = Case.random(1, 400, items=6)
    tx = bk.Transactions.from_baskets(case.rows, frequency=case.frequency)
    found = bk.discover_rules(tx, holdout=0.4, seed=3, top_k=None, negative=True)

    def as_case(part):
        rows = pl.concat(part.batches(bk.Control()))
        return Case([[case.items[id] for id in ids] for ids in rows["items"].to_list()], rows["frequency"].to_list())

    rest, held = map(as_case, split(tx, 0.4, 3, bk.Control()))
    assert rest.counts + held.counts == case.counts
    assert abs(held.total - 0.4 * case.total) < 4 * math.sqrt(0.24 * case.total)
    space = [
        (items, [item], sign)
        for items in subsets(case.items, range(1, 5))
        for item in case.items
        if item not in items
        for sign in (False, True)
    ]
    tested = sorted((held.productivity_p(*rule), rule) for rule in space if rest.productivity_p(*rule) <= 0.05)
    stop = next((at for at, (p, _) in enumerate(tested) if p > 0.05 / (len(tested) - at)), len(tested))
    assert sorted(rule_rows(found)) == sorted(held.rule(*rule) for _, rule in tested[:stop]) != []
    assert set(found["total"]) == {held.total}
    assert found["adjusted_p_value"].min() == pytest.approx(float(tested[0][0]) * len(tested), rel=1e-9, abs=0)


def test_a_holdout_follows_its_seed(groceries):
    first, again, other = (bk.discover_rules(groceries, holdout=0.5, seed=seed, top_k=10) for seed in (1, 1, 2))
    assert first.height == 10
    assert first.equals(again)
    assert not first.equals(other)


def test_known_rules_are_left_out_before_the_top_k_is_taken(groceries):
    every = bk.discover_rules(groceries, top_k=8)
    for known in (
        every.head(1),
        [("root vegetables", "other vegetables")],
        pl.DataFrame({"antecedent": ["root vegetables"], "consequent": ["other vegetables"]}),
    ):
        found = bk.discover_rules(groceries, top_k=6, known=known)
        assert_frame_equal(found, every.tail(6).with_columns(unexpected=False))


def test_a_misspelt_known_rule_is_reported(groceries):
    with pytest.raises(bk.InputError, match="Did you mean 'whole milk'"):
        bk.discover_rules(groceries, known=[("whole mlik", "yogurt")])
    with pytest.warns(bk.BasketryWarning, match="'never sold'"):
        bk.discover_rules(groceries, known=[("never sold", "yogurt"), ("whole milk", "yogurt")])


@pytest.fixture
def birds():
    rows = [
        ("bird", "no", "yes", 400),
        ("bird", "yes", "no", 60),
        ("fish", "no", "no", 150),
        ("fish", "yes", "yes", 250),
    ]
    frame = pl.DataFrame(rows, schema=["kind", "polar", "flies", "n"], orient="row")
    return bk.Transactions.from_table(frame, frequency="n")


@pytest.mark.parametrize("negative", [False, True])
def test_a_contradiction_of_a_known_rule_is_unexpected(birds, negative):
    found = bk.discover_rules(
        birds, top_k=None, consequent="flies", known=[("kind=bird", "flies=yes")], negative=negative
    )
    expected = [(["kind=bird", "polar=yes"], ["flies=no"], False)] + [
        (["kind=bird", "polar=yes"], ["flies=yes"], True)
    ] * negative
    assert sorted(rule[:3] for rule in rule_rows(found.filter("unexpected"))) == expected


@pytest.mark.parametrize("mine", [lambda tx, **options: bk.mine_rules(tx, min_count=1, **options), bk.discover_rules])
def test_table_columns(mine):
    frame = pl.DataFrame(
        {"x": ["a", "b", "b", "a"], "y": ["p", "q", None, None], "z": ["u", "v", "u", "v"], "n": [80, 70, 30, 5]}
    )
    tx = bk.Transactions.from_table(frame, frequency="n")
    negated = [(left, right[0]) for left, right, negated, *_ in rule_rows(mine(tx, negative=True)) if negated]
    assert {right[0] for _, right in negated} == {"x", "z"}
    assert all(item[0] != right[0] for left, right in negated for item in left)
    with pytest.warns(bk.BasketryWarning, match="Left out 35 of 185 transactions, in which 'y' is missing"):
        rules = mine(tx, consequent="y", antecedent="x")
    assert (set(rules["total"]), spelt(rules)) == ({150}, {"x=a>y=p": 1, "x=b>y=q": 1})
    with pytest.warns(bk.BasketryWarning, match="Left out 35 of 185"):
        assert spelt(mine(tx, consequent="y=q", antecedent="x")) == {"x=b>y=q": 1}


def test_basketball_and_no_cereal(textbook):
    cells = textbook["basketball_cereal"]["inputs"]
    tx = bk.Transactions.from_baskets(
        [["basketball", "cereal"], ["basketball"], ["cereal"], []], frequency=cells.values()
    )
    rules = bk.discover_rules(tx, negative=True, antecedent="basketball")
    assert rules["consequent", "negated", "lift"].rows() == [
        (["cereal"], True, textbook["basketball_no_cereal"]["answers"]["lift"])
    ]


def test_the_warning_says_when_known_rules_were_left_out():
    known = pl.DataFrame({"antecedent": [["a"], ["b"]], "consequent": [["b"], ["a"]]})
    with pytest.warns(bk.BasketryWarning, match="apart from any that known= left out"):
        assert bk.discover_rules(baskets("ab*30 c*30"), known=known).is_empty()


def test_too_little_data_points_to_mine_rules(five_baskets):
    with pytest.warns(bk.BasketryWarning, match="5 transactions are too few.*mine_rules"):
        none = bk.discover_rules(five_baskets)
    assert none.schema == bk.discover_rules(baskets("ab*30 c*30")).schema


def test_it_is_a_registered_generator(groceries):
    options = {"generator": "discover", "generator_options": {"top_k": 20}, "max_antecedent_size": 4}
    by_name = bk.mine_rules(groceries, min_count=1, min_confidence=0, **options)
    assert_frame_equal(by_name, bk.discover_rules(groceries, top_k=20).drop("leverage"))


@pytest.mark.parametrize("limit", [{"timeout": 0.05}, {"max_memory": "3MB"}])
def test_the_limits(shared, limit):
    with pytest.raises(bk.LimitError, match="Set top_k"):
        bk.discover_rules(bk.read(shared / "data/fimi/connect.dat.gz"), top_k=None, max_antecedent_size=6, **limit)

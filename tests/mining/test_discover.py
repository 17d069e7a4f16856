"""What `discover_rules` promises, case by case."""

import random
from pathlib import Path

import basketry as bk
import polars as pl
import pytest
from brute import baskets, rule_rows, spelt
from polars.testing import assert_frame_equal

MAY_BE_EMPTY = pytest.mark.filterwarnings("ignore:No rule was discovered")
SHOP = Path(__file__).parents[2] / "examples/shop.csv"


@pytest.fixture(scope="module")
def groceries(shared):
    return bk.read(shared / "data/files/groceries.csv")


def test_a_rare_rule_comes_first_by_lift(groceries):
    best = rule_rows(bk.discover_rules(groceries, rank_by="lift", max_antecedent_size=3))[0]
    assert best[:4] == (["bottled beer", "red/blush wine"], ["liquor"], False, 19)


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
    assert found["antecedent", "consequent"].rows() == [(["caviar"], ["vodka"])]


def test_a_holdout_follows_its_seed(groceries):
    first, again, other = (bk.discover_rules(groceries, holdout=0.5, seed=seed, top_k=10) for seed in (1, 1, 2))
    assert first.height == 10
    assert first.equals(again)
    assert not first.equals(other)


def test_known_rules_are_left_out_before_the_top_k_is_taken(groceries):
    every = bk.discover_rules(groceries, top_k=7)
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
    # Only discovery judges each consequent on its own rows, so only it can say that y is not p.
    assert {right[0] for _, right in negated} == ({"x", "y", "z"} if mine is bk.discover_rules else {"x", "z"})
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
    rules = bk.discover_rules(tx, negative=True, antecedent="basketball", adjust_size=False)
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


def test_no_generator_gives_p_values_that_ignore_the_search(groceries):
    with pytest.raises(bk.InputError, match="no rule generator 'discover'"):
        bk.mine_rules(groceries, min_count=1, generator="discover")


def of_mixed_sizes(seed, rows=3000):
    """Items that have nothing to do with each other, in baskets of 1 to 20."""
    rng = random.Random(seed)
    return [rng.sample(range(40), rng.choice([1, 2, 2, 5, 20])) for _ in range(rows)]


def test_basket_size_makes_no_rule_and_the_warning_says_what_it_would():
    data = of_mixed_sizes(0)
    with pytest.warns(bk.BasketryWarning, match="With adjust_size=False, .* at least 100 rules pass"):
        assert bk.discover_rules(data).is_empty()
    with pytest.warns(bk.BasketryWarning, match="With adjust_size=False, .* 780 rules pass"):
        bk.discover_rules(data, top_k=None, max_antecedent_size=1)


def test_one_customers_habit_makes_no_rule():
    data = of_mixed_sizes(1) + [[50, 51]] * 60 + [[60, 61]] * 60
    who = [*range(3000), *[-1] * 60, *range(3000, 3030), *range(3000, 3030)]
    assert bk.discover_rules(data).height == 2
    found = bk.discover_rules(bk.Transactions.from_baskets(data, customer=who))
    assert found["antecedent", "consequent", "count", "customers"].rows() == [([60], [61], 60, 30)]


def test_a_store_makes_no_rule_once_it_is_adjust_for():
    tx = bk.read(SHOP, transaction="receipt", item="product", attributes="store")
    pair = {"contains": ["sandwich", "newspaper"], "max_antecedent_size": 1}
    assert bk.discover_rules(tx, **pair).height == 1
    with pytest.warns(bk.BasketryWarning, match="No rule was discovered"):
        assert bk.discover_rules(tx, adjust_for="Store", **pair).is_empty()
    with pytest.raises(bk.InputError, match="Did you mean 'store'"):
        bk.discover_rules(tx, adjust_for="stores")


def test_an_adjusted_column_of_a_table_gives_no_items(birds):
    cells = {"site": list("NNNNSSSS"), "a": list("xxyy") * 2, "b": list("xyxy") * 2, "n": [90, 9, 9, 30, 30, 9, 9, 90]}
    found = bk.discover_rules(bk.Transactions.from_table(cells, frequency="n"), adjust_for="site")
    assert spelt(found).keys() == {"a=x>b=x", "a=y>b=y"}
    with pytest.raises(bk.InputError, match="'kind' is in both consequent and adjust_for"):
        bk.discover_rules(birds, adjust_for="kind", consequent="kind")


def test_what_is_avoided_is_seen_against_expected(groceries):
    found = bk.discover_rules(groceries, negative="only")
    both = bk.discover_rules(groceries, negative=True).filter("negated")
    assert_frame_equal(found.select(both.columns), both)
    first = found.row(0, named=True)
    assert (first["antecedent"], first["consequent"]) == (["UHT-milk"], ["whole milk"])
    assert (first["seen_together"], round(first["expected_together"])) == (39, 117)
    with pytest.raises(bk.InputError, match="True, False or 'only'"):
        bk.discover_rules(groceries, negative="alone")


@MAY_BE_EMPTY
def test_unknown_is_not_no():
    table = {"site": list("AABBB"), "income": ["high", "low", "high", "low", None], "n": [500, 500, 250, 250, 500]}
    tx = bk.Transactions.from_table(table, frequency="n")
    assert bk.discover_rules(tx, negative=True).is_empty()


@pytest.mark.filterwarnings("ignore:Left out")
@pytest.mark.parametrize("mine", [lambda tx, **options: bk.mine_rules(tx, min_count=1, **options), bk.discover_rules])
def test_exclude_hides_no_negative_rule(mine):
    tx = bk.Transactions.from_table({"a": list("xyy"), "c": ["v", "u", None], "n": [50, 45, 5]}, frequency="n")
    for exclude in ([], ["c=v"]):
        found = mine(tx, negative=True, consequent="c=u", exclude=exclude)
        assert (["a=x"], ["c=u"], True, 50, 50, 50) in rule_rows(found)


@pytest.mark.parametrize("seed", range(3))
def test_a_holdout_is_not_spent_on_flukes(groceries, seed):
    assert bk.discover_rules(groceries, rank_by="lift", holdout=0.5, seed=seed).height >= 5


def test_constraints_come_before_the_cut():
    tx = bk.read(SHOP, transaction="receipt", item="product")
    assert spelt(bk.discover_rules(tx, top_k=3, contains="caviar")).keys() == {"caviar>vodka"}
    every = bk.discover_rules(tx, top_k=None, measures="improvement")
    for bounds, passes in [
        ({"min": {"lift": 20}}, pl.col("lift") >= 20),
        ({"max": {"count": 20}}, pl.col("count") <= 20),
        ({"min": {"improvement": 0.8}}, pl.col("improvement") >= 0.8),
        ({"min": {"p_value": 1e-40}}, pl.col("p_value") >= 1e-40),
        ({"max": {"adjusted_p_value": 1e-30}}, pl.col("adjusted_p_value") <= 1e-30),
    ]:
        assert rule_rows(bk.discover_rules(tx, top_k=1, **bounds)) == rule_rows(every.filter(passes).head(1)) != []


def test_a_measure_is_called_for_batches_and_prunes(shared):
    sizes = []

    def hits_less_misses(t):
        sizes.append(t.frame.height)
        return t.f11 - t.f10

    tx = bk.read(shared / "data/fimi/chess.dat.gz")
    assert bk.discover_rules(tx, rank_by=hits_less_misses, max_memory="20MB").height == 100
    assert sum(sizes) / len(sizes) > 100


def test_a_failing_measure_is_named(groceries):
    def fragile(t):
        if t.frame.height > 2000:
            raise ValueError("too many")
        return t.f11

    with pytest.raises(bk.PluginError, match=r"'fragile'.*too many"):
        bk.discover_rules(groceries, rank_by=fragile)
    with pytest.raises(bk.InputError, match="one number for each rule"):
        bk.discover_rules(groceries, rank_by="confidence_interval")


def test_counts_in_the_trillions():
    # Besides a and b, the baskets have no item or one.
    rows = [list(row) for row in ("ab", "a", "b", "", "abc", "ac", "bc", "c")]
    tx = bk.Transactions.from_baskets(rows, frequency=[2 * 10**12, 10**12, 10**12, 10**12] * 2)
    found = bk.discover_rules(tx, antecedent="a", consequent="b")
    assert spelt(found).keys() == {"a>b"}
    # Of the 5 trillion with one item besides b, 3 have a and 3 have b. All 3 with two have a, and 2 have b.
    assert found["expected_count"][0] == pytest.approx(3e12 * 3 / 5 + 2e12)


@pytest.mark.parametrize("limit", [{"timeout": 0.05}, {"max_memory": "3MB"}])
def test_the_limits(shared, limit):
    with pytest.raises(bk.LimitError, match="Set top_k"):
        bk.discover_rules(bk.read(shared / "data/fimi/connect.dat.gz"), top_k=None, max_antecedent_size=6, **limit)


def test_too_many_items_are_refused_before_the_search_is_set_up():
    tx = bk.Transactions.from_baskets(pl.int_range(100_000, eager=True).reshape((-1, 2)).arr.to_list())
    with pytest.raises(bk.LimitError, match="needs at least 11 MB"):
        bk.discover_rules(tx, max_memory="5MB")


@MAY_BE_EMPTY
@pytest.mark.parametrize(("yes", "no", "blank"), [(True, False, None), ("yes", "no", "NA"), (1, 0, None)])
def test_a_blank_flag_is_unknown_where_others_say_no(yes, no, blank):
    smoker = [yes, no] * 750 + [blank] * 500
    tx = bk.Transactions.from_table({"site": ["A"] * 1000 + ["B"] * 1000, "smoker": smoker}, flags="smoker")
    assert tx.attributes["smoker"].null_count() == 500
    assert bk.discover_rules(tx, negative=True).is_empty()
    rule = pl.DataFrame({"antecedent": [["site=B"]], "consequent": [["smoker"]]})
    assert bk.score(rule, "lift", tx)["total", "lift"].row(0) == (1500, 1)


def test_a_blank_flag_is_no_where_nothing_else_is():
    table = {"site": ["A"] * 100 + ["B"] * 100, "smoker": ["x"] * 100 + [None] * 100}
    found = bk.discover_rules(bk.Transactions.from_table(table, flags="smoker", present="x"), consequent="smoker")
    assert found["antecedent", "count", "total"].rows() == [(["site=A"], 100, 200)]


def test_a_known_rule_stands_for_its_whole_finding():
    tx = bk.read(SHOP, transaction="receipt", item="product")
    every = bk.discover_rules(tx, top_k=None, distinct=False)
    left, right = every.filter(pl.col("antecedent").list.len() == 2)["antecedent", "consequent"].row(0)
    rest = bk.discover_rules(tx, top_k=None, known=[(left, right)])
    assert {*left, *right} not in [{*x, *y} for x, y in rest["antecedent", "consequent"].rows()]
    assert rest.height == bk.discover_rules(tx, top_k=None).height - 1


@pytest.mark.parametrize("least", [0.05, 0.2, 0.5])
def test_a_filter_chooses_among_mirror_images_before_one_is_dropped(least):
    tx = bk.read(SHOP, transaction="receipt", item="product")
    every = bk.discover_rules(tx, top_k=None, distinct=False, measures="improvement")
    passing = every.filter(pl.col("improvement") >= least)
    found = bk.discover_rules(tx, top_k=None, min={"improvement": least})
    wanted, got = ([frozenset(x + y) for x, y in one["antecedent", "consequent"].rows()] for one in (passing, found))
    assert sorted(map(sorted, got)) == sorted(map(sorted, set(wanted)))


def test_a_measure_may_not_take_the_name_of_the_evidence(five_baskets):
    with pytest.raises(bk.InputError, match="two columns called 'p_value'"):
        bk.discover_rules(five_baskets, measures=[bk.measure(name="p_value")(lambda t: t.f11)])

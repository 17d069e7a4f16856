"""Which transactions are compared: by size, by period and by numbers. All the data is synthetic."""

import re
from datetime import date, timedelta

import basketry as bk
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

pytestmark = pytest.mark.filterwarnings("ignore:No rule was discovered")
X_TO_Y = pl.DataFrame({"antecedent": [["x"]], "consequent": [["y"]]})


def as_lists(has, names):
    return [[name for name, is_there in zip(names, row, strict=True) if is_there] for row in has]


def winter_shop(rows, days, start=date(2020, 1, 1)):
    """X and y both sell in December, and have nothing else to do with each other."""
    rng = np.random.default_rng(0)
    times = [start + timedelta(int(day)) for day in np.linspace(0, days - 1, rows)]
    chances = np.array([[0.6 if time.month == 12 else 0.05] * 2 + [0.3] * 4 for time in times])
    items = as_lists(rng.random(chances.shape) < chances, "xyabcd")
    return pl.DataFrame({"id": range(rows), "item": items, "day": times})


def dated(frame):
    return bk.Transactions.from_long(frame, transaction="id", item="item", time="day")


def test_a_season_makes_no_rule_and_the_warning_says_what_it_would():
    tx = dated(winter_shop(6000, 366))
    with pytest.warns(bk.BasketryWarning, match="With adjust_time=False, which compares all months together, 1 rule"):
        assert bk.discover_rules(tx).is_empty()
    assert bk.discover_rules(tx, adjust_time=False).height == 1
    assert bk.explain(tx, "x", "y").alike == ("month", "basket size")
    assert bk.simpson(X_TO_Y, tx, by="time period")["verdict"][0] != "holds"


@pytest.mark.parametrize(
    ("rows", "days", "every"),
    [(6000, 366, "1mo"), (5999, 366, "1q"), (1999, 731, "1y"), (19_000, 1127, "1q"), (999, 731, None)],
)
def test_the_period_is_the_finest_that_has_enough(rows, days, every):
    frame = winter_shop(rows, days)
    period = pl.col("day").dt.truncate(every) if every else pl.lit(0)
    has = frame.select(*(pl.col("item").list.contains(name).alias(name) for name in "xy"), period=period)
    expected = has.group_by("period").agg(e=pl.sum("x") * pl.col("y").mean())["e"].sum()
    scored = bk.score(X_TO_Y, "expected_count", dated(frame), adjust_size=False)
    assert scored["expected_count"][0] == pytest.approx(expected)


def test_a_scan_has_the_same_strata():
    lines = winter_shop(5000, 366).explode("item", empty_as_null=True)
    rules = pl.DataFrame({"antecedent": [["x"], ["a"]], "consequent": [["y"], ["b", "x"]], "negated": [False, True]})
    with bk.scan(lines.lazy(), transaction="id", item="item", time="day") as scanned:
        for options in ({}, {"adjust_size": False}, {"adjust_time": False}):
            found, expected = (bk.score(rules, "adjusted_lift", data, **options) for data in (scanned, dated(lines)))
            assert_frame_equal(found, expected)


def test_numeric_times_are_cut_only_on_request():
    tx = dated(winter_shop(6000, 366).with_columns(pl.col("day").dt.ordinal_day()))
    assert bk.discover_rules(tx).height == 1
    assert bk.discover_rules(tx, adjust_time=True).is_empty()
    with pytest.raises(bk.InputError, match="adjust_time=True needs the time"):
        bk.discover_rules([["a"]], adjust_time=True)
    with pytest.warns(bk.BasketryWarning, match="adjust_time=True found no periods"):
        bk.score(X_TO_Y, "adjusted_lift", dated(winter_shop(400, 366)), adjust_time=True)


def test_unrelated_items_have_an_adjusted_lift_of_one_and_avoid_nothing():
    rng = np.random.default_rng(1)
    baskets = as_lists(rng.random((20_000, 8)) < 0.2, "abcdefgh")
    pairs = bk.mine_rules(
        baskets, min_count=1, min_confidence=0, max_antecedent_size=1, max_consequent_size=1, measures="adjusted_lift"
    )
    assert pairs["adjusted_lift"].mean() == pytest.approx(1, abs=0.01)
    assert bk.discover_rules(baskets, negative=True).is_empty()


def test_baskets_of_one_size_are_still_tested():
    baskets = [["tea", "jam"]] * 40 + [["gin", "ice"]] * 40
    assert {*bk.discover_rules(baskets)["consequent"].list.first()} == {"ice", "tea"}


def patients(rows=20_000):
    """A marker and a death that each depend on age alone, and a drug that matters."""
    rng = np.random.default_rng(2)
    age, drug = rng.uniform(20, 90, rows), rng.random(rows) < 0.3
    marker, death = (rng.random(rows) < 1 / (1 + np.exp((60 - age) / 4 - extra)) for extra in (0, drug))
    return pl.DataFrame({"age": age, "marker": marker, "drug": drug, "death": death, "u": rng.random(rows)})


def causes(tx, **options):
    found = bk.discover_rules(tx, consequent="death", max_antecedent_size=1, **options)
    return {item.partition("=")[0] for item in found["antecedent"].list.first()}


def test_numbers_are_cut_finely_unless_their_bins_were_given():
    table = patients().drop("u")
    fine, coarse = (bk.Transactions.from_table(table, bins=bins) for bins in (None, {"age": 4}))
    assert causes(fine, adjust_for="age") == {"drug"}
    assert causes(coarse, adjust_for="age") == {"drug", "marker"}
    marker = bk.discover_rules(coarse, antecedent="marker", consequent="death", top_k=1)
    assert [bk.simpson(marker, tx, by="age")["significant"][0] for tx in (fine, coarse)] == [False, True]
    # The square root of 20,000, and three more where the quartiles cut them.
    assert [bk.stratify(marker, tx, by="age").height for tx in (fine, coarse)] == [141 + 3, 4]
    # No stratum spans two bins, so a rule about age itself cannot be judged by age.
    by_age = bk.discover_rules(fine, antecedent="age", consequent="death", top_k=1)
    assert bk.simpson(by_age, fine, by="age")["verdict"][0] == "uninformative"


@pytest.mark.parametrize("dtype", [pl.Float64, pl.String])
def test_numbers_beside_baskets_are_cut_and_codes_are_not(dtype):
    table = patients().with_row_index().with_columns(shop=pl.col("age").mul(10).floor()).cast({"age": dtype})
    table = table.with_columns(item=pl.Series(as_lists(table["marker", "drug", "death"].rows(), ["x", "drug", "y"])))
    tx = bk.Transactions.from_long(table, transaction="index", item="item", attributes=["age", "shop"])
    found = bk.discover_rules(tx, consequent="y", adjust_for="age", adjust_size=False)
    assert found["antecedent"].to_list() == [["drug"]]
    assert [bk.stratify(X_TO_Y, tx, by=by).height for by in ("age", "shop")] == [141, 700]


def test_three_numbers_are_refused():
    table = patients(500).with_columns(v=pl.col("u") * pl.col("age"))
    with pytest.raises(bk.InputError, match=r"are all numbers.*Combine them.*bins="):
        bk.discover_rules(bk.Transactions.from_table(table), adjust_for=["age", "u", "v"])
    assert causes(bk.Transactions.from_table(table, bins={"v": 2}), adjust_for=["age", "u", "v"]) <= {"drug"}


@pytest.mark.parametrize("large", [["y"], ["x", "y"]])
def test_one_large_order_adds_no_value(large):
    baskets = [["x", "y"]] * 40 + [["x"], ["y"]] * 10 + [["z"], []] * 100 + [large]
    values = [[{"y": 2}.get(item, 1) for item in basket] for basket in baskets]
    values[-1][-1] = 1_000_000
    first = bk.discover_rules(bk.Transactions.from_baskets(baskets, value=values), consequent="y").row(0, named=True)
    assert first["excess_value"] == pytest.approx(2 * (first["count"] - first["expected_count"]))


@pytest.fixture(scope="module")
def shop():
    """Big baskets make everything go together, and x really leads to y."""
    rng = np.random.default_rng(3)
    has = rng.random((4000, 10)) < rng.choice([0.03, 0.4], (4000, 1))
    has[:, 1] |= has[:, 0] & (rng.random(4000) < 0.6)
    lines = {"id": range(4000), "item": as_lists(has, "xyabcdefgh"), "store": rng.integers(2, size=4000)}
    return bk.Transactions.from_long(lines, transaction="id", item="item", attributes="store")


def words_of(path):
    page = re.sub(r"(?s)<(script|style|svg).*?</\1>|<[^>]+>", " ", path.read_text())
    return " ".join(page.split())


@pytest.mark.parametrize("adjust_for", [[], ["store"]])
def test_size_is_compared_and_never_explains(shop, adjust_for, tmp_path):
    explanation = bk.explain(shop, "a", "b", adjust_for=adjust_for)
    assert explanation.measures["odds_ratio"] > 3 > 1.5 > explanation.measures["adjusted_odds_ratio"]
    assert explanation.measures.get("explained", 0) < 0.01
    assert "as many other items" in explanation.sentence
    assert not re.search(r"explained by[^.:]*size", explanation.sentence)

    rules = bk.discover_rules(shop, adjust_for=adjust_for)
    more = bk.discover_rules(shop, adjust_for=adjust_for, adjust_size=False, top_k=None).height - rules.height
    words = words_of(bk.report(rules, tmp_path / "report.html", transactions=shop))
    assert f"{more} more rules would pass" in words
    assert ("with the same store, and" in words) == bool(adjust_for)
    assert not re.search("explained by|with a warning|basket size", words.lower().partition("the data")[0])


@pytest.mark.parametrize("adjust_for", [[], ["store"]])
def test_without_size_classes_size_is_not_mentioned(shop, adjust_for, tmp_path):
    options = {"adjust_size": False, "adjust_for": adjust_for}
    assert not re.search("size|other items", repr(bk.explain(shop, "a", "b", **options)))
    words = words_of(bk.report(bk.discover_rules(shop, **options), tmp_path / "report.html", transactions=shop))
    assert not re.search(r"\bsizes?\b|other items", words)


@pytest.mark.parametrize("strata", [{"adjust_for": "store"}, {"adjust_size": False}])
def test_rules_keep_their_strata_on_new_data(shop, strata, tmp_path):
    earlier, later = shop.split(0.5, seed=0)
    bk.save(bk.discover_rules(earlier, **strata), tmp_path / "rules.csv")
    rules = bk.load(tmp_path / "rules.csv")
    expected = bk.score(rules["antecedent", "consequent"], later, "expected_count", **strata)["expected_count"]
    assert bk.score(rules, later)["expected_count"].equals(expected)
    assert bk.explain(rules[0], later).measures["expected_count"] == expected[0]
    by_default = bk.score(rules, later, adjust_for=[], adjust_size=True)
    assert not by_default["expected_count"].equals(expected)
    assert not {"adjust_size", "adjust_for"} & {*by_default.columns}


def test_expected_counts_are_dropped_where_their_strata_are_unknown(shop):
    rules = bk.discover_rules(shop, adjust_for="store")
    assert "expected_count" not in bk.score(rules, [["x", "y"], ["x"]]).columns
    with pytest.raises(bk.InputError, match=r"found with adjust_for=.*no attributes.*adjust_for=\[\]"):
        bk.score(rules, [["x", "y"], ["x"]], "adjusted_lift")

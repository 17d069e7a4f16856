"""Every test and interval of a rule allows for repeat customers."""

import math
import random
from itertools import count

import basketry as bk
import numpy as np
import polars as pl
import pytest
from brute import subsets
from brute_discovery import design_effect, margins_of, random_baskets, residuals, tail
from polars.testing import assert_frame_equal
from scipy import stats
from statsmodels.stats.contingency_tables import StratifiedTable
from statsmodels.stats.proportion import proportion_confint

Z = stats.norm.ppf(0.975)


def cases(number):
    """Data with customers, and a rule with its two sides as masks of the rows."""
    shops = (random_baskets(seed, 200) for seed in count(100 * number))
    tx, _, data = next(shop for shop in shops if shop[0].customer)
    rng = random.Random(number)
    items, cut, negated = rng.sample(data.items, rng.randint(2, 4)), rng.randint(1, 2), number % 3 == 0
    left, right = sorted(items[: max(len(items) - cut, 1)]), sorted(items[max(len(items) - cut, 1) :])
    rule = pl.DataFrame({"antecedent": [left], "consequent": [right], "negated": [negated]})
    return tx, data, rule, holding(data, left), holding(data, right) != negated


def holding(data, items):
    return np.all([np.ones(len(data.rows), bool), *(data.has[item] for item in items)], axis=0)


def cells(x, y):
    return [(x & y).sum(), (x & ~y).sum(), (~x & y).sum(), (~x & ~y).sum()]


def plain_effect(x, y, customers):
    return design_effect(residuals(np.zeros(len(x), int), x, y), customers)


def stores_of(tx):
    times = pl.concat(tx.batches(bk.Control()))["frequency"]
    return np.repeat(tx.attributes["store"].rank("dense").fill_null(0).to_numpy(), times)


@pytest.mark.parametrize("number", range(8))
def test_the_measures(number):
    tx, data, rule, x, y = cases(number)
    names = ["fisher_p", "chi_squared_p", "odds_ratio_interval", "confidence_interval", "productivity_p"]
    row, (a, b, c, d) = bk.score(rule, names, tx).row(0, named=True), cells(x, y)
    effect = plain_effect(x, y, data.customer)
    assert row["fisher_p"] == pytest.approx(stats.fisher_exact([[a, b], [c, d]], "greater")[1] ** (1 / effect))
    chi_squared = stats.chi2_contingency([[a, b], [c, d]], correction=False)[0]
    assert row["chi_squared_p"] == pytest.approx(stats.chi2.sf(chi_squared / effect, 1))
    if min(a, b, c, d):
        reach = Z * math.sqrt(effect * (1 / a + 1 / b + 1 / c + 1 / d))
        assert row["odds_ratio_interval_high"] == pytest.approx(a * d / (b * c) * math.exp(reach))
    of_confidence = design_effect(x * (y - a / (a + b)), data.customer)
    wilson = proportion_confint(a / of_confidence, (a + b) / of_confidence, method="wilson")
    assert (row["confidence_interval_low"], row["confidence_interval_high"]) == pytest.approx(wilson, abs=1e-9)

    left, against = rule["antecedent"][0].to_list(), []
    for rows in (holding(data, general) for general in subsets(left, range(len(left)))):
        p = tail([(int(rows.sum()), int(x.sum()), int(y[rows].sum()))], a)
        against.append(p ** (1 / plain_effect(x[rows], y[rows], data.customer[rows])))
    assert row["productivity_p"] == pytest.approx(max(against))
    explained = bk.explain(tx, left, rule["consequent"][0].to_list(), negated=rule["negated"][0])
    assert explained.generalisations["p_value"].to_list() == pytest.approx(sorted(against, reverse=True))
    assert explained.measures["fisher_p"] == row["fisher_p"]


@pytest.mark.parametrize("by", ["store", "basket size"])
@pytest.mark.parametrize("number", range(8))
def test_simpson_and_stratify(number, by):
    tx, data, rule, x, y = cases(number)
    if by == "store":
        strata = stores_of(tx)
        kept = strata > 0
    else:
        sizes = np.array([len(row.items - set(rule["consequent"][0])) for row in data.rows])
        strata, kept = np.where(sizes <= 12, sizes, 6 + np.sqrt(4 * sizes).astype(int)), sizes >= 0
    x, y, strata, customers = x[kept], y[kept], strata[kept], data.customer[kept]
    each = [strata == stratum for stratum in np.unique(strata)]

    found = bk.stratify(rule, tx, by=by, measures="fisher_p")
    assert found["total", "antecedent_count", "consequent_count"].rows() == margins_of(strata, x, y)
    fisher = [stats.fisher_exact(np.reshape(cells(x[rows], y[rows]), (2, 2)), "greater")[1] for rows in each]
    effects = [plain_effect(x[rows], y[rows], customers[rows]) for rows in each]
    assert found["fisher_p"].to_list() == pytest.approx([p ** (1 / d) for p, d in zip(fisher, effects, strict=True)])

    row = bk.simpson(rule, tx, by=by).row(0, named=True)
    tables = [np.reshape(cells(x[rows], y[rows]), (2, 2)) for rows in each]
    tables = [table for table in tables if table.sum(0).all() and table.sum(1).all()]
    pooled = stats.chi2_contingency(np.reshape(cells(x, y), (2, 2)), correction=False)[0]
    assert row["chi_squared_p"] == pytest.approx(stats.chi2.sf(pooled / plain_effect(x, y, customers), 1))
    if len(tables) > 1 and 0 < row["adjusted_odds_ratio"] < math.inf:
        combined, effect = StratifiedTable(tables), design_effect(residuals(strata, x, y), customers)
        assert row["cmh_statistic"] == pytest.approx(combined.test_null_odds().statistic / effect)
        high = combined.oddsratio_pooled * math.exp(Z * combined.logodds_pooled_se * math.sqrt(effect))
        assert row["adjusted_odds_ratio_high"] == pytest.approx(high)


def habits(seed):
    """Two unrelated items in 30 visits each of 100 customers, who have their own liking for each."""
    rng, customer = np.random.default_rng(seed), np.repeat(np.arange(100), 30)
    has = rng.random((3000, 2)) < rng.beta(0.5, 1.5, (100, 2))[customer]
    return pl.DataFrame(
        {
            "id": range(3000),
            "item": [[name for name, is_there in zip("xy", row, strict=True) if is_there] for row in has],
            "who": customer,
            "store": rng.integers(4, size=100)[customer],
            "card": rng.integers(3, size=100)[customer],
        }
    )


ROLES = {"transaction": "id", "item": "item", "attributes": ["store", "card"]}
X_TO_Y = pl.DataFrame({"antecedent": [["x"]], "consequent": [["y"]]})


def test_habits_seldom_make_a_finding():
    def findings(seed, customer):
        tx = bk.Transactions.from_long(habits(seed), customer=customer, **ROLES)
        row = bk.simpson(X_TO_Y, tx, by="store").row(0, named=True)
        return [
            row["significant"],
            row["breslow_day_p"] <= 0.05,
            bk.chi_squared_test(tx, "store", "card").p_value <= 0.05,
        ]

    assert np.sum([findings(seed, "who") for seed in range(30)], axis=0).max() <= 4
    assert np.sum([findings(seed, None) for seed in range(30)], axis=0).min() >= 10


def test_two_attributes_have_the_design_effect_of_a_rule():
    frame = habits(0).with_columns(x=pl.col("item").list.contains("x"), y=pl.col("item").list.contains("y"))
    frame = frame.with_columns(who=pl.when(pl.col("id") % 7 > 0).then("who"), times=pl.col("id") % 3 + 1)
    tx = bk.Transactions.from_long(
        frame, transaction="id", item="item", customer="who", frequency="times", attributes=["x", "y"]
    )
    assert bk.chi_squared_test(tx, "x", "y").p_value == pytest.approx(bk.score(X_TO_Y, "chi_squared_p", tx)[0, -1])


def test_a_scan_allows_for_its_customers_too():
    lines = habits(1).explode("item", empty_as_null=True)
    tx = bk.Transactions.from_long(lines, customer="who", **ROLES)
    with bk.scan(lines.lazy(), customer="who", **ROLES) as scanned:
        assert_frame_equal(bk.simpson(X_TO_Y, scanned, by="store"), bk.simpson(X_TO_Y, tx, by="store"))
        tests = ["fisher_p", "productivity_p"]
        assert_frame_equal(bk.score(X_TO_Y, tests, scanned), bk.score(X_TO_Y, tests, tx))
        both = [bk.explain(data, "x", "y").measures["fisher_p"] for data in (scanned, tx)]
        assert both[0] == pytest.approx(both[1])
        both = [bk.chi_squared_test(data, "store", "card").p_value for data in (scanned, tx)]
        assert both[0] == pytest.approx(both[1])


def test_the_tests_of_sequential_rules_and_subgroups_allow_for_customers():
    # Each of 40 customers does the same in all 25 sessions, so those say no more than one would.
    habits = ["ab"] * 14 + ["ac"] * 6 + ["db"] * 6 + ["dc"] * 14
    once = [(who, 0, item, step) for who, habit in enumerate(habits) for step, item in enumerate(habit)]
    often = [(who, 100 * session + step, item) for who, _, item, step in once for session in range(25)]
    lines = pl.DataFrame(often, ["who", "when", "what"], orient="row")
    tx = bk.Transactions.from_long(lines, customer="who", time="when", item="what", session_gap=10)
    rules = bk.mine_sequential_rules(tx, min_count=1, antecedent="a", consequent="b", measures="odds_ratio_interval")
    table = {
        "who": list(range(40)) * 25,
        "first": [one[0] for one in habits] * 25,
        "y": ["b" in one for one in habits] * 25,
    }
    people = bk.Transactions.from_table(table, customer="who")
    subgroups = bk.discover_subgroups(people, "y", holdout=None, measures="odds_ratio_interval")
    # Woolf's interval for the 40 customers.
    expected = 14 * 14 / 36 * math.exp(-1.959964 * math.sqrt(2 / 14 + 2 / 6))
    for found in (rules, subgroups):
        assert found["odds_ratio_interval_low"].to_list() == pytest.approx([expected], rel=1e-5)

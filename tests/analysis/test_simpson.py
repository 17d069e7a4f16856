import math
import random

import basketry as bk
import numpy as np
import polars as pl
import pytest
from basketry.analysis.prose import verdict_sentence
from judging import cells_of, from_strata, rule
from polars.testing import assert_frame_equal
from scipy import stats
from statsmodels.stats.contingency_tables import StratifiedTable
from statsmodels.stats.multitest import multipletests

RULE = rule("x=yes", "y=yes")
FIGURES = [
    *("adjusted_odds_ratio", "adjusted_odds_ratio_low", "adjusted_odds_ratio_high"),
    *("cmh_statistic", "cmh_p", "breslow_day_statistic", "breslow_day_p"),
]


def judged(*tables, **options):
    strata = {f"g{place}": cells for place, cells in enumerate(tables)}
    return bk.simpson(RULE, from_strata(strata), by="group", **options).row(0, named=True)


@pytest.mark.parametrize(
    ("name", "verdict", "strata"), [("kidney_stones", "reversed", (2, 2)), ("berkeley", "reversed_on_average", (4, 6))]
)
def test_the_classic_reversals(textbook, name, verdict, strata):
    row = judged(*(cells.values() for cells in textbook[name]["inputs"]["strata"].values()))
    answers = textbook[name]["answers"]
    assert (row["verdict"], row["significant"], (row["reversed_strata"], row["strata"])) == (verdict, False, strata)
    assert cells_of(row) == tuple(answers["pooled_table"].values())
    expected = [answers["mantel_haenszel_odds_ratio"], *answers["mantel_haenszel_ci95"], *map(answers.get, FIGURES[3:])]
    assert [row[name] for name in FIGURES] == pytest.approx(expected, rel=1e-9)
    assert row["odds_ratio"] == pytest.approx(answers["pooled"]["odds_ratio"])
    assert "not supported" in verdict_sentence(row)
    assert "revers" not in verdict_sentence(row)


@pytest.mark.parametrize("seed", range(10))
def test_figures_match_statsmodels(seed):
    chance = random.Random(seed)
    tables = [[chance.randint(1, 10 ** (1 + seed % 4)) for _ in range(4)] for _ in range(chance.randint(1, 7))]
    tables.append([0, 4, 6, 9])
    row = judged(*tables, (3, 5, 0, 0), (1, 0, 0, 0), level=0.9)
    theirs = StratifiedTable([np.reshape(cells, (2, 2)) for cells in tables])
    null, equal = theirs.test_null_odds(), theirs.test_equal_odds()
    expected = [theirs.oddsratio_pooled, *theirs.oddsratio_pooled_confint(0.1), null.statistic, null.pvalue]
    assert [row[name] for name in FIGURES] == pytest.approx([*expected, equal.statistic, equal.pvalue], rel=1e-7)
    assert row["strata"] == len(tables)


@pytest.mark.parametrize(
    ("tables", "verdict", "significant", "words"),
    [
        (
            [(810, 60, 2340, 360), (1920, 710, 550, 250)],
            "reversed",
            True,
            "reverses within the groups of group, in both",
        ),
        ([(810, 60, 2340, 360), (1920, 710, 550, 250), (4, 1, 4, 1)], "reversed_on_average", True, "in 2 of the 3"),
        ([(30, 10, 10, 30), (20, 5, 10, 20)], "holds", True, "The association holds"),
        ([(10, 30, 30, 10), (5, 20, 20, 10)], "holds", True, "The negative association holds"),
        ([(9, 0, 0, 9), (9, 0, 0, 9)], "holds", True, "∞ within the groups (p ="),
        ([(81, 9, 9, 1), (1, 9, 9, 81)], "vanishes", False, "not supported"),
        ([(6, 5, 5, 5), (5, 5, 5, 5)], "no_association", False, "no clear association"),
        ([(30, 10, 10, 30), (30, 10, 10, 30), (0, 40, 40, 0)], "no_association", False, "no clear association"),
        ([(30, 10, 10, 30), (4, 4, 0, 0)], "uninformative", False, "says nothing"),
    ],
)
def test_verdicts(tables, verdict, significant, words):
    row = judged(*tables)
    assert (row["verdict"], row["significant"]) == (verdict, significant)
    assert words in verdict_sentence(row)


def test_null_attributes_leave_the_pooled_table_too():
    tx = from_strata({"a": (5, 4, 3, 2), "b": (1, 2, 3, 4), None: (100, 0, 0, 100)})
    row = bk.simpson(RULE, tx, by="group").row(0, named=True)
    assert (cells_of(row), row["left_out"], row["odds_ratio"]) == ((6, 6, 6, 6), 200, 1)


def test_a_negated_rule_mirrors_the_rule():
    tx = from_strata({"a": (81, 6, 234, 36), "b": (192, 71, 55, 25)})
    negated = bk.simpson(RULE.with_columns(negated=True), tx, by="group")
    assert_frame_equal(negated[:, 3:], bk.simpson(rule("x=yes", "y=no"), tx, by="group")[:, 2:])


def confounded(random_numbers, effects, size, rarity=1):
    """Synthetic baskets. A store makes every item commoner or rarer; within it, x raises each y by its effect alone."""
    store = random_numbers.integers(3, size=size)
    share = np.array([0.2, 0.5, 0.7])[store] / rarity
    x = random_numbers.random(size) < share
    columns = {f"y{place}": random_numbers.random(size) < share + effect * x for place, effect in enumerate(effects)}
    tx = bk.Transactions.from_onehot(pl.DataFrame({"store": store, "x": x, **columns}), attributes="store")
    return bk.simpson(pl.DataFrame({"antecedent": [["x"]] * len(columns), "consequent": [[y] for y in columns]}), tx)


@pytest.mark.parametrize(("rarity", "rules"), [(1, 5), (50, 40)])
def test_pure_confounding_is_seldom_significant(rarity, rules):
    random_numbers, runs = np.random.default_rng(0), 100
    results = [confounded(random_numbers, [0] * rules, 1000, rarity) for _ in range(runs)]
    assert sum(result["significant"].any() for result in results) <= runs * 0.05 + 2 * math.sqrt(runs * 0.05 * 0.95)
    if rarity == 1:
        assert 0.4 < pl.concat(results)["verdict"].str.starts_with("reversed").mean() < 0.6
    else:
        # The plain CMH test would not have done.
        assert sum(result["cmh_p"].min() <= 0.05 / rules for result in results) > runs * 0.25


@pytest.mark.parametrize("cells", [(1, 9, 9, 9000), (2, 20, 30, 5000), (8, 90, 90, 9000), (3, 0, 0, 3), (0, 30, 3, 2)])
def test_the_cautious_p_is_near_the_exact_tail(cells):
    f11, f10, f01, _ = cells
    one = stats.hypergeom(sum(cells), f11 + f10, f11 + f01)
    chances = one.pmf(range(f11 + f10 + 1))
    both = np.convolve(chances, chances)
    exact = both[2 * f11 :].sum() if f11 > one.mean() else both[: 2 * f11 + 1].sum()
    # It may err on the safe side, as it does where the counts are as low as they can be.
    assert exact / 3 < judged(cells, cells)["cautious_p"] < exact * (10 if f11 else 30)


def test_significant_is_holms_method():
    found = confounded(np.random.default_rng(1), np.linspace(0, 0.25, 80), size=1000)
    expected = multipletests(found["cmh_p"], 0.05, "holm")[0].tolist()
    assert found["significant"].to_list() == expected
    assert (found["cmh_p"] <= 0.05 / 80).sum() < sum(expected) < (found["cmh_p"] <= 0.05).sum()
    doubtful = found.filter(pl.col("verdict") == "mostly_explained", ~pl.col("significant")).row(0, named=True)
    assert "could be chance" in verdict_sentence(doubtful)
    assert "could be chance" in verdict_sentence(doubtful | {"verdict": "holds"})


def test_more_tables_than_one_batch():
    tx = from_strata({f"g{place}": (place + 1, 5, 7, 90 - place) for place in range(90)})
    pair = pl.concat([RULE, rule("x=no", "y=yes")])
    many, few = (bk.simpson(rules, tx, by="group").drop("significant") for rules in (pl.concat([pair] * 1500), pair))
    assert_frame_equal(many, pl.concat([few] * 1500))


def test_too_many_rules_for_the_memory_are_refused():
    tx = from_strata({"a": (1, 5, 7, 9), "b": (2, 5, 7, 9)})
    with pytest.raises(bk.LimitError, match="max_memory"):
        bk.simpson(pl.concat([RULE] * 1000), tx, by="group", max_memory="500kB")


def test_one_joint_sale_does_not_make_a_rule_hold():
    baskets = [["x", "y"]] + [["x"], ["y"]] * 10 + [["z"]] * 979
    lines = {"id": range(1000), "item": baskets, "store": ["north", "north", "south"] * 333 + ["south"]}
    tx = bk.Transactions.from_long(lines, transaction="id", item="item", attributes="store")
    row = bk.simpson(pl.DataFrame({"antecedent": [["x"]], "consequent": [["y"]]}), tx, "store").row(0, named=True)
    # Fisher's exact p for these counts is 0.115.
    assert row["cmh_p"] < 0.05
    assert row["verdict"] == "no_association"

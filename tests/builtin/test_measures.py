import math
import random

import basketry as bk
import polars as pl
import pytest
from judging import CELLS, fisher_p, reference
from scipy import stats
from statsmodels.stats.contingency_tables import Table2x2
from statsmodels.stats.proportion import proportion_confint

NAMES = [
    "support",
    "coverage",
    "confidence",
    "laplace",
    "lift",
    "leverage",
    "added_value",
    "conviction",
    "certainty",
    "zhang",
    "cosine",
    "jaccard",
    "all_confidence",
    "max_confidence",
    "kulczynski",
    "imbalance_ratio",
    "odds_ratio",
    "yule_q",
    "yule_y",
    "relative_risk",
    "phi",
    "chi_squared",
    "kappa",
    "collective_strength",
    "gini",
    "mutual_information",
    "j_measure",
    "fisher_p",
    "chi_squared_p",
    "fisher_p_less",
    "fisher_log_p",
]


def tables_in(rows):
    return [[int(row[name]) for name in CELLS] for row in rows]


def exactly(values, rel=1e-9):
    return pytest.approx([float(value) for value in values], rel=rel, abs=1e-300, nan_ok=True)


@pytest.mark.parametrize("name", NAMES)
def test_reference_tables(shared, name):
    rows = reference(shared, "measures.csv")
    assert bk.score_tables(tables_in(rows), name)[name].to_list() == exactly(row[name] for row in rows)


def test_fisher_tails(shared):
    rows = reference(shared, "fisher_tails.csv")
    cells = bk.score_tables(tables_in(rows), []).get_columns()
    for name, less in [("fisher_log_p", False), ("fisher_log_p_less", True)]:
        found = bk.engine.fisher_log_p(cells, bk.Control(), less=less).to_list()
        assert found == pytest.approx([float(row[name]) for row in rows], rel=1e-9, abs=1e-12)


def test_fisher_on_ten_billion_transactions():
    # With four transactions on one side, the tail is a short sum of exact fractions.
    tables = [(k, 4 - k, y - k, 10**10 - y - 4 + k) for k in range(1, 5) for y in (7, 10**5, 10**9, 9 * 10**9)]
    expected = [math.log(fisher_p(a, c, b, d)) for a, b, c, d in tables]
    assert bk.score_tables(tables, "fisher_log_p")["fisher_log_p"].to_list() == pytest.approx(
        expected, rel=1e-9, abs=1e-12
    )
    # With equal margins the distribution is symmetric, so two tails that meet sum to 1.
    quarter = 25 * 10**8
    halves = bk.score_tables([(quarter,) * 4, (quarter + 1, quarter - 1, quarter - 1, quarter + 1)], "fisher_p")
    assert halves["fisher_p"].sum() == pytest.approx(1, rel=1e-10)


def test_textbook_tables(textbook):
    cases = [(one["inputs"], one["answers"]) for one in textbook.values() if "f11" in one["inputs"]]
    for name in ["property_inversion", "property_scaling", "property_null_addition"]:
        cases += [(textbook[name]["inputs"][when], textbook[name]["answers"][when]) for when in ["before", "after"]]
    assert len(cases) == 17
    for cells, answers in cases:
        names = [name for name in answers if name in NAMES]
        assert list(bk.score_tables([cells], names)[names].row(0)) == exactly(answers[name] for name in names)


def test_declared_values_at_independence():
    catalogue = bk.list_measures().filter(pl.col("of") == "rules", ~pl.col("adjusted")).drop_nulls("independence")
    scored = bk.score_tables([(6, 4, 12, 8), (3 * 10**9, 10**9, 21, 7)], catalogue["name"])
    for name, value in catalogue["name", "independence"].rows():
        assert scored[name].to_list() == pytest.approx([value, value], rel=1e-14, abs=0), name


@pytest.mark.parametrize("level", [0.95, 0.5, 0.999])
def test_intervals_match_statsmodels(level):
    chance = random.Random(1)
    tables = [[chance.randint(1, 10 ** chance.randint(1, 7)) for _ in CELLS] for _ in range(30)]
    tables += [[0, 5, 7, 11], [5, 0, 7, 11], [5, 7, 0, 11], [5, 7, 11, 0], [5, 0, 0, 11]]
    names = ["confidence_interval", "odds_ratio_interval", "relative_risk_interval"]
    measures = names if level == 0.95 else [bk.get_measure(name).with_parameters(level=level) for name in names]
    for a, b, c, d, *ends in bk.score_tables(tables, measures).rows():
        pad = 0.5 * (0 in (a, b, c, d))
        theirs = Table2x2([[a + pad, b + pad], [c + pad, d + pad]])
        wilson = proportion_confint(a, a + b, 1 - level, "wilson")
        expected = [*wilson, *theirs.oddsratio_confint(1 - level), *theirs.riskratio_confint(1 - level)]
        assert ends == pytest.approx(expected, rel=1e-9, abs=1e-15)


def test_intervals_at_the_edges():
    scored = bk.score_tables([(0, 5, 1, 1), (5, 0, 1, 1), (0, 0, 3, 3)], ["confidence_interval", "odds_ratio_interval"])
    assert (scored["confidence_interval_low"][0], scored["confidence_interval_high"][1]) == (0, 1)
    assert all(map(math.isnan, scored.row(2)[4:]))
    with pytest.raises(bk.InputError, match=r"level=0\.95"):
        bk.score_tables([(1, 1, 1, 1)], bk.get_measure("confidence_interval").with_parameters(level=95))


def test_chi_squared_tail_matches_scipy():
    pairs = [
        (share * freedom, freedom)
        for share in (0, 1e-9, 0.3, 0.999, 1.01, 2, 40)
        for freedom in (1, 2, 5, 30, 10**4, 10**7)
    ]
    statistic, freedom = zip(*pairs, strict=True)
    found = bk.engine.chi_squared_tail(pl.Series(statistic, dtype=pl.Float64), pl.Series(freedom))
    assert found.to_list() == exactly(stats.chi2.sf(statistic, freedom), rel=1e-7)


def test_itemset_measures(five_baskets):
    found = bk.mine_itemsets(
        five_baskets, min_count=1, measures=["lift", "leverage", "all_confidence", "cross_support"]
    )
    assert found["size"].max() == 4
    for row in found.iter_rows(named=True):
        shares = [sum(item in basket for basket in five_baskets) / 5 for item in row["itemset"]]
        share = sum(set(row["itemset"]) <= set(basket) for basket in five_baskets) / 5
        expected = [
            share / math.prod(shares),
            share - math.prod(shares),
            share / max(shares),
            min(shares) / max(shares),
        ]
        assert list(row.values())[-4:] == pytest.approx(expected)


def test_textbook_itemset(textbook):
    example = textbook["itemset_lift_and_leverage"]
    itemset = pl.DataFrame({"itemset": [example["inputs"]["itemset"]]})
    scored = bk.score(itemset, list(example["answers"]), example["inputs"]["transactions"])
    assert list(scored.row(0)[-2:]) == exactly(answer["value"] for answer in example["answers"].values())


def test_a_plugin_can_build_on_the_native_tails(shared):
    @bk.measure
    def hyper_confidence(t):
        f11, f10, f01, f00 = t.cells
        below = bk.engine.fisher_log_p([f11 - 1, f10 + 1, f01 + 1, f00 - 1], t.control, less=True)
        return below.exp().fill_nan(0)

    rows = reference(shared, "measures.csv")
    found = bk.score_tables(tables_in(rows), hyper_confidence)["hyper_confidence"]
    assert found.to_list() == exactly(row["hyper_confidence"] for row in rows)


def test_a_measure_is_given_the_limits_and_runs_once():
    seen = []

    @bk.measure
    def costly(t):
        seen.append(t.control.threads)
        return t.cells[0]

    @bk.measure
    def doubled(t):
        return costly(t) * 2

    assert bk.score_tables([(3, 1, 1, 1)], [costly, doubled], threads=7).row(0)[4:] == (3, 6)
    assert seen == [7]


def test_fisher_obeys_the_timeout():
    tables = pl.select(**{name: 10**10 + pl.int_range(200_000) for name in CELLS})
    with pytest.raises(bk.LimitError, match="timeout"):
        bk.score_tables(tables, "fisher_p", timeout=0.05, threads=1)

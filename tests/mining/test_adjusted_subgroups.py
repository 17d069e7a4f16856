"""`discover_subgroups` with `adjust_for`, `min_count` and `rank_by`, against statsmodels and brute force."""

import itertools
import math

import basketry as bk
import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit

pytestmark = pytest.mark.filterwarnings("ignore:No subgroup was found")
EXACT = {"holdout": None, "diverse": False}


def wards(seed, rows=600, effect=1.0):
    """Synthetic: the ward raises both the target and the chance of being treated, and so does the treatment."""
    rng = np.random.default_rng(seed)
    ward = rng.integers(6, size=rows)
    treated = rng.random(rows) < 0.1 + 0.12 * ward
    level = 0.6 * ward - 2 + effect * treated
    columns = {"ward": np.array(list("abcdef"))[ward], "treated": treated, "row": np.arange(rows)}
    return pl.DataFrame(columns | {"ill": rng.random(rows) < expit(level), "days": level + rng.lognormal(0, 0.8, rows)})


def held_out(table):
    everyone = pl.DataFrame({"conditions": [[]]}, schema={"conditions": pl.List(pl.String)})
    return table[bk.covers(everyone, bk.Transactions.from_table(table).split(0.5)[1])["transaction"]]


def tables_by(table, strata, inside, target):
    cells = [[((inside == x) & (pl.col(target) == y)).sum().alias(f"{x}{y}")] for x in (1, 0) for y in (1, 0)]
    return [
        np.reshape(row[len(strata) :], (2, 2)) for row in table.group_by(strata).agg(*itertools.chain(*cells)).rows()
    ]


def figures(row, name):
    return [row[name], row[f"{name}_low"], row[f"{name}_high"]]


@pytest.mark.parametrize("direction", ["higher", "lower"])
def test_odds_ratios_are_those_of_statsmodels_on_the_held_out_rows(direction):
    table = wards(0, 1200).drop("row", "days")
    (row,) = bk.discover_subgroups(table, "ill", adjust_for="ward", direction=direction).to_dicts()
    assert row["conditions"] == [f"treated={str(direction == 'higher').lower()}"]
    assert (row["measured_on"], row["adjust_for"]) == ("held-out rows", ["ward"])
    rows, inside = held_out(table), pl.col("treated") == (direction == "higher")
    tables = tables_by(rows, ["ward"], inside, "ill")
    (a, b), (c, d) = sum(tables)
    assert [row[name] for name in ("events", "count", "events_outside", "count_outside")] == [a, a + b, c, c + d]
    crude, common = sm.stats.Table2x2(sum(tables)), sm.stats.StratifiedTable(tables)
    assert figures(row, "odds_ratio") == pytest.approx([crude.oddsratio, *crude.oddsratio_confint()])
    expected = [common.oddsratio_pooled, *common.oddsratio_pooled_confint()]
    assert figures(row, "adjusted_odds_ratio") == pytest.approx(expected)
    assert row["expected_mean"] == pytest.approx(rows.select(pl.mean("ill").over("ward").filter(inside).mean()).item())
    chances = [1.0]
    for one in tables:
        drawn = one[0].sum()
        chances = np.convolve(chances, stats.hypergeom(one.sum(), one[:, 0].sum(), drawn).pmf(range(drawn + 1)))
    assert row["p_value"] == pytest.approx(chances[a:].sum() if direction == "higher" else chances[: a + 1].sum())


@pytest.mark.parametrize("sign", [1, -1])
def test_a_number_has_the_difference_of_a_regression_and_the_p_of_shuffles(sign):
    table = wards(3, effect=0.45).select("ward", "treated", pl.col("days") * sign)
    options = {"adjust_for": "ward", "direction": "higher" if sign > 0 else "lower", "alpha": 0.5}
    (row,) = bk.discover_subgroups(table, "days", diverse=False, top_k=1, **options).to_dicts()
    rows = held_out(table)
    y, treated = rows["days"].to_numpy(), rows["treated"].to_numpy()
    fit = sm.OLS(y, np.column_stack([treated, rows["ward"].to_dummies()]).astype(float)).fit(cov_type="HC2", use_t=True)
    assert row["adjusted_difference"] == pytest.approx(fit.params[0])
    # The regression has more degrees of freedom.
    assert row["adjusted_difference_high"] - fit.params[0] == pytest.approx(
        fit.conf_int()[0, 1] - fit.params[0], rel=0.01
    )
    rng, sums = np.random.default_rng(0), 0
    for ward in "abcdef":
        there = (rows["ward"] == ward).to_numpy()
        sums += rng.permuted(np.tile(y[there], (40_000, 1)), axis=1)[:, : treated[there].sum()].sum(axis=1)
    shuffled = (sign * sums >= sign * y[treated].sum()).mean()
    assert row["p_value"] == pytest.approx(max(shuffled, fit.pvalues[0] / 2), rel=0.25)


def test_years_of_smoking_are_mostly_age(shared):
    table = pl.read_csv(shared / "data/tables/nhefs.csv.gz")
    long = pl.DataFrame({"conditions": [["smokeyrs > 44"]], "target": "death"})
    (row,) = bk.score(long, table, adjust_for=["age", "sex"]).to_dicts()
    assert (row["odds_ratio"], row["adjusted_odds_ratio"]) == pytest.approx((15.8, 1.9), abs=0.05)
    assert bk.discover_subgroups(table, "death", adjust_for=["age", "sex"])["conditions"].to_list() == [
        ["income <= 15"]
    ]


@pytest.mark.parametrize("is_binary", [True, False])
def test_a_proxy_is_seldom_a_condition_and_a_cause_is_found(is_binary):
    proxies = causes = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        age = rng.uniform(20, 85, 2000)
        exposed = rng.random(2000) < expit((age - 60) / 20)
        level = (age - 60) / 10 + 1.5 * exposed
        y = rng.random(2000) < expit(level) if is_binary else level + rng.normal(size=2000)
        table = {"age": np.where(rng.random(2000) < 0.2, np.nan, age), "proxy": age + rng.normal(0, 3, 2000)}
        with pytest.warns(bk.BasketryWarning, match="in which 'age' is missing"):
            found = bk.discover_subgroups(table | {"exposed": exposed, "y": y}, "y", adjust_for="age")
        proxies += "proxy" in str(found["conditions"].to_list())
        causes += found["conditions"].to_list() == [["exposed=true"]]
    assert proxies <= 1
    assert causes >= 9


@pytest.mark.parametrize("target", ["ill", "days"])
def test_repeated_visits_say_no_more_than_one(target):
    once = wards(1).select("ward", "treated", "row", target)
    often = bk.Transactions.from_table(pl.concat([once] * 8), customer="row")
    treated = pl.DataFrame({"conditions": [["treated=true"]], "target": target})
    expected, found = (bk.score(treated, data, adjust_for="ward").row(0, named=True) for data in (once, often))
    for name in ["odds_ratio", "adjusted_odds_ratio"] if target == "ill" else ["adjusted_difference"]:
        assert figures(found, name) == pytest.approx(figures(expected, name), rel=0.01)


def test_a_lone_proxy_is_tested_without_a_holdout():
    for seed in range(5):
        rng, who = np.random.default_rng(seed), np.arange(300).repeat(8)
        age = rng.uniform(20, 85, 300)
        table = {"age": age, "proxy": age + rng.normal(0, 9, 300), "y": age / 10 + rng.normal(size=300)}
        tx = bk.Transactions.from_table(pl.DataFrame(table)[who].with_columns(who=who), customer="who")
        assert bk.discover_subgroups(tx, "y", adjust_for="age", holdout=None).is_empty()


def test_frequencies_count_as_rows():
    rows = wards(2).select("ward", "treated", "ill")
    counted = bk.Transactions.from_table(rows.group_by(pl.all()).len(), frequency="len")
    found, expected = (bk.discover_subgroups(data, "ill", adjust_for="ward", holdout=None) for data in (counted, rows))
    assert figures(found.row(0, named=True), "adjusted_odds_ratio") == pytest.approx(
        figures(expected.row(0, named=True), "adjusted_odds_ratio")
    )


@pytest.mark.parametrize("seed", range(16))
def test_the_exact_search_equals_brute_force_with_strata_and_a_least_count(seed):
    rng, least, is_adjusted = np.random.default_rng(seed), [1, 5, 12, 30][seed % 4], seed % 3 > 0
    table = pl.DataFrame({name: rng.choice(list("pqr"), 90) for name in "abs"} | {"n": rng.integers(4, size=90)})
    table = table.with_columns(y=rng.normal(size=90))
    y = table.select(pl.col("y") - pl.mean("y").over("s" if is_adjusted else pl.lit(0))).to_series().to_numpy()
    options = [[True, *((table[name] == value).to_numpy() for value in "pqr")] for name in "ab"]
    options.append([table["n"].is_between(low, high).to_numpy() for low in range(4) for high in range(low, 4)])
    covers = [a & b & n for a, b, n in itertools.product(*options)]
    qualities = {round(y[cover].sum() / math.sqrt(cover.sum()), 9) for cover in covers if cover.sum() >= least}
    settings = {"adjust_for": "s"} if is_adjusted else {"exclude": "s"}
    found = bk.discover_subgroups(table, "y", min_count=least, top_k=8, **settings, **EXACT)["quality"]
    distinct = found.round(9).unique(maintain_order=True).to_list()
    assert distinct
    assert distinct == pytest.approx(sorted(qualities, reverse=True)[: len(distinct)])


@pytest.mark.parametrize("options", [{}, {"holdout": None}, {"diverse": False}, {"holdout": 0.2}], ids=str)
def test_min_count_widens_a_subgroup_that_is_too_small(options):
    rng = np.random.default_rng(0)
    table = {"x": (x := rng.random(4000)), "y": rng.random(4000) < np.where(x > 0.97, 0.9, 0.05)}
    assert bk.discover_subgroups(table, "y", **options)["count"][0] < 150
    assert 150 <= bk.discover_subgroups(table, "y", min_count=150, rank_by="mean", **options)["count"].min() < 200


@pytest.fixture(scope="module")
def errors():
    """Synthetic: 70% errors in about 60 rows, whose conditions alone show nothing, and 5% or 12% elsewhere."""
    rng = np.random.default_rng(1)
    table = pl.DataFrame({name: rng.choice(list("abcdefgh"), 30_000) for name in "pqrstu"} | {"x": rng.random(30_000)})
    is_inside = table.select((pl.col("p") == "a") & (pl.col("q") == "b") & (pl.col("r") == "c")).to_series().to_numpy()
    rate = np.where(is_inside, 0.7, np.where(table["x"] > 0.5, 0.12, 0.05))
    return bk.Transactions.from_table(table.with_columns(error=(wrong := rng.random(30_000) < rate), right=~wrong))


@pytest.mark.parametrize("rank_by", ["mean", "odds_ratio_low", "lift", "difference"])
@pytest.mark.parametrize(("target", "other", "direction"), [("error", "right", "higher"), ("right", "error", "lower")])
def test_a_small_and_very_bad_slice_comes_first(errors, rank_by, target, other, direction):
    found = bk.discover_subgroups(errors, target, exclude=other, direction=direction, rank_by=rank_by, top_k=1)
    assert found["conditions"].to_list() == [["p=a", "q=b", "r=c"]]


def test_the_adjustment_stays_with_the_subgroups(tmp_path):
    table = wards(0, 1200).drop("row", "days")
    table.write_csv(tmp_path / "wards.csv")
    config = {
        "data": {"path": tmp_path / "wards.csv", "layout": "table"},
        "subgroups": {"target": "ill", "adjust_for": ["ward"]},
    }
    bk.save(bk.run(config | {"output": {"directory": tmp_path}})["subgroups"], tmp_path / "found.csv")
    assert "compared with others of the same ward" in (tmp_path / "report.html").read_text()
    (row,) = bk.score(bk.load(tmp_path / "found.csv"), table).to_dicts()
    common = sm.stats.StratifiedTable(tables_by(table, ["ward"], pl.col("treated"), "ill"))
    assert (row["measured_on"], row["adjusted_odds_ratio"]) == ("all rows", pytest.approx(common.oddsratio_pooled))
    assert "p_value" not in row


def test_what_cannot_be_adjusted_says_why():
    table = wards(0).drop("days")
    for options, message in [({"adjust_for": "ill"}, "is the target"), ({"adjust_for": "wart"}, "Did you mean 'ward'")]:
        with pytest.raises(bk.InputError, match=message):
            bk.discover_subgroups(table, "ill", **options)
    names = itertools.product("abcdefghi", repeat=3)
    with pytest.warns(bk.BasketryWarning, match="leaves few to compare"):
        bk.discover_subgroups(
            table.with_columns(row=pl.Series(["".join(name) for name in names][:600])), "ill", adjust_for="row"
        )
    with pytest.warns(bk.BasketryWarning, match="9,000 or more held-out rows"):
        bk.discover_subgroups(table, "ill", min_count=9000)
    determined = table.select("ward", "treated", y=pl.col("ward").rank("dense") / 10)
    assert bk.discover_subgroups(determined, "y", adjust_for="ward", holdout=None).is_empty()


def test_a_blank_exposure_is_not_counted_as_unexposed():
    table = wards(0, rows=2000)
    table = table.with_columns(treated=pl.when(pl.col("ill") | (pl.col("row") % 2 == 0)).then("treated")).drop("row")
    known = table.drop_nulls()
    tables = [
        [[own.filter(treated=x, ill=y).height for y in (True, False)] for x in (True, False)]
        for own in known.partition_by("ward")
    ]
    subgroup = pl.DataFrame({"conditions": [["treated=true"]], "target": "ill"})
    found = bk.score(subgroup, table, adjust_for="ward").row(0, named=True)
    assert (found["total"], found["count"] + found["count_outside"]) == (2000, known.height)
    assert found["adjusted_odds_ratio"] == pytest.approx(sm.stats.StratifiedTable(tables).oddsratio_pooled)


def test_a_blank_beside_one_value_means_no():
    table = {"coupon": ["yes"] * 100 + [None] * 100, "bought": [1] * 70 + [0] * 120 + [1] * 10}
    found = bk.discover_subgroups(table, "bought", holdout=None)
    assert found["conditions", "count_outside", "odds_ratio"].rows() == [(["coupon=yes"], 100, 70 * 90 / (30 * 10))]


@pytest.mark.parametrize("seed", range(5))
def test_the_first_subgroup_is_not_diluted(seed):
    rng = np.random.default_rng(seed)
    diabetes, egfr = rng.random(12_000) < 0.28, rng.normal(66, 22, 12_000).round()
    planted = diabetes & (egfr < 45)
    table = {"diabetes": diabetes, "egfr": egfr, "ill": rng.random(12_000) < np.where(planted, 0.35, 0.09)}
    rows = bk.covers(bk.discover_subgroups(table, "ill").head(1), table)["transaction"].to_numpy()
    assert planted[rows].sum() > 0.8 * max(len(rows), planted.sum())


def test_stacked_rules_each_keep_their_own_strata():
    table = wards(0, rows=4000).with_columns(ward=pl.when(pl.col("row") % 5 > 0).then("ward"))
    tx = bk.Transactions.from_table(table["ward", "treated", "ill"])
    with pytest.warns(bk.BasketryWarning, match="Left out 800"):
        adjusted = bk.discover_rules(tx, adjust_for="ward", consequent="ill=true")
    both = pl.concat([adjusted, bk.discover_rules(tx, exclude="ward", consequent="ill=true")], how="diagonal")
    assert both["total"].to_list() == [3200, 4000]
    assert bk.score(both, tx).equals(both)
    assert bk.simpson(both, tx, "treated")["total"].to_list() == [3200, 4000]


def test_rules_leave_out_the_rows_whose_confounder_is_unknown():
    table = wards(0, rows=20_000, effect=0).with_columns(ward=pl.when(pl.col("row") % 2 == 0).then("ward"))
    tx = bk.Transactions.from_table(table["ward", "treated", "ill"])
    with pytest.warns(bk.BasketryWarning) as said:
        assert bk.discover_rules(tx, adjust_for="ward").is_empty()
    assert "Left out 10,000 of 20,000 transactions, in which 'ward' is missing" in str(said[0].message)
    rule = pl.DataFrame({"antecedent": [["treated=true"]], "consequent": [["ill=true"]]})
    assert bk.score(rule, tx, "expected_count", adjust_for="ward")["total"][0] == 10_000
    assert bk.explain(tx, "treated=true", "ill=true", adjust_for="ward").left_out == 10_000


def test_the_report_of_a_failed_replication_claims_nothing(tmp_path):
    table = wards(0, rows=2000)["treated", "ill"]
    again = bk.score(bk.discover_subgroups(table, "ill"), table.with_columns(pl.col("ill").shuffle(1)))
    page = bk.report(again, tmp_path / "again.html").read_text()
    assert "clearly higher in 0 and clearly lower in 0" in page


@pytest.mark.parametrize(
    ("new", "message"),
    [({"a": ["x"], "c": [1]}, "no column for 'b=1'"), ({"a": ["x", "x"], "b": ["yes", "no"]}, "b=yes")],
)
def test_a_table_that_is_written_otherwise_is_named(new, message):
    rule = pl.DataFrame({"antecedent": [["a=x"]], "consequent": [["b=1"]]})
    with pytest.warns(bk.BasketryWarning, match=message):
        assert bk.score(rule, bk.Transactions.from_table(new))["count"][0] == 0

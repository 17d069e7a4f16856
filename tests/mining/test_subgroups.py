"""`discover_subgroups` and `covers`, against brute force, SciPy and answers computed elsewhere."""

import math
import random
from datetime import date, timedelta
from itertools import combinations, product

import basketry as bk
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

pytestmark = pytest.mark.filterwarnings("ignore:No subgroup was found", "ignore:Left out")
EXACT = {"holdout": None, "diverse": False}


def random_table(seed):
    rng, rows = random.Random(seed), [25, 60, 200][seed % 3]

    def column(values):
        return [*values, *(rng.choice([*values, *[None] * (seed % 2)]) for _ in range(rows - len(values)))]

    table = {
        "u": column(list("abc")),
        "v": column(list("de")),
        "p": column([1, 2, 5, 9]),
        "q": column([-0.5, 0.25, 3.5]),
    }
    table["y"] = column([0, 1]) if seed % 4 < 2 else [rng.lognormvariate(0, 1) for _ in range(rows)]
    return table, [rng.randint(1, 5 if seed % 5 == 0 else 1) for _ in range(rows)]


def every_cover(table, weights, longest):
    """The columns and the rows of each description, and whether it is the plainest of those that give these rows."""
    options = {}
    for name in "uv":
        options[name] = [(np.array(table[name]) == value, None) for value in set(table[name]) - {None}]
    for name in "pq":
        x = np.array(table[name], float)
        values = sorted(set(x[~np.isnan(x) & (weights > 0)]))
        ends = [(low, high) for low in values for high in values if (low, high) != (values[0], values[-1])]
        options[name] = [((x >= low) & (x <= high), (x, values, low, high)) for low, high in ends]
    for names in (names for size in range(1, longest + 1) for names in combinations("uvpq", size)):
        for chosen in product(*map(options.get, names)):
            masks = [weights > 0, *(mask for mask, _ in chosen)]
            cover = np.all(masks, axis=0)
            others = [np.all(masks[:place] + masks[place + 1 :], axis=0) for place in range(1, len(masks))]
            ranges = [(rows, *bounds) for rows, (_, bounds) in zip(others, chosen, strict=True) if bounds]
            yield cover, cover.any() and all(is_plain(x[cover], x[rows], *rest) for rows, x, *rest in ranges)


def is_plain(inside, others, values, low, high):
    """Whether each bound lies next to a row of the cover and rules out a row, or is the one that rules out nulls."""
    has = [low > values[0], high < values[-1]]
    rules_out = [(others < low).any(), (others > high).any()]
    if (has[0] and inside.min() > low) or (has[1] and inside.max() < high):
        return False
    return rules_out == has or (np.isnan(others).any() and sum(has) == 1 and inside.min() == low)


def every_quality(table, weights, longest, sign):
    y = np.array(table["y"], float)
    weights, y = np.where(np.isnan(y), 0, weights), np.nan_to_num(y)
    mean, is_binary = np.average(y, weights=weights), set(y) <= {0, 1}
    covers = list(every_cover(table, weights, longest))
    plain = [cover for cover, is_kept in covers if is_kept]
    # Leaving out the other descriptions loses no set of rows, but that of all.
    everything = {(weights > 0).tobytes()}
    assert {one.tobytes() for one in plain} | everything == {
        one.tobytes() for one, _ in covers if one.any()
    } | everything
    for cover in plain:
        if (excess := sign * (weights * (y - mean))[cover].sum()) > 1e-9:
            yield excess / (weights.sum() if is_binary else math.sqrt(weights[cover].sum()))


@pytest.mark.parametrize("seed", range(40))
def test_the_exact_search_equals_brute_force(seed):
    (table, weights), rng = random_table(seed), random.Random(seed)
    longest, top_k, sign = rng.randint(1, 4), rng.choice([1, 7, 60, 5000]), rng.choice([1, -1])
    tx = bk.Transactions.from_table(table | {"times": weights}, frequency="times")
    options = {"top_k": top_k, "max_conditions": longest, "direction": "higher" if sign > 0 else "lower", **EXACT}
    found = bk.discover_subgroups(tx, "y", **options, threads=3)
    expected = sorted(every_quality(table, np.array(weights), longest, sign), reverse=True)[:top_k]
    assert found.filter(pl.col("quality") > 1e-12)["quality"].to_list() == pytest.approx(expected)
    assert_frame_equal(found, bk.discover_subgroups(tx, "y", **options, threads=1), check_exact=True)
    # What is printed means what was counted.
    rows = bk.covers(found, tx).join(
        pl.DataFrame({"y": table["y"], "w": weights}).with_row_index("transaction"), on="transaction"
    )
    sums = rows.drop_nulls().group_by("pattern").agg(pl.sum("w"), pl.col("y").dot("w") / pl.sum("w")).sort("pattern")
    assert sums["w"].to_list() == found["count"].to_list()
    assert sums["y"].to_list() == pytest.approx(found["mean"].to_list())


def test_a_range_may_rule_out_only_nulls():
    table = {"a": [1, 2, 3, 3, 3, 3, 1] * 10, "b": [1, 3, 3, 2, None, None, 2] * 10, "y": [0, 0, 1, 1, 0, 0, 0] * 10}
    found = bk.discover_subgroups(table, "y", top_k=1, **EXACT)
    assert found["conditions", "quality"].rows() == [(["a > 2", "b > 1"], pytest.approx(2 / 7 * (1 - 2 / 7)))]


@pytest.mark.parametrize(
    ("name", "dropped", "target", "longest", "figures"),
    [
        ("sg-adult", ["hours"], "y=1", 4, (0.094765, 0.040625, 6.155053)),
        ("sg-mushrooms", [], "y=1", 5, (0.193768, 0.132361, 14.437537)),
        ("sg-adult", ["y", "hours_per_week"], "hours", 3, (423.015773, 271.578907, 33226.740509)),
    ],
)
def test_the_best_hundred_are_those_of_pysubgroup(shared, name, dropped, target, longest, figures):
    table = pl.read_csv(shared / f"data/tables/{name}.csv.gz")
    quality = bk.discover_subgroups(table, target, top_k=100, max_conditions=longest, exclude=dropped, **EXACT)[
        "quality"
    ]
    assert (quality[0], quality[99], quality.sum()) == pytest.approx(figures, abs=1e-6)


def test_free_cut_points_on_adult(shared):
    table = pl.read_csv(shared / "data/tables/clf-adult.csv.gz").drop("fold")
    assert bk.discover_subgroups(table, "y", top_k=1, **EXACT)["quality"][0] >= 0.097739
    found = bk.discover_subgroups(table, "y")["conditions"].to_list()
    assert ["capital_gain > 7000"] in found
    assert sum("marital_status=Married-civ-spouse" in one for one in found) <= 2


NOISES = [
    lambda rng, rows: rng.random(rows) < 0.3,
    lambda rng, rows: rng.normal(size=rows),
    lambda rng, rows: rng.lognormal(0, 2, rows),
    lambda rng, rows: -rng.exponential(size=rows) * (rng.random(rows) < 0.1),
]


def test_noise_seldom_gives_a_subgroup():
    false = 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        table = {"x": rng.normal(size=600), "z": rng.integers(40, size=600), "c": rng.choice(list("abcdef"), 600)}
        false += bk.discover_subgroups(table | {"y": NOISES[seed % 4](rng, 600)}, "y", diverse=seed % 8 < 4).height > 0
    assert false <= 10


def held_out(table, subgroups):
    """The target inside and outside the first subgroup, on the rows that seed 0 holds out."""
    test = bk.Transactions.from_table(table).split(0.5)[1]
    y, inside = np.array(table["y"], float), bk.covers(subgroups.head(1), test)["transaction"].to_list()
    everyone = bk.covers(pl.DataFrame({"conditions": [["c=a"], ["c=b"]]}), test)["transaction"]
    return y[inside], y[sorted(set(everyone) - set(inside))]


@pytest.mark.parametrize("kind", ["binary", "normal", "skewed"])
def test_p_values_and_intervals_agree_with_scipy(kind):
    rng = np.random.default_rng(3)
    c = rng.choice(list("abbb"), 400)
    noise = rng.lognormal(0, 1, 400) if kind == "skewed" else rng.normal(size=400)
    y = {
        "binary": noise + 0.9 * (c == "a") > 0.5,
        "normal": noise + 0.5 * (c == "a"),
        "skewed": 0.9 * (c == "a") - noise,
    }[kind]
    table = {"c": c, "y": y}
    found = bk.discover_subgroups(table, "y", alpha=0.5)
    (inside, outside), row = held_out(table, found), found.row(0, named=True)
    if kind == "binary":
        p = stats.fisher_exact([[part.sum(), (1 - part).sum()] for part in (inside, outside)], "greater").pvalue
        interval = stats.binomtest(int(inside.sum()), len(inside)).proportion_ci(method="wilson")
    else:
        everyone = np.concatenate([inside, outside])
        shuffles = rng.permuted(np.tile(everyone, (100_000, 1)), axis=1)[:, : len(inside)]
        welch = stats.ttest_ind(inside, outside, equal_var=False, alternative="greater").pvalue
        p, interval = (
            max((shuffles.mean(axis=1) >= inside.mean()).mean(), welch),
            stats.ttest_1samp(inside, 0).confidence_interval(),
        )
    assert row["p_value"] == pytest.approx(p, rel=0.25 if kind != "binary" else 1e-9)
    assert (row["mean_low"], row["mean_high"]) == pytest.approx(tuple(interval), rel=1e-4)


def test_each_planted_subgroup_is_told_once():
    rng = np.random.default_rng(0)
    table = {
        "age": rng.integers(18, 90, 6000),
        "smoker": rng.choice(["no", "yes"], 6000),
        "town": rng.choice(list("abc"), 6000),
    }
    table["twin"] = table["smoker"]
    risk = 0.05 + 0.6 * ((table["age"] > 40) & (table["age"] <= 60)) + 0.3 * (table["smoker"] == "yes")
    found = bk.discover_subgroups(pl.DataFrame(table | {"ill": rng.random(6000) < risk}).to_pandas(), "ill")
    assert found["conditions"].to_list() == [["40 < age <= 60"], ["smoker=yes"]]


@pytest.mark.parametrize("seed", range(12))
def test_each_condition_adds_to_the_others(seed):
    rng, is_binary = np.random.default_rng(seed), seed % 2
    table = pl.DataFrame({name: rng.normal(size=400) for name in "pqrs"} | {"u": rng.choice(list("abc"), 400)})
    y = (
        rng.normal(size=400)
        + 1.2 * (table["p"] > 0).to_numpy()
        + 1.2 * ((table["q"] > 0) & (table["u"] != "a")).to_numpy()
    )
    y = y > 1 if is_binary else y
    options = [{"holdout": None}, {}, {"diverse": False}][seed % 3]
    tx = bk.Transactions.from_table(table.with_columns(y=y))
    found = bk.discover_subgroups(tx, "y", **options)["conditions"].to_list()
    searched = tx if "holdout" in options else tx.split(0.5)[0]

    def rows(conditions):
        return set(bk.covers(pl.DataFrame({"conditions": [conditions]}), searched)["transaction"])

    assert len(set(map(tuple, found))) == len(found) > 0
    for conditions in (one for one in found if len(one) > 1):
        for others in combinations(conditions, len(conditions) - 1):
            inside, outside = y[list(rows(conditions))], y[list(rows(list(others)) - rows(conditions))]
            if is_binary:
                test = stats.fisher_exact([[part.sum(), (~part).sum()] for part in (inside, outside)], "greater")
            else:
                test = stats.ttest_ind(inside, outside, equal_var=False, alternative="greater")
            assert test.pvalue <= 0.005 / 5


def test_noise_is_seldom_a_condition():
    noisy = exact = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        table = {name: rng.normal(size=300) for name in "abcdefgh"}
        table["y"] = rng.random(300) < np.where(table["a"] > 0, 0.6, 0.15)
        found = [one for conditions in bk.discover_subgroups(table, "y")["conditions"] for one in conditions]
        noisy += any("a" not in condition for condition in found)
        exact += len(found) == 1 and found[0].startswith("a > ")
    assert noisy <= 3
    assert exact >= 32


@pytest.mark.parametrize("is_binary", [True, False])
def test_intervals_hold_with_few_customers_in_the_subgroup(is_binary):
    covered, who = 0, np.arange(60).repeat(20)
    for seed in range(60):
        rng = np.random.default_rng(seed)
        y = 4 * (who < 3) + rng.normal(size=60)[who] + 0.3 * rng.normal(size=len(who))
        tx = bk.Transactions.from_table({"who": who, "c": who < 3, "y": y > 3.5 if is_binary else y}, customer="who")
        found = bk.discover_subgroups(tx, "y", top_k=1, **EXACT)
        truth = stats.norm.cdf(0.5 / math.hypot(1, 0.3)) if is_binary else 4
        covered += found.is_empty() or found["mean_low"][0] <= truth <= found["mean_high"][0]
    assert covered >= 54


def test_an_attribute_of_baskets_is_a_target_and_customers_count_once(tmp_path):
    rng = random.Random(0)
    visits = [(who, ["north", "south"][who % 2]) for who in range(400) for _ in range(60 if who < 24 else 3)]
    chances = [
        {"tea": 0.5, "skis": 0.5 if store == "north" else 0.1, "kelp": who in (0, 2, 4, 6)} for who, store in visits
    ]
    lines = [
        (id, item, *visits[id])
        for id, one in enumerate(chances)
        for item, chance in one.items()
        if rng.random() < chance
    ]
    pl.DataFrame(lines, ["id", "item", "who", "store"], orient="row").write_csv(tmp_path / "lines.csv")
    data = {"path": tmp_path / "lines.csv", "transaction": "id", "item": "item", "customer": "who"}
    run = bk.run(
        {"data": data, "subgroups": {"target": "store=north"}, "covers": {}, "output": {"directory": tmp_path / "out"}}
    )
    assert run["subgroups"]["conditions"].to_list() == [["skis"]]
    assert run["covers"].height == sum(line[1] == "skis" for line in lines)
    assert "Where store=north is high" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize("extension", ["parquet", "csv", "jsonl", "xlsx", "sqlite"])
def test_subgroups_are_stored_whole(extension, tmp_path):
    found = bk.discover_subgroups(random_table(2)[0], "y", **EXACT)
    bk.save(found, path := tmp_path / f"subgroups.{extension}")
    assert_frame_equal(bk.load(path), found, check_exact=True)


def test_covers_applies_rules_and_itemsets():
    baskets = [["tea", "jam"], ["tea"], ["gin"]]
    rules = pl.DataFrame(
        {
            "antecedent": [["tea"], ["rum"], ["tea"]],
            "consequent": [["jam"], ["tea"], ["eel"]],
            "negated": [False, False, True],
        }
    )
    assert bk.covers(rules, baskets).rows() == [(0, 0, True), (0, 1, False), (2, 0, True), (2, 1, True)]
    assert bk.covers(pl.DataFrame({"itemset": [[2], [1, 2]]}), [[1], [2], [2, 1]]).rows() == [(0, 1), (0, 2), (1, 2)]


def test_covers_reads_numbers_whatever_the_bins():
    subgroups = pl.DataFrame({"conditions": [["n=3"], ["2 <= n < 4"], ["n > 28", "c=new"]]})
    assert bk.covers(subgroups, {"n": [None, *range(29, 0, -1)], "c": ["old"] * 30}).rows() == [
        (0, 27),
        (1, 27),
        (1, 28),
    ]
    with pytest.raises(bk.InputError, match="no column 'c'"):
        bk.covers(subgroups, {"n": [1]})


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("c", "target='c=b'"),
        ("c=z", "No row has 'z'"),
        ("why", "no column 'why'"),
        (3, "name of a column"),
        ("far", "infinite"),
    ],
)
def test_a_bad_target_says_what_to_change(target, message):
    with pytest.raises(bk.InputError, match=message):
        bk.discover_subgroups({"c": list("aab"), "far": [1.0, 2.0, math.inf]}, target)


@pytest.mark.parametrize("written", [pl.Date, pl.Datetime, "%Y-%m-%d", "%d.%m.%Y"], ids=str)
def test_dates_are_cut_like_numbers(written):
    days = pl.date_range(date(2024, 1, 1), date(2024, 4, 30), eager=True).sample(2000, with_replacement=True, seed=0)
    cells = days.dt.to_string(written) if isinstance(written, str) else days.cast(written)
    table = pl.DataFrame({"admitted": cells, "ill": days > date(2024, 3, 9)})
    found = bk.discover_subgroups(table, "ill")
    assert found["conditions"].to_list() == [["admitted > 2024-03-09"]]
    assert bk.covers(found, table)["transaction"].to_list() == table["ill"].arg_true().to_list()
    assert bk.discover_subgroups(table, "admitted >= 2024-03-10")["conditions", "mean"].rows() == [(["ill=true"], 1)]
    for target, message in [("admitted", "Choose a range"), ("admitted > 5", "must be a date")]:
        with pytest.raises(bk.InputError, match=message):
            bk.discover_subgroups(table, target)


def test_a_duration_is_measured_in_days():
    table = pl.DataFrame({"ward": ["a", "b"] * 50, "stay": [timedelta(hours=36), timedelta(hours=6)] * 50})
    assert bk.discover_subgroups(table, "stay")["conditions", "mean"].rows() == [(["ward=a"], 1.5)]


@pytest.mark.parametrize("condition", ["k=1", "k=true", "k=True"])
@pytest.mark.parametrize("dtype", [pl.Boolean, pl.Int8, pl.Float64])
def test_booleans_and_zeros_and_ones_are_the_same(condition, dtype):
    table = pl.DataFrame({"k": [1, 0, None, 1]}).cast(dtype)
    assert bk.covers(pl.DataFrame({"conditions": [[condition]]}), table)["transaction"].to_list() == [0, 3]


def test_of_two_values_the_rarer_is_offered_as_the_target():
    patients = pl.DataFrame({"age": range(30), "test": ["negative", "negative", "positive"] * 10})
    with pytest.raises(bk.InputError, match="as in target='test=positive'"):
        bk.discover_subgroups(patients, "test")


def test_a_report_of_subgroups_does_not_explain_baskets(tmp_path):
    patients = pl.DataFrame({"age": [30, 45, 60, 75] * 50, "ill": [False, False, False, True] * 50})
    page = bk.report(bk.discover_subgroups(patients, "ill"), tmp_path / "page.html").read_text("utf-8")
    assert "Where ill is high" in page
    assert "one basket" not in page

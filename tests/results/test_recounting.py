"""Sequences, sequential rules and subgroups on other data, against their definitions."""

import itertools
import math
import random

import basketry as bk
import polars as pl
import pytest


def random_log(rng, customers=25):
    """For each customer, a list of (time, items)."""
    return [
        [(time, set(rng.sample("abcd", rng.randint(1, 2)))) for time in sorted(rng.sample(range(9), rng.randint(1, 4)))]
        for _ in range(customers)
    ]


def read(log):
    rows = [(f"c{who:02}", time, item, who % 2) for who, one in enumerate(log) for time, items in one for item in items]
    lines = pl.DataFrame(rows, schema=["who", "time", "item", "club"], orient="row")
    return bk.Transactions.from_long(lines, customer="who", time="time", item="item", attributes="club")


def has_sequence(history, sequence, max_gap=math.inf, within=math.inf):
    return any(
        all(set(wanted) <= items for wanted, (_, items) in zip(sequence, chosen, strict=True))
        and all(later - earlier <= max_gap for (earlier, _), (later, _) in itertools.pairwise(chosen))
        and chosen[-1][0] - chosen[0][0] <= within
        for chosen in itertools.combinations(history, len(sequence))
    )


def has_all(history, items):
    return set(items) <= {item for _, basket in history for item in basket}


def has_rule(history, x, y):
    return any(has_all(history[:cut], x) and has_all(history[cut:], y) for cut in range(len(history)))


@pytest.mark.parametrize("limits", [{}, {"max_gap": 2}, {"within": 3}, {"max_gap": 2, "within": 3}])
def test_sequences_are_counted_within_their_own_limits(limits, tmp_path):
    rng = random.Random(0)
    found, later = bk.mine_sequences(read(random_log(rng)), min_count=2, **limits), random_log(rng)
    later = [[(time, items - {"d"} or {"e"}) for time, items in one] for one in later]
    bk.save(found, tmp_path / "found.csv")
    found = bk.load(tmp_path / "found.csv")
    expected = [
        (place, f"c{who:02}")
        for place, sequence in enumerate(found["sequence"].to_list())
        for who, history in enumerate(later)
        if has_sequence(history, sequence, **limits)
    ]
    assert bk.covers(found, read(later)).rows() == expected
    counts = [sum(place == row for place, _ in expected) for row in range(found.height)]
    assert bk.score(found, read(later))["count", "total"].rows() == [(count, len(later)) for count in counts]


def test_sequences_may_be_written_by_hand_and_cover_sessions():
    lines = {"who": list("aaaabb"), "time": [1, 2, 50, 51, None, 7], "page": list("xyxyxy")}
    tx = bk.Transactions.from_long(
        lines | {"id": range(6)}, transaction="id", item="page", customer="who", time="time", session_gap=10
    )
    with pytest.warns(bk.BasketryWarning, match="have no 'time'"):
        found = bk.covers(pl.DataFrame({"sequence": [["x", "y"], ["y"]]}), tx)
    assert found.columns == ["pattern", "customer", "session"]
    assert found.rows() == [(0, "a", 0), (0, "a", 1), (1, "a", 0), (1, "a", 1), (1, "b", 2)]


@pytest.mark.parametrize("seed", range(3))
def test_sequential_rules_cover_customers_and_are_pruned(seed):
    log = random_log(random.Random(seed))
    rules = bk.mine_sequential_rules(read(log), min_count=1, min_confidence=0)
    sides = rules["antecedent", "consequent"].rows()
    assert bk.covers(rules, read(log)).rows() == [
        (place, f"c{who:02}", has_rule(history, x, y))
        for place, (x, y) in enumerate(sides)
        for who, history in enumerate(log)
        if has_all(history, x)
    ]

    def confidence(x, y):
        return sum(has_rule(history, x, y) for history in log) / sum(has_all(history, x) for history in log)

    kept = [(x, y) for x, y in sides if all(confidence(x, y) > confidence(fewer, y) for fewer in shorter(x))]
    assert 0 < len(kept) < len(sides)
    assert bk.prune_redundant(rules, read(log))["antecedent", "consequent"].rows() == kept


def shorter(items):
    return [fewer for size in range(1, len(items)) for fewer in itertools.combinations(items, size)]


def test_sequential_rules_that_lost_their_mark_are_not_counted_as_0():
    tx = bk.Transactions.from_sequences([["tent", "stove"]] * 3)
    unmarked = bk.mine_sequential_rules(tx, min_count=1).drop("sequential")
    for function in (bk.score, bk.covers):
        with pytest.raises(bk.InputError, match="a column 'sequential'"):
            function(unmarked, tx)


CONDITIONS = {
    "age > 60": lambda row: row["age"] is not None and row["age"] > 60,
    "30 < age <= 65": lambda row: row["age"] is not None and 30 < row["age"] <= 65,
    "age = 30": lambda row: row["age"] == 30,
    "smoker=yes": lambda row: row["smoker"] == "yes",
    "smoker = 'no'": lambda row: row["smoker"] == "no",
    "smoker=sometimes": lambda _: False,
    "smoker != 'no'": lambda row: row["smoker"] != "no",
    "smoker = 'no' OR age >= 70": lambda row: row["smoker"] == "no" or (row["age"] or 0) >= 70,
    "5 < a <= 2": lambda row: row["5 < a"] <= 2,
    "1 < 5 < a <= 3": lambda row: 1 < row["5 < a"] <= 3,
}


@pytest.fixture(scope="module")
def patients():
    rng = random.Random(0)
    rows = [
        {"age": rng.choice([None, *range(20, 80, 5)]), "smoker": rng.choice(["yes", "no"]), "5 < a": rng.randint(0, 4)}
        for _ in range(300)
    ]
    return [
        row | {"ill": rng.random() < 0.2 + 0.3 * (row["smoker"] == "yes"), "days": rng.randint(0, 9)} for row in rows
    ]


def meeting(patients, conditions):
    return [row for row in patients if all(CONDITIONS[one](row) for one in conditions)]


def every_subgroup():
    return [list(some) for size in range(3) for some in itertools.combinations(CONDITIONS, size)]


@pytest.mark.parametrize("target", ["ill", "days"])
def test_subgroups_are_measured_on_other_rows(patients, target):
    subgroups = pl.DataFrame({"conditions": every_subgroup()}).with_columns(target=pl.lit(target))
    scored, covered = (
        bk.score(subgroups, pl.DataFrame(patients), "difference"),
        bk.covers(subgroups, pl.DataFrame(patients)),
    )
    overall = sum(row[target] for row in patients) / len(patients)
    for place, row in enumerate(scored.iter_rows(named=True)):
        inside = meeting(patients, row["conditions"])
        assert row["count"] == len(inside) == covered.filter(pattern=place).height
        mean = sum(one[target] for one in inside) / len(inside) if inside else math.nan
        assert (row["mean"], row["difference"]) == pytest.approx((mean, mean - overall), nan_ok=True)
        assert row.get("events") == (sum(one["ill"] for one in inside) if target == "ill" else None)


def test_filter_and_covers_read_the_same_conditions(patients):
    tx = bk.Transactions.from_table(pl.DataFrame(patients))
    for condition in CONDITIONS.keys() - {"smoker=sometimes"}:
        covered = bk.covers(pl.DataFrame({"conditions": [[condition]]}), tx)
        assert covered.height == tx.filter(condition).total == len(meeting(patients, [condition]))
    with pytest.raises(bk.InputError, match=r"no column 'ages'.*Did you mean 'age'"):
        bk.covers(pl.DataFrame({"conditions": [["ages > 60"]]}), tx)


def test_conditions_may_be_the_antecedent_of_a_rule(patients):
    tx, lists = bk.Transactions.from_table(pl.DataFrame(patients)), every_subgroup()[1:]
    rules = pl.DataFrame({"antecedent": lists, "consequent": [["ill=true"]] * len(lists)})
    inside = [meeting(patients, conditions) for conditions in lists]
    expected = [(sum(row["ill"] for row in rows), len(rows)) for rows in inside]
    assert bk.score(rules, tx)["count", "antecedent_count"].rows() == expected
    assert bk.explain(tx, lists[0], "ill=true").rule["count", "antecedent_count"].row(0) == expected[0]


def test_subgroups_with_a_table_are_scored_and_pruned(patients):
    subgroups = pl.DataFrame({"conditions": every_subgroup()[1:]}).with_columns(target=pl.lit("ill"))
    scored = bk.score(subgroups, pl.DataFrame(patients))

    def excess(conditions):
        rows = meeting(patients, conditions)
        return sum(row["ill"] for row in rows) / len(rows) - sum(row["ill"] for row in patients) / 300 if rows else 0

    def adds(conditions):
        own = excess(conditions)
        return own and all((own - excess(fewer)) * own > 0 for fewer in shorter(conditions))

    kept = bk.prune_redundant(scored, pl.DataFrame(patients))["conditions"].to_list()
    assert kept == list(filter(adds, scored["conditions"].to_list()))
    smokers = bk.score(scored.filter(pl.col("conditions") == ["smoker=yes"]), "odds_ratio")
    cells = [
        sum(row["smoker"] == smoker and row["ill"] == ill for row in patients)
        for smoker in ("yes", "no")
        for ill in (1, 0)
    ]
    assert smokers["odds_ratio"][0] == pytest.approx(cells[0] * cells[3] / (cells[1] * cells[2]))
    with pytest.raises(bk.InputError, match="no 2×2 table"):
        bk.prune_redundant(subgroups.with_columns(target=pl.lit("days")), pl.DataFrame(patients))


def test_covers_reads_back_whatever_a_search_writes():
    namibians = pl.DataFrame({"conditions": [["country=NA"]]})
    assert bk.covers(namibians, {"country": ["NA"]}).rows() == [(0, 0)]
    assert bk.covers(namibians, {"country": ["NA", "DE", None]}).rows() == [(0, 0)]
    assert bk.covers(namibians.clear(), {"country": ["NA"]}).is_empty()
    older = pl.DataFrame({"conditions": [["age > 60"]]})
    for nobody in ([], pl.DataFrame(schema={"age": pl.Int64})):
        assert bk.covers(older, nobody).is_empty()

    table = pl.DataFrame({"5 < a": [row % 20 for row in range(400)]}).with_columns(ill=pl.col("5 < a") > 15)
    found = bk.discover_subgroups(table, "ill", top_k=None)
    assert found["conditions"].to_list() == [["5 < a > 15"]]
    assert bk.covers(found, table)["transaction"].equals(table["ill"].arg_true().cast(pl.Int64))
    with pytest.raises(bk.InputError, match="give top_k"):
        bk.discover_subgroups(table, "ill", top_k=None, diverse=False)


def test_subgroups_are_checked_for_a_confounder():
    """The kidney stones of Charig, Webb, Payne and Wickham (1986), with a dose for the treatment."""
    counts = [81, 6, 234, 36, 192, 71, 55, 25, 1]
    table = {"stone": list("SSSSLLLLL"), "dose": [1, 1, 9, 9, 1, 1, 9, 9, 9], "cured": [1, 0] * 4 + [None]}
    patients = pl.DataFrame(table).select(pl.all().repeat_by(pl.Series(counts)).explode(empty_as_null=False))
    subgroup = pl.DataFrame({"conditions": [["dose > 5"]], "target": ["cured"]})
    strata = bk.stratify(subgroup, patients, "stone")
    assert strata["stratum", "count", "antecedent_count", "total"].rows() == [("L", 55, 80, 343), ("S", 234, 270, 357)]
    (verdict,) = bk.simpson(subgroup, patients, "stone").to_dicts()
    assert (verdict["antecedent"], verdict["consequent"], verdict["verdict"]) == (["dose > 5"], ["cured"], "reversed")
    assert verdict["odds_ratio"] == pytest.approx(289 * 77 / (61 * 273))
    assert bk.explain(subgroup, patients).table == {"f11": 289, "f10": 61, "f01": 273, "f00": 77}
    with pytest.raises(bk.InputError, match="'dose' is a number"):
        bk.simpson(subgroup.with_columns(target=pl.lit("dose")), patients, "stone")


def test_sequential_rules_are_counted_by_customer_within_strata():
    log = random_log(random.Random(0), 60)
    rules = bk.mine_sequential_rules(read(log), min_count=3, min_confidence=0)
    strata = bk.stratify(rules, read(log), "club")
    assert strata.height == 2 * rules.height
    for row in strata.iter_rows(named=True):
        x, y, customers = row["antecedent"], row["consequent"], log[row["stratum"] :: 2]
        cases = [(has_all(one, x), has_rule(one, x, y) if has_all(one, x) else has_all(one, y)) for one in customers]
        expected = sum(a and b for a, b in cases), sum(a for a, _ in cases), sum(b for _, b in cases), len(cases)
        assert (row["count"], row["antecedent_count"], row["consequent_count"], row["total"]) == expected
    verdicts = bk.simpson(rules, read(log), "club")
    assert bk.kind_of(verdicts).name == "verdicts"
    assert verdicts["antecedent", "consequent", "count"].equals(rules["antecedent", "consequent", "count"])


def test_the_report_of_recounted_subgroups_says_which_way_each_went(tmp_path):
    table = pl.DataFrame({"ward": list("aabbcc") * 20, "ill": [1, 1, 0, 0, 1, 0] * 20})
    subgroups = pl.DataFrame({"conditions": [["ward=d"], ["ward=a"], ["ward=b"]], "target": "ill"})
    scored = bk.score(subgroups, table)
    for rows, sentence in [
        (scored, "Of the 3 listed, it is clearly higher in 1 and clearly lower in 1,"),
        (scored[0], "higher in 0 and clearly lower in 0,"),
        (scored[1], "It is unusually high in the groups"),
        (scored[2], "higher in 0 and clearly lower in 1,"),
    ]:
        assert sentence in bk.report(rows, tmp_path / "report.html").read_text()

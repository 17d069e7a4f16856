import datetime
import random

import basketry as bk
import polars as pl
import pytest
from judging import CountsByAttribute, OnlyCounts, cells_of, from_strata, random_case, rule, table


def with_attributes(seed):
    rows, _, rules = random_case(seed, longest=3, rules=8)
    chance = random.Random(seed)
    frame = pl.DataFrame(
        {
            "id": range(len(rows)),
            "items": [sorted(items) for items, _ in rows],
            "n": [count for _, count in rows],
            "store": [chance.choice(["north", "south", None]) for _ in rows],
            "month": [chance.choice([2, 9, 10]) for _ in rows],
        }
    )
    tx = bk.Transactions.from_long(frame, transaction="id", item="items", frequency="n", attributes=["store", "month"])
    return rows, frame, tx, rules.vstack(pl.DataFrame({"antecedent": [[0]], "consequent": [[77]], "negated": True}))


@pytest.mark.parametrize("seed", range(4))
def test_equal_to_brute_force(seed):
    rows, frame, tx, rules = with_attributes(seed)
    values = {
        "store": frame["store"],
        "month": frame["month"],
        "store × month": frame["store"] + ", " + frame["month"].cast(str),
    }
    order = {"store": ["north", "south"], "month": [2, 9, 10]}
    order["store × month"] = [f"{store}, {month}" for store in order["store"] for month in order["month"]]
    expected = [
        (*given, name, str(value), table(inside, *given), frame["n"].filter(column.is_null()).sum())
        for given in rules.rows()
        for name, column in values.items()
        for value in order[name]
        if (inside := [row for row, there in zip(rows, column, strict=True) if there == value])
    ]
    found = bk.stratify(rules, CountsByAttribute(tx) if seed % 2 else tx, by=["store", "month", ("store", "month")])
    assert [
        (*list(row.values())[:5], cells_of(row), row["left_out"]) for row in found.iter_rows(named=True)
    ] == expected


@pytest.mark.parametrize("name", ["kidney_stones", "berkeley"])
def test_textbook_strata(textbook, name):
    tx = from_strata({group: cells.values() for group, cells in textbook[name]["inputs"]["strata"].items()})
    found = bk.stratify(rule("x=yes", "y=yes"), tx, by="group", measures="odds_ratio")
    answers = textbook[name]["answers"]["strata"]
    assert found["stratum"].to_list() == sorted(answers)
    for group, *figures in found["stratum", "confidence", "odds_ratio"].rows():
        assert figures == pytest.approx([answers[group]["confidence"], answers[group]["odds_ratio"]])


@pytest.mark.parametrize(
    "values",
    [
        pl.Series([True, False, None]),
        pl.Series([2.5, 1.5, float("nan")]),
        pl.Series([datetime.date(2020, 2, 1), datetime.date(2020, 1, 1), None]),
        pl.Series(["high", "low", None], dtype=pl.Enum(["low", "high"])),
    ],
)
def test_strata_keep_their_dtype_and_order(values):
    lines = pl.DataFrame({"id": [1, 2, 3], "items": [["a", "b"], ["a"], ["a"]], "kind": values})
    tx = bk.Transactions.from_long(lines, transaction="id", item="items", attributes="kind")
    assert bk.stratify(rule("a", "b"), tx)["stratum", "count", "left_out"].rows() == [
        (values[1], 0, 1),
        (values[0], 1, 1),
    ]


def test_the_default_attributes_are_those_with_few_values():
    frame = pl.select(row=pl.int_range(60)).select(
        x=pl.col("row") % 2,
        y=pl.col("row") % 3,
        same=1,
        town=pl.format("t{}", pl.col("row") % 30),
        n=pl.col("row") % 4 + 1,
    )
    found = bk.simpson(rule("x=1", "y=1"), bk.Transactions.from_table(frame, frequency="n"))
    assert found["attribute", "verdict"].rows() == [("x", "uninformative"), ("y", "uninformative")]


@pytest.mark.parametrize("function", [bk.stratify, bk.simpson])
def test_no_rules(function):
    _, _, tx, rules = with_attributes(0)
    found = function(rules.clear(), tx)
    assert (found.height, found.schema) == (0, function(rules, tx).schema)


@pytest.mark.parametrize("function", [bk.stratify, bk.simpson])
def test_what_cannot_be_stratified(function):
    _, _, tx, rules = with_attributes(0)
    lines = pl.select(id=pl.int_range(10_001), item=1, day=pl.int_range(10_001).cast(pl.Date))
    wide = bk.Transactions.from_long(lines, transaction="id", item="item", attributes="day")
    for source, by, message in [
        (tx, "stroe", "Did you mean 'store'"),
        (tx, [], "names no attribute"),
        (tx, 3, "names of columns"),
        ([[1, 2]], None, "no attributes"),
        (OnlyCounts(tx), "store", "OnlyCounts cannot count by an attribute"),
        (wide, None, "No attribute has 2 to 20"),
        (wide, "day", "at most 10,000"),
    ]:
        with pytest.raises(bk.InputError, match=message):
            function(rules, source, by=by)
    with pytest.raises(bk.InputError, match="takes rules"):
        function(bk.mine_itemsets(tx, top_k=1), tx)
    with pytest.raises(bk.LimitError):
        function(pl.concat([rules] * 3000), tx, max_memory="1MB")

"""Tables of attributes, their bins, and filters."""

import json
import math
import random
from collections import Counter
from datetime import date

import basketry as bk
import numpy as np
import pandas as pd
import polars as pl
import pytest
from basketry import Transactions
from basketry.data.bins import check_same_bins

AGES = list(range(21, 61))


def counts(tx):
    return dict(tx.items["item", "count"].rows())


def test_the_same_value_in_two_columns_gives_two_items():
    tx = Transactions.from_table({"y": ["yes"], "x": ["yes"]})
    assert tx.items["id", "item", "column"].rows() == [(0, "x=yes", "x"), (1, "y=yes", "y")]


@pytest.mark.parametrize("make", [pl.DataFrame, pl.LazyFrame, pd.DataFrame])
def test_values_of_each_kind_and_cells_without_one(make):
    tx = Transactions.from_table(
        make(
            {
                "text": ["None", " None", "", "NA", "?", None],
                "number": [1.0, 2.5, math.nan, None, 1.0, 1.0],
                "code": ["007", "7", "7", "7", "7", "7"],
                "day": [date(2024, 1, 31)] * 5 + [None],
                "member": [True] * 5 + [False],
            }
        )
    )
    assert counts(tx) == {
        "text=None": 2,
        "number=1": 3,
        "number=2.5": 1,
        "code=007": 1,
        "code=7": 5,
        "day=2024-01-31": 5,
        "member=true": 5,
        "member=false": 1,
    }
    assert tx.attributes["text"].to_list() == ["None", "None", None, None, None, None]
    assert "4 in 'text'" in repr(tx)


def test_missing_replaces_the_usual_words():
    assert counts(Transactions.from_table({"country": ["NA", "-", "NA"]}, missing="-")) == {"country=NA": 2}


def test_quartiles_by_default_and_few_values_stay():
    tx = Transactions.from_table({"age": AGES, "stars": [1, 2, 3, 4, 5] * 8})
    bins = {"age=(-inf, 30]": 10, "age=(30, 40]": 10, "age=(40, 50]": 10, "age=(50, inf)": 10}
    assert counts(tx) == bins | {f"stars={stars}": 8 for stars in range(1, 6)}
    assert tx.bins == {"age": [30, 40, 50]}
    assert tx.attributes["age"][9:11].to_list() == ["(-inf, 30]", "(30, 40]"]


@pytest.mark.parametrize(
    ("bins", "edges"),
    [
        (2, [40]),
        ("width:3", [34, 47]),
        ({"AGE": [25, 59.5]}, [25, 59.5]),
        ({"*": "2"}, [40]),
        ([-math.inf, 30], [30]),
        (False, None),
    ],
)
def test_ways_to_ask_for_bins(bins, edges):
    assert Transactions.from_table({"age": AGES}, bins=bins).bins.get("age") == edges


@pytest.mark.parametrize("bins", [1, 0, 2.5, "widht", [3, 1], ["a"], [math.nan], 10**9, {"aeg": 3}, {"pet": 3}])
def test_bad_bins_are_refused(bins):
    with pytest.raises(bk.InputError, match=r"bins|no column"):
        Transactions.from_table({"age": AGES, "pet": ["cat"] * 40}, bins=bins)


@pytest.mark.parametrize("numbers", [[0, 0, 0, 0, 5, None], [0, 5, 5, 5, 5, None]])
def test_tied_edges_merge_and_keep_values_apart(numbers):
    tx = Transactions.from_table({"x": numbers}, bins={"x": 3})
    assert counts(tx) == {"x=(-inf, 0]": numbers.count(0), "x=(0, inf)": numbers.count(5)}
    assert tx.total == 6


@pytest.mark.parametrize("seed", range(20))
def test_weighted_quantiles_cut_as_numpy_does_and_labels_tell_the_truth(seed):
    rng = random.Random(seed)
    numbers = [rng.lognormvariate(0, 3) * rng.choice([1, -1]) for _ in range(60)]
    weights, count = [rng.randint(0, 3) for _ in numbers], rng.choice([2, 4, 8])
    tx = Transactions.from_table({"x": numbers, "n": weights}, frequency="n", bins=count)
    expanded = np.repeat(numbers, weights)
    edges = np.quantile(expanded, np.arange(1, count) / count, method="inverted_cdf")
    assert sorted(counts(tx).values()) == sorted(Counter(np.searchsorted(edges, expanded)).values())
    for label, held in counts(tx).items():
        low, high = map(float, label[3:-1].split(", "))
        assert held == ((expanded > low) & (expanded <= high)).sum()


def test_edges_are_reused_on_new_data_through_json():
    old = Transactions.from_table({"age": AGES})
    new = Transactions.from_table({"age": [5, 30, 31, 99]}, bins=json.loads(json.dumps(old.bins)))
    assert counts(new) == {"age=(-inf, 30]": 2, "age=(30, 40]": 1, "age=(50, inf)": 1}
    check_same_bins(old.items["item"], new)


@pytest.mark.parametrize(
    ("label", "ages", "advice"),
    [
        ("age=(30, 40]", range(22, 62), r"bins=mined\.bins"),
        ("age=(30, 40]", [35], r"bins=mined\.bins"),
        ("age=35", AGES, "'age': False"),
    ],
)
def test_other_bins_are_an_error(label, ages, advice):
    with pytest.raises(bk.InputError, match=advice):
        check_same_bins(pl.Series([label]), Transactions.from_table({"age": list(ages)}))


@pytest.mark.parametrize("form", ["{:.2f}", "{:,.2f}", "${:,.2f}", "{:.3e}", "{:.1f} kg"])
@pytest.mark.parametrize("marks", [{}, {ord("."): ",", ord(","): "."}])
def test_numbers_in_text(form, marks):
    texts = [form.format(100 * number + 50).translate(marks) for number in range(20)]
    assert Transactions.from_table({"x": texts, "y": ["a"] * 20}, bins=2).bins == {"x": [950]}


def test_an_unclear_comma_needs_decimal():
    frame = {"x": [f"{number},500" for number in range(1, 13)]}
    with pytest.raises(bk.InputError, match="decimal=','"):
        Transactions.from_table(frame)
    assert [Transactions.from_table(frame, bins=2, decimal=mark).bins["x"] for mark in ",."] == [[6.5], [6500]]


def test_a_word_among_numbers_is_named():
    with pytest.raises(bk.InputError, match="'unknown'"):
        Transactions.from_table({"age": [*map(str, AGES * 2), "unknown"]})


@pytest.mark.parametrize(
    ("name", "values"),
    [("PassengerId", range(900, 500, -10)), ("nr", range(1, 41)), ("name", [f"person {age}" for age in AGES])],
)
def test_a_row_id_is_reported_and_not_mined(name, values):
    tx = Transactions.from_table({name: list(values), "age": AGES})
    assert set(tx.items["column"]) == {"age"}
    assert f"{name!r} identifies the rows" in repr(tx)
    assert tx.matching("age=(-inf, 30]").to_list() == list(values[:10])


def test_flags_give_their_bare_names():
    tx = Transactions.from_table({"tea": [1, 0], "sex": ["f", "m"]}, flags="tea")
    assert tx.items["item", "column"].rows() == [("sex=f", "sex"), ("sex=m", "sex"), ("tea", None)]


def test_merged_case_reaches_the_attributes():
    tx = Transactions.from_table({"sex": ["Male", "male", "male"]}, merge_case=True)
    assert (counts(tx), tx.filter("sex = 'male'").total) == ({"sex=male": 3}, 3)


@pytest.mark.parametrize(
    ("predicate", "total"),
    [
        (pl.col("age") > 35, 25),
        ("Age > 35 AND pet = 'cat'", 12),
        (pl.col("age") == "(30, 40]", 10),
        ("age IN ('(30, 40]', '(50, inf)')", 20),
        (pl.col("age").is_in([21, 22]), 2),
        (pl.col("pet").is_null(), 20),
        ("age > 99", 0),
    ],
)
def test_filter(predicate, total):
    tx = Transactions.from_table({"age": AGES, "pet": ["cat", None] * 20})
    kept = tx.filter(predicate)
    assert (kept.total, kept.attributes.height, kept.bins, kept.notes) == (total, total, tx.bins, tx.notes)


def test_filters_chain_and_keep_ids_and_vanished_items_can_be_named():
    tx = Transactions.from_table({"age": AGES}).filter("age > 40").filter("age < 53")
    assert tx.items["id", "item", "count", "column"].rows() == [
        (0, "age=(40, 50]", 10, "age"),
        (1, "age=(50, inf)", 2, "age"),
    ]
    assert tx.matching("age=(50, inf)").to_list() == [30, 31]
    assert bk.mine_itemsets(tx, min_count=1, exclude=["age=(30, 40]"]).height == 2


@pytest.mark.parametrize(
    ("predicate", "message"),
    [
        ("aeg > 1", "Did you mean 'age'"),
        ("age >", "SQL"),
        ("age + 1", "true or false"),
        (True, "expression"),
        ("pet > 1", "cannot"),
    ],
)
def test_bad_filters_are_refused(predicate, message):
    with pytest.raises(bk.InputError, match=message):
        Transactions.from_table({"age": [1, 1], "pet": ["cat", "dog"]}).filter(predicate)


@pytest.mark.parametrize("seed", range(5))
def test_plain_numbers_in_text_are_read_as_any_others(seed):
    chance = random.Random(seed)
    kinds = [
        lambda: str(chance.randint(-3, 3)),
        lambda: str(chance.randint(0, 10**6)),
        lambda: f"{chance.randint(0, 4)}.0",
        lambda: f"{chance.uniform(-50, 50):.2f}",
        lambda: chance.choice(["0.125", "1.500", "2", "1e-05"]),
    ]
    table = pl.DataFrame(
        {f"c{at}": [chance.choice([cell()] * 9 + ["NA", "", None]) for _ in range(60)] for at, cell in enumerate(kinds)}
    )
    # Padded cells take the general way.
    plain, padded = Transactions.from_table(table), Transactions.from_table(table.select(pl.all() + " "))
    assert (counts(plain), plain.bins, plain.notes) == (counts(padded), padded.bins, padded.notes)
    assert plain.attributes.equals(padded.attributes)


def test_one_worded_cell_among_measurements_is_named():
    with pytest.raises(bk.InputError, match="should contain numbers, but it also has 'about 18"):
        Transactions.from_table({"bmi": ["about 18.2", *(f"{age}.5" for age in AGES)]})

import math
import random

import basketry as bk
import polars as pl
import pytest
from judging import OnlyCounts, random_case
from scipy import stats


@pytest.mark.parametrize("size", range(1, 7))
def test_equal_to_brute_force(size):
    rows, tx, _ = random_case(size)
    items, source = random.Random(size).sample(range(8), size), OnlyCounts(tx)
    share = {item: sum(count for basket, count in rows if item in basket) / tx.total for item in items}
    found = bk.contingency(source, items)
    assert (found["present"].n_unique(), source.passes) == (2**size, 1)
    for present, absent, observed, expected in found.rows():
        assert sorted(present + absent) == sorted(items)
        assert observed == sum(count for basket, count in rows if basket & set(items) == set(present))
        chances = [share[item] for item in present] + [1 - share[item] for item in absent]
        assert expected == pytest.approx(tx.total * math.prod(chances))


def test_basketball_and_cereal(textbook):
    example = textbook["basketball_cereal"]
    tx = bk.Transactions.from_baskets([["play", "eat"], ["play"], ["eat"], []], frequency=example["inputs"].values())
    found = bk.contingency(tx, ["play", "eat"])
    assert found["observed"].to_list() == list(example["inputs"].values())
    assert found["expected"].to_list() == pytest.approx(list(example["answers"]["expected"].values()))


@pytest.mark.parametrize(("items", "message"), [(range(21), "at most 20"), ([], "no item"), ([1, 99], "not an item")])
def test_bad_items(items, message):
    with pytest.raises(bk.InputError, match=message):
        bk.contingency([range(30)], items)


def test_the_memory_limit():
    with pytest.raises(bk.LimitError):
        bk.contingency([range(30)], range(20), max_memory="10MB")


@pytest.mark.parametrize("seed", range(4))
def test_chi_squared_matches_scipy(seed):
    chance = random.Random(seed)
    counts = [
        [chance.choice([0, 3, 40, 500]) + (row == 0 or column == 0) for column in range(2 + seed)] for row in range(3)
    ]
    cases = [(f"r{row}", column, count) for row, line in enumerate(counts) for column, count in enumerate(line)]
    frame = pl.DataFrame([*cases, (None, 0, 9), ("unseen", 0, 0)], schema=["a", "b", "n"], orient="row")
    theirs = stats.chi2_contingency(counts, correction=False)
    one_by_one = frame[[row for row, count in enumerate(frame["n"]) for _ in range(count)]]
    for test in (
        bk.chi_squared_test(frame, "a", "b", frequency="n"),
        bk.chi_squared_test(one_by_one.to_pandas(), "a", "b"),
        bk.chi_squared_test(bk.Transactions.from_table(frame, frequency="n"), "a", "b"),
    ):
        assert (test.statistic, test.p_value) == pytest.approx((theirs.statistic, theirs.pvalue), rel=1e-9, abs=0)
        assert (test.degrees_of_freedom, test.total, test.left_out) == (theirs.dof, sum(map(sum, counts)), 9)
        assert test.table["expected"].to_list() == pytest.approx(theirs.expected_freq.ravel().tolist())
        assert test.smallest_expected == pytest.approx(theirs.expected_freq.min())
        assert test.cramers_v == pytest.approx(stats.contingency.association(counts))


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        ("one", "id", "at least 2"),
        ("id", "other", "at most 10,000,000"),
        ("id", "id", "different columns"),
        ("id", "othre", "Did you mean 'other'"),
        ("id", "lists", "cannot be grouped"),
    ],
)
def test_bad_columns(a, b, message):
    frame = pl.select(id=pl.int_range(4000), other=pl.int_range(4000), one=1, lists=pl.lit([1]))
    with pytest.raises(bk.InputError, match=message):
        bk.chi_squared_test(frame, a, b)

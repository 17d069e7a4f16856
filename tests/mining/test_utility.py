"""`mine_high_utility` and the measures of money, against brute force and against answers computed elsewhere."""

import csv
import math
import random
from collections import Counter
from fractions import Fraction

import basketry as bk
import polars as pl
import pytest
from brute import subsets
from polars.testing import assert_frame_equal

pytestmark = pytest.mark.filterwarnings("ignore:No itemset was found")


def random_shop(seed):
    """Baskets as dicts of exact values, with their frequencies. Some have returns, zeros, cents or huge sums."""
    rng = random.Random(seed)
    lowest, scale = rng.choice([1, 0, -6]), rng.choice([1, 1, 2**33, Fraction(1, 100)])
    shares = {item: rng.choice([0.2, 0.5, 0.9]) for item in "abcdefgh"}
    rows = [
        {item: rng.randint(lowest, 9) * scale for item, share in shares.items() if rng.random() < share}
        for _ in range(rng.choice([1, 8, 90]))
    ]
    return rows, [rng.randint(1, 4 if seed % 2 else 1) for _ in rows]


def as_number(value):
    return float(value) if isinstance(value, Fraction) else value


def transactions(rows, frequency):
    values = [[as_number(value) for value in row.values()] for row in rows]
    return bk.Transactions.from_baskets(list(map(list, rows)), value=values, frequency=frequency)


def every_itemset(rows, frequency):
    values, counts = Counter(), Counter()
    for row, times in zip(rows, frequency, strict=True):
        for itemset in subsets(row, range(1, len(row) + 1)) if row else ():
            values[itemset] += times * sum(row[item] for item in itemset)
            counts[itemset] += times
    return [(one, counts[one], values[one]) for one in sorted(counts, key=lambda one: (-values[one], len(one), one))]


@pytest.mark.parametrize("seed", range(12))
def test_rows_in_many_shards_give_what_their_frequencies_give(seed):
    rng, (rows, frequency) = random.Random(seed), random_shop(seed)
    copies = [20_000 // len(rows) * times for times in frequency]
    baskets = pl.Series(map(list, rows), dtype=pl.List(pl.String))
    values = pl.Series([[as_number(value) for value in row.values()] for row in rows], strict=False)
    order = pl.Series(range(len(rows))).repeat_by(pl.Series(copies)).explode(empty_as_null=False).shuffle(seed)
    tx = bk.Transactions.from_baskets(baskets.gather(order), value=values.gather(order))
    contains, max_size = list(rows[0])[: seed % 2], rng.choice([2, 3, 9])
    expected = [
        (list(itemset), count, as_number(value))
        for itemset, count, value in every_itemset(rows, copies)
        if value > 0 and len(itemset) <= max_size and set(contains) <= set(itemset)
    ]
    found = bk.mine_high_utility(tx, top_k=30, contains=contains, max_size=max_size, threads=3)
    assert found["itemset", "count", "value"].rows() == expected[:30]


@pytest.mark.parametrize("seed", range(80))
def test_the_search_equals_brute_force(seed):
    rng, (rows, frequency) = random.Random(seed), random_shop(seed)
    items = sorted({item for row in rows for item in row})
    contains, exclude = (rng.sample(part, min(len(part), rng.choice([0, 0, 1, 2]))) for part in (items[:4], items[4:]))
    kept = [{item: value for item, value in row.items() if item not in exclude} for row in rows]
    every = [one for one in every_itemset(kept, frequency) if one[2] > 0]
    least, top_k = rng.choice(every)[2] if every else 1, rng.choice([None, None, 1, 5, 40])
    least = None if top_k and rng.random() < 0.5 else least
    min_count, min_size, max_size = rng.choice([1, 2, 5]), rng.choice([1, 1, 3]), rng.choice([None, None, 3, 4])
    expected = [
        (list(itemset), count, as_number(value))
        for itemset, count, value in every
        if value >= (least or 0) and count >= min_count and min_size <= len(itemset) <= (max_size or 9)
        if set(contains) <= set(itemset)
    ]
    found = bk.mine_high_utility(
        transactions(rows, frequency),
        min_value=as_number(least),
        top_k=top_k,
        min_count=min_count,
        min_size=min_size,
        max_size=max_size,
        contains=contains,
        exclude=exclude,
        threads=rng.choice([1, 2, 5]),
    )
    assert found["itemset", "count", "value"].rows() == expected[:top_k]


@pytest.mark.parametrize("seed", range(6))
def test_ties_at_the_last_place_are_broken_as_by_brute_force(seed):
    rng = random.Random(seed)
    for _ in range(15):
        values = rng.choice([[1], [1, 2], [0, 0, 3], [-1, 1, 1]])
        prices = {item: rng.choice(values) for item in "abcdefghi"}
        rows = [{item: price for item, price in prices.items() if rng.random() < 0.9} for _ in range(rng.randint(1, 3))]
        top_k, min_size, frequency = rng.choice([1, 3, 10]), rng.choice([1, 3]), [1] * len(rows)
        max_size = rng.choice([3, 4, 6, 9])
        expected = [one for one in every_itemset(rows, frequency) if one[2] > 0 and min_size <= len(one[0]) <= max_size]
        options = {"top_k": top_k, "min_size": min_size, "max_size": max_size, "threads": rng.choice([1, 3])}
        found = bk.mine_high_utility(transactions(rows, frequency), min_count=1, **options)
        assert [(tuple(items), *rest) for items, *rest in found["itemset", "count", "value"].rows()] == expected[:top_k]


@pytest.mark.parametrize(
    ("values", "sizes", "best"),
    [
        ([1] * 100, {"max_size": 6}, [0, 1, 2, 3, 4, 5]),
        (range(100), {"max_size": 6}, [94, 95, 96, 97, 98, 99]),
        ([1, 2] * 50, {"max_size": 20}, list(range(1, 40, 2))),
        ([0] * 99 + [5], {"min_size": 7}, [0, 1, 2, 3, 4, 5, 99]),
    ],
)
def test_the_best_subsets_of_two_long_baskets_are_found_without_visiting_all(values, sizes, best):
    tx = bk.Transactions.from_baskets([range(100)] * 2, value=[list(values)] * 2)
    found = bk.mine_high_utility(tx, top_k=10, timeout=60, **sizes)
    assert (found.height, found["itemset"][0].to_list()) == (10, best)


@pytest.mark.parametrize("seed", range(10))
def test_the_measure_is_the_same_sum(seed):
    rows, frequency = random_shop(seed)
    found = bk.mine_itemsets(transactions(rows, frequency), min_count=1, measures="value")
    expected = {itemset: as_number(value) for itemset, _, value in every_itemset(rows, frequency)}
    assert {tuple(itemset): value for itemset, value in found["itemset", "value"].rows()} == expected


def test_a_return_counts_against_only_the_itemsets_that_have_it():
    tx = bk.Transactions.from_baskets([[1, 2, 3]], value=[[10, 10, -15]])
    assert bk.mine_high_utility(tx, min_value=15, min_count=1)["itemset", "value"].rows() == [([1, 2], 20)]


def test_floats_are_the_same_on_any_number_of_threads():
    rng = random.Random(0)
    baskets = [rng.sample(range(14), 8) for _ in range(3000)]
    tx = bk.Transactions.from_baskets(baskets, value=[[rng.lognormvariate(0, 3) for _ in one] for one in baskets])
    one, many = (bk.mine_high_utility(tx, top_k=2000, threads=threads) for threads in (1, 7))
    assert_frame_equal(one, many, check_exact=True)


def test_the_reference_workloads_give_their_sums(shared):
    with (shared / "reference/pattern_workloads.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["data"].startswith("utilities/")]
    for row in rows:
        tx = bk.read(shared / f"data/{row['data']}.txt.gz")
        found = bk.mine_high_utility(tx, **{row["task"]: int(row["threshold"])}, min_count=1)
        sums = [int(row[name]) for name in ("rows", "sum_of_counts_or_values", "sum_of_sizes")]
        assert [found.height, found["value"].sum(), found["size"].sum()] == sums, row["data"]


def test_a_hopeless_threshold_is_refused_with_one_that_fits():
    tx = bk.Transactions.from_baskets([range(60)] * 2, value=[[1] * 60] * 2)
    with pytest.raises(bk.LimitError, match=r"min_value=\d+ \(\d") as refusal:
        bk.mine_high_utility(tx, min_value=1, max_memory="50MB")
    offer = next(hint.values for hint in refusal.value.hints if "min_value" in getattr(hint, "values", ()))
    assert bk.mine_high_utility(tx, **offer, max_memory="50MB")["value"][0] == 120
    assert bk.mine_high_utility(tx, top_k=61, timeout=20)["value"].to_list() == [120] + [118] * 60


@pytest.mark.parametrize(
    ("value", "arguments", "message"),
    [
        (None, {"top_k": 1}, "value="),
        ([[1]], {}, "min_value"),
        ([[1]], {"min_value": 0}, "above 0"),
        ([[1]], {"min_value": float("nan")}, "above 0"),
    ],
)
def test_bad_requests_say_what_to_change(value, arguments, message):
    with pytest.raises(bk.InputError, match=message):
        bk.mine_high_utility(bk.Transactions.from_baskets([["tea"]], value=value), **arguments)


def test_sums_past_64_bits_are_refused():
    with pytest.raises(bk.InputError, match="sum of all values"):
        bk.mine_high_utility(bk.Transactions.from_baskets([["tea"]] * 3, value=[[2**62]] * 3), top_k=1)


@pytest.mark.parametrize("seed", range(6))
def test_discovery_ranks_by_the_value_beyond_chance(seed):
    rng, prices = random.Random(seed), dict(zip("abcdefgh", [1, 30, 2, -9, 5, 0, -1, 3], strict=True))
    baskets = [{item for item in prices if rng.random() < 0.2} for _ in range(1500)]
    for first, second in ["ab", "cd", "ef", "ga", "dg", "hc"]:
        baskets = [one | {second} if first in one and rng.random() < 0.6 else one for one in baskets]
    rows = [{item: prices[item] * rng.randint(1, 3) for item in basket} for basket in baskets]
    tx, options = transactions(rows, None), {"adjust_size": False, "distinct": False, "negative": seed % 2 == 1}
    every = bk.discover_rules(tx, top_k=None, **options)

    def mean_value(item, beside):
        values = [row[item] for row in rows if row.keys() >= {item, *beside}]
        return sum(values) / len(values) if values else math.inf

    expected = [
        (count - x * y / 1500) * min(mean_value(item, []), mean_value(item, left))
        for left, (item,), count, x, y in every[
            "antecedent", "consequent", "count", "antecedent_count", "consequent_count"
        ].rows()
    ]
    assert every["excess_value"].to_list() == pytest.approx(expected)
    scored = bk.score(every.drop("excess_value"), "excess_value", tx, adjust_size=False)
    assert scored["excess_value"].to_list() == pytest.approx(expected)
    for top_k in (1, 4, every.height - 1):
        best = bk.discover_rules(tx, top_k=top_k, rank_by="excess_value", **options)
        assert best["excess_value"].to_list() == pytest.approx(sorted(expected, reverse=True)[:top_k])


def test_values_are_dropped_on_data_that_has_none():
    baskets = [["gin", "lime"]] * 2
    found = bk.mine_high_utility(bk.Transactions.from_baskets(baskets, value=[[20, 1]] * 2), top_k=1)
    assert bk.score(found, transactions=baskets * 2).row(0) == (["gin", "lime"], 2, 4, 4, 1.0)
    with pytest.raises(bk.InputError, match=r"'excess_value' needs the value of each line.*value="):
        bk.discover_rules(baskets, rank_by="excess_value")

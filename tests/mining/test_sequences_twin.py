"""The three searches for sequences against their definitions, and against other programs' answers."""

import csv
import gzip
import math
import random
from datetime import date, timedelta

import basketry as bk
import brute_sequences as brute
import polars as pl
import pytest
from basketry.data.histories import Histories

pytestmark = pytest.mark.filterwarnings("ignore::basketry.BasketryWarning")
WEDNESDAY = date(2024, 12, 4)


def some_of(rng, **choices):
    return {name: rng.choice(values) for name, values in choices.items() if rng.random() < 0.35}


@pytest.mark.parametrize("seed", range(8))
def test_sequences_equal_brute_force(seed):
    rng = random.Random(seed)
    for _ in range(40):
        rows = brute.random_log(rng)
        tx, histories, least = brute.transactions_of(rows), brute.histories_of(rows), rng.randint(1, 3)
        options = some_of(rng, max_gap=[0, 1, 3], within=[0, 2, 4], min_size=[2, 3, 5], max_size=[5, 6])
        options["closed"] = "max_gap" not in options and rng.random() < 0.5
        if tx.items.height > 1 and rng.random() < 0.3:
            options["contains"] = rng.sample(tx.items["item"].to_list(), rng.randint(1, 2))
        expected, top_k = brute.sequences(histories, least, **options), rng.choice([None, None, 1, 7])
        found = bk.mine_sequences(tx, min_count=least, top_k=top_k, threads=rng.choice([1, 3]), **options)
        assert found["sequence", "size", "count"].rows() == expected[:top_k], (rows, least, options)
        assert set(found["total"]) <= {len(histories)}


@pytest.mark.parametrize("kernel", bk._core.kernels())
def test_long_and_many_sequences_equal_brute_force(kernel, monkeypatch):
    monkeypatch.setenv("BASKETRY_KERNEL", kernel)
    rng = random.Random(1)
    lengths = [rng.choice([3, 10, 64, 65, 200]) for _ in range(40)]
    # Two common items fill the words, and the rare ones decide the counts.
    rows = [
        (who, time, [time % 2, *(item for item in (2, 3, 4) if rng.random() < 1.5 / length)], 1)
        for who, length in enumerate(lengths)
        for time in range(length)
    ]
    tx, histories = brute.transactions_of(rows), brute.histories_of(rows)
    found = bk.mine_sequences(tx, min_count=3, max_size=4)
    items = [[sorted(items) for _, items in history] for history in histories]
    for pattern, count in found["sequence", "count"].sample(150, seed=0).rows():
        assert count == sum(brute.is_part(pattern, whole) for whole in items)
    # A limit that excludes nothing takes the search that knows times, and no bitmaps.
    assert found.equals(bk.mine_sequences(tx, min_count=3, max_size=4, max_gap=999).drop("max_gap"))
    closed = bk.mine_sequences(tx, min_count=3, max_size=4, closed=True)
    assert closed.equals(bk.mine_sequences(tx, min_count=3, max_size=4, closed=True, within=999).drop("within"))


@pytest.mark.parametrize("seed", range(4))
def test_rules_equal_brute_force(seed):
    rng = random.Random(seed)
    for _ in range(25):
        rows = brute.random_log(rng, items=5, visits=6)
        tx, least, confidence = brute.transactions_of(rows), rng.randint(1, 3), rng.choice([0, 0.5, 2 / 3])
        timing, items = some_of(rng, within=[1, 2, 4]), tx.items["item"].to_list()
        named = [[item] for item in items] or [[]]
        limits = some_of(rng, max_antecedent_size=[1, 2], max_consequent_size=[1, 2], contains=named)
        limits |= some_of(rng, antecedent=[items[1:]], consequent=[items[:3]])
        expected = {
            (x, y): counts
            for (x, y), counts in brute.rules(brute.histories_of(rows), least, confidence, **timing).items()
            if len(x) <= limits.get("max_antecedent_size", 9) and len(y) <= limits.get("max_consequent_size", 9)
            if set(x) <= set(limits.get("antecedent", x)) and set(y) <= set(limits.get("consequent", y))
            if set(limits.get("contains", ())) <= {*x, *y}
        }
        found = bk.mine_sequential_rules(
            tx, min_count=least, min_confidence=confidence, threads=rng.choice([1, 3]), **timing, **limits
        )
        assert {(tuple(x), tuple(y)): tuple(rest[:3]) for x, y, *rest in found.rows()} == expected, (
            rows,
            timing,
            limits,
        )
        assert found.height == len(expected)
        bare = found.drop("count", "antecedent_count", "consequent_count", "total", "lift")
        assert bk.score(bare, transactions=tx).rows() == found.rows()


@pytest.mark.parametrize("seed", range(4))
def test_given_sequences_are_counted_as_by_brute_force(seed):
    rng, control = random.Random(seed), bk.Control()
    for _ in range(25):
        rows = brute.random_log(rng)
        histories, limits = brute.histories_of(rows), some_of(rng, max_gap=[0, 1, 3], within=[0, 2, 4])
        tx = brute.transactions_of(rows)
        ids, own = dict(tx.items["item", "id"].rows()), Histories.of(tx, "score", control)
        counts = {str(pattern): count for pattern, _, count in brute.sequences(histories, 1, max_size=4, **limits)}
        patterns = [pattern for pattern, _, _ in brute.sequences(histories, 1, max_size=4)]
        given = [[[ids[item] for item in element] for element in pattern] for pattern in patterns]
        arguments = own, pl.Series(given, dtype=pl.List(pl.List(pl.UInt32))), bk.SequenceQuery(1, **limits)
        expected = [counts.get(str(pattern), 0) for pattern in patterns]
        assert bk._core.count_sequences(*arguments, control).to_list() == expected
        # A row with no customer stands for as many customers as its frequency.
        covers = bk._core.cover_sequences(*arguments, 8, control).to_list()
        assert [sum(rows[row][3] if rows[row][0] is None else 1 for row in one) for one in covers] == expected


def log_with_orders(rng):
    """Noise; customers who go through items 0, 1 and 2, some more than once; and items 4 and 5, which have seasons."""
    rows = brute.random_log(rng, customers=60, visits=6, times=70)
    for who in range(45):
        for start in rng.sample(range(60), rng.choice([1, 1, 3])):
            rows += [(who, start + 2 * item + rng.randrange(3), [item], rng.randint(1, 2)) for item in range(3)]
        rows += [(who, rng.randrange(40), [4], 1), (who, rng.randrange(25, 70), [5], 1)]
    return rows


def period_of(rows, is_dated, adjust_time):
    """A function from a time to its period; None for no calendar."""
    if is_dated and adjust_time is not False:
        return lambda day: (WEDNESDAY + timedelta(day)).isocalendar()[:2]
    times = sorted(time for _, time, _, _ in rows)
    return (lambda time: sum(times[len(times) * k // 52] <= time for k in range(52))) if adjust_time else None


@pytest.mark.parametrize("seed", range(36))
def test_orders_equal_brute_force(seed):
    rng = random.Random(seed)
    rows, is_dated, adjust_time = log_with_orders(rng), seed % 2, [None, True, False][seed % 3]
    spans = some_of(rng, within=[2, 5, 30]), some_of(rng, session_gap=[4, 20])
    timing, reading = ({name: f"{days}d" if is_dated else days for name, days in one.items()} for one in spans)
    sides = some_of(rng, antecedent=[[0], [0, 1, 4]], consequent=[[1, 2, 5], [0, 1, 4]], exclude=[[3], [3, 5]])
    sides = {name: [item for item in items if name == "exclude" or item != 5] for name, items in sides.items()}
    alpha, top_k, excluded = rng.choice([0.05, 0.5]), rng.choice([None, 2]), set(sides.get("exclude", ()))

    kept = [[(time, items - excluded) for time, items in history] for history in brute.histories_of(rows)]
    customers = [brute.sessions_of(history, spans[1].get("session_gap", math.inf)) for history in kept]
    left, right = (set(sides.get(side, range(6))) - excluded for side in ("antecedent", "consequent"))
    pairs = {(a, b) for a in left for b in right if a != b}
    passing = brute.orders(customers, alpha / len(pairs), **spans[0], period=period_of(rows, is_dated, adjust_time))
    expected = sorted(
        ((a, b, *figures) for (a, b), figures in passing.items() if (a, b) in pairs),
        key=lambda row: (row[3] - row[2], row[3], row[:2]),
    )[:top_k]

    tx = brute.transactions_of(rows, WEDNESDAY if is_dated else None, **reading)
    options = {"alpha": alpha, "top_k": top_k, "adjust_time": adjust_time, "threads": rng.choice([1, 3])}
    found = bk.discover_sequences(tx, **options, **timing, **sides)
    gaps = found["median_gap"].dt.total_days(fractional=True) if is_dated else found["median_gap"]
    found = found.with_columns(pl.col("antecedent", "consequent").list.first(), median_gap=gaps)
    assert passing
    assert [row[:6] for row in found.rows()] == [pytest.approx(row, rel=1e-9, abs=0) for row in expected]
    assert found["adjusted_p_value"].to_list() == pytest.approx(list(found["p_value"] * len(pairs)))


@pytest.mark.parametrize("row", range(8))
def test_the_reference_workloads_give_their_sums(shared, row):
    with (shared / "reference/pattern_workloads.csv").open() as file:
        given = [one for one in csv.DictReader(file) if one["data"].startswith("sequences/")][row]
    tx, least = bk.read(shared / f"data/{given['data']}.txt.gz"), int(given["threshold"])
    if given["task"] == "rules":
        found = bk.mine_sequential_rules(tx, min_count=least, min_confidence=float(given["min_confidence"]))
        sizes = found["antecedent"].list.len() + found["consequent"].list.len()
    else:
        found = bk.mine_sequences(
            tx, min_count=least, closed=given["task"] == "closed", max_gap=given["max_gap"] or None
        )
        sizes = found["size"]
    sums = [int(given[name]) for name in ("rows", "sum_of_counts_or_values", "sum_of_sizes")]
    assert [found.height, found["count"].sum(), sizes.sum()] == sums


def test_bike_trips_have_orders_and_their_shuffles_none(shared):
    tx = bk.read(shared / "data/sequences/bike.txt.gz")
    found = bk.discover_sequences(tx, within=1, top_k=None)
    assert (found.height, found.row(0)[:4]) == (170, ([3030], [3042], 457, 154))
    lines = gzip.decompress((shared / "data/sequences/bike.txt.gz").read_bytes()).decode().splitlines()
    trips, rng = [[int(stop) for stop in line.split() if stop[0] != "-"] for line in lines], random.Random(0)
    shuffles = (bk.Transactions.from_sequences([rng.sample(one, len(one)) for one in trips]) for _ in range(20))
    assert sum(bk.discover_sequences(shuffled, within=1).height > 0 for shuffled in shuffles) <= 1

"""Next steps, paths, funnels and precursors against their definitions."""

import random
from collections import defaultdict
from itertools import groupby

import basketry as bk
import brute_logs as brute
import polars as pl
import pytest
from brute_sequences import histories_of, random_log, sessions_of, transactions_of

pytestmark = pytest.mark.filterwarnings("ignore::basketry.BasketryWarning")


def random_case(rng, **sizes):
    """Transactions, perhaps in sessions or windows, and their histories."""
    rows, cut = random_log(rng, items=3, times=10, **sizes), rng.choice([{}, {}, {"session_gap": 2}, {"window": 4}])
    histories = histories_of(rows)
    if "session_gap" in cut:
        histories = [session for history in histories for session in sessions_of(history, 2)]
    elif cut:
        histories = [list(run) for history in histories for _, run in groupby(history, lambda step: step[0] // 4)]
    return transactions_of(rows, **cut), histories


def some_of(rng, **choices):
    return {name: rng.choice(values) for name, values in choices.items() if rng.random() < 0.4}


@pytest.mark.parametrize("seed", range(3))
def test_next_steps_equal_brute_force(seed):
    rng = random.Random(seed)
    for _ in range(30):
        tx, histories = random_case(rng, visits=8)
        items, options = tx.items["item"].to_list(), some_of(rng, merge_repeats=[True])
        excluded = [items.pop()] if len(items) > 1 and rng.random() < 0.3 else []
        if items and rng.random() < 0.5:
            options["after"] = rng.choices(items, k=rng.randint(1, 3))
        histories = [[(time, step - set(excluded)) for time, step in history] for history in histories]
        found = bk.next_steps(tx, exclude=excluded, threads=rng.choice([1, 3]), **options)
        assert found[:, :6].rows() == brute.next_steps(histories, **options), (histories, options)


@pytest.mark.parametrize("seed", range(4))
def test_paths_equal_brute_force(seed):
    rng = random.Random(seed)
    for _ in range(30):
        (tx, histories), least = random_case(rng, visits=6), rng.randint(1, 3)
        options = some_of(rng, merge_repeats=[True], max_gap=[1, 3], within=[0, 2, 4], min_size=[2, 3], max_size=[3, 4])
        options["closed"] = "max_gap" not in options and rng.random() < 0.6
        expected, top_k = brute.paths(histories, least, **options), rng.choice([None, None, 1, 7])
        if tx.items.height and rng.random() < 0.3:
            options["contains"] = item = rng.choice(tx.items["item"].to_list())
            expected = [row for row in expected if any(item in step for step in row[0])]
        found = bk.mine_sequences(
            tx, consecutive=True, min_count=least, top_k=top_k, threads=rng.choice([1, 3]), **options
        )
        assert found["sequence", "count"].rows() == expected[:top_k], (histories, least, options)
        if found.height and rng.random() < 0.5:
            assert bk.score(found.drop("count"), tx)["count"].equals(found["count"])


def test_repeats_are_merged_in_sequences_with_gaps_too():
    tx = bk.Transactions.from_sequences([["a", "a", "b", "a"], ["a", "a", "a"]])
    found = bk.mine_sequences(tx, min_count=1, merge_repeats=True, contains="a", min_size=2, max_size=2)
    assert found["sequence", "count"].rows() == [([["a"], ["a"]], 1), ([["a"], ["b"]], 1), ([["b"], ["a"]], 1)]


@pytest.mark.parametrize("seed", range(3))
def test_funnels_equal_brute_force(seed):
    rng = random.Random(seed)
    for _ in range(40):
        tx, histories = random_case(rng, visits=12)
        if items := tx.items["item"].to_list():
            steps, timing = rng.choices(items, k=rng.randint(1, 4)), some_of(rng, within=[0, 2, 3, 5])
            found, expected = (
                bk.funnel(tx, steps, threads=rng.choice([1, 3]), **timing),
                brute.funnel(histories, steps, **timing),
            )
            assert found["customers", "median_gap", "median_time"].rows() == expected, (histories, steps, timing)
            counts = [row[0] for row in expected]
            assert found["share_of_first"].to_list() == [count / counts[0] for count in counts]
            shares = [count / before if before else None for before, count in zip([0, *counts], counts, strict=False)]
            assert found["share_of_previous"].to_list() == shares


def test_many_customers_by_an_attribute_equal_brute_force():
    rng = random.Random(0)
    rows = [(who, at, rng.choice("abc"), rng.choice(["x", "y", None])) for who in range(5000) for at in range(4)]
    histories, groups = [], defaultdict(list)
    for _, events in groupby(rows, lambda row: row[0]):
        events = list(events)
        histories.append([(at, {item}) for _, at, item, _ in events])
        if entries := [at for _, at, item, _ in events if item == "a"]:
            known = [shop for _, at, _, shop in events if shop and at <= entries[0]]
            groups[known[-1] if known else None].append(histories[-1])
    rng.shuffle(rows)
    frame = pl.DataFrame(rows, ["who", "at", "item", "shop"], orient="row")
    tx = bk.Transactions.from_long(frame, customer="who", time="at", item="item", attributes="shop")
    largest_first = sorted(groups, key=lambda shop: -len(groups[shop]))
    expected = [(shop, *row) for shop in largest_first for row in brute.funnel(groups[shop], "abc", 2)]
    steps = brute.next_steps(histories)
    for threads in (1, 4):
        found = bk.funnel(tx, list("abc"), by="shop", within=2, threads=threads)
        assert found["stratum", "customers", "median_gap", "median_time"].rows() == expected
        assert bk.next_steps(tx, threads=threads).rows() == steps


def session_with_causes(rng, cause, habit):
    """Some steps, with ties. The outcomes 8 and 9 are likelier after the `cause`, and customers go on after them."""
    session, group = [], rng.randrange(2)
    for _ in range(rng.choice([1, 3, 6, 6, 18])):
        group = group if rng.random() < 0.8 else 1 - group
        is_caused = brute.has([items for _, items in session], *cause)
        items = set(rng.choices(range(4), [1, 1, habit, 1], k=rng.choice([1, 1, 1, 2])))
        session.append((group, items | {rng.choice([8, 9])} if rng.random() < 0.02 + 0.7 * is_caused else items))
    return session


@pytest.mark.parametrize("seed", range(6))
def test_precursors_equal_brute_force(seed):
    rng = random.Random(seed)
    cause = [((0,), False), ((0, 1), False), ((1, 0), True)][seed % 3]
    is_adjusted, in_sessions, outcome = seed % 2, seed >= 3, {8, 9} if seed < 5 else {8}
    habits = [rng.choice([0.2, 3]) for _ in range(50 if in_sessions else 200)]
    customers = [[session_with_causes(rng, cause, habit) for _ in range(4 if in_sessions else 1)] for habit in habits]
    rows = [
        (who, 100 * visit + at, list(items), group, 1)
        for who, sessions in enumerate(customers)
        for visit, session in enumerate(sessions)
        for at, (group, items) in enumerate(session)
    ]
    # A row with no customer is as many customers as its frequency.
    rows, customers = [*rows, (None, 0, [2], 0, 7)], customers + [[[(0, {2})]]] * 7
    frame = pl.DataFrame(rng.sample(rows, len(rows)), ["who", "at", "items", "group", "n"], orient="row")
    roles = {"customer": "who", "time": "at", "attributes": "group", "frequency": "n"}
    tx = bk.Transactions.from_long(frame, item="items", session_gap=10 if in_sessions else None, **roles)
    if not is_adjusted:
        customers = [[[(0, items) for _, items in session] for session in sessions] for sessions in customers]
    expected = brute.precursors(customers, outcome, 0.9, by_customer=in_sessions)
    options = {"alpha": 0.9, "adjust_for": ["group"] * is_adjusted}
    found = bk.discover_precursors(tx, sorted(outcome), top_k=None, threads=1 + seed % 3, **options)

    assert cause in expected
    keys = [(tuple(items), in_order) for items, in_order in found["antecedent", "in_order"].rows()]
    assert keys == sorted(expected, key=lambda key: expected[key][1] - expected[key][0])
    figures = found["count", "expected_count", "odds_ratio", "p_value", "adjusted_p_value"].rows()
    assert figures == [pytest.approx(expected[key], rel=1e-6, abs=0) for key in keys]
    assert bk.discover_precursors(tx, sorted(outcome), top_k=2, **options).equals(found.head(2))
    counted = bk.score(bk.kind_of(found).identity(found), tx)
    assert counted.equals(found.select(counted.columns))


@pytest.mark.parametrize("seed", range(3))
def test_dated_precursors_are_those_that_the_clock_confirms(seed):
    """Everyone is invoiced every 30 days, whatever else they do. Only the crash brings the end nearer."""
    rng, rows = random.Random(seed), []
    for who in range(1000):
        crash, rate = rng.randrange(1, 400), rng.lognormvariate(-2.5, 1)
        end = next((day for day in range(2, 180) if rng.random() < (0.02 if day > crash else 0.004)), 180)
        rows += [(who, day, "invoice") for day in range(30, end, 30)] + [(who, crash, "crash")] * (crash < end)
        rows += [(who, day, "login") for day in range(end) if day == 0 or rng.random() < rate]
        rows += [(who, end, "cancel")] * (end < 180)
    frame = pl.DataFrame(rows, ["who", "day", "item"], orient="row")
    by_steps, by_both = (
        bk.discover_precursors(bk.Transactions.from_long(log, customer="who", time="day", item="item"), "cancel")
        for log in (frame, frame.with_columns(pl.col("day").cast(pl.Date)))
    )
    steps = frame.group_by("who", "day").agg("item").sort("who", "day").partition_by("who")
    histories = [[(day, set(items)) for _, day, items in own.rows()] for own in steps]
    passed = by_steps["antecedent", "in_order"].rows()
    confirmed = [one for one in passed if brute.log_rank_z(histories, "cancel", tuple(one[0]), one[1]) >= 2.3263]
    assert by_both["antecedent", "in_order"].rows() == confirmed
    assert (["invoice"], False) in passed
    assert confirmed[0] == (["crash"], False)
    assert (["invoice"], False) not in confirmed

"""One call has one deadline and one memory budget, whatever its steps."""

import random
from functools import partial

import basketry as bk
import polars as pl
import pytest


def baskets(rows, items=1000, size=10):
    rng = random.Random(0)
    return [rng.sample(range(items), size) for _ in range(rows)]


def test_a_call_inside_a_run_has_what_is_left_of_its_limits():
    with bk.Control(max_memory="10MB", threads=1) as outer:
        outer.hold(9_000_000)
        with bk.Control(max_memory="1GB") as inner:
            assert (inner.memory_left, inner.threads) == (1_000_000, 1)
        with bk.Control(max_memory=1000) as inner:
            assert inner.memory_left == 1000
        with outer:
            outer.check()
        with pytest.raises(bk.LimitError, match="max_memory is 10 MB"):
            bk.mine_itemsets([range(14)], min_count=1)
    assert bk.mine_itemsets([range(14)], min_count=1, max_memory="10MB").height == 2**14 - 1
    with bk.Control(timeout=1e-9), pytest.raises(bk.LimitError, match="timeout=1e-09"):
        bk.mine_itemsets([["tea"]], min_count=1, timeout=100)


def test_transactions_count_while_they_live():
    given = baskets(20_000)
    with bk.Control(max_memory="100MB") as control:
        tx = bk.Transactions.from_baskets(given)
        # Four bytes for each of 200,000 lines.
        assert control.memory_left < 100_000_000 - 800_000
        del tx
        assert control.memory_left == 100_000_000


def test_a_trial_after_the_timeout_is_short():
    assert bk.Control(timeout=1e-9).brief(100).timeout <= 0.25


def test_fewer_threads_are_used_if_their_buffers_do_not_fit():
    rng = random.Random(0)
    tx = bk.Transactions.from_table({"x": (x := [rng.random() for _ in range(20_000)]), "y": [one > 0.5 for one in x]})
    assert bk.discover_subgroups(tx, "y", max_memory="10MB", threads=64).equals(
        bk.discover_subgroups(tx, "y", threads=1)
    )


def test_discovery_uses_fewer_threads_too():
    given = baskets(20_000, items=50_000)
    tx = bk.Transactions.from_baskets([*given, *([1, 2, *basket[2:]] for basket in given[:50])])
    found = bk.discover_rules(tx, max_memory="20MB", threads=64)
    assert found["antecedent", "consequent"].rows() in ([([1], [2])], [([2], [1])])


def wide_table():
    return {f"x{column}": [row % (column + 2) for row in range(2000)] for column in range(50)}


def many_rules():
    return bk.mine_rules([range(9)], min_count=1).head(10_000)


@pytest.mark.parametrize(
    "call",
    [
        lambda limit: bk.discover_subgroups(wide_table(), "x0", max_memory=limit),
        lambda limit: bk.covers(pl.DataFrame({"conditions": [["x1 > 0"]]}), wide_table(), max_memory=limit),
        lambda limit: bk.families(many_rules(), max_memory=limit),
        lambda limit: bk.score(many_rules(), "phi", max_memory=limit),
        lambda limit: bk.mine_sequences(bk.Transactions.from_sequences([range(15)]), top_k=14_000, max_memory=limit),
    ],
    ids=["discover_subgroups", "covers", "families", "score", "mine_sequences"],
)
def test_what_is_not_the_result_counts_too(call):
    """Each result alone is under 2 MB."""
    assert call(None).estimated_size() < 2e6
    with pytest.raises(bk.LimitError, match="max_memory is 2 MB"):
        call("2MB")


def test_the_clock_is_read_for_each_column_of_a_wide_table(monkeypatch):
    tx, checks = bk.Transactions.from_table(wide_table()), []
    monkeypatch.setattr(bk.Control, "check", lambda control, *_: checks.append(control.timeout))
    conditions = pl.DataFrame({"conditions": [[f"x{column} > 0"] for column in range(50)]})
    for data in (tx, wide_table()):
        for call in (partial(bk.discover_subgroups, data, "x0"), partial(bk.covers, conditions, data)):
            checks.clear()
            call(timeout=100)
            assert checks.count(100) >= 50

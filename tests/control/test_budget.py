"""One call has one deadline and one memory budget, whatever its steps."""

import random

import basketry as bk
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

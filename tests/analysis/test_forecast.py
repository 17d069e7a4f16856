import math

import basketry as bk
import pytest
from brute import MINERS, Case


@pytest.mark.parametrize("miner", MINERS)
@pytest.mark.parametrize(("least", "most"), [(1, None), (2, 3), (3, None), (1, 6)])
def test_the_numbers_are_exact(miner, least, most):
    case = Case.random(12, 65)
    tx = bk.Transactions.from_baskets(case.rows, frequency=case.frequency)
    rows = bk.forecast(tx, miner=miner, min_size=least, max_size=most, timeout=60)
    assert rows["min_count"].is_sorted(descending=True)
    assert rows["min_count"][-1] == 1
    for support, count, itemsets in rows["min_support", "min_count", "itemsets"].rows():
        assert (count - 1) / case.total < support <= count / case.total
        assert itemsets == sum(least <= len(items) <= (most or 99) for items, _ in case.itemsets(miner, count))


def test_a_basket_of_100_items(textbook):
    row = bk.forecast([range(100)]).row(0, named=True)
    assert (row["itemsets"], row["fits"]) == (
        int(textbook["subsets_of_100_items"]["answers"]["nonempty_subsets"]),
        False,
    )
    assert bk.forecast([range(100)], min_size=3, max_size=3)["itemsets"].to_list() == [math.comb(100, 3)]
    assert bk.forecast([range(2000)])["itemsets", "memory"].rows() == [(None, math.inf)]


def test_the_memory_covers_the_result():
    data = [range(14)]
    size = bk.mine_itemsets(data, min_count=1).estimated_size()
    assert size <= bk.forecast(data)["memory"][0] <= 1.5 * size


def test_the_series_ends_quietly_when_the_time_does(shared):
    rows = bk.forecast(bk.read(shared / "data/fimi/chess.dat.gz"), timeout=1)
    assert rows.height >= 1
    assert rows["min_count"][-1] > 1

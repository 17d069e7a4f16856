import random
from itertools import combinations

import basketry as bk
import polars as pl
import pytest
from basketry.testing import check_miner
from polars.testing import assert_frame_equal


def hypercliques(tx, share, **query):
    return bk.mine_itemsets(tx, miner="hyperclique", miner_options={"min_all_confidence": share}, **query)


@pytest.mark.parametrize(("seed", "share"), list(enumerate([0, 0.2, 1 / 3, 0.5, 0.7, 1])))
def test_equals_its_definition(seed, share):
    def expected(sample, min_count):
        frequent = sample.itemsets(min_count)
        return [ids for ids in frequent if all(sample.count(ids) / sample.count([id]) >= share for id in ids)]

    assert check_miner("hyperclique", options={"min_all_confidence": share}, expected=expected, seed=seed) is None


@pytest.mark.parametrize("seed", range(12))
def test_equals_filtering_in_memory_where_counts_are_skewed(seed):
    chance = random.Random(seed)
    baskets = [{int(40 ** chance.random()) for _ in range(chance.randint(0, 8))} for _ in range(300)]
    tx = bk.Transactions.from_baskets(baskets, frequency=[chance.choice([1, 1, 9]) for _ in baskets])
    share, query = chance.choice([0.02, 0.1, 0.25]), {"min_count": chance.choice([1, 3]), "exclude": [2]}
    every = bk.mine_itemsets(tx, **query)
    counts = dict(tx.items["item", "count"].rows())
    passes = [count / max(map(counts.get, items)) >= share for items, count in every["itemset", "count"].rows()]
    assert_frame_equal(hypercliques(tx, share, **query), every.filter(pl.Series(passes)))


@pytest.mark.parametrize(("together", "of"), [(7, 100), (5, 6), (29, 100), (1, 49)])
def test_the_threshold_is_inclusive(together, of):
    baskets = [["a", "b"]] * together + [["a"]] * (of - together)
    assert hypercliques(baskets, together / of, min_count=1)["size"].max() == 2
    assert hypercliques(baskets, together / of * (1 + 1e-15), min_count=1)["size"].max() == 1


def test_it_prunes_where_the_frequent_itemsets_are_too_many():
    # One basket makes 2^200 itemsets frequent.
    baskets = [range(200), *[[item] for item in range(200)] * 4, *[[200, 201, 202]] * 2]
    found = hypercliques(baskets, 0.5, min_count=1, min_size=2, max_memory="20MB")
    assert found["itemset"].to_list() == [list(ids) for size in (2, 3) for ids in combinations([200, 201, 202], size)]


def test_a_level_in_many_pieces():
    baskets = [[item for item in range(24) if (row + 1) >> (item % 6) & 1 or item // 6 == row % 4] for row in range(63)]
    tight = hypercliques(baskets, 0.6, min_count=1, max_memory="150kB")
    assert_frame_equal(tight, hypercliques(baskets, 0.6, min_count=1))
    assert tight["size"].max() >= 3


def test_too_many_hypercliques_stop_the_run():
    with pytest.raises(bk.LimitError, match="max_memory"):
        hypercliques([range(60)], 1, min_count=1, max_memory="20MB")


@pytest.mark.parametrize("share", [-0.1, 50, float("nan"), "high"])
def test_a_bad_threshold(share):
    with pytest.raises(bk.InputError, match=r"'hyperclique'\. min_all_confidence"):
        hypercliques([["a"]], share, min_count=1)

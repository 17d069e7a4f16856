import random

import basketry as bk
import polars as pl
import pytest
from basketry.testing import Sample, check_rule_generator
from polars.testing import assert_frame_equal


def non_redundant(sample, min_count):
    """The rules for which no other with the same counts assumes no more and concludes no less."""
    alike = {}
    for left, right in sample.rules(min_count):
        alike.setdefault((sample.count(left, right), sample.count(left)), []).append((set(left), set(right)))
    return [
        (left, right)
        for rules in alike.values()
        for left, right in rules
        if sum(x <= left and y >= right for x, y in rules) == 1
    ]


def sides(rules):
    return sorted(rules["antecedent", "consequent"].rows())


@pytest.mark.parametrize("seed", range(3))
def test_equals_its_definition(seed):
    assert check_rule_generator("minimal", expected=non_redundant, seed=seed) is None


def test_a_long_closed_set_is_not_split_every_way():
    rules = bk.mine_rules([range(100), range(100), [100]], min_count=2, generator="minimal", max_memory="20MB")
    assert sides(rules) == [([item], [other for other in range(100) if other != item]) for item in range(100)]


def test_an_item_in_every_transaction_keeps_its_rules():
    rules = bk.mine_rules([["bag", "tea"], ["bag"]], min_count=1, generator="minimal")
    assert sides(rules) == [(["bag"], ["tea"]), (["tea"], ["bag"])]


@pytest.fixture
def baskets():
    chance = random.Random(1)
    return [[item for item in range(9) if chance.random() < 0.55] for _ in range(40)]


def test_a_walk_in_many_pieces(baskets):
    sample = Sample(baskets)
    exact = [(x, y) for x, y in non_redundant(sample, 2) if sample.count(x, y) == sample.count(x)]
    rules = bk.mine_rules(baskets, min_count=2, min_confidence=1, generator="minimal", max_memory="100kB")
    assert sides(rules) == sorted((sorted(x), sorted(y)) for x, y in exact)


@pytest.mark.parametrize("miner", ["maximal", "hyperclique"])
def test_the_miner_chooses_among_the_closed_sets(baskets, miner):
    query = {"min_count": 4, "min_confidence": 0, "generator": "minimal"}
    every, itemsets = bk.mine_rules(baskets, **query), bk.mine_itemsets(baskets, min_count=4, miner=miner)["itemset"]
    is_mined = [sorted(x + y) in itemsets.to_list() for x, y in every["antecedent", "consequent"].rows()]
    assert 0 < sum(is_mined) < every.height
    assert_frame_equal(bk.mine_rules(baskets, miner=miner, **query), every.filter(pl.Series(is_mined)))


def test_too_many_rules_stop_the_run(baskets):
    with pytest.raises(bk.LimitError, match="max_memory"):
        bk.mine_rules(baskets, min_count=1, min_confidence=0, generator="minimal", max_memory="100kB")

"""The judgement of parts that were not shuffled, which needs no Spark session."""

import random

import basketry as bk
import pytest
from basketry_spark.fairness import Profile, are_fair


def judged(sizes, cores, key=None):
    rng = random.Random(0)
    rows = [[int(rng.paretovariate(0.3)) % 5000 for _ in range(4)] for _ in range(sum(sizes))]
    rows = sorted(rows, key=key) if key else rows
    parts = [bk.Transactions.from_baskets([rows.pop() for _ in range(size)]) for size in sizes]
    return are_fair([Profile.of(part, partition) for partition, part in enumerate(parts)], cores)


@pytest.mark.parametrize("sizes", [[], [5000] * 4, [5000, 5000, 5000, 1, 30]], ids=str)
def test_random_samples_are_fair_though_some_are_tiny(sizes):
    assert judged(sizes, cores=4)


def test_parts_that_are_sorted_by_item_are_not():
    assert not judged([5000] * 4, cores=4, key=max)


def test_one_partition_must_not_keep_the_other_cores_waiting():
    assert not judged([9000, 1000, 1000, 1000], cores=4)
    assert judged([9000, 1000, 1000, 1000], cores=2)

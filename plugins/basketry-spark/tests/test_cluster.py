"""On real Spark, with two executors in processes of their own, and tasks that fail."""

import datetime
import random
from functools import partial

import basketry as bk
import basketry_spark
import polars as pl
import pytest
from basketry.data.holdout import Split
from polars.testing import assert_frame_equal
from pyspark import TaskContext

MASTER = "local-cluster[2,1,1024]"
pytestmark = pytest.mark.spark


def test_tasks_that_fail_are_retried_and_counted_once(spark, tmp_path):
    def failing(stage, function, *arguments):
        """The first task of a stage does its work, and then fails at its first attempt."""
        result, task = function(*arguments), TaskContext.get()
        if task.attemptNumber() == 0 and not (marker := tmp_path / stage).exists():
            marker.touch()
            raise OSError("the disk is gone")
        return result

    rng = random.Random(0)
    rows = [(rng.randrange(2000), int(rng.paretovariate(0.7)) % 30) for _ in range(12_000)]
    held = spark.sparkContext.parallelize(sorted(rows, key=lambda row: row[1]), 3)
    frame = spark.createDataFrame(held.mapPartitions(partial(failing, "read", list)), "receipt long, product long")
    tx = basketry_spark.scan(frame, transaction="receipt", item="product", parts=3)
    fold, shuffle = tx.fold_parts, tx.shuffle_parts
    tx.fold_parts = lambda work, *rest: fold(partial(failing, "fold", work), *rest)
    tx.shuffle_parts = lambda split, gather, control: shuffle(
        partial(failing, "split", lambda *arguments: list(split(*arguments))),
        partial(failing, "gather", gather),
        control,
    )
    whole = bk.Transactions.from_long(pl.DataFrame(rows, ["t", "i"], orient="row"), transaction="t", item="i")
    assert_frame_equal(*(bk.mine_rules(one, min_count=60) for one in (tx, whole)))
    assert_frame_equal(*(bk.mine_itemsets(one, min_count=5, miner="closed") for one in (tx, whole)))
    assert {path.name for path in tmp_path.iterdir()} == {"read", "fold", "split", "gather"}
    rows = [[item % 7, item % 5] for item in range(3000)]
    held = spark.sparkContext.parallelize([(row,) for row in rows], 2).mapPartitions(partial(failing, "baskets", list))
    in_place = basketry_spark.scan(spark.createDataFrame(held, "items array<long>"))
    assert_frame_equal(*(bk.mine_itemsets(one, min_count=60) for one in (in_place, rows)))
    assert (tmp_path / "baskets").exists()
    # The driver is listed among them.
    assert spark.sparkContext._jsc.sc().getExecutorMemoryStatus().size() == 3


def test_discovery_equals_that_in_memory_on_the_same_split(spark, monkeypatch):
    rng, rows = random.Random(0), []
    for receipt in range(6000):
        customer, day = rng.randrange(300), datetime.date(2024, rng.randint(1, 4), 9)
        items = {*rng.sample(range(20), rng.randint(1, 4))}
        items |= {item + 1 for item in items if item % 5 == customer % 2 and rng.random() < 0.6}
        rows += [(receipt, item, customer if receipt % 9 else None, day) for item in items]
    rng.shuffle(rows)
    roles = {"transaction": "receipt", "item": "product", "customer": "card", "time": "day"}
    frame = spark.createDataFrame(rows, "receipt long, product long, card long, day date")
    with basketry_spark.scan(frame, parts=3, **roles) as tx:
        found = bk.discover_rules(tx, holdout=0.7, seed=3, negative=True)
    monkeypatch.setattr(
        bk.Transactions, "split_keeping_ids", lambda tx, share, seed, control: Split(share, seed).sides(tx, control)
    )
    whole = bk.Transactions.from_long(pl.DataFrame(rows, frame.columns, orient="row"), **roles)
    assert found.height > 4
    assert_frame_equal(found, bk.discover_rules(whole, holdout=0.7, seed=3, negative=True), rel_tol=1e-7, abs_tol=0)

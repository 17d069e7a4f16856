"""On real Spark, with the executor inside the driver's Java process."""

import random
import signal
import threading
import time

import basketry as bk
import basketry_spark
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pyspark.ml.fpm import FPGrowth
from pyspark.sql import functions as sql

MASTER = "local[2]"
pytestmark = pytest.mark.spark
LONG = {"transaction": "receipt", "item": "product"}


def baskets(count, seed=0):
    """With repeats, empty baskets, and an item that comes only with another."""
    rng = random.Random(seed)
    rows = [rng.choices("abcdefgh", [8, 6, 5, 4, 3, 2, 1, 1], k=rng.randint(0, 6)) for _ in range(count)]
    return [row + ["z"] * ("b" in row and rng.random() < 0.7) for row in rows]


def lines(count):
    rows = [
        (id, item, id % 3 + 1, f"store {id % 2}") for id, row in enumerate(baskets(count)) for item in row or [None]
    ]
    return pl.DataFrame(rows, ["receipt", "product", "times", "store"], orient="row")


def on(spark, frame):
    return spark.createDataFrame(frame.to_arrow(compat_level=pl.CompatLevel.oldest()))


def assert_same(function, sources, **arguments):
    ours, expected = (function(source, **arguments) for source in sources)
    assert expected.height
    assert_frame_equal(ours, expected)


@pytest.fixture(scope="module")
def sources(spark):
    """Line items sorted by item, so that no basket is whole in any of the frame's partitions."""
    frame, options = lines(600), {**LONG, "frequency": "times", "attributes": "store"}
    with basketry_spark.scan(on(spark, frame).repartitionByRange(4, "product"), **options) as tx:
        yield tx, bk.Transactions.from_long(frame, **options)


@pytest.mark.parametrize("min_count", [2, 60])
@pytest.mark.parametrize("miner", ["frequent", "apriori", "closed", "maximal", "free"])
def test_itemsets(sources, miner, min_count):
    assert_same(bk.mine_itemsets, sources, min_count=min_count, miner=miner)


def test_rules_measures_and_strata(sources):
    assert_same(bk.mine_rules, sources, min_support=0.1, exclude=["a"], measures=["productivity_p"], negative=True)
    rules = bk.mine_rules(sources[1], min_support=0.2)
    assert_same(lambda tx: bk.score(rules["antecedent", "consequent"], ["leverage"], tx), sources)
    assert_same(lambda tx: bk.stratify(rules, tx, by="store"), sources)


def test_the_itemsets_are_mllibs(spark):
    rows = [[ord(item) for item in row] for row in baskets(500, seed=1)]
    frame = spark.createDataFrame([(row,) for row in rows], "`the.items` array<int>")
    found = bk.mine_itemsets(basketry_spark.scan(frame), min_support=0.05)
    distinct = frame.select(sql.array_distinct("`the.items`").alias("items"))
    theirs = FPGrowth(minSupport=0.05).fit(distinct).freqItemsets.collect()
    assert sorted(found["itemset", "count"].rows()) == sorted((sorted(row["items"]), row.freq) for row in theirs)
    assert found.schema["itemset"] == pl.List(pl.Int32)


def test_empty_tiny_and_skewed_partitions_around_a_long_basket(spark):
    long = [f"item {n}" for n in range(60)]
    rows = [[long[n], long[n + 1]] for n in range(59)] * 50
    partitions = [[], [long], [None, [None]], rows, []]
    tx = basketry_spark.scan(in_partitions(spark, partitions))
    assert_same(bk.mine_itemsets, (tx, [*rows, long, [], []]), min_count=40)
    with pytest.raises(bk.LimitError, match="max_memory"):
        bk.mine_itemsets(tx, min_count=1, max_memory="20MB")


def in_partitions(spark, partitions):
    held = spark.sparkContext.parallelize(partitions, len(partitions)).flatMap(lambda rows: [(row,) for row in rows])
    return spark.createDataFrame(held, "items array<string>")


@pytest.mark.parametrize(
    ("order", "partitions", "parts"), [("random", 3, 3), ("by item", 3, 2), ("random", 12, 2)], ids=str
)
def test_baskets_stay_in_their_partitions_only_if_those_are_fair_and_few(spark, order, partitions, parts):
    rows = sorted(baskets(30_000), key=sorted) if order == "by item" else baskets(30_000)
    size = len(rows) // partitions
    frame = in_partitions(spark, [rows[start : start + size] for start in range(0, len(rows), size)])
    with basketry_spark.scan(frame) as tx:
        assert tx.parts == parts
        assert_same(bk.mine_itemsets, (tx, rows), min_support=0.01)


def test_a_large_partition_is_cut_into_parts_with_no_small_one_left_over(spark, monkeypatch):
    monkeypatch.setattr("basketry_spark.encoding.PART_LINES", 40_000)
    # Arrow brings 10,000 rows at a time, so a part is full after two batches.
    rows = [["tea", "jam"], ["tea", "gin"]] * 22_500
    with basketry_spark.scan(in_partitions(spark, [rows, rows[:100]])) as tx:
        assert (tx.parts, tx.largest_part) == (3, 50_000)
        assert tx.count([["tea"], ["tea", "gin"]]).to_list() == [45_100, 22_550]


def test_more_parts_than_baskets(spark):
    rows = [list(range(40)), list(range(20, 60)), [25]]
    tx = basketry_spark.scan(spark.createDataFrame([(row,) for row in rows], "items array<long>"), parts=5)
    assert bk.mine_itemsets(tx, min_count=2, miner="closed")["itemset", "count"].rows() == [
        ([25], 3),
        (list(range(20, 40)), 2),
    ]


def test_no_rows(spark):
    tx = basketry_spark.scan(spark.createDataFrame([], "items array<string>"))
    assert (tx.total, tx.items.height, tx.count([["tea"]]).to_list()) == (0, 0, [0])


def test_null_ids_and_spellings(spark):
    rows = [
        (1.0, "Tea"),
        (2.0, " Tea"),
        (2.0, "tea"),
        (3.0, "tea "),
        (4.0, "Tea"),
        (None, "gin"),
        (float("nan"), "gin"),
    ]
    frame = spark.createDataFrame(rows, "Receipt double, Product string")
    with pytest.warns(bk.BasketryWarning, match="Dropped 2 rows with a null transaction id"):
        tx = basketry_spark.scan(frame, **LONG, merge_case=True)
    assert (tx.total, tx.items["item", "count"].rows()) == (4, [("Tea", 4)])


def test_an_error_on_an_executor_is_basketrys_own_and_leaves_no_cache(spark):
    frame = spark.createDataFrame([(1, "tea", 1), (1, "jam", 2)], "receipt int, product string, n int")
    before = len(spark.sparkContext._jsc.getPersistentRDDs())
    with pytest.raises(bk.InputError, match="varies within transaction 1"):
        basketry_spark.scan(frame, **LONG, frequency="n")
    assert len(spark.sparkContext._jsc.getPersistentRDDs()) <= before


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({}, "Name transaction= and item="),
        ({"item": "product"}, "Name transaction= and item="),
        ({"basket": "product"}, "must be an array column"),
        ({**LONG, "item": "price"}, "strings or integers"),
        ({**LONG, "frequency": "n"}, "no column is called that"),
        ({**LONG, "parts": 0}, "parts must be"),
        ({**LONG, "max_memroy": "1GB"}, "Did you mean 'max_memory'"),
    ],
)
def test_bad_arguments(spark, options, problem):
    with pytest.raises(bk.InputError, match=problem):
        basketry_spark.scan(spark.createDataFrame([], "receipt int, product string, price double"), **options)


def test_what_it_cannot_do_says_what_can(spark, sources):
    with pytest.raises(bk.InputError, match=r"use basketry\.scan"):
        basketry_spark.scan(lines(3), **LONG)
    with pytest.raises(bk.InputError, match="or a sample of it"):
        bk.forecast(sources[0])
    with pytest.raises(bk.InputError, match="to_timestamp"):
        basketry_spark.scan(
            spark.createDataFrame([(1, "tea", "May")], "t long, i string, d string"),
            transaction="t",
            item="i",
            time="d",
        )
    with basketry_spark.scan(on(spark, lines(3)), **LONG) as tx:
        pass
    with pytest.raises(bk.InputError, match="were closed"):
        tx.count([["a"]])


def test_a_job_that_fails_is_an_error_with_sparks_reason(spark):
    frame = spark.range(3).select(sql.array(sql.raise_error("no such shelf").cast("string")).alias("items"))
    with pytest.raises(bk.BasketryError, match=r"A Spark job failed: .*no such shelf"):
        basketry_spark.scan(frame)


def test_a_timeout_cancels_the_job(spark):
    endless = spark.range(10**14).select(sql.col("id").alias("receipt"), (sql.col("id") % 5).alias("product"))
    with pytest.raises(bk.LimitError, match="timeout=1 s"):
        basketry_spark.scan(endless.filter(sql.hash("receipt") != 0), **LONG, timeout=1)
    tracker = spark.sparkContext.statusTracker()
    # Spark's listeners hear of it a moment later.
    for _ in range(100):
        time.sleep(0.1 * bool(tracker.getActiveJobsIds()))
    assert not tracker.getActiveJobsIds()


@pytest.mark.parametrize("handler", ["pyspark's", "python's"])
def test_an_interrupt_cancels_the_job_and_leaves_all_usable(sources, tmp_path, handler):
    def endless(part, control):
        (tmp_path / "started").touch()
        threading.Event().wait()

    def interrupt():
        while not (tmp_path / "started").exists():
            time.sleep(0.01)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    before = signal.getsignal(signal.SIGINT)
    signal.signal(signal.SIGINT, before if handler == "pyspark's" else signal.default_int_handler)
    threading.Thread(target=interrupt, daemon=True).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            sources[0].fold(endless, max, bk.Control())
    finally:
        signal.signal(signal.SIGINT, before)
    # The endless tasks had both cores, so this runs only if they were ended.
    assert_same(bk.mine_itemsets, sources, min_count=60, timeout=120)


def test_a_thread_that_ends_before_its_job_starts_is_an_error_and_no_hang(sources, monkeypatch):
    monkeypatch.setattr("basketry_spark.jobs.InheritableThread.run", lambda _: None)
    with pytest.raises(bk.BasketryError, match="could not be started"):
        sources[0].count([["a"]])

"""basketry-spark against MLlib's FPGrowth, in one Spark application on this machine. Prints Markdown.

Both start from the same cached DataFrame of synthetic baskets, and end with every frequent itemset on
the driver. basketry's time includes `scan`. A second table has the same baskets in other shapes, beside
the time that Spark takes merely to hand them to Python.
"""

import argparse
import os
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path

import basketry as bk
import basketry_spark
import polars as pl
import pyarrow as pa
from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.ml.fpm import FPGrowth
from pyspark.sql import SparkSession

from benchmarks.harness import hardware, print_row
from benchmarks.quest import quest_lines

SHAPES = ["baskets", "sorted", "lines"]


def run_basketry(frame, support):
    columns = {"basket": "items"} if "items" in frame.columns else {"transaction": "basket", "item": "item"}
    with basketry_spark.scan(frame, **columns) as tx:
        return bk.mine_itemsets(tx, min_support=support)["itemset", "count"]


def run_mllib(frame, support):
    itemsets = FPGrowth(itemsCol="items", minSupport=support).fit(frame).freqItemsets
    return pl.DataFrame(itemsets.toArrow()).rename({"items": "itemset", "freq": "count"})


def hand_over(frame):
    """The seconds of a pass through Arrow that does nothing with the rows: the floor for any engine in Python."""

    def counted(batches):
        yield pa.record_batch([[sum(batch.num_rows for batch in batches)]], ["rows"])

    start = time.perf_counter()
    frame.mapInArrow(counted, "rows long").collect()
    return time.perf_counter() - start


def session(folder):
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.master": "local[*]",
        "spark.driver.memory": "6g",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.local.dir": folder,
    }
    return SparkSession.builder.config(map=settings).getOrCreate()


def timed(run, frame, support, cap=None):
    """The seconds and the itemsets; None if it was stopped at the cap."""
    timer, start = threading.Timer(cap, frame.sparkSession.sparkContext.cancelAllJobs), time.perf_counter()
    timer.start()
    try:
        found = run(frame, support)
    except (Py4JError, PySparkException):
        if time.perf_counter() - start < (cap or float("inf")):
            raise
        return None
    finally:
        timer.cancel()
    return time.perf_counter() - start, as_set(found)


def as_set(found):
    return {(frozenset(itemset), count) for itemset, count in found["itemset", "count"].rows()}


def compare(frame, support, runs, cap, in_memory):
    ours, theirs = [], []
    for _ in range(runs):
        ours.append(timed(run_basketry, frame, support))
        # A long run is not repeated.
        if cap and all(one and one[0] < cap / 2 for one in theirs):
            theirs.append(timed(run_mllib, frame, support, cap))
    expected = as_set(bk.mine_itemsets(in_memory, min_support=support))
    if any(one[1] != expected for one in filter(None, [*ours, *theirs])):
        raise SystemExit(f"the answers differ at a support of {support}")
    seconds, peer = statistics.median(one[0] for one in ours), ["not run", ""]
    if None in theirs:
        peer = [f"over {cap:g}", f"over {cap / seconds:.0f}"]
    elif theirs:
        peer = [f"{(median := statistics.median(one[0] for one in theirs)):.1f}", f"{median / seconds:.1f}"]
    print_row(f"{support:g}", f"{len(expected):,}", f"{seconds:.1f}", *peer)


def shaped(spark, folder, name, rows):
    rows.write_parquet(path := Path(folder) / f"{name}.parquet", row_group_size=rows.height // 40 + 1)
    frame = spark.read.parquet(str(path)).cache()
    frame.count()
    return frame


def compare_shape(name, frame, support, runs, in_memory):
    ours, floors = zip(*((timed(run_basketry, frame, support), hand_over(frame)) for _ in range(runs)), strict=True)
    if any(found != as_set(bk.mine_itemsets(in_memory, min_support=support)) for _, found in ours):
        raise SystemExit(f"the answers differ on {name}")
    print_row(name, f"{statistics.median(one[0] for one in ours):.1f}", f"{statistics.median(floors):.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baskets", type=int, default=2_000_000)
    parser.add_argument("--supports", type=float, nargs="*", default=[0.01, 0.007, 0.001])
    parser.add_argument("--shapes", nargs="*", choices=SHAPES, default=SHAPES)
    parser.add_argument("--cap", type=float, default=60, help="the seconds after which MLlib is stopped; 0 skips it")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, session(folder) as spark:
        # MLlib refuses a repeat within a basket.
        lines = quest_lines(arguments.baskets).cast(pl.Int32).unique(maintain_order=True)
        baskets = lines.group_by("basket", maintain_order=True).agg(items="item").drop("basket")
        frame = shaped(spark, folder, "compared", baskets)
        in_memory = bk.Transactions.from_baskets(baskets["items"])
        print(f"{hardware()}, Spark {spark.version}; {baskets.height:,} baskets, {lines.height:,} line items\n")
        # After this neither pays for starting Python workers or for Java's compiler.
        ours, theirs = (timed(run, frame, 0.015)[0] for run in (run_basketry, run_mllib))
        print(f"The first calls, at a support of 0.015: basketry {ours:.1f} s, then MLlib {theirs:.1f} s\n")
        print_row("support", "itemsets", "basketry s", "MLlib s", "ratio", header=True)
        for support in arguments.supports:
            compare(frame, support, arguments.runs, arguments.cap, in_memory)
        print()
        print_row("shape", "basketry s", "Arrow alone s", header=True)
        shapes = {"baskets": baskets, "sorted": baskets.sort(pl.col("items").list.min()), "lines": lines}
        for name in arguments.shapes:
            compare_shape(name, shaped(spark, folder, name, shapes[name]), 0.01, arguments.runs, in_memory)

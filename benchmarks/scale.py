"""The extremes: five baskets, ten million, and level-wise Apriori. Prints Markdown."""

import statistics
import tempfile
import timeit
from dataclasses import replace
from pathlib import Path

import polars as pl

from benchmarks.harness import alternate, hardware, print_row
from benchmarks.quest import quest_lines
from benchmarks.workloads import Workload, run_basketry, run_pyfim


def run_long_frame(measurement, path, threads=None):
    import basketry as bk

    lines = pl.read_parquet(path).rechunk()
    with measurement.timing():
        tx = bk.Transactions.from_long(lines, transaction="basket", item="item", threads=threads)
        rules = bk.mine_rules(tx, min_support=0.0001, min_confidence=0.5, threads=threads)
    measurement.facts = {"lines": lines.height, "rules": rules.height}


def five_baskets():
    import basketry as bk

    baskets = [
        ["bread", "milk"],
        ["bread", "jam", "tea", "eggs"],
        ["milk", "jam", "tea"],
        ["bread", "milk", "jam"],
        ["tea"],
    ]
    print_row("five baskets, from lists, warm", "ms", header=True)
    for function in (bk.mine_itemsets, bk.mine_rules):
        times = timeit.repeat(lambda function=function: function(baskets, min_support=0.4), number=1, repeat=1000)
        print_row(function.__name__, f"{1e3 * statistics.median(times):.2f}")


def apriori():
    print_row("Apriori", "itemsets", "basketry s", "pyfim s", header=True)
    for workload in (Workload("retail", "apriori", 10), Workload("chess", "apriori", 2000)):
        result = alternate(
            3, ours=(run_basketry, workload), theirs=(run_pyfim, replace(workload, task="frequent"), "apriori")
        )
        if result["ours"].facts["sums"] != result["theirs"].facts["sums"]:
            raise SystemExit(f"the answers differ on {workload}")
        times = (f"{one.seconds:.3f}" for one in result.values())
        print_row(f"{workload.dataset} at count {workload.min_count}", f"{result['ours'].facts['sums'][0]:,}", *times)


def many_baskets():
    print_row("synthetic baskets", "lines", "rules", "s", "thread gain", "GB beyond the input", header=True)
    with tempfile.TemporaryDirectory() as folder:
        for baskets in (10**6, 10**7):
            path = Path(folder) / f"{baskets}.parquet"
            quest_lines(baskets).write_parquet(path)
            ours, alone = alternate(5, all=(run_long_frame, path), one=(run_long_frame, path, 1)).values()
            if ours.facts != alone.facts:
                raise SystemExit(f"one thread got {alone.facts} in place of {ours.facts}")
            print_row(
                f"{baskets:,}",
                *(f"{fact:,}" for fact in ours.facts.values()),
                f"{ours.seconds:.2f}",
                f"{alone.seconds / ours.seconds:.2f}",
                f"{(ours.peak - ours.before) / 1e9:.2f}",
            )


if __name__ == "__main__":
    print(hardware())
    for table in (five_baskets, apriori, many_baskets):
        print()
        table()

"""The 22 workloads, and how each tool runs one: from its own natural input, in memory, to its whole result."""

import csv
import gc
import gzip
import os
import resource
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import polars as pl

SHARED = Path(os.environ.get("BASKETRY_SHARED", Path(__file__).parents[2] / "shared"))
PEER_MEMORY = 12 << 30
WARM_CALLS = 3


@dataclass(frozen=True)
class Workload:
    dataset: str
    task: str
    min_count: int
    min_confidence: float | None = None
    sums: tuple[int, int, int] | None = None
    """The rows, the sum of their counts and the sum of their sizes."""

    @property
    def name(self):
        return f"{self.dataset} {self.task}"

    @property
    def is_sparse(self):
        return self.dataset not in ("chess", "connect", "mushroom")


def workloads():
    with (SHARED / "reference/workloads.csv").open() as file:
        return [
            Workload(
                row["dataset"],
                row["task"],
                int(row["min_count"]),
                float(row["min_confidence"]) if row["min_confidence"] else None,
                (int(row["rows"]), int(row["sum_of_counts"]), int(row["sum_of_sizes"])),
            )
            for row in csv.DictReader(file)
        ]


def as_lists(dataset):
    if dataset == "groceries":
        ids = {}
        lines = gzip.decompress((SHARED / "data/arules/groceries.tsv.gz").read_bytes()).decode().splitlines()
        return [[ids.setdefault(item, len(ids)) for item in line.split("\t")] for line in lines]
    with gzip.open(SHARED / f"data/fimi/{dataset}.dat.gz", "rt") as file:
        return [list(map(int, line.split())) for line in file if line.strip()]


def as_series(dataset):
    """Parsed in a child, so that Python's lists leave nothing behind in this process's memory."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "baskets.arrow"
        if (child := os.fork()) == 0:
            pl.Series(as_lists(dataset), dtype=pl.List(pl.UInt32)).to_frame().write_ipc(path)
            os._exit(0)
        os.waitpid(child, 0)
        return pl.read_ipc(path.read_bytes()).to_series().rechunk()


def mine(bk, baskets, workload, **options):
    if workload.task == "rules":
        return bk.mine_rules(
            baskets,
            min_count=workload.min_count,
            min_confidence=workload.min_confidence,
            max_consequent_size=1,
            **options,
        )
    return bk.mine_itemsets(baskets, min_count=workload.min_count, miner=workload.task, **options)


def run_basketry(measurement, workload, threads=None, labels="integers"):
    """The first call is the measurement. Further ones, on memory that was just in use, compare basketry with itself."""
    baskets = as_series(workload.dataset)
    import basketry as bk

    if labels == "strings":
        baskets = baskets.list.eval(pl.lit("product number ") + pl.element().cast(pl.String))
    with measurement.timing():
        result = mine(bk, baskets, workload, threads=threads)
    sizes = sum(column.list.len().cast(pl.Int64).sum() for column in result if isinstance(column.dtype, pl.List))
    measurement.facts = {
        "sums": (result.height, result["count"].sum(), sizes),
        "bytes": baskets.estimated_size() + result.estimated_size(),
    }
    del result
    warm = []
    for _ in range(WARM_CALLS):
        start = time.perf_counter()
        result = mine(bk, baskets, workload, threads=threads)
        warm.append(time.perf_counter() - start)
        del result
    measurement.facts["warm"] = min(warm)


def run_pyfim(measurement, workload, algorithm):
    import fim

    baskets = as_lists(workload.dataset)
    options = {"target": {"closed": "c", "maximal": "m", "rules": "r"}.get(workload.task, "s")}
    if workload.task == "rules":
        options |= {"conf": 100 * workload.min_confidence, "mode": "o", "zmin": 2}
    # Left on, the collector would make pyfim look many times slower than it is.
    gc.disable()
    with measurement.timing():
        result = getattr(fim, algorithm)(baskets, supp=-workload.min_count, report="a", **options)
    if workload.task == "frequent":
        # pyfim leaves out an item that is in every transaction, when it stands alone.
        result += [((item,), len(baskets)) for item in set(baskets[0]).intersection(*baskets)]
    sizes = sum(len(row[-2]) + (workload.task == "rules") for row in result)
    measurement.facts = {"sums": (len(result), sum(row[-1] for row in result), sizes)}


def _one_hot(dataset):
    import numpy as np
    from scipy.sparse import csr_matrix

    baskets = as_lists(dataset)
    items, columns = np.unique(np.concatenate(baskets), return_inverse=True)
    offsets = np.cumsum([0, *map(len, baskets)])
    return csr_matrix((np.ones(len(columns), bool), columns, offsets), shape=(len(baskets), len(items)))


def _record_supports(measurement, result, total):
    counts = (result["support"] * total).round().astype("int64")
    measurement.facts = {"sums": (len(result), int(counts.sum()), sum(map(len, result["itemsets"])))}


def run_mlxtend(measurement, workload):
    import pandas as pd
    from mlxtend.frequent_patterns import fpgrowth, fpmax

    resource.setrlimit(resource.RLIMIT_DATA, (PEER_MEMORY, PEER_MEMORY))
    frame = pd.DataFrame(_one_hot(workload.dataset).toarray())
    gc.disable()
    with measurement.timing():
        # Half a transaction less, so that rounding cannot lose the itemsets on the threshold.
        result = (fpmax if workload.task == "maximal" else fpgrowth)(frame, (workload.min_count - 0.5) / len(frame))
    _record_supports(measurement, result, len(frame))


def run_rusket(measurement, workload, algorithm):
    import rusket

    resource.setrlimit(resource.RLIMIT_DATA, (PEER_MEMORY, PEER_MEMORY))
    matrix = _one_hot(workload.dataset)
    gc.disable()
    with measurement.timing():
        result = getattr(rusket, algorithm)(matrix, (workload.min_count - 0.5) / matrix.shape[0])
    _record_supports(measurement, result, matrix.shape[0])

"""The workloads, and how each tool runs one: from its own natural input, in memory, to its whole result."""

import csv
import gc
import gzip
import os
import resource
import tempfile
import time
from dataclasses import dataclass
from itertools import chain, combinations
from pathlib import Path

import polars as pl

SHARED = Path(os.environ.get("BASKETRY_SHARED", Path(__file__).parents[2] / "shared"))
PEER_MEMORY = 12 << 30
WARM_CALLS = 3


@dataclass(frozen=True)
class Workload:
    dataset: str
    task: str
    """A miner's name; `rules`, with one consequent; or `all rules`, with consequents of any size."""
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


FREE = [
    Workload("chess", "free", 1400),
    Workload("retail", "free", 4),
    Workload("online-retail", "free", 60),
]
ALL_RULES = [
    Workload("retail", "all rules", 10, 0.5),
    Workload("mushroom", "all rules", 2000, 0.9),
    Workload("online-retail", "all rules", 70, 0.5),
]
# Never profile or tune on these: they show whether the speed holds elsewhere.
HELD_OUT = [
    Workload("chess", "frequent", 1600),
    Workload("retail", "frequent", 8),
    Workload("BMS-WebView-1", "frequent", 36),
    Workload("complete-journey", "frequent", 12),
    Workload("connect", "closed", 30000),
    Workload("T10I4D100K", "closed", 8),
    Workload("BMS-WebView-2", "closed", 10),
    Workload("complete-journey-categories", "maximal", 300),
    Workload("chess", "rules", 2100, 0.8),
    Workload("T10I4D100K", "rules", 20, 0.5),
]


def workloads():
    """The 22 that the search was tuned on, with their right answers."""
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
    if workload.min_confidence is None:
        return bk.mine_itemsets(baskets, min_count=workload.min_count, miner=workload.task, **options)
    return bk.mine_rules(
        baskets,
        min_count=workload.min_count,
        min_confidence=workload.min_confidence,
        max_consequent_size=1 if workload.task == "rules" else None,
        **options,
    )


def sums_of(result):
    """As `Workload.sums`, for a result of basketry's."""
    sizes = sum(column.list.len().cast(pl.Int64).sum() for column in result if isinstance(column.dtype, pl.List))
    return result.height, result["count"].sum(), sizes


def run_basketry(measurement, workload, threads=None, labels="integers"):
    """The first call is the measurement. Further ones, on memory that was just in use, compare basketry with itself."""
    baskets = as_series(workload.dataset)
    import basketry as bk

    if labels == "strings":
        baskets = baskets.list.eval(pl.lit("product number ") + pl.element().cast(pl.String))
    with measurement.timing():
        result = mine(bk, baskets, workload, threads=threads)
    measurement.facts = {"sums": sums_of(result), "bytes": baskets.estimated_size() + result.estimated_size()}
    del result
    warm = []
    for _ in range(WARM_CALLS):
        start = time.perf_counter()
        result = mine(bk, baskets, workload, threads=threads)
        warm.append(time.perf_counter() - start)
        del result
    measurement.facts["warm"] = min(warm)


def run_pyfim(measurement, workload, algorithm, load=as_lists):
    """For `all rules` it does less than is asked: it makes those with one consequent."""
    import fim

    baskets, are_rules = load(workload.dataset), workload.min_confidence is not None
    if are_rules:
        options = {"target": "r", "conf": 100 * workload.min_confidence, "mode": "o", "zmin": 2}
    else:
        options = {"target": {"closed": "c", "maximal": "m", "free": "g"}.get(workload.task, "s")}
    # Left on, the collector would make pyfim look many times slower than it is.
    gc.disable()
    with measurement.timing():
        result = getattr(fim, algorithm)(baskets, supp=-workload.min_count, report="a", **options)
    if workload.task == "frequent":
        result += _left_out_by_pyfim(baskets)
    sizes = sum(len(row[-2]) + are_rules for row in result)
    measurement.facts = {"sums": (len(result), sum(row[-1] for row in result), sizes)}


def _left_out_by_pyfim(baskets):
    """An item that is in every transaction, when it stands alone."""
    return [((item,), len(baskets)) for item in set(baskets[0]).intersection(*baskets)]


def split_pyfim_itemsets(measurement, workload):
    """The sums of `all rules`, from every split of each of pyfim's itemsets. It is not timed."""
    import fim

    baskets = as_lists(workload.dataset)
    gc.disable()
    found = fim.fpgrowth(baskets, supp=-workload.min_count, report="a") + _left_out_by_pyfim(baskets)
    counts = {tuple(sorted(itemset)): count for itemset, count in found}
    rows = sum_of_counts = sum_of_sizes = 0
    for itemset, count in counts.items():
        antecedents = chain.from_iterable(combinations(itemset, size) for size in range(1, len(itemset)))
        rules = sum(count / counts[antecedent] >= workload.min_confidence for antecedent in antecedents)
        rows += rules
        sum_of_counts += rules * count
        sum_of_sizes += rules * len(itemset)
    measurement.facts = {"sums": (rows, sum_of_counts, sum_of_sizes)}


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

"""The calls that most people make, beside pyfim: strings, and a threshold that gives thousands of rows."""

import argparse
import gc
import tempfile
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean

import polars as pl

from benchmarks.harness import hardware, print_row
from benchmarks.race import Contender, race
from benchmarks.workloads import Workload, as_lists, mine, run_pyfim, sums_of

CALLS = [
    Workload("groceries", "rules", 10, 0.3),
    Workload("retail", "frequent", 88),
    Workload("retail", "rules", 88, 0.3),
    Workload("online-retail", "rules", 200, 0.3),
    Workload("complete-journey", "rules", 50, 0.3),
    Workload("complete-journey-categories", "rules", 1500, 0.3),
    Workload("T10I4D100K", "frequent", 500),
    Workload("mushroom", "frequent", 1600),
    Workload("connect", "frequent", 60000),
    Workload("BMS-WebView-2", "closed", 100),
]


@dataclass(frozen=True)
class Labelled:
    """The data sets with a string for each item, in files that a fresh process loads quickly."""

    folder: Path

    def write(self, dataset):
        baskets = pl.Series(as_lists(dataset), dtype=pl.List(pl.UInt32))
        baskets = baskets.list.eval("product " + pl.element().cast(pl.String))
        baskets.to_frame().write_ipc(self.folder / f"{dataset}.arrow")
        (self.folder / f"{dataset}.csv").write_text("\n".join(baskets.list.join(",")))

    def lists(self, dataset):
        """Each string is an object of its own, as it is when it comes from `csv.reader`."""
        # The collector would only slow the loading. It is then on again, and takes the baskets for old objects.
        gc.disable()
        baskets = [line.split(",") for line in (self.folder / f"{dataset}.csv").read_text().splitlines()]
        gc.freeze()
        gc.enable()
        return baskets

    def series(self, dataset):
        return pl.read_ipc((self.folder / f"{dataset}.arrow").read_bytes()).to_series().rechunk()


def run_basketry(measurement, workload, load):
    import basketry as bk

    baskets = load(workload.dataset)
    # The imports may leave a full collection due, which takes longer than a small call.
    gc.collect()
    with measurement.timing():
        result = mine(bk, baskets, workload)
    measurement.facts = {"sums": sums_of(result)}


def contenders(workload, data):
    return {
        "pyfim": Contender([(run_pyfim, workload, algorithm, data.lists) for algorithm in ("fpgrowth", "eclat")]),
        "lists": Contender([(run_basketry, workload, data.lists)]),
        "a series": Contender([(run_basketry, workload, data.series)]),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--only", default="", help="run the calls whose name has this text")
    options = parser.parse_args()
    calls = [call for call in CALLS if options.only in call.name]
    if not calls:
        parser.error(f"no call has {options.only!r} in its name")

    print(hardware(), *(f"{name} {version(name)}" for name in ("polars", "pyfim")), sep="; ", end="\n\n")
    ratios = {"lists": [], "a series": []}
    headings = [heading for source in ratios for heading in (f"from {source} ms", "× pyfim")]
    print_row("call", "count", "rows", "pyfim ms", *headings, header=True)
    with tempfile.TemporaryDirectory() as folder:
        data = Labelled(Path(folder))
        for dataset in {call.dataset for call in calls}:
            data.write(dataset)
        for call in calls:
            result = race(contenders(call, data), options.runs)
            theirs, cells = result["pyfim"], []
            for source, so_far in ratios.items():
                so_far.append(theirs.seconds / result[source].seconds)
                cells += [f"{1e3 * result[source].seconds:.1f}", f"**{so_far[-1]:.1f}**"]
            rows = theirs.facts["sums"][0]
            print_row(call.name, f"{call.min_count:,}", f"{rows:,}", f"{1e3 * theirs.seconds:.1f}", *cells)

    print()
    for source, found in ratios.items():
        print(f"from {source}: {geometric_mean(found):.2f} × pyfim by geometric mean, {min(found):.2f} at the least")


if __name__ == "__main__":
    main()

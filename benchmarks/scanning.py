"""`scan` against `read`, from a file of 100 million synthetic line items to patterns. Prints Markdown."""

import argparse
import tempfile
from itertools import product
from pathlib import Path

import polars as pl

from benchmarks.harness import alternate, hardware, measure, print_row
from benchmarks.quest import quest_lines

FILES = ["sorted.parquet", "shuffled.parquet", "shuffled.csv"]
TASKS = {
    "rules": ("mine_rules", {"min_support": 0.0001, "min_confidence": 0.5}),
    # Just too low for candidates, where projections cost the most in comparison.
    "itemsets": ("mine_itemsets", {"min_count": 130}),
    "discoveries": ("discover_rules", {}),
}


def write_files(_, folder, baskets):
    lines = quest_lines(baskets)
    lines.write_parquet(folder / "sorted.parquet")
    lines = lines.sample(fraction=1, shuffle=True, seed=0)
    lines.write_parquet(folder / "shuffled.parquet")
    lines.write_csv(folder / "shuffled.csv")


def run(measurement, opener, path, task, miner):
    import basketry as bk

    with measurement.timing():
        tx = getattr(bk, opener)(path, transaction="basket", item="item")
        function, thresholds = TASKS[task]
        found = getattr(bk, function)(tx, **thresholds, **({"miner": miner} if thresholds else {}))
    # With the row's number, so that the order counts too.
    measurement.facts = {"rows": found.height, "digest": found.with_row_index().hash_rows().bitwise_xor()}


def compare(path, task, miner, runs):
    contenders = {opener: (run, opener, path, task, miner) for opener in ("scan", "read")}
    scanned, whole = alternate(runs, **contenders).values()
    # Discovery on a scan searches a sample, and so reports other counts.
    if scanned.facts != whole.facts and task != "discoveries":
        raise SystemExit(f"the answers differ on {path.name}")
    figures = (f"{one.seconds:.1f} s, {one.peak / 1e9:.2f} GB" for one in (scanned, whole))
    print_row(path.name, f"{whole.facts['rows']:,} {task}", *figures, f"{scanned.seconds / whole.seconds:.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baskets", type=int, default=10_000_000)
    parser.add_argument("--files", nargs="*", choices=FILES, default=FILES)
    parser.add_argument("--tasks", nargs="*", choices=TASKS, default=list(TASKS))
    parser.add_argument("--miner", default="frequent")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--folder", type=Path, help="where to keep the files for another run; they take 3 GB")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = (arguments.folder or Path(temporary)) / str(arguments.baskets)
        if not (folder / FILES[-1]).exists():
            folder.mkdir(parents=True, exist_ok=True)
            measure(write_files, folder, arguments.baskets)
        print(f"{hardware()}; {pl.scan_parquet(folder / FILES[0]).select(pl.len()).collect().item():,} line items\n")
        print_row("file", "result", "scan", "read", "ratio of times", header=True)
        for task, name in product(arguments.tasks, arguments.files):
            compare(folder / name, task, arguments.miner, arguments.runs)

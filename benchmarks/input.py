"""How long line items take to become transactions, beside Polars reading and grouping the same file.

Run as `python -m benchmarks.input`. The data is synthetic and seeded. Each measurement is a fresh
process, timed from the path to the result; imports of `polars` and `basketry` come before the clock
starts, and whatever they import later is on it. Memory is the process's peak above its level at the start.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import basketry as bk
import polars as pl
import psutil

PRODUCTS = 20_000
MEAN_BASKET = 10
TARGETS = {"parquet": 2, "csv": 3}


def line_items(lines: int, *, shuffled: bool) -> pl.DataFrame:
    """Receipts of geometric length, whose products have Zipf's popularity."""
    import numpy as np

    rng = np.random.default_rng(0)
    popularity = 1 / np.arange(1, PRODUCTS + 1)
    names = pl.Series([f"product {number:05}" for number in rng.permutation(PRODUCTS)])
    frame = pl.DataFrame(
        {
            "receipt": 1_000_000 + np.cumsum(rng.random(lines) < 1 / MEAN_BASKET),
            "product": names.gather(rng.choice(PRODUCTS, lines, p=popularity / popularity.sum())),
        }
    )
    return frame[rng.permutation(lines)] if shuffled else frame


def with_basketry(path: Path) -> int:
    return bk.read(path, transaction="receipt", item="product").total


def with_polars(path: Path) -> int:
    frame = pl.read_parquet(path) if path.suffix == ".parquet" else pl.read_csv(path, infer_schema=False)
    return frame.group_by("receipt").agg("product").height


TOOLS = {"basketry": with_basketry, "polars": with_polars}


def measure_here(tool: str, path: Path) -> dict[str, float]:
    before, started = psutil.Process().memory_info().rss, time.perf_counter()
    transactions = TOOLS[tool](path)
    seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {"seconds": seconds, "megabytes": (peak - before) / 1e6, "transactions": transactions}


def in_fresh_process(*arguments: object) -> str:
    command = [sys.executable, "-m", "benchmarks.input", *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def measure(path: Path, repeats: int) -> dict[str, dict[str, float]]:
    """The medians for each tool. They take turns, so that a busy spell hits both."""
    runs = [{tool: json.loads(in_fresh_process("--measure", tool, path)) for tool in TOOLS} for _ in range(repeats)]
    if len({run[tool]["transactions"] for run in runs for tool in TOOLS}) > 1:
        raise SystemExit(f"The tools disagree on {path.name}: {runs}")
    return {tool: {key: statistics.median(run[tool][key] for run in runs) for key in runs[0][tool]} for tool in TOOLS}


def report(sizes: list[int], orders: list[str], repeats: int, folder: Path) -> None:
    print("| format | order | lines | basketry s | Polars s | ratio | target | basketry MB | Polars MB |")
    print("|---|---|--:|--:|--:|--:|--:|--:|--:|")
    results = {}
    for order in orders:
        for lines in sizes:
            # In its own process, since a child starts with the peak memory of its parent.
            in_fresh_process("--write", folder, "--lines", lines, "--orders", order)
            for kind, target in TARGETS.items():
                results[kind, order, lines] = medians = measure(folder / f"lines.{kind}", repeats)
                ours, theirs = medians["basketry"], medians["polars"]
                print(
                    f"| {kind} | {order} | {lines:,} | {ours['seconds']:.2f} | {theirs['seconds']:.2f} "
                    f"| {ours['seconds'] / theirs['seconds']:.2f} | {target if lines >= 10**7 else ''} "
                    f"| {ours['megabytes']:,.0f} | {theirs['megabytes']:,.0f} |",
                    flush=True,
                )
    if len(sizes) > 1:
        print(f"\nGrowth from {sizes[0]:,} to {sizes[-1]:,} lines:\n")
        print("| format | order | basketry time | Polars time | basketry memory | Polars memory |")
        print("|---|---|--:|--:|--:|--:|")
        for order in orders:
            for kind in TARGETS:
                small, large = results[kind, order, sizes[0]], results[kind, order, sizes[-1]]
                factors = [large[tool][key] / small[tool][key] for key in ("seconds", "megabytes") for tool in TOOLS]
                print(f"| {kind} | {order} | " + " | ".join(f"{factor:.1f}×" for factor in factors) + " |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--orders", nargs="+", choices=["grouped", "shuffled"], default=["grouped", "shuffled"])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    parser.add_argument("--write", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        print(json.dumps(measure_here(arguments.measure[0], Path(arguments.measure[1]))))
    elif arguments.write:
        frame = line_items(arguments.lines[0], shuffled=arguments.orders == ["shuffled"])
        frame.write_parquet(arguments.write / "lines.parquet")
        frame.write_csv(arguments.write / "lines.csv")
    else:
        with tempfile.TemporaryDirectory() as folder:
            report(sorted(arguments.lines), arguments.orders, arguments.repeats, Path(folder))


if __name__ == "__main__":
    main()

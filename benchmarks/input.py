"""From a file of synthetic line items to transactions, beside Polars reading and grouping it. Prints Markdown."""

import argparse
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.harness import alternate, hardware, print_row

PRODUCTS = 20_000
MEAN_BASKET = 10
SIZES = (1_000_000, 10_000_000)


def line_items(lines, order):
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
    return frame[rng.permutation(lines)] if order == "shuffled" else frame


def run_basketry(measurement, path):
    import basketry as bk

    with measurement.timing():
        tx = bk.read(path, transaction="receipt", item="product")
    measurement.facts = {"transactions": tx.total}


def run_polars(measurement, path):
    with measurement.timing():
        lines = pl.read_parquet(path) if path.suffix == ".parquet" else pl.read_csv(path, infer_schema=False)
        baskets = lines.group_by("receipt").agg("product")
    measurement.facts = {"transactions": baskets.height}


def compare(path, order, runs):
    results = []
    for lines in SIZES:
        getattr(line_items(lines, order), f"write_{path.suffix[1:]}")(path)
        ours, theirs = alternate(runs, ours=(run_basketry, path), theirs=(run_polars, path)).values()
        if ours.facts != theirs.facts:
            raise SystemExit(f"the answers differ on {path.name}")
        results.append([ours.seconds, theirs.seconds, ours.peak - ours.before, theirs.peak - theirs.before])
    small, large = results
    growth = [f"{after / before:.1f}" for before, after in zip(small, large, strict=True)]
    print_row(
        f"{path.suffix[1:]}, {order}",
        *(f"{seconds:.2f}" for seconds in large[:2]),
        f"**{large[0] / large[1]:.2f}**",
        *(f"{size / 1e6:.0f}" for size in large[2:]),
        " / ".join(growth[:2]),
        " / ".join(growth[2:]),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    runs = parser.parse_args().runs

    print(hardware(), end="\n\n")
    columns = ["basketry s", "Polars s", "ratio", "MB", "Polars MB", "growth of time", "growth of memory"]
    print_row(f"{SIZES[-1]:,} lines", *columns, header=True)
    with tempfile.TemporaryDirectory() as folder:
        for name in ("lines.parquet", "lines.csv"):
            for order in ("grouped", "shuffled"):
                compare(Path(folder) / name, order, runs)


if __name__ == "__main__":
    main()

"""The whole job at a shop's size, from a CSV file to a report, beside DuckDB counting the pairs. Prints Markdown."""

import argparse
import tempfile
import warnings
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import tomli_w

from benchmarks.harness import alternate, hardware, print_row
from benchmarks.quest import quest_lines

ROLES = {
    "transaction": "order_id",
    "item": "product_id",
    "customer": "user_id",
    "time": "day",
    "value": "price",
    "hierarchy": "aisle",
    "attributes": ["store"],
}
LOAD_LINES = "create table lines as select distinct order_id o, product_id p from read_csv($path)"
COUNT_PAIRS = """
with common as (select * from lines where p in (select p from lines group by p having count(*) >= 200))
select a.p, b.p, count(*) n from common a join common b on a.o = b.o and a.p < b.p group by all having n >= 200
"""


def write_shop(stem, orders):
    """Synthetic order lines: Quest baskets, with customers, stores, two years of days and prices dealt at random."""
    rng, lines = np.random.default_rng(0), quest_lines(orders)
    order, product = lines["basket"].to_numpy(), lines["item"].to_numpy()
    user = rng.integers(orders // 20, size=orders)[order]
    columns = {
        "order_id": order,
        "user_id": user,
        "day": np.datetime64(date(2024, 1, 1)) + rng.integers(730, size=orders)[order],
        "store": user % 25,
        "product_id": product,
        "price": rng.gamma(2, 2, product.max() + 1).round(2)[product],
        "aisle": product % 100,
    }
    frame = pl.DataFrame(columns)
    frame.write_csv(f"{stem}.csv")
    frame.write_parquet(f"{stem}.parquet")


def run_job(measurement, stem):
    import basketry as bk

    warnings.simplefilter("ignore", bk.BasketryWarning)
    with tempfile.TemporaryDirectory() as folder:
        config = {
            "version": 1,
            "data": {"path": f"{stem}.csv", **ROLES},
            "discover": {},
            "output": {"directory": "out"},
        }
        (path := Path(folder) / "analysis.toml").write_text(tomli_w.dumps(config))
        with measurement.timing():
            bk.run(path)
        assert (Path(folder) / "out/report.html").is_file()


def run_duckdb(measurement, stem):
    import duckdb

    with measurement.timing():
        duckdb.execute(LOAD_LINES, {"path": f"{stem}.csv"})
        duckdb.execute(COUNT_PAIRS).fetchall()


def run_read(measurement, path):
    import basketry as bk

    with measurement.timing():
        bk.read(path, **ROLES)


def run_polars(measurement, path):
    with measurement.timing():
        (pl.read_csv if path.endswith("csv") else pl.read_parquet)(path)


def run_analysis(measurement, stem, name, options):
    import basketry as bk

    tx = bk.read(f"{stem}.parquet", **ROLES)
    with measurement.timing():
        getattr(bk, name)(tx, **options)


def compare(stem, runs, min_count):
    thresholds = {"min_count": min_count, "min_confidence": 0.1}
    jobs = {
        "The whole job": ((run_job, stem), "DuckDB's count of pairs", (run_duckdb, stem)),
        "`read`, CSV": ((run_read, f"{stem}.csv"), "`pl.read_csv`", (run_polars, f"{stem}.csv")),
        "`read`, Parquet": ((run_read, f"{stem}.parquet"), "`pl.read_parquet`", (run_polars, f"{stem}.parquet")),
        "`discover_rules`": (
            (run_analysis, stem, "discover_rules", {}),
            "`mine_rules`",
            (run_analysis, stem, "mine_rules", thresholds),
        ),
    }
    print_row("work", "s", "peak GB", "beside", "its s", "its GB", header=True)
    for name, (work, other_name, other) in jobs.items():
        figures = [
            (f"{one.seconds:.1f}", f"{one.peak / 1e9:.1f}") for one in alternate(runs, ours=work, other=other).values()
        ]
        print_row(name, *figures[0], other_name, *figures[1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--orders", type=int, default=3_000_000)
    parser.add_argument("--min-count", type=int, default=500, help="for mine_rules, whose confidence is 0.1")
    parser.add_argument("--data", help="Use DATA.csv and DATA.parquet, which have the same columns, instead.")
    arguments = parser.parse_args()
    print(hardware(), end="\n\n")
    if arguments.data:
        compare(str(Path(arguments.data).absolute()), arguments.runs, arguments.min_count)
        return
    with tempfile.TemporaryDirectory() as folder:
        write_shop(f"{folder}/orders", arguments.orders)
        compare(f"{folder}/orders", arguments.runs, arguments.min_count)


if __name__ == "__main__":
    main()

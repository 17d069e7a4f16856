"""The whole job at a shop's size, from a CSV file to a report, beside DuckDB counting the pairs. Prints Markdown."""

import argparse
import os
import tempfile
import warnings
from contextlib import contextmanager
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
ANALYSES = [
    ("mine_rules", {"min_confidence": 0.1}),
    ("discover_rules", {}),
    ("discover_rules", {"per_item": 10}),
    ("compare", {"group": "store < 10"}),
    ("discover_sequences", {"within": "30d"}),
    ("mine_high_utility", {"top_k": 100, "min_size": 2}),
    ("Recommender", {}),
]
LOAD_LINES = "create table lines as select distinct order_id o, product_id p from read_csv($path)"
COUNT_PAIRS = """
with common as (select * from lines where p in (select p from lines group by p having count(*) >= 200))
select a.p, b.p, count(*) n from common a join common b on a.o = b.o and a.p < b.p group by all having n >= 200
"""


def shop_lines(orders):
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
    return pl.DataFrame(columns)


def write_copies(lines, folder):
    """The lines as Parquet and CSV, and with times of day; and those of a tenth of the customers, as JSON Lines too."""
    tenth = lines.filter(pl.col("user_id").hash() % 10 == 0)
    for frame, stem in ((lines, "all"), (tenth, "tenth")):
        frame.write_parquet(folder / f"{stem}.parquet")
        frame.write_csv(folder / f"{stem}.csv")
    tenth.write_ndjson(folder / "tenth.jsonl")
    time = pl.col("day").cast(pl.Datetime) + pl.duration(seconds=pl.col("order_id").hash() % 86_400)
    lines.with_columns(time).write_csv(folder / "timed.csv", datetime_format="%Y-%m-%dT%H:%M:%S")


def run_job(measurement, path):
    import basketry as bk

    warnings.simplefilter("ignore", bk.BasketryWarning)
    with tempfile.TemporaryDirectory() as folder:
        config = {"version": 1, "data": {"path": str(path), **ROLES}, "discover": {}, "output": {"directory": "out"}}
        (config_path := Path(folder) / "analysis.toml").write_text(tomli_w.dumps(config))
        with measurement.timing():
            bk.run(config_path)
        assert (Path(folder) / "out/report.html").is_file()


def run_duckdb(measurement, path):
    import duckdb

    with measurement.timing():
        duckdb.execute(LOAD_LINES, {"path": str(path)})
        duckdb.execute(COUNT_PAIRS).fetchall()


def run_read(measurement, path):
    import basketry as bk

    with measurement.timing():
        bk.read(path, **ROLES)


def run_polars(measurement, path):
    readers = {".csv": pl.read_csv, ".parquet": pl.read_parquet, ".jsonl": pl.read_ndjson}
    options = {"try_parse_dates": True} if path.stem == "timed" else {}
    with measurement.timing():
        readers[path.suffix](path, **options)


def run_analysis(measurement, path, name, options):
    import basketry as bk

    warnings.simplefilter("ignore", bk.BasketryWarning)
    tx = bk.read(path, **ROLES)
    with measurement.timing():
        getattr(bk, name)(tx, **options)


def from_files(folder, runs):
    jobs = [
        ("The whole job", "all.csv", run_job, "DuckDB's count of pairs", run_duckdb),
        ("`read`, CSV", "all.csv", run_read, "`pl.read_csv`", run_polars),
        ("`read`, CSV with ISO times", "timed.csv", run_read, "The same, parsing them", run_polars),
        ("`read`, Parquet", "all.parquet", run_read, "`pl.read_parquet`", run_polars),
        ("`read`, JSON Lines, a tenth", "tenth.jsonl", run_read, "`pl.read_ndjson`", run_polars),
    ]
    print_row("work", "s", "peak GB", "beside", "its s", "its GB", header=True)
    for name, file, work, other_name, other in jobs:
        both = alternate(runs, ours=(work, folder / file), other=(other, folder / file))
        ours, theirs = [(f"{one.seconds:.2f}", f"{one.peak / 1e9:.1f}") for one in both.values()]
        print_row(name, *ours, other_name, *theirs)


def calls(folder, runs, min_count, *, with_scaling):
    """Each call beside the first. With scaling, reading too, and a tenth of the data gets a tenth of the count."""
    stages = {}
    for name, options in ANALYSES:
        counts = [{"min_count": count} if name == "mine_rules" else {} for count in (min_count, min_count // 10)]
        text = ", ".join(f"{key}={value!r}" for key, value in (counts[0] | options).items())
        stages[f"`{name}({text})`"] = [
            (run_analysis, folder / f"{stem}.parquet", name, count | options)
            for stem, count in zip(("all", "tenth"), counts, strict=True)
        ]
    for kind in ("csv", "parquet") if with_scaling else ():
        stages[f"`read`, {kind}"] = [(run_read, folder / f"{stem}.{kind}") for stem in ("all", "tenth")]

    def seconds(stage):
        return alternate(runs, ours=stage)["ours"].seconds

    print()
    print_row("call", "s", "× `mine_rules`", *(["× a tenth", "thread gain"] if with_scaling else []), header=True)
    floor = None
    for name, (whole, tenth) in stages.items():
        usual = seconds(whole)
        floor = floor or usual
        cells = [name, f"{usual:.2f}", f"{usual / floor:.1f}"]
        if with_scaling:
            with one_core():
                alone = seconds(whole)
            cells += [f"{usual / seconds(tenth):.1f}", f"{alone / usual:.2f}"]
        print_row(*cells)


@contextmanager
def one_core():
    """Processes that start within the block have one core, for Polars too."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--orders", type=int, default=3_000_000)
    parser.add_argument("--min-count", type=int, default=500, help="for mine_rules, whose confidence is 0.1")
    parser.add_argument("--data", help="Use this Parquet file, which has the same columns, instead.")
    parser.add_argument("--parts", nargs="+", choices=["files", "calls"], default=["files", "calls"])
    parser.add_argument("--scaling", action="store_true", help="Also time a tenth of the data, and one core.")
    arguments = parser.parse_args()
    print(hardware(), end="\n\n")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        lines = pl.read_parquet(arguments.data) if arguments.data else shop_lines(arguments.orders)
        write_copies(lines, folder)
        del lines
        if "files" in arguments.parts:
            from_files(folder, arguments.runs)
        if "calls" in arguments.parts:
            calls(folder, arguments.runs, arguments.min_count, with_scaling=arguments.scaling)


if __name__ == "__main__":
    main()

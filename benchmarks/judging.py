"""Judging the 241,246 retail rules, beside the time that pyfim takes to mine them. Prints Markdown."""

import argparse
from importlib.metadata import version

import polars as pl

from benchmarks.harness import alternate, hardware, print_row
from benchmarks.workloads import as_series, mine, run_pyfim, workloads


def judge(measurement, workload, job, threads):
    """The rules and the encoded transactions are given; each job starts from the rules' labels."""
    baskets = as_series(workload.dataset)
    import basketry as bk

    tx = bk.Transactions.from_baskets(baskets)
    rules = mine(bk, tx, workload)
    if rules.height != workload.sums[0]:
        raise SystemExit(f"mined {rules.height:,} rules on {workload}")
    catalogue = bk.list_measures().filter(pl.col("of") == "rules", ~pl.col("needs_data"))
    prune_redundant = bk.prune_redundant
    with measurement.timing():
        if job == "all table measures":
            result = bk.score(rules, catalogue["name"], threads=threads)
        elif job == "productivity_p":
            result = bk.score(rules, job, tx, threads=threads)
        else:
            result = prune_redundant(rules, tx, threads=threads)
    measurement.facts = {"shape": result.shape}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--threads", type=int, help="for basketry; by default all cores")
    options = parser.parse_args()

    workload = next(one for one in workloads() if one.name == "retail rules")
    jobs = ["all table measures", "productivity_p", "prune_redundant"]
    results = alternate(
        options.runs,
        **{job: (judge, workload, job, options.threads) for job in jobs},
        **{algorithm: (run_pyfim, workload, algorithm) for algorithm in ["fpgrowth", "eclat"]},
    )
    pyfim = min(results["fpgrowth"].seconds, results["eclat"].seconds)
    print(hardware(), *(f"{name} {version(name)}" for name in ["polars", "pyfim"]), sep="; ", end="\n\n")
    print_row("job", "rows", "columns", "s", "share of pyfim's time", header=True)
    print_row("pyfim mines the rules", f"{workload.sums[0]:,}", "", f"{pyfim:.3f}", "")
    for job in jobs:
        (rows, columns), seconds = results[job].facts["shape"], results[job].seconds
        print_row(job, f"{rows:,}", columns, f"{seconds:.3f}", f"**{seconds / pyfim:.2f}**")


if __name__ == "__main__":
    main()

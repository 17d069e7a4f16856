"""100,000 baskets against 100,000 rules, beside the time that pyfim takes to mine the retail rules 10 times."""

import argparse

import polars as pl

from benchmarks.harness import alternate, hardware, print_row
from benchmarks.workloads import as_series, mine, run_pyfim, workloads

SIZE = 100_000
MININGS = 10
CHOICES = {
    "random": lambda rules: rules.sample(SIZE, shuffle=True, seed=0),
    # These match the most baskets.
    "most frequent": lambda rules: rules.sort("count", descending=True, maintain_order=True).head(SIZE),
}


def run_recommend(measurement, workload, choice, threads):
    """Some of the workload's rules that can recommend, and baskets drawn from its data. Items are strings."""
    history = as_series(workload.dataset).list.eval(pl.lit("product number ") + pl.element().cast(pl.String))
    import basketry as bk

    rules = CHOICES[choice](mine(bk, history, workload).filter(pl.col("lift") > 1))
    baskets = history.sample(SIZE, with_replacement=True, seed=0)
    with measurement.timing():
        offers = bk.recommend(rules, baskets, threads=threads)
    measurement.facts = {"rows": offers.height}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    runs = parser.parse_args().runs
    retail = next(one for one in workloads() if one.name == "retail rules")
    cases = {
        f"{choice}, {'1 thread' if threads else 'all cores'}": (run_recommend, retail, choice, threads)
        for choice in CHOICES
        for threads in (None, 1)
    }
    peers = {algorithm: (run_pyfim, retail, algorithm) for algorithm in ("eclat", "fpgrowth")}
    results = alternate(runs, **cases, **peers)
    budget = MININGS * min(results[algorithm].seconds for algorithm in peers)
    print(f"{hardware()}\n\npyfim's faster algorithm mines the retail rules {MININGS} times in {budget:.2f} s.\n")
    print_row("rules", "recommendations", "seconds", "share of pyfim's time", header=True)
    for name in cases:
        one = results[name]
        print_row(name, f"{one.facts['rows']:,}", f"{one.seconds:.3f}", f"{one.seconds / budget:.1%}")
    raise SystemExit(any(results[name].seconds > budget for name in cases))


if __name__ == "__main__":
    main()

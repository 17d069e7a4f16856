"""`discover_rules` on each data set for each ranking, and beside kingfisher-bnb. Prints Markdown."""

import argparse
import gc
from importlib.metadata import version

from benchmarks.harness import alternate, hardware, measure, print_row
from benchmarks.workloads import SHARED, as_lists, as_series

RANKINGS = ("leverage", "lift", "confidence", "fisher_p")
PEER_CAP = 120


def run_basketry(measurement, dataset, rank_by):
    baskets = as_series(dataset)
    import basketry as bk

    with measurement.timing():
        bk.discover_rules(baskets, rank_by=rank_by)


def run_kingfisher(measurement, dataset):
    from kingfisher_bnb import find_rules_from_data

    baskets = as_lists(dataset)
    gc.disable()
    with measurement.timing():
        # Its length includes the consequent. Type 1 is positive rules, and measure 1 is Fisher's p.
        find_rules_from_data(data=baskets, k=max(map(max, baskets)), q=100, l_max=5, t_type=1, measure_type=1)


def run_target(measurement, consequent):
    import basketry as bk

    tx = bk.read(SHARED / "data/files/mushrooms.csv", layout="table")
    with measurement.timing():
        rules = bk.mine_rules(tx, min_count=100, max_antecedent_size=5, max_consequent_size=1, consequent=consequent)
    measurement.facts = {"rules": rules.height}


def rankings(dataset, runs):
    results = alternate(runs, **{ranking: (run_basketry, dataset, ranking) for ranking in RANKINGS})
    peak = max(one.peak - one.idle for one in results.values())
    print_row(dataset, *(f"{one.seconds:.2f}" for one in results.values()), f"{peak / 1e6:.0f}")


def beside_kingfisher(dataset, runs):
    ours = alternate(runs, ours=(run_basketry, dataset, "fisher_p"))["ours"].seconds
    theirs = measure(run_kingfisher, dataset, cap=PEER_CAP)
    over, seconds = ("", theirs.seconds) if theirs else ("over ", PEER_CAP)
    print_row(dataset, f"{ours:.3f}", f"{over}{seconds:.1f}", f"**{over}{seconds / ours:.0f}**")


def one_target(runs):
    jobs = {"any": (run_target, None), "habitat=w": (run_target, "habitat=w")}
    for consequent, one in alternate(runs, **jobs).items():
        print_row(consequent, f"{one.facts['rules']:,}", f"{one.seconds:.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    runs = parser.parse_args().runs

    print(hardware(), f"kingfisher-bnb {version('kingfisher-bnb')}", sep="; ", end="\n\n")
    print_row("data", *(f"{ranking} s" for ranking in RANKINGS), "most MB", header=True)
    for path in sorted((SHARED / "data/fimi").iterdir(), key=lambda path: path.name.lower()):
        rankings(path.name.partition(".")[0], runs)
    print()
    print_row("data", "basketry s", "kingfisher s", "× kingfisher", header=True)
    for dataset in ("groceries", "mushroom", "chess"):
        beside_kingfisher(dataset, runs)
    print()
    print_row("mine_rules on the mushroom table: consequent", "rules", "s", header=True)
    one_target(runs)


if __name__ == "__main__":
    main()

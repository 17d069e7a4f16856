"""Large results beside pyfim, and beside mlxtend and rusket if asked. Prints Markdown."""

import argparse
from dataclasses import replace
from importlib.metadata import version
from statistics import geometric_mean

from benchmarks.harness import hardware, measure, print_row
from benchmarks.race import Contender, race
from benchmarks.workloads import (
    ALL_RULES,
    FREE,
    HELD_OUT,
    run_basketry,
    run_mlxtend,
    run_pyfim,
    run_rusket,
    split_pyfim_itemsets,
    workloads,
)

# These run only once, and for at most this many seconds.
SLOW_PEERS, PEER_CAP = ("rusket", "mlxtend"), 30
GROUPS = {"tuned": workloads, "free": lambda: FREE, "all-rules": lambda: ALL_RULES, "held-out": lambda: HELD_OUT}


def contenders(workload, options):
    """The contender for each column of the table."""
    from basketry import _core

    ours = Contender([(run_basketry, workload)], workload.sums)
    if workload.task == "all rules":
        # pyfim makes only the rules with one consequent, so the right answer has to come from elsewhere.
        ours.sums = measure(split_pyfim_itemsets, workload).facts["sums"]
    columns = {
        "basketry": ours,
        "pyfim": Contender([(run_pyfim, workload, "fpgrowth"), (run_pyfim, workload, "eclat")], workload.sums),
        "one thread": replace(ours, ways=[(run_basketry, workload, 1)]),
    }
    if _core.kernels()[-1] == "avx512":
        columns["avx2"] = replace(ours, environment={"BASKETRY_KERNEL": "avx2"})
    if options.portable:
        columns["portable"] = replace(ours, environment={"BASKETRY_KERNEL": "portable"})
    if workload.is_sparse:
        columns["strings"] = replace(ours, ways=[(run_basketry, workload, None, "strings")])
    if options.peers and workload.task == "frequent":
        ways = [(run_rusket, workload, "fpgrowth"), (run_rusket, workload, "eclat")]
        columns["rusket"] = Contender(ways, workload.sums, cap=PEER_CAP)
    if options.peers and workload.task in ("frequent", "maximal"):
        columns["mlxtend"] = Contender([(run_mlxtend, workload)], workload.sums, cap=PEER_CAP)
    return columns


def speed_up(result, column):
    return result["pyfim"].seconds / result[column].seconds


def memory_share(ours):
    """Peak memory over an idle interpreter, as a share of 1.5 × (input + result) + 100 MB."""
    return (ours.peak - ours.idle) / (1.5 * ours.facts["bytes"] + 100e6)


def report(workload, result, peers):
    ours, theirs = result["basketry"], result["pyfim"]
    rows, their_rows = ours.facts["sums"][0], theirs.facts["sums"][0]
    print_row(
        workload.name,
        f"{rows:,}" if rows == their_rows else f"{rows:,} (pyfim {their_rows:,})",
        f"{ours.seconds:.3f}",
        f"{theirs.seconds:.3f}",
        f"**{speed_up(result, 'basketry'):.1f}**",
        f"{speed_up(result, 'one thread'):.1f}",
        f"{result['one thread'].facts['warm'] / ours.facts['warm']:.2f}",
        f"{result['strings'].seconds / ours.seconds:.1f}" if "strings" in result else "",
        f"{(ours.peak - ours.idle) / 1e6:.0f}",
        f"{(theirs.peak - theirs.idle) / 1e6:.0f}",
        *(
            "" if peer not in result else f"{result[peer].seconds:.2f}" if result[peer] else "no result"
            for peer in peers
        ),
    )


def run_group(title, chosen, options):
    """Print the table of some workloads."""
    peers = SLOW_PEERS if options.peers else []
    columns = [
        "rows",
        "basketry s",
        "pyfim s",
        "× pyfim",
        "× on 1 thread",
        "thread gain",
        "strings cost",
        "MB",
        "pyfim MB",
    ]
    print()
    print_row(f"workload, {title}", *columns, *(f"{peer} s" for peer in peers), header=True)
    results = {}
    for workload in chosen:
        results[workload] = race(contenders(workload, options), options.runs)
        report(workload, results[workload], peers)

    print()
    for column in ("basketry", "one thread", "avx2", "portable"):
        if ratios := [speed_up(result, column) for result in results.values() if column in result]:
            print(f"{column}: {geometric_mean(ratios):.2f} × pyfim by geometric mean, {min(ratios):.2f} at the least")
    print(
        f"memory: at most {max(memory_share(result['basketry']) for result in results.values()):.0%} of 1.5 × (input + "
        "result) + 100 MB"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--group", choices=GROUPS, action="append", help="run this group of workloads; by default all")
    parser.add_argument("--only", default="", help="run the workloads whose name has this text")
    parser.add_argument("--peers", action="store_true", help=f"also mlxtend and rusket, for at most {PEER_CAP} s each")
    parser.add_argument("--portable", action="store_true", help="also basketry without SIMD")
    options = parser.parse_args()

    packages = ["polars", "pyfim", *(SLOW_PEERS if options.peers else [])]
    print(hardware(), *(f"{name} {version(name)}" for name in packages), sep="; ")
    for group in options.group or GROUPS:
        if chosen := [workload for workload in GROUPS[group]() if options.only in workload.name]:
            run_group(group, chosen, options)


if __name__ == "__main__":
    main()

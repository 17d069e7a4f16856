"""The 22 workloads beside pyfim, and beside mlxtend and rusket if asked. Prints Markdown."""

import argparse
import math
from importlib.metadata import version
from statistics import geometric_mean

from benchmarks.harness import hardware, measure, median, print_row
from benchmarks.workloads import run_basketry, run_mlxtend, run_pyfim, run_rusket, workloads

# A peer's algorithm that is this many times slower than its other one is not run again.
OUT_OF_THE_RACE = 1.5
# These run only once, and for at most this many seconds.
SLOW_PEERS, PEER_CAP = ("rusket", "mlxtend"), 30


def contenders(workload, options):
    """For each column of the table, the ways to run it, of which the fastest counts."""
    from basketry import _core

    ways = {
        "basketry": [(run_basketry, workload)],
        "pyfim": [(run_pyfim, workload, "fpgrowth"), (run_pyfim, workload, "eclat")],
        "one thread": [(run_basketry, workload, 1)],
    }
    if _core.kernels()[-1] == "avx512":
        ways["avx2"] = ways["basketry"]
    if options.portable:
        ways["portable"] = ways["basketry"]
    if workload.is_sparse:
        ways["strings"] = [(run_basketry, workload, None, "strings")]
    if options.peers and workload.task == "frequent":
        ways["rusket"] = [(run_rusket, workload, "fpgrowth"), (run_rusket, workload, "eclat")]
    if options.peers and workload.task in ("frequent", "maximal"):
        ways["mlxtend"] = [(run_mlxtend, workload)]
    return ways


def race(workload, options):
    """The median measurement for each column; None for a peer that did not finish."""
    runs = {name: {way: [] for way in ways} for name, ways in contenders(workload, options).items()}
    for run in range(options.runs):
        for name, ways in runs.items():
            if name in SLOW_PEERS and run > 0:
                continue
            environment = {"BASKETRY_KERNEL": name} if name in ("avx2", "portable") else {}
            best = math.inf
            for way, results in ways.items():
                cap = PEER_CAP if name in SLOW_PEERS else 0
                results.append(
                    measure(*way, cap=cap if best == math.inf else math.ceil(2 * best), environment=environment)
                )
                if results[-1] is not None:
                    if results[-1].facts["sums"] != workload.sums:
                        raise SystemExit(f"{name} got {results[-1].facts['sums']} on {workload}")
                    best = min(best, results[-1].seconds)
            runs[name] = {
                way: results
                for way, results in ways.items()
                if results[-1] and results[-1].seconds <= OUT_OF_THE_RACE * best
            }
    return {
        name: min(map(median, ways.values()), key=lambda one: one.seconds, default=None) for name, ways in runs.items()
    }


def speed_up(result, column):
    return result["pyfim"].seconds / result[column].seconds


def memory_share(ours):
    """Peak memory over an idle interpreter, as a share of 1.5 × (input + result) + 100 MB."""
    return (ours.peak - ours.idle) / (1.5 * ours.facts["bytes"] + 100e6)


def report(workload, result, peers):
    ours, theirs = result["basketry"], result["pyfim"]
    print_row(
        workload.name,
        f"{workload.sums[0]:,}",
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


def draw(results, path):
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(figsize=(8, 7.5), layout="constrained")
    for column, label, offset, colour in [
        ("basketry", "all cores", -0.2, "#1f6f8b"),
        ("one thread", "one thread", 0.2, "#a9c9d6"),
    ]:
        ratios = [speed_up(result, column) for result in results.values()]
        bars = axes.barh([row + offset for row in range(len(results))], ratios, 0.4, label=label, color=colour)
        axes.bar_label(bars, fmt="%.1f", padding=2, fontsize=7)
    axes.axvline(1, color="#b23a48", linewidth=1, label="pyfim")
    axes.set_yticks(range(len(results)), [workload.name for workload in results], fontsize=9)
    axes.set(xlabel="times as fast as pyfim", ylim=(len(results) - 0.4, -0.6))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", default="", help="run the workloads whose name has this text")
    parser.add_argument("--peers", action="store_true", help=f"also mlxtend and rusket, for at most {PEER_CAP} s each")
    parser.add_argument("--portable", action="store_true", help="also basketry without SIMD")
    parser.add_argument("--chart", help="write a chart to this file")
    options = parser.parse_args()

    peers = SLOW_PEERS if options.peers else []
    print(hardware(), *(f"{name} {version(name)}" for name in ["polars", "pyfim", *peers]), sep="; ", end="\n\n")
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
    print_row("workload", *columns, *(f"{peer} s" for peer in peers), header=True)
    results = {}
    for workload in filter(lambda workload: options.only in workload.name, workloads()):
        results[workload] = race(workload, options)
        report(workload, results[workload], peers)

    print()
    for column in ("basketry", "one thread", "avx2", "portable"):
        if ratios := [speed_up(result, column) for result in results.values() if column in result]:
            print(f"{column}: {geometric_mean(ratios):.2f} × pyfim by geometric mean, {min(ratios):.2f} at the least")
    print(
        f"memory: at most {max(memory_share(result['basketry']) for result in results.values()):.0%} of 1.5 × (input + "
        "result) + 100 MB"
    )
    if options.chart:
        draw(results, options.chart)


if __name__ == "__main__":
    main()

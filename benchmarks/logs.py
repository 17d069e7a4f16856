"""Next steps and funnels beside retentioneering, from a loaded frame; and every question about a log as it grows.

The log is retentioneering's sample shop, repeated under new session ids. The peer needs an environment of its own:
`python -m venv peer && peer/bin/pip install retentioneering pyarrow`, and then `--peer peer/bin/python`.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import basketry as bk
import polars as pl

from benchmarks.harness import hardware, print_row
from benchmarks.workloads import SHARED

STEPS = ["product_view", "add_to_cart", "cart", "purchase"]
QUESTIONS = {
    "next_steps": bk.next_steps,
    "funnel": partial(bk.funnel, steps=STEPS),
    "paths": partial(bk.mine_sequences, consecutive=True, merge_repeats=True, min_size=3, top_k=50),
    "discover_precursors": partial(bk.discover_precursors, outcome="purchase"),
}
PEER = Path(__file__).with_name("retentioneering_peer.py")


def log_of(events):
    """With no two events of a session at one time, since the peer gives those the order of their rows."""
    sample = pl.read_csv(SHARED / "data/logs/ecom.csv.gz", try_parse_dates=True)
    sample = sample.select("session_id", "event", "timestamp").unique(["session_id", "timestamp"], maintain_order=True)
    copies = range(round(events / sample.height))
    return pl.concat([sample.with_columns(pl.col("session_id") + f"-{copy}") for copy in copies], rechunk=True)


def timed(call, *arguments):
    start = time.perf_counter()
    result = call(*arguments)
    return result, time.perf_counter() - start


def loaded(frame):
    return bk.Transactions.from_long(frame, customer="session_id", time="timestamp", item="event")


def ours(frame):
    """The answers and the seconds, as the peer gives them. Each question is the first on its data."""
    tx, load = timed(loaded, frame)
    steps, of_steps = timed(QUESTIONS["next_steps"], tx)
    funnel, of_funnel = timed(QUESTIONS["funnel"], loaded(frame))
    pairs = sorted([*a, *b, count] for a, b, count in steps["antecedent", "consequent", "count"].rows() if a and b)
    return [pairs, funnel["customers"].to_list()], {"load": load, "next_steps": of_steps, "funnel": of_funnel}


def race(python, runs):
    frame, rounds = log_of(1_000_000), []
    with tempfile.TemporaryDirectory() as folder:
        frame.write_parquet(path := Path(folder) / "log.parquet")
        # Its telemetry must be off before it is imported, and it keeps an id in the home folder.
        environment = {"PATH": os.environ["PATH"], "HOME": folder, "RETENTIONEERING_NO_TRACK": "1"}
        ours(frame)
        for _ in range(runs):
            done = subprocess.run(
                [python, "-I", PEER, path, *STEPS], env=environment, stdout=subprocess.PIPE, check=True
            )
            (expected, theirs), (answers, own) = json.loads(done.stdout), ours(frame)
            assert answers == expected
            rounds.append((own, theirs))
    print_row(f"{frame.height:,} events, ms", "basketry", "retentioneering", "×", header=True)
    for parts in (["load", "next_steps"], ["load", "funnel"], ["load"], ["next_steps"], ["funnel"]):
        own, theirs = (
            statistics.median(sum(one[part] for part in parts) for one in side) for side in zip(*rounds, strict=True)
        )
        print_row(" and ".join(parts), f"{1000 * own:,.0f}", f"{1000 * theirs:,.0f}", f"{theirs / own:.1f}")


def growth(millions, runs):
    print_row("ns for each event", "from_long", *QUESTIONS, header=True)
    for size in millions:
        frame, seconds = log_of(size * 10**6), []
        for _ in range(runs if size < 10 else 1):
            tx, load = timed(loaded, frame)
            seconds.append([load, *(timed(question, tx)[1] for question in QUESTIONS.values())])
        medians = map(statistics.median, zip(*seconds, strict=True))
        print_row(f"{frame.height:,} events", *(f"{1e9 * one / frame.height:,.0f}" for one in medians))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", help="the Python that has retentioneering")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--millions", type=int, nargs="*", default=[1, 3, 10, 30])
    chosen = parser.parse_args()
    warnings.simplefilter("ignore", bk.BasketryWarning)
    print(hardware(), end="\n\n")
    if chosen.peer:
        race(chosen.peer, chosen.runs)
        print()
    growth(chosen.millions, chosen.runs)


if __name__ == "__main__":
    main()

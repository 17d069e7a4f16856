"""Racing tools on one workload: in turns, each run in a fresh process, and only with the right answer."""

import math
from dataclasses import dataclass, field

from benchmarks.harness import measure, median

# A way that is this many times slower than the contender's best is not run again.
OUT_OF_THE_RACE = 1.5


@dataclass
class Contender:
    ways: list[tuple]
    """Each a function and its arguments, for `measure`. The fastest counts."""
    sums: tuple[int, int, int] | None = None
    """What it must find. By default whatever the first of the other such contenders did."""
    environment: dict[str, str] = field(default_factory=dict)
    cap: int = 0
    """If set, it runs only once, and for at most this many seconds."""


def race(contenders, runs):
    """The median measurement of each contender; None for one that did not finish."""
    results = {name: {way: [] for way in contender.ways} for name, contender in contenders.items()}
    agreed = None
    for run in range(runs):
        for name, contender in contenders.items():
            if contender.cap and run > 0:
                continue
            best = math.inf
            for way, measurements in results[name].items():
                cap = contender.cap if best == math.inf else math.ceil(2 * best)
                measurements.append(last := measure(*way, cap=cap, environment=contender.environment))
                if last is None:
                    continue
                if contender.sums is None:
                    agreed = agreed or last.facts["sums"]
                if last.facts["sums"] != (expected := contender.sums or agreed):
                    raise SystemExit(f"{name} got {last.facts['sums']} in place of {expected} on {way[1]}")
                best = min(best, last.seconds)
            results[name] = {
                way: measurements
                for way, measurements in results[name].items()
                if measurements[-1] and measurements[-1].seconds <= OUT_OF_THE_RACE * best
            }
    return {
        name: min(map(median, ways.values()), key=lambda one: one.seconds, default=None)
        for name, ways in results.items()
    }

"""Timing one piece of work in a fresh process, with its peak memory. Linux only."""

import multiprocessing
import os
import platform
import re
import signal
import statistics
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import polars  # noqa: F401  (memory is measured over an idle interpreter that has it)


@dataclass
class Measurement:
    seconds: float = 0.0
    idle: int = 0
    """Resident bytes of the interpreter before the input was loaded."""
    before: int = 0
    """The same with the input loaded."""
    peak: int = 0
    facts: dict = field(default_factory=dict)
    cap: int = 0

    @contextmanager
    def timing(self):
        """Time the block. The process ends if that takes more than `cap` seconds."""
        Path("/proc/self/clear_refs").write_text("5")
        self.before = _status("VmRSS")
        signal.alarm(self.cap)
        start = time.perf_counter()
        yield
        self.seconds = time.perf_counter() - start
        signal.alarm(0)
        self.peak = _status("VmHWM")


def _status(name):
    return 1024 * int(re.search(rf"{name}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def _child(work, arguments, cap, environment, pipe):
    os.environ.update(environment)
    measurement = Measurement(idle=_status("VmRSS"), cap=cap)
    with suppress(MemoryError):
        work(measurement, *arguments)
        pipe.send(measurement)
    # Freeing a peer's millions of objects would take longer than the run.
    os._exit(0)


def measure(work, *arguments, cap=0, environment=()):
    """Run `work(measurement, *arguments)` in a new process. None if it passes the cap or runs out of memory."""
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_child, args=(work, arguments, cap, dict(environment), sender))
    process.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        process.join()
        if process.exitcode > 0:
            raise RuntimeError(f"{work.__name__}{arguments} failed") from None
        return None
    finally:
        process.join()


def median(measurements):
    """The measurement with the median time; None if any run did not finish."""
    if not measurements or None in measurements:
        return None
    middle = statistics.median_high(one.seconds for one in measurements)
    return next(one for one in measurements if one.seconds == middle)


def alternate(runs, **contenders):
    """The median of each `(work, *arguments)`, taking turns so that all meet the same machine."""
    rounds = [{name: measure(*contender) for name, contender in contenders.items()} for _ in range(runs)]
    return {name: median([one[name] for one in rounds]) for name in contenders}


def print_row(*cells, header=False):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    if header:
        print("|---|" + "--:|" * (len(cells) - 1))


def hardware():
    from basketry import _core

    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cpu = model[1] if model else platform.machine()
    return f"{cpu}, {_core.available_cores()} cores, kernel {_core.kernels()[-1]}, Python {platform.python_version()}"

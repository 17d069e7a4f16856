"""The limits that a caller sets, and the object that enforces them during one run."""

import inspect
import math
import re
import time
from collections.abc import Callable
from contextvars import ContextVar, Token
from functools import wraps
from numbers import Real
from typing import TYPE_CHECKING, Any, ParamSpec, Self, TypedDict, TypeVar, Unpack

import polars as pl

from basketry import _core
from basketry.control import machine
from basketry.control.arguments import unknown_argument, whole_number
from basketry.control.fork import guarded
from basketry.control.signatures import checks_of, with_shared_help
from basketry.errors import InputError, LimitError
from basketry.hints import Arguments, Name

if TYPE_CHECKING:
    from basketry.control.progress import Bar

P = ParamSpec("P")
R = TypeVar("R")
_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.1
_MAX_THREADS = 1024
# Their ids, the lists that are counted for them, and an index or a sorted copy.
_WORKING_COPIES = 3
# How long after its timeout a call may go on trying settings to suggest.
_ADVICE_SECONDS = 0.25


class Resources(TypedDict, total=False):
    """All of the `Limits` except `timeout`."""

    max_memory: int | str | None
    threads: int | None
    progress: bool | None


class Limits(Resources, total=False):
    """The keyword arguments that every long-running function accepts.

    Attributes:
        max_memory: The memory limit, in bytes or as a string such as `"2GB"`. By default half of the memory
            available to the process.
        timeout: The time limit in seconds. By default there is none.
        threads: The number of threads. By default one for each core available to the process.
        progress: Whether to show a progress bar, in a terminal or a notebook, for runs longer than a second.
    """

    timeout: float | None


class Control:
    """The limits of one run. Miners and generators receive one, and call `check` periodically.

    A run has one deadline and one memory budget for all its steps. A `with Control()` block inside another is such a
    step: it has what the outer one has left, or less if it asks for less.
    """

    def __init__(self, **limits: Unpack[Limits]) -> None:
        if unknown := sorted(limits.keys() - Limits.__optional_keys__):
            raise unknown_argument(unknown[0], Limits.__optional_keys__)
        max_memory, timeout, threads = limits.get("max_memory"), limits.get("timeout"), limits.get("threads")
        self.max_memory = machine.usable_memory() // 2 if max_memory is None else _byte_size(max_memory)
        self.timeout = math.inf if timeout is None else _seconds(timeout)
        self.threads = machine.cores() if threads is None else whole_number("threads", threads)
        if self.threads > _MAX_THREADS:
            raise InputError(f"threads can be at most {_MAX_THREADS}; got {threads}.")
        self.memory = _core.Memory()
        self._limits = limits
        self._held: list[_core.HeldMemory] = []
        self._outer: Control | None = None
        self._entries: list[Token[Control | None]] = []
        self._started = time.monotonic()
        self._next_redraw = math.inf
        self._bar: Bar | None = None

    @staticmethod
    def current() -> "Control":
        """Return the `Control` of the `with` block that is under way, or else one with the default limits."""
        return _running.get() or Control()

    def __enter__(self) -> Self:
        """Join the run that is under way, if there is one. Otherwise allow a progress bar until the block ends."""
        if not self._entries:
            self._outer = _running.get()
            if self._outer is not None:
                self._join(self._outer)
                self.check()
            elif self._limits.get("progress") is not False:
                self._next_redraw = self._started + _QUIET_SECONDS
        self._entries.append(_running.set(self))
        return self

    def _join(self, outer: "Control") -> None:
        if self._limits.get("max_memory") is None or self.max_memory >= outer.memory_left:
            self.max_memory, self.memory = outer.max_memory, outer.memory
        if self.seconds_left >= outer.seconds_left:
            self.timeout, self._started = outer.timeout, outer._started
        if self._limits.get("threads") is None:
            self.threads = outer.threads

    def __exit__(self, *_: object) -> None:
        _running.reset(self._entries.pop())
        if self._entries:
            return
        self._held.clear()
        if self._bar is not None:
            self._bar.close()

    @property
    def seconds_left(self) -> float:
        """The time until `timeout`; infinite if there is none."""
        return self.timeout - self.seconds_spent

    @property
    def seconds_spent(self) -> float:
        """The time since the run began."""
        return time.monotonic() - self._started

    @property
    def memory_left(self) -> int:
        """The bytes of `max_memory` that earlier steps do not still hold."""
        return max(self.max_memory - self.memory.in_use, 0)

    def brief(self, seconds: float) -> "Control":
        """Return a `Control` for a trial of at most `seconds`, with the memory that is left and no progress bar."""
        seconds = min(seconds, self.seconds_left + _ADVICE_SECONDS)
        return Control(max_memory=max(self.memory_left, 1), threads=self.threads, timeout=max(seconds, 1e-9))

    def for_worker(self) -> "Control":
        """Return a `Control` for one of several Python threads: the same deadline and budget, and no progress bar."""
        worker = Control(threads=1)
        worker._join(self)
        return worker

    def check(self, done: int = 0, steps: int = 0) -> None:
        """Raise `LimitError` if the time is up, and report `done` of `steps` to the progress bar."""
        now = time.monotonic()
        if now - self._started > self.timeout:
            raise LimitError("The run exceeded {} s.", Arguments(timeout=self.timeout))
        if self._outer is not None:
            self._outer.check(done, steps)
        elif now >= self._next_redraw:
            from basketry.control.progress import Bar

            self._bar = self._bar or Bar(self._started)
            self._bar.show(done, steps)
            self._next_redraw = now + _REDRAW_SECONDS

    def require(self, size: float, rows: float | None = None) -> None:
        """Raise `LimitError` unless `size` more bytes fit in `max_memory`. `rows` is the result's length, if known."""
        if size > self.memory_left:
            raise self.memory_error(size + self.memory.in_use, rows)

    def require_for(self, *patterns: pl.DataFrame | pl.Series) -> None:
        """Like `require`, for looking up, counting or sorting patterns that were given."""
        self.require(_WORKING_COPIES * sum(one.estimated_size() for one in patterns))

    def hold(self, size: float) -> None:
        """Like `require`, for bytes that then stay in use until the `with` block ends."""
        self.require(size)
        self._held.append(self.memory.hold(int(size)))

    def memory_error(self, size: float, rows: float | None = None) -> LimitError:
        """The error for a run that needs at least `size` bytes."""
        what = "The run needs" if rows is None else f"The result has at least {approximately(rows)} rows and needs"
        return LimitError(
            "{} at least {}, and {} is {}.", what, in_bytes(size), Name("max_memory"), in_bytes(self.max_memory)
        )

    def estimate_error(self, size: float, rows: float) -> LimitError:
        """The error for a result that is estimated to be far too large."""
        return LimitError(
            "Based on a sample of the search, the result has roughly {} rows and needs {}, and {} is {}.",
            approximately(float(f"{rows:.1g}")),
            in_bytes(float(f"{size:.1g}")),
            Name("max_memory"),
            in_bytes(self.max_memory),
        )


_running: ContextVar[Control | None] = ContextVar("running", default=None)


def limited(function: Callable[P, R]) -> Callable[P, R]:
    """Decorate a public function that takes `**limits`. Its `SHARED` arguments get their checks and their help.

    A misspelt keyword raises, and suggests the closest name. So does a call that would hang in a forked child.
    """
    names, checks = list(inspect.signature(function).parameters), checks_of(function)
    known = {*names, *Limits.__optional_keys__} - {"limits"}
    call: Callable[..., R] = guarded(function)

    @wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> R:
        if unknown := sorted(keywords.keys() - known):
            raise unknown_argument(unknown[0], known)
        given = list(arguments)
        for name, check in checks.items():
            if name in keywords:
                keywords[name] = check(name, keywords[name])
            elif (place := names.index(name)) < len(given):
                given[place] = check(name, given[place])
        return call(*given, **keywords)

    checked.__doc__ = with_shared_help(function)
    return checked


def approximately(number: float) -> str:
    """Format a count in full, or to three significant digits if it is too long to read.

    >>> approximately(14946), approximately(2**100 - 1), approximately(2**100_000)
    ('14,946', '1.27e30', '9.99e30102')
    """
    if number < 10**15:
        return f"{round(number):,}"
    exponent, mantissa = divmod(math.log10(number if number != math.inf else 1e308), 1)
    return f"{10**mantissa:.2f}e{exponent:.0f}"


def in_bytes(size: float) -> str:
    """Format a size in decimal units.

    >>> in_bytes(12_600_000_000)
    '12.6 GB'
    """
    for power, unit in enumerate(["bytes", "kB", "MB", "GB", "TB", "PB"]):
        if size < 999.5 * 1000**power:
            return f"{size / 1000**power:.3g} {unit}"
    return f"{approximately(size)} bytes"


def _byte_size(value: object) -> int:
    if isinstance(value, str):
        from pydantic import ByteSize, TypeAdapter

        try:
            # Pydantic reads as much as it understands, so "1,5GB" would be 1 byte.
            if not re.fullmatch(r"\s*\d*\.?\d+\s*[A-Za-z]*\s*", value):
                raise ValueError
            value = int(TypeAdapter(ByteSize).validate_python(value))
        except ValueError:
            raise InputError(
                "{} must be a number of bytes or a size such as '2GB'; got {!r}.", Name("max_memory"), value
            ) from None
    if isinstance(value, float) and value >= 1:
        value = int(min(value, 2.0**63))
    return whole_number("max_memory", value)


def _seconds(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not float(value) > 0:
        raise InputError(f"timeout must be a number of seconds above 0; got {value!r}.")
    return float(value)

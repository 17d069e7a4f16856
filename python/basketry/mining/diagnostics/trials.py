"""Find a threshold that fits, by rerunning a failed search at decreasing thresholds."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import polars as pl

from basketry.control import Control
from basketry.errors import LimitError
from basketry.hints import Arguments, Message
from basketry.mining.diagnostics.excess import advice
from basketry.results.cells import counted

Find = Callable[[Any, Control], pl.DataFrame]
"""Runs a search for a query, which is a dataclass with a `price`."""

_BRIEF_SECONDS = 0.5
_SECONDS = 1.0
_LARGEST_RESULT = 50e6
_FALL = 0.7


def explain_threshold(
    error: LimitError,
    find: Find,
    query: Any,
    thresholds: range,
    setting: Callable[[int], Arguments],
    others: Sequence[str],
    control: Control,
) -> LimitError:
    """Add advice to `error`: the query's `setting` for the lowest of `thresholds` that fitted, and the `others`."""
    # Inflating the cost per row stops a trial while its result is small, without reducing its working memory.
    factor = max(control.max_memory / _LARGEST_RESULT, 2)
    costly = replace(query, price=tuple(factor * size for size in query.price))
    brief = control.brief(min(max(_SECONDS, control.seconds_spent), control.timeout / 2))
    offers: list[str] = []
    with suppress(LimitError):
        for arguments in map(setting, _falling(thresholds)):
            if rows := find(replace(costly, **arguments.values), brief).height:
                offers = [Message("{} ({})", arguments, counted(rows, "rows"))]
    return advice([Message("{}", error)], [*offers, *others], control)


def explain_count(
    error: LimitError, find: Find, query: Any, total: int, others: Sequence[str], control: Control
) -> LimitError:
    """`explain_threshold` for a query whose threshold is its `min_count`."""
    higher = range(query.min_count + 1, total + 1)
    return explain_threshold(error, find, query, higher, lambda count: Arguments(min_count=count), others, control)


def best_of(find: Find, query: Any, control: Control) -> pl.DataFrame | None:
    """The first pattern of a query, if there is one; None if it cannot be found at once."""
    with suppress(LimitError):
        return find(replace(query, top_k=1), control.brief(_BRIEF_SECONDS))
    return None


def _falling(thresholds: range) -> Iterator[int]:
    """Yield numbers with at most two significant digits, from the highest down.

    >>> list(_falling(range(5, 31)))
    [30, 21, 14, 9, 6]
    """
    threshold = thresholds.stop - 1
    while threshold >= max(thresholds.start, 1):
        step = 10 ** max(len(str(threshold)) - 2, 0)
        yield max(threshold // step * step, thresholds.start)
        threshold = math.floor(threshold * _FALL)

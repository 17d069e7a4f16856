"""Polars after a fork.

A forked child inherits Polars' thread pool but not its threads, so if the parent had started the pool, the child hangs
at its first real query. Encoding and plain mining avoid such queries. Every other call of a public function is refused
there, by `guarded`, so a new function or argument is safe without a thought. Only where the data and not the call
decides, as for a lazy frame, does the code ask for itself.
"""

import inspect
import os
import threading
from collections.abc import Callable, Mapping
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

import polars as pl

from basketry.errors import BasketryError

P = ParamSpec("P")
R = TypeVar("R")
_PATIENCE_SECONDS = 3.0
_IMPORTING_PROCESS = os.getpid()

# These functions run no query if they are given only these arguments.
_PLAIN_FUNCTIONS = {"from_baskets", "from_long", "Transactions.count", "forecast", "mine_itemsets", "mine_rules"}
_PLAIN_ARGUMENTS = {
    *("cls", "self", "tx", "baskets", "frame", "itemsets", "limits"),
    *("transaction", "item", "frequency", "attributes", "customer", "merge_case"),
    *("min_support", "min_count", "min_confidence", "top_k", "miner", "generator"),
    *("min_size", "max_size", "max_antecedent_size", "max_consequent_size"),
    *("antecedent", "consequent", "contains", "exclude"),
}


def is_forked() -> bool:
    """Whether this process is a forked child, in which a Polars query may hang."""
    return os.getpid() != _IMPORTING_PROCESS


def guarded(function: Callable[P, R]) -> Callable[P, R]:
    """Decorate a public function, so that a call which could hang in a forked child raises instead."""

    @wraps(function)
    def checked(*arguments: P.args, **keywords: P.kwargs) -> R:
        if is_forked():
            _check_call(function, arguments, keywords)
        return function(*arguments, **keywords)

    return checked


def _check_call(function: Callable[..., Any], arguments: tuple[Any, ...], keywords: Mapping[str, Any]) -> None:
    if function.__qualname__ not in _PLAIN_FUNCTIONS:
        require_polars_threads(function.__qualname__)
        return
    signature = inspect.signature(function)
    for name, value in signature.bind(*arguments, **keywords).arguments.items():
        if name not in _PLAIN_ARGUMENTS and value is not signature.parameters[name].default:
            require_polars_threads(f"{function.__name__} with {name}=")


def require_polars_threads(what: str) -> None:
    """Raise unless Polars can run queries in this process."""
    if (process := os.getpid()) != _IMPORTING_PROCESS and not _polars_answers(process):
        raise BasketryError(
            f"{what} needs Polars' threads, which do not survive a fork. Start worker processes with "
            "multiprocessing.get_context('spawn'), or use threads: basketry releases the GIL."
        )


@cache
def _polars_answers(_process: int) -> bool:
    def query() -> None:
        frame = pl.DataFrame({"a": [1.0, 2.0]})
        frame.select((pl.col("a") + 1) * (pl.col("a") + 2))
        frame.group_by("a").len()

    probe = threading.Thread(target=query, daemon=True)
    probe.start()
    probe.join(_PATIENCE_SECONDS)
    return not probe.is_alive()

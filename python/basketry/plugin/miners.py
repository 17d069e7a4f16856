"""The contract of a miner."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import polars as pl

from basketry.control import Control
from basketry.data import Transactions
from basketry.plugin.component import Algorithm, Decorator
from basketry.plugin.taxonomy import Taxonomy


@dataclass(frozen=True)
class ItemsetQuery:
    """What a miner is asked for. Items are ids.

    Attributes:
        min_count: The minimum count of an itemset.
        min_size: The minimum number of items in an itemset.
        max_size: The maximum number of items in an itemset, or None for no limit.
        contains: Items that every itemset must contain.
        top_k: If set, only this many itemsets are wanted: the first in canonical order.
        within: A hint that itemsets with any item other than these will not be used.
        any_of: A hint that itemsets with none of these items will not be used.
        options: The miner's own options, validated.
        taxonomy: Which items may be together. Given only to a miner that declares `keeps_apart`.
        as_labels: Whether to return items instead of ids. Set only for a miner that declares `writes_labels`.
    """

    min_count: int
    min_size: int = 1
    max_size: int | None = None
    contains: tuple[int, ...] = ()
    top_k: int | None = None
    within: tuple[int, ...] | None = None
    any_of: tuple[int, ...] | None = None
    options: Any = None
    as_labels: bool = False
    taxonomy: Taxonomy | None = None

    def tests(self) -> dict[str, pl.Expr]:
        """Return a filter for each constraint and hint that is set, over `itemset` and `count`."""
        itemset = pl.col("itemset")
        tests = {
            "min_count": pl.col("count") >= self.min_count,
            "min_size": itemset.list.len() >= self.min_size if self.min_size > 1 else None,
            "max_size": at_most(itemset, self.max_size),
            "contains": holds_all(itemset, self.contains),
            "within": holds_only(itemset, self.within),
            "any_of": holds_any(itemset, self.any_of),
        }
        return {name: test for name, test in tests.items() if test is not None}


Census = Callable[[Transactions, ItemsetQuery, Control], tuple[int, int]]
MinerFunction = Callable[[Any, ItemsetQuery, Control], pl.DataFrame]


@dataclass(frozen=True, kw_only=True)
class Miner(Algorithm):
    """An algorithm that finds itemsets.

    Its function takes the data, an `ItemsetQuery` and the run's `Control`, and returns a frame of
    `itemset` (lists of ids) and `count`; further columns are kept. The canonical order is by descending
    count, then size, then ids, each list ascending.

    Attributes:
        writes_labels: Whether it honours `as_labels`, which avoids copying an `ordered` result.
        keeps_apart: Whether it honours the query's `taxonomy`, so that it can mine `levels`.
        census: Counts its result without building it, for `forecast` and for advice. It takes transactions in memory,
            a query and a `Control`, and returns the number of itemsets and the total number of items in them.
        finds: What its itemsets are called in that advice.
        condensed: The name of a miner that gives the same information in far fewer itemsets, to suggest when the result
            is too large.
    """

    role: ClassVar[str] = "miner"
    constraints: ClassVar[tuple[str, ...]] = ("min_count", "min_size", "max_size", "contains", "top_k")
    function: MinerFunction
    writes_labels: bool = False
    keeps_apart: bool = False
    census: Census | None = None
    finds: str = "such"
    condensed: str | None = None


miner = Decorator(Miner)


# Tests on lists of item ids. Each is None where its limit is not set.


def at_most(lists: pl.Expr, size: int | None) -> pl.Expr | None:
    """Whether a list has no more than `size` items."""
    return None if size is None else lists.list.len() <= size


def holds_all(lists: pl.Expr, ids: tuple[int, ...]) -> pl.Expr | None:
    """Whether a list has each of `ids`."""
    return pl.all_horizontal(map(lists.list.contains, ids)) if ids else None


def holds_any(lists: pl.Expr, ids: tuple[int, ...] | None) -> pl.Expr | None:
    """Whether a list has one of `ids`."""
    return None if ids is None else lists.list.eval(pl.element().is_in(ids)).list.any()


def holds_only(lists: pl.Expr, ids: tuple[int, ...] | None) -> pl.Expr | None:
    """Whether a list has nothing but `ids`."""
    return None if ids is None else lists.list.eval(pl.element().is_in(ids)).list.all()

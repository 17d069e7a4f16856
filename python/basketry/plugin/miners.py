"""The contract of a miner."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import polars as pl

from basketry.control import Control
from basketry.data import Transactions
from basketry.data.sources import ID_LISTS
from basketry.plugin.component import Algorithm, Decorator, singular
from basketry.plugin.schema import ITEMSET_IDS
from basketry.plugin.taxonomy import Taxonomy

Price = tuple[float, float]
# The constraints that only some miners have.
_OWN_CONSTRAINTS = {
    "itemsets": (),
    "sequences": ("closed", "consecutive", "merge_repeats", "max_gap", "within"),
    "utilities": ("min_value",),
}


@dataclass(frozen=True)
class Query(ABC):
    """What every miner is asked for. Items are ids.

    Attributes:
        min_count: The minimum count of a pattern.
        min_size: The minimum number of items in a pattern.
        max_size: The maximum number of items in a pattern, or None for no limit.
        contains: Items that every pattern must contain.
        top_k: If set, only this many patterns are wanted: the first in canonical order.
        options: The miner's own options, validated.
        as_labels: Whether to return items instead of ids. Set only for a miner that declares `writes_labels`.
    """

    schema: ClassVar[pl.Schema]
    """The columns that the miner returns. The first has the ids."""
    min_count: int
    min_size: int = 1
    max_size: int | None = None
    contains: tuple[int, ...] = ()
    top_k: int | None = None
    options: Any = field(default=None, kw_only=True)
    as_labels: bool = field(default=False, kw_only=True)

    @abstractmethod
    def tests(self) -> dict[str, pl.Expr]:
        """Return a filter for each constraint that is set, over the columns that the miner returns."""

    def _shared_tests(self, items: pl.Expr) -> dict[str, pl.Expr | None]:
        return {
            "min_count": pl.col("count") >= self.min_count,
            "min_size": items.list.len() >= self.min_size if self.min_size > 1 else None,
            "max_size": at_most(items, self.max_size),
            "contains": holds_all(items, self.contains),
        }


@dataclass(frozen=True)
class ItemsetQuery(Query):
    """What a miner of itemsets is asked for: a `Query`, with some hints.

    Attributes:
        within: A hint that itemsets with any item other than these will not be used.
        any_of: A hint that itemsets with none of these items will not be used.
        taxonomy: Which items may be together. Given only to a miner that declares `keeps_apart`.
    """

    schema = ITEMSET_IDS
    within: tuple[int, ...] | None = None
    any_of: tuple[int, ...] | None = None
    taxonomy: Taxonomy | None = field(default=None, kw_only=True)

    def tests(self) -> dict[str, pl.Expr]:
        """Return a filter for each constraint and hint that is set, over `itemset` and `count`."""
        itemset = pl.col("itemset")
        hints = {"within": holds_only(itemset, self.within), "any_of": holds_any(itemset, self.any_of)}
        return those_set(self._shared_tests(itemset) | hints)


@dataclass(frozen=True, kw_only=True)
class SequenceQuery(Query):
    """What a miner of sequences is asked for: a `Query`, with limits on time in the ticks of its `Histories`.

    The host cannot apply the attributes below, so it refuses them for a miner that does not.

    Attributes:
        closed: Whether to leave out each sequence that is part of a longer one with the same count.
        consecutive: Whether each element must directly follow the one before.
        merge_repeats: Whether equal elements that follow each other are first joined, at the time of the first.
        max_gap: The longest time between consecutive elements, or None for no limit.
        within: The longest time from the first element to the last, or None for no limit.
        price: The bytes that each row of the result will take, and each item in it.
    """

    schema = pl.Schema({"sequence": pl.List(ID_LISTS), "count": pl.Int64()})
    closed: bool = False
    consecutive: bool = False
    merge_repeats: bool = False
    max_gap: int | None = None
    within: int | None = None
    price: Price = (0, 0)

    def tests(self) -> dict[str, pl.Expr]:
        """Return a filter for each constraint that the host can apply, over `sequence` and `count`."""
        return those_set(self._shared_tests(pl.col("sequence").list.eval(pl.element().explode(empty_as_null=False))))


@dataclass(frozen=True, kw_only=True)
class UtilityQuery(Query):
    """What a miner of utilities is asked for: a `Query`, with a bound on the value.

    Attributes:
        min_value: The minimum value of an itemset, or None for any value above 0.
        price: The bytes that each row of the result will take, and each item in it.
    """

    schema = ITEMSET_IDS
    min_value: float | None = None
    price: Price = (0, 0)

    def tests(self) -> dict[str, pl.Expr]:
        """Return a filter for each constraint that is set, over `itemset`, `count` and `value`."""
        is_enough = pl.col("value") > 0 if self.min_value is None else pl.col("value") >= self.min_value
        return those_set(self._shared_tests(pl.col("itemset")) | {"min_value": is_enough})


Census = Callable[[Transactions, ItemsetQuery, Control], tuple[int, int]]
MinerFunction = Callable[[Any, Any, Control], pl.DataFrame]


@dataclass(frozen=True, kw_only=True)
class Miner(Algorithm):
    """An algorithm that finds itemsets, sequences or valuable itemsets.

    Its function takes the data, an `ItemsetQuery` and the run's `Control`, and returns a frame of
    `itemset` (lists of ids) and `count`; further columns are kept. The canonical order is by descending
    count, then size, then ids, each list ascending.

    A miner of `sequences` takes `Histories` and a `SequenceQuery`, and returns `sequence` (lists of lists of ids) in
    place of `itemset`. A miner of `utilities` takes a `UtilityQuery`, and also returns the `value`, which then takes
    the place of the count in the order.

    Attributes:
        of: What it finds: `itemsets`, `sequences` or `utilities`. Each has its own names.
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
    of: str = "itemsets"
    writes_labels: bool = False
    keeps_apart: bool = False
    census: Census | None = None
    finds: str = "such"
    condensed: str | None = None

    def __post_init__(self) -> None:
        if self.of not in _OWN_CONSTRAINTS:
            raise self.breach(f"must be of 'itemsets', 'sequences' or 'utilities'; got of={self.of!r}")
        super().__post_init__()

    @property
    def all_constraints(self) -> tuple[str, ...]:
        """`constraints`, and those that only the miners of its patterns have."""
        return *self.constraints, *_OWN_CONSTRAINTS[self.of]

    @property
    def kind(self) -> str:
        """`miner`, `sequence miner` or `utility miner`."""
        return miner_kind(self.of)


def miner_kind(of: str) -> str:
    """What the miners of these patterns are called."""
    return "miner" if of == "itemsets" else f"{singular(of)} miner"


miner = Decorator(Miner)


# Tests on lists of item ids. Each is None where its limit is not set.


def those_set(tests: dict[str, pl.Expr | None]) -> dict[str, pl.Expr]:
    """The tests whose limits are set."""
    return {name: test for name, test in tests.items() if test is not None}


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

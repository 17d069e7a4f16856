"""What a plugin may ask of the data, wherever the data is.

Items are known to plugins by id: the row number in `items`, whose labels ascend.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Protocol, runtime_checkable

import polars as pl

from basketry.control import Control
from basketry.errors import InputError
from basketry.hints import InPython, Message, Name

if TYPE_CHECKING:
    from basketry.data.transactions import Transactions

ID_LISTS = pl.List(pl.UInt32)


@runtime_checkable
class Counter(Protocol):
    """Data that can count itemsets. Apriori, rule generation and every measure need no more."""

    @property
    def total(self) -> int:
        """The number of transactions, frequencies included."""

    @property
    def items(self) -> pl.DataFrame:
        """`id` (0, 1, 2, …), `item` (ascending), `count` and `support` of the items that occur."""

    def count_ids(self, itemsets: pl.Series, control: Control) -> pl.Series:
        """The Int64 count of each ascending list of ids, in one pass over the data."""


def is_table(source: Counter) -> bool:
    """Whether the items are the values of columns, and not the contents of baskets."""
    return "column" in source.items.columns


@runtime_checkable
class RowSource(Counter, Protocol):
    """Data that can also give its transactions."""

    def batches(self, control: Control) -> Iterator[pl.DataFrame]:
        """Every transaction once, in frames of `items` (ascending ids) and `frequency`."""


@runtime_checkable
class LineSource(RowSource, Protocol):
    """Data that can also give its line items, with who bought them, when, and what they were worth."""

    @property
    def carries(self) -> frozenset[str]:
        """Which of `customer`, `time` and `value` the data has."""

    def lines(self, control: Control) -> Iterator[pl.DataFrame]:
        """A row for each item of each transaction, in frames that hold whole transactions.

        The columns are `transaction` (an Int64 that numbers them from 0), `item` (its id, ascending within a
        transaction), `frequency`, and those that the data `carries`. A null `customer` is one of its own, and a
        null `time` is unknown. `value` is Int64 or Float64, and is that of one occurrence of the transaction.
        """


@runtime_checkable
class InMemory(Protocol):
    """What a source adds so that all of the native engine works on it: every miner, discovery and forecasts."""

    def in_memory(self) -> "Transactions":
        """The same data, with the same ids, as `Transactions`."""


def in_memory(source: object) -> "Transactions | None":
    """The transactions of a source that is `InMemory`."""
    # Asked on every call, and a check against a protocol is slow.
    method = getattr(source, "in_memory", None)
    return None if method is None else method()


def require_in_memory(source: object, user: object) -> "Transactions":
    """As `in_memory`, for a `user` that cannot do without."""
    if (tx := in_memory(source)) is None:
        loading = "Load the data, or a sample of it, with read() or Transactions.from_long()."
        advice = InPython(loading, Message("Leave out {}, or use a sample of the data.", Name("scan")))
        raise InputError("{} needs transactions in memory. {}", user, advice)
    return tx

"""What a plugin may ask of the data, wherever the data is.

Plugins identify an item by its id: its row number in `items`, which is sorted by label.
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
    """Data that can count itemsets. Apriori, rule generation and every measure need nothing else."""

    @property
    def total(self) -> int:
        """The number of transactions, frequencies included."""

    @property
    def items(self) -> pl.DataFrame:
        """`id` (0, 1, 2, …), `item` (ascending), `count` and `support` of the items that occur."""

    def count_ids(self, itemsets: pl.Series, control: Control) -> pl.Series:
        """Count each ascending list of ids, in one pass over the data. The counts are Int64."""


def is_table(source: Counter) -> bool:
    """Whether the items are the values of columns, and not the contents of baskets."""
    return "column" in source.items.columns


@runtime_checkable
class RowSource(Counter, Protocol):
    """Data that can also list its transactions."""

    def batches(self, control: Control) -> Iterator[pl.DataFrame]:
        """Yield every transaction once, in frames of `items` (ascending ids) and `frequency`."""


@runtime_checkable
class LineSource(RowSource, Protocol):
    """Data that can also list its line items, with their customers, times and values."""

    @property
    def carries(self) -> frozenset[str]:
        """Which of `customer`, `time` and `value` the data has."""

    def lines(self, control: Control) -> Iterator[pl.DataFrame]:
        """Yield a row for each item of each transaction, in frames that contain whole transactions.

        The columns are `transaction` (an Int64 that numbers them from 0), `item` (its id, ascending within a
        transaction), `frequency`, and those in `carries`. Each null `customer` is a separate customer, and a
        null `time` is unknown. `value` is Int64 or Float64, and is the value for one occurrence of the transaction.
        """


def carries(source: Counter) -> frozenset[str]:
    """Which of `customer`, `time` and `value` any source has."""
    tx = in_memory(source)
    return getattr(source if tx is None else tx, "carries", frozenset())


@runtime_checkable
class InMemory(Protocol):
    """A source that the whole native engine can work on: every miner, discovery and forecasts."""

    def in_memory(self) -> "Transactions":
        """Return the same data, with the same ids, as `Transactions`."""


def in_memory(source: object) -> "Transactions | None":
    """Return the transactions of an `InMemory` source, or None for any other source."""
    # This runs on every call, and an isinstance check against a protocol is slow.
    method = getattr(source, "in_memory", None)
    return None if method is None else method()


def require_in_memory(source: object, user: object) -> "Transactions":
    """Like `in_memory`, but raise an error that names `user` if the source is not in memory."""
    if (tx := in_memory(source)) is None:
        loading = "Load the data, or a sample of it, with read() or Transactions.from_long()."
        advice = InPython(loading, Message("Leave out {}, or use a sample of the data.", Name("scan")))
        raise InputError("{} needs transactions in memory. {}", user, advice)
    return tx

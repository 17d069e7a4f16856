"""Seeded transactions, small enough that every answer can come straight from its definition."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import combinations, pairwise
from typing import Any

import polars as pl

from basketry import data
from basketry.control import Control

Ids = tuple[int, ...]
_RANDOM_SAMPLES = 6
_VISITS = 3
_STORES = ("north", "south", "north", "south", "north", None, "south")


class Sample:
    """Transactions whose items are ids, with the count of every itemset.

    Attributes:
        baskets: Each basket, as ascending ids.
        frequencies: How many times each basket occurred.
        items: Every id.
        total: The number of transactions, frequencies included.
        attributes: A row for each basket: its `store`, which is sometimes null, and its `week`.
    """

    def __init__(self, baskets: Sequence[Iterable[int]], frequencies: Sequence[int] | None = None) -> None:
        rows = [sorted(set(basket)) for basket in baskets]
        occurring = sorted({item for row in rows for item in row})
        self.baskets = [tuple(map(occurring.index, row)) for row in rows]
        self.frequencies = list(frequencies or [1] * len(rows))
        self.items, self.total = tuple(range(len(occurring))), sum(self.frequencies)
        places = range(len(rows))
        stores = pl.Series([_STORES[place % len(_STORES)] for place in places], dtype=pl.String)
        self.attributes = pl.DataFrame({"store": stores, "week": [1 + place // 4 for place in places]})
        self._sequences: dict[tuple[frozenset[int], ...], list[list[tuple[int, ...]]]] = {}
        self._counts: Counter[Ids] = Counter()
        for basket, frequency in zip(self.baskets, self.frequencies, strict=True):
            for size in range(len(basket) + 1):
                self._counts.update(dict.fromkeys(combinations(basket, size), frequency))

    def count(self, *itemsets: Iterable[int]) -> int:
        """Count the transactions that contain all the items of these itemsets."""
        return self._counts[tuple(sorted({item for itemset in itemsets for item in itemset}))]

    def itemsets(self, min_count: int) -> list[Ids]:
        """Return every frequent itemset except the empty one."""
        return [itemset for itemset, count in self._counts.items() if itemset and count >= min_count]

    def rules(self, min_count: int) -> list[tuple[Ids, Ids]]:
        """Return every split of a frequent itemset into an antecedent and a consequent."""
        return [
            (left, tuple(item for item in itemset if item not in left))
            for itemset in self.itemsets(min_count)
            for size in range(1, len(itemset))
            for left in combinations(itemset, size)
        ]

    def value(self, itemset: Iterable[int]) -> int:
        """Sum the values of these items, which are their ids plus 1, over the transactions that have them all."""
        return self.count(ids := tuple(itemset)) * sum(id + 1 for id in ids)

    @cached_property
    def histories(self) -> list[list[Ids]]:
        """The baskets of each customer in `log`, in order. They are at the times 0, 1 and 2."""
        return [self.baskets[start : start + _VISITS] for start in range(0, len(self.baskets), _VISITS)]

    def count_sequence(
        self, sequence: Sequence[Iterable[int]], max_gap: int | None = None, within: int | None = None
    ) -> int:
        """Count the customers who have these itemsets in this order, within the limits on time."""
        return sum(
            any(
                (max_gap is None or all(later - earlier <= max_gap for earlier, later in pairwise(times)))
                and (within is None or times[-1] - times[0] <= within)
                for times in occurrences
            )
            for occurrences in self._occurrences(tuple(map(frozenset, sequence)))
        )

    def _occurrences(self, sequence: tuple[frozenset[int], ...]) -> list[list[tuple[int, ...]]]:
        """For each customer, every choice of times at which they have the elements of a sequence."""
        if sequence not in self._sequences:
            self._sequences[sequence] = [
                [
                    times
                    for times in combinations(range(len(history)), len(sequence))
                    if all(ids.issubset(history[time]) for ids, time in zip(sequence, times, strict=True))
                ]
                for history in self.histories
            ]
        return self._sequences[sequence]

    def source(self, needs: object) -> Any:
        """Return the data with only the interface that a plugin says it `needs`."""
        if needs is data.Counter:
            return CounterOnly(self.transactions)
        return RowSourceOnly(self.transactions) if needs is data.RowSource else self.transactions

    @cached_property
    def transactions(self) -> data.Transactions:
        """The data, with its `attributes`. Labels are ids plus 100, so that a mix-up shows. Values are ids plus 1."""
        return self._read(self._lines)

    def log(self, name: str | None = None) -> data.Transactions:
        """Return the same with customers and times. With `name`, the labels are codes, and `name` formats them."""
        lines = self._lines.with_columns(customer=pl.col("id") // _VISITS, time=pl.col("id") % _VISITS)
        if name is None:
            return self._read(lines, customer="customer", time="time")
        return self._read(
            lines.with_columns(name=pl.format(name, "items")), customer="customer", time="time", label="name"
        )

    @cached_property
    def _lines(self) -> pl.DataFrame:
        labelled = pl.Series([[100 + item for item in basket] for basket in self.baskets], dtype=pl.List(pl.Int64))
        rows = self.attributes.with_row_index("id").with_columns(items=labelled, times=pl.Series(self.frequencies))
        return rows.explode("items", empty_as_null=True).with_columns(value=pl.col("items").fill_null(99) - 99)

    def _read(self, lines: pl.DataFrame, **roles: Any) -> data.Transactions:
        roles |= {"frequency": "times", "value": "value", "attributes": self.attributes.columns}
        return data.Transactions.from_long(lines, transaction="id", item="items", **roles)

    def __repr__(self) -> str:
        frequencies = f", frequencies={self.frequencies}" if self.total != len(self.baskets) else ""
        return f"Sample({list(map(list, self.baskets))}{frequencies})"


class CounterOnly:
    """A `Counter` and nothing more. It also checks that its caller follows the contract."""

    def __init__(self, transactions: data.Transactions) -> None:
        self._transactions, self.total, self.items = transactions, transactions.total, transactions.items

    def count_ids(self, itemsets: pl.Series, control: Control) -> pl.Series:
        """See `Counter`."""
        for ids in itemsets.to_list():
            if ids != sorted(set(ids)):
                raise ValueError(f"count_ids takes ascending lists of ids; got {ids}")
        return self._transactions.count_ids(itemsets, control)


class RowSourceOnly(CounterOnly):
    """A `RowSource` and nothing more, whose rows come in several batches."""

    def batches(self, control: Control) -> Iterator[pl.DataFrame]:
        """See `RowSource`."""
        for batch in self._transactions.batches(control):
            yield from batch.iter_slices(3)


def samples(chance: random.Random) -> Iterator[Sample]:
    """The awkward cases, smallest first, then random ones with dependent items and sometimes frequencies."""
    yield Sample([[0]])
    yield Sample([[0, 1, 2]])
    yield Sample([[0], [1], []])
    yield Sample([[0, 1], [0, 1, 2], [0, 2], [0, 3]])
    yield Sample([[0, 1], [0], [1, 2], [0, 1, 2], [3]], [40, 5, 2**33, 7, 60])
    for number in range(_RANDOM_SAMPLES):
        shares = [chance.choice([0.15, 0.4, 0.6, 0.85]) for _ in range(6)]
        baskets = [
            {item for item, share in enumerate(shares) if chance.random() < share} for _ in range(6 + 4 * number)
        ]
        cause, effect = chance.sample(range(6), 2)
        baskets = [basket | {effect} if cause in basket else basket for basket in baskets]
        yield Sample(baskets, [chance.randint(1, 20) for _ in baskets] if number % 2 else None)

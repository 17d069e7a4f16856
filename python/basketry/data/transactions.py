"""Transactions held in memory: encoded once, immutable, and reused by every analysis."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, Unpack

import polars as pl

from basketry import _core
from basketry.control import Control, Limits
from basketry.data.frames import as_frame, as_frequencies, as_names
from basketry.data.ids import count_labels, item_table, to_ids
from basketry.data.labels import Item, as_item_list, as_label_lists, as_labels
from basketry.data.lines import Grouping
from basketry.data.sources import Counter
from basketry.data.summary import summarise
from basketry.errors import InputError, warn

Baskets = Iterable[Iterable[Item | None]] | pl.Series
_BATCH_ROWS = 1 << 18


@dataclass(frozen=True, eq=False, repr=False)
class Transactions:
    """A collection of baskets, ready to be mined. Make one with a `from_…` method or with `read`.

    Items are strings or integers. A repeat inside a basket counts once, a null is no item, and an
    empty basket counts toward `total`.

    >>> tx = Transactions.from_baskets([["tea", "jam"], ["tea"], []])
    >>> tx.total, tx.count([["tea"], ["tea", "jam"], ["gin"]]).to_list()
    (3, [2, 1, 0])
    """

    _data: _core.Data
    _labels: pl.Series
    """The label of each id. Every one occurs."""
    _ids: pl.Series | None = None
    """The id of each row, unless that is its position."""
    attributes: pl.DataFrame = field(default_factory=pl.DataFrame)
    """What is known of each transaction besides its items, a row for each."""
    notes: tuple[str, ...] = ()
    """All that was guessed, merged or dropped on the way in."""
    _absent: frozenset[Item] = frozenset()
    """Items that were in the data before some of it was left out. Naming one is no mistake."""

    @classmethod
    def from_baskets(
        cls, baskets: Baskets, *, frequency: Iterable[int] | None = None, **limits: Unpack[Limits]
    ) -> Self:
        """Transactions from lists of items. Their ids are their positions.

        Args:
            baskets: An iterable of iterables, or a Polars List series.
            frequency: How many times each whole basket occurred.
            **limits: See `Limits`.
        """
        lists, frequencies, ids = as_label_lists(baskets, "baskets"), None, None
        if frequency is not None:
            if isinstance(frequency, str) or not isinstance(frequency, Iterable):
                raise InputError(f"frequency must hold a number for each basket; got {frequency!r}.")
            given = frequency if isinstance(frequency, pl.Series) else pl.Series(list(frequency), strict=False)
            frequencies = as_frequencies(given, "frequency")
            if len(frequencies) != len(lists):
                raise InputError(f"frequency has {len(frequencies):,} numbers for {len(lists):,} baskets.")
            if frequencies.min() == 0:
                ids = (frequencies > 0).arg_true().cast(pl.Int64).alias("transaction")
                lists, frequencies = lists.gather(ids), frequencies.gather(ids)
        with Control(**limits) as control:
            return cls(*_core.Data.from_baskets(lists, frequencies, control), ids)._compacted(control)

    @classmethod
    def from_long(
        cls,
        frame: object,
        *,
        transaction: str | Sequence[str],
        item: str,
        frequency: str | None = None,
        attributes: str | Sequence[str] = (),
        **limits: Unpack[Limits],
    ) -> Self:
        """Transactions from a row per line item, in any order.

        Args:
            frame: A Polars (eager or lazy), pandas or Arrow frame.
            transaction: The column, or columns, that say which transaction a line belongs to.
            item: The column of items.
            frequency: A column with how many times the whole transaction occurred; never a quantity.
            attributes: Columns to keep for each transaction, such as the store.
            **limits: See `Limits`.
        """
        keys, kept = as_names(transaction), as_names(attributes)
        if not keys or item in keys:
            raise InputError(f"transaction must name one or more columns other than the item's; got {transaction!r}.")
        lines = as_frame(frame, [*keys, item, *kept, *([frequency] if frequency else [])])
        with Control(**limits) as control:
            grouping, frequencies = Grouping.by(lines, keys, control), None
            if frequency:
                column = as_frequencies(lines[frequency], f"column {frequency!r}")
                frequencies = grouping.per_transaction(column, "frequency")
                if frequencies.min() == 0:
                    occurred = lines.filter(column > 0)
                    return cls.from_long(
                        occurred, transaction=keys, item=item, frequency=frequency, attributes=kept, **limits
                    )
            notes: tuple[str, ...] = ()
            if unkeyed := grouping.row_of.null_count():
                notes = (f"Dropped {unkeyed:,} {'row' if unkeyed == 1 else 'rows'} with a null transaction id.",)
                warn(notes[0])
            items = as_labels(lines[item], f"column {item!r}")
            data, labels = _core.Data.from_lines(grouping.row_of, items, len(grouping.ids), frequencies, control)
            table = pl.DataFrame([grouping.per_transaction(lines[name], "attribute") for name in dict.fromkeys(kept)])
            return cls(data, labels, grouping.ids, table, notes)._compacted(control)

    @property
    def total(self) -> int:
        """The denominator of support: the number of transactions, frequencies included."""
        return self._data.total

    @property
    def items(self) -> pl.DataFrame:
        """`id`, `item`, `count` and `support` of the items that occur, in ascending order."""
        return self._items.clone()

    @cached_property
    def _items(self) -> pl.DataFrame:
        return item_table(self._labels, self._data.item_counts(), self.total, Control(threads=1))

    def count(self, itemsets: Baskets, **limits: Unpack[Limits]) -> pl.Series:
        """The exact count of each itemset. One with an unknown item counts 0."""
        with Control(**limits) as control:
            return count_labels(as_label_lists(itemsets, "itemsets"), self, control)

    def matching(self, itemset: Item | Iterable[Item], **limits: Unpack[Limits]) -> pl.Series:
        """The ids of the transactions that hold every item of `itemset`."""
        with Control(**limits) as control:
            ids, is_known = to_ids(as_item_list(itemset, "itemset").implode(), self._labels, control)
            rows = self._data.matching(ids[0].to_list(), control)
            return self._ids_of(rows if is_known[0] else rows.clear())

    def count_ids(self, itemsets: pl.Series, control: Control) -> pl.Series:
        """As `count`, for plugins: see `Counter`."""
        return self._data.count(itemsets, control)

    def batches(self, control: Control) -> Iterator[pl.DataFrame]:
        """The transactions as ids, for plugins: see `RowSource`."""
        for start in range(0, len(self._data), _BATCH_ROWS):
            control.check(start, len(self._data))
            yield pl.DataFrame(dict(zip(["items", "frequency"], self._data.slice(start, _BATCH_ROWS), strict=True)))

    def longest(self, n: int = 5) -> pl.DataFrame:
        """The `transaction` id and the `size` of the `n` longest baskets."""
        sizes = self._data.sizes().alias("size").to_frame().with_row_index()
        longest = sizes.top_k(n, by=["size", "index"], reverse=[False, True]).sort(
            "size", "index", descending=[True, False]
        )
        return pl.DataFrame({"transaction": self._ids_of(longest["index"]), "size": longest["size"]})

    def _ids_of(self, rows: pl.Series) -> pl.Series:
        return rows.cast(pl.Int64).alias("transaction") if self._ids is None else self._ids.gather(rows)

    def _keeping_items(self, is_kept: pl.Series, control: Control) -> Self:
        """The same transactions with only some of the items, whose ids are renumbered."""
        new_ids = (is_kept.cum_sum() - 1).cast(pl.UInt32).set(~is_kept, None)
        labels = self._labels.filter(is_kept)
        absent = self._absent.union(self._labels.filter(~is_kept))
        return replace(self, _data=self._data.relabel(new_ids, len(labels), control), _labels=labels, _absent=absent)

    def _compacted(self, control: Control) -> Self:
        """Without the ids of items that no transaction holds."""
        counts = self._data.item_counts()
        return self._keeping_items(counts > 0, control) if counts.min() == 0 else self

    def __repr__(self) -> str:
        return summarise(self.total, self._items, self.longest(), self.notes)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_data": self._data.slice(0, len(self._data))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        rows, frequencies = state["_data"]
        vars(self).update(state, _data=_core.Data.from_baskets(rows, frequencies, Control())[0])


def as_source(data: Counter | Baskets, control: Control) -> Counter:
    """`data` itself if it can count, and otherwise the transactions of these baskets."""
    if isinstance(data, Transactions) or (hasattr(type(data), "count_ids") and isinstance(data, Counter)):
        return data
    return Transactions.from_baskets(data, threads=control.threads, progress=False)  # type: ignore[arg-type]

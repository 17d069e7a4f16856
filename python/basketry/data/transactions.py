"""Transactions held in memory: encoded once, immutable, and reused by every analysis."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, Unpack

import polars as pl

from basketry import _core
from basketry.control import Control, Limits, require_polars_threads, whole_number
from basketry.data.encoded import Encoded
from basketry.data.frames import as_frame
from basketry.data.ids import count_labels, id_dtype, item_table, to_ids
from basketry.data.labels import Item, as_item_list, as_label_lists
from basketry.data.layouts.baskets import as_baskets, customer_column, frequency_column
from basketry.data.layouts.bins import Bins
from basketry.data.layouts.long import Roles, comparable, encode_lines
from basketry.data.layouts.onehot import encode_onehot
from basketry.data.layouts.table import TableOptions, encode_table
from basketry.data.sources import ID_LISTS, Counter
from basketry.data.summary import summarise
from basketry.data.text.columns import as_name, as_names
from basketry.data.text.conditions import Predicate, as_expression, passing
from basketry.errors import InputError

Baskets = Iterable[Iterable[Item | None]] | pl.Series
_BATCH_ROWS = 1 << 18


@dataclass(frozen=True, eq=False, repr=False)
class Transactions(Encoded):
    """A collection of baskets, ready to be mined. Make one with a `from_…` method or with `read`.

    Items are strings or integers. A repeat inside a basket counts once, a null is no item, and an
    empty basket counts toward `total`. Labels are trimmed and put in Unicode's NFC form.

    >>> tx = Transactions.from_baskets([["tea", "jam"], ["tea"], []])
    >>> tx.total, tx.count([["tea"], ["tea", "jam"], ["gin"]]).to_list()
    (3, [2, 1, 0])
    """

    @classmethod
    def from_baskets(
        cls,
        baskets: Baskets | Iterable[str],
        *,
        frequency: Iterable[int] | None = None,
        customer: Iterable[object] | None = None,
        item_separator: str | None = None,
        merge_case: bool | None = None,
        **limits: Unpack[Limits],
    ) -> Self:
        """Transactions from lists of items. Their ids are their positions.

        Args:
            baskets: An iterable of iterables, or a Polars List series.
            frequency: How many times each whole basket occurred.
            customer: Who made each basket. A null is a customer of its own. It is kept as the attribute `customer`.
            item_separator: If given, each basket is one text: a JSON or Python list, or items with this between them.
            merge_case: Whether labels that differ only in case are one item. By default they are not, with a warning.
            **limits: See `Limits`.
        """
        if item_separator is not None:
            require_polars_threads("item_separator")
        with Control(**limits) as control:
            lists, notes = as_baskets(baskets, item_separator, control)
            columns = [] if frequency is None else [frequency_column(frequency, len(lists))]
            columns += [] if customer is None else [customer_column(customer, len(lists))]
            frame = pl.DataFrame(columns)
            roles = Roles.named(
                None, None if frequency is None else "frequency", customer=None if customer is None else "customer"
            )
            return cls._of(encode_lines(frame, roles, lists, control)._noting(*notes)._respelt(merge_case, control))

    @classmethod
    def from_long(
        cls,
        frame: object,
        *,
        transaction: str | Sequence[str],
        item: str,
        frequency: str | None = None,
        attributes: str | Sequence[str] = (),
        customer: str | None = None,
        merge_case: bool | None = None,
        **limits: Unpack[Limits],
    ) -> Self:
        """Transactions from a row per line item, in any order.

        Args:
            frame: A Polars (eager or lazy), pandas or Arrow frame.
            transaction: The column, or columns, that say which transaction a line belongs to.
            item: The column of items, or of lists of items.
            frequency: A column with how many times the whole transaction occurred; never a quantity.
            attributes: Columns to keep for each transaction, such as the store.
            customer: The column that says who made each transaction. A null is a customer of its own. It is also an
                attribute, and is not mined.
            merge_case: Whether labels that differ only in case are one item. By default they are not, with a warning.
            **limits: See `Limits`.
        """
        roles = Roles.named(transaction, frequency, attributes, customer)
        if not roles.keys or as_name(item, "item") in (None, *roles.keys):
            raise InputError(
                f"transaction and item must name different columns; got transaction={transaction!r}, item={item!r}."
            )
        lines = as_frame(frame, [*roles.columns, item], item)
        with Control(**limits) as control:
            return cls._of(encode_lines(lines, roles, lines[item], control)._respelt(merge_case, control))

    @classmethod
    def from_onehot(
        cls,
        data: object,
        *,
        transaction: str | Sequence[str] | None = None,
        items: Iterable[Item] | None = None,
        frequency: str | None = None,
        attributes: str | Sequence[str] = (),
        customer: str | None = None,
        merge_case: bool | None = None,
        **limits: Unpack[Limits],
    ) -> Self:
        """Transactions from a column per item. True, yes, t and any positive quantity say that it is there.

        Args:
            data: A frame (sparse pandas too), a NumPy array or a SciPy sparse matrix.
            transaction: The column, or columns, of ids. By default one that is plainly so, or pandas' index.
            items: For a frame, the columns that are items; by default all others. For an array, the name of each
                column; by default its number.
            frequency: A column with how many times the whole transaction occurred.
            attributes: Columns to keep for each transaction.
            customer: The column that says who made each transaction. A null is a customer of its own. It is also an
                attribute, and is not mined.
            merge_case: Whether labels that differ only in case are one item. By default they are not, with a warning.
            **limits: See `Limits`.
        """
        require_polars_threads("from_onehot")
        roles = Roles.named(transaction, frequency, attributes, customer)
        with Control(**limits) as control:
            return cls._of(encode_onehot(data, roles, items, control)._respelt(merge_case, control))

    @classmethod
    def from_table(
        cls,
        frame: object,
        *,
        bins: Bins = None,
        frequency: str | None = None,
        transaction: str | Sequence[str] | None = None,
        customer: str | None = None,
        flags: str | Sequence[str] = (),
        missing: str | Sequence[str] | None = None,
        decimal: str | None = None,
        merge_case: bool | None = None,
        **limits: Unpack[Limits],
    ) -> Self:
        """Transactions from a table of attributes. Items are `column=value`, and every column is also an attribute.

        Args:
            frame: A Polars (eager or lazy), pandas or Arrow frame.
            bins: How numbers are binned: a number of quantile bins, `"quantile"` or `"width"` (with a number, as in
                `"width:5"`), a list of edges, or False; or a mapping of these by column, with `"*"` for the rest.
                By default a column of more than 10 distinct numbers is cut at its quartiles.
            frequency: A column with how many times the whole row occurred.
            transaction: The column, or columns, of ids, which are not mined. By default one that is plainly an id.
            customer: The column that says who made each transaction. A null is a customer of its own. It is also an
                attribute, and is not mined.
            flags: One-hot columns, whose item is their bare name.
            missing: The texts that give no item, besides a blank. By default `NA`, `?`, `N/A`, `NULL` and the like.
            decimal: `"."` or `","`, for numbers in text that leave it open, such as 1,234.
            merge_case: Whether values that differ only in case are one item. By default they are not, with a warning.
            **limits: See `Limits`.

        >>> tx = Transactions.from_table({"age": [25, 47, None], "pet": ["cat", "?", "cat"]}, bins={"age": [30]})
        >>> tx.items["item"].to_list(), tx.filter("age > 40").total
        (['age=(-inf, 30]', 'age=(30, inf)', 'pet=cat'], 1)
        """
        require_polars_threads("from_table")
        options = TableOptions(bins, as_names(flags, "flags"), missing, decimal, merge_case)
        roles = Roles.named(transaction, frequency, customer=customer)
        with Control(**limits) as control:
            return cls._of(encode_table(as_frame(frame), roles, options, control))

    @classmethod
    def _of(cls, encoded: Encoded) -> Self:
        return cls(**vars(encoded))

    @property
    def total(self) -> int:
        """The denominator of support: the number of transactions, frequencies included."""
        return self._data.total

    @property
    def items(self) -> pl.DataFrame:
        """`id`, `item`, `count` and `support` of the items that occur, ascending; for a table, `column` too."""
        return self._items.clone()

    @cached_property
    def _items(self) -> pl.DataFrame:
        items = item_table(self._labels, self._data.item_counts(), self.total, Control(threads=1))
        return items if self._columns is None else items.hstack([self._columns])

    @property
    def customers(self) -> pl.Series | None:
        """The UInt32 number of each row's customer, below the number of rows; None if there is no `customer`."""
        if self.customer is None or self.customer not in self.attributes.columns:
            return None
        numbers, firsts = _core.number_rows([comparable(self.attributes[self.customer])], Control(threads=1))
        anonymous = numbers.is_null().arg_true()
        own_numbers = pl.int_range(len(firsts), len(firsts) + len(anonymous), dtype=pl.UInt32, eager=True)
        return numbers.scatter(anonymous, own_numbers).alias("customer")

    @property
    def bins(self) -> dict[str, list[float]]:
        """The inner edges of each binned column. Pass it as `bins=` to bin other data alike."""
        return {column: list(edges) for column, edges in self._edges.items()}

    def filter(self, predicate: Predicate, **limits: Unpack[Limits]) -> Self:
        """The transactions whose attributes pass, with the same ids and bins.

        Args:
            predicate: A Polars expression, or its SQL text. A binned column can be compared with a number
                (`age > 30`) or with a label (`age = '(30, 40]'`), and so can numbers and dates in text.
            **limits: See `Limits`.
        """
        require_polars_threads("filter")
        expression = as_expression(predicate, "The filter")
        if not self.attributes.width:
            raise InputError("These transactions have no attributes to filter by. Name columns to keep in attributes=.")
        with Control(**limits) as control:
            rows = passing(expression, self.attributes, "The filter", self._numbers).arg_true()
            return self._keeping_rows(rows, control)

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
        rows, sizes = self._data.longest(min(whole_number("n", n), len(self._data)))
        return pl.DataFrame({"transaction": self._ids_of(rows), "size": sizes})

    def __repr__(self) -> str:
        return summarise(self.total, self._items, self.longest(), self.attributes.columns, self.notes)

    def __getstate__(self) -> dict[str, Any]:
        rows, frequencies = self._data.slice(0, len(self._data))
        narrow = rows.cast(pl.List(id_dtype(len(self._labels))))
        return {**vars(self), "_data": (narrow, None if self.total == len(rows) else frequencies)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        rows, frequencies = state["_data"]
        data = _core.Data.from_ids(rows.cast(ID_LISTS), len(state["_labels"]), frequencies, Control())
        vars(self).update(state, _data=data)


def as_source(data: Counter | Baskets, control: Control) -> Counter:
    """`data` itself if it can count, and otherwise the transactions of these baskets."""
    if isinstance(data, Transactions) or (hasattr(type(data), "count_ids") and isinstance(data, Counter)):
        return data
    return Transactions.from_baskets(data, threads=control.threads, progress=False)  # type: ignore[arg-type]

"""Transactions held in memory: encoded once, immutable, and reused by every analysis."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, Unpack

import polars as pl

from basketry import _core
from basketry.control import Control, Limits, fraction, limited, require_polars_threads, whole_number
from basketry.data import line_values
from basketry.data.clock import Span
from basketry.data.encoded import Encoded
from basketry.data.frames import comparable
from basketry.data.ids import count_labels, id_dtype, item_table, named_ids
from basketry.data.labels import Item, as_item_list, as_label_lists
from basketry.data.levels import at_level
from basketry.data.notes import summed, warn_of_losses
from basketry.data.ranges import Range
from basketry.data.sessions import in_sessions
from basketry.data.sources import ID_LISTS, Counter, in_memory
from basketry.data.summary import describe_carried, summarise
from basketry.data.text.sql import Predicate, as_formula
from basketry.data.text.typed import TypedColumns
from basketry.errors import InputError
from basketry.hints import Argument

if TYPE_CHECKING:
    from basketry.reading import constructors

Baskets = Iterable[Iterable[Item | None]] | pl.Series
_BATCH_ROWS = 1 << 18


@dataclass(frozen=True, eq=False, repr=False)
class Transactions(Encoded):
    """A collection of baskets, ready to be mined. Create one with a `from_…` method or with `read`.

    Items are strings or integers. A repeat inside a basket counts once, a null is ignored, and an
    empty basket counts toward `total`. Labels are trimmed and normalised to Unicode NFC.

    >>> tx = Transactions.from_baskets([["tea", "jam"], ["tea"], []])
    >>> tx.total, tx.count([["tea"], ["tea", "jam"], ["gin"]]).to_list()
    (3, [2, 1, 0])
    """

    if TYPE_CHECKING:
        # `reading.constructors` adds these when basketry is imported.
        from_baskets = staticmethod(constructors.from_baskets)
        from_sequences = staticmethod(constructors.from_sequences)
        from_long = staticmethod(constructors.from_long)
        from_onehot = staticmethod(constructors.from_onehot)
        from_table = staticmethod(constructors.from_table)

    def __new__(cls, *state: object, **named: object) -> Self:
        """Refuse the call `Transactions(baskets)`. Unpickling passes no arguments."""
        if (state or named) and not isinstance(state[0] if state else named.get("_data"), _core.Data):
            raise InputError(
                "Transactions is not called directly. Use Transactions.from_baskets(baskets), another from_… method, "
                "or read(path)."
            )
        return super().__new__(cls)

    @classmethod
    def of(cls, encoded: Encoded, session_gap: Span | None = None, window: Span | None = None) -> Self:
        """The transactions that a layout encoded, cut into sessions by a `session_gap` or a `window`."""
        tx = cls(**vars(encoded))
        return (
            tx if (session_gap, window) == (None, None) else in_sessions(tx, tx.known_customers(), session_gap, window)
        )

    def __len__(self) -> int:
        """Return the number of transactions, which is `total`."""
        return self.total

    @property
    def total(self) -> int:
        """The denominator of support: the number of transactions, frequencies included."""
        return self._data.total

    @property
    def items(self) -> pl.DataFrame:
        """The `id`, `item`, `count` and `support` of each item that occurs, sorted by item.

        A table adds `column`, `label=` adds `code`, and `hierarchy=` a column for each level.
        """
        return self._items.clone()

    @cached_property
    def _items(self) -> pl.DataFrame:
        items = item_table(self._labels, self._data.item_counts(), self.total, Control(threads=1))
        return items.hstack([*self._details, *([] if self._columns is None else [self._columns])])

    @property
    def customers(self) -> pl.Series | None:
        """The UInt32 number of each row's customer, below the number of rows; None if there is no `customer`."""
        if (numbers := self.known_customers()) is None:
            return None
        anonymous, known = numbers.is_null().arg_true(), numbers.drop_nulls().max()
        first = known + 1 if isinstance(known, int) else 0
        own_numbers = pl.int_range(first, first + len(anonymous), dtype=pl.UInt32, eager=True)
        return numbers.scatter(anonymous, own_numbers).alias("customer")

    def known_customers(self) -> pl.Series | None:
        """Like `customers`, but a null customer stays null."""
        return None if self._known_customers is None else self._known_customers.clone()

    @cached_property
    def _known_customers(self) -> pl.Series | None:
        if self.customer is None or self.customer not in self.attributes.columns:
            return None
        return _core.number_rows([comparable(self.attributes[self.customer])], Control.current())[0]

    @property
    def times(self) -> pl.Series | None:
        """The time of each row, as dates, datetimes or numbers; None if there is no `time`."""
        return None if self.time is None else self.attributes.get_column(self.time, default=None)

    @property
    def carries(self) -> frozenset[str]:
        """Which of `customer`, `time` and `value` the data has."""
        carried = {"customer": self.customer, "time": self.time, "value": self._values}
        return frozenset(name for name, held in carried.items() if held is not None)

    @property
    def bins(self) -> dict[str, list[float]]:
        """The inner edges of each binned column. Pass it as `bins=` to bin other data the same way."""
        return {column: list(edges) for column, edges in self._edges.items()}

    @limited
    def filter(self, predicate: Predicate | Sequence[Predicate], **limits: Unpack[Limits]) -> Self:
        """Return the transactions whose attributes match a condition. Ids and bins are unchanged.

        Args:
            predicate: A Polars expression or its SQL text; a subgroup's condition; or a list of these, which must all
                hold. A binned column can be compared with a number (`age > 30`) or with a label (`age = '(30, 40]'`),
                and strings are parsed as numbers or dates as needed.
        """
        with Control(**limits) as control:
            return self.keeping_rows(self.meeting(predicate, control).arg_true(), control)

    def meeting(self, predicate: Predicate | Sequence[Predicate], control: Control) -> pl.Series:
        """Whether each row meets a condition, or all of a list of them, as `filter` takes it."""
        is_met, columns = pl.repeat(True, len(self._data), eager=True), self.typed_attributes(control)
        for one in predicate if isinstance(predicate, list | tuple | pl.Series) else [predicate]:
            is_met &= self._meeting_one(one, columns)  # type: ignore[arg-type]
        return is_met

    def _meeting_one(self, predicate: Predicate, columns: TypedColumns) -> pl.Series:
        names = self.attributes.columns
        if isinstance(predicate, str) and self._columns is not None and predicate in {*self._labels, *self._absent}:
            rows = self._data.matching((self._labels == predicate).arg_true().to_list(), columns.control)
            return pl.repeat(False, len(self._data), eager=True).scatter(rows, predicate not in self._absent)
        found = Range.parse(predicate, names) if isinstance(predicate, str) else None
        is_range = found is not None and found.column in names and str(found) == predicate
        formula = found.formula if found and is_range else as_formula(predicate, "The filter")
        if not names:
            raise InputError(
                "These transactions have no attributes to filter by. Name columns to keep in {}.",
                Argument("attributes"),
            )
        is_met, blanks = formula.passing(columns)
        warn_of_losses(summed([blanks]))
        return is_met

    @limited
    def split(self, share: float, *, seed: int = 0, **limits: Unpack[Limits]) -> tuple[Self, Self]:
        """Hold out a random `share`, and return the rest and that share, as in `train, test = tx.split(0.2)`.

        Args:
            share: The probability that a transaction is held out. If the data has customers, it applies to each
                customer, whose transactions stay together.
        """
        share = fraction("share", share, ends=False)
        with Control(**limits) as control:
            rest, held = self.split_keeping_ids(share, seed, control)
            return rest.compacted(control), held.compacted(control)

    def split_keeping_ids(self, share: float, seed: int, control: Control) -> list[Self]:
        """Like `split`, but both keep every item's id."""
        sides = self._data.split(share, seed, self.known_customers(), control)
        return [replace(self.at_rows(rows, control), _data=data) for data, rows in sides]

    @limited
    def at_level(self, level: str, **limits: Unpack[Limits]) -> Self:
        """Return the same transactions with each item replaced by its group at a level of the `hierarchy`.

        Values are summed, and the coarser levels are kept. An item with no group at that level is dropped, with a
        warning.

        >>> lines = {"id": [1, 1, 2], "sku": ["assam", "sencha", "gin"], "aisle": ["tea", "tea", "spirits"]}
        >>> tx = Transactions.from_long(lines, transaction="id", item="sku", hierarchy="aisle")
        >>> tx.at_level("aisle").items["item", "count"].rows()
        [('spirits', 1), ('tea', 1)]
        """
        with Control(**limits) as control:
            return at_level(self, level, control)

    @limited
    def count(self, itemsets: Baskets, **limits: Unpack[Limits]) -> pl.Series:
        """Count each itemset exactly. An itemset with an unknown item has a count of 0."""
        with Control(**limits) as control:
            return count_labels(as_label_lists(itemsets, "itemsets"), self, control)

    @limited
    def matching(self, itemset: Item | Iterable[Item], **limits: Unpack[Limits]) -> pl.Series:
        """Return the ids of the transactions that contain every item of `itemset`."""
        with Control(**limits) as control:
            ids, is_known = named_ids(as_item_list(itemset, "itemset").implode(), self, control)
            rows = self._data.matching(ids[0].to_list(), control)
            return self.ids_of(rows if is_known[0] else rows.clear())

    def count_ids(self, itemsets: pl.Series, control: Control) -> pl.Series:
        """Count itemsets given as item ids. For plugins: see `Counter`."""
        return self._data.count(itemsets, control)

    def in_memory(self) -> Self:
        """Return this object. For plugins: see `InMemory`."""
        return self

    def batches(self, control: Control) -> Iterator[pl.DataFrame]:
        """Yield the transactions as item ids. For plugins: see `RowSource`."""
        for start in range(0, len(self._data), _BATCH_ROWS):
            control.check(start, len(self._data))
            yield pl.DataFrame(dict(zip(["items", "frequency"], self._data.slice(start, _BATCH_ROWS), strict=True)))

    def lines(self, control: Control) -> Iterator[pl.DataFrame]:
        """Yield the line items as ids, with their customers, times and values. For plugins: see `LineSource`."""
        require_polars_threads("lines")
        carried = {role: name for role, name in (("customer", self.customer), ("time", self.time)) if name}
        for start in range(0, len(self._data), _BATCH_ROWS):
            control.check(start, len(self._data))
            lines = line_values.as_lines(self._data, self._values, start, _BATCH_ROWS)
            columns = [self.attributes[name].gather(lines["row"]).alias(role) for role, name in carried.items()]
            yield lines.hstack(columns).cast({"row": pl.Int64}).rename({"row": "transaction"})

    def longest(self, n: int = 5) -> pl.DataFrame:
        """Return the `transaction` id and the `size` of the `n` longest baskets."""
        rows, sizes = self._data.longest(min(whole_number("n", n), len(self._data)))
        return pl.DataFrame({"transaction": self.ids_of(rows), "size": sizes})

    def __repr__(self) -> str:
        carried = describe_carried(self)
        attributes = self.attributes.columns
        return summarise("Transactions", self.total, self._items, self.longest(), attributes, self.notes, carried)

    def __getstate__(self) -> dict[str, Any]:
        rows, frequencies = self._data.slice(0, len(self._data))
        narrow = rows.cast(pl.List(id_dtype(len(self._labels))))
        return {**vars(self), "_data": (narrow, None if self.total == len(rows) else frequencies)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        rows, frequencies = state["_data"]
        data = _core.Data.from_ids(rows.cast(ID_LISTS), len(state["_labels"]), frequencies, Control())
        vars(self).update(state, _data=data)


def as_source(data: Counter | Baskets, control: Control, *, merge_case: bool | None = None) -> Counter:
    """Return `data` if it is a `Counter`, and otherwise build transactions from its baskets."""
    if (tx := in_memory(data)) is not None:
        return tx
    if hasattr(type(data), "count_ids") and isinstance(data, Counter):
        require_polars_threads("Data that is not in memory")
        return data
    return Transactions.from_baskets(data, merge_case=merge_case, threads=control.threads, progress=False)  # type: ignore[arg-type]

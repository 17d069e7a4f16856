"""Transactions that are held in parts, on disk or on many machines, and never all in memory at once.

A subclass says how to run functions on its parts. This class numbers the items across the parts and
counts itemsets, and the standard miners do the rest.
"""

import copy
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import NoReturn, Self, TypeVar, Unpack

import polars as pl

from basketry import _core
from basketry.control import Control, Limits, limited
from basketry.data.encoded import Naming, ranked, renumbered
from basketry.data.frames import take
from basketry.data.ids import count_labels, item_table
from basketry.data.labels import as_label_lists
from basketry.data.projections import line_items
from basketry.data.strata import as_categories, by_attribute, check_strata
from basketry.data.summary import summarise
from basketry.data.text.spelling import respell
from basketry.data.transactions import Baskets, Transactions
from basketry.errors import InputError

T = TypeVar("T")
Work = Callable[[Transactions, Control], T]
Merge = Callable[[T, T], T]
Split = Work[Iterable[tuple[int, pl.DataFrame]]]
Gather = Callable[[int, pl.DataFrame, Control], pl.DataFrame]
_Strata = tuple[pl.DataFrame, Sequence[pl.Series]]

_LONGEST = 5
# For an item or an attribute of a loaded transaction, in its part and in the whole.
_BYTES_PER_CELL = 32
_MAX_TOTAL = 1 << 53


class Partitioned(ABC):
    """Data in parts, each of which fits in memory as `Transactions`. It is a `Counter` and an `AttributeCounter`.

    A subclass implements `fold_parts` and `shuffle_parts`, and calls `__init__` once they work. There
    is at least one part, and no transaction is split between parts. Any partitioning gives the same
    results; equal-sized random samples are the fastest. All the functions that a
    subclass receives can be pickled, and so can their results.

    Attributes:
        total: The number of transactions, frequencies included.
        rows: The same without the frequencies.
        parts: The number of parts that are not empty.
        largest_part: The number of line items in the largest part, which is the target size for a unit of work.
        notes: Everything that was guessed, merged or dropped while loading.
        attribute_names: The attributes of the transactions.
        merges_case: Whether labels that differ only in case were merged.
        customer: The attribute of the parts that has their customers, if any.
        time: The attribute that has their times, if any.
    """

    customer: str | None = None
    time: str | None = None
    _has_values = False
    _steps: tuple[Work[Transactions], ...] = ()

    def __init__(self, control: Control, *, merge_case: bool | None = None, notes: Sequence[str] = ()) -> None:
        """Find the items and their counts, in one pass."""
        self._number_items(Naming(merge_case), (), control)
        self.notes: tuple[str, ...] = (*notes, *self.notes)

    def _number_items(self, naming: Naming, tallies: Iterable[pl.DataFrame], control: Control) -> None:
        """`tallies` are the catalogue's tallies of the lines. They are not read until the pass is over."""
        survey = self.fold_parts(_Survey.of, _Survey.joined, control)
        if survey.total > _MAX_TOTAL:
            raise InputError(f"There can be at most {_MAX_TOTAL:,} transactions, frequencies included.")
        spellings, counts = survey.items.sort("item")
        labels, remarks = spellings, list[str]()
        if spellings.dtype == pl.String:
            labels, remarks = respell(spellings, counts, naming.merge_case, trim=naming.trim)
        ids, labels = ranked(labels, control)
        details = pl.DataFrame()
        if naming.catalogue.fields:
            description = naming.catalogue.describe(labels, tallies, merge_case=bool(naming.merge_case))
            new_ids, labels = ranked(description.labels, control)
            ids, details = new_ids.gather(ids), take(description.details, new_ids.arg_sort())
            remarks += description.notes
        self.total, self.rows, self.parts, self.largest_part = survey.total, survey.rows, survey.parts, survey.largest
        self.merges_case = bool(naming.merge_case)
        self.notes = tuple(remarks)
        self._checksum, self._longest, self.attribute_names = survey.checksum, survey.longest, survey.attributes
        self._numbering = _Numbering(spellings, ids, labels)
        if ids.count() > len(labels):
            # A basket may hold two spellings of one item, so their counts do not add.
            counts = self.fold(_item_counts, _added, control)
        else:
            counts = counts.filter(ids.is_not_null()).gather(ids.drop_nulls().arg_sort())
        self._items = item_table(labels, counts, self.total, control).hstack(details.get_columns())

    def __len__(self) -> int:
        """The number of transactions, which is `total`."""
        return self.total

    @property
    def carries(self) -> frozenset[str]:
        """Which of `customer`, `time` and `value` the data has."""
        carried = {"customer": self.customer is not None, "time": self.time is not None, "value": self._has_values}
        return frozenset(name for name, is_held in carried.items() if is_held)

    @abstractmethod
    def fold_parts(self, work: Work[T], merge: Merge[T], control: Control) -> T:
        """Call `work` on every part, and combine the results two at a time with `merge`, in any order."""

    @abstractmethod
    def shuffle_parts(self, split: Split, gather: Gather, control: Control) -> Iterable[pl.DataFrame]:
        """Call `split` on every part to get keyed frames, and return the result of `gather` for each key.

        `gather` is called once for each key, with all the frames of that key concatenated.
        """

    def fold(self, work: Work[T], merge: Merge[T], control: Control) -> T:
        """Like `fold_parts`, but in each part the items have the ids that they have in `items`."""
        numbered: Work[tuple[T, int]] = partial(_work, work, self._prepare)
        merged: Merge[tuple[T, int]] = partial(_merge, merge)
        result, checksum = self.fold_parts(numbered, merged, control)
        if checksum != self._checksum:
            raise data_changed()
        return result

    def shuffle(self, split: Split, gather: Gather, control: Control) -> Iterable[pl.DataFrame]:
        """Like `shuffle_parts`, but in each part the items have the ids that they have in `items`."""
        return self.shuffle_parts(partial(_split, split, self._prepare), gather, control)

    @property
    def _prepare(self) -> Work[Transactions]:
        """What turns a part as it is stored into a part of this data."""
        roles = self.customer, self.time
        return partial(_prepared, self._numbering, roles, self._has_values, self._steps)

    def without_values(self) -> Self:
        """Return the same transactions without the values of their lines, for a quicker pass."""
        plain = copy.copy(self)
        plain._has_values = False
        return plain

    def selection(self, select: Work[Transactions], total: int, counts: pl.Series) -> Self:
        """Return the transactions that `select` keeps of each part, given their total and their items' counts."""
        selected = copy.copy(self)
        selected._steps, selected.total = (*self._steps, select), total
        selected._items = self._items.with_columns(item_table(self._items["item"], counts, total, Control.current()))
        return selected

    @property
    def items(self) -> pl.DataFrame:
        """`id`, `item`, `count` and `support` of the items that occur, ascending."""
        return self._items.clone()

    @limited
    def count(self, itemsets: Baskets, **limits: Unpack[Limits]) -> pl.Series:
        """Count each itemset exactly, in one pass. An itemset with an unknown item has a count of 0."""
        with Control(**limits) as control:
            return count_labels(as_label_lists(itemsets, "itemsets"), self, control)

    def count_ids(self, itemsets: pl.Series, control: Control) -> pl.Series:
        """Count itemsets given as item ids. For plugins: see `Counter`."""
        if itemsets.is_empty():
            return pl.Series(dtype=pl.Int64)
        # A part is quicker to index without the items that no itemset has.
        return self._with_items_of(itemsets).fold(partial(_count, itemsets), _added, control)

    def loaded(self, itemsets: pl.Series, control: Control) -> Transactions:
        """Return all the transactions in memory, with their attributes, but only the items of these lists of ids."""
        lines = int(self._items["count"].gather(itemsets.explode(empty_as_null=False).unique()).sum())
        control.require(_BYTES_PER_CELL * (lines + self.total * (1 + len(self.attribute_names))))
        return concatenated(self._with_items_of(itemsets).fold(_listed, operator.add, control), control)

    def _with_items_of(self, itemsets: pl.Series) -> Self:
        """The same transactions without the other items, and without values. Ids stay as they are."""
        used, old = itemsets.explode(empty_as_null=False).unique(), self._numbering
        narrowed = self.without_values()
        narrowed._numbering = replace(old, ids=old.ids.set(~old.ids.is_in(used.implode()).fill_null(False), None))
        return narrowed

    def attribute_sizes(self, control: Control) -> dict[str, int]:
        """See `AttributeCounter`."""
        if not self.attribute_names:
            return {}
        return {name: len(values) for name, values in self.fold(_attribute_values, _united, control).items()}

    def count_ids_by(
        self, itemsets: pl.Series, attributes: Sequence[str], control: Control
    ) -> tuple[pl.DataFrame, Sequence[pl.Series]]:
        """See `AttributeCounter`."""
        strata, counts = self.fold(partial(_count_by, itemsets, attributes), _added_by, control)
        control.require(8 * len(counts) * len(itemsets))
        return strata, counts

    @limited
    def filter(self, predicate: object, **limits: Unpack[Limits]) -> NoReturn:
        """Only transactions in memory can be filtered."""
        raise InputError(
            f"A {type(self).__name__} cannot be filtered. Scan again, with where= or from a filtered frame."
        )

    def split(self, *arguments: object, **keywords: object) -> NoReturn:
        """Only transactions in memory can be split."""
        raise InputError(f"A {type(self).__name__} cannot be split. Scan each part with where=, or use read().")

    def at_level(self, *arguments: object, **keywords: object) -> NoReturn:
        """Only transactions in memory can change their level."""
        raise InputError(
            f"A {type(self).__name__} cannot change its level. Scan again with that column as item=, joining it to "
            "the lines in a lazy frame if necessary; or use read()."
        )

    @limited
    def matching(self, itemset: object, **limits: Unpack[Limits]) -> NoReturn:
        """Only transactions in memory can list their ids."""
        raise InputError(
            f"A {type(self).__name__} does not list transactions. count() says how many match; to see which, filter "
            "the source by the items, or use read()."
        )

    def keeping_items(self, is_kept: pl.Series) -> Self:
        """Return the same transactions with only some of the items, renumbered. No data is read."""
        new_ids = renumbered(is_kept)
        old, narrowed = self._numbering, copy.copy(self)
        narrowed._numbering = _Numbering(old.spellings, new_ids.gather(old.ids), old.labels.filter(is_kept))
        narrowed._items = self._items.filter(is_kept).drop("id").with_row_index("id")
        return narrowed

    def __repr__(self) -> str:
        title = f"{type(self).__name__} in {self.parts:,} part{'s' * (self.parts != 1)}"
        carried = {"carries": ", ".join(sorted(self.carries))} if self.carries else {}
        return summarise(title, self.total, self._items, self._longest, self.attribute_names, self.notes, carried)


def data_changed() -> InputError:
    """The error for a pass that did not see what an earlier one saw."""
    return InputError("The data changed between two passes over it. Write it to files, and mine those.")


def concatenated(parts: Sequence[Transactions], control: Control) -> Transactions:
    """The rows of parts that have the same item ids, with their attributes and their values."""
    parts = [part for part in parts if part.total] or parts
    first = parts[0]
    rows, frequencies = zip(*(part.native.slice(0, len(part.native)) for part in parts), strict=True)
    data = _core.Data.from_ids(pl.concat(rows), len(first.labels), pl.concat(frequencies), control)
    attributes = pl.concat([part.attributes for part in parts], how="vertical_relaxed")
    lists = [part.line_values.to_frame("value") for part in parts if part.line_values is not None]
    values = pl.concat(lists, how="vertical_relaxed", rechunk=True).to_series() if lists else None
    return replace(first, _data=data, _ids=None, _values=values, attributes=attributes, _written_times=None)


@dataclass(frozen=True)
class _Numbering:
    """The id, if any, that each of the parts' `spellings` has among the `labels` of the whole."""

    spellings: pl.Series
    ids: pl.Series
    labels: pl.Series

    def applied(self, part: Transactions, control: Control) -> Transactions:
        own = part._labels.cast(self.spellings.dtype).alias("item").to_frame()
        table = pl.DataFrame({"item": self.spellings, "id": self.ids})
        ids = own.join(table, on="item", how="left", maintain_order="left")["id"]
        return part._renumbered(ids, self.labels, control)


@dataclass(frozen=True)
class _Survey:
    items: pl.DataFrame
    longest: pl.DataFrame
    attributes: list[str]
    total: int
    rows: int
    parts: int
    largest: int
    checksum: int

    @classmethod
    def of(cls, part: Transactions, control: Control) -> "_Survey":
        rows, counts = len(part._data), part._data.item_counts()
        longest = part.longest(_LONGEST)
        longest = longest if part._ids is not None else longest.with_columns(transaction=None)
        items = pl.DataFrame({"item": part._labels, "count": counts}).filter(counts > 0)
        return cls(
            items, longest, part.attributes.columns, part.total, rows, int(rows > 0), line_items(part), _checksum(part)
        )

    def joined(self, other: "_Survey") -> "_Survey":
        if not (self.parts and other.parts):
            return self if self.parts else other
        lists = [one.items for one in (self, other) if one.items.height] or [self.items]
        longest = pl.concat([self.longest, other.longest], how="vertical_relaxed")
        return _Survey(
            pl.concat(lists, how="vertical_relaxed").group_by("item").agg(pl.col("count").sum()),
            longest.sort("size", "transaction", descending=[True, False]).head(_LONGEST),
            self.attributes,
            self.total + other.total,
            self.rows + other.rows,
            self.parts + other.parts,
            max(self.largest, other.largest),
            self.checksum + other.checksum,
        )


def _checksum(part: Transactions) -> int:
    """A checksum that can be summed over parts, and that detects nearly any change to the data."""
    counts = part._data.item_counts().cast(pl.Int128)
    return part.total + int((counts * (part._labels.hash() % _MAX_TOTAL).cast(pl.Int128)).sum())


def _prepared(
    numbering: _Numbering,
    roles: tuple[str | None, str | None],
    has_values: bool,
    steps: Sequence[Work[Transactions]],
    part: Transactions,
    control: Control,
) -> Transactions:
    if part.ids is None:
        # Positions would be the same in every part, and a holdout is chosen by id.
        first = _checksum(part) % _MAX_TOTAL
        part = part.with_ids(pl.int_range(first, first + len(part.native), eager=True).alias("transaction"))
    part = numbering.applied(part if has_values else part.with_values(None), control)
    part = replace(part, customer=roles[0], time=roles[1])
    for step in steps:
        part = step(part, control)
    return part


def _work(work: Work[T], prepare: Work[Transactions], part: Transactions, control: Control) -> tuple[T, int]:
    return work(prepare(part, control), control), _checksum(part)


def _merge(merge: Merge[T], one: tuple[T, int], other: tuple[T, int]) -> tuple[T, int]:
    return merge(one[0], other[0]), one[1] + other[1]


def _split(
    split: Split, prepare: Work[Transactions], part: Transactions, control: Control
) -> Iterable[tuple[int, pl.DataFrame]]:
    return split(prepare(part, control), control)


def _count(itemsets: pl.Series, part: Transactions, control: Control) -> pl.Series:
    return part.count_ids(itemsets, control)


def _listed(part: Transactions, control: Control) -> list[Transactions]:
    return [part]


def _added(one: pl.Series, other: pl.Series) -> pl.Series:
    return one + other


def _item_counts(part: Transactions, control: Control) -> pl.Series:
    return part._data.item_counts()


def _attribute_values(part: Transactions, control: Control) -> dict[str, pl.Series]:
    names = by_attribute(part).attribute_sizes(control)
    return {name: as_categories(part.attributes[name]).drop_nulls().unique() for name in names}


def _united(one: dict[str, pl.Series], other: dict[str, pl.Series]) -> dict[str, pl.Series]:
    both = {name: pl.concat([one[name].to_frame(), other[name].to_frame()], how="vertical_relaxed") for name in one}
    return {name: values.to_series().unique() for name, values in both.items()}


def _count_by(itemsets: pl.Series, attributes: Sequence[str], part: Transactions, control: Control) -> _Strata:
    return by_attribute(part).count_ids_by(itemsets, attributes, control)


def _added_by(one: _Strata, other: _Strata) -> _Strata:
    strata, counts = pl.concat([one[0], other[0]], how="vertical_relaxed"), [*one[1], *other[1]]
    places = strata.with_row_index("(place)").group_by(strata.columns).agg("(place)")
    check_strata(places.height, strata.columns)
    added = [reduce(_added, (counts[place] for place in same)) for same in places["(place)"].to_list()]
    return places.drop("(place)"), added

"""What every layout is turned into: rows of item ids, and all that is known about them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data.frames import take
from basketry.data.labels import Item
from basketry.data.text.spelling import respell


@dataclass(frozen=True, eq=False, repr=False)
class Encoded:
    """The state of `Transactions`, and the steps that change its rows or its items."""

    _data: _core.Data
    _labels: pl.Series
    """The label of each id. They ascend, and every one occurs."""
    _ids: pl.Series | None = None
    """The id of each row, unless that is its position."""
    attributes: pl.DataFrame = field(default_factory=pl.DataFrame)
    """What is known of each transaction besides its items, a row for each."""
    notes: tuple[str, ...] = ()
    """All that was guessed, merged or dropped on the way in."""
    _absent: frozenset[Item] = frozenset()
    """Items that were in the data before some of it was left out. Naming one is no mistake."""
    _columns: pl.Series | None = None
    """For a table, the column that each item comes from."""
    _edges: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    _numbers: pl.DataFrame = field(default_factory=pl.DataFrame)
    """The binned columns as they were before binning."""
    customer: str | None = None
    """The attribute that says who made each transaction, if there is one."""

    def _ids_of(self, rows: pl.Series) -> pl.Series:
        return rows.cast(pl.Int64).alias("transaction") if self._ids is None else self._ids.gather(rows)

    def _noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def _keeping_rows(self, rows: pl.Series, control: Control) -> Self:
        """The transactions at these UInt32 positions, with their ids and attributes."""
        return self._at_rows(rows, control)._compacted(control)

    def _at_rows(self, rows: pl.Series, control: Control) -> Self:
        """As `_keeping_rows`, but every item keeps its id, even if it no longer occurs."""
        return replace(
            self,
            _data=self._data.select(rows, control),
            _ids=self._ids_of(rows),
            attributes=take(self.attributes, rows),
            _numbers=take(self._numbers, rows),
        )

    def _keeping_items(self, is_kept: pl.Series, control: Control) -> Self:
        """The same transactions with only some of the items, whose ids are renumbered."""
        new_ids = renumbered(is_kept)
        labels = self._labels.filter(is_kept)
        return replace(
            self,
            _data=self._data.relabel(new_ids, len(labels), control),
            _labels=labels,
            _absent=self._absent.union(self._labels.filter(~is_kept)),
            _columns=None if self._columns is None else self._columns.filter(is_kept),
        )

    def _compacted(self, control: Control) -> Self:
        """Without the ids of items that no transaction holds."""
        counts = self._data.item_counts()
        return self._keeping_items(counts > 0, control) if counts.min() == 0 else self

    def _respelt(self, merge_case: bool | None, control: Control) -> Self:
        """With tidy labels in ascending order. Ids whose labels become equal are merged."""
        if self._labels.dtype != pl.String:
            return self._compacted(control)
        labels = self._labels.to_list()
        spelt, notes = respell(labels, self._data.item_counts().to_list(), merge_case)
        respelt = self._noting(*notes) if notes else self
        if spelt != labels or "" in spelt:
            respelt = respelt._relabelled(pl.Series([label or None for label in spelt], dtype=pl.String), control)
        return respelt._compacted(control)

    def _relabelled(self, labels: pl.Series, control: Control) -> Self:
        """With a new label for each id, in any order, with repeats, and with a null to remove the item."""
        new_ids, distinct = ranked(labels, control)
        return replace(self, _data=self._data.relabel(new_ids, len(distinct), control), _labels=distinct)


def renumbered(is_kept: pl.Series) -> pl.Series:
    """By old id, the new id of each item that is kept, and a null for the others."""
    return (is_kept.cum_sum() - 1).cast(pl.UInt32).set(~is_kept, None)


def ranked(values: pl.Series, control: Control) -> tuple[pl.Series, pl.Series]:
    """The place of each value among the distinct ones (null for a null), and those in ascending order."""
    codes, firsts = _core.number_rows([values], control)
    distinct = values.gather(firsts)
    data, labels = _core.Data.from_baskets(_core.nest(distinct, [1] * len(distinct)), None, control)
    places = data.slice(0, len(data))[0].explode(empty_as_null=False)
    return places.gather(codes), labels

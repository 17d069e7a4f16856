"""Projections: the rows of a part that hold one of a group of items, and their way to and from frames."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data.transactions import Transactions

# A row takes as much memory as this many line items do.
_ROW = 2
# The rows that are taken apart at a time.
_BLOCK = 1 << 17


@dataclass(frozen=True)
class Projector:
    """How rows are projected. Items are ranked, and a projection holds the rows of some consecutive ranks.

    Attributes:
        ranks: By id, the UInt32 rank; null for an item that has no projection.
        trims: Whether a projection drops the items that are ranked before its own, or not at all.
        needs: Sets of ids. A row that does not hold an item of each set is in no projection.
    """

    ranks: pl.Series
    trims: bool
    needs: Sequence[Sequence[int]] = ()

    def sizes(self, part: Transactions, control: Control) -> pl.DataFrame:
        """By rank, in line items: the `size` of the item's own projection, and what it `adds` to those after it."""
        ranked = self.ranks.count()
        sizes = pl.DataFrame({"size": pl.zeros(ranked, pl.Int64, eager=True)}).with_columns(adds="size")
        in_order = part._data.relabel(self.ranks, ranked, control)
        for start in range(0, len(in_order), _BLOCK):
            control.check()
            rows = pl.DataFrame({"rank": in_order.slice(start, _BLOCK)[0], "item": part._data.slice(start, _BLOCK)[0]})
            rows = self._needed(rows).select("rank", length=pl.col("item").list.len(), end=pl.col("rank").list.len())
            cells = rows.with_columns(pl.col("end").cum_sum()).explode("rank", empty_as_null=False)
            left, length = pl.col("end") - pl.int_range(pl.len()), pl.col("length")
            size = _ROW + (left if self.trims else length)
            adds = (left == 1) * (_ROW + (0 if self.trims else length)) + int(self.trims)
            cells = cells.select("rank", size=size.cast(pl.Int64), adds=adds.cast(pl.Int64))
            sums = cells.group_by("rank").sum()
            sizes = sizes + pl.DataFrame([(one * 0).scatter(sums["rank"], sums[one.name]) for one in sizes])
        return sizes

    def split(self, groups: pl.Series, part: Transactions, control: Control) -> Iterator[tuple[int, pl.DataFrame]]:
        """Each group's number and its rows, as `packed`. `groups` has each rank's: 0, 1, 2, … and then nulls."""
        ids, group_of = pl.int_range(len(self.ranks), dtype=pl.UInt32, eager=True), groups.gather(self.ranks)
        first_ranks = groups.drop_nulls().arg_unique()
        rows = pl.DataFrame({"group": _rows(part._data.relabel(group_of, len(first_ranks), control))})
        rows = rows.with_row_index()
        rows = self._needed(rows.with_columns(item=_rows(part._data))).drop("item") if self.needs else rows
        members = rows.explode("group", empty_as_null=False).group_by("group").agg("index")
        for group, held in zip(members["group"], members["index"], strict=True):
            control.check()
            data = part._data.select(held, control)
            if self.trims:
                is_earlier = (self.ranks < first_ranks[group]).fill_null(True)
                data = data.relabel(ids.set(is_earlier, None), len(ids), control)
            yield group, packed(data, len(ids))

    def _needed(self, rows: pl.DataFrame) -> pl.DataFrame:
        for ids in self.needs:
            rows = rows.filter(pl.col("item").list.eval(pl.element().is_in(ids)).list.any())
        return rows


def packed(data: _core.Data, items: int) -> pl.DataFrame:
    """Rows of ids below `items`, as a frame of `items` and `frequency` that takes little room."""
    rows, frequencies = data.slice(0, len(data))
    narrowest = pl.UInt8 if items <= 1 << 8 else pl.UInt16 if items <= 1 << 16 else pl.UInt32
    return pl.DataFrame({"items": rows.cast(pl.List(narrowest)), "frequency": frequencies})


def unpacked(rows: pl.DataFrame, labels: pl.Series, control: Control) -> Transactions:
    """The transactions of a `packed` frame, given the label of each id."""
    data, ids = _core.Data.from_baskets(rows["items"], rows["frequency"], control)
    is_complete = len(ids) == len(labels)
    return Transactions(data if is_complete else data.relabel(ids.cast(pl.UInt32), len(labels), control), labels)


def _rows(data: _core.Data) -> pl.Series:
    return data.slice(0, len(data))[0]

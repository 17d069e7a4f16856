"""The values of lines. A row's values are a list, in the order of its item ids."""

import math
from dataclasses import dataclass
from typing import Self

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data.decimals import Unit
from basketry.data.frames import polars_errors
from basketry.data.notes import Loss
from basketry.errors import InputError

VALUE = "(value)"
"""The column of a frame of lines that holds their values, once they are computed."""


def as_values(values: pl.Series) -> pl.Series:
    """`values`, or lists of them, as Int64 if they are integers and as Float64 otherwise."""
    is_nested = isinstance(values.dtype, pl.List)
    dtype = values.dtype.inner if isinstance(values.dtype, pl.List) else values.dtype
    is_empty = not (values.list.len().sum() if is_nested else values.count())
    if not dtype.is_numeric() and not is_empty:
        raise InputError(f"value must be a number for each line, but it gives {values.dtype}.")
    wanted = pl.Int64 if dtype.is_integer() else pl.Float64
    with polars_errors("value is too large for 64 bits. Cast one of its columns to DOUBLE"):
        return values.cast(pl.List(wanted) if is_nested else wanted, strict=dtype.is_integer()).alias(VALUE)


def without_gaps(values: pl.Series, has_item: pl.Series) -> tuple[pl.Series, Loss]:
    """Replace null and non-finite values with 0, and return a note on how many there were."""
    is_gap = ~values.is_finite().fill_null(False)
    note = Loss("There is no value in {rows}, so it counts as 0 there.", int((is_gap & has_item).sum()))
    return values.set(is_gap, 0) if is_gap.any() else values, note


def by_row(row_of: pl.Series, ids: pl.Series, values: pl.Series, data: _core.Data, control: Control) -> pl.Series:
    """The list of values of each row of `data`, from the row, the item and the value of each line. Repeats add up."""
    return data.sum_lines(row_of, ids, values, control).alias("value")


def as_lines(data: _core.Data, values: pl.Series | None, start: int, rows: int) -> pl.DataFrame:
    """The `row`, the `item`, the `frequency` and any `value` of each line of some rows."""
    items, frequencies = data.slice(start, rows)
    frame = pl.DataFrame({"item": items, "frequency": frequencies}).with_row_index("row", start)
    if values is None:
        return frame.explode("item", empty_as_null=False)
    return frame.with_columns(value=values.slice(start, rows)).explode("item", "value", empty_as_null=False)


@dataclass(frozen=True)
class Amounts:
    """The value of each item of each row, end to end, as integers of one `unit`. Sums of those are exact."""

    units: pl.Series
    unit: Unit
    most: int
    """No itemset is worth more units than this."""

    @classmethod
    def of(cls, data: _core.Data, values: pl.Series) -> Self:
        """Build the amounts of `data`, whose rows have these lists of `values`."""
        flat = values.explode(empty_as_null=False)
        # Most data has no negative value, and needs no copy without the signs.
        floats = flat.cast(pl.Float64)
        magnitude = float((floats.abs() if (floats < 0).any() else floats).sum())
        if data.total > len(data):
            lines = as_lines(data, values, 0, len(data))
            magnitude = float((lines["value"].cast(pl.Float64).abs() * lines["frequency"]).sum())
        unit = Unit.for_numbers(flat, magnitude)
        return cls(unit.encode(flat), unit, math.ceil(unit.exactly(magnitude)))

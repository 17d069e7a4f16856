"""The features that describe subgroups: the data's items, and its numeric columns before binning."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data import Transactions, as_source, require_in_memory
from basketry.data.bins import FEW_VALUES
from basketry.data.frames import is_frame
from basketry.data.ranges import Range
from basketry.data.sources import is_table
from basketry.data.text.types import DATED
from basketry.errors import InputError
from basketry.hints import Function

_NUMBER_BYTES = 8
DESCRIPTION_SCHEMA = {"owner": pl.UInt32, "feature": pl.UInt32, "above": pl.Float64, "at_most": pl.Float64}


def as_transactions(data: Any, function: str, control: Control, **table_options: Any) -> Transactions:
    """Load `data` into memory. A frame is treated as a table of attributes, and a list as baskets."""
    if is_frame(data) or isinstance(data, Mapping):
        tx = Transactions.from_table(data, **table_options)
        control.hold(tx.attributes.estimated_size() + tx.unbinned.estimated_size())
        return tx
    return require_in_memory(as_source(data, control), Function(function))


def numbers_in(tx: Transactions, column: str) -> pl.Series:
    """An attribute as Float64, with dates and durations in days. Raises `InputError` if it has no order."""
    Control.current().check()
    values = tx.unbinned.get_column(column, default=tx.attributes[column])
    if (dates := dates_in(tx, column)) is not None:
        return dates.to_physical().cast(pl.Float64)
    if values.dtype == pl.Duration:
        return values.dt.total_days(fractional=True)
    if not values.dtype.is_numeric() and values.dtype not in (pl.Null, pl.Boolean):
        values = tx.typed_attributes(Control.current()).values(column, "number")
    # Cast through a string, so that the Float32 0.1 stays 0.1.
    return (values.cast(pl.String) if values.dtype == pl.Float32 else values).cast(pl.Float64).fill_nan(None)


def dates_in(tx: Transactions, column: str) -> pl.Series | None:
    """The day of each value of an attribute, if it holds dates or datetimes, typed or as text."""
    values = tx.attributes[column]
    if (found := tx.text_types.get(column)) and found.kind in DATED:
        # Dates that could be read in two ways stay plain items.
        with suppress(InputError):
            values = tx.typed_attributes(Control.current()).values(column, "time")
    return values.dt.date() if values.dtype in (pl.Date, pl.Datetime) else None


def numbers_for(tx: Transactions, bounds: Range) -> pl.Series:
    """The numbers that a range refers to. Raises `InputError` if it compares dates with numbers."""
    if (dates_in(tx, bounds.column) is not None) != bounds.of_dates and tx.attributes[bounds.column].count():
        expected = "a number" if bounds.of_dates else "a date, such as 2024-06-01"
        raise InputError(f"The bound in {str(bounds)!r} must be {expected}, like the values of {bounds.column!r}.")
    return numbers_in(tx, bounds.column)


def ordered_columns(tx: Transactions) -> list[str]:
    """The mined columns of a table that get ranges: those with three or more distinct dates or numbers."""
    if not is_table(tx):
        return []
    sizes: dict[str, int] = dict(tx.items["column"].drop_nulls().value_counts().rows())

    def is_ordered(column: pl.Series) -> bool:
        size = sizes.get(column.name, 0)
        if column.dtype.is_numeric():
            return 2 < size <= FEW_VALUES
        return size > 2 and (column.dtype == pl.Duration or dates_in(tx, column.name) is not None)

    binned = set(tx.unbinned.columns)
    return [column.name for column in tx.attributes if column.name in binned or is_ordered(column)]


@dataclass(frozen=True)
class Descriptions:
    """Lists of conditions, one row per condition: the index of its list, its feature, and its range bounds.

    A feature is an item id, or a column index numbered after the last id.
    """

    frame: pl.DataFrame
    count: int

    @classmethod
    def of(cls, columns: Iterable[pl.Series]) -> Self:
        """Build from the columns that the search returned."""
        frame = pl.DataFrame(dict(zip(DESCRIPTION_SCHEMA, columns, strict=True)))
        return cls(frame, frame["owner"].n_unique())

    @classmethod
    def of_ids(cls, lists: pl.Series) -> Self:
        """Describe each list of item ids."""
        frame = lists.to_frame("feature").with_row_index("owner").explode("feature", empty_as_null=False)
        return cls(frame.with_columns(above=-math.inf, at_most=math.inf), len(lists))

    @property
    def columns(self) -> list[pl.Series]:
        """The columns of `frame`, for the Rust module."""
        return self.frame.select(*DESCRIPTION_SCHEMA).get_columns()

    def filter(self, is_kept: pl.Series) -> Self:
        """Keep some of the lists and renumber them."""
        frame = self.frame.filter(is_kept.gather(self.frame["owner"]))
        owners = is_kept.cum_sum().gather(frame["owner"]) - 1
        return type(self)(frame.with_columns(owner=owners), int(is_kept.sum()))


@dataclass(frozen=True)
class Features:
    """Some rows of the data. `columns` has Float64 numbers, with NaN for a null."""

    data: _core.Data
    labels: pl.Series
    columns: list[pl.Series]
    are_dates: list[bool]

    @classmethod
    def of(cls, tx: Transactions, names: Sequence[str]) -> Self:
        """The items of `tx`, and these of its attributes as numbers."""
        Control.current().hold(_NUMBER_BYTES * len(tx.native) * len(names))
        columns = [numbers_in(tx, name).fill_null(math.nan).alias(name) for name in names]
        return cls(tx.native, tx.labels, columns, [dates_in(tx, name) is not None for name in names])

    def at(self, data: _core.Data, rows: pl.Series) -> Self:
        """The features of `data`, which consists of these `rows` of the full data."""
        Control.current().hold(_NUMBER_BYTES * len(rows) * len(self.columns))
        return replace(self, data=data, columns=[column.gather(rows) for column in self.columns])

    def texts(self, descriptions: Descriptions) -> pl.Series:
        """Each description as a list of strings."""
        keys, items = ["feature", "above", "at_most"], len(self.labels)
        distinct = descriptions.frame.select(keys).unique()

        def text(feature: int, above: float, at_most: float) -> str:
            if feature < items:
                return str(self.labels[feature])
            return str(Range(self.columns[feature - items].name, above, at_most, self.are_dates[feature - items]))

        texts = [text(*condition) for condition in distinct.rows()]
        named = descriptions.frame.join(
            distinct.with_columns(conditions=pl.Series(texts, dtype=pl.String)), on=keys, maintain_order="left"
        )
        return named.group_by("owner", maintain_order=True).agg("conditions")["conditions"]

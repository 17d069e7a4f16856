"""A holdout of data that is in parts: a random sample that is loaded, and the rest, which stays where it is.

The side of a transaction follows from a hash of its customer, or else of its own id. So every pass finds the same two
sides, and no part needs to know of the others.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import polars as pl

from basketry import _core
from basketry.control import Control, in_bytes
from basketry.data.frames import comparable
from basketry.data.partitioned import Partitioned, concatenated
from basketry.data.strata import as_categories
from basketry.data.text.columns import as_names, find_column
from basketry.data.text.interning import is_categorical
from basketry.data.transactions import Transactions
from basketry.errors import InputError, LimitError
from basketry.hints import Argument, Name

# Measured: the peak of a search, for each line item, each transaction and each value of the sample.
_LINE_BYTES, _ROW_BYTES, _VALUE_BYTES = 24, 200, 24
# A larger sample finds little more.
_ENOUGH_BYTES = 1 << 29
_FREQUENCY = "(frequency)"


@dataclass(frozen=True)
class Split:
    """Holds out each customer, and each transaction that has none, with probability `share`."""

    share: float
    seed: int

    def keys(self, part: Transactions) -> pl.Series:
        """A random UInt64 for each row. A customer's rows have the same one."""
        customers = customer_texts(part)
        if customers is not None and not customers.has_nulls():
            return customers.hash(self.seed)
        rows = pl.int_range(len(part.native), dtype=pl.UInt32, eager=True)
        ids = part.ids_of(rows)
        columns = ids.struct.unnest() if ids.dtype == pl.Struct else ids.to_frame()
        # As a frame, so that order 7 and customer 7 have different keys.
        own = pl.DataFrame([*map(_as_text, columns), pl.zeros(len(rows), pl.UInt8, eager=True).alias("(order)")])
        keys = own.hash_rows(self.seed)
        return keys if customers is None else keys.zip_with(customers.is_null(), customers.hash(self.seed))

    def sides(self, part: Transactions, control: Control) -> list[Transactions]:
        """The rest and the holdout. Both keep every item's id."""
        frequencies, held_out = self._frequencies(part, control)
        return [_repeated(part, times, control) for times in (frequencies - held_out, held_out)]

    def held_out(self, part: Transactions, control: Control) -> Transactions:
        """The second of the `sides`."""
        return _repeated(part, self._frequencies(part, control)[1], control)

    def _frequencies(self, part: Transactions, control: Control) -> tuple[pl.Series, pl.Series]:
        """Of each row: in all, and in the holdout."""
        if part.customer is None:
            is_known = pl.repeat(False, len(part.native), eager=True)
        else:
            is_known = as_categories(part.attributes[part.customer]).is_not_null()
        keys = self.keys(part).reinterpret(signed=True)
        return _frequencies(part), part.native.held_out(self.share, keys, is_known, control)


def customer_texts(part: Transactions) -> pl.Series | None:
    """The customer of each row, in a form that is the same in every part."""
    return None if part.customer is None else _as_text(part.attributes[part.customer])


def _as_text(key: pl.Series) -> pl.Series:
    # The width of integers, and the codes of categories, may differ from part to part.
    return (key if is_categorical(key.dtype) else comparable(key)).cast(pl.String)


def _frequencies(part: Transactions) -> pl.Series:
    rows = len(part.native)
    return pl.ones(rows, pl.Int64, eager=True) if part.total == rows else part.native.slice(0, rows)[1]


def _repeated(part: Transactions, times: pl.Series, control: Control) -> Transactions:
    """The rows of `part`, with these frequencies."""
    rows = (times > 0).arg_true()
    kept = part.at_rows(rows, control)
    if kept.total == times.sum():
        return kept
    data = _core.Data.from_ids(kept.native.slice(0, len(rows))[0], len(part.labels), times.gather(rows), control)
    return replace(kept, _data=data)


@dataclass(frozen=True)
class Holdout:
    """The two sides of data that is in parts.

    Attributes:
        split: How they were chosen.
        sample: The transactions that were not held out.
        held_out: The others.
        sizes: The distinct sizes of those.
        outline: A transaction with no items for each combination of the attributes that decide the strata, with the
            frequency that it has in the whole data. So it gets the same strata as the whole data would.
        has_months: Whether the outline has the month of each time.
    """

    split: Split
    sample: Transactions
    held_out: Partitioned
    sizes: pl.Series
    outline: Transactions
    has_months: bool

    @classmethod
    def of(
        cls,
        source: Partitioned,
        share: float | None,
        seed: int,
        control: Control,
        *,
        adjust_for: str | Sequence[str],
        adjust_time: bool | None,
        with_values: bool,
    ) -> Self:
        """Take the sample, in one pass. With no `share` to hold out, it is as large as fits, but at most half."""
        lines = int(source.items["count"].cast(pl.Float64).sum() * source.rows / max(source.total, 1))
        size = max((_LINE_BYTES + _VALUE_BYTES * with_values) * lines + _ROW_BYTES * source.rows, 1)
        if share is None:
            share = 1 - min(max(min(control.memory_left // 2, _ENOUGH_BYTES), 1) / size, 0.5)
        elif (1 - share) * size > control.memory_left:
            raise LimitError(
                "{} The sample that is searched must fit in memory, and all the data would take {}. Raise {}, or "
                "leave it out.",
                control.memory_error((1 - share) * size),
                in_bytes(size),
                Name("holdout"),
            )
        names = _attributes_named(source, adjust_for)
        has_months = source.time is not None and adjust_time is not False and source.time not in names
        names += [str(source.time)] * has_months
        split = Split(share, seed)
        work = partial(_Sides.of, split, names, has_months, bool(adjust_time))
        sides = (source if with_values else source.without_values()).fold(work, _Sides.joined, control)
        sample = concatenated(sides.samples, control)
        held_out = source.selection(split.held_out, source.total - sample.total, _others(source, sample))
        return cls(split, sample, held_out, sides.sizes, _outline(sample, sides.combinations, control), has_months)


def outline_values(part: Transactions, names: Sequence[str], has_months: bool) -> pl.DataFrame:
    """These attributes of each row, as an outline has them. No period of a calendar is finer than a month."""
    columns = []
    for name in names:
        column = as_categories(part.attributes[name])
        if has_months and name == part.time and column.dtype in (pl.Date, pl.Datetime):
            column = column.dt.date().dt.month_start()
        columns.append(column.cast(pl.String) if isinstance(column.dtype, pl.Categorical) else column)
    return pl.DataFrame(columns)


def _attributes_named(source: Partitioned, adjust_for: str | Sequence[str]) -> list[str]:
    names = as_names(adjust_for, "adjust_for")
    if names and not source.attribute_names:
        raise InputError(
            "These transactions have no attributes to adjust for. Name columns to keep in {}.", Argument("attributes")
        )
    return list(dict.fromkeys(find_column(name, source.attribute_names) for name in names))


def _others(source: Partitioned, sample: Transactions) -> pl.Series:
    """The count of each item outside the sample."""
    return source.items["count"] - sample.native.item_counts()


def _outline(sample: Transactions, combinations: pl.DataFrame, control: Control) -> Transactions:
    rows = pl.Series([[]], dtype=pl.List(pl.UInt32)).new_from_index(0, combinations.height)
    data = _core.Data.from_ids(rows, len(sample.labels), combinations[_FREQUENCY], control)
    return replace(sample, _data=data, _values=None, attributes=combinations.drop(_FREQUENCY))


@dataclass(frozen=True)
class _Sides:
    """What one pass collects from some parts: their samples, the sizes of the rest, and an outline's rows."""

    samples: list[Transactions]
    sizes: pl.Series
    combinations: pl.DataFrame

    @classmethod
    def of(
        cls, split: Split, names: list[str], has_months: bool, cuts_times: bool, part: Transactions, control: Control
    ) -> Self:
        frequencies, held_out = split._frequencies(part, control)
        values = outline_values(part, names, has_months)
        if has_months and not cuts_times and values.schema[str(part.time)] != pl.Date:
            # Times that are numbers have no calendar, and may all be different.
            values = values.with_columns(pl.lit(None, values.schema[str(part.time)]).alias(str(part.time)))
        combinations = _summed(pl.DataFrame([*values, frequencies.alias(_FREQUENCY)]))
        sample = _repeated(part, frequencies - held_out, control).with_ids(None)
        return cls([sample], part.native.sizes().filter(held_out > 0).unique(), combinations)

    def joined(self, other: Self) -> Self:
        combinations = _summed(pl.concat([self.combinations, other.combinations], how="vertical_relaxed"))
        Control.current().require_for(combinations)
        return type(self)(self.samples + other.samples, pl.concat([self.sizes, other.sizes]).unique(), combinations)


def _summed(rows: pl.DataFrame) -> pl.DataFrame:
    keys = rows.columns[:-1]
    return (rows.group_by(keys).sum().sort(keys) if keys else rows.sum()).filter(pl.col(_FREQUENCY) > 0)

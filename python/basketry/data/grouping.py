"""How attributes and times are turned into groups of like transactions.

A grouping is decided on the whole data, and then means the same in any part of it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data.bins import FEW_VALUES, Binning, bin_labels, cut
from basketry.data.frames import comparable
from basketry.data.strata import MAX_STRATA, as_categories, check_strata
from basketry.data.transactions import Transactions
from basketry.errors import InputError, some_of
from basketry.hints import Argument

_CALENDAR = {"month": "1mo", "quarter": "1q", "year": "1y"}
# More periods, or smaller ones, cost more power than the seasons that they remove are worth.
_MOST_PERIODS = 36
_TRANSACTIONS_IN_PERIOD = 500
# With fewer rows in an average stratum, there is little left to compare.
_ROWS_IN_STRATUM = 4
# Three numbers would each get so few groups that they still confound within them.
_MOST_NUMBERS = 2


@dataclass(frozen=True)
class Grouping:
    """The groups that one attribute makes.

    Attributes:
        name: What a group is called, such as `store` or `month`.
        column: The attribute.
        as_numbers: Whether to take its numbers, where it holds text or the labels of bins.
        edges: Where to cut numbers, if anywhere.
        every: For dates, the length of a period, as Polars spells it.
    """

    name: str
    column: str
    as_numbers: bool = False
    edges: tuple[float, ...] | None = None
    every: str | None = None

    def values(self, tx: Transactions, control: Control) -> pl.Series:
        """The group of each row, as values that sort in a natural order."""
        column = tx.attributes[self.column]
        values = tx.typed_attributes(control).values(self.column, "number") if self.as_numbers else column
        values = as_categories(values).alias(self.name)
        if self.every is not None:
            # There are far fewer days than rows.
            days = values.dt.date()
            numbers, firsts = _core.number_rows([days.to_physical()], control)
            return days.gather(firsts).dt.truncate(self.every).gather(numbers)
        if self.edges is not None:
            return cut(values.cast(pl.Float64), self.edges).cast(pl.Enum(bin_labels(self.edges)))
        return values


def attribute_groupings(tx: Transactions, names: Sequence[str], control: Control) -> list[Grouping]:
    """A grouping for each of these attributes, which are to be crossed.

    Numbers are cut as finely as the data allows. Within a quartile of age the older are still the more ill, so
    anything else that comes with age would seem to matter.
    """
    numbers = _measurements(tx, names, control)
    if len(numbers) > _MOST_NUMBERS:
        raise InputError(
            "{} are all numbers, and more than two cannot be cut finely enough to adjust for. Combine them in one "
            "score, or choose their groups with {}.",
            some_of(numbers),
            Argument("bins"),
        )
    groupings = {name: Grouping(name, name) for name in names}
    if numbers:
        others = _combinations([tx.attributes[name] for name in names if name not in numbers], control)
        strata = min(tx.total / _ROWS_IN_STRATUM, MAX_STRATA / others)
        groups = max(math.floor(min(math.sqrt(tx.total), strata ** (1 / len(numbers)))), 2)
        groupings |= {name: _cut_finely(tx, name, groups, control) for name in numbers}
    return list(groupings.values())


def _measurements(tx: Transactions, names: Sequence[str], control: Control) -> list[str]:
    """Those of the attributes that are numbers with many values, and whose bins the user did not choose."""
    typed, most = tx.typed_attributes(control), min(tx.total / _ROWS_IN_STRATUM, MAX_STRATA)
    varied = [name for name in names if as_categories(tx.attributes[name]).drop_nulls().n_unique() > FEW_VALUES]
    others = [name for name in varied if name not in (*tx.bins, tx.customer) and typed.kind(name) == "number"]
    numbers = [name for name in names if name in tx.default_bins or name in others]
    if len(numbers) > _MOST_NUMBERS and _combinations([typed.values(name) for name in numbers], control) > most:
        return numbers

    def may_be_codes(values: pl.Series) -> bool:
        """Whole numbers that repeat may stand for stores, which must not be merged."""
        return values.n_unique() <= most and bool((values.cast(pl.Float64) % 1 == 0).all())

    return [name for name in numbers if name in tx.default_bins or not may_be_codes(typed.values(name))]


def _combinations(columns: Sequence[pl.Series], control: Control) -> int:
    return max(len(number_groups(columns, control, keep_nulls=True)[1]), 1) if columns else 1


def _cut_finely(tx: Transactions, name: str, groups: int, control: Control) -> Grouping:
    """At most this many groups of equal counts. None spans two of a table's bins, which may be items of a rule."""
    exact, own_edges = Grouping(name, name, as_numbers=True), tx.bins.get(name, [])
    numbers = exact.values(tx, control)
    if numbers.drop_nulls().n_unique() <= groups:
        return exact
    # Edges for the bins, and a group for the nulls, must not take the strata past their limit.
    groups = min(groups, MAX_STRATA - len(own_edges) - 1)
    return Grouping(name, name, as_numbers=True, edges=tuple(sorted({*_quantiles(tx, numbers, groups), *own_edges})))


def _quantiles(tx: Transactions, numbers: pl.Series, groups: int) -> tuple[float, ...]:
    frequencies = tx.native.slice(0, len(tx.native))[1] if tx.total > len(tx.native) else None
    return Binning(count=groups).edges_for(numbers.cast(pl.Float64), frequencies)


def calendar_period(dates: pl.Series, total: int) -> tuple[str, str] | None:
    """The name and length of the finest period that suits `total` transactions on these dates, if one divides them."""
    days = dates.drop_nulls().dt.date().unique()
    for name, every in _CALENDAR.items():
        periods = days.dt.truncate(every).n_unique()
        if periods <= _MOST_PERIODS and total >= periods * _TRANSACTIONS_IN_PERIOD:
            return (name, every) if periods > 1 else None
    return None


def period_grouping(tx: Transactions, *, cut_numbers: bool) -> Grouping | None:
    """The periods of the data, if it has enough. Times that are numbers have no calendar, and get equal counts."""
    if (times := tx.times) is None:
        return None
    if times.dtype in (pl.Date, pl.Datetime):
        period = calendar_period(times, tx.total)
        return None if period is None else Grouping(period[0], times.name, every=period[1])
    if not cut_numbers:
        return None
    periods = min(max(tx.total // _TRANSACTIONS_IN_PERIOD, 2), _MOST_PERIODS)
    return Grouping("period", times.name, edges=_quantiles(tx, times, periods))


def number_groups(columns: Sequence[pl.Series], control: Control, *, keep_nulls: bool) -> tuple[pl.Series, pl.Series]:
    """The UInt32 number of each row's combination of values, and the first row of each. A null is kept as a value."""
    keys = []
    for key in (comparable(as_categories(column)) for column in columns):
        # Any value will do for the nulls, since a second key tells them apart.
        filler = "" if key.dtype == pl.String else 0
        keys += [key.fill_null(filler), key.is_null().cast(pl.UInt8)] if keep_nulls and key.has_nulls() else [key]
    return _core.number_rows(keys, control)


def check_groupings(tx: Transactions, groupings: Sequence[Grouping], control: Control) -> None:
    """Raise `InputError` if the attributes that are not cut make too many strata."""
    exact = [one for one in groupings if one.edges is None and one.every is None]
    check_strata(_combinations([one.values(tx, control) for one in exact], control), [one.name for one in exact])

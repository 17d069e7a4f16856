"""Times and durations as whole numbers of ticks."""

import math
import re
from dataclasses import dataclass, replace
from datetime import timedelta
from numbers import Real
from typing import Any, Self

import polars as pl

from basketry.data.decimals import Unit
from basketry.errors import InputError
from basketry.hints import Arguments, Name

Span = str | int | float | timedelta
"""A length of time: a duration such as `"30d"`, or a number if the times are numbers."""

_LONGEST = 2**64 - 1
_MOST_TICKS = 4e18
_MICROSECOND = timedelta(microseconds=1)
_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}
_UNITS: dict[int | None, Any] = {count: unit for unit, count in _PER_SECOND.items()}
# Polars' units, except months and years, whose length varies.
_DURATION = r"(\d{1,9}(w|d|h|ms|m|s|us))+"
_NUMBER = r"\d+(\.\d*)?([eE][+-]?\d{1,3})?"


@dataclass(frozen=True)
class Clock:
    """The Int64 `ticks` of some times, null where unknown. Dates have ticks `per_second`, and numbers a `unit`."""

    ticks: pl.Series
    per_second: int | None
    unit: Unit

    @classmethod
    def of(cls, times: pl.Series) -> Self:
        """The clock of a column of dates, datetimes or numbers."""
        times = times.cast(pl.Datetime("ms")) if times.dtype == pl.Date else times
        if times.dtype.is_temporal():
            return cls(times.to_physical(), _PER_SECOND[getattr(times.dtype, "time_unit", "ns")], Unit())
        if not times.dtype.is_integer() or times.cast(pl.Int64, strict=False).count() < times.count():
            times = times.cast(pl.Float64)
            times = times.set(~times.is_finite().fill_null(False), None)
        unit = Unit.for_numbers(times)
        ticks = unit.encode(times)
        if unit.places is None or ticks.n_unique() == times.n_unique():
            return cls(ticks, None, unit)
        # Some times differ only beyond 15 digits. They get the finest unit that fits, and a tick of their own.
        largest = float(times.abs().max())  # type: ignore[arg-type]
        unit = Unit(min(math.floor(math.log10(_MOST_TICKS) - math.log10(largest)), 300))
        return cls(_in_order_of(times, unit.encode(times)), None, unit)

    def on_the_wall(self, local_times: pl.Series) -> Self:
        """The clock in which a day ends at the same local time, also when summer time starts or ends."""
        local = local_times.dt.cast_time_unit(_UNITS[self.per_second]).to_physical()
        offsets = local - self.ticks
        shift = int(offsets.max() or 0) - int(offsets.min() or 0)  # type: ignore[arg-type]
        # Offsets that differ by more than an hour are those of several places, which have no common day.
        if not 0 < shift <= 3600 * (self.per_second or 0):
            return self
        return replace(self, ticks=_in_order_of(self.ticks, local))

    def span(self, name: str, value: Span | None) -> int | None:
        """Convert the argument `name` to ticks, rounding down."""
        if value is None:
            return None
        length = _parsed(name, value)
        if not self.ticks.count():
            return 0
        if isinstance(length, timedelta):
            if self.per_second is None:
                raise InputError("The times are numbers, so {} must be a number too; got {!r}.", Name(name), value)
            return min(length // _MICROSECOND * self.per_second // 10**6, _LONGEST)
        if self.per_second is not None and length:
            days = Arguments(**{name: f"{math.ceil(length)}d"})
            raise InputError("The times are dates, so {} needs a unit, as in {}.", Name(name), days)
        return min(math.floor(self.unit.exactly(length)), _LONGEST)

    def lengths(self, ticks: pl.Series) -> pl.Series:
        """Float64 numbers of ticks as durations, or as numbers if the times are."""
        if self.per_second is not None:
            return (ticks * (10**6 / self.per_second)).round().cast(pl.Int64).cast(pl.Duration("us"))
        return ticks if self.unit.places is None else (ticks * 10.0**-self.unit.places).round_sig_figs(15)


def are_days(*spans: Span | None) -> bool:
    """Whether there are spans, and all are in days or weeks.

    >>> are_days("1w2d", None), are_days("24h"), are_days(None)
    (True, False, False)
    """
    given = [re.sub(r"\s", "", span_text(span)) for span in spans if span is not None]
    return bool(given) and all(re.fullmatch(r"(\d+[dw])+", text) for text in given)


def _in_order_of(times: pl.Series, ticks: pl.Series) -> pl.Series:
    """`ticks`, each raised just as far as is needed for a later time to have a later tick."""
    distinct = pl.DataFrame({"time": times, "tick": ticks}).drop_nulls().unique("time").sort("time")
    rank = pl.int_range(distinct.height, eager=True)
    return times.replace_strict(distinct["time"], (distinct["tick"] - rank).cum_max() + rank, default=None)


def span_text(value: Span) -> str:
    """A length of time as a string that `Clock.span` accepts.

    >>> span_text(timedelta(days=1, minutes=5)), span_text(2.5)
    ('1d5m', '2.5')
    """
    if isinstance(value, timedelta):
        return str(pl.Series([value]).dt.to_string("polars")[0]).replace(" ", "").replace("µ", "u")
    return str(value)


def _parsed(name: str, value: object) -> timedelta | float:
    text = re.sub(r"\s", "", value) if isinstance(value, str) else ""
    if re.fullmatch(_NUMBER, text):
        value = int(text) if text.isdecimal() else float(text)
    elif re.fullmatch(_DURATION, text):
        microseconds = pl.Series([0], dtype=pl.Datetime("us")).dt.offset_by(text).to_physical()[0]
        value = _MICROSECOND * microseconds if microseconds is not None else None
    if isinstance(value, timedelta) and value >= timedelta(0):
        return value
    if isinstance(value, Real) and not isinstance(value, bool) and 0 <= float(value) < math.inf:
        return value if isinstance(value, int) else float(value)
    raise InputError(
        "{} must be a duration such as '30d' or '1h30m', or a number if the times are numbers; got {!r}. The units "
        "are w, d, h, m (minutes), s and ms. Months and years vary in length, so give those in days.",
        Name(name),
        value,
    )

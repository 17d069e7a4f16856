"""Cutting each customer's events, or one long stream of them, into sessions: at long pauses, or in equal windows."""

from dataclasses import replace
from fractions import Fraction
from typing import TypeVar

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data.clock import Clock, Span, are_days, span_text
from basketry.data.encoded import Encoded
from basketry.errors import InputError
from basketry.hints import Argument, Name

E = TypeVar("E", bound=Encoded)
_DAY_SECONDS = 86_400
# The first Monday after 1 January 1970, from which ticks are counted.
_DAYS_TO_MONDAY = 4


def in_sessions(data: E, customers: pl.Series | None, session_gap: Span | None, window: Span | None) -> E:
    """`data` with the session of each row, by one of the two spans. With no `customers` the rows are one stream."""
    if session_gap is not None and window is not None:
        raise InputError("Give {} or {}, not both.", Name("session_gap"), Name("window"))
    argument, span = ("session_gap", session_gap) if window is None else ("window", window)
    if span is None:
        return data
    if data.time is None:
        raise InputError(
            "{} needs the time of each row. Name its column with {}.", Argument(argument), Argument("time")
        )
    control, text = Control.current(), span_text(span)
    if window is None:
        sessions = _between_pauses(data.clock([span], control), customers, span)
        outcome = f"sessions, at pauses of over {text}."
    else:
        keys = [_windows(data, span, control), *([] if customers is None else [customers])]
        sessions = _core.number_rows(keys, control)[0]
        outcome = f"windows of {text}. A window with no event is not counted."
    highest = sessions.max()
    note = f"Split the events into {highest + 1 if isinstance(highest, int) else 0:,} {outcome}"
    return replace(data.noting(note), sessions=sessions.alias("session"), cut={argument: text})


def _between_pauses(clock: Clock, customers: pl.Series | None, session_gap: Span) -> pl.Series:
    gap, who = clock.span("session_gap", session_gap), pl.col("customer")
    events = clock.ticks.to_frame("tick").with_columns(customer=0 if customers is None else customers)
    events = events.with_row_index("row").drop_nulls().sort("customer", "tick")
    is_first = who.ne_missing(who.shift()) | (pl.col("tick").cast(pl.Int128).diff() > gap)
    numbers = events.select(is_first.cum_sum().cast(pl.UInt32) - 1).to_series()
    return numbers.clear(len(clock.ticks)).scatter(events["row"], numbers)


def _windows(data: Encoded, window: Span, control: Control) -> pl.Series:
    """A number for the window of each row. Days begin at local midnight, weeks on Monday, and numbers at 0."""
    times = data.attributes[str(data.time)]
    if not times.count():
        return times.cast(pl.Int64, strict=False)
    if getattr(times.dtype, "time_zone", None) is not None:
        local = data.typed_attributes(control).values(times.name, "time").dt.replace_time_zone(None)
        times = times.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        # The hour that is repeated when summer time ends must not share a window, so hours keep one offset.
        times = local if are_days(window) else times + (local - times).drop_nulls().min()
    clock = Clock.of(times)
    length, origin = Fraction(clock.span("window", window) or 0), 0
    if clock.per_second is None:
        # A window of 2.5 is not one of 2, even if all the times are whole.
        length = clock.unit.exactly(float(span_text(window))).limit_denominator(2**32)
    elif length % (7 * _DAY_SECONDS * clock.per_second) == 0:
        origin = _DAYS_TO_MONDAY * _DAY_SECONDS * clock.per_second
    if not length:
        raise InputError("{} must be longer than the precision of the times; got {!r}.", Name("window"), window)
    # A window that is shorter than a tick holds one tick, and the longest holds them all.
    length = min(max(length, Fraction(1)), Fraction(2**64))
    numbers = (pl.lit(clock.ticks).cast(pl.Int128) - origin) * length.denominator // length.numerator
    return pl.select(numbers.cast(pl.Int64)).to_series()

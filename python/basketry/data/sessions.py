"""Splitting each customer's transactions into sessions, wherever there is a long pause."""

from dataclasses import replace
from typing import TypeVar

import polars as pl

from basketry.control import Control
from basketry.data.clock import Span, span_text
from basketry.data.encoded import Encoded
from basketry.errors import InputError
from basketry.hints import Argument

E = TypeVar("E", bound=Encoded)


def in_sessions(data: E, customers: pl.Series | None, session_gap: Span) -> E:
    """`data` with the session of each row. With no `customers` the rows are one stream of events."""
    if data.time is None:
        raise InputError(
            "{} needs the time of each row. Name its column with {}.", Argument("session_gap"), Argument("time")
        )
    clock = data.clock([session_gap], Control.current())
    gap, who = clock.span("session_gap", session_gap), pl.col("customer")
    events = clock.ticks.to_frame("tick").with_columns(customer=0 if customers is None else customers)
    events = events.with_row_index("row").drop_nulls().sort("customer", "tick")
    is_first = who.ne_missing(who.shift()) | (pl.col("tick").cast(pl.Int128).diff() > gap)
    numbers = events.select(is_first.cum_sum().cast(pl.UInt32) - 1).to_series()
    sessions = numbers.clear(len(clock.ticks)).scatter(events["row"], numbers).alias("session")
    note = f"Split the events into {numbers.n_unique():,} sessions, at pauses of over {span_text(session_gap)}."
    return replace(data.noting(note), sessions=sessions)

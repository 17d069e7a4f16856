"""The two sides of a comparison: those that meet a condition and the rest, or the last period and the one before."""

from dataclasses import dataclass, replace
from datetime import datetime, time
from typing import Self

import polars as pl

from basketry.control import Control
from basketry.data import Transactions
from basketry.data.clock import Span, span_text
from basketry.data.text.sql import Predicate, as_formula
from basketry.errors import InputError, warn
from basketry.hints import Argument, Arguments, Name

# If the data starts later than this share of the way into the earlier period, that is not just a closed day.
_LATE_START = 0.25


@dataclass(frozen=True)
class Sides:
    """The transactions that are compared, and whether each is in the group.

    Attributes:
        group: The group, in words.
        rest: The other side, in words.
        columns: The attributes that decide the side.
    """

    tx: Transactions
    in_group: pl.Series
    group: str
    rest: str
    columns: list[str]

    @classmethod
    def by_condition(cls, tx: Transactions, group: Predicate, control: Control) -> Self:
        """Those that meet `group`, against those that do not. One with a missing value may be neither."""
        formula, named = as_formula(group, "group"), Arguments(group=str(group))
        if not tx.attributes.width:
            raise InputError(
                "These transactions have no attributes to make a group of. Name columns to keep in {}.",
                Argument("attributes"),
            )
        columns = tx.typed_attributes(control)
        inside = formula.passing(columns)[0]
        outside = replace(formula, expression=~formula.expression).passing(columns)[0]
        if not inside.any():
            raise InputError("No transaction meets {}, so there is nothing to compare.", named)
        if not outside.any():
            but = "" if inside.all() else " or has a missing value"
            raise InputError("Every transaction meets {}{}, so there is no rest to compare with.", named, but)
        kept, in_group = _keeping(tx, inside, inside | outside, control)
        if left_out := tx.total - kept.total:
            warn(
                "Left out {:,} of {:,} transactions, for which a missing value leaves it open whether they meet {}.",
                left_out,
                tx.total,
                named,
            )
        return cls(kept, in_group, str(group), "the rest", formula.columns(tx.attributes.columns))

    @classmethod
    def by_time(cls, tx: Transactions, last: Span, control: Control) -> Self:
        """The span `last` that ends at the latest transaction, against the one before.

        Periods of the calendar would set a part of this week against the whole of last week, with other weekdays in it.
        """
        if (times := tx.times) is None:
            raise InputError(
                "{} needs the time of each transaction. Name its column with {} when reading.",
                Name("last"),
                Argument("time"),
            )
        clock = tx.clock([last], control)
        span, known = clock.span("last", last), clock.ticks.drop_nulls()
        if known.is_empty():
            raise InputError("No transaction has a time, so there is no period for {}.", Name("last"))
        if not span:
            raise InputError("{} must be a length of time above 0; got {!r}.", Name("last"), last)
        first, end = (int(tick) for tick in known.gather([known.arg_min(), known.arg_max()]))  # type: ignore[list-item]
        # No tick is before the first, which keeps the bounds within 64 bits.
        inside, both = ((clock.ticks >= max(end - spans * span + 1, first)).fill_null(False) for spans in (1, 2))
        earlier, named = both & ~inside, Arguments(last=span_text(last))
        if not earlier.any():
            advice = "Shorten it, or read more data." if end - span < first else "If that time is a mistake, drop it."
            if isinstance(last, str) and last.endswith("m"):
                advice = "The unit m is minutes. Give months in weeks or days, such as '4w'."
            raise InputError(
                "{} ends at the latest time, and leaves no transaction in the period before. The data runs from {}. {}",
                named,
                _range_text(times),
                advice,
            )
        group, rest = (_range_text(times.filter(side)) for side in (inside, earlier))
        if first - (end - 2 * span) > _LATE_START * span and first > end - 2 * span + _step(known):
            warn("The data does not cover the whole period before {}, which is only {}.", named, rest)
        if len(known) < len(times):
            timeless = tx.native.select(clock.ticks.is_null().arg_true(), control).total
            warn("Left out {:,} of {:,} transactions, which have no time.", timeless, tx.total)
        return cls(*_keeping(tx, inside, both, control), group, rest, [times.name])


def _keeping(tx: Transactions, inside: pl.Series, kept: pl.Series, control: Control) -> tuple[Transactions, pl.Series]:
    return (tx, inside) if kept.all() else (tx.keeping_rows(kept.arg_true(), control), inside.filter(kept))


def _step(ticks: pl.Series) -> int:
    """The least time between two of these, such as a day. A period's first tick is that much after its start."""
    return int(ticks.unique().sort().diff().min() or 0)  # type: ignore[arg-type]


def _range_text(times: pl.Series) -> str:
    """The first and the last of some times. Hours are given only where there are some."""
    ends = [times.min(), times.max()]
    if times.dtype == pl.Datetime:
        moments = [end for end in ends if isinstance(end, datetime)]
        are_days = all(moment.time() == time() for moment in moments)
        ends = [moment.strftime("%Y-%m-%d" if are_days else "%Y-%m-%d %H:%M") for moment in moments]
    return " to ".join(dict.fromkeys(map(str, ends)))

"""Transactions prepared for sequence mining: the customer and the time of each."""

import re
from dataclasses import dataclass
from typing import Self

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data.clock import Clock, Span, span_text
from basketry.data.sources import require_in_memory
from basketry.data.transactions import Transactions
from basketry.errors import InputError, warn
from basketry.hints import Argument, Function, InPython

_EVENT_BYTES = 72
# The words in the name of a column of customers that say better what they are, the most telling first.
_NOUNS = ("session", "visit", "case", "trace", "sequence", "ticket", "patient", "student", "visitor", "user", "host")
# The mean size of a transaction below which there are hardly any baskets. In a log, some times tie.
_SINGLE_EVENTS, _TIED_EVENTS = 1.1, 1.6


@dataclass(frozen=True)
class Histories:
    """The transactions that have a time. With sessions, each session counts as a customer.

    Attributes:
        tx: Those transactions, with the ids of the whole data.
        customers: The UInt32 number of each row's customer. Each occurrence of a null is a separate customer.
        clock: Their times, as whole numbers of `ticks`.
        total: How many customers there are.
        kept: The positions of the transactions that have a time, unless all do.
    """

    tx: Transactions
    customers: pl.Series
    clock: Clock
    total: int
    kept: pl.Series | None = None

    @classmethod
    def of(cls, source: object, function: str, control: Control, *spans: Span | None) -> Self:
        """Build the histories of `source` for measuring `spans`, or raise an error that says what `function` needs."""
        tx = require_in_memory(source, Function(function))
        _require_times(tx, function)
        clock, kept = tx.clock(spans, control), None
        if clock.ticks.has_nulls():
            kept = clock.ticks.is_not_null().arg_true()
            whole, tx = tx, tx.at_rows(kept, control)
            warn(f"Left out {whole.total - tx.total:,} of {whole.total:,} transactions, which have no {tx.time!r}.")
            clock = tx.clock(spans, control)
        customers = tx.known_customers() if tx.sessions is None else _core.number_rows([tx.sessions], control)[0]
        if customers is None:
            raise InputError(
                "{} needs the customer of each transaction. Name that column with {} when reading, or split a single "
                "stream of events with {} or {}.",
                Function(function),
                Argument("customer"),
                Argument("session_gap"),
                Argument("window"),
            )
        anonymous = tx._data.select(customers.is_null().arg_true(), control).total if customers.has_nulls() else 0
        highest = customers.max()
        return cls(tx, customers, clock, anonymous + (highest + 1 if isinstance(highest, int) else 0), kept)

    def events(self, control: Control) -> pl.DataFrame:
        """Return a row for each item that a customer has at one time, ascending.

        The columns are `customer` (a number), `tick`, `item` (its id), and `weight`: how many customers have exactly
        that history, which is 1 unless an anonymous transaction has a frequency.
        """
        control.require(_EVENT_BYTES * int(self.tx.items["count"].clip(0, len(self.customers)).sum()))
        items, frequencies = self.data.slice(0, len(self.data))
        rows = pl.DataFrame({"customer": self.customers, "tick": self.ticks, "item": items, "weight": frequencies})
        # Each anonymous transaction gets a number after those of the known customers.
        own_number = pl.int_range(pl.len(), dtype=pl.UInt32) + len(self.customers)
        rows = rows.with_columns(
            pl.col("customer").fill_null(own_number),
            weight=pl.when(pl.col("customer").is_null()).then("weight").otherwise(1),
        )
        return rows.explode("item", empty_as_null=False).unique().sort("customer", "tick", "item")

    def positions(self, rows: pl.Series) -> pl.Series:
        """Return where these rows are in the data that the histories were made from."""
        return rows if self.kept is None else self.kept.gather(rows).alias(rows.name)

    @property
    def data(self) -> _core.Data:
        """The rows, for the Rust module."""
        return self.tx._data

    @property
    def ticks(self) -> pl.Series:
        """The time of each row, for the Rust module."""
        return self.clock.ticks

    @property
    def owners(self) -> pl.Series | None:
        """If sessions are counted and the data has customers, the number of each row's real customer."""
        return None if self.tx.sessions is None else self.tx.known_customers()

    @property
    def noun(self) -> str:
        """What is counted, in the plural."""
        return noun_of(self.tx)

    def described(self, found: pl.DataFrame, **settings: Span | bool | None) -> pl.DataFrame:
        """Return a result with a column for each setting that was given, so that it can be counted again in that way.

        If the events were cut into sessions or windows, the column `unit` says so.
        """
        given = {name: one for name, one in settings.items() if one is not None and one is not False}
        columns = {name: one is True or span_text(one) for name, one in given.items()}
        if cut := self.tx.cut:
            columns["unit"] = f"windows of {cut['window']}" if "window" in cut else "sessions"
        return found.hstack([pl.Series(name, [one]).new_from_index(0, found.height) for name, one in columns.items()])

    def last_known(self, values: pl.Series) -> pl.Series:
        """Return `values` with each null replaced by the customer's latest value: logs often record one just once."""
        if not values.has_nulls():
            return values
        rows = pl.DataFrame({"customer": self.customers, "tick": self.ticks, "value": values})
        value = pl.col("value")
        filled = value.forward_fill().over("customer", order_by=["tick", value.is_null()])
        return rows.select(
            pl.when(pl.col("customer").is_null()).then(value).otherwise(filled).alias(values.name)
        ).to_series()


def noun_of(tx: Transactions) -> str:
    """What the sequences of the data are, in the plural."""
    if tx.cut:
        return "windows" if "window" in tx.cut else "sessions"
    words = re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", tx.customer or "").lower())
    return next((f"{noun}s" for noun in _NOUNS if noun in words), "customers")


def is_log(tx: Transactions) -> bool:
    """Whether the data is sequences, or events that mostly come one at a time: then their order has most to say."""
    if tx.times is None or (tx.customer is None and tx.cut is None):
        return False
    plan = tx.plan
    if tx.customer is None or (plan and (plan.layout == "sequences" or plan.format in ("spmf", "cspade", "xes"))):
        return True
    return tx.items["support"].sum() < (_TIED_EVENTS if plan is None or plan.roles.is_event_log else _SINGLE_EVENTS)


def _require_times(tx: Transactions, function: str) -> None:
    if tx.times is None:
        raise InputError(
            "{} needs to know when each transaction was made{}. Add {}{} when reading.{}",
            Function(function),
            "" if tx.customer else ", and by whom",
            Argument("time"),
            "" if tx.customer else f" and {Argument('customer')}",
            InPython(" For lists that are already in order, use Transactions.from_sequences."),
        )

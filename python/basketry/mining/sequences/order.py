"""Finding the pairs of items that come in one order more often than chance allows."""

import math
from dataclasses import dataclass
from typing import Unpack

import polars as pl

from basketry import _core
from basketry.control import Control, Limits, limited
from basketry.data import Transactions, as_source
from basketry.data.clock import Span
from basketry.data.histories import Histories
from basketry.data.labels import Items
from basketry.errors import LimitError, warn
from basketry.hints import Arguments, Function, Message, Name
from basketry.mining.constraints import Selection
from basketry.mining.driver import Search, drive
from basketry.plugin import engine
from basketry.plugin.completion import with_labels
from basketry.plugin.schema import SIDES
from basketry.results.filters import Bounds
from basketry.results.kinds import get_kind
from basketry.results.measuring import MeasureLike, Measures
from basketry.results.ranking import Refinement

_NUMERIC_PERIODS = 52


@dataclass(frozen=True)
class _OrderQuery:
    """The arguments of `discover_sequences`, with ids for items and ticks for times."""

    antecedent: pl.Series
    consequent: pl.Series
    within: int | None
    log_critical: float
    period_starts: list[int] | None
    top_k: int | None


@limited
def discover_sequences(
    tx: Transactions,
    *,
    top_k: int | None = 100,
    within: Span | None = None,
    adjust_time: bool | None = None,
    alpha: float = 0.05,
    antecedent: Items | None = None,
    consequent: Items | None = None,
    exclude: Items = (),
    measures: Measures = (),
    min: Bounds | None = None,
    max: Bounds | None = None,
    rank_by: MeasureLike | None = None,
    **limits: Unpack[Limits],
) -> pl.DataFrame:
    """Find the orders a → b that chance, repeat buying and the calendar do not explain, and their typical delay.

    A customer (or session) counts as `forward` if they had a before b more often than after it, and as `backward` if
    less often. A sign test compares the two counts. If the times are dates, the order must also hold beyond what the
    two items' weekly shares of all lines would give. Both tests are corrected for all the allowed pairs of items, so
    the probability of even one false order is at most `alpha`. The sessions of one customer are not independent votes.

    The result has `antecedent` and `consequent` (lists of one item), `forward`, `backward`, `median_gap`, `p_value` and
    `adjusted_p_value`, sorted by descending `forward − backward`. `median_gap` is the median, over the forward
    customers, of the time from their first a that is followed by b to that b.

    Args:
        tx: Transactions with `customer` and `time`.
        top_k: The maximum number of orders to return, or None for all significant orders.
        within: The longest time between a and b: a duration such as `"30d"`, or a number.
        adjust_time: Whether to leave out the orders that seasons and launches account for. By default this is done,
            by week, if the times are dates. True also cuts other times into 52 periods of equally many transactions.
        antecedent: The items allowed as a.
        consequent: The items allowed as b. To ask what makes b likelier, use `discover_precursors`: whatever is
            usually early, such as a home page, comes before b even if it prevents it.

    >>> tx = Transactions.from_sequences([["milk", "printer", "ink", "milk"]] * 30)
    >>> discover_sequences(tx)["antecedent", "consequent", "forward", "backward", "median_gap"].rows()
    [(['printer'], ['ink'], 30, 0, 1.0)]
    """
    refinement = Refinement.of(get_kind("orders"), measures, min, max, rank_by, top_k)
    with Control(**limits) as control:
        selection = Selection(as_source(tx, control), exclude, control, consequent=consequent, by_column=True)
        histories = Histories.of(selection.source, "discover_sequences", control, within)
        left, right = selection.side_ids(antecedent)
        pairs = _pairs(left, right)
        query = _OrderQuery(
            antecedent=left,
            consequent=right,
            within=histories.clock.span("within", within),
            log_critical=math.log(alpha / pairs),
            period_starts=_period_starts(histories, adjust_time),
            top_k=None if refinement.needs_all else top_k,
        )
        if consequent is not None and antecedent is None and len(right):
            warn(
                "These are the items that usually come earlier, even if they make the consequent less likely. For "
                "those that make it likelier, use {}.",
                Function("discover_precursors"),
            )
        rejected: list[int] = []

        def run() -> pl.DataFrame:
            price = engine.price(histories.tx, "rules")
            columns, *rejected[:] = _core.discover_orders(histories, histories.owners, query, price, control)
            found = dict(zip((*SIDES, "forward", "backward", "median_gap", "p_value"), columns, strict=True))
            orders = pl.DataFrame(found).with_columns(
                median_gap=histories.clock.lengths(found["median_gap"]),
                p_value=found["p_value"].exp(),
                adjusted_p_value=(found["p_value"] + math.log(pairs)).exp().clip(0, 1),
            )
            return histories.described(with_labels(orders, selection.source, control), within=within)

        search = Search(
            selection.source,
            run,
            advise=lambda error: LimitError("{} Lower {}, or narrow {}.", error, Name("top_k"), Name("antecedent")),
            why_none=lambda: _why_none(histories, alpha, pairs, *rejected),
            verb="discovered",
        )
        return drive(search, refinement, control)


def _pairs(left: pl.Series, right: pl.Series) -> int:
    """How many ordered pairs of different items are tested."""
    return max(len(left) * len(right) - int(right.is_in(left.implode()).sum()), 1)


def _period_starts(histories: Histories, adjust_time: bool | None) -> list[int] | None:
    """The tick of the first transaction in each period; None if the calendar is not allowed for."""
    times, ticks = histories.tx.times, histories.ticks
    if adjust_time is False or times is None or ticks.is_empty():
        return None
    if times.dtype in (pl.Date, pl.Datetime):
        # From Monday to Sunday, in the times' own zone.
        days = pl.DataFrame({"day": times.dt.date(), "tick": ticks}).group_by("day").min()
        return days.group_by(pl.col("day").dt.truncate("1w")).min()["tick"].sort().to_list()
    if adjust_time is None:
        return None
    places = [len(ticks) * period // _NUMERIC_PERIODS for period in range(_NUMERIC_PERIODS)]
    return ticks.sort().gather(places).unique(maintain_order=True).to_list()


def _why_none(histories: Histories, alpha: float, pairs: int, due_to_customers: int, due_to_calendar: int) -> str:
    if due_to_calendar:
        return Message(
            "The calendar accounts for {}, as when one item sells in spring and the other in autumn. {} lists {}.",
            f"all {due_to_calendar:,} that chance does not" if due_to_calendar > 1 else "the one that chance does not",
            Arguments(adjust_time=False),
            "them" if due_to_calendar > 1 else "it",
        )
    if due_to_customers:
        return (
            f"{due_to_customers:,} would be significant if sessions were independent, but the sessions that show "
            "that come from too few customers."
        )
    if histories.total < (needed := math.ceil(math.log2(pairs / alpha))):
        return f"It takes at least {needed} {histories.noun} to show one, and there are {histories.total:,}."
    return Message(
        "None of the {:,} pairs of items is significant at {}. A short {} can show orders that are close in time, and "
        "{} lists the frequent ones without testing them.",
        pairs,
        Arguments(alpha=alpha),
        Name("within"),
        Function("mine_sequences"),
    )

"""Finding the pairs of items that come in one order more often than chance allows."""

import math
from typing import Unpack

import polars as pl

from basketry import _core
from basketry.control import Control, Limits, fraction, limited
from basketry.data import Transactions, as_source
from basketry.data.clock import Span, span_text
from basketry.data.histories import Histories
from basketry.errors import warn
from basketry.hints import Arguments, Function, Message, Name
from basketry.mining.constraints import Items, Selection
from basketry.mining.thresholds import optional_size
from basketry.plugin import engine
from basketry.plugin.schema import SIDES
from basketry.results.schema import VOTES, with_labels


@limited
def discover_sequences(
    tx: Transactions,
    *,
    top_k: int | None = 100,
    within: Span | None = None,
    alpha: float = 0.05,
    antecedent: Items | None = None,
    consequent: Items | None = None,
    exclude: Items = (),
    **limits: Unpack[Limits],
) -> pl.DataFrame:
    """Find the orders a → b that chance and repeat buying do not explain, and their typical delay.

    A customer (or session) counts as `forward` if a comes before b in more pairs of their transactions than it comes
    after b, and as `backward` if in fewer. A sign test compares the two counts, corrected for all the allowed pairs of
    items. The probability of even one false order is then at most `alpha`.

    The result has `antecedent` and `consequent` (lists of one item), `forward`, `backward`, `median_gap`, `p_value` and
    `adjusted_p_value`, sorted by descending `forward − backward`. `median_gap` is the median, over the forward
    customers, of the time from their first a that is followed by b to that b.

    Args:
        tx: Transactions with `customer` and `time`.
        top_k: The maximum number of orders to return, or None for all significant orders.
        within: The longest time between a and b: a duration such as `"30d"`, or a number.
        alpha: The maximum probability of returning any false order.
        antecedent: The items allowed as a.
        consequent: The items allowed as b.
        exclude: Items to remove from the data first.
        **limits: See `Limits`.

    >>> tx = Transactions.from_sequences([["milk", "printer", "ink", "milk"]] * 30)
    >>> discover_sequences(tx)["antecedent", "consequent", "forward", "backward", "median_gap"].rows()
    [(['printer'], ['ink'], 30, 0, 1.0)]
    """
    top_k, alpha = optional_size("top_k", top_k), fraction("alpha", alpha, ends=False)
    with Control(**limits) as control:
        selection = Selection(as_source(tx, control), exclude, control, consequent=consequent, by_column=True)
        histories = Histories.of(selection.source, "discover_sequences", control)
        left, right = selection.side_ids(antecedent)
        pairs = max(len(left) * len(right) - int(right.is_in(left.implode()).sum()), 1)
        ticks, price = histories.clock.span("within", within), engine.price(histories.tx, "rules")
        *columns, gaps, log_p = _core.discover_orders(
            histories, (left, right), ticks, math.log(alpha / pairs), top_k, price, control
        )
        orders = with_labels(pl.DataFrame(dict(zip((*SIDES, *VOTES), columns, strict=True))), selection.source, control)
        if orders.is_empty():
            warn("No order was discovered: {}.", _why_none(histories, alpha, pairs))
        return orders.with_columns(
            median_gap=histories.clock.lengths(gaps),
            p_value=log_p.exp(),
            adjusted_p_value=(log_p + math.log(pairs)).exp().clip(0, 1),
            **({} if within is None else {"within": pl.lit(span_text(within))}),
        )


def _why_none(histories: Histories, alpha: float, pairs: int) -> str:
    if histories.total < (needed := math.ceil(math.log2(pairs / alpha))):
        return f"it takes at least {needed} {histories.noun} to show one, and there are {histories.total:,}"
    return Message(
        "none of the {:,} pairs of items is significant at {}. A short {} can show orders that are close in time, and "
        "{} lists the frequent ones without testing them",
        pairs,
        Arguments(alpha=alpha),
        Name("within"),
        Function("mine_sequences"),
    )

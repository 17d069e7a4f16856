"""Mining frequent sequences."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Unpack

import polars as pl

from basketry import _core
from basketry.control import Control, Limits, flag, limited
from basketry.data import Transactions, as_source
from basketry.data.clock import Span
from basketry.data.histories import Histories
from basketry.errors import InputError, LimitError, warn
from basketry.hints import Arguments, Message, Name
from basketry.mining.constraints import Items, Selection
from basketry.mining.diagnostics.trials import Price, explain_threshold
from basketry.mining.itemsets import sizes
from basketry.mining.thresholds import optional_size, resolve_threshold
from basketry.plugin import engine

_SECONDS = 0.5
# Memory on top of an itemset's: 32 bytes per row for sorting, and each item may start its own list.
_ROW_BYTES, _ITEM_BYTES = 32, 8


@dataclass(frozen=True)
class SequenceQuery:
    """The arguments of `mine_sequences`, with ids for items and ticks for times."""

    min_count: int
    top_k: int | None
    closed: bool
    max_gap: int | None
    within: int | None
    min_size: int
    max_size: int | None
    contains: tuple[int, ...]


@limited
def mine_sequences(
    tx: Transactions,
    *,
    min_support: float | None = None,
    min_count: int | None = None,
    top_k: int | None = None,
    closed: bool = False,
    max_gap: Span | None = None,
    within: Span | None = None,
    min_size: int = 1,
    max_size: int | None = None,
    contains: Items = (),
    exclude: Items = (),
    **limits: Unpack[Limits],
) -> pl.DataFrame:
    """Find the sequences of items that many customers have in the same order.

    A sequence is a list of elements, and an element is a list of items that occur at the same time. Other items may
    come between them. The result has `sequence`, `size` (in items), `count` (of customers, or of sessions), `total`
    and `support`. It is sorted by descending count, then by size, then by the items.

    Args:
        tx: Transactions with `customer` and `time`.
        min_support: The minimum share of customers who have a sequence.
        min_count: The minimum number of customers who have a sequence. An alternative to `min_support`.
        top_k: The maximum number of patterns to return, the first in the result's order. No threshold is needed.
        closed: Whether to leave out each sequence that is part of a longer one with the same count.
        max_gap: The longest time between consecutive elements: a duration such as `"30d"`, or a number.
        within: The longest time from the first element to the last.
        min_size: The minimum number of items in a sequence.
        max_size: The maximum number of items in a sequence. Size limits and `contains` only filter the result; they do
            not change which sequences are closed.
        contains: Items that every sequence must contain.
        exclude: Items to remove from the data first.
        **limits: See `Limits`.

    >>> tx = Transactions.from_sequences([["tea", ["bun", "jam"]], ["tea", "gin", ["bun", "jam"]], ["jam", "tea"]])
    >>> mine_sequences(tx, min_count=2, min_size=3)["sequence", "count"].rows()
    [([['tea'], ['bun', 'jam']], 2)]
    """
    top_k, (min_size, max_size) = optional_size("top_k", top_k), sizes(min_size, max_size)
    if flag("closed", closed) and max_gap is not None:
        raise InputError(
            "{} cannot be used with {}: a sequence can then be more frequent than its parts, so closedness has no "
            "agreed meaning. Use {} instead, or leave one out.",
            Name("closed"),
            Name("max_gap"),
            Name("within"),
        )
    if top_k is not None and min_support is None and min_count is None:
        min_count = 1
    with Control(**limits) as control:
        selection = Selection(as_source(tx, control), exclude, control)
        histories, required = Histories.of(selection.source, "mine_sequences", control), selection.required(contains)
        threshold = resolve_threshold(min_support, min_count, histories.total, of=histories.noun)
        query = SequenceQuery(
            # If a required item does not occur, nothing can be frequent.
            min_count=histories.total + 1 if required is None else threshold,
            top_k=top_k,
            closed=bool(closed),
            max_gap=histories.clock.span("max_gap", max_gap),
            within=histories.clock.span("within", within),
            min_size=min_size,
            max_size=max_size,
            contains=required or (),
        )
        found = _explained(histories, query, control)
        if found.is_empty():
            warn(
                "No sequence was found. {}",
                _why_none(histories, query, control) if required is not None else "No customer has all of `contains`.",
            )
        total = _core.repeated(histories.total, found.height, control).alias("total")
        return found.hstack([total, _core.quotients(found["count"], total, control).alias("support")])


def _search(histories: Histories, query: SequenceQuery, price: Price, control: Control) -> pl.DataFrame:
    columns = _core.mine_sequences(histories, query, histories.tx.labels, price, control)
    return pl.DataFrame(dict(zip(("sequence", "size", "count"), columns, strict=True)))


def _price(tx: Transactions) -> Price:
    per_row, per_item = engine.price(tx, "itemsets")
    return per_row + _ROW_BYTES, per_item + _ITEM_BYTES


def _explained(histories: Histories, query: SequenceQuery, control: Control) -> pl.DataFrame:
    """The sequences, or advice if there are too many."""

    def trial(min_count: int, price: Price, brief: Control) -> int:
        return _search(histories, replace(query, min_count=min_count), price, brief).height

    try:
        return _search(histories, query, _price(histories.tx), control)
    except LimitError as error:
        others = [
            Message("a lower {}", Name("top_k"))
            if query.top_k
            else Message("{}, which needs no threshold", Arguments(top_k=1000)),
            Message("a limit such as {}, or a short {}", Arguments(max_size=max(query.min_size, 3)), Name("within")),
        ]
        higher = range(query.min_count + 1, histories.total + 1)
        price = _price(histories.tx)
        raise explain_threshold(
            error, trial, higher, lambda count: Arguments(min_count=count), price, others, control
        ) from None


def _why_none(histories: Histories, query: SequenceQuery, control: Control) -> str:
    with suppress(LimitError):
        best = _search(histories, replace(query, min_count=1, top_k=1), _price(histories.tx), control.brief(_SECONDS))
        if best.is_empty():
            return f"None of the {histories.noun} has a sequence with the requested size, items and timing."
        sequence, _, count = best.row(0)
        reach = f"{count:,} of {histories.total:,} {histories.noun}"
        return f"The best, {sequence!r}, reaches {reach}; the threshold is {query.min_count:,}."
    return f"The threshold is {query.min_count:,} of {histories.total:,} {histories.noun}."

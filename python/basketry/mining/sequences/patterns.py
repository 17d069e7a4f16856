"""Mining frequent sequences."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Unpack

import polars as pl

from basketry.control import Control, Limits, flag, limited
from basketry.data import Transactions, as_source
from basketry.data.clock import Span
from basketry.data.histories import Histories
from basketry.data.labels import Items
from basketry.errors import InputError
from basketry.hints import Arguments, Message, Name
from basketry.mining.constraints import Selection
from basketry.mining.diagnostics.trials import Find, best_of, explain_count
from basketry.mining.driver import Cutoff, Search, drive
from basketry.mining.thresholds import check_sizes
from basketry.plugin import engine
from basketry.plugin.host import run_miner
from basketry.plugin.miners import Miner, SequenceQuery
from basketry.plugin.registry import get_miner
from basketry.results.filters import Bounds
from basketry.results.kinds import get_kind
from basketry.results.measuring import MeasureLike, Measures
from basketry.results.ranking import Refinement

# Memory on top of an itemset's: 32 bytes per row for sorting, and each item may start its own list.
_ROW_BYTES, _ITEM_BYTES = 32, 8


@limited
def mine_sequences(
    tx: Transactions,
    *,
    min_support: float | None = None,
    min_count: int | None = None,
    top_k: int | None = None,
    closed: bool = False,
    consecutive: bool = False,
    merge_repeats: bool = False,
    max_gap: Span | None = None,
    within: Span | None = None,
    min_size: int = 1,
    max_size: int | None = None,
    contains: Items = (),
    exclude: Items = (),
    miner: str | Miner = "frequent",
    measures: Measures = (),
    min: Bounds | None = None,
    max: Bounds | None = None,
    rank_by: MeasureLike | None = None,
    miner_options: Mapping[str, object] | None = None,
    **limits: Unpack[Limits],
) -> pl.DataFrame:
    """Find the sequences of items that many customers have in the same order.

    A sequence is a list of elements, and an element is a list of items that occur at the same time. Other items may
    come between them, unless `consecutive`. The result has `sequence`, `size` (in items), `count` (of customers, or of
    sessions), `total` and `support`, and a column for each of `consecutive`, `merge_repeats`, `max_gap` and `within`
    that was given. It is sorted by descending count, then by size, then by the items.

    Args:
        tx: Transactions with `customer` and `time`.
        top_k: The maximum number of sequences to return. With no filter or ranking, it needs no threshold.
        closed: Whether to leave out each sequence that is part of a longer one with the same count.
        consecutive: Whether to find only paths, in which each element directly follows the one before, however late.

    >>> tx = Transactions.from_sequences([["tea", ["bun", "jam"]], ["tea", "gin", ["bun", "jam"]], ["jam", "tea"]])
    >>> mine_sequences(tx, min_count=2, min_size=3)["sequence", "count"].rows()
    [([['tea'], ['bun', 'jam']], 2)]
    """
    chosen = get_miner(miner, "sequences")
    refinement = Refinement.of(get_kind("sequences"), measures, min, max, rank_by, top_k)
    options = chosen.validated_options(miner_options)
    check_sizes(min_size, max_size)
    switches = {"consecutive": flag("consecutive", consecutive), "merge_repeats": merge_repeats}
    if flag("closed", closed) and max_gap is not None:
        raise InputError(
            "{} cannot be used with {}: a sequence can then be more frequent than its parts, so closedness has no "
            "agreed meaning. Use {} instead, or leave one out.",
            Name("closed"),
            Name("max_gap"),
            Name("within"),
        )
    with Control(**limits) as control:
        selection = Selection(as_source(tx, control), exclude, control)
        histories = Histories.of(selection.source, "mine_sequences", control, max_gap, within)
        among = histories.total, histories.noun
        cutoff = Cutoff.of(selection, contains, refinement, min_support, min_count, among=among)
        per_row, per_item = engine.price(histories.tx, "itemsets")
        query = SequenceQuery(
            min_count=cutoff.min_count,
            min_size=min_size,
            max_size=max_size,
            contains=cutoff.contains,
            top_k=cutoff.top_k,
            closed=bool(closed),
            consecutive=bool(consecutive),
            merge_repeats=merge_repeats,
            max_gap=histories.clock.span("max_gap", max_gap),
            within=histories.clock.span("within", within),
            price=(per_row + _ROW_BYTES, per_item + _ITEM_BYTES),
            options=options,
        )
        find = partial(run_miner, chosen, histories, as_labels=True)

        def run() -> pl.DataFrame:
            found = engine.complete_sequences(find(query, control), histories.total, control)
            return histories.described(found, **switches, max_gap=max_gap, within=within)

        search = Search(
            selection.source,
            run,
            advise=lambda error: explain_count(error, find, query, histories.total, _remedies(query), control),
            why_none=lambda: _why_none(find, query, histories, control),
        )
        return drive(search, refinement, control, cutoff)


def _remedies(query: SequenceQuery) -> list[str]:
    fewer = Message("a lower {}", Name("top_k"))
    return [
        fewer if query.top_k else Message("{}, which needs no threshold", Arguments(top_k=1000)),
        Message("a limit such as {}, or a short {}", Arguments(max_size=max(query.min_size, 3)), Name("within")),
    ]


def _why_none(find: Find, query: SequenceQuery, histories: Histories, control: Control) -> str:
    best = best_of(find, replace(query, min_count=1), control)
    if best is None:
        return f"The threshold is {query.min_count:,} of {histories.total:,} {histories.noun}."
    if best.is_empty():
        return f"None of the {histories.noun} has a sequence with the requested size, items and timing."
    reach = f"{best['count'][0]:,} of {histories.total:,} {histories.noun}"
    return f"The best, {best['sequence'][0].to_list()!r}, reaches {reach}; the threshold is {query.min_count:,}."

"""Finding what raises the chance that an outcome comes next."""

from collections.abc import Sequence
from typing import Unpack

import polars as pl

from basketry.control import Control, Limits, limited
from basketry.data import Transactions, as_source
from basketry.data.histories import Histories
from basketry.data.labels import Items, as_item_list
from basketry.data.text.columns import as_names
from basketry.errors import LimitError
from basketry.hints import Argument, Arguments, Function, Message
from basketry.mining.constraints import Selection
from basketry.mining.driver import Search, drive
from basketry.plugin.completion import with_labels
from basketry.plugin.engine.precursors import Study
from basketry.results.filters import Bounds
from basketry.results.kinds import get_kind
from basketry.results.ranking import Refinement

_MANY_REPEATS = 3


@limited
def discover_precursors(
    tx: Transactions,
    outcome: Items,
    *,
    adjust_for: str | Sequence[str] = (),
    top_k: int | None = 100,
    alpha: float = 0.05,
    exclude: Items = (),
    min: Bounds | None = None,
    max: Bounds | None = None,
    rank_by: str | None = None,
    **limits: Unpack[Limits],
) -> pl.DataFrame:
    """Find the events, and the pairs and orders of two, after which an outcome is likelier to come next.

    Customers (or sessions) are compared with others who have taken about as many steps, up to their first outcome. A
    pair must add to each of its items, and an order to the same two in any order. The tests are corrected for all the
    patterns, so the probability of even one false precursor is at most `alpha`.

    The result has `antecedent` (one item or two), `in_order`, the `outcome`, the `customers` who had the antecedent
    before any outcome, the `count` of them who went on to it, `expected_count`, `odds_ratio` with its 95% interval, the
    p-values, and `outcome_count`: all the first outcomes that came after some event. It is sorted by descending
    `count − expected_count`.

    Args:
        tx: Transactions with `customer` and `time`.
        outcome: An item, or several, of which any will do.
        adjust_for: Attributes to control for: steps are compared within their values.
        top_k: The maximum number of precursors to return, or None for all that are significant.
        rank_by: The column to sort by, best first.

    >>> visits = [["home", "upload", "error"]] * 30 + [["home", "upload", "exit"], ["home", "help", "exit"]] * 30
    >>> found = discover_precursors(Transactions.from_sequences(visits), "error")
    >>> found["antecedent", "count", "expected_count"].rows()
    [(['upload'], 30, 20.0)]
    """
    kind = get_kind("precursors")
    refinement = Refinement.of(kind, (), min, max, rank_by, top_k)
    with Control(**limits) as control:
        selection = Selection(as_source(tx, control), exclude, control)
        histories = Histories.of(selection.source, "discover_precursors", control)
        ids = selection.any_of("outcome", as_item_list(outcome, "outcome"))
        study = Study.of(histories, ids, as_names(adjust_for, "adjust_for"), control)
        outcomes: list[int] = []

        def run() -> pl.DataFrame:
            found, *outcomes[:] = study.discover(alpha, None if refinement.needs_all else top_k, control)
            return with_labels(found, selection.source, control, kind.item_columns)

        search = Search(
            selection.source,
            run,
            advise=lambda error: LimitError(
                "{} Leave out the items that do not matter, with {}.", error, Argument("exclude")
            ),
            why_none=lambda: _why_none(histories, ids, alpha, *outcomes),
            verb="discovered",
        )
        return drive(search, refinement, control)


def _why_none(histories: Histories, ids: Sequence[int], alpha: float, outcomes: int) -> str:
    among = f"of the {histories.total:,} {histories.noun}"
    if not outcomes:
        return f"In none {among} does the outcome first come after another event."
    events = int(histories.tx.items.filter(pl.col("id").is_in(ids))["count"].sum())
    if events > _MANY_REPEATS * histories.total:
        return Message(
            "The outcome happens {:,} times, but only the first in each {} counts. Cut the log into shorter parts when "
            "reading, with {} or {}.",
            events,
            among,
            Argument("window"),
            Argument("session_gap"),
        )
    return Message(
        "The outcome first comes after another event in {:,} {}, and nothing makes it clearly likelier at {}. {} shows "
        "what it follows, with no test.",
        outcomes,
        among,
        Arguments(alpha=alpha),
        Function("next_steps"),
    )

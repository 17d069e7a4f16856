"""Counting what comes directly next."""

from typing import Unpack

import polars as pl

from basketry import _core
from basketry.control import Control, Limits, limited
from basketry.data import Transactions, as_source
from basketry.data.histories import Histories
from basketry.data.labels import Items
from basketry.errors import LimitError
from basketry.hints import Argument
from basketry.mining.constraints import Selection
from basketry.mining.driver import Search, drive
from basketry.plugin import engine
from basketry.plugin.completion import with_labels
from basketry.plugin.schema import SIDES
from basketry.results.filters import Bounds
from basketry.results.kinds import get_kind
from basketry.results.ranking import Refinement

_COLUMNS = (*SIDES, "count", "customers", "share", "median_gap")


@limited
def next_steps(
    tx: Transactions,
    *,
    after: Items | None = None,
    merge_repeats: bool = False,
    exclude: Items = (),
    min: Bounds | None = None,
    max: Bounds | None = None,
    rank_by: str | None = None,
    top_k: int | None = None,
    **limits: Unpack[Limits],
) -> pl.DataFrame:
    """Count what comes directly after each item, or after a path, however much later.

    The result has `antecedent` and `consequent`, as lists; `count`, the number of such steps; the `customers` (or
    sessions) who took one; `share`, of all the times that the antecedent occurs; and `median_gap`. An empty antecedent
    is the start, and an empty consequent the end. It is sorted by descending count. Items with the same time have no
    order: each is followed by every item of the next time, so their shares can add up to more than 1.

    Args:
        tx: Transactions with `customer` and `time`.
        after: An item, or a path of items that directly follow each other. It is then the only antecedent. An empty
            list is the start.
        rank_by: The column to sort by, highest first.

    >>> tx = Transactions.from_sequences([["cart", "pay", "done"], ["cart", "pay"], ["cart", "pay", "done"], ["pay"]])
    >>> next_steps(tx, after=["cart", "pay"])["consequent", "count"].rows()
    [(['done'], 2), ([], 1)]
    """
    refinement = Refinement.of(get_kind("next steps"), (), min, max, rank_by, top_k)
    with Control(**limits) as control:
        selection = Selection(as_source(tx, control), exclude, control)
        histories = Histories.of(selection.source, "next_steps", control)
        path = [] if after is None else selection.path("after", after)["id"].to_list()

        def run() -> pl.DataFrame:
            price, known = engine.price(histories.tx, "rules"), None not in path
            columns = _core.count_next_steps(histories, path if known else [], merge_repeats, price, control)
            found = dict(zip(_COLUMNS, columns, strict=True))
            steps = pl.DataFrame(found | {"median_gap": histories.clock.lengths(found["median_gap"])})
            if after is not None and not (path and known):
                steps = steps.filter((steps["antecedent"].list.len() == 0) & known)
            steps = with_labels(steps, selection.source, control)
            return histories.described(steps, merge_repeats=merge_repeats)

        search = Search(
            selection.source,
            run,
            advise=lambda error: error if path else LimitError("{} {} asks for less.", error, Argument("after")),
            why_none=lambda: (
                f"None of the {histories.total:,} {histories.noun} has {'that path' if path else 'an item'}."
            ),
        )
        return drive(search, refinement, control)

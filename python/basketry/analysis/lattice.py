"""Inspect the itemset lattice: Apriori's candidates, and the counts that closed itemsets imply."""

from typing import Unpack

import polars as pl

from basketry import _core
from basketry.control import Control, Limits, limited
from basketry.data import Baskets, Counter, as_source
from basketry.data.codes import as_labelled_in, code_column
from basketry.data.frames import is_frame
from basketry.data.ids import to_ids
from basketry.data.labels import as_label_lists
from basketry.errors import InputError
from basketry.mining.thresholds import resolve_threshold
from basketry.plugin import engine
from basketry.plugin.completion import with_labels
from basketry.plugin.miners import ItemsetQuery
from basketry.results.kinds import kind_of
from basketry.results.validation import as_patterns, checked_counts


@limited
def apriori_trace(
    tx: Counter | Baskets,
    *,
    min_support: float | None = None,
    min_count: int | None = None,
    max_size: int | None = None,
    **limits: Unpack[Limits],
) -> pl.DataFrame:
    """List every candidate that Apriori generates, in order, and what happens to it.

    The result has `level`, `itemset`, `count` and `fate`: `frequent`, `infrequent`, or `pruned` (with a
    null count) if it has an infrequent subset and so is never counted.

    Args:
        max_size: The maximum number of items in a candidate, which is the last level.

    >>> apriori_trace([["a", "b"], ["a", "c"], ["a", "b"], ["a", "c"]], min_count=2).tail(2).rows()
    [(2, ['b', 'c'], 0, 'infrequent'), (3, ['a', 'b', 'c'], None, 'pruned')]
    """
    with Control(**limits) as control:
        source = as_source(tx, control)
        query = ItemsetQuery(resolve_threshold(min_support, min_count, source.total), max_size=max_size)
        ids, counts = _core.apriori_trace(
            engine.native(source, control), query, engine.price(source, "itemsets"), control
        )
        trace = pl.DataFrame({"level": _core.list_sizes(ids, control), "itemset": ids, "count": counts})
        count = pl.col("count")
        fate = pl.when(count.is_null()).then(pl.lit("pruned")).when(count >= query.min_count).then(pl.lit("frequent"))
        return with_labels(trace.with_columns(fate=fate.otherwise(pl.lit("infrequent"))), source, control, ["itemset"])


@limited
def support_from_closed(closed: pl.DataFrame, itemsets: Baskets | pl.DataFrame, **limits: Unpack[Limits]) -> pl.Series:
    """Recover the count of each itemset without the data, as the highest count among its closed supersets.

    Args:
        closed: All the closed itemsets at some threshold, from `mine_itemsets(miner="closed")`.
        itemsets: Lists of items, or a frame with an `itemset` column. An infrequent itemset gets a null.

    >>> closed = pl.DataFrame({"itemset": [["a"], ["a", "b"]], "count": [3, 2]})
    >>> support_from_closed(closed, [["b"], ["a"], ["c"]]).to_list()
    [2, 3, None]
    """
    closed = as_patterns(closed)
    if not {"itemset", "count"} <= set(closed.columns):
        raise InputError("closed must be a frame with the columns 'itemset' and 'count', as mine_itemsets gives.")
    codes = None
    if is_frame(itemsets) and kind_of(frame := as_patterns(itemsets)).name == "itemsets":
        itemsets, codes = frame["itemset"], frame.get_column(code_column("itemset"), default=None)
    highest, *totals = checked_counts(closed, [name for name in ("count", "total") if name in closed.columns])
    with Control(**limits) as control:
        control.require_for(closed, asked := as_label_lists(itemsets, "itemsets"))
        data, labels = _core.Data.from_baskets(as_label_lists(closed["itemset"], "closed"), None, control)
        lists = as_labelled_in(kind_of(closed).items(closed), asked, codes)
        ids, is_known = to_ids(lists, labels, control)
        counts = _core.counts_from_closed(data.slice(0, len(data))[0], highest, ids, len(labels), control)
    # The empty set is in every transaction, but is never among the closed itemsets of a result.
    total = totals[0][0] if totals and closed.height else None
    return counts.set(~is_known | (counts == 0), None).set(is_known & (ids.list.len() == 0), total).alias("count")

"""The depth-first miners on partitioned data. The result is exact however the data is divided.

There are two strategies. `candidates` moves no data, and works when the threshold is still a reasonable count within
one part and there are not too many frequent itemsets. `projected` moves the data once, and always works.
"""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import polars as pl

from basketry import Control, ItemsetQuery, LimitError, Partitioned, Transactions, engine
from basketry.builtin.partitioned import candidates, projected

# This many items make a million pairs.
_PAIRED_ITEMS = 1414


def search(source: Partitioned, query: ItemsetQuery, control: Control, kind: engine.Condensation) -> pl.DataFrame:
    """What `engine.search` would find if all of `source` were in memory."""
    if source.parts <= 1:
        return source.fold(partial(_search_part, query, kind), pl.DataFrame.vstack, control)
    if query.top_k is not None:
        query = replace(query, min_count=_floor_of_top(source, query, kind, control))
    is_frequent = source.items["count"] >= query.min_count
    ids = is_frequent.arg_true()
    if ids.is_empty() or not all(is_frequent[id] for id in query.contains):
        return projected.NO_ITEMSETS
    found = _search_all(source.keeping_items(is_frequent), _renumbered(query, ids), kind, control)
    found = found.with_columns(itemset=engine.map_ids(found["itemset"], ids, control))
    found = engine.sort_itemsets(found, source, control)
    return found if query.top_k is None else found.head(min(query.top_k, found.height))


def pairs_if_many(source: Partitioned, min_count: int, control: Control) -> pl.DataFrame | None:
    """Apriori's second level, if it has too many candidates to list: the frequent pairs in lexicographic order."""
    if (source.items["count"] >= min_count).sum() <= _PAIRED_ITEMS:
        return None
    pairs = search(source, ItemsetQuery(min_count, min_size=2, max_size=2), control, "frequent")
    return pairs.sort(pl.col("itemset").list.first(), pl.col("itemset").list.last())


def _search_all(source: Partitioned, query: ItemsetQuery, kind: engine.Condensation, control: Control) -> pl.DataFrame:
    if candidates.suits(source, query):
        # Dense data can have far more frequent itemsets than closed ones, and a skewed part far more than the whole.
        with suppress(LimitError):
            return candidates.search(source, query, kind, control)
        control.check()
    return projected.search(source, query, kind, control)


def _search_part(query: ItemsetQuery, kind: engine.Condensation, part: Transactions, control: Control) -> pl.DataFrame:
    return engine.search(part, query, control, kind)


def _floor_of_top(source: Partitioned, query: ItemsetQuery, kind: engine.Condensation, control: Control) -> int:
    """A count that all the `top_k` itemsets reach. An itemset that is closed or free in a part is so overall."""
    assert query.top_k is not None
    best = source.fold(partial(_search_part, replace(query, min_count=1), kind), _united, control)
    if best.height < query.top_k:
        return query.min_count
    return max(int(source.count_ids(best["itemset"], control).sort()[-query.top_k]), query.min_count)


def _united(one: pl.DataFrame, other: pl.DataFrame) -> pl.DataFrame:
    return one.vstack(other).unique("itemset")


def _renumbered(query: ItemsetQuery, ids: pl.Series) -> ItemsetQuery:
    """`query` for data that has only these items."""
    new_ids = {old: new for new, old in enumerate(ids)}

    def kept(old: tuple[int, ...] | None) -> tuple[int, ...] | None:
        return None if old is None else tuple(new_ids[id] for id in old if id in new_ids)

    return replace(query, contains=kept(query.contains) or (), within=kept(query.within), any_of=kept(query.any_of))

"""Itemsets of any kind from projections, as in parallel FP-growth (Li and others 2008).

Items are ranked by ascending count and split into groups. An itemset belongs to the group of its rarest item, and the
rows that contain one of the group's items give its true count. So each group is searched separately, at the true
threshold, and only frequent itemsets are found. One pass measures the projections and another builds them. Projections
for closed and maximal itemsets keep whole rows, which is enough to tell whether an itemset is closed or maximal.

An item whose projection would not fit in memory is *common*, and so are those ranked after it. The
itemsets that have only common items are found level by level.
"""

from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from basketry import Control, ItemsetQuery, Partitioned, engine
from basketry.builtin.partitioned.condensed import not_inside, only_free, without_subsumed

# The bytes that a line item of a projection takes at the peak of its search.
_PER_LINE = 24
# The sizes of a group's items may add up to this many parts. Their rows overlap, so the real size is about half.
_PARTS_PER_GROUP = 3
NO_ITEMSETS = pl.DataFrame(schema=engine.ITEMSET_IDS)


def search(source: Partitioned, query: ItemsetQuery, kind: engine.Condensation, control: Control) -> pl.DataFrame:
    """The itemsets, in no order, and perhaps more than `top_k`. Every item of `source` is frequent."""
    by_supersets = kind in ("closed", "maximal")
    # Whether an itemset is free depends on rows that do not contain all of it.
    needs = [] if kind == "free" else [[id] for id in query.contains]
    if kind != "free" and query.any_of is not None:
        needs.append(list(query.any_of))
    ranks = _ranks(source, query)
    projector = engine.Projector(ranks, not by_supersets, needs)
    sizes = source.fold(projector.sizes, pl.DataFrame.__add__, control)
    groups = _groups(sizes, source.largest_part, control.max_memory // _PER_LINE)
    is_common = (ranks >= groups.count()).fill_null(False)
    asked = query
    if is_common.any() and by_supersets:
        if query.within is not None:
            return search(source, replace(query, within=None), kind, control)
        # An itemset of common items is judged against all its supersets.
        asked = replace(query, max_size=None, top_k=None)

    task = _Task(asked, kind, groups.gather(ranks), ranks.is_not_null(), source.items["item"])
    pieces, size = [NO_ITEMSETS], 0
    for piece in source.shuffle(partial(projector.split, groups), task.search, control) if groups.count() else ():
        pieces.append(piece)
        size += engine.cost(piece, source)
        control.require(size, sum(map(len, pieces)))
    found = pl.concat(pieces)
    if is_common.any():
        common = _level_by_level(source, is_common, query, by_supersets, control)
        if by_supersets:
            common = not_inside(without_subsumed(common, kind, control), found, kind, source, control)
        found = pl.concat([found, common])
    found = found.filter(query.tests().values())
    return only_free(found, source, control) if kind == "free" else found


def _ranks(source: Partitioned, query: ItemsetQuery) -> pl.Series:
    """The rank of each id. The required items come last, so that every projection keeps them."""
    items = source.items
    ranked = items if query.within is None else items.filter(pl.col("id").is_in(query.within))
    order = ranked.sort(pl.col("id").is_in(query.contains), "count", "id")["id"]
    return items["id"].clear(items.height).scatter(order, pl.int_range(len(order), dtype=pl.UInt32, eager=True))


def _groups(sizes: pl.DataFrame, part: int, most: int) -> pl.Series:
    """The group of each rank, or null for common items. A group is about the size of a `part`, and at most `most`."""
    groups: list[int | None] = []
    group, filled, aim = 0, 0, min(_PARTS_PER_GROUP * part, most)
    # `rest` is the size of one last group of this item and all later ones, with no row counted twice.
    for size, rest in zip(sizes["size"], sizes["adds"].cum_sum(reverse=True), strict=True):
        if size > most:
            break
        if filled and (filled + size > aim or rest <= aim // 2):
            group, filled = group + 1, 0
        # If one item's rows are half of what is left, dividing further would only copy them.
        if not filled and rest <= max(aim // 2, min(2 * size, most)):
            groups += [group] * (sizes.height - len(groups))
            break
        groups.append(group)
        filled += size
    return pl.Series(groups + [None] * (sizes.height - len(groups)), dtype=pl.UInt32)


@dataclass(frozen=True)
class _Task:
    """The search of one group's projection. The series are by id."""

    query: ItemsetQuery
    kind: engine.Condensation
    groups: pl.Series
    is_ranked: pl.Series
    labels: pl.Series

    def search(self, group: int, rows: pl.DataFrame, control: Control) -> pl.DataFrame:
        query = self.query
        is_own = (self.groups == group).fill_null(False)
        is_later = (self.groups > group).fill_null(True) & self.is_ranked
        # One extra row stands in for all the rows with none of the group's items. It stops an item of the group
        # from being in every row, and a subset without those items from looking as rare as the full set.
        others = is_later.arg_true().to_list() if self.kind == "free" else [id for id in query.contains if is_later[id]]
        stand_in = pl.DataFrame({"items": [others], "frequency": [1]}, schema=rows.schema)
        projection = engine.unpacked(pl.concat([rows, stand_in]), self.labels, control)
        del rows
        # The itemset of only the required items may take a top-k slot without belonging to this group.
        is_final = query.top_k is not None and query.any_of is None and self.kind != "free"
        asked = replace(
            query,
            within=tuple((is_own | is_later).arg_true()),
            any_of=tuple(is_own.arg_true()),
            top_k=(query.top_k or 0) + 1 if is_final else None,
        )
        found = engine.search(projection, asked, control, self.kind)
        standing = is_own.cast(pl.Int8) + 2 * is_later.cast(pl.Int8)
        return found.filter(engine.map_ids(found["itemset"], standing, control).list.min() == 1)


def _level_by_level(
    source: Partitioned, is_common: pl.Series, query: ItemsetQuery, with_supersets: bool, control: Control
) -> pl.DataFrame:
    largest = None if query.max_size is None else query.max_size + with_supersets
    found = engine.apriori(source.keeping_items(is_common), ItemsetQuery(query.min_count, max_size=largest), control)
    return found.with_columns(itemset=engine.map_ids(found["itemset"], is_common.arg_true(), control))

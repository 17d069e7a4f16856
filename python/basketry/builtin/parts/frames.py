"""Frames of itemsets, as ids, and their counts."""

import polars as pl

from basketry.data.sources import ID_LISTS
from basketry.plugin.miners import ItemsetQuery


def stacked(*frames: pl.DataFrame) -> pl.DataFrame:
    """The rows of any number of frames."""
    return pl.concat(frames) if frames else pl.DataFrame(schema={"itemset": ID_LISTS, "count": pl.Int64})


def selected(found: pl.DataFrame, query: ItemsetQuery) -> pl.DataFrame:
    """Those that meet the constraints on sizes and items, and the hints too: any other may be miscounted."""
    itemset = pl.col("itemset")
    tests = [itemset.list.len() >= query.min_size, *map(itemset.list.contains, query.contains)]
    tests += [] if query.max_size is None else [itemset.list.len() <= query.max_size]
    tests += [] if query.within is None else [itemset.list.eval(pl.element().is_in(query.within)).list.all()]
    tests += [] if query.any_of is None else [itemset.list.eval(pl.element().is_in(query.any_of)).list.any()]
    return found.filter(tests)

"""Frames of itemsets, as ids, and their counts."""

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data import Counter
from basketry.data.sources import ID_LISTS
from basketry.plugin import engine
from basketry.plugin.miners import ItemsetQuery


def stacked(*frames: pl.DataFrame) -> pl.DataFrame:
    """The rows of any number of frames."""
    return pl.concat(frames) if frames else pl.DataFrame(schema={"itemset": ID_LISTS, "count": pl.Int64})


def in_order(found: pl.DataFrame, source: Counter, control: Control) -> pl.DataFrame:
    """In canonical order."""
    itemsets, counts = _core.put_in_order(found["itemset"], found["count"], source.items.height, control)
    return pl.DataFrame({"itemset": itemsets, "count": counts})


def cost(found: pl.DataFrame, source: Counter) -> int:
    """The bytes that these itemsets take in a result."""
    per_row, per_item = engine.price(source, "itemsets")
    return found.height * per_row + int(found["itemset"].list.len().cast(pl.Int64).sum()) * per_item


def selected(found: pl.DataFrame, query: ItemsetQuery) -> pl.DataFrame:
    """Those that meet the constraints on sizes and items, and the hints too: any other may be miscounted."""
    itemset = pl.col("itemset")
    tests = [itemset.list.len() >= query.min_size, *map(itemset.list.contains, query.contains)]
    tests += [] if query.max_size is None else [itemset.list.len() <= query.max_size]
    tests += [] if query.within is None else [itemset.list.eval(pl.element().is_in(query.within)).list.all()]
    tests += [] if query.any_of is None else [itemset.list.eval(pl.element().is_in(query.any_of)).list.any()]
    return found.filter(tests)

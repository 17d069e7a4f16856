"""Items that are mostly bought alone, whose changes the size classes hide.

A basket of one item has no other items, and no basket without that item is like it. So it is evidence of nothing.
"""

from dataclasses import replace

import polars as pl

from basketry.data.levels import basket_sizes
from basketry.errors import warn
from basketry.hints import Arguments
from basketry.mining.comparison.differences import Comparison

_NAMED = 3


def warn_of_lone_items(comparison: Comparison, differing: pl.Series) -> None:
    """Give the plain counts of those that are not among the ids `differing`, and do differ with size left aside."""
    tx, control = comparison.tx, comparison.control
    if not comparison.adjustment.by_size or not (is_lone := basket_sizes(tx, control) == 1).any() or is_lone.all():
        return
    alone = tx.keeping_rows(is_lone.arg_true(), control).items.select("item", alone="count")
    lone = tx.items.join(alone, on="item", maintain_order="left").filter(
        2 * pl.col("alone") > pl.col("count"), ~pl.col("id").is_in(differing.implode())
    )
    if lone.is_empty():
        return
    plain = replace(comparison, adjustment=comparison.adjustment.without_size()).items(lone["id"])
    missed = plain.with_columns(lone["item"]).filter("differs").sort(-pl.col("excess").abs(), "first")
    if missed.is_empty():
        return
    counts = [
        "{item!r} is in {count:,} of {total:,} transactions against {rest_count:,} of {rest_total:,}".format(**row)
        for row in missed.head(_NAMED).iter_rows(named=True)
    ]
    more = f"; and {missed.height - _NAMED:,} more" if missed.height > _NAMED else ""
    warn(
        "Some items that are mostly bought alone differ, but not among baskets of like size: {}. To list them, use {}.",
        "; ".join(counts) + more,
        Arguments(adjust_size=False),
    )

"""Pick the closed, maximal and free itemsets from frequent ones, by comparing with sets one item larger or smaller."""

import polars as pl

from basketry import Control, Counter, engine


def without_subsumed(frequent: pl.DataFrame, kind: engine.Condensation, control: Control) -> pl.DataFrame:
    """The itemsets that are closed, or maximal, judging by `frequent` alone."""
    on = ["itemset", "count"] if kind == "closed" else ["itemset"]
    kept = frequent
    for gap in range(_longest(frequent)):
        control.check()
        kept = kept.join(_less_one(frequent, gap), on=on, how="anti")
    return kept


def not_inside(
    found: pl.DataFrame, others: pl.DataFrame, kind: engine.Condensation, source: Counter, control: Control
) -> pl.DataFrame:
    """The itemsets that are still closed, or maximal, given `others`."""
    above = engine.counts_from_closed(others, found["itemset"], source, control)
    return found.filter(above < (found["count"] if kind == "closed" else 1))


def only_free(found: pl.DataFrame, source: Counter, control: Control) -> pl.DataFrame:
    """The itemsets that are rarer than all their subsets. Subsets missing from `found` are counted in one pass."""
    numbered, empty = found.with_row_index(), pl.DataFrame({"itemset": [[]], "count": source.total}, found.schema)
    known = pl.concat([found, empty]).rename({"count": "above"})
    gaps = range(max(_longest(found), 1))
    subsets = pl.concat(_less_one(numbered, gap).join(known, on="itemset", how="left") for gap in gaps)
    unknown = subsets.filter(pl.col("above").is_null())
    counted = unknown.with_columns(above=source.count_ids(unknown["itemset"], control))
    bound = pl.concat([subsets, counted]).filter(pl.col("above") == pl.col("count"))
    return numbered.join(bound, on="index", how="anti").drop("index")


def _longest(found: pl.DataFrame) -> int:
    return int(found.select(pl.col("itemset").list.len().max()).item() or 0)


def _less_one(found: pl.DataFrame, gap: int) -> pl.DataFrame:
    """The rows whose itemset has an item at position `gap`, without that item."""
    items = pl.col("itemset").list
    return found.filter(items.len() > gap).with_columns(pl.concat_list(items.head(gap), items.slice(gap + 1)))

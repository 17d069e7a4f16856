"""A plugin of one file that adds a kind of result: items that are bought without each other."""

import basketry as bk
import polars as pl

PAIR = ["usual", "other"]


def count_swaps(swaps: bk.Matched, control: bk.Control) -> pl.DataFrame:
    usual, both = swaps.count_together([["usual"], PAIR], control)
    return pl.DataFrame({"count": usual - both, "alone": (usual - both) / usual})


def cover_swaps(swaps: bk.Matched, control: bk.Control) -> pl.DataFrame:
    usual, both = swaps.rows_with(["usual"], control), swaps.rows_with(PAIR, control)
    return usual.join(both, on=usual.columns, how="anti", maintain_order="left")


SWAPS = bk.Kind(
    name="swaps",
    description="Each row counts the baskets that have one item and lack another.",
    key=dict.fromkeys(PAIR, "item"),
    columns={
        "usual": bk.Column("Bought", "id"),
        "other": bk.Column("Without", "id"),
        "count": bk.Column("Baskets"),
        "alone": bk.Column("Share alone", "percent", importance=1, decimals=2),
    },
    order=["-count", *PAIR],
    count=count_swaps,
    covers=cover_swaps,
)


@bk.step(gives="swaps")
def swaps(tx: bk.Counter, *, at_least: int = 1, control: bk.Control) -> pl.DataFrame:
    """The items that are often bought without another.

    Args:
        at_least: The fewest baskets with the one item and without the other.
    """
    items = tx.items.select(usual="id", baskets="count")
    pairs = items.join(tx.items.select(other="id"), how="cross").filter(pl.col("usual") != pl.col("other"))
    both = tx.count_ids(pairs.select(pl.concat_list(PAIR).list.sort()).to_series(), control)
    pairs = pairs.with_columns(count=pl.col("baskets") - both).filter(pl.col("count") >= at_least)
    return SWAPS.result(pairs.select(*PAIR, "count", alone=pl.col("count") / pl.col("baskets")), tx, control)


@bk.measure(of="swaps")
def lost(rows: bk.ResultRows) -> pl.Expr:
    """The baskets without the other item, weighted by how usual that is."""
    return pl.col("count") * pl.col("alone")


@bk.hookimpl
def basketry_kinds():
    return [SWAPS]


@bk.hookimpl
def basketry_steps():
    return [swaps]


@bk.hookimpl
def basketry_measures():
    return [lost]

"""A plugin of one file that adds a miner of sequences, a miner of utilities and a quality of subgroups."""

import basketry as bk
import polars as pl


@bk.miner(of="sequences", applies=["max_gap"])
def two_steps(histories: bk.engine.Histories, query: bk.SequenceQuery, control: bk.Control) -> pl.DataFrame:
    """The sequences of one item and then another."""
    events = histories.events(control)
    gap = pl.col("tick_later") - pl.col("tick")
    pairs = events.join(events, on="customer", suffix="_later").filter(gap > 0)
    pairs = pairs if query.max_gap is None else pairs.filter(gap <= query.max_gap)
    steps = pairs.unique(["customer", "item", "item_later"]).group_by("item", "item_later").agg(count=pl.sum("weight"))
    return steps.select("count", sequence=pl.concat_list("item", "item_later").list.eval(pl.concat_list(pl.element())))


@bk.miner(of="utilities", needs=bk.Transactions, applies=["min_count"])
def by_apriori(tx: bk.Transactions, query: bk.UtilityQuery, control: bk.Control) -> pl.DataFrame:
    """The value of every frequent itemset."""
    found = bk.engine.apriori(tx, bk.ItemsetQuery(query.min_count), control)
    return found.with_columns(value=bk.engine.values(tx, found["itemset"], control))


@bk.measure(of="subgroups")
def severity(subgroups: bk.ResultRows) -> pl.Expr:
    """The difference of the means, with little regard for the size."""
    return pl.col("count") ** 0.2 * (pl.col("mean") - pl.col("overall_mean"))


@bk.hookimpl
def basketry_miners():
    return [two_steps, by_apriori]


@bk.hookimpl
def basketry_measures():
    return [severity]

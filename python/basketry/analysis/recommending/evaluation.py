"""Measuring a recommender by hiding one item of each basket."""

from collections.abc import Sequence

import polars as pl

from basketry.control import Control
from basketry.data import Transactions
from basketry.errors import InputError
from basketry.plugin.intervals import share_interval


def hide_one(tx: Transactions, ids: pl.Series, seed: int) -> pl.DataFrame:
    """For each basket of two items or more: its `row`, `frequency`, `customer`, `hidden` item and remaining `basket`.

    The hidden item is given as its entry in `ids`.
    """
    baskets, frequencies = tx.native.slice(0, len(tx.native))
    rows = pl.DataFrame({"basket": baskets, "frequency": frequencies}).with_row_index("row")
    rows = rows.with_columns(customer=pl.col("row") if tx.customers is None else tx.customers)
    basket = pl.col("basket")
    rows = rows.filter(basket.list.len() > 1)
    if rows.is_empty():
        raise InputError("No test basket has two items or more, so there is none to hide an item from.")
    hidden = basket.list.get(pl.col("row").hash(seed) % basket.list.len())
    rows = rows.with_columns(hidden=hidden).with_columns(basket.list.set_difference(pl.concat_list("hidden")))
    return rows.with_columns(hidden=ids.gather(rows["hidden"]))


def scores_of(trials: pl.DataFrame, offers: Sequence[pl.Series], items: int, control: Control) -> dict[str, pl.Series]:
    """The metrics of one method, from the trial, rank and item of each recommendation."""
    trial, rank, item = offers
    is_hit = item.eq_missing(trials["hidden"].gather(trial))
    reciprocal = pl.zeros(trials.height, eager=True).scatter(trial.filter(is_hit), 1 / rank.filter(is_hit))
    weight, hits = trials["frequency"].cast(pl.Float64), (reciprocal > 0).cast(pl.Float64)
    total = float(weight.sum())
    rate = float((weight * hits).sum()) / total
    # Baskets of one customer are not independent, and nor are the copies of a row, which all hide the same item.
    by_customer = trials.select("customer", error=weight * (hits - rate)).group_by("customer").sum().sort("customer")
    variance = float((by_customer["error"] ** 2).sum()) / total**2
    effective = min(rate * (1 - rate) / variance if variance else trials.height, trials.height)
    low, high = share_interval(pl.Series([rate]), pl.Series([effective], dtype=pl.Float64), control)
    return {
        "baskets": pl.Series([trials["frequency"].sum()]),
        "hit_rate": pl.Series([rate]),
        "hit_rate_low": low,
        "hit_rate_high": high,
        "reciprocal_rank": pl.Series([float((weight * reciprocal).sum()) / total]),
        "coverage": pl.Series([item.n_unique() / items]),
    }

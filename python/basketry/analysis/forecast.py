"""How large a result would be, before mining it."""

import math
from typing import Unpack

import polars as pl

from basketry.control import Control, Limits
from basketry.data import Baskets, Transactions, as_source
from basketry.errors import InputError, warn
from basketry.mining.constraints import Items, Selection
from basketry.mining.itemsets import sizes
from basketry.mining.sizing import falling_thresholds, kind_mined_by
from basketry.plugin.miners import ItemsetQuery, Miner
from basketry.plugin.registry import get_miner

_SECONDS = 2.0
_SCHEMA = {
    "min_support": pl.Float64,
    "min_count": pl.Int64,
    "itemsets": pl.Int128,
    "memory": pl.Float64,
    "fits": pl.Boolean,
}


def forecast(
    tx: Transactions | Baskets,
    *,
    miner: str | Miner = "frequent",
    min_size: int = 1,
    max_size: int | None = None,
    exclude: Items = (),
    **limits: Unpack[Limits],
) -> pl.DataFrame:
    """For falling thresholds, the exact number of itemsets and the memory that mining them takes.

    Nothing is built, so the numbers can be astronomic. The series ends at count 1, or when `timeout`
    (here 2 seconds by default, and never an error) runs out.

    The result has `min_support`, `min_count`, `itemsets` (null past 2^127), `memory` in bytes, and
    whether that `fits` in `max_memory`.

    Args:
        tx: The transactions, or a list of baskets.
        miner: `frequent`, `apriori`, `closed`, `maximal` or `free`.
        min_size: The fewest items in an itemset.
        max_size: The most.
        exclude: Items, or columns of a table, to remove from the data first.
        **limits: See `Limits`.

    >>> forecast([range(100)])["itemsets"].to_list() == [2**100 - 1]
    True
    """
    chosen, query = get_miner(miner), ItemsetQuery(1, *sizes(min_size, max_size))
    kind = kind_mined_by(chosen)
    if kind is None:
        raise InputError(f"Only the standard miners can be forecast, not {chosen.name!r}.")
    preparation = Control(**(limits | {"timeout": None}))
    source = Selection(as_source(tx, preparation), exclude, preparation).source
    if not isinstance(source, Transactions):
        raise InputError("forecast needs transactions in memory. Load the data, or a sample of it, with read().")
    if limits.get("timeout") is None:
        limits["timeout"] = _SECONDS
    with Control(**limits) as control:
        rows = [
            (
                support,
                count,
                size.itemsets if size.itemsets < 2**127 else None,
                float(size.memory) if size.memory < 1e308 else math.inf,
                size.memory <= control.max_memory,
            )
            for support, count, size in falling_thresholds(source, query, kind, control)
        ]
    if not rows:
        warn(
            "The forecast is empty: "
            + ("raise timeout or max_memory." if source.items.height else "the data has no items.")
        )
    return pl.DataFrame(rows, schema=_SCHEMA, orient="row")

"""Forecast the size of a result before mining it."""

import math
from dataclasses import replace
from typing import Unpack

import polars as pl

from basketry.control import Control, Resources, limited
from basketry.data import Baskets, Transactions, as_source, require_in_memory
from basketry.data.labels import Items
from basketry.errors import InputError, warn
from basketry.hints import Function, Message, Name
from basketry.mining.constraints import Selection
from basketry.mining.diagnostics.sizes import falling_thresholds
from basketry.mining.thresholds import check_sizes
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


@limited
def forecast(
    tx: Transactions | Baskets,
    *,
    miner: str | Miner = "frequent",
    min_size: int = 1,
    max_size: int | None = None,
    exclude: Items = (),
    timeout: float | None = None,
    **limits: Unpack[Resources],
) -> pl.DataFrame:
    """Count the itemsets exactly at decreasing thresholds, and report the memory needed to mine them.

    Nothing is built, so the numbers can be astronomical. The series ends at count 1, or when the time runs out.

    The result has `min_support`, `min_count`, `itemsets` (null past 2^127), `memory` in bytes, and
    whether that `fits` in `max_memory`.

    Args:
        miner: The mining algorithm: `frequent`, `apriori`, `closed`, `maximal`, `free`, or a plugin's miner that has a
            `census`.
        timeout: The number of seconds to spend, 2 by default. Running out of time is not an error.

    >>> forecast([range(100)])["itemsets"].to_list() == [2**100 - 1]
    True
    """
    check_sizes(min_size, max_size)
    chosen, query = get_miner(miner), ItemsetQuery(1, min_size, max_size)
    if chosen.census is None:
        raise InputError(
            f"The miner {chosen.name!r} cannot count its itemsets without building them, so it has no forecast."
        )
    query, preparation = replace(query, options=chosen.validated_options(None)), Control(**limits)
    selection = Selection(as_source(tx, preparation), exclude, preparation)
    source = require_in_memory(selection.source, Function("forecast"))
    with Control(**limits, timeout=_SECONDS if timeout is None else timeout) as control:
        rows = [
            (
                support,
                count,
                size.itemsets if size.itemsets < 2**127 else None,
                float(size.memory) if size.memory < 1e308 else math.inf,
                size.memory <= control.max_memory,
            )
            for support, count, size in falling_thresholds(source, query, chosen, control)
        ]
    if not rows:
        warn(
            "The forecast is empty: "
            + (Message("raise timeout or {}.", Name("max_memory")) if source.items.height else "the data has no items.")
        )
    return pl.DataFrame(rows, schema=_SCHEMA, orient="row")

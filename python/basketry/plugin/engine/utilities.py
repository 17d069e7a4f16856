"""The native search for valuable itemsets."""

import math
from dataclasses import replace

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data import Transactions
from basketry.hints import Function
from basketry.plugin.miners import UtilityQuery

LARGEST_UNITS = 2**63 - 1


def search_utilities(tx: Transactions, query: UtilityQuery, control: Control) -> pl.DataFrame:
    """Find the most valuable itemsets by branch and bound, in canonical order. Applies the whole query."""
    amounts = tx.amounts(Function("mine_high_utility"))
    # The search adds whole units, so that its sums are exact.
    least = 1 if query.min_value is None else min(math.ceil(amounts.unit.exactly(query.min_value)), LARGEST_UNITS)
    names = tx.labels if query.as_labels else tx.items["id"]
    itemsets, counts, units = _core.mine_high_utility(
        tx.native, amounts.units, replace(query, min_value=least), names, query.price, control
    )
    return pl.DataFrame({"itemset": itemsets, "count": counts, "value": amounts.unit.decode(units, control)})

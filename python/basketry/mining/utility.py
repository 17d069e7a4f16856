"""High-utility itemset mining."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Unpack

import polars as pl

from basketry.control import Control, Limits, limited
from basketry.data import Transactions, as_source, require_in_memory
from basketry.data.labels import Items
from basketry.errors import InputError, LimitError
from basketry.hints import Arguments, Function, Message, Name
from basketry.mining.constraints import Selection
from basketry.mining.diagnostics.trials import Find, best_of, explain_threshold
from basketry.mining.driver import Cutoff, Search, drive
from basketry.mining.thresholds import check_sizes
from basketry.plugin import engine
from basketry.plugin.completion import complete_itemsets
from basketry.plugin.engine.utilities import LARGEST_UNITS
from basketry.plugin.host import run_miner
from basketry.plugin.miners import Miner, UtilityQuery
from basketry.plugin.registry import get_miner
from basketry.results.filters import Bounds
from basketry.results.kinds import get_kind
from basketry.results.measuring import MeasureLike, Measures, require_values
from basketry.results.ranking import Refinement

# Memory on top of an itemset's: the value, and 32 bytes for sorting the row.
_ROW_BYTES = 40


@limited
def mine_high_utility(
    tx: Transactions,
    *,
    min_value: float | None = None,
    top_k: int | None = None,
    min_count: int = 2,
    min_size: int = 1,
    max_size: int | None = None,
    contains: Items = (),
    exclude: Items = (),
    miner: str | Miner = "high_utility",
    measures: Measures = (),
    min: Bounds | None = None,
    max: Bounds | None = None,
    rank_by: MeasureLike | None = None,
    miner_options: Mapping[str, object] | None = None,
    **limits: Unpack[Limits],
) -> pl.DataFrame:
    """Find the sets of items that bring in the most money, or whatever else `value` measures.

    The `value` of an itemset is the sum of its items' values over the transactions that have all of them. Negative
    values, such as returns, count against it. The result has the columns of `mine_itemsets` and then `value`,
    highest first. Only itemsets with a positive value are returned.

    Args:
        tx: Transactions that were read with `value`.
        min_value: The minimum value of an itemset.
        top_k: The maximum number of itemsets to return. With no filter or ranking, it needs no `min_value`.
        min_count: The minimum number of transactions that contain an itemset. At 1, the subsets of one large order can
            fill the result.

    >>> tx = Transactions.from_baskets([["gin", "lime"], ["gin", "lime"], ["lime"]], value=[[20, 1], [40, 2], [1]])
    >>> mine_high_utility(tx, top_k=2)["itemset", "value"].rows()
    [(['gin', 'lime'], 63), (['gin'], 60)]
    """
    chosen = get_miner(miner, "utilities")
    refinement = Refinement.of(get_kind("itemsets"), measures, min, max, rank_by, top_k)
    options = chosen.validated_options(miner_options)
    check_sizes(min_size, max_size)
    _check_threshold(min_value, refinement)
    with Control(**limits) as control:
        selection = Selection(as_source(tx, control), exclude, control)
        source = require_in_memory(selection.source, Function("mine_high_utility"))
        require_values(source, Function("mine_high_utility"))
        cutoff = Cutoff.of(selection, contains, refinement, None, min_count)
        per_row, per_item = engine.price(source, "itemsets")
        query = UtilityQuery(
            min_count=cutoff.min_count,
            min_size=min_size,
            max_size=max_size,
            contains=cutoff.contains,
            top_k=cutoff.top_k,
            min_value=min_value,
            price=(per_row + _ROW_BYTES, per_item),
            options=options,
        )
        find = partial(run_miner, chosen, source, as_labels=True)
        search = Search(
            source,
            run=lambda: complete_itemsets(find(query, control), source.total, control),
            advise=lambda error: _advice(error, find, query, source, control),
            why_none=lambda: _why_none(find, query, control),
        )
        return drive(search, refinement, control, cutoff)


def _check_threshold(min_value: object, refinement: Refinement) -> None:
    if min_value is None and refinement.top_k is None:
        raise InputError("Give {}, or {}, which needs no threshold.", Name("min_value"), Arguments(top_k=100))
    if min_value is None and refinement.needs_all:
        raise InputError("To filter or rank the itemsets, give {} as well as {}.", Name("min_value"), Name("top_k"))
    is_number = isinstance(min_value, Real) and not isinstance(min_value, bool)
    if min_value is not None and not (is_number and 0 < float(min_value) < math.inf):  # type: ignore[arg-type]
        raise InputError("{} must be a number above 0; got {!r}.", Name("min_value"), min_value)


def _advice(error: LimitError, find: Find, query: UtilityQuery, tx: Transactions, control: Control) -> LimitError:
    amounts = tx.amounts(Function("mine_high_utility"))

    def setting(units: int) -> Arguments:
        value = units / amounts.unit.exactly(1)
        return Arguments(min_value=int(value) if value.denominator == 1 else float(value))

    others = [
        Message("a lower {}", Name("top_k")) if query.top_k else Message("{}", Arguments(top_k=1000)),
        Message("a higher {}, or a limit such as {}", Name("min_count"), Arguments(max_size=max(query.min_size, 3))),
    ]
    least = 1 if query.min_value is None else math.ceil(amounts.unit.exactly(query.min_value))
    higher = range(least + 1, min(amounts.most, LARGEST_UNITS) + 1)
    return explain_threshold(error, find, query, higher, setting, others, control)


def _why_none(find: Find, query: UtilityQuery, control: Control) -> str:
    best = best_of(find, replace(query, min_value=None), control)
    if best is None:
        return Message("Lower {}, or use {}.", Name("min_value"), Name("top_k"))
    if best.is_empty():
        return Message("No itemset with a positive value meets {} and the other constraints.", Name("min_count"))
    return f"The best, {best['itemset'][0].to_list()!r}, is worth {best['value'][0]:,}."

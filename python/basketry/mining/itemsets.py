"""Mining itemsets."""

from collections.abc import Mapping, Sequence
from typing import Unpack

import polars as pl

from basketry.control import Control, Limits, limited, whole_number
from basketry.data import Baskets, Counter, as_source
from basketry.errors import InputError, LimitError, warn
from basketry.hints import Arguments
from basketry.mining.constraints import Items, Selection
from basketry.mining.diagnostics import emptiness, excess
from basketry.mining.thresholds import optional_size, resolve_threshold
from basketry.plugin.host import run_miner
from basketry.plugin.miners import ItemsetQuery, Miner
from basketry.plugin.registry import get_miner
from basketry.plugin.schema import ITEMSET_IDS
from basketry.results.measuring import Measures, resolve_measures, with_measures
from basketry.results.schema import complete, with_labels


@limited
def mine_itemsets(
    tx: Counter | Baskets,
    *,
    min_support: float | None = None,
    min_count: int | None = None,
    top_k: int | None = None,
    miner: str | Miner = "frequent",
    min_size: int = 1,
    max_size: int | None = None,
    contains: Items = (),
    exclude: Items = (),
    levels: str | Sequence[str] = (),
    measures: Measures = (),
    miner_options: Mapping[str, object] | None = None,
    **limits: Unpack[Limits],
) -> pl.DataFrame:
    """Find the sets of items that occur together often.

    The result has `itemset`, `size`, `count`, `total`, `support` and a column for each measure. It is
    ordered by descending count, then by size, then by the items.

    Args:
        tx: The transactions, or a list of baskets.
        min_support: The minimum share of transactions that contain an itemset.
        min_count: The minimum number of transactions. An alternative to `min_support`.
        top_k: The maximum number of itemsets to return, the first in the result's order. No threshold is needed.
        miner: The mining algorithm: `frequent`, `apriori`, `closed`, `maximal`, `free`, or one from a plugin.
        min_size: The minimum number of items in an itemset.
        max_size: The maximum number of items in an itemset. Size limits and `contains` only filter the result; they do
            not change which itemsets are closed.
        contains: Items that every itemset must contain.
        exclude: Items, or columns of a table, to remove from the data first.
        levels: Levels of the `hierarchy` whose groups are also mined as items, written as `category=FRUIT`. No
            pattern has both an item and its own group.
        measures: Itemset measures to add as columns.
        miner_options: Options specific to the miner.
        **limits: See `Limits`.

    >>> mine_itemsets([["tea", "jam"], ["tea", "jam"], ["tea"]], min_count=2, miner="closed")["itemset"].to_list()
    [['tea'], ['jam', 'tea']]
    """
    chosen, wanted = get_miner(miner), resolve_measures(measures, "itemsets")
    options, top_k = chosen.validated_options(miner_options), optional_size("top_k", top_k)
    min_size, max_size = sizes(min_size, max_size)
    if top_k is not None and min_support is None and min_count is None:
        min_count = 1
    with Control(**limits) as control:
        selection = Selection(as_source(tx, control), exclude, control, levels=levels)
        source, required = selection.source, selection.required(contains)
        threshold = resolve_threshold(min_support, min_count, source.total)
        query = ItemsetQuery(
            threshold, min_size, max_size, required or (), top_k, options=options, taxonomy=selection.taxonomy()
        )
        if required is None:
            warn("No itemset was found. No transaction has all of `contains`.")
            found = with_labels(pl.DataFrame(schema=ITEMSET_IDS), source, control)
        else:
            found = _mine(chosen, source, query, control)
        return with_measures(complete(found, source.total, control), wanted, source, control)


def _mine(miner: Miner, source: Counter, query: ItemsetQuery, control: Control) -> pl.DataFrame:
    """The labelled itemsets, with advice if there are too many or none."""
    try:
        found = run_miner(miner, source, query, control, as_labels=True)
    except LimitError as error:
        raise excess.explain_itemsets(error, source, query, miner, control) from None
    if found.is_empty():
        warn(f"No itemset was found. {emptiness.of_itemsets(source, query, control)}")
    return found


def sizes(min_size: object, max_size: object) -> tuple[int, int | None]:
    """Validate the size limits of an itemset."""
    least, most = whole_number("min_size", min_size), optional_size("max_size", max_size)
    if most is not None and most < least:
        raise InputError("{} is below {}.", Arguments(max_size=most), Arguments(min_size=least))
    return least, most

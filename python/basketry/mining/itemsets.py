"""Mining itemsets."""

from collections.abc import Mapping, Sequence
from typing import Unpack

import polars as pl

from basketry.control import Control, Limits, limited
from basketry.data import Baskets, Counter, as_source
from basketry.data.labels import Items
from basketry.mining.constraints import Selection
from basketry.mining.diagnostics import emptiness, excess
from basketry.mining.driver import Cutoff, Search, drive
from basketry.mining.thresholds import check_sizes
from basketry.plugin.completion import complete_itemsets
from basketry.plugin.host import run_miner
from basketry.plugin.miners import ItemsetQuery, Miner
from basketry.plugin.registry import get_miner
from basketry.results.filters import Bounds
from basketry.results.kinds import get_kind
from basketry.results.measuring import MeasureLike, Measures
from basketry.results.ranking import Refinement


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
    min: Bounds | None = None,
    max: Bounds | None = None,
    rank_by: MeasureLike | None = None,
    miner_options: Mapping[str, object] | None = None,
    **limits: Unpack[Limits],
) -> pl.DataFrame:
    """Find the sets of items that occur together often.

    The result has `itemset`, `size`, `count`, `total`, `support` and a column for each measure. It is
    ordered by descending count, then by size, then by the items.

    Args:
        top_k: The maximum number of itemsets to return. With no filter or ranking, it needs no threshold.
        miner: The mining algorithm: `frequent`, `apriori`, `closed`, `maximal`, `free`, or one from a plugin.

    >>> mine_itemsets([["tea", "jam"], ["tea", "jam"], ["tea"]], min_count=2, miner="closed")["itemset"].to_list()
    [['tea'], ['jam', 'tea']]
    """
    chosen, refinement = get_miner(miner), Refinement.of(get_kind("itemsets"), measures, min, max, rank_by, top_k)
    options = chosen.validated_options(miner_options)
    check_sizes(min_size, max_size)
    with Control(**limits) as control:
        selection = Selection(as_source(tx, control), exclude, control, levels=levels)
        source, cutoff = selection.source, Cutoff.of(selection, contains, refinement, min_support, min_count)
        query = ItemsetQuery(
            cutoff.min_count,
            min_size,
            max_size,
            cutoff.contains,
            cutoff.top_k,
            options=options,
            taxonomy=selection.taxonomy(),
        )

        def run() -> pl.DataFrame:
            return complete_itemsets(run_miner(chosen, source, query, control, as_labels=True), source.total, control)

        search = Search(
            source,
            run,
            advise=lambda error: excess.explain_itemsets(error, source, query, chosen, control),
            why_none=lambda: emptiness.of_itemsets(source, query, control),
        )
        return drive(search, refinement, control, cutoff)

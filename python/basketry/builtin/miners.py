"""The standard miners."""

from dataclasses import replace
from functools import partial

import polars as pl

from basketry import (
    Control,
    Counter,
    ItemsetQuery,
    Miner,
    Partitioned,
    SequenceQuery,
    Transactions,
    UtilityQuery,
    engine,
    miner,
)
from basketry.builtin import partitioned


def _depth_first(kind: engine.Condensation, description: str, condensed: str | None = "closed") -> Miner:
    def search(source: Transactions | Partitioned, query: ItemsetQuery, control: Control) -> pl.DataFrame:
        if not isinstance(source, Partitioned):
            return engine.search(source, query, control, kind, as_labels=query.as_labels)
        found = partitioned.search(source, query, control, kind)
        if query.as_labels:
            return found.with_columns(itemset=engine.map_ids(found["itemset"], source.items["item"], control))
        return found

    return Miner(
        function=search,
        name=kind,
        description=description,
        needs=Transactions | Partitioned,
        # Maximality depends on the threshold, so the threshold cannot rise during the search.
        applies=set(Miner.constraints) - ({"top_k"} if kind == "maximal" else set()),
        ordered=True,
        writes_labels=True,
        keeps_apart=kind == "frequent",
        census=partial(engine.census, kind=kind),
        finds=kind,
        condensed=condensed,
    )


_FREQUENT = _depth_first("frequent", "All frequent itemsets, by the fastest method.")


@miner(applies=Miner.constraints, ordered=True, census=engine.census, finds="frequent", condensed="closed")
def apriori(source: Counter, query: ItemsetQuery, control: Control) -> pl.DataFrame:
    """All frequent itemsets, level by level, with one pass over the data for each."""
    if query.top_k is not None and isinstance(source, _FREQUENT.needs):
        # The early levels need the count of the k-th itemset, which only a depth-first search learns in time.
        best = _FREQUENT.function(source, query, control)["count"]
        query = replace(query, min_count=best[-1] if len(best) else query.min_count)
    pairs = None
    if isinstance(source, Partitioned) and query.max_size != 1:
        pairs = partitioned.pairs_if_many(source, query.min_count, control)
    found = engine.apriori(source, query, control, pairs)
    if query.min_size > 1 or query.contains:
        engine.require_polars_threads("Apriori with min_size or contains")
        found = found.filter(query.tests().values())
    return found if query.top_k is None else found.head(min(query.top_k, found.height))


_NATIVE = {"ordered": True, "writes_labels": True, "needs": Transactions}
_OF_SEQUENCES = ["closed", "consecutive", "merge_repeats", "max_gap", "within"]


@miner(name="frequent", of="sequences", applies=[*Miner.constraints, *_OF_SEQUENCES], **_NATIVE)
def frequent_sequences(histories: engine.Histories, query: SequenceQuery, control: Control) -> pl.DataFrame:
    """All frequent sequences, or the closed ones, by depth-first search."""
    return engine.search_sequences(histories, query, control)


@miner(of="utilities", applies=[*Miner.constraints, "min_value"], **_NATIVE)
def high_utility(tx: Transactions, query: UtilityQuery, control: Control) -> pl.DataFrame:
    """All the itemsets that are worth enough, by branch and bound."""
    return engine.search_utilities(tx, query, control)


MINERS = [
    _FREQUENT,
    apriori,
    _depth_first("closed", "The frequent itemsets with no superset of the same count.", "maximal"),
    _depth_first("maximal", "The frequent itemsets with no frequent superset.", None),
    _depth_first("free", "The frequent itemsets with no subset of the same count (also called generators)."),
    frequent_sequences,
    high_utility,
]

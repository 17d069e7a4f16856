"""Adding measures to patterns, and checking patterns on other data."""

from typing import Unpack

import polars as pl

from basketry.control import Control, Limits
from basketry.data import Baskets, Counter, as_source
from basketry.data.ids import count_labels
from basketry.data.labels import as_label_lists
from basketry.errors import InputError, some_of
from basketry.mining.measuring import Measures, resolve_measures, with_measures
from basketry.mining.results import complete, item_columns, kind_of
from basketry.plugin.measures import Measure
from basketry.plugin.registry import registered

_TABLE = ["count", "antecedent_count", "consequent_count", "total"]


def score(
    patterns: pl.DataFrame,
    measures: Measures = (),
    transactions: Counter | Baskets | None = None,
    **limits: Unpack[Limits],
) -> pl.DataFrame:
    """Add a column for each measure to a frame of rules or itemsets. The rows keep their order.

    A rule carries its whole 2×2 table, so most of its measures need no data. Given `transactions`,
    the patterns are counted afresh on them: that is how rules are checked on new data. Columns of
    registered measures are then recomputed, and all other columns are dropped, so none is stale.

    Args:
        patterns: Rules or itemsets.
        measures: Names of measures, or the measures themselves.
        transactions: The data to count on.
        **limits: See `Limits`.

    >>> import basketry as bk
    >>> rules = bk.mine_rules([["tea", "jam"], ["tea", "jam"], ["tea"], ["gin"]], min_count=2)
    >>> bk.score(rules, ["leverage"])["leverage"].to_list()
    [0.125, 0.125]
    """
    kind = kind_of(patterns)
    wanted = resolve_measures(measures, kind)
    with Control(**limits) as control:
        if transactions is None:
            if kind == "rules" and (missing := [name for name in _TABLE if name not in patterns.columns]):
                raise InputError(f"These rules have no column {some_of(missing)}. Pass transactions= to count them.")
            return with_measures(patterns, wanted, None, control)
        source = as_source(transactions, control)
        recounted = complete(recount(patterns, source, control), source.total, control)
        by_name = {measure.name: measure for measure in registered(Measure) if measure.of == kind}
        stale = {name: by_name[name] for name in patterns.columns if name in by_name and name not in recounted.columns}
        return with_measures(
            recounted, list((stale | {measure.name: measure for measure in wanted}).values()), source, control
        )


def recount(patterns: pl.DataFrame, source: Counter, control: Control) -> pl.DataFrame:
    """The item columns of `patterns`, and their counts in `source`, taken in one pass."""
    lists = pl.DataFrame({name: as_label_lists(patterns[name], f"column {name!r}") for name in item_columns(patterns)})
    if "itemset" in lists.columns:
        return lists.with_columns(count_labels(lists["itemset"], source, control))
    both = lists.select(pl.concat_list("antecedent", "consequent")).to_series()
    counts = count_labels(
        pl.concat([both.cast(lists["antecedent"].dtype), lists["antecedent"], lists["consequent"]]), source, control
    )
    count, x, y = (counts.slice(part * lists.height, lists.height) for part in range(3))
    if "negated" in patterns.columns:
        negated = patterns["negated"]
        lists = lists.with_columns(negated)
        count, y = (x - count).zip_with(negated, count), (source.total - y).zip_with(negated, y)
    return lists.with_columns(count=count, antecedent_count=x, consequent_count=y)

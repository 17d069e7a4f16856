"""The count that a rule would have if its sides were independent among similar transactions."""

from collections.abc import Iterator

import polars as pl

from basketry.control import Control
from basketry.data import Counter
from basketry.data.adjustment import Adjustment
from basketry.plugin import engine
from basketry.plugin.measures import Contingency, Expectation
from basketry.plugin.rule_counts import thirds
from basketry.results.counting import Located

ADJUSTED_MEASURES = ("expected_count", "adjusted_lift", "adjusted_leverage")


def counts_by_stratum(rules: Located, adjustment: Adjustment, control: Control) -> Iterator[pl.DataFrame]:
    """For each stratum that has a transaction, the four counts of every rule there. One pass over the data."""
    requests, height = rules.requests(control), rules.ids.height
    # The empty itemset counts the stratum itself.
    requests = pl.concat([requests, pl.Series([[]], dtype=requests.dtype)], rechunk=True)
    for counts in adjustment.count_by_stratum(rules.source, requests, control):
        if size := counts[-1]:
            both, x, y = thirds(counts, height)
            yield rules.rule_counts(both, x, y, size).hstack(
                [counts.new_from_index(len(counts) - 1, height).alias("total")]
            )


def expectation_of(
    rules: Located, adjustment: Adjustment, control: Control, *, with_value: bool = False
) -> Expectation:
    """What the adjusted measures of any `rules` are made from."""
    count = expected = excess = total = pl.zeros(rules.ids.height, eager=True)
    for both, x, y, size in counts_by_stratum(rules, adjustment, control):
        t = Contingency.from_counts(both, x, y, size, control).frame
        count, total = count + t["f11"], total + t["n"]
        expected, excess = expected + t["x"] * t["y"] / t["n"], excess + t["delta"] / t["n"]
    value = mean_values(rules.source, rules.ids["consequent"], control) if with_value else None
    return Expectation.from_columns(count, expected, excess, total, value)


def mean_values(source: Counter, itemsets: pl.Series, control: Control) -> pl.Series:
    """What each list of ids is worth on average in a transaction that has it; 0 if none does."""
    return (engine.values(source, itemsets, control) / source.count_ids(itemsets, control)).fill_nan(0.0)

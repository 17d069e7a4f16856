"""The three counts of rules, from the counts of their itemsets."""

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data import Counter
from basketry.plugin.schema import RULE_COUNTS


def rule_requests(rules: pl.DataFrame, control: Control) -> pl.Series:
    """The id lists that rules need counted: both sides of each, then each antecedent, then each consequent."""
    sides = rules["antecedent"], rules["consequent"]
    return pl.concat([_core.unite(sides, control), *sides])


def thirds(counts: pl.Series, rules: int) -> tuple[pl.Series, pl.Series, pl.Series]:
    """Split the counts of `rule_requests` into the counts of both sides, of X and of Y."""
    return counts.slice(0, rules), counts.slice(rules, rules), counts.slice(2 * rules, rules)


def rule_counts(
    both: pl.Series, x: pl.Series, y: pl.Series, total: pl.Series | int, negated: pl.Series | None
) -> pl.DataFrame:
    """The three counts of rules, from the counts of their itemsets. In a negated row they describe X → not Y."""
    if negated is not None:
        both, y = (x - both).zip_with(negated, both), (total - y).zip_with(negated, y)
    return pl.DataFrame(dict(zip(RULE_COUNTS, (both, x, y), strict=True)))


def count_rules(source: Counter, rules: pl.DataFrame, control: Control) -> pl.DataFrame:
    """The three counts of rules, as ids, in one pass over `source`. Honours a `negated` column."""
    counts = thirds(source.count_ids(rule_requests(rules, control), control), rules.height)
    return rule_counts(*counts, source.total, rules.get_column("negated", default=None))

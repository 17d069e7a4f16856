"""The standard rule generators."""

import polars as pl

from basketry import Control, Counter, Mine, RuleGenerator, RuleQuery, engine, rule_generator
from basketry.builtin.negative import negative_rules


@rule_generator(applies=RuleGenerator.constraints, ordered=True, writes_labels=True)
def confidence(source: Counter, query: RuleQuery, control: Control, mine: Mine) -> pl.DataFrame:
    """Every split of the miner's itemsets that reaches the minimum confidence."""
    if query.negatable is None:
        return engine.split_itemsets(source, mine(query.itemsets()), query, control, as_labels=query.as_labels)
    negative = negative_rules(source, query, control, mine).with_columns(negated=True)
    positive = engine.split_itemsets(source, mine(query.itemsets()), query, control).with_columns(negated=False)
    return engine.sort_rules(pl.concat([positive, negative]), control)

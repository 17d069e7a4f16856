"""Rules X → not y, from the miner's itemsets and any source that can count."""

import polars as pl

from basketry import Control, Counter, ItemsetQuery, Mine, RuleQuery, engine

# Pairs of an antecedent and an item that are counted in one pass over the data.
_BATCH = 1 << 21


def negative_rules(source: Counter, query: RuleQuery, control: Control, mine: Mine) -> pl.DataFrame:
    """The rules about a frequent item's absence that pass the thresholds and have lift above 1."""
    items, attributes = source.items, engine.attributes(source)
    targets = items.filter(pl.col("id").is_in(query.negatable or ()), pl.col("count") >= query.min_count).select(
        consequent=pl.concat_list(pl.col("id").cast(pl.UInt32)),
        attribute=pl.lit(attributes).gather("id"),
        consequent_count=source.total - pl.col("count"),
    )
    itemsets = mine(ItemsetQuery(query.min_count, max_size=query.max_antecedent_size, within=query.antecedent))
    antecedents = itemsets.select(antecedent="itemset", antecedent_count="count")
    if query.antecedent is not None:
        antecedents = antecedents.filter(
            pl.col("antecedent").list.eval(pl.element().is_in(query.antecedent)).list.all()
        )
    antecedents = antecedents.with_columns(attributes=engine.map_ids(antecedents["antecedent"], attributes, control))

    whole = pl.concat_list("antecedent", "consequent")
    is_allowed = [~pl.col("attributes").list.contains(pl.col("attribute")), *map(whole.list.contains, query.contains)]
    count, x, y = (pl.col(name) for name in engine.RULE_COLUMNS[2:])
    has_lift = count.cast(pl.Int128) * source.total > x.cast(pl.Int128) * y.cast(pl.Int128)
    per_row, per_item = engine.price(source, "rules")
    step = max(min(_BATCH, control.memory_left // (4 * per_row)) // max(targets.height, 1), 1)
    parts, size = [], 0
    for start in range(0, max(antecedents.height, 1), step):
        control.check(start, antecedents.height)
        pairs = antecedents.slice(start, step).join(targets, how="cross").filter(is_allowed)
        together = source.count_ids(engine.unite([pairs["antecedent"], pairs["consequent"]], control), control)
        rules = pairs.with_columns(count=x - together)
        rules = rules.filter(count >= query.min_count, has_lift).select(engine.RULE_COLUMNS)
        parts.append(rules.filter(engine.confidences(rules, control) >= query.min_confidence))
        size += parts[-1].height * (per_row + per_item) + int(parts[-1]["antecedent"].list.len().sum()) * per_item
        # Doubled, because they still have to be sorted in with the other rules.
        control.require(2 * size, sum(part.height for part in parts))
    return pl.concat(parts)

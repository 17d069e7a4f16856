"""Mining rules by support and confidence."""

from collections.abc import Mapping, Sequence
from typing import Unpack

import polars as pl

from basketry.control import Control, Limits, fraction, limited
from basketry.data import Baskets, Counter, as_source
from basketry.errors import LimitError, warn
from basketry.mining.constraints import Items, Selection
from basketry.mining.diagnostics import emptiness, excess
from basketry.mining.thresholds import optional_size, resolve_threshold
from basketry.plugin.generators import RuleGenerator, RuleQuery
from basketry.plugin.host import Mining, run_generator
from basketry.plugin.miners import Miner
from basketry.plugin.registry import get_miner, get_rule_generator
from basketry.plugin.schema import rule_ids
from basketry.results.measuring import Measures, resolve_measures, with_measures
from basketry.results.schema import complete, with_labels


@limited
def mine_rules(
    tx: Counter | Baskets,
    *,
    min_support: float | None = None,
    min_count: int | None = None,
    min_confidence: float = 0.5,
    miner: str | Miner = "frequent",
    generator: str | RuleGenerator = "confidence",
    max_antecedent_size: int | None = None,
    max_consequent_size: int | None = None,
    antecedent: Items | None = None,
    consequent: Items | None = None,
    contains: Items = (),
    exclude: Items = (),
    across: str | None = None,
    same: str | None = None,
    levels: str | Sequence[str] = (),
    negative: bool = False,
    measures: Measures = (),
    miner_options: Mapping[str, object] | None = None,
    generator_options: Mapping[str, object] | None = None,
    **limits: Unpack[Limits],
) -> pl.DataFrame:
    """Find frequent rules X → Y: every split of a mined itemset that reaches the minimum confidence.

    The result has `antecedent`, `consequent`, `count`, `antecedent_count`, `consequent_count`, `total`,
    `support`, `confidence`, `lift` and a column for each measure, most confident first.

    Args:
        tx: The transactions, or a list of baskets.
        min_support: The minimum share of transactions that contain the whole rule.
        min_count: The minimum number of transactions. An alternative to `min_support`.
        min_confidence: The minimum share of the transactions with X that also have Y.
        miner: The mining algorithm: `frequent`, `apriori`, `closed`, `maximal`, `free`, or one from a plugin.
        generator: The rule generator: `confidence`, or one from a plugin.
        max_antecedent_size: The maximum number of items in X.
        max_consequent_size: The maximum number of items in Y.
        antecedent: The items allowed in X. The name of a table column stands for all its items.
        consequent: The items allowed in Y. The name of a table column stands for all its items. Rows where the
            consequent's column is null are left out.
        contains: Items that every rule must contain, on either side.
        exclude: Items, or columns of a table, to remove from the data first.
        across: A level of the `hierarchy`. No item of Y may then be in the same group as an item of X.
        same: A level of the `hierarchy`. All the items of a rule must then be in the same group.
        levels: Levels of the `hierarchy` whose groups are also mined as items, written as `category=FRUIT`. No
            pattern has both an item and its own group.
        negative: Whether to add the rules X → not y, for a frequent item y, that pass the same thresholds
            and have lift above 1. A Boolean `negated` then follows `consequent`.
        measures: Rule measures to add as columns.
        miner_options: Options specific to the miner.
        generator_options: Options specific to the rule generator.
        **limits: See `Limits`.

    >>> rules = mine_rules([["tea", "jam"], ["tea", "jam"], ["tea"]], min_count=2, min_confidence=0.9)
    >>> rules["antecedent", "consequent", "confidence"].rows()
    [(['jam'], ['tea'], 1.0)]
    """
    chosen_miner, chosen, wanted = get_miner(miner), get_rule_generator(generator), resolve_measures(measures, "rules")
    options = chosen_miner.validated_options(miner_options)
    with Control(**limits) as control:
        selection = Selection(as_source(tx, control), exclude, control, consequent=consequent, levels=levels)
        source, required = selection.source, selection.required(contains)
        query = RuleQuery(
            min_count=resolve_threshold(min_support, min_count, source.total),
            min_confidence=fraction("min_confidence", min_confidence),
            max_antecedent_size=optional_size("max_antecedent_size", max_antecedent_size),
            max_consequent_size=optional_size("max_consequent_size", max_consequent_size),
            contains=required or (),
            options=chosen.validated_options(generator_options),
            taxonomy=selection.taxonomy(across, same),
        )
        query = selection.sides(query, antecedent, negative=negative)
        if required is None:
            warn("No rule was found. No transaction has all of `contains`.")
            found = with_labels(pl.DataFrame(schema=rule_ids(negated=query.negatable is not None)), source, control)
        else:
            found = _generate(chosen, Mining(chosen_miner, options, source, control, query.taxonomy), query)
        return with_measures(complete(found, source.total, control), wanted, source, control)


def _generate(generator: RuleGenerator, mine: Mining, query: RuleQuery) -> pl.DataFrame:
    """The labelled rules, with advice if there are too many or none."""
    source, control = mine.source, mine.control
    try:
        found = with_labels(run_generator(generator, source, query, mine, control), source, control)
    except LimitError as error:
        if mine.itemsets is not None:
            raise excess.explain_rules(error, source, mine.itemsets, query, control) from None
        raise excess.explain_itemsets(error, source, query.itemsets(), mine.miner, control, for_rules=True) from None
    if found.is_empty():
        warn(f"No rule was found. {emptiness.of_rules(source, mine.itemsets, query, control)}")
    return found

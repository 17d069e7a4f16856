"""Mining rules by support and confidence."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Unpack

import polars as pl

from basketry.control import Control, Limits, fraction
from basketry.data import Baskets, Counter, as_source
from basketry.errors import LimitError, warn
from basketry.mining import advice, shortfall
from basketry.mining.constraints import Items, Selection
from basketry.mining.host import RULE_SCHEMA, run_generator, run_miner
from basketry.mining.measuring import Measures, resolve_measures, with_measures
from basketry.mining.results import complete, with_labels
from basketry.mining.thresholds import optional_size, resolve_threshold
from basketry.plugin.generators import RuleGenerator, RuleQuery
from basketry.plugin.miners import ItemsetQuery, Miner
from basketry.plugin.registry import get_miner, get_rule_generator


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
    measures: Measures = (),
    miner_options: Mapping[str, object] | None = None,
    generator_options: Mapping[str, object] | None = None,
    **limits: Unpack[Limits],
) -> pl.DataFrame:
    """Find the rules X → Y that hold often: every confident split of each itemset that the miner returns.

    The result has `antecedent`, `consequent`, `count`, `antecedent_count`, `consequent_count`, `total`,
    `support`, `confidence`, `lift` and a column for each measure, most confident first.

    Args:
        tx: The transactions, or a list of baskets.
        min_support: The least share of transactions that hold the whole rule.
        min_count: The least number of them, in place of `min_support`.
        min_confidence: The least share of the transactions with X that also have Y.
        miner: `frequent`, `apriori`, `closed`, `maximal`, `free`, or a plugin's.
        generator: `confidence`, or a plugin's.
        max_antecedent_size: The most items in X.
        max_consequent_size: The most items in Y.
        antecedent: The items allowed in X. The name of a table's column stands for all its items.
        consequent: The items allowed in Y, likewise.
        contains: Items that every rule must hold, on either side.
        exclude: Items, or columns of a table, to remove from the data first.
        measures: Measures of rules to add.
        miner_options: The miner's own options.
        generator_options: The generator's own options.
        **limits: See `Limits`.

    >>> rules = mine_rules([["tea", "jam"], ["tea", "jam"], ["tea"]], min_count=2, min_confidence=0.9)
    >>> rules["antecedent", "consequent", "confidence"].rows()
    [(['jam'], ['tea'], 1.0)]
    """
    chosen_miner, chosen, wanted = get_miner(miner), get_rule_generator(generator), resolve_measures(measures, "rules")
    options = chosen_miner.validated_options(miner_options)
    with Control(**limits) as control:
        selection = Selection(as_source(tx, control), exclude, control)
        source, required = selection.source, selection.required(contains)
        query = RuleQuery(
            min_count=resolve_threshold(min_support, min_count, source.total),
            min_confidence=fraction("min_confidence", min_confidence),
            max_antecedent_size=optional_size("max_antecedent_size", max_antecedent_size),
            max_consequent_size=optional_size("max_consequent_size", max_consequent_size),
            antecedent=selection.allowed("antecedent", antecedent),
            consequent=selection.allowed("consequent", consequent),
            contains=required or (),
            options=chosen.validated_options(generator_options),
        )
        mine = _Mine(chosen_miner, options, source, control)
        try:
            found = (
                pl.DataFrame(schema=RULE_SCHEMA)
                if required is None
                else run_generator(chosen, source, query, mine, control)
            )
            found = with_labels(found, source, control)
        except LimitError as error:
            if mine.itemsets is None:
                raise advice.explain_itemsets(
                    error, source, query.itemsets(), chosen_miner, control, for_rules=True
                ) from None
            raise advice.explain_rules(error, source, mine.itemsets, query, control) from None
        if found.is_empty():
            why = (
                "No transaction holds all of `contains`."
                if required is None
                else shortfall.of_rules(source, mine.itemsets, query, control)
            )
            warn(f"No rule was found. {why}")
        return with_measures(complete(found, source.total, control), wanted, source, control)


@dataclass
class _Mine:
    """The generator's way to the miner. It keeps the last itemsets, to explain a failure by."""

    miner: Miner
    options: Any
    source: Counter
    control: Control
    itemsets: pl.DataFrame | None = None

    def __call__(self, query: ItemsetQuery, miner: str | Miner | None = None) -> pl.DataFrame:
        chosen = self.miner if miner is None else get_miner(miner)
        if query.options is None:
            query = replace(query, options=self.options if chosen is self.miner else chosen.validated_options(None))
        self.itemsets = run_miner(chosen, self.source, query, self.control)
        return self.itemsets

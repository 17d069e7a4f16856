"""Mining rules by support and confidence."""

from collections.abc import Mapping, Sequence
from typing import Unpack

import polars as pl

from basketry.control import Control, Limits, limited
from basketry.data import Baskets, Counter, as_source
from basketry.data.labels import Items
from basketry.errors import LimitError
from basketry.mining.constraints import Selection
from basketry.mining.diagnostics import emptiness, excess
from basketry.mining.driver import Cutoff, Search, drive
from basketry.plugin.completion import complete_rules
from basketry.plugin.generators import RuleGenerator, RuleQuery
from basketry.plugin.host import Mining, run_generator
from basketry.plugin.miners import Miner
from basketry.plugin.registry import get_miner, get_rule_generator
from basketry.results.filters import Bounds
from basketry.results.kinds import get_kind
from basketry.results.measuring import MeasureLike, Measures
from basketry.results.ranking import Refinement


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
    min: Bounds | None = None,
    max: Bounds | None = None,
    rank_by: MeasureLike | None = None,
    top_k: int | None = None,
    miner_options: Mapping[str, object] | None = None,
    generator_options: Mapping[str, object] | None = None,
    **limits: Unpack[Limits],
) -> pl.DataFrame:
    """Find frequent rules X → Y: every split of a mined itemset that reaches the minimum confidence.

    The result has `antecedent`, `consequent`, `count`, `antecedent_count`, `consequent_count`, `total`,
    `support`, `confidence`, `lift` and a column for each measure, most confident first.

    Args:
        miner: The mining algorithm: `frequent`, `apriori`, `closed`, `maximal`, `free`, or one from a plugin.
        generator: The rule generator: `confidence`, or one from a plugin.
        negative: Whether to add the rules X → not y, for a frequent item y, that pass the same thresholds
            and have lift above 1. A Boolean `negated` then follows `consequent`.
        generator_options: Options specific to the rule generator.

    >>> rules = mine_rules([["tea", "jam"], ["tea", "jam"], ["tea"]], min_count=2, min_confidence=0.9)
    >>> rules["antecedent", "consequent", "confidence"].rows()
    [(['jam'], ['tea'], 1.0)]
    """
    chosen_miner, chosen = get_miner(miner), get_rule_generator(generator)
    refinement = Refinement.of(get_kind("rules"), measures, min, max, rank_by, top_k)
    options = chosen_miner.validated_options(miner_options)
    with Control(**limits) as control:
        selection = Selection(as_source(tx, control), exclude, control, consequent=consequent, levels=levels)
        source = selection.source
        cutoff = Cutoff.of(selection, contains, refinement, min_support, min_count, has_top_k=False)
        query = RuleQuery(
            min_count=cutoff.min_count,
            min_confidence=min_confidence,
            max_antecedent_size=max_antecedent_size,
            max_consequent_size=max_consequent_size,
            contains=cutoff.contains,
            options=chosen.validated_options(generator_options),
            taxonomy=selection.taxonomy(across, same),
        )
        query = selection.sides(query, antecedent, negative=negative)
        mine = Mining(chosen_miner, options, source, control, query.taxonomy)

        def run() -> pl.DataFrame:
            found = run_generator(chosen, source, query, mine, control, as_labels=True)
            return complete_rules(found, source.total, control)

        def advise(error: LimitError) -> LimitError:
            if mine.itemsets is None:
                return excess.explain_itemsets(error, source, query.itemsets(), chosen_miner, control, for_rules=True)
            return excess.explain_rules(error, source, mine.itemsets, query, control)

        search = Search(source, run, advise, lambda: emptiness.of_rules(source, mine.itemsets, query, control))
        return drive(search, refinement, control, cutoff)

"""The generator of rules that are statistically real, at layered critical values (Webb 2008)."""

import math
from dataclasses import dataclass

import polars as pl

from basketry.control import Control, fraction, whole_number
from basketry.data import Transactions
from basketry.plugin import engine
from basketry.plugin.generators import Mine, RuleGenerator, RuleQuery, rule_generator


@dataclass(frozen=True)
class Options:
    """The options of the generator; `discover_rules` describes them.

    Attributes:
        layered: If false, every rule is tested at `alpha` itself: these are candidates for a holdout.
        known: Each rule to leave out, as its antecedent's ids, its consequent's id and whether it is negated.
    """

    top_k: int | None = 100
    rank_by: engine.Ranking = "leverage"
    alpha: float = 0.05
    layered: bool = True
    known: tuple[tuple[tuple[int, ...], int, bool], ...] = ()


@rule_generator(
    needs=Transactions, options=Options, applies=set(RuleGenerator.constraints) - {"contains"}, ordered=True
)
def discover(source: Transactions, query: RuleQuery, control: Control, _: Mine) -> pl.DataFrame:
    """The best one-consequent rules that are productive after correcting for the whole search."""
    options: Options = query.options
    every_item = range(source.items.height)
    left = every_item if query.antecedent is None else query.antecedent
    right = every_item if query.consequent is None else query.consequent
    log_factors = [
        _log_correction(size, query, len(left), len(right), len(set(left).intersection(right)))
        if options.layered
        else 0.0
        for size in range(1, min(query.max_antecedent_size or len(left), len(left), engine.LONGEST_DISCOVERY) + 1)
    ]
    log_alpha = math.log(fraction("alpha", options.alpha, ends=False))
    search = engine.DiscoveryQuery(
        rank_by=options.rank_by,
        top_k=None if options.top_k is None else whole_number("top_k", options.top_k),
        log_critical=[log_alpha - log_factor for log_factor in log_factors],
        min_count=query.min_count,
        min_confidence=query.min_confidence,
        antecedent=left,
        targets=[(item, False) for item in right] + [(item, True) for item in query.negatable or ()],
        attributes=engine.attributes(source).to_list(),
        known=options.known,
    )
    rules = engine.discover(source, search, control)
    log_factor = pl.Series(log_factors, dtype=pl.Float64).gather(rules["antecedent"].list.len() - 1)
    log_p = rules["log_p"]
    return rules.drop("log_p").with_columns(p_value=log_p.exp(), adjusted_p_value=(log_p + log_factor).exp().clip(0, 1))


def _log_correction(size: int, query: RuleQuery, left: int, right: int, both: int) -> float:
    """The logarithm of what α is divided by for antecedents of `size` items.

    That is the number of such rules that the sides allow, times the number of sizes. It depends on
    nothing that was learnt from joint counts, or the guarantee would be lost.
    """
    rules = both * math.comb(left - 1, size) + (right - both) * math.comb(left, size)
    signs = 1 if query.negatable is None else 2
    return math.log(max(rules, 1) * signs * (query.max_antecedent_size or 2**size))

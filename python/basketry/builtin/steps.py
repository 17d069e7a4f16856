"""The standard steps. Each is a public function plus the metadata that the host needs."""

from functools import partial

import polars as pl

import basketry as bk
from basketry.builtin import recommending

_OF_DATA = partial(bk.Step, rehearses=True)
_OF_RULES = partial(bk.Step, takes="rules", flag_prefix="rule", rehearses=True)


def _most_valuable(itemsets: pl.DataFrame) -> bk.Section:
    text = "The value of a combination is what its items are worth, over all the transactions that have every one."
    return bk.Section("The most valuable itemsets", text, itemsets.select(Items="itemset", Seen="count", Value="value"))


STEPS = [
    bk.Step(function=bk.forecast, gives="thresholds"),
    _OF_DATA(function=bk.mine_itemsets, name="itemsets", gives="itemsets"),
    _OF_DATA(function=bk.mine_rules, name="rules", gives="rules", switches=["prune_redundant"]),
    _OF_DATA(function=bk.discover_rules, name="discover", gives="rules", attributes=["adjust_for"], priority=1),
    _OF_DATA(function=bk.discover_sequences, gives="orders"),
    _OF_DATA(function=bk.mine_sequences, name="sequences", gives="sequences"),
    _OF_DATA(function=bk.mine_sequential_rules, name="sequential_rules", gives="sequential rules", priority=-1),
    _OF_DATA(function=bk.next_steps, gives="next steps"),
    bk.Step(function=bk.funnel, gives="funnel steps", attributes=["by"]),
    bk.Step(function=bk.discover_precursors, gives="precursors", attributes=["adjust_for"], priority=1),
    _OF_DATA(function=bk.mine_high_utility, name="high_utility", gives="itemsets", report=_most_valuable, priority=1),
    bk.Step(
        function=bk.discover_subgroups,
        name="subgroups",
        gives="subgroups",
        attributes=["target", "adjust_for"],
        layout="table",
    ),
    bk.Step(function=bk.compare, gives="changes", attributes=["group", "adjust_for"]),
    bk.Step(function=recommending.offers, gives="offers", allows_unknown_items=True),
    bk.Step(function=recommending.evaluate, gives="methods", attributes=["test"]),
    bk.Step(function=bk.explain, attributes=["adjust_for"], flag_prefix="rule"),
    _OF_RULES(function=bk.score, takes="patterns", data="transactions", attributes=["adjust_for"], rehearses=False),
    _OF_RULES(function=bk.covers, takes="patterns", data="data", gives="matches", layout="table", rehearses=False),
    _OF_RULES(function=bk.prune_redundant, takes="associations"),
    _OF_RULES(function=bk.families),
    _OF_RULES(function=bk.stratify, takes="associations", gives="strata", attributes=["by"]),
    _OF_RULES(function=bk.simpson, takes="associations", gives="verdicts", attributes=["by"]),
    _OF_RULES(function=bk.recommend, data="baskets", gives="recommendations", rehearses=False),
]

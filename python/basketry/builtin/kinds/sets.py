"""Itemsets and rules, and what is found out about rules within strata."""

import polars as pl

from basketry import Column, Control, InputError, Kind, Matched, engine

SIDES = ("antecedent", "consequent")
TABLE = ("count", "antecedent_count", "consequent_count", "total")
MARGINS = dict.fromkeys(["antecedent_count", "consequent_count", "total", "size"], Column(hidden=True))
"""The columns that follow from the others, or are the same in every row."""


def _count_itemsets(itemsets: Matched, control: Control) -> pl.DataFrame:
    (count,) = itemsets.count_together([["itemset"]], control)
    return engine.complete_itemsets(itemsets.labels.with_columns(count=count), itemsets.source.total, control)


def _count_rules(rules: Matched, control: Control) -> pl.DataFrame:
    _refuse_single_events(rules)
    both, x, y = rules.count_together([SIDES, ["antecedent"], ["consequent"]], control)
    counted = rules.labels.hstack(rules.rule_counts(both, x, y, rules.source.total))
    return engine.complete_rules(counted, rules.source.total, control)


def _refuse_single_events(rules: Matched) -> None:
    """With one event at a time every rule would count 0, so these must be sequential and have lost the mark."""
    tx = engine.in_memory(rules.source)
    if tx is None or tx.time is None or "negated" in rules.labels.columns:
        return
    if rules.is_known.any() and tx.longest(1)["size"].max() == 1:
        raise InputError(
            "No transaction has two items, so no rule can hold within one. If these rules mean that X comes before Y, "
            "give them a column 'sequential' that is true."
        )


def _cover_rules(rules: Matched, control: Control) -> pl.DataFrame:
    _refuse_single_events(rules)
    found = engine.with_holds(rules.rows_with(["antecedent"], control), rules.rows_with(SIDES, control))
    if "negated" not in rules.labels.columns:
        return found
    return found.with_columns(holds=found["holds"] != rules.labels["negated"].gather(found["pattern"]))


_ITEMSETS = Kind(
    name="itemsets",
    description="Sets of items, each with the transactions that have all of them.",
    key={"itemset": "items"},
    columns={
        "itemset": Column("Items"),
        "count": Column("Seen", importance=1),
        "value": Column("Value", importance=2),
        "support": Column("Share of all", "percent", importance=-1, decimals=4),
        **MARGINS,
    },
    order=["-count", "size", "itemset"],
    count=_count_itemsets,
    covers=lambda itemsets, control: itemsets.rows_with(["itemset"], control),
)

_RULE_COLUMNS = {
    "antecedent": Column("If"),
    "consequent": Column("Then"),
    "negated": Column("Negated"),
    "family": Column("Family", importance=12),
    "family_name": Column(importance=11),
    "unexpected": Column(importance=10),
    "seen_together": Column(importance=9),
    "expected_together": Column(importance=8, decimals=1),
    "count": Column("Seen", importance=7),
    "expected_count": Column("Expected", importance=6, decimals=1),
    "adjusted_lift": Column("Times expected", importance=5, decimals=2),
    "excess_value": Column("Extra value"),
    "customers": Column("Customers", importance=4),
    "confidence": Column("How often", "percent", importance=3),
    "lift": Column("Times as often", importance=2, decimals=2),
    "support": Column("Share of all", "percent", importance=-1, decimals=4),
    "p_value": Column(format="p", importance=-2),
    "adjusted_p_value": Column("Chance", "p"),
    **dict.fromkeys(["fisher_p_less", "p_by_customer"], Column(format="p")),
    **dict.fromkeys(["adjust_size", "adjust_time", "adjust_for"], Column(hidden=True)),
    **MARGINS,
}
_RULES = Kind(
    name="rules",
    description="Rules X → Y, each with how often the transactions that have X also have Y.",
    key=dict.fromkeys(SIDES, "items"),
    settings=["negated"],
    columns=_RULE_COLUMNS,
    order=["-confidence", "-count"],
    count=_count_rules,
    covers=_cover_rules,
    table=TABLE,
)

_OF_A_RULE = {name: _RULE_COLUMNS[name] for name in (*SIDES, "negated")}
_STRATA = Kind(
    name="strata",
    description="Each rule within each value of an attribute.",
    key={**_RULES.key, "attribute": "value", "stratum": "value"},
    settings=["negated"],
    columns={
        **_OF_A_RULE,
        "attribute": Column("Within", importance=14),
        "stratum": Column("Group", "id", importance=13),
        **_RULE_COLUMNS,
    },
    table=TABLE,
)
_VERDICTS = Kind(
    name="verdicts",
    description="Whether each association holds within the values of an attribute.",
    key={**_RULES.key, "attribute": "value", "verdict": "figure"},
    settings=["negated"],
    columns={
        **_OF_A_RULE,
        "attribute": Column("Within", importance=7),
        "verdict": Column("Verdict", importance=6),
        "explained": Column("Explained", "percent", importance=5),
        "significant": Column("Significant", importance=4),
        "odds_ratio": Column("Odds ratio overall", importance=2, decimals=2),
        "adjusted_odds_ratio": Column("Within the groups", importance=3, decimals=2),
        "count": Column(importance=1),
        **MARGINS,
    },
    table=TABLE,
)

KINDS = [_RULES, _ITEMSETS, _STRATA, _VERDICTS]

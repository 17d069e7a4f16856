"""The standard columns of itemsets and rules, which the contracts refer to."""

import polars as pl

from basketry.data.sources import ID_LISTS

SIDES = ("antecedent", "consequent")
ITEM_COLUMNS = ("itemset", *SIDES)
RULE_COUNTS = ("count", "antecedent_count", "consequent_count")
TABLE_COLUMNS = (*RULE_COUNTS, "total")
DESIGN_EFFECTS = ["design_effect", "confidence_design_effect"]
"""The counts that make a rule's 2×2 table."""
RULE_COLUMNS = (*SIDES, *RULE_COUNTS)
"""What a rule generator returns."""
SHARES = {"rules": ("support", "confidence", "lift"), "itemsets": ("support",)}
"""The measures that every result has."""
STANDARD: dict[str, pl.DataType] = {
    **dict.fromkeys(ITEM_COLUMNS, pl.List(pl.String)),
    "negated": pl.Boolean(),
    **dict.fromkeys(["size", *TABLE_COLUMNS], pl.Int64()),
    **dict.fromkeys(SHARES["rules"], pl.Float64()),
}
"""The usual dtype of each standard column. Items may be integers instead."""
ITEMSET_IDS = pl.Schema({"itemset": ID_LISTS, "count": pl.Int64()})
"""What a miner returns."""


def rule_ids(*, negated: bool) -> pl.Schema:
    """The schema of `RULE_COLUMNS` as ids, with `negated` or without."""
    sign = {"negated": pl.Boolean()} if negated else {}
    return pl.Schema({**dict.fromkeys(SIDES, ID_LISTS), **sign, **dict.fromkeys(RULE_COUNTS, pl.Int64())})

"""The data behind the report's table: labels once, rules as their numbers, and a column at a time."""

from typing import Any

import polars as pl

from basketry.analysis.prose import printable
from basketry.mining.located import TABLE_COLUMNS
from basketry.views.report.checks import Checks
from basketry.views.rules import KEYS

# The heading, the term beneath it, and how the script writes the values.
_STANDARD = {
    "count": ("Seen", "count", "count"),
    "confidence": ("How often", "confidence", "percent"),
    "usual": ("Usually", "overall", "percent"),
    "lift": ("Times as often", "lift", "number"),
    "support": ("Share of all", "support", "percent"),
}
_EVIDENCE = {"adjusted_p_value": ("Chance", "adjusted p", "p")}


def table_of(rules: pl.DataFrame, checks: Checks) -> dict[str, Any]:
    """What `report.js` reads, for the prepared `rules`."""
    sides = rules.select(pl.col(KEYS[:2]).cast(pl.List(pl.String)))
    labels = pl.concat([rules[side].explode(empty_as_null=False) for side in KEYS[:2]]).unique().sort().cast(pl.String)
    numbered = sides.cast(pl.List(pl.Enum(labels))).select(pl.all().to_physical())
    standard = rules.with_columns(usual=pl.col("consequent_count") / pl.col("total"))
    columns = [_column(standard[name], *looks) for name, looks in _STANDARD.items()]
    if checks.frame.height:
        outcomes = pl.repeat(None, rules.height, dtype=pl.String, eager=True)
        outcomes.scatter(checks.gravest["row"], checks.gravest["outcome"].cast(pl.String))
        columns.append(_column(outcomes, "Within groups", "Simpson", "outcome"))
    shown = {*KEYS, *TABLE_COLUMNS, "support", "confidence", "lift"}
    others = sorted((one for one in rules if one.name not in shown), key=lambda one: one.name not in _EVIDENCE)
    return {
        "labels": [printable(label) for label in labels],
        **numbered.to_dict(as_series=False),
        "negated": rules["negated"].cast(pl.UInt8).to_list(),
        "columns": columns + [_column(one, *looks) for one in others if (looks := _looks(one))],
    }


def _looks(column: pl.Series) -> tuple[str, str, str] | None:
    name, dtype = printable(column.name), column.dtype
    if dtype.is_integer():
        return name, "", "count"
    if dtype.is_numeric():
        return _EVIDENCE.get(name, (name, "", "p" if name.endswith(("_p", "p_value")) else "number"))
    return (name, "", "text") if dtype in (pl.String, pl.Boolean, pl.Categorical, pl.Enum, pl.Date) else None


def _column(values: pl.Series, heading: str, term: str, kind: str) -> dict[str, Any]:
    if kind in ("text", "outcome"):
        texts = values.cast(pl.String)
        distinct = texts.drop_nulls().unique()
        texts = texts.replace(distinct, [printable(text) for text in distinct])
    else:
        # JSON has no ∞ and no NaN, so numbers travel as the texts that JavaScript's Number reads.
        texts = values.cast(pl.String).str.replace("inf", "Infinity", literal=True)
    return {"heading": heading, "term": term, "kind": kind, "values": texts.to_list()}

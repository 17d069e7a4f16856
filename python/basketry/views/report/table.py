"""The data behind the report's table, as `report.js` reads it: each label once, and a column at a time."""

from contextlib import suppress
from typing import Any

import polars as pl

from basketry.control import Control
from basketry.errors import InputError
from basketry.plugin.schema import TABLE_COLUMNS
from basketry.results.cells import printable
from basketry.results.measuring import measure_for
from basketry.results.schema import is_p_value, item_columns, items_in, kind_of
from basketry.views.report.checks import Checks
from basketry.views.rules import with_families

_SIDES = {"antecedent": "If", "consequent": "Then", "itemset": "Items"}
# These follow from the columns that are shown.
_IMPLIED = ("negated", "support", "adjusted_leverage", *TABLE_COLUMNS)
# The heading, the term beneath it, and how the script writes the values.
_STANDARD = {
    "size": ("Size", "", "count"),
    "family": ("Family", "", "count"),
    "count": ("Seen", "count", "count"),
    "expected_count": ("Expected", "by chance", "number"),
    "adjusted_lift": ("Times expected", "adjusted lift", "number"),
    "excess_value": ("Extra value", "excess value", "number"),
    "value": ("Value", "", "number"),
    "customers": ("Customers", "", "count"),
    "confidence": ("How often", "confidence", "percent"),
    "usual": ("Usually", "overall", "percent"),
    "lift": ("Times as often", "lift", "number"),
    "support": ("Share of all", "support", "percent"),
    "outcome": ("Within groups", "", "outcome"),
    "adjusted_p_value": ("Chance", "adjusted p", "p"),
}


def rule_table(rules: pl.DataFrame, checks: Checks, control: Control) -> dict[str, Any]:
    """The table of the prepared `rules`."""
    made = rules.select("count", "confidence", "lift", "support", usual=pl.col("consequent_count") / pl.col("total"))
    if checks.frame.height:
        outcomes = pl.repeat(None, rules.height, dtype=pl.String, eager=True)
        made = made.with_columns(
            outcome=outcomes.scatter(checks.gravest["row"], checks.gravest["outcome"].cast(pl.String))
        )
    if rules.schema.get("adjusted_p_value", pl.Null()).is_float():
        # Beside the corrected p-value, the bare one would only mislead.
        made, rules = made.hstack([rules["adjusted_p_value"]]), rules.drop("adjusted_p_value", "p_value", strict=False)
    adjusted = [name for name in ("expected_count", "adjusted_lift") if rules.schema.get(name, pl.Null()).is_float()]
    # Without strata they would only repeat the lift.
    if "adjusted_lift" in adjusted and not rules["adjusted_lift"].is_close(rules["lift"], nans_equal=True).all():
        made = made.drop("support").hstack(rules.select(adjusted))
    made = made.hstack(_numbers(rules, "excess_value", "customers"))
    if "family" not in rules.columns:
        family = with_families(rules, control)["family"]
        made = made.with_columns(family.extend_constant(None, rules.height - len(family)))
    others = rules.drop(*adjusted, *made.columns, *_IMPLIED, strict=False)
    return _table(others, made) | {"negated": rules["negated"].cast(pl.UInt8).to_list()}


def itemset_table(itemsets: pl.DataFrame) -> dict[str, Any]:
    """The table of itemsets that have their counts."""
    made = itemsets.select("count", "support", *_numbers(itemsets, "value"), size=pl.col("itemset").list.len())
    return _table(itemsets.drop("total", *made.columns, strict=False), made) | {"negated": []}


def _numbers(patterns: pl.DataFrame, *names: str) -> list[pl.Series]:
    """The optional columns in `names` that are present and numeric."""
    return [column for column in patterns if column.name in names and column.dtype.is_numeric()]


def _table(others: pl.DataFrame, made: pl.DataFrame) -> dict[str, Any]:
    """`made` has the standard columns, and `others` the items and whatever else the user added."""
    labels = items_in(others).cast(pl.String)
    sides = others.select(item_columns(others)).cast(pl.List(pl.String)).cast(pl.List(pl.Enum(labels)))
    standard = [_column(made[name], *looks) for name, looks in _STANDARD.items() if name in made.columns]
    added = {one.name: _column(one, printable(one.name), "", kind) for one in others if (kind := _kind(one))}
    return {
        "noun": kind_of(others),
        "height": others.height,
        "labels": [printable(label) for label in labels],
        "sides": [{"heading": _SIDES[one.name], "term": one.name, "ids": one.to_physical().to_list()} for one in sides],
        "columns": [*standard, *added.values()],
        "meanings": {name: meaning for name in added if (meaning := _meaning(name, others))},
    }


def _meaning(column: str, patterns: pl.DataFrame) -> str | None:
    with suppress(InputError):
        return measure_for(column, kind_of(patterns)).description
    return None


def _kind(column: pl.Series) -> str | None:
    if column.dtype.is_integer():
        return "count"
    if column.dtype.is_numeric():
        return "p" if is_p_value(column.name) and not (column < 0).any() else "number"
    return "text" if column.dtype in (pl.String, pl.Boolean, pl.Categorical, pl.Enum, pl.Date) else None


def _column(values: pl.Series, heading: str, term: str, kind: str) -> dict[str, Any]:
    if kind in ("text", "outcome"):
        texts = values.cast(pl.String)
        distinct = texts.drop_nulls().unique()
        texts = texts.replace(distinct, [printable(text) for text in distinct])
    else:
        # JSON has no ∞ and no NaN, so numbers are sent as strings that JavaScript's Number parses.
        texts = values.cast(pl.String).str.replace("inf", "Infinity", literal=True)
    return {"heading": heading, "term": term, "kind": kind, "values": texts.to_list()}

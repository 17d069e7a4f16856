"""The data behind the report's table, as `report.js` reads it: each label once, and a column at a time."""

import base64
import gzip
import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

import polars as pl

from basketry.control import Control
from basketry.data.adjustment import STRATA_COLUMNS
from basketry.errors import InputError
from basketry.plugin.schema import TABLE_COLUMNS
from basketry.plugin.sections import Column
from basketry.results.cells import printable
from basketry.results.kinds import Kind, kind_of
from basketry.results.measuring import measure_for
from basketry.views.report.checks import Checks
from basketry.views.rules import with_families

# A longer table is compressed, to leave room in the file for the search box.
_PLAIN_ROWS = 10_000
_TEXTS = (pl.String, pl.Boolean, pl.Categorical, pl.Enum, pl.Date)
# These follow from the columns that are shown, or from the text.
_IMPLIED = ("negated", "support", "adjusted_leverage", *TABLE_COLUMNS, *STRATA_COLUMNS)
# The columns that the page works out itself, or shows though the kind does not.
_OWN = {"size": Column("Size"), "usual": Column("Usually", "percent"), "outcome": Column("Within groups")}
# The standard columns in their order, each with the term that stands beneath its heading.
_TERMS = {
    **dict.fromkeys(["size", "family"], ""),
    "count": "count",
    "expected_count": "by chance",
    "adjusted_lift": "adjusted lift",
    "excess_value": "excess value",
    **dict.fromkeys(["value", "customers"], ""),
    "confidence": "confidence",
    "usual": "overall",
    "lift": "lift",
    "support": "support",
    "outcome": "",
    "adjusted_p_value": "adjusted p",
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
    return _table(others, made, rules["negated"].cast(pl.UInt8).to_list())


def itemset_table(itemsets: pl.DataFrame) -> dict[str, Any]:
    """The table of itemsets that have their counts."""
    made = itemsets.select("count", "support", *_numbers(itemsets, "value"), size=pl.col("itemset").list.len())
    return _table(itemsets.drop("total", *made.columns, strict=False), made, [])


def packed(data: dict[str, Any]) -> str:
    """`data` as JSON, in gzip and base 64, for the script's `unpacked`."""
    text = json.dumps(data, separators=(",", ":"), ensure_ascii=False)
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=5, mtime=0)).decode()


def _numbers(patterns: pl.DataFrame, *names: str) -> list[pl.Series]:
    """The optional columns in `names` that are present and numeric."""
    return [column for column in patterns if column.name in names and column.dtype.is_numeric()]


def _table(others: pl.DataFrame, made: pl.DataFrame, negated: list[int]) -> dict[str, Any]:
    """`made` has the standard columns, and `others` the items and whatever else the user added."""
    kind = kind_of(others)
    labels = kind.items(others.select(kind.item_columns))["item"].cast(pl.String)
    sides = others.select(kind.item_columns).cast(pl.List(pl.String)).cast(pl.List(pl.Enum(labels)))
    looks = {name: _OWN.get(name) or kind.column(name) for name in _TERMS if name in made.columns}
    standard = [_column(made[name], column, _TERMS[name]) for name, column in looks.items()]
    shown = [one for one in others if one.dtype.is_numeric() or one.dtype.base_type() in _TEXTS]
    added = {one.name: _column(one, replace(kind.column(one.name), heading=printable(one.name))) for one in shown}
    about = {"height": others.height, "meanings": {name: text for name in added if (text := _meaning(name, kind))}}
    table = about | {
        "noun": kind.name,
        "negated": negated,
        "labels": [printable(label) for label in labels],
        "sides": [
            {"heading": kind.column(one.name).heading, "term": one.name, "ids": one.to_physical().to_list()}
            for one in sides
        ],
        "columns": [*standard, *added.values()],
    }
    return table if others.height <= _PLAIN_ROWS else about | {"packed": packed(table)}


def _meaning(column: str, kind: Kind) -> str | None:
    with suppress(InputError):
        return measure_for(column, kind).description
    return None


def _script_format(values: pl.Series, column: Column) -> str:
    """How `report.js` is to write the values."""
    if not values.dtype.is_numeric():
        return "outcome" if column is _OWN["outcome"] else "text"
    if column.format == "percent" or (column.format == "p" and values.dtype.is_float() and not (values < 0).any()):
        return column.format
    return "count" if values.dtype.is_integer() else "number"


def _column(values: pl.Series, column: Column, term: str = "") -> dict[str, Any]:
    kind = _script_format(values, column)
    if kind in ("text", "outcome"):
        texts = values.cast(pl.String)
        distinct = texts.drop_nulls().unique()
        texts = texts.replace(distinct, [printable(text) for text in distinct])
    else:
        # JSON has no ∞ and no NaN, so numbers are sent as strings that JavaScript's Number parses.
        texts = values.cast(pl.String).str.replace("inf", "Infinity", literal=True)
    return {"heading": column.heading, "term": term, "kind": kind, "values": texts.to_list()}

"""Rules in the form that every view takes: validated, with the standard columns, in their given order (best first)."""

import polars as pl

from basketry.analysis.families import families
from basketry.control import Control
from basketry.errors import InputError
from basketry.plugin.schema import SHARES, TABLE_COLUMNS
from basketry.results.kinds import kind_of
from basketry.results.measuring import resolve_measures, with_measures
from basketry.results.validation import check_tables, checked_rules

KEYS = ["antecedent", "consequent", "negated"]
# Thousands of rules would tie everything into a few meaningless families.
_RULES_IN_FAMILIES = 200
_RANKINGS = ("adjusted_leverage", "excess_value", "adjusted_lift", "lift", "confidence")
# A ranking of fewer items may be in their alphabetical order by chance.
_LISTED_ITEMS = 8


def prepared(rules: pl.DataFrame, function: str, control: Control) -> pl.DataFrame:
    """The valid `rules`, with `negated`, and with a support, confidence and lift that agree with their counts."""
    rules = checked_rules(rules, function, ordered=True)
    if kind_of(rules).is_ordered:
        raise InputError(f"{function} does not show the order of sequential rules. Use plot.flows.")
    check_tables(rules)
    counted = (
        with_negated(rules).with_columns(pl.col(*TABLE_COLUMNS).cast(pl.Int64)).drop(SHARES["rules"], strict=False)
    )
    return with_measures(counted, resolve_measures(SHARES["rules"], "rules"), None, control)


def best_first(rules: pl.DataFrame) -> pl.DataFrame:
    """Rules that are listed item by item, as by `per_item`, in the order of their ranking. Others stay as they are."""
    measures = [name for name in _RANKINGS if rules.schema.get(name, pl.Null()).is_float()]
    if "adjusted_leverage" not in measures or kind_of(rules).name != "rules" or rules.schema["antecedent"] != pl.List:
        return rules
    items = rules["antecedent"].list.first()
    if (rules["antecedent"].list.len() != 1).any() or not items.is_sorted() or items.n_unique() < _LISTED_ITEMS:
        return rules
    is_same_item = items == items.shift()
    ranking = next((name for name in measures if not (is_same_item & (rules[name].diff() > 0)).any()), measures[0])
    return rules.sort(ranking, descending=True, nulls_last=True, maintain_order=True)


def with_negated(rules: pl.DataFrame) -> pl.DataFrame:
    """`rules` with a `negated` column, even if no rule is negated."""
    return rules if "negated" in rules.columns else rules.with_columns(negated=pl.lit(False))


def with_families(rules: pl.DataFrame, control: Control, at_least: int = 0) -> pl.DataFrame:
    """The first rules, with `family` and `family_name`. They keep their own if they have them."""
    first = rules.head(max(at_least, _RULES_IN_FAMILIES))
    has_own = first.schema.get("family", pl.Null()).is_integer() and first.schema.get("family_name") == pl.String
    if has_own and not first["family"].has_nulls():
        return first
    return families(first)


def identity() -> list[pl.Expr]:
    """The key that identifies a rule, regardless of the dtype and order of its items."""
    return [pl.col(side).cast(pl.List(pl.String)).list.sort() for side in KEYS[:2]] + [pl.col("negated")]


def unmirrored(rules: pl.DataFrame, most: int | None = None) -> pl.DataFrame:
    """The first `most` rules, with only the first of a pair X → Y and Y → X, and the row of the other as `mirror`."""
    first = rules if most is None else rules.head(2 * most)
    # Mirror images have the same joint count, so filtering on it avoids sorting the items of millions of rules.
    together = pl.when("negated").then(pl.col("antecedent_count") - pl.col("count")).otherwise("count")
    is_near = together.is_in(first.select(together).to_series().implode())
    near = rules.select(*KEYS, "count", "antecedent_count").with_row_index("mirror").filter(is_near)
    turned = near.select("mirror", *identity()).rename({"antecedent": "consequent", "consequent": "antecedent"})
    pairs = first.select(identity()).join(turned.unique(KEYS, keep="first"), on=KEYS, how="left", maintain_order="left")
    return first.with_columns(pairs["mirror"]).filter(
        pl.col("mirror").is_null() | (pl.int_range(pl.len()) < pl.col("mirror"))
    )[:most]

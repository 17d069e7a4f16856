"""Validate patterns from the user, which may have been edited, stored or written by hand."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from basketry.control import require_polars_threads
from basketry.data.frames import AnyFrame, as_frame, is_pandas
from basketry.data.labels import as_label_lists, inner_dtype
from basketry.errors import InputError, some_of
from basketry.hints import Argument, Function
from basketry.plugin.schema import TABLE_COLUMNS
from basketry.results.schema import is_sequential, item_columns, kind_of


def is_frame(value: object) -> bool:
    """Whether `value` is a Polars, pandas or Arrow frame, rather than a single column."""
    is_arrow = hasattr(value, "__arrow_c_stream__") and not (hasattr(value, "dtype") or hasattr(value, "type"))
    return isinstance(value, AnyFrame) or is_pandas(value) or is_arrow


def as_patterns(patterns: Any) -> pl.DataFrame:
    """Rules or itemsets from any kind of frame."""
    if not is_frame(patterns):
        raise InputError(f"Expected a frame of rules or itemsets first; got a {type(patterns).__name__}.")
    return as_frame(patterns)


def checked_rules(rules: pl.DataFrame, function: str) -> pl.DataFrame:
    """Like `checked_items`, but accepts any kind of frame and rejects itemsets."""
    rules = as_patterns(rules)
    if kind_of(rules) != "rules":
        raise InputError(f"{function} takes rules, with the columns 'antecedent' and 'consequent'; these are itemsets.")
    return checked_items(rules)


def checked_items(patterns: pl.DataFrame) -> pl.DataFrame:
    """`patterns`, with its item columns as lists of strings or of integers, if they make valid patterns."""
    require_polars_threads("Judging patterns")
    lists = [_item_lists(patterns[name]) for name in item_columns(patterns)]
    if kind_of(patterns) == "itemsets":
        _refuse(lists[0].list.n_unique() < lists[0].list.len(), "has an item twice in its itemset")
        return patterns.drop("negated", strict=False).with_columns(lists)
    antecedent, consequent = lists
    if inner_dtype(antecedent).is_integer() != inner_dtype(consequent).is_integer():
        raise InputError(
            f"The antecedents are {antecedent.dtype} and the consequents {consequent.dtype}. Cast one of them."
        )
    _refuse(_overlap(antecedent, consequent), "has an item on both sides of its rule")
    _refuse(negation(patterns).is_null(), "has a null in 'negated'; fill it with False for an ordinary rule")
    return patterns.with_columns(lists)


def negation(rules: pl.DataFrame) -> pl.Series:
    """Whether each rule is negated."""
    if "negated" not in rules.columns:
        return pl.repeat(False, rules.height, eager=True)
    if rules["negated"].dtype != pl.Boolean:
        raise InputError(f"The column 'negated' must be Boolean; it is {rules['negated'].dtype}.")
    return rules["negated"]


def check_tables(rules: pl.DataFrame) -> None:
    """Raise `InputError` unless the counts of each rule make a 2×2 table."""
    if missing := [name for name in TABLE_COLUMNS if name not in rules.columns]:
        raise InputError(
            "These rules have no column {}. Pass {} to {}, which counts them.",
            some_of(missing),
            Argument("transactions"),
            Function("score"),
        )
    count, x, y, n = checked_counts(rules, TABLE_COLUMNS)
    _refuse((count > x) | (count > y), "has a count above the count of one of its sides")
    # A customer who has the sides of a sequential rule in the wrong order is counted in both of them.
    is_impossible = (x > n) | (y > n) if is_sequential(rules) else y - count > n - x
    _refuse(is_impossible, "has more transactions with either side than its total")


def refuse_sequential(patterns: pl.DataFrame) -> None:
    """Raise `InputError` for rules whose order would be lost if they were counted within single transactions."""
    if is_sequential(patterns):
        raise InputError(
            "These rules are sequential: X comes before Y, in different transactions. This would count them as sets "
            "and lose their order. {} counts them on other data, and measures of the 2×2 table need no data.",
            Function("score"),
        )


def checked_counts(frame: pl.DataFrame, names: Sequence[str]) -> list[pl.Series]:
    """These columns as Int64, if all their values are whole numbers from 0 up."""
    columns = []
    for column in (frame[name] for name in names):
        if not column.dtype.is_numeric() and column.dtype != pl.Null:
            raise InputError(
                f"The column {column.name!r} must contain counts, but it is {column.dtype}. Cast it to Int64."
            )
        _refuse(column.is_null(), f"has a null in {column.name!r}")
        whole = column.cast(pl.Int64, strict=False)
        _refuse(
            whole.ne_missing(column) | (whole < 0), f"has a {column.name!r} that is not a whole number from 0 to 2⁶³"
        )
        columns.append(whole)
    return columns


def _item_lists(column: pl.Series) -> pl.Series:
    name = column.name
    if not isinstance(column.dtype, pl.List | pl.Array) and not column.is_empty():
        raise InputError(
            f"The column {name!r} must contain lists of items, but it is {column.dtype}. Make lists of single items "
            f"with pl.concat_list({name!r}), or of joined ones with pl.col({name!r}).str.split(…)."
        )
    lists = as_label_lists(column, f"the column {name!r}").alias(name)
    _refuse(lists.list.len().fill_null(0) == 0, f"has no item in {name!r}")
    if lists.explode(empty_as_null=False).has_nulls():
        _refuse(lists.list.contains(None), f"has a null item in {name!r}")
    return lists


def _overlap(antecedent: pl.Series, consequent: pl.Series) -> pl.Series:
    """Whether the sides of each rule share an item."""
    if antecedent.dtype != consequent.dtype:
        antecedent, consequent = antecedent.cast(pl.List(pl.Int128)), consequent.cast(pl.List(pl.Int128))
    sides = pl.DataFrame([antecedent, consequent])
    x, y = pl.col("antecedent"), pl.col("consequent")
    # Nearly all consequents are one item, and looking for that is many times quicker than intersecting.
    if consequent.list.len().max() == 1:
        return sides.select(x.list.contains(y.list.first())).to_series()
    return sides.select(x.list.set_intersection(y).list.len() > 0).to_series()


def _refuse(is_bad: pl.Series, problem: str) -> None:
    if is_bad.any():
        rows = is_bad.arg_true()
        others = f" So do {len(rows) - 1:,} more." if len(rows) > 1 else ""
        raise InputError(f"Row {rows[0]} {problem}.{others}")

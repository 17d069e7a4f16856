"""Validate patterns from the user, which may have been edited, stored or written by hand."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from basketry import _core
from basketry.data.frames import as_frame, is_frame
from basketry.data.labels import as_label_lists, as_labels, inner_dtype
from basketry.errors import InputError, some_of
from basketry.hints import Argument, Function
from basketry.plugin.schema import SIDES, TABLE_COLUMNS
from basketry.results.kinds import Holds, Kind, kind_of

_NO_SEQUENCES = pl.Series(dtype=pl.List(pl.List(pl.String)))


def as_patterns(patterns: Any) -> pl.DataFrame:
    """A result from any kind of frame."""
    if not is_frame(patterns):
        raise InputError(f"Expected a frame of rules or other patterns first; got a {type(patterns).__name__}.")
    return as_frame(patterns)


def pattern_kind(patterns: pl.DataFrame) -> Kind:
    """The kind of a frame that must have items."""
    if not (kind := kind_of(patterns)).item_columns:
        raise not_patterns(patterns)
    return kind


def not_patterns(frame: pl.DataFrame) -> InputError:
    """The error for a frame that is no kind of result with items."""
    return InputError(
        "Expected rules (with columns 'antecedent' and 'consequent'), itemsets (with a column 'itemset') or other "
        f"patterns; the columns are {some_of(frame.columns, 12)}."
    )


def checked_rules(rules: pl.DataFrame, function: str, *, ordered: bool = False) -> pl.DataFrame:
    """Like `checked_items`, for any frame with the sides of rules. They may be sequential only if `ordered`."""
    rules = as_patterns(rules)
    if not (kind := pattern_kind(rules)).has_sides:
        raise InputError(
            f"{function} takes rules, with the columns 'antecedent' and 'consequent'; these are {kind.name}."
        )
    if not ordered:
        refuse_sequential(rules)
    return checked_items(rules)


def checked_associations(patterns: pl.DataFrame, function: str) -> pl.DataFrame:
    """Like `checked_rules`, but also takes any kind that can be put `as_rules`."""
    patterns = as_patterns(patterns)
    return checked_rules(patterns, function) if kind_of(patterns).as_rules is None else checked_items(patterns)


def checked_items(patterns: pl.DataFrame) -> pl.DataFrame:
    """`patterns`, with its items as strings or as integers, if they make valid patterns."""
    kind = pattern_kind(patterns)
    columns = {name: _checked_column(patterns[name], kind.key[name]) for name in kind.item_columns}
    for name in (name for name, holds in kind.key.items() if holds == "mark"):
        if not patterns[name].fill_null(False).all():
            raise InputError(f"These rows differ in {name!r}. Take each kind on its own.")
    if not kind.has_sides or "path" in kind.key.values():
        for name in (name for name in columns if kind.key[name] == "items"):
            _refuse(columns[name].list.n_unique() < columns[name].list.len(), f"has an item twice in its {name}")
        return patterns.with_columns(columns.values())
    antecedent, consequent = (columns[side] for side in SIDES)
    if inner_dtype(antecedent).is_integer() != inner_dtype(consequent).is_integer():
        raise InputError(
            f"The antecedents are {antecedent.dtype} and the consequents {consequent.dtype}. Cast one of them."
        )
    _refuse(_overlap(antecedent, consequent), "has an item on both sides of its rule")
    _refuse(negation(patterns).is_null(), "has a null in 'negated'; fill it with False for an ordinary rule")
    return patterns.with_columns(columns.values())


def negation(rules: pl.DataFrame) -> pl.Series:
    """Whether each rule is negated."""
    if "negated" not in rules.columns:
        return pl.repeat(False, rules.height, eager=True)
    if rules["negated"].dtype != pl.Boolean:
        raise InputError(f"The column 'negated' must be Boolean; it is {rules['negated'].dtype}.")
    return rules["negated"]


def check_tables(rules: pl.DataFrame) -> None:
    """Raise `InputError` unless the counts of each row make a 2×2 table."""
    kind = kind_of(rules)
    names = kind.table or TABLE_COLUMNS
    if missing := [name for name in names if name not in rules.columns]:
        raise InputError(
            "These {} have no column {}. Pass {} to {}, which counts them.",
            kind.name,
            some_of(missing),
            Argument("transactions"),
            Function("score"),
        )
    count, x, y, n = checked_counts(rules, names)
    _refuse((count > x) | (count > y), "has a count above the count of one of its sides")
    # A customer who has the sides of a sequential rule in the wrong order is counted in both of them.
    is_impossible = (x > n) | (y > n) if kind.is_ordered else y - count > n - x
    _refuse(is_impossible, "has more transactions with either side than its total")


def refuse_sequential(patterns: pl.DataFrame) -> None:
    """Raise `InputError` for rules whose order would be lost if they were counted within single transactions."""
    if kind_of(patterns).is_ordered:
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


def _checked_column(column: pl.Series, holds: Holds) -> pl.Series:
    name = column.name
    if holds == "item":
        _refuse(column.is_null(), f"has no item in {name!r}")
        return as_labels(column, f"the column {name!r}")
    if not isinstance(column.dtype, pl.List | pl.Array) and not column.is_empty():
        raise InputError(
            f"The column {name!r} must contain lists of items, but it is {column.dtype}. Make lists of single items "
            f"with pl.concat_list({name!r}), or of joined ones with pl.col({name!r}).str.split(…)."
        )
    if holds == "sequence":
        return _sequences(column)
    lists = as_label_lists(column, f"the column {name!r}").alias(name)
    # With no conditions, a subgroup is all the rows.
    _refuse(
        lists.is_null() if holds in ("conditions", "path") else lists.list.len().fill_null(0) == 0,
        f"has no item in {name!r}",
    )
    if lists.explode(empty_as_null=False).has_nulls():
        _refuse(lists.list.contains(None), f"has a null item in {name!r}")
    return lists


def _sequences(column: pl.Series) -> pl.Series:
    """Lists of lists of items. As in `from_sequences`, a lone item is an element of its own."""
    if column.is_empty():
        return (
            column if column.dtype == pl.List and inner_dtype(column) == pl.List else _NO_SEQUENCES.alias(column.name)
        )
    column = column.arr.to_list() if column.dtype == pl.Array else column
    sizes = column.list.len().fill_null(0)
    _refuse(sizes == 0, f"has no item in {column.name!r}")
    elements = column.explode(empty_as_null=False)
    elements = elements if elements.dtype.is_nested() else _core.nest(elements, [1] * len(elements))
    elements = as_label_lists(elements, f"the column {column.name!r}")
    is_bad = (elements.list.len().fill_null(0) == 0) | elements.list.contains(None)
    _refuse(_core.nest(is_bad, sizes.to_list()).list.any(), f"has an empty element or a null in {column.name!r}")
    return _core.nest(elements, sizes.to_list()).alias(column.name)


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

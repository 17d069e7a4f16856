"""The target of subgroups: a number for each row, or whether it meets a condition."""

from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from basketry.data import Transactions
from basketry.data.features import dates_in, numbers_for, numbers_in
from basketry.data.ranges import Range, column_in, equality_in
from basketry.data.text.columns import find_column, folded
from basketry.data.text.words import NO, YES
from basketry.errors import InputError, did_you_mean, some_of
from basketry.hints import Argument, Arguments, Name


@dataclass(frozen=True)
class Target:
    """The Float64 `values` of a target, with nulls where it is unknown, and the `column` that it comes from."""

    column: str
    values: pl.Series

    @classmethod
    def named(cls, text: object, tx: Transactions) -> Self:
        """Parse `text` as a target: an attribute, `attribute=value`, or a range of an attribute."""
        if not isinstance(text, str):
            raise InputError("{} must be the name of a column, or column=value; got {!r}.", Name("target"), text)
        present = tx.attributes.columns
        if not present:
            raise InputError(
                "The target must be an attribute, and these transactions have none. Name its column in {}.",
                Argument("attributes"),
            )
        if folded(text) in map(folded, present):
            return cls(column := find_column(text, present), _whole_column(tx, column))
        equality = equality_in(text, present)
        if equality is None and (bounds := Range.parse(text, present)):
            bounds = replace(bounds, column=find_column(bounds.column, present))
            return cls(bounds.column, _is_within(numbers_for(tx, bounds), bounds))
        column, value = equality or (find_column(column_in(text), present), text.partition("=")[2])
        return cls(column, _is_equal(tx, column, value.strip()))

    @property
    def is_binary(self) -> bool:
        """Whether the target is yes or no."""
        return bool(self.values.drop_nulls().is_in([0.0, 1.0]).all())


def _whole_column(tx: Transactions, column: str) -> pl.Series:
    values = tx.attributes[column]
    if (dates := dates_in(tx, column)) is not None and dates.count():
        later = Arguments(target=f"{column} > {dates.drop_nulls().sort()[dates.count() // 2]}")
        raise InputError("The column {!r} has dates. Choose a range of them, as in {}.", column, later)
    try:
        return numbers_in(tx, column)
    except InputError:
        words = values.cast(pl.String).str.to_lowercase()
    if words.drop_nulls().is_in([*YES, *NO]).all():
        return words.is_in(YES).cast(pl.Float64)
    commonest = (
        values.cast(pl.String).drop_nulls().value_counts().sort("count", column, descending=[True, False])[column]
    )
    # Of two values, the outcome of interest is usually the rarer.
    example = commonest[-1 if len(commonest) == 2 else 0]
    raise InputError(
        "The column {!r} is not numeric. Choose one of its values ({}), as in {}.",
        column,
        some_of(commonest),
        Arguments(target=f"{column}={example}"),
    )


def _is_within(numbers: pl.Series, bounds: Range) -> pl.Series:
    return ((numbers > bounds.above) & (numbers <= bounds.at_most)).cast(pl.Float64)


def _is_equal(tx: Transactions, column: str, value: str) -> pl.Series:
    values = tx.attributes[column]
    has_numbers = values.dtype.is_numeric() or column in tx.unbinned.columns
    if has_numbers and (bounds := Range.of_one(column, value)):
        is_equal = _is_within(numbers_in(tx, column), bounds)
    elif values.dtype == pl.Boolean and value.lower() in (*YES, *NO, "0", "1"):
        is_equal = (values == (value.lower() in (*YES, "1"))).cast(pl.Float64)
    else:
        is_equal = (values.cast(pl.String) == value).cast(pl.Float64)
    if tx.total and not is_equal.sum():
        known = values.cast(pl.String).drop_nulls().unique().sort()
        raise InputError(
            f"No row has {value!r} in {column!r}.{did_you_mean(value, known.head(1000))} It has {some_of(known)}."
        )
    return is_equal

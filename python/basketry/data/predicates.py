"""Which rows pass a user's predicate.

A column can mean several things: the text "30" is also a number, and a binned column has both its
numbers and its labels. The predicate shows which is meant, since Polars refuses to compare a text
with a number. So the meanings are tried in turn, the most specific first.
"""

import re
from collections.abc import Iterator
from itertools import islice, product

import polars as pl

from basketry.data.columns import find_column
from basketry.data.frames import first_line, polars_errors
from basketry.data.spelling import tidy_column
from basketry.data.values import to_numbers, to_times, without_missing
from basketry.errors import InputError

Predicate = pl.Expr | str
_MAX_TRIALS = 1024


def as_expression(predicate: Predicate, argument: str) -> pl.Expr:
    """A Polars expression, from itself or from its SQL text."""
    if isinstance(predicate, pl.Expr):
        return predicate
    if not isinstance(predicate, str):
        raise InputError(f'{argument} takes a Polars expression or SQL text such as "age > 30"; got {predicate!r}.')
    with polars_errors(f"{argument} is not a SQL condition such as \"country = 'France' AND quantity > 0\""):
        return pl.sql_expr(predicate)


def passing(
    expression: pl.Expr,
    frame: pl.DataFrame,
    argument: str,
    numbers: pl.DataFrame | None = None,
    decimal: str | None = None,
) -> pl.Series:
    """Whether each row of `frame` passes. `numbers` has what its binned columns held."""
    meanings = []
    for name in dict.fromkeys(expression.meta.root_names()):
        found = find_column(name, frame.columns)
        binned = [numbers[found]] if numbers is not None and found in numbers.columns else []
        columns = [*binned, frame[found]] if binned else _meanings(frame[found], str(expression), decimal)
        meanings.append([column.alias(name) for column in columns])
    failure: BaseException | None = None
    for columns in islice(product(*meanings), _MAX_TRIALS):
        try:
            result = frame.with_columns(columns).with_columns(passes=expression)["passes"]
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            failure = error
            continue
        if result.dtype != pl.Boolean:
            raise InputError(f"{argument} must be true or false for each row, but it gives {result.dtype}.")
        return result.fill_null(False)
    assert failure is not None
    faults = "".join(_fault(columns[-1]) for columns in meanings)
    raise InputError(f"{argument} cannot be applied: {first_line(failure)}{faults}") from failure


def _meanings(column: pl.Series, predicate: str, decimal: str | None) -> list[pl.Series]:
    if column.dtype.is_temporal():
        return [column, _iso(column)] if column.dtype in (pl.Date, pl.Datetime) else [column]
    if column.dtype != pl.String:
        return [column]
    distinct = column.unique(maintain_order=True)
    texts = tidy_column(distinct)
    return [
        column.replace_strict(distinct, meaning, return_dtype=meaning.dtype)
        for meaning in _parsed(texts, predicate, decimal)
    ]


def _parsed(texts: pl.Series, predicate: str, decimal: str | None) -> Iterator[pl.Series]:
    """Each thing that the distinct `texts` of a column can all be read as."""
    values = without_missing(texts)
    words = values.str.to_lowercase()
    if (
        values.count()
        and words.drop_nulls().is_in(["true", "false"]).all()
        and not re.search(r'(?i)"(true|false)"', predicate)
    ):
        yield words == "true"
    # Only a predicate with a number of its own, or with two columns, can want numbers.
    if re.search(r"\d|col\(.*col\(", re.sub(r'"[^"]*"', "", predicate)):
        numbers = to_numbers(values.str.replace(r"^0+(\d)", "${1}"), decimal)
        if numbers.null_count() == values.null_count():
            whole = numbers.cast(pl.Int64, strict=False)
            yield from [whole, numbers] if whole.eq_missing(numbers).all() else [numbers]
    if re.search(r"\d{4}-\d\d|\.dt\.|col\(.*[<>].*col\(", predicate) and (readings := to_times(values)):
        if not readings[0].equals(readings[-1]):
            raise InputError(
                f"The dates in {texts.name!r}, such as {values.drop_nulls()[0]!r}, may have the day or the month "
                f"first. Write them as 2024-01-31, or convert them: pl.col({texts.name!r}).str.to_date('%d/%m/%Y')."
            )
        yield from [readings[0], _iso(readings[0])]
    yield texts


def _iso(times: pl.Series) -> pl.Series:
    """Dates as text that compares correctly with a literal such as '2024-01-31'."""
    is_daily = times.dtype == pl.Date or (times.dt.truncate("1d") == times).all()
    return times.dt.to_string("%Y-%m-%d" if is_daily else "%Y-%m-%d %H:%M:%S")


def _fault(column: pl.Series) -> str:
    """A sentence, after a space, on what keeps a column of mostly numbers from being one."""
    if column.dtype != pl.String:
        return ""
    values = without_missing(column).drop_nulls()
    others = values.filter(to_numbers(values, ".").is_null())
    return f" The column {column.name!r} is text: it has {others[0][:40]!r}." if len(others) else ""

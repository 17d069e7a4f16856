"""Which rows pass a user's predicate.

A column can mean several things: the text "30" is also a number, and a binned column has both its
numbers and its labels. The predicate shows which is meant, since Polars refuses to compare a text
with a number. So the meanings are tried in turn, the most specific first.
"""

import re
from collections.abc import Sequence
from itertools import islice, product

import polars as pl

from basketry.data.frames import first_line, polars_errors
from basketry.data.text.columns import find_column
from basketry.data.text.spelling import tidy_column
from basketry.data.text.values import narrowed, to_flags, to_numbers, to_times, without_missing, without_unit
from basketry.errors import InputError

Predicate = pl.Expr | str
_MAX_TRIALS = 1024
# Polars opens the files and URLs of a subquery while it parses. Quotes and comments are searched too, so hide nothing.
_SUBQUERY = re.compile(r"select\b.*from\b|from\b.*read_", re.IGNORECASE | re.DOTALL)


def as_expression(predicate: Predicate, argument: str) -> pl.Expr:
    """A Polars expression, from itself or from its SQL text."""
    if isinstance(predicate, pl.Expr):
        return predicate
    if not isinstance(predicate, str):
        raise InputError(f'{argument} takes a Polars expression or SQL text such as "age > 30"; got {predicate!r}.')
    if _SUBQUERY.search(predicate):
        raise InputError(f"{argument} takes a condition on the row's own columns, and no subquery (SELECT … FROM).")
    with polars_errors(f"{argument} is not a SQL condition such as \"country = 'France' AND quantity > 0\""):
        return pl.sql_expr(predicate)


def tested_column(name: str, present: Sequence[str]) -> str:
    """As `find_column`, for a name in a condition, which may have been meant as a text."""
    try:
        return find_column(name, present)
    except InputError as error:
        raise InputError(f"{error} In a condition, a text goes in single quotes.") from None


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
        found = tested_column(name, frame.columns)
        binned = [numbers[found]] if numbers is not None and found in numbers.columns else []
        columns = [*binned, frame[found]] if binned else _meanings(frame[found].alias(name), str(expression), decimal)
        meanings.append([column.alias(name) for column in columns])
    failure: BaseException | None = None
    for trial in islice(product(*meanings), _MAX_TRIALS):
        try:
            result = frame.with_columns(trial).with_columns(passes=expression)["passes"]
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
    """What a column can stand for in a predicate, which is given as Polars prints it."""
    if column.dtype in (pl.Date, pl.Datetime):
        return [column, _iso(column)]
    if column.dtype != pl.String:
        return [column]
    if column.null_count() == len(column):
        return [column.cast(pl.Null), column]
    distinct = column.unique(maintain_order=True)
    texts = tidy_column(distinct)
    values = without_missing(texts)
    meanings = [*_booleans(values, predicate), *_numbers(values, predicate, decimal), *_times(values, predicate), texts]
    return [column.replace_strict(distinct, meaning, return_dtype=meaning.dtype) for meaning in meanings]


def _booleans(values: pl.Series, predicate: str) -> list[pl.Series]:
    # Polars does compare a text with a Boolean, so here the predicate's own wording must decide.
    if any(re.match(r'\) [=!]= \("|\.\w*is_in|\.str\.', use) for use in _uses(values.name, predicate)):
        return []
    flags = to_flags(values)
    return [flags] if values.count() and flags.count() == values.count() else []


def _numbers(values: pl.Series, predicate: str, decimal: str | None) -> list[pl.Series]:
    # Only a predicate with a number of its own, or with two columns, can want numbers.
    if not re.search(r"\d|col\(.*col\(", re.sub(r'"[^"]*"', "", predicate)):
        return []
    numbers = to_numbers(without_unit(values).str.replace(r"^0+(\d)", "${1}"), decimal)
    if numbers.count() < values.count():
        return []
    return [whole, numbers] if (whole := narrowed(numbers)).dtype.is_integer() else [numbers]


def _times(values: pl.Series, predicate: str) -> list[pl.Series]:
    """The column as dates, if the predicate treats it so. Text such as 31/01/2024 would compare wrongly."""
    uses = _uses(values.name, predicate)
    has_date = any(re.match(r'(\) [<>=!]+ \(|\.\w*is_\w+\(\[+)"?\d{4}-\d\d', use) for use in uses)
    is_ordered = any(re.match(r"\) [<>]|\.is_between", use) for use in uses)
    if not (has_date or is_ordered or any(re.match(r"\.dt\.|\)\]", use) for use in uses)) or not values.count():
        return []
    readings, example = to_times(values), values.drop_nulls()[0][:40]
    advice = f"convert them, as in pl.col({values.name!r}).str.to_date('%d/%m/%Y')."
    if readings and not readings[0].equals(readings[-1]):
        raise InputError(
            f"The dates in {values.name!r}, such as {example!r}, may have the day or the month first. Write them as "
            f"2024-01-31, or {advice}"
        )
    if readings and any(re.match(r'\) [<>]=? \("(?!\d{4}\b)', use) for use in uses):
        raise InputError(f"To compare the dates in {values.name!r} with one, write it as '2024-01-31'.")
    if not readings and has_date and is_ordered and not values.str.contains(r"^\d{4}-\d\d").all():
        odd = values.filter(~values.str.contains(r"^\d{4}-\d\d"))[0][:40]
        raise InputError(
            f"The column {values.name!r} is compared with a date, but it has {odd!r}. Write its dates as 2024-01-31, "
            f"or {advice}"
        )
    return [readings[0], _iso(readings[0])] if readings else []


def _uses(name: str, predicate: str) -> list[str]:
    """What follows each mention of a column, such as `) > ("2024-01-31")` or `.is_in([...])`."""
    return predicate.split(f'col("{name}")')[1:]


def _iso(times: pl.Series) -> pl.Series:
    """Dates as text that compares correctly with a literal such as '2024-01-31'."""
    is_daily = times.dtype == pl.Date or (times.dt.truncate("1d") == times).all()
    return times.dt.to_string("%Y-%m-%d" if is_daily else "%Y-%m-%d %H:%M:%S")


def _fault(column: pl.Series) -> str:
    """A sentence, after a space, on what keeps a column of mostly numbers from being one."""
    if column.dtype != pl.String:
        return ""
    values = without_missing(column).drop_nulls()
    others = values.filter(to_numbers(without_unit(values), ".").is_null())
    return (
        f" The column {column.name!r} is text: it has {others[0][:40]!r}." if 0 < 2 * len(others) < len(values) else ""
    )

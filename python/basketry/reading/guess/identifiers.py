"""Recognising a column that only numbers or names the rows, and would give each an item of its own."""

import re
from collections.abc import Sequence

import polars as pl

from basketry.data.bins import Bins, binnings
from basketry.data.encoded import WRITTEN_TIME
from basketry.data.text.columns import find_column
from basketry.data.text.numbers import are_codes, narrowed, to_either_numbers
from basketry.data.text.spelling import tidy_column
from basketry.reading.guess.vocabulary import (
    is_heading,
    is_named_code,
    is_named_id,
    names_transactions,
)
from basketry.reading.layouts.roles import Roles

# With fewer rows than these, values can be consecutive or all different by chance.
_CONSECUTIVE_FROM = 5
_DIFFERENT_FROM = 20
_SERIAL = re.compile(r"(?:(?:^|[\W_])(?i:no|nr|number|code|mrn)|[a-z](?:No|Nr|Number|Code)|#)\.?$")


def is_index(column: pl.Series, names: Sequence[str]) -> bool:
    """Whether this, among columns of these names, has the row numbers that pandas or R write with a frame.

    They have gaps, repeats or another order if the frame was filtered, joined or shuffled.
    """
    is_nameless = column.name == names[0] == "column_1" and len(names) > 1 and "column_2" not in names
    if not (is_nameless or re.fullmatch(r"Unnamed: 0(\.\d+)?|__index_level_0__|", column.name)):
        return False
    return has_only_digits(column)


def has_only_digits(column: pl.Series) -> bool:
    """Whether the column contains integers, or strings of digits."""
    return column.dtype.is_integer() or (column.dtype == pl.String and column.str.contains(r"^\s*\d+\s*$").all())


def is_key(column: pl.Series) -> bool:
    """Whether every row has a distinct, non-null value."""
    has_early_repeat = column.head(_DIFFERENT_FROM).n_unique() < min(_DIFFERENT_FROM, len(column))
    return not has_early_repeat and not column.has_nulls() and column.n_unique() == len(column)


def is_row_id(column: pl.Series, *, by_name_or_order: bool = False) -> bool:
    """Whether every row has a distinct value, and the column's name, order or type suggests an id.

    Distinct measurements are not ids. With `by_name_or_order`, strings that are merely distinct are not either.
    """
    rows = len(column)
    if rows < 2 or column.dtype.is_nested() or column.dtype in (pl.Boolean, pl.Object) or not is_key(column):
        return False
    # "Order no" is an id, and "Order value" a measurement.
    is_transaction = names_transactions(column.name) and is_heading(column.name)
    if is_named_id(column.name) or (is_transaction and not _has_fractions(column)):
        return True
    may_be_numbers = column.dtype.is_numeric() or column.dtype == pl.String
    if may_be_numbers and not (numbers := column.cast(pl.Float64, strict=False)).has_nulls():
        return _are_serial(numbers)
    return not by_name_or_order and (rows >= _DIFFERENT_FROM or _is_numbered(column))


def _are_serial(numbers: pl.Series) -> bool:
    """Whether distinct numbers are whole, and either count up or have a name typical of serial numbers."""
    if not narrowed(numbers).dtype.is_integer():
        return False
    is_named = bool(_SERIAL.search(numbers.name))
    if not (numbers.diff().drop_nulls() == 1).all():
        return is_named and len(numbers) >= _DIFFERENT_FROM
    is_unnamed = bool(re.fullmatch(r"column_\d+", numbers.name))
    return is_named or is_unnamed or (numbers[0] in (0, 1) and len(numbers) >= _CONSECUTIVE_FROM)


def _has_fractions(column: pl.Series) -> bool:
    """Whether it holds amounts, as a column called "bill" may."""
    return column.dtype != pl.Binary and column.cast(pl.String).str.contains(r"^\W?[\d,]*[.,]\d*[1-9]\d*$").any()


def _is_numbered(column: pl.Series) -> bool:
    """Whether the values form a series such as D1, D2, D3, …."""
    if column.dtype != pl.String:
        return False
    stem = re.sub(r"\d+$", "", column[0])
    numbers = column.str.strip_prefix(stem).cast(pl.Int64, strict=False)
    return len(column) >= _CONSECUTIVE_FROM and numbers.to_list() == list(range(1, len(column) + 1))


def table_ids(table: pl.DataFrame, roles: Roles, flags: Sequence[str], bins: Bins) -> list[str]:
    """The columns of a table that identify its rows. One that an argument names is not, nor the last one to mine."""
    names, ids = table.columns, list[str]()
    unmined, plans = {find_column(name, names) for name in roles.columns}, binnings(bins, names)
    taken = {*unmined, *(name if name in plans else find_column(name, names) for name in flags), WRITTEN_TIME}
    for column in table:
        is_free = column.name not in taken and not plans[column.name].named
        if is_free and len(names) > len(unmined) + len(ids) + 1 and _is_id(column, names, roles):
            ids.append(column.name)
    return ids


def table_codes(names: Sequence[str]) -> list[str]:
    """The columns whose names say that their numbers are not amounts."""
    return [name for name in names if is_named_id(name) or is_named_code(name)]


def _is_id(column: pl.Series, names: Sequence[str], roles: Roles) -> bool:
    if is_index(column, names):
        return True
    if roles.transaction == [] or not is_row_id(column, by_name_or_order=roles.frequency is not None):
        return False
    if column.dtype != pl.String or is_row_id(column, by_name_or_order=True):
        return True
    # Measurements that are written with a decimal comma or a unit, or have a gap, also all differ.
    texts = tidy_column(column)
    numbers = to_either_numbers(texts, with_units=True).set(are_codes(texts).fill_null(False), None)
    return 2 * numbers.null_count() > len(numbers)

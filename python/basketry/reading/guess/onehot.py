"""The rows and columns of one-hot data that are not transactions and items: ids, and the totals of a pivot table."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from basketry.control import Control
from basketry.data.encoded import Encoded
from basketry.data.text.words import TOTAL
from basketry.reading.guess.identifiers import has_only_digits, is_index, is_key, is_row_id
from basketry.reading.guess.vocabulary import is_heading, is_named_id, names_transactions
from basketry.reading.layouts.onehot import as_series

_MARGIN = rf"{TOTAL}|All"
# With at least this many rows, an item's quantities are expected to repeat.
_SERIAL_FROM = 20


def without_margins(frame: pl.DataFrame, item: str) -> tuple[pl.DataFrame, list[str]]:
    """Data with a row for each label in the column `item`, without a last row or column of totals; and notes."""
    notes, label, last = [], frame[item][-1], frame.columns[-1]
    if frame.width > 1 and _is_margin(str(label), frame[-1].drop(item).transpose().to_series(), frame.height):
        notes.append(f"The row {label!r} sums the others, and is not an item.")
        frame = frame[:-1]
    if last != item and _is_margin(last, frame[last], frame.width - 1):
        notes.append(f"The column {last!r} sums the others, and is not a transaction.")
        frame = frame.drop(last)
    return frame, notes


def without_totals(encoded: Encoded, control: Control) -> Encoded:
    """Drop the last row of a pivot table if it is labelled as a total and has every item."""
    last = len(encoded.native) - 1
    if encoded.ids is None or last < 1 or not re.fullmatch(_MARGIN, name := str(encoded.ids[last])):
        return encoded
    if len(encoded.native.slice(last, 1)[0][0]) < len(encoded.labels):
        return encoded
    rows = pl.int_range(last, dtype=pl.UInt32, eager=True)
    return encoded.keeping_rows(rows, control).noting(f"The row {name!r} sums the others, and is not a transaction.")


def without_non_items(
    names: Sequence[str], columns: Mapping[str, Any], may_have_ids: bool
) -> tuple[list[str], str | None, list[str]]:
    """The names of the items; the first of the columns that clearly identify the rows, if any; and notes."""
    ids = [name for name in names if _identifies_rows(name, names, columns, may_have_ids)]
    notes = [f"The column {name!r} identifies the rows, and is not an item." for name in ids]
    items = [name for name in names if name not in ids]
    if items and _is_margin(items[-1], as_series(items[-1], columns[items[-1]]), len(items)):
        notes.append(f"The column {items.pop()!r} sums the rows, and is not an item.")
    if not items:
        return list(names), None, []
    return items, next((name for name in ids if is_key(as_series(name, columns[name]))), None), notes


def _identifies_rows(name: str, names: Sequence[str], columns: Mapping[str, Any], may_have_ids: bool) -> bool:
    is_first, is_of_orders = name == names[0], names_transactions(name)
    is_named = is_named_id(name) or (is_of_orders and is_heading(name))
    if not (is_first or is_named or is_of_orders):
        return False
    column = as_series(name, columns[name])
    if is_index(column, names) or not may_have_ids:
        return is_index(column, names)
    is_serial = is_first and len(column) >= _SERIAL_FROM and is_key(column) and has_only_digits(column)
    return is_row_id(column) or ((is_named or is_serial) and _is_mostly_above_1(column))


def _is_mostly_above_1(column: pl.Series) -> bool:
    """Whether its numbers are unlike those of an item, which are mostly 0 or 1."""
    is_numeric = column.dtype.is_numeric() or column.dtype == pl.String
    return is_numeric and 2 * (column.cast(pl.Float64, strict=False).fill_nan(None) > 1).sum() > len(column)


def _is_margin(name: str, cells: pl.Series, among: int) -> bool:
    """Whether the last of `among` rows or columns holds totals. An item called Total is not in nearly every basket."""
    if among < 2 or not re.fullmatch(_MARGIN, name) or not (cells.dtype.is_numeric() or cells.dtype == pl.String):
        return False
    numbers = cells.cast(pl.Float64, strict=False).fill_nan(None)
    return _is_mostly_above_1(cells) or bool((numbers > 0).sum() == len(cells) and (numbers > 1).any())

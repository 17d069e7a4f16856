"""Recognising a column that only numbers or names the rows, and would give each an item of its own."""

import re

import polars as pl

from basketry.data.columns import suggests

# With fewer rows than these, values can be consecutive or all different by chance.
_CONSECUTIVE_FROM = 5
_DIFFERENT_FROM = 20


def is_row_id(column: pl.Series, *, by_name_or_order: bool = False) -> bool:
    """Whether every row has its own value, and the name, the order or the kind of them marks an id.

    Measurements that all differ are no id. With `by_name_or_order`, nor are texts that merely do.
    """
    rows = len(column)
    if rows < 2 or column.null_count() or column.dtype.is_nested() or column.dtype == pl.Boolean:
        return False
    if column.head(_DIFFERENT_FROM).is_duplicated().any() or column.n_unique() < rows:
        return False
    is_unnamed = re.fullmatch(r"column_\d+", column.name)
    if suggests(column.name, "id") or (suggests(column.name, "transaction") and not column.dtype.is_numeric()):
        return True
    numbers = column.cast(pl.Float64, strict=False) if column.dtype.is_numeric() or column.dtype == pl.String else None
    if numbers is not None and not numbers.null_count():
        counts_up = bool((numbers.diff().drop_nulls() == 1).all())
        is_named = bool(is_unnamed) or suggests(column.name, "transaction")
        return counts_up and (is_named or (numbers[0] in (0, 1) and rows >= _CONSECUTIVE_FROM))
    return rows >= _DIFFERENT_FROM and not by_name_or_order

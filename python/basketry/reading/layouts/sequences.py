"""A sequence in each row. Each of its elements becomes a transaction."""

import polars as pl

from basketry.errors import InputError
from basketry.hints import Argument
from basketry.reading.layouts.long import as_items

SEQUENCE, POSITION = "sequence", "position"
"""The attributes that number the sequences from 0, unless they have ids, and the elements of each from 1."""


def elements(rows: pl.DataFrame, column: str, customer: str, earlier: int) -> pl.DataFrame:
    """A row for each element of the lists in `column`, which follow `earlier` sequences.

    An element is an item, or a list of items that happened together. An empty sequence gets one empty element, so that
    it still counts.
    """
    if customer not in rows.columns:
        rows = rows.with_columns(pl.int_range(earlier, earlier + rows.height).alias(customer))
    elif (ids := rows[customer].drop_nulls()).is_duplicated().any():
        raise InputError(
            "Each row is one sequence, but {!r} has {!r} more than once. Name that column in {} instead.",
            customer,
            ids.filter(ids.is_duplicated())[0],
            Argument("attributes"),
        )
    inner, items = rows[column].dtype.inner, pl.col(column)  # type: ignore[attr-defined]
    if inner == pl.String:
        items = items.list.eval(pl.element().filter(pl.element().str.strip_chars() != ""))
    rows = rows.with_columns(items).with_columns(
        pl.int_ranges(1, pl.col(column).list.len().fill_null(0) + 1).alias(POSITION)
    )
    rows = rows.with_columns(pl.col(column).cast(pl.List(inner)).fill_null([])).explode(
        column, POSITION, empty_as_null=True
    )
    baskets = rows[column] if inner.is_nested() else rows[column].reshape((rows.height, 1)).arr.to_list()
    return rows.with_columns(as_items(baskets), pl.col(POSITION).fill_null(1))

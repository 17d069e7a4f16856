"""The arguments of `Transactions.from_baskets`, as columns."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from basketry.control import Control
from basketry.data.frames import from_pandas
from basketry.data.labels import as_label_lists, from_objects
from basketry.data.text.cells import split_cells
from basketry.errors import InputError


def as_baskets(baskets: object, item_separator: str | None, control: Control) -> tuple[pl.Series, list[str]]:
    """A List series of the baskets, and notes on how texts were split."""
    if hasattr(baskets, "nnz") or _is_binary_array(baskets):
        raise InputError("This is a matrix with a column per item. Use Transactions.from_onehot.")
    is_column = isinstance(baskets, Iterable) and not isinstance(baskets, str) and not hasattr(baskets, "columns")
    if item_separator is None or not is_column:
        return as_label_lists(baskets, "baskets"), []
    if hasattr(baskets, "iloc"):
        baskets = from_pandas("baskets", baskets, holds_items=True)
    cells = baskets if isinstance(baskets, pl.Series) else from_objects(list(baskets), "baskets")  # type: ignore[call-overload]
    return split_cells(cells.alias("baskets"), item_separator, control)


def _is_binary_array(array: Any) -> bool:
    kind = getattr(getattr(array, "dtype", None), "kind", "O")
    if getattr(array, "ndim", 0) != 2 or kind not in "biuf":
        return False
    return kind == "b" or (array.shape[1] > 2 and array.size > 0 and bool(((array == 0) | (array == 1)).all()))


def customer_column(customer: Iterable[object], baskets: int) -> pl.Series:
    """`customer` as a column, if it has an entry for each basket."""
    if isinstance(customer, str) or not isinstance(customer, Iterable):
        raise InputError(f"customer must hold an id for each basket; got {customer!r}.")
    if hasattr(customer, "iloc"):
        customer = from_pandas("customer", customer)
    column = customer if isinstance(customer, pl.Series) else from_objects(list(customer), "customer")
    if len(column) != baskets:
        raise InputError(f"customer has {len(column):,} ids for {baskets:,} baskets.")
    return column.alias("customer")


def frequency_column(frequency: Iterable[int], baskets: int) -> pl.Series:
    """`frequency` as a column, if it has an entry for each basket."""
    if isinstance(frequency, str) or not isinstance(frequency, Iterable):
        raise InputError(f"frequency must hold a number for each basket; got {frequency!r}.")
    column = frequency if isinstance(frequency, pl.Series) else pl.Series(list(frequency), strict=False)
    if len(column) != baskets:
        raise InputError(f"frequency has {len(column):,} numbers for {baskets:,} baskets.")
    return column.alias("frequency")

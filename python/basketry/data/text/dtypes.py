"""What the dtypes of Polars can hold."""

import polars as pl

from basketry.data.text.interning import is_categorical


def is_scalar(dtype: pl.DataType) -> bool:
    """Whether a cell of this dtype is one value that can be compared and printed."""
    return not dtype.is_nested() and dtype not in (pl.Object, pl.Binary)


def is_text(dtype: pl.DataType) -> bool:
    """Whether a column of this dtype holds text."""
    return dtype == pl.String or is_categorical(dtype)

"""Convert Arrow data to Polars. arro3 first converts the types that Polars does not support."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from basketry.data.text.columns import find_column


def is_arrow(data: object) -> bool:
    """Whether `data` is Arrow data from a library other than Polars and pandas."""
    is_exported = hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__")
    return is_exported and not isinstance(data, pl.DataFrame | pl.Series) and not hasattr(data, "iloc")


def from_arrow_table(data: Any, columns: Sequence[str] | None = None) -> pl.DataFrame:
    """Some columns, or all, of a table or a batch of records."""
    from arro3.core import Table

    table = Table.from_arrow(data)
    present = table.column_names
    names = present if columns is None else list(dict.fromkeys(find_column(name, present) for name in columns))
    return pl.DataFrame([from_arrow_array(table.column(name)).alias(name) for name in names])


def from_arrow_array(data: Any) -> pl.Series:
    """An array, in one chunk or several."""
    from arro3.core import ChunkedArray

    array = ChunkedArray.from_arrow(data)
    plain = polars_type(array.type)
    return pl.Series(array if plain == array.type else array.cast(plain))


def polars_type(arrow_type: Any) -> Any:
    """The nearest Arrow type that Polars can read, which for most is the type itself."""
    from arro3.core import DataType, Field

    if DataType.is_decimal256(arrow_type) or DataType.is_interval(arrow_type):
        # Text loses nothing, and is read as a number wherever one is needed.
        return DataType.large_string()
    # arro3's own test for this type is true for all integers.
    if arrow_type.value_type is not None and "RunEndEncoded" in str(arrow_type).partition("(")[0]:
        return polars_type(arrow_type.value_type)
    if DataType.is_struct(arrow_type):
        return DataType.struct([one.with_type(polars_type(one.type)) for one in arrow_type.fields])
    is_view = DataType.is_list_view(arrow_type) or DataType.is_large_list_view(arrow_type)
    if is_view or DataType.is_list(arrow_type) or DataType.is_large_list(arrow_type):
        inner = polars_type(arrow_type.value_type)
        return DataType.large_list(Field("item", inner)) if is_view or inner != arrow_type.value_type else arrow_type
    return arrow_type

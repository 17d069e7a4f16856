"""Helpers for text and Arrow data that a reader or writer may need. The built-ins use only these."""

from basketry.data.arrow import polars_type
from basketry.data.frames import first_line
from basketry.data.labels import inner_dtype
from basketry.data.text.columns import MAX_COLUMNS
from basketry.data.text.dtypes import is_text
from basketry.data.text.words import NO, YES
from basketry.errors import some_of
from basketry.plugin.addresses import TABLE_FORMATS

__all__ = [
    "MAX_COLUMNS",
    "NO",
    "TABLE_FORMATS",
    "YES",
    "first_line",
    "inner_dtype",
    "is_text",
    "polars_type",
    "some_of",
]

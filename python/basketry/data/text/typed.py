"""The columns of a frame, each as it is written and as the values that it stands for."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import polars as pl

from basketry.control import Control
from basketry.data.text.dtypes import is_text
from basketry.data.text.inference import type_of
from basketry.data.text.interning import each_distinct
from basketry.data.text.spelling import tidy_column
from basketry.data.text.types import DATED, Kind, Notation, TextType, kind_of_dtype
from basketry.data.text.words import without_missing


@dataclass(frozen=True)
class Typing:
    """The `types` that reading found for some columns of text, and the `notation` by which any others get theirs."""

    notation: Notation = field(default_factory=Notation)
    types: Mapping[str, TextType] = field(default_factory=dict)


class TypedColumns:
    """Parses the columns of a frame as they are asked for, each once."""

    def __init__(
        self, frame: pl.DataFrame, typing: Typing, control: Control, unbinned: pl.DataFrame | None = None
    ) -> None:
        """`unbinned` has the numbers of the columns that hold the labels of bins."""
        self.frame, self.control, self._notation = frame, control, typing.notation
        self._types = dict(typing.types)
        self._unbinned = pl.DataFrame() if unbinned is None else unbinned
        self._values: dict[tuple[str, Kind | None], pl.Series] = {}

    def is_text(self, name: str) -> bool:
        """Whether the column is stored as text."""
        return is_text(self.frame[name].dtype)

    def is_binned(self, name: str) -> bool:
        """Whether its text is the labels of bins."""
        return name in self._unbinned.columns

    def type(self, name: str) -> TextType:
        """The type of a column of text."""
        if self.is_binned(name):
            return TextType("number")
        if name not in self._types:
            self._types[name] = type_of(self.frame[name], self._notation, self.control)
        return self._types[name]

    def kind(self, name: str) -> Kind | None:
        """The kind of its values."""
        return self.type(name).kind if self.is_text(name) else kind_of_dtype(self.frame[name].dtype)

    def written(self, name: str) -> pl.Series:
        """The column as trimmed text, if it is text. An Enum keeps the order that it declares."""
        column = self.frame[name]
        if isinstance(column.dtype, pl.Categorical):
            return each_distinct(column, tidy_column, self.control)
        return tidy_column(column) if column.dtype == pl.String else column

    def is_missing(self, name: str) -> pl.Series:
        """Whether each cell is blank, or is a word such as NULL."""
        if not self.is_text(name):
            return self.values(name).is_null()
        return without_missing(self.written(name).cast(pl.String), self.type(name).missing).is_null()

    def values(self, name: str, kind: Kind | None = None) -> pl.Series:
        """The values of a column, which must be of `kind` if that is given. A `time` is the local one."""
        kind = kind or self.kind(name)
        if (name, kind) not in self._values:
            self._values[name, kind] = self._parsed(name, kind).alias(name)
        return self._values[name, kind]

    def _parsed(self, name: str, kind: Kind | None) -> pl.Series:
        column = self.frame[name]
        if kind == "number" and self.is_binned(name):
            return self._unbinned[name]
        if kind == "text":
            return self.written(name)
        if not self.is_text(name):
            is_digits = kind in DATED and column.dtype.is_integer()
            if not is_digits:
                return _as_numbers(column)
            return type_of(column, self._notation, self.control, "time").parse(column, self.control)
        own = self.type(name)
        if (own.kind, kind) == ("instant", "time"):
            return own.local_times(column, self.control)
        is_own = own.kind == kind or (own.kind, kind) == ("time", "instant")
        # Other chunks of the column must have the same unit.
        found = own if is_own else replace(type_of(column, self._notation, self.control, kind), units=own.units)
        return found.parse(column, self.control)


def _as_numbers(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        return column.fill_nan(None) if column.is_nan().any() else column
    # The product of two bytes, or the difference of two unsigned numbers, must not wrap around.
    is_narrow = column.dtype.is_integer() and column.dtype not in (pl.UInt64, pl.Int128, pl.UInt128)
    return column.cast(pl.Int64) if is_narrow else column

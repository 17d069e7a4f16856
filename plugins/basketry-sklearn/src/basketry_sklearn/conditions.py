"""Columns as small integer codes, and conditions as the sets of codes that meet them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from basketry import engine
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
# Categories beyond this many are too rare to learn from, and count as unknown.
_MOST_CATEGORIES = 255


@dataclass(frozen=True)
class Coding:
    """The codes of one column: its bins between cut points, or its categories; and then one for anything else."""

    values: pl.Series
    """The cut points or the categories, under the column's name."""

    @classmethod
    def of(cls, column: pl.Series) -> Self:
        """The coding of a Float64, Date or String column."""
        if column.dtype == pl.Date:
            return cls(engine.cut_points(column.to_physical()).cast(pl.Int32).cast(pl.Date).alias(column.name))
        if column.dtype == pl.Float64:
            return cls(engine.cut_points(column).alias(column.name))
        counts = column.drop_nulls().alias("value").value_counts().sort("count", "value", descending=[True, False])
        return cls(counts["value"].head(_MOST_CATEGORIES).sort().alias(column.name))

    @property
    def is_ordered(self) -> bool:
        """Whether the column has numbers or dates."""
        return self.values.dtype != pl.String

    @property
    def size(self) -> int:
        """The number of codes, excluding the last."""
        return len(self.values) + self.is_ordered

    def codes(self, column: pl.Series) -> NDArray[np.intp]:
        """The code of each cell."""
        if self.is_ordered:
            codes = self.values.search_sorted(column, side="left").set(column.is_null(), None)
        else:
            codes = column.cast(pl.Enum(self.values), strict=False).to_physical()
        return codes.cast(pl.Int64).fill_null(self.size).to_numpy().astype(np.intp)

    def text(self, mask: Mask) -> str:
        """The condition that exactly these codes meet. For a numeric column, the codes are consecutive."""
        name, known = self.values.name, np.flatnonzero(mask[:-1])
        if not len(known):
            return f"{name} is missing" if self.is_ordered else f"{name} is missing or unknown"
        if self.is_ordered:
            return self._range(known[0], known[-1]) + (" (or missing)" if mask[-1] else "")
        listed = self.values.filter(mask[:-1] != mask[-1]).to_list()
        if len(listed) == 1:
            return f"{name} {'!=' if mask[-1] else '='} {listed[0]}"
        return f"{name} {'not in' if mask[-1] else 'in'} {{{', '.join(listed)}}}"

    def _range(self, first: int, last: int) -> str:
        name, cuts = self.values.name, [str(cut).removesuffix(".0") for cut in self.values]
        if last == len(cuts):
            return f"{name} > {cuts[first - 1]}" if first else f"{name} is known"
        return f"{f'{cuts[first - 1]} < ' if first else ''}{name} <= {cuts[last]}"


def printable(line: str) -> str:
    """A line in which a name or a category cannot break it, or command a terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in line)

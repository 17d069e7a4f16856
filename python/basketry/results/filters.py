"""Bounds on the columns and measures of patterns, such as a lift of at least 2."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real

import polars as pl

from basketry.errors import InputError, did_you_mean
from basketry.plugin.ordering import comparable

Bounds = Mapping[str, float]


@dataclass(frozen=True)
class Filter:
    """Inclusive bounds on one column. NaN and null never pass."""

    column: str
    least: float = -math.inf
    most: float = math.inf

    def passes(self, patterns: pl.DataFrame, known: Iterable[str] = ()) -> pl.Series:
        """Whether each pattern is within the bounds. `known` measures are suggested for a misspelt column."""
        if self.column not in patterns.columns:
            parts = [name for name in patterns.columns if name.startswith(f"{self.column}_")]
            names = parts or [*patterns.columns, *known]
            raise InputError(f"There is no column or measure {self.column!r}.{did_you_mean(self.column, names)}")
        values = patterns[self.column]
        if not values.dtype.is_numeric():
            raise InputError(f"The column {self.column!r} is {values.dtype}, and only numbers can be compared.")
        return comparable(values.cast(pl.Float64)).is_between(self.least, self.most).fill_null(False)


def filters_of(least: Bounds | None, most: Bounds | None) -> list[Filter]:
    """The filters that the arguments `min` and `max` ask for."""
    for side, bounds in [("min", least), ("max", most)]:
        if not isinstance(bounds, Mapping | None):
            raise InputError(f"{side} must map columns or measures to numbers, as in {{'lift': 2}}; got {bounds!r}.")
    return [
        *(Filter(name, least=_bound("min", name, value)) for name, value in (least or {}).items()),
        *(Filter(name, most=_bound("max", name, value)) for name, value in (most or {}).items()),
    ]


def passing(patterns: pl.DataFrame, filters: Sequence[Filter]) -> pl.DataFrame:
    """The patterns that pass every filter."""
    for one in filters:
        patterns = patterns.filter(one.passes(patterns))
    return patterns


def _bound(side: str, name: str, value: object) -> float:
    if not isinstance(value, Real) or math.isnan(value):
        raise InputError(f"The {side} of {name} must be a number; got {value!r}.")
    if name in ("support", "confidence") and (share := float(value)) > 1:
        raise InputError(
            f"{name} is a fraction, so its {side} cannot be {share:g}. For {share:g}% give {share / 100:g}."
        )
    return float(value)

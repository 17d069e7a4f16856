"""Numbers as integers of one decimal unit. Sums of those are exact in any order, and 0.3 − 0.1 is 0.2."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import polars as pl

from basketry import _core
from basketry.control import Control

# A double holds any 15 digits. Rounding to those removes the error of arithmetic such as 6 * 2.55.
_DIGITS = 15
_SUM_DIGITS = 18


@dataclass(frozen=True)
class Unit:
    """10 to the power of −`places`. Integers keep their own unit, and have no places."""

    places: int | None = None

    @classmethod
    def for_numbers(cls, numbers: pl.Series, largest_sum: float = 0) -> Self:
        """The finest unit in which all these finite `numbers` are exact, and `largest_sum` fits in 64 bits."""
        if numbers.dtype.is_integer():
            return cls()
        largest = max(abs(float(one or 0)) for one in (numbers.min(), numbers.max())) or 1  # type: ignore[arg-type]
        digits = [math.floor(math.log10(one)) + 1 for one in (largest, max(largest, largest_sum))]
        return cls(min(_DIGITS - digits[0], _SUM_DIGITS - digits[1], 300))

    def encode(self, numbers: pl.Series) -> pl.Series:
        """The Int64 number of units in each number."""
        if self.places is None:
            return numbers.cast(pl.Int64)
        if numbers.has_nulls():
            return self.encode(numbers.fill_null(0.0)).set(numbers.is_null(), None)
        return _core.rounded_products(numbers, 10.0**self.places, Control.current())

    def exactly(self, number: float) -> Fraction:
        """The units in one number, based on its decimal representation."""
        return Fraction(str(number)) * Fraction(10) ** (self.places or 0)

    def decode(self, units: pl.Series, control: Control) -> pl.Series:
        """The numbers that these Int64 `units` stand for."""
        if self.places is None:
            return units
        if not 0 <= self.places <= _SUM_DIGITS:
            return units * 10.0**-self.places
        return _core.quotients(units, _core.repeated(10**self.places, len(units), control), control)

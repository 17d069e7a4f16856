"""The rules that discovery could find, and the critical values that allow for them all (Webb 2008).

Nothing here depends on which items occur together. If it did, the guarantee would be lost.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import polars as pl

from basketry.plugin import engine

Negative = bool | Literal["only"]


@dataclass(frozen=True)
class Hypotheses:
    """Every rule with up to `longest` of the ids `left` as its antecedent, and one of `right` as its consequent."""

    left: pl.Series
    right: pl.Series
    longest: int
    negative: Negative

    @cached_property
    def counts(self) -> list[int]:
        """The number of rules with 1, 2, … antecedent items. With negative rules, both signs count."""
        left, both = len(self.left), int(self.right.is_in(self.left.implode()).sum())
        signs = 2 if self.negative else 1
        return [
            signs * (both * math.comb(left - 1, size) + (len(self.right) - both) * math.comb(left, size))
            for size in range(1, min(self.longest, left, engine.LONGEST_DISCOVERY) + 1)
        ]

    @property
    def log_corrections(self) -> list[float]:
        """By antecedent size, the logarithm of what α is divided by: each size gets an equal share of it."""
        return [math.log(max(count, 1) * self.longest) for count in self.counts]

    @property
    def present(self) -> pl.Series:
        """The ids y of the rules X → y."""
        return self.right.clear() if self.negative == "only" else self.right

    @property
    def absent(self) -> pl.Series:
        """Those of the rules X → not y."""
        return self.right if self.negative else self.right.clear()

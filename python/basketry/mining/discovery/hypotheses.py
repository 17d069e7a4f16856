"""The search space of discovery, and the critical values that correct for its size (Webb 2008).

Nothing here depends on which items occur together. If it did, the guarantee would be lost.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import polars as pl

from basketry.plugin import engine
from basketry.plugin.taxonomy import Taxonomy

Negative = bool | Literal["only"]


@dataclass(frozen=True)
class Hypotheses:
    """Every rule with up to `longest` of the ids `left` as its antecedent, and one of `right` as its consequent.

    With `pairs_only`, longer antecedents are not searched for. They keep their share of α, so the same pairs pass.
    """

    left: pl.Series
    right: pl.Series
    longest: int
    negative: Negative
    taxonomy: Taxonomy | None = None
    pairs_only: bool = False

    @cached_property
    def counts(self) -> list[int]:
        """The number of rules with 1, 2, … antecedent items. With negative rules, both signs count."""
        signs, choices = 2 if self.negative else 1, self._choices().value_counts().rows()
        longest = min(1 if self.pairs_only else self.longest, len(self.left), engine.LONGEST_DISCOVERY)
        return [
            signs * sum(targets * math.comb(items, size) for items, targets in choices)
            for size in range(1, longest + 1)
        ]

    def _choices(self) -> pl.Series:
        """For each consequent, the number of items allowed in its antecedent, including its own groups."""
        is_left = self.right.is_in(self.left.implode()).cast(pl.Int64)
        if self.taxonomy is None or (categories := self.taxonomy.categories) is None:
            return (len(self.left) - is_left).alias("items")
        sizes = categories.gather(self.left).alias("category").value_counts()
        alike = categories.gather(self.right).replace_strict(
            sizes["category"], sizes["count"], default=0, return_dtype=pl.Int64
        )
        return (len(self.left) - alike if self.taxonomy.is_across else alike - is_left).alias("items")

    @property
    def log_corrections(self) -> list[float]:
        """The log of the divisor of α for each antecedent size. Each size gets an equal share of α."""
        return [math.log(max(count, 1) * self.longest) for count in self.counts]

    @property
    def present(self) -> pl.Series:
        """The ids y of the rules X → y."""
        return self.right.clear() if self.negative == "only" else self.right

    @property
    def absent(self) -> pl.Series:
        """The ids y of the rules X → not y."""
        return self.right if self.negative else self.right.clear()

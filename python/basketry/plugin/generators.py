"""The contract of a rule generator."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol

import polars as pl

from basketry.control import Control
from basketry.plugin.component import Algorithm, Decorator
from basketry.plugin.miners import ItemsetQuery, Miner, at_most, holds_all, holds_only, those_set
from basketry.plugin.taxonomy import Taxonomy


@dataclass(frozen=True)
class RuleQuery:
    """What a rule generator is asked for. Items are ids.

    Attributes:
        min_count: The minimum count of a whole rule.
        min_confidence: The minimum `count / antecedent_count`.
        max_antecedent_size: The maximum number of items in the antecedent, or None for no limit.
        max_consequent_size: The maximum number of items in the consequent, or None for no limit.
        antecedent: The items allowed in the antecedent, or None for all.
        consequent: The items allowed in the consequent, or None for all.
        contains: Items that every rule must contain, on either side.
        negatable: The items allowed as y in a rule X → not y, or None if negative rules are not wanted.
        options: The generator's own options, validated.
        taxonomy: A hint of which items may be in one rule, and on which sides. The host enforces it regardless.
        as_labels: Whether to return items instead of ids. Set only for a generator that declares `writes_labels`, and
            never with `negatable` or `taxonomy`.
    """

    min_count: int
    min_confidence: float = 0.0
    max_antecedent_size: int | None = None
    max_consequent_size: int | None = None
    antecedent: tuple[int, ...] | None = None
    consequent: tuple[int, ...] | None = None
    contains: tuple[int, ...] = ()
    negatable: tuple[int, ...] | None = None
    options: Any = None
    taxonomy: Taxonomy | None = None
    as_labels: bool = field(default=False, kw_only=True)

    def itemsets(self) -> ItemsetQuery:
        """Return the query for the itemsets that these rules can be split from."""
        left, right = self.antecedent, self.consequent
        sizes = (self.max_antecedent_size, self.max_consequent_size)
        return ItemsetQuery(
            min_count=self.min_count,
            max_size=None if sizes[0] is None or sizes[1] is None else sizes[0] + sizes[1],
            contains=self.contains,
            within=None if left is None or right is None else tuple(sorted({*left, *right})),
            any_of=min((side for side in (right, left) if side is not None), key=len, default=None),
            taxonomy=self.taxonomy,
        )

    def tests(self) -> dict[str, pl.Expr]:
        """Return a filter for each constraint that is set, over the two sides, `count` and `confidence`."""
        antecedent, consequent = pl.col("antecedent"), pl.col("consequent")
        tests = {
            "min_count": pl.col("count") >= self.min_count,
            "min_confidence": pl.col("confidence") >= self.min_confidence,
            "max_antecedent_size": at_most(antecedent, self.max_antecedent_size),
            "max_consequent_size": at_most(consequent, self.max_consequent_size),
            "antecedent": holds_only(antecedent, self.antecedent),
            "consequent": holds_only(consequent, self.consequent),
            "contains": holds_all(pl.concat_list(antecedent, consequent), self.contains),
        }
        return those_set(tests)


class Mine(Protocol):
    """How a rule generator gets itemsets."""

    @property
    def miner(self) -> Miner:
        """The miner that the caller chose."""

    def __call__(self, query: ItemsetQuery, miner: str | Miner | None = None) -> pl.DataFrame:
        """Mine `itemset` (ids) and `count` in canonical order, with the caller's miner unless another is named."""


GeneratorFunction = Callable[[Any, RuleQuery, Control, Mine], pl.DataFrame]


@dataclass(frozen=True, kw_only=True)
class RuleGenerator(Algorithm):
    """An algorithm that generates rules.

    Its function takes the data, a `RuleQuery`, the run's `Control` and a `Mine`. It returns a frame
    of `antecedent` and `consequent` (lists of ids), `count`, `antecedent_count` and
    `consequent_count`. The canonical order is by descending confidence, then as for the rules'
    itemsets, then by the size and the ids of the consequent.

    A generator that `applies` `negatable` also returns a Boolean `negated`; in a negated row every count
    describes X → not y. Any further columns are kept in the result.

    Attributes:
        writes_labels: Whether it honours `as_labels`, which avoids copying an `ordered` result.
    """

    role: ClassVar[str] = "rule generator"
    constraints: ClassVar[tuple[str, ...]] = (
        "min_count",
        "min_confidence",
        "max_antecedent_size",
        "max_consequent_size",
        "antecedent",
        "consequent",
        "contains",
        "negatable",
    )
    function: GeneratorFunction
    writes_labels: bool = False


rule_generator = Decorator(RuleGenerator)

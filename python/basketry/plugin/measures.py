"""The contract of an interestingness measure."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, Self, TypedDict, Unpack, overload

import polars as pl

from basketry.control import Control
from basketry.data import Counter
from basketry.errors import InputError, did_you_mean
from basketry.plugin.component import Component

PatternKind = Literal["rules", "itemsets"]


class Contingency:
    """The 2×2 table of a rule X → Y, as Float64 expressions.

    Attributes:
        f11: The transactions with both sides.
        f10: Those with X only.
        f01: Those with Y only.
        f00: Those with neither.
        x: Those with X.
        y: Those with Y.
        n: All of them.
        delta: f11·f00 − f10·f01, computed in 128-bit integers, so 0 exactly at independence.
    """

    f11, f10, f01, f00 = pl.col("f11"), pl.col("f10"), pl.col("f01"), pl.col("f00")
    x, y, n, delta = pl.col("x"), pl.col("y"), pl.col("n"), pl.col("delta")


class ItemsetCounts:
    """The counts of an itemset, as Float64 expressions.

    Attributes:
        count: The transactions with the whole itemset.
        n: All the transactions.
        item_supports: A list with the support of each of its items.
    """

    count, n, item_supports = pl.col("count"), pl.col("n"), pl.col("item_supports")


@dataclass(frozen=True)
class Patterns:
    """A whole table of patterns and their data, for a measure that must count other itemsets.

    Attributes:
        frame: The columns of a result, with ids in place of items.
        source: The data.
        control: The run's limits.
    """

    frame: pl.DataFrame
    source: Counter
    control: Control


MeasureFunction = Callable[..., pl.Expr | pl.Series]


@dataclass(frozen=True, kw_only=True)
class Measure(Component):
    """A number for each rule or itemset.

    Its function takes a `Contingency` (or, if it is `of` itemsets, an `ItemsetCounts`) and returns a
    Polars expression. If it `needs_data` it takes `Patterns` and returns a series. A struct becomes
    a column for each field, named `measure_field`. Further keyword arguments are its parameters.

    Attributes:
        of: What it measures. Names are per kind: there is a `lift` of each.
        needs_data: Whether it counts other itemsets.
        formula: For the reference, in the notation of `Contingency`.
        range: The least and the greatest value, as text such as `"[0, 1]"`.
        independence: Its value when the sides are independent, if that is a constant.
        direction: Whether `"higher"` or `"lower"` values mark the more interesting patterns.
        source: Who proposed it.
        parameters: The values that `with_parameters` set.
    """

    role: ClassVar[str] = "measure"
    function: MeasureFunction
    of: PatternKind = "rules"
    needs_data: bool = False
    formula: str | None = None
    range: str | None = None
    independence: float | None = None
    direction: Literal["higher", "lower"] = "higher"
    source: str | None = None
    parameters: Mapping[str, object] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.of not in ("rules", "itemsets") or self.direction not in ("higher", "lower"):
            raise self.breach("must be of 'rules' or 'itemsets', in the direction 'higher' or 'lower'")

    def __call__(self, counts: Contingency | ItemsetCounts | Patterns) -> Any:
        """The measure's expression, so that one measure can be built from another."""
        return self.function(counts, **self.parameters)

    def with_parameters(self, **parameters: object) -> Self:
        """The same measure with some of its parameters set."""
        known = list(inspect.signature(self.function).parameters)[1:]
        for name in parameters.keys() - known:
            raise InputError(f"The measure {self.name!r} has no parameter {name!r}.{did_you_mean(name, known)}")
        return replace(self, parameters={**self.parameters, **parameters})


class _Declaration(TypedDict, total=False):
    name: str
    description: str
    of: PatternKind
    needs_data: bool
    formula: str
    range: str
    independence: float
    direction: Literal["higher", "lower"]
    source: str


@overload
def measure(function: MeasureFunction, /) -> Measure: ...
@overload
def measure(**declared: Unpack[_Declaration]) -> Callable[[MeasureFunction], Measure]: ...
def measure(
    function: MeasureFunction | None = None, /, **declared: Unpack[_Declaration]
) -> Measure | Callable[[MeasureFunction], Measure]:
    """Make a `Measure` of a function. This registers nothing: pass the result where a name would go.

    >>> @measure
    ... def excess(t: Contingency) -> pl.Expr:
    ...     '''Transactions with both sides, beyond what chance would give.'''
    ...     return t.f11 - t.x * t.y / t.n
    >>> excess.name
    'excess'
    """
    return (
        Measure(function=function, **declared) if function else lambda function: Measure(function=function, **declared)
    )

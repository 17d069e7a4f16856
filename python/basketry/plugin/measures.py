"""The contract of an interestingness measure."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import polars as pl

from basketry.control import Control
from basketry.data import Counter
from basketry.errors import InputError, did_you_mean
from basketry.plugin.component import Decorator, FunctionComponent, singular
from basketry.plugin.schema import DESIGN_EFFECTS

# The peak for each table: its cells and margins as integers, as 128-bit integers and as floats.
_TABLE_BYTES = 280


@dataclass(frozen=True, eq=False)
class _Batch:
    """What a measure's function is given. It remembers the measures computed on it, so that others can share them."""

    _values: dict[object, Any] = field(default_factory=dict, init=False, repr=False)

    def value_of(self, function: "MeasureFunction") -> Any:
        """Call a measure's function on this batch, or return what it gave before."""
        # By identity, since a callable object need not be hashable. The entry keeps the function alive.
        if id(function) not in self._values:
            self._values[id(function)] = (function, function(self))
        return self._values[id(function)][1]


@dataclass(frozen=True, eq=False)
class Contingency(_Batch):
    """The 2×2 tables of a batch of rules X → Y.

    Most measures are formulas in the Float64 expressions `f11` to `delta`. One that is not computes a
    series from `cells`, and passes `control` to what it calls: `engine.fisher_log_p(t.cells, t.control)`.

    Attributes:
        f11: The number of transactions with both sides.
        f10: The number of transactions with X only.
        f01: The number of transactions with Y only.
        f00: The number of transactions with neither side.
        x: The number of transactions with X.
        y: The number of transactions with Y.
        not_x: The number of transactions without X.
        not_y: The number of transactions without Y.
        n: The total number of transactions.
        delta: f11·f00 − f10·f01, computed in 128-bit integers, so exactly 0 at independence.
        design_effect: For a measure that is `clustered`, by how much repeat customers inflate the variance of the
            association. It is 1 if the data has no customers, or is not given.
        confidence_design_effect: The same for the variance of the confidence.
        cells: f11, f10, f01 and f00 as Int64 series, with a value for each rule.
        control: The run's limits.
        effects: The columns of those design effects that are known.
    """

    cells: tuple[pl.Series, pl.Series, pl.Series, pl.Series]
    control: Control
    effects: Sequence[pl.Series] = ()

    f11, f10, f01, f00 = pl.col("f11"), pl.col("f10"), pl.col("f01"), pl.col("f00")
    x, y, not_x, not_y = pl.col("x"), pl.col("y"), pl.col("not_x"), pl.col("not_y")
    n, delta = pl.col("n"), pl.col("delta")
    design_effect, confidence_design_effect = pl.col("design_effect"), pl.col("confidence_design_effect")

    @classmethod
    def from_counts(cls, count: pl.Series, x: pl.Series, y: pl.Series, n: pl.Series, control: Control) -> Self:
        """Build the tables from the counts of both sides, of X, of Y and of all transactions."""
        count, x, y, n = (column.cast(pl.Int64) for column in (count, x, y, n))
        return cls((count, x - count, y - count, (n - x) - (y - count)), control)

    @cached_property
    def frame(self) -> pl.DataFrame:
        """The columns that the expressions refer to."""
        # Built from series: Polars would divide by a constant column through its inexact reciprocal.
        f11, f10, f01, f00 = self.cells
        self.control.require(_TABLE_BYTES * len(f11))
        wide = [cell.cast(pl.Int128) for cell in self.cells]
        columns = {"f11": f11, "f10": f10, "f01": f01, "f00": f00}
        columns |= {"x": f11 + f10, "y": f11 + f01, "not_x": f01 + f00, "not_y": f10 + f00}
        columns |= {"n": columns["x"] + columns["not_x"], "delta": wide[0] * wide[3] - wide[1] * wide[2]}
        # The margins of a sequential rule can make this cell negative; anything computed from it is then undefined.
        columns["f00"] = f00.cast(pl.Float64).set((f00 < 0).fill_null(False), math.nan)
        columns |= dict.fromkeys(DESIGN_EFFECTS, pl.ones(len(f11), eager=True))
        columns |= {effect.name: effect for effect in self.effects}
        return pl.DataFrame({name: column.cast(pl.Float64) for name, column in columns.items()})

    def evaluate(self, expression: pl.Expr) -> pl.Series:
        """Evaluate an expression for each table."""
        return _evaluate(self.frame, expression)


@dataclass(frozen=True, eq=False)
class Expectation(_Batch):
    """The observed and expected counts of a batch of rules among similar transactions, as Float64 expressions.

    Attributes:
        count: The number of transactions with both sides.
        expected: The expected count if the sides were independent within each stratum.
        excess: `count` minus `expected`. Unless baskets are compared by size, it is exactly the same for a rule and
            its mirror image.
        n: The total number of transactions.
        value: For a measure that `needs_value`, the mean value of the consequent in the transactions that have it,
            or in those that have both sides if that is smaller.
        frame: The columns that these expressions refer to.
    """

    frame: pl.DataFrame

    count, expected, excess, n = pl.col("count"), pl.col("expected"), pl.col("excess"), pl.col("n")
    value = pl.col("value")

    @classmethod
    def from_columns(
        cls, count: pl.Series, expected: pl.Series, excess: pl.Series, n: pl.Series, value: pl.Series | None = None
    ) -> Self:
        """Build a batch from these columns."""
        columns = {"count": count, "expected": expected, "excess": excess, "n": n, "value": value}
        return cls(pl.DataFrame({name: one.cast(pl.Float64) for name, one in columns.items() if one is not None}))

    def evaluate(self, expression: pl.Expr) -> pl.Series:
        """Evaluate an expression for each rule."""
        return _evaluate(self.frame, expression)


@dataclass(frozen=True, eq=False)
class ItemsetCounts(_Batch):
    """The counts of a batch of itemsets, as Float64 expressions.

    Attributes:
        count: The number of transactions with the whole itemset.
        n: The total number of transactions.
        item_supports: A list with the support of each of its items.
        frame: The columns that these expressions refer to.
    """

    frame: pl.DataFrame

    count, n, item_supports = pl.col("count"), pl.col("n"), pl.col("item_supports")

    def evaluate(self, expression: pl.Expr) -> pl.Series:
        """Evaluate an expression for each itemset."""
        return _evaluate(self.frame, expression)


@dataclass(frozen=True, eq=False)
class Patterns(_Batch):
    """A whole table of patterns and their data, for a measure that must count other itemsets.

    Attributes:
        frame: The columns of a result, with ids instead of items.
        source: The data.
        control: The run's limits.
    """

    frame: pl.DataFrame
    source: Counter
    control: Control

    def evaluate(self, expression: pl.Expr) -> pl.Series:
        """Evaluate an expression over the columns of `frame`, for each pattern."""
        return _evaluate(self.frame, expression)


@dataclass(frozen=True, eq=False)
class ResultRows(_Batch):
    """The rows of a result that is neither rules nor itemsets. A measure names their columns with `pl.col`.

    Attributes:
        frame: The result.
    """

    frame: pl.DataFrame

    def evaluate(self, expression: pl.Expr) -> pl.Series:
        """Evaluate an expression for each row."""
        return _evaluate(self.frame, expression)


def _evaluate(frame: pl.DataFrame, expression: pl.Expr) -> pl.Series:
    # Use `with_columns` rather than `select`, so that a constant is repeated for each row.
    return frame.with_columns(expression.alias(" "))[" "]


Batch = Contingency | Expectation | ItemsetCounts | Patterns | ResultRows
MeasureFunction = Callable[..., pl.Expr | pl.Series]


@dataclass(frozen=True, kw_only=True)
class Measure(FunctionComponent):
    """A number for each rule, itemset or other pattern.

    Its function takes a `Contingency` (or, if it is `of` itemsets, an `ItemsetCounts`) and returns a
    Polars expression, or a series with a value for each pattern. If it is `adjusted` it takes an
    `Expectation`, and if it `needs_data` it takes `Patterns`. One of any other kind takes `ResultRows`.
    A struct becomes a column for each field, named `measure_field`. Further keyword arguments are its
    parameters.

    Attributes:
        of: The kind of result that it measures. Names are per kind: there is a `lift` of each.
        needs_data: Whether it counts other itemsets.
        needs_value: Whether the data must have a `value`.
        adjusted: Whether it compares a rule's count with the count expected among similar transactions. This needs the
            data.
        clustered: Whether it is a test or an interval that uses `design_effect`, to allow for repeat customers.
        monotone: Whether it rises with a rule's hits and falls with its misses (or, if it is `adjusted`, with its
            expected count), so that it can prune discovery. By default this is detected by testing on random tables.
        ranked_by: A measure that ranks rules in the same order but with fewer ties, such as its logarithm.
        formula: The formula shown in the reference, in the notation of `Contingency`.
        range: The minimum and maximum value, as a string such as `"[0, 1]"`.
        independence: Its value when the sides are independent, if that is a constant.
        direction: Whether `"higher"` or `"lower"` values mark the more interesting patterns.
        source: Who proposed it.
        parameters: The values that `with_parameters` set.

    >>> @measure
    ... def excess(t: Contingency) -> pl.Expr:
    ...     '''Transactions with both sides, beyond what chance would give.'''
    ...     return t.f11 - t.x * t.y / t.n
    >>> excess.name
    'excess'
    """

    role: ClassVar[str] = "measure"
    function: MeasureFunction
    of: str = "rules"
    needs_data: bool = False
    needs_value: bool = False
    adjusted: bool = False
    clustered: bool = False
    monotone: bool | None = None
    ranked_by: "Measure | None" = None
    formula: str | None = None
    range: str | None = None
    independence: float | None = None
    direction: Literal["higher", "lower"] = "higher"
    source: str | None = None
    parameters: Mapping[str, object] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.of, str) or not self.of or self.direction not in ("higher", "lower"):
            raise self.breach("must be of a kind such as 'rules' or 'itemsets', in the direction 'higher' or 'lower'")
        if self.adjusted and self.of != "rules":
            raise self.breach("is adjusted, and so must be of 'rules'")
        object.__setattr__(self, "needs_data", self.needs_data or self.adjusted or self.needs_value)

    @property
    def kind(self) -> str:
        """`rule measure`, `itemset measure`, and so on."""
        return f"{singular(self.of)} measure"

    @property
    def of_counts(self) -> bool:
        """Whether it is a rule measure that needs only the rules' own observed and expected counts."""
        return self.of == "rules" and (self.adjusted or not self.needs_data)

    def __call__(self, batch: Batch) -> Any:
        """Call the function, so that one measure can be built from another. The result is cached for each batch."""
        return self.function(batch, **self.parameters) if self.parameters else batch.value_of(self.function)

    def columns(self, batch: Batch) -> list[pl.Series]:
        """Compute the measure's column for `batch`, or one column per field if it is a struct."""
        with self.blamed():
            value = self(batch)
            if isinstance(value, pl.Expr):
                value = batch.evaluate(value)
        if not isinstance(value, pl.Series) or len(value) != batch.frame.height:
            raise self.breach("must return a Polars expression, or a series with a value for each pattern")
        if isinstance(value.dtype, pl.Struct):
            return [part.alias(f"{self.name}_{part.name}") for part in value.struct.unnest()]
        return [value.alias(self.name)]

    @property
    def parameter_names(self) -> list[str]:
        """What `with_parameters` can set."""
        return list(inspect.signature(self.function).parameters)[1:]

    def with_parameters(self, **parameters: object) -> Self:
        """Return a copy of the measure with some of its parameters set."""
        known = self.parameter_names
        if unknown := [name for name in parameters if name not in known]:
            suggestion = did_you_mean(unknown[0], known)
            raise InputError(f"The measure {self.name!r} has no parameter {unknown[0]!r}.{suggestion}")
        return replace(self, parameters={**self.parameters, **parameters})


measure = Decorator(Measure)

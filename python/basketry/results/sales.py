"""What the consequent of a rule is worth in a transaction, such that no single order can inflate it."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data import Counter, require_in_memory
from basketry.plugin import engine

# A sale is an outlier if it is more than all the others together, and more than this many times their mean.
_OUTLIER_RATIO = 100
_SUM, _COUNT, _LARGEST = pl.col("sum"), pl.col("count"), pl.col("largest")
_MEAN = (_SUM / _COUNT).fill_nan(0.0)


@dataclass(frozen=True)
class RuleSales:
    """The `sum`, the `count` and the `largest` of each consequent's values: `overall`, and `beside` its antecedent."""

    overall: pl.DataFrame
    beside: pl.DataFrame

    @classmethod
    def of(cls, source: Counter, ids: pl.DataFrame, control: Control) -> Self:
        """The sales of the rules with these `ids`."""
        consequents = ids["consequent"]
        distinct, both = consequents.unique(), engine.unite([ids["antecedent"], consequents], control)
        sales = _sales(source, pl.concat([distinct, consequents]), pl.concat([distinct, both]), control)
        by_consequent = sales.head(len(distinct)).with_columns(distinct)
        overall = consequents.to_frame().join(by_consequent, on="consequent", maintain_order="left").drop("consequent")
        return cls(overall, sales.slice(len(distinct)))

    def joined(self, other: Self) -> Self:
        """The sales of the same rules in two sets of transactions together."""
        return type(self)(_added(self.overall, other.overall), _added(self.beside, other.beside))

    def value(self) -> pl.Series:
        """The mean overall, or the mean beside the antecedent without any outlier, whichever is smaller."""
        others = _SUM - _LARGEST
        mean_of_others = others / (_COUNT - 1)
        has_outlier = (others > 0) & (pl.max_horizontal(others, _OUTLIER_RATIO * mean_of_others) < _LARGEST)
        beside = pl.when(has_outlier).then(mean_of_others).when(_COUNT > 0).then(_MEAN)
        return self.beside.select(value=pl.min_horizontal(beside, self.overall.select(_MEAN).to_series())).to_series()


def mean_values(source: Counter, itemsets: pl.Series, control: Control) -> pl.Series:
    """What each list of ids is worth on average in a transaction that has it; 0 if none does."""
    return _sales(source, itemsets, itemsets, control).select(_MEAN).to_series()


def _sales(source: Counter, parts: pl.Series, wholes: pl.Series, control: Control) -> pl.DataFrame:
    tx = require_in_memory(source, "A value")
    columns = _core.sales(tx.native, tx.flat_values("A value").cast(pl.Float64), parts, wholes, control)
    return pl.DataFrame(columns, schema=["sum", "count", "largest"])


def _added(one: pl.DataFrame, other: pl.DataFrame) -> pl.DataFrame:
    return one.select(_SUM + other["sum"], _COUNT + other["count"], pl.max_horizontal(_LARGEST, other["largest"]))

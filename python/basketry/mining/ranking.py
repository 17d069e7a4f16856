"""How discovery orders and filters its rules by any measure.

The search asks for the scores of many rules at a time, so a plugin's measure steers it as a built-in
does. A measure that needs the data, or the other rules, can be applied only to the search's result.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from basketry.control import Control
from basketry.errors import InputError
from basketry.mining.filters import Filter
from basketry.mining.located import TABLE_COLUMNS
from basketry.mining.measuring import tables_of
from basketry.mining.monotony import is_monotone, is_pointwise
from basketry.plugin import engine
from basketry.plugin.measures import Expectation, Measure


@dataclass(frozen=True)
class Ranking:
    """A measure to rank by and some filters, on data of `total` transactions. `measures` give the filters' columns."""

    measure: Measure
    filters: Sequence[Filter]
    measures: Sequence[Measure]
    total: int
    control: Control

    @property
    def key(self) -> Measure:
        """The measure whose values are compared."""
        return self.measure.ranked_by or self.measure

    @cached_property
    def is_in_search(self) -> bool:
        """Whether the search can rank its rules as it finds them."""
        return self._suits_search(self.key)

    @cached_property
    def falls_with(self) -> engine.Cost | None:
        """If the measure is monotone, and so prunes the search: what it falls with."""
        if not self.is_in_search or not is_monotone(self.key, self.total):
            return None
        return "expected" if self.key.adjusted else "misses"

    @cached_property
    def early_filters(self) -> list[Filter]:
        """The filters that the search applies."""

        def is_early(one: Filter) -> bool:
            measure = one.measure(self.measures, "rules")
            return one.column in TABLE_COLUMNS or (measure is not None and self._suits_search(measure))

        return list(filter(is_early, self.filters))

    def _suits_search(self, measure: Measure) -> bool:
        return measure.of_counts and is_pointwise(measure, self.total)

    def scores(self, counts: pl.DataFrame, filtered: bool) -> pl.Series:
        """As `engine.discover` asks. An undefined value ranks last."""
        values = self._merit(self.measured(counts, [self.key])) if self.is_in_search else counts["count"] * 0.0
        if not filtered:
            return values
        values = values.fill_nan(-math.inf)
        for one in self.early_filters:
            measure = one.measure(self.measures, "rules")
            columns = counts if measure is None else self.measured(counts, [measure])
            values = values.set(~one.passes(columns), math.nan)
        return values

    def measured(self, counts: pl.DataFrame, measures: Sequence[Measure]) -> pl.DataFrame:
        """The columns of `measures`, which are `of_counts`, for rules as the search counts them."""
        expectation = Expectation.from_columns(counts["count"], counts["expected"], counts["excess"], counts["total"])
        tables = tables_of(counts, self.control)
        return pl.DataFrame(
            [column for one in measures for column in one.columns(expectation if one.adjusted else tables)]
        )

    def _merit(self, measured: pl.DataFrame) -> pl.Series:
        """The key's values, of which higher ones are better, and NaN where there is none."""
        name = self.key.name
        if name not in measured.columns or not measured.schema[name].is_numeric():
            raise InputError(f"rank_by needs a measure that gives one number for each rule, which {name!r} does not.")
        values = measured[name].cast(pl.Float64).fill_null(math.nan)
        return values if self.key.direction == "higher" else -values

    def ordered(self, found: pl.DataFrame, measured: pl.DataFrame, *, distinct: bool) -> pl.DataFrame:
        """All the accepted rules, as ids, in the order that the search would give. `measured` has their key."""
        rules = found.with_columns(
            merit=self._merit(measured).fill_nan(-math.inf),
            confidence=engine.confidences(found, self.control),
            items=engine.unite([found["antecedent"], found["consequent"]], self.control),
        )
        merit, antecedent = -pl.col("merit"), pl.col("antecedent")
        ties: list[pl.Expr | str] = [-pl.col("count"), antecedent.list.len(), antecedent, "consequent", "negated"]
        if distinct:
            rules = rules.sort(merit, -pl.col("confidence"), *ties).unique(["items", "negated"], keep="first")
        return rules.sort(merit, *ties).select(found.columns)

    def check(self) -> None:
        """Raise `InputError`, before any search, if the measure cannot rank rules."""
        if self.is_in_search:
            self.scores(engine.NO_COUNTS, True)

"""How discovery orders and filters its rules by any measure.

The search scores rules in batches, so a plugin's measure can guide it just like a built-in one. A measure that needs
the data or the other rules can only be applied after the search. One that needs a rule's own rows, for their value or
their customers, is scored in the search at its best case, and exactly afterwards.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from basketry.control import Control
from basketry.errors import InputError
from basketry.hints import Name
from basketry.plugin import engine
from basketry.plugin.measures import Expectation, Measure
from basketry.plugin.monotony import has_best_case, is_monotone, is_pointwise
from basketry.plugin.ordering import best_first, by_evidence
from basketry.plugin.schema import TABLE_COLUMNS
from basketry.results.filters import Filter
from basketry.results.measuring import measure_giving, tables_of


@dataclass(frozen=True)
class Ranking:
    """A ranking measure and filters for data with `total` transactions. `measures` compute the filters' columns."""

    measure: Measure
    filters: Sequence[Filter]
    measures: Sequence[Measure]
    total: int
    control: Control
    scale: float = 1.0
    """The size of the data that the filters apply to, divided by the size of the data being searched."""
    has_customers: bool = False

    @property
    def key(self) -> Measure:
        """The measure whose values are compared."""
        return self.measure.ranked_by or self.measure

    @cached_property
    def is_in_search(self) -> bool:
        """Whether the search can rank its rules as it finds them."""
        return self._suits_search(self.key) and (not self.needs_rows(self.key) or has_best_case(self.key, self.total))

    @property
    def needs_values(self) -> bool:
        """Whether the ranking or a filter depends on the values of the lines."""
        filtered = (measure_giving(one.column, self.measures, "rules") for one in self.filters)
        return any(measure.needs_value for measure in (self.key, *filter(None, filtered)))

    def needs_rows(self, measure: Measure) -> bool:
        """Whether the measure depends on the value of a rule's own rows, or on their customers."""
        return measure.needs_value or (measure.clustered and self.has_customers)

    @cached_property
    def falls_with(self) -> engine.Cost | None:
        """The quantity that the measure decreases with, if it is monotone and can therefore prune the search."""
        if not self.is_in_search or not is_monotone(self.key, self.total):
            return None
        return "expected" if self.key.adjusted else "misses"

    @cached_property
    def early_filters(self) -> list[Filter]:
        """The filters that the search applies."""

        def is_early(one: Filter) -> bool:
            measure = measure_giving(one.column, self.measures, "rules")
            if one.column in TABLE_COLUMNS:
                return True
            return measure is not None and self._suits_search(measure) and not self.needs_rows(measure)

        return list(filter(is_early, self.filters))

    @property
    def late_filters(self) -> list[Filter]:
        """The filters that can be applied only to the search's result."""
        return [one for one in self.filters if one not in self.early_filters]

    def _suits_search(self, measure: Measure) -> bool:
        return measure.of_counts and is_pointwise(measure, self.total)

    def scores(self, counts: pl.DataFrame, filtered: bool, values: pl.Series | None = None) -> pl.Series:
        """The scoring callback for `engine.discover`. An undefined value ranks last."""
        scores = self.merit(self.measured(counts, [self.key], values)) if self.is_in_search else counts["count"] * 0.0
        if not filtered:
            return scores
        scores = scores.fill_nan(-math.inf)
        counts = counts if self.scale == 1 else _scaled(counts, self.scale)
        for one in self.early_filters:
            measure = measure_giving(one.column, self.measures, "rules")
            columns = counts if measure is None else self.measured(counts, [measure])
            scores = scores.set(~one.passes(columns), math.nan)
        return scores

    def measured(
        self, counts: pl.DataFrame, measures: Sequence[Measure], values: pl.Series | None = None
    ) -> pl.DataFrame:
        """Compute `measures`, which must be `of_counts`, from the counts that the search produces.

        A rule's value is its `value` column or else, by the id of its consequent, that in `values`.
        """
        value = counts.get_column("value", default=None) if values is None else values.gather(counts["item"])
        expectation = Expectation.from_columns(
            counts["count"], counts["expected"], counts["excess"], counts["total"], value
        )
        tables = tables_of(counts, self.control)
        return pl.DataFrame(
            [column for one in measures for column in one.columns(expectation if one.adjusted else tables)]
        )

    def merit(self, measured: pl.DataFrame) -> pl.Series:
        """The values of `key`, signed so that higher is better, with NaN where undefined."""
        name = self.key.name
        if name not in measured.columns or not measured.schema[name].is_numeric():
            raise InputError(
                "{} needs a measure that gives one number for each rule, which {!r} does not.", Name("rank_by"), name
            )
        values = measured[name].cast(pl.Float64).fill_null(math.nan)
        return values if self.key.direction == "higher" else -values

    def ordered(self, found: pl.DataFrame, measured: pl.DataFrame, *, distinct: bool) -> pl.DataFrame:
        """Sort the accepted rules (as ids) as the search would. `measured` contains their `key` column."""
        merit = self.merit(measured)
        rules = found.with_columns(
            merit=merit, items=engine.unite([found["antecedent"], found["consequent"]], self.control)
        )
        ties = [*by_evidence(), pl.col("antecedent"), pl.col("consequent"), pl.col("negated")]
        if distinct:
            most_confident = pl.lit(-engine.confidences(found, self.control))
            rules = best_first(rules, merit, most_confident, *ties).unique(["items", "negated"], keep="first")
        return best_first(rules, rules["merit"], *ties).select(found.columns)

    def check(self) -> None:
        """Raise `InputError`, before any search, if the measure cannot rank rules."""
        if self.is_in_search:
            self.scores(engine.NO_COUNTS, True, pl.Series(dtype=pl.Float64))


def _scaled(counts: pl.DataFrame, scale: float) -> pl.DataFrame:
    """The counts that the same rules would have in `scale` times as much data."""
    count, x, y, n = map(pl.col, TABLE_COLUMNS)
    f11, f10, f01, f00 = (
        (cell * scale).round().cast(pl.Int64) for cell in (count, x - count, y - count, n - x - y + count)
    )
    table = dict(zip(TABLE_COLUMNS, (f11, f11 + f10, f11 + f01, f11 + f10 + f01 + f00), strict=True))
    return counts.with_columns(pl.col("expected", "excess") * scale, **table)

"""The searches and tests behind one call of `discover_rules`. Rules are stored as ids throughout."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import polars as pl

from basketry.control import Control
from basketry.data import Transactions, require_in_memory
from basketry.data.adjustment import Adjustment
from basketry.data.holdout import Holdout
from basketry.data.partitioned import Partitioned
from basketry.data.sources import is_table
from basketry.mining.discovery.hypotheses import Hypotheses
from basketry.mining.discovery.parts import tested_in_parts
from basketry.mining.discovery.ranking import Ranking
from basketry.plugin import engine
from basketry.plugin.completion import complete_rules, with_labels
from basketry.plugin.measures import Measure
from basketry.plugin.schema import rule_ids
from basketry.plugin.taxonomy import Taxonomy
from basketry.results.counting import Matched, in_order
from basketry.results.evidence import holm
from basketry.results.filters import Filter
from basketry.results.measuring import measure_giving, measure_names, with_columns, with_measures
from basketry.results.nulls import flags_with_gaps, populations
from basketry.results.sales import RuleSales, mean_values
from basketry.results.stratified import design_of, has_customers, plain_design_effects

# With a holdout, test this many candidates per requested rule.
_CANDIDATES = 10
# The number of candidates to correct for when all rules are requested.
_USUAL_CANDIDATES = 1000
# A rule seen fewer times than this may not occur in the holdout at all.
_LEAST_SIGHTINGS = 5
# If a filter applied after the search leaves too few rules, search again for this many times as many.
_WIDENING = 8
# Larger than the rounding error of a logarithm, so that a rule exactly on an inclusive bound is found.
_ROUNDING = 1e-9


@dataclass(frozen=True, kw_only=True)
class Search:
    """The arguments of `discover_rules`, resolved.

    Attributes:
        known: The rules to leave out.
        per_item: How many of each antecedent's best rules to keep, if not all.
        holdout: The two sides of a `source` that is in parts.
    """

    source: Transactions | Partitioned
    holdout: Holdout | None
    adjustment: Adjustment
    hypotheses: Hypotheses
    ranking: Ranking
    alpha: float
    distinct: bool
    per_item: int | None
    min_count: int
    min_confidence: float
    contains: Sequence[int]
    known: pl.DataFrame
    taxonomy: Taxonomy | None
    control: Control

    def accepted(self, top_k: int | None) -> pl.DataFrame:
        """The best rules that pass the filters and are significant at the layered critical values, with p-values."""
        corrections = self.hypotheses.log_corrections

        def with_p_values(found: pl.DataFrame) -> pl.DataFrame:
            correction = pl.Series(corrections, dtype=pl.Float64).gather(found["antecedent"].list.len() - 1)
            log_p = found["log_p"]
            return found.with_columns(p_value=log_p.exp(), adjusted_p_value=(log_p + correction).exp().clip(0, 1))

        log_critical = [self._log_critical(correction) for correction in corrections]
        return self._best(top_k, log_critical, self.ranking.late_filters, with_p_values)

    def _log_critical(self, log_correction: float) -> float:
        """The log of α divided by the correction, or lower if a filter requires smaller p-values."""
        corrections = {"p_value": 0.0, "adjusted_p_value": log_correction}
        asked = (one for one in self.ranking.filters if one.column in corrections and 0 < one.most < 1)
        bounds = (math.log(one.most) - corrections[one.column] + _ROUNDING for one in asked)
        return min([math.log(self.alpha) - log_correction, *bounds])

    def confirmed(self, top_k: int | None, share: float, seed: int) -> tuple[pl.DataFrame, "Search"]:
        """The best rules from one part that Holm's method accepts on the holdout, and the search on that holdout."""
        rest, held_out = (replace(self, source=side) for side in self._sides(share, seed))
        candidates = rest._candidates(top_k and _CANDIDATES * top_k, (1 - share) / share)
        tested = in_order([(part.rows, held_out._tested(part)) for part in held_out._populations(candidates)])
        p = tested["log_p"].exp()
        survivors = tested.with_columns(p_value=p, adjusted_p_value=holm(p)).filter(
            pl.col("adjusted_p_value") <= self.alpha,
            pl.col("count") >= self.min_count,
            engine.confidences(tested, self.control) >= self.min_confidence,
        )
        return survivors.filter(held_out._passing(survivors, self.ranking.filters))[:top_k], held_out

    def _sides(self, share: float, seed: int) -> Sequence[Transactions | Partitioned]:
        if self.holdout is not None:
            return self.holdout.sample, self.holdout.held_out
        return require_in_memory(self.source, "A holdout").split_keeping_ids(share, seed, self.control)

    def _candidates(self, wanted: int | None, scale: float) -> pl.DataFrame:
        """The best rules that would pass in a similar sample that is `scale` times smaller.

        Counts and ln p grow in proportion to the data. Without this cutoff, flukes would fill a ranking by lift.
        """
        per_item = self.per_item and _CANDIDATES * self.per_item
        most = per_item * len(self.hypotheses.left) if per_item else wanted or _USUAL_CANDIDATES
        tests = max(min(most, sum(self.hypotheses.counts)), 1)
        log_critical = min(scale * math.log(self.alpha / tests), math.log(self.alpha))
        min_count = math.ceil(scale * max(self.min_count, _LEAST_SIGHTINGS))
        search = replace(self, per_item=per_item, min_count=min_count, ranking=replace(self.ranking, scale=1 / scale))
        # The p-values come from the holdout, so only filters on measures can select candidates.
        filters = [one for one in self.ranking.late_filters if self._measure_of(one) is not None]
        return search._best(wanted, [log_critical] * len(self.hypotheses.counts), filters, lambda found: found)

    def _tested(self, rules: Matched) -> pl.DataFrame:
        if self.holdout is not None:
            return tested_in_parts(self.holdout, self.adjustment, rules.ids, self.control)
        source = require_in_memory(rules.source, "A holdout")
        return engine.test_rules(source, self._design(source), rules.ids, self.control)

    def _best(
        self,
        top_k: int | None,
        log_critical: list[float],
        filters: Sequence[Filter],
        completed: Callable[[pl.DataFrame], pl.DataFrame],
    ) -> pl.DataFrame:
        """The best accepted rules that pass `filters`, which the search cannot apply, once they are `completed`.

        If the search knows only an upper bound on a rule's score, it goes on until enough rules beat the last's bound.
        """
        ranking = self.ranking
        is_bound = ranking.needs_rows(ranking.key)
        if ranking.is_in_search and not is_bound and not filters and not self.hypotheses.pairs_only:
            return completed(self._searched(top_k, log_critical, distinct=self.distinct))
        sought = top_k if ranking.is_in_search else None
        if sought is not None and is_bound:
            sought *= _WIDENING
        while True:
            found = completed(self._searched(sought, log_critical, distinct=False))
            measured, is_kept = self.measured(found, [ranking.key]), self._passing(found, filters)
            if is_cut := found.height == sought:
                # Rules that tie with the last may have been cut off, and one of those may be the better of a pair.
                last = ranking.merit(ranking.measured(found[-1], [ranking.key], self._mean_values)).fill_nan(-math.inf)
                is_kept &= ranking.merit(measured).fill_nan(-math.inf) > last[0]
            rules = ranking.ordered(found.filter(is_kept), measured.filter(is_kept), distinct=self.distinct)
            if not is_cut or rules.height >= (top_k or 0):
                return first_of_each(rules, self.per_item)[:top_k]
            sought = found.height * _WIDENING

    def _measure_of(self, one: Filter) -> Measure | None:
        return measure_giving(one.column, self.ranking.measures, "rules")

    def _passing(self, found: pl.DataFrame, filters: Sequence[Filter]) -> pl.Series:
        measures = {measure.name: measure for measure in map(self._measure_of, filters) if measure is not None}
        rules = self.measured(found, list(measures.values())).hstack(self.evidence(found))
        is_kept = pl.repeat(True, found.height, eager=True)
        for one in filters:
            is_kept &= one.passes(rules, measure_names())
        return is_kept

    def evidence(self, found: pl.DataFrame) -> list[pl.Series]:
        """The result columns that are not measures, where `found` has them."""
        x = pl.col("antecedent_count")
        together = found.select(seen_together=x - pl.col("count"), expected_together=x - pl.col("expected"))
        return [
            *(together if self.hypotheses.negative == "only" else ()),
            *([] if self.source.customer is None else [found["customers"]]),
            *(found[name] for name in ("p_value", "adjusted_p_value") if name in found.columns),
        ]

    def _searched(self, top_k: int | None, log_critical: list[float], *, distinct: bool) -> pl.DataFrame:
        query = engine.DiscoveryQuery(
            top_k=top_k,
            distinct=distinct,
            log_critical=log_critical,
            min_count=min(self.min_count, self.source.total + 1),
            min_confidence=self.min_confidence,
            antecedent=self.hypotheses.left,
            present=self.hypotheses.present,
            absent=self.hypotheses.absent,
            contains=self.contains,
            attributes=engine.attributes(self.source),
            known=tuple(self.known),
            values=self._mean_values,
        )
        source, ranking = require_in_memory(self.source, "A search"), self.ranking
        scores = partial(ranking.scores, values=self._mean_values)
        return engine.discover(source, self._design(source), query, scores, ranking.falls_with, self.control)

    @cached_property
    def _mean_values(self) -> pl.Series | None:
        """By id, the mean value of each item, if the ranking needs that."""
        if not self.ranking.key.needs_value:
            return None
        items = self.source.items["id"]
        return mean_values(self.source, engine.nest(items, pl.ones(len(items), pl.Int64, eager=True)), self.control)

    def _design(self, source: Transactions) -> engine.Design:
        return replace(design_with_nulls(source, self.adjustment, self.control), taxonomy=self.taxonomy)

    def measured(self, found: pl.DataFrame, measures: Sequence[Measure]) -> pl.DataFrame:
        """The rules with their labels, the standard columns and a column for each of `measures`."""
        labelled = with_labels(found.select(*rule_ids(negated=True)), self.source, self.control)
        rules = complete_rules(
            labelled if self.hypotheses.negative else labelled.drop("negated"), found["total"], self.control
        )
        counts = self._with_row_figures(found, [measure for measure in measures if measure.of_counts])
        for measure in measures:
            if measure.of_counts:
                rules = with_columns(rules, self.ranking.measured(counts, [measure]).get_columns())
            else:
                parts = self._populations(found)
                rules = in_order(
                    [(one.rows, with_measures(rules[one.rows], [measure], one, self.control)) for one in parts]
                )
        return rules

    def _with_row_figures(self, found: pl.DataFrame, measures: Sequence[Measure]) -> pl.DataFrame:
        """Add what `measures` need besides the counts: each rule's `value`, and its design effects."""
        if any(measure.needs_value for measure in measures) and "value" not in found.columns:
            found = found.with_columns(value=RuleSales.of(self.source, found, self.control).value())
        if has_customers(self.source) and any(measure.clustered for measure in measures):
            effects = [(part.rows, plain_design_effects(part, self.control)) for part in self._populations(found)]
            found = found.hstack(in_order(effects))
        return found

    def _populations(self, found: pl.DataFrame) -> Iterator[Matched]:
        sides = with_labels(found.select("antecedent", "consequent", "negated"), self.source, self.control)
        return populations(sides, self.source, "drop", self.control)


def first_of_each(rules: pl.DataFrame, per_item: int | None) -> pl.DataFrame:
    """The first `per_item` rules of each single-item antecedent, in the order of those items. None keeps `rules`."""
    if per_item is None:
        return rules
    item = pl.col("antecedent").list.first()
    return rules.filter(pl.int_range(pl.len()).over(item) < min(per_item, rules.height)).sort(item, maintain_order=True)


def design_with_nulls(source: Transactions, adjustment: Adjustment, control: Control) -> engine.Design:
    """The strata, customers and nulls of `source`, as the tests need them."""
    design = design_of(source, adjustment, control)
    if not is_table(source):
        return design
    flags = pl.when(pl.col("item").is_in(flags_with_gaps(source))).then("item")
    columns = source.items.select(pl.coalesce("column", flags)).to_series()
    gapped = [name for name in columns.drop_nulls().unique().sort() if source.attributes[name].has_nulls()]
    is_known = [source.attributes[name].is_not_null() for name in gapped]
    column_of = columns.cast(pl.Enum(gapped), strict=False).to_physical().cast(pl.UInt32)
    return replace(design, is_known=is_known, column_of=column_of)

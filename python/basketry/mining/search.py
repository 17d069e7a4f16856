"""One request to discover rules, and the searches and tests that answer it. Rules are ids throughout."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from basketry.control import Control
from basketry.data import Transactions
from basketry.data.adjustment import Adjustment
from basketry.data.sources import is_table
from basketry.data.subsets import customers_of, split
from basketry.mining.hypotheses import Hypotheses
from basketry.mining.located import Located, in_order
from basketry.mining.measuring import with_columns, with_measures
from basketry.mining.missing import populations
from basketry.mining.ranking import Ranking
from basketry.mining.results import complete, with_labels
from basketry.plugin import engine
from basketry.plugin.measures import Measure

# With a holdout, this many candidates are tested for each rule that is wanted.
_CANDIDATES = 10
# The number of them that their evidence must allow for, if all the rules are wanted.
_USUAL_CANDIDATES = 1000
# A rule that was seen less often than this may well not be seen in the held-out part at all.
_LEAST_SIGHTINGS = 5


@dataclass(frozen=True, kw_only=True)
class Search:
    """The arguments of `discover_rules`, resolved. `known` has the rules to leave out."""

    source: Transactions
    adjustment: Adjustment
    hypotheses: Hypotheses
    ranking: Ranking
    alpha: float
    distinct: bool
    min_count: int
    min_confidence: float
    contains: Sequence[int]
    known: pl.DataFrame
    control: Control

    def accepted(self, top_k: int | None) -> pl.DataFrame:
        """The best rules that pass at the layered critical values, with their p-values."""
        corrections = self.hypotheses.log_corrections
        found = self._best(top_k, [self._log_critical(correction) for correction in corrections])
        correction = pl.Series(corrections, dtype=pl.Float64).gather(found["antecedent"].list.len() - 1)
        log_p = found["log_p"]
        return found.with_columns(p_value=log_p.exp(), adjusted_p_value=(log_p + correction).exp().clip(0, 1))

    def _log_critical(self, log_correction: float) -> float:
        """α over the correction; or lower, if a filter asks for smaller p-values."""
        corrections = {"p_value": 0.0, "adjusted_p_value": log_correction}
        asked = [one for one in self.ranking.filters if one.column in corrections and 0 < one.most < 1]
        return min(
            [math.log(self.alpha) - log_correction, *(math.log(one.most) - corrections[one.column] for one in asked)]
        )

    def confirmed(self, top_k: int | None, share: float, seed: int) -> tuple[pl.DataFrame, "Search"]:
        """The best rules of one part that Holm's method accepts on the other, and that other part."""
        rest, held_out = (replace(self, source=part) for part in split(self.source, share, seed, self.control))
        candidates = rest._candidates(top_k and _CANDIDATES * top_k, (1 - share) / share)
        tested = in_order([(part.rows, held_out._tested(part)) for part in held_out._populations(candidates)])
        p, position = pl.col("log_p").exp(), pl.int_range(pl.len())
        holm = (p.sort() * (pl.len() - position)).cum_max().clip(0, 1).gather(p.rank("ordinal") - 1)
        survivors = tested.with_columns(p_value=p, adjusted_p_value=holm).filter(
            pl.col("adjusted_p_value") <= self.alpha,
            pl.col("count") >= self.min_count,
            engine.confidences(tested, self.control) >= self.min_confidence,
        )
        return survivors, held_out

    def _candidates(self, wanted: int | None, scale: float) -> pl.DataFrame:
        """The best rules that would pass in a part that was like this one, and `scale` times smaller.

        Counts and ln p grow in step with the data. Without this bar, flukes take every place by lift.
        """
        tests = max(min(wanted or _USUAL_CANDIDATES, sum(self.hypotheses.counts)), 1)
        log_critical = min(scale * math.log(self.alpha / tests), math.log(self.alpha))
        min_count = math.ceil(scale * max(self.min_count, _LEAST_SIGHTINGS))
        return replace(self, min_count=min_count)._best(wanted, [log_critical] * len(self.hypotheses.counts))

    def _tested(self, rules: Located) -> pl.DataFrame:
        assert isinstance(rules.source, Transactions)
        return engine.test_rules(rules.source, self._design(rules.source), rules.ids, self.control)

    def _design(self, source: Transactions) -> engine.Design:
        design = engine.Design(self.adjustment.strata(source, self.control), customers_of(source))
        if not is_table(source):
            return design
        columns = source.items["column"]
        gapped = [name for name in columns.drop_nulls().unique().sort() if source.attributes[name].has_nulls()]
        is_known = [source.attributes[name].is_not_null() for name in gapped]
        column_of = columns.cast(pl.Enum(gapped), strict=False).to_physical().cast(pl.UInt32)
        return replace(design, is_known=is_known, column_of=column_of)

    def _best(self, top_k: int | None, log_critical: list[float]) -> pl.DataFrame:
        ranking = self.ranking
        query = engine.DiscoveryQuery(
            top_k=top_k if ranking.is_in_search else None,
            distinct=self.distinct and ranking.is_in_search,
            log_critical=log_critical,
            min_count=min(self.min_count, self.source.total + 1),
            min_confidence=self.min_confidence,
            antecedent=self.hypotheses.left,
            present=self.hypotheses.present,
            absent=self.hypotheses.absent,
            contains=self.contains,
            attributes=engine.attributes(self.source),
            known=tuple(self.known),
        )
        design = self._design(self.source)
        found = engine.discover(self.source, design, query, ranking.scores, ranking.falls_with, self.control)
        if ranking.is_in_search:
            return found
        return ranking.ordered(found, self.measured(found, [ranking.key]), distinct=self.distinct)[:top_k]

    def measured(self, found: pl.DataFrame, measures: Sequence[Measure]) -> pl.DataFrame:
        """Rules of this source with their items, the standard columns, and those of `measures`."""
        labelled = with_labels(
            found.select(*engine.RULE_COLUMNS[:2], "negated", *engine.RULE_COLUMNS[2:]), self.source, self.control
        )
        rules = complete(
            labelled if self.hypotheses.negative else labelled.drop("negated"), found["total"], self.control
        )
        for measure in measures:
            if measure.of_counts:
                rules = with_columns(rules, self.ranking.measured(found, [measure]).get_columns())
            else:
                parts = self._populations(found)
                rules = in_order(
                    [(one.rows, with_measures(rules[one.rows], [measure], one, self.control)) for one in parts]
                )
        return rules

    def _populations(self, found: pl.DataFrame) -> Iterator[Located]:
        sides = with_labels(found.select("antecedent", "consequent", "negated"), self.source, self.control)
        return populations(sides, self.source, "drop", self.control)

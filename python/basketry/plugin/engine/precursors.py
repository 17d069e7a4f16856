"""The native test of precursors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data.adjustment import named_groupings
from basketry.data.conditions import COVERED_ROW_BYTES
from basketry.data.grouping import number_groups
from basketry.data.histories import Histories
from basketry.data.sources import ID_LISTS
from basketry.plugin.completion import with_holds
from basketry.plugin.engine.sequences import covered_pairs

_FIGURES = ("customers", "count", "expected_count", "odds_ratio", "odds_ratio_low", "odds_ratio_high", "p_value")
# The bytes of a row's figures and its outcome, and of each item with its label and its code.
_PRICE = (192, 36)
_RECENCY_LEVEL = 0.001


@dataclass(frozen=True)
class Study:
    """Histories with an outcome, which is any of some ids, and with the group of each row for `adjust_for`."""

    histories: Histories
    outcome: Sequence[int]
    adjust_for: Sequence[str]
    groups: pl.Series | None
    owners: pl.Series | None

    @classmethod
    def of(cls, histories: Histories, outcome: Sequence[int], adjust_for: Sequence[str], control: Control) -> Self:
        """Prepare the groups of these attributes."""
        groupings = named_groupings(histories.tx, adjust_for, "adjust_for", control)
        columns = [histories.last_known(grouping.values(histories.tx, control)) for grouping in groupings]
        groups = number_groups(columns, control, keep_nulls=True)[0] if columns else None
        return cls(histories, outcome, [grouping.name for grouping in groupings], groups, histories.owners)

    def discover(self, alpha: float, top_k: int | None, control: Control) -> tuple[pl.DataFrame, int]:
        """Return the precursors, best first and as ids, and the number of outcomes that came after some event."""
        wanted = top_k
        while True:
            passed, outcomes = self._passed(alpha, wanted, control)
            found = _without_merely_recent(passed, control)
            if wanted is None or passed.height < wanted or found.height >= (top_k or 0):
                return self._completed(found.slice(0, top_k), outcomes, control), outcomes
            wanted *= 2

    def _passed(self, alpha: float, top_k: int | None, control: Control) -> tuple[pl.DataFrame, int]:
        has_dates = self.histories.clock.per_second is not None
        (antecedent, in_order, *figures), adjusted, outcomes = _core.discover_precursors(
            self, alpha, top_k, has_dates, _PRICE, control
        )
        outcome = pl.Series([self.outcome], dtype=ID_LISTS).new_from_index(0, len(antecedent))
        columns = {"antecedent": antecedent, "in_order": in_order, "outcome": outcome}
        columns |= dict(zip(_FIGURES, figures, strict=True)) | {"adjusted_p_value": adjusted}
        return pl.DataFrame(columns), outcomes

    def measure(
        self, antecedents: pl.Series, in_order: pl.Series, is_known: pl.Series, control: Control
    ) -> pl.DataFrame:
        """Return the figures of given precursors, each of one id or two. Those that are not known count 0."""
        columns, outcomes = _core.measure_precursors(
            self, antecedents.filter(is_known), in_order.filter(is_known), control
        )
        known = pl.DataFrame(dict(zip(_FIGURES, columns[2:], strict=True)))
        found = known.select(pl.all().gather((is_known.cum_sum() - 1).set(~is_known, None)))
        return self._completed(found.with_columns(pl.col(_FIGURES[:3]).fill_null(0)), outcomes, control)

    def covers(
        self, antecedents: pl.Series, in_order: pl.Series, is_known: pl.Series, control: Control
    ) -> pl.DataFrame:
        """List the customers who had each before any outcome, as `cover_sequences` does, and whether it `holds`."""
        known = antecedents.filter(is_known), in_order.filter(is_known)
        lists = _core.cover_precursors(self, *known, COVERED_ROW_BYTES, control)
        found = with_holds(*(covered_pairs(self.histories, rows) for rows in lists))
        return found.with_columns(pattern=is_known.arg_true().gather(found["pattern"]))

    def _completed(self, found: pl.DataFrame, outcomes: int, control: Control) -> pl.DataFrame:
        columns = [_core.repeated(outcomes, found.height, control).alias("outcome_count")]
        if self.adjust_for:
            columns.append(pl.Series("adjust_for", [self.adjust_for]).new_from_index(0, found.height))
        return self.histories.described(found.hstack(columns))


def _without_merely_recent(passed: pl.DataFrame, control: Control) -> pl.DataFrame:
    """Drop each order that ranks below its later item, unless it ends in the outcome more often than the item does.

    If the effect of b soon fades, "a and later b" passes the tests of steps for any common a, as b is then more recent.
    The share of customers who go on to the outcome does not depend on that.
    """
    ranked = passed.select("in_order", "customers", "count", later=pl.col("antecedent").list.last()).with_row_index()
    singles = ranked.filter(passed["antecedent"].list.len() == 1)
    orders = ranked.filter("in_order").join(singles, on="later", suffix="_alone")
    orders = orders.filter(pl.col("index") > pl.col("index_alone"))
    hits, misses = orders["count"], orders["customers"] - orders["count"]
    cells = hits, misses, orders["count_alone"] - hits, orders["customers_alone"] - orders["count_alone"] - misses
    is_no_better = _core.fisher_log_p(cells, False, control) > math.log(_RECENCY_LEVEL)
    return passed.filter(~ranked["index"].is_in(orders["index"].filter(is_no_better).implode()))

"""The tests of a comparison, over ids: of every item, and of the best links."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data import Transactions
from basketry.data.adjustment import Adjustment
from basketry.data.levels import basket_sizes
from basketry.errors import InputError
from basketry.hints import Name
from basketry.mining.discovery.hypotheses import Hypotheses
from basketry.mining.discovery.known import to_leave_out
from basketry.mining.discovery.search import design_with_nulls
from basketry.plugin import engine
from basketry.results.counting import in_order
from basketry.results.evidence import holm

# More links would only raise the correction: one that is weak on both sides together cannot be shown to differ.
_LINKS = 1000
# The level at which discovery accepts a pair as a link. It has no part in the guarantee.
_LINK_ALPHA = 0.05
_OF_A_SIDE = ("count", "total", "expected_count", "holds")
_COLUMNS = ("excess", "log_p", *_OF_A_SIDE, *(f"rest_{name}" for name in _OF_A_SIDE))

RATIO = (pl.col("count") * pl.col("rest_expected_count")) / (pl.col("rest_count") * pl.col("expected_count"))
"""Seen over expected in the group, as a multiple of the same in the rest."""
_EXCESS_COUNT = pl.col("count") - pl.col("expected_count") * pl.col("rest_count") / pl.col("rest_expected_count")


@dataclass(frozen=True)
class Comparison:
    """Two sides of some data. Items get half of `alpha`, and links the other half."""

    tx: Transactions
    in_group: pl.Series
    adjustment: Adjustment
    alpha: float
    control: Control

    @cached_property
    def _item_design(self) -> engine.Design:
        # The sides may be periods themselves, and a season is just what is looked for.
        return design_with_nulls(self.tx, replace(self.adjustment, period=None), self.control)

    def check(self) -> None:
        """Raise `InputError` if what is adjusted for tells the sides apart."""
        if (strata := self._item_design.strata) is not None:
            inside, outside = (strata.filter(side).unique() for side in (self.in_group, ~self.in_group))
            if not inside.is_in(outside.implode()).any():
                raise InputError(
                    "No value of {} occurs both in the group and in the rest, so no like transactions are left to "
                    "compare. Do not adjust for what makes the group.",
                    Name("adjust_for"),
                )

    def items(self, ids: pl.Series, log_ratios: pl.Series | None = None) -> pl.DataFrame:
        """Each item's figures, and whether it `differs` by Bonferroni's method, beyond any further odds ratio."""
        asked = pl.DataFrame({"first": ids}).with_columns(log_ratio=0.0 if log_ratios is None else log_ratios)
        found = self._confirmed_overall(self._among_like(asked.with_row_index()))
        p = pl.col("log_p").exp()
        return found.drop("index", "log_ratio").with_columns(
            p_value=p, adjusted_p_value=p * self._correction, differs=pl.col("log_p") <= self._log_critical
        )

    @property
    def _correction(self) -> int:
        return 2 * max(self.tx.items.height, 1)

    @property
    def _log_critical(self) -> float:
        return math.log(self.alpha / self._correction)

    def _items_within(self, design: engine.Design, asked: pl.DataFrame) -> pl.DataFrame:
        ids, log_ratios = asked["first", "log_ratio"]
        found = self._tested(_core.compare_items, design, [ids], [ids, log_ratios], self._log_critical)
        return found.hstack(asked["index", "first", "log_ratio"])

    def _among_like(self, asked: pl.DataFrame) -> pl.DataFrame:
        """The test by size. No basket without an item is like one with nothing else, so lone items get one class."""
        design = self._item_design
        found = self._items_within(design, asked)
        if design.sizes is None:
            return found
        one_class = replace(design, sizes=pl.zeros(len(design.sizes), pl.UInt32, eager=True))
        lone = asked.filter(self._is_lone.gather(asked["first"]))
        return found.update(self._items_within(one_class, lone), on="index") if lone.height else found

    def _confirmed_overall(self, found: pl.DataFrame) -> pl.DataFrame:
        """With the larger p-value, and the size of each change, from a test with all sizes together.

        Among baskets of one size, some items fall only because others rise. This test also allows for the period,
        unless the sides are periods themselves: a branch that opened late has only the late season's sales.
        """
        passed = found.filter(pl.col("log_p") <= self._log_critical)
        period = self.adjustment.period if passed.height and self._sides_share_days else None
        if passed.is_empty() or (period is None and not self.adjustment.by_size):
            return found
        design = design_with_nulls(self.tx, replace(self.adjustment, by_size=False, period=period), self.control)
        overall = self._items_within(design, passed.with_columns(log_ratio=0.0))
        agrees = overall["excess"] * passed["excess"] > 0
        larger = pl.when(agrees).then(pl.max_horizontal("log_p", passed["log_p"])).otherwise(0.0)
        return found.update(overall.select("index", "ratio", "excess_count", log_p=larger), on="index")

    @cached_property
    def _sides_share_days(self) -> bool:
        """Whether most transactions of either side are from days on which the other has some too."""
        if self.adjustment.period is None or self.tx.times is None:
            return False
        days = pl.DataFrame({"day": self.tx.times.dt.date(), "in_group": self.in_group})
        sizes = days.group_by("day").agg(group=pl.col("in_group").sum(), rest=(~pl.col("in_group")).sum())
        shared = sizes.filter(pl.col("group") > 0, pl.col("rest") > 0)
        return any(2 * shared[side].sum() > sizes[side].sum() for side in ("group", "rest"))

    @cached_property
    def _is_lone(self) -> pl.Series:
        """By id, whether most transactions with the item have no other."""
        singles = self.tx.native.select((basket_sizes(self.tx, self.control) == 1).arg_true(), self.control)
        return singles.item_counts() > self.tx.items["count"] // 2

    def links(self) -> pl.DataFrame:
        """The links that differ, by Holm's method. Both sides together choose them, which favours neither."""
        design = design_with_nulls(self.tx, self.adjustment, self.control)
        pairs = self._best_pairs(design)
        ids = pairs.get_columns()
        found = self._tested(_core.compare_links, design, ids, ids, math.log(self.alpha / 2))
        p = found["log_p"].exp()
        tested = found.hstack(pairs).with_columns(p_value=p, adjusted_p_value=2 * holm(p))
        return tested.filter(pl.col("adjusted_p_value") <= self.alpha)

    def _best_pairs(self, design: engine.Design) -> pl.DataFrame:
        """The `first` and the `second` id of the pairs that discovery accepts, by their adjusted leverage."""
        ids = self.tx.items["id"]
        query = engine.DiscoveryQuery(
            top_k=_LINKS,
            distinct=True,
            log_critical=[math.log(_LINK_ALPHA) - one for one in Hypotheses(ids, ids, 1, False).log_corrections],
            min_count=1,
            min_confidence=0,
            antecedent=ids,
            present=ids,
            absent=ids.clear(),
            contains=(),
            attributes=engine.attributes(self.tx),
            known=tuple(to_leave_out(None, distinct=True)),
            with_evidence=False,
        )
        rules = engine.discover(
            self.tx, design, query, lambda counts, _: counts["excess"] / counts["total"], "expected", self.control
        )
        sides = pl.col("antecedent", "consequent").list.first()
        return rules.select(first=pl.min_horizontal(sides), second=pl.max_horizontal(sides))

    def _tested(
        self,
        test: Callable[..., list[pl.Series]],
        design: engine.Design,
        ids: list[pl.Series],
        arguments: list[pl.Series],
        log_critical: float,
    ) -> pl.DataFrame:
        """The result of a native test. In a table, each is made on the rows that have a value in its items' columns."""

        def tested(design: engine.Design, arguments: list[pl.Series]) -> pl.DataFrame:
            columns = test(self.tx.native, design, self.in_group, tuple(arguments), log_critical, self.control)
            found = pl.DataFrame(dict(zip(_COLUMNS, columns, strict=True)))
            return found.with_columns(ratio=RATIO, excess_count=_EXCESS_COUNT)

        if not design.is_known or design.column_of is None or ids[0].is_empty():
            return tested(design, arguments)
        strata = pl.zeros(len(self.in_group), pl.UInt32, eager=True) if design.strata is None else design.strata
        gapped, parts = pl.DataFrame({str(at): design.column_of.gather(one) for at, one in enumerate(ids)}), []
        for columns, some in gapped.with_row_index().group_by(gapped.columns):
            known = strata
            for column in (column for column in columns if column is not None):
                known = known.set(~design.is_known[column], None)
            rows = some["index"]
            parts.append((rows, tested(replace(design, strata=known), [one.gather(rows) for one in arguments])))
        return in_order(parts)

    def mean_values(self) -> pl.Series:
        """By id, an item's mean value on the side where that is smaller, so that one large order inflates nothing."""
        values = self.tx.flat_values("A value").cast(pl.Float64)
        rest, group = _core.mean_values_by_side(self.tx.native, values, self.in_group, self.control)
        means = pl.DataFrame({"rest": rest, "group": group}).fill_nan(None)
        # A side that only gave the item away says nothing of its price.
        paid = pl.min_horizontal(pl.when(pl.all() > 0).then(pl.all()))
        return means.select(paid.fill_null(pl.min_horizontal(pl.all()))).to_series()

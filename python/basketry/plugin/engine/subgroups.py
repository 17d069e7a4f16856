"""The rows that subgroups are found in and measured on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data import Transactions
from basketry.data.adjustment import Adjustment
from basketry.data.blanks import Blanks
from basketry.data.conditions import parsed, with_conditions, with_items
from basketry.data.features import Descriptions, Features
from basketry.data.grouping import number_groups
from basketry.data.target import Target
from basketry.errors import InputError, warn
from basketry.hints import Name
from basketry.plugin.intervals import adjusted_odds_ratio, share_interval
from basketry.plugin.measures import Contingency
from basketry.plugin.registry import get_measure

_ESTIMATES = ("count", "mean", "overall_mean", "mean_effect", "margin", "log_p", "design_effect")
_ADJUSTED = ("excess", "design_effect", "difference", "margin", "tables")
_OF_ALL_ROWS = ("total", "overall_mean", "total_events", "p_value")


@dataclass(frozen=True)
class TargetRows:
    """The rows with a known target, as the Rust module takes them.

    Attributes:
        values: The target. It `is_turned` if necessary, so that the search always looks for a higher mean.
        strata: The number of each row's stratum, if `adjust_for` names any columns.
        blanks: The columns that have nulls, and which features are of those.
        exponent: The power of a subgroup's size in the quality that the search maximises.
    """

    features: Features
    values: pl.Series
    is_binary: bool
    is_turned: bool
    customers: pl.Series | None
    blanks: Blanks
    strata: pl.Series | None = None
    adjust_for: Sequence[str] = ()
    exponent: float = 1.0
    is_held_out: bool = False

    @classmethod
    def of(
        cls,
        tx: Transactions,
        features: Features,
        target: Target,
        adjustment: Adjustment,
        control: Control,
        *,
        lower: bool = False,
    ) -> Self:
        """The rows of `tx` in which the target and the stratum are known, with a warning if there are others.

        Rows of unknown age are no stratum: among them, whatever comes with age would still seem to matter.
        """
        groups = [grouping.values(tx, control) for grouping in adjustment.attributes]
        names = [grouping.column for grouping in adjustment.attributes]
        if target.column in names:
            raise InputError("{} has {!r}, which is the target. Leave it out.", Name("adjust_for"), target.column)
        is_binary = target.is_binary
        values = is_binary - target.values if lower else target.values
        strata = number_groups(groups, control, keep_nulls=True)[0] if groups else None
        whole = cls(features, values, is_binary, lower, tx.known_customers(), Blanks.of(tx, features), strata, names)
        columns = [column for column in (values.alias(target.column), *groups) if column.has_nulls()]
        if not columns:
            return whole
        rows = pl.select(pl.all_horizontal(column.is_not_null() for column in columns)).to_series().arg_true()
        known = whole._at(features.data.select(rows, control), rows, control)
        missing = " or ".join(repr(column.name) for column in columns)
        warn(f"Left out {tx.total - known.total:,} of {tx.total:,} rows, in which {missing} is missing.")
        return known

    @property
    def total(self) -> int:
        """The number of rows, frequencies included."""
        return self.features.data.total

    def split(self, share: float, seed: int, control: Control) -> tuple[Self, Self]:
        """The rest, and the `share` that is held out."""
        sides = self.features.data.split(share, seed, self.customers, control)
        rest, held_out = (self._at(data, rows, control) for data, rows in sides)
        return rest, replace(held_out, is_held_out=True)

    def _at(self, data: _core.Data, rows: pl.Series, control: Control) -> Self:
        customers, strata = (
            None if numbers is None else _core.number_rows([numbers.gather(rows)], control)[0]
            for numbers in (self.customers, self.strata)
        )
        features, values, blanks = self.features.at(data, rows), self.values.gather(rows), self.blanks.at(rows)
        return replace(self, features=features, values=values, customers=customers, strata=strata, blanks=blanks)

    def measured(self, descriptions: Descriptions, control: Control) -> pl.DataFrame:
        """The figures of each description on these rows, with its `p_value` if they are held out.

        A row with no age is not young. So the rows outside a subgroup are those that have a value in its columns.
        """
        figures = self._figures(descriptions, control).with_row_index()
        for is_chosen, rows in self.blanks.groups(descriptions):
            known = self._at(self.features.data.select(rows, control), rows, control)
            own = known._figures(descriptions.filter(is_chosen), control).with_columns(index=is_chosen.arg_true())
            figures = figures.update(own.drop(_OF_ALL_ROWS, strict=False), on="index")
        return figures.drop("index")

    def _figures(self, descriptions: Descriptions, control: Control) -> pl.DataFrame:
        columns, cells = _core.estimate_subgroups(self, descriptions, self.is_held_out, control)
        found = dict(zip(_ESTIMATES, columns[: len(_ESTIMATES)], strict=True))
        count, mean, overall = found["count"], found["mean"], found["overall_mean"]
        if self.is_turned:
            mean, overall = float(self.is_binary) - mean, float(self.is_binary) - overall
        total = _core.repeated(self.total, len(count), control)
        low, high = mean - found["margin"], mean + found["margin"]
        if self.is_binary:
            low, high = share_interval(mean, (count / found["mean_effect"]).fill_nan(0), control)
        figures = {"count": count, "total": total, "mean": mean, "mean_low": low, "mean_high": high}
        figures["overall_mean"] = overall
        if self.is_binary:
            # Each mean is a whole number over a count, which rounding recovers exactly.
            events, total_events = _rounded(mean * count), _rounded(overall * total)
            table = Contingency.from_counts(events, count, total_events, total, control)
            figures |= {"events": events, "total_events": total_events}
            figures |= _against_the_rest(replace(table, effects=[found["design_effect"].alias("design_effect")]))
        if self.strata is not None:
            adjusted = dict(zip(_ADJUSTED, columns[len(_ESTIMATES) :], strict=True))
            figures |= self._within_strata(figures, adjusted, cells, control)
        if self.is_held_out:
            figures["p_value"] = found["log_p"].exp()
        return pl.DataFrame(figures).with_columns(
            measured_on=pl.lit("held-out rows" if self.is_held_out else "all rows")
        )

    def log_p(self, descriptions: Descriptions, control: Control) -> pl.Series:
        """The logarithm of each description's p-value on these rows."""
        return _core.estimate_subgroups(self, descriptions, True, control)[0][_ESTIMATES.index("log_p")]

    def _within_strata(
        self, figures: dict[str, pl.Series], adjusted: dict[str, pl.Series], cells: list[pl.Series], control: Control
    ) -> dict[str, pl.Series]:
        sign = -1 if self.is_turned else 1
        columns = {"expected_mean": figures["mean"] - sign * adjusted["excess"] / figures["count"]}
        if not self.is_binary:
            difference, margin = sign * adjusted["difference"], adjusted["margin"]
            bounds = {"adjusted_difference_low": difference - margin, "adjusted_difference_high": difference + margin}
            return columns | {"adjusted_difference": difference, **bounds}
        a, b, c, d = cells
        tables, sizes = Contingency((b, a, d, c) if self.is_turned else (a, b, c, d), control), adjusted["tables"]

        def summed(term: pl.Expr) -> pl.Series:
            return _core.nest(tables.evaluate(term), sizes.to_list()).list.sum()

        return columns | adjusted_odds_ratio(tables, summed, 0.95, adjusted["design_effect"])


def _against_the_rest(table: Contingency) -> dict[str, pl.Series]:
    (ratio,), (low, high) = (get_measure(name).columns(table) for name in ("odds_ratio", "odds_ratio_interval"))
    *_, events, others = table.cells
    outside = {"count_outside": events + others, "events_outside": events}
    return outside | {"odds_ratio": ratio, "odds_ratio_low": low, "odds_ratio_high": high}


def _rounded(products: pl.Series) -> pl.Series:
    return products.fill_nan(0).round().cast(pl.Int64)


def measure_subgroups(
    tx: Transactions, conditions: pl.Series, target: str, control: Control, adjust_for: Sequence[str] = ()
) -> pl.DataFrame:
    """Compute the figures of `discover_subgroups`, but for its quality and tests, for each list of conditions."""
    features, descriptions, _ = parsed(conditions, tx, control)
    outcome = Target.named(target, tx) if len(conditions) else Target("", pl.zeros(len(tx.native), eager=True))
    # A list that names an absent item is measured as a range that no row is in.
    nowhere = replace(features, columns=[*features.columns, pl.repeat(math.nan, len(tx.native), eager=True)])
    adjustment = Adjustment.named(tx, control, adjust_for=adjust_for, adjust_time=False)
    rows = TargetRows.of(tx, nowhere, outcome, adjustment, control)
    frame = descriptions.frame.with_columns(pl.col("feature").fill_null(len(features.labels) + len(features.columns)))
    return rows.measured(replace(descriptions, frame=frame), control)


def subgroups_as_rules(
    tx: Transactions, conditions: pl.Series, target: str, control: Control
) -> tuple[pl.DataFrame, Transactions]:
    """Return the rules conditions → target, and the rows with a known target, in which all of those are items."""
    lists = conditions.cast(pl.List(pl.String))
    rules = pl.DataFrame({"antecedent": lists}).with_columns(consequent=pl.lit([target], pl.List(pl.String)))
    if rules.is_empty():
        return rules, tx
    outcome, items = Target.named(target, tx), set(tx.labels.cast(pl.String))
    if not outcome.is_binary:
        raise InputError(
            f"{target!r} is a number, so these subgroups have no 2×2 table. That takes a yes-or-no target."
        )
    tx = with_conditions(tx, sorted(set(lists.explode(empty_as_null=False)) - items), control)
    if target not in items:
        holders = pl.DataFrame({"transaction": (outcome.values == 1).arg_true()}).with_columns(pattern=0)
        tx = with_items(tx, [target], holders, control)
    return rules, tx.at_rows(outcome.values.is_not_null().arg_true(), control) if outcome.values.has_nulls() else tx

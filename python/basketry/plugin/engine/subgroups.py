"""The rows that subgroups are found in and measured on."""

import math
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data import Transactions
from basketry.data.conditions import parsed, with_conditions, with_items
from basketry.data.features import Descriptions, Features
from basketry.data.target import Target
from basketry.errors import InputError, warn
from basketry.plugin.intervals import share_interval

_ESTIMATES = ("count", "mean", "overall_mean", "quality", "design_effect", "margin", "log_p")


@dataclass(frozen=True)
class TargetRows:
    """The rows with a known target, as the Rust module takes them.

    Attributes:
        values: The target. It `is_turned` if necessary, so that the search always looks for a higher mean.
        exponent: The power of a subgroup's size in the quality that the search maximises.
    """

    features: Features
    values: pl.Series
    is_binary: bool
    is_turned: bool
    customers: pl.Series | None
    exponent: float = 1.0

    @classmethod
    def of(cls, tx: Transactions, features: Features, target: Target, control: Control, *, lower: bool = False) -> Self:
        """The rows of `tx` in which the target is known, with a warning if there are others."""
        is_binary = target.is_binary
        values = is_binary - target.values if lower else target.values
        whole = cls(features, values, is_binary, lower, tx.known_customers())
        if not values.has_nulls():
            return whole
        rows = values.is_not_null().arg_true()
        known = whole._at(features.data.select(rows, control), rows, control)
        warn(f"Left out {tx.total - known.total:,} of {tx.total:,} rows, in which {target.column!r} is missing.")
        return known

    @property
    def total(self) -> int:
        """The number of rows, frequencies included."""
        return self.features.data.total

    def split(self, share: float, seed: int, control: Control) -> list[Self]:
        """The rest, and the `share` that is held out."""
        sides = self.features.data.split(share, seed, self.customers, control)
        return [self._at(data, rows, control) for data, rows in sides]

    def _at(self, data: _core.Data, rows: pl.Series, control: Control) -> Self:
        customers = None if self.customers is None else _core.number_rows([self.customers.gather(rows)], control)[0]
        return replace(
            self, features=self.features.at(data, rows), values=self.values.gather(rows), customers=customers
        )

    def measured(self, descriptions: Descriptions, control: Control, *, is_tested: bool = False) -> pl.DataFrame:
        """The figures of each description on these rows, with its `p_value` if it `is_tested`."""
        columns = _core.estimate_subgroups(self, descriptions, is_tested, control)
        found = dict(zip(_ESTIMATES, columns, strict=True))
        count, mean, overall = found["count"], found["mean"], found["overall_mean"]
        if self.is_turned:
            mean, overall = float(self.is_binary) - mean, float(self.is_binary) - overall
        total = _core.repeated(self.total, len(count), control)
        low, high = mean - found["margin"], mean + found["margin"]
        if self.is_binary:
            low, high = share_interval(mean, (count / found["design_effect"]).fill_nan(0), control)
        figures = {"count": count, "total": total, "mean": mean, "mean_low": low, "mean_high": high}
        figures["overall_mean"] = overall
        if self.is_binary:
            # Each mean is a whole number over a count, which rounding recovers exactly.
            figures |= {"events": _rounded(mean * count), "total_events": _rounded(overall * total)}
        return pl.DataFrame(figures | ({"p_value": found["log_p"].exp()} if is_tested else {}))


def _rounded(products: pl.Series) -> pl.Series:
    return products.fill_nan(0).round().cast(pl.Int64)


def measure_subgroups(tx: Transactions, conditions: pl.Series, target: str, control: Control) -> pl.DataFrame:
    """Compute the figures of `discover_subgroups`, but for its quality and tests, for each list of conditions."""
    features, descriptions, _ = parsed(conditions, tx, control)
    outcome = Target.named(target, tx) if len(conditions) else Target("", pl.zeros(len(tx.native), eager=True))
    # A list that names an absent item is measured as a range that no row is in.
    nowhere = replace(features, columns=[*features.columns, pl.repeat(math.nan, len(tx.native), eager=True)])
    rows = TargetRows.of(tx, nowhere, outcome, control)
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

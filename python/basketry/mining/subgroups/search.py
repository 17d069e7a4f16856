"""Finding the subgroups in which a target is unusually high or low."""

import math
from dataclasses import dataclass
from typing import Literal, Self, Unpack

import polars as pl

from basketry import _core
from basketry.control import Control, Limits, flag, fraction, limited, require_polars_threads, whole_number
from basketry.data import Transactions
from basketry.data.frames import AnyFrame
from basketry.data.labels import as_item_list
from basketry.errors import InputError, LimitError, warn
from basketry.hints import Arguments, Message, Name
from basketry.mining.constraints import Items, Selection
from basketry.mining.subgroups.features import Descriptions, Features, as_transactions, ordered_columns
from basketry.mining.subgroups.target import Target
from basketry.results.evidence import holm
from basketry.results.measuring import share_interval

Direction = Literal["higher", "lower"]
_ESTIMATES = ("count", "mean", "overall_mean", "quality", "design_effect", "margin", "log_p")
# The level, over all the columns, at which a condition must add to the others. It is strict since the search has also
# chosen among each column's values.
_CONDITION_ALPHA = 0.005


@limited
def discover_subgroups(
    data: Transactions | AnyFrame,
    target: str,
    *,
    top_k: int = 20,
    max_conditions: int = 3,
    direction: Direction = "higher",
    diverse: bool = True,
    holdout: float | None = 0.5,
    alpha: float = 0.05,
    seed: int = 0,
    exclude: Items = (),
    **limits: Unpack[Limits],
) -> pl.DataFrame:
    """Find the groups of rows, each described by a few conditions, in which a target is unusually high.

    A condition is an item, such as `sex=Male`, or a range of a numeric column, such as `capital_gain > 7000`. The
    search chooses the cut points itself, regardless of any bins in the data. Rows with a null target are left out.
    A condition is dropped unless it makes a clear difference among the rows that meet the others.

    The result has `conditions`, `count`, `total`, `mean` with its 95% interval (`mean_low`, `mean_high`),
    `overall_mean` and `quality`; with a holdout, `p_value` and `adjusted_p_value`; and `target`. `quality` is the
    difference of the two means, times `count / total` for a yes-or-no target and times √`count` for a number.

    Args:
        data: A table as a Polars, pandas or Arrow frame, or transactions with attributes.
        target: A numeric or yes-or-no column, `column=value`, or a range such as `week > 26`.
        top_k: The maximum number of subgroups.
        max_conditions: The maximum number of conditions in a subgroup. A range counts as one condition.
        direction: Whether to look for a `higher` or a `lower` mean.
        diverse: Whether each subgroup must add something to the ones before it. If not, the search is exact, and many
            of the top results will be variants of the same subgroup. With no `holdout` either, no condition is dropped.
        holdout: The share of rows, or of customers, to hold out. Subgroups are found in the rest, then measured and
            tested on the holdout. None uses all rows for both and gives no p-values.
        alpha: The maximum probability of returning any false subgroup.
        seed: The random seed that chooses the holdout.
        exclude: Columns or items that no condition may use.
        **limits: See `Limits`.

    >>> table = {"age": [20 + row % 50 for row in range(500)], "ill": [row % 50 > 40 for row in range(500)]}
    >>> discover_subgroups(table, "ill")["conditions", "mean"].rows()
    [(['age > 60'], 1.0)]
    """
    require_polars_threads("discover_subgroups")
    top_k, longest = whole_number("top_k", top_k), whole_number("max_conditions", max_conditions)
    share = None if holdout is None else fraction("holdout", holdout, ends=False)
    alpha, seed, diverse = (
        fraction("alpha", alpha, ends=False),
        whole_number("seed", seed, least=0),
        flag("diverse", diverse),
    )
    if direction not in ("higher", "lower"):
        raise InputError("{} must be 'higher' or 'lower'; got {!r}.", Name("direction"), direction)
    with Control(**limits) as control:
        tx = as_transactions(data, "discover_subgroups", control)
        outcome = Target.named(target, tx)
        is_allowed, names = _allowed(tx, outcome.column, exclude, control)
        whole = _Rows.known(tx, Features.of(tx, names), outcome, direction, control)
        searched, judged = (whole, whole) if share is None else whole.split(share, seed, control)
        is_exact = share is None and not diverse
        log_critical = None if is_exact else math.log(_CONDITION_ALPHA / _columns(tx, is_allowed, names))
        try:
            found = _core.discover_subgroups(searched, is_allowed, top_k, longest, diverse, log_critical, control)
        except LimitError as error:
            raise LimitError("{} {}", error, _remedy(diverse)) from None
        candidates = Descriptions.of(found)
        subgroups = judged.measured(candidates, control, is_tested=share is not None)
        if share is not None:
            subgroups = judged.confirmed(subgroups, candidates, alpha, diverse, control)
    if subgroups.is_empty():
        warn("No subgroup was found: {}.", _why_none(whole, candidates.count, alpha, direction))
    return subgroups.with_columns(target=pl.lit(target))


def _allowed(tx: Transactions, target: str, exclude: Items, control: Control) -> tuple[pl.Series, list[str]]:
    """Whether each item may be a condition, and the columns that may have ranges."""
    named, items, ordered = as_item_list(exclude, "exclude").to_list(), tx.items, ordered_columns(tx)
    # Excluding an attribute that yields no items is unnecessary, but not an error.
    others = [one for one in named if one not in tx.attributes.columns]
    barred = pl.col("item").is_in(list(Selection(tx, (), control).labels("exclude", others)))
    if "column" in items.columns:
        barred |= pl.coalesce("column", "item").is_in([target, *ordered, *map(str, named)])
    return items.select(~barred).to_series(), [name for name in ordered if name not in (target, *named)]


def _columns(tx: Transactions, is_allowed: pl.Series, ordered: list[str]) -> int:
    """How many columns the conditions may come from. An item of a basket is a column of its own."""
    items = tx.items.filter(is_allowed)
    owners = items.select(pl.coalesce("column", "item")).to_series() if "column" in items.columns else items["id"]
    return max(owners.n_unique() + len(ordered), 1)


@dataclass(frozen=True)
class _Rows:
    """Rows with a known target. The target is flipped if necessary, so that the search looks for a higher mean."""

    features: Features
    values: pl.Series
    is_binary: bool
    is_turned: bool
    customers: pl.Series | None

    @classmethod
    def known(
        cls, tx: Transactions, features: Features, target: Target, direction: Direction, control: Control
    ) -> Self:
        is_binary, is_turned = target.is_binary, direction == "lower"
        values = is_binary - target.values if is_turned else target.values
        whole = cls(features, values, is_binary, is_turned, tx.known_customers())
        if not values.has_nulls():
            return whole
        rows = values.is_not_null().arg_true()
        known = whole._at(features.data.select(rows, control), rows, control)
        warn(f"Left out {tx.total - known.total:,} of {tx.total:,} rows, in which {target.column!r} is missing.")
        return known

    @property
    def total(self) -> int:
        return self.features.data.total

    @property
    def exponent(self) -> float:
        """The power of a subgroup's size in its quality."""
        return 1.0 if self.is_binary else 0.5

    def _at(self, data: _core.Data, rows: pl.Series, control: Control) -> Self:
        customers = None if self.customers is None else _core.number_rows([self.customers.gather(rows)], control)[0]
        return type(self)(
            self.features.at(data, rows), self.values.gather(rows), self.is_binary, self.is_turned, customers
        )

    def split(self, share: float, seed: int, control: Control) -> list[Self]:
        return [
            self._at(data, rows, control)
            for data, rows in self.features.data.split(share, seed, self.customers, control)
        ]

    def measured(self, descriptions: Descriptions, control: Control, *, is_tested: bool) -> pl.DataFrame:
        columns = _core.estimate_subgroups(self, descriptions, is_tested, control)
        found = pl.DataFrame(dict(zip(_ESTIMATES, columns, strict=True)))
        if self.is_turned:
            found = found.with_columns(
                (float(self.is_binary) - pl.col(name)).alias(name) for name in ("mean", "overall_mean")
            )
        mean, p_values = found["mean"], found["log_p"].exp()
        low, high = mean - found["margin"], mean + found["margin"]
        if self.is_binary:
            low, high = share_interval(mean, found["count"] / found["design_effect"], control)
        figures = {"count": found["count"], "total": _core.repeated(self.total, found.height, control), "mean": mean}
        figures |= {"mean_low": low, "mean_high": high, **found["overall_mean", "quality"].to_dict()}
        tests = {"p_value": p_values, "adjusted_p_value": holm(p_values)} if is_tested else {}
        return pl.DataFrame({"conditions": self.features.texts(descriptions), **figures, **tests})

    def confirmed(
        self, subgroups: pl.DataFrame, descriptions: Descriptions, alpha: float, diverse: bool, control: Control
    ) -> pl.DataFrame:
        """The subgroups that are significant on these rows and, if `diverse`, still add something here."""
        is_significant = subgroups["adjusted_p_value"] <= alpha
        significant = subgroups.filter(is_significant)
        if not diverse:
            return significant
        return significant.filter(_core.are_new_subgroups(self, descriptions.filter(is_significant), control))


def _remedy(diverse: bool) -> str:
    other = "" if diverse else Message(", or use {}, whose search is far quicker", Arguments(diverse=True))
    return Message(
        "Lower {} or {}, or {} some columns{}.", Name("max_conditions"), Name("top_k"), Name("exclude"), other
    )


def _why_none(rows: _Rows, candidates: int, alpha: float, direction: Direction) -> str:
    if rows.values.n_unique() < 2:
        return "the target is the same in every row"
    if not candidates:
        return f"no condition gives a clearly {direction} mean in these {rows.total:,} rows"
    return Message(
        "none of the {:,} candidates is significant at {} on the held-out rows. {} lists them without a test",
        candidates,
        Arguments(alpha=alpha),
        Arguments(holdout=None),
    )

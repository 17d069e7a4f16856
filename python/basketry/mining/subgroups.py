"""Finding the subgroups in which a target is unusually high or low."""

import builtins
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Unpack

import polars as pl

from basketry import _core
from basketry.control import Control, Limits, flag, limited, whole_number
from basketry.data import Transactions
from basketry.data.adjustment import Adjustment
from basketry.data.codes import code_column, codes_of
from basketry.data.features import Descriptions, Features, as_transactions, ordered_columns
from basketry.data.frames import AnyFrame
from basketry.data.labels import Items, as_item_list
from basketry.data.target import Target
from basketry.errors import InputError, LimitError
from basketry.hints import Argument, Arguments, Message, Name
from basketry.mining.constraints import Selection
from basketry.mining.driver import Search, drive
from basketry.mining.steering import steered
from basketry.mining.thresholds import resolve_threshold
from basketry.plugin.engine.subgroups import TargetRows
from basketry.plugin.measures import ResultRows
from basketry.plugin.registry import get_measure
from basketry.results.evidence import holm
from basketry.results.filters import Bounds
from basketry.results.kinds import get_kind
from basketry.results.measuring import MeasureLike, Measures
from basketry.results.ranking import Refinement

Direction = Literal["higher", "lower"]
# How many times `top_k` subgroups are sought if some may then be filtered out or outranked.
_CANDIDATES = 5
# A diverse search then seeks at least this many, since it finds the small ones last.
_FEWEST_CANDIDATES = 100
# The search for small slices is thorough, and several times slower, if more than the largest subgroups are wanted.
_NARROW_BEAM, _WIDE_BEAM = 32, 256
# The level, over all the columns, at which a condition must add to the others. It is strict since the search has also
# chosen among each column's values.
_CONDITION_ALPHA = 0.005


@dataclass(frozen=True)
class SubgroupQuery:
    """What the Rust module searches for.

    Attributes:
        is_allowed: Whether each item may be a condition.
        slice_width: The width of the beam that looks for small slices.
        log_critical: A condition is dropped if its ln p is above this. None keeps all.
    """

    is_allowed: pl.Series
    top_k: int
    max_conditions: int
    min_count: int
    diverse: bool
    slice_width: int
    log_critical: float | None


@limited
def discover_subgroups(
    data: Transactions | AnyFrame,
    target: str,
    *,
    top_k: int | None = 20,
    max_conditions: int = 3,
    min_count: int = 1,
    direction: Direction = "higher",
    adjust_for: str | Sequence[str] = (),
    diverse: bool = True,
    holdout: float | None = 0.5,
    alpha: float = 0.05,
    seed: int = 0,
    exclude: Items = (),
    measures: Measures = (),
    min: Bounds | None = None,
    max: Bounds | None = None,
    rank_by: MeasureLike | None = None,
    **limits: Unpack[Limits],
) -> pl.DataFrame:
    """Find the groups of rows, each described by a few conditions, in which a target is unusually high.

    A condition is an item, such as `sex=Male`, or a range of a numeric column, such as `capital_gain > 7000`. The
    search chooses the cut points itself, regardless of any bins in the data. Rows with a null target are left out.
    A condition is dropped unless it makes a clear difference among the rows that meet the others.

    The result has `conditions`, `count`, `total`, `mean` with its 95% interval (`mean_low`, `mean_high`)
    and `overall_mean`; `quality`; with a holdout, `p_value` and `adjusted_p_value`; `measured_on`, the rows that all
    the figures are from; and `target`. `quality` is the difference of the two means, times `count / total` for a
    yes-or-no target and times √`count` for a number. A yes-or-no target also gives `events`, `total_events`,
    `count_outside`, `events_outside`, and `odds_ratio` with `_low` and `_high`.

    Args:
        data: A table as a Polars, pandas or Arrow frame, or transactions with attributes.
        target: A numeric or yes-or-no column, `column=value`, or a range such as `week > 26`.
        top_k: The maximum number of subgroups, or None for as many as add something.
        max_conditions: The maximum number of conditions in a subgroup. A range counts as one condition.
        min_count: The minimum `count` of a subgroup. With a holdout, that is of its held-out rows.
        direction: Whether to look for a `higher` or a `lower` mean.
        adjust_for: Columns to control for, such as age and sex: rows are compared within their values, and left out if
            one is null. This adds `expected_mean`, and `adjusted_odds_ratio` or `adjusted_difference` with bounds.
        diverse: Whether each subgroup must add something to the ones before it. If not, the search is exact, and many
            of the top results will be variants of the same subgroup. With no `holdout` either, no condition is dropped.
        holdout: The share of rows, or of customers, to hold out. Subgroups are found in the rest, then measured and
            tested on the holdout. None uses all rows for both and gives no p-values.
        exclude: Columns or items that no condition may use.
        rank_by: The measure or column to sort by, best first, which also steers the search. `mean` finds small and
            extreme subgroups.

    >>> table = {"age": [20 + row % 50 for row in range(500)], "ill": [row % 50 > 40 for row in range(500)]}
    >>> discover_subgroups(table, "ill")["conditions", "mean"].rows()
    [(['age > 60'], 1.0)]
    """
    refinement = Refinement.of(get_kind("subgroups"), measures, min, max, rank_by, top_k)
    longest, diverse = whole_number("max_conditions", max_conditions), flag("diverse", diverse)
    if direction not in ("higher", "lower"):
        raise InputError("{} must be 'higher' or 'lower'; got {!r}.", Name("direction"), direction)
    if top_k is None and not diverse:
        raise InputError(
            "With {} there is no end to the subgroups, so give {}.", Arguments(diverse=False), Name("top_k")
        )
    with Control(**limits) as control:
        tx = as_transactions(data, "discover_subgroups", control)
        outcome = Target.named(target, tx)
        adjustment = Adjustment.named(tx, control, adjust_for=adjust_for, adjust_time=False)
        reserved = [outcome.column, *(grouping.column for grouping in adjustment.attributes)]
        is_allowed, names = _allowed(tx, reserved, exclude, control)
        whole = TargetRows.of(tx, Features.of(tx, names), outcome, adjustment, control, lower=direction == "lower")
        exponent, refinement = steered(whole, refinement, control, diverse=diverse)
        whole = replace(whole, exponent=exponent)
        searched, judged = (whole, whole) if holdout is None else whole.split(holdout, seed, control)
        is_exact = holdout is None and not diverse
        query = SubgroupQuery(
            is_allowed,
            len(tx.native) + 1 if top_k is None else _sought(top_k, refinement, diverse),
            longest,
            builtins.min(resolve_threshold(None, min_count, whole.total), whole.total + 1),
            diverse,
            _WIDE_BEAM if refinement.needs_all or min_count > 1 else _NARROW_BEAM,
            None if is_exact else math.log(_CONDITION_ALPHA / _columns(tx, is_allowed, names)),
        )
        candidates: list[Descriptions] = []

        def run() -> pl.DataFrame:
            held_out = judged.features if judged.is_held_out else None
            found = Descriptions.of(_core.discover_subgroups(searched, held_out, query, control))
            if held_out is None and whole.adjust_for and query.log_critical is not None:
                # No later test would catch a proxy that stands alone, so it gets the test of a condition among others.
                found = found.filter(whole.log_p(found, control) <= query.log_critical)
            candidates.append(found)
            subgroups = _described(judged, found, target, control)
            if judged.is_held_out:
                subgroups = _confirmed(subgroups, judged, found, alpha, query, control)
            return _with_codes(subgroups, tx)

        search = Search(
            tx,
            run,
            advise=lambda error: LimitError("{} {}", error, _remedy(diverse)),
            why_none=lambda: _why_none(whole, candidates[0].count, alpha, holdout, min_count),
        )
        return drive(search, refinement, control)


def _sought(top_k: int, refinement: Refinement, diverse: bool) -> int:
    if not refinement.needs_all:
        return top_k
    return max(top_k * _CANDIDATES, _FEWEST_CANDIDATES if diverse else 0)


def _described(rows: TargetRows, found: Descriptions, target: str, control: Control) -> pl.DataFrame:
    """The subgroups with their figures on these rows."""
    settings = {"target": pl.lit(target)}
    if rows.is_turned:
        settings["direction"] = pl.lit("lower")
    if rows.adjust_for:
        settings["adjust_for"] = pl.lit(rows.adjust_for, pl.List(pl.String))
    figures = rows.measured(found, control).with_columns(**settings)
    (quality,) = get_measure("quality", "subgroups").columns(ResultRows(figures))
    tests = [figures["p_value"], holm(figures["p_value"]).alias("adjusted_p_value")] if rows.is_held_out else []
    last = figures.select("measured_on", *settings)
    counted = figures.drop("p_value", *last.columns, strict=False)
    return pl.DataFrame([rows.features.texts(found), *counted, quality, *tests, *last])


def _confirmed(
    subgroups: pl.DataFrame, rows: TargetRows, found: Descriptions, alpha: float, query: SubgroupQuery, control: Control
) -> pl.DataFrame:
    """The subgroups that are large and significant on these rows and, if diverse, still add something here."""
    passes = (subgroups["adjusted_p_value"] <= alpha) & (subgroups["count"] >= query.min_count)
    passed = subgroups.filter(passes)
    if not query.diverse:
        return passed
    return passed.filter(_core.are_new_subgroups(rows, found.filter(passes), control))


def _with_codes(subgroups: pl.DataFrame, tx: Transactions) -> pl.DataFrame:
    if (codes := codes_of(tx.items)) is None:
        return subgroups
    as_code = pl.element().replace(tx.labels, codes.cast(pl.String))
    return subgroups.with_columns(pl.col("conditions").list.eval(as_code).alias(code_column("conditions")))


def _why_none(rows: TargetRows, candidates: int, alpha: float, holdout: float | None, min_count: int) -> str:
    if rows.values.n_unique() < 2:
        return "The target is the same in every row." if rows.total else "No row is left."
    if rows.strata is not None and rows.total < 2 * (strata := rows.strata.n_unique()):
        return Message(
            "{} makes {:,} strata of {:,} rows, which leaves few to compare. Name fewer columns, or give their {}.",
            Name("adjust_for"),
            strata,
            rows.total,
            Argument("bins"),
        )
    if not candidates:
        direction, counted = "lower" if rows.is_turned else "higher", "held-out rows" if holdout else "rows"
        size = f" with {min_count:,} or more {counted}" if min_count > 1 else ""
        within = f", given {' and '.join(rows.adjust_for)}" if rows.adjust_for else ""
        return f"No condition{size} gives a clearly {direction} mean in these {rows.total:,} rows{within}."
    return Message(
        "None of the {:,} candidates is significant at {} on the held-out rows. {} lists them without a test.",
        candidates,
        Arguments(alpha=alpha),
        Arguments(holdout=None),
    )


def _allowed(tx: Transactions, reserved: list[str], exclude: Items, control: Control) -> tuple[pl.Series, list[str]]:
    """Whether each item may be a condition, and the columns that may have ranges. None is `reserved`."""
    named, items, ordered = as_item_list(exclude, "exclude").to_list(), tx.items, ordered_columns(tx)
    # Excluding an attribute that yields no items is unnecessary, but not an error.
    others = [one for one in named if one not in tx.attributes.columns]
    barred = pl.col("item").is_in(list(Selection(tx, (), control).labels("exclude", others)))
    if "column" in items.columns:
        barred |= pl.coalesce("column", "item").is_in([*reserved, *ordered, *map(str, named)])
    return items.select(~barred).to_series(), [name for name in ordered if name not in (*reserved, *named)]


def _columns(tx: Transactions, is_allowed: pl.Series, ordered: list[str]) -> int:
    """How many columns the conditions may come from. An item of a basket is a column of its own."""
    items = tx.items.filter(is_allowed)
    owners = items.select(pl.coalesce("column", "item")).to_series() if "column" in items.columns else items["id"]
    return max(owners.n_unique() + len(ordered), 1)


def _remedy(diverse: bool) -> str:
    other = "" if diverse else Message(", or use {}, whose search is far quicker", Arguments(diverse=True))
    return Message(
        "Lower {} or {}, or {} some columns{}.", Name("max_conditions"), Name("top_k"), Name("exclude"), other
    )

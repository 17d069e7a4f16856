"""Finding the subgroups in which a target is unusually high or low."""

import math
from dataclasses import replace
from typing import Literal, Unpack

import polars as pl

from basketry import _core
from basketry.control import Control, Limits, flag, limited, whole_number
from basketry.data import Transactions
from basketry.data.codes import code_column, codes_of
from basketry.data.features import Descriptions, Features, as_transactions, ordered_columns
from basketry.data.frames import AnyFrame
from basketry.data.labels import Items, as_item_list
from basketry.data.target import Target
from basketry.errors import InputError, LimitError
from basketry.hints import Arguments, Message, Name
from basketry.mining.constraints import Selection
from basketry.mining.driver import Search, drive
from basketry.plugin.engine.subgroups import TargetRows
from basketry.plugin.measures import Measure, ResultRows
from basketry.plugin.registry import get_measure
from basketry.results.evidence import holm
from basketry.results.filters import Bounds
from basketry.results.kinds import get_kind
from basketry.results.measuring import MeasureLike, Measures, measure_giving
from basketry.results.ranking import Refinement

Direction = Literal["higher", "lower"]
# How many times `top_k` subgroups are sought if some may then be filtered out or outranked.
_CANDIDATES = 5
# With a lower power of the size, the best subgroups would be single rows.
_LEAST_EXPONENT = 0.05
# The level, over all the columns, at which a condition must add to the others. It is strict since the search has also
# chosen among each column's values.
_CONDITION_ALPHA = 0.005


@limited
def discover_subgroups(
    data: Transactions | AnyFrame,
    target: str,
    *,
    top_k: int | None = 20,
    max_conditions: int = 3,
    direction: Direction = "higher",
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
    and `overall_mean`; for a yes-or-no target, the `events` in the subgroup and the `total_events`; `quality`; with a
    holdout, `p_value` and `adjusted_p_value`; and `target`. `quality` is the difference of the two means, times
    `count / total` for a yes-or-no target and times √`count` for a number.

    Args:
        data: A table as a Polars, pandas or Arrow frame, or transactions with attributes.
        target: A numeric or yes-or-no column, `column=value`, or a range such as `week > 26`.
        top_k: The maximum number of subgroups, or None for as many as add something.
        max_conditions: The maximum number of conditions in a subgroup. A range counts as one condition.
        direction: Whether to look for a `higher` or a `lower` mean.
        diverse: Whether each subgroup must add something to the ones before it. If not, the search is exact, and many
            of the top results will be variants of the same subgroup. With no `holdout` either, no condition is dropped.
        holdout: The share of rows, or of customers, to hold out. Subgroups are found in the rest, then measured and
            tested on the holdout. None uses all rows for both and gives no p-values.
        exclude: Columns or items that no condition may use.
        rank_by: The measure or column to sort by, best first. A measure of subgroups, such as `weighted_difference`,
            also steers the search.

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
    settings = {"target": pl.lit(target)} | ({"direction": pl.lit(direction)} if direction == "lower" else {})
    with Control(**limits) as control:
        tx = as_transactions(data, "discover_subgroups", control)
        outcome = Target.named(target, tx)
        is_allowed, names = _allowed(tx, outcome.column, exclude, control)
        whole = TargetRows.of(tx, Features.of(tx, names), outcome, control, lower=direction == "lower")
        whole = replace(whole, exponent=_exponent(_quality(refinement), whole))
        searched, judged = (whole, whole) if holdout is None else whole.split(holdout, seed, control)
        is_exact = holdout is None and not diverse
        log_critical = None if is_exact else math.log(_CONDITION_ALPHA / _columns(tx, is_allowed, names))
        sought = len(tx.native) + 1 if top_k is None else top_k * (_CANDIDATES if refinement.needs_all else 1)
        candidates: list[Descriptions] = []

        def run() -> pl.DataFrame:
            columns = _core.discover_subgroups(searched, is_allowed, sought, longest, diverse, log_critical, control)
            candidates.append(found := Descriptions.of(columns))
            subgroups = _described(judged, found, settings, control, is_tested=holdout is not None)
            if holdout is not None:
                subgroups = _confirmed(subgroups, judged, found, alpha, diverse, control)
            return _with_codes(subgroups, tx)

        search = Search(
            tx,
            run,
            advise=lambda error: LimitError("{} {}", error, _remedy(diverse)),
            why_none=lambda: _why_none(whole, candidates[0].count, alpha, direction),
        )
        return drive(search, refinement, control)


def _quality(refinement: Refinement) -> Measure | None:
    """The measure to rank by, if that is a quality of subgroups."""
    ranking = refinement.rank_by
    measure = measure_giving(ranking, refinement.measures, refinement.kind) if isinstance(ranking, str) else ranking
    return measure if measure is not None and measure.of == "subgroups" and not measure.needs_data else None


def _exponent(quality: Measure | None, rows: TargetRows) -> float:
    """The power a for which a quality best matches size^a × difference, which is what the native search maximises.

    It is found from two subgroups that differ only in size. For the qualities of that family the match is exact.
    """
    usual = 1.0 if rows.is_binary else 0.5
    if quality is None:
        return usual
    mean = 0.25 if rows.is_turned else 0.75
    figures = {"count": [1000, 10_000], "total": 1_000_000, "mean": mean, "mean_low": mean, "mean_high": mean}
    probes = pl.DataFrame(figures).with_columns(
        overall_mean=0.5, direction=pl.lit("lower" if rows.is_turned else "higher")
    )
    if rows.is_binary:
        probes = probes.with_columns(events=(pl.col("count") * mean).cast(pl.Int64), total_events=500_000)
    small, large = quality.columns(ResultRows(probes))[0].cast(pl.Float64, strict=False).fill_null(math.nan)
    if not small * large > 0:
        return usual
    # A quality of which lower is better may be a negative one, or a reciprocal.
    return min(max(round(abs(math.log10(large / small)), 9), _LEAST_EXPONENT), 1.0)


def _described(
    rows: TargetRows, found: Descriptions, settings: dict[str, pl.Expr], control: Control, *, is_tested: bool
) -> pl.DataFrame:
    """The subgroups with their figures on these rows."""
    figures = rows.measured(found, control, is_tested=is_tested).with_columns(**settings)
    (quality,) = get_measure("quality", "subgroups").columns(ResultRows(figures))
    tests = [figures["p_value"], holm(figures["p_value"]).alias("adjusted_p_value")] if is_tested else []
    counted = figures.drop("p_value", *settings, strict=False)
    return pl.DataFrame([rows.features.texts(found), *counted, quality, *tests, *figures.select(*settings)])


def _confirmed(
    subgroups: pl.DataFrame, rows: TargetRows, found: Descriptions, alpha: float, diverse: bool, control: Control
) -> pl.DataFrame:
    """The subgroups that are significant on these rows and, if `diverse`, still add something here."""
    is_significant = subgroups["adjusted_p_value"] <= alpha
    significant = subgroups.filter(is_significant)
    if not diverse:
        return significant
    return significant.filter(_core.are_new_subgroups(rows, found.filter(is_significant), control))


def _with_codes(subgroups: pl.DataFrame, tx: Transactions) -> pl.DataFrame:
    if (codes := codes_of(tx.items)) is None:
        return subgroups
    as_code = pl.element().replace(tx.labels, codes.cast(pl.String))
    return subgroups.with_columns(pl.col("conditions").list.eval(as_code).alias(code_column("conditions")))


def _why_none(rows: TargetRows, candidates: int, alpha: float, direction: Direction) -> str:
    if rows.values.n_unique() < 2:
        return "The target is the same in every row."
    if not candidates:
        return f"No condition gives a clearly {direction} mean in these {rows.total:,} rows."
    return Message(
        "None of the {:,} candidates is significant at {} on the held-out rows. {} lists them without a test.",
        candidates,
        Arguments(alpha=alpha),
        Arguments(holdout=None),
    )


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


def _remedy(diverse: bool) -> str:
    other = "" if diverse else Message(", or use {}, whose search is far quicker", Arguments(diverse=True))
    return Message(
        "Lower {} or {}, or {} some columns{}.", Name("max_conditions"), Name("top_k"), Name("exclude"), other
    )

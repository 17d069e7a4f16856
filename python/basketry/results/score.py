"""Adding measures to patterns, and checking patterns on other data."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Unpack

import polars as pl

from basketry.control import Control, Limits, limited
from basketry.data import Baskets, Counter, in_memory
from basketry.data.adjustment import Adjustment, MissingStrataError, by_strata
from basketry.data.frames import AnyFrame, is_frame, take
from basketry.data.sources import is_table
from basketry.errors import InputError
from basketry.plugin.measures import Measure
from basketry.plugin.registry import registered
from basketry.results.counting import data_for, in_order, with_groups_of
from basketry.results.kinds import Kind, kind_of
from basketry.results.measuring import Measures, has_values, resolve_measures, with_measures
from basketry.results.nulls import Missing, check_missing, populations
from basketry.results.spellings import warn_of_other_columns
from basketry.results.validation import as_patterns, check_tables, checked_items, pattern_kind


@limited
def score(
    patterns: pl.DataFrame,
    *given: Counter | AnyFrame | Baskets | Measures | None,
    transactions: Counter | AnyFrame | Baskets | None = None,
    measures: Measures = (),
    missing: Missing = "auto",
    adjust_size: bool | None = None,
    adjust_for: str | Sequence[str] | None = None,
    adjust_time: bool | None = None,
    **limits: Unpack[Limits],
) -> pl.DataFrame:
    """Add measures to patterns of any kind, or count them in other data. The rows keep their order.

    A rule carries its whole 2×2 table, so most measures need no data: `score(rules, ["phi"])`. With data, as in
    `score(rules, tx)`, the patterns are recounted, which is how to check them on new data. Items are matched by their
    codes if they have any. Columns of registered measures without parameters are then recomputed. If any count has
    changed, all other columns are dropped so that none is stale. Adjusted columns keep the strata that the rules were
    found with, unless you ask for others, and are dropped if the data lacks those. A pattern with an item that is not
    in the data gets a count of 0, and a null for each measure that needs the data. Sequences and sequential rules are
    counted by customer, in their order.

    Args:
        patterns: Rules, itemsets, sequences, subgroups or other patterns. With data, their item columns are enough.
        *given: The `transactions`, the `measures`, or both.
        transactions: The data to recount the patterns on. For subgroups it may be a frame.
        missing: How to treat table rows where a column of a rule's consequent is null. `drop` leaves them out of that
            rule's `total`; `keep` counts them as lacking the consequent. `auto` drops them, unless the rule's existing
            counts include those rows, so that the rule keeps its meaning.
        adjust_for: Attributes to control for: adjusted measures, and subgroups, compare rows within their values.

    >>> import basketry as bk
    >>> rules = bk.mine_rules([["tea", "jam"], ["tea", "jam"], ["tea"], ["gin"]], min_count=2)
    >>> bk.score(rules, ["leverage"])["leverage"].to_list()
    [0.125, 0.125]
    >>> bk.score(rules, [["tea", "jam"], ["jam"]])["confidence"].to_list()
    [0.5, 1.0]
    """
    patterns = as_patterns(patterns)
    kind = pattern_kind(patterns)
    transactions, measures = _data_and_measures(given, transactions, measures)
    wanted = resolve_measures(measures, kind)
    check_missing(missing)
    with Control(**limits) as control:
        if transactions is None:
            if kind.has_sides:
                check_tables(patterns)
            return with_measures(patterns, wanted, None, control)
        source = data_for(checked_items(patterns), transactions, control)
        asked = {"adjust_size": adjust_size, "adjust_for": adjust_for, "adjust_time": adjust_time}
        groups = by_strata(patterns)
        parts = [(rows, take(patterns, rows) if len(groups) > 1 else patterns) for rows in groups]
        return in_order([(rows, _recounted(own, source, wanted, missing, asked, control)) for rows, own in parts])


def _recounted(
    patterns: pl.DataFrame,
    source: Counter,
    wanted: list[Measure],
    missing: Missing,
    asked: dict[str, Any],
    control: Control,
) -> pl.DataFrame:
    """Patterns that record the same strata, counted in `source`. `asked` has the arguments that choose others."""
    checked, kind = checked_items(patterns), kind_of(patterns)
    is_asked = any(value is not None for value in asked.values())
    try:
        adjustment = Adjustment.of_rules(patterns, source, control, **asked)
    except MissingStrataError:
        if any(measure.adjusted for measure in wanted):
            raise
        adjustment = None
    if adjustment and asked["adjust_for"] is not None:
        checked = adjustment.recorded_in(checked)
    parts = [(part, part.counted(control)) for part in populations(checked, source, missing, control)]
    if not kind.has_conditions and not all(part.is_known.all() for part, _ in parts):
        warn_of_other_columns(kind.items(checked)["item"], with_groups_of(checked, source, control))

    # If no count has changed, this is the data that the patterns came from, and their other columns still hold.
    is_same_data = _has_counts(patterns, in_order([(part.rows, counted) for part, counted in parts]), kind)
    # Recomputing adjusted columns for data on disk takes another pass, so there they must be asked for.
    readjusts = adjustment is not None and (is_asked or (in_memory(source) is not None and not is_same_data))
    present = [one for one in _recomputable(patterns, kind, parts[0][1]) if readjusts or not one.adjusted]
    present = [measure for measure in present if has_values(source) or not measure.needs_value]
    chosen = list({measure.name: measure for measure in (*present, *wanted)}.values())
    if is_same_data:
        parts = [(part, pl.DataFrame(take(patterns, part.rows).to_dict() | own.to_dict())) for part, own in parts]
    scored = in_order([(part.rows, with_measures(own, chosen, part, control, adjustment)) for part, own in parts])
    # On a table, the strata also decide which rows are counted.
    has_strata = any(one.adjusted for one in chosen) or (kind.name == "rules" and is_table(source))
    return adjustment.recorded_in(scored) if adjustment and has_strata else scored


def _data_and_measures(given: Sequence[Any], transactions: Any, measures: Any) -> tuple[Any, Any]:
    """Tell the positional arguments apart. Baskets are lists of lists, and measures are names or functions."""
    data = [] if transactions is None else [transactions]
    named = [] if isinstance(measures, tuple | None) and not measures else [measures]
    for one in (one for one in given if one is not None):
        one = list(one) if isinstance(one, Iterator) else one
        is_empty = isinstance(one, list | tuple) and not one
        # An empty list is whichever of the two has not been given.
        (data if _is_data(one) or (is_empty and named) else named).append(one)
    if len(data) > 1 or len(named) > 1:
        raise InputError(
            f"score takes the {'data' if len(data) > 1 else 'measures'} once. Put several measures in a list."
        )
    return next(iter(data), None), next(iter(named), ())


def _is_data(given: Any) -> bool:
    if hasattr(given, "count_ids") or in_memory(given) is not None or is_frame(given) or isinstance(given, Mapping):
        return True
    first = next(iter(given), "") if isinstance(given, Iterable) else ""
    return first is None or (isinstance(first, Iterable) and not isinstance(first, str))


def _has_counts(given: pl.DataFrame, counted: pl.DataFrame, kind: Kind) -> bool:
    """Whether `given` has all the same counts, and any other figure that it has is unchanged."""
    if any(name in counted.columns and name not in given.columns for name in kind.settings):
        return False
    figures = counted.drop(kind.identity(counted).columns).get_columns()
    counts = [column for column in figures if column.dtype.is_integer() and column.name != "size"]
    if not counts and not any(column.name in given.columns for column in figures):
        return False
    if not all(column.name in given.columns and given[column.name].equals(column) for column in counts):
        return False
    # Shares follow from counts, but a mean can change while they stay.
    others = [] if kind.has_sides else [one for one in figures if one.dtype.is_float() and one.name in given.columns]
    return all(
        given[one.name].dtype.is_float() and given[one.name].is_close(one, nans_equal=True).all() for one in others
    )


def _recomputable(patterns: pl.DataFrame, kind: Kind, counted: pl.DataFrame) -> list[Measure]:
    """The measures that have a column in `patterns` and can be recomputed. A column does not record parameters."""
    measures, own = registered(Measure), kind_of(counted).name
    known = {one.name: one for one in measures if one.of == "rules" and kind.table and not one.needs_data}
    known |= {one.name: one for one in measures if one.of == own}
    # Text under the name of a measure is the user's own.
    names = [column.name for column in patterns if column.dtype.is_numeric() or column.dtype == pl.Null]
    present = [known[name] for name in names if name in known and name not in counted.columns]
    return [measure for measure in present if measure.parameters or not measure.parameter_names]

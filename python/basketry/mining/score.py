"""Adding measures to patterns, and checking patterns on other data."""

from collections.abc import Sequence
from typing import Unpack

import polars as pl

from basketry.control import Control, Limits, limited
from basketry.data import Baskets, Counter, as_source, in_memory
from basketry.data.adjustment import Adjustment
from basketry.data.frames import take
from basketry.errors import InputError
from basketry.mining.sequences.rules import recounted
from basketry.plugin.measures import Measure
from basketry.plugin.registry import registered
from basketry.plugin.schema import SHARES, TABLE_COLUMNS
from basketry.results.counting import in_order
from basketry.results.measuring import Measures, has_values, resolve_measures, with_measures
from basketry.results.nulls import Missing, check_missing, populations
from basketry.results.schema import complete, is_sequential, kind_of
from basketry.results.validation import as_patterns, check_tables, checked_items


@limited
def score(
    patterns: pl.DataFrame,
    measures: Measures = (),
    transactions: Counter | Baskets | None = None,
    *,
    missing: Missing = "auto",
    adjust_size: bool = True,
    adjust_for: str | Sequence[str] = (),
    **limits: Unpack[Limits],
) -> pl.DataFrame:
    """Add a column for each measure to a frame of rules or itemsets. The rows keep their order.

    A rule carries its whole 2×2 table, so most measures need no data. If `transactions` is given, the patterns are
    recounted on it, which is how to check rules on new data. Columns of registered measures without parameters are then
    recomputed. If any count has changed, all other columns are dropped so that none is stale. Adjusted columns are
    recomputed only if a count has changed or other strata are requested. A pattern with an item that is not in the data
    gets a count of 0, and a null for each measure that needs the data. Sequential rules are counted by customer,
    respecting their order.

    Args:
        patterns: Rules or itemsets. With `transactions`, their item columns are enough.
        measures: The measures to add, as names or `Measure` objects.
        transactions: The data to recount the patterns on.
        missing: How to treat table rows where a column of a rule's consequent is null. `drop` leaves them out of that
            rule's `total`; `keep` counts them as lacking the consequent. `auto` drops them, unless the rule's existing
            counts include those rows, so that the rule keeps its meaning.
        adjust_size: Whether adjusted measures compare baskets of similar size, as in `discover_rules`.
        adjust_for: Attributes to control for: adjusted measures compare transactions within their values.
        **limits: See `Limits`.

    >>> import basketry as bk
    >>> rules = bk.mine_rules([["tea", "jam"], ["tea", "jam"], ["tea"], ["gin"]], min_count=2)
    >>> bk.score(rules, ["leverage"])["leverage"].to_list()
    [0.125, 0.125]
    """
    patterns = as_patterns(patterns)
    kind = kind_of(patterns)
    if isinstance(measures, Counter):
        raise InputError("The second argument of score is the measures. Pass the data as transactions=.")
    wanted = resolve_measures(measures, kind)
    check_missing(missing)
    with Control(**limits) as control:
        if transactions is None:
            if kind == "rules":
                check_tables(patterns)
            return with_measures(patterns, wanted, None, control)
        source = as_source(transactions, control)
        if is_sequential(patterns):
            return _score_sequential(patterns, wanted, source, control)
        adjustment = Adjustment.named(source, adjust_size, adjust_for)
        parts = [
            (part, complete(part.counted(control), part.source.total, control))
            for part in populations(checked_items(patterns), source, missing, control)
        ]
        # If no count has changed, this is the data that the patterns came from, and their other columns still hold.
        is_same_data = _has_counts(patterns, in_order([(part.rows, counted) for part, counted in parts]))
        # Adjusted columns do not record their strata, and recomputing them for data on disk takes another pass.
        readjusts = in_memory(source) is not None and (not is_same_data or adjustment != Adjustment())
        present = [measure for measure in _recomputable(patterns) if readjusts or not measure.adjusted]
        present = [measure for measure in present if has_values(source) or not measure.needs_value]
        chosen = list({measure.name: measure for measure in (*present, *wanted)}.values())
        if is_same_data:
            parts = [
                (part, pl.DataFrame(take(patterns, part.rows).to_dict() | counted.to_dict())) for part, counted in parts
            ]
        return in_order(
            [(part.rows, with_measures(counted, chosen, part, control, adjustment)) for part, counted in parts]
        )


def _score_sequential(rules: pl.DataFrame, wanted: list[Measure], source: Counter, control: Control) -> pl.DataFrame:
    counted = recounted(checked_items(rules), source, control)
    chosen = {measure.name: measure for measure in (*_recomputable(rules), *wanted)}
    if _has_counts(rules, counted):
        counted = pl.DataFrame(rules.to_dict() | counted.to_dict())
    return with_measures(counted, list(chosen.values()), None, control)


def _has_counts(given: pl.DataFrame, counted: pl.DataFrame) -> bool:
    counts = [name for name in TABLE_COLUMNS if name in counted.columns]
    return all(name in given.columns and given[name].equals(counted[name]) for name in counts)


def _recomputable(patterns: pl.DataFrame) -> list[Measure]:
    """The measures that have a column in `patterns` and can be recomputed. A column does not record parameters."""
    kind = kind_of(patterns)
    known = {measure.name: measure for measure in registered(Measure) if measure.of == kind}
    present = [known[name] for name in patterns.columns if name in known and name not in SHARES[kind]]
    return [measure for measure in present if measure.parameters or not measure.parameter_names]

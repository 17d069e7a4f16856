"""Rank patterns by a column or a measure."""

from contextlib import suppress

import polars as pl

from basketry.control import Control
from basketry.errors import InputError, did_you_mean
from basketry.hints import Argument
from basketry.plugin.measures import Measure
from basketry.plugin.registry import registered
from basketry.results.measuring import MeasureLike, measure_for, with_measures
from basketry.results.schema import is_p_value, kind_of
from basketry.results.validation import check_tables


def merit(patterns: pl.DataFrame, rank_by: MeasureLike, control: Control) -> tuple[pl.Series, bool]:
    """The value of each pattern, and whether higher is better. A measure is computed unless it is a column."""
    if isinstance(rank_by, str) and rank_by in patterns.columns:
        name, is_higher_better = rank_by, _is_higher_better(patterns, rank_by)
    else:
        measure = _to_compute(patterns, rank_by)
        patterns = with_measures(patterns, [measure], None, control)
        name = rank_by if isinstance(rank_by, str) else measure.name
        is_higher_better = measure.direction == "higher"
    if name not in patterns.columns:
        parts = [column for column in patterns.columns if column.startswith(f"{name}_")]
        raise InputError(f"There is no column {name!r}.{did_you_mean(name, parts or patterns.columns)}")
    if not patterns.schema[name].is_numeric():
        raise InputError(f"The column {name!r} is {patterns.schema[name]}, and only numbers can be compared.")
    return patterns[name], is_higher_better


def _to_compute(patterns: pl.DataFrame, wanted: MeasureLike) -> Measure:
    kind = kind_of(patterns)
    try:
        measure = measure_for(wanted, kind)
    except InputError:
        if not isinstance(wanted, str):
            raise
        names = [*patterns.columns, *(one.name for one in registered(Measure) if one.of == kind)]
        raise InputError(f"These {kind} have no column or measure {wanted!r}.{did_you_mean(wanted, names)}") from None
    if measure.needs_data or kind == "itemsets":
        raise InputError(
            "The measure {!r} needs the data. Add it when mining, with {}.", measure.name, Argument("measures")
        )
    check_tables(patterns)
    return measure


def _is_higher_better(patterns: pl.DataFrame, column: str) -> bool:
    if is_p_value(column):
        return False
    with suppress(InputError):
        return measure_for(column, kind_of(patterns)).direction == "higher"
    return True

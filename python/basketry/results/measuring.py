"""Evaluating measures on a table of patterns."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data import Counter, in_memory, require_in_memory
from basketry.data.adjustment import Adjustment
from basketry.errors import InputError
from basketry.hints import Argument
from basketry.plugin.measures import Contingency, ItemsetCounts, Measure, MeasureFunction, Patterns, ResultRows
from basketry.plugin.registry import get_measure, has_measure, registered
from basketry.plugin.schema import DESIGN_EFFECTS, SHARES, STANDARD, TABLE_COLUMNS
from basketry.results.counting import Matched, as_rules, match_patterns
from basketry.results.expectation import expectation_of
from basketry.results.kinds import Kind, kind_of
from basketry.results.stratified import has_customers, plain_design_effects, with_customers
from basketry.results.validation import checked_rules

MeasureLike = str | Measure | MeasureFunction
Measures = MeasureLike | Iterable[MeasureLike]
_RESERVED = STANDARD.keys() - SHARES["rules"]


def measure_of(measure: MeasureLike, of: str | Kind) -> Measure:
    """A measure for one kind of result: one of its own, or a measure of rules if it has a 2×2 table."""
    if isinstance(of, str):
        return get_measure(measure, of)
    is_own = has_measure(measure, of.name) if isinstance(measure, str) else getattr(measure, "of", None) == of.name
    return get_measure(measure, "rules" if of.table and not is_own else of.name)


def resolve_measures(measures: Measures | None, of: str | Kind) -> list[Measure]:
    """Resolve and deduplicate the measures. Call this before any work, so that a misspelt name fails fast."""
    if measures is None:
        return []
    listed = measures if isinstance(measures, Iterable) and not isinstance(measures, str) else [measures]
    by_name: dict[str, Measure] = {}
    for measure in (measure_of(one, of) for one in listed):
        if by_name.setdefault(measure.name, measure) != measure or measure.name in _RESERVED:
            raise _clash(measure.name)
    return list(by_name.values())


def measure_for(column: MeasureLike, of: str | Kind) -> Measure:
    """The measure that gives a column, as `confidence_interval` gives `confidence_interval_low`."""
    try:
        return measure_of(column, of)
    except InputError:
        stem, _, field = str(column).rpartition("_")
        if field not in ("low", "high"):
            raise
    return measure_of(stem, of)


def measure_giving(column: str, chosen: Iterable[Measure], of: str | Kind) -> Measure | None:
    """The measure that gives a column, if any does: one of those `chosen`, or else a registered one."""
    for measure in chosen:
        if column in (measure.name, f"{measure.name}_low", f"{measure.name}_high"):
            return measure
    with suppress(InputError):
        return measure_for(column, of)
    return None


def measure_names() -> Iterator[str]:
    """The names of all registered measures. No plugin is imported until the first name is requested."""
    yield from (measure.name for measure in registered(Measure))


def tables_of(rules: pl.DataFrame, control: Control, names: Sequence[str] = TABLE_COLUMNS) -> Contingency:
    """The 2×2 tables of rules that have the standard counts, or of any rows with those counts under other `names`.

    They have any design effects that are among the columns.
    """
    count, x, y, n = (rules[name] for name in names)
    effects = [rules[name] for name in DESIGN_EFFECTS if name in rules.columns]
    return replace(Contingency.from_counts(count, x, y, n, control), effects=effects)


def with_measures(
    patterns: pl.DataFrame,
    measures: list[Measure],
    data: Counter | Matched | None,
    control: Control,
    adjustment: Adjustment | None = None,
) -> pl.DataFrame:
    """`patterns`, which has the standard columns as counted in `data`, with a column for each of `measures`.

    `adjustment` is that of the adjusted measures, if it is not the default one.
    """
    if not measures:
        return patterns
    kind, rows = kind_of(patterns), ResultRows(patterns)
    of_rows = [one for one in measures if one.of not in ("rules", "itemsets") and not one.needs_data]
    columns = {measure.name: measure.columns(rows) for measure in of_rows}
    if of_tables := [measure for measure in measures if measure.of == "rules" and not measure.needs_data]:
        if missing := [name for name in kind.table if name not in patterns.columns]:
            raise InputError(f"{of_tables[0].name!r} needs a 2×2 table, and these {kind.name} have no {missing[0]!r}.")
        tables = tables_of(patterns, control, kind.table or TABLE_COLUMNS)
        if any(measure.clustered for measure in of_tables) and data is not None:
            tables = _with_design_effects(tables, patterns, data, control)
        for measure in of_tables:
            control.check()
            columns[measure.name] = measure.columns(tables)
    if of_data := [measure for measure in measures if measure.name not in columns]:
        if any(measure.of == "rules" for measure in of_data):
            checked_rules(patterns.head(1), f"The measure {of_data[0].name!r}")
        if data is None:
            raise InputError(
                "The measure {!r} counts other itemsets, so it needs the data: pass {}.",
                of_data[0].name,
                Argument("transactions"),
            )
        matched = data if isinstance(data, Matched) else match_patterns(patterns, data, control)
        columns |= _columns_from_data(patterns, of_data, matched, adjustment, control)
    return with_columns(patterns, [column for measure in measures for column in columns[measure.name]])


def _with_design_effects(
    tables: Contingency, rules: pl.DataFrame, data: Counter | Matched, control: Control
) -> Contingency:
    source, kind = data.source if isinstance(data, Matched) else data, kind_of(rules)
    # Patterns that count customers have each of them once, unless it is their sessions that are counted.
    counts_each_once = kind.unit == "customers" and getattr(source, "sessions", None) is None
    if not has_customers(source) or counts_each_once or not (kind.as_rules or kind.name == "rules"):
        return tables
    if kind.as_rules is not None:
        rules, data = as_rules(rules, source, control)
    matched = data if isinstance(data, Matched) else match_patterns(rules, data, control)
    return replace(tables, effects=plain_design_effects(matched, control).get_columns())


def _columns_from_data(
    patterns: pl.DataFrame, measures: list[Measure], matched: Matched, adjustment: Adjustment | None, control: Control
) -> dict[str, list[pl.Series]]:
    columns = {}
    check_values(measures, matched.source)
    if adjusted := [measure for measure in measures if measure.adjusted]:
        adjustment = adjustment or Adjustment.named(matched.source, control)
        with_value = any(one.needs_value for one in adjusted)
        expectation = expectation_of(matched, patterns, adjustment, control, with_value=with_value)
        columns = {measure.name: measure.columns(expectation) for measure in adjusted}
    if others := [measure for measure in measures if not measure.adjusted]:
        matched = with_customers(matched, control) if any(one.clustered for one in others) else matched
        columns |= _evaluate_on_data(patterns, others, matched, control)
    return columns


def has_values(source: Counter | None) -> bool:
    """Whether measures that `needs_value` work on `source`."""
    return (tx := in_memory(source)) is not None and "value" in tx.carries


def require_values(source: Counter, user: object) -> None:
    """Raise an `InputError` that names `user`, unless `source` has values."""
    if not has_values(source):
        require_in_memory(source, user).amounts(user)


def check_values(measures: Iterable[Measure], source: Counter) -> None:
    """Raise `InputError` if one of the measures needs values that `source` lacks."""
    for measure in (one for one in measures if one.needs_value):
        require_values(source, f"The measure {measure.name!r}")


def with_columns(frame: pl.DataFrame, columns: list[pl.Series]) -> pl.DataFrame:
    """`frame` with the columns of measures, which replace any of the same name."""
    names = [column.name for column in columns]
    if clashes := [name for name in names if name in _RESERVED or names.count(name) > 1]:
        raise _clash(clashes[0])
    return pl.DataFrame(frame.to_dict() | dict(zip(names, columns, strict=True)))


def _clash(name: str) -> InputError:
    return InputError(f"There would be two columns called {name!r}. Rename the measure with @measure(name=…).")


def _evaluate_on_data(
    patterns: pl.DataFrame, measures: list[Measure], matched: Matched, control: Control
) -> dict[str, list[pl.Series]]:
    """A pattern with an item that the data lacks has no ids, and gets a null."""
    frame, is_known, position = pl.DataFrame(patterns.to_dict() | matched.ids.to_dict()), matched.is_known, None
    if not is_known.all():
        frame, position = frame.filter(is_known), (is_known.cum_sum().cast(pl.Int64) - 1).set(~is_known, None)
    whole = Patterns(frame, matched.source, control)
    itemsets = None if all(measure.needs_data for measure in measures) else _itemset_counts(whole)
    columns = {}
    for measure in measures:
        control.check()
        values = measure.columns(whole if measure.needs_data or itemsets is None else itemsets)
        columns[measure.name] = [value if position is None else value.gather(position) for value in values]
    return columns


def _itemset_counts(itemsets: Patterns) -> ItemsetCounts:
    frame, supports = itemsets.frame, itemsets.source.items["support"].cast(pl.Float64)
    item_supports = _core.attach_labels(frame["itemset"], supports, itemsets.control)
    count, n = frame["count"].cast(pl.Float64), frame["total"].cast(pl.Float64)
    return ItemsetCounts(pl.DataFrame({"count": count, "n": n, "item_supports": item_supports}))

"""Evaluating measures on a table of patterns."""

from collections.abc import Iterable

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data import Counter
from basketry.data.ids import to_ids
from basketry.errors import InputError
from basketry.mining.results import item_columns
from basketry.plugin.measures import Contingency, ItemsetCounts, Measure, MeasureFunction, PatternKind, Patterns
from basketry.plugin.registry import get_measure

MeasureLike = str | Measure | MeasureFunction
Measures = MeasureLike | Iterable[MeasureLike]
_RESERVED = {
    "itemset",
    "antecedent",
    "consequent",
    "negated",
    "size",
    "count",
    "antecedent_count",
    "consequent_count",
    "total",
}


def resolve_measures(measures: Measures, of: PatternKind) -> list[Measure]:
    """The measures meant, each once. Done before any work, so that a misspelt name costs no time."""
    listed = measures if isinstance(measures, Iterable) and not isinstance(measures, str) else [measures]
    by_name: dict[str, Measure] = {}
    for measure in (get_measure(one, of) for one in listed):
        if by_name.setdefault(measure.name, measure) != measure or measure.name in _RESERVED:
            raise InputError(
                f"There would be two columns called {measure.name!r}. Rename the measure with @measure(name=…)."
            )
    return list(by_name.values())


def cells(count: pl.Series, x: pl.Series, y: pl.Series, n: pl.Series) -> pl.DataFrame:
    """The columns that a `Contingency` refers to."""
    # Built from series: Polars would divide by a constant column through its inexact reciprocal.
    count, x, y, n = (column.cast(pl.Int64) for column in (count, x, y, n))
    delta = count.cast(pl.Int128) * n.cast(pl.Int128) - x.cast(pl.Int128) * y.cast(pl.Int128)
    columns = {
        "f11": count,
        "f10": x - count,
        "f01": y - count,
        "f00": n - x - y + count,
        "x": x,
        "y": y,
        "n": n,
        "delta": delta,
    }
    return pl.DataFrame({name: column.cast(pl.Float64) for name, column in columns.items()})


def evaluate(
    measure: Measure, counts: pl.DataFrame, argument: Contingency | ItemsetCounts | Patterns
) -> list[pl.Series]:
    """The columns that `measure` gives, with a value for each row of `counts`."""
    with measure.blamed():
        value = measure(argument)
        if isinstance(value, pl.Expr):
            value = counts.with_columns(value.alias(" "))[" "]
    if not isinstance(value, pl.Series) or len(value) != counts.height:
        raise measure.breach("must return a Polars expression, or a series with a value for each pattern")
    if isinstance(value.dtype, pl.Struct):
        return [field.alias(f"{measure.name}_{field.name}") for field in value.struct.unnest()]
    return [value.alias(measure.name)]


def with_measures(
    patterns: pl.DataFrame, measures: list[Measure], source: Counter | None, control: Control
) -> pl.DataFrame:
    """`patterns`, which has the standard columns, with a column for each of `measures`."""
    if not measures:
        return patterns
    columns: dict[str, list[pl.Series]] = {}
    if of_tables := [measure for measure in measures if measure.of == "rules" and not measure.needs_data]:
        table = cells(*patterns["count", "antecedent_count", "consequent_count", "total"])
        for measure in of_tables:
            control.check()
            columns[measure.name] = evaluate(measure, table, Contingency())
    if of_data := [measure for measure in measures if measure.name not in columns]:
        if source is None:
            raise InputError(
                f"The measure {of_data[0].name!r} counts other itemsets, so it needs the data: pass transactions=."
            )
        columns |= _evaluate_on_data(patterns, of_data, source, control)
    return patterns.with_columns(column for measure in measures for column in columns[measure.name])


def _evaluate_on_data(
    patterns: pl.DataFrame, measures: list[Measure], source: Counter, control: Control
) -> dict[str, list[pl.Series]]:
    """A pattern with an item that the data lacks has no ids, and gets a null."""
    found = {name: to_ids(patterns[name], source.items["item"], control) for name in item_columns(patterns)}
    is_known = pl.select(pl.all_horizontal(is_known for _, is_known in found.values())).to_series()
    frame = patterns.with_columns(**{name: ids for name, (ids, _) in found.items()}).filter(is_known)
    position = (is_known.cum_sum().cast(pl.Int64) - 1).set(~is_known, None)
    columns = {}
    for measure in measures:
        if measure.needs_data:
            values = evaluate(measure, frame, Patterns(frame, source, control))
        else:
            values = evaluate(measure, _itemset_counts(frame, source, control), ItemsetCounts())
        columns[measure.name] = [
            value if frame.height == patterns.height else value.gather(position) for value in values
        ]
    return columns


def _itemset_counts(itemsets: pl.DataFrame, source: Counter, control: Control) -> pl.DataFrame:
    item_supports = _core.attach_labels(itemsets["itemset"], source.items["support"].cast(pl.Float64), control)
    return pl.DataFrame(
        {
            "count": itemsets["count"].cast(pl.Float64),
            "n": itemsets["total"].cast(pl.Float64),
            "item_supports": item_supports,
        }
    )

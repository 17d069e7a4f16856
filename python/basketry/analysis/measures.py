"""List the measures, and compute them for plain 2×2 tables."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, Unpack

import polars as pl

from basketry.analysis.invariance import PROPERTIES, properties_of
from basketry.control import Control, Limits, guarded, limited
from basketry.data.frames import as_frame
from basketry.errors import InputError, PluginError, some_of, warn
from basketry.plugin.measures import Contingency, Measure
from basketry.plugin.monotony import is_monotone
from basketry.plugin.registry import get_measure, registered
from basketry.results.measuring import MeasureLike, Measures, resolve_measures, with_columns
from basketry.results.validation import checked_counts

_FLOAT_BYTES = 8
_CELLS = ("f11", "f10", "f01", "f00")
_DECLARED: dict[str, type[pl.DataType]] = {
    **dict.fromkeys(["name", "of", "description", "formula", "range"], pl.String),
    "independence": pl.Float64,
    **dict.fromkeys(["direction", "source"], pl.String),
    "needs_data": pl.Boolean,
    "adjusted": pl.Boolean,
}


@guarded
def list_measures(measures: Measures | None = None) -> pl.DataFrame:
    """List the measures with their declared metadata, and the properties found by testing on seeded random tables.

    The result has `name`, `of`, `description`, `formula`, `range`, `independence`, `direction`, `source`,
    `needs_data`, `adjusted`, `symmetric`, `null_invariant`, `inversion_invariant`, `scaling_invariant` and
    `monotone`. A measure of itemsets is tested on pairs of items. A property that cannot be tested is null.

    Args:
        measures: Names or `Measure` objects, registered or not. The default is all registered measures. A name shared
            by a rule measure and an itemset measure means the rule measure.

    >>> list_measures(["lift", "cosine"])["name", "null_invariant"].rows()
    [('lift', False), ('cosine', True)]
    """
    if measures is None:
        listed = registered(Measure)
    else:
        given = measures if isinstance(measures, Iterable) and not isinstance(measures, str) else [measures]
        listed = list(map(_of_either_kind, given))
    rows = []
    for measure in listed:
        row = {name: getattr(measure, name) for name in _DECLARED}
        try:
            is_of_sets = measure.of in ("rules", "itemsets")
            row |= properties_of(measure) if is_of_sets and not measure.needs_data else {}
            row |= {"monotone": is_monotone(measure.ranked_by or measure)} if measure.of_counts else {}
        except PluginError as error:
            warn(f"{error} Its properties are unknown.")
        rows.append(row)
    return pl.DataFrame(rows, schema=_DECLARED | dict.fromkeys([*PROPERTIES, "monotone"], pl.Boolean), strict=False)


def _of_either_kind(measure: MeasureLike) -> Measure:
    if isinstance(measure, Measure):
        return measure
    kinds = {one.of for one in registered(Measure) if one.name == measure}
    return get_measure(measure, "itemsets" if kinds == {"itemsets"} else "rules")


@limited
def score_tables(tables: object, measures: Measures | None = None, **limits: Unpack[Limits]) -> pl.DataFrame:
    """Compute measures for plain 2×2 tables. Returns `f11`, `f10`, `f01`, `f00` and a column for each measure.

    Args:
        tables: A frame with those four columns, whose other columns are kept; or a list of tables, each
            `(f11, f10, f01, f00)` or `[[f11, f10], [f01, f00]]`; or a dict of them, whose keys become `name`.
        measures: The rule measures to compute. The default is every registered one that needs no data.
        **limits: See `Limits`.

    >>> score_tables({"tea → coffee": (150, 50, 650, 150)}, ["confidence", "lift"]).rows()
    [('tea → coffee', 150, 50, 650, 150, 0.75, 0.9375)]
    """
    if measures is None:
        measures = [measure for measure in registered(Measure) if measure.of == "rules" and not measure.needs_data]
    wanted = resolve_measures(measures, "rules")
    for measure in wanted:
        if measure.needs_data:
            raise InputError(f"The measure {measure.name!r} needs the data, not just a table. Use score or explain.")
    frame = _as_tables(tables)
    f11, f10, f01, f00 = cells = checked_counts(frame, _CELLS)
    if (sum(cell.cast(pl.Float64) for cell in cells[1:]) + f11 >= 2.0**63).any():
        raise InputError("The cells of a table must sum to less than 2⁶³.")
    with Control(**limits) as control:
        control.hold(_FLOAT_BYTES * frame.height * len(wanted))
        batch, columns = Contingency((f11, f10, f01, f00), control), list(cells)
        for measure in wanted:
            control.check()
            columns += measure.columns(batch)
        return with_columns(frame, columns)


def _as_tables(tables: Any) -> pl.DataFrame:
    if isinstance(tables, Mapping) and not tables.keys() & set(_CELLS):
        return _as_tables(list(tables.values())).insert_column(0, pl.Series("name", map(str, tables), pl.String))
    tables = tables.tolist() if hasattr(tables, "tolist") else tables
    if isinstance(tables, Sequence) and not isinstance(tables, str):
        rows = [_cells(table) for table in tables]
        tables = {name: [row[place] for row in rows] for place, name in enumerate(_CELLS)}
        return pl.DataFrame(tables, strict=False) if rows else pl.DataFrame(schema=dict.fromkeys(_CELLS, pl.Int64))
    frame = as_frame(tables)
    if missing := [name for name in _CELLS if name not in frame.columns]:
        raise InputError(f"These tables have no column {some_of(missing)}. For a frame of rules, use score.")
    return frame


def _cells(table: Any) -> list[Real]:
    if isinstance(table, Mapping):
        cells = [table.get(name) for name in _CELLS]
    else:
        rows = table if isinstance(table, Iterable) else ()
        cells = [cell for row in rows for cell in (row if isinstance(row, Iterable) else [row])]
    numbers = [cell for cell in cells if isinstance(cell, Real) and cell < 2**63 and not cell < 0]
    if not len(cells) == len(numbers) == 4:
        raise InputError(
            f"Each table must be four counts, (f11, f10, f01, f00); got {table!r}. Put a single table in a list."
        )
    return numbers

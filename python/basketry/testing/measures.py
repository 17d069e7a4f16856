"""Checking measures."""

import math
import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import product
from typing import Any, get_args

import polars as pl

from basketry.control import Control
from basketry.data import Counter, RowSource, Transactions
from basketry.data.sources import ID_LISTS
from basketry.errors import InputError
from basketry.mining.subgroups import Direction, discover_subgroups
from basketry.plugin import engine
from basketry.plugin.completion import complete_itemsets, complete_rules, with_labels
from basketry.plugin.measures import Measure, MeasureFunction
from basketry.plugin.monotony import is_monotone
from basketry.plugin.registry import get_measure
from basketry.plugin.schema import SIDES
from basketry.results.measuring import with_measures
from basketry.testing.samples import Sample, samples

_TOLERANCE = 1e-9
_MOST_PATTERNS = 40
_INDEPENDENT = [(6, 4, 12, 8), (1, 9, 10, 90), (3 * 10**9, 10**9, 21, 7)]

# The reference implementation's arguments for each pattern, the frame of patterns, and their data if any.
_Batch = tuple[list[tuple[Any, ...]], pl.DataFrame, Counter | None]


def check_measure(
    measure: str | Measure | MeasureFunction,
    *,
    of: str = "rules",
    on: Iterable[pl.DataFrame] = (),
    expected: Callable[..., float] | None = None,
    relative: bool = False,
    seed: int = 0,
) -> None:
    """Raise `PluginError` unless a measure follows its contract.

    It must return a number for every pattern, even with empty cells or counts in the billions, and handle an empty
    batch. It must stay within its `range` (where the bounds are plain numbers), equal its declared value at
    `independence`, and be `monotone` if it says so.

    Args:
        measure: The measure, or its name.
        of: The kind of result that a name or a plain function is a measure of.
        on: Results to try it on, if it is of a kind other than rules, itemsets and subgroups.
        expected: A reference implementation. For a measure of 2×2 tables it takes f11, f10, f01 and f00 as integers;
            for another of rules or itemsets, a `Sample` and either the itemset or the antecedent and consequent; and
            for any other kind, a row as a dict. Where it divides
            by 0 or takes the logarithm of an empty cell, any value passes.
        relative: Whether a pattern's value may depend on the other patterns, as a rank does.
        seed: The random seed for the data.
    """
    chosen, chance = measure if isinstance(measure, Measure) else get_measure(measure, of), random.Random(seed)
    is_of_tables = chosen.of == "rules" and not chosen.needs_data
    if chosen.of in ("rules", "itemsets"):
        batches = [_tables(_some_tables(chance))] if is_of_tables else _patterns(chosen, chance)
    else:
        batches = _rows(chosen, list(on) or _subgroups(chosen, chance))
    for cases, patterns, source in batches:
        columns = _values(chosen, patterns, source)
        _values(chosen, patterns.clear(), source)
        for column in columns:
            _check_range(chosen, column, cases)
        if expected is not None:
            _check_values(chosen, columns[0], [_defined(expected, case) for case in cases], cases, "is expected")
        for row in [] if relative else chance.sample(range(len(cases)), min(len(cases), 3)):
            for alone, column in zip(_values(chosen, patterns[row], source), columns, strict=True):
                _check_values(chosen, alone, [column[row]], [cases[row]], "is its value among other patterns")
    if chosen.monotone and chosen.of_counts and not is_monotone(replace(chosen, monotone=None)):
        raise chosen.breach("is declared monotone, but a rule got worse by gaining hits or by losing misses")
    if is_of_tables and chosen.independence is not None:
        cases, patterns, _ = _tables(_INDEPENDENT)
        declared = [chosen.independence] * len(cases)
        _check_values(chosen, _values(chosen, patterns, None)[0], declared, cases, "is declared for independence")


def _some_tables(chance: random.Random) -> list[tuple[int, ...]]:
    edges = [cells for cells in product((0, 3), (0, 2), (0, 5), (0, 7)) if any(cells)]
    drawn = [tuple(chance.randint(1, most) for _ in range(4)) for most in (4, 12, 60, 1000) * 10]
    return [*edges, *drawn, (5, 3, 4, 6 * 10**9), (6 * 10**9, 3, 4, 5 * 10**9), (2, 5 * 10**9, 4 * 10**9, 9)]


def _tables(tables: list[Any]) -> _Batch:
    counts = [(a, a + b, a + c, a + b + c + d) for a, b, c, d in tables]
    return tables, pl.DataFrame(counts, schema=[*engine.RULE_COLUMNS[2:], "total"], orient="row"), None


def _patterns(measure: Measure, chance: random.Random) -> Iterator[_Batch]:
    of, control = measure.of, Control(threads=1)
    for sample in samples(chance):
        every: list[Any] = sample.rules(1) if of == "rules" else [(ids,) for ids in sample.itemsets(1)]
        drawn = chance.sample(every, min(len(every), _MOST_PATTERNS))
        names = engine.RULE_COLUMNS if of == "rules" else ("itemset", "count")
        rows = [[*map(list, sides), *_counts(sample, sides)] for sides in drawn]
        schema = {name: pl.Int64() if name.endswith("count") else ID_LISTS for name in names}
        source = sample.source(Transactions if measure.needs_value else RowSource if measure.adjusted else Counter)
        labelled = with_labels(
            pl.DataFrame(rows, schema=schema, orient="row"),
            source,
            control,
            SIDES if measure.of == "rules" else ["itemset"],
        )
        complete = complete_rules if measure.of == "rules" else complete_itemsets
        yield [(sample, *sides) for sides in drawn], complete(labelled, sample.total, control), source


def _subgroups(measure: Measure, chance: random.Random) -> list[pl.DataFrame]:
    """Subgroups of a yes-or-no target and of a number, in both directions."""
    if measure.of != "subgroups":
        raise InputError(f"To check a measure of {measure.of}, pass some as on=.")
    sample = list(samples(chance))[-1]
    return [
        discover_subgroups(sample.transactions, target, direction=direction, holdout=None, diverse=False)
        for target in ("week > 3", "week")
        for direction in get_args(Direction)
    ]


def _rows(measure: Measure, results: list[pl.DataFrame]) -> Iterator[_Batch]:
    for result in (one.drop(measure.name, strict=False) for one in results):
        yield [(row,) for row in result.iter_rows(named=True)], result, None


def _counts(sample: Sample, sides: tuple[tuple[int, ...], ...]) -> list[int]:
    return [sample.count(*sides), *(map(sample.count, sides) if len(sides) > 1 else [])]


def _values(measure: Measure, patterns: pl.DataFrame, source: Counter | None) -> list[pl.Series]:
    scored = with_measures(patterns, [measure], source, Control(threads=1))
    columns = [column for column in scored if column.name == measure.name or column.name not in patterns.columns]
    for column in columns:
        if patterns.height and not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
            raise measure.breach(f"returned {column.dtype}, which is not a number")
        if column.has_nulls():
            raise measure.breach("returned a null; a value that is undefined is NaN")
    return [column.cast(pl.Float64) for column in columns]


def _check_range(measure: Measure, column: pl.Series, cases: list[tuple[Any, ...]]) -> None:
    low, _, high = (measure.range or "").strip("[]()").partition(",")
    least, most = _number(low, -math.inf), _number(high, math.inf)
    for value, case in zip(column, cases, strict=True):
        if value < least - _TOLERANCE or value > most + _TOLERANCE:
            raise measure.breach(f"gave {value} for {case}, outside its range {measure.range}")


def _number(text: str, otherwise: float) -> float:
    try:
        return float(Fraction(text.replace("−", "-").replace("½", "1/2").replace("¼", "1/4")))
    except ValueError:
        return otherwise


def _defined(expected: Callable[..., float], case: tuple[Any, ...]) -> float | None:
    try:
        return float(expected(*case))
    except ZeroDivisionError:
        return None
    except ValueError:
        # As from the logarithm of an empty cell.
        if 0 not in case:
            raise
        return None


def _check_values(measure: Measure, column: pl.Series, wanted: list[Any], cases: list[Any], why: str) -> None:
    for value, right, case in zip(column, wanted, cases, strict=True):
        if right is None or (math.isnan(value) and math.isnan(right)):
            continue
        if not math.isclose(value, right, rel_tol=_TOLERANCE, abs_tol=1e-12):
            raise measure.breach(f"gave {value} for {case}, where {right} {why}")

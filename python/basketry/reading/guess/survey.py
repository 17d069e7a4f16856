"""Guesses that need more than a sample: column types, the separator within cells, and a row of totals.

Each is made from all the rows, and gives the same answer for any chunk size. A pass is made only if
there is something to find out.
"""

import math
import re
from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from basketry.data.text.columns import TOTAL
from basketry.data.text.conditions import FormulaFinder, typed
from basketry.data.text.spelling import tidy, tidy_column
from basketry.data.text.types import Notation
from basketry.data.text.values import to_numbers, without_unit
from basketry.reading.grid import shown
from basketry.reading.layouts.cells import SplittingFinder
from basketry.reading.layouts.roles import time_formula, value_expression
from basketry.reading.options import ReadOptions
from basketry.reading.plan import ITEMS, ReadPlan


def with_formulas(plan: ReadPlan, first: pl.DataFrame, options: ReadOptions) -> ReadPlan:
    """Add `where`, `value` and `time`. Their columns' kinds come from the `first` rows; formats come later."""
    condition, value, time = options.condition, options.value, options.time
    return replace(
        plan,
        where=None if condition is None else typed(condition, first, "where", "boolean"),
        value=None if value is None else typed(value_expression(value, first.columns), first, "value", "number"),
        time=None if time is None else time_formula(time, first),
    )


def with_condition(plan: ReadPlan, chunks: Iterable[pl.DataFrame], options: ReadOptions) -> ReadPlan:
    """Add the types of the columns that `where` uses."""
    if plan.where is None:
        return plan
    finder = FormulaFinder(plan.where, _notation(plan, options))
    for chunk in chunks if finder.is_needed else ():
        finder.see(chunk)
    return replace(plan, where=finder.result())


def with_types(plan: ReadPlan, chunks: Iterable[tuple[pl.DataFrame, pl.DataFrame]], options: ReadOptions) -> ReadPlan:
    """Add the types of `value` and `time`, and how baskets are split.

    Each chunk is a pair: all its rows, and those that pass `where`. Only the latter must parse, but all of them
    help to infer the notation.
    """
    formulas = {"value": plan.value, "time": plan.time}
    finders = {name: FormulaFinder(one, _notation(plan, options)) for name, one in formulas.items() if one is not None}
    cells = _splitting_finder(plan, options)
    for whole, chunk in chunks if cells or any(finder.is_needed for finder in finders.values()) else ():
        for finder in finders.values():
            finder.see(chunk)
            if chunk.height < whole.height:
                finder.glimpse(whole)
        if cells is not None:
            cells.see(chunk[plan.columns[str(plan.basket)]])
    plan = replace(plan, **{name: finder.result() for name, finder in finders.items()})  # type: ignore[arg-type]
    if cells is None:
        return plan
    splitting, notes = cells.result()
    return replace(plan, splitting=splitting, notes=[*plan.notes, *notes])


def _splitting_finder(plan: ReadPlan, options: ReadOptions) -> SplittingFinder | None:
    if plan.splitting is None or not plan.splitting.is_open:
        return None
    return SplittingFinder("the rows" if plan.basket == ITEMS else str(plan.basket), options.item_separator)


def _notation(plan: ReadPlan, options: ReadOptions) -> Notation:
    return replace(options.notation, decimal=plan.decimal)


def with_total_row(plan: ReadPlan, whole: pl.DataFrame, options: ReadOptions) -> ReadPlan:
    """Drop the last row of a table if it is labelled as a total and its numbers really sum the rows above."""
    if plan.layout != "table" or not options.is_tidy or whole.height < 3:
        return plan
    last = ["" if cell is None else tidy(str(cell)) for cell in whole.row(-1)]
    others = [whole.to_series(at) for at, cell in enumerate(last) if cell and not re.fullmatch(f"{TOTAL}|All", cell)]
    if not 0 < len(others) < len(list(filter(None, last))) or not all(map(_ends_in_total, others)):
        return plan
    note = f"Skipped the last row, which sums the others: {shown(last)!r}."
    return replace(plan, cleanups=replace(plan.cleanups, total_row=True), notes=[*plan.notes, note])


def _ends_in_total(column: pl.Series) -> bool:
    """Whether the last cell is the sum of the others, up to rounding, or their count if they are words."""
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
        return False
    texts = without_unit(tidy_column(column.cast(pl.String)))
    for numbers in (to_numbers(texts, "."), to_numbers(texts, ",")):
        above = numbers[:-1].drop_nulls()
        total = float(above.sum()) if len(above) else texts[:-1].count()
        if numbers[-1] and math.isclose(numbers[-1], total, abs_tol=0.0051) and len(above) != 1:
            return True
    return False

"""What needs more than a sample: the types of columns, the separator within cells, and a row of totals.

Each is found from all the rows, and is the same for any chunk size. A type holds for all the files. A file is
read only for as long as there is something to find out.
"""

import math
import re
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import polars as pl

from basketry.control import Control
from basketry.data.text.columns import folded
from basketry.data.text.dtypes import is_text
from basketry.data.text.inference import TypeFinder
from basketry.data.text.numbers import to_numbers
from basketry.data.text.spelling import tidy, tidy_column
from basketry.data.text.typed import Typing
from basketry.data.text.types import Notation
from basketry.data.text.words import TOTAL
from basketry.reading.grid import shown
from basketry.reading.guess.order_fields import OrderFieldFinder
from basketry.reading.guess.splitting import SplittingFinder
from basketry.reading.options import ReadOptions
from basketry.reading.plan import ITEMS, ReadPlan
from basketry.reading.rows import FRAME


@dataclass(frozen=True)
class Planned:
    """The plan of a file, and a function that makes a pass over its cells."""

    plan: ReadPlan
    cells: Callable[[], Generator[pl.DataFrame]]


def completed(files: Sequence[Planned], options: ReadOptions, control: Control) -> list[ReadPlan]:
    """The plans of these files, with all that is found from their rows."""
    survey = _Survey(options, _notation([one.plan for one in files], options), control)
    plans = [survey.passed_over(file) for file in files]
    return list(map(survey.completed, plans))


def _notation(plans: Sequence[ReadPlan], options: ReadOptions) -> Notation:
    known = [plan.typing.notation for plan in plans]
    marks = {one.usual_decimal for one in known}
    stored = [one.stored_numbers for one in known if one.stored_numbers is not None]
    usual = marks.pop() if len(marks) == 1 else None
    return replace(options.notation, usual_decimal=usual, stored_numbers=pl.concat(stored) if stored else None)


class _Survey:
    def __init__(self, options: ReadOptions, notation: Notation, control: Control) -> None:
        self._options, self._notation, self._control = options, notation, control
        self._finders: dict[str, TypeFinder] = {}

    def passed_over(self, file: Planned) -> ReadPlan:
        """Show a file's cells to the finders. Its plan comes back complete but for the types."""
        plan, control = file.plan, self._control
        fields, splitting = OrderFieldFinder(plan, control), self._splitting_finder(plan)
        finders = {name: self._finder(name, plan) for name in plan.typed}
        if finders or splitting or fields.is_needed:
            with closing(file.cells()) as chunks:
                for chunk in chunks:
                    finders = {name: one for name, one in finders.items() if self._is_written(chunk[name], plan)}
                    for name, finder in finders.items():
                        finder.see(chunk[name], control)
                    fields.see(chunk)
                    if splitting is not None:
                        splitting.see(chunk[plan.columns[str(plan.basket)]])
                    elif not fields.is_needed and all(finder.is_settled for finder in finders.values()):
                        break
        plan = replace(fields.applied_to(plan), typed=list(finders))
        if splitting is None:
            return plan
        found, notes = splitting.result()
        return replace(plan, splitting=found, notes=[*plan.notes, *notes])

    def _splitting_finder(self, plan: ReadPlan) -> SplittingFinder | None:
        if plan.splitting is None or not plan.splitting.is_open:
            return None
        name = "the rows" if plan.basket == ITEMS else str(plan.basket)
        return SplittingFinder(
            name, self._options.item_separator, is_tidy=self._options.is_tidy and plan.format != FRAME
        )

    def _finder(self, name: str, plan: ReadPlan) -> TypeFinder:
        """Files share the finder of a column, however they spell its name."""
        others = (known for known in self._finders if known not in plan.loaded and folded(known) == folded(name))
        if name not in self._finders:
            alike = next(others, None)
            is_time = name == plan.time_column
            self._finders[name] = self._finders[alike] if alike else TypeFinder(name, self._notation, is_time=is_time)
        return self._finders[name]

    def _is_written(self, column: pl.Series, plan: ReadPlan) -> bool:
        """Whether a column needs a type: it is text, or it is the time and its numbers may be dates."""
        if column.name != plan.time_column or not column.dtype.is_numeric():
            return is_text(column.dtype)
        first = str(column.first(ignore_nulls=True))
        return self._notation.time_format is not None or bool(re.fullmatch(r"(19|20)\d{6}(\d{4}|\d{6})?", first))

    def completed(self, plan: ReadPlan) -> ReadPlan:
        types = {name: self._finders[name].result() for name in plan.typed}
        return replace(plan, typing=Typing(self._notation, types))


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
    texts = tidy_column(column.cast(pl.String))
    for numbers in (to_numbers(texts, ".")["value"], to_numbers(texts, ",")["value"]):
        above = numbers[:-1].drop_nulls()
        total = float(above.sum()) if len(above) else texts[:-1].count()
        if numbers[-1] and math.isclose(numbers[-1], total, abs_tol=0.0051) and len(above) != 1:
            return True
    return False

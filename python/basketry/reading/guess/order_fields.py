"""Fields of the order: columns that an export fills in on one line of each transaction, and leaves blank on the rest.

`where` must see their value on every line. But a column of the lines can be sparse too, such as a mark on the few that
were returned. So a column counts if every transaction has it exactly once; or if it is only ever on a first line, and
that is too common for chance or the file has other such columns.
"""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from basketry.control import Control
from basketry.data.frames import weight
from basketry.errors import warn
from basketry.reading.parse import is_written
from basketry.reading.plan import ReadPlan

# This many transactions of several lines seldom all have a line's own field on their first.
_BEYOND_CHANCE = 6
_FIRST_ROWS = 4000
_LINES = "(lines)"


def is_on_first_lines(ids: Sequence[str], cells: Sequence[str]) -> bool:
    """Whether, in a sample of line items, exactly the first line of each transaction has a cell."""
    are_first = [at == 0 or id != ids[at - 1] for at, id in enumerate(ids)]
    return not all(are_first) and are_first == list(map(bool, cells))


class OrderFieldFinder:
    """Finds the fields of the order among the columns that matter to `where`, in chunks of any size."""

    def __init__(self, plan: ReadPlan, control: Control) -> None:
        self._control, self._keys = control, [plan.columns.get(key, key) for key in plan.roles.transaction or ()]
        self._names = [name for name in plan.cleanups.may_be_order_fields if name not in self._keys]
        self._orders: list[pl.DataFrame] = []

    @property
    def is_needed(self) -> bool:
        """Whether any column may still be one."""
        return bool(self._names)

    def see(self, chunk: pl.DataFrame) -> None:
        """Process another chunk of the lines."""
        # The first rows rule out nearly every column, at little cost.
        for lines in (chunk[:_FIRST_ROWS], chunk[_FIRST_ROWS:]):
            if not self._names:
                return
            marked = lines.drop_nulls(self._keys).select(
                *self._keys,
                pl.lit(1, pl.UInt32).alias(_LINES),
                *(pl.when(is_written(name, lines)).then(pl.col(name)) for name in self._names),
                *(is_written(name, lines).cast(pl.UInt32).alias(f"(times {name})") for name in self._names),
                *(is_written(name, lines).alias(f"(first {name})") for name in self._names),
            )
            self._orders.append(self._by_order(marked))
            self._control.require(sum(map(weight, self._orders)))

    def _by_order(self, lines: pl.DataFrame) -> pl.DataFrame:
        """A row for each transaction. A column that one of them has twice is ruled out."""
        orders = lines.group_by(self._keys).agg(
            pl.col(_LINES).sum(),
            *(pl.col(name).first(ignore_nulls=True) for name in self._names),
            *(pl.col(f"(times {name})").sum() for name in self._names),
            *(pl.col(f"(first {name})").first() for name in self._names),
        )
        self._names = [name for name in self._names if not (orders[f"(times {name})"] > 1).any()]
        return orders

    def applied_to(self, plan: ReadPlan) -> ReadPlan:
        """The plan, with a table of these fields if there are any."""
        if not self._names or not self._orders:
            return plan
        orders = self._by_order(pl.concat(self._orders, how="diagonal_relaxed"))
        several = orders.filter(pl.col(_LINES) > 1)
        written = {name: int(several[f"(times {name})"].sum()) for name in self._names}
        in_all = [name for name in self._names if written[name] and orders[f"(times {name})"].min() == 1]
        on_first = [name for name in self._names if 0 < written[name] == several[f"(first {name})"].sum()]
        is_usual = bool(in_all) or plan.cleanups.has_order_fields
        declared = [plan.columns.get(name) for name in plan.roles.attributes]
        found = [
            name
            for name in self._names
            if name in in_all
            or (name in declared and written[name])
            or (name in on_first and (is_usual or written[name] >= _BEYOND_CHANCE))
        ]
        notes = [f"{name!r} is written on one line of each transaction, and holds for all its lines." for name in found]
        for name in (name for name in on_first if name not in found):
            notes.append(
                f"{name!r} is only ever on the first line of a transaction, and was taken for that line's own."
            )
            warn(notes[-1])
        fields = orders.select(*self._keys, *found) if found else None
        return replace(plan, order_fields=fields, notes=[*plan.notes, *notes])

"""The columns of a frame that describe transactions rather than hold items."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from basketry.control import require_polars_threads
from basketry.data.text.columns import as_name, as_names, find_column, folded
from basketry.data.text.conditions import Formula, on_whole, typed
from basketry.data.text.sql import as_expression
from basketry.data.text.types import SAMPLE_CELLS, is_text, kind_of_dtype
from basketry.errors import InputError


@dataclass(frozen=True)
class Roles:
    """The names of those columns.

    Attributes:
        transaction: The columns of transaction ids. None if the user did not say, so that one may be guessed,
            and empty if there is none.
        frequency: The column with the number of times the whole transaction occurred.
        attributes: The columns to keep for each transaction, including the customer and the time.
        customer: The column of customers.
        time: The column of times.
    """

    transaction: Sequence[str] | None = None
    frequency: str | None = None
    attributes: Sequence[str] = ()
    customer: str | None = None
    time: str | None = None

    @classmethod
    def named(
        cls,
        transaction: str | Sequence[str] | None,
        frequency: str | None,
        attributes: str | Sequence[str] = (),
        customer: str | None = None,
        time: str | None = None,
    ) -> "Roles":
        """The roles that a user's arguments give."""
        carried = [name for name in (as_name(customer, "customer"), as_name(time, "time")) if name is not None]
        others = [name for name in as_names(attributes, "attributes") if folded(name) not in map(folded, carried)]
        keys = None if transaction is None else as_names(transaction, "transaction")
        return cls(keys, as_name(frequency, "frequency"), list(dict.fromkeys(others + carried)), customer, time)

    @property
    def is_event_log(self) -> bool:
        """Whether the rows of one customer and time are one transaction."""
        return self.transaction is None and self.customer is not None and self.time is not None

    @property
    def keys(self) -> list[str]:
        """The columns that lines are grouped by. With none, each line is a transaction."""
        return [str(self.customer), str(self.time)] if self.is_event_log else list(self.transaction or ())

    @property
    def columns(self) -> list[str]:
        """Every column that has a role."""
        return list(dict.fromkeys([*self.keys, *self.attributes, *filter(None, [self.frequency])]))


def value_expression(value: str | pl.Expr, columns: Sequence[str]) -> pl.Expr:
    """Parse the argument `value`. A column name needs no quotes, whatever characters it contains."""
    is_name = isinstance(value, str) and folded(value) in map(folded, columns)
    return pl.col(str(value)) if is_name else as_expression(value, "value")


def time_formula(name: str, sample: pl.DataFrame) -> Formula:
    """The formula that gives the column of times its type."""
    require_polars_threads("time")
    formula = typed(pl.col(name), sample, "time", None)
    view = formula.views[0]
    cells = sample[view.column].head(SAMPLE_CELLS).drop_nulls()
    kind = view.kind if is_text(cells.dtype) else kind_of_dtype(cells.dtype)
    if len(cells) and kind not in ("number", "time", "instant", "month"):
        raise InputError(
            f"time must name a column of dates, of dates with times, or of numbers, but {name!r} has "
            f"{str(cells[0])[:40]!r}."
        )
    return formula if len(cells) else typed(pl.col(name), sample, "time", "time")


def with_typed_time(frame: pl.DataFrame, roles: Roles) -> pl.DataFrame:
    """A whole frame with dates or numbers in its column of times, if it has one."""
    if roles.time is None:
        return frame
    times = on_whole(time_formula(roles.time, frame), frame).evaluate(frame)
    return frame.with_columns(times.alias(find_column(roles.time, frame.columns)))

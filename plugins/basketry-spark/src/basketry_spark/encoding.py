"""On an executor: from the Arrow batches of a partition to parts, by basketry's own encoding."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import basketry as bk
import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrame

from basketry_spark.jobs import TaskLimits

# A part of this many line items takes a Python worker about half a gigabyte.
PART_LINES = 5_000_000
_ROW = "(row)"

Part = bk.Transactions | bk.BasketryError
Survey = Callable[[Part], object]


@dataclass(frozen=True)
class Roles:
    """The columns that are used. With no `keys`, each row is a basket."""

    keys: list[str]
    items: str
    frequency: str | None
    attributes: list[str]
    customer: str | None
    time: str | None

    @property
    def columns(self) -> list[str]:
        """All the used columns, without duplicates."""
        optional = filter(None, [self.frequency, self.customer, self.time])
        return list(dict.fromkeys([*self.keys, self.items, *optional, *self.attributes]))


def encoded(frame: DataFrame, roles: Roles, survey: Survey, limits: TaskLimits) -> DataFrame:
    """A row for each part, with the pickled part and the pickled result of `survey` on it.

    `frame` has just the columns of `roles`, and no transaction spans its partitions.
    """
    # mapInArrow fails on a name with a dot in it.
    plain, size = frame.toDF(*(f"column_{at}" for at in range(len(frame.columns)))), PART_LINES
    return plain.mapInArrow(
        lambda batches: _pickles(batches, roles, size, survey, limits), "part binary, survey binary"
    )


def _pickles(batches: Iterable[Any], roles: Roles, size: int, survey: Survey, limits: TaskLimits) -> Iterator[Any]:
    filled = (batch.rename_columns(roles.columns) for batch in batches if batch.num_rows)
    for run in filter(None, [list(filled)] if roles.keys else _runs(filled, roles.items, size)):
        try:
            part: Part = _transactions(pl.DataFrame(pa.Table.from_batches(run).combine_chunks()), roles, limits)
        except bk.BasketryError as error:
            part = error
        yield pa.record_batch({"part": [pickle.dumps(part)], "survey": [pickle.dumps(survey(part))]})


def _runs(batches: Iterable[Any], baskets: str, size: int) -> Iterator[list[Any]]:
    """Batches of baskets in runs of about `size` line items. The last has from half to one and a half times that."""
    full: list[Any] = []
    rest, lines = [], 0
    for batch in batches:
        rest.append(batch)
        lines += max(len(batch[baskets].values), batch.num_rows)
        if full and 2 * lines >= size:
            yield full
            full = []
        if lines >= size:
            full, rest, lines = rest, [], 0
    yield full + rest


def _transactions(lines: pl.DataFrame, roles: Roles, limits: TaskLimits) -> bk.Transactions:
    control = limits.control()
    # The case of labels is handled on the driver, which sees them all.
    options: dict[str, Any] = {"merge_case": False, "threads": control.threads, "max_memory": control.max_memory}
    if not (roles.keys or roles.attributes or roles.customer or roles.time):
        frequency = None if roles.frequency is None else lines[roles.frequency]
        return bk.Transactions.from_baskets(lines[roles.items], frequency=frequency, **options)
    return bk.Transactions.from_long(
        lines if roles.keys else lines.with_row_index(_ROW),
        transaction=roles.keys or _ROW,
        item=roles.items,
        frequency=roles.frequency,
        attributes=roles.attributes,
        customer=roles.customer,
        time=roles.time,
        **options,
    )

"""From a Spark DataFrame to parts: one shuffle by transaction, and then basketry's own encoding, through Arrow."""

import math
import pickle
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_
from typing import Any, Unpack

import basketry as bk
import polars as pl
import pyarrow as pa  # type: ignore[import-untyped]
from pyspark.sql import Column, DataFrame, types
from pyspark.sql import functions as sql
from pyspark.sql.classic.dataframe import DataFrame as ClassicFrame

from basketry_spark.jobs import TaskLimits, watched
from basketry_spark.source import SparkTransactions

# A part of this many line items takes a Python worker about half a gigabyte.
_PART_LINES = 5_000_000
_ITEM_TYPES = (types.StringType, types.CharType, types.VarcharType, types.IntegralType, types.NullType)
_ROW = "(row)"


def scan(
    frame: DataFrame,
    *,
    transaction: str | Sequence[str] = (),
    item: str | None = None,
    basket: str | None = None,
    frequency: str | None = None,
    attributes: str | Sequence[str] = (),
    merge_case: bool | None = None,
    parts: int | None = None,
    **limits: Unpack[bk.Limits],
) -> SparkTransactions:
    """The transactions of a Spark DataFrame, for `mine_itemsets`, `mine_rules`, `score` and the rest.

    The rows may be in any order and in any partitions. The items, the counts and every result are those
    that `Transactions.from_long` or `from_baskets` would give.

    Args:
        frame: A row per line item, or a row per basket.
        transaction: The column, or columns, of transaction ids. Baskets need none.
        item: The column of items, for a row per line item.
        basket: The array column whose cells each hold a basket. By default the only array column.
        frequency: A column with how many times the whole transaction occurred; never a quantity.
        attributes: Columns to keep for each transaction, for `stratify` and `simpson`.
        merge_case: Whether labels that differ only in case are one item. By default they are not, with a warning.
        parts: How many parts to make. By default one for each core, or for every 5 million line items if that is more.
        **limits: See `basketry.Limits`. `max_memory` holds for the driver and for each task.
    """
    _check_frame(frame)
    if parts is not None and (isinstance(parts, bool) or not isinstance(parts, int) or parts < 1):
        raise bk.InputError(f"parts must be a whole number, 1 or more; got {parts!r}.")
    keys = _names(frame, transaction, "transaction")
    items = _items(frame, keys, item, basket)
    weights = _name(frame, frequency, "frequency")
    roles = _Roles(keys, items, weights, _names(frame, attributes, "attributes"))
    context = frame.sparkSession.sparkContext
    with bk.Control(**limits) as control:
        has_id = reduce(and_, (_is_known(frame, key) for key in keys), sql.lit(True))
        is_array = isinstance(frame.schema[items].dataType, types.ArrayType)
        size = sql.greatest(sql.size(_column(items)), sql.lit(1)) if is_array else sql.lit(1)
        lines, unkeyed = watched(frame.select(sql.sum(size), sql.count_if(~has_id)).collect, context, control)[0]
        notes = [f"Dropped {unkeyed:,} row{'s' * (unkeyed != 1)} with a null transaction id."] * bool(unkeyed)
        for note in notes:
            warnings.warn(note, bk.BasketryWarning, stacklevel=2)
        parts = parts or max(context.defaultParallelism, math.ceil((lines or 0) / _PART_LINES))
        # By a hash of the id, or in turn: either way a part is a fair sample, however the frame was sorted.
        mixed = frame.filter(has_id).select(*map(_column, roles.columns)).repartition(parts, *map(_column, keys))
        # mapInArrow fails on a name with a dot in it.
        mixed, task = mixed.toDF(*(f"column_{at}" for at in range(len(roles.columns)))), TaskLimits.of(control)
        encoded = mixed.mapInArrow(lambda batches: roles.encoded(batches, task), "part binary")
        # Even this runs the shuffle, if Spark plans adaptively.
        rows = watched(lambda: encoded.rdd, context, control)
        return SparkTransactions(rows.map(lambda row: bytes(row.part)), notes, merge_case, control)


@dataclass(frozen=True)
class _Roles:
    keys: list[str]
    items: str
    frequency: str | None
    attributes: list[str]

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.keys, self.items, *filter(None, [self.frequency]), *self.attributes]))

    def encoded(self, batches: Iterable[Any], limits: TaskLimits) -> Iterator[Any]:
        """On an executor: the record batches of one partition, as one pickle."""
        frames = [pl.DataFrame(batch.rename_columns(self.columns)) for batch in batches if batch.num_rows]
        if frames:
            try:
                part: object = self._transactions(pl.concat(frames, rechunk=True), limits.control())
            except bk.BasketryError as error:
                part = error
            yield pa.record_batch([pa.array([pickle.dumps(part)], pa.binary())], ["part"])

    def _transactions(self, lines: pl.DataFrame, control: bk.Control) -> bk.Transactions:
        # The case of labels is judged on the driver, which sees them all.
        options: dict[str, Any] = {"merge_case": False, "threads": control.threads, "max_memory": control.max_memory}
        if not self.keys and not self.attributes:
            frequency = None if self.frequency is None else lines[self.frequency]
            return bk.Transactions.from_baskets(lines[self.items], frequency=frequency, **options)
        return bk.Transactions.from_long(
            lines if self.keys else lines.with_row_index(_ROW),
            transaction=self.keys or _ROW,
            item=self.items,
            frequency=self.frequency,
            attributes=self.attributes,
            **options,
        )


def _check_frame(frame: object) -> None:
    if not isinstance(frame, DataFrame):
        raise bk.InputError(
            f"basketry_spark.scan takes a pyspark.sql.DataFrame; got a {type(frame).__name__}. For files and Polars "
            "frames use basketry.scan."
        )
    if not isinstance(frame, ClassicFrame):
        raise bk.InputError("Spark Connect cannot cache parts on the executors. Use a classic Spark session.")
    if frame.isStreaming:
        raise bk.InputError("A stream has no end, and so no supports. Mine a table that it is written to.")


def _items(frame: DataFrame, keys: list[str], item: str | None, basket: str | None) -> str:
    """The column of the items, if it can hold them."""
    arrays = [field.name for field in frame.schema if isinstance(field.dataType, types.ArrayType)]
    if item is None and basket is None and len(arrays) == 1:
        basket = arrays[0]
    name = _name(frame, item, "item") or _name(frame, basket, "basket")
    if name is None or name in keys or (item is not None and (basket is not None or not keys)):
        raise bk.InputError(
            "Name transaction= and item= for a row per line item, or basket= for an array column. They are different "
            f"columns, among {frame.columns}."
        )
    dtype = frame.schema[name].dataType
    if basket is not None and name not in arrays:
        raise bk.InputError(
            f"basket must be an array column, and {name!r} is {dtype.simpleString()}. Split it first, with "
            "pyspark.sql.functions.split."
        )
    if not isinstance(dtype.elementType if isinstance(dtype, types.ArrayType) else dtype, _ITEM_TYPES):
        raise bk.InputError(f"Items are strings or integers, but {name!r} is {dtype.simpleString()}. Cast it.")
    return name


def _name(frame: DataFrame, name: str | None, argument: str) -> str | None:
    """The column's name as the frame spells it."""
    if name is None:
        return None
    if not isinstance(name, str):
        raise bk.InputError(f"{argument} takes the name of a column; got {name!r}.")
    alike = [column for column in frame.columns if column.casefold() == name.casefold()]
    if len(alike) != 1:
        problem = f"{len(alike)} columns are" if alike else "no column is"
        raise bk.InputError(f"{argument} names {name!r}, and {problem} called so. The columns are {frame.columns}.")
    return alike[0]


def _names(frame: DataFrame, names: str | Sequence[str], argument: str) -> list[str]:
    listed: Any = names if isinstance(names, list | tuple) else [names]
    return list(dict.fromkeys(filter(None, (_name(frame, name, argument) for name in listed))))


def _column(name: str) -> Column:
    """Quoted, or Spark would take a dot in the name for a field of a struct."""
    return sql.col(f"`{name.replace('`', '``')}`")


def _is_known(frame: DataFrame, key: str) -> Column:
    is_float = isinstance(frame.schema[key].dataType, types.FloatType | types.DoubleType)
    return _column(key).isNotNull() & ~sql.isnan(_column(key)) if is_float else _column(key).isNotNull()

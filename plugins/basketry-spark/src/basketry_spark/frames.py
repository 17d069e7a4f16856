"""From a Spark DataFrame to parts of whole transactions, with one shuffle where that is needed."""

import math
import warnings
from collections.abc import Sequence
from functools import partial, reduce
from operator import and_
from typing import Any, Unpack

import basketry as bk
from pyspark.sql import Column, DataFrame, types
from pyspark.sql import functions as sql
from pyspark.sql.classic.dataframe import DataFrame as ClassicFrame

from basketry_spark import encoding
from basketry_spark.cache import Cache
from basketry_spark.encoding import Roles, Survey, encoded
from basketry_spark.jobs import TaskLimits, watched
from basketry_spark.sessions import refuse_connect
from basketry_spark.source import SparkTransactions

# Beyond this many partitions for each core, it is worth a job to learn whether they are too small.
_PARTITIONS_PER_CORE = 4
_ITEM_TYPES = (types.StringType, types.CharType, types.VarcharType, types.IntegralType, types.NullType)
_TIME_TYPES = (types.DateType, types.TimestampType, types.TimestampNTZType, types.NumericType)


def scan(
    frame: DataFrame,
    *,
    transaction: str | Sequence[str] = (),
    item: str | None = None,
    basket: str | None = None,
    frequency: str | None = None,
    attributes: str | Sequence[str] = (),
    customer: str | None = None,
    time: str | None = None,
    merge_case: bool | None = None,
    parts: int | None = None,
    **limits: Unpack[bk.Limits],
) -> SparkTransactions:
    """Open a Spark DataFrame as transactions, for `discover_rules`, `mine_rules`, `score` and the rest.

    The rows may be in any order and in any partitions. The items, the counts and every result are the same as with
    `Transactions.from_long` or `from_baskets`.

    Args:
        frame: A row per line item, or a row per basket.
        transaction: The column, or columns, of transaction ids. Baskets need none.
        item: The column of items, for a row per line item.
        basket: The array column whose cells each contain a basket. By default the only array column.
        frequency: A column with how many times the whole transaction occurred; never a quantity.
        attributes: Columns to keep for each transaction, for `stratify`, `simpson` and `adjust_for`.
        customer: The column of customers. Tests then allow for repeat visits.
        time: The column of dates, timestamps or numbers that say when each transaction happened.
        merge_case: Whether labels that differ only in case are one item. By default they are not, with a warning.
        parts: The number of parts to shuffle the rows into. The default is one per core, or one per 5 million line
            items if that is more; baskets with no ids are then shuffled only if necessary.
        **limits: See `basketry.Limits`. `max_memory` applies to the driver and to each task.
    """
    _check_frame(frame)
    if parts is not None and (isinstance(parts, bool) or not isinstance(parts, int) or parts < 1):
        raise bk.InputError(f"parts must be a whole number, 1 or more; got {parts!r}.")
    keys = _names(frame, transaction, "transaction")
    items = _items(frame, keys, item, basket)
    weights, kept = _name(frame, frequency, "frequency"), _names(frame, attributes, "attributes")
    roles = Roles(keys, items, weights, kept, _name(frame, customer, "customer"), _time(frame, time))
    used = frame.select(*map(_column, roles.columns))
    with bk.Control(**limits) as control:
        if not keys and parts is None:
            ways = [partial(_in_place, used, roles, control), partial(_shuffled, used, roles, None, control)]
            return SparkTransactions(ways, roles, [], merge_case, control)
        enough, unkeyed = _sized(used, roles, control)
        notes = [f"Dropped {unkeyed:,} row{'s' * (unkeyed != 1)} with a null transaction id."] * bool(unkeyed)
        for note in notes:
            warnings.warn(note, bk.BasketryWarning, stacklevel=2)
        shuffled = partial(_shuffled, used, roles, parts or enough, control)
        return SparkTransactions([shuffled], roles, notes, merge_case, control)


def _in_place(frame: DataFrame, roles: Roles, control: bk.Control, survey: Survey) -> Cache:
    """Parts from the partitions as they are, but with many small ones joined."""
    cache = _cached(frame, roles, control, survey)
    partitions = cache.parts.getNumPartitions()
    if partitions > _PARTITIONS_PER_CORE * cache.parts.context.defaultParallelism:
        enough, _ = _sized(frame, roles, control)
        if partitions > enough:
            cache.release()
            return _cached(frame.coalesce(enough), roles, control, survey)
    return cache


def _shuffled(frame: DataFrame, roles: Roles, parts: int | None, control: bk.Control, survey: Survey) -> Cache:
    """Parts by a hash of the id, or round-robin: either way each is a fair sample, however the frame was sorted."""
    parts = parts or _sized(frame, roles, control)[0]
    mixed = frame.filter(_has_id(frame, roles)).repartition(parts, *map(_column, roles.keys))
    return _cached(mixed, roles, control, survey)


def _cached(frame: DataFrame, roles: Roles, control: bk.Control, survey: Survey) -> Cache:
    pickles = encoded(frame, roles, survey, TaskLimits.of(control))
    # With adaptive query execution, even planning this runs the preceding shuffles.
    return watched(partial(Cache, pickles), frame.sparkSession.sparkContext, control)


def _sized(frame: DataFrame, roles: Roles, control: bk.Control) -> tuple[int, int]:
    """How many parts are enough, and how many rows have no id."""
    context = frame.sparkSession.sparkContext
    is_array = isinstance(frame.schema[roles.items].dataType, types.ArrayType)
    size = sql.greatest(sql.size(_column(roles.items)), sql.lit(1)) if is_array else sql.lit(1)
    sums = frame.select(sql.sum(size), sql.count_if(~_has_id(frame, roles)))
    lines, unkeyed = watched(sums.collect, context, control)[0]
    return max(context.defaultParallelism, math.ceil((lines or 0) / encoding.PART_LINES)), unkeyed


def _has_id(frame: DataFrame, roles: Roles) -> Column:
    return reduce(and_, (_is_known(frame, key) for key in roles.keys), sql.lit(True))


def _check_frame(frame: object) -> None:
    if not isinstance(frame, DataFrame):
        raise bk.InputError(
            f"basketry_spark.scan takes a pyspark.sql.DataFrame; got a {type(frame).__name__}. For files and Polars "
            "frames use basketry.scan."
        )
    if not isinstance(frame, ClassicFrame):
        refuse_connect()
    if frame.isStreaming:
        raise bk.InputError("A stream has no end, so its supports are undefined. Write it to a table and mine that.")


def _items(frame: DataFrame, keys: list[str], item: str | None, basket: str | None) -> str:
    """The name of the item column, after checking its type."""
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
        raise bk.InputError(f"Items must be strings or integers, but {name!r} is {dtype.simpleString()}. Cast it.")
    return name


def _time(frame: DataFrame, time: str | None) -> str | None:
    """The name of the time column. Text is refused, since each part would guess its format by itself."""
    name = _name(frame, time, "time")
    if name is not None and not isinstance(dtype := frame.schema[name].dataType, _TIME_TYPES):
        raise bk.InputError(
            f"Times must be dates, timestamps or numbers, but {name!r} is {dtype.simpleString()}. Convert it first, "
            "with pyspark.sql.functions.to_timestamp."
        )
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
        raise bk.InputError(f"{argument} names {name!r}, and {problem} called that. The columns are {frame.columns}.")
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

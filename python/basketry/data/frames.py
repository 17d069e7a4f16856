"""Frames from any library, as Polars frames."""

from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager, suppress
from numbers import Real
from typing import Any

import polars as pl

from basketry.control import require_polars_threads
from basketry.data.arrow import from_arrow_table, is_arrow
from basketry.data.labels import as_label_lists, from_objects
from basketry.data.text.columns import find_column
from basketry.data.text.dtypes import is_scalar
from basketry.errors import InputError

AnyFrame = pl.DataFrame | pl.LazyFrame


def is_pandas(data: object) -> bool:
    """Whether `data` is a pandas frame. This does not import pandas."""
    return hasattr(data, "iloc") and hasattr(data, "columns")


@contextmanager
def polars_errors(what: str) -> Iterator[None]:
    """Report a failure of Polars as an `InputError` that starts with `what`."""
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"{what}: {first_line(error)}") from error


def first_line(error: BaseException | str) -> str:
    """The gist of a library's error, which may quote the data, made safe for a terminal."""
    line = str(error).strip().partition("\n")[0][:200]
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in line).rstrip(".") + "."


def as_frame(
    data: object, columns: Sequence[str] | None = None, item: str | None = None, *, with_index: bool = False
) -> pl.DataFrame:
    """Some columns, or all, of a Polars frame, a pandas frame or anything Arrow.

    The columns come back under the names in `columns`, however the frame spells them. The column
    `item` holds items, and so must not mix integers and strings. The named levels of a pandas index
    count as columns if `columns` is given, or with `with_index`.
    """
    if is_pandas(data):
        present = pandas_columns(data, with_index=with_index or columns is not None)
        names = {name: find_column(name, list(present)) for name in columns or present}
        return pl.DataFrame([from_pandas(name, present[found], name == item) for name, found in names.items()])
    frame = data if isinstance(data, AnyFrame) else _from_other(data, columns)
    if isinstance(frame, pl.LazyFrame):
        require_polars_threads("A lazy frame")
    with polars_errors("The frame could not be computed"):
        if columns is None:
            return frame.collect() if isinstance(frame, pl.LazyFrame) else frame
        there = frame.collect_schema().names()
        names = {name: find_column(name, there) for name in columns}
        if isinstance(frame, pl.LazyFrame):
            frame = frame.select(pl.nth(sorted({there.index(found) for found in names.values()}))).collect()
        return pl.DataFrame([frame[found].alias(name) for name, found in names.items()])


def column_names(data: Any) -> list[str]:
    """The names of the columns of anything that `as_frame` takes, if they are available without reading it."""
    if isinstance(data, pl.LazyFrame):
        with polars_errors("The frame could not be computed"):
            return data.collect_schema().names()
    if is_pandas(data):
        return list(pandas_columns(data, with_index=True))
    names = data if isinstance(data, Mapping) else getattr(data, "column_names", getattr(data, "columns", ()))
    return list(map(str, names))


def _from_other(data: Any, columns: Sequence[str] | None) -> pl.DataFrame:
    problem = f"Expected a Polars, pandas or Arrow frame; got a {type(data).__name__}."
    if data is None or isinstance(data, str | bytes) or hasattr(data, "__fspath__"):
        raise InputError(f"{problem} To read a file, use read(path).")
    try:
        return from_arrow_table(data, columns) if is_arrow(data) else pl.DataFrame(data, infer_schema_length=None)
    except InputError:
        raise
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{problem} {first_line(error)}") from error


def pandas_columns(frame: Any, *, with_index: bool) -> dict[str, Any]:
    """The columns of a pandas frame by name, and perhaps the named levels of its index."""
    columns = {str(name): column for name, column in frame.items()}
    if len(columns) < frame.shape[1]:
        names = list(map(str, frame.columns))
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"The frame has several columns named {twice!r}. Give each its own name.")
    levels = [name for name in frame.index.names if with_index and name is not None]
    return {str(name): frame.index.get_level_values(name) for name in levels} | columns


def from_pandas(name: str, column: Any, holds_items: bool = False) -> pl.Series:
    """A pandas column or index as a series. Unlike `pl.from_pandas`, this does not need pyarrow."""
    if hasattr(column.array, "_pa_array"):
        return pl.Series(name, column.array.__arrow_array__())
    if type(column.dtype).__module__.startswith("numpy") and column.dtype.kind in "biufmM":
        return from_numpy(name, column.to_numpy())
    if getattr(column.dtype, "tz", None) is not None:
        instants = from_pandas(name, getattr(column, "dt", column).tz_convert(None))
        return _in_zone(instants.dt.replace_time_zone("UTC"), str(column.dtype.tz))
    objects = column.astype(object).where(column.notna(), None).tolist()
    series = from_objects(objects, f"column {name!r}") if holds_items else from_any_objects(objects)
    is_category = column.dtype.name == "category" and not holds_items
    return (series.cast(pl.String).cast(pl.Categorical) if is_category else series).alias(name)


def from_numpy(name: str, values: Any) -> pl.Series:
    """A NumPy array as a series."""
    # Polars has no unit as coarse as seconds. Nanoseconds must stay, or two ids would become one.
    is_coarse = values.dtype.kind in "mM" and not values.dtype.name.endswith(("[ns]", "datetime64[D]"))
    unit = f"{values.dtype.kind}8[us]" if is_coarse else values.dtype
    return pl.Series(name, values.astype(unit, copy=False), nan_to_null=True)


def _in_zone(instants: pl.Series, zone: str) -> pl.Series:
    """Times in their zone, or in UTC if that is a fixed offset or a zone that Polars has no name for."""
    try:
        return instants.dt.convert_time_zone(zone)
    except pl.exceptions.PolarsError:
        return instants


def from_any_objects(objects: list[object]) -> pl.Series:
    """Convert Python objects: values of one type keep their dtype, collections become lists, and a mix becomes text."""
    kinds = set(map(type, objects)) - {type(None)}
    if kinds and all(issubclass(kind, Collection) and not issubclass(kind, str | bytes | Mapping) for kind in kinds):
        cells = list(map(_as_list, objects))
        if (lists := _from_lists(cells)) is not None:
            return lists
        objects, kinds = list(cells), {list}
    if len(kinds) == 1 or kinds <= {int, float}:
        try:
            series = pl.Series(objects, strict=len(kinds) == 1)
            if series.dtype != pl.Object:
                return series
        except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
            pass
    return pl.Series([None if value is None else str(value) for value in objects], dtype=pl.String)


def _from_lists(cells: list[list[object] | None]) -> pl.Series | None:
    """Lists of items, or of numbers of which some have fractions; None for any others."""
    with suppress(InputError):
        rows = pl.Series([None if cell is None else row for row, cell in enumerate(cells)], dtype=pl.UInt32)
        return as_label_lists(cells, "the column").gather(rows)
    # Polars would infer the dtype from the first number, and truncate a later 1.5 to 1.
    with suppress(TypeError):
        return pl.Series(cells, dtype=pl.List(pl.Float64))
    return None


def _as_list(cell: Any) -> list[object] | None:
    """A set is sorted, because its own order differs from run to run."""
    if isinstance(cell, Set):
        return sorted(cell, key=lambda item: (0, item) if isinstance(item, Real) else (1, str(item)))
    return None if cell is None else cell.tolist() if hasattr(cell, "tolist") else list(cell)


def weight(frame: pl.DataFrame) -> int:
    """The bytes that a frame takes, roughly."""
    # Polars' estimate omits the 16 bytes of overhead per string.
    texts = sum(len(one) for one in frame if one.dtype == pl.String)
    texts += sum(int(one.list.len().sum()) for one in frame if one.dtype == pl.List(pl.String))
    return int(frame.estimated_size()) + 16 * texts


def cell_count(frame: pl.DataFrame) -> int:
    """The rows of a frame, and the elements of its lists: at least as many as it has line items."""
    return frame.height + sum(int(one.list.len().sum()) for one in frame if isinstance(one.dtype, pl.List))


def take(frame: pl.DataFrame, rows: pl.Series) -> pl.DataFrame:
    """Some rows. A frame's own `gather` needs Polars' thread pool, which hangs in a forked child."""
    return pl.DataFrame([column.gather(rows) for column in frame])


def comparable(key: pl.Series) -> pl.Series:
    """A key column as integers or strings that are equal exactly where the keys are."""
    if key.dtype.is_float():
        key = key.fill_nan(None) + 0.0
    if not is_scalar(key.dtype):
        raise InputError(f"The column {key.name!r} is {key.dtype}, and cannot hold ids. Use text, numbers or dates.")
    physical = key.to_physical()
    is_narrow_integer = physical.dtype.is_integer() and physical.dtype not in (pl.Int128, pl.UInt128)
    return physical if is_narrow_integer else key.cast(pl.String)


def is_frame(value: object) -> bool:
    """Whether `value` is a Polars, pandas or Arrow frame, rather than a single column."""
    is_arrow = hasattr(value, "__arrow_c_stream__") and not (hasattr(value, "dtype") or hasattr(value, "type"))
    return isinstance(value, AnyFrame) or is_pandas(value) or is_arrow

"""A result as flat tables for SQL: one of its rows, and one with a row for each item of each row."""

import polars as pl

from basketry import InputError, kind_of
from basketry.builtin.writers.cells import from_text, is_sequence, row_noun, to_text
from basketry.builtin.writers.stamp import read_stamp, write_stamp


def flattened(frame: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame | None, str]:
    """The rows, after an id from 1 and with their lists as text; the items, if there are lists of them; the stamp."""
    stamp = write_stamp(frame.schema)
    ids = pl.int_range(1, frame.height + 1, eager=True).alias(f"{row_noun(frame)}_id")
    if ids.name in frame.columns:
        raise InputError(f"The SQL table has its own column {ids.name!r}. Rename that column in this frame.")
    cells = {column.name: to_text(column) if column.dtype == pl.List else column for column in frame}
    sides = [_items(frame, ids, name) for name in kind_of(frame).item_columns if frame.schema[name] == pl.List]
    items = pl.concat(sides, how="diagonal_relaxed").sort(ids.name, maintain_order=True) if sides else None
    return pl.DataFrame({ids.name: ids, **cells}), items, stamp


def restored(rows: pl.DataFrame, stamp: str) -> pl.DataFrame:
    """The columns that the stamp declares, from the rows that `flattened` gave."""
    return pl.DataFrame({name: _restored(rows[name], dtype) for name, dtype in read_stamp(stamp).items()})


def _restored(cells: pl.Series, dtype: pl.DataType) -> pl.Series:
    """A database gives back a value in a type of its own, which may be text, and a duration as seconds."""
    if dtype == pl.List:
        return from_text(cells.cast(pl.String), dtype)
    if isinstance(dtype, pl.Duration):
        return (cells * {"ms": 1e3, "us": 1e6, "ns": 1e9}[dtype.time_unit]).round().cast(pl.Int64).cast(dtype)
    if isinstance(dtype, pl.Datetime) and cells.dtype == pl.String:
        cells = cells.str.to_datetime(time_unit=dtype.time_unit, time_zone=dtype.time_zone and "UTC")
    if dtype == pl.Date and cells.dtype == pl.String:
        return cells.str.to_date()
    return pl.Series(dtype=pl.Null).clear(len(cells)).cast(dtype) if not cells.count() else cells.cast(dtype)


def _items(frame: pl.DataFrame, ids: pl.Series, name: str) -> pl.DataFrame:
    side = pl.lit(name)
    if name == "consequent" and frame.schema.get("negated") == pl.Boolean:
        # A query for the rules that lead to an item must not find those that lead away from it.
        side = pl.when("negated").then(pl.lit("negated_consequent")).otherwise(side)
    items = frame.select(ids, side=side, item=pl.col(name))
    if is_sequence(frame.schema[name]):
        elements = items.explode("item", empty_as_null=False, keep_nulls=False)
        items = elements.with_columns(side=pl.format("element {}", pl.int_range(1, pl.len() + 1).over(ids.name)))
    items = items.explode("item", empty_as_null=False, keep_nulls=False)
    codes = frame.get_column(f"{name}_code", default=None)
    while codes is not None and codes.dtype == pl.List:
        codes = codes.explode(empty_as_null=False, keep_nulls=False)
    return items if codes is None or len(codes) != items.height else items.with_columns(code=codes)

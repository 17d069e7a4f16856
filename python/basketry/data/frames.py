"""Frames from any library, and their columns by name."""

from collections.abc import Sequence

import polars as pl

from basketry.errors import InputError, did_you_mean, some_of


def as_frame(data: object, columns: Sequence[str]) -> pl.DataFrame:
    """The named columns of an eager or lazy Polars frame, a pandas frame or anything Arrow."""
    if not isinstance(data, pl.DataFrame | pl.LazyFrame):
        try:
            data = pl.DataFrame(data)  # type: ignore[arg-type]
        except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
            raise InputError(f"Expected a Polars, pandas or Arrow frame; got a {type(data).__name__}.") from error
    present = data.collect_schema().names()
    for name in columns:
        if name not in present:
            raise InputError(
                f"There is no column {name!r}.{did_you_mean(name, present)} The columns are {some_of(present, 30)}."
            )
    wanted = list(dict.fromkeys(columns))
    return data.select(wanted).collect() if isinstance(data, pl.LazyFrame) else data[wanted]


def as_names(names: str | Sequence[str]) -> list[str]:
    """One column name, or several, as a list."""
    return [names] if isinstance(names, str) else list(names)


def as_frequencies(values: pl.Series, what: str) -> pl.Series:
    """`values` as Int64, if each is a whole number and none is negative."""
    whole = (
        values.cast(pl.Int64, strict=False) if values.dtype.is_numeric() else values.clear(len(values)).cast(pl.Int64)
    )
    is_bad = whole.is_null() | (whole < 0)
    if values.dtype.is_numeric():
        is_bad |= whole != values
    if is_bad.any():
        row = int(is_bad.arg_true()[0])
        raise InputError(
            f"A frequency is how many times a whole transaction occurred, a whole number from 0 up, "
            f"but {what} has {values[row]!r} in row {row}."
        )
    return whole

"""The format version, and the dtypes that a file format cannot record itself.

A stamp is a query string: `basketry=1`, then `&name=dtype` for the columns that need it.
"""

import json
from collections.abc import Mapping
from urllib.parse import parse_qsl, quote, urlencode

import polars as pl

from basketry import InputError

VERSION = 1
PREFIX = "basketry="

_PLAIN = [
    *(pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.Int128, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64),
    *(pl.Float32, pl.Float64, pl.Boolean, pl.String, pl.Categorical, pl.Date, pl.Null),
]
_ITEMS = [kind for kind in _PLAIN if kind.is_integer() or kind is pl.String]
_DTYPES: dict[str, pl.DataType] = {
    **{kind.__name__: kind() for kind in _PLAIN},
    **{f"List({kind.__name__})": pl.List(kind) for kind in _ITEMS},
    **{f"List(List({kind.__name__}))": pl.List(pl.List(kind)) for kind in _ITEMS},
    **{f"Duration({unit})": pl.Duration(unit) for unit in ("ms", "us", "ns")},
}


def check_version(version: object) -> None:
    """Raise `InputError` unless this release knows that version of the formats."""
    if not str(version).isdecimal() or not 0 < len(str(version)) < 9 or int(str(version)) < 1:
        raise InputError(f"It is damaged: its format version is given as {version!r}.")
    if int(str(version)) > VERSION:
        raise InputError(
            f"It has format version {version}, and this basketry reads up to version {VERSION}. Upgrade basketry."
        )


def write_stamp(dtypes: Mapping[str, pl.DataType]) -> str:
    """The stamp that declares these dtypes.

    >>> write_stamp({"itemset": pl.List(pl.Int64)})
    'basketry=1&itemset=List(Int64)'
    """
    declared = [(name, _dtype_name(name, dtype)) for name, dtype in dtypes.items()]
    return urlencode([("basketry", VERSION), *declared], safe="()", quote_via=quote)


def read_stamp(stamp: str) -> dict[str, pl.DataType]:
    """The dtypes that a stamp declares, if its version is known."""
    version, _, declared = stamp.removeprefix(PREFIX).partition("&")
    check_version(version)
    return {name: _dtype(text) for name, text in parse_qsl(declared, keep_blank_values=True)}


def _dtype_name(column: str, dtype: pl.DataType) -> str:
    if isinstance(dtype, pl.Enum):
        return json.dumps(["Enum", *dtype.categories])
    if isinstance(dtype, pl.Datetime):
        return json.dumps(["Datetime", dtype.time_unit, dtype.time_zone])
    if isinstance(dtype, pl.Decimal):
        return json.dumps(["Decimal", dtype.precision, dtype.scale])
    if isinstance(dtype, pl.Categorical):
        return pl.Categorical.__name__
    for name, known in _DTYPES.items():
        if dtype == known:
            return name
    raise InputError(f"The column {column!r} is {dtype}, which only Parquet can store. Cast it, or save as .parquet.")


def _dtype(name: str) -> pl.DataType:
    if name in _DTYPES:
        return _DTYPES[name]
    try:
        kind, *arguments = json.loads(name)
        if kind == "Enum":
            return pl.Enum(arguments)
        return pl.Decimal(*arguments) if kind == "Decimal" else pl.Datetime(*arguments)
    except (ValueError, TypeError):
        raise InputError(f"It is damaged: it declares a column to be {name!r}.") from None

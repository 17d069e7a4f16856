"""JSON Lines: one object per row. The first also has the stamp, or only the stamp if there are no rows.

JSON has no ∞ or NaN, and most parsers lack 128-bit integers, so those are written as strings.
"""

import json
from pathlib import Path

import polars as pl

from basketry import InputError, InputFile
from basketry.builtin.writers.cells import as_string, parsed, quoted, stored_text, unnamed
from basketry.builtin.writers.stamp import PREFIX, read_stamp, write_stamp

_KEY = "$basketry"
_ROWS_AT_ONCE = 1 << 17


def write(frame: pl.DataFrame, path: Path) -> None:
    """JSON Lines, for services."""
    if _KEY in frame.columns:
        raise InputError(f"The name {_KEY!r} is reserved in JSON Lines results. Rename that column.")
    stamp = f'"{_KEY}":"{write_stamp(frame.schema)}"}}'
    with path.open("wb") as file:
        first = _objects(frame.head(1))[0][:-1] + "," if frame.height else "{"
        file.write(f"{first}{stamp}\n".encode())
        for rows in frame[1:].iter_slices(_ROWS_AT_ONCE):
            if all(_is_native(unnamed(column)) for column in rows):
                rows.write_ndjson(file)
            else:
                _objects(rows).to_frame().write_csv(file, include_header=False, quote_style="never")


def _objects(frame: pl.DataFrame) -> pl.Series:
    members = [f"{quoted(column.name)}:" + _values(unnamed(column)) for column in frame]
    return "{" + pl.select(pl.concat_str(members, separator=",")).to_series() + "}"


def _is_native(column: pl.Series) -> bool:
    """Whether JSON can represent all these values."""
    if column.dtype == pl.Float64:
        return column.is_finite().all()
    return column.dtype in (pl.Boolean, pl.List, pl.String) or (column.dtype.is_integer() and column.dtype != pl.Int128)


def _values(column: pl.Series) -> pl.Series:
    is_native = _is_native(column)
    wrapped = (column if is_native else as_string(column)).to_frame("v").to_struct().struct.json_encode()
    values = wrapped.str.strip_prefix('{"v":').str.strip_suffix("}")
    return values.str.replace(r'^"(-?\d.*)"$', "${1}") if column.dtype.is_float() and not is_native else values


def read(path: Path) -> pl.DataFrame:
    """Load a frame that `write` saved."""
    data = stored_text(InputFile(str(path), path)).strip()
    try:
        first = json.loads(data.partition(b"\n")[0])
    except ValueError:
        raise InputError("Its first line is not a JSON object.") from None
    stamp = first.pop(_KEY, None) if isinstance(first, dict) else None
    inferred = pl.scan_ndjson(data, infer_schema_length=None).collect_schema()
    if not str(stamp).startswith(PREFIX):
        # Another program has filtered or sorted the lines, or wrote them.
        frame = pl.read_ndjson(data, schema=inferred)
        if len(moved := frame.get_column(_KEY, default=pl.Series()).drop_nulls()):
            return _typed(data, read_stamp(str(moved[0])), inferred)
        texts = [one for one in frame if one.dtype == pl.String and one.is_in(["inf", "-inf", "NaN"]).any()]
        numbers = [column.cast(pl.Float64, strict=False) for column in texts]
        return frame.with_columns(new for new, old in zip(numbers, texts, strict=True) if new.count() == old.count())
    frame = _typed(data, read_stamp(str(stamp)), inferred)
    return frame if first else frame[1:]


def _typed(data: bytes, dtypes: dict[str, pl.DataType], inferred: pl.Schema) -> pl.DataFrame:
    """The columns that the stamp declares, and then any that were added to the file."""
    schema = {name: dtype if dtype == pl.List else pl.String() for name, dtype in dtypes.items()}
    added = {name: dtype for name, dtype in inferred.items() if name not in (*dtypes, _KEY)}
    found = pl.read_ndjson(data, schema=schema | added)
    texts = {name: dtype for name, dtype in dtypes.items() if dtype != pl.List}
    return pl.DataFrame({one.name: parsed(one, texts[one.name]) if one.name in texts else one for one in found})

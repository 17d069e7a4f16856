"""JSON Lines as programs write them: each line has the same keys, in one order, and each key one kind of value.

Polars parses those many times faster, since it is told their types and they need none of the checks on size.
"""

import re
from json import loads

import polars as pl

from basketry import InputFile

_BLOCK_BYTES = 1 << 24
_MOST_KEYS = 200
_SAMPLE_LINES = 100
# Polars holds the text, and a cell of a string takes these bytes besides.
_CELL_BYTES = 16
_KEY = re.compile(r'[^"\\\0-\x1f]*')
_DTYPES: dict[frozenset[type], pl.DataType] = {
    frozenset([int]): pl.Int64(),
    frozenset([float]): pl.Float64(),
    frozenset([str]): pl.String(),
    frozenset([bool]): pl.Boolean(),
    frozenset(): pl.Null(),
}
_VALUES: dict[pl.DataType, str] = {
    pl.Int64(): r"-?[0-9]{1,18}",
    # A double would round a longer integer.
    pl.Float64(): r"-?[0-9]{1,15}(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,2})?",
    pl.String(): r'"(?:[^"\\]|\\.)*"',
    pl.Boolean(): "true|false",
    pl.Null(): "null",
}


def regular_lines(file: InputFile) -> pl.DataFrame | None:
    """The table, or None unless all the lines have the shape of the first."""
    if (schema := _schema(file.head.split(b"\n")[:-1][:_SAMPLE_LINES])) is None:
        return None
    members = (rf'"{pl.escape_regex(key)}" *: *(?:{_VALUES[dtype]}|null)' for key, dtype in schema.items())
    fits = pl.first().str.contains(r"^ *(?:\{ *" + " *, *".join(members) + r" *\} *)?$").all()
    tables, size = [], 0
    for block in file.blocks(min(_BLOCK_BYTES, file.control.max_memory // 64 + 1)):
        try:
            if not pl.scan_lines(b"\n" + block).select(fits).collect(engine="streaming").item():
                return None
            tables.append(table := pl.read_ndjson(block, schema=schema).rechunk())
        except pl.exceptions.PolarsError:
            return None
        size += int(table.estimated_size()) + _CELL_BYTES * table.height * table.dtypes.count(pl.String())
        file.control.require(size)
    return pl.concat(tables)


def _schema(lines: list[bytes]) -> dict[str, pl.DataType] | None:
    """The types of the keys in some lines, if these are several objects with no list or object inside."""
    try:
        rows = [loads(line) for line in lines if line.strip()]
    except (ValueError, RecursionError):
        return None
    if len(rows) < 2 or not all(isinstance(row, dict) and 0 < len(row) <= _MOST_KEYS for row in rows):
        return None
    schema = {}
    for key in rows[0]:
        kinds = {type(row.get(key)) for row in rows} - {type(None)}
        dtype = _DTYPES.get(frozenset({float} if kinds == {int, float} else kinds))
        if dtype is None or not _KEY.fullmatch(key):
            return None
        schema[key] = dtype
    return schema

"""JSON Lines, and the ways in which one JSON value can represent a table or baskets."""

import io
import re
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from json import JSONDecodeError, dumps, loads
from typing import Any

import polars as pl

from basketry import Contents, InputFile, parsing, reader
from basketry.builtin.readers.json_lines import regular_lines

MAX_DEPTH = 32
_TELLING_ROWS = 5
_STRING = rb'"(?:[^"\\]|\\.)*+"'
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
# Measured: Polars takes some copies of the text, and these bytes for each key that a row lacks, for each pair of
# keys, and for each level that a value is nested below the first few.
_COPIES, _GAP_BYTES, _PAIR_BYTES, _LEVEL_BYTES, _SHALLOW = 6, 45, 150, 1000, 6


def _is_json(file: InputFile) -> bool:
    return bool(re.match(rb'(?:\xef\xbb\xbf)?\s*(?:(?:\[\s*)?\{\s*"[^"]*"\s*:|\[\s*\[(?!\s*\'))', file.head))


@reader(extensions=[".jsonl", ".ndjson", ".json"], recognises=_is_json)
def json(file: InputFile) -> Contents:
    """JSON Lines, or one JSON array or object, of rows or of baskets."""
    if (table := regular_lines(file)) is not None:
        return Contents(table)
    data = file.utf8()
    file.control.require(_COPIES * len(data))
    if b"NaN" in data or b"Infinity" in data:
        # Python writes these, though JSON has no such numbers.
        data = re.sub(rb"(%b)|NaN|-?Infinity" % _STRING, lambda match: match[1] or b"null", data)
    if re.match(rb"\s*(?:\{.*\}\s*\n\s*\{|\[\s*\{)", data):
        return _table(file, data)
    _checked_depths(file, data)
    # Python's objects take far more room than their text.
    file.control.require(3 * _COPIES * len(data))
    value = _parsed(file, data)
    rows: list[Any] = _rows_of(file, value) if isinstance(value, dict) else value
    if rows and all(isinstance(row, dict) for row in rows):
        return _table(file, dumps(rows).encode())
    return _lists(file, rows)


def _lists(file: InputFile, rows: list[Any]) -> Contents:
    """Parse rows that are not objects, as baskets or else as raw cells."""
    if _has_columns(rows):
        cells = [["" if cell is None else str(cell) for cell in row] for row in rows]
        return Contents(pl.Series(cells, dtype=pl.List(pl.String)), raw=True)
    odd = [row for row in rows if not isinstance(row, list | None)]
    if odd and (not any(isinstance(row, list) for row in rows) or any(isinstance(row, dict) for row in odd)):
        raise file.error(f"each basket must be a list of items, but one is {str(odd[0])[:60]!r}")
    return _table(file, dumps([{"basket": row} for row in rows]).encode())


def _checked_depths(file: InputFile, data: bytes) -> pl.Series:
    if ((depths := _depths(data)) > MAX_DEPTH).any():
        raise file.error(f"its lists and objects are nested more than {MAX_DEPTH} deep, which is the limit")
    return depths


def _check_size(file: InputFile, data: bytes) -> None:
    """Reject a table that would not fit in memory before Polars sees it: memory grows far faster than the text."""
    depths, (keys, written) = _checked_depths(file, data), _keys(file, data)
    if keys > parsing.MAX_COLUMNS:
        raise file.error(f"its objects have {keys:,} different keys, and at most {parsing.MAX_COLUMNS:,} are allowed")
    rows = int(max((depths == 1).sum(), (depths == 2).sum() if data.lstrip().startswith(b"[") else 0))
    # Each key becomes a column, with a cell for every row, whether or not that has the key.
    for_keys = _GAP_BYTES * max(rows * keys - written, 0) + _PAIR_BYTES * keys**2
    for_depth = _LEVEL_BYTES * int((depths - _SHALLOW).clip(0).cast(pl.Int64).sum())
    file.control.require(_COPIES * len(data) + for_keys + for_depth)


def _depths(data: bytes) -> pl.Series:
    """How deep each list and object is, from 1."""
    structure = data.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE).replace(b'""', b"")
    brackets = pl.Series([re.sub(rb'"[^"]*"', b"", structure)]).cast(pl.List(pl.UInt8)).explode(empty_as_null=False)
    is_opening = brackets.is_in(list(b"[{"))
    return (2 * is_opening.cast(pl.Int32) - 1).cum_sum().filter(is_opening)


def _keys(file: InputFile, data: bytes) -> tuple[int, int]:
    """How many different keys there are, and how many are written."""
    keys, written, size = set[str](), 0, 1 << 22
    for start in range(0, len(data), size):
        file.control.check()
        text = pl.Series([data[start : start + size].decode(errors="ignore")])
        found = text.str.extract_all(r'"[^"]*"\s*:').explode(empty_as_null=False)
        keys.update(found.unique())
        written += len(found)
    return len(keys), written


def _table(file: InputFile, data: bytes) -> Contents:
    """Parse objects, either in an array or one per line."""
    _check_size(file, data)
    try:
        table = _with_lists(data)
        if any(map(_has_rounded_integers, table)):
            # An id beyond 2^53 loses digits in a column that also has a fraction, so it is read as text.
            table = _with_lists(re.sub(rb"(%b)|(?<![\d.])(-?\d{16,}+)(?![.eE])" % _STRING, _quoted_number, data))
    except pl.exceptions.PolarsError as error:
        _parsed(file, data)
        raise file.error(f"its objects do not form a table. {parsing.first_line(error)}") from error
    # In a column that also has strings, Polars turns the numbers into text.
    may_be_mixed = any(one.str.contains(r"^-?\d+\.\d+$").any() for one in table if one.dtype == pl.String)
    return Contents(table, numbers=_found(data, r'":\s*(-?\d+\.\d+)') if may_be_mixed else None)


def _with_lists(data: bytes) -> pl.DataFrame:
    """The table, in which a single value is a list of one if its key has a list in other rows."""
    parse = partial(pl.read_json if re.match(rb"\s*\[", data) else pl.read_ndjson, infer_schema_length=None)
    with suppress(pl.exceptions.ComputeError):
        table = parse(io.BytesIO(data))
        # Polars either refuses such a column, or turns its lists into text.
        if not any(one.str.starts_with("[").any() for one in table if one.dtype == pl.String):
            return table
    for key in _found(data, r'("[^"]*")\s*:\s*\['):
        data = re.sub(rb"(?<!\\)(%b\s*:\s*)(%b|-?\d[\d.]*)" % (re.escape(key.encode()), _STRING), rb"\1[\2]", data)
    return parse(io.BytesIO(data))


def _found(data: bytes, pattern: str) -> pl.Series:
    """The distinct texts that the group of a pattern matches."""
    matches = pl.Series([data]).cast(pl.String).str.extract_all(pattern).explode(empty_as_null=False)
    return matches.unique().str.extract(pattern).unique()


def _has_rounded_integers(column: pl.Series) -> bool:
    if isinstance(column.dtype, pl.List):
        return _has_rounded_integers(column.explode(empty_as_null=False))
    if isinstance(column.dtype, pl.Struct):
        return any(column.dtype.fields) and any(map(_has_rounded_integers, column.struct.unnest()))
    return column.dtype.is_float() and bool((column.abs() >= 2**53).any())


def _quoted_number(match: re.Match[bytes]) -> bytes:
    return match[1] or b'"%b"' % match[2]


def _parsed(file: InputFile, data: bytes) -> Any:
    """Parse one JSON value, or JSON Lines as a list. Unlike Polars, the standard parser reports the faulty line."""
    is_one = re.match(rb"\s*(?:\[\s*[\[{]|\{(?!.*\}\s*\n\s*\{))", data)
    try:
        return loads(data if is_one else b"[" + re.sub(rb"(?<=\S)(?=[^\S\n]*\n\s*\S)", b",", data) + b"]")
    except JSONDecodeError as error:
        raise file.error(
            f"line {error.lineno:,} is not valid JSON ({error.msg}). The file may have been cut short. It should have "
            "an object or a list on each line, or be one list of them"
        ) from error


def _rows_of(file: InputFile, whole: dict[str, Any]) -> list[Any]:
    """The rows in an object that is the whole file. Keys that stand for rows become the first column."""
    values = list(whole.values())
    if values and all(isinstance(one, dict) for one in values):
        return _rows_of_objects(file, whole)
    tables = [one for one in values if isinstance(one, list) and one and isinstance(one[0], list | dict)]
    are_lists = len(values) > 1 and all(isinstance(one, list) for one in values)
    if are_lists and (rows := _rows_of_lists(file, whole, tables)) is not None:
        return rows
    return tables[0] if len(tables) == 1 else [whole]


def _rows_of_lists(file: InputFile, whole: dict[str, Any], tables: list[Any]) -> list[Any] | None:
    """From pandas' `split`, from a list for each column, or from a basket for each id."""
    if "columns" in whole and "data" in whole and tables == [whole["data"]]:
        if any(not isinstance(row, list) or len(row) != len(whole["columns"]) for row in tables[0]):
            raise file.error("a row of its 'data' does not fit its 'columns'")
        return [dict(zip(map(str, whole["columns"]), row, strict=True)) for row in tables[0]]
    if not _are_ids(whole) and len(set(map(len, whole.values()))) == 1:
        return [dict(zip(whole, row, strict=True)) for row in zip(*whole.values(), strict=True)]
    return None if tables else [{"column_1": key, "basket": basket} for key, basket in whole.items()]


def _rows_of_objects(file: InputFile, whole: dict[str, Any]) -> list[Any]:
    """From an object for each row, or one for each column."""
    inner = dict.fromkeys(key for one in whole.values() for key in one)
    if _are_ids(whole) == _are_ids(inner):
        raise file.error(
            "it is an object of objects, which may be its columns or its rows. Write it as a list of rows, as "
            "with to_json(orient='records') in pandas"
        )
    if _are_ids(whole):
        return [{"column_1": key} | row for key, row in whole.items()]
    file.control.require(_PAIR_BYTES * len(inner) * len(whole))
    return [{"column_1": key} | {name: column.get(key) for name, column in whole.items()} for key in inner]


def _are_ids(keys: Collection[Any]) -> bool:
    """Whether these differ only in their numbers."""
    return len({re.sub(r"\d+", "0", str(key)) for key in keys}) == 1 and bool(re.search(r"\d", str(next(iter(keys)))))


def _has_columns(rows: list[Any]) -> bool:
    """Whether the lists may be table rows, not baskets: flat, and of equal length or each led by a unique id."""
    if len(rows) < _TELLING_ROWS or not all(isinstance(row, list) and len(row) > 1 for row in rows):
        return False
    firsts = {str(row[0]) for row in rows}
    has_ids = len(firsts) == len(rows) and _are_ids(firsts) and isinstance(rows[0][-1], str)
    is_regular = has_ids or len(set(map(len, rows))) == 1
    return is_regular and not any(isinstance(cell, list | dict) for row in rows for cell in row)

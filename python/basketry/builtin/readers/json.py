"""JSON Lines, and the ways in which one JSON value holds a table or baskets."""

import io
import re
from collections.abc import Collection
from json import JSONDecodeError, dumps, loads
from typing import Any

import polars as pl

from basketry.data.frames import first_line
from basketry.data.labels import as_label_lists
from basketry.plugin.readers import Contents, InputFile, reader

_TELLING_ROWS = 5


def _is_json(file: InputFile) -> bool:
    return bool(re.match(rb'(?:\xef\xbb\xbf)?\s*(?:(?:\[\s*)?\{\s*"[^"]*"\s*:|\[\s*\[(?!\s*\'))', file.head))


@reader(extensions=[".jsonl", ".ndjson", ".json"], recognises=_is_json)
def json(file: InputFile) -> pl.DataFrame | Contents:
    """JSON Lines, or one JSON array or object, of rows or of baskets."""
    data = file.utf8()
    if b"NaN" in data or b"Infinity" in data:
        # Python writes these, though JSON has no such numbers.
        data = re.sub(rb'("(?:[^"\\]|\\.)*")|NaN|-?Infinity', lambda match: match[1] or b"null", data)
    if re.match(rb"\s*(?:\{.*\}\s*\n\s*\{|\[\s*\{)", data):
        return _table(file, data)
    value = _parsed(file, data)
    rows = _rows_of(file, value) if isinstance(value, dict) else value
    if rows and all(isinstance(row, dict) for row in rows):
        return _table(file, dumps(rows).encode())
    if _has_columns(rows):
        cells = [["" if cell is None else str(cell) for cell in row] for row in rows]
        return Contents(pl.Series(cells, dtype=pl.List(pl.String)), raw=True)
    return as_label_lists(rows, f"the baskets of {file.name!r}").to_frame("basket")


def _table(file: InputFile, data: bytes) -> pl.DataFrame:
    """From objects, in an array or one on each line."""
    parse = pl.read_json if re.match(rb"\s*\[", data) else pl.read_ndjson
    try:
        return parse(io.BytesIO(data), infer_schema_length=None)
    except pl.exceptions.PolarsError as error:
        _parsed(file, data)
        raise file.error(f"its objects do not make a table. {first_line(error)}") from error


def _parsed(file: InputFile, data: bytes) -> Any:
    """The one value, or a list of the lines. Unlike Polars, the standard parser says on which line a fault is."""
    is_one = re.match(rb"\s*(?:\[\s*[\[{]|\{(?!.*\}\s*\n\s*\{))", data)
    try:
        return loads(data if is_one else b"[" + re.sub(rb"(?<=\S)(?=[^\S\n]*\n\s*\S)", b",", data) + b"]")
    except JSONDecodeError as error:
        raise file.error(
            f"line {error.lineno:,} is not valid JSON ({error.msg}). The file may have been cut short. It should have "
            "an object or a list on each line, or be one list of them"
        ) from error
    except RecursionError:
        raise file.error("its lists are nested, and a basket is a flat list") from None


def _rows_of(file: InputFile, whole: dict[str, Any]) -> list[Any]:
    """The rows in an object that is the whole file. Keys that stand for rows become the first column."""
    values = list(whole.values())
    tables = [one for one in values if isinstance(one, list) and one and isinstance(one[0], list | dict)]
    are_lists = len(values) > 1 and all(isinstance(one, list) for one in values)
    if are_lists and len(tables) == 1 and tables[0] is whole.get("data") and "columns" in whole:
        if any(not isinstance(row, list) or len(row) != len(whole["columns"]) for row in tables[0]):
            raise file.error("a row of its 'data' does not fit its 'columns'")
        return [dict(zip(map(str, whole["columns"]), row, strict=True)) for row in tables[0]]
    if are_lists and not _are_ids(whole) and len(set(map(len, values))) == 1:
        return [dict(zip(whole, row, strict=True)) for row in zip(*values, strict=True)]
    if are_lists and not tables:
        return [{"column_1": key, "basket": basket} for key, basket in whole.items()]
    if values and all(isinstance(one, dict) for one in values):
        inner = dict.fromkeys(key for one in values for key in one)
        if _are_ids(whole) == _are_ids(inner):
            raise file.error(
                "it is an object of objects, which may be its columns or its rows. Write it as a list of rows, as "
                "with to_json(orient='records') in pandas"
            )
        if _are_ids(whole):
            return [{"column_1": key} | row for key, row in whole.items()]
        return [{"column_1": key} | {name: column.get(key) for name, column in whole.items()} for key in inner]
    return tables[0] if len(tables) == 1 else [whole]


def _are_ids(keys: Collection[Any]) -> bool:
    """Whether these differ only in their numbers."""
    return len({re.sub(r"\d+", "0", str(key)) for key in keys}) == 1 and bool(re.search(r"\d", str(next(iter(keys)))))


def _has_columns(rows: list[Any]) -> bool:
    """Whether lists may be no baskets: they are flat and of one length, or each starts with an id of its own."""
    if len(rows) < _TELLING_ROWS or not all(isinstance(row, list) and len(row) > 1 for row in rows):
        return False
    firsts = {str(row[0]) for row in rows}
    has_ids = len(firsts) == len(rows) and _are_ids(firsts) and isinstance(rows[0][-1], str)
    is_regular = has_ids or len(set(map(len, rows))) == 1
    return is_regular and not any(isinstance(cell, list | dict) for row in rows for cell in row)

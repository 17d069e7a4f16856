"""Formats that name their columns and keep their types."""

import io
import re
from json import JSONDecodeError, loads

import polars as pl

from basketry.data.frames import first_line
from basketry.data.labels import as_label_lists
from basketry.plugin.readers import InputFile, reader


@reader(extensions=[".parquet", ".pq"], recognises=lambda file: file.head.startswith(b"PAR1\x15"))
def parquet(file: InputFile) -> pl.LazyFrame:
    """Apache Parquet. Only the columns that are needed are read."""
    return pl.scan_parquet(file.source, glob=False)


def _is_ipc(file: InputFile) -> bool:
    return file.head.startswith((b"ARROW1\0\0", b"\xff\xff\xff\xff"))


@reader(name="arrow", extensions=[".arrow", ".arrows", ".feather", ".ipc"], recognises=_is_ipc)
def ipc(file: InputFile) -> pl.DataFrame | pl.LazyFrame:
    """Arrow IPC, as a file (also called Feather) or as a stream."""
    if file.head.startswith(b"ARROW1"):
        return pl.scan_ipc(file.source, glob=False)
    data = file.data()
    if not _is_ipc(file) or not data.endswith(b"\xff\xff\xff\xff\0\0\0\0"):
        raise file.error("it is neither an Arrow file nor a complete Arrow stream. It may have been cut short")
    return pl.read_ipc_stream(data)


def _is_json(file: InputFile) -> bool:
    return bool(re.match(rb'(?:\xef\xbb\xbf)?\s*(?:(?:\[\s*)?\{\s*"[^"]*"\s*:|\[\s*\[)', file.head))


@reader(extensions=[".jsonl", ".ndjson", ".json"], recognises=_is_json)
def json(file: InputFile) -> pl.DataFrame:
    """JSON Lines, or one JSON array, of objects or of baskets."""
    data = file.utf8()
    if b"NaN" in data or b"Infinity" in data:
        # Python writes these, though JSON has no such numbers.
        data = re.sub(rb'("(?:[^"\\]|\\.)*")|NaN|-?Infinity', lambda match: match[1] or b"null", data)
    is_array = bool(re.match(rb"\s*\[\s*[\[{]", data))
    try:
        if re.match(rb"\s*\{", data):
            return pl.read_ndjson(data, infer_schema_length=None)
        if re.match(rb"\s*\[\s*\{", data):
            return pl.read_json(io.BytesIO(data), infer_schema_length=None)
    except pl.exceptions.PolarsError as error:
        _parsed(file, data, is_array)
        raise file.error(f"its objects do not make a table. {first_line(error)}") from error
    return as_label_lists(_parsed(file, data, is_array), f"the baskets of {file.name!r}").to_frame("basket")


def _parsed(file: InputFile, data: bytes, is_array: bool) -> object:
    """The array, or a list of the lines. Unlike Polars, the standard parser says on which line a fault is."""
    try:
        return loads(data if is_array else b"[" + re.sub(rb"(?<=\S)(?=[^\S\n]*\n\s*\S)", b",", data) + b"]")
    except JSONDecodeError as error:
        raise file.error(
            f"line {error.lineno:,} is not valid JSON ({error.msg}). The file may have been cut short. It should have "
            "an object or a list on each line, or be one list of them"
        ) from error
    except RecursionError:
        raise file.error("its lists are nested, and a basket is a flat list") from None

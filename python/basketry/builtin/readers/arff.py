"""Weka's ARFF, dense and sparse.

An attribute gives `name=value` items, like any table column. One that only marks presence gives
just its name: an attribute whose sole value is `t`, or a binary or numeric attribute of market-basket
data (a file that has only binary attributes, or is sparse and has no measurements).
"""

import re
from dataclasses import dataclass

import polars as pl

from basketry import Contents, InputFile, parsing, reader

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_VALUE = rf"""{_QUOTED}|[^\s,'"{{}}](?:[^,\t{{}}]*[^\s,{{}}])?"""
_ATTRIBUTE = rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*\}}|(?:numeric|real|integer|string|date)\b)"
_BEFORE_COMMENT = rf"^(?:{_QUOTED}|[^%])*"
_ESCAPES = {"t": "\t", "n": "\n", "r": "\r"}
_JAVA = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d"}
_JAVA |= {"HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S", "SSS": "%3f", "a": "%p"}
_FEW_QUANTITIES = 20
# A cell is stored several times over with its row, line and position, and once more in the table.
_COPIES, _CELL_BYTES = 48, 8


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str
    values: list[str]
    date_pattern: str | None = None

    @property
    def is_binary(self) -> bool:
        words = {value.lower() for value in self.values}
        return len(words & {*parsing.YES, "1"}) == 1 and words <= {*parsing.YES, *parsing.NO, "0", "1", "?"}


@reader(extensions=[".arff"], recognises=lambda file: bool(re.search(rb"(?im)^\W{0,3}@relation\s", file.head)))
def arff(file: InputFile) -> Contents:
    """Weka's ARFF, dense or sparse."""
    text = pl.col("text")
    data = file.utf8()
    file.control.require(_COPIES * len(data))
    lines = pl.read_lines(data, name="text").with_row_index("line", offset=1)
    lines = lines.with_columns(text.str.extract(_BEFORE_COMMENT, 0).str.strip_chars()).filter(text != "")
    start = lines["text"].str.to_lowercase().index_of("@data")
    if start is None:
        raise file.error("it has no @data line. It may have been cut short")
    declared = lines[:start].filter(~text.str.contains("(?i)^@relation"))
    if declared.height > parsing.MAX_COLUMNS:
        raise file.error(f"it has {declared.height:,} attributes, and at most {parsing.MAX_COLUMNS:,} are allowed")
    attributes = [_attribute(file, number, line) for number, line in declared.rows()]
    if not attributes or len({attribute.name for attribute in attributes}) < len(attributes):
        raise file.error("it must have @attribute lines, each with its own name")
    rows = lines[start + 1 :].with_row_index("row").with_columns(sparse=text.str.starts_with("{"))
    cells = _cells(file, rows, len(attributes))
    file.control.require(_CELL_BYTES * rows.height * len(attributes))
    parts = cells.partition_by("place", as_dict=True)
    columns = [
        _column(file, attribute, parts.get((place,), cells.clear()), rows.height)
        for place, attribute in enumerate(attributes)
    ]
    flags = _flags(attributes, columns, is_sparse=rows["sparse"].any())
    return Contents(pl.DataFrame(columns), layout="table", flags=flags)


def _flags(attributes: list[_Attribute], columns: list[pl.Series], *, is_sparse: bool) -> list[str]:
    """The attributes that only mark whether an item is present."""
    numeric = [column for column in columns if column.dtype.is_numeric()]
    # A sparse file may also contain ages or prices, which make it an ordinary table.
    are_quantities = all(_may_be_quantity(column, is_alone=len(numeric) == 1) for column in numeric)
    is_market = (is_sparse and are_quantities) or all(attribute.is_binary for attribute in attributes)
    if is_market:
        return [one.name for one in attributes if one.is_binary or one.kind == "numeric"]
    return [one.name for one in attributes if one.is_binary and len(one.values) == 1]


def _may_be_quantity(numbers: pl.Series, *, is_alone: bool) -> bool:
    """Whether the numbers are small counts, or are mostly zero alongside other numeric columns."""
    is_mostly_zero = 2 * (numbers == 0).sum() >= len(numbers)
    return (is_mostly_zero and not is_alone) or ((numbers == 1).any() and numbers.n_unique() <= _FEW_QUANTITIES)


def _attribute(file: InputFile, number: int, line: str) -> _Attribute:
    if not (match := re.match(_ATTRIBUTE, line)):
        raise file.error(f"line {number:,} is not a nominal, numeric, string or date @attribute: {line[:60]!r}")
    kind = "nominal" if match[2].startswith("{") else re.sub("real|integer", "numeric", match[2].lower())
    values = re.findall(_VALUE, match[2]) if kind == "nominal" else []
    declared = line[match.end() :].strip() if kind == "date" else ""
    nominal = list(dict.fromkeys(_unquoted(one) for one in values if one != "?"))
    return _Attribute(_unquoted(match[1]), kind, nominal, _unquoted(declared) if declared else None)


def _dates(texts: pl.Series, pattern: str) -> pl.Series:
    """Dates by the Java pattern that the file declares. They stay text if it has letters that are not known here."""
    parts = [one[0] for one in re.finditer(r"'[^']*'|([A-Za-z])\1*|.", pattern)]
    if any(part[0].isalpha() and part not in _JAVA for part in parts) or not {"yy", "yyyy"}.intersection(parts):
        return texts
    layout = "".join(_JAVA.get(part, part.strip("'")) for part in parts)
    if "%d" not in layout or ("%H" in layout or "%I" in layout) != ("%M" in layout):
        return texts
    return texts.str.strptime(pl.Datetime("us") if "%M" in layout else pl.Date(), layout, strict=False)


def _unquoted(value: str) -> str:
    if value[0] not in "'\"":
        return value
    return re.sub(r"""\\(['"\\%tnr])""", lambda escape: _ESCAPES.get(escape[1], escape[1]), value[1:-1])


def _cells(file: InputFile, rows: pl.DataFrame, width: int) -> pl.DataFrame:
    """The `row`, `line`, `place` and `value` of each cell that is written."""
    text, value, sparse = pl.col("text"), pl.col("value"), pl.col("sparse")
    entry = rf"\d{{1,9}}\s+(?:{_VALUE})"
    rows = rows.with_columns(
        value=pl.when(sparse).then(text.str.extract_all(entry)).otherwise(text.str.extract_all(_VALUE))
    )
    is_whole = (
        pl.when(sparse)
        .then(text.str.contains(rf"^\{{\s*(?:{entry}\s*,?\s*)*\}}$"))
        .otherwise((value.list.len() == width) & ~text.str.ends_with("}"))
    )
    if (faulty := rows.filter(~is_whole)).height:
        line, written = faulty["line", "text"].row(0)
        raise file.error(
            f"line {line:,} is not a complete row of {width:,} attributes, without a weight: {written[:60]!r}. "
            "The file may have been cut short"
        )
    cells = rows.select("row", "line", "sparse", "value", place=pl.int_ranges(value.list.len()))
    cells = cells.explode("value", "place", empty_as_null=False).with_columns(
        place=pl.when(sparse).then(value.str.extract(r"^\d{1,9}", 0).cast(pl.Int64)).otherwise("place"),
        value=pl.when(sparse).then(value.str.replace(r"^\d+\s+", "")).otherwise(value),
    )
    if (faulty := cells.filter(pl.col("place") >= width)).height:
        line, place = faulty["line", "place"].row(0)
        raise file.error(f"line {line:,} refers to attribute {place:,}, but they are numbered 0 to {width - 1:,}")
    distinct = cells["value"].unique()
    meant = pl.Series([None if one == "?" else _unquoted(one) for one in distinct], dtype=pl.String)
    return cells.with_columns(value.replace_strict(distinct, meant, return_dtype=pl.String))


def _column(file: InputFile, attribute: _Attribute, cells: pl.DataFrame, height: int) -> pl.Series:
    file.control.check()
    written = cells["value"]
    values = written.cast(pl.Float64, strict=False) if attribute.kind == "numeric" else written
    values = values if attribute.date_pattern is None else _dates(written, attribute.date_pattern)
    is_valid = values.is_in(attribute.values) if attribute.kind == "nominal" else values.is_not_null()
    if (faulty := cells.filter(written.is_not_null() & ~is_valid)).height:
        line, value = faulty["line", "value"].row(0)
        raise file.error(f"line {line:,} has {value[:40]!r}, which is not a value of the attribute {attribute.name!r}")
    # A sparse row leaves out zeros, and the first value of a nominal attribute, unless that is its only one.
    has_default = attribute.kind == "nominal" and not (attribute.is_binary and len(attribute.values) == 1)
    omitted = 0.0 if attribute.kind == "numeric" else next(iter(attribute.values), None) if has_default else None
    column = pl.Series(attribute.name, [omitted], values.dtype).new_from_index(0, height).scatter(cells["row"], values)
    if attribute.kind == "nominal":
        return column.cast(pl.Enum(attribute.values))
    whole = column.cast(pl.Int64, strict=False)
    if attribute.kind != "numeric" or not whole.eq_missing(column).all():
        return column
    # From the text, since a double would round a long id.
    return whole.scatter(cells["row"], written.cast(pl.Int64, strict=False).fill_null(values.cast(pl.Int64)))

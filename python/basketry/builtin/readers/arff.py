"""Weka's ARFF, dense and sparse.

An attribute gives `name=value` items, as any table's column does. One that can only say "it is
there" gives its bare name: an attribute whose sole value is `t`, and a binary or numeric attribute
of market-basket data, which is sparse or has nothing but binary attributes.
"""

import re
from dataclasses import dataclass

import polars as pl

from basketry.data.text.values import NO, YES
from basketry.plugin.readers import Contents, InputFile, reader

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_VALUE = rf"""{_QUOTED}|[^\s,'"{{}}](?:[^,\t{{}}]*[^\s,{{}}])?"""
_ATTRIBUTE = rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*\}}|(?:numeric|real|integer|string|date)\b)"
_BEFORE_COMMENT = rf"^(?:{_QUOTED}|[^%])*"


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str
    values: list[str]

    @property
    def is_binary(self) -> bool:
        words = {value.lower() for value in self.values}
        return len(words & {*YES, "1"}) == 1 and words <= {*YES, *NO, "0", "1", "?"}


@reader(extensions=[".arff"], recognises=lambda file: bool(re.search(rb"(?im)^\W{0,3}@relation\s", file.head)))
def arff(file: InputFile) -> Contents:
    """Weka's ARFF, dense or sparse."""
    text = pl.col("text")
    lines = pl.read_lines(file.utf8(), name="text").with_row_index("line", offset=1)
    lines = lines.with_columns(text.str.extract(_BEFORE_COMMENT, 0).str.strip_chars()).filter(text != "")
    start = lines["text"].str.to_lowercase().index_of("@data")
    if start is None:
        raise file.error("it has no @data line. It may have been cut short")
    declared = lines[:start].filter(~text.str.contains("(?i)^@relation"))
    attributes = [_attribute(file, number, line) for number, line in declared.rows()]
    if not attributes or len({attribute.name for attribute in attributes}) < len(attributes):
        raise file.error("it must have @attribute lines, each with its own name")
    rows = lines[start + 1 :].with_row_index("row").with_columns(sparse=text.str.starts_with("{"))
    cells = _cells(file, rows, len(attributes))
    parts = cells.partition_by("place", as_dict=True)
    is_sparse, is_binary = rows["sparse"].any(), all(attribute.is_binary for attribute in attributes)
    flags = [
        one.name
        for one in attributes
        if (one.is_binary and (is_sparse or is_binary or len(set(one.values) - {"?"}) == 1))
        or (is_sparse and one.kind == "numeric")
    ]
    columns = [
        _column(file, attribute, parts.get((place,), cells.clear()), rows.height, attribute.name in flags)
        for place, attribute in enumerate(attributes)
    ]
    return Contents(pl.DataFrame(columns), layout="table", flags=flags)


def _attribute(file: InputFile, number: int, line: str) -> _Attribute:
    if not (match := re.match(_ATTRIBUTE, line)):
        raise file.error(f"line {number:,} is not a nominal, numeric, string or date @attribute: {line[:60]!r}")
    kind = "nominal" if match[2].startswith("{") else re.sub("real|integer", "numeric", match[2].lower())
    values = re.findall(_VALUE, match[2]) if kind == "nominal" else []
    return _Attribute(_unquoted(match[1]), kind, list(map(_unquoted, values)))


def _unquoted(value: str) -> str:
    return re.sub(r"""\\(['"\\%])""", r"\1", value[1:-1]) if value[0] in "'\"" else value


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
    for line, written in rows.filter(~is_whole).head(1)["line", "text"].rows():
        raise file.error(
            f"line {line:,} is not a complete row of {width:,} attributes, without a weight: {written[:60]!r}. "
            "The file may have been cut short"
        )
    cells = rows.select("row", "line", "sparse", "value", place=pl.int_ranges(value.list.len()))
    cells = cells.explode("value", "place", empty_as_null=False).with_columns(
        place=pl.when(sparse).then(value.str.extract(r"^\d{1,9}", 0).cast(pl.Int64)).otherwise("place"),
        value=pl.when(sparse).then(value.str.replace(r"^\d+\s+", "")).otherwise(value),
    )
    for line, place in cells.filter(pl.col("place") >= width).head(1)["line", "place"].rows():
        raise file.error(f"line {line:,} refers to attribute {place:,}, but they are numbered 0 to {width - 1:,}")
    distinct = cells["value"].unique()
    meant = pl.Series([None if one == "?" else _unquoted(one) for one in distinct], dtype=pl.String)
    return cells.with_columns(value.replace_strict(distinct, meant, return_dtype=pl.String))


def _column(file: InputFile, attribute: _Attribute, cells: pl.DataFrame, height: int, is_flag: bool) -> pl.Series:
    written = cells["value"]
    values = written.cast(pl.Float64, strict=False) if attribute.kind == "numeric" else written
    is_valid = values.is_in(attribute.values) if attribute.kind == "nominal" else values.is_not_null()
    for line, value in cells.filter(written.is_not_null() & ~is_valid).head(1)["line", "value"].rows():
        raise file.error(f"line {line:,} has {value[:40]!r}, which is no value of the attribute {attribute.name!r}")
    # A sparse row leaves out zeros, and the first value of a nominal attribute.
    omitted: object = 0.0 if attribute.kind == "numeric" else next(iter(attribute.values), None)
    if is_flag:
        values = values > 0 if attribute.kind == "numeric" else values.str.to_lowercase().is_in([*YES, "1"])
        omitted = len(attribute.values) > 1 and str(omitted).lower() in (*YES, "1")
    column = pl.repeat(omitted, height, dtype=values.dtype, eager=True).scatter(cells["row"], values)  # type: ignore[call-overload]
    is_nominal = attribute.kind == "nominal" and not is_flag
    return pl.Series(attribute.name, column.cast(pl.Categorical) if is_nominal else column)

"""Encode values as text that is readable, survives a spreadsheet, and round-trips.

A list is written `{beer, chips}`, and a sequence `{tent} -> {map, stove}`.

A label that could be mistaken for anything else (a formula, two labels,
a number, a control code) is written as a JSON string. So no text cell starts like a formula, and
the braces keep a spreadsheet from turning the item 00123 into 123, or 1/2 into a date.
"""

import json
import re
from collections.abc import Iterable, Mapping
from itertools import repeat

import polars as pl

from basketry import InputError, InputFile, engine, kind_of, parsing
from basketry.builtin.writers.stamp import PREFIX, read_stamp

# In locales where the separator is a semicolon, a spreadsheet starts a new cell after each one.
_AWKWARD_TEXT = r'^$|^[\s"{=+\-@＝＋－＠]|\s$|[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]|;[\s"]*[=+\-@]|_x[0-9A-Fa-f]{4}_|^basketry='
_AWKWARD_ITEM = rf'{_AWKWARD_TEXT}|[,{{}}"]|^\d+$'
_QUOTED = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"'
_BARE = r'[^\s,{}"](?:[^,{}"]*[^\s,{}"])?'
_ITEM = f"{_QUOTED}|{_BARE}"
_PLAIN_LIST = rf"^\{{{_BARE}(?:, {_BARE})*\}}$"
_ELEMENT = rf"\{{\s*(?:(?:{_ITEM})\s*(?:,\s*(?:{_ITEM})\s*)*)?\}}"
_LIST = f"^{_ELEMENT}$"
_SEQUENCE = rf"^{_ELEMENT}(?:\s*->\s*{_ELEMENT})*$"
_DURATION = r"^(?:-?\d{1,9}(?:d|h|ms|m|s|µs|us|ns)\s*)+$"
# Columns without which rules change their meaning.
_MARKS = {"negated": "a rule X → not y would be mistaken for X → y", "sequential": "the rules would lose their order"}
_INTEGERS = r"^(?:\{\s*(?:(?:0|-?[1-9]\d*)\s*,?\s*)*\}(?:\s*->\s*)?)+$"


def unnamed(column: pl.Series) -> pl.Series:
    """Rename a column so that it is safe to compute with. Even Series methods treat `^a.*$` as a selector."""
    return column.alias("cells")


def side_by_side(columns: Iterable[pl.Series]) -> pl.DataFrame:
    """A frame whose columns are named by their positions."""
    return pl.DataFrame({str(place): column for place, column in enumerate(columns)})


def to_text(column: pl.Series) -> pl.Series:
    """Format each value as a cell, in an `unnamed` column. Nulls stay null."""
    if isinstance(column.dtype, pl.List):
        return _list_text(unnamed(column), column.name)
    texts = as_string(unnamed(column))
    return texts.replace(_quotations(texts, _AWKWARD_TEXT)) if parsing.is_text(column.dtype) else texts


def as_string(column: pl.Series) -> pl.Series:
    """Convert non-list values to strings that `parsed` reads."""
    if column.dtype == pl.Duration:
        return column.dt.to_string("polars").str.replace("µ", "u", literal=True)
    return column.cast(pl.String)


def is_sequence(dtype: pl.DataType) -> bool:
    """Whether this is the dtype of lists of lists."""
    return isinstance(dtype, pl.List) and dtype.inner == pl.List


def _list_text(lists: pl.Series, name: str) -> pl.Series:
    items = lists.explode(empty_as_null=False, keep_nulls=False)
    if items.has_nulls():
        raise InputError(f"The column {name!r} has a null item. Remove it with list.drop_nulls().")
    if is_sequence(lists.dtype):
        if (lists.list.len() == 0).any():
            raise InputError(f"The column {name!r} has an empty sequence, which only Parquet can store.")
        return _regrouped(_list_text(items, name), lists).list.join(" -> ")
    quotations = _quotations(items, _AWKWARD_ITEM) if items.dtype == pl.String else {}
    spelt = lists.list.eval(pl.element().replace(quotations)) if quotations else lists.cast(pl.List(pl.String))
    return unnamed("{" + spelt.list.join(", ") + "}")


def _regrouped(values: pl.Series, lists: pl.Series) -> pl.Series:
    """Group `values` into lists with the same lengths and nulls as `lists`."""
    nested = engine.nest(values, lists.list.len().fill_null(0))
    return unnamed(nested.zip_with(lists.is_not_null(), nested.clear(len(nested))))


def _quotations(texts: pl.Series, awkward: str) -> dict[str, str]:
    distinct = texts.unique()
    return {text: quoted(text) for text in distinct.filter(distinct.str.contains(awkward))}


def quoted(text: str) -> str:
    r"""`text` as a JSON string with only visible characters in it.

    >>> print(quoted("é\x9b"))
    "é\u009b"
    """
    literal = "".join(
        one if one.isprintable() else json.dumps(one)[1:-1] for one in json.dumps(text, ensure_ascii=False)
    )
    # A workbook reads _x0041_ as A.
    return re.sub(r';(?=[\s"\\]*[=+\-@])|_(?=x[0-9A-Fa-f]{4}_)', lambda found: f"\\u{ord(found[0]):04x}", literal)


def from_text(cells: pl.Series, dtype: pl.DataType, first_row: int = 1) -> pl.Series:
    """The inverse of `to_text`, `unnamed`. An error counts the rows from `first_row`."""
    if isinstance(dtype, pl.List) and isinstance(dtype.inner, pl.List):
        _refuse(cells, ~unnamed(cells).str.contains(_SEQUENCE), "a sequence such as {tea} -> {bun, jam}", first_row)
        elements = unnamed(cells).str.extract_all(_ELEMENT)
        lists = _items(elements.explode(empty_as_null=False, keep_nulls=False)).cast(dtype.inner, strict=False)
        _refuse(cells, _regrouped(lists.list.contains(None), elements).list.any(), f"of the type {dtype}", first_row)
        return _regrouped(lists, elements)
    if isinstance(dtype, pl.List):
        values = _items(unnamed(cells)).cast(dtype, strict=False)
        is_bad = values.list.contains(None).fill_null(True)
        example = "{1, 2}" if parsing.inner_dtype(values).is_integer() else "{tea, jam}"
        _refuse(cells, is_bad, f"a list of items such as {example}", first_row)
        return values
    if parsing.is_text(dtype):
        cells = unnamed(cells).to_frame().select(_unquoted(pl.first())).to_series().alias(cells.name)
    return parsed(cells, dtype, first_row)


def _items(texts: pl.Series) -> pl.Series:
    """The labels in each cell; null for a cell that is not a list."""
    if texts.str.contains(_PLAIN_LIST).all():
        return texts.str.strip_chars("{}").str.split(", ")
    bare = texts.set(~texts.str.contains(_LIST).fill_null(True), None).str.slice(1).str.strip_suffix("}")
    items = bare.str.extract_all(_ITEM)
    return items.list.eval(_unquoted(pl.element())) if bare.str.contains('"').any() else items


def _unquoted(text: pl.Expr) -> pl.Expr:
    literal = pl.when(text.str.contains(f"^{_QUOTED}$")).then(text)
    return literal.str.json_decode(pl.String).fill_null(text)


def parsed(cells: pl.Series, dtype: pl.DataType, first_row: int = 1) -> pl.Series:
    """Parse strings back into values of `dtype`, in an `unnamed` column."""
    texts = unnamed(cells)
    if dtype == pl.Boolean:
        values = texts.str.to_lowercase().replace_strict(["true", "false", "1", "0"], [True, False] * 2, default=None)
    elif isinstance(dtype, pl.Datetime):
        pattern = "%Y-%m-%d %H:%M:%S%.f" + ("%:z" if dtype.time_zone else "")
        values = texts.str.to_datetime(pattern, time_unit=dtype.time_unit, time_zone=dtype.time_zone, strict=False)
    elif isinstance(dtype, pl.Duration):
        offsets = texts.set(~texts.str.contains(_DURATION).fill_null(False), None).str.replace_all(r"\s+-?", "")
        start = pl.zeros(len(texts), pl.Int64, eager=True).cast(pl.Datetime(dtype.time_unit))
        values = unnamed(start.dt.offset_by(offsets.str.replace("µ", "u", literal=True)) - start)
    elif dtype == pl.Date:
        values = texts.str.to_date("%Y-%m-%d", strict=False)
    else:
        # 5.0 is five, but 5.000 may be five thousand.
        values = (texts.str.replace(r"\.00?$", "") if dtype.is_integer() else texts).cast(dtype, strict=False)
    _refuse(cells, values.is_null(), f"of the type {dtype}", first_row)
    return values.cast(dtype)


def _refuse(cells: pl.Series, is_bad: pl.Series, expected: str, first_row: int) -> None:
    if len(rows := (is_bad & unnamed(cells).is_not_null()).arg_true()):
        row = rows[0]
        raise InputError(f"Row {row + first_row:,} has {cells[row][:60]!r} in {cells.name!r}, which is not {expected}.")


def unusual_dtypes(frame: pl.DataFrame) -> dict[str, pl.DataType]:
    """The dtypes that a stamp must declare: all except the usual dtypes of standard columns and measures.

    `negated` is declared too if any rule is negated, so that its loss is noticed.
    """
    return {
        column.name: column.dtype
        for column in frame
        if column.dtype != engine.STANDARD.get(column.name, pl.Float64)
        or column.name != _standard_spelling(column.name)
        or (column.name == "negated" and column.any())
    }


def _standard_spelling(name: str) -> str:
    plain = re.sub(r"\s+", "_", name.casefold())
    return plain if plain in engine.STANDARD else name


def from_table(
    header: list[str | None], cells: list[pl.Series], declared: Mapping[str, pl.DataType] | None, first_row: int
) -> pl.DataFrame:
    """The frame that a header and its columns of cells stand for. `declared` is a stamp from elsewhere, if any."""
    if any(name and name.startswith("{") for name in header):
        raise InputError(f"Row {first_row - 1:,} has items where the header should be. Put the header above all rows.")
    stamps = [name for name in header if name and name.startswith(PREFIX)]
    declared = read_stamp(stamps[0]) if stamps else declared
    cells = _named([None if name in stamps else name for name in header], cells, declared or {})
    values = side_by_side(map(from_text, cells, _dtypes(cells, declared), repeat(first_row)))
    if len(cells) > 1:
        values = values.filter(side_by_side(cells).select(pl.any_horizontal(pl.all().is_not_null())).to_series())
    return pl.DataFrame({column.name: one for column, one in zip(cells, values, strict=True)})


def _named(header: list[str | None], cells: list[pl.Series], declared: Mapping[str, pl.DataType]) -> list[pl.Series]:
    """The columns under their names. One with no heading stays if it has cells, such as notes below the stamp."""
    named: dict[str, pl.Series] = {}
    written = from_text(pl.Series([name or None for name in header], dtype=pl.String), pl.String())
    for place, (name, column) in enumerate(zip(written, cells, strict=True), 1):
        if name is None and not unnamed(column).count():
            continue
        spelt = f"column_{place}" if name is None else name if name in declared else _standard_spelling(name)
        if spelt in named:
            raise InputError(f"It has several columns called {spelt!r}.")
        named[spelt] = column.alias(spelt)
    if lost := [name for name in _MARKS if declared.get(name) == pl.Boolean and name not in named]:
        raise InputError(f"Its column {lost[0]!r} is missing, so {_MARKS[lost[0]]}. Put the column back.")
    return list(named.values())


def _dtypes(cells: list[pl.Series], declared: Mapping[str, pl.DataType] | None) -> list[pl.DataType]:
    known = {**engine.STANDARD, **(_item_dtypes(cells) if declared is None else declared)}
    return [known.get(column.name) or _likeliest(unnamed(column), declared is None) for column in cells]


def _item_dtypes(cells: list[pl.Series]) -> dict[str, pl.DataType]:
    """Infer the dtypes of the items in a file with no stamp. Strings that look like integers are quoted."""
    filled = {column.name: column for column in cells if column.count()}
    # Whatever is in braces is taken for a list, so that the kind is the one that the frame will have.
    shapes = {name: pl.List(pl.Null) if one.str.starts_with("{").any() else pl.String for name, one in filled.items()}
    kind = kind_of(pl.DataFrame(schema={column.name: shapes.get(column.name, pl.List(pl.Null)) for column in cells}))
    dtypes: dict[str, pl.DataType] = {
        name: pl.String() for name in engine.ITEM_COLUMNS if shapes.get(name) == pl.String
    }
    for suffix in ("", "_code"):
        lists = {name + suffix: kind.key[name] for name in kind.item_columns if shapes.get(name + suffix) == pl.List}
        lists |= {name: "items" for name in engine.ITEM_COLUMNS if not suffix and shapes.get(name) == pl.List}
        items = pl.Int64 if all(filled[name].str.contains(_INTEGERS).all() for name in lists) else pl.String
        dtypes |= {name: pl.List(pl.List(items) if holds == "sequence" else items) for name, holds in lists.items()}
    spans = [name for name, one in filled.items() if name.startswith("median_") and one.str.contains(_DURATION).all()]
    return dtypes | {name: pl.Duration("us") for name in spans}


def _likeliest(cells: pl.Series, may_be_whole: bool) -> pl.DataType:
    """Infer the dtype of an undeclared column. A stamp would have declared an integer column."""
    if not cells.count():
        return pl.Float64()
    if cells.str.contains("(?i)^(true|false)$").all():
        return pl.Boolean()
    if not cells.str.contains(r"^0\d").any():
        for dtype in [pl.Int64(), pl.Int128(), pl.Float64()] if may_be_whole else [pl.Float64()]:
            if cells.cast(dtype, strict=False).count() == cells.count():
                return dtype
    return pl.String()


def stored_text(file: InputFile) -> bytes:
    """Return the text as UTF-8. Code pages are rejected: they must be guessed, and a garbled label matches nothing."""
    # This detects the Unicode encoding from the first bytes only, so no label can affect it.
    encoding = json.detect_encoding(file.head)
    try:
        return InputFile(file.name, file.source, encoding=encoding).utf8()
    except InputError:
        raise InputError(
            'It was cut short, or its encoding is not Unicode. Save it again as UTF-8, which Excel calls "CSV UTF-8".'
        ) from None


def row_noun(frame: pl.DataFrame) -> str:
    """What a stored file calls a row of this frame: a `rule`, an `itemset` or a `result`."""
    kind = kind_of(frame)
    return "rule" if kind.has_sides else "itemset" if kind.name == "itemsets" else "result"

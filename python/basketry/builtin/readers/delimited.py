"""CSV and its relatives.

Rows of one width are left to Polars' CSV parser, and ragged rows without quotes to its string
functions. The rest go through the `csv` module, which is slower but takes any quoting.
"""

import csv
import io
import re
from contextlib import suppress
from dataclasses import replace

import polars as pl

from basketry.builtin.readers.dialect import Dialect, detect_dialect
from basketry.data.labels import as_label_lists
from basketry.errors import InputError
from basketry.plugin.readers import Contents, InputFile, reader

_SAMPLE_BYTES = 1 << 14
_ZEROED = bytes(512)
_TELLING_ROWS = 20
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@reader(name="csv")
def delimited(file: InputFile) -> Contents:
    """CSV, TSV and other delimited text. It also reads any file that no other reader claims."""
    data, separator = file.utf8(), _given_separator(file)
    if _ZEROED in data:
        raise file.error("it is damaged: a stretch of it is nothing but zero bytes")
    if declared := re.match(rb'"?sep=(.)"?[,;\t ]*\n', data, re.IGNORECASE):
        # The line stays as a blank one, so that rows keep their numbers.
        data, separator = data[declared.end() - 1 :], separator or declared[1].decode()
    sample = data[: data.find(b"\n", _SAMPLE_BYTES) + 1 or None].decode()
    if separator is None and "\t" in sample and re.search(r"\.(tsv|tab)(\.\w+)?$", file.name, re.IGNORECASE):
        separator = "\t"
    if separator is None and re.fullmatch(r"(?:\w[\w ]*\n)?(?:\s*[\[{].*[\]}] *(?:\n|$))+\s*", sample):
        return Contents(pl.read_lines(data), raw=True)
    dialect = detect_dialect(sample, separator)
    if separator is None and dialect.separator not in (",", ""):
        file.notes.append(f"Took the separator to be {dialect.separator!r}.")
    has_decimal_commas = dialect.separator == ";" and re.search(r"(?m)(^|;) *-?[\d.]+,\d+ *(;|$)", sample)
    return Contents(_cells(file, data, sample, dialect), raw=True, decimal="," if has_decimal_commas else None)


def _given_separator(file: InputFile) -> str | None:
    separator = file.separator
    if separator is not None and (not isinstance(separator, str) or not separator or set(separator) & set('\r\n"')):
        raise InputError(f"separator must be a text such as ';' or 'tab'; got {separator!r}.")
    return separator and _SEPARATOR_NAMES.get(separator, separator)


def _cells(file: InputFile, data: bytes, sample: str, dialect: Dialect) -> pl.DataFrame | pl.Series:
    separator = dialect.separator
    # A quote that does not open a cell is just a character, as in 12" pizza.
    opening = rf"(?:^|{re.escape(separator or chr(10))}) *{dialect.quote}"
    is_quoted = bool(re.search(opening, sample, re.MULTILINE)) or (
        dialect.quote.encode() in data and bool(pl.read_lines(data).to_series().str.contains(opening).any())
    )
    is_plain = not dialect.escape and not re.search(f"(?:^|{re.escape(separator)}) +{dialect.quote}", sample, re.M)
    if len(separator.encode()) == 1 and separator != " " and is_plain and (width := _usual_width(sample, dialect)):
        # Polars refuses a row that is wider than the sample's, and quotes that break the standard.
        with suppress(pl.exceptions.ComputeError, pl.exceptions.SchemaError):
            if (table := _rectangle(data, dialect, width, is_quoted)) is not None:
                if data.endswith(separator.encode()) and table.height > _TELLING_ROWS and _is_full(table[:-1, -1]):
                    raise file.error(
                        "it ends just after a separator, and so seems to have been cut short. If the last cell is "
                        "blank, add a line end after it"
                    )
                return table
    if is_quoted and len(separator) <= 1:
        return _quoted_rows(file, data.decode(), dialect)
    lines = pl.read_lines(data).to_series()
    if is_quoted:
        raise file.error(f"it has quoted cells, so its separator must be one character, and not {separator!r}")
    if separator == " ":
        return lines.str.extract_all(r"[^ \t]+")
    return lines.str.split(separator) if separator else lines.to_frame()


def _is_full(cells: pl.Series) -> bool:
    return bool((cells.fill_null("") != "").all())


def _usual_width(sample: str, dialect: Dialect) -> int | None:
    """The width of the widest rows, if most rows have it."""
    with suppress(csv.Error):
        rows = csv.reader(io.StringIO(sample), delimiter=dialect.separator, quotechar=dialect.quote)
        widths = list(filter(None, map(len, rows)))
        if widths and 2 * widths.count(max(widths)) > len(widths):
            return max(widths)
    return None


def _rectangle(data: bytes, dialect: Dialect, width: int, is_quoted: bool) -> pl.DataFrame | None:
    """The cells of a file whose rows have at most `width`; None if a last row that is too short would go unseen."""
    table = pl.read_csv(
        data,
        has_header=False,
        schema={f"column_{number}": pl.String for number in range(1, width + 1)},
        separator=dialect.separator,
        quote_char=dialect.quote if is_quoted else None,
        empty_string_is_null=False,
        missing_columns="insert",
    )
    # Polars fills up a short row with blanks, so those that end in one are counted again.
    suspects = (table[:, -1] == "").arg_true()
    if suspects.is_empty():
        return table
    lines = pl.read_lines(data).to_series()
    if len(lines) != table.height:
        return table if suspects[-1] < table.height - 1 or data.endswith(b"\n") else None
    widths = lines.gather(suspects).str.count_matches(dialect.separator, literal=True) + 1
    ended = [suspects.filter(widths <= position) for position in range(width)]
    return pl.DataFrame([one.scatter(rows, None) if len(rows) else one for one, rows in zip(table, ended, strict=True)])


def _quoted_rows(file: InputFile, text: str, dialect: Dialect) -> pl.Series:
    dialect = replace(dialect, separator=dialect.separator or ",")
    if dialect.separator != " ":
        text = re.sub(f"{dialect.quote} +(?={re.escape(dialect.separator)}|$)", dialect.quote, text, flags=re.MULTILINE)
    rows = csv.reader(
        io.StringIO(text),
        delimiter=dialect.separator,
        quotechar=dialect.quote,
        escapechar=dialect.escape or None,
        skipinitialspace=True,
        strict=True,
    )
    try:
        return as_label_lists(list(rows), "the rows")
    except csv.Error as error:
        raise file.error_at(
            "line",
            rows.line_num,
            "or an earlier one is faulty: a quote is not closed, or is in the wrong place. The file may have been cut "
            "short. A quote inside a quoted cell is written twice",
        ) from error

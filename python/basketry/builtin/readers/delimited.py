"""CSV and its relatives, a block at a time.

A block whose rows all have the same width and standard quoting goes to Polars' CSV parser. Any
other is split with Polars' string functions, which allow ragged rows, spaces around quotes, a
quote within a cell (12" pizza), backslashes and long separators. Both give the same cells.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from basketry import Contents, InputFile, reader
from basketry.builtin.readers.dialect import DECLARATION, sniff_dialect

_ZEROED = bytes(512)
_TELLING_ROWS = 20
# Polars' readers take these first bytes for a byte-order mark, or for the signature of a compressed file.
_MISTAKEN = (b"\xef\xbb\xbf", b"x\x01", b"x^")
# Wider rows are cheaper as lists than as a column for each position.
_FEW_COLUMNS, _MOST_COLUMNS = 4, 1000
# This stands in for a separator of several bytes, which a character class cannot match.
_STAND_IN = "\x1e"


@reader(name="csv", sniff=sniff_dialect)
def delimited(file: InputFile) -> Iterator[Contents]:
    """CSV, TSV and other delimited text. It also reads any file that no other reader claims."""
    dialect = Dialect(file.dialect["separator"], file.dialect["quote"], file.dialect.get("escape", ""))
    rest, block, rows, blank_ends = b"", b"", 0, 0
    widths: set[int] = set()
    for block in file.blocks():
        if b"\0" in block and _ZEROED in block:
            raise file.error("it is damaged: part of it contains only zero bytes")
        if not rows:
            # The line stays as a blank one, so that rows keep their numbers.
            block = re.sub(DECLARATION.encode(), b"", block)
        cells, rest = dialect.cells(rest + block if rest else block)
        rows, blank_ends = rows + len(cells), blank_ends + _blank_ends(cells)
        widths.update([cells.width] if isinstance(cells, pl.DataFrame) else cells.list.len().unique())
        yield Contents(cells, raw=True, decimal=file.dialect.get("decimal"))
        if rest and not dialect.is_open(rest):
            break
        file.require_row(len(rest))
    if rest:
        raise file.error_at(
            "row",
            rows + 1,
            "is malformed: a quote is not closed, or is in the wrong place. The file may have been cut short. A quote "
            "inside a quoted cell must be doubled",
        )
    ends_in_separator = dialect.separator.strip(" ") and block.endswith(dialect.separator.encode())
    # In ragged baskets a trailing separator means nothing. A title or a blank line has one cell.
    is_table = rows > _TELLING_ROWS and len(widths - {1}) == 1
    if ends_in_separator and is_table and blank_ends == 1:
        raise file.error(
            "it ends just after a separator, and so seems to have been cut short. If the last cell is blank, add a "
            "newline after it"
        )


def _blank_ends(cells: pl.DataFrame | pl.Series) -> int:
    """How many rows have a blank after their last separator."""
    if isinstance(cells, pl.DataFrame):
        return int((cells.to_series(cells.width - 1) == "").sum())
    return int(((cells.list.last() == "") & (cells.list.len() > 1)).sum())


@dataclass(frozen=True)
class Dialect:
    """The separator, quote and escape characters. With an empty separator each line is one cell."""

    separator: str
    quote: str = '"'
    escape: str = ""

    def cells(self, data: bytes) -> tuple[pl.DataFrame | pl.Series, bytes]:
        """Parse the complete rows at the start of `data`. Return their cells, and the bytes from the first bad row."""
        is_quoted = bool(self.quote) and self.quote.encode() in data
        if (table := self._rectangle(data, is_quoted=is_quoted)) is not None:
            return table, b""
        return self.ragged(data) if is_quoted else (self._split(lines_of(data)), b"")

    def _split(self, lines: pl.Series) -> pl.Series:
        if self.separator == " ":
            return lines.str.extract_all(r"[^ \t]+")
        return lines.str.split(self.separator or "\n")

    def _rectangle(self, data: bytes, *, is_quoted: bool) -> pl.DataFrame | None:
        """Parse with Polars' CSV parser, or return None unless the result is sure to match `ragged`."""
        separator = self.separator.encode()
        width = data[: data.find(b"\n") + 1 or None].count(separator) + 1
        is_suited = len(separator) == 1 and separator != b" " and 1 < width <= _MOST_COLUMNS
        if not is_suited or data.startswith(_MISTAKEN):
            return None
        # Polars pads every short row, so one long row among very short ones would take far too much room.
        is_sparse = width > _FEW_COLUMNS and _FEW_COLUMNS * len(data) < width * _line_count(data)
        if is_sparse or (is_quoted and not self._is_by_the_book(data)):
            return None
        with suppress(pl.exceptions.ComputeError, pl.exceptions.SchemaError):
            table = pl.read_csv(
                data,
                has_header=False,
                schema={f"column_{number}": pl.String for number in range(width)},
                separator=self.separator,
                quote_char=self.quote if is_quoted else None,
                empty_string_is_null=False,
            )
            return None if self._has_short_rows(data, table, is_quoted=is_quoted) else table
        return None

    def _has_short_rows(self, data: bytes, table: pl.DataFrame, *, is_quoted: bool) -> bool:
        """Whether Polars has padded some rows with blanks, which shows in the number of separators."""
        if not _blank_ends(table):
            return False
        inside = sum(int(one.str.count_matches(self.separator, literal=True).sum()) for one in table if is_quoted)
        return data.count(self.separator.encode()) - inside != (table.width - 1) * table.height

    def _is_by_the_book(self, data: bytes) -> bool:
        edge = rf"{_in_pattern(self.separator)}\n"
        cell = rf'(?:"[^"]*(?:""[^"]*)*"|[^{edge}"]*)'
        is_usual = self.quote == '"' and not self.escape
        return is_usual and _as_series(data).str.contains(rf"\A(?:{cell}[{edge}])*{cell}\z").item()

    def ragged(self, data: bytes) -> tuple[pl.Series, bytes]:
        """Like `cells`, for any row lengths and any quoting."""
        text, mark, cell = self._marked(data), self._mark, self._cell
        row = rf"{cell}(?:{_in_pattern(mark)}{cell})*(?:\n|\z)"
        # Where no row matches, the second alternative takes all that is left.
        rows = text.str.extract_all(rf"{row}|(?s:.+)").explode(empty_as_null=False)
        rows, rest = rows.filter(rows != ""), b""
        if len(rows) and not rows.tail(1).str.contains(rf"\A{row}\z").item():
            rows, rest = rows[:-1], rows[-1].replace(mark, self.separator or mark).encode()
        token = self._quoted + r"|[^ \t]+" if mark == " " else rf"{_in_pattern(mark)}{cell}"
        tokens = (("" if mark == " " else mark) + rows.str.strip_suffix("\n")).str.extract_all(token)
        return tokens.list.eval(self._unquoted(pl.element().str.strip_prefix(mark))), rest

    def is_open(self, rest: bytes) -> bool:
        """Whether an incomplete row ends inside quotes, so that later lines may complete it."""
        start = rf"\A(?:{self._cell}{_in_pattern(self._mark)})* *{self._quoted.removesuffix(self.quote)}\z"
        return bool(self._marked(rest).str.contains(start).item())

    @property
    def _mark(self) -> str:
        return self.separator if len(self.separator) == 1 else _STAND_IN

    def _marked(self, data: bytes) -> pl.Series:
        is_long = len(self.separator) > 1
        return _as_series(data.replace(self.separator.encode(), _STAND_IN.encode()) if is_long else data)

    @property
    def _quoted(self) -> str:
        """The pattern of a cell in quotes. One in apostrophes ends on its own line."""
        quote = self.quote
        inside = "[^" + quote + ("\\n" if quote == "'" else "") + ("\\\\" if self.escape else "") + "]"
        return f"{quote}(?:{inside}|{quote}{quote}" + (r"|\\(?s:.)" if self.escape else "") + f")*{quote}"

    @property
    def _cell(self) -> str:
        """The pattern of any cell. A double quote that starts one must enclose it, but 'Nduja is just a word."""
        edge = rf"{_in_pattern(self._mark)}\n"
        padding = "" if self._mark == " " else " *"
        opening = '"' if self.quote == '"' else ""
        return rf"(?:{padding}{self._quoted}{padding}|{padding}(?:[^{edge}{opening} ][^{edge}]*)?)"

    def _unquoted(self, cell: pl.Expr) -> pl.Expr:
        quote = self.quote
        inside = cell.str.strip_chars(" ").str.strip_prefix(quote).str.strip_suffix(quote)
        if self.escape:
            inside = inside.str.replace_all(rf"\\((?s:.))|{quote}({quote})", "${1}${2}")
        else:
            inside = inside.str.replace_all(quote * 2, quote, literal=True)
        if len(self.separator) > 1:
            inside = inside.str.replace_all(_STAND_IN, self.separator, literal=True)
        return pl.when(cell.str.contains(rf"\A *{self._quoted} *\z")).then(inside).otherwise(cell)


def _line_count(data: bytes) -> int:
    """About the number of lines. Polars counts them five times as fast as `bytes.count`."""
    lines = pl.scan_csv(data, has_header=False, quote_char=None, infer_schema=False, raise_if_empty=False)
    return int(lines.select(pl.len()).collect().item())


def lines_of(data: bytes) -> pl.Series:
    """The lines of a block."""
    # A leading line feed stops Polars from mistaking the first bytes for a signature.
    return pl.read_lines(b"\n" + data).to_series()[1:]


def _in_pattern(character: str) -> str:
    """Escape a character for use anywhere in a regular expression, including a character class."""
    return rf"\x{{{ord(character):x}}}"


def _as_series(data: bytes) -> pl.Series:
    return pl.Series([data]).cast(pl.String)

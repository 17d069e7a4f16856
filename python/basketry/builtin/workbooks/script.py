"""A script that extracts the cells of a workbook in a separate process.

The library allocates every cell up to the last one in use, and aborts the process if it runs out of
memory: one stray cell can need 500 GB. Here that kills only this script, which can also be stopped
at any time. It reads the name of a function and its arguments from stdin, and writes the result to stdout, pickled.
"""

import pickle
import re
import sys
from typing import TYPE_CHECKING, Any, Literal

import polars as pl

if TYPE_CHECKING:
    import fastexcel

_LINES_OF_REMARKS = 10
# Excel shows, and keeps, this many digits of a number.
_DIGITS = 15


def data_sheet(book: "fastexcel.ExcelReader", sheet: str | int | None) -> dict[str, Any]:
    """The names of the `sheets`, of those `wanted` and those `filled`; if only one is, its `cells` and `numbers`."""
    wanted = book.sheet_names if sheet is None else _named(sheet, book.sheet_names)
    filled = _filled([book.load_sheet(name, header_row=None, dtypes="string") for name in wanted])
    found = {"sheets": book.sheet_names, "wanted": wanted, "filled": [one.name for one in filled]}
    if len(filled) != 1:
        return found
    name, texts = filled[0].name, pl.DataFrame(filled.pop())
    cells = pl.DataFrame(list(map(_with_all_digits, texts, _cells(book, name, "float")))).fill_null("")
    # The library gives a time of day the date at which Excel's calendar starts.
    cells = cells.with_columns(pl.all().str.strip_prefix("1899-12-31 "))
    return found | {"cells": cells, "numbers": _stored_numbers(book, name, cells)}


def _stored_numbers(book: "fastexcel.ExcelReader", name: str, cells: pl.DataFrame) -> pl.Series:
    """The texts of the cells that hold numbers with a fraction, and not text that looks like one."""
    texts = pl.concat(cells.get_columns())
    is_stored = texts.str.contains(r"^-?\d+\.\d*[1-9]$")
    # Only before three digits could the point mean something else. As a Boolean, a cell of text is null.
    if texts.filter(is_stored).str.contains(r"\.\d{3}$").any():
        is_stored &= pl.concat(_cells(book, name, "boolean").get_columns()).is_not_null()
    return texts.filter(is_stored).unique()


def named_sheets(book: "fastexcel.ExcelReader", names: list[str]) -> dict[str, Any]:
    """The `cells` of these sheets by name, each as texts and as numbers."""
    return {"cells": {name: (_cells(book, name, "string"), _cells(book, name, "float")) for name in names}}


def _cells(book: "fastexcel.ExcelReader", name: str, dtype: Literal["string", "float", "boolean"]) -> pl.DataFrame:
    return pl.DataFrame(book.load_sheet(name, header_row=None, dtypes=dtype))


def _named(sheet: str | int, names: list[str]) -> list[str]:
    """The sheet that was asked for, by its name in any case and spacing, or by its number from 1."""

    def folded(name: object) -> str:
        return re.sub(r"[\s_-]", "", str(name).casefold())

    by_name = [name for name in names if folded(name) == folded(sheet)]
    by_number = [name for number, name in enumerate(names, 1) if str(number) == folded(sheet)]
    return (by_number + by_name if isinstance(sheet, int) else by_name + by_number)[:1]


def _filled(sheets: list["fastexcel.ExcelSheet"]) -> list["fastexcel.ExcelSheet"]:
    """The sheets that have data. Hidden ones, and those with a few lines of text, count only if there is no other."""
    shown = [sheet for sheet in sheets if sheet.height and (sheet.visible == "visible" or len(sheets) == 1)]
    return [sheet for sheet in shown if sheet.width > 1 or sheet.height > _LINES_OF_REMARKS] or shown


def _with_all_digits(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """The library rounds to 9 decimals when it converts a number to text, so 1e-10 would be 0."""
    as_written = texts.cast(pl.Float64, strict=False)
    rounded = numbers.round_sig_figs(_DIGITS)
    is_cut = ((as_written != numbers) & (as_written != rounded)).fill_null(False)
    return rounded.cast(pl.String).zip_with(is_cut, texts).alias(texts.name)


def _answer(function: str, data: bytes, sheets: Any) -> dict[str, Any]:
    """What the function finds in these sheets of the workbook. A damaged one gives an `error`."""
    import fastexcel

    call = data_sheet if function == "data_sheet" else named_sheets
    try:
        return call(fastexcel.read_excel(data), sheets)
    except fastexcel.FastExcelError as error:
        return {"error": str(error)}


if __name__ == "__main__":
    # This line signals that imports are done, so that the parent can exclude their memory.
    print(flush=True)
    pickle.dump(_answer(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)

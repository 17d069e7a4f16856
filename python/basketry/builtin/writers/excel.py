"""Excel: a sheet of readable cells with a filter on its header, and a hidden sheet with the stamp."""

import io
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import polars as pl

from basketry import Control, InputError, parsing
from basketry.builtin.workbooks.process import ask
from basketry.builtin.writers.cells import (
    from_table,
    from_text,
    row_noun,
    side_by_side,
    to_text,
    unnamed,
    unusual_dtypes,
)
from basketry.builtin.writers.stamp import read_stamp, write_stamp

MAX_ROWS = 1_048_575
_MAX_COLUMNS = 16_384
_MAX_CHARACTERS = 32_767
_MAX_WIDTH = 60
_STAMP_SHEET = "basketry"
_TITLES = ("rules", "itemsets", "results")


class _Exact(float):
    """XlsxWriter formats a number to 16 digits, and a double may need 17."""

    def __format__(self, _: str) -> str:
        return repr(self).upper()


def check_replaceable(path: Path) -> None:
    """Raise `InputError` if `path` is a workbook with a sheet that `write` did not put there."""
    import fastexcel

    try:
        names = fastexcel.read_excel(path).sheet_names
    except fastexcel.FastExcelError:
        return
    results = [name for name in names if name.casefold() in _TITLES][:1]
    if others := [name for name in names if _STAMP_SHEET not in names or name not in (_STAMP_SHEET, *results)]:
        raise InputError(
            f"Saving replaces the whole workbook {str(path)!r}, which also contains {parsing.some_of(others)}. Choose "
            "another name."
        )


def write(frame: pl.DataFrame, path: Path) -> None:
    """An Excel workbook, for a colleague."""
    import xlsxwriter  # type: ignore[import-untyped]

    if frame.height > MAX_ROWS or frame.width > _MAX_COLUMNS:
        raise InputError(
            f"A sheet is limited to {MAX_ROWS:,} rows by {_MAX_COLUMNS:,} columns, and this frame is "
            f"{frame.height:,} by {frame.width:,}. Filter it, or save it in another format."
        )
    stamp, texts = write_stamp(unusual_dtypes(frame)), [to_text(column) for column in frame]
    header = pl.Series([stamp, *to_text(pl.Series(frame.columns))])
    for name, column in [*zip(frame.columns, texts, strict=True), ("basketry", header)]:
        # Excel counts in UTF-16, where an emoji is two characters.
        if (column.str.len_chars() + column.str.count_matches(r"[^\x00-\x{ffff}]") > _MAX_CHARACTERS).any():
            raise InputError(
                f"A cell is limited to {_MAX_CHARACTERS:,} characters, and {name!r} needs more. Use another format."
            )
    packed = io.BytesIO()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        book = xlsxwriter.Workbook(packed, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        # A fixed date, so that equal frames make equal files.
        book.set_properties({"created": datetime(2000, 1, 1, tzinfo=UTC)})
        _fill(book, frame, texts)
        hidden = book.add_worksheet(_STAMP_SHEET)
        hidden.write_string(0, 0, stamp)
        hidden.hide()
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
    path.write_bytes(packed.getvalue())


def _fill(book: Any, frame: pl.DataFrame, texts: list[pl.Series]) -> None:
    title = f"{row_noun(frame)}s"
    sheet, bold, right = book.add_worksheet(title), book.add_format({"bold": True}), book.add_format({"align": "right"})
    for place, (column, name) in enumerate(zip(frame, to_text(pl.Series(frame.columns)), strict=True)):
        longest = 9 if column.dtype.is_float() else max(texts[place].head(1000).str.len_chars().fill_null(0), default=0)
        sheet.set_column(place, place, min(max(longest, len(name)) + 3, _MAX_WIDTH))
        sheet.write_string(0, place, name, bold)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, frame.height, frame.width - 1)
    styles = [right if dtype.is_numeric() else None for dtype in frame.dtypes]
    natives = side_by_side(_native(unnamed(column)) for column in frame)
    for row, cells in enumerate(zip(natives.iter_rows(), side_by_side(texts).iter_rows(), strict=True), 1):
        for place, (value, text) in enumerate(zip(*cells, strict=True)):
            if isinstance(value, bool):
                sheet.write_boolean(row, place, value)
            elif value is not None:
                sheet.write_number(row, place, _Exact(value))
            elif text is not None:
                sheet.write_string(row, place, text, styles[place])


def _native(column: pl.Series) -> pl.Series:
    """The values that a sheet can hold as numbers or Booleans; null for those written as text."""
    if not (column.dtype.is_float() or column.dtype.is_integer()):
        return column if column.dtype == pl.Boolean else pl.Series(column.name).clear(len(column))
    numbers = column.cast(pl.Float64)
    fits = numbers.is_finite() if column.dtype.is_float() else numbers.abs() < 1e15
    return numbers.set(~fits.fill_null(False), None)


def read(path: Path) -> pl.DataFrame:
    """Load a frame that `write` saved."""
    texts, numbers, stamp = _cells(path)
    declared = None if stamp is None else read_stamp(stamp)
    if texts.is_empty():
        raise InputError("It is empty.")
    filled = texts.head(100).select(pl.sum_horizontal(pl.all().is_not_null())).to_series()
    top = (2 * filled > filled.max()).arg_max() or 0
    names, columns = [name and name.strip() for name in texts.row(top)], []
    spelt = from_text(pl.Series(names, dtype=pl.String), pl.String())
    for name, text, number in zip(spelt, texts[top + 1 :], numbers[top + 1 :], strict=True):
        # Read as text, a number is rounded to nine places; read as a number, a long digit string loses digits.
        is_rounded = text.str.contains(r"^-?(\d+\.\d+|0|[1-9]\d{0,14})$").fill_null(False) & number.is_not_null()
        is_float = (declared or {}).get(name, pl.Float64()).is_float()
        exact = number.cast(pl.String).str.strip_suffix(".0").zip_with(is_rounded & is_float, text.str.strip_chars())
        columns.append(exact)
    return from_table(names, columns, declared, top + 2)


def _cells(path: Path) -> tuple[pl.DataFrame, pl.DataFrame, str | None]:
    """The result's sheet as texts and as numbers, and the stamp if there is a sheet for it."""
    import fastexcel

    data = path.read_bytes()
    try:
        names = fastexcel.read_excel(data).sheet_names
    except fastexcel.FastExcelError as error:
        raise _damaged(error) from error
    sheet = _sheet([name for name in names if name != _STAMP_SHEET])
    wanted = [name for name in names if name in (sheet, _STAMP_SHEET)]
    found = ask("named_sheets", data, wanted, name=str(path), control=Control())
    if "error" in found:
        raise _damaged(found["error"])
    texts, numbers = found["cells"][sheet]
    if _STAMP_SHEET not in names:
        return texts, numbers, None
    stamp = found["cells"][_STAMP_SHEET][0]
    return texts, numbers, str(stamp[0, 0]) if stamp.height else ""


def _damaged(cause: Exception | str) -> InputError:
    return InputError(f"It is damaged, or is not a workbook. {parsing.first_line(cause)}")


def _sheet(names: list[str]) -> str:
    """Find the result's sheet. A user may have renamed it, or added sheets of their own."""
    found = [name for name in names if name.casefold() in _TITLES] or names
    if len(found) != 1:
        raise InputError(
            f"Name exactly one of its sheets 'rules', 'itemsets' or 'results'. It has {parsing.some_of(names)}."
        )
    return found[0]

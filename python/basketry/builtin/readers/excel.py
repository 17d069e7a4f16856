"""Spreadsheets."""

import polars as pl

from basketry.data.frames import first_line
from basketry.data.text.columns import folded
from basketry.errors import some_of
from basketry.plugin.readers import Contents, InputFile, reader

_LINES_OF_REMARKS = 10


def _is_workbook(file: InputFile) -> bool:
    is_zipped = file.head.startswith(b"PK\x03\x04") and (b"xl/" in file.head or b"spreadsheet" in file.head)
    return is_zipped or file.head.startswith(b"\xd0\xcf\x11\xe0")


@reader(extensions=[".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], recognises=_is_workbook)
def excel(file: InputFile) -> Contents:
    """Excel and OpenDocument workbooks."""
    import fastexcel

    try:
        book = fastexcel.read_excel(file.data())
        sheets = [book.load_sheet(name, header_row=None, dtypes="string") for name in _wanted(file, book.sheet_names)]
        filled = [sheet for sheet in sheets if sheet.height and (sheet.visible == "visible" or len(sheets) == 1)]
        tables = [sheet for sheet in filled if sheet.width > 1 or sheet.height > _LINES_OF_REMARKS]
        filled = tables or filled
        if not filled:
            raise file.error("it has no data")
        if len(filled) > 1:
            names = [sheet.name for sheet in filled]
            raise file.error(f"it has data in the sheets {some_of(names, 20)}. Pass one, such as sheet={names[0]!r}")
        cells = pl.DataFrame(filled[0])
    except fastexcel.FastExcelError as error:
        raise file.error(
            f"it is damaged, is protected by a password or is no workbook. {first_line(error)} If it is delimited "
            "text, pass format='csv'"
        ) from error
    if len(sheets) > 1:
        file.notes.append(
            f"Read the sheet {filled[0].name!r}; the others are empty, hidden or hold a few lines of text."
        )
    return Contents(cells.fill_null(""), raw=True)


def _wanted(file: InputFile, names: list[str]) -> list[str]:
    """The sheet that was asked for, by name or by its number from 1; all of them if none was."""
    if file.sheet is None:
        return names
    asked = folded(str(file.sheet))
    by_name = [name for name in names if folded(name) == asked]
    by_number = [name for number, name in enumerate(names, 1) if str(number) == asked]
    if not by_name + by_number:
        raise file.error(f"it has no sheet {file.sheet!r}. Its sheets are {some_of(names, 20)}")
    return (by_number + by_name if isinstance(file.sheet, int) else by_name + by_number)[:1]

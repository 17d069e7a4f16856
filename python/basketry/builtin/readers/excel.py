"""Spreadsheets."""

from basketry import Contents, InputFile, parsing, reader
from basketry.builtin.workbooks.process import ask
from basketry.hints import Arguments, Message


def _is_workbook(file: InputFile) -> bool:
    is_zipped = file.head.startswith(b"PK\x03\x04") and (b"xl/" in file.head or b"spreadsheet" in file.head)
    return is_zipped or file.head.startswith(b"\xd0\xcf\x11\xe0")


@reader(extensions=[".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], recognises=_is_workbook)
def excel(file: InputFile) -> Contents:
    """Excel and OpenDocument workbooks."""
    found = ask("data_sheet", file.data(), file.sheet, name=file.name, control=file.control)
    if "error" in found:
        raise file.error(
            Message(
                "it is damaged, is password-protected or is not a workbook. {} If it is delimited text, pass {}",
                parsing.first_line(found["error"]),
                Arguments(format="csv"),
            )
        )
    filled = found["filled"]
    if file.sheet is not None and not found["wanted"]:
        raise file.error(f"it has no sheet {file.sheet!r}. Its sheets are {parsing.some_of(found['sheets'], 20)}")
    if not filled:
        raise file.empty_error("it has no data")
    if len(filled) > 1:
        raise file.error(
            Message(
                "it has data in the sheets {}. Pass one, such as {}",
                parsing.some_of(filled, 20),
                Arguments(sheet=filled[0]),
            )
        )
    if len(found["wanted"]) > 1:
        file.notes.append(
            f"Read the sheet {filled[0]!r}; the others are empty, hidden or contain only a few lines of text."
        )
    return Contents(found["cells"], raw=True, numbers=found["numbers"])

"""CSV: a plain rectangle of readable cells, whose last column is empty and is named with the stamp."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import polars as pl

from basketry import InputError, InputFile, engine, kind_of
from basketry.builtin.writers.cells import from_table, side_by_side, stored_text, to_text, unusual_dtypes
from basketry.builtin.writers.stamp import PREFIX, write_stamp

_ROWS_AT_ONCE = 1 << 17
_SEPARATORS = ",;\t|"
# The first line below any titles: the header or, if that was moved or cut off, a row with a list of items.
_HEADER = re.compile(
    rf"(?im)^(?:.*[,;\t|])?[ \"']*(?:{PREFIX}|\{{|(?:{'|'.join(engine.ITEM_COLUMNS)})[ \"']*[,;\t|]).*"
)


def pieces(frame: pl.DataFrame, stamp: str | None = None) -> Iterator[str]:
    """Yield the CSV text of the header, and then of the rows, a batch at a time."""
    header = to_text(pl.Series(frame.columns)).to_list() + ([] if stamp is None else [stamp])
    yield pl.DataFrame([header], orient="row").write_csv(include_header=False)
    for rows in frame.iter_slices(_ROWS_AT_ONCE):
        blank = [] if stamp is None else [pl.Series(stamp, dtype=pl.String).clear(rows.height)]
        yield side_by_side([*map(to_text, rows), *blank]).write_csv(include_header=False)


def write(frame: pl.DataFrame, path: Path) -> None:
    """CSV, for people and other programs."""
    stamp = write_stamp(unusual_dtypes(frame))
    # Without a byte-order mark, Excel takes UTF-8 for a legacy code page. Plain ASCII needs none.
    for encoding in ("ascii", "utf-8-sig"):
        with suppress(UnicodeEncodeError), path.open("w", encoding=encoding, newline="") as file:
            file.writelines(pieces(frame, stamp))
            break


def read(path: Path) -> pl.DataFrame:
    """Load a frame that `write` saved."""
    return parse(InputFile(str(path), path))


def _names_items(line: str) -> bool:
    names = dict.fromkeys(name.strip(' "\r') for name in re.split(f"[{_SEPARATORS}]", line))
    return bool(kind_of(pl.DataFrame(schema=dict.fromkeys(names, pl.List(pl.String)))).item_columns)


def _is_cut(data: bytes, header: str, separator: str) -> bool:
    """Whether the text stops within its header, or in a last row that has fewer cells than the header."""
    if data.endswith((b"\n", b"\r")):
        return False
    row = data.rpartition(b"\n")[2].decode()
    wanted, found = (re.sub(r'"[^"]*"', "", line).count(separator) for line in (header, row))
    return row == header or row.count('"') % 2 == 1 or found < wanted


def parse(file: InputFile) -> pl.DataFrame:
    """Parse CSV text, which a spreadsheet may have re-saved in its own dialect."""
    if not file.head.strip():
        raise InputError("It is empty.")
    data = stored_text(file)
    head = data[: data.find(b"\n", len(file.head)) + 1 or None].decode()
    header = _HEADER.search(head)
    above, line = (head.count("\n", 0, header.start()), header[0]) if header else (0, head.partition("\n")[0])
    # What the command line prints has no stamp, and its items may be in the columns of any kind.
    if above and "{" in line and _names_items(previous := head.split("\n")[above - 1]):
        above, line = above - 1, previous
    if not header and b"\n" not in data:
        raise InputError("It ends in the middle of its header, so it was cut short or is not a stored result.")
    separator = max(_SEPARATORS, key=line.count)
    if header and _is_cut(data, line, separator):
        raise InputError("It ends in the middle of a row, so it was cut short.")
    try:
        grid = pl.read_csv(data, has_header=False, infer_schema=False, separator=separator, skip_lines=above)
    except pl.exceptions.PolarsError:
        if header:
            raise
        raise InputError("It is not a stored result. If it contains transactions, mine them first.") from None
    grid = grid.select(pl.all().str.strip_chars().replace("", None))
    if separator != ",":
        grid = grid.select(pl.all().str.replace(r"^(-?\d+),(\d+(?:[eE][+-]?\d+)?)$", "${1}.${2}"))
    return from_table(list(grid.row(0)), grid[1:].get_columns(), None, above + 2)

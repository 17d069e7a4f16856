"""What a report has among its rows of data, and leaves out of them, for the eye's sake."""

import re
from itertools import chain

import polars as pl

from basketry.data.notes import Tally
from basketry.data.text.columns import TOTAL, find_column
from basketry.data.text.spelling import tidy_column
from basketry.errors import warn
from basketry.io import headers
from basketry.io.baskets import padding_word
from basketry.io.grid import SAMPLE_ROWS, Grid, Row, filled, shown
from basketry.io.request import Request
from basketry.plugin.readers import InputFile

_MAX_FOOTER_ROWS = 5
# With fewer receipts of several lines than this, blank ids may be a few that were lost.
_GROUPS_FROM = 3


def data_rows(file: InputFile, grid: Grid, header: Row, *, is_cut: bool) -> Grid:
    """The rows below the header, without blank rows, units, copies of the header and a footer."""
    body = grid.keeping(grid.has_cells_from(0))
    if blank := len(grid) - len(body):
        file.notes.append(Tally("Skipped {rows} with nothing but blanks.", blank))
    if len(filled(header)) > 1 and (is_copy := body.matches(header)).any():
        file.notes.append(Tally("Skipped {rows} with a copy of the header.", int(is_copy.sum())))
        body = body.keeping(~is_copy)
    top = body[:50].sample() if header else []
    if len(top) > 1 and ((is_rule := headers.is_rule(top[0])) or headers.is_units(top[0], top[1:])):
        file.notes.append(f"Skipped the {'line' if is_rule else 'units'} below the header: {shown(top[0])!r}.")
        body = body[1:]
    elif len(top) > 1 and all(cell.startswith('{"ImportId":') for cell in top[1]):
        file.notes.append("Skipped the questions and their ids, which Qualtrics writes below the header.")
        body = body[2:]
    tail = [] if is_cut else body[-100:].sample()
    for _ in range(min(_MAX_FOOTER_ROWS, len(tail) - 1)):
        if not headers.is_footer(last := tail.pop(), tail, has_header=bool(header)):
            break
        file.notes.append(f"Skipped a row at the end, which is no data: {shown(last)!r}.")
        body = body[:-1]
    return body


def plain_baskets(file: InputFile, body: Grid) -> Grid:
    """Baskets without what it took to make a frame of them."""
    sample = body.sample()
    if word := padding_word(sample):
        file.notes.append(f"Took {word!r}, which fills up the short rows, to be no item.")
        body = body.erasing(f"^{pl.escape_regex(word)}$")
    cells = set(chain.from_iterable(sample))
    if any(f"{cell}.0" in cells for cell in cells) and all(re.fullmatch(r"\d*(\.0)?", one) for one in cells - {word}):
        file.notes.append("Took 7.0 and 7 to be one item: pandas adds the decimal in a column with blanks.")
        body = body.erasing(r"\.0$")
    return body


def plain_lines(file: InputFile, frame: pl.DataFrame, request: Request, *, is_cut: bool) -> pl.DataFrame:
    """Line items without their subtotals, and with an id in each if it is written once for a transaction."""
    item, *keys = (find_column(name, frame.columns) for name in (str(request.item), *(request.transaction or ())))
    itemless = (frame[item] == "").arg_true()
    totals = itemless.filter(frame[keys[0]].gather(itemless).str.contains(rf"(?:^|\s){TOTAL}\s*$"))
    if len(totals):
        file.notes.append(Tally("Skipped {rows} of totals.", len(totals)))
        frame = frame.filter(pl.repeat(True, frame.height, eager=True).scatter(totals, False))
    grouped = [key for key in keys if _is_written_once(frame[key].head(SAMPLE_ROWS), frame[item].head(SAMPLE_ROWS))]
    for key in grouped:
        if is_cut:
            raise file.error(f"{key!r} is written only in the first line of each transaction. Use read() for it")
        file.notes.append(f"{key!r} is written only in the first line of each transaction, and was filled down.")
        warn(file.notes[-1])
    return frame.with_columns(tidy_column(frame[key]).forward_fill() for key in grouped) if grouped else frame


def _is_written_once(ids: pl.Series, items: pl.Series) -> bool:
    """Whether no id repeats, and many are followed by items with none, as with merged cells or a pivot table."""
    ids = tidy_column(ids)
    written = ids.drop_nulls()
    if len(written) in (0, len(ids)) or ids[0] is None or written.is_duplicated().any():
        return False
    groups = (ids.is_null() & ids.shift().is_not_null() & tidy_column(items).is_not_null()).sum()
    return groups >= max(_GROUPS_FROM, len(written) / 4)

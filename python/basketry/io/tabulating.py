"""Rows of text as a frame with named columns. A row that does not fit the header is an error."""

import polars as pl

from basketry.data.notes import Tally
from basketry.data.text.cells import is_list_text
from basketry.data.text.columns import find_column
from basketry.data.text.spelling import is_blank
from basketry.errors import InputError
from basketry.io.evidence import Column
from basketry.io.grid import SAMPLE_ROWS, Grid, Row, shown
from basketry.io.headers import column_names, is_generic
from basketry.io.request import Request
from basketry.plugin.readers import InputFile

# Where more rows than this share end early, leaving out trailing blanks is the writer's habit.
_FAULTY_SHARE = 0.01


def tabulate(file: InputFile, body: Grid, header: Row, request: Request) -> pl.DataFrame:
    """The rows of `body` under the names in `header`, which is empty if the file has none."""
    sample = body.sample()
    width = len(header) or max(map(len, sample), default=0)
    names = column_names(header, width)
    last = max((position for position, cell in enumerate(header) if cell), default=width - 1)
    is_open_ended = request.basket is not None and find_column(request.basket, names) == names[last]
    columns = [body.column(position).alias(name) for position, name in enumerate(names)]
    # Further cells that are whole baskets show that the header does not fit.
    is_whole = all(len(row) == last + 2 for row in sample) and Column("", [row[-1] for row in sample]).holds_baskets
    if is_open_ended and not is_whole and body.has_cells_from(last + 1).any():
        # The basket was not quoted, so its items run on into further cells.
        columns[last:] = [rejoined(body.lists(range(last))).alias(names[last])]
    elif (is_long := body.has_cells_from(width)).any():
        raise _misfit(
            file,
            body.keeping(is_long),
            f"has more than the {width:,} cells of {'the header' if header else 'the first rows'}. "
            "Put quotes around a cell that has the separator in it; for a basket per line, pass layout='baskets'",
        )
    elif columns:
        _check_short_rows(file, body, columns[last].is_null())
    is_unnamed = [is_generic(name) and name not in header and name not in request.named for name in names]
    return pl.DataFrame(
        [one for one, unnamed in zip(columns, is_unnamed, strict=False) if not (unnamed and _is_empty(one))]
    )


def rejoined(cells: pl.Series) -> pl.Series:
    """Lists as they are, unless they are the pieces of a list's text."""

    def joined(lists: pl.Series) -> pl.Series:
        return lists.list.join(",").str.strip_chars(", ")

    return joined(cells) if is_list_text(joined(cells.head(SAMPLE_ROWS))) else cells


def _check_short_rows(file: InputFile, body: Grid, is_short: pl.Series) -> None:
    short = int(is_short.sum())
    if 0 < short <= max(1, _FAULTY_SHARE * len(body)):
        raise _misfit(
            file,
            body.keeping(is_short),
            "has fewer cells than the others. The file may be damaged or cut short. "
            "If the row is right, add the separators of its blank cells",
        )
    if short:
        file.notes.append(Tally("Took the cells that are missing at the end of {rows} to be blank.", short))


def _misfit(file: InputFile, faulty: Grid, problem: str) -> InputError:
    return file.error_at("row", faulty.numbers[0], f"({shown(faulty[:1].sample()[0])!r}) {problem}")


def _is_empty(column: pl.Series) -> bool:
    return bool(pl.select(is_blank(pl.lit(column)).all()).item())

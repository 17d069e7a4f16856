"""Distinguish the data rows from the title and header above them."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain, pairwise, permutations

import polars as pl

from basketry.data.text.columns import folded
from basketry.errors import InputError
from basketry.hints import Argument
from basketry.reading.grid import Row, filled, is_number
from basketry.reading.guess.sample import header_in_doubt
from basketry.reading.guess.vocabulary import (
    is_heading,
    is_named_id,
)
from basketry.reading.layouts.cells import is_list_text
from basketry.reading.options import ReadOptions
from basketry.reading.parse import is_unnamed

_MAX_TITLE_ROWS = 30
# A first row that would be this unlikely as a basket is suspected of being a header.
_UNLIKELY = 0.05
_COMMON = 0.2
_COMMENT = re.compile(r"#(?: (?!\d)|$|#)|```|// ")
_TITLE = re.compile(r"(?i)\b(report|export(ed)?|generated|created|data ?set)\b|:( |$)")
# Products have these words too ("gift baskets", "sales tax"), so they make a title only beside a date or above a gap.
_WEAK_TITLE = re.compile(r"(?i)\b(source|transactions|baskets|sales)\b")
_UNIT = re.compile(r"[-–$€£¥%]|\(\D*\)|\[\D*\]|(?i:[kmc]?[gml]|pcs|units?|years?|days?|eur|usd|gbp)")


def find_header(rows: Sequence[Row], options: ReadOptions, *, are_baskets: bool) -> tuple[int, bool]:
    """The first row after the titles, and whether it is a header."""
    names = [name for name in options.named if not is_unnamed(name)]
    may_have_titles = options.skip_rows is None and options.is_tidy
    first = next(number for number, row in enumerate(rows) if any(row))
    found = None
    if options.header is not False:
        found = row_with_names(rows if may_have_titles else rows[: first + 1], names or options.named)
    if are_baskets and names and options.header is None and recurring_share(rows[found or 0], rows) > 0.5:
        raise InputError(
            "There is no header, and so no column {!r}. The columns are 'column_1', 'column_2' and so on. To "
            "leave out an item, pass {} when mining.",
            names[0],
            Argument("exclude"),
        )
    if found is not None:
        return found, True
    return _header_by_rows(rows, first, options, may_have_titles=may_have_titles, are_baskets=are_baskets)


def _header_by_rows(
    rows: Sequence[Row], start: int, options: ReadOptions, *, may_have_titles: bool, are_baskets: bool
) -> tuple[int, bool]:
    """Like `find_header`, for when no row contains the column names from the arguments."""
    are_numbered = bool(options.named) and all(map(is_unnamed, options.named))
    is_headerless = are_numbered if options.header is None else not options.header
    if may_have_titles:
        start = baskets_start(rows) if are_baskets or is_headerless else table_start(rows)
    if options.header is not None or (options.named and not are_numbered):
        return start, options.header is not False
    data = [row for row in rows[start:] if any(row)]
    if are_baskets or (is_headerless and options.layout in ("long", "baskets")):
        return start, _baskets_have_header(data)
    _check_table_header(data, options)
    return start, True


def _check_table_header(rows: Sequence[Row], options: ReadOptions) -> None:
    is_data = options.layout == "table" and has_measurements(rows[0], rows[1:])
    if is_data or own_column_share(rows[0], rows[1:]) >= 0.5:
        raise header_in_doubt("its first row looks like the others", rows)


def _baskets_have_header(rows: Sequence[Row]) -> bool:
    texts = pl.Series([row[0] for row in rows], dtype=pl.String)
    if is_header(rows) or (is_list_text(texts[1:]) and not is_list_text(texts[:1])):
        return True
    if not is_list_text(texts) and may_be_header(rows):
        raise header_in_doubt("its first row is unlike the others", rows)
    return False


def column_names(header: Row, width: int) -> list[str]:
    """A distinct name for each of `width` columns: `column_3` for an unnamed one, and `name_2` for a repeat."""
    names, copies = dict[str, None](), Counter[str]()
    for position in range(width):
        written = header[position] if position < len(header) else ""
        name = stem = " ".join(written.replace("\0", "").split()) or f"column_{position + 1}"
        # Polars would take a name such as ^a$ for a regular expression.
        while name in names or (name.startswith("^") and name.endswith("$")):
            copies[stem] += 1
            name = f"{stem}_{copies[stem] + 1}"
        names[name] = None
    return list(names)


def row_with_names(rows: Sequence[Row], names: Sequence[str]) -> int | None:
    """The first row near the top that has the most of these names among its cells, unless data comes before it."""
    wanted = set(map(folded, names))
    found = [len(wanted.intersection(map(folded, filled(row)))) for row in rows[: _MAX_TITLE_ROWS * 3]]
    if not any(found):
        return None
    best, *later = (number for number, count in enumerate(found) if count == max(found))
    # A title may be the name of a column.
    if later and len(filled(rows[best])) == 1:
        is_next = not any(map(any, rows[best + 1 : later[0]]))
        best = later[0] if is_next or later[0] == table_start(rows) else best
    return best if recurring_share(list(chain.from_iterable(rows[:best])), rows[best + 1 :]) <= 0.5 else None


def recurring_share(row: Row, below: Sequence[Row]) -> float:
    """The share of a row's cells that occur again anywhere, other than in a copy of the row."""
    cells, others = filled(row), set(chain.from_iterable(other for other in below if other != row))
    return sum(cell in others for cell in cells) / max(len(cells), 1)


def table_start(rows: Sequence[Row]) -> int:
    """The header of a table: the first row that is not a title, a comment or a row of group names."""
    data = [row for row in rows if any(row)]
    used = {position for row in data[len(data) // 2 :] for position, cell in enumerate(row) if cell}
    for number, row in enumerate(rows[: min(_MAX_TITLE_ROWS, len(rows) - 1)]):
        if any(row) and not _is_caption(row) and _starts_table(row, rows[number + 1 :], used):
            return number
    return next((number for number, row in enumerate(rows) if any(row)), 0)


def _is_caption(row: Row) -> bool:
    cells = filled(row)
    return bool(_COMMENT.match(cells[0])) or (cells[0].endswith(":") and len(cells) <= 2)


def _starts_table(row: Row, below: Sequence[Row], used: set[int]) -> bool:
    """Whether a row fills the `used` positions, or fills most of them and is above data rather than a header."""
    cells = filled(row)
    if _fills(row, used - {0}) and len(cells) >= len(used) - 1:
        return True
    is_above_header = not any(below[0]) or (_fills(below[0], used) and not _is_data(below[0], below[1:]))
    return len(cells) > 1 and not is_above_header and 2 * len(cells) > len(used)


def _fills(row: Row, positions: set[int]) -> bool:
    return all(position < len(row) and row[position] for position in positions)


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    return any(map(is_number, row)) or own_column_share(row, below) > 0


def own_column_share(row: Row, below: Sequence[Row]) -> float:
    """The share of a row's cells that occur again in their own column. In a header it is about 0."""
    others = [other for other in below if other != row]
    again = {
        at for other in others for at, (cell, own) in enumerate(zip(other, row, strict=False)) if own and cell == own
    }
    return len(again) / max(len(filled(row)), 1)


def has_measurements(row: Row, below: Sequence[Row]) -> bool:
    """Whether the first row of a table has numbers that seem to be data, and not names such as years."""
    numbers = list(filter(is_number, row))
    if not numbers or numbered_positions(row):
        return False
    has_decimals = any(re.fullmatch(r"-?\d+[.,]\d+", cell) for cell in numbers)
    return has_decimals or (len(numbers) == len(row) and numbers != sorted(numbers)) or own_column_share(row, below) > 0


def baskets_start(rows: Sequence[Row]) -> int:
    """The first row after the titles of a basket file. Only rows that cannot be baskets are skipped."""
    counts = Counter(chain.from_iterable(rows))
    for number, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        cells = filled(row)
        is_novel = all(counts[cell] == 1 for cell in cells)
        if not cells or (_COMMENT.match(cells[0]) and is_novel):
            continue
        if not (is_novel and len(cells) <= 2 and _is_title(rows[number:])):
            return number
    return 0


def _is_title(rows: Sequence[Row]) -> bool:
    """Whether the first of these rows reads like a title, or is above a header and is not a header itself."""
    if len(rows) < 2:
        return False
    text = filled(rows[0])[0]
    is_marked = not any(rows[1]) or any(re.search(r"\b(19|20)\d\d\b", cell) for cell in rows[0])
    is_worded = " " in text and (_TITLE.search(text) or (is_marked and _WEAK_TITLE.search(text)))
    if is_worded and not is_heading(text):
        return True
    return is_header([row for row in rows[1:] if any(row)]) and not is_header(rows)


def numbered_positions(header: Row) -> list[int]:
    """The positions of a run of names such as Item 1, Item 2, …, that makes up most of a header.

    >>> numbered_positions(["id", "Item 1", "Item 2"]), numbered_positions(["7up", "A4", "B5"])
    ([1, 2], [])
    """
    parts = {at: match for at, cell in enumerate(header) if (match := re.fullmatch(r"(\D*)(\d{1,6})", cell))}
    numbers = [int(match[2]) for match in parts.values()]
    is_run = len(numbers) > 1 and numbers[0] <= 1 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    is_alike = len({folded(match[1]) for match in parts.values()}) == 1
    return list(parts) if is_run and is_alike and 2 * len(parts) >= len(filled(header)) else []


def is_header(rows: Sequence[Row]) -> bool:
    """Whether the first of these rows, which may be baskets, clearly names columns."""
    if not rows or not (first := filled(rows[0])):
        return False
    below = {cell for row in rows[1:] if row != rows[0] for cell in row if cell}
    if not below and len(rows) > 1:
        return False
    if positions := numbered_positions(rows[0]):
        return _are_column_numbers(rows, positions[0], below)
    return below.isdisjoint(first) and 2 * sum(map(is_heading, first)) >= len(first)


def _are_column_numbers(rows: Sequence[Row], start: int, below: set[str]) -> bool:
    """Whether names such as Item 1, Item 2, …, from this position on, are unlike all the cells below them."""
    stem = rows[0][start].rstrip("0123456789")
    if not any(cell.rstrip("0123456789") == stem for cell in below):
        return True
    # pandas numbers its columns from 0, and may number the rows in a first column without a name.
    return not stem and not any(cell.isdigit() for row in rows[1:] for cell in row[start:])


def may_be_header(rows: Sequence[Row]) -> bool:
    """Whether the first row may be a header: it numbers the columns, or none of its cells occurs again."""
    if _counts_columns(rows):
        return True
    first = filled(rows[0])
    counts = Counter(chain.from_iterable(set(filled(row)) for row in rows[1:] if row != rows[0]))
    if not counts or not counts.keys().isdisjoint(first) or rows[0] in rows[1:4]:
        return False
    is_named = any(is_heading(cell) or is_named_id(cell) for cell in first)
    are_numbers = {is_number(cell) for cell in counts}
    is_other_kind = len(are_numbers) == 1 and are_numbers.isdisjoint(map(is_number, first))
    return is_named or is_other_kind or _is_unlikely(first, rows, counts)


def _counts_columns(rows: Sequence[Row]) -> bool:
    """Whether the first row is 0, 1, 2, … or 1, 2, 3, … across rows that were padded with blanks to that width."""
    is_padded = len(set(map(len, rows))) == 1 and not all(map(all, rows))
    return is_padded and len(rows[0]) > 2 and len(numbered_positions(rows[0])) == len(rows[0])


def _is_unlikely(first: Row, rows: Sequence[Row], counts: Counter[str]) -> bool:
    """Whether a basket of only new items would be improbable."""
    if len(first) == 1:
        # One word is as likely a heading as an item, unless many other baskets are such a word too.
        alike = sum(len(cells) == 1 and counts[cells[0]] == 1 for cells in map(filled, rows[1:]))
        return not first[0].isdigit() and max(counts.values()) > 1 and alike < _COMMON * len(rows)
    # The Good-Turing estimate of the probability that a cell contains an unseen item.
    novelty = (list(counts.values()).count(1) + 1) / (counts.total() + 1)
    return novelty ** len(first) < _UNLIKELY and counts.total() >= 10


def spans_columns(rows: Sequence[Row]) -> bool:
    """Whether the first row is like the header of a table: as wide as any, with nothing that occurs again."""
    first, cells = filled(rows[0]), [cell for row in rows[1:] for cell in row if cell]
    is_widest = len(first) > 1 and not any(any(row[len(rows[0]) :]) for row in rows) and all(rows[0][1:])
    is_regular = len(set(map(len, rows))) == 1 or len(set(cells)) < len(cells)
    return is_widest and is_regular and set(first).isdisjoint(cells)


def novel_rows(rows: Sequence[Row]) -> int:
    """How many rows at the top have nothing that occurs again."""
    counts = Counter(chain.from_iterable(map(set, rows)))
    return next((number for number, row in enumerate(rows) if any(counts[cell] > 1 for cell in filled(row))), len(rows))


def is_set_apart(rows: Sequence[Row]) -> bool:
    """Whether a few rows with no recurring cells are above the file's only gap, and are not a header."""
    blank = [at for at, (row, below) in enumerate(pairwise(rows)) if not any(row) and any(below)]
    is_above_gap = len(blank) == 1 and 0 < 2 * blank[0] < len(rows) - 1 and novel_rows(rows) > blank[0]
    return is_above_gap and novel_rows(rows) < len(rows) and not is_header([row for row in rows if any(row)])


def gives_sizes(first: Sequence[int], items: Sequence[int], height: Callable[[], int]) -> bool:
    """Whether a numeric first line may give the row and item counts. `items` is a sample of the items.

    >>> gives_sizes([6, 9], [1, 4, 8], lambda: 7), gives_sizes([2, 6], [1, 4, 8], lambda: 7)
    (True, False)
    """
    if not 0 < len(first) <= 3 or not items or (rows := height() - 1) < 3:
        return False
    known = set(items)
    if len(first) == 1:
        return first[0] == rows and rows not in known
    return any(
        size == rows and all(other == len(known) or other >= max(known) for other in others)
        for size, *others in permutations(first)
    )


def is_units(row: Row, below: Sequence[Row]) -> bool:
    """Whether the row under a header gives the units of the numbers below it."""
    cells = [(at, cell) for at, cell in enumerate(row) if cell]
    if len(below) < 2 or not all(_UNIT.fullmatch(cell) for _, cell in cells) or own_column_share(row, below):
        return False
    return any(all(is_number(other[at]) for other in below if any(other[at : at + 1])) for at, _ in cells)

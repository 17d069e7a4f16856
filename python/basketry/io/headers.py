"""Telling the rows of data from the title and the header above them, and the totals below."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise, permutations

from basketry.data.text.columns import TOTAL, folded, is_heading, suggests
from basketry.io.grid import Row, filled

_MAX_TITLE_ROWS = 30
# A first row that would be this unlikely as a basket is suspected of being a header.
_UNLIKELY = 0.05
_COMMON = 0.2
_COMMENT = re.compile(r"#(?: |$|#)|```|// ")
_TITLE = re.compile(
    r"(?i)\b(report|export(ed)?|generated|created|source|data ?set|transactions|baskets|sales)\b|:( |$)"
)
_UNIT = re.compile(r"[-–$€£¥%]|\(\D*\)|\[\D*\]|(?i:[kmc]?[gml]|pcs|units?|years?|days?|eur|usd|gbp)")
_RULE = re.compile(r"[-=+:]{3,}")
_REMARK = re.compile(
    r"(?i)```|\W*end of (report|file|data|export)\W*|page \d+( of \d+)?|(source|notes?): .*"
    r"|(report )?(generated|printed|exported|created|downloaded)( by | on | at | from |:| \d{1,4}[-/.]).*"
    r"|(total|number of|count|records|rows)[\w ]*: ?[\d,.]+|\(?[\d,]+ (rows?|records?)( affected| selected)?[).]"
)


def is_number(cell: str) -> bool:
    """Whether a cell is a number, an amount, a date or a time."""
    return bool(re.fullmatch(r"[-+$€£]?\d[\d.,:/ T-]*(?:[eE][-+]?\d+)? ?[%€]?", cell))


def is_generic(name: str) -> bool:
    """Whether `name` is one that a column gets when the file gives it none."""
    return bool(re.fullmatch(r"column[1-9]\d{0,3}", folded(name)))


def column_names(header: Row, width: int) -> list[str]:
    """A distinct name for each of `width` columns: `column_3` for an unnamed one, and `name_2` for a repeat."""
    names: dict[str, None] = {}
    for position in range(width):
        name = stem = (
            " ".join("".join(header[position : position + 1]).replace("\0", "").split()) or f"column_{position + 1}"
        )
        copies = 1
        # Polars would take a name such as ^a$ for a regular expression.
        while name in names or (name.startswith("^") and name.endswith("$")):
            copies += 1
            name = f"{stem}_{copies}"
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
        cells, below = filled(row), rows[number + 1]
        if not cells or _COMMENT.match(cells[0]) or (cells[0].endswith(":") and len(cells) <= 2):
            continue
        if _fills(row, used - {0}) and len(cells) >= len(used) - 1:
            return number
        is_above_header = not any(below) or (_fills(below, used) and not _is_data(below, rows[number + 2 :]))
        if len(cells) > 1 and not is_above_header and 2 * len(cells) > len(used):
            return number
    return next((number for number, row in enumerate(rows) if any(row)), 0)


def _fills(row: Row, positions: set[int]) -> bool:
    return all(position < len(row) and row[position] for position in positions)


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    return any(map(is_number, row)) or own_column_share(row, below) > 0


def own_column_share(row: Row, below: Sequence[Row]) -> float:
    """The share of a row's cells that occur again in their own column. In a header it is about 0."""
    others = [other for other in below if other != row]
    again = [any(other[at : at + 1] == [cell] for other in others) for at, cell in enumerate(row) if cell]
    return sum(again) / max(len(again), 1)


def has_measurements(row: Row, below: Sequence[Row]) -> bool:
    """Whether the first row of a table has numbers that seem to be data, and not names such as years."""
    numbers = list(filter(is_number, row))
    if not numbers or numbered_positions(row):
        return False
    has_decimals = any(re.fullmatch(r"-?\d+[.,]\d+", cell) for cell in numbers)
    return has_decimals or (len(numbers) == len(row) and numbers != sorted(numbers)) or own_column_share(row, below) > 0


def baskets_start(rows: Sequence[Row]) -> int:
    """The first row after the titles of a basket file. Only what cannot be a basket is passed over."""
    counts = Counter(chain.from_iterable(rows))
    for number, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        cells = filled(row)
        is_novel = all(counts[cell] == 1 for cell in cells)
        if not cells or (_COMMENT.match(cells[0]) and is_novel):
            continue
        below = rows[number + 1 : number + 2]
        is_alone = len(cells) <= 2 and is_novel and bool(below)
        is_title = " " in cells[0] and _TITLE.search(cells[0]) and not is_heading(cells[0])
        if not (is_alone and (is_title or (is_header(_after(rows, number)) and not is_header(rows[number:])))):
            return number
    return 0


def _after(rows: Sequence[Row], number: int) -> list[Row]:
    return [row for row in rows[number + 1 :] if any(row)]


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
    """Whether the first of these rows, which may be baskets, plainly names columns."""
    if not rows or not (first := filled(rows[0])):
        return False
    below = {cell for row in rows[1:] if row != rows[0] for cell in row if cell}
    if not below and len(rows) > 1:
        return False
    if positions := numbered_positions(rows[0]):
        stem = rows[0][positions[0]].rstrip("0123456789")
        alike = sum(cell.rstrip("0123456789") == stem for cell in below)
        # pandas numbers its columns from 0, and may number the rows in a first column without a name.
        return alike == 0 or (not stem and not any(cell.isdigit() for row in rows[1:] for cell in row[positions[0] :]))
    return below.isdisjoint(first) and 2 * sum(map(is_heading, first)) >= len(first)


def may_be_header(rows: Sequence[Row]) -> bool:
    """Whether the first row is suspect as a basket: none of its cells occurs again, though most others do."""
    first, counts = (
        filled(rows[0]),
        Counter(chain.from_iterable(set(filled(row)) for row in rows[1:] if row != rows[0])),
    )
    if not counts or not counts.keys().isdisjoint(first) or rows[0] in rows[1:4]:
        return False
    if any(is_heading(cell) or suggests(cell, "id") for cell in first):
        return True
    if all(map(is_number, counts)) and not any(map(is_number, first)):
        return True
    if len(first) == 1:
        # One word is as likely a heading as an item, unless many other baskets are such a word too.
        alike = sum(len(cells) == 1 and counts[cells[0]] == 1 for cells in map(filled, rows[1:]))
        return not is_number(first[0]) and max(counts.values()) > 1 and alike < _COMMON * len(rows)
    # Good and Turing's estimate of the chance that a cell holds an item that was never seen before.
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
    """Whether a few rows with nothing that occurs again stand above the only gap in the file, and are no header."""
    blank = [at for at, (row, below) in enumerate(pairwise(rows)) if not any(row) and any(below)]
    is_above_gap = len(blank) == 1 and 0 < 2 * blank[0] < len(rows) - 1 and novel_rows(rows) > blank[0]
    return is_above_gap and novel_rows(rows) < len(rows) and not is_header([row for row in rows if any(row)])


def gives_sizes(first: Sequence[int], rows: int, items: Sequence[int], *, is_cut: bool) -> bool:
    """Whether a first basket of numbers may say how many `rows` follow, and how many items; `items` has some of those.

    With `is_cut` more rows follow, and the number must then stand out among those of the items.

    >>> gives_sizes([6, 9], 6, [1, 4, 8], is_cut=False), gives_sizes([2, 6], 6, [1, 4, 8], is_cut=False)
    (True, False)
    """
    if not 0 < len(first) <= 3 or rows < 3 or not items:
        return False
    if is_cut:
        return max(first) > 2 * max(rows, *items)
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


def is_rule(row: Row) -> bool:
    """Whether a row is a line of dashes, as database shells and Markdown draw under a header."""
    return all(map(_RULE.fullmatch, filled(row)))


def is_footer(row: Row, above: Sequence[Row], *, has_header: bool) -> bool:
    """Whether the last row of a file is a total, a rule, or a remark such as a row count."""
    first, *others = filled(row)
    is_remark = (not others and _REMARK.fullmatch(first)) or (has_header and is_rule(row))
    is_total = re.fullmatch(TOTAL, first) and all(map(is_number, others)) and (has_header or others)
    return bool(is_remark or is_total) and not any(first in other for other in above)

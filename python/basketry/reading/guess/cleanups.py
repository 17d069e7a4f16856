"""Which clean-ups a file needs. None may drop a row or an item that could be data."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, islice, pairwise, zip_longest

from basketry.data.text.words import MISSING
from basketry.reading.cleaning import NO_IDS
from basketry.reading.grid import Row, has_digit, is_number, shown
from basketry.reading.guess.footer import Footer, is_remark, is_rule, is_worded_like_footer
from basketry.reading.guess.header import is_units
from basketry.reading.guess.vocabulary import GUEST
from basketry.reading.plan import FOOTER_ROWS

# A footer has few cells, so only this many positions are checked.
_POSITIONS = 200
# With fewer multi-line receipts than this, blank ids may simply be missing.
_GROUPS_FROM = 3
# This many ids with digits are enough to show what ids look like.
_IDS_FROM = 3
# Among this many customers, an id with five times the lines of any other stands out.
_CUSTOMERS_FROM, _FAR_MORE_LINES = 20, 5


def rows_below_header(body: Sequence[Row]) -> tuple[int, list[str]]:
    """Count the rows directly below a header that only annotate it, and return a note about them."""
    if len(body) < 2:
        return 0, []
    if is_rule(body[0]) or is_units(body[0], body[1:50]):
        return 1, [f"Skipped the {'line' if is_rule(body[0]) else 'units'} below the header: {shown(body[0])!r}."]
    if all(cell.startswith('{"ImportId":') for cell in body[1]):
        return 2, ["Skipped the questions and their ids, which Qualtrics writes below the header."]
    return 0, []


def without_footer(body: Sequence[Row]) -> list[Row]:
    """Return the sample without any trailing rows that look like a footer."""
    rows = list(body)
    while rows[1:] and len(body) - len(rows) < FOOTER_ROWS and is_worded_like_footer(rows[-1]):
        rows.pop()
    return rows


def footer_rule(body: Sequence[Row], needed: Sequence[int], *, are_baskets: bool) -> Footer:
    """The rule for a file whose data is like `body`, and has a cell in each of the `needed` positions."""
    columns = list(map(set, islice(zip_longest(*body, fillvalue=""), _POSITIONS)))
    width = len(columns)
    values = [cells - {"", *MISSING} for cells in columns]
    candidates = chain.from_iterable(body) if are_baskets else chain(*values[:1])
    return Footer(
        coded=frozenset(at for at, cells in enumerate(values) if cells and all(map(has_digit, cells))),
        worded=frozenset(at for at, cells in enumerate(values) if not any(map(is_number, cells))),
        full=frozenset(at for at, cells in enumerate(columns) if "" not in cells),
        needed=frozenset(needed),
        has_remarks=(are_baskets or width == 1) and _are_like_remarks(set(candidates)),
        are_baskets=are_baskets,
    )


def _are_like_remarks(cells: set[str]) -> bool:
    return any(is_remark(cell) or is_rule([cell]) or re.match(r"[\w ]+: ", cell) for cell in cells - {""})


def padding_word(rows: Sequence[Row]) -> str | None:
    """The word that pads short baskets, such as R's `NA`. It occurs only at the end of rows, and repeats there."""
    if len(set(map(len, rows))) != 1 or len(rows[0]) < 3:
        return None
    for word in sorted({row[-1] for row in rows if row[-1] == row[-2]}.intersection([*MISSING, "None", "-", "0"])):
        if all(following == word for row in rows for cell, following in pairwise(row) if cell == word):
            return word
    return None


def has_whole_floats(rows: Sequence[Row], padding: str | None) -> bool:
    """Whether the items are whole numbers, some written both as 7 and as 7.0."""
    cells = set(chain.from_iterable(rows)) - {padding or ""}
    return any(f"{cell}.0" in cells for cell in cells) and all(re.fullmatch(r"\d*(\.0)?", cell) for cell in cells)


def has_coded_ids(cells: Sequence[str]) -> bool:
    """Whether the ids show that a word such as NULL is not an id. Among DE and FR, NA may well be one."""
    ids = set(cells).difference(NO_IDS, [""])
    is_repeated = any(cells.count(word) > 1 for word in set(cells).intersection(NO_IDS))
    return sum(map(has_digit, ids)) >= 0.9 * len(ids) and (len(ids) >= _IDS_FROM or is_repeated)


def guest_id(customers: Sequence[str]) -> str | None:
    """The commonest id, if it stands for everyone who is not known: a word for that, or a 0 that dwarfs the others."""
    counts = Counter(filter(None, customers))
    if len(counts) < _CUSTOMERS_FROM:
        return None
    (commonest, count), (_, next_count) = counts.most_common(2)
    is_filler = re.fullmatch(r"(0+|-1|9{4,})(\.0)?", commonest) and count >= _FAR_MORE_LINES * next_count
    return commonest if is_filler or (GUEST.fullmatch(commonest) and count >= 2 * next_count) else None


def is_written_once(ids: Sequence[str], items: Sequence[str]) -> bool:
    """Whether no id repeats, and many are followed by items with none, as with merged cells or a pivot table."""
    written = list(filter(None, ids))
    if not written or not ids[0] or len(set(written)) < len(written):
        return False
    groups = sum(bool(above and item and not id) for above, id, item in zip(ids, ids[1:], items[1:], strict=False))
    return groups >= max(_GROUPS_FROM, len(written) / 4)

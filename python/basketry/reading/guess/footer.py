"""Footer detection: a row at the end of a file is a footer only if it cannot be data."""

import re
from dataclasses import dataclass

from basketry.data.text.words import TOTAL
from basketry.reading.grid import Row, filled, is_number

_RULE = re.compile(r"[-=+:]{3,}")
_REMARK = re.compile(
    r"(?i)```|\W*end of (report|file|data|export)\W*|page \d+( of \d+)?|(source|notes?): .*"
    r"|(report )?(generated|printed|exported|created|downloaded)( by | on | at | from |:| \d{1,4}[-/.]).*"
    r"|(total|number of|count|records|rows)[\w ]*: ?[\d,.]+|\(?[\d,]+ (rows?|records?)( affected| selected)?[).]"
)


@dataclass(frozen=True)
class Footer:
    """A profile of the data rows, by cell position. A footer reads like a footer and does not fit this profile.

    Attributes:
        coded: Positions where every cell has a digit, so that a word such as Total is out of place.
        worded: Positions where no cell is a number.
        full: Positions where no cell is blank.
        needed: Positions that a data row cannot leave blank, such as the item of a line item.
        has_remarks: Whether some data cells themselves look like remarks, such as `source: web`.
        are_baskets: Whether a single word is a valid data row.
    """

    coded: frozenset[int]
    worded: frozenset[int]
    full: frozenset[int]
    needed: frozenset[int]
    has_remarks: bool
    are_baskets: bool

    def matches(self, row: Row) -> bool:
        """Whether one of the last rows of the file is a footer."""
        if not is_worded_like_footer(row):
            return False
        blank = {at for at in self.full | self.needed if not any(row[at : at + 1])}
        if not re.fullmatch(TOTAL, filled(row)[0]):
            return bool(blank & self.needed) or not self.has_remarks
        label = next(at for at, cell in enumerate(row) if cell)
        numbers = {at for at, cell in enumerate(row) if is_number(cell)}
        if self.are_baskets:
            return bool(numbers) and (label in self.coded or bool(numbers & self.worded))
        # One blank may be a missing value. Whether the numbers are sums is checked later, against all the rows.
        is_hollow = len(blank) > bool(numbers)
        return is_hollow or label in self.coded or bool(numbers & self.worded or blank & self.needed)


def is_worded_like_footer(row: Row) -> bool:
    """Whether a row is a total with its amounts, a line of dashes, or a remark such as a row count."""
    if not any(row):
        return False
    first, *others = filled(row)
    are_amounts = all(is_number(re.sub(r"^[A-Z]{3} | [A-Z]{3}$", "", cell)) for cell in others)
    return bool(re.fullmatch(TOTAL, first) and are_amounts) or is_rule(row) or (not others and is_remark(first))


def is_remark(cell: str) -> bool:
    """Whether a cell looks like a remark that programs or people write below their data."""
    return bool(_REMARK.fullmatch(cell))


def is_rule(row: Row) -> bool:
    """Whether a row is a line of dashes, as database shells and Markdown draw under a header."""
    return all(map(_RULE.fullmatch, filled(row)))

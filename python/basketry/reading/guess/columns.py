"""What the columns of a sample say about its layout.

Baskets draw on one vocabulary, regardless of position in the row, and differ in length. The columns
of a table or of line items each have a vocabulary, or a kind of value, of their own.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, zip_longest

import polars as pl

from basketry.data.text.columns import suggests
from basketry.data.text.values import MISSING, NO, YES
from basketry.reading.grid import Row, filled, has_digit, is_number
from basketry.reading.guess.header import column_names, numbered_positions
from basketry.reading.guess.sample import FOR_ADVICE
from basketry.reading.layouts.cells import is_list_text
from basketry.reading.layouts.identifiers import is_index, is_row_id

_FLAGS = frozenset({*YES, *NO, "0", "1", "0.0", "1.0", "", *map(str.lower, MISSING)})
_FEW_CATEGORIES = 50


@dataclass(frozen=True, eq=False)
class Column:
    """The name and the first cells of a column."""

    name: str
    cells: Sequence[str]

    @cached_property
    def values(self) -> list[str]:
        """The cells that are not blank."""
        return filled(self.cells)

    @cached_property
    def distinct(self) -> frozenset[str]:
        """The values, each once."""
        return frozenset(self.values)

    @property
    def is_unique(self) -> bool:
        """Whether every row has a distinct value."""
        return len(self.distinct) == len(self.cells)

    @cached_property
    def is_row_id(self) -> bool:
        """Whether it clearly identifies the rows."""
        return self.is_unique and is_row_id(pl.Series(self.name, self.cells, dtype=pl.String))

    @cached_property
    def is_numeric(self) -> bool:
        """Whether nearly all values are numbers or dates."""
        values = self.distinct.difference(MISSING)
        return bool(values) and sum(map(is_number, values)) >= 0.9 * len(values)

    @cached_property
    def is_flag(self) -> bool:
        """Whether every cell means yes or no."""
        return all(value.lower() in _FLAGS for value in self.distinct)

    @property
    def is_quantity(self) -> bool:
        """Whether it may be one-hot: flags, or numbers with zeros or blanks among them."""
        return self.is_flag or (self.is_numeric and not {"", "0", "0.0"}.isdisjoint(self.cells))

    @cached_property
    def is_coded(self) -> bool:
        """Whether nearly all values have a digit, as ids do, and they are more than yes and no."""
        values = self.distinct.difference(MISSING)
        return bool(values) and sum(map(has_digit, values)) >= 0.9 * len(values) and not values <= {"0", "1"}

    @cached_property
    def is_whole(self) -> bool:
        """Whether every cell is a whole number from 0 up."""
        return all(re.fullmatch(r"\d+(\.0)?", cell) for cell in set(self.cells))

    @cached_property
    def is_time(self) -> bool:
        """Whether most values are dates or times of day."""
        times = sum(
            bool(re.match(r"\d{1,4}([-/.])\w{1,3}\1\d{2,4}\b|\d{4}-\d\d-|\d\d?:\d\d", one)) for one in self.distinct
        )
        return 2 * times > len(self.distinct)

    @cached_property
    def is_amount(self) -> bool:
        """Whether it holds numbers with fractions."""
        return self.is_numeric and not self.is_time and any(re.search(r"[.,]\d*[1-9]", one) for one in self.distinct)

    @cached_property
    def runs(self) -> int:
        """How many runs of equal cells it has."""
        return 1 + sum(one != other for one, other in pairwise(self.cells))

    @cached_property
    def holds_baskets(self) -> bool:
        """Whether many cells seem to be several items."""
        values = pl.Series(self.values, dtype=pl.String)
        is_split = not self.is_numeric and 4 * values.str.contains(r"[,;|\t\n]").sum() > len(values)
        return is_split or is_list_text(values)

    @property
    def may_be_key(self) -> bool:
        """Whether its name, or its many runs of equal values, suggest the transaction ids of line items."""
        if suggests(self.name, "transaction"):
            return True
        is_sorted = self.runs <= 1.2 * len(self.distinct) and 40 * self.runs > len(self.cells)
        comes_in_runs = is_sorted and 1 < len(self.distinct) < 0.9 * len(self.cells)
        return not suggests(self.name, "item") and (comes_in_runs or suggests(self.name, "id"))


def columns_of(header: Row, body: Sequence[Row]) -> list[Column]:
    """The columns that have a name or a value."""
    # One very long row must not make all the others as long.
    height = max(FOR_ADVICE.cells // max(map(len, [header, *body, [""]])), FOR_ADVICE.least_rows)
    cells = list(zip_longest(header, *body[:height], fillvalue=""))
    names = column_names(header, len(cells))
    return [Column(name, column[1:]) for name, column in zip(names, cells, strict=True) if any(column)]


def without_index(columns: Sequence[Column]) -> list[Column]:
    """Drop any column of row numbers written by pandas or R."""
    names = [column.name for column in columns]
    return [
        one
        for one in columns
        if not (one.is_coded and is_index(pl.Series(one.name, one.cells, dtype=pl.String), names))
    ]


def is_onehot(columns: Sequence[Column]) -> bool:
    """Whether all these columns, except an id, contain yes/no values and have names that are not yes/no values."""
    flags = [one for one in columns if one.is_flag or not (one.is_row_id and (one is columns[0] or one.may_be_key))]
    is_named = not all(column.name.lower() in _FLAGS for column in flags)
    has_values = any(column.values for column in flags)
    return len(flags) > 1 and is_named and has_values and all(column.is_flag for column in flags)


def is_transposed(columns: Sequence[Column]) -> bool:
    """Whether the rows of one-hot data seem to be the items: the first column names items, or the header has ids."""
    first, *others = columns
    has_labels = first.is_unique and not first.is_quantity
    if len(others) < 2 or not has_labels or not all(one.is_quantity for one in others[:-1]):
        return False
    if suggests(first.name, "item") or suggests(first.name, "transaction"):
        return not suggests(first.name, "transaction")
    shapes = {shape_of(column.name) for column in others[:-1]}
    is_numbered = len(shapes) == 1 and "0" in min(shapes) and not suggests(others[0].name, "item")
    return is_numbered and len(set(map(shape_of, first.cells))) > 1


def has_row_names(rows: Sequence[Row]) -> bool:
    """Whether each row after the first starts with a name that has no heading, as R writes tables."""
    header, *body = rows
    body = [row for row in body if any(row)]
    if len(header) < 2 or len(body) < 2 or any(len(row) != len(header) + 1 for row in body):
        return False
    names, first, *others = columns = [Column("", cells) for cells in zip(*body, strict=True)]
    if not (names.is_unique and columns[-1].values) or all(map(is_number, header)):
        return False
    if not all(map(str.isdigit, names.cells)):
        return all(column.is_flag for column in [first, *others])
    # Numbers under the heading of an id are the ids, unless those are in the next column.
    return not suggests(header[0], "id") or all(map(has_digit, first.cells))


def is_table(columns: Sequence[Column]) -> bool:
    """Whether these named columns can only be attributes: there are many, with no sign of another layout."""
    mined = [column for column in columns if not column.is_row_id]
    texts = [column for column in mined if not column.is_numeric and not column.is_flag]
    is_large = len(mined) >= 5 and len(texts) >= 2 and len(columns[0].cells) >= 20
    names = [column.name for column in columns]
    if not is_large or numbered_positions(names) or _are_positions(texts) or any(map(_hints_at_other_layout, mined)):
        return False
    distinct_names = set(names)
    return all(_holds_categories(column, distinct_names) for column in texts)


def _hints_at_other_layout(column: Column) -> bool:
    is_frequency = suggests(column.name, "frequency") and column.is_whole
    is_no_name = column.name in column.distinct or is_number(column.name)
    return column.may_be_key or is_frequency or is_no_name or suggests(column.name, "item")


def _holds_categories(column: Column, names: set[str]) -> bool:
    are_few = len(column.distinct) <= min(_FEW_CATEGORIES, len(column.cells) / 2)
    return are_few and not column.holds_baskets and names.isdisjoint(column.distinct)


def _are_positions(columns: Sequence[Column]) -> bool:
    """Whether the columns share their values, of which a row seldom has one twice: baskets under a header."""
    vocabularies = [column.distinct.difference(MISSING) for column in columns]
    cells = zip(*(column.cells for column in columns), strict=True)
    rows = [[cell for cell in row if cell and cell not in MISSING] for row in cells]
    return 2 * len(frozenset().union(*vocabularies)) < sum(map(len, vocabularies)) and repeating_share(rows) < 0.2


def repeating_share(rows: Sequence[Row]) -> float:
    """The share of the rows that have a value twice."""
    return sum(len(set(row)) < len(row) for row in rows) / len(rows)


def shape_of(cell: str) -> str:
    """The pattern that ids of one series share, with each run of digits replaced by 0."""
    return re.sub(r"\d+", "0", cell)

"""What the first rows of a file say about its layout.

Baskets draw on one vocabulary, whatever the position in the row, and differ in length. The columns
of a table or of line items each have a vocabulary, or a kind of value, of their own.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, zip_longest

import polars as pl

from basketry.data.layouts.identifiers import is_index, is_row_id
from basketry.data.text.cells import is_list_text
from basketry.data.text.columns import suggests
from basketry.data.text.values import MISSING, NO, YES
from basketry.io.grid import Row, filled
from basketry.io.headers import column_names, is_number, numbered_positions

_FLAGS = frozenset({*YES, *NO, "0", "1", "0.0", "1.0", "", *map(str.lower, MISSING)})
_FEW_CATEGORIES = 50


@dataclass(frozen=True)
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
        """Whether each row has a value of its own."""
        return len(self.distinct) == len(self.cells)

    @property
    def is_row_id(self) -> bool:
        """Whether it plainly identifies the rows."""
        return self.is_unique and is_row_id(pl.Series(self.name, self.cells, dtype=pl.String))

    @cached_property
    def is_numeric(self) -> bool:
        """Whether nearly all values are numbers or dates."""
        values = self.distinct.difference(MISSING)
        return bool(values) and sum(map(is_number, values)) >= 0.9 * len(values)

    @property
    def is_flag(self) -> bool:
        """Whether every cell says yes or no."""
        return all(value.lower() in _FLAGS for value in self.distinct)

    @property
    def is_quantity(self) -> bool:
        """Whether it may be one-hot: flags, or numbers with zeros or blanks among them."""
        return self.is_flag or (self.is_numeric and not {"", "0", "0.0"}.isdisjoint(self.cells))

    @property
    def is_frequency(self) -> bool:
        """Whether it may say how often each row occurred."""
        is_named = suggests(self.name, "frequency")
        return is_named and all(re.fullmatch(r"\d+(\.0)?", cell) for cell in self.cells)

    @property
    def holds_baskets(self) -> bool:
        """Whether many cells seem to be several items."""
        several = sum(bool(re.search(r"[,;|\t\n]", value)) for value in self.values)
        is_split = not self.is_numeric and 4 * several > len(self.values)
        return is_split or is_list_text(pl.Series(self.values, dtype=pl.String))

    @property
    def comes_in_runs(self) -> bool:
        """Whether equal values follow each other, and there are many such runs, as with the ids of line items."""
        runs = 1 + sum(one != other for one, other in pairwise(self.cells))
        return (
            1 < len(self.distinct) < 0.9 * len(self.cells)
            and runs <= 1.2 * len(self.distinct)
            and 40 * runs > len(self.cells)
        )

    @property
    def key_score(self) -> int:
        """How much speaks for its being the transaction id of line items; 0 if nothing does."""
        if suggests(self.name, "item") and not suggests(self.name, "transaction"):
            return 0
        is_named = suggests(self.name, "transaction") or suggests(self.name, "id")
        return 2 * is_named + 2 * self.comes_in_runs + (is_named and not self.is_unique)


def columns_of(header: Row, body: Sequence[Row]) -> list[Column]:
    """The columns that have a name or a value."""
    cells = list(zip_longest(header, *body, fillvalue=""))
    names = column_names(header, len(cells))
    return [Column(name, column[1:]) for name, column in zip(names, cells, strict=True) if any(column)]


def without_index(columns: Sequence[Column]) -> list[Column]:
    """All but the row numbers that pandas or R wrote."""
    names = [column.name for column in columns]
    return [one for one in columns if not is_index(pl.Series(one.name, one.cells, dtype=pl.String), names)]


def is_onehot(columns: Sequence[Column]) -> bool:
    """Whether all of these columns, but for an id, say yes or no under names that do not."""
    flags = [one for one in columns if one.is_flag or not (one.is_row_id and (one is columns[0] or one.key_score))]
    is_named = not all(column.name.lower() in _FLAGS for column in flags)
    has_values = any(column.values for column in flags)
    return len(flags) > 1 and is_named and has_values and all(column.is_flag for column in flags)


def is_transposed(columns: Sequence[Column]) -> bool:
    """Whether the rows of one-hot data seem to be the items: the first column names items, or the header has ids."""
    first, *others = columns
    if len(others) < 2 or not first.is_unique or first.is_quantity or not all(one.is_quantity for one in others[:-1]):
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
    return not suggests(header[0], "id") or all(re.search(r"\d", cell) for cell in first.cells)


def is_table(columns: Sequence[Column]) -> bool:
    """Whether these named columns can be nothing but attributes: many, with no sign of another layout."""
    mined = [column for column in columns if not column.is_row_id]
    texts = [column for column in mined if not column.is_numeric and not column.is_flag]
    if (
        len(mined) < 5
        or len(texts) < 2
        or len(columns[0].cells) < 20
        or numbered_positions([one.name for one in columns])
        or _are_positions(texts)
    ):
        return False
    is_other = (
        column.key_score
        or column.is_frequency
        or column.name in column.distinct
        or is_number(column.name)
        or suggests(column.name, "item")
        for column in mined
    )
    names = {column.name for column in columns}
    return not any(is_other) and all(
        len(one.distinct) <= min(_FEW_CATEGORIES, len(one.cells) / 2)
        and not one.holds_baskets
        and names.isdisjoint(one.distinct)
        for one in texts
    )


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
    """What ids of one series have in common."""
    return re.sub(r"\d+", "0", cell)

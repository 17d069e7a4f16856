"""Whether the columns of a sample can only be one-hot data, or only a table of attributes.

Baskets draw on one vocabulary, regardless of position in the row, and differ in length. The columns
of a table or of line items each have a vocabulary, or a kind of value, of their own.
"""

import re
from collections.abc import Sequence

import polars as pl

from basketry.data.text.words import MISSING
from basketry.reading.grid import Row, has_digit, is_number
from basketry.reading.guess.header import numbered_positions
from basketry.reading.guess.identifiers import is_index
from basketry.reading.guess.profile import FLAGS, Column
from basketry.reading.guess.vocabulary import (
    is_named_frequency,
    is_named_id,
    names_items,
    names_transactions,
)

_FEW_CATEGORIES = 50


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
    is_named = not all(column.name.lower() in FLAGS for column in flags)
    has_values = any(column.values for column in flags)
    return len(flags) > 1 and is_named and has_values and all(column.is_flag for column in flags)


def is_transposed(columns: Sequence[Column]) -> bool:
    """Whether the rows of one-hot data seem to be the items: the first column names items, or the header has ids."""
    first, *others = columns
    has_labels = first.is_unique and not first.is_quantity
    if len(others) < 2 or not has_labels or not all(one.is_quantity for one in others[:-1]):
        return False
    if names_items(first.name) or names_transactions(first.name):
        return not names_transactions(first.name)
    shapes = {shape_of(column.name) for column in others[:-1]}
    is_numbered = len(shapes) == 1 and "0" in min(shapes) and not names_items(others[0].name)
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
    return not is_named_id(header[0]) or all(map(has_digit, first.cells))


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
    is_frequency = is_named_frequency(column.name) and column.is_whole
    is_no_name = column.name in column.distinct or is_number(column.name)
    return column.may_be_key or is_frequency or is_no_name or names_items(column.name)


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

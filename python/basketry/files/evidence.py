"""What the first rows of a file say about its layout.

Baskets draw on one vocabulary, whatever the position in the row, and differ in length. The columns
of a table or of line items each have a vocabulary, or a kind of value, of their own.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise, zip_longest

import polars as pl

from basketry.data.cells import is_list_text
from basketry.data.columns import is_heading, suggests
from basketry.data.identifiers import is_index, is_row_id
from basketry.data.values import MISSING, NO, YES
from basketry.files.grid import Row, filled
from basketry.files.headers import column_names, is_number, numbered_positions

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
    return 2 * len(frozenset().union(*vocabularies)) < sum(map(len, vocabularies)) and _repeating_share(rows) < 0.2


def _repeating_share(rows: Sequence[Row]) -> float:
    return sum(len(set(row)) < len(row) for row in rows) / len(rows)


def padding_word(rows: Sequence[Row]) -> str | None:
    """The word, such as R's `NA`, that fills up short baskets: it is only at the end of rows, and repeats there."""
    if len(set(map(len, rows))) != 1 or len(rows[0]) < 3:
        return None
    for word in sorted({row[-1] for row in rows if row[-1] == row[-2]}.intersection([*MISSING, "None"])):
        if all(following == word for row in rows for cell, following in pairwise(row) if cell == word):
            return word
    return None


def leading_id(header: Row, body: Sequence[Row]) -> bool:
    """Whether the first cell of each basket is plainly its id."""
    if header and (
        not header[0] or suggests(header[0], "id") or (is_heading(header[0]) and suggests(header[0], "transaction"))
    ):
        return len(filled(header)) > 1 or not header[0]
    ids, items = [row[0] for row in body], {cell for row in body for cell in row[1:] if cell}
    if len(ids) < 2 or not items or len(set(ids)) < len(ids) or not all(re.search(r"\d", one) for one in ids):
        return False
    shapes = set(map(_shape, ids))
    if len(shapes) == 1 and 2 * sum(_shape(item) in shapes for item in items) < len(items) and items.isdisjoint(ids):
        return len(ids) > 2 or all(len(row) > 1 for row in body)
    return _count_up(ids)


def _count_up(cells: Sequence[str]) -> bool:
    numbers = [str(number) for number in range(len(cells) + 1)]
    return len(cells) >= 10 and list(cells) in (numbers[:-1], numbers[1:])


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)


def leading_count(body: Sequence[Row]) -> bool:
    """Whether the first cell of each basket is the number of its other cells."""
    return (
        len({row[0] for row in body}) > 1 and len(body) > 2 and all(row[0] == str(len(filled(row[1:]))) for row in body)
    )


def doubt_about_baskets(rows: Sequence[Row], *, are_items: bool = False) -> str | None:
    """Why these rows may not be baskets, if they may not. With `are_items`, the header says that they are."""
    baskets = list(map(filled, rows))
    length, usual = Counter(map(len, baskets)).most_common(1)[0]
    columns = [Column("", cells) for cells in zip_longest(*rows, fillvalue="") if any(cells)]
    is_regular = usual >= 0.8 * len(rows)
    if len(columns) < 2:
        return "each row has one value"
    if are_items or all("=" in cell for cell in chain.from_iterable(baskets)):
        return None
    if 5 * sum(not all(row[: len(basket)]) for row, basket in zip(rows, baskets, strict=True)) > len(rows):
        return "many rows have gaps"
    if _repeating_share(baskets) > 0.5 and (is_regular or all(column.is_flag for column in columns)):
        return "values repeat within rows"
    common = [column for column in columns if 2 * len(column.values) > len(rows)]
    if any(column.is_numeric for column in common) and not all(column.is_numeric for column in columns[:3] + common):
        return "some columns hold numbers or dates, and others text"
    if 3 * sum(any(re.search(r"[;|\t]|^\[", cell) for cell in basket) for basket in baskets) > len(rows):
        return "many cells seem to hold several items"
    positions = Counter(chain.from_iterable(column.distinct for column in columns))
    shared = [sum(positions[value] > 1 for value in column.values) / len(column.values) for column in common]
    if is_regular and length > 1 and (min(shared) < 0.1 or columns[0].is_numeric):
        return "its rows have the same columns"
    others = [cell for basket in baskets for cell in basket[1:]]
    is_telling = len(rows) >= (4 if columns[0].is_unique else 8) and 3 * len(set(others)) <= 2 * len(others)
    if (is_telling and shared and shared[0] < 0.05) or _count_up(columns[0].cells):
        return "the values of the first column occur in no other"
    if len(rows) >= 5 and all(basket[1:] and is_number(basket[-1]) > is_number(basket[-2]) for basket in baskets):
        return "each row ends in a number or a date"
    return None

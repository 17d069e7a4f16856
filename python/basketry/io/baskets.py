"""What in the rows of a basket file is no item, and what speaks against their being baskets at all."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise, zip_longest

from basketry.data.text.columns import is_heading, suggests
from basketry.data.text.values import MISSING
from basketry.io.evidence import Column, repeating_share, shape_of
from basketry.io.grid import Row, filled
from basketry.io.headers import is_number

# Fewer rows than this show no pattern; nor does one with a greater chance than this.
_PATTERN_FROM, _UNLIKELY = 4, 0.1


def padding_word(rows: Sequence[Row]) -> str | None:
    """The word, such as R's `NA`, that fills up short baskets: it is only at the end of rows, and repeats there."""
    if len(set(map(len, rows))) != 1 or len(rows[0]) < 3:
        return None
    for word in sorted({row[-1] for row in rows if row[-1] == row[-2]}.intersection([*MISSING, "None", "-", "0"])):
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
    shapes = set(map(shape_of, ids))
    if len(shapes) == 1 and 2 * sum(shape_of(item) in shapes for item in items) < len(items) and items.isdisjoint(ids):
        return len(ids) > 2 or all(len(row) > 1 for row in body)
    return len(ids) >= 10 and _count_up(ids)


def _count_up(cells: Sequence[str]) -> bool:
    numbers = [str(number) for number in range(len(cells) + 1)]
    return list(cells) in (numbers[:-1], numbers[1:])


def leading_count(body: Sequence[Row]) -> bool:
    """Whether the first cell of each basket is the number of its other cells. Among numbers, a few may be by chance."""
    is_enough = len(body) > (_PATTERN_FROM if all(is_number(cell) for row in body[:9] for cell in filled(row)) else 2)
    return is_enough and _are_counted(body)


def _are_counted(rows: Sequence[Row]) -> bool:
    return len(set(map(len, map(filled, rows)))) > 1 and all(row[:1] == [str(len(filled(row[1:])))] for row in rows)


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
    if repeating_share(baskets) > 0.5 and (is_regular or all(column.is_flag for column in columns)):
        return "values repeat within rows"
    common = [column for column in columns if 2 * len(column.values) > len(rows)]
    if any(column.is_numeric for column in common) and not all(column.is_numeric for column in columns[:3] + common):
        return "some columns hold numbers or dates, and others text"
    if 3 * sum(any(re.search(r"[;|\t]|^[\[{]", cell) for cell in basket) for basket in baskets) > len(rows):
        return "many cells seem to hold several items"
    positions = Counter(chain.from_iterable(column.distinct for column in columns))
    shared = [sum(positions[value] > 1 for value in column.values) / len(column.values) for column in common]
    if is_regular and length > 1 and (min(shared) < 0.1 or columns[0].is_numeric):
        return "its rows have the same columns"
    return _doubt_about_ends(list(filter(None, baskets)))


def _doubt_about_ends(baskets: Sequence[Row]) -> str | None:
    """Why the first or the last cell of each basket may be no item, but a store, an id or a count."""
    if len(baskets) > 2 and all(basket[1:] and is_number(basket[-1]) > is_number(basket[-2]) for basket in baskets):
        return "each row ends in a number or a date"
    firsts = [basket[0] for basket in baskets]
    if len(baskets) >= _PATTERN_FROM and (_count_up(firsts) or _are_counted(baskets)):
        return "the first column may number the rows, or count their items"
    if _keeps_apart(baskets, 0):
        return "the values of the first column occur in no other"
    if _keeps_apart(baskets, -1):
        return "the values at the end of the rows occur nowhere else"
    return None


def _keeps_apart(baskets: Sequence[Row], end: int) -> bool:
    """Whether the cells at one end of the baskets have values of their own, and chance does not explain that."""
    ends = [basket[end].casefold() for basket in baskets]
    others = [cell for basket in baskets for cell in (basket[:-1] if end else basket[1:])]
    elsewhere = set(map(str.casefold, others))
    if len(ends) < 3 or 2 * len(others) < len(ends) or 20 * sum(cell in elsewhere for cell in ends) >= len(ends):
        return False
    if {_style(basket[end]) for basket in baskets}.isdisjoint(map(_style, others)):
        return True
    # A few baskets may all have one item, and if they are sorted the first of the alphabet stay in front.
    is_explained = len(set(ends)) == 1 or all(basket == sorted(basket, key=_in_order) for basket in baskets)
    if len(ends) < (2 * _PATTERN_FROM if is_explained else _PATTERN_FROM):
        return False
    return (len(elsewhere) / len(others)) ** len(ends) < _UNLIKELY


def _style(cell: str) -> tuple[bool, bool]:
    return cell[0].isupper(), cell[-1].isdigit()


def _in_order(cell: str) -> tuple[int, str]:
    return len(cell) * cell.isdigit(), cell.casefold()

"""Find the non-item cells in a basket file, and any evidence that its rows are not baskets at all."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from basketry.data.text.columns import find_column
from basketry.errors import InputError, some_of
from basketry.hints import Arguments, Message
from basketry.reading.grid import Row, filled, has_digit, is_number
from basketry.reading.guess.header import numbered_positions
from basketry.reading.guess.profile import Column
from basketry.reading.guess.tables import repeating_share, shape_of
from basketry.reading.guess.vocabulary import (
    is_heading,
    is_named_id,
    names_transactions,
)
from basketry.reading.options import ReadOptions

# Only this many leading cells of each basket are examined as columns.
_POSITIONS = 100
# A pattern counts only with at least this many rows, and if its probability by chance is below this.
_PATTERN_FROM, _UNLIKELY = 4, 0.1


def positions_of(wanted: Sequence[str], names: Sequence[str], options: ReadOptions) -> list[int]:
    """The positions of these columns in `names`, ignoring partition columns."""
    return [names.index(find_column(name, names)) for name in options.of_file(wanted)]


def non_items(
    names: Sequence[str], header: Row, body: Sequence[Row], options: ReadOptions
) -> tuple[ReadOptions, set[int], list[str]]:
    """Return `options` with an id column if there clearly is one, the positions that are not items, and notes."""
    taken, notes = set(positions_of([*options.used, *options.drop], names, options)), []
    may_guess_first = options.is_tidy and 0 not in taken and bool(body)
    if may_guess_first and _has_leading_count(body):
        notes.append(f"The column {names[0]!r} counts the items of each row, and is not an item.")
        options, taken = replace(options, drop=[*options.drop, names[0]]), taken | {0}
    elif may_guess_first and options.transaction is None and _has_leading_id(header, body):
        notes.append(
            Message(
                "Assumed that the column {!r} contains transaction ids; if it contains items, pass {}.",
                names[0],
                Arguments(transaction=[]),
            )
        )
        options, taken = replace(options, transaction=names[:1]), taken | {0}
    if options.is_tidy and (others := [at for at in _beside_numbered(header) if at not in taken]):
        notes.append(f"Left out {some_of(names[at] for at in others)}: the items are in the numbered columns.")
        taken.update(others)
    if taken.issuperset(range(len(names))):
        raise InputError("No column is left for the items.")
    return options, taken, notes


def _beside_numbered(header: Row) -> list[int]:
    """The positions of the named columns that are not among Item 1, Item 2, …, if the header has such a run."""
    numbered = set(numbered_positions(header))
    first = min(numbered, default=0)
    # pandas turns a repeated name into `item, item.1`, and a short header into `Items, Unnamed: 1`.
    if first and header[first] in (f"{header[first - 1]}.1", "Unnamed: 1"):
        numbered.add(first - 1)
    return [at for at, cell in enumerate(header) if numbered and cell and at not in numbered]


def _has_leading_id(header: Row, body: Sequence[Row]) -> bool:
    """Whether the first cell of each basket is clearly its id."""
    if header and not header[0]:
        return True
    if header and (is_named_id(header[0]) or (is_heading(header[0]) and names_transactions(header[0]))):
        return len(filled(header)) > 1
    return _look_like_ids(body)


def _look_like_ids(body: Sequence[Row]) -> bool:
    ids, items = [row[0] for row in body], {cell for row in body for cell in row[1:] if cell}
    if not items or not 1 < len(ids) == len(set(ids)) or not all(map(has_digit, ids)):
        return False
    shapes = set(map(shape_of, ids))
    if len(shapes) == 1 and 2 * sum(shape_of(item) in shapes for item in items) < len(items) and items.isdisjoint(ids):
        return len(ids) > 2 or min(map(len, body)) > 1
    return len(ids) >= 10 and _count_up(ids)


def _count_up(cells: Sequence[str]) -> bool:
    numbers = [str(number) for number in range(len(cells) + 1)]
    return list(cells) in (numbers[:-1], numbers[1:])


def _has_leading_count(body: Sequence[Row]) -> bool:
    """Whether the first cell of each basket counts its other cells. Numeric items need more rows to rule out chance."""
    is_enough = len(body) > (_PATTERN_FROM if all(is_number(cell) for row in body[:9] for cell in filled(row)) else 2)
    return is_enough and _are_counted(body)


def _are_counted(rows: Sequence[Row]) -> bool:
    return len(set(map(len, map(filled, rows)))) > 1 and all(row[:1] == [str(len(filled(row[1:])))] for row in rows)


def doubt_about_baskets(rows: Sequence[Row], *, are_items: bool = False) -> str | None:
    """The reason why these rows may not be baskets, or None. With `are_items`, the header says that they are."""
    baskets = list(map(filled, rows))
    columns = [
        Column("", cells) for cells in zip_longest(*(row[:_POSITIONS] for row in rows), fillvalue="") if any(cells)
    ]
    if len(columns) < 2:
        return "each row has one value"
    if are_items or all("=" in cell for cell in chain.from_iterable(baskets)):
        return None
    if 5 * sum(not all(row[: len(basket)]) for row, basket in zip(rows, baskets, strict=True)) > len(rows):
        return "many rows have gaps"
    return _doubt_about_columns(baskets, columns) or _doubt_about_ends(list(filter(None, baskets)))


def _doubt_about_columns(baskets: Sequence[Row], columns: Sequence[Column]) -> str | None:
    """Why the positions of these baskets may be the columns of a table."""
    length, usual = Counter(map(len, baskets)).most_common(1)[0]
    is_regular = usual >= 0.8 * len(baskets)
    common = [column for column in columns if 2 * len(column.values) > len(baskets)]
    if repeating_share(baskets) > 0.5 and (is_regular or all(column.is_flag for column in columns)):
        return "values repeat within rows"
    if _mix_numbers_and_text(common, columns[:3]):
        return "some columns contain numbers or dates, and others text"
    if 3 * sum(bool(re.search(r"[;|\t]|(^|\0)[\[{]", "\0".join(basket))) for basket in baskets) > len(baskets):
        return "many cells seem to contain several items"
    if is_regular and length > 1 and (_has_own_values(common, columns) or columns[0].is_numeric):
        return "its rows have the same columns"
    return None


def _mix_numbers_and_text(common: Sequence[Column], first: Sequence[Column]) -> bool:
    return any(column.is_numeric for column in common) and not all(column.is_numeric for column in [*first, *common])


def _has_own_values(common: Sequence[Column], columns: Sequence[Column]) -> bool:
    """Whether one of the `common` columns shares few of its values with any other."""
    positions = Counter(chain.from_iterable(column.distinct for column in columns))
    return any(10 * sum(positions[value] > 1 for value in column.values) < len(column.values) for column in common)


def _doubt_about_ends(baskets: Sequence[Row]) -> str | None:
    """Why the first or the last cell of each basket may be a store, an id or a count rather than an item."""
    if len(baskets) > 2 and all(basket[1:] and is_number(basket[-1]) > is_number(basket[-2]) for basket in baskets):
        return "each row ends in a number or a date"
    firsts = [basket[0] for basket in baskets]
    if len(baskets) >= _PATTERN_FROM and (_count_up(firsts) or _are_counted(baskets)):
        return "the first column may number the rows, or count their items"
    if _keeps_apart(baskets, 0):
        return "the values of the first column occur in no other column"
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
    # A few baskets may all share an item, and in sorted baskets the alphabetically first items always lead.
    is_explained = len(set(ends)) == 1 or all(map(_is_sorted, baskets))
    if len(ends) < (2 * _PATTERN_FROM if is_explained else _PATTERN_FROM):
        return False
    return (len(elsewhere) / len(others)) ** len(ends) < _UNLIKELY


def _style(cell: str) -> tuple[bool, bool]:
    return cell[0].isupper(), cell[-1].isdigit()


def _is_sorted(basket: Row) -> bool:
    return basket == sorted(basket, key=lambda cell: (len(cell) * cell.isdigit(), cell.casefold()))

"""Which columns could be the transaction and the item of line items, based on their values rather than their names.

A key repeats. An item varies within a transaction, seldom occurs twice in one, and recurs across
them. These signs fit the two columns either way round, so the rest is heuristic: the lines of
a transaction tend to be together, ids have digits and come first, and items tend to be words.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from basketry.reading.guess.columns import Column

# Line items have few columns, so only the first columns of a wide table are examined.
_MOST_COLUMNS, _MOST_KEYS, _MOST_ITEMS = 60, 4, 2
_FEW_COLUMNS = 4
_TELLING_ROWS = 100
# A key with this many lines for each of its values is more likely a store or a day than a receipt.
_LINES_OF_A_STORE = 100


@dataclass(frozen=True)
class Pair:
    """A way to read columns as line items.

    Attributes:
        is_likely: Whether it is likelier than a table.
        is_plain: Whether it is so likely that the layout is ambiguous even in a format meant for tables.
    """

    keys: Sequence[str]
    item: str
    is_likely: bool
    is_plain: bool = False


def line_item_pairs(columns: Sequence[Column], keys: Sequence[Column] = (), item: Column | None = None) -> list[Pair]:
    """The plausible pairs, the likeliest first. `keys` or `item` may be known already."""
    free = [one for one in columns[:_MOST_COLUMNS] if one not in keys and one is not item]
    keyed = _with_items([_joined(keys)] if keys else _keys(free), item, free)
    if not keyed:
        return []
    (key, items), others = keyed[0], keyed[1:]
    names = [one.name for one in keys] or [key.name]
    pairs = [
        Pair(names, one.name, _is_likely(key, one, columns), _is_plain(key, one, columns))
        for one in items[:_MOST_ITEMS]
    ]
    if not keys and (second := _second_key(key, items[0], free)):
        is_too_coarse = len(key.cells) >= _LINES_OF_A_STORE * len(key.distinct)
        pairs.insert(
            0 if is_too_coarse else len(pairs), Pair([key.name, second.name], items[0].name, pairs[0].is_likely)
        )
    return pairs + [Pair([one.name], its[0].name, is_likely=False) for one, its in others if _are_alike(one, key)]


def _with_items(
    keys: Sequence[Column], item: Column | None, free: Sequence[Column]
) -> list[tuple[Column, list[Column]]]:
    """The first two of these keys that have candidate item columns, each with those columns."""
    found = ((key, [item] if item else _items(key, free)) for key in keys)
    return list(islice(((key, items) for key, items in found if items), 2))


def _are_alike(other: Column, key: Column) -> bool:
    """Ids that look like the key may be the true ones, or give baskets of their own, as customers do."""
    return not other.is_time and (other.is_coded, _is_grouped(other)) == (key.is_coded, _is_grouped(key))


def _keys(columns: Sequence[Column]) -> list[Column]:
    """The columns that could be ids, the likeliest first."""
    keys = [one for one in columns if 1 < len(one.distinct) < len(one.cells) and not one.is_amount]
    # Quantities can be negative (returns), and ids never are.
    keys = [one for one in keys if not (one.is_numeric and any(cell[0] == "-" for cell in one.distinct))]
    keys.sort(key=lambda one: (one.is_time, not _is_grouped(one), not one.is_coded))
    # A store or a customer comes in runs too, but a receipt divides those further.
    for at in range(1, len(keys)):
        if _is_grouped(keys[at]) and not keys[at].is_time and _divides(keys[at], keys[0]):
            keys.insert(0, keys.pop(at))
    return keys[:_MOST_KEYS]


def _divides(fine: Column, coarse: Column) -> bool:
    return _pairs(fine, coarse) == len(set(fine.cells)) > len(set(coarse.cells))


def _items(key: Column, others: Sequence[Column]) -> list[Column]:
    """The columns that could be the items of transactions with this key, the likeliest first."""
    lines = {one: _pairs(key, one) for one in others}
    items = [one for one in others if len(set(key.cells)) < lines[one] and len(one.distinct) < lines[one]]
    items = [one for one in items if not (one.is_time or one.is_amount)]
    items.sort(key=lambda one: (2 * lines[one] < len(key.cells), one.is_numeric, _is_count(one)))
    return items[:1] + [one for one in items[1:] if not _is_count(one)]


def _second_key(key: Column, item: Column, others: Sequence[Column]) -> Column | None:
    """A column that divides the key further: a customer's dates, or the stores that each number their receipts."""
    for other in others:
        if other is key or other is item or other.is_amount:
            continue
        both = _joined([key, other])
        divides = len(set(key.cells)) < 0.9 * len(both.distinct) and len(both.distinct) < len(both.cells)
        is_run = len(both.cells) >= _TELLING_ROWS and both.runs == len(both.distinct) < 0.7 * len(both.cells)
        if divides and (other.is_time or is_run):
            return other
    return None


def _is_likely(key: Column, item: Column, columns: Sequence[Column]) -> bool:
    is_first = key is columns[0]
    if _is_grouped(key):
        return key.is_coded or is_first
    has_few_repeats = _pairs(key, item) >= 0.7 * len(key.cells)
    return has_few_repeats and ((key.is_coded and not item.is_numeric) or (is_first and len(columns) < _FEW_COLUMNS))


def _is_plain(key: Column, item: Column, columns: Sequence[Column]) -> bool:
    lines = _pairs(key, item)
    has_baskets = (
        lines >= 0.9 * len(key.cells) and lines >= 1.5 * len(key.distinct) and len(item.distinct) <= 0.7 * lines
    )
    is_narrow = len(columns) <= _FEW_COLUMNS
    return (
        has_baskets
        and not item.is_flag
        and not key.is_flag
        and _is_likely(key, item, columns)
        and (_is_grouped(key) or is_narrow)
    )


def _is_grouped(key: Column) -> bool:
    """Whether most repeats of a value are adjacent. A single run may be chance."""
    are_adjacent = len(key.cells) - key.runs >= 0.8 * (len(key.cells) - len(set(key.cells)))
    return are_adjacent and sum(count > 1 for count in Counter(key.cells).values()) > 1


def _is_count(column: Column) -> bool:
    """Whether it holds whole numbers of which 1 is the most common, as quantities are."""
    return column.is_numeric and Counter(column.values).most_common(1)[0][0] in ("1", "1.0")


def _pairs(one: Column, other: Column) -> int:
    return len(set(zip(one.cells, other.cells, strict=True)))


def _joined(columns: Sequence[Column]) -> Column:
    if len(columns) == 1:
        return columns[0]
    return Column("", list(map("\0".join, zip(*(column.cells for column in columns), strict=True))))

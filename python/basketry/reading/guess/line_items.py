"""The ways to read columns as line items or as an event log, each with its score.

A key repeats. An item varies within a key, and recurs across keys. Those signs fit many pairs of columns, so each
further sign adds points or takes them away. A name that is clear is worth 4, and a strong sign in the values 2. A
table of attributes scores 4 or 6, and a reading wins by 2.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, islice

import polars as pl

from basketry.reading.guess.cleanups import is_written_once
from basketry.reading.guess.profile import Column
from basketry.reading.guess.sample import Reading
from basketry.reading.guess.vocabulary import is_named_id

LINE_ITEMS, EVENT_LOG = "a row per line item", "an event log"
SEPARATORS = r"[,;|\t\n]"
# Only the first columns of a very wide table are examined, and the best keys and items among them.
_MOST_COLUMNS, _MOST_KEYS, _MOST_ITEMS = 100, 4, 2
_FEW_COLUMNS, _FEWEST_KEYS = 4, 4
# With fewer rows than these, one column often determines another by chance.
_TELLING_ROWS = 30
# A key with this many lines for each of its values is more likely a store or a day than a receipt.
_LINES_OF_A_STORE = 100
_FOR_LINES = {"order": 2.0, "case": 1.5, "customer": 0.5}
_FOR_LOGS = {"case": 2.0, "customer": 2.0, "order": 1.0}
"""The points for each degree of strength with which a key's name says such a role."""


@dataclass(frozen=True)
class Given:
    """The columns that the arguments already name."""

    key: Column | None = None
    item: Column | None = None


def line_item_readings(columns: Sequence[Column], given: Given) -> list[Reading]:
    """The plausible readings, the best first."""
    free = [one for one in columns[:_MOST_COLUMNS] if len(one.distinct) > 1]
    keys = [given.key] if given.key else _keys([one for one in free if one is not given.item], columns)
    has_row_orders = any(one.meaning.says("order") == 2 and one.is_unique for one in free)
    readings = []
    for key in keys:
        others = [one for one in free if one.name not in (key.name, *(part.name for part in key.parts))]
        # Where each row is an order of its own, only a name can make a key of another column.
        is_divided = any(_divides(finer, key) for finer in keys) or (
            has_row_orders and key.meaning.role not in _FOR_LINES
        )
        of_key = _key_points(key, columns) - 3 * is_divided
        time = None if given.key else time_of_events(key, [one for one in others if one is not given.item])
        for item in [given.item] if given.item else _items(key, others):
            readings.append(_as_lines(key, item, of_key, time, columns))
            if time and not key.parts and not key.is_time:
                readings.append(_as_log(key, item, of_key, time))
    return sorted(readings, key=lambda reading: -reading.score)


def are_plainly_line_items(columns: Sequence[Column]) -> bool:
    """Whether line items are so likely that the layout is in doubt even in a format meant for tables."""
    for key in _keys(columns[:_MOST_COLUMNS], columns):
        for item in _items(key, [one for one in columns[:_MOST_COLUMNS] if one is not key]):
            lines = key.pairs(item).height
            has_baskets = lines >= max(0.9 * len(key.cells), 1.5 * len(key.distinct), len(item.distinct) / 0.7)
            is_likely = _is_likely(key, item, columns) and (key.is_grouped or len(columns) <= _FEW_COLUMNS)
            if has_baskets and is_likely and not item.is_flag and not key.is_flag:
                return True
    return False


def _as_lines(key: Column, item: Column, of_key: float, time: Column | None, columns: Sequence[Column]) -> Reading:
    # Only an order's own id shows that cells such as "tea, green" are not baskets themselves.
    of_key -= 5 * (_holds_lists(item) and not _is_order(key))
    of_key += _name_points(key, _FOR_LINES) + 3 * _is_likely(key, item, columns)
    if time is None:
        of_key += 1.5 * any(_describes(one, key) for one in columns if one is not key)
    elif not _is_order(key):
        of_key -= 2
    of_item = _item_points(item) - item.meaning.says("event") - 2 * (2 * key.pairs(item).height < len(key.values))
    of_item -= 3 * _numbers_lines(key, item)
    arguments = {"transaction": key.argument, "item": item.name}
    # A column called Product does not make line items of a table.
    return Reading(arguments, LINE_ITEMS, score=of_key + min(of_item, max(of_key, 0) + 3), is_named=_is_named(item))


def _as_log(key: Column, item: Column, of_key: float, time: Column) -> Reading:
    is_event, is_order = bool(item.meaning.says("event")) or _is_state(item), _is_order(key)
    of_key += _name_points(key, _FOR_LOGS) + 3 * (key.is_coded or key.is_grouped or key.meaning.role in _FOR_LOGS)
    of_item = _item_points(item) + 2.5 * is_event + 1.5 * (is_event or not is_order) - 5 * _holds_lists(item)
    of_item += 2.5 * (not is_event and not is_order and _follows_rules(key, item))
    score = of_key + min(of_item, max(of_key, 0) + 3)
    arguments = {"customer": key.name, "time": time.argument, "item": item.name}
    return Reading(arguments, EVENT_LOG, score=score, is_named=_is_named(item))


def _describes(column: Column, key: Column) -> bool:
    """Whether a column is like the date or the customer of a transaction: it varies, but not within one."""
    if column.is_dated:
        return len(column.distinct) > 1 and key.determines(column)
    return len(column.distinct) >= _TELLING_ROWS and column.filled_share > 0.9 and key.fixes(column)


def _is_order(key: Column) -> bool:
    return bool((key.parts[-1] if key.parts else key).meaning.says("order"))


def _holds_lists(item: Column) -> bool:
    return item.holds_baskets and item.are_lists(SEPARATORS)


def _is_state(item: Column) -> bool:
    """In a log of tickets or orders, the event is often the state that was reached."""
    return not {"status", "state", "stage"}.isdisjoint(item.meaning.words)


def _is_named(item: Column) -> bool:
    return item.meaning.says("item", "event") == 2


def _keys(free: Sequence[Column], columns: Sequence[Column]) -> list[Column]:
    """The columns that could be ids, the likeliest first. One may be two columns together."""
    keys = [
        one
        for one in map(_filled_down, free)
        if 1 < len(one.distinct) < len(one.values) and (one.meaning.is_numbered or not one.is_amount)
    ]
    # Quantities can be negative (returns), and ids never are.
    keys = [
        one
        for one in keys
        if one.filled_share > 0.5 and not (one.is_numeric and any(cell[0] == "-" for cell in one.examples))
    ]
    keys.sort(
        key=lambda one: -_key_points(one, columns) - max(_name_points(one, _FOR_LINES), _name_points(one, _FOR_LOGS))
    )
    # Columns that group the lines in the same way are one choice. One that had to be filled down comes last.
    chosen = list[Column]()
    are_enough = (len(one.distinct) >= _FEWEST_KEYS or len(one.cells) < _TELLING_ROWS for one in keys)
    for key in islice(compress(keys, are_enough), 2 * _MOST_KEYS):
        twins = [at for at, other in enumerate(chosen) if _are_twins(key, other)]
        if not twins:
            chosen.append(key)
        elif chosen[twins[0]] not in free and key in free and not key.is_time:
            chosen[twins[0]] = key
    return [*chosen[:_MOST_KEYS], *islice(_numbered_within(keys), 1)]


def _are_twins(key: Column, other: Column) -> bool:
    return len(key.distinct) == len(other.distinct) and len(key.cells) >= _TELLING_ROWS and key.fixes(other)


def _filled_down(column: Column) -> Column:
    """With merged cells, an id is only on the first line of its transaction."""
    if (
        column.meaning.role not in (None, "order")
        or not column.is_coded
        or not is_written_once(column.cells, ["x"] * len(column.cells))
    ):
        return column
    return Column(column.name, column.series.forward_fill().fill_null("").to_list())


def _numbered_within(keys: Sequence[Column]) -> Iterator[Column]:
    """Joined columns, of which the last numbers the receipts anew for each store, each day, or both."""
    days = [one for one in keys if _is_daily(one)][:1]
    places = [one for one in keys if one.meaning.role in ("detail", None) and len(one.distinct) < _LINES_OF_A_STORE]
    scopes = [*([one] for one in keys), *([place, day] for day in days for place in places[:_MOST_KEYS])]
    for number in keys[:_MOST_KEYS]:
        is_reused = number.is_coded and not number.is_time and number.runs > 1.2 * len(number.distinct)
        if not is_reused or number.meaning.role not in (None, "order") or len(number.cells) < _TELLING_ROWS:
            continue
        for *place, scope in scopes:
            if number not in (scope, *place) and (not scope.is_time or number.meaning.says("order")):
                both = Column.joining(*place, scope, number)
                is_finer = scope.is_time or len(scope.distinct) < len(both.distinct)
                is_in_runs = len(both.distinct) == both.runs <= min(1.2 * number.runs, 0.7 * len(both.cells))
                if is_finer and is_in_runs:
                    yield both


def _name_points(key: Column, points: dict[str, float]) -> float:
    meaning = (key.parts[-1] if key.parts else key).meaning
    if meaning.role in points:
        return points[meaning.role] * meaning.strength
    if meaning.role is None or key.is_time:
        return float(is_named_id(key.name) or meaning.is_numbered)
    return -1.5 * meaning.strength


def _key_points(key: Column, columns: Sequence[Column]) -> float:
    """The lines of a transaction tend to be together, and ids have digits and come first."""
    signs = [
        (2, key.is_grouped),
        (1, key.is_coded),
        (0.5, key.name == columns[0].name),
        (-3, not key.parts and key.is_time),
        (-3, key.is_flag or (key.is_count and 2 * key.values.count("1") > len(key.values) >= _TELLING_ROWS)),
        (-2, len(key.values) >= _LINES_OF_A_STORE * len(key.distinct)),
    ]
    return sum(points for points, holds in signs if holds)


def _divides(finer: Column, key: Column) -> bool:
    """A store or a customer comes in runs too, but a receipt or a session divides those further."""
    role = (finer.parts[-1] if finer.parts else finer).meaning.role
    is_key = role in ("order", "case") or (role is None and finer.is_grouped and (finer.parts or not finer.is_time))
    return bool(is_key) and len(finer.distinct) > len(key.distinct) and finer.filled_share > 0.9 and finer.fixes(key)


def _is_likely(key: Column, item: Column, columns: Sequence[Column]) -> bool:
    """Whether the values alone make line items likelier than a table."""
    is_first, is_narrow = key.name == columns[0].name, len(columns) <= _FEW_COLUMNS
    if key.is_grouped:
        return key.is_coded or is_first or _name_points(key, _FOR_LINES) > 0
    has_few_repeats = key.pairs(item).height >= 0.7 * len(key.values)
    is_like_id = key.is_coded and not item.is_numeric and is_narrow
    return has_few_repeats and (
        is_like_id or _name_points(key, _FOR_LINES) > 0 or (is_first and len(columns) < _FEW_COLUMNS)
    )


def _items(key: Column, others: Sequence[Column]) -> list[Column]:
    """The columns that could be the items of transactions with this key, the likeliest first.

    A product's code, name and category are one choice, and only the best of them is listed.
    """
    fitting = [one for one in others if one.filled_share > 0.5 and not one.is_time and not one.is_amount]
    fitting = [one for one in fitting if not key.fixes(one) and len(one.distinct) < key.pairs(one).height]
    chosen = list[Column]()
    for one in sorted(
        fitting, key=lambda one: (-_item_points(one), -len(one.distinct) * (not one.meaning.says("item")))
    ):
        is_telling = len(one.cells) >= _TELLING_ROWS
        related = [
            at for at, other in enumerate(chosen) if is_telling and (one.determines(other) or other.determines(one))
        ]
        if not related and len(chosen) < _MOST_ITEMS and not (chosen and one.is_count):
            chosen.append(one)
        elif related and _is_code_of(one, chosen[related[0]]):
            chosen[related[0]] = one
    return chosen


def _is_code_of(code: Column, name: Column) -> bool:
    """Codes make better items than names, which change, and which then become their labels."""
    is_twin = 0.8 < len(code.distinct) / len(name.distinct) < 1.25 and code.filled_share >= name.filled_share
    return is_twin and name.has_words and not code.has_words and code.meaning.says("item") == 2


def _item_points(item: Column) -> float:
    meaning, is_telling = item.meaning, len(item.cells) >= _TELLING_ROWS
    if meaning.role in ("item", "event"):
        by_name = 2.0 * meaning.strength
    else:
        by_name = 0 if meaning.role in (None, "group") or _is_state(item) else -meaning.strength
    signs = [
        (1, item.has_words or (by_name == 4 and not item.is_count and not item.meaning.says("event"))),
        (0.1, item.has_words),
        (-0.5, item.is_numeric and by_name <= 0),
        (-3, item.is_count and (by_name < 4 or 2 * item.values.count("1") > len(item.values))),
        (-2, is_telling and len(item.distinct) < 3),
        (-1.5, item.filled_share < 0.9),
        (-4, is_telling and 2 * len(item.distinct) > len(item.values) and by_name < 4),
        (-2, _holds_lists(item)),
    ]
    return by_name + sum(points for points, holds in signs if holds)


def times_among(columns: Sequence[Column]) -> list[Column]:
    """The columns that could be the time, the likeliest first. A date is joined with any column of times of day."""
    clock = next((one for one in columns if one.kind == "clock"), None)
    times = [
        one
        for one in columns
        if one.is_dated
        or (one.meaning.says("time") == 2 and one.kind == "number" and (one.time_format or not one.is_amount))
    ]
    times.sort(key=lambda one: (not one.is_dated, -one.meaning.says("time")))
    return [Column.joining(one, clock) if clock and _is_daily(one) else one for one in times]


def time_of_events(key: Column, others: Sequence[Column]) -> Column | None:
    """The column of times that differ among the lines of a key, as those of a log do."""
    varying = [one for one in times_among(others) if one.filled_share > 0.9 and not key.determines(one)]
    # The day of an event may be there beside its timestamp.
    is_coarse = bool(varying) and not varying[0].parts and _is_daily(varying[0])
    return max(varying, key=lambda one: len(one.distinct)) if is_coarse else next(iter(varying), None)


def _is_daily(times: Column) -> bool:
    return times.is_dated and all(":" not in value or value.endswith("00:00:00") for value in times.examples)


def _follows_rules(key: Column, item: Column) -> bool:
    """Whether an item tells much about the next one of its key, as the steps of a process do, and clerks do not."""
    events = pl.DataFrame({"key": key.series, "item": item.series})
    steps = events.select("item", following=pl.col("item").shift(-1).over("key")).drop_nulls()
    if steps.height < max(_TELLING_ROWS, 10 * len(item.distinct)):
        return False
    told = steps.group_by("item", "following").len().group_by("item").agg(pl.max("len"))["len"].sum()
    usual = steps["following"].unique_counts().sort()[-1]
    return bool(told - usual > 0.25 * (steps.height - usual))


def _numbers_lines(key: Column, item: Column) -> bool:
    """Whether it counts the lines of each transaction, so that all start with the same number."""
    firsts = pl.DataFrame({"key": key.series, "item": item.series}).unique("key", keep="first")["item"]
    return item.is_numeric and len(firsts) >= _TELLING_ROWS and firsts.n_unique() == 1

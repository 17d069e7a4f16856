"""The error for a file whose layout is ambiguous: its first rows, and the ways to read it that work.

The candidates come from the values in the columns. Each is then run on the first rows, and is offered
only if it gives baskets worth mining.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from math import prod

from basketry.data import Transactions
from basketry.data.text.columns import folded
from basketry.data.text.values import MISSING, YES
from basketry.errors import InputError, some_of
from basketry.hints import Argument, Arguments, Message
from basketry.reading.grid import Row, filled, is_number, shown
from basketry.reading.guess import header as headers
from basketry.reading.guess.cleanups import padding_word
from basketry.reading.guess.columns import Column, columns_of, is_transposed, repeating_share
from basketry.reading.guess.layout import orientations, table_rows
from basketry.reading.guess.line_items import line_item_pairs
from basketry.reading.guess.outline import sample_rows
from basketry.reading.guess.sample import FOR_ADVICE, FOR_GUESSES, DoubtError, Reading
from basketry.reading.options import ReadOptions
from basketry.reading.rows import Rows

Trial = Callable[[Rows, ReadOptions], Transactions]

_SHOWN_ROWS, _MOST_READINGS = 5, 6
_FEW_ROWS = 10
# Unless this share of what is in the baskets recurs, there is nothing to mine.
_RECURRING = 0.1
_TABLE = Reading({"layout": "table"}, "a table of attributes")


class UndecidedError(InputError):
    """A file could be read in several ways, which `readings` lists, the likeliest first."""

    readings: Sequence[Reading] = ()


def undecided(doubt: DoubtError, rows: Rows, options: ReadOptions, trial: Trial) -> UndecidedError:
    """Build the error for an ambiguous file. `trial` reads some rows as `read` would."""
    if doubt.readings is None:
        candidates = _candidates(rows, options)
    else:
        candidates = ((reading, rows.first(len(doubt.rows) + FOR_GUESSES.least_rows)) for reading in doubt.readings)
    readings = list[Reading]()
    for reading, first in candidates:
        if len(readings) < _MOST_READINGS and (tried := _tried(reading, first, options, trial)):
            readings.append(tried)
    error = UndecidedError(_worded(rows.file.name, doubt, readings))
    error.readings = readings
    return error


def _worded(name: str, doubt: DoubtError, readings: Sequence[Reading]) -> str:
    first_rows = [f"    {shown(row)}" for row in doubt.rows[:100] if any(row)][:_SHOWN_ROWS]
    offers = [Message("    {}  # {}: {}", Arguments(**one.arguments), one.meaning, one.outcome) for one in readings]
    advice = ["Add the arguments that fit. Each is shown with its result on the first rows:", *offers]
    no_reading = Message(
        "No reading of its first rows gives baskets of several items that recur. To read it anyway, pass {} and "
        "{}, or name its columns with {} and {}. If its columns run together above, pass {}.",
        *map(Argument, ["layout", "header", "transaction", "item", "separator"]),
    )
    opening = Message("Cannot tell how to read {!r}: {}. It begins:", name, doubt.reason)
    return Message.joining("\n", [opening, *first_rows, *(advice if readings else [no_reading])])


def _tried(reading: Reading, rows: Rows, options: ReadOptions, trial: Trial) -> Reading | None:
    """The reading with its outcome; None if it conflicts with an argument, fails, or gives nothing to mine."""
    if any(_overrules(name, value, options) for name, value in reading.arguments.items()):
        return None
    with suppress(InputError):
        tx = trial(rows, replace(options, **reading.arguments))  # type: ignore[arg-type]
        counts = tx.items["count"]
        has_pairs = tx.total > 0 and tx.longest(1)["size"][0] > 1
        if has_pairs and counts.filter(counts > 1).sum() >= _RECURRING * int(counts.sum()):
            top = tx.items.sort("count", descending=True, maintain_order=True)["item"].head(3)
            names = some_of(item[:30] if isinstance(item, str) else item for item in top)
            outcome = f"{tx.total:,} transactions, mean size {counts.sum() / tx.total:.1f}, top items {names}"
            return replace(reading, outcome=outcome)
    return None


def _overrules(name: str, value: object, options: ReadOptions) -> bool:
    given = getattr(options, name)
    if given is None or (given == [] and name != "transaction"):
        return False
    texts = [list(map(folded, map(str, one if isinstance(one, list) else [one]))) for one in (given, value)]
    return texts[0] != texts[1]


def _candidates(rows: Rows, options: ReadOptions) -> Iterator[tuple[Reading, Rows]]:
    """The ways to read a file, the likeliest first, each with the rows to try it on."""
    sample = sample_rows(rows, options, FOR_ADVICE)
    first = rows.first((options.skip_rows or 0) + len(sample))
    if not rows.contents.raw:
        readings = _by_columns(sample, replace(options, header=True, skip_rows=0))
        side_by_side = [Reading({"layout": "baskets"}, "a basket per row")] * _may_be_baskets(sample, has_header=True)
        yield from ((reading, first) for reading in [*readings, *side_by_side])
        return
    for separator in _other_separators(sample, rows, options):
        with suppress(InputError):
            for reading, tried in _candidates(rows.separated_by(separator), replace(options, separator=separator)):
                yield Reading({**reading.arguments, "separator": separator}, reading.meaning), tried
    has_header = _has_header(sample, options)
    stated = {} if has_header or options.header is False else {"header": False}
    for reading in _by_columns(sample, replace(options, header=has_header)):
        yield replace(reading, arguments={**reading.arguments, **stated}), first
    if _may_be_baskets(sample, has_header=has_header):
        yield from ((reading, first) for reading in _as_baskets(sample[: FOR_GUESSES.rows], options))


def _other_separators(sample: Sequence[Row], rows: Rows, options: ReadOptions) -> list[str]:
    """Other separators that occur in many cells, in case the guessed one is wrong."""
    if options.separator is not None or "separator" not in rows.file.dialect:
        return []
    data = [row for row in sample[: FOR_GUESSES.rows] if any(row)]
    if not any(any(row[1:]) for row in data):
        return [" "] * any(" " in row[0] for row in data)
    if headers.is_header(data) or len(set(map(len, data))) == 1:
        return []
    return [one for one in ";|\t" if 4 * sum(one in "".join(row) for row in data) > len(data)]


def _table(sample: Sequence[Row], options: ReadOptions) -> list[Row]:
    return table_rows(sample, may_have_titles=options.skip_rows is None and options.is_tidy)


def _has_header(sample: Sequence[Row], options: ReadOptions) -> bool:
    if options.header is not None:
        return options.header
    first, *below = table = _table(sample[: FOR_GUESSES.rows], options)
    columns = columns_of(first, below)
    is_data = headers.own_column_share(first, below) > 0.3 or any(map(is_number, first))
    is_data = is_data or any(one.holds_baskets and Column("", [one.name]).holds_baskets for one in columns)
    return headers.is_header(table) or not is_data or (is_transposed(columns) and len(set(first)) == len(first))


def _by_columns(sample: Sequence[Row], options: ReadOptions) -> list[Reading]:
    """The readings in which each column has a meaning of its own."""
    table = _table(sample, options)
    columns = columns_of(table[0], table[1:]) if options.header else columns_of([], table)
    columns = [one for one in columns if folded(one.name) not in map(folded, options.drop)]
    if len(columns) < 2 or not _is_rectangle(table):
        return []
    if is_transposed(columns):
        return [*orientations(columns[0].name), _TABLE]
    first = columns[0]
    has_ids = first.is_unique and not first.is_quantity and not first.holds_baskets
    keyed, others = ({"transaction": first.name}, columns[1:]) if has_ids else ({}, columns)
    in_cells = [Reading({"basket": one.name} | keyed, "a basket in each cell") for one in others if one.holds_baskets]
    counted, is_full = _as_counts(others if first.is_coded else columns)
    # Readings that explain every column come first, and rule out unlikely line items.
    sure = [*in_cells[:2], *counted * is_full, *_as_onehot(others, keyed)]
    likely, unlikely = _as_lines(columns, options)
    return [*sure, *likely, *counted * (not is_full), _TABLE, *unlikely * (options.layout == "long" or not sure)]


def _is_rectangle(table: Sequence[Row]) -> bool:
    width = len(table[0])
    return 5 * sum(len(row) >= width and not any(row[width:]) for row in table) >= 4 * len(table)


def _as_lines(columns: Sequence[Column], options: ReadOptions) -> tuple[list[Reading], list[Reading]]:
    """The readings as line items that are likelier than a table, and the others."""
    by_name = {folded(one.name): one for one in columns}
    keys = [by_name[folded(name)] for name in options.roles.keys if folded(name) in by_name]
    likely, unlikely = list[Reading](), list[Reading]()
    for pair in line_item_pairs(columns, keys, by_name.get(folded(options.item or ""))):
        transaction = pair.keys[0] if len(pair.keys) == 1 else list(pair.keys)
        reading = Reading({"transaction": transaction, "item": pair.item}, "a row per line item")
        (likely if pair.is_likely else unlikely).append(reading)
    return likely, unlikely


def _as_counts(columns: Sequence[Column]) -> tuple[list[Reading], bool]:
    """A table of counts has one column of whole numbers, and a row for most combinations of the others' values."""
    counts = [one for one in columns if one.is_whole and not one.is_flag]
    others = [one for one in columns if one not in counts[-1:]]
    if not counts or len(others) < 2:
        return [], False
    rows, combinations = len(others[0].cells), prod(len(one.distinct) for one in others)
    if len(set(zip(*(one.cells for one in others), strict=True))) < rows or combinations > 4 * rows:
        return [], False
    is_full = combinations <= 1.5 * rows and not any(one.is_coded and one.is_numeric for one in others)
    return [Reading({"layout": "table", "frequency": counts[-1].name}, "a table with a count for each row")], is_full


def _as_onehot(columns: Sequence[Column], keyed: dict[str, str]) -> Iterator[Reading]:
    """Most columns hold yes and no, quantities, or the same two words or codes."""
    two_valued, words = _marks(columns)
    has_own_words = len(words) <= 2 and not all(one.is_flag for one in two_valued)
    items = set(two_valued if has_own_words else (one for one in columns if one.is_quantity))
    others = [one.name for one in columns if one not in items]
    if len(items) > max(len(others), 1):
        kept = {"attributes": others} if others else {}
        for present in [{"present": word} for word in words] if has_own_words else [{}]:
            yield Reading({"layout": "onehot"} | present | keyed | kept, "a column per item")


def _marks(columns: Sequence[Column]) -> tuple[list[Column], list[str]]:
    """The columns that have at most two values, and all those values, with any known word for yes first."""
    marks = {one: {cell.casefold() for cell in one.distinct.difference(MISSING)} for one in columns}
    two_valued = [one for one in columns if len(marks[one]) <= 2]
    words = set[str]().union(*(marks[one] for one in two_valued))
    return two_valued, sorted(words, key=lambda word: (word not in YES, word))


def _may_be_baskets(sample: Sequence[Row], *, has_header: bool) -> bool:
    """Rows of one length are plausible as baskets only if values move between the columns, and seldom repeat."""
    table = [row for row in sample[: FOR_GUESSES.rows] if any(row)]
    lengths = sorted(map(len, table))
    if len(set(lengths)) == 1 and repeating_share(list(map(filled, table))) > 0.5 and not padding_word(table[1:]):
        return False
    if len(table) < _FEW_ROWS or lengths[len(table) // 5] != lengths[-len(table) // 5]:
        return True
    return _share_values(columns_of(table[0], table[1:]) if has_header else columns_of([], table))


def _share_values(columns: Sequence[Column]) -> bool:
    worded = [one.distinct for one in columns if not one.is_numeric and not one.is_flag]
    values = worded or [one.distinct for one in columns]
    # A survey tool gives each choice a column, and writes the choice in it.
    are_choices = 2 * sum(len(one.distinct) == 1 and not one.is_flag for one in columns) > len(columns)
    return are_choices or 1.2 * len(frozenset[str]().union(*values)) < sum(map(len, values))


def _as_baskets(sample: Sequence[Row], options: ReadOptions) -> Iterator[Reading]:
    data = [row for row in sample[headers.baskets_start(sample) :] if any(row)]
    has_header = headers.is_header(data) or headers.novel_rows(data) > 0 or headers.may_be_header(data)
    has_header = has_header if options.header is None else options.header
    for header in (has_header, not has_header):
        yield Reading({"layout": "baskets", "header": header}, "a basket per line" + ", below a header" * header)
    if 1 < headers.novel_rows(data) < len(data) / 2 or headers.is_set_apart(sample):
        yield Reading({"layout": "baskets", "skip_rows": headers.novel_rows(sample)}, "a basket per line, below titles")
    if max(map(len, map(filled, data))) > 2 and all(row[0] for row in data[1:]):
        first = headers.column_names(data[0] if has_header else [], 1)
        arguments = {"layout": "baskets", "header": has_header, "drop": first}
        yield Reading(arguments, "a basket per line, after a first column that is not an item")

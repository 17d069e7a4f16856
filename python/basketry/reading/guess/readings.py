"""The scored list of ways to read a file whose layout is not plain. `read`, its error, `describe` and `init` share it.

The candidates come from the profiles of the columns. Each is then tried on the first rows, and is listed only if it
gives something to mine.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise
from math import prod

from basketry.data import Transactions
from basketry.data.text.columns import folded
from basketry.data.text.words import MISSING, YES
from basketry.errors import InputError, some_of
from basketry.hints import Argument, Arguments, Message
from basketry.reading.grid import Row, filled, is_number, shown
from basketry.reading.guess import header as headers
from basketry.reading.guess.cleanups import padding_word
from basketry.reading.guess.layout import orientations, table_rows
from basketry.reading.guess.line_items import SEPARATORS, Given, line_item_readings
from basketry.reading.guess.outline import sample_rows
from basketry.reading.guess.profile import Column, columns_of
from basketry.reading.guess.sample import FOR_ADVICE, FOR_GUESSES, DoubtError, Reading, Size
from basketry.reading.guess.tables import is_transposed, repeating_share
from basketry.reading.guess.vocabulary import is_named_frequency, names_items
from basketry.reading.layouts.cells import is_list_text
from basketry.reading.options import ReadOptions
from basketry.reading.rows import Rows

Trial = Callable[[Rows, ReadOptions], Transactions]

_SHOWN_ROWS, _MOST_READINGS = 5, 6
_FEW_ROWS, _MOST_COLUMNS = 10, 100
# Unless this share of what is in the baskets recurs, there is nothing to mine.
_RECURRING = 0.1
_TRIAL_ROWS = 50_000
# A reading wins by this many points. `read` takes it unasked only with the second number, from this many rows.
_MARGIN, _SURE, _SURE_FROM_ROWS = 2, 12, 30
_NOTATION = {"day_first", "decimal"}
_ARROW = r"\s*(?:->|=>|>|→)\s*"


class UndecidedError(InputError):
    """A file could be read in several ways, which `readings` lists, the best first."""

    readings: Sequence[Reading] = ()


@dataclass(frozen=True)
class Sample:
    """The first rows of a file, and a share of those of the `others` that are read with it."""

    rows: Rows
    options: ReadOptions
    others: Sequence[Rows] = ()

    @cached_property
    def _size(self) -> Size:
        return Size(FOR_ADVICE.rows // (1 + len(self.others)), FOR_ADVICE.cells // (1 + len(self.others)))

    @cached_property
    def first_rows(self) -> list[Row]:
        """Those of the file itself, as text."""
        return sample_rows(self.rows, self.options, self._size)

    @property
    def is_partial(self) -> bool:
        """Whether there may be more rows."""
        return len(self.first_rows) >= self._size.rows or sum(map(len, self.first_rows)) >= 0.99 * self._size.cells

    @cached_property
    def has_header(self) -> bool:
        """Whether the first row of its table names the columns."""
        return not self.rows.contents.raw or _has_header(self.first_rows, self.options)

    @cached_property
    def columns(self) -> list[Column]:
        """The profile of each column, over all the files; none if the rows do not form a table."""
        options = self.options if self.rows.contents.raw else replace(self.options, skip_rows=0)
        table = _table(self.first_rows, options)
        if not _is_rectangle(table):
            return []
        header, body = (table[0], table[1:]) if self.has_header else ([], table)
        for other in self.others:
            more = _table(sample_rows(other, self.options, self._size), options)
            body = body + (more[bool(header) :] if not header or more[0] == header else [])
        dropped = set(map(folded, options.drop))
        return [
            one for one in columns_of(header, [row for row in body if row != header]) if folded(one.name) not in dropped
        ]


def tried_readings(doubt: DoubtError, sample: Sample, trial: Trial) -> list[Reading]:
    """The readings that work, the best first. `trial` reads some rows as `read` would."""
    if doubt.readings is None:
        candidates = sorted(_candidates(sample), key=lambda pair: -pair[0].score)
    else:
        candidates = [(one, sample.rows.first(len(doubt.rows) + FOR_GUESSES.least_rows)) for one in doubt.readings]
    readings = list[Reading]()
    for reading, first in candidates:
        readings += _tried(reading, first, sample.options, trial) if len(readings) < _MOST_READINGS else []
    return readings[:_MOST_READINGS]


def winner(readings: Sequence[Reading]) -> Reading | None:
    """The first reading, if it is clearly better than the others."""
    is_clear = len(readings) == 1 or (len(readings) > 1 and readings[0].score - readings[1].score >= _MARGIN)
    return readings[0] if is_clear else None


def sure_reading(readings: Sequence[Reading], sample: Sample) -> Reading | None:
    """The winner, if both the names and the values of its columns leave so little doubt that nobody need be asked."""
    best = winner(readings)
    is_sure = best is not None and best.is_named and best.score >= _SURE and len(sample.first_rows) > _SURE_FROM_ROWS
    return best if is_sure else None


def undecided(name: str, doubt: DoubtError, readings: Sequence[Reading]) -> UndecidedError:
    """The error for a file that may be read in these ways."""
    error = UndecidedError(_worded(name, doubt, readings))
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


def _tried(reading: Reading, rows: Rows, options: ReadOptions, trial: Trial) -> list[Reading]:
    """The reading with its outcome, unless it conflicts with an argument, fails, or gives nothing to mine.

    If its times can be read in two ways, there is a reading for each.
    """
    if any(_overrules(name, value, options) for name, value in reading.arguments.items()):
        return []
    try:
        tx = trial(rows, replace(options, **reading.arguments))  # type: ignore[arg-type]
    except InputError as error:
        asked = [hint.values for hint in error.hints if isinstance(hint, Arguments) and hint.values.keys() <= _NOTATION]
        ways = [replace(reading, arguments={**reading.arguments, **one}) for one in asked]
        is_first_try = _NOTATION.isdisjoint(reading.arguments)
        return [tried for way in ways if is_first_try for tried in _tried(way, rows, options, trial)]
    counts, is_ordered = tx.items["count"], tx.time is not None and "transaction" not in reading.arguments
    has_pairs = tx.total > 0 and (is_ordered or tx.longest(1)["size"][0] > 1)
    if not has_pairs or counts.filter(counts > 1).sum() < _RECURRING * int(counts.sum()):
        return []
    top = tx.items.sort("count", descending=True, maintain_order=True)["item"].head(3)
    names = some_of(item[:30] if isinstance(item, str) else item for item in top)
    size = f"{tx.total:,} transactions, mean size {counts.sum() / tx.total:.1f}"
    if is_ordered and tx.customers is not None:
        size = f"{tx.customers.n_unique():,} sequences, {size}"
    return [replace(reading, outcome=f"{size}, top items {names}")]


def _overrules(name: str, value: object, options: ReadOptions) -> bool:
    given = getattr(options, name)
    if given is None or (given in ([], ()) and name != "transaction"):
        return False
    texts = [list(map(folded, map(str, one if isinstance(one, list) else [one]))) for one in (given, value)]
    return texts[0] != texts[1]


def _candidates(sample: Sample) -> Iterator[tuple[Reading, Rows]]:
    """The ways to read a file, each with the rows to try it on."""
    rows, options, first_rows = sample.rows, sample.options, sample.first_rows
    first = rows.first((options.skip_rows or 0) + min(len(first_rows), _TRIAL_ROWS))
    for separator in _other_separators(first_rows, rows, options):
        with suppress(InputError):
            for reading, tried in _candidates(
                Sample(rows.separated_by(separator), replace(options, separator=separator))
            ):
                yield replace(reading, arguments={**reading.arguments, "separator": separator}), tried
    stated = {} if sample.has_header or options.header is False else {"header": False}
    for reading in _by_columns(sample.columns, options):
        yield replace(reading, arguments={**reading.arguments, **stated}), first
    if not _may_be_baskets(first_rows, has_header=sample.has_header):
        return
    if rows.contents.raw:
        yield from ((reading, first) for reading in _as_baskets(first_rows[: FOR_GUESSES.rows], options))
    else:
        yield Reading({"layout": "baskets"}, "a basket per row", score=4), first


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


def _by_columns(columns: Sequence[Column], options: ReadOptions) -> list[Reading]:
    """The readings in which each column has a meaning of its own."""
    if len(columns) < 2:
        return []
    has_things = any(one.meaning.says("item", "event", "order", "case") and not one.is_unique for one in columns)
    has_things &= not any(one.meaning.says("order") == 2 and one.is_unique for one in columns)
    table = Reading({"layout": "table"}, "a table of attributes", score=4 if has_things or len(columns) < 6 else 6)
    if is_transposed(columns):
        return [*orientations(columns[0].name), table]
    first = columns[0]
    has_ids = first.is_unique and not first.is_quantity and not first.holds_baskets and not first.is_time
    keyed, others = ({"transaction": first.name}, columns[1:]) if has_ids else ({}, columns)
    by_name = {folded(one.name): one for one in columns}
    keys = [by_name[folded(name)] for name in options.roles.keys if folded(name) in by_name]
    given = Given(Column.joining(*keys) if keys else None, by_name.get(folded(options.item or "")))
    return [
        *_in_cells(others[:_MOST_COLUMNS], keyed),
        *_as_counts(others if first.is_coded else columns),
        *_as_onehot(others, keyed),
        *line_item_readings(columns, given),
        table,
    ]


def _in_cells(columns: Sequence[Column], keyed: dict[str, str]) -> Iterator[Reading]:
    """A basket, or a path such as `home > cart`, in each cell of a column."""
    for one in columns:
        if one.meaning.role in ("contact", "note", "group"):
            continue
        by_name = 4 * names_items(one.name)
        if one.holds_baskets:
            is_likely = len(one.cells) < _FEW_ROWS or one.are_lists(SEPARATORS) or is_list_text(one.series.drop_nulls())
            yield Reading({"basket": one.name} | keyed, "a basket in each cell", score=7 + by_name if is_likely else 2)
        elif len(arrows := re.findall(_ARROW, " ".join(one.examples))) > len(one.examples) and one.are_lists(_ARROW):
            arguments = {"layout": "sequences", "basket": one.name, "item_separator": arrows[0].strip()}
            yield Reading(arguments | keyed, "a sequence in each cell", score=9)


def _is_rectangle(table: Sequence[Row]) -> bool:
    width = len(table[0])
    return 5 * sum(len(row) >= width and not any(row[width:]) for row in table) >= 4 * len(table)


def _as_counts(columns: Sequence[Column]) -> list[Reading]:
    """A table of counts has one column of whole numbers, and a row for most combinations of the others' values."""
    counts = [one for one in columns if one.is_whole and not one.is_flag]
    others = [one for one in columns if one not in counts[-1:]]
    if not counts or len(others) < 2:
        return []
    rows, combinations = len(others[0].cells), prod(len(one.distinct) for one in others)
    if len(set(zip(*(one.cells for one in others), strict=True))) < rows or combinations > 4 * rows:
        return []
    has_ids = any(one.is_coded for one in others)
    is_full = combinations <= 1.5 * rows and not any(one.is_coded and one.is_numeric for one in others)
    score = (9 if is_full else 4.5 if has_ids else 7) + 2 * is_named_frequency(counts[-1].name)
    return [
        Reading({"layout": "table", "frequency": counts[-1].name}, "a table with a count for each row", score=score)
    ]


def _as_onehot(columns: Sequence[Column], keyed: dict[str, str]) -> Iterator[Reading]:
    """Most columns hold yes and no, quantities, or the same two words or codes."""
    two_valued, words = _marks(columns)
    has_own_words = len(words) <= 2 and not all(one.is_flag for one in two_valued)
    items = set(two_valued if has_own_words else (one for one in columns if one.is_quantity))
    others = [one.name for one in columns if one not in items]
    if len(items) > max(len(others), 1):
        is_plain = len(others) <= 2 and all(one.is_flag or one.is_whole for one in items)
        score = 9 if not others else 8 if is_plain else 4
        kept = {"attributes": others} if others else {}
        for present in [{"present": word} for word in words] if has_own_words else [{}]:
            yield Reading({"layout": "onehot"} | present | keyed | kept, "a column per item", score=score)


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
        yield Reading(
            {"layout": "baskets", "header": header},
            "a basket per line" + ", below a header" * header,
            score=4 if header == has_header else 3,
        )
    if 1 < headers.novel_rows(data) < len(data) / 2 or headers.is_set_apart(sample):
        yield Reading(
            {"layout": "baskets", "skip_rows": headers.novel_rows(sample)}, "a basket per line, below titles", score=3
        )
    if max(map(len, map(filled, data))) > 2 and all(row[0] for row in data[1:]):
        first = headers.column_names(data[0] if has_header else [], 1)
        arguments = {"layout": "baskets", "header": has_header, "drop": first}
        yield Reading(arguments, "a basket per line, after a first column that is not an item", score=3)


def as_sequences(rows: Sequence[Row]) -> list[Reading]:
    """For rows that can be read as baskets: the readings, if items come again within them as in sequences.

    Baskets may repeat an item too. But their order is either arbitrary or sorted, while a sequence favours some steps.
    """
    lists = [row for row in map(filled, rows) if len(row) > 2]
    returning = sum(len(set(row)) < len(list(groupby(row))) for row in lists)
    if len(lists) < _SURE_FROM_ROWS or returning < _RECURRING * len(lists):
        return []
    steps = Counter(step for row in lists for step in pairwise(row) if step[0] != step[1])
    # By chance, this has an average of 1 for each pair of items.
    leanings = [
        (count - steps[other, one]) ** 2 / (count + steps[other, one])
        for (one, other), count in steps.items()
        if count >= max(steps[other, one], 5)
    ]
    is_directed = len(leanings) > 2 and sum(leanings) > 5 * len(leanings)
    as_baskets = Reading({"layout": "baskets"}, "a basket per line", score=4)
    return [Reading({"layout": "sequences"}, "a sequence per line", score=6), as_baskets] if is_directed else []

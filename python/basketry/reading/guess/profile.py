"""The profile of a column, from a sample: what its name says, what its cells are, and how they repeat.

Every judgement of columns uses it: the layout, the readings on offer, and the roles that `describe` and `init` suggest.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, zip_longest

import polars as pl

from basketry.data.text.inference import kind_of_text
from basketry.data.text.numbers import are_codes, to_either_numbers
from basketry.data.text.times import COUNTED_TIMES
from basketry.data.text.types import DATED, Kind
from basketry.data.text.words import MISSING, NO, YES
from basketry.reading.grid import Row, filled, has_digit, is_number
from basketry.reading.guess.header import column_names
from basketry.reading.guess.identifiers import is_row_id
from basketry.reading.guess.sample import FOR_ADVICE
from basketry.reading.guess.vocabulary import Meaning, is_named_id, meaning_of, names_items, names_transactions
from basketry.reading.layouts.cells import is_list_text

FLAGS = frozenset({*YES, *NO, "0", "1", "0.0", "1.0", "", *map(str.lower, MISSING)})
# What kind of value a column has is judged from this many distinct ones.
_EXAMPLES = 2000
# Real files have a few products with two names, and a few receipts that span two minutes.
_EXCEPTIONS = 0.1
_COUNT = re.compile(r"\d{5,16}(?:[.,]\d+)?")
# The microseconds since 1970 of the years from about 1990 to 2050.
_RECENT = range(63 * 10**13, 252 * 10**13)


@dataclass(frozen=True, eq=False)
class Column:
    """The name and the first cells of a column, trimmed. `parts` are the columns that it joins, if any."""

    name: str
    cells: Sequence[str]
    parts: Sequence["Column"] = ()
    _pairs: dict["Column", pl.DataFrame] = field(default_factory=dict)

    @classmethod
    def joining(cls, *parts: "Column") -> "Column":
        """Several columns as one."""
        cells = list(map(" ".join, zip(*(part.cells for part in parts), strict=True)))
        return parts[0] if len(parts) == 1 else cls(" ".join(part.name for part in parts), cells, parts)

    @property
    def argument(self) -> str | list[str]:
        """How an argument names it."""
        return [part.name for part in self.parts] or self.name

    @property
    def meaning(self) -> Meaning:
        """What its name says."""
        return meaning_of(self.name)

    # What its cells are

    @cached_property
    def values(self) -> list[str]:
        """The cells that are not blank."""
        return filled(self.cells)

    @cached_property
    def distinct(self) -> frozenset[str]:
        """The values, each once."""
        return frozenset(self.values)

    @cached_property
    def examples(self) -> list[str]:
        """The first distinct values that are not missing."""
        return list(islice((value for value in dict.fromkeys(self.values) if value not in MISSING), _EXAMPLES))

    @cached_property
    def series(self) -> pl.Series:
        """The cells, with a null for each that is missing."""
        cells = pl.Series(self.name, self.cells, pl.String)
        return cells.set(cells.is_in(["", *MISSING]), None)

    @property
    def filled_share(self) -> float:
        """The share of the cells that have a value."""
        return self.series.count() / max(len(self.cells), 1)

    @cached_property
    def kind(self) -> Kind:
        """The kind of value that most cells can be read as."""
        examples = pl.Series(self.examples, dtype=pl.String)
        kind = kind_of_text(examples, digits_are_dates=bool(self.meaning.says("time")))
        return (
            "text"
            if kind == "number" and 2 * (are_codes(examples) & examples.str.contains(r"\pL")).sum() > len(examples)
            else kind
        )

    @cached_property
    def numbers(self) -> pl.Series:
        """The cells as numbers, of which only the signs are certain."""
        distinct = self.series.unique()
        return self.series.replace_strict(
            distinct, to_either_numbers(distinct, with_units=True), return_dtype=pl.Float64
        )

    @cached_property
    def is_numeric(self) -> bool:
        """Whether nearly all values are numbers or dates."""
        return bool(self.examples) and sum(map(is_number, self.examples)) >= 0.9 * len(self.examples)

    @cached_property
    def is_flag(self) -> bool:
        """Whether every cell means yes or no."""
        return all(value.lower() in FLAGS for value in self.distinct)

    @property
    def is_quantity(self) -> bool:
        """Whether it may be one-hot: flags, or numbers with zeros or blanks among them."""
        return self.is_flag or (self.is_numeric and not {"", "0", "0.0"}.isdisjoint(self.cells))

    @cached_property
    def is_count(self) -> bool:
        """Whether it holds numbers of which 1 is the most common, as quantities are."""
        return self.is_numeric and Counter(self.values).most_common(1)[0][0] in ("1", "1.0")

    @cached_property
    def is_coded(self) -> bool:
        """Whether nearly all values have a digit, as ids do, and they are more than yes and no."""
        return sum(map(has_digit, self.examples)) >= 0.9 * len(self.examples) and not set(self.examples) <= {"0", "1"}

    @cached_property
    def has_words(self) -> bool:
        """Whether most values have a word, and are not codes such as 85123A or SKU-001."""
        codes = sum(bool(re.fullmatch(r"\S*\d\S*|[\W\d]*", value)) for value in self.examples)
        return 2 * codes < len(self.examples) and self.kind == "text"

    @cached_property
    def is_whole(self) -> bool:
        """Whether every cell is a whole number from 0 up."""
        return all(re.fullmatch(r"\d+(\.0)?", cell) for cell in set(self.cells))

    @property
    def is_dated(self) -> bool:
        """Whether most values are dates, with or without a time of day."""
        return self.kind in DATED

    @property
    def is_time(self) -> bool:
        """Whether most values are dates, months or times of day."""
        return self.kind not in ("number", "text")

    @cached_property
    def time_format(self) -> str | None:
        """The `time_format` in which its numbers are times of recent decades, if its name says that they are times."""
        if not self.meaning.says("time") or not self.examples or not all(map(_COUNT.fullmatch, self.examples)):
            return None
        numbers = [float(value.replace(",", ".")) for value in self.examples]
        fitting = (
            name
            for name, (unit, start) in COUNTED_TIMES.items()
            if all(int(one * unit) + start in _RECENT for one in (min(numbers), max(numbers)))
        )
        return next(fitting, None)

    @cached_property
    def is_amount(self) -> bool:
        """Whether it holds numbers with fractions, or with a currency."""
        is_like_one = re.compile(r"[.,]\d*[1-9]|[$€£¥₹]|[.,]\d\d\b").search
        return self.kind == "number" and any(map(is_like_one, self.examples))

    @cached_property
    def holds_baskets(self) -> bool:
        """Whether many cells seem to be several items."""
        values = pl.Series(self.values, dtype=pl.String)
        is_split = not self.is_numeric and 4 * values.str.contains(r"[,;|\t\n]").sum() > len(values)
        return is_split or is_list_text(values)

    def are_lists(self, separators: str) -> bool:
        """Whether its cells, split at this pattern, are like baskets and unlike addresses or names with commas.

        Baskets differ in length, and a few items make up a great many of them.
        """
        lists = [re.split(separators, value) for value in self.examples]
        pieces = {piece.strip(" '\"[]{}()") for one in lists for piece in one}
        usual = Counter(map(len, lists)).most_common(1)[0][1] if lists else 0
        return usual < 0.9 * len(lists) and (len(lists) > len(pieces) or 2 * len(self.distinct) > len(self.values))

    # How they repeat

    @property
    def is_unique(self) -> bool:
        """Whether every row has a distinct value."""
        return len(self.distinct) == len(self.cells)

    @cached_property
    def is_row_id(self) -> bool:
        """Whether it clearly identifies the rows."""
        return self.is_unique and is_row_id(pl.Series(self.name, self.cells, dtype=pl.String))

    @cached_property
    def runs(self) -> int:
        """How many runs of equal values it has."""
        return len(pl.Series(self.values, dtype=pl.String).rle())

    @cached_property
    def is_grouped(self) -> bool:
        """Whether most repeats of a value are adjacent. A single run may be chance."""
        are_adjacent = len(self.values) - self.runs >= 0.8 * (len(self.values) - len(self.distinct))
        return are_adjacent and int((self.series.drop_nulls().unique_counts() > 1).sum()) > 1

    @property
    def may_be_key(self) -> bool:
        """Whether its name, or its many runs of equal values, suggest the transaction ids of line items."""
        if names_transactions(self.name):
            return True
        is_sorted = self.runs <= 1.2 * len(self.distinct) and 40 * self.runs > len(self.cells)
        comes_in_runs = is_sorted and 1 < len(self.distinct) < 0.9 * len(self.values)
        return not names_items(self.name) and (comes_in_runs or is_named_id(self.name))

    # Which other columns it determines

    def pairs(self, other: "Column") -> pl.DataFrame:
        """The number of `lines` for each `key` of this column and each `value` of another, where both have one."""
        if other not in self._pairs:
            both = pl.DataFrame({"key": self.series, "value": other.series}).drop_nulls()
            self._pairs[other] = both.group_by("key", "value").len("lines")
        return self._pairs[other]

    def fixes(self, other: "Column") -> bool:
        """Whether each of its values goes with just one of the other's."""
        return self.pairs(other)["key"].n_unique() == self.pairs(other).height

    def determines(self, other: "Column") -> bool:
        """Like `fixes`, with some exceptions: a small share of those that there would be by chance."""
        pairs, lines = self.pairs(other), pl.col("lines")
        total, commonest = int(pairs["lines"].sum()), pairs.group_by("key").agg(lines.max())["lines"]
        usual = pairs.group_by("value").agg(lines.sum()).select(lines.max()).item() or 0
        by_chance = (total - len(commonest)) * (1 - usual / max(total, 1))
        return bool(total - int(commonest.sum()) <= _EXCEPTIONS * by_chance)

    def share_with(self, other: "Column") -> float:
        """The share of its values that have a value of the other column on some line."""
        return self.pairs(other)["key"].n_unique() / max(self.series.drop_nulls().n_unique(), 1)


def columns_of(header: Row, body: Sequence[Row]) -> list[Column]:
    """The columns that have a name or a value."""
    # One very long row must not make all the others as long.
    height = max(FOR_ADVICE.cells // max(map(len, [header, *body, [""]])), FOR_ADVICE.least_rows)
    cells = list(zip_longest(header, *body[:height], fillvalue=""))
    names = column_names(header, len(cells))
    return [Column(name, column[1:]) for name, column in zip(names, cells, strict=True) if any(column)]

"""The type of a column of text: which kind of value it holds, and how that is written.

A `TextType` parses every chunk of its column in the same way. Nothing is guessed: if two forms fit the column and give
other values, parsing asks for an argument, and a cell that does not fit the one form is an error.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

import polars as pl

from basketry.control import Control
from basketry.control.threads import in_threads
from basketry.data.text import times
from basketry.data.text.dtypes import is_text
from basketry.data.text.interning import each_distinct, is_categorical
from basketry.data.text.numbers import to_numbers
from basketry.data.text.spelling import tidy_column
from basketry.data.text.words import MISSING, to_flags, without_missing
from basketry.errors import InputError, some_of
from basketry.hints import Arguments, Message

Kind = Literal["number", "time", "instant", "month", "clock", "boolean", "text"]
"""A `time` is a date, or a date with a time of day. An `instant` has an offset from UTC too, and a `clock` no date."""

NOUNS: dict[Kind, str] = {
    "number": "a number",
    "time": "a date",
    "instant": "a time with a zone",
    "month": "a month such as 2024-01",
    "clock": "a time of day",
    "boolean": "true or false",
    "text": "a string",
}
DATED = ("time", "instant")

DECIMAL_MARKS = {"decimal point": ".", "decimal comma": ","}
# The time limit is checked after this many cells.
BLOCK_CELLS = 1 << 18


@dataclass(frozen=True)
class Notation:
    """What is known of how values are written, apart from the cells: the arguments of `read`, and the file's format.

    Attributes:
        usual_decimal: The decimal mark that the format implies. It decides only where the cells leave it open.
        stored_numbers: Cells that the file stores as numbers, and that have a decimal point whatever the others have.
    """

    decimal: str | None = None
    day_first: bool | None = None
    time_format: str | None = None
    missing: Collection[str] | None = None
    usual_decimal: str | None = None
    stored_numbers: pl.Series | None = field(default=None, compare=False)

    def values_of(self, cells: pl.Series) -> pl.Series:
        """The cells as trimmed text, with a null for each missing value."""
        return without_missing(tidy_column(cells.cast(pl.String)), MISSING if self.missing is None else self.missing)


class MisfitError(InputError):
    """A `cell` that is not of the kind that its column must be."""

    cell: str = ""


@dataclass(frozen=True)
class TextType:
    """How to parse a column of text.

    Attributes:
        form: How its numbers or dates are written: `whole`, `decimal comma`, `day first`, a strftime pattern, ….
        is_daily: Whether its times are all plain dates.
        is_code: Whether its numbers seem to be codes, which functions of text should get as they are written.
        missing: The words that mean a missing value.
        doubt: The question for the user, if two forms fit.
        reason: Why it has this form, for the error on a cell that has another.
        units: The units of the cells parsed so far, each with a cell. There may be only one in all the chunks.
    """

    kind: Kind
    form: str = ""
    notation: Notation = Notation()
    is_daily: bool = False
    is_code: bool = False
    missing: Collection[str] = MISSING
    doubt: str | None = None
    reason: str = ""
    units: dict[str, str] = field(default_factory=dict, compare=False)

    def __str__(self) -> str:
        name = "date" if self.is_daily else self.kind
        return f"{name} ({self.form})" if self.form and not self.doubt else name

    @property
    def dtype(self) -> pl.DataType:
        """The dtype of its values."""
        dtypes: dict[Kind, pl.DataType] = {
            "number": pl.Int64() if self.form == "whole" else pl.Float64(),
            "time": pl.Date() if self.is_daily else pl.Datetime("us"),
            "instant": pl.Datetime("us", "UTC"),
            "month": pl.Date(),
            "clock": pl.Time(),
            "boolean": pl.Boolean(),
            "text": pl.String(),
        }
        return dtypes[self.kind]

    def parse(self, cells: pl.Series, control: Control) -> pl.Series:
        """The values of these cells, with a null for each missing one. Raise if one does not fit."""
        if is_categorical(cells.dtype):
            return each_distinct(cells, partial(self.parse, control=control), control)
        if self.kind == "text":
            return tidy_column(cells.cast(pl.String))
        if self.doubt is not None:
            raise InputError(self.doubt)
        # Numbers are quick to parse, and their units must be met in order.
        threads = control.threads if self.kind in DATED and len(cells) > BLOCK_CELLS else 1
        blocks = in_threads(self._of_block, text_blocks(cells, BLOCK_CELLS, control), threads)
        return pl.concat([block.to_frame(cells.name) for block in blocks], how="vertical_relaxed").to_series()

    def local_times(self, cells: pl.Series, control: Control) -> pl.Series:
        """The times that were on the wall clock at these instants."""
        if is_categorical(cells.dtype):
            return each_distinct(cells, partial(self.local_times, control=control), control)
        form = self.form.replace("%:z", "").replace("%#z", "").replace("%z", "").strip()
        return replace(self, kind="time", form=form).parse(times.without_offsets(cells.cast(pl.String)), control)

    def _of_block(self, cells: pl.Series) -> pl.Series:
        """Polars parses the plainest cells. The others are parsed here, each distinct one once."""
        plain = self._plain(cells)
        if plain is not None and plain.null_count() == cells.null_count():
            if self.kind == "number" and "" not in self.units and (plain != 0).any():
                self._check_units(cells.name, {"": cells.filter(plain != 0)[0]})
            return plain
        written = cells.unique(maintain_order=True)
        texts = self.notation.values_of(written)
        values = self._values(texts)
        if (is_misfit := values.is_null() & texts.is_not_null()).any():
            raise self._misfit(cells.name, texts.filter(is_misfit)[0])
        return cells.replace_strict(written, values, return_dtype=values.dtype).cast(values.dtype)

    def _plain(self, cells: pl.Series) -> pl.Series | None:
        if self.kind == "number" and self.form != "decimal comma" and self.notation.missing is None:
            numbers = cells.cast(self.dtype, strict=False)
            return numbers if self.form == "whole" else numbers.fill_nan(None)
        first = str(cells.first(ignore_nulls=True))
        layout = times.iso_format(first) if self.form == "year first" else None
        if layout is None or times.has_offset(layout) != (self.kind == "instant"):
            return None
        # A letter is matched several times as fast as an offset is parsed.
        return times.by_format(cells, layout.replace("%#z", "Z") if first.endswith("Z") else layout).cast(self.dtype)

    def _values(self, texts: pl.Series) -> pl.Series:
        """The values of trimmed texts, with a null for each that does not fit."""
        if self.kind == "number":
            numbers = numbers_in(texts, DECIMAL_MARKS.get(self.form, "."), self.notation)
            # Zero is the same in any unit.
            cells = numbers.with_columns(cell=texts).filter(pl.col("value") != 0).drop_nulls()
            self._check_units(
                texts.name, dict(cells.unique("unit", keep="first", maintain_order=True)["unit", "cell"].rows())
            )
            return self._whole(texts, numbers["value"]) if self.form == "whole" else numbers["value"]
        if self.kind in DATED and self.form not in times.DATE_FORMS:
            return times.by_format(texts.str.normalize("NFKC"), self.form).cast(self.dtype)
        if self.kind in DATED:
            return times.to_times(texts, self.form, is_zoned=self.kind == "instant").cast(self.dtype)
        return SIMPLE_PARSERS[self.kind](texts)

    def _whole(self, texts: pl.Series, numbers: pl.Series) -> pl.Series:
        # A double would round a long id.
        exact = texts.cast(pl.Int128, strict=False).fill_null(numbers.cast(pl.Int128, strict=False))
        narrow = exact.cast(pl.Int64, strict=False)
        return narrow if narrow.null_count() == exact.null_count() else exact

    def _check_units(self, name: str, units: dict[str, str]) -> None:
        met = {**units, **self.units}
        # An amount without its currency sign is still an amount, but 50 and "50 CR" or "50 M" are not alike.
        has_sign = pl.Series(list(met), dtype=pl.String).str.contains(r"\p{Sc}").any()
        if len(met) - (has_sign and "" in met) > 1:
            listed = some_of(sorted(cell[:40] for cell in met.values()))
            raise InputError(f"The numbers in {name!r} have several units, as in {listed}. Convert them to one.")
        self.units.update(met)

    def _misfit(self, name: str, cell: str) -> MisfitError:
        advice = ""
        if self.kind in DATED and self.form in times.DATE_FORMS:
            advice = Message(
                " For another way to write dates, pass its pattern, as in {}. Names of months must be in English.",
                Arguments(time_format="%d.%m.%Y %Hh%M"),
            )
        error = MisfitError(
            "The column {!r} must contain {} in each cell, all in one format, but it has {!r}.{}{}",
            name,
            NOUNS[self.kind],
            cell[:40],
            self.reason,
            advice,
        )
        error.cell = cell
        return error


SIMPLE_PARSERS: dict[Kind, Callable[[pl.Series], pl.Series]] = {
    "clock": times.to_clocks,
    "month": lambda texts: (texts.str.extract(r"^\d{4}-\d\d$", 0) + "-01").str.to_date("%Y-%m-%d", strict=False),
    "boolean": lambda texts: to_flags(texts.replace({"1": "true", "0": "false"})),
}
"""The parsers of the kinds that have only one form."""


def numbers_in(texts: pl.Series, decimal: str, notation: Notation) -> pl.DataFrame:
    """Like `to_numbers`, but what the file stores as a number is not read again."""
    numbers = to_numbers(texts, decimal)
    if notation.stored_numbers is None:
        return numbers
    is_stored = texts.is_in(notation.stored_numbers.implode())
    return numbers.with_columns(value=pl.when(is_stored).then(texts.cast(pl.Float64, strict=False)).otherwise("value"))


def text_blocks(cells: pl.Series, first: int, control: Control) -> Iterator[pl.Series]:
    """The cells as strings, in at least one block."""
    yield cells[:first].cast(pl.String)
    for start in range(first, len(cells), BLOCK_CELLS):
        control.check()
        yield cells[start : start + BLOCK_CELLS].cast(pl.String)


def kind_of_dtype(dtype: pl.DataType) -> Kind | None:
    """The kind of a typed value; None for one that text is never read as, such as a list."""
    if dtype.is_numeric():
        return "number"
    if isinstance(dtype, pl.Datetime):
        return "instant" if dtype.time_zone else "time"
    kinds: dict[object, Kind] = {pl.Date: "time", pl.Time: "clock", pl.Boolean: "boolean"}
    return "text" if is_text(dtype) else kinds.get(dtype.base_type())

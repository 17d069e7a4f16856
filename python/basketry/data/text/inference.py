"""Finding the type of a column of text.

A single cell can be ambiguous: 01/02/2024 and 1.234 each have two meanings. So a `TypeFinder` sees the whole column,
over all the files and in chunks of any size, and drops each form that a cell rules out.
"""

import calendar
import re
from dataclasses import replace
from datetime import date
from functools import partial

import polars as pl

from basketry.control import Control
from basketry.data.text import times
from basketry.data.text.interning import distinct, is_categorical
from basketry.data.text.numbers import are_codes, to_either_numbers, to_numbers
from basketry.data.text.types import (
    BLOCK_CELLS,
    DATED,
    DECIMAL_MARKS,
    SIMPLE_PARSERS,
    Kind,
    Notation,
    TextType,
    numbers_in,
    text_blocks,
)
from basketry.data.text.words import usual_missing
from basketry.hints import Argument, Arguments, Message

SAMPLE_CELLS = 2000
"""The number of leading values from which a column's kind is inferred."""
# Of two readings of a short year, one wins if the other spreads the dates over this many times as long.
_SPREAD = 5


def _may_be_names(texts: pl.Series) -> bool:
    """Whether texts that can be read as numbers may be codes or names, such as 007, A4, or 7 Up and 3 Musketeers."""
    worded = texts.filter(texts.str.contains(r"\pL"))
    return are_codes(texts).any() or (len(worded) > 0 and to_numbers(worded, ".")["unit"].n_unique() > 1)


class TypeFinder:
    """Finds the type of one column. Its kind is what most of its first values are, unless one is `wanted`.

    A cell that fits no form is passed over: it is an error only if it comes to be parsed.
    """

    def __init__(self, name: str, notation: Notation, wanted: Kind | None = None, *, is_time: bool = False) -> None:
        """The column of times, `is_time`, must follow `time_format`, and its 20240131 is a date."""
        self._name, self._notation, self._wanted, self._is_time = name, notation, wanted, is_time
        self._first = pl.Series(dtype=pl.String)
        self._type: TextType | None = None
        self._forms = list[str]()
        self._unclear: dict[str, str] = {}
        self._days: dict[str, list[date]] = {}
        self._has_fractions = self._has_clock = False

    @property
    def is_settled(self) -> bool:
        """Whether more cells could change nothing."""
        if self._type is None:
            return False
        return not self._forms or (len(self._forms) == 1 and (self._has_fractions or self._has_clock))

    def see(self, cells: pl.Series, control: Control) -> None:
        """Process another chunk of the column."""
        blocks = text_blocks(cells, 2 * SAMPLE_CELLS, control)
        while self._type is None and (block := next(blocks, None)) is not None:
            self._first = pl.concat([self._first, self._notation.values_of(block).drop_nulls()])
            cells = cells[len(block) :]
            if len(self._first) >= SAMPLE_CELLS:
                self._begin()
        if self.is_settled or cells.is_empty():
            return
        rest = distinct(cells, control) if is_categorical(cells.dtype) else cells
        for block in text_blocks(rest, BLOCK_CELLS, control):
            self._narrow(block)
            if self.is_settled:
                return

    def result(self) -> TextType:
        """The type of the cells seen."""
        if self._type is None:
            self._begin()
        assert self._type is not None
        if not self._forms:
            return self._type
        if self._type.kind == "number":
            return self._number_type(self._type)
        return self._time_type(replace(self._type, is_daily=self._type.kind == "time" and not self._has_clock))

    def _begin(self) -> None:
        """Choose the kind from the first values, and list its forms."""
        notation, sample = self._notation, self._first.head(SAMPLE_CELLS)
        missing = usual_missing(sample.unique()) if notation.missing is None else notation.missing
        of_text = partial(TextType, notation=notation, missing=missing)
        if (layout := notation.time_format) is not None and self._follows(layout, sample):
            is_daily = not (layout in times.COUNTED_TIMES or re.search(r"%[-_0]?[HIklTRXrc+]", layout))
            reason = Message(" That does not fit {}.", Arguments(time_format=layout))
            self._type = of_text(
                "instant" if times.has_offset(layout) else "time", layout, is_daily=is_daily, reason=reason
            )
            return
        kind = self._wanted or kind_of_text(sample, digits_are_dates=self._is_time)
        kind = "time" if self._is_time and kind == "text" else kind
        self._type = of_text(kind, is_code=kind == "number" and _may_be_names(sample))
        if kind == "number":
            self._forms = [form for form, mark in DECIMAL_MARKS.items() if notation.decimal in (None, mark)]
        elif kind in DATED:
            overruled = {None: (), True: ("month first", "short year first"), False: ("day first",)}[notation.day_first]
            self._forms = [form for form in times.DATE_FORMS if form not in overruled]
        self._narrow(self._first)

    def _follows(self, layout: str, sample: pl.Series) -> bool:
        if self._is_time or self._wanted not in (None, *DATED):
            return self._is_time
        # Any number would do as a number of seconds.
        return layout not in times.COUNTED_TIMES and 2 * times.by_format(sample, layout).count() > len(sample)

    def _narrow(self, cells: pl.Series) -> None:
        if not self._forms or self._type is None:
            return
        if self._type.kind == "number":
            others = cells.filter(cells.cast(pl.Int64, strict=False).is_null())
            if len(texts := self._distinct(others)):
                readings = {
                    form: numbers_in(texts, DECIMAL_MARKS[form], self._notation)["value"] for form in self._forms
                }
                has_marks = texts.str.contains(r"[.,%]|(?i:\de|inf)")
                self._has_fractions |= any((has_marks & one.is_not_null()).any() for one in readings.values())
                self._keep_fitting(texts, readings)
            return
        moments = times.to_moments(texts := self._distinct(cells)).with_columns(text=texts)
        self._has_clock |= moments["has_clock"].any()
        moments = moments.unique("date", keep="first", maintain_order=True)
        parts = times.hyphenated(moments["date"])
        readings = {form: times.to_dates(parts, form) for form in self._forms}
        self._keep_fitting(moments["text"], readings)
        for form in self._forms:
            days = [*self._days.get(form, ()), *readings[form].drop_nulls()]
            self._days[form] = [min(days), max(days)] if days else []

    def _distinct(self, cells: pl.Series) -> pl.Series:
        return self._notation.values_of(cells.unique(maintain_order=True)).drop_nulls()

    def _keep_fitting(self, texts: pl.Series, readings: dict[str, pl.Series]) -> None:
        """Let each cell in turn rule out the forms that it does not fit, unless it fits none."""
        fits = pl.DataFrame({form: values.is_not_null() for form, values in readings.items()})
        while len(self._forms) > 1:
            fitting = fits[self._forms].sum_horizontal()
            telling = ((fitting > 0) & (fitting < len(self._forms))).arg_true()
            if telling.is_empty():
                break
            self._forms = [form for form in self._forms if fits[form][telling[0]]]
            self._unclear["settled by"] = texts[telling[0]]
        for form in self._forms[1:]:
            differing = texts.filter(readings[form] != readings[self._forms[0]])
            if len(differing):
                self._unclear.setdefault(form, differing[0][:40])

    def _with_reason(self, found: TextType, **given: object) -> TextType:
        if None not in given.values():
            return replace(found, reason=Message(" It was read with {}.", Arguments(**given)))
        example = self._unclear.get("settled by")
        return found if example is None else replace(found, reason=f" Another cell is {example[:40]!r}.")

    def _number_type(self, found: TextType) -> TextType:
        found = self._with_reason(found, decimal=self._notation.decimal)
        if not self._has_fractions:
            return replace(found, form="whole")
        forms = [form for form in self._forms if DECIMAL_MARKS[form] == self._notation.usual_decimal] or self._forms
        if len(forms) == 1 or forms[1] not in self._unclear:
            return replace(found, form=forms[0])
        example = self._unclear[forms[1]]
        mark, other = (",", ".") if "," in example else (".", ",")
        doubt = Message(
            "In column {!r}, the {} of {!r} may be a decimal mark or may separate thousands. Pass {} for the first or "
            "{} for the second.",
            self._name,
            "comma" if mark == "," else "point",
            example,
            Arguments(decimal=mark),
            Arguments(decimal=other),
        )
        return replace(found, form=forms[0], doubt=doubt)

    def _time_type(self, found: TextType) -> TextType:
        forms = [form for form in self._forms if self._days.get(form)] or self._forms[:1]
        if "short year first" in forms[1:]:
            forms = self._by_spread(forms)
        if forms[0] in ("day first", "month first"):
            found = self._with_reason(found, day_first=self._notation.day_first)
        else:
            found = self._with_reason(found, day_first=None)
        unclear = [self._unclear[form] for form in forms[1:] if form in self._unclear]
        if not unclear:
            return replace(found, form=forms[0])
        ways = [Arguments(day_first=form == "day first") for form in forms if form != "short year first"]
        parts = " or ".join(f"the {form.split()[-2]}" for form in forms)
        advice = Message.joining(" or ", [Message("{}", way) for way in ways])
        if "short year first" in forms:
            advice = Message("{}, or for the year a {} such as '%y/%m/%d'", advice, Argument("time_format"))
        doubt = Message(
            "The dates in {!r}, such as {!r}, may have {} first. Pass {}.", self._name, unclear[0], parts, advice
        )
        return replace(found, form=forms[0], doubt=doubt)

    def _by_spread(self, forms: list[str]) -> list[str]:
        """Decide between the year first and the year last, if one of them puts the dates far closer together."""
        spans = {form: (self._days[form][1] - self._days[form][0]).days for form in forms}
        year_first = spans.pop("short year first")
        year_last = min(spans.values())
        if self._notation.day_first is not None or (_SPREAD * year_last <= year_first and year_first):
            return list(spans)
        # Years of monthly or yearly figures, such as 01/03/15 to 01/09/24, would seem to be days of 2001 or 2031.
        are_periods = any(all(map(_bounds_month, self._days[form])) for form in spans)
        return ["short year first"] if _SPREAD * year_first <= year_last and year_last and not are_periods else forms


def _bounds_month(day: date) -> bool:
    return day.day in (1, calendar.monthrange(day.year, day.month)[1])


def type_of(cells: pl.Series, notation: Notation, control: Control, wanted: Kind | None = None) -> TextType:
    """The type of a whole column of text."""
    finder = TypeFinder(cells.name, notation, wanted)
    finder.see(cells, control)
    return finder.result()


def kind_of_text(texts: pl.Series, *, digits_are_dates: bool = False) -> Kind:
    """The kind that most of these trimmed values are.

    >>> [kind_of_text(pl.Series([text])) for text in ("€2,5", "31 Jan 2024", "2024-01-31T10:00Z", "9:30", "tea")]
    ['number', 'time', 'instant', 'clock', 'text']
    """
    if not texts.str.contains(r"\d").any():
        return "text"
    if not digits_are_dates and not texts.cast(pl.Float64, strict=False).has_nulls():
        return "number"
    is_number = to_either_numbers(texts, with_units=True).is_not_null()
    is_digits = texts.str.contains(r"^\d+$")
    if 2 * is_number.sum() >= len(texts) and not (digits_are_dates and is_digits.all()):
        return "number"
    moments = times.to_moments(texts)
    parts = times.hyphenated(moments["date"])
    dates = max(times.to_dates(parts, form).count() for form in times.DATE_FORMS)
    if is_digits.all():
        return "time" if dates == len(texts) else "number"
    if 2 * dates >= len(texts):
        return "instant" if 2 * moments["offset"].count() > len(texts) else "time"
    simple: tuple[Kind, ...] = ("clock", "month")
    return next((kind for kind in simple if 2 * SIMPLE_PARSERS[kind](texts).count() >= len(texts)), "text")

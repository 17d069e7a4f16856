"""The conditions of subgroups as strings: an item such as `sex=Male`, or a range such as `30 < age <= 60`."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Self

import polars as pl

from basketry.data.text.conditions import Formula
from basketry.data.text.numbers import number_text

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_DATE = r"\d{4}-\d\d-\d\d"
_BOUND = rf"'?({_DATE}|{_NUMBER})'?"
_EPOCH = date(1970, 1, 1)


@dataclass(frozen=True)
class Range:
    """The values of a column that are above one bound and at most the other. An infinite bound means no limit.

    If it is `of_dates`, the bounds are days since 1970.
    """

    column: str
    above: float = -math.inf
    at_most: float = math.inf
    of_dates: bool = False

    def __str__(self) -> str:
        def text(bound: float) -> str:
            return str(_EPOCH + timedelta(math.floor(bound))) if self.of_dates else number_text(bound)

        if self.at_most == math.inf:
            return f"{self.column} > {text(self.above)}"
        start = "" if self.above == -math.inf else f"{text(self.above)} < "
        return f"{start}{self.column} <= {text(self.at_most)}"

    @classmethod
    def parse(cls, text: str, columns: Iterable[str] = ()) -> Self | None:
        """Parse `text` as a range, or return None. `<` and `>=` are accepted too.

        A name may itself look like a comparison, so the names of the known `columns` are tried first.

        >>> Range.parse("30 < age <= 60"), Range.parse("sex=Male")
        (Range(column='age', above=30.0, at_most=60.0, of_dates=False), None)
        """
        names = sorted((name for name in columns if name in text), key=len, reverse=True)
        patterns = (rf"(?:{_BOUND} *(<=?) *)?({name}) *(<=?|>=?) *{_BOUND}" for name in [*map(re.escape, names), ".+?"])
        match = next(filter(None, (re.fullmatch(pattern, text.strip(), re.DOTALL) for pattern in patterns)), None)
        if match is None:
            return None
        start, first_sign, column, sign, end = match.groups()
        of_dates = bool(re.fullmatch(_DATE, end))
        try:
            *low, high = (_days(bound) if of_dates else float(bound) for bound in filter(None, [start, end]))
        except ValueError:
            return None
        if sign in (">", ">="):
            return None if low else cls(column, _below(high, sign == ">="), math.inf, of_dates)
        above = _below(low[0], first_sign == "<=") if low else -math.inf
        return cls(column, above, _below(high, sign == "<"), of_dates)

    @property
    def formula(self) -> Formula:
        """The range as a condition. A time counts as its day."""
        column = pl.col(self.column)
        values = column.dt.date().cast(pl.Int64) if self.of_dates else column
        is_above = values.is_not_null() if self.above == -math.inf else values > self.above
        return Formula(f"The condition {str(self)!r}", is_above & (values <= self.at_most))

    @classmethod
    def of_one(cls, column: str, text: str) -> Self | None:
        """The range that contains only the number in `text`, or None if `text` is not a number."""
        return cls(column, _below(float(text), True), float(text)) if re.fullmatch(_NUMBER, text) else None


def _days(text: str) -> float:
    return float((date.fromisoformat(text) - _EPOCH).days)


def _below(number: float, is_lowered: bool) -> float:
    return math.nextafter(number, -math.inf) if is_lowered else number


def equality_in(text: str, columns: Iterable[str]) -> tuple[str, str] | None:
    """The column and the value of `column=value`, if it is about one of these columns. It may be spelt as in SQL.

    >>> equality_in("sex=f", ["sex"]), equality_in("sex = 'f'", ["sex"]), equality_in("sex", ["sex"])
    (('sex', 'f'), ('sex', 'f'), None)
    """
    for column in sorted((name for name in columns if text.startswith(name)), key=len, reverse=True):
        if text.startswith(f"{column}="):
            return column, text.removeprefix(f"{column}=").strip()
        if match := re.fullmatch(r" += *(?:'(.*)'|(.*))", text.removeprefix(column).rstrip(), re.DOTALL):
            return column, match[2] if match[1] is None else match[1].replace("''", "'")
    return None


def column_in(text: str) -> str:
    """The column that a condition refers to, or else the string itself.

    >>> column_in("store=367"), column_in("week > 26"), column_in("store")
    ('store', 'week', 'store')
    """
    return found.column if (found := Range.parse(text)) else re.split(r"[<>!]?=", text)[0].strip()

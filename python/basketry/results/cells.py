"""Values as people read them, in a terminal, a report or a sentence.

The text has no control characters. It contains labels, so it must still be escaped for HTML or Rich markup.
"""

import math
import unicodedata
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from basketry.control import approximately, in_bytes
from basketry.plugin.component import singular
from basketry.plugin.sections import Column

# Some scripts and emoji cannot be written without the joiners.
_JOINERS = "\u200c\u200d"
_SECONDS_IN = {"days": 86_400, "hours": 3_600, "minutes": 60}


def printable(label: object) -> str:
    r"""`label` as a string, escaping any character that could control a terminal or reorder a line.

    >>> print(printable("red\x1b[31m"))
    red\x1b[31m
    """
    return "".join(
        char if char.isprintable() or char in _JOINERS or unicodedata.category(char) == "Zs" else repr(char)[1:-1]
        for char in str(label)
    )


def set_text(items: Sequence[Any]) -> str:
    """Items in braces, or a sequence of itemsets.

    >>> set_text([["tea"], ["bun", "jam"]])
    '{tea} → {bun, jam}'
    """
    if items and isinstance(items[0], list):
        return " → ".join(map(set_text, items))
    return f"{{{', '.join(map(printable, items))}}}"


def duration_text(duration: timedelta) -> str:
    """Format a duration in the largest unit that gives a number of at least 2.

    >>> duration_text(timedelta(hours=36)), duration_text(timedelta(days=30, hours=5))
    ('36 hours', '30.2 days')
    """
    seconds = duration.total_seconds()
    unit = next((unit for unit, length in _SECONDS_IN.items() if abs(seconds) >= 2 * length), "seconds")
    number = number_text(seconds / _SECONDS_IN.get(unit, 1))
    return f"{number} {unit.removesuffix('s') if number == '1' else unit}"


def counted(number: int, plural: str) -> str:
    """A number of things.

    >>> counted(1, "rules"), counted(14946, "rules")
    ('1 rule', '14,946 rules')
    """
    return f"{number:,} {singular(plural) if number == 1 else plural}"


def number_text(value: float) -> str:
    """A number to three digits or so.

    >>> [number_text(value) for value in (0.9375, 12345.6, 1.0004, math.inf, math.nan)]
    ['0.938', '12,346', '1.0004', '∞', 'undefined']
    """
    if not math.isfinite(value):
        return "undefined" if math.isnan(value) else "∞" if value > 0 else "−∞"
    if 999.5 <= abs(value) < 1e15:
        return f"{value:,.0f}"
    # Whether a ratio is above or below 1 matters more than its length.
    return next((text for digits in range(3, 8) if (text := f"{value:.{digits}g}") != "1"), "1")


def p_text(p: float, equals: str = "") -> str:
    """Format a p-value to two digits, prefixed with `equals` unless it is too small to represent.

    >>> p_text(0.0321, "= "), p_text(0.0, "= ")
    ('= 0.032', '< 1e-300')
    """
    return "< 1e-300" if p < 1e-300 else f"{equals}{p:.2g}"


def percent_text(share: float, decimals: int = 0) -> str:
    """Format a share as a percentage, showing 0% or 100% only if it is exactly that.

    >>> percent_text(0.8125), percent_text(0.9996), percent_text(0.00012)
    ('81%', '99.96%', '0.012%')
    """
    if math.isnan(share):
        return "undefined"
    if 0 < share < 1:
        zeros = -math.floor(math.log10(float(f"{share:.2g}")))
        decimals = max(decimals, zeros - 1, -math.floor(math.log10(1 - share)) - 2)
    return f"{share:.{decimals if 0 < share < 1 else 0}%}"


def cell_text(value: object, column: Column, *, aligned: bool = False) -> str:
    """One cell of a table. `aligned` numbers have the same decimals down a column, and shares stay fractions.

    >>> cell_text(0.5, Column(format="percent")), cell_text(0.5, Column(format="percent"), aligned=True)
    ('50%', '0.500')
    """
    if value is None:
        return ""
    if isinstance(value, list):
        return _list_text(value, column)
    if isinstance(value, timedelta):
        return duration_text(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, int | float) or column.format == "id":
        return printable(value)
    if column.format == "bytes":
        return in_bytes(value)
    return approximately(value) if isinstance(value, int) else _float_text(value, column, aligned)


def _list_text(items: list[Any], column: Column) -> str:
    if column.format == "path":
        steps = (" + ".join(map(printable, step if isinstance(step, list) else [step])) for step in items)
        return " → ".join(steps) or column.empty
    return " and ".join(map(printable, items)) if column.format == "conditions" else set_text(items)


def _float_text(value: float, column: Column, aligned: bool) -> str:
    # The logarithm of a p-value is below 0.
    if column.format == "p" and value >= 0:
        return p_text(value)
    if not aligned:
        return percent_text(value, 1).replace(".0%", "%") if column.format == "percent" else number_text(value)
    # Fixed decimals must not hide a small number, or on which side of 1 a ratio lies.
    fixed = f"{value:.{column.decimals}f}"
    is_clear = abs(value) < 1000 and len(fixed.lstrip("-0.")) > 1 and float(fixed) != 1
    return fixed if is_clear or value in (0, 1) else number_text(value)

"""What the text in a cell stands for: nothing, a number, yes or no, or a date."""

import re
from collections.abc import Collection

import polars as pl

from basketry.data.notes import RowError
from basketry.errors import InputError

MISSING = (
    *("NA", "?", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "\\N"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
)
YES = ("true", "t", "yes", "y", "x", "✓", "✔", "wahr", "ja", "vrai", "oui", "verdadero", "sí", "si", "sim")
NO = ("false", "f", "no", "n", "-", "falsch", "nein", "faux", "non", "falso", "não")

# A leading zero, or more digits than a double holds, marks a code such as a postcode or a card number.
_NUMBER = (
    r"^[+-]?(?:(?:(?:0|[1-9]\d{{0,14}})(?:[{point}]\d*)?|[{point}]\d+)(?:[eE][+-]?\d+)?"
    r"|[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+(?:[{point}]\d*)?|(?i:inf|infinity))$"
)
_NAMED_MONTHS = ("%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%d %B %Y", "%B %d, %Y")
_UNIT = r"^[$€£¥₹] ?|\B[$€£¥₹]\b| ?[$€£¥₹%]$| [\pL°][\pL/²³.]{0,5}$"
_DATE = r"^(\d{1,4})[-/.](\d{1,2})[-/.](\d{1,4})(?:[ T](\d{1,2}):(\d\d)(?::(\d\d))?(\.\d+)?)?$"


def without_missing(texts: pl.Series, missing: Collection[str] = MISSING) -> pl.Series:
    """Trimmed `texts` with a null for each that stands for no value."""
    return texts.set(texts.is_in(["", *missing]).fill_null(False), None)


def to_numbers(texts: pl.Series, decimal: str | None = None) -> pl.Series:
    """Trimmed `texts` as Float64, with a null for each that is no number.

    The column shows whether its decimal mark is a point or a comma. `decimal` decides only if it
    does not, as when every number is like 1,234.

    >>> to_numbers(pl.Series(["1.234,5", "2,25", "00123", "tea"])).to_list()
    [1234.5, 2.25, None, None]
    """
    plain = texts.str.normalize("NFKC").str.replace("−", "-", literal=True)
    point, comma = _parsed(plain, ".", ","), _parsed(plain, ",", ".")
    if point.null_count() != comma.null_count():
        return min(point, comma, key=pl.Series.null_count)
    unclear = texts.filter(point.ne_missing(comma) & plain.str.contains(",", literal=True))
    if decimal is None and len(unclear):
        raise InputError(
            f"In column {texts.name!r}, the comma of {unclear[0]!r} may be a decimal mark or may separate thousands. "
            "Pass decimal=',' for the first or decimal='.' for the second."
        )
    return comma if decimal == "," else point


def _parsed(texts: pl.Series, point: str, group: str) -> pl.Series:
    digits = texts.str.replace_all(f"[{group} '’]", "").str.replace(point, ".", literal=True)
    is_number = texts.str.contains(_NUMBER.format(point=point, group=group)).fill_null(False)
    return digits.cast(pl.Float64, strict=False).set(~is_number, None)


def narrowed(numbers: pl.Series) -> pl.Series:
    """Floats as Int64 if all are whole, and otherwise as they are."""
    whole = numbers.cast(pl.Int64, strict=False)
    return whole if whole.eq_missing(numbers).all() else numbers


def without_unit(texts: pl.Series) -> pl.Series:
    """`texts` without their currency sign or unit, if they have only one.

    >>> without_unit(pl.Series(["2 kg", "3 kg"])).to_list(), without_unit(pl.Series(["2 kg", "3 g"])).to_list()
    (['2', '3'], ['2 kg', '3 g'])
    """
    units = texts.str.extract(_UNIT, 0).str.strip_chars().drop_nulls()
    return texts.str.replace(_UNIT, "") if units.n_unique() == 1 else texts


def to_flags(texts: pl.Series) -> pl.Series:
    """Trimmed `texts` as Booleans, with a null for each that is neither yes nor no."""
    meanings = dict.fromkeys(YES, True) | dict.fromkeys(NO, False)
    words = texts.str.normalize("NFKC").str.to_lowercase()
    return words.replace_strict(meanings, default=None, return_dtype=pl.Boolean)


def to_times(texts: pl.Series) -> list[pl.Series]:
    """Each way to read all of `texts` as dates: none, one, or two if day and month could be either way round."""
    first = texts.drop_nulls().first()
    if not isinstance(first, str):
        return []
    if not (match := re.match(_DATE, first)):
        named = [texts.str.to_datetime(form, strict=False) for form in _NAMED_MONTHS]
        return [times for times in named if times.null_count() == texts.null_count()][:1]
    clock = "${4}:${5}:${6}${7}"
    orders = ["${1}-${2}-${3}"] if len(match[1]) == 4 else ["${3}-${2}-${1}", "${3}-${1}-${2}"]
    readings = [
        texts.str.replace(_DATE, f"{order} {clock}")
        .str.replace(r" ::$", " 0:00:")
        .str.replace(r":$", ":00")
        .str.replace(r"^(\d\d-)", "20${1}")
        .str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False)
        for order in orders
    ]
    return [times for times in readings if times.null_count() == texts.null_count()]


def number_text(number: float) -> str:
    """The shortest text that reads back as `number`.

    >>> number_text(30.0), number_text(0.25), number_text(-0.0), number_text(float("-inf"))
    ('30', '0.25', '0', '-inf')
    """
    return repr(float(number) + 0.0).removesuffix(".0")


def as_frequencies(values: pl.Series, what: str) -> pl.Series:
    """`values` as Int64, if each is a whole number and none is negative."""
    numbers = values
    if values.dtype == pl.String:
        # A frequency has no decimals, so a mark before three digits separates thousands.
        grouped = values.str.strip_chars().str.replace_all(r"[,. '’](\d{3})\b", "${1}")
        numbers = to_numbers(grouped.zip_with(values.str.contains(r"^\s*[1-9]"), values.str.strip_chars()), ",")
    if not numbers.dtype.is_numeric():
        numbers = pl.Series(dtype=pl.Int64).clear(len(values))
    whole = numbers.cast(pl.Int64, strict=False)
    is_bad = whole.is_null() | (whole < 0) | (whole != numbers)
    if is_bad.any():
        row = int(is_bad.arg_true()[0])
        raise RowError(
            "A frequency is how many times a whole transaction occurred, a whole number from 0 up, "
            f"but {what} has {values[row]!r} in row",
            row + 1,
            "of the data.",
        )
    return whole.alias(values.name)

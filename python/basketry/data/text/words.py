"""The words that mean a missing value, yes, no or a total."""

import re
from collections.abc import Collection, Iterable

import polars as pl

MISSING = (
    *("NA", "?", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "\\N"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
)
YES = ("true", "t", "yes", "y", "x", "✓", "✔", "wahr", "ja", "vrai", "oui", "verdadero", "sí", "si", "sim")
NO = ("false", "f", "no", "n", "-", "falsch", "nein", "faux", "non", "falso", "não")
TOTAL = r"(?i:(?:grand |sub-?)?totals?|sum|summe|gesamt|gesamtergebnis|合计|总计):?"
"""What a row or a column of totals is called."""


def without_missing(texts: pl.Series, missing: Collection[str] = MISSING) -> pl.Series:
    """Replace the missing-value markers in trimmed `texts` with nulls."""
    return texts.set(texts.is_in(["", *missing]).fill_null(False), None)


def usual_missing(values: Iterable[str]) -> list[str]:
    """The missing-value markers for a column with these values. Among codes such as DE and FR, NA is a code too.

    >>> "NA" in usual_missing(["DE", "NA", "FR"]), "NA" in usual_missing(["cat", "NA"])
    (False, True)
    """
    others = set(values).difference(MISSING)
    are_codes = all(re.fullmatch(r"[A-Z]{2,5}", value) for value in others)
    are_flags = all(value.lower() in (*YES, *NO) for value in others)
    is_alike = are_codes and not are_flags and any(len(value) == 2 for value in others)
    return [word for word in MISSING if not (is_alike and word == "NA")]


def to_flags(texts: pl.Series) -> pl.Series:
    """Trimmed `texts` as Booleans, with a null for each that is neither yes nor no."""
    meanings = dict.fromkeys(YES, True) | dict.fromkeys(NO, False)
    words = texts.str.normalize("NFKC").str.to_lowercase()
    return words.replace_strict(meanings, default=None, return_dtype=pl.Boolean)

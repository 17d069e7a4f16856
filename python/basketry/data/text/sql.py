"""From the SQL text of a condition or a value to a formula."""

import re
from collections.abc import Sequence

import polars as pl

from basketry.data.frames import polars_errors
from basketry.data.text.columns import find_column, folded
from basketry.data.text.conditions import Formula
from basketry.errors import InputError
from basketry.hints import Arguments

Predicate = pl.Expr | str

_QUOTED = re.compile(r"""('[^']*'|"[^"]*")""")
# Polars opens the files and URLs of a subquery while it parses, so one must be refused before that.
_SUBQUERY = re.compile(r"\(\s*select\b|\bselect\b.*\bfrom\b|\bfrom\b.*read_", re.IGNORECASE | re.DOTALL)
# After one of these, SQL may not agree with `_QUOTED` on what is inside quotes.
_OTHER_QUOTING = re.compile(r"""/\*|--|//|[$`#\[\\]|\w&?['"]""")
_BARE_DATE = re.compile(r"(?<![\w.])(?:\d{4}([-/])\d\d?\1\d\d?|\d\d?([-/])\d\d?\2\d{4}|\d{4}-0\d)(?![\w.])")
# Polars would move such a time to UTC, and then forget that it had a zone.
_ZONED_TIMESTAMP = re.compile(r"(?i)\bTIMESTAMP\s+(?='[^']*:\d\d[\d.]* ?(?:Z|[+-][\d:]+)')")


def as_formula(given: Predicate, argument: str) -> Formula:
    """The formula of a Polars expression or of SQL text."""
    return Formula(argument, as_expression(given, argument), is_sql=isinstance(given, str))


def value_formula(value: Predicate, present: Sequence[str]) -> Formula:
    """The argument `value`: the column of exactly that name, or else SQL, or else a column spelt otherwise."""
    if isinstance(value, str) and value in present:
        return Formula("value", pl.col(value))
    try:
        formula = as_formula(value, "value")
        formula.columns(present)
    except InputError:
        if not isinstance(value, str):
            raise
        if folded(value) in map(folded, present):
            return Formula("value", pl.col(find_column(value, present)))
        spaced = sorted((name for name in present if " " in name), key=len, reverse=True)
        pattern = rf'(?i)(?<!["\w])(?:{"|".join(map(re.escape, spaced))})(?!["\w])'
        if spaced and (mended := re.sub(pattern, lambda name: quoted(name[0]), value)) != value:
            raise InputError(
                "In an expression, a column whose name has spaces goes in double quotes. Pass {}.",
                Arguments(value=mended),
            ) from None
        raise
    return formula


def quoted(name: str) -> str:
    """The name of a column as SQL spells it."""
    return name if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) else '"{}"'.format(name.replace('"', '""'))


def as_expression(given: Predicate, argument: str) -> pl.Expr:
    """Return a Polars expression unchanged, or parse one from SQL text."""
    if isinstance(given, pl.Expr):
        return given
    if not isinstance(given, str):
        raise InputError(f'{argument} takes a Polars expression or SQL text such as "age > 30"; got {given!r}.')
    unquoted = _QUOTED.sub("''", given)
    is_plain = not _OTHER_QUOTING.search(unquoted) and "\\" not in given
    if _SUBQUERY.search(unquoted if is_plain else given):
        raise InputError(f"{argument} may use only the row's own columns, not a subquery (SELECT … FROM).")
    if date := _BARE_DATE.search(unquoted):
        raise InputError(
            f"In {argument}, {date[0]} is arithmetic, not a date. Write a date in quotes, as in "
            f"'{date[0] if date[1] == '-' else '2024-01-31'}'."
        )
    with polars_errors(f"{argument} is not SQL such as \"country = 'France' AND quantity > 0\""):
        expression = pl.sql_expr(_ZONED_TIMESTAMP.sub("", given))
    if _ends_in_alias(expression, given):
        raise InputError(
            f"{argument} has a stray word at its end: {given!r}. Put a string in single quotes, and the name of a "
            "column that has spaces in double quotes."
        )
    return expression


def _ends_in_alias(expression: pl.Expr, text: str) -> bool:
    """Whether SQL parsed the last word as an alias, as it does in `item = green tea`."""
    is_alias = expression.meta.serialize(format="json").startswith('{"Alias"')
    return is_alias and text.rstrip(" \"'").endswith(expression.meta.output_name())

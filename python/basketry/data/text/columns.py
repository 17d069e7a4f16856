"""Column names: finding one however it is spelt."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from basketry.errors import InputError, did_you_mean, some_of

MAX_COLUMNS = 100_000
"""The most columns that a file or a frame may have. A basket may have any number of items."""


def as_names(names: str | Sequence[str] | None, argument: str) -> list[str]:
    """Normalise None, one column name or several to a list without duplicates."""
    if names is None:
        return []
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str | bytes) else [names]
    if not all(isinstance(name, str) for name in listed):
        raise InputError(f"{argument} takes the names of columns; got {names!r}.")
    return list(dict.fromkeys(map(str, listed)))


def as_name(name: str | None, argument: str) -> str | None:
    """Return `name`, or raise unless it is a string or None."""
    if name is not None and not isinstance(name, str):
        raise InputError(f"{argument} takes the name of one column; got {name!r}.")
    return name


def check_width(columns: int) -> None:
    """Raise `InputError` if there are more than `MAX_COLUMNS`."""
    if columns > MAX_COLUMNS:
        raise InputError(
            f"There are {columns:,} columns, and at most {MAX_COLUMNS:,} are allowed. Write the data with a row per "
            "line item, or pass a sparse matrix to from_onehot."
        )


def folded(name: str) -> str:
    """Normalise a name by removing case and spacing.

    >>> folded(" Invoice No"), folded("invoice_no")
    ('invoiceno', 'invoiceno')
    """
    return re.sub(r"[\s_\ufeff-]", "", unicodedata.normalize("NFKC", name).casefold())


def find_column(name: str, present: Sequence[str]) -> str:
    """The column called `name`, or else the only one that differs from it just in case or spacing."""
    if name in present:
        return name
    alike = [column for column in present if folded(column) == folded(name)]
    if len(alike) > 1:
        raise InputError(f"The column {name!r} could be any of {some_of(alike)}. Spell it exactly.")
    if not alike:
        raise InputError(
            f"There is no column {name!r}.{did_you_mean(name, present)} The columns are {some_of(present, 40)}."
        )
    return alike[0]

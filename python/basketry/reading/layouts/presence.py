"""Which cells of one-hot columns mean that an item is present."""

from collections.abc import Iterable

import polars as pl

from basketry.data.text.dtypes import is_text
from basketry.data.text.numbers import number_text, to_either_numbers
from basketry.data.text.spelling import tidy, tidy_column
from basketry.data.text.words import MISSING, YES, to_flags
from basketry.errors import InputError, some_of
from basketry.hints import Argument, Arguments

Present = str | int | Iterable[str | int] | None

# Surveys code yes and no as 1 and 2, and "unknown" or "refused" as one of the others.
_SURVEY_CODES = {1, 2, 7, 8, 9, 77, 88, 97, 98, 99}
_KEPT_NUMBERS = len(_SURVEY_CODES) + 2


class Presence:
    """Reads the one-hot columns of one frame, and remembers enough of them to tell if they made sense."""

    def __init__(self, present: Present = None) -> None:
        """With `present`, those marks mean yes and all others no. Without it, the usual words and quantities apply."""
        self._marks = None if present is None else set(map(_mark, as_marks(present)))
        self._meanings: dict[str, bool | None] = {}
        self._numbers: set[float] = set()
        self._cells = self._held = 0
        self._has_negatives = False

    def of(self, column: pl.Series) -> pl.Series:
        """Return whether each cell means yes."""
        is_plain = self._marks is None or (column.dtype == pl.Boolean and "1" in self._marks)
        if column.dtype == pl.Null or (column.dtype == pl.Boolean and is_plain):
            is_there = column.cast(pl.Boolean)
        elif column.dtype.is_numeric() and is_plain:
            numbers = column.fill_nan(None) if column.dtype.is_float() else column
            self._see_numbers(numbers)
            is_there = numbers > 0
        elif is_text(column.dtype) or column.dtype.is_numeric() or column.dtype == pl.Boolean:
            is_there = self._of_texts(column.cast(pl.String))
        else:
            raise _not_onehot(column.name, f"is {column.dtype}")
        self._cells += len(column)
        self._held += int(is_there.sum())
        return is_there.fill_null(False)

    def of_flag(self, column: pl.Series) -> pl.Series:
        """Like `of`, but blanks are null (unknown) if the column has an explicit value for no."""
        is_there, texts = self.of(column), tidy_column(column.cast(pl.String))
        is_blank = texts.is_in(MISSING).fill_null(True) & ~is_there
        return is_there.set(is_blank, None) if (~is_there & ~is_blank).any() else is_there

    def _of_texts(self, cells: pl.Series) -> pl.Series:
        distinct = cells.unique(maintain_order=True).drop_nulls().to_list()
        if new := [text for text in distinct if text not in self._meanings]:
            self._meanings.update(zip(new, self._meanings_of(new), strict=True))
        for text in (text for text in distinct if self._meanings[text] is None):
            yes = next((one for one in distinct if tidy(one).lower() in YES), text)
            raise _not_onehot(cells.name, f"contains {text[:60]!r}", tidy(yes)[:60])
        return cells.is_in(list(filter(self._meanings.get, distinct)))

    def _meanings_of(self, cells: list[str]) -> Iterable[bool | None]:
        """Whether each string means yes or no; None if it means neither."""
        if self._marks is not None:
            return [_mark(cell) in self._marks for cell in cells]
        texts = tidy_column(pl.Series(cells))
        numbers = to_either_numbers(texts)
        self._see_numbers(numbers)
        return to_flags(texts).fill_null(numbers > 0).set(texts.is_null() | texts.is_in(MISSING), False)

    def _see_numbers(self, numbers: pl.Series) -> None:
        self._has_negatives |= not self._held and bool((numbers < 0).any())
        # A zero, or many different numbers, already shows that they are quantities.
        if 0 not in self._numbers and len(self._numbers) < _KEPT_NUMBERS:
            self._numbers.update(numbers.drop_nulls().unique().head(_KEPT_NUMBERS))

    def skip(self, zeros: int) -> None:
        """Count the cells that a sparse column leaves out."""
        self._cells += zeros

    def check(self) -> None:
        """Raise `InputError` if the columns as a whole seem to encode yes differently than assumed."""
        if self._marks is not None and self._meanings and not self._held:
            cells = some_of(cell for cell in self._meanings if cell.strip())
            raise InputError(
                "No cell matches {}, given in {}. The cells are {}.",
                some_of(sorted(self._marks)),
                Argument("present"),
                cells,
            )
        if self._has_negatives and not self._held:
            raise InputError(
                "No cell marks an item as present, but some are negative, which counts as a return. If -1 means "
                "yes, as in Microsoft Access, pass {}.",
                Arguments(present=-1),
            )
        are_codes = {1, 2} <= self._numbers <= _SURVEY_CODES
        if are_codes and 4 * self._held > 3 * self._cells:
            raise InputError(
                "The cells contain 1 and 2 but no 0, so they seem to be codes for yes and no, and not quantities. Pass "
                "{} or {}, whichever means yes; if both do, pass {}.",
                Arguments(present=1),
                Arguments(present=2),
                Arguments(present=[1, 2]),
            )


def as_marks(present: Present) -> list[str]:
    """The argument `present` as a list of strings."""
    marks = list(present) if isinstance(present, Iterable) and not isinstance(present, str) else [present]
    if not marks or not all(isinstance(mark, str | int | float) and str(mark).strip() for mark in marks):
        raise InputError(f"present takes the words or numbers that mean yes, such as 'sim' or 1; got {present!r}.")
    return list(map(str, marks))


def _mark(cell: str) -> str:
    """A cell without its case and padding; 1.0 and 1 are the same."""
    text = tidy(cell).casefold()
    try:
        return number_text(float(text))
    except ValueError:
        return text


def _not_onehot(name: str, problem: str, yes: str | None = None) -> InputError:
    return InputError(
        "A one-hot column must contain true or false, yes or no, or quantities, but {!r} {}. If the data has its own "
        "word for yes, name it, as in {}. If the column is not an item, name it in {} or {}, or leave it out. If "
        "its values are the items, read the data as a table.",
        name,
        problem,
        Argument("present") if yes is None else Arguments(present=yes),
        Argument("transaction"),
        Argument("attributes"),
    )

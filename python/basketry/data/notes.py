"""Notes and errors about rows. They keep their numbers, because data may be read in pieces."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Self

from basketry.errors import InputError, warn


def rows_text(number: int) -> str:
    """A number of rows, in words."""
    return f"{number:,} {'row' if number == 1 else 'rows'}"


class Tally(str):
    """A note on a number of rows, which stands for the first `{rows}` of its template.

    >>> Tally("Skipped {rows} of totals.", 1)
    'Skipped 1 row of totals.'
    """

    template: str
    rows: int

    def __new__(cls, template: str, rows: int) -> Self:
        """The text of the note."""
        note = super().__new__(cls, template.replace("{rows}", rows_text(rows), 1))
        note.template, note.rows = template, rows
        return note

    def __reduce__(self) -> tuple[type[Self], tuple[str, int]]:
        return type(self), (self.template, self.rows)


class Loss(Tally):
    """A tally of what the caller must hear of, and so also a warning once all the pieces are added up."""


def warn_of_losses(notes: Iterable[str]) -> None:
    """Warn of each of these notes that is a `Loss`."""
    for note in notes:
        if isinstance(note, Loss):
            warn(note)


def summed(notes: Iterable[str]) -> list[str]:
    """Each note once, in order. Tallies with one template are added up, and left out if they come to nothing.

    >>> summed([Tally("Skipped {rows}.", 1), "Split at ','.", Tally("Skipped {rows}.", 2), "Split at ','."])
    ['Skipped 3 rows.', "Split at ','."]
    """
    by_template: dict[str, str] = {}
    for note in notes:
        if not isinstance(note, Tally):
            by_template[note] = note
        elif note.rows:
            earlier = getattr(by_template.get(note.template), "rows", 0)
            by_template[note.template] = type(note)(note.template, earlier + note.rows)
    return list(by_template.values())


class RowError(InputError):
    """A fault in one row or line, whose number stands between two texts."""

    def __init__(self, before: str, number: int, after: str) -> None:
        super().__init__("{} {:,} {}", before, number, after)
        self.before, self.number, self.after = before, number, after

    def __reduce__(self) -> tuple[type[Self], tuple[str, int, str]]:
        return type(self), (self.before, self.number, self.after)


@contextmanager
def counting_from(skipped: int) -> Iterator[None]:
    """Add `skipped` to the number of any `RowError`, for a piece of the data that comes after so many rows."""
    try:
        yield
    except RowError as error:
        raise RowError(error.before, error.number + skipped, error.after) from error

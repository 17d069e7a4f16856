"""Notes and errors about rows. They keep their row counts and numbers, because data may be read in chunks."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Self

from basketry.errors import InputError, warn


def rows_text(number: int) -> str:
    """A number of rows, in words."""
    return f"{number:,} {'row' if number == 1 else 'rows'}"


class Tally(str):
    """A note about a number of rows. The number replaces the first `{rows}` in its template.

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


class Caution(str):
    """A note that the caller must know about. It is also issued as a warning, once all the chunks are read."""


class Loss(Tally, Caution):
    """A tally that the caller must know about."""


def warn_of_losses(notes: Iterable[str]) -> None:
    """Warn of each of these notes that is a `Caution`."""
    for note in notes:
        if isinstance(note, Caution):
            warn(note)


def summed(notes: Iterable[str]) -> list[str]:
    """Deduplicate notes, in order. Tallies with the same template are summed, and dropped if they total zero.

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
    """An error in one row or line. Its message is `before`, the row number, and `after`."""

    def __init__(self, before: str, number: int, after: str) -> None:
        super().__init__("{} {:,} {}", before, number, after)
        self.before, self.number, self.after = before, number, after

    def __reduce__(self) -> tuple[type[Self], tuple[str, int, str]]:
        return type(self), (self.before, self.number, self.after)


@contextmanager
def counting_from(skipped: int) -> Iterator[None]:
    """Add `skipped` to the row number of any `RowError`, for a chunk that starts after that many rows."""
    try:
        yield
    except RowError as error:
        raise RowError(error.before, error.number + skipped, error.after) from error

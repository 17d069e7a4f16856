"""Notes and errors about rows. They keep their numbers, because data may be read in pieces."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Self

from basketry.errors import InputError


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

    def __neg__(self) -> "Tally":
        return Tally(self.template, -self.rows)


def summed(notes: Iterable[str]) -> list[str]:
    """Each note once, in order. Tallies with one template are added up, and left out if they come to nothing.

    >>> summed([Tally("Skipped {rows}.", 1), "Split at ','.", Tally("Skipped {rows}.", 2), "Split at ','."])
    ['Skipped 3 rows.', "Split at ','."]
    """
    rows: dict[str, int | None] = {}
    for note in notes:
        if isinstance(note, Tally):
            rows[note.template] = (rows.get(note.template) or 0) + note.rows
        else:
            rows[note] = None
    return [text if count is None else Tally(text, count) for text, count in rows.items() if count is None or count > 0]


class RowError(InputError):
    """A fault in one row or line, whose number stands between two texts."""

    def __init__(self, before: str, number: int, after: str) -> None:
        super().__init__(f"{before} {number:,} {after}")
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

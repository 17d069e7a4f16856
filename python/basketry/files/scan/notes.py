"""Notes and errors about pieces of the data, made into those about the whole."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from basketry.data.lines import rows_text
from basketry.errors import InputError

_COUNTED = re.compile(r"([^'\"]*?)([\d,]+) rows?\b(.*)")


class Notes:
    """Each note once, in order. Those that differ only in a number of rows are added up."""

    def __init__(self) -> None:
        self._rows: dict[tuple[str, str | None], int] = {}

    def add(self, notes: Iterable[str], times: int = 1) -> None:
        """Take some notes; or, with `times=-1`, take back their rows."""
        for note in notes:
            match = _COUNTED.fullmatch(note)
            key = (match[1], match[3].replace(" in it.", " in them.")) if match else (note, None)
            self._rows[key] = self._rows.get(key, 0) + (times * int(match[2].replace(",", "")) if match else 0)

    def __iter__(self) -> Iterator[str]:
        for (start, end), rows in self._rows.items():
            if end is None:
                yield start
            elif rows > 0:
                yield start + rows_text(rows) + (end.replace(" in them.", " in it.") if rows == 1 else end)


@contextmanager
def counting_from(skipped: int) -> Iterator[None]:
    """Add `skipped` to the number of the row or the line that an `InputError` names."""
    try:
        yield
    except InputError as error:
        moved = re.sub(
            r"((?:: |, |in |before )(?:row|line) )(\d{1,3}(?:,\d{3})*)(?= )",
            lambda match: f"{match[1]}{int(match[2].replace(',', '')) + skipped:,}",
            str(error),
            count=1,
        )
        error.args = (moved,)
        raise

"""The work on the text of a file that needs no other rows: trimming it, finding missing ids, and interning it."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, field

import polars as pl

from basketry.control import Control
from basketry.control.threads import in_threads
from basketry.data.text.interning import Interner, numbered
from basketry.data.text.spelling import tidy_column
from basketry.data.text.words import MISSING, without_missing
from basketry.reading.plan import ReadPlan

NO_IDS = (*MISSING, "None", "none", "Null", "NaT")
_PIECE_ROWS = 1 << 19
# In a shorter file, interning costs more than it saves.
_FEW_ROWS = 20_000


@dataclass
class Cleaner:
    """Cleans the chunks of one file. With an `interner`, the columns that repeat in the first chunk are interned.

    Attributes:
        is_raw: Whether the chunks come from text. Otherwise the file is held whole, so that interning saves only work.
    """

    plan: ReadPlan
    interner: Interner | None
    control: Control
    is_raw: bool
    _repeats: dict[str, bool] = field(default_factory=dict)

    def cleaned(self, chunks: Iterator[pl.DataFrame]) -> Generator[pl.DataFrame]:
        """The same rows, in at least as many chunks."""
        if self.interner is None:
            yield from map(self._frame, chunks)
            return
        pieces = (chunk[at : at + _PIECE_ROWS] for chunk in chunks for at in range(0, chunk.height or 1, _PIECE_ROWS))
        if not self.is_raw:
            # Ids and items are only numbered, and that once.
            named = (self.plan.item, *(self.plan.roles.transaction or ()))
            self._repeats = {self.plan.columns.get(str(name), ""): False for name in named}
        yield self._frame(next(pieces))
        yield from in_threads(self._frame, pieces, self.control.threads)

    def _frame(self, frame: pl.DataFrame) -> pl.DataFrame:
        names = frame.columns if self.interner else self.plan.cleanups.trimmed
        columns = [self._column(frame[name]) for name in names if frame[name].dtype == pl.String]
        return frame.with_columns(columns) if columns else frame

    def _column(self, cells: pl.Series) -> pl.Series:
        if len(cells) < _FEW_ROWS:
            self._repeats.setdefault(cells.name, False)
        if not self._repeats.get(cells.name, True):
            return self._texts(cells)
        numbers, texts = numbered(cells, self.control.for_worker())
        is_repeating = self._repeats.setdefault(cells.name, 2 * len(texts) <= len(cells))
        texts = self._texts(texts)
        return (self.interner.interned(texts) if self.interner and is_repeating else texts).gather(numbers)

    def _texts(self, texts: pl.Series) -> pl.Series:
        cleanups = self.plan.cleanups
        texts = tidy_column(texts) if texts.name in cleanups.trimmed else texts
        return without_missing(texts, NO_IDS) if texts.name in cleanups.missing_ids else texts

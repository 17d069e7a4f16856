"""Which lines make up each transaction.

The lines of a transaction are mostly together, and agree in its id, its customer and so on. Such a *run* of lines is
judged by its first line alone, which on real orders leaves a tenth of the work.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data.frames import comparable, take
from basketry.data.notes import Tally
from basketry.data.text.dtypes import is_scalar
from basketry.data.text.interning import plain
from basketry.errors import InputError

# Chunks with fewer lines are quicker to copy than to visit.
_LONG_CHUNK = 1 << 15


@dataclass(frozen=True)
class Grouping:
    """Which transaction each line belongs to. Transactions are numbered by first appearance."""

    row_of: pl.Series
    """Null for a line that belongs to none."""
    keys: pl.DataFrame
    _starts_run: pl.Series | None
    """None if each line is taken as a run."""
    _row_of_run: pl.Series
    _first_runs: pl.Series

    @classmethod
    def by(
        cls,
        keys: pl.DataFrame,
        control: Control,
        alone: pl.Series | None = None,
        carried: Sequence[pl.Series] | None = None,
    ) -> "Grouping":
        """Group lines by all of `keys`. A line with a null key is dropped, or is its own transaction where `alone`.

        `carried` has all the columns that the grouping will be asked about, if they are known.
        """
        starts = None if carried is None else _run_starts([*keys, *carried], alone, control)
        keys = pl.DataFrame([_of_runs(key, starts) for key in keys])
        rows, firsts = _core.number_rows([comparable(key) for key in keys], control)
        if alone is not None and len(runs := (_of_runs(alone, starts) & rows.is_null()).arg_true()):
            own_rows = pl.int_range(len(firsts), len(firsts) + len(runs), dtype=pl.UInt32, eager=True)
            rows, firsts = _core.number_rows([rows.scatter(runs, own_rows)], control)
        keys = pl.DataFrame([plain(key) for key in (keys if len(firsts) == keys.height else take(keys, firsts))])
        is_run_each = len(firsts) == len(rows)
        row_of = _core.run_numbers(starts) if starts is not None and is_run_each else _of_lines(rows, starts)
        return cls(row_of, keys, starts, rows, firsts)

    @property
    def ids(self) -> pl.Series:
        """The id of each transaction; a struct, if the key has several columns."""
        return self.keys.to_series() if self.keys.width == 1 else self.keys.to_struct("transaction")

    def per_transaction(self, column: pl.Series, role: str) -> pl.Series:
        """The value of `column` for each transaction, in which it must not vary. Some lines may leave it blank."""
        column, rows = _of_runs(column, self._starts_run), self._row_of_run
        values = column.gather(self._first_runs)
        is_judged = rows.is_not_null()
        if column.has_nulls():
            is_judged &= column.is_not_null()
            values = column.gather(self._first_among(is_judged.arg_true()))
        varies = values.gather(rows).ne_missing(column) & is_judged
        if varies.any():
            run = int(varies.arg_true()[0])
            row = rows[run]
            advice = (
                "A frequency counts whole transactions; it is not a quantity bought. " if role == "frequency" else ""
            )
            raise InputError(
                f"The {role} {column.name!r} varies within transaction {self.ids[row]!r}: it is both {values[row]!r} "
                f"and {column[run]!r}. {advice}Leave it out, or add it to `transaction` if it distinguishes "
                "transactions."
            )
        return values

    def earliest(self, columns: Sequence[pl.Series]) -> tuple[list[pl.Series], Tally]:
        """The columns at each transaction's earliest time, the first of them. A checkout takes time, which is noted."""
        columns = [_of_runs(column, self._starts_run) for column in columns]
        times, rows, firsts, later = columns[0], self._row_of_run, self._first_runs, 0
        if times.gather(firsts).gather(rows).ne_missing(times).any():
            runs = (rows.is_not_null() & times.is_not_null()).arg_true()
            firsts = self._first_among(runs.gather(times.gather(runs).arg_sort()))
            later = int(_of_lines(times.gather(firsts).gather(rows) != times, self._starts_run).sum())
        note = Tally(f"Used the earliest {times.name!r} of each transaction; it is later in {{rows}}.", later)
        return [column.gather(firsts) for column in columns], note

    def _first_among(self, runs: pl.Series) -> pl.Series:
        """For each transaction, the first of these runs that belongs to it, or null."""
        rows = self._row_of_run.gather(runs)
        # Polars' own arg_unique needs its threads, which a forked child lacks.
        firsts = _core.number_rows([rows], Control(threads=1))[1]
        none = pl.Series([None], dtype=pl.UInt32).new_from_index(0, len(self._first_runs))
        return none.scatter(rows.gather(firsts), runs.gather(firsts))


def _run_starts(columns: Sequence[pl.Series], alone: pl.Series | None, control: Control) -> pl.Series | None:
    """Whether each line starts a run, as one that is `alone` does. None if runs would save little work."""
    if len(columns) < 2 or columns[0].is_empty() or not all(is_scalar(column.dtype) for column in columns):
        return None
    starts = alone
    for column in columns:
        control.check()
        changes = _changes(column.to_physical())
        starts = changes if starts is None else starts | changes
        if 2 * starts.sum() > len(starts):
            return None
    return starts


def _changes(cells: pl.Series) -> pl.Series:
    """Whether each cell is the first, or differs from the one before."""
    # To compare the whole column with itself would first copy it into one chunk.
    chunks = cells.get_chunks() if len(cells) > _LONG_CHUNK * cells.n_chunks() else [cells.rechunk()]
    changes, last = [], None
    for chunk in filter(len, chunks):
        changes.append(pl.Series([True]) if last is None else chunk[:1].ne_missing(last))
        changes.append(chunk[1:].ne_missing(chunk[:-1]))
        last = chunk[-1:]
    return pl.concat(changes).rechunk()


def _of_runs(column: pl.Series, starts: pl.Series | None) -> pl.Series:
    """The first cell of each run."""
    return column if starts is None else column.filter(starts).rechunk()


def _of_lines(of_runs: pl.Series, starts: pl.Series | None) -> pl.Series:
    """The cell of each line's run."""
    return of_runs if starts is None else of_runs.gather(_core.run_numbers(starts))

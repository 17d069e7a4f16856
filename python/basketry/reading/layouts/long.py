"""Grouping the lines of a frame into transactions. Every layout but the table ends here."""

from dataclasses import dataclass, replace

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data import line_values
from basketry.data.encoded import WRITTEN_TIME, Encoded, ranked
from basketry.data.frames import comparable, take
from basketry.data.labels import as_label_lists, as_labels
from basketry.data.notes import Caution, Loss, Tally, summed
from basketry.data.text.numbers import as_frequencies
from basketry.data.text.spelling import tidy_column
from basketry.errors import InputError
from basketry.hints import Message, Name
from basketry.reading.layouts.roles import Roles

_TELLING_LINES = 100_000


@dataclass(frozen=True)
class Grouping:
    """Which transaction each line belongs to. Transactions are numbered by first appearance."""

    row_of: pl.Series
    """Null for a line that belongs to none."""
    first_lines: pl.Series
    keys: pl.DataFrame

    @classmethod
    def by(cls, keys: pl.DataFrame, control: Control, alone: pl.Series | None = None) -> "Grouping":
        """Group lines by all of `keys`. A line with a null key is dropped, or is its own transaction where `alone`."""
        row_of, first_lines = _core.number_rows([comparable(key) for key in keys], control)
        if alone is not None and len(lines := (alone & row_of.is_null()).arg_true()):
            own_rows = pl.int_range(len(first_lines), len(first_lines) + len(lines), dtype=pl.UInt32, eager=True)
            row_of, first_lines = _core.number_rows([row_of.scatter(lines, own_rows)], control)
        return cls(row_of, first_lines, take(keys, first_lines))

    @property
    def ids(self) -> pl.Series:
        """The id of each transaction; a struct, if the key has several columns."""
        return self.keys.to_series() if self.keys.width == 1 else self.keys.to_struct("transaction")

    def per_transaction(self, column: pl.Series, role: str) -> pl.Series:
        """The value of `column` for each transaction, in which it must not vary. Some lines may leave it blank."""
        values = column.gather(self.first_lines)
        is_judged = self.row_of.is_not_null()
        if column.has_nulls():
            is_judged &= column.is_not_null()
            values = column.gather(self._first_among(is_judged.arg_true()))
        varies = values.gather(self.row_of).ne_missing(column) & is_judged
        if varies.any():
            line = int(varies.arg_true()[0])
            row = self.row_of[line]
            advice = (
                "A frequency counts whole transactions; it is not a quantity bought. " if role == "frequency" else ""
            )
            raise InputError(
                f"The {role} {column.name!r} varies within transaction {self.ids[row]!r}: it is both {values[row]!r} "
                f"and {column[line]!r}. {advice}Leave it out, or add it to `transaction` if it distinguishes "
                "transactions."
            )
        return values

    def earliest(self, times: pl.Series) -> tuple[pl.Series, Tally]:
        """Return the line with each transaction's earliest time, and a note on later lines: a checkout takes time."""
        firsts, later = self.first_lines, 0
        if times.gather(firsts).gather(self.row_of).ne_missing(times).any():
            lines = (self.row_of.is_not_null() & times.is_not_null()).arg_true()
            firsts = self._first_among(lines.gather(times.gather(lines).arg_sort()))
            later = int((times.gather(firsts).gather(self.row_of) != times).sum())
        return firsts, Tally(f"Used the earliest {times.name!r} of each transaction; it is later in {{rows}}.", later)

    def _first_among(self, lines: pl.Series) -> pl.Series:
        """For each transaction, the first of these lines that belongs to it, or null."""
        rows = self.row_of.gather(lines)
        # Polars' own arg_unique needs its threads, which a forked child lacks.
        firsts = _core.number_rows([rows], Control(threads=1))[1]
        none = pl.Series([None], dtype=pl.UInt32).new_from_index(0, len(self.first_lines))
        return none.scatter(rows.gather(firsts), lines.gather(firsts))


def encode_lines(
    frame: pl.DataFrame, roles: Roles, items: pl.Series, control: Control, *, are_baskets: bool = False
) -> Encoded:
    """Transactions from the lines of `frame`, with an item or a list of them for each in `items`.

    The labels are as they were given, and some may not occur. Values are in the column `line_values.VALUE`, if there
    is one. With `are_baskets` each line is a transaction already, so one that has no id is kept.
    """
    items = as_items(items)
    grouping = _grouping(frame, roles, control, are_baskets=are_baskets)
    frequencies = weights = None
    if roles.frequency:
        frequencies = as_frequencies(frame[roles.frequency], f"column {roles.frequency!r}")
        frequencies = grouping.per_transaction(frequencies, "frequency") if grouping else frequencies
        # The core takes positive frequencies; rows that never occurred are removed below.
        weights = frequencies + (frequencies == 0).cast(pl.Int64)
    values = frame.get_column(line_values.VALUE, default=None)
    if grouping is None and values is None:
        encoded = Encoded(*_core.Data.from_baskets(items, weights, control))
    else:
        encoded = _encode_groups(grouping, items, values, weights, control)
    attributes, notes = _attributes(frame, roles, grouping)
    encoded = replace(encoded.noting(*notes), attributes=attributes, customer=roles.customer, time=roles.time)
    return encoded if frequencies is None else occurring(encoded, frequencies, control)


def as_items(items: pl.Series) -> pl.Series:
    """A column of items, or of lists of them, as strings or integers."""
    what = f"column {items.name!r}" if items.name else "baskets"
    return as_label_lists(items, what) if isinstance(items.dtype, pl.List | pl.Array) else as_labels(items, what)


def occurring(encoded: Encoded, frequencies: pl.Series, control: Control) -> Encoded:
    """Without the rows whose frequency is 0."""
    if frequencies.min() != 0:
        return encoded
    rows = (frequencies > 0).arg_true()
    note = Tally("Left out {rows} of frequency 0.", len(frequencies) - len(rows))
    return encoded.keeping_rows(rows, control).noting(note)


def _grouping(frame: pl.DataFrame, roles: Roles, control: Control, *, are_baskets: bool) -> Grouping | None:
    if not roles.keys:
        return None
    keys = pl.DataFrame([frame[key] for key in dict.fromkeys(roles.keys)])
    if are_baskets:
        return Grouping.by(keys, control, alone=pl.Series([True]).new_from_index(0, frame.height))
    is_anonymous = comparable(frame[str(roles.customer)]).is_null() if roles.is_event_log else None
    return Grouping.by(keys, control, alone=is_anonymous)


def _attributes(frame: pl.DataFrame, roles: Roles, grouping: Grouping | None) -> tuple[pl.DataFrame, list[str]]:
    """The attributes of each transaction, and notes on them."""
    columns, notes = list[pl.Series](), list[str]()
    for name in roles.attributes:
        column = frame[name]
        if name in (roles.customer, roles.time) and column.dtype.is_float():
            column = column.fill_nan(None)
        if name == roles.time:
            times = [column, *([frame[WRITTEN_TIME]] if WRITTEN_TIME in frame.columns else [])]
            if grouping is not None:
                lines, note = grouping.earliest(column)
                times, notes = [one.gather(lines) for one in times], [note]
            columns += times
        elif grouping is None:
            columns.append(column)
        else:
            columns.append(grouping.per_transaction(column, "customer" if name == roles.customer else "attribute"))
    return pl.DataFrame(columns), summed(notes)


def _encode_groups(
    grouping: Grouping | None, items: pl.Series, values: pl.Series | None, weights: pl.Series | None, control: Control
) -> Encoded:
    row_of = pl.int_range(len(items), dtype=pl.UInt32, eager=True) if grouping is None else grouping.row_of
    rows = len(items) if grouping is None else grouping.keys.height
    notes: list[str] = [Loss("Dropped {rows} with a null transaction id.", row_of.null_count())]
    if isinstance(items.dtype, pl.List):
        notes.append(Tally("Merged {rows} into earlier ones with the same transaction id.", row_of.count() - rows))
        row_of, items, values = _exploded(row_of, items, values)
    elif values is not None and values.dtype.is_nested():
        raise InputError("value gives a list for each line, so each line must also have a list of items.")
    ids = None if grouping is None else grouping.ids
    if values is None:
        return Encoded(*_core.Data.from_lines(row_of, items, rows, weights, control), ids, notes=tuple(summed(notes)))
    values, note = line_values.without_gaps(values, has_item=items.is_not_null() & row_of.is_not_null())
    notes += [note, *_notes_on_totals(row_of, values)]
    ranks, labels = ranked(items, control)
    data, kept = _core.Data.from_lines(row_of, ranks, rows, weights, control)
    if len(kept) < len(labels):
        # Some items are only on lines that belong to no transaction.
        ranks, labels = kept.search_sorted(ranks).set(ranks.is_null() | row_of.is_null(), None), labels.gather(kept)
    encoded = Encoded(data, labels, ids, notes=tuple(summed(notes)))
    return encoded.with_values(line_values.by_row(row_of, ranks, values, data, control))


def _notes_on_totals(row_of: pl.Series, values: pl.Series) -> list[str]:
    """A warning if the values differ between transactions but never within one, as the total of an order does."""
    lines = pl.DataFrame({"row": row_of, "value": values}).head(_TELLING_LINES).drop_nulls()
    sizes = lines.group_by("row").agg(pl.len(), pl.n_unique("value").alias("values"), pl.first("value"))
    several = sizes.filter(pl.col("len") > 1)
    if (several["values"] > 1).any() or several["value"].n_unique() < 2:
        return []
    note = Message(
        "{} is the same on all the lines of a transaction, like an order's total, and so counts once for each line. It "
        "should be what one line is worth, such as its quantity times its price.",
        Name("value"),
    )
    return [Caution(note)]


def _exploded(
    row_of: pl.Series, baskets: pl.Series, values: pl.Series | None
) -> tuple[pl.Series, pl.Series, pl.Series | None]:
    """The row, the item and the value of each line of some lists."""
    lines = pl.DataFrame({"row": row_of, "item": baskets})
    if values is None:
        lines = lines.explode("item", empty_as_null=True)
        return lines["row"], lines["item"], None
    if values.is_empty():
        values = values.cast(pl.List(pl.Float64))
    if not isinstance(values.dtype, pl.List) or values.list.len().ne_missing(baskets.list.len()).any():
        raise InputError("Each row is a whole basket, so value must be a list with a number for each of its items.")
    lines = lines.with_columns(value=values).explode("item", "value", empty_as_null=True)
    return lines["row"], lines["item"], lines["value"]


def trimmed(column: pl.Series) -> pl.Series:
    """Trim a string column. Return any other column unchanged."""
    return tidy_column(column) if column.dtype == pl.String else column

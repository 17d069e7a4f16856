"""Grouping the lines of a frame into transactions. Every layout but the table ends here."""

from dataclasses import replace

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data import line_values
from basketry.data.encoded import WRITTEN_TIME, Encoded, ranked
from basketry.data.frames import comparable
from basketry.data.labels import as_label_lists, as_labels
from basketry.data.notes import Caution, Loss, Tally, summed
from basketry.data.text.interning import is_categorical, plain
from basketry.data.text.numbers import as_frequencies
from basketry.errors import InputError
from basketry.hints import Message, Name
from basketry.reading.layouts.grouping import Grouping
from basketry.reading.layouts.roles import Roles

_TELLING_LINES = 100_000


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
    if grouping is not None:
        is_by_time = roles.is_event_log or roles.keys == [roles.time]
        lacking = "no time" if is_by_time else "a null transaction id"
        dropped = Loss(f"Dropped {{rows}} with {lacking}.", grouping.row_of.null_count())
        encoded = replace(encoded, notes=(*summed([dropped]), *encoded.notes))
    attributes, notes = _attributes(frame, roles, grouping)
    encoded = replace(encoded.noting(*notes), attributes=attributes, customer=roles.customer, time=roles.time)
    return encoded if frequencies is None else occurring(encoded, frequencies, control)


def as_items(items: pl.Series) -> pl.Series:
    """A column of items, or of lists of them, as strings or integers. A Categorical stays one, as it is quicker."""
    if is_categorical(items.dtype):
        return items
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
    carried = [frame[name] for name in (*roles.columns, WRITTEN_TIME) if name in frame and name not in keys]
    return Grouping.by(keys, control, alone=is_anonymous, carried=carried)


def _attributes(frame: pl.DataFrame, roles: Roles, grouping: Grouping | None) -> tuple[pl.DataFrame, list[str]]:
    """The attributes of each transaction, and notes on them."""
    columns, notes = list[pl.Series](), list[str]()
    for name in roles.attributes:
        # A key cannot vary within a transaction, and the grouping has its values already.
        is_key = grouping is not None and name in grouping.keys and WRITTEN_TIME not in frame
        column = grouping.keys[name] if grouping is not None and is_key else frame[name]
        if name in (roles.customer, roles.time) and column.dtype.is_float():
            column = column.fill_nan(None)
        if is_key:
            columns.append(column)
        elif name == roles.time:
            times = [column, *([frame[WRITTEN_TIME]] if WRITTEN_TIME in frame.columns else [])]
            if grouping is not None:
                times, note = grouping.earliest(times)
                notes = [note]
            columns += times
        elif grouping is None:
            columns.append(column)
        else:
            columns.append(grouping.per_transaction(column, "customer" if name == roles.customer else "attribute"))
    return pl.DataFrame(list(map(plain, columns))), summed(notes)


def _encode_groups(
    grouping: Grouping | None, items: pl.Series, values: pl.Series | None, weights: pl.Series | None, control: Control
) -> Encoded:
    row_of = pl.int_range(len(items), dtype=pl.UInt32, eager=True) if grouping is None else grouping.row_of
    rows = len(items) if grouping is None else grouping.keys.height
    notes: list[str] = []
    if isinstance(items.dtype, pl.List):
        notes.append(Tally("Merged {rows} into earlier ones with the same transaction id.", row_of.count() - rows))
        row_of, items, values = _exploded(row_of, items, values)
    elif values is not None and values.dtype.is_nested():
        raise InputError("value gives a list for each line, so each line must also have a list of items.")
    ids = None if grouping is None else grouping.ids
    if values is None and not is_categorical(items.dtype):
        return Encoded(*_core.Data.from_lines(row_of, items, rows, weights, control), ids, notes=tuple(summed(notes)))
    ranks, labels = ranked(items, control)
    data, _ = _core.Data.from_lines(row_of, ranks, rows, weights, control)
    if values is not None:
        values, note = line_values.without_gaps(values, has_item=items.is_not_null() & row_of.is_not_null())
        notes += [note, *_notes_on_totals(row_of, values)]
        values = line_values.by_row(row_of, ranks, values, data, control)
    return Encoded(data, labels, ids, notes=tuple(summed(notes))).with_values(values)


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

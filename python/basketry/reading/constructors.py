"""The constructors of `Transactions`, for data in memory. A frame takes the same path as a file.

The class belongs to `data`, which knows nothing about reading. So its `from_…` methods are defined here, and are
added to it at the end of this module.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Unpack

import polars as pl

from basketry import _core
from basketry.control import Control, Limits, limited
from basketry.data import Baskets, Transactions
from basketry.data.bins import Bins
from basketry.data.catalogue import CatalogueLike
from basketry.data.clock import Span
from basketry.data.encoded import Encoded
from basketry.data.frames import as_frame, column_names
from basketry.data.labels import Item
from basketry.data.notes import warn_of_losses
from basketry.data.text.sql import value_formula
from basketry.data.text.typed import Typing
from basketry.errors import InputError
from basketry.reading.guess.layout import needs_keys
from basketry.reading.layouts import objects
from basketry.reading.layouts.baskets import as_baskets, as_elements, columns_beside
from basketry.reading.layouts.long import encode_lines
from basketry.reading.layouts.onehot import OneHotOptions
from basketry.reading.layouts.presence import Present
from basketry.reading.layouts.roles import Roles
from basketry.reading.options import ReadOptions, with_reading_help
from basketry.reading.pipeline import Pipeline, encode_tidy_onehot, options_in


def from_baskets(
    baskets: Baskets | Iterable[str],
    *,
    frequency: Iterable[int] | None = None,
    customer: Iterable[object] | None = None,
    time: Iterable[object] | None = None,
    session_gap: Span | None = None,
    window: Span | None = None,
    value: Iterable[Iterable[float]] | None = None,
    label: str | None = None,
    hierarchy: str | Sequence[str] = (),
    catalogue: CatalogueLike = None,
    item_separator: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    time_format: str | None = None,
    merge_case: bool | None = None,
    **limits: Unpack[Limits],
) -> Transactions:
    """Create transactions from lists of items. Their ids are their positions.

    Args:
        baskets: The baskets, as an iterable of iterables or a Polars List series.
        frequency: How many times each whole basket occurred.
        customer: The customer of each basket, kept as the attribute `customer`. Each null is a separate customer.
        time: The time of each basket, kept as the attribute `time`. Baskets with the same customer and time are one
            transaction, whose id is that pair.
        value: For each basket, a list of the values of its items.
        item_separator: If given, each basket is one string: a JSON or Python list, or items separated by this.
    """
    entries = {"frequency": frequency, "customer": customer, "time": time, "value": value}
    # Each of those becomes a column of its own name.
    arguments = locals() | {name: None if given is None else name for name, given in entries.items()}
    with Control(**limits) as control:
        options = options_in(arguments | {"basket": "baskets"}, control)
        held: object = baskets
        is_plain = all(one is None for one in (*entries.values(), session_gap, window, item_separator))
        if is_plain:
            held, encoded = objects.encoded(baskets, control)
            if encoded is not None:
                return _finished(encoded, options, control)
        held, labels = objects.with_ids(held, control) if item_separator is None else (held, None)
        lists = as_baskets(held, are_cells=item_separator is not None).alias("baskets")
        if is_plain:
            return _finished(Encoded(*_core.Data.from_baskets(lists, None, control)), options, control, labels)
        pipeline = Pipeline(options, control, is_whole=True)
        encoded = pipeline.encoded(pipeline.joined(pl.DataFrame([lists, *columns_beside(len(lists), **entries)])))
        return pipeline.finished(encoded if labels is None else encoded.with_labels(labels, control, are_sorted=True))


def from_sequences(
    sequences: Iterable[Iterable[Item | Iterable[Item]]],
    *,
    merge_case: bool | None = None,
    **limits: Unpack[Limits],
) -> Transactions:
    """Create transactions from sequences, one transaction per element.

    An element's `customer` is the index of its sequence, from 0, and its `time` is its position in it, from 1.

    Args:
        sequences: The sequences. Each is a list of items, or of lists of items that happened together.

    >>> Transactions.from_sequences([["tea", ["jam", "bun"]], ["tea"]]).attributes.rows()
    [(0, 1), (0, 2), (1, 1)]
    """
    with Control(**limits) as control:
        lists, labels, frame = as_elements(sequences, control)
        encoded = encode_lines(frame, Roles.named([], None, (), "customer", "time"), lists, control)
        return _finished(encoded, ReadOptions(merge_case=merge_case), control, labels)


def from_long(
    frame: object,
    *,
    transaction: str | Sequence[str] | None = None,
    item: str,
    frequency: str | None = None,
    attributes: str | Sequence[str] = (),
    customer: str | None = None,
    time: str | Sequence[str] | None = None,
    session_gap: Span | None = None,
    window: Span | None = None,
    value: str | pl.Expr | None = None,
    label: str | None = None,
    hierarchy: str | Sequence[str] = (),
    catalogue: CatalogueLike = None,
    where: str | pl.Expr | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    time_format: str | None = None,
    merge_case: bool | None = None,
    **limits: Unpack[Limits],
) -> Transactions:
    """Create transactions from a frame with a row per line item, in any order.

    Args:
        frame: A Polars (eager or lazy), pandas or Arrow frame.
        item: The column of items, or of lists of items.
    """
    with Control(**limits) as control:
        options = options_in(locals(), control)
        if options.item is None or not options.roles.keys:
            raise InputError("Cannot group the lines: {}.", needs_keys())
        names = options.named
        if present := column_names(frame):
            formulas = [options.condition, None if value is None else value_formula(value, present)]
            names = [*options.used, *(name for one in formulas if one for name in one.columns(present))]
        return Pipeline(options, control, is_whole=True).transactions(as_frame(frame, names, item))


def from_onehot(
    data: object,
    *,
    transaction: str | Sequence[str] | None = None,
    items: Iterable[Item] | None = None,
    present: Present = None,
    frequency: str | None = None,
    attributes: str | Sequence[str] = (),
    customer: str | None = None,
    time: str | None = None,
    label: str | None = None,
    hierarchy: str | Sequence[str] = (),
    catalogue: CatalogueLike = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    time_format: str | None = None,
    merge_case: bool | None = None,
    **limits: Unpack[Limits],
) -> Transactions:
    """Create transactions from a column per item. True, yes, t and any positive quantity mean present.

    Args:
        data: A frame (sparse pandas too), a NumPy array or a SciPy sparse matrix.
        transaction: The column, or columns, of transaction ids. By default an obvious id column, or pandas' index.
        items: For a frame, the columns that are items; by default all others. For an array, the name of each
            column; by default its number.
        time: The column of times: dates, datetimes or numbers. It is also kept as an attribute. With `customer` and
            no `transaction`, rows with the same customer and time form one transaction.
    """
    with Control(**limits) as control:
        options, layout = options_in(locals() | {"items": ()}, control), OneHotOptions(items, present)
        # A sparse frame may be very wide, so only its times take the path of a frame.
        typing = Typing(options.notation)
        if time is not None and not hasattr(data, "nonzero"):
            of_times = ReadOptions(
                layout="onehot", time=[time], decimal=decimal, day_first=day_first, time_format=time_format
            )
            pipeline = Pipeline(of_times, control, is_whole=True)
            layout, typing = (
                replace(layout, times=pipeline.joined(as_frame(data, [time])).get_columns()),
                pipeline.typing,
            )
        return _finished(encode_tidy_onehot(data, options.roles, layout, control).with_typing(typing), options, control)


def from_table(
    frame: object,
    *,
    bins: Bins = None,
    frequency: str | None = None,
    transaction: str | Sequence[str] | None = None,
    customer: str | None = None,
    time: str | Sequence[str] | None = None,
    flags: str | Sequence[str] = (),
    present: Present = None,
    missing: str | Sequence[str] | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    time_format: str | None = None,
    merge_case: bool | None = None,
    **limits: Unpack[Limits],
) -> Transactions:
    """Create transactions from a table. Items are `column=value`, and every column is also an attribute.

    Args:
        frame: A Polars (eager or lazy), pandas or Arrow frame.
        transaction: The column, or columns, of transaction ids. Ids are not mined. By default an obvious id column.
        time: The column of times: dates, datetimes or numbers; or several columns, which are joined. It is not mined.

    >>> tx = Transactions.from_table({"age": [25, 47, None], "pet": ["cat", "?", "cat"]}, bins={"age": [30]})
    >>> tx.items["item"].to_list(), tx.filter("age > 40").total
    (['age=(-inf, 30]', 'age=(30, inf)', 'pet=cat'], 1)
    """
    with Control(**limits) as control:
        options = options_in(locals() | {"layout": "table", "present": present if flags else None}, control)
        return Pipeline(options, control, is_whole=True).transactions(as_frame(frame))


def _finished(
    encoded: Encoded, options: ReadOptions, control: Control, labels: pl.Series | None = None
) -> Transactions:
    """The last step for data that is not a frame. `labels` are what `objects.with_ids` replaced by integers."""
    encoded = encoded if labels is None else encoded.with_labels(labels, control, are_sorted=True)
    tallies = [options.catalogue.tally(pl.DataFrame(), None, control)] if options.catalogue.fields else []
    warn_of_losses(encoded.notes)
    return Transactions.of(encoded.named(options.naming, tallies, control))


_CONSTRUCTORS: list[Callable[..., Transactions]] = [from_baskets, from_sequences, from_long, from_onehot, from_table]
for _constructor in _CONSTRUCTORS:
    setattr(Transactions, _constructor.__name__, staticmethod(limited(with_reading_help(_constructor))))

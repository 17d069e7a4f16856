"""The constructors of `Transactions`, for data in memory.

The class belongs to `data`, which knows nothing about reading. So its `from_…` methods are defined here, and are
added to it at the end of this module.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Unpack

import polars as pl

from basketry.control import Control, Limits, limited, require_polars_threads
from basketry.data import Baskets, Transactions, line_values
from basketry.data.bins import Bins
from basketry.data.catalogue import CatalogueLike
from basketry.data.clock import Span
from basketry.data.encoded import Encoded, Naming
from basketry.data.frames import as_frame, column_names
from basketry.data.labels import Item
from basketry.data.notes import warn_of_losses
from basketry.data.text.columns import as_name, as_names
from basketry.data.text.conditions import on_whole, typed
from basketry.data.text.types import Notation
from basketry.errors import InputError
from basketry.hints import Arguments
from basketry.reading.layouts import objects
from basketry.reading.layouts.baskets import as_baskets, as_elements, columns_beside
from basketry.reading.layouts.long import encode_lines
from basketry.reading.layouts.onehot import OneHotOptions, encode_onehot
from basketry.reading.layouts.presence import Present
from basketry.reading.layouts.roles import Roles, value_expression, with_typed_time
from basketry.reading.layouts.table import TableOptions, encode_table
from basketry.reading.pipeline import read_catalogue


def from_baskets(
    baskets: Baskets | Iterable[str],
    *,
    frequency: Iterable[int] | None = None,
    customer: Iterable[object] | None = None,
    time: Iterable[object] | None = None,
    session_gap: Span | None = None,
    value: Iterable[Iterable[float]] | None = None,
    label: str | None = None,
    hierarchy: str | Sequence[str] = (),
    catalogue: CatalogueLike = None,
    item_separator: str | None = None,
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
        session_gap: Start a new session after a pause longer than this, such as `"30m"`. Each session is then a
            separate sequence.
        value: For each basket, a list of the values of its items.
        label: The column of `catalogue` with the item names.
        hierarchy: The columns of `catalogue` with the groups of each item, from fine to coarse.
        catalogue: A table of products, as a frame or a path, whose first column has the items.
        item_separator: If given, each basket is one string: a JSON or Python list, or items separated by this.
        merge_case: Whether to merge labels that differ only in case. By default they stay distinct, with a warning.
        **limits: See `Limits`.
    """
    if item_separator is not None:
        require_polars_threads("item_separator")
    with Control(**limits) as control:
        naming = Naming(merge_case, read_catalogue(label, hierarchy, catalogue, None, control))
        held: object = baskets
        if all(one is None for one in (frequency, customer, time, session_gap, value, item_separator)):
            held, plain = objects.encoded(baskets, control)
            if plain is not None:
                return _finished(plain, naming, pl.DataFrame(), None, control)
        held, labels = objects.with_ids(held, control) if item_separator is None else (held, None)
        lists, notes = as_baskets(held, item_separator, control)
        frame = columns_beside(len(lists), frequency=frequency, customer=customer, time=time, value=value)
        given = {name: name for name in frame.columns}.get
        roles = Roles.named(None, given("frequency"), (), given("customer"), given("time"))
        frame = _with_values(with_typed_time(frame, roles), given("value"))
        encoded = objects.with_labels(encode_lines(frame, roles, lists, control, are_baskets=True), labels)
        return _finished(encoded._noting(*notes), naming, frame, None, control)._in_sessions(session_gap)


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
        merge_case: Whether to merge labels that differ only in case. By default they stay distinct, with a warning.
        **limits: See `Limits`.

    >>> Transactions.from_sequences([["tea", ["jam", "bun"]], ["tea"]]).attributes.rows()
    [(0, 1), (0, 2), (1, 1)]
    """
    require_polars_threads("from_sequences")
    with Control(**limits) as control:
        lists, labels, frame = as_elements(sequences, control)
        encoded = encode_lines(frame, Roles.named([], None, (), "customer", "time"), lists, control)
        encoded = objects.with_labels(encoded, labels)
        return _finished(encoded, Naming(merge_case), frame, None, control)


def from_long(
    frame: object,
    *,
    transaction: str | Sequence[str] | None = None,
    item: str,
    frequency: str | None = None,
    attributes: str | Sequence[str] = (),
    customer: str | None = None,
    time: str | None = None,
    session_gap: Span | None = None,
    value: str | pl.Expr | None = None,
    label: str | None = None,
    hierarchy: str | Sequence[str] = (),
    catalogue: CatalogueLike = None,
    merge_case: bool | None = None,
    **limits: Unpack[Limits],
) -> Transactions:
    """Create transactions from a frame with a row per line item, in any order.

    Args:
        frame: A Polars (eager or lazy), pandas or Arrow frame.
        transaction: The column, or columns, of transaction ids.
        item: The column of items, or of lists of items.
        frequency: The column with the number of times the whole transaction occurred; never a quantity.
        attributes: Columns to keep for each transaction, such as the store.
        customer: The column of customer ids. Each null is a separate customer. The column is also kept as an
            attribute, and is not mined.
        time: The column of times: dates, datetimes or numbers. It is also kept as an attribute. With
            `customer` and no `transaction`, rows with the same customer and time form one transaction.
        session_gap: Start a new session after a pause longer than this, such as `"30m"`. Each session is then a
            separate sequence.
        value: The value of each line: a column, or an expression such as `"Quantity * UnitPrice"`.
        label: The column of item names, if `item` contains codes.
        hierarchy: The columns with the groups of an item, from fine to coarse.
        catalogue: A table of products, as a frame or a path, that has the column `item`. `label` and `hierarchy`
            may name its columns.
        merge_case: Whether to merge labels that differ only in case. By default they stay distinct, with a warning.
        **limits: See `Limits`.
    """
    roles = Roles.named(transaction, frequency, attributes, customer, time)
    if not roles.keys or as_name(item, "item") in (None, *roles.keys):
        raise InputError(
            "transaction (or customer and time) and item must name different columns; got {}, {}.",
            Arguments(transaction=transaction),
            Arguments(item=item),
        )
    with Control(**limits) as control:
        naming = Naming(merge_case, read_catalogue(label, hierarchy, catalogue, item, control))
        expression = None if value is None else value_expression(value, column_names(frame))
        valued = [] if expression is None else expression.meta.root_names()
        lines = as_frame(frame, [*roles.columns, item, *naming.catalogue.of_lines, *valued], item)
        lines = with_typed_time(_with_values(lines, expression), roles)
        tx = _finished(encode_lines(lines, roles, lines[item], control), naming, lines, item, control)
        return tx._in_sessions(session_gap)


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
    merge_case: bool | None = None,
    **limits: Unpack[Limits],
) -> Transactions:
    """Create transactions from a column per item. True, yes, t and any positive quantity mean present.

    Args:
        data: A frame (sparse pandas too), a NumPy array or a SciPy sparse matrix.
        transaction: The column, or columns, of transaction ids. By default an obvious id column, or pandas' index.
        items: For a frame, the columns that are items; by default all others. For an array, the name of each
            column; by default its number.
        present: The words or numbers that mean that an item is present, such as `"sim"` or 1. All others mean no.
        frequency: The column with the number of times the whole transaction occurred.
        attributes: Columns to keep for each transaction.
        customer: The column of customer ids. Each null is a separate customer. The column is also kept as an
            attribute, and is not mined.
        time: The column of times: dates, datetimes or numbers. It is also kept as an attribute. With
            `customer` and no `transaction`, rows with the same customer and time form one transaction.
        label: The column of `catalogue` with the item names.
        hierarchy: The columns of `catalogue` with the groups of each item, from fine to coarse.
        catalogue: A table of products, as a frame or a path, whose first column has the items.
        merge_case: Whether to merge labels that differ only in case. By default they stay distinct, with a warning.
        **limits: See `Limits`.
    """
    require_polars_threads("from_onehot")
    roles = Roles.named(transaction, frequency, attributes, customer, time)
    with Control(**limits) as control:
        naming = Naming(merge_case, read_catalogue(label, hierarchy, catalogue, None, control))
        encoded = encode_onehot(data, roles, OneHotOptions(items, present), control)
        return _finished(encoded, naming, pl.DataFrame(), None, control)


def from_table(
    frame: object,
    *,
    bins: Bins = None,
    frequency: str | None = None,
    transaction: str | Sequence[str] | None = None,
    customer: str | None = None,
    time: str | None = None,
    flags: str | Sequence[str] = (),
    present: Present = None,
    missing: str | Sequence[str] | None = None,
    decimal: str | None = None,
    merge_case: bool | None = None,
    **limits: Unpack[Limits],
) -> Transactions:
    """Create transactions from a table. Items are `column=value`, and every column is also an attribute.

    Args:
        frame: A Polars (eager or lazy), pandas or Arrow frame.
        bins: How to bin numeric columns: a number of quantile bins, `"quantile"` or `"width"` (optionally with a
            count, as in `"width:5"`), a list of edges, or False; or a mapping of these by column, with `"*"` for
            the rest. By default a column with more than 10 distinct numbers is cut at its quartiles.
        frequency: The column with the number of times the whole row occurred.
        transaction: The column, or columns, of transaction ids. Ids are not mined. By default an obvious id column.
        customer: The column of customer ids. Each null is a separate customer. The column is also kept as an
            attribute, and is not mined.
        time: The column of times: dates, datetimes or numbers. It is not mined.
        flags: The one-hot columns. Each one's item is just the column name.
        present: The words or numbers that mean yes in `flags`, if they are not the usual ones.
        missing: The strings that mean a missing value, and so give no item. Blanks never give one. By default
            `NA`, `?`, `N/A`, `NULL` and similar.
        decimal: The decimal mark, `"."` or `","`, for ambiguous numeric strings such as 1,234.
        merge_case: Whether to merge values that differ only in case. By default they stay distinct, with a warning.
        **limits: See `Limits`.

    >>> tx = Transactions.from_table({"age": [25, 47, None], "pet": ["cat", "?", "cat"]}, bins={"age": [30]})
    >>> tx.items["item"].to_list(), tx.filter("age > 40").total
    (['age=(-inf, 30]', 'age=(30, inf)', 'pet=cat'], 1)
    """
    require_polars_threads("from_table")
    options = TableOptions(bins, as_names(flags, "flags"), present, Notation(decimal, missing=missing), merge_case)
    roles = Roles.named(transaction, frequency, (), customer, time)
    with Control(**limits) as control:
        return Transactions._of(encode_table(as_frame(frame), roles, options, control))


def _finished(
    encoded: Encoded, naming: Naming, lines: pl.DataFrame, item: str | None, control: Control
) -> Transactions:
    """The last step of most layouts. `item` is the column of items, if `lines` are line items."""
    tallies = [naming.catalogue.tally(lines, item)] if naming.catalogue.fields else []
    warn_of_losses(encoded.notes)
    return Transactions._of(encoded._named(naming, tallies, control))


def _with_values(lines: pl.DataFrame, value: str | pl.Expr | None) -> pl.DataFrame:
    """Add a column with the value of each line, if the argument `value` was given."""
    if value is None:
        return lines
    require_polars_threads("value")
    formula = typed(value_expression(value, lines.columns), lines, "value", "number")
    return lines.with_columns(line_values.as_values(on_whole(formula, lines).evaluate(lines)))


_CONSTRUCTORS: list[Callable[..., Transactions]] = [from_baskets, from_sequences, from_long, from_onehot, from_table]
for _constructor in _CONSTRUCTORS:
    setattr(Transactions, _constructor.__name__, staticmethod(limited(_constructor)))

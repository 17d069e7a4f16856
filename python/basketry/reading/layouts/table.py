"""A table of attributes: each cell gives the item `column=value`."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data.encoded import Encoded, ranked
from basketry.data.text.columns import check_width, find_column
from basketry.data.text.inference import type_of
from basketry.data.text.numbers import as_frequencies
from basketry.data.text.spelling import tidy
from basketry.errors import InputError, some_of
from basketry.hints import Argument, Message
from basketry.reading.layouts.grouping import Grouping
from basketry.reading.layouts.long import occurring
from basketry.reading.layouts.roles import Roles
from basketry.reading.layouts.table_columns import Cells, TableColumn, TableOptions, found_columns, table_columns

# The memory needed to encode one cell.
_CELL_BYTES = 30
_LIKE_A_DATE = re.compile(r"\d{1,4}\W+\w+\W+\d|\d+\w\d+\w\d|[A-Za-z]{3,9}\W+\d+\W+\d")


def encode_table(frame: pl.DataFrame, roles: Roles, options: TableOptions, control: Control) -> Encoded:
    """Transactions from a table, one for each row. The columns in `roles` give no items."""
    check_width(frame.width)
    control.require(_CELL_BYTES * frame.height * frame.width)
    frame, frequencies = _with_tidy_names(frame), None
    names = frame.columns
    if roles.frequency:
        frequency = find_column(roles.frequency, names)
        frequencies = as_frequencies(frame[frequency], f"column {frequency!r}")
        frame = frame.with_columns(frequencies)
    flags = set(found_columns(options.flags, names))
    columns, ids = table_columns(frame, roles, flags, frequencies, options, control), list(map(tidy, options.ids))
    attributes = pl.DataFrame([column.attribute for column in columns.values()])
    binned = {name: column for name, column in columns.items() if column.numbers is not None}
    items = {name: column.items for name, column in columns.items() if column.items is not None}
    encoded, owners = _encode_items(items, flags, frequencies, control)
    encoded = replace(
        encoded.with_ids(_row_ids(attributes, found_columns(roles.transaction or (), names), ids, control)),
        attributes=attributes,
        notes=_notes(columns, ids, flags),
        default_bins=frozenset(name for name, column in binned.items() if column.has_default_bins),
        customer=roles.customer and find_column(roles.customer, names),
        time=roles.time and find_column(roles.time, names),
    )
    edges = {name: column.edges for name, column in binned.items()}
    encoded = encoded.with_table(owners, edges, pl.DataFrame([column.numbers for column in binned.values()]))
    # Dates get their type from all the rows, so that any part of the table reads them in the same way.
    dated = (
        one for one in attributes if one.dtype == pl.String and _LIKE_A_DATE.match(str(one.first(ignore_nulls=True)))
    )
    types = {one.name: type_of(one, options.typing.notation, control) for one in dated if one.name not in binned}
    encoded = encoded.with_typing(replace(options.typing, types={**types, **options.typing.types}))
    return encoded if frequencies is None else occurring(encoded, frequencies, control)


def _with_tidy_names(frame: pl.DataFrame) -> pl.DataFrame:
    names = list(map(tidy, frame.columns))
    if repeated := [name for name, copies in Counter(names).items() if copies > 1]:
        raise InputError(f"The table has several columns named {repeated[0]!r}. Give each its own name.")
    return pl.DataFrame([column.alias(name) for column, name in zip(frame, names, strict=True)])


def _encode_items(
    items: dict[str, Cells], flags: Collection[str], frequencies: pl.Series | None, control: Control
) -> tuple[Encoded, pl.Series]:
    """The transactions, and the column of each item. The text of a flag is its whole item."""
    if not items:
        raise InputError("The table has no column to mine.")
    # Concatenate first, since a table may have thousands of columns and each Polars call has a fixed cost.
    texts = pl.concat([cells.texts for cells in items.values()], rechunk=True)
    places = [(cells.places, len(cells.texts)) for cells in items.values()]
    ends = pl.Series([size for _, size in places], dtype=pl.Int64).cum_sum()
    columns = ends.search_sorted(pl.int_range(len(texts), eager=True), side="right")
    owners = pl.Series("column", [None if name in flags else name for name in items], pl.String).gather(columns)
    labels = (owners + "=").fill_null("") + texts
    ids, distinct = ranked(labels, control)
    firsts = _core.number_rows([columns, texts], control)[1]
    if len(distinct) < len(firsts):
        twice = labels.gather(firsts).filter(ids.gather(firsts).is_duplicated())[0]
        raise InputError(f"Two columns both give the item {twice!r}. Rename the one with '=' in its name.")
    weights = None if frequencies is None else frequencies.clip(1)
    data = _core.Data.from_columns(places, ids, len(distinct), weights, control)
    return Encoded(data, distinct), owners.gather(firsts).gather(ids.gather(firsts).arg_sort())


def _row_ids(table: pl.DataFrame, given: list[str], guessed: list[str], control: Control) -> pl.Series | None:
    """The ids from the given columns, or else from the first guessed id column that has no duplicates."""
    names = given or [name for name in guessed if table[name].drop_nulls().n_unique() == table.height][:1]
    if not names:
        return None
    keys = table[names]
    grouping = Grouping.by(keys, control)
    if grouping.keys.height < keys.height:
        raise InputError(
            "Each row of a table is a transaction, but {} is blank or repeated in some rows. For a row per line "
            "item, name the column of items with {}.",
            some_of(keys.columns),
            Argument("item"),
        )
    return grouping.ids


def _notes(columns: dict[str, TableColumn], ids: Sequence[str], flags: Collection[str]) -> tuple[str, ...]:
    notes = [f"The column {name!r} identifies the rows, and is not mined." for name in ids]
    notes += [note for column in columns.values() for note in column.notes]
    gaps = [
        f"{column.attribute.null_count():,} in {name!r}"
        for name, column in columns.items()
        if column.items is not None and column.attribute.has_nulls() and name not in flags
    ]
    if gaps:
        notes.append(
            Message(
                "Missing values give no item: {}. To choose which words count as missing, pass {}.",
                ", ".join(gaps),
                Argument("missing"),
            )
        )
    return tuple(notes)

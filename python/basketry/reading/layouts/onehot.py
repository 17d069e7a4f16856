"""The one-hot layout: a column per item, whose cells say whether a transaction contains it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data.encoded import Encoded
from basketry.data.frames import as_frame, from_pandas, is_pandas, pandas_columns
from basketry.data.labels import Item, as_item_list, as_labels
from basketry.data.text.columns import TOTAL, as_names, check_width, find_column, is_heading, suggests
from basketry.errors import InputError
from basketry.reading.layouts.identifiers import has_only_digits, is_index, is_key, is_row_id
from basketry.reading.layouts.long import encode_lines
from basketry.reading.layouts.presence import Presence, Present, as_marks
from basketry.reading.layouts.roles import Roles, with_typed_time

_MARGIN = rf"{TOTAL}|All"
# With at least this many rows, an item's quantities are expected to repeat.
_SERIAL_FROM = 20
_BATCH_CELLS, _BATCH_COLUMNS = 1 << 18, 1000


@dataclass(frozen=True)
class OneHotOptions:
    """Which columns are items, and which values mean yes. Without `tidy`, every column with no role is an item."""

    items: Iterable[Item] | None = None
    present: Present = None
    tidy: bool = True


def encode_onehot(data: Any, roles: Roles, options: OneHotOptions, control: Control) -> Encoded:
    """Transactions from a frame, a NumPy array or a SciPy sparse matrix. The labels are as they were given."""
    if isinstance(data, list | tuple) and not all(isinstance(row, dict) for row in data[:1]):
        raise InputError(
            "from_onehot takes a frame, an array or a sparse matrix. For lists of items, use from_baskets."
        )
    if is_pandas(data):
        encoded = _from_pandas(data, roles, options, control)
    elif hasattr(data, "nonzero") and hasattr(data, "shape"):
        if roles.columns:
            raise InputError(f"An array has no column {roles.columns[0]!r}. Pass a frame.")
        return _from_matrix(data, options, control)
    else:
        frame = as_frame(data)
        encoded = _from_columns({column.name: column for column in frame}, frame.height, roles, options, control)
    return _without_totals(encoded, control) if options.tidy else encoded


def encode_transposed(frame: pl.DataFrame, item: str, options: OneHotOptions, control: Control) -> Encoded:
    """Transactions from a frame with a column for each, and a row for each label in the column `item`."""
    columns, notes = {column.name: column for column in frame if column.name != item}, []
    if not columns:
        raise InputError("There is no column of transactions.")
    labels = as_labels(frame[item], f"column {item!r}")
    if options.tidy and _is_margin(str(labels[-1]), frame[-1].drop(item).transpose().to_series(), frame.height):
        notes.append(f"The row {labels[-1]!r} sums the others, and is not an item.")
        labels, columns = labels[:-1], {name: column[:-1] for name, column in columns.items()}
    if options.tidy and _is_margin(last := next(reversed(columns)), columns[last], len(columns)):
        notes.append(f"The column {last!r} sums the others, and is not a transaction.")
        del columns[last]
    rows, places = _cells_with_yes(columns, options.present, control)
    encoded = Encoded(*_core.Data.from_lines(places, rows, len(columns), None, control))
    encoded = _labelled(encoded, labels, control)
    return replace(encoded, _ids=pl.Series("transaction", list(columns)))._noting(*notes)


def _is_margin(name: str, cells: pl.Series, among: int) -> bool:
    """Whether the last of `among` rows or columns holds totals. An item called Total is not in nearly every basket."""
    if among < 2 or not re.fullmatch(_MARGIN, name) or not (cells.dtype.is_numeric() or cells.dtype == pl.String):
        return False
    numbers = cells.cast(pl.Float64, strict=False).fill_nan(None)
    return _is_mostly_above_1(cells) or bool((numbers > 0).sum() == len(cells) and (numbers > 1).any())


def _without_totals(encoded: Encoded, control: Control) -> Encoded:
    """Drop the last row of a pivot table if it is labelled as a total and has every item."""
    last = len(encoded._data) - 1
    if encoded._ids is None or last < 1 or not re.fullmatch(_MARGIN, name := str(encoded._ids[last])):
        return encoded
    if len(encoded._data.slice(last, 1)[0][0]) < len(encoded._labels):
        return encoded
    rows = pl.int_range(last, dtype=pl.UInt32, eager=True)
    return encoded.keeping_rows(rows, control)._noting(f"The row {name!r} sums the others, and is not a transaction.")


def _from_pandas(frame: Any, roles: Roles, options: OneHotOptions, control: Control) -> Encoded:
    if frame.columns.nlevels == 2 and frame.columns.get_level_values(0).nunique() == 1:
        # unstack and pivot put the name of the values above every item.
        frame = frame.droplevel(0, axis=1)
    are_integers = frame.columns.dtype.kind in "iu"
    if are_integers and options.items is not None:
        options = replace(options, items=list(map(str, options.items)))
    if _is_plain(frame) and not roles.columns and options.items is None and options.present is None:
        encoded = _from_matrix(frame.to_numpy(), replace(options, items=list(map(str, frame.columns))), control)
    else:
        columns = pandas_columns(frame, with_index=False)
        levels = pandas_columns(frame.iloc[:, :0], with_index=True)
        named = {find_column(name, [*columns, *levels]) for name in roles.columns}
        columns |= {name: levels[name] for name in named.difference(columns)}
        encoded = _from_columns(columns, len(frame), roles, options, control)
    if are_integers:
        encoded = encoded._relabelled(encoded._labels.cast(pl.Int64), control)
    if encoded._ids is None and frame.index.nlevels == 1:
        encoded = replace(encoded, _ids=from_pandas(str(frame.index.name or "transaction"), frame.index))
    return encoded


def _is_plain(frame: Any) -> bool:
    """Whether a pandas frame is just an array of Booleans with names, none of whose columns can be ids or sums."""
    return set(map(str, frame.dtypes.unique())) == {"bool"} and len(set(map(str, frame.columns))) == frame.shape[1]


def _from_columns(
    columns: dict[str, Any], height: int, roles: Roles, options: OneHotOptions, control: Control
) -> Encoded:
    """From Polars or pandas columns, which are converted one at a time: a sparse frame may be very wide."""
    present, notes = list(columns), list[str]()
    taken = {name: find_column(name, present) for name in roles.columns}
    if options.items is not None:
        names = [one if one in columns else find_column(one, present) for one in as_names(options.items, "items")]  # type: ignore[arg-type]
    else:
        names = [name for name in present if name not in taken.values()]
    if options.items is None and options.tidy:
        names, key, notes = _without_non_items(names, columns, may_have_ids=roles.transaction != [])
        if key is not None and roles.transaction is None:
            taken[key], roles = key, replace(roles, transaction=[key])
    if not names:
        raise InputError("There is no column of items.")
    rows, places = _cells_with_yes({name: columns[name] for name in names}, options.present, control)
    encoded = Encoded(*_core.Data.from_lines(rows, places, height, None, control))
    if roles.columns:
        frame = pl.DataFrame([_series(name, columns[found]) for name, found in taken.items()])
        lists = _core.attach_labels(encoded._data.slice(0, height)[0], encoded._labels, control)
        encoded = encode_lines(with_typed_time(frame, roles), roles, lists, control, are_baskets=True)
    return _labelled(encoded, pl.Series(names), control)._noting(*notes)


def _without_non_items(
    names: Sequence[str], columns: Mapping[str, Any], *, may_have_ids: bool
) -> tuple[list[str], str | None, list[str]]:
    """The names of the items; the first of the columns that clearly identify the rows, if any; and notes."""
    ids = [name for name in names if _identifies_rows(name, names, columns, may_have_ids=may_have_ids)]
    notes = [f"The column {name!r} identifies the rows, and is not an item." for name in ids]
    items = [name for name in names if name not in ids]
    if items and _is_margin(items[-1], _series(items[-1], columns[items[-1]]), len(items)):
        notes.append(f"The column {items.pop()!r} sums the rows, and is not an item.")
    if not items:
        return list(names), None, []
    return items, next((name for name in ids if is_key(_series(name, columns[name]))), None), notes


def _identifies_rows(name: str, names: Sequence[str], columns: Mapping[str, Any], *, may_have_ids: bool) -> bool:
    is_first, names_transactions = name == names[0], suggests(name, "transaction")
    is_named = suggests(name, "id") or (names_transactions and is_heading(name))
    if not (is_first or is_named or names_transactions):
        return False
    column = _series(name, columns[name])
    if is_index(column, names) or not may_have_ids:
        return is_index(column, names)
    is_serial = is_first and len(column) >= _SERIAL_FROM and is_key(column) and has_only_digits(column)
    return is_row_id(column) or ((is_named or is_serial) and _is_mostly_above_1(column))


def _is_mostly_above_1(column: pl.Series) -> bool:
    """Whether its numbers are unlike those of an item, which are mostly 0 or 1."""
    is_numeric = column.dtype.is_numeric() or column.dtype == pl.String
    return is_numeric and 2 * (column.cast(pl.Float64, strict=False).fill_nan(None) > 1).sum() > len(column)


def _cells_with_yes(columns: Mapping[str, Any], present: Present, control: Control) -> tuple[pl.Series, pl.Series]:
    """The row and column index of each cell that means yes."""
    check_width(len(columns))
    rows, places, presence, done = list[pl.Series](), list[pl.Series](), Presence(present), 0
    for batch in _batches(columns):
        control.check(done, len(columns))
        height = max(len(next(iter(batch.values()))), 1)
        cells = _stacked_with_yes(batch, presence).cast(pl.UInt32)
        rows.append(cells % height)
        places.append((cells // height + done).cast(pl.UInt32))
        done += len(batch)
    presence.check()
    return pl.concat(rows), pl.concat(places)


def _batches(columns: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Batch the columns in order. Short ones of one dtype go together, since each Polars call has a fixed cost."""
    for dtype, named in groupby(columns.items(), lambda pair: isinstance(pair[1], pl.Series) and pair[1].dtype):
        alike = list(named)
        size = 1 if dtype is False else max(min(_BATCH_CELLS // max(len(alike[0][1]), 1), _BATCH_COLUMNS), 1)
        yield from (dict(alike[start : start + size]) for start in range(0, len(alike), size))


def _stacked_with_yes(batch: dict[str, Any], presence: Presence) -> pl.Series:
    """The indices of the cells that mean yes, in the concatenation of these columns."""
    if len(batch) == 1:
        return _rows_with(*next(iter(batch.items())), presence)
    try:
        return presence.of(pl.concat(batch.values(), rechunk=True)).arg_true().alias("")
    except InputError:
        # Once more, column by column, so that the error names the one at fault.
        for name, column in batch.items():
            _rows_with(name, column, presence)
        raise


def _series(name: str, column: Any) -> pl.Series:
    return column.alias(name) if isinstance(column, pl.Series) else from_pandas(name, column)


def _rows_with(name: str, column: Any, presence: Presence) -> pl.Series:
    fill = getattr(column.dtype, "fill_value", True)
    if str(fill) in ("False", "0", "0.0", "nan") and column.dtype.subtype.kind in "biuf":
        written = pl.Series(name, column.array.sp_values)
        presence.skip(len(column) - len(written))
        return pl.Series(column.array.sp_index.to_int_index().indices).cast(pl.UInt32).filter(presence.of(written))
    return presence.of(_series(name, column)).arg_true().alias("")


def _from_matrix(matrix: Any, options: OneHotOptions, control: Control) -> Encoded:
    if len(matrix.shape) != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"A one-hot array has two dimensions and holds Booleans or numbers; this one has shape {matrix.shape} "
            f"and dtype {matrix.dtype}. For rows of items, use from_baskets."
        )
    height, width = matrix.shape
    labels = pl.int_range(width, eager=True) if options.items is None else as_item_list(options.items, "items")
    if len(labels) != width:
        raise InputError(f"items has {len(labels):,} names for {width:,} columns.")
    if options.present is not None and "0" in as_marks(options.present):
        raise InputError("In an array, 0 always means no. Pass `array == 0` instead of present=0.")
    rows, places, cells = _nonzero(matrix)
    presence = Presence(options.present)
    presence.skip(height * width - len(cells))
    is_there = presence.of(cells)
    presence.check()
    rows, places = (axis.cast(pl.UInt32).filter(is_there) for axis in (rows, places))
    return _labelled(Encoded(*_core.Data.from_lines(rows, places, height, None, control)), labels, control)


def _nonzero(matrix: Any) -> list[pl.Series]:
    """The row, the column and the number of each cell that is written."""
    if hasattr(matrix, "tocsr"):
        # Going through CSR adds up the entries that COO may have for one cell.
        sparse = matrix.tocsr().tocoo()
        return [pl.Series(sparse.row), pl.Series(sparse.col), pl.Series(sparse.data)]
    dense = matrix.__array__()
    rows, places = dense.nonzero()
    return [pl.Series(rows), pl.Series(places), pl.Series(dense[rows, places])]


def _labelled(encoded: Encoded, labels: pl.Series, control: Control) -> Encoded:
    """Replace the items of `encoded`, which are indices into `labels`, with those labels."""
    encoded = encoded._relabelled(labels.gather(encoded._labels), control)
    return replace(encoded, _absent=frozenset(labels).difference(encoded._labels))

"""The one-hot layout: a column per item, whose cells say whether a transaction contains it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data.encoded import WRITTEN_TIME, Encoded
from basketry.data.frames import as_frame, from_pandas, is_pandas, pandas_columns
from basketry.data.labels import Item, as_item_list, as_labels
from basketry.data.text.columns import as_names, check_width, find_column
from basketry.errors import InputError
from basketry.reading.layouts.long import encode_lines
from basketry.reading.layouts.presence import Presence, Present, as_marks
from basketry.reading.layouts.roles import Roles

_BATCH_CELLS, _BATCH_COLUMNS = 1 << 18, 1000


@dataclass(frozen=True)
class OneHotOptions:
    """Which columns are items, and which values mean yes.

    Attributes:
        times: The column of times, parsed, to use in place of the data's own.
        find_items: Takes the names with no role, all the columns, and whether one may hold ids. Returns the names of
            the items, that of the ids if any, and notes. Without it, every column with no role is an item.
    """

    items: Iterable[Item] | None = None
    present: Present = None
    times: Sequence[pl.Series] = ()
    find_items: Callable[[Sequence[str], Mapping[str, Any], bool], tuple[list[str], str | None, list[str]]] | None = (
        None
    )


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
    return encoded


def encode_transposed(frame: pl.DataFrame, item: str, options: OneHotOptions, control: Control) -> Encoded:
    """Transactions from a frame with a column for each, and a row for each label in the column `item`."""
    columns = {column.name: column for column in frame if column.name != item}
    if not columns:
        raise InputError("There is no column of transactions.")
    labels = as_labels(frame[item], f"column {item!r}")
    rows, places = _cells_with_yes(columns, options.present, control)
    encoded = Encoded(*_core.Data.from_lines(places, rows, len(columns), None, control))
    encoded = encoded.with_labels(labels, control)
    return encoded.with_ids(pl.Series("transaction", list(columns)))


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
        encoded = encoded.relabelled(encoded.labels.cast(pl.Int64), control)
    if encoded.ids is None and frame.index.nlevels == 1:
        encoded = encoded.with_ids(from_pandas(str(frame.index.name or "transaction"), frame.index))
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
    taken |= {WRITTEN_TIME: WRITTEN_TIME} if WRITTEN_TIME in columns else {}
    if options.items is not None:
        names = [one if one in columns else find_column(one, present) for one in as_names(options.items, "items")]  # type: ignore[arg-type]
    else:
        names = [name for name in present if name not in taken.values()]
    if options.items is None and options.find_items is not None:
        names, key, notes = options.find_items(names, columns, roles.transaction != [])
        if key is not None and roles.transaction is None:
            taken[key], roles = key, replace(roles, transaction=[key])
    if not names:
        raise InputError("There is no column of items.")
    rows, places = _cells_with_yes({name: columns[name] for name in names}, options.present, control)
    encoded = Encoded(*_core.Data.from_lines(rows, places, height, None, control))
    if roles.columns:
        frame = pl.DataFrame([as_series(name, columns[found]) for name, found in taken.items()])
        lists = _core.attach_labels(encoded.native.slice(0, height)[0], encoded.labels, control)
        encoded = encode_lines(frame.with_columns(options.times), roles, lists, control, are_baskets=True)
    return encoded.with_labels(pl.Series(names), control).noting(*notes)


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


def as_series(name: str, column: Any) -> pl.Series:
    """A Polars or pandas column as a series."""
    return column.alias(name) if isinstance(column, pl.Series) else from_pandas(name, column)


def _rows_with(name: str, column: Any, presence: Presence) -> pl.Series:
    fill = getattr(column.dtype, "fill_value", True)
    if str(fill) in ("False", "0", "0.0", "nan") and column.dtype.subtype.kind in "biuf":
        written = pl.Series(name, column.array.sp_values)
        presence.skip(len(column) - len(written))
        return pl.Series(column.array.sp_index.to_int_index().indices).cast(pl.UInt32).filter(presence.of(written))
    return presence.of(as_series(name, column)).arg_true().alias("")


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
    return Encoded(*_core.Data.from_lines(rows, places, height, None, control)).with_labels(labels, control)


def _nonzero(matrix: Any) -> list[pl.Series]:
    """The row, the column and the number of each cell that is written."""
    if hasattr(matrix, "tocsr"):
        # Going through CSR adds up the entries that COO may have for one cell.
        sparse = matrix.tocsr().tocoo()
        return [pl.Series(sparse.row), pl.Series(sparse.col), pl.Series(sparse.data)]
    dense = matrix.__array__()
    rows, places = dense.nonzero()
    return [pl.Series(rows), pl.Series(places), pl.Series(dense[rows, places])]

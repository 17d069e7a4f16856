"""A column for each item, whose cells say whether a transaction holds it."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data.encoded import Encoded
from basketry.data.frames import as_frame, from_pandas, is_pandas, pandas_columns
from basketry.data.labels import Item, as_item_list, as_labels
from basketry.data.layouts.identifiers import has_only_digits, is_index, is_key, is_row_id
from basketry.data.layouts.long import Roles, encode_lines
from basketry.data.text.columns import TOTAL, as_names, find_column, is_heading, suggests
from basketry.data.text.spelling import tidy_column
from basketry.data.text.values import MISSING, to_flags, to_numbers
from basketry.errors import InputError

Names = Iterable[Item] | None
_MARGIN = rf"{TOTAL}|All"
# In this many rows, the quantities of an item repeat.
_SERIAL_FROM = 20
_ONLY_NEGATIVES = (
    "No cell says that an item is there, but some are negative, which counts as a return. If -1 means yes, as in "
    "Microsoft Access, replace it with 1."
)


def encode_onehot(data: Any, roles: Roles, items: Names, control: Control) -> Encoded:
    """Transactions from a frame, a NumPy array or a SciPy sparse matrix. The labels are as they were given."""
    if is_pandas(data):
        return _without_totals(_from_pandas(data, roles, items, control), control)
    if isinstance(data, list | tuple) and not all(isinstance(row, dict) for row in data[:1]):
        raise InputError(
            "from_onehot takes a frame, an array or a sparse matrix. For lists of items, use from_baskets."
        )
    if hasattr(data, "nonzero") and hasattr(data, "shape"):
        if roles.columns:
            raise InputError(f"An array has no column {roles.columns[0]!r}. Pass a frame.")
        return _from_matrix(data, items, control)
    frame = as_frame(data)
    columns = {column.name: column for column in frame}
    return _without_totals(_from_columns(columns, frame.height, roles, items, control), control)


def encode_transposed(frame: pl.DataFrame, item: str, control: Control) -> Encoded:
    """Transactions from a frame with a column for each, and a row for each label in the column `item`."""
    names, notes = [name for name in frame.columns if name != item], []
    if len(names) > 1 and re.fullmatch(_MARGIN, names[-1]):
        notes.append(f"The column {names.pop()!r} sums the others, and is no transaction.")
    if frame.height > 1 and re.fullmatch(_MARGIN, last := str(frame[item][-1])):
        notes.append(f"The row {last!r} sums the others, and is no item.")
        frame = frame[:-1]
    if not names:
        raise InputError("There is no column of transactions.")
    rows, places = _cells_with_yes(names, {column.name: column for column in frame}, control)
    labels = as_labels(frame[item], f"column {item!r}")
    encoded = _from_pairs(places, rows, len(names), labels, pl.DataFrame(), Roles(), control)
    return replace(encoded, _ids=pl.Series("transaction", names))._noting(*notes)


def _without_totals(encoded: Encoded, control: Control) -> Encoded:
    """Without the last row of a pivot table, which is named as a total and has every item."""
    last = len(encoded._data) - 1
    if encoded._ids is None or last < 1 or not re.fullmatch(_MARGIN, name := str(encoded._ids[last])):
        return encoded
    if len(encoded._data.slice(last, 1)[0][0]) < len(encoded._labels):
        return encoded
    rows = pl.int_range(last, dtype=pl.UInt32, eager=True)
    return encoded._keeping_rows(rows, control)._noting(f"The row {name!r} sums the others, and is no transaction.")


def presence(column: pl.Series, known: dict[str, bool | None]) -> pl.Series:
    """Where a column says yes or holds a positive quantity. `known` has the texts met so far, and is added to."""
    if column.dtype in (pl.Boolean, pl.Null):
        return column.cast(pl.Boolean).fill_null(False)
    if column.dtype.is_numeric():
        return ((column.fill_nan(None) if column.dtype.is_float() else column) > 0).fill_null(False)
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        raise _not_onehot(column.name, f"is {column.dtype}")
    cells = column.cast(pl.String)
    distinct = cells.unique(maintain_order=True).drop_nulls().to_list()
    if new := [text for text in distinct if text not in known]:
        known.update(zip(new, _meanings(pl.Series(new)), strict=True))
    for text in (text for text in distinct if known[text] is None):
        raise _not_onehot(column.name, f"holds {text[:60]!r}")
    return cells.is_in(list(filter(known.get, distinct))).fill_null(False)


def _meanings(cells: pl.Series) -> pl.Series:
    """Whether each text says that an item is there; null if it says neither that nor the opposite."""
    texts = tidy_column(cells)
    is_missing = texts.is_null() | texts.is_in(MISSING)
    return to_flags(texts).fill_null(to_numbers(texts, ".") > 0).set(is_missing, False)


def _not_onehot(name: str, problem: str) -> InputError:
    return InputError(
        f"A one-hot column holds true or false, yes or no, or quantities, but {name!r} {problem}. If it is no item, "
        "name it in transaction= or attributes=, or leave it out. If its values are the items, read the data as a "
        "table."
    )


def _from_pandas(frame: Any, roles: Roles, items: Names, control: Control) -> Encoded:
    if frame.columns.nlevels == 2 and frame.columns.get_level_values(0).nunique() == 1:
        # unstack and pivot put the name of the values above every item.
        frame = frame.droplevel(0, axis=1)
    columns = pandas_columns(frame, with_index=False)
    levels = pandas_columns(frame.iloc[:, :0], with_index=True)
    named = {find_column(name, [*columns, *levels]) for name in roles.columns}
    columns |= {name: level for name, level in levels.items() if name in named and name not in columns}
    are_integers = frame.columns.dtype.kind in "iu"
    items = items if items is None or not are_integers else list(map(str, items))
    encoded = _from_columns(columns, len(frame), roles, items, control)
    if are_integers:
        encoded = encoded._relabelled(encoded._labels.cast(pl.Int64), control)
    if encoded._ids is None and frame.index.nlevels == 1:
        encoded = replace(encoded, _ids=from_pandas(str(frame.index.name or "transaction"), frame.index))
    return encoded


def _from_columns(columns: dict[str, Any], height: int, roles: Roles, items: Names, control: Control) -> Encoded:
    """From Polars or pandas columns, which are converted one at a time: a sparse frame may be very wide."""
    present, notes = list(columns), []
    taken = {name: find_column(name, present) for name in roles.columns}
    if items is not None:
        names = [find_column(name, present) for name in as_names(items, "items")]  # type: ignore[arg-type]
    else:
        names = [name for name in present if name not in taken.values()]
        for name in _non_items(names, columns):
            is_total = re.fullmatch(_MARGIN, name)
            notes.append(f"The column {name!r} {'sums' if is_total else 'identifies'} the rows, and is no item.")
            names.remove(name)
            if not roles.keys and not is_total and is_key(_series(name, columns[name])):
                taken[name], roles = name, replace(roles, keys=[name])
    if not names:
        raise InputError("There is no column of items.")
    rows, places = _cells_with_yes(names, columns, control)
    frame = pl.DataFrame([_series(name, columns[found]) for name, found in taken.items()])
    return _from_pairs(rows, places, height, pl.Series(names), frame, roles, control)._noting(*notes)


def _cells_with_yes(names: list[str], columns: dict[str, Any], control: Control) -> tuple[pl.Series, pl.Series]:
    """The row of each cell that says yes, and the place of its column in `names`."""
    rows, known = [], dict[str, bool | None]()
    for done, name in enumerate(names):
        control.check(done, len(names))
        rows.append(_rows_with(name, columns[name], known))
    if not any(map(len, rows)) and any(_has_negatives(_series(name, columns[name])) for name in names):
        raise InputError(_ONLY_NEGATIVES)
    places = [pl.repeat(at, len(one), dtype=pl.UInt32, eager=True) for at, one in enumerate(rows)]
    return pl.concat(rows), pl.concat(places)


def _has_negatives(column: pl.Series) -> bool:
    return (to_numbers(column.cast(pl.String), ".") < 0).any()


def _non_items(names: list[str], columns: dict[str, Any]) -> list[str]:
    """The columns that plainly identify the rows, by their names or as the first; and a last one of totals."""
    found = []
    for name in names:
        is_named = suggests(name, "id") or (suggests(name, "transaction") and is_heading(name))
        is_total = name == names[-1] and re.fullmatch(_MARGIN, name)
        if is_named or is_total or name == names[0] or suggests(name, "transaction"):
            column = _series(name, columns[name])
            is_serial = name == names[0] and len(column) >= _SERIAL_FROM and is_key(column) and has_only_digits(column)
            is_marked = is_named or is_total or is_serial
            if is_row_id(column) or is_index(column, names) or (is_marked and _is_mostly_above_1(column)):
                found.append(name)
    return found if len(found) < len(names) else []


def _is_mostly_above_1(column: pl.Series) -> bool:
    """Whether its numbers are unlike those of an item, which are mostly 0 or 1."""
    is_numeric = column.dtype.is_numeric() or column.dtype == pl.String
    return is_numeric and 2 * (column.cast(pl.Float64, strict=False).fill_nan(None) > 1).sum() > len(column)


def _series(name: str, column: Any) -> pl.Series:
    return column.alias(name) if isinstance(column, pl.Series) else from_pandas(name, column)


def _rows_with(name: str, column: Any, known: dict[str, bool | None]) -> pl.Series:
    fill = getattr(column.dtype, "fill_value", True)
    if str(fill) in ("False", "0", "0.0", "nan") and column.dtype.subtype.kind in "biuf":
        is_there = presence(pl.Series(name, column.array.sp_values), known)
        return pl.Series(column.array.sp_index.to_int_index().indices).cast(pl.UInt32).filter(is_there)
    return presence(_series(name, column), known).arg_true().alias("")


def _from_matrix(matrix: Any, items: Names, control: Control) -> Encoded:
    if len(matrix.shape) != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"A one-hot array has two dimensions and holds Booleans or numbers; this one has shape {matrix.shape} "
            f"and dtype {matrix.dtype}. For rows of items, use from_baskets."
        )
    height, width = matrix.shape
    labels = pl.int_range(width, eager=True) if items is None else as_item_list(items, "items")
    if len(labels) != width:
        raise InputError(f"items has {len(labels):,} names for {width:,} columns.")
    rows, places = (pl.Series(axis).cast(pl.UInt32) for axis in (matrix > 0).nonzero())
    if rows.is_empty() and (matrix < 0).sum():
        raise InputError(_ONLY_NEGATIVES)
    return _from_pairs(rows, places, height, labels, pl.DataFrame(), Roles(), control)


def _from_pairs(
    rows: pl.Series,
    places: pl.Series,
    height: int,
    labels: pl.Series,
    frame: pl.DataFrame,
    roles: Roles,
    control: Control,
) -> Encoded:
    """From the row of each cell that says yes, and the place of its item in `labels`."""
    encoded = Encoded(*_core.Data.from_lines(rows, places, height, None, control))
    if roles.columns:
        lists = _core.attach_labels(encoded._data.slice(0, height)[0], encoded._labels, control)
        encoded = encode_lines(frame, roles, lists, control)
    encoded = encoded._relabelled(labels.gather(encoded._labels), control)
    return replace(encoded, _absent=frozenset(labels).difference(encoded._labels))

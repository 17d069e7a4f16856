"""The arguments of `Transactions.from_baskets` and `from_sequences`, as columns."""

from collections.abc import Iterable, Mapping, Set
from itertools import chain, filterfalse
from types import NoneType
from typing import Any

import polars as pl

from basketry.control import Control
from basketry.data.frames import from_any_objects, from_numpy, from_pandas
from basketry.data.labels import as_label_lists, as_yielded, from_objects
from basketry.errors import InputError
from basketry.reading.layouts import objects

# Measured: what an element takes at the peak, as a Python reference, a row, a customer and a time.
_ELEMENT_BYTES = 90


def as_baskets(baskets: object, *, are_cells: bool) -> pl.Series:
    """A List series of the baskets; or if they `are_cells`, perhaps a series of text that is still to be split."""
    if hasattr(baskets, "nnz") or _is_binary_array(baskets):
        raise InputError("This is a matrix with a column per item. Use Transactions.from_onehot.")
    is_column = isinstance(baskets, Iterable) and not isinstance(baskets, str) and not hasattr(baskets, "columns")
    if not (are_cells and is_column):
        return as_label_lists(baskets, "baskets")
    if hasattr(baskets, "iloc"):
        return from_pandas("baskets", baskets, holds_items=True)
    return baskets if isinstance(baskets, pl.Series) else from_objects(as_yielded(baskets), "baskets")  # type: ignore[arg-type]


def _is_binary_array(array: Any) -> bool:
    kind = getattr(getattr(array, "dtype", None), "kind", "O")
    if getattr(array, "ndim", 0) != 2 or kind not in "biuf":
        return False
    return kind == "b" or (array.shape[1] > 2 and array.size > 0 and bool(((array == 0) | (array == 1)).all()))


def columns_beside(baskets: int, **given: Iterable[object] | None) -> pl.DataFrame:
    """The arguments that have an entry for each basket, as columns of their names."""
    columns = []
    for name, entries in given.items():
        if entries is None:
            continue
        if isinstance(entries, str) or not isinstance(entries, Iterable):
            raise InputError(f"{name} must have an entry for each basket; got {entries!r}.")
        columns.append(_as_column(name, entries))
        if len(columns[-1]) != baskets:
            raise InputError(f"{name} has {len(columns[-1]):,} entries for {baskets:,} baskets.")
    return pl.DataFrame(columns)


def _as_column(name: str, entries: Any) -> pl.Series:
    if hasattr(entries, "array"):
        return from_pandas(name, entries)
    if isinstance(entries, pl.Series):
        return entries.alias(name)
    if getattr(getattr(entries, "dtype", None), "kind", "O") != "O":
        return from_numpy(name, entries)
    # pandas has NaN for a missing string, and only NaN differs from itself.
    return from_any_objects(
        [None if isinstance(one, float) and one != one else one for one in as_yielded(entries)]
    ).alias(name)


def as_elements(sequences: object, control: Control) -> tuple[pl.Series, pl.Series | None, pl.DataFrame]:
    """Return each element as a basket, any labels from `objects.with_ids`, and the `customer` and `time` columns.

    An empty sequence gets one empty element, so that it still counts.
    """
    listed = _sequences(sequences)
    lengths = pl.Series(list(map(len, listed)), dtype=pl.Int64).clip(1)
    control.require(_ELEMENT_BYTES * int(lengths.sum()))
    elements = list(chain.from_iterable(listed if all(listed) else (sequence or [None] for sequence in listed)))
    kinds = {_is_collection(kind) for kind in set(map(type, elements)) - {NoneType}}
    if kinds == {False}:
        held, labels = objects.with_ids([elements], control)
        items = as_label_lists(held, "the elements").explode(empty_as_null=False)
        baskets: object = items.reshape((-1, 1))
    else:
        if False in kinds:
            elements = [one if _is_collection(type(one)) else [one] for one in elements]
        baskets, labels = objects.with_ids(elements, control)
    times = lengths.to_frame("length").with_row_index("customer")
    times = times.select(pl.col("customer").cast(pl.Int64), time=pl.int_ranges(1, pl.col("length") + 1))
    return as_label_lists(baskets, "the elements"), labels, times.explode("time", empty_as_null=False)


def _sequences(sequences: Any) -> list[Any]:
    """Return the sequences as a list of sized collections."""
    if not _is_ordered(type(sequences)):
        raise InputError(f"sequences must be a list of sequences; got a {type(sequences).__name__}.")
    listed = sequences.to_list() if isinstance(sequences, pl.Series) else as_yielded(sequences, depth=2)
    kinds = set(map(type, listed))
    for kind in filterfalse(_is_ordered, kinds):
        example = next(one for one in listed if type(one) is kind)
        raise InputError(f"A sequence must be a list of items, or of lists of items, but one is {str(example)[:60]!r}.")
    return listed if kinds <= {list, tuple} else list(map(list, listed))


def _is_collection(kind: type) -> bool:
    return issubclass(kind, Iterable) and not issubclass(kind, str | bytes)


def _is_ordered(kind: type) -> bool:
    return _is_collection(kind) and not issubclass(kind, Set | Mapping) and not hasattr(kind, "columns")

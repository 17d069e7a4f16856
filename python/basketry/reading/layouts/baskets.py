"""The arguments of `Transactions.from_baskets` and `from_sequences`, as columns."""

from collections.abc import Iterable, Mapping, Set
from itertools import chain, filterfalse
from types import NoneType
from typing import Any

import polars as pl

from basketry.control import Control
from basketry.data.frames import from_any_objects, from_pandas
from basketry.data.labels import as_label_lists, from_objects
from basketry.data.text.types import is_text
from basketry.errors import InputError
from basketry.hints import Name
from basketry.reading.layouts import objects
from basketry.reading.layouts.cells import Splitting, SplittingFinder


def as_baskets(baskets: object, item_separator: str | None, control: Control) -> tuple[pl.Series, list[str]]:
    """A List series of the baskets, and notes on how strings were split."""
    if hasattr(baskets, "nnz") or _is_binary_array(baskets):
        raise InputError("This is a matrix with a column per item. Use Transactions.from_onehot.")
    is_column = isinstance(baskets, Iterable) and not isinstance(baskets, str) and not hasattr(baskets, "columns")
    if item_separator is None or not is_column:
        return as_label_lists(baskets, "baskets"), []
    if not isinstance(item_separator, str):
        raise InputError("{} must be a string such as ','; got {!r}.", Name("item_separator"), item_separator)
    if hasattr(baskets, "iloc"):
        baskets = from_pandas("baskets", baskets, holds_items=True)
    cells = baskets if isinstance(baskets, pl.Series) else from_objects(list(baskets), "baskets")  # type: ignore[call-overload]
    return _split(cells.alias("baskets"), item_separator, control)


def _split(cells: pl.Series, separator: str, control: Control) -> tuple[pl.Series, list[str]]:
    if not is_text(cells.dtype):
        return cells if cells.dtype.is_nested() else Splitting().split(cells, control), []
    finder = SplittingFinder(cells.name, separator)
    finder.see(cells)
    splitting, notes = finder.result()
    return splitting.split(cells, control), notes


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
    if isinstance(entries, pl.Series) or getattr(getattr(entries, "dtype", None), "kind", "O") != "O":
        return pl.Series(entries).alias(name)
    # pandas has NaN for a missing string, and only NaN differs from itself.
    return from_any_objects([None if isinstance(one, float) and one != one else one for one in entries]).alias(name)


def as_elements(sequences: object, control: Control) -> tuple[pl.Series, pl.Series | None, pl.DataFrame]:
    """Return each element as a basket, any labels from `objects.with_ids`, and the `customer` and `time` columns.

    An empty sequence gets one empty element, so that it still counts.
    """
    listed = _sequences(sequences)
    lengths = pl.Series(list(map(len, listed)), dtype=pl.Int64).clip(1)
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
    listed = sequences.to_list() if isinstance(sequences, pl.Series) else list(sequences)
    kinds = set(map(type, listed))
    for kind in filterfalse(_is_ordered, kinds):
        example = next(one for one in listed if type(one) is kind)
        raise InputError(f"A sequence must be a list of items, or of lists of items, but one is {str(example)[:60]!r}.")
    return listed if kinds <= {list, tuple} else list(map(list, listed))


def _is_collection(kind: type) -> bool:
    return issubclass(kind, Iterable) and not issubclass(kind, str | bytes)


def _is_ordered(kind: type) -> bool:
    return _is_collection(kind) and not issubclass(kind, Set | Mapping) and not hasattr(kind, "columns")

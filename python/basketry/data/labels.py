"""Items as users give them, turned into Polars columns of strings or of integers."""

import math
from collections.abc import Iterable, Iterator, Mapping, MutableSequence, Sequence, Sized
from decimal import Decimal
from itertools import chain
from numbers import Integral
from types import NoneType
from typing import Any, cast
from uuid import UUID

import polars as pl

from basketry import _core
from basketry.data.arrow import from_arrow_array, is_arrow
from basketry.data.text.numbers import narrowed
from basketry.data.text.spelling import tidy
from basketry.errors import InputError

Item = str | int
Items = Item | Iterable[Item]


def label_dtype(dtype: pl.DataType, what: str) -> pl.DataType:
    """The dtype used to store items of `dtype`."""
    if dtype in (pl.Int128, pl.UInt128):
        raise InputError(f"{what} has 128-bit integers. Cast them to Int64 or to String.")
    if dtype.is_integer():
        return dtype
    if dtype.base_type() in (pl.String, pl.Categorical, pl.Enum, pl.Null):
        return pl.String()
    raise InputError(
        f"Items must be strings or integers, but {what} has {_brief(dtype)}. Cast it to String or to Int64."
    )


def as_labels(items: pl.Series, what: str) -> pl.Series:
    """Convert `items` to strings or integers. Whole floats become integers: pandas stores ids with nulls as floats."""
    if items.dtype.is_float():
        items = narrowed(items.fill_nan(None))
    items = as_plain_ids(items)
    return items.cast(label_dtype(items.dtype, what))


def as_plain_ids(ids: pl.Series) -> pl.Series:
    """Ids in the types of databases as text: whole decimals, and UUIDs. Any other column is unchanged."""
    if isinstance(ids.dtype, pl.Decimal) and not ids.dtype.scale:
        return ids.cast(pl.String)
    if isinstance(ids.dtype, pl.BaseExtension):
        ids = ids.ext.storage()
    if ids.dtype == pl.Binary and (ids.bin.size() == 16).all():
        return ids.bin.encode("hex").str.replace(r"(.{8})(.{4})(.{4})(.{4})", "${1}-${2}-${3}-${4}-")
    return ids


def as_label_lists(lists: object, what: str) -> pl.Series:
    """A List series of strings or integers, from such a series or any iterable of iterables."""
    if hasattr(lists, "columns") or hasattr(lists, "collect_schema"):
        raise InputError(
            f"{what} must be lists of items, but this is a frame. For a row per line item use "
            "Transactions.from_long(frame, transaction=…, item=…); for a column per item, from_onehot; "
            "for a table of attributes, from_table; for a column of lists, pass that column."
        )
    if isinstance(lists, str | bytes | Mapping) or not isinstance(lists, Iterable):
        hint = " To read a file, use read(path)." if isinstance(lists, str) or hasattr(lists, "__fspath__") else ""
        hint = " Pass its values." if isinstance(lists, Mapping) else hint
        raise InputError(f"{what} must be lists of items; got a {type(lists).__name__}.{hint}")
    if is_arrow(lists):
        lists = from_arrow_array(lists)
    if isinstance(lists, pl.Series) and isinstance(lists.dtype, pl.List | pl.Array):
        inner = inner_dtype(lists)
        if inner.is_float():
            inner = as_labels(lists.explode(empty_as_null=False), what).dtype
            lists = lists.cast(pl.List(inner), strict=False)
        wanted = pl.List(label_dtype(inner, what))
        return lists if lists.dtype == wanted else lists.cast(wanted)
    return _from_python(as_yielded(lists), what)


def as_yielded(entries: Iterable[Any], depth: int = 1) -> list[Any]:
    """A list of the entries, each as it was when it was yielded, down to collections `depth` deep.

    A generator may go on to change the list that it yielded, and a group of `groupby` lasts only until the next.

    >>> from itertools import groupby
    >>> as_yielded(group for _, group in groupby("aab"))
    [('a', 'a'), ('b',)]
    """
    if isinstance(entries, Sequence) and (depth == 1 or set(map(type, entries)) <= {list, tuple}):
        return list(entries)

    def kept(entry: Any) -> Any:
        if type(entry) is list and depth == 1:
            return tuple(entry)
        if isinstance(entry, Iterator | MutableSequence) and not isinstance(entry, bytearray):
            return tuple(entry) if depth == 1 else as_yielded(iter(entry), depth - 1)
        is_changeable = isinstance(entry, set) or hasattr(entry, "__array_interface__")
        return entry.copy() if is_changeable else entry

    return list(map(kept, entries))


def _from_python(lists: list[object], what: str) -> pl.Series:
    # Polars' own constructor would turn 1 into "1" and 1.5 into 1, depending on which came first.
    kinds = set(map(type, lists))
    if float in kinds:
        # pandas has NaN for a missing list.
        lists = [None if isinstance(one, float) and math.isnan(one) else one for one in lists]
        kinds = set(map(type, lists))
    for kind in kinds - {NoneType}:
        if issubclass(kind, str | bytes | Mapping) or not issubclass(kind, Iterable):
            example = next(one for one in lists if type(one) is kind)
            hint = "Split it first, or pass item_separator=',' to from_baskets." if kind is str else "Put it in a list."
            hint = "Pass its keys." if issubclass(kind, Mapping) else hint
            raise InputError(f"Each of {what} must be a list of items, but one is {_brief(example)}. {hint}")
    if not all(issubclass(kind, Sized) for kind in kinds):
        lists = [list(one) if isinstance(one, Iterable) else () for one in lists]
    values: list[object] = list(chain.from_iterable(lists))  # type: ignore[arg-type]
    return _core.nest(_label_series(values, what), list(map(len, lists)))  # type: ignore[arg-type]


def from_objects(values: list[object], what: str) -> pl.Series:
    """The cells of a column of Python objects, as items or as lists of them."""
    kinds = set(map(type, values)) - {NoneType}
    if kinds and kinds <= {UUID, Decimal}:
        return pl.Series([None if value is None else str(value) for value in values])
    if any(issubclass(kind, Iterable) and not issubclass(kind, str | bytes) for kind in kinds):
        return _from_python(values, what)
    return pl.Series(values, dtype=pl.Float64) if kinds == {float} else _label_series(values, what)


def _label_series(values: list[object], what: str) -> pl.Series:
    kinds = set(map(type, values)) - {NoneType}
    odd = {kind for kind in kinds if issubclass(kind, bool) or not issubclass(kind, str | Integral)}
    values = _without_gaps(values, odd, what) if odd else values
    texts = {kind for kind in kinds - odd if issubclass(kind, str)}
    numbers = kinds - odd - texts
    if texts and numbers:
        number, text = (next(value for value in values if type(value) in side) for side in (numbers, texts))
        same = str(number) if str(number) in values else text
        raise InputError(
            f"{what} mixes integers and strings, such as {number!r} and {same!r}. Make them all one or the other."
        )
    for dtype in (pl.Int64, pl.UInt64) if numbers else (pl.String,):
        try:
            return pl.Series(values, dtype=dtype)
        except (OverflowError, TypeError, UnicodeError):
            continue
    raise InputError(f"{what} has integers beyond 64 bits, or text that is not valid Unicode. Pass plain strings.")


def _without_gaps(values: list[object], odd: set[type], what: str) -> list[object]:
    """Replace pandas' NaN or NA padding in ragged rows with None. Any other value of an `odd` type is an error."""
    values = [None if type(value) in odd and str(value) in ("nan", "<NA>") else value for value in values]
    if (value := next((value for value in values if type(value) in odd), None)) is not None:
        raise InputError(
            f"Items must be strings or integers, but {what} has the {type(value).__name__} {_brief(value)}."
        )
    return values


def _brief(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def as_item_list(items: Item | Iterable[Item], what: str) -> pl.Series:
    """One item, or several, as a series, normalised like the data's labels."""
    listed = list(items) if isinstance(items, Iterable) and not isinstance(items, str | bytes) else [items]
    return _label_series([tidy(one) if isinstance(one, str) else one for one in listed], what).drop_nulls()


def inner_dtype(lists: pl.Series) -> pl.DataType:
    """The dtype of the items in a List series."""
    return cast(pl.DataType, cast(pl.List, lists.dtype).inner)

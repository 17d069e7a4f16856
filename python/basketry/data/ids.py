"""Conversion between the labels that users see and the ids that plugins use."""

import polars as pl

from basketry import _core
from basketry.control import Control, require_polars_threads
from basketry.data.codes import as_labelled_in, flattened, nested_like
from basketry.data.labels import inner_dtype
from basketry.data.sources import ID_LISTS, Counter
from basketry.data.text.spelling import tidy
from basketry.errors import InputError


def to_labels(id_lists: pl.Series, source: Counter, control: Control) -> pl.Series:
    """Lists of ids as lists of items."""
    return _core.attach_labels(id_lists, source.items["item"], control)


def mapped(ids: pl.Series, values: pl.Series, control: Control) -> pl.Series:
    """Replace each id, alone or in lists of any depth, with its entry in `values`."""
    if ids.dtype == ID_LISTS:
        return _core.attach_labels(ids, values, control).alias(ids.name)
    return nested_like(values.gather(flattened(ids)), ids)


def named_ids(lists: pl.Series, source: Counter, control: Control) -> tuple[pl.Series, pl.Series]:
    """Like `to_ids`, for lists of the labels or the codes of the items of `source`."""
    items = source.items
    if "code" in items.columns and inner_dtype(lists) == items.schema["item"]:
        ids, is_known = to_ids(lists, items["item"], control)
        if is_known.all():
            return ids, is_known
    if "code" in items.columns:
        require_polars_threads("Looking up the codes of items")
    return to_ids(as_labelled_in(items, lists), items["item"], control)


def to_ids(lists: pl.Series, labels: pl.Series, control: Control) -> tuple[pl.Series, pl.Series]:
    """The positions in the ascending `labels` of each list's known items, and whether all were known."""
    given = inner_dtype(lists)
    if given != labels.dtype:
        if labels.is_empty():
            labels = labels.cast(given)
        elif given.is_integer() != labels.dtype.is_integer() and lists.list.drop_nulls().list.len().sum() > 0:
            raise InputError(
                f"These items are {given}, but the data's items are {labels.dtype}, such as {labels[0]!r}. "
                f"Cast the items, or read both sets of data the same way."
            )
        else:
            lists, labels = _widen(lists, labels)
    ids, is_known = _core.find_ids(lists, labels, control)
    if labels.dtype == pl.String and not is_known.all() and (respelt := _respelt(lists, labels, control)) is not None:
        return _core.find_ids(respelt, labels, control)
    return ids, is_known


def _respelt(lists: pl.Series, labels: pl.Series, control: Control) -> pl.Series | None:
    """`lists` with their items trimmed as the data's were; None if that changes none."""
    data, distinct = _core.Data.from_baskets(lists, None, control)
    given = distinct.to_list()
    if list(map(tidy, given)) == given:
        return None
    known = set(labels)
    spelt = pl.Series([label if label in known else tidy(label) for label in given])
    return _core.attach_labels(data.slice(0, len(data))[0], spelt, control)


def _widen(lists: pl.Series, labels: pl.Series) -> tuple[pl.Series, pl.Series]:
    for dtype in (labels.dtype, pl.Int64(), pl.UInt64()):
        try:
            return lists.cast(pl.List(dtype)), labels.cast(dtype)
        except pl.exceptions.InvalidOperationError:
            continue
    raise InputError(f"These items are {inner_dtype(lists)}, and do not fit the data's {labels.dtype}.")


def count_labels(lists: pl.Series, source: Counter, control: Control) -> pl.Series:
    """The count of each list of items; 0 if one of them is unknown."""
    control.require_for(lists)
    ids, is_known = named_ids(lists, source, control)
    return (source.count_ids(ids, control) * is_known.cast(pl.Int64)).alias("count")


def item_table(labels: pl.Series, counts: pl.Series, total: int, control: Control) -> pl.DataFrame:
    """The `items` frame of a source, from its ascending labels and their counts."""
    support = _core.quotients(counts, _core.repeated(total, len(counts), control), control)
    return pl.DataFrame({"item": labels, "count": counts, "support": support}).with_row_index("id")


def id_dtype(items: int) -> pl.DataType:
    """The narrowest dtype for the ids of this many items."""
    return pl.UInt8() if items <= 1 << 8 else pl.UInt16() if items <= 1 << 16 else pl.UInt32()

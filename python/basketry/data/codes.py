"""An item is its code.

With `label=`, a label depends on the extract: `corn` becomes `corn (1)` once a second product is called corn, and a
product may be renamed. So results also carry codes, and whatever applies them to other data matches by those. The
functions here take the `items` frame of a source, or any frame with its `item` and `code`.
"""

from collections.abc import Iterable, Sequence

import polars as pl

from basketry import _core
from basketry.data.labels import Item
from basketry.errors import InputError, some_of
from basketry.hints import Argument


def code_column(name: str) -> str:
    """The column of a result that has the codes of the items in the column `name`."""
    return f"{name}_code"


def codes_of(items: pl.DataFrame) -> pl.Series | None:
    """The code of each item, if the items have labels. A group, such as `category=FRUIT`, is its own code."""
    if "code" not in items.columns:
        return None
    codes = items["code"]
    return codes.cast(pl.String).fill_null(items["item"]) if codes.has_nulls() else codes


def flattened(lists: pl.Series) -> pl.Series:
    """The items of a column of items, of lists of them, or of lists of lists."""
    return flattened(lists.explode(empty_as_null=False, keep_nulls=False)) if lists.dtype == pl.List else lists


def nested_like(values: pl.Series, lists: pl.Series) -> pl.Series:
    """The inverse of `flattened`: `values` in the shape of `lists`."""
    if lists.dtype != pl.List:
        return values.alias(lists.name)
    inner = nested_like(values, lists.explode(empty_as_null=False, keep_nulls=False))
    return _core.nest(inner, lists.list.len().fill_null(0).to_list()).alias(lists.name)


def labels_named(names: Iterable[Item], items: pl.DataFrame) -> list[Item]:
    """The label that each name stands for: itself, or else that of the item with this code. An unknown name stays.

    >>> items = pl.DataFrame({"item": ["corn", "tea"], "code": [7, 8]})
    >>> labels_named(["tea", 7, "7", "corn (7)", "gin"], items)
    ['tea', 'corn', 'corn', 'corn', 'gin']
    """
    names, codes = list(names), codes_of(items)
    if codes is None or not names or (labels := set(items["item"].to_list())).issuperset(names):
        return names
    by_code = dict(zip(codes.cast(pl.String).to_list(), items["item"].to_list(), strict=True))
    # Another extract may have added the code to a label, or left it off.
    spellings = {f"{label} ({code})": label for code, label in by_code.items()} | by_code
    unknown = {name for name in names if name not in labels and str(name) not in spellings}
    shared = [(label.removesuffix(f" ({code})"), label) for code, label in by_code.items()] if unknown else []
    if unclear := sorted(unknown.intersection(name for name, _ in shared)):
        meanings = some_of(label for name, label in shared if name == unclear[0])
        raise InputError(
            f"{unclear[0]!r} is not a whole label in this data, which has {meanings}. Name one, or its code."
        )
    return [name if name in labels else spellings.get(str(name), name) for name in names]


def as_labelled_in(items: pl.DataFrame, labels: pl.Series, codes: pl.Series | None = None) -> pl.Series:
    """A column of items, or of lists of them, with each item as `items` spells it.

    Items are matched by their `codes`, a column of the same shape, or else by `labels_named`. One that has no match
    gets a spelling that no item has.
    """
    codes = _if_codes(codes, labels)
    if items.is_empty() or (codes is None and "code" not in items.columns):
        return labels
    given = flattened(labels)
    spelt = _by_name(given, items) if codes is None else _by_code(given, _beside(codes, labels), items)
    return labels if spelt.dtype == given.dtype and spelt.equals(given) else nested_like(spelt, labels)


def _if_codes(codes: pl.Series | None, labels: pl.Series) -> pl.Series | None:
    """`codes`, unless it is a user's own column of that name, which is not a list where the items are."""
    return None if codes is None or codes.dtype.is_nested() != labels.dtype.is_nested() else codes


def _beside(codes: pl.Series, labels: pl.Series) -> pl.Series:
    """The code of each of the flattened `labels`. A row with no codes, as one added by hand, has its labels instead."""
    if codes.has_nulls():
        codes = codes.cast(labels.dtype).zip_with(codes.is_not_null(), labels)
    if not _have_one_shape(codes, labels):
        raise InputError(
            f"The column {codes.name!r} does not have a code for each item of {labels.name!r}. If the items were "
            "edited, drop the codes."
        )
    return flattened(codes)


def _have_one_shape(codes: pl.Series, labels: pl.Series) -> bool:
    if pl.List not in (codes.dtype, labels.dtype):
        return True
    if codes.dtype != pl.List or labels.dtype != pl.List or not codes.list.len().equals(labels.list.len()):
        return False
    return _have_one_shape(codes.explode(empty_as_null=False), labels.explode(empty_as_null=False))


def _by_name(names: pl.Series, items: pl.DataFrame) -> pl.Series:
    distinct = names.drop_nulls().unique()
    return _replaced(names, distinct, pl.Series(map(str, labels_named(distinct.to_list(), items)), dtype=pl.String))


def _by_code(labels: pl.Series, codes: pl.Series, items: pl.DataFrame) -> pl.Series:
    firsts = codes.arg_unique()
    ours = pl.DataFrame({"label": labels.gather(firsts), "code": codes.gather(firsts)}).cast(pl.String)
    names, their_codes = items["item"].cast(pl.String), codes_of(items)
    if their_codes is None:
        # Data that was read without labels has either the codes or the names as its items.
        by_label, by_code = (int(column.is_in(names.implode()).sum()) for column in ours)
        if (by_label > by_code or not by_code) and items.schema["item"] == pl.String:
            _refuse_shared_names(ours, names)
            return labels
    found = _replaced(ours["code"], names if their_codes is None else their_codes.cast(pl.String), names)
    if their_codes is not None:
        _refuse_edited(ours, found, names)
    if not items.schema["item"].is_integer():
        found = found.fill_null(_unmatched(ours, found, items))
    elif found.has_nulls():
        found = found.fill_null(str(min(set(range(items.height + 1)).difference(items["item"].to_list()))))
    wide = pl.UInt64 if items.schema["item"] == pl.UInt64 else pl.Int64
    return _replaced(codes, codes.gather(firsts), found.cast(wide) if items.schema["item"].is_integer() else found)


def _refuse_edited(ours: pl.DataFrame, found: pl.Series, names: pl.Series) -> None:
    """A product may take another's name. But if most labels and codes name two different items, some were edited."""
    is_torn = (found != ours["label"]).fill_null(False) & ours["label"].is_in(names.implode())
    if 2 * is_torn.sum() > ours.height:
        (label, code), other = ours.filter(is_torn).row(0), found.filter(is_torn)[0]
        raise InputError(
            f"These patterns give {label!r} the code {code}, which is that of {other!r} in this data. If their items "
            "were edited, drop the codes. If the codes are right, put them in place of the labels."
        )


def _refuse_shared_names(ours: pl.DataFrame, names: pl.Series) -> None:
    """`corn (1)` cannot be counted among names alone, where every corn is `corn`."""
    label, suffix = pl.col("label"), pl.format(" ({})", "code")
    is_lost = ~label.is_in(names.implode()) & label.str.strip_suffix(suffix).is_in(names.implode())
    if len(shared := ours.filter(is_lost)["label"]):
        raise InputError(
            "{!r} is one of several items with that name, and this data has no codes to tell them apart. Read its "
            "codes as {}, and its names as {}.",
            shared[0],
            Argument("item"),
            Argument("label"),
        )


def _unmatched(ours: pl.DataFrame, found: pl.Series, items: pl.DataFrame) -> pl.Series:
    """Spellings for the codes that were not found. A label that another item has in this data must not match it."""
    taken, spellings = set(items["item"].to_list()), []
    for label, code in ours.filter(found.is_null()).rows():
        # What is its own code, as a group or a range is, has only its name to go by.
        spelling = label
        while label != code and spelling in taken:
            spelling = f"{spelling} ({code})"
        spellings.append(spelling)
    return found.clone().scatter(found.is_null().arg_true(), pl.Series(spellings, dtype=pl.String))


def _replaced(values: pl.Series, old: pl.Series, new: pl.Series) -> pl.Series:
    return values.replace_strict(old, new, default=None, return_dtype=new.dtype) if len(old) else new.clear(len(values))


def coded_items(labels: Sequence[pl.Series], codes: Sequence[pl.Series | None]) -> pl.DataFrame:
    """The distinct `item`s in some columns of a result, ascending, and their `code` if all the columns have codes."""
    parts = [flattened(one).to_frame("item") for one in labels]
    beside = [
        _beside(own, one) for one, own in zip(labels, map(_if_codes, codes, labels), strict=True) if own is not None
    ]
    if len(beside) == len(parts):
        parts = [part.with_columns(code=own) for part, own in zip(parts, beside, strict=True)]
    distinct = pl.concat([part.unique() for part in parts], how="vertical_relaxed").drop_nulls("item")
    return distinct.sort(distinct.columns).unique(distinct.columns[-1], keep="first", maintain_order=True)

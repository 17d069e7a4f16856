"""The items that a user names in a question about the data."""

import polars as pl

from basketry.control import Control
from basketry.data import Counter
from basketry.data.binning import check_same_bins
from basketry.data.labels import as_item_list
from basketry.errors import InputError
from basketry.mining.constraints import Items, Selection


def named_items(items: Items, argument: str, source: Counter, control: Control) -> pl.DataFrame:
    """The `id` and `item` of each, once, in the order given. There must be one at least, and all must occur."""
    labels, table = as_item_list(items, argument).unique(maintain_order=True), source.items
    if labels.is_empty():
        raise InputError(f"{argument} names no item.")
    check_same_bins(labels, source)
    ids = dict(table["item", "id"].rows())
    for label in labels:
        if label in ids:
            continue
        if "column" in table.columns and (values := table["item"].filter(table["column"] == str(label))).len():
            raise InputError(f"{argument} takes items, such as {values[0]!r}, and {label!r} is a whole column.")
        nearest = Selection(source, (), control).suggestion(label)
        raise InputError(f"{argument} names {label!r}, which does not occur in the data.{nearest}")
    return table["id", "item"][[ids[label] for label in labels]]

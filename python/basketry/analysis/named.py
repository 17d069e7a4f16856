"""The items that a user names in a question about the data."""

import polars as pl

from basketry.control import Control
from basketry.data import Counter
from basketry.data.labels import as_item_list
from basketry.data.layouts.bins import check_same_bins
from basketry.errors import InputError
from basketry.mining.constraints import Items, Selection


def named_items(items: Items, argument: str, source: Counter, control: Control) -> pl.DataFrame:
    """The `id` and `item` of each, once, in the order given. There must be one at least, and all must occur."""
    labels, table = as_item_list(items, argument).unique(maintain_order=True), source.items
    if labels.is_empty():
        raise InputError(f"{argument} names no item.")
    check_same_bins(labels, source)
    ids = dict(table["item", "id"].rows())
    if absent := [label for label in labels if label not in ids]:
        # This raises for all but an item that the data had before it was filtered.
        Selection(source, (), control).labels(argument, absent, columns=False)
        raise InputError(f"{argument} names {absent[0]!r}, which occurs only in transactions that were left out.")
    return table["id", "item"][[ids[label] for label in labels]]

"""The items that a user names in a constraint, as ids."""

from collections.abc import Iterable

import polars as pl

from basketry.control import Control
from basketry.data import Counter, Transactions
from basketry.data.labels import Item, as_item_list
from basketry.data.subsets import without_items
from basketry.errors import InputError, did_you_mean

Items = Item | Iterable[Item]
# Suggestions come from the commonest items only: comparing with millions would take seconds.
_SUGGESTED_FROM = 20_000


class Selection:
    """The data without its excluded items, and the ids that other constraints have there."""

    def __init__(self, source: Counter, exclude: Items, control: Control) -> None:
        self._whole = source
        self.excluded = self._labels("exclude", exclude)
        self.source = without_items(source, _ids(self.excluded, source), control)

    def allowed(self, argument: str, items: Items | None) -> tuple[int, ...] | None:
        """The ids of the items that are allowed; None if all are."""
        return None if items is None else _ids(self._labels(argument, items), self.source)

    def required(self, items: Items) -> tuple[int, ...] | None:
        """The ids of the items in `contains`; None if no transaction has one of them."""
        labels = self._labels("contains", items, columns=False)
        for item in labels & self.excluded:
            raise InputError(f"{item!r} is in both contains and exclude.")
        ids = _ids(labels, self.source)
        return ids if len(ids) == len(labels) else None

    def _labels(self, argument: str, items: Items, *, columns: bool = True) -> set[Item]:
        """The items named, where the name of a table's column stands for all of its items."""
        if isinstance(items, tuple) and not items:
            return set()
        table = self._whole.items
        absent = self._whole._absent if isinstance(self._whole, Transactions) else frozenset()
        known, labels = absent.union(table["item"]), set()
        column_names = set(table["column"].drop_nulls()) if "column" in table.columns else set()
        for item in as_item_list(items, argument):
            if item in known:
                labels.add(item)
            elif item in column_names and columns:
                labels.update(table.filter(pl.col("column") == item)["item"])
            elif item in column_names:
                example = table.filter(pl.col("column") == item)["item"][0]
                raise InputError(f"{argument} takes items, such as {example!r}, and {item!r} is a whole column.")
            else:
                common = table.top_k(_SUGGESTED_FROM, by="count")["item"]
                raise InputError(
                    f"{argument} names {item!r}, which is not an item of the "
                    f"data.{did_you_mean(item, [*common, *column_names])}"
                )
        return labels


def _ids(labels: set[Item], source: Counter) -> tuple[int, ...]:
    if not labels:
        return ()
    items = source.items
    return tuple(items["id"].filter(items["item"].is_in(list(labels))))

"""The items that a user names in constraints, as ids."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import polars as pl

from basketry.control import Control
from basketry.data import Counter, Transactions
from basketry.data.labels import Item, as_item_list
from basketry.data.subsets import without_items
from basketry.errors import InputError, did_you_mean, some_of, warn
from basketry.mining.thresholds import flag
from basketry.plugin.generators import RuleQuery

Items = Item | Iterable[Item]
# Suggestions come from the commonest items only: comparing with millions would take seconds.
_SUGGESTED_FROM = 20_000


class Selection:
    """The data that is to be mined, and the ids that the constraints have there.

    Excluded items are removed. So are the rows that say nothing about the column of `consequent`:
    an unknown income is not a low one.
    """

    def __init__(self, source: Counter, exclude: Items, control: Control, *, consequent: Items | None = None) -> None:
        self._whole = source
        # An iterator can be read only once, and this is needed twice.
        self._consequent = None if consequent is None else as_item_list(consequent, "consequent")
        self._excluded = self.labels("exclude", exclude)
        source = self._with_outcomes(source, control)
        self.source = without_items(source, _ids(self._excluded, source), control)

    def required(self, items: Items) -> tuple[int, ...] | None:
        """The ids of the items in `contains`; None if no transaction has one of them."""
        labels = self.labels("contains", items, columns=False)
        for item in labels & self._excluded:
            raise InputError(f"{item!r} is in both contains and exclude.")
        ids = _ids(labels, self.source)
        return ids if len(ids) == len(labels) else None

    def sides(self, query: RuleQuery, antecedent: Items | None, *, negative: bool) -> RuleQuery:
        """`query` with the items that are allowed on each side."""
        left, right = (
            None if items is None else _ids(self.labels(side, items), self.source)
            for side, items in [("antecedent", antecedent), ("consequent", self._consequent)]
        )
        negatable = self._negatable(right) if flag("negative", negative) else None
        return replace(query, antecedent=left, consequent=right, negatable=negatable)

    def strangers(self, items: Iterable[Item]) -> list[object]:
        """Those of `items` that were never in the data."""
        return [item for item in items if item not in self._known]

    def suggestion(self, item: object) -> str:
        """A sentence that offers the nearest item or column, if one is near."""
        if isinstance(item, str) and item in self._columns:
            return f" {item!r} is a whole column; name its items, such as {self._columns[item][0]!r}."
        return did_you_mean(item, [*self._whole.items.top_k(_SUGGESTED_FROM, by="count")["item"], *self._columns])

    @cached_property
    def _known(self) -> frozenset[Item]:
        absent = self._whole._absent if isinstance(self._whole, Transactions) else frozenset()
        return absent.union(self._whole.items["item"].to_list())

    @cached_property
    def _columns(self) -> dict[str, list[Item]]:
        """The items of each column of a table."""
        items = self._whole.items
        if "column" not in items.columns:
            return {}
        return dict(items.drop_nulls("column").group_by("column", maintain_order=True).agg("item").rows())

    def labels(self, argument: str, items: Items, *, columns: bool = True) -> set[Item]:
        """The items named, where the name of a table's column stands for all of its items."""
        labels: set[Item] = set()
        for item in () if isinstance(items, tuple) and not items else as_item_list(items, argument):
            if item in self._known:
                labels.add(item)
            elif item not in self._columns:
                raise InputError(f"{argument} names {item!r}, which is not an item of the data.{self.suggestion(item)}")
            elif columns:
                labels.update(self._columns[item])
            else:
                raise InputError(
                    f"{argument} takes items, such as {self._columns[item][0]!r}, and {item!r} is a whole column."
                )
        return labels

    def _outcome_columns(self) -> list[str]:
        """The columns that `consequent` names, or else the one column that all its items are values of."""
        if self._consequent is None or not self._columns:
            return []
        named, items = self.strangers(self._consequent), self.labels("consequent", self._consequent)
        owners = [name for name, values in self._columns.items() if items and items.issubset(values)]
        return [name for name in self._columns if name in named] or owners

    def _with_outcomes(self, source: Counter, control: Control) -> Counter:
        columns = self._outcome_columns()
        if not columns or not isinstance(source, Transactions):
            return source
        rows = source.attributes.select(pl.all_horizontal(pl.col(columns).is_not_null())).to_series().arg_true()
        if len(rows) == source.attributes.height:
            return source
        kept = source._keeping_rows(rows, control)
        warn(
            f"Left out {source.total - kept.total:,} of {source.total:,} transactions, in which {some_of(columns)} is "
            "missing."
        )
        return kept

    def _negatable(self, allowed: tuple[int, ...] | None) -> tuple[int, ...]:
        """Where a column has nulls, the absence of one of its values says nothing."""
        items = self.source.items
        if "column" in items.columns:
            whole = self._whole.items.group_by("column").agg(pl.col("count").sum())
            is_complete = pl.col("count").sum().over("column") == self.source.total
            was_complete = pl.col("column").is_in(
                whole.filter(pl.col("count") == self._whole.total)["column"].implode()
            )
            items = items.filter(pl.col("column").is_null() | is_complete | was_complete)
        return tuple(items["id"] if allowed is None else items["id"].filter(items["id"].is_in(allowed)))


def _ids(labels: set[Item], source: Counter) -> tuple[int, ...]:
    if not labels:
        return ()
    # Not `is_in`, which would need Polars' threads, and a forked child has none.
    return tuple(id for id, item in enumerate(source.items["item"].to_list()) if item in labels)

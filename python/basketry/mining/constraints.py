"""Resolve the items named in constraints to ids."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

import polars as pl

from basketry.control import Control, flag, require_polars_threads
from basketry.data import Counter, in_memory, require_in_memory
from basketry.data.bins import check_same_bins
from basketry.data.codes import labels_named
from basketry.data.labels import Item, Items, as_item_list
from basketry.data.levels import ancestors, level_named, with_levels
from basketry.data.sources import is_table
from basketry.data.subsets import without_items
from basketry.data.text.columns import as_name, as_names
from basketry.errors import InputError, did_you_mean, warn
from basketry.hints import Name
from basketry.plugin.generators import RuleQuery
from basketry.plugin.taxonomy import Taxonomy
from basketry.results.nulls import flags_with_gaps, known_rows

Q = TypeVar("Q", bound=RuleQuery)
# Suggest only from the most common items: comparing against millions would take seconds.
_SUGGESTED_FROM = 20_000


class Selection:
    """The data to mine, and the ids of the constraints' items in it.

    Excluded items are removed, as are the items of a table's `adjusted` columns. Rows where the column of `consequent`
    is null are removed too: an unknown income is not a low one. If `consequent` spans several columns and the caller
    evaluates them `by_column`, all rows are kept. The groups at `levels` are then added as items.
    """

    def __init__(
        self,
        source: Counter,
        exclude: Items,
        control: Control,
        *,
        consequent: Items | None = None,
        adjusted: Sequence[str] = (),
        by_column: bool = False,
        levels: str | Sequence[str] = (),
    ) -> None:
        self._whole = self.source = source
        self._mined_groups: frozenset[Item] = frozenset()
        self._adjusted = self._items_of(adjusted) if is_table(source) else {}
        # An iterator can be read only once, and this is needed twice.
        self._consequent = None if consequent is None else as_item_list(consequent, "consequent")
        self._excluded = self.labels("exclude", exclude)
        columns = self._outcome_columns()
        self._judged = source if by_column and len(columns) > 1 else without_blank_rows(source, columns, control)
        self.source = without_items(self._judged, _ids({*self._excluded, *self._adjusted}, self._judged), control)
        # Empty data has no hierarchy to check the names against.
        if (levels := as_names(levels, "levels")) and source.items.height:
            self.source = tx = with_levels(require_in_memory(self.source, Name("levels")), levels, control)
            self._mined_groups = frozenset(pl.concat(tx.groups).drop_nulls().unique())

    def taxonomy(self, across: str | None = None, same: str | None = None) -> Taxonomy | None:
        """The constraints imposed by `levels`, and by the level that rules must go `across` or stay the `same` in."""
        if across is not None and same is not None:
            raise InputError("Give {} or {}, not both.", Name("across"), Name("same"))
        level = as_name(across or same, "across" if across else "same")
        if not self.source.items.height or (level is None and not self._mined_groups):
            return None
        tx = require_in_memory(self.source, Name("across" if across else "same"))
        # Ranks start at 1, which leaves 0 for the items that have no category.
        categories = None if level is None else tx.items[level_named(tx, level)].rank("dense").fill_null(0)
        return Taxonomy(ancestors(tx) if self._mined_groups else None, categories, across is not None)

    def _items_of(self, columns: Sequence[str]) -> dict[Item, str]:
        """Map each item of `columns` to its column. A flag's item is just the column name."""
        return {item: name for name in columns for item in self._columns.get(name, [name])}

    def required(self, items: Items) -> tuple[int, ...] | None:
        """The ids of the items in `contains`; None if no transaction has one of them."""
        labels = self._mined("contains", self._kept("contains", items, columns=False))
        ids = _ids(labels, self.source)
        return ids if len(ids) == len(labels) else None

    def path(self, argument: str, items: Items) -> pl.DataFrame:
        """The `item`, `id` and any `code` of some items, in order. One that was filtered out has only its `item`."""
        if isinstance(items, set | frozenset):
            raise InputError("{} has an order, so it must be a list, not a set.", Name(argument))
        named = [self._kept(argument, [item], columns=False) for item in as_item_list(items, argument)]
        known = self.source.items.select(pl.col("^(item|id|code)$"))
        labels = pl.Series("item", [label for (label,) in named], known.schema["item"], strict=False)
        return labels.to_frame().join(known, on="item", how="left", maintain_order="left")

    def any_of(self, argument: str, items: pl.Series) -> tuple[int, ...]:
        """The ids of one or more items, or of those of a group."""
        if items.is_empty():
            raise InputError("{} names no item.", Name(argument))
        return _ids(self._kept(argument, items, columns=True), self.source)

    def _kept(self, argument: str, items: Items, *, columns: bool) -> set[Item]:
        """The `labels`, none of which may be excluded."""
        labels = self.labels(argument, items, columns=columns)
        if both := sorted(labels & self._excluded):
            raise InputError(f"{both[0]!r} is in both {argument} and exclude.")
        return labels

    def sides(self, query: Q, antecedent: Items | None, *, negative: bool) -> Q:
        """`query` with the items that are allowed on each side."""
        left, right = self._sides(antecedent, query.taxonomy)
        negatable = self._negatable(right) if flag("negative", negative) else None
        return replace(query, antecedent=left, consequent=right, negatable=negatable)

    def side_ids(self, antecedent: Items | None, taxonomy: Taxonomy | None = None) -> list[pl.Series]:
        """The ids allowed in the antecedent, and the ids allowed in the consequent."""
        sides = self._sides(antecedent, taxonomy)
        return [self.source.items["id"] if ids is None else pl.Series(ids, dtype=pl.UInt32) for ids in sides]

    def _sides(self, antecedent: Items | None, taxonomy: Taxonomy | None) -> list[tuple[int, ...] | None]:
        """The ids allowed on each side. An item with no category satisfies neither `same` nor `across`."""
        sides = [self._side("antecedent", antecedent), self._side("consequent", self._consequent)]
        if taxonomy is None or taxonomy.categories is None or taxonomy.categories.min():
            return sides
        placed = (taxonomy.categories > 0).arg_true()
        return [tuple(placed if ids is None else placed.filter(placed.is_in(ids))) for ids in sides]

    def _side(self, argument: str, items: Items | None) -> tuple[int, ...] | None:
        return None if items is None else _ids(self._mined(argument, self.labels(argument, items)), self.source)

    def _mined(self, argument: str, labels: set[Item]) -> set[Item]:
        """Return `labels`, or raise if one of them belongs to a column that is adjusted for."""
        if columns := sorted({self._adjusted[item] for item in labels & self._adjusted.keys()}):
            raise InputError(
                "{!r} is in both {} and {}. A column that is adjusted for is not mined.",
                columns[0],
                Name(argument),
                Name("adjust_for"),
            )
        return labels

    def strangers(self, items: Iterable[Item]) -> list[object]:
        """The `items` that were never in the data."""
        return [item for item in self._named(items) if item not in self._known and item not in self._mined_groups]

    def suggestion(self, item: object) -> str:
        """A sentence that suggests the closest item or column, if there is a close match."""
        if isinstance(item, str) and item in self._columns:
            return f" {item!r} is a whole column; name its items, such as {self._columns[item][0]!r}."
        common = self._whole.items.sort("count", descending=True, maintain_order=True).head(_SUGGESTED_FROM)
        codes = common.get_column("code", default=pl.Series()).drop_nulls()
        return did_you_mean(item, [*common["item"], *self._sets, *codes])

    @cached_property
    def _known(self) -> frozenset[Item]:
        tx = in_memory(self._whole)
        absent = frozenset() if tx is None else tx.absent
        return absent.union(self._whole.items["item"].to_list())

    @cached_property
    def _columns(self) -> dict[str, list[Item]]:
        """The items of each column of a table."""
        items = self._whole.items
        if "column" not in items.columns:
            return {}
        require_polars_threads("Naming the items of a table")
        return dict(items.drop_nulls("column").group_by("column", maintain_order=True).agg("item").rows())

    @cached_property
    def _sets(self) -> dict[str, list[Item]]:
        """Map each table column, and each group such as `category=FRUIT`, to its items."""
        require_polars_threads("A name that is not that of an item")
        tx, sets = in_memory(self._whole), dict(self._columns)
        for groups in () if tx is None else tx.groups:
            members = pl.DataFrame({"group": groups, "item": self._whole.items["item"]}).drop_nulls()
            sets |= dict(members.group_by("group").agg("item").rows())
        return sets

    def labels(self, argument: str, items: Items, *, columns: bool = True) -> set[Item]:
        """The named items. A table column, or a group that is not mined, expands to all of its items."""
        labels: set[Item] = set()
        for item in () if isinstance(items, tuple) and not items else self._named(as_item_list(items, argument)):
            if item in self._known or item in self._mined_groups:
                labels.add(item)
            elif item not in self._sets:
                message = f"{argument} names {item!r}, which is not an item of the data.{self.suggestion(item)}"
                # The same exclusion list (bags, postage) may be reused for several datasets.
                if argument != "exclude":
                    raise InputError(message)
                warn(message)
            elif columns:
                labels.update(self._sets[item])
            else:
                whole = "column" if item in self._columns else "group"
                raise InputError(
                    f"{argument} takes items, such as {self._sets[item][0]!r}, and {item!r} is a whole {whole}."
                )
        return labels

    def _named(self, names: Iterable[Item]) -> list[Item]:
        """The labels that some labels or codes stand for. A column or a group keeps its name."""
        names = list(names)
        unknown = [name for name in names if name not in self._known and name not in self._sets]
        meant = dict(zip(unknown, labels_named(unknown, self._whole.items), strict=True))
        return [meant.get(name, name) for name in names]

    def _outcome_columns(self) -> list[str]:
        """The columns that `consequent` names, or else the single column that all its items belong to."""
        if self._consequent is None or not self._columns:
            return []
        named, items = self.strangers(self._consequent), self.labels("consequent", self._consequent)
        owners = [name for name, values in self._columns.items() if items and items.issubset(values)]
        return [name for name in self._columns if name in named] or owners

    def _negatable(self, allowed: tuple[int, ...] | None) -> tuple[int, ...]:
        """The ids that may be negated. In a column with nulls, the absence of a value says nothing."""
        items = self.source.items
        if is_table(self.source):
            # Count before excluded items are removed: a row with an excluded item still has a value.
            known = self._judged.items.group_by("column").agg(pl.col("count").sum())
            complete = known.filter(pl.col("count") == self._judged.total)["column"]
            items = items.filter(pl.col("column").is_null() | pl.col("column").is_in(complete.implode()))
            items = items.filter(~pl.col("item").is_in(flags_with_gaps(self.source)))
        return tuple(items["id"] if allowed is None else items["id"].filter(items["id"].is_in(allowed)))


def without_blank_rows(source: Counter, columns: Sequence[str], control: Control) -> Counter:
    """The rows of a table that have a value in each of `columns`, with a warning if there are others."""
    tx = in_memory(source) if columns and is_table(source) else None
    if tx is None or len(rows := known_rows(tx, columns)) == tx.attributes.height:
        return source
    kept = tx.keeping_rows(rows, control)
    missing = " or ".join(repr(name) for name in columns if tx.attributes[name].has_nulls())
    warn(f"Left out {source.total - kept.total:,} of {source.total:,} transactions, in which {missing} is missing.")
    return kept


def _ids(labels: set[Item], source: Counter) -> tuple[int, ...]:
    if not labels:
        return ()
    if source.items.schema["item"] == pl.String:
        # When groups are mined too, integer items become strings.
        labels = set(map(str, labels))
    # Not `is_in`, which would need Polars' threads, and a forked child has none.
    return tuple(id for id, item in enumerate(source.items["item"].to_list()) if item in labels)


def named_items(items: Items, argument: str, source: Counter, control: Control) -> pl.DataFrame:
    """The `id` and `item` of each distinct item, in the given order. At least one is required, and all must occur."""
    names, table = as_item_list(items, argument), source.items
    if names.is_empty():
        raise InputError(f"{argument} names no item.")
    check_same_bins(names, source)
    labels = list(dict.fromkeys(labels_named(names, table)))
    ids = dict(table["item", "id"].rows())
    if absent := [label for label in labels if label not in ids]:
        # This raises unless the item was in the data before filtering.
        Selection(source, (), control).labels(argument, absent, columns=False)
        raise InputError(f"{argument} names {absent[0]!r}, which occurs only in transactions that were left out.")
    return table["id", "item"][[ids[label] for label in labels]]

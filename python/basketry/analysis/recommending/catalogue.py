"""The items that a recommender knows, and what it says of one that it does not."""

from collections.abc import Iterable, Mapping
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from typing import Any

import polars as pl

from basketry import _core
from basketry.data import Transactions
from basketry.data.arrow import from_arrow_array, is_arrow
from basketry.data.labels import Items, as_item_list
from basketry.data.text.spelling import tidy
from basketry.errors import InputError, some_of, warn
from basketry.results.spellings import case_twins

# A warning names so many unknown items. For each, so many names are compared closely, and the best few are given.
_NAMED, _COMPARED, _SUGGESTED = 3, 8, 3
_ALIKE, _ABOUT_AS_CLOSE = 0.6, 0.1


class Catalogue:
    """Finds an item's id by its label or its code. An item that it does not have gets None, and a warning."""

    def __init__(self, labels: pl.Series, codes: pl.Series, counts: pl.Series) -> None:
        self.labels, self.codes = labels.rechunk(), codes.rechunk() if codes.count() else None
        self._counts = counts
        self._by_code = dict(zip(codes.drop_nulls().cast(pl.String).to_list(), range(len(codes)), strict=False))
        self._by_name = self._by_code | dict(zip(labels.cast(pl.String).to_list(), range(len(labels)), strict=True))
        # In a service, the same new products come again and again.
        self._nearest = lru_cache(maxsize=10_000)(self._find_nearest)

    @classmethod
    def of(cls, tx: Transactions) -> "Catalogue":
        """The items of some data."""
        return cls(tx.labels, tx.items.get_column("code", default=tx.labels.clear(len(tx.labels))), tx.items["count"])

    def __len__(self) -> int:
        return len(self.labels)

    def find(self, items: Iterable[object]) -> list[int | None]:
        """The id of each item, with no warning."""
        return _find(list(map(str, items)), self._by_name)

    def in_baskets(self, items: pl.Series) -> list[int | None]:
        """The id of each of the distinct items of some baskets."""
        names = items.to_list()
        return self._checked(names, self.find(names))

    def in_data(self, tx: Transactions, *, expects_new: bool = False) -> list[int | None]:
        """The id of each item of `tx`. If it `expects_new` items, there is a warning only if all are new."""
        # In other data, the same code may have a different most common label.
        has_codes = bool(self._by_code) and "code" in tx.items.columns
        names, known = (tx.items["code"], self._by_code) if has_codes else (tx.labels, self._by_name)
        texts = list(map(str, names.to_list()))
        if tx.merges_case:
            known = known | {name: known[twin] for name, twin in case_twins(texts, known).items()}
        ids = _find(texts, known)
        return ids if expects_new and ids.count(None) < len(ids) else self._checked(names.to_list(), ids)

    def in_list(self, items: Items, what: str) -> list[int]:
        """The ids of those that it has of the `items`, which a message calls `what`."""
        if isinstance(items, Mapping) or hasattr(items, "columns"):
            raise InputError(f"Expected a list of {what}; got a {type(items).__name__}.")
        items = from_arrow_array(items) if is_arrow(items) else items
        listed: list[Any] = (
            list(items) if isinstance(items, Iterable) and not isinstance(items, str | bytes) else [items]
        )
        ids = self.find(listed)
        if None in ids:
            # A whole stock list would take long to check, and what was found is an item.
            missing = [item for item, found in zip(listed, ids, strict=True) if found is None]
            self._warn_of(
                as_item_list(missing, f"the list of {what}").unique(maintain_order=True).to_list(), what, is_all=False
            )
        return [found for found in ids if found is not None]

    def _checked(self, names: list[object], ids: list[int | None]) -> list[int | None]:
        if None in ids:
            # A None in a basket is read as the label "".
            unknown = [name for name, found in zip(names, ids, strict=True) if found is None and str(name).strip()]
            self._warn_of(unknown, "the items in these baskets", is_all=ids.count(None) == len(ids))
        return ids

    def _warn_of(self, unknown: list[object], what: str, *, is_all: bool) -> None:
        if not unknown:
            return
        listed = some_of(unknown, _NAMED)
        if is_all:
            fact = f"The recommender knows none of {what}: {listed}."
        else:
            fact = f"The recommender has never seen, and so ignores, some of {what}: {listed}."
        questions = [
            f" Did you mean {' or '.join(map(repr, nearest))}{f' for {name!r}' if len(unknown) > 1 else ''}?"
            for name in unknown[:_NAMED]
            if (nearest := self._nearest(str(name)))
        ]
        warn("{}{}", fact, "".join(questions))

    @cached_property
    def _names(self) -> tuple[list[str], _core.Names]:
        """The labels, commonest first so that a tie goes to the likeliest."""
        names = self.labels[self._counts.arg_sort(descending=True)].to_list()
        return names, _core.Names(names)

    def _find_nearest(self, text: str) -> list[str]:
        # A number that is nearly the same is another product altogether.
        if self.labels.dtype != pl.String or text.isdigit():
            return []
        (names, index), typed = self._names, text.casefold()
        likeness = {}
        for name in (names[place] for place in index.nearest(text, _COMPARED)):
            ratio = SequenceMatcher(None, name.casefold(), typed).ratio()
            if ratio >= _ALIKE or all(word in name.casefold() for word in typed.split()):
                likeness[name] = ratio
        best = sorted(likeness, key=likeness.__getitem__, reverse=True)[:_SUGGESTED]
        return [name for name in best if likeness[name] >= likeness[best[0]] - _ABOUT_AS_CLOSE]


def _find(texts: list[str], known: dict[str, int]) -> list[int | None]:
    ids = list(map(known.get, texts))
    if None not in ids:
        return ids
    return [known.get(tidy(text)) if found is None else found for text, found in zip(texts, ids, strict=True)]

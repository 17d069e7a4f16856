"""A recommender that is fitted to transactions, and needs no settings."""

import os
from collections.abc import Iterable
from typing import Any, Self, Unpack

import polars as pl

from basketry import _core
from basketry.analysis.recommending.evaluation import hide_one, scores_of
from basketry.control import Control, Limits, flag, guarded, limited
from basketry.data import Baskets, Transactions, as_source, in_memory, require_in_memory
from basketry.data.text.numbers import narrowed
from basketry.data.text.spelling import tidy
from basketry.errors import InputError, did_you_mean, warn
from basketry.hints import Argument, Function, Name
from basketry.reading.layouts import objects
from basketry.reading.layouts.baskets import columns_beside
from basketry.results.spellings import case_twins
from basketry.results.store import as_path, load, save

_FITTED = ["transactions", "popularity", "associates", "counts", "strengths"]
_COLUMNS = ["item", "code", "customer", *_FITTED, "total"]
_REASONS = pl.Series(["rule", "habit", "popular"])


class Recommender:
    """Recommends the items most likely to be added to a basket, with a reason for each.

    An item's score adds up three kinds of evidence: rules from each item of the basket, the customer's own habit if
    the data has customers, and popularity. It is fitted once, never changes, and is thread-safe.

    Args:
        tx: The transactions to learn from, or a list of baskets.
        **limits: See `Limits`.

    >>> recommender = Recommender([["gin", "tonic"]] * 20 + [["milk"]] * 30 + [["tea"]] * 25 + [["jam"]] * 25)
    >>> recommender.recommend([["gin"]], n=2)["item", "reason", "antecedent"].rows()
    [('tonic', 'rule', 'gin'), ('milk', 'popular', None)]
    """

    @limited
    def __init__(self, tx: Transactions | Baskets, **limits: Unpack[Limits]) -> None:
        with Control(**limits) as control:
            source = require_in_memory(as_source(tx, control), Function("Recommender"))
            if source.items.is_empty():
                raise InputError("These transactions have no items, so there is nothing to recommend.")
            numbers, people = source.known_customers(), pl.Series([], dtype=pl.String)
            if numbers is not None:
                firsts = (numbers.is_first_distinct() & numbers.is_not_null()).arg_true()
                people = _as_keys(source.attributes[str(source.customer)].gather(firsts))
            fitted = dict(zip(_FITTED, _core.fit_recommender(source.native, numbers, control), strict=True))
            codes = source.items.get_column("code", default=source.labels.clear(len(source.labels)))
            names = [pl.DataFrame({"item": source.labels, "code": codes}), people.to_frame("customer")]
        self._prepare(pl.concat(names, how="diagonal").with_columns(**fitted, total=pl.lit(source.total, pl.Int64)))

    def _prepare(self, table: pl.DataFrame) -> None:
        """Build the model from a row for each item and then for each customer."""
        items, people = table["item"].count(), table["customer"].drop_nulls()
        self._table, self._labels = table, table["item"].head(items).rechunk()
        self._codes = table["code"].head(items).rechunk() if table["code"].count() else None
        self._model = _core.Recommender(tuple(table[_FITTED]), items, table["total"][0])
        self._by_code = dict(zip(table["code"].drop_nulls().cast(pl.String).to_list(), range(items), strict=False))
        self._by_name = self._by_code | dict(zip(self._labels.cast(pl.String).to_list(), range(items), strict=True))
        self._has_warned = False
        self._customers = dict(zip(people.to_list(), range(len(people)), strict=True))

    @limited
    def recommend(
        self,
        baskets: Transactions | Baskets,
        n: int = 5,
        *,
        customer: Iterable[object] | None = None,
        new_only: bool = False,
        **limits: Unpack[Limits],
    ) -> pl.DataFrame:
        """Recommend the `n` best items that each basket lacks. An empty basket gets habitual or popular items.

        The result has `transaction`, `rank`, `item` and `score`. `reason` is the largest part of the score: `rule`,
        `habit` or `popular`. The item is in `count` of `total` transactions, where `total` covers the transactions with
        the rule's `antecedent`, the customer's own transactions, or all of them, respectively. If the items have
        labels, `item_code` and `antecedent_code` follow.

        Args:
            baskets: Transactions, whose ids and customers are used, or a list of baskets. Unknown items are ignored.
            customer: The customer of each basket, if `baskets` is a list. An unknown customer has no habits.
            new_only: Whether to leave out everything that the customer has had before.
        """
        new_only = flag("new_only", new_only)
        with Control(**limits) as control:
            tx, lists, ids = self._encoded(baskets, control)
            people = self._people(tx, customer, len(lists))
            if new_only and people is None:
                raise InputError("{} needs to know the customers. Pass {}.", Name("new_only"), Argument("customer"))
            basket, rank, item, score, reason, antecedent, count, total = self._model.serve(
                lists, ids, people, n, (False, new_only), control
            )
        # Indexing runs no query, as `gather` would, and one basket takes less time than that.
        return pl.DataFrame(
            {
                "transaction": basket.cast(pl.Int64) if tx is None else tx.ids_of(basket),
                "rank": rank,
                "item": self._labels[item],
                "score": score,
                "reason": _REASONS[reason],
                "antecedent": self._labels[antecedent],
                "count": count,
                "total": total,
                **(
                    {}
                    if self._codes is None
                    else {"item_code": self._codes[item], "antecedent_code": self._codes[antecedent]}
                ),
            }
        )

    @limited
    def evaluate(
        self, test: Transactions | Baskets, n: int = 10, seed: int = 0, **limits: Unpack[Limits]
    ) -> pl.DataFrame:
        """Hide one random item of each test basket of two or more, and measure how often it is recommended.

        There is a row for each `method`: `basketry`, `popular` and, if there are customers, `favourites`. `hit_rate`
        has a 95% interval, `reciprocal_rank` is the mean of 1/rank with 0 for a miss, and `coverage` is the share of
        the items that were ever recommended. A hidden item that the recommender does not know is a miss.

        Args:
            test: Transactions that the recommender was not fitted to, preferably later ones.
            seed: The random seed that chooses the hidden items.
        """
        with Control(**limits) as control:
            tx = require_in_memory(as_source(test, control, merge_case=False), Function("evaluate"))
            ids, people = self._ids_in(tx), self._people(tx, None, len(tx.native))
            if 2 * n > len(self._labels):
                warn(
                    "Offering {} of only {} items hits almost always. Use a smaller {}.",
                    n,
                    len(self._labels),
                    Name("n"),
                )
            trials = hide_one(tx, pl.Series(ids, dtype=pl.UInt32), seed)
            people = None if people is None else people.gather(trials["row"])
            methods = {"basketry": (people, False), "popular": (None, True)}
            methods |= {} if people is None else {"favourites": (people, True)}
            rows = []
            for method, (known, is_baseline) in methods.items():
                offers = self._model.serve(trials["basket"], ids, known, n, (is_baseline, False), control)
                rows.append(
                    pl.DataFrame({"method": method, "n": n} | scores_of(trials, offers[:3], len(self._labels), control))
                )
            return pl.concat(rows)

    def _encoded(self, baskets: Any, control: Control) -> tuple[Transactions | None, pl.Series, list[int | None]]:
        """The transactions if there are any, the baskets as lists of numbers, and the model's id for each number."""
        if in_memory(baskets) is None:
            baskets, labels = objects.with_ids(baskets, control)
            if labels is not None:
                # A None is read as the label "", which sorts first.
                may_have_gaps = bool(len(labels)) and not labels[0]
                return None, baskets.list.drop_nulls() if may_have_gaps else baskets, self._ids(labels, self._by_name)
        tx = require_in_memory(as_source(baskets, control, merge_case=False), Function("Recommender.recommend"))
        return tx, tx.native.slice(0, len(tx.native))[0], self._ids_in(tx)

    def _ids_in(self, tx: Transactions) -> list[int | None]:
        # In other data, the same code may have a different most common label.
        has_codes = bool(self._by_code) and "code" in tx.items.columns
        names, known = (tx.items["code"], self._by_code) if has_codes else (tx.labels, self._by_name)
        if tx.merges_case:
            known = known | {name: known[twin] for name, twin in case_twins(map(str, names), known).items()}
        return self._ids(names, known)

    def _ids(self, labels: pl.Series, known: dict[str, int]) -> list[int | None]:
        texts = [tidy(str(label)) for label in labels.to_list()]
        ids = list(map(known.get, texts))
        # Only once, since in a service a basket of new products is nothing unusual.
        if any(texts) and ids.count(None) == len(ids) and not self._has_warned:
            self._has_warned = True
            nearest = did_you_mean(texts[-1], self._labels.head(1000))
            warn(f"The recommender knows none of the items in these baskets, such as {texts[-1]!r}.{nearest}")
        return ids

    def _people(self, tx: Transactions | None, given: Iterable[object] | None, baskets: int) -> pl.Series | None:
        """The model's index for each basket's customer, if both the model and the baskets have customers."""
        if given is not None and not self._customers:
            raise InputError("This recommender knows no customers. Read its data with {}.", Argument("customer"))
        if given is not None:
            customers = columns_beside(baskets, customer=given).to_series()
        elif tx is not None and tx.customer in tx.attributes.columns and self._customers:
            customers = tx.attributes[str(tx.customer)]
        else:
            return None
        return pl.Series(list(map(self._customers.get, _as_keys(customers).to_list())), dtype=pl.UInt32)

    @guarded
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the recommender to a Parquet file. The file contains each customer's id and what they bought."""
        if as_path(path).suffix.lower() not in (".parquet", ".pq"):
            raise InputError(f"A recommender is saved as Parquet, so its path must end in .parquet; got {str(path)!r}.")
        save(self._table, path)

    @classmethod
    @guarded
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Load a recommender that `save` wrote."""
        table = load(path)
        if table.columns != _COLUMNS or table.is_empty() or not _is_valid(table):
            raise InputError(f"{str(path)!r} contains a table of {', '.join(table.columns[:4])}…, not a recommender.")
        loaded = cls.__new__(cls)
        loaded._prepare(table)
        return loaded

    def __getstate__(self) -> pl.DataFrame:
        return self._table

    def __setstate__(self, table: pl.DataFrame) -> None:
        self._prepare(table)

    def __repr__(self) -> str:
        sizes = f"{self._table['total'][0]:,} transactions, {len(self._labels):,} items"
        return f"Recommender: {sizes}{f', {len(self._customers):,} customers' if self._customers else ''}"


def _is_valid(table: pl.DataFrame) -> bool:
    """Whether there is one positive total, the rows of the items come first, and all the others are customers."""
    is_item, total = table["item"].is_not_null(), table["total"]
    has_total = total.dtype == pl.Int64 and total.n_unique() == 1 and (total[0] or 0) > 0
    return has_total and is_item.is_sorted(descending=True) and (is_item != table["customer"].is_not_null()).all()


def _as_keys(customers: pl.Series) -> pl.Series:
    """Ids as strings, so that 7, 7.0 and "7" are the same customer."""
    if customers.dtype.is_float():
        customers = narrowed(customers.fill_nan(None))
    texts = customers.cast(pl.String)
    return pl.Series([text and text.strip().removesuffix(".0") for text in texts.to_list()], dtype=pl.String)

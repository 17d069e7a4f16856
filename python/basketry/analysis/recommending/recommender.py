"""A recommender that is fitted to transactions, and needs no settings."""

import math
import os
from collections.abc import Iterable, Mapping
from typing import Any, Self, Unpack

import polars as pl

from basketry import _core
from basketry.analysis.recommending.catalogue import Catalogue
from basketry.analysis.recommending.evaluation import Recommends, Trials
from basketry.control import Control, Limits, flag, guarded, limited
from basketry.data import Baskets, Transactions, as_source, in_memory, require_in_memory
from basketry.data.labels import Items
from basketry.data.text.numbers import narrowed
from basketry.errors import InputError, warn
from basketry.hints import Argument, Function, Name
from basketry.reading.layouts import objects
from basketry.reading.layouts.baskets import columns_beside
from basketry.results.store import as_path, load, save

# The stored table has a row for each item, and then one for each customer.
_BY_SOURCE = ["transactions", "associates", "counts", "strengths"]
_BY_ITEM = ["popularity", "add_on_popularity", "coefficients"]
_COLUMNS = {"item", "code", "customer", *_BY_SOURCE, *_BY_ITEM, "total", "adds_squares"}
_VERSION_1 = _COLUMNS - {"add_on_popularity", "coefficients", "adds_squares"}
_REASONS = pl.Series(["rule", "habit", "popular"])


class Recommender:
    """Recommends the items most likely to be added to a basket, with a reason for each.

    An item's score adds up three kinds of evidence: rules from each item of the basket, the customer's own habit if
    the data has customers, and popularity. Items that come together count once, and recent transactions count more.
    It is fitted once, never changes, and is thread-safe.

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
            times = source.times
            if times is not None:
                times = times.to_physical().cast(pl.Float64).fill_null(math.nan)
            by_source, by_item = _core.fit_recommender(source.native, numbers, times, control)
            codes = source.items.get_column("code", default=source.labels.clear(len(source.labels)))
            items = pl.DataFrame({"item": source.labels, "code": codes, **dict(zip(_BY_ITEM, by_item, strict=True))})
        table = pl.concat([items, people.to_frame("customer")], how="diagonal")
        table = table.with_columns(**dict(zip(_BY_SOURCE, by_source, strict=True)))
        self._prepare(table.with_columns(total=pl.lit(source.total, pl.Int64), adds_squares=False))

    def _prepare(self, table: pl.DataFrame) -> None:
        """Build the model from its stored table."""
        items, people = table.head(table["item"].count()), table["customer"].drop_nulls()
        self._table, self._catalogue = table, Catalogue(items["item"], items["code"], items["transactions"])
        self._model = _core.Recommender(
            tuple(table[_BY_SOURCE]), tuple(items[_BY_ITEM]), table["adds_squares"][0], table["total"][0]
        )
        self._customers = dict(zip(people.to_list(), range(len(people)), strict=True))

    @limited
    def recommend(
        self,
        baskets: Transactions | Baskets,
        n: int = 5,
        *,
        customer: Iterable[object] | None = None,
        new_only: bool = False,
        among: Items | None = None,
        exclude: Items = (),
        **limits: Unpack[Limits],
    ) -> pl.DataFrame:
        """Recommend the `n` best items that each basket lacks. An empty basket gets habitual or popular items.

        The result has `transaction`, `rank`, `item` and `score`. `reason` is the largest part of the score: `rule`,
        `habit` or `popular`. The item is in `count` of `total` transactions, where `total` covers the transactions with
        the rule's `antecedent`, the customer's own transactions, or all of them, respectively. If the items have
        labels, `item_code` and `antecedent_code` follow.

        Args:
            baskets: Transactions, whose ids and customers are used, or a list of baskets. An unknown item is ignored,
                with a warning that gives the nearest names.
            customer: The customer of each basket, if `baskets` is a list. An unknown customer has no habits.
            new_only: Whether to leave out everything that the customer has had before.
            among: The only items that may be offered, such as those in stock.
            exclude: Items that may not be offered. In a basket they still count as evidence.
        """
        new_only = flag("new_only", new_only)
        with Control(**limits) as control:
            tx, lists, ids = self._encoded(baskets, control)
            people = self._people(tx, customer, len(lists))
            if new_only and people is None:
                raise InputError("{} needs to know the customers. Pass {}.", Name("new_only"), Argument("customer"))
            allowed = None if among is None else self._catalogue.in_list(among, "the items to offer")
            restrictions = False, new_only, allowed, self._catalogue.in_list(exclude, "the items to exclude")
            basket, rank, item, score, reason, antecedent, count, total = self._model.serve(
                lists, ids, people, n, restrictions, control
            )
        labels, codes = self._catalogue.labels, self._catalogue.codes
        # Indexing runs no query, as `gather` would, and one basket takes less time than that.
        return pl.DataFrame(
            {
                "transaction": basket.cast(pl.Int64) if tx is None else tx.ids_of(basket),
                "rank": rank,
                "item": labels[item],
                "score": score,
                "reason": _REASONS[reason],
                "antecedent": labels[antecedent],
                "count": count,
                "total": total,
                **({} if codes is None else {"item_code": codes[item], "antecedent_code": codes[antecedent]}),
            }
        )

    @limited
    def evaluate(
        self, test: Transactions | Baskets, n: int = 10, seed: int = 0, **limits: Unpack[Limits]
    ) -> pl.DataFrame:
        """Measure this recommender beside its baselines, as the function `evaluate` does.

        Args:
            test: Transactions that the recommender was not fitted to, preferably later ones.
            seed: The random seed that chooses the hidden items.
        """
        return evaluate(self, test, n, seed, **limits)

    def _measure(self, method: str, trials: Trials, has_baselines: bool, control: Control) -> list[pl.DataFrame]:
        """Its row of metrics, and perhaps those of its baselines. Items and customers stay ids throughout."""
        ids = self._catalogue.in_data(trials.tx, expects_new=True)
        hidden = pl.Series(ids, dtype=pl.UInt32).gather(trials.table["hidden"])
        people = self._people(trials.tx, None, len(trials.tx.native))
        people = None if people is None else people.gather(trials.table["row"])
        methods = [(method, people, False)]
        if has_baselines:
            methods.append(("popular", None, True))
        if has_baselines and people is not None:
            methods.append(("favourites", people, True))
        rows = []
        for name, known, is_baseline in methods:
            restrictions = is_baseline, False, None, ()
            offers = self._model.serve(trials.table["basket"], ids, known, trials.n, restrictions, control)
            rows.append(trials.scores(name, offers[:3], hidden, offers[2].n_unique() / len(self._catalogue), control))
        return rows

    def _encoded(self, baskets: Any, control: Control) -> tuple[Transactions | None, pl.Series, list[int | None]]:
        """The transactions if there are any, the baskets as lists of numbers, and the model's id for each number."""
        if in_memory(baskets) is None:
            baskets, labels = objects.with_ids(baskets, control)
            if labels is not None:
                # A None is read as the label "", which sorts first.
                may_have_gaps = bool(len(labels)) and not labels[0]
                lists = baskets.list.drop_nulls() if may_have_gaps else baskets
                return None, lists, self._catalogue.in_baskets(labels)
        tx = require_in_memory(as_source(baskets, control, merge_case=False), Function("Recommender.recommend"))
        return tx, tx.native.slice(0, len(tx.native))[0], self._catalogue.in_data(tx)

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
        table = _migrated(load(path))
        if set(table.columns) != _COLUMNS or table.is_empty() or not _is_valid(table):
            raise InputError(f"{str(path)!r} contains a table of {', '.join(table.columns[:4])}…, not a recommender.")
        loaded = cls.__new__(cls)
        loaded._prepare(table)
        return loaded

    def __getstate__(self) -> pl.DataFrame:
        return self._table

    def __setstate__(self, table: pl.DataFrame) -> None:
        self._prepare(_migrated(table))

    def __repr__(self) -> str:
        sizes = f"{self._table['total'][0]:,} transactions, {len(self._catalogue):,} items"
        return f"Recommender: {sizes}{f', {len(self._customers):,} customers' if self._customers else ''}"


@limited
def evaluate(
    model: Recommends | Mapping[str, Recommends],
    test: Transactions | Baskets,
    n: int = 10,
    seed: int = 0,
    **limits: Unpack[Limits],
) -> pl.DataFrame:
    """Hide one random item of each test basket of two or more, and measure how often a model recommends it.

    There is a row for each `method`. A `Recommender` is `basketry`, and the first adds its baselines: `popular` and, if
    there are customers, `favourites`. `hit_rate` has a 95% interval, and `reciprocal_rank` is the mean of 1/rank with 0
    for a miss. `coverage` is the share of the items that were ever recommended: of that `Recommender`'s, or else of the
    test's. A hidden item that a model does not know is a miss.

    Args:
        model: Any object with a method `recommend(baskets, n)`, or a dict of several by name. It gets a list of lists
            of items, and a list of their customers if it has an argument `customer`. It returns a list of items for
            each basket, best first, or a frame with `transaction` (the basket's position), `item` and perhaps `rank`.
        test: Transactions that the models were not fitted to, preferably later ones.
        seed: The random seed that chooses the hidden items, which are the same for every model.
        **limits: See `Limits`. They cannot interrupt a model of your own.

    >>> class Tonic:
    ...     def recommend(self, baskets, n):
    ...         return [["tonic"] if "gin" in basket else ["gin"] for basket in baskets]
    >>> evaluate(Tonic(), [["gin", "tonic"], ["tea", "jam"]], n=1)["method", "hit_rate"].rows()
    [('Tonic', 0.5)]
    """
    models = _by_name(model)
    # A subclass may recommend in its own way.
    ours = [name for name, one in models.items() if getattr(one.recommend, "__func__", None) is Recommender.recommend]
    with Control(**limits) as control:
        tx = require_in_memory(as_source(test, control, merge_case=False), Function("evaluate"))
        trials = Trials.of(tx, n, seed)
        rows: list[pl.DataFrame] = []
        catalogue = models[ours[0]]._catalogue if ours else Catalogue.of(tx)
        if 2 * n > len(catalogue):
            warn("Offering {} of only {} items hits almost always. Use a smaller {}.", n, len(catalogue), Name("n"))
        for name, one in models.items():
            if name in ours:
                rows += one._measure(name, trials, name == ours[0], control)
            else:
                rows.append(trials.ask(name, one, catalogue, control))
        return pl.concat(rows)


def _by_name(given: object) -> dict[str, Any]:
    name = "basketry" if type(given) is Recommender else type(given).__name__
    is_several = isinstance(given, Mapping) and bool(given) and not hasattr(given, "recommend")
    models = {str(key): one for key, one in given.items()} if is_several else {name: given}  # type: ignore[attr-defined]
    for model in models.values():
        if isinstance(model, type) or not callable(getattr(model, "recommend", None)):
            raise InputError(
                "evaluate takes a fitted model with a method recommend(baskets, n), or a dict of them, and then the "
                f"test data; got a {type(model).__name__}."
            )
    return models


def _migrated(table: pl.DataFrame) -> pl.DataFrame:
    """Version 1 had one popularity, and no coefficients: it added the squares of the strengths instead."""
    if set(table.columns) != _VERSION_1 or table["strengths"].dtype != pl.List(pl.Float64):
        return table
    zeros = pl.when(pl.col("item").is_not_null()).then("strengths") * 0.0
    return table.with_columns(add_on_popularity="popularity", coefficients=zeros, adds_squares=True)


def _is_valid(table: pl.DataFrame) -> bool:
    """Whether there is one positive total, the rows of the items come first, and all the others are customers."""
    is_item, total = table["item"].is_not_null(), table["total"]
    has_total = total.dtype == pl.Int64 and total.n_unique() == 1 and (total[0] or 0) > 0
    has_pooling = table["adds_squares"].dtype == pl.Boolean and not table["adds_squares"].has_nulls()
    are_apart = is_item.is_sorted(descending=True) and (is_item != table["customer"].is_not_null()).all()
    return has_total and has_pooling and are_apart


def _as_keys(customers: pl.Series) -> pl.Series:
    """Ids as strings, so that 7, 7.0 and "7" are the same customer."""
    if customers.dtype.is_float():
        customers = narrowed(customers.fill_nan(None))
    texts = customers.cast(pl.String)
    return pl.Series([text and text.strip().removesuffix(".0") for text in texts.to_list()], dtype=pl.String)

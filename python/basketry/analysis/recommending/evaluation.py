"""Measuring recommenders by hiding one item of each basket."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

import polars as pl

from basketry import _core
from basketry.analysis.recommending.catalogue import Catalogue
from basketry.control import Control
from basketry.data import Transactions
from basketry.data.frames import as_frame
from basketry.data.ids import to_labels
from basketry.data.labels import as_label_lists, as_labels
from basketry.errors import InputError
from basketry.plugin.intervals import share_interval


class Recommends(Protocol):
    """Any model that `evaluate` can measure."""

    def recommend(self, baskets: Any, n: int, /) -> Any:
        """Return a list of items for each basket, best first, or a frame with `transaction` and `item`."""


@dataclass(frozen=True)
class Trials:
    """The baskets of `tx` that have two items or more, each with one hidden.

    Attributes:
        table: Each one's `row`, `frequency`, `customer`, `hidden` item and remaining `basket`, as ids of `tx`.
        n: The number of offers for each.
    """

    tx: Transactions
    table: pl.DataFrame
    n: int

    @classmethod
    def of(cls, tx: Transactions, n: int, seed: int) -> Self:
        """Hide the items that `seed` chooses."""
        baskets, frequencies = tx.native.slice(0, len(tx.native))
        rows = pl.DataFrame({"basket": baskets, "frequency": frequencies}).with_row_index("row")
        rows = rows.with_columns(customer=pl.col("row") if tx.customers is None else tx.customers)
        rows = rows.filter(pl.col("basket").list.len() > 1)
        if rows.is_empty():
            raise InputError("No test basket has two items or more, so there is none to hide an item from.")
        items, sizes = rows["basket"].explode(empty_as_null=False), rows["basket"].list.len().cast(pl.UInt64)
        places = sizes.cum_sum() - sizes + rows["row"].hash(seed) % sizes
        is_shown = pl.repeat(True, len(items), eager=True).scatter(places, False)
        shown = _core.nest(items.filter(is_shown), (sizes - 1).cast(pl.Int64).to_list())
        return cls(tx, rows.with_columns(basket=shown, hidden=items.gather(places)), n)

    def ask(self, method: str, model: Recommends, catalogue: Catalogue, control: Control) -> pl.DataFrame:
        """The metrics of any model, which is asked for all the baskets at once. Its coverage is of `catalogue`."""
        baskets = to_labels(self.table["basket"], self.tx, control).to_list()
        parameters, named = inspect.signature(model.recommend).parameters, {}
        if "customer" in parameters and self.tx.customer in self.tx.attributes.columns:
            named["customer"] = self.tx.attributes[str(self.tx.customer)].gather(self.table["row"]).to_list()
        if "n" in parameters and parameters["n"].kind is inspect.Parameter.KEYWORD_ONLY:
            answer = model.recommend(baskets, n=self.n, **named)  # type: ignore[call-arg]
        else:
            answer = model.recommend(baskets, self.n, **named)
        control.check()
        offers = _as_offers(answer, len(baskets), f"what {method!r} recommended").filter(pl.col("rank") <= self.n)
        names = offers["item"].unique()
        found = pl.DataFrame({"item": names, "id": pl.Series(Catalogue.of(self.tx).find(names), dtype=pl.UInt32)})
        # An item that is offered twice takes up two places, and is a hit at the first.
        offers = offers.join(found, on="item").group_by("transaction", "id").agg(pl.min("rank"))
        coverage = len(set(catalogue.find(names)) - {None}) / len(catalogue)
        return self.scores(method, tuple(offers["transaction", "rank", "id"]), self.table["hidden"], coverage, control)

    def scores(
        self, method: str, offers: Sequence[pl.Series], hidden: pl.Series, coverage: float, control: Control
    ) -> pl.DataFrame:
        """A row of metrics, from the trial, rank and item of each offer. `hidden` has the same ids as those items."""
        (trial, rank, item), trials = offers, self.table
        is_hit = (item == hidden.gather(trial)).fill_null(False)
        reciprocal = pl.zeros(trials.height, eager=True).scatter(trial.filter(is_hit), 1 / rank.filter(is_hit))
        weight, hits = trials["frequency"].cast(pl.Float64), (reciprocal > 0).cast(pl.Float64)
        total = float(weight.sum())
        rate = float((weight * hits).sum()) / total
        # Baskets of one customer are not independent, and nor are the copies of a row, which all hide the same item.
        errors = trials.select("customer", error=weight * (hits - rate)).group_by("customer").sum().sort("customer")
        variance = float((errors["error"] ** 2).sum()) / total**2
        effective = min(rate * (1 - rate) / variance if variance else trials.height, trials.height)
        low, high = share_interval(pl.Series([rate]), pl.Series([effective], dtype=pl.Float64), control)
        return pl.DataFrame(
            {
                "method": method,
                "n": self.n,
                "baskets": pl.Series([trials["frequency"].sum()]),
                "hit_rate": rate,
                "hit_rate_low": low,
                "hit_rate_high": high,
                "reciprocal_rank": float((weight * reciprocal).sum()) / total,
                "coverage": coverage,
            }
        )


def _as_offers(answer: object, baskets: int, what: str) -> pl.DataFrame:
    """A model's answer as `transaction`, `rank` and `item`."""
    if hasattr(answer, "columns"):
        offers = as_frame(answer)
        if not {"transaction", "item"} <= set(offers.columns):
            raise InputError(f"The frame of {what} needs the columns transaction and item; it has {offers.columns}.")
        place = offers["transaction"]
        if offers.height and not (
            place.dtype.is_integer() and place.is_between(0, baskets - 1).all(ignore_nulls=False)
        ):
            raise InputError(f"In {what}, transaction must be the basket's position, from 0 to {baskets - 1:,}.")
        offers = offers.sort("rank", maintain_order=True) if "rank" in offers.columns else offers
    else:
        lists = as_label_lists(answer, what)
        if len(lists) != baskets:
            raise InputError(
                f"Expected a list of items for each of {baskets:,} baskets, but {what} has {len(lists):,}."
            )
        offers = lists.to_frame("item").with_row_index("transaction").explode("item", empty_as_null=False)
    offers = offers.select(
        pl.col("transaction").cast(pl.UInt32),
        rank=pl.int_range(1, pl.len() + 1).over("transaction"),
        item=as_labels(offers["item"], what),
    )
    return offers.drop_nulls("item")

"""What is recommended, and how well."""

import polars as pl

from basketry import Column, Counter, Kind, Section
from basketry.builtin.kinds.sets import MARGINS


def _offers(offers: pl.DataFrame, _: Counter | None) -> Section:
    among = pl.format("in {} of {}", "count", "total")
    why = (
        pl.when(pl.col("reason") == "rule")
        .then(pl.format("{} transactions with {}", among, "antecedent"))
        .when(pl.col("reason") == "habit")
        .then(pl.format("{} of this customer's transactions", among))
        .otherwise(pl.format("popular: {} transactions", among))
    )
    text = "The items that are most likely to be added, best first."
    return Section("What to offer", text, offers.with_columns(why=why), columns={"why": Column("Why")})


def _evaluation(methods: pl.DataFrame, _: Counter | None) -> Section:
    if methods.is_empty():
        return Section("How well it recommends", "No method was evaluated.")
    text = (
        f"One item was hidden from each of {methods['baskets'][0]:,} baskets that the recommender had not seen. The "
        f"hit rate is how often it was among a method's {methods['n'][0]} offers. “popular” offers the best sellers, "
        "and “favourites” what the customer buys most."
    )
    return Section("How well it recommends", text)


_OFFER = {
    "transaction": Column("Basket", "id"),
    "rank": Column("Rank", importance=6),
    "item": Column("Offer", "id", importance=5),
}
KINDS = [
    Kind(
        name="offers",
        description="The items that a recommender offers to each basket, with the reason for each.",
        key={
            "rank": "value",
            "item": "item",
            "reason": "figure",
            **dict.fromkeys(["antecedent", "count", "total"], "figure"),
        },
        columns={
            **_OFFER,
            "reason": Column(importance=4),
            "antecedent": Column(format="id", importance=3),
            "antecedent_code": Column(hidden=True),
            "count": Column(importance=2),
            "total": Column(importance=1),
            "score": Column(),
        },
        section=_offers,
    ),
    Kind(
        name="recommendations",
        description="The items that some rules recommend for each basket, with the best rule for each.",
        key={"rank": "value", "item": "item", "score": "figure", "antecedent": "items", "consequent": "items"},
        columns={
            **_OFFER,
            "score": Column("Score", importance=4),
            "antecedent": Column("If", importance=3),
            "consequent": Column("Then"),
            "count": Column("Seen", importance=2),
            "confidence": Column("How often", "percent", importance=1),
            **MARGINS,
        },
    ),
    Kind(
        name="methods",
        description="How often each way to recommend found a hidden item.",
        key={"method": "value", **dict.fromkeys(["hit_rate", "baskets", "n"], "figure")},
        columns={
            "method": Column("Method", importance=2),
            "hit_rate": Column("Hit rate", "percent", importance=1),
            "hit_rate_low": Column("95% interval", "percent"),
            "coverage": Column("Items ever offered", "percent"),
        },
        section=_evaluation,
    ),
]

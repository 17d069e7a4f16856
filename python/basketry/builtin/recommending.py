"""The `Recommender` as steps."""

from functools import partial
from typing import Unpack

import polars as pl

import basketry as bk

_TEST_SHARE = 0.2


def offers(
    tx: bk.Transactions,
    *,
    having: bk.Items | None = None,
    for_customer: str | int | None = None,
    n: int = 5,
    new_only: bool = False,
    in_stock: bk.Items | None = None,
    exclude: bk.Items = (),
    **limits: Unpack[bk.Limits],
) -> pl.DataFrame:
    """Fit a recommender to the data, and list its best items for one basket, or else for every transaction.

    Args:
        tx: The transactions.
        having: The items in the basket.
        for_customer: The customer that the basket belongs to.
        n: The number of items for each basket.
        new_only: Whether to leave out everything that the customer has had before.
        in_stock: The only items that may be offered.
        exclude: Items that may not be offered.
        **limits: See `Limits`.
    """
    recommender = bk.Recommender(tx, **limits)
    recommend = partial(recommender.recommend, n=n, new_only=new_only, among=in_stock, exclude=exclude, **limits)
    if having is None and for_customer is None:
        return recommend(tx)
    basket = [having] if isinstance(having, str | int) else list(having or ())
    customer = None if for_customer is None else [for_customer]
    return recommend([basket], customer=customer).drop("transaction")


def evaluate(
    tx: bk.Transactions, *, test: str | None = None, n: int = 10, seed: int = 0, **limits: Unpack[bk.Limits]
) -> pl.DataFrame:
    """Fit a recommender to part of the data, and evaluate it on the rest against simple baselines.

    Args:
        tx: The transactions.
        test: A condition on attributes that selects the test set, such as `week > 39`. The default is the last fifth by
            `time`, or a random fifth if there is no time.
        n: The number of items to recommend for each basket.
        seed: The random seed that chooses the hidden items, and the test part if that is random.
        **limits: See `Limits`.
    """
    if test is not None:
        parts = tx.filter(f"NOT ({test})", **limits), tx.filter(test, **limits)
    elif tx.times is not None and tx.times.count():
        times = tx.times.drop_nulls().sort()
        is_late = pl.lit((tx.times > times[int((1 - _TEST_SHARE) * (len(times) - 1))]).fill_null(False))
        parts = tx.filter(~is_late, **limits), tx.filter(is_late, **limits)
    else:
        parts = tx.split(_TEST_SHARE, seed=seed, **limits)
    return bk.Recommender(parts[0], **limits).evaluate(parts[1], n, seed, **limits)

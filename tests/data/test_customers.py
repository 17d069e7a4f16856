import io
import pickle

import basketry as bk
import polars as pl
import pytest
from basketry import Transactions

WHO = ["ann", None, "bob", "ann", None]
ITEMS = ["tea", "jam", "tea", "gin", "tea"]
LINES = pl.DataFrame({"id": range(5), "who": WHO, "item": ITEMS})
ONEHOT = LINES.select("who", *((pl.col("item") == item).alias(item) for item in ("gin", "jam", "tea")))


def read(frame, **arguments):
    return bk.read(io.BytesIO(frame.write_csv().encode()), customer="who", **arguments)


@pytest.mark.parametrize(
    "build",
    [
        lambda: Transactions.from_baskets([[item] for item in ITEMS], customer=WHO),
        lambda: Transactions.from_long(LINES, transaction="id", item="item", customer="who"),
        lambda: Transactions.from_onehot(ONEHOT, customer="who"),
        lambda: Transactions.from_table(LINES.drop("id"), customer="WHO"),
        lambda: read(LINES, transaction="id", item="item", attributes="Who"),
        lambda: read(LINES, basket="item"),
        lambda: read(ONEHOT, layout="onehot"),
        lambda: read(LINES.drop("id"), layout="table"),
    ],
)
def test_a_customer_is_an_attribute_and_no_item(build):
    tx = build()
    assert tx.attributes[tx.customer].to_list() == WHO
    assert tx.customers.dtype == pl.UInt32
    assert tx.customers.to_list() == [0, 2, 1, 0, 3]
    assert [item[-3:] for item in tx.items["item"]] == ["gin", "jam", "tea"]


def test_customers_survive_a_filter_and_a_pickle():
    tx = Transactions.from_long(LINES, transaction="id", item="item", customer="who", attributes="id")
    kept = pickle.loads(pickle.dumps(tx.filter("id <> 2")))
    assert (kept.customer, kept.customers.to_list()) == ("who", [0, 1, 0, 2])


def test_there_are_no_customers_unless_they_are_named():
    tx = Transactions.from_long(LINES, transaction="id", item="item", attributes="who")
    assert (tx.customer, tx.customers) == (None, None)


def test_each_basket_needs_a_customer():
    with pytest.raises(bk.InputError, match="1 ids for 2 baskets"):
        Transactions.from_baskets([["tea"], ["jam"]], customer=["ann"])

"""What a transaction can carry: its customer and time, the values of its lines, and labels and groups for its items."""

import io
import pickle
import random
from collections import Counter
from datetime import date, datetime

import basketry as bk
import pandas as pd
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
    with pytest.raises(bk.InputError, match="1 entries for 2 baskets"):
        Transactions.from_baskets([["tea"], ["jam"]], customer=["ann"])


TILL = pl.DataFrame(
    [
        (1, "A1", "Assam", 2, 1.5, "2024-01-31 10:01", "ann"),
        (1, "B2", "Jam", 1, 3.0, "2024-01-31 10:00", None),
        (1, "A1", "Assam", 1, 1.5, "2024-01-31 10:00", "ann"),
        (2, "A1", "damaged", -1, 1.5, "2024-02-01 09:00", "bob"),
        (2, "C3", "Jam", 1, 4.0, "2024-02-01 09:00", "bob"),
        (3, "D4", None, 1, 2.0, None, None),
    ],
    ["id", "sku", "name", "Quantity", "Unit Price", "at", "who"],
    orient="row",
)
PRODUCTS = pl.DataFrame({"type": ["tea", "jam", "jam"], "SKU": ["A1", "B2", "C3"], "aisle": ["drink", "food", "food"]})


@pytest.fixture(params=["polars", "pandas", "csv", "parquet", "scan"])
def till(request, tmp_path):
    """`TILL` by each way in."""

    def till(**arguments):
        arguments = {"transaction": "id", "item": "sku", **arguments}
        if request.param in ("polars", "pandas"):
            return Transactions.from_long(TILL if request.param == "polars" else TILL.to_pandas(), **arguments)
        (TILL.write_parquet if request.param == "parquet" else TILL.write_csv)(tmp_path / "till")
        return (bk.scan if request.param == "scan" else bk.read)(tmp_path / "till", **arguments)

    return till


def lines_of(tx, *columns):
    lines = pl.concat(tx.lines(bk.Control()))
    return sorted(lines.with_columns(item=tx.items["item"].gather(lines["item"]))["item", *columns].rows(), key=str)


def test_lines_have_their_customers_times_and_values(till):
    tx = till(customer="who", time="at", value='Quantity * "Unit Price"')
    first, second = datetime(2024, 1, 31, 10), datetime(2024, 2, 1, 9)
    assert isinstance(tx, bk.LineSource)
    assert (len(tx), tx.carries) == (3, {"customer", "time", "value"})
    assert lines_of(tx, "customer", "time", "value") == [
        ("A1", "ann", first, 4.5),
        ("A1", "bob", second, -1.5),
        ("B2", "ann", first, 3.0),
        ("C3", "bob", second, 4.0),
        ("D4", None, None, 2.0),
    ]
    assert lines_of(till(value="unit price"), "value")[0] == ("A1", 1.5)


def test_nothing_is_carried_unless_it_is_named(till):
    tx = till()
    assert (tx.carries, tx.items.columns) == (set(), ["id", "item", "count", "support"])
    assert next(tx.lines(bk.Control())).columns == ["transaction", "item", "frequency"]


def test_an_item_gets_its_commonest_label(till):
    tx = till(label="name")
    assert tx.items["item", "code"].rows() == [("Assam", "A1"), ("D4", "D4"), ("Jam (B2)", "B2"), ("Jam (C3)", "C3")]
    assert tx.count([["Assam", "Jam (B2)"]]).to_list() == [1]


@pytest.mark.parametrize("form", ["frame", "pandas index", "path"])
def test_a_catalogue_has_groups(form, till, tmp_path):
    PRODUCTS.write_csv(path := tmp_path / "products.csv")
    catalogue = {"frame": PRODUCTS.lazy(), "pandas index": PRODUCTS.to_pandas().set_index("SKU"), "path": path}[form]
    tx = till(label="name", hierarchy=["type", "aisle"], catalogue=catalogue)
    assert tx.items["code", "type", "aisle"].rows()[:3] == [
        ("A1", "tea", "drink"),
        ("D4", None, None),
        ("B2", "jam", "food"),
    ]


def test_a_catalogue_names_the_items_of_baskets():
    catalogue = pd.DataFrame({"code": ["7", "8"], "name": ["tea", "jam"]})
    for tx in (
        Transactions.from_baskets([[7, 8], [7]], label="name", catalogue=catalogue),
        Transactions.from_onehot({"7": [1, 1], "8": [1, 0]}, label="name", catalogue=catalogue),
        bk.read(io.BytesIO(b"7 8\n7\n"), label="name", catalogue=catalogue),
    ):
        assert tx.items["item", "count"].rows() == [("jam", 1), ("tea", 2)]


def test_at_level_merges_items_and_adds_values():
    tx = Transactions.from_long(
        TILL.with_columns(id=1),
        transaction="id",
        item="sku",
        value="Quantity",
        hierarchy=["type", "aisle"],
        catalogue=PRODUCTS,
    )
    with pytest.warns(bk.BasketryWarning, match="no 'type': 'D4'"):
        types = tx.at_level("Type")
    assert (lines_of(types, "value"), types.hierarchy) == ([("jam", 2), ("tea", 2)], ("aisle",))
    assert types.at_level("aisle").items["item"].to_list() == ["drink", "food"]
    with pytest.raises(bk.InputError, match="Did you mean 'aisle'"):
        tx.at_level("isle")


def test_an_event_log_has_a_transaction_for_each_customer_and_time(baskets_of):
    log = pl.DataFrame(
        {"who": ["a", "a", "a", None, None], "day": ["31/01/2024"] * 2 + ["1/2/2024"] * 3, "x": list("pqrst")}
    )
    arguments = {"item": "x", "customer": "who", "time": "day"}
    for tx in (Transactions.from_long(log, **arguments), bk.read(io.BytesIO(log.write_csv().encode()), **arguments)):
        assert baskets_of(tx) == [{"p", "q"}, {"r"}, {"s"}, {"t"}]
        assert tx.times.to_list() == [date(2024, 1, 31), *[date(2024, 2, 1)] * 3]
        assert tx.customers.to_list() == [0, 0, 1, 2]


def test_baskets_carry_lists_of_values():
    tx = Transactions.from_baskets([["a", "b", "a"], []], value=[[1, 2.5, 4], []], time=[3, 4])
    assert lines_of(tx, "time", "value") == [("a", 3, 5), ("b", 3, 2.5)]


def test_times_that_start_late():
    tx = Transactions.from_baskets([["a"]] * 2001, time=[*[None] * 2000, "2024-01-31"])
    assert tx.times[-1] == date(2024, 1, 31)


def test_sequences():
    tx = Transactions.from_sequences([["a", ("b", "c")], [], [{"a"}]])
    assert lines_of(tx, "customer", "time") == [("a", 0, 1), ("a", 2, 1), ("b", 0, 2), ("c", 0, 2)]
    assert tx.customers.n_unique() == 3
    with pytest.raises(bk.InputError, match="A sequence must be a list"):
        Transactions.from_sequences(["abc"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"time": "name"}, "time must name .* 'Assam'"),
        ({"value": "name"}, "'name' must contain a number.*'Assam'"),
        ({"value": "Quantity > 0"}, "value must be a number"),
        ({"value": "Quantity * Cost"}, "no column 'Cost'"),
        ({"catalogue": PRODUCTS}, "must name a column of the catalogue"),
        ({"catalogue": PRODUCTS.drop("SKU"), "label": "type"}, "must have the column of item="),
        ({"catalogue": PRODUCTS.with_columns(SKU="type"), "label": "type"}, "No item has a 'type'"),
        ({"hierarchy": "id"}, "cannot be called 'id'"),
        ({"customer": "sku"}, "customer 'sku' varies"),
    ],
)
def test_bad_arguments(arguments, message, till):
    with pytest.raises(bk.InputError, match=message):
        till(**arguments)


def test_a_line_with_no_value_counts_as_nothing():
    with pytest.warns(bk.BasketryWarning, match="no value in 1 row"):
        tx = Transactions.from_long(
            {"id": [1, 1], "x": ["a", "b"], "v": [2, None]}, transaction="id", item="x", value="v"
        )
    assert lines_of(tx, "value") == [("a", 2), ("b", 0)]


@pytest.mark.parametrize("seed", range(5))
def test_values_follow_their_lines_through_every_change(seed):
    rng = random.Random(seed)
    rows = [(rng.randrange(20), rng.choice(["a", "A", " b", "b", "c", "z"]), rng.randint(-5, 9)) for _ in range(90)]
    frame = pl.DataFrame(rows, ["id", "x", "v"], orient="row")
    tx = Transactions.from_long(frame, transaction="id", item="x", value="v", time="id", merge_case=True)
    rest, held = pickle.loads(pickle.dumps(tx.filter("id % 3 > 0"))).split(0.5, seed=seed)
    expected = Counter()
    for id, item, value in rows:
        expected[item.strip().lower(), id] += value
    found = {(item.lower(), id): value for side in (rest, held) for item, id, value in lines_of(side, "time", "value")}
    assert found == {key: value for key, value in expected.items() if key[1] % 3}


def test_a_split_keeps_each_customer_on_one_side():
    tx = Transactions.from_baskets([["tea"]] * 3000, customer=[at % 1000 for at in range(3000)])
    rest, held = tx.split(0.2, seed=1)
    assert (len(rest) + len(held), 450 < len(held) < 750) == (3000, True)
    assert set(rest.attributes["customer"]).isdisjoint(held.attributes["customer"])
    assert held.matching([]).equals(tx.split(0.2, seed=1)[1].matching([]))
    assert not held.matching([]).equals(tx.split(0.2, seed=2)[1].matching([]))


def test_a_split_divides_the_copies_of_a_row():
    rest, held = Transactions.from_table({"pet": ["cat", "dog"], "n": [1000, 1000]}, frequency="n").split(0.25)
    assert (rest.items["count"] + held.items["count"]).to_list() == [1000, 1000]
    assert all(190 < count < 310 for count in held.items["count"])


@pytest.mark.parametrize("function", [bk.read, bk.scan])
def test_rows_that_are_dropped_show_how_a_column_is_written_but_need_not_fit(tmp_path, function):
    (path := tmp_path / "lines.csv").write_text(
        'R,I,P,D,S\n1,a,1.234,01/02/2024,n\n1,b,2.500,01/02/2024,n\n2,a,"3,5",13/01/2024,s\n3,a,free,soon,s\n'
    )
    tx = function(path, transaction="R", item="I", value="P", time="D", where="S = 'n'")
    lines = pl.concat(tx.lines(bk.Control()))
    assert (sorted(lines["value"]), str(lines["time"][0])) == ([1234, 2500], "2024-02-01")

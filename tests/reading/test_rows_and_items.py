"""No row or item is lost, brought back or invented, and a refusal names its cause."""

import json
from datetime import datetime
from itertools import groupby

import basketry as bk
import duckdb
import numpy as np
import polars as pl
import pytest

LONG = {"transaction": "id", "item": "item"}
ORDERS = "id,status,cancelled,item,qty\n1,paid,,tea,0\n1,,,jam,1\n2,open,yes,tea,1\n2,,,gin,1\n3,paid,,ale,1\n"


@pytest.mark.parametrize("function", [bk.read, bk.scan])
@pytest.mark.parametrize("step", [1, -1])
def test_a_field_of_the_order_holds_for_all_its_lines(function, step, tmp_path):
    header, *lines = ORDERS.splitlines(keepends=True)
    (path := tmp_path / "orders.csv").write_text(header + "".join(lines[::step]))
    assert function(path, **LONG, where="status = 'paid'").items["item"].to_list() == ["ale", "jam", "tea"]


def test_a_field_of_the_order_is_an_attribute_even_if_its_line_is_dropped(read):
    for arguments in ({}, {"where": "qty > 0"}):
        assert read(ORDERS, **LONG, attributes="status", **arguments).attributes["status"].to_list() == [
            "paid",
            "open",
            "paid",
        ]


def test_a_field_that_few_orders_have_is_known_by_the_others(read, baskets_of):
    assert baskets_of(read(ORDERS, **LONG, where="cancelled IS NULL")) == [{"tea", "jam"}, {"ale"}]


def test_a_sparse_field_of_the_lines_stays_theirs(read, baskets_of):
    text = "id,item,returned\n1,tea,\n1,jam,yes\n2,gin,\n2,ale,\n"
    assert baskets_of(read(text, **LONG, where="returned IS NULL")) == [{"tea"}, {"gin", "ale"}]


def test_baskets_are_taken_as_they_were_yielded(baskets_of):
    rows = [(1, "tea"), (1, "jam"), (2, "gin")]

    def reused():
        basket = []
        for _, group in groupby(rows, lambda row: row[0]):
            basket[:] = [item for _, item in group]
            yield basket

    def grouped():
        return ((item for _, item in group) for _, group in groupby(rows, lambda row: row[0]))

    for make in (reused, grouped):
        assert baskets_of(bk.Transactions.from_baskets(make())) == [{"tea", "jam"}, {"gin"}]
        assert baskets_of(bk.Transactions.from_baskets(make(), customer=["ann", "bob"])) == [{"tea", "jam"}, {"gin"}]
        assert baskets_of(bk.Transactions.from_sequences(make())) == [{"tea"}, {"jam"}, {"gin"}]
        assert baskets_of(bk.Transactions.from_sequences([make()])) == [{"tea", "jam"}, {"gin"}]
        assert bk.Transactions.from_baskets([["gin"]]).count(make()).to_list() == [0, 1]


@pytest.mark.parametrize(
    ("marker", "way"),
    [
        ("metadata/v1.metadata.json", "scan_iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("_spark_metadata/0", "Spark"),
    ],
)
def test_a_table_format_is_not_read_as_its_files(marker, way, tmp_path):
    for name in (marker, "day=1/part-0.parquet"):
        (tmp_path / name).parent.mkdir()
        pl.DataFrame({"id": [1], "item": ["tea"]}).write_parquet(tmp_path / name)
    for path in (tmp_path, tmp_path / "day=1", tmp_path / "*" / "*.parquet"):
        with pytest.raises(bk.InputError, match=f"deleted or replaced.*{way}"):
            bk.read(path, **LONG)


def test_a_count_is_not_part_of_an_item(read, baskets_of):
    with pytest.warns(bk.BasketryWarning, match="'2 x tea'"):
        assert read('cart\n"tea, jam"\n"2 x tea, jam (x3)"\n', basket="cart").count([["tea", "jam"]])[0] == 2
    assert baskets_of(read('cart\n"tea, jam"\n"2 x 4 timber, jam"\n', basket="cart"))[1] == {"2 x 4 timber", "jam"}


def test_the_total_of_an_order_is_not_the_value_of_a_line(read):
    with pytest.warns(bk.BasketryWarning, match="like an order's total"):
        read("id,item,total\n1,tea,9\n1,jam,9\n2,tea,7\n2,gin,7\n", **LONG, value="total")


def test_orange_declares_its_columns(read):
    rows = "".join(f"{code}\t{'~' if code == 1 else 'cat'}\t2\tn{code % 2}\n" for code in range(1, 13))
    tx = read("code\tpet\tw\tnote\ndiscrete\td\tc\td\n\tclass\tweight\tmeta\n" + rows, "a.tab")
    assert (tx.total, tx.count([["pet=cat"], ["code=12"]]).to_list()) == (24, [22, 2])
    assert set(tx.items["column"]) == {"code", "pet"}
    assert read("# by hand\ntea, jam # twice\ntea\n", "a.basket").items["item", "count"].rows() == [
        ("jam", 1),
        ("tea", 2),
    ]


def test_one_item_may_stand_for_a_list_in_json(read, baskets_of):
    rows = [{"id": 1, "cart": ["a", "b"]}, {"id": 2, "cart": "a"}]
    for text in (json.dumps(rows), "\n".join(map(json.dumps, rows)), json.dumps([row["cart"] for row in rows])):
        assert baskets_of(read(text, "a.json")) == [{"a", "b"}, {"a"}]


@pytest.mark.parametrize(
    "text", ["1,tea,x\n2,jam\n3,gin,y\n", "1,tea,x\n3,gin,y\n2,jam\n", "1,tea,\x1d\n2,jam,\n3,gin,\n"]
)
def test_a_column_that_is_not_used_is_no_reason_to_refuse(text, read):
    assert read("id,item,note\n" + text, **LONG).total == 3


def test_a_last_row_that_was_cut_is_still_refused(read):
    with pytest.raises(bk.InputError, match="cut short"):
        read("id,item,note\n1,tea,x\n2,ja", **LONG)


def test_the_types_of_a_database(tmp_path):
    id = "00000000-0000-0000-0000-00000000002a"
    query = duckdb.sql(f"SELECT '{id}'::UUID AS id, 7::DECIMAL(38, 0) AS item, INTERVAL 1 MONTH AS unused")
    query.write_parquet(str(path := tmp_path / "lines.parquet"))
    for tx in (bk.read(path, **LONG), bk.Transactions.from_long(query, **LONG)):
        assert tx.matching("7").to_list() == [id]


def test_an_empty_part_is_skipped(tmp_path):
    for at, text in enumerate(["", "id,item\n", "id,item\n1,tea\n", "\n"]):
        (tmp_path / f"part-{at}.csv").write_text(text)
    assert bk.read(tmp_path, **LONG).total == bk.scan(tmp_path, **LONG).total == 1


def test_numpy_times_in_seconds():
    tx = bk.Transactions.from_baskets([["tea"]], time=np.array(["2024-01-31T10:00"], "datetime64[s]"))
    assert tx.times.to_list() == [datetime(2024, 1, 31, 10)]


def test_a_log_without_customers_is_one_stream():
    log = {"at": [1, 2, 9], "event": ["a", "b", "a"]}
    with pytest.raises(bk.InputError, match=r"customer= and time=.*session_gap="):
        bk.Transactions.from_long(log, item="event", time="at")
    assert bk.Transactions.from_long(log, item="event", time="at", session_gap=3).sessions.to_list() == [0, 0, 1]


def test_the_class_itself_says_how_to_create_one():
    with pytest.raises(bk.InputError, match="from_baskets"):
        bk.Transactions([["tea"]])

"""Baskets and line items in memory."""

import multiprocessing
import pickle
import subprocess
import sys

import basketry as bk
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from basketry import Transactions

LINES = {"id": [2, 1, 2, 3, 1], "sku": ["b", "a", "a", "c", "b"], "store": ["N", "S", "N", "S", "S"]}


def counts(tx):
    return dict(tx.items["item", "count"].rows())


@pytest.mark.parametrize(
    "make",
    [
        list,
        lambda rows: (iter(row) for row in rows),
        pl.Series,
        pd.Series,
        pa.array,
        lambda rows: np.array([row + [np.nan] * (3 - len(row)) for row in rows], dtype=object),
    ],
)
def test_baskets_of_any_kind(make):
    tx = Transactions.from_baskets(make([["a", "a", "b"], ["a"], ["b"], []]))
    assert (tx.total, counts(tx), tx.count([["a", "b"]]).to_list()) == (4, {"a": 2, "b": 2}, [1])


def test_null_items_are_no_items():
    tx = Transactions.from_baskets([["a", None], ["a", "b"], ["b", None], [None]])
    assert (tx.total, counts(tx), tx.count([["a", "b"]]).to_list()) == (4, {"a": 2, "b": 2}, [1])


def test_integers_come_back():
    assert Transactions.from_baskets([[10, 20]] * 2).items["item"].to_list() == [10, 20]


@pytest.mark.parametrize(
    ("baskets", "message"),
    [
        ([[1, "x"], ["1", "x"]], "1 and '1'"),
        (["tea,jam", "tea"], "item_separator"),
        (pl.DataFrame(LINES), "from_long"),
        (pd.DataFrame(LINES), "from_long"),
        (np.eye(2, dtype=bool), "from_onehot"),
    ],
)
def test_what_is_not_baskets_is_refused(baskets, message):
    with pytest.raises(bk.InputError, match=message):
        Transactions.from_baskets(baskets)


def test_frequencies_weigh_baskets_and_zero_removes_one():
    tx = Transactions.from_baskets([["a", "b"], ["z"], ["a"]], frequency=[3, 0, 1])
    assert (tx.total, counts(tx), tx.matching("a").to_list()) == (4, {"a": 4, "b": 3}, [0, 2])


@pytest.mark.parametrize("frequency", [[1, -1], [1, 1.5], [1, None], [1], "n"])
def test_bad_frequencies_are_refused(frequency):
    with pytest.raises(bk.InputError, match="frequency"):
        Transactions.from_baskets([["a"], ["b"]], frequency=frequency)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["a, b", "a", None], {"a": 2, "b": 1}),
        (['["a, b", "\\u00e9\\ud83c\\udf75"]', "[]", '["a, b", null]'], {"a, b": 2, "é🍵": 1}),
        (["['it\\'s', \"b\"]", "frozenset({'b'})", "('b',)", "set()"], {"b": 3, "it's": 1}),
        (["{whole milk,jam}", "{jam}"], {"jam": 2, "whole milk": 1}),
        (["['a' 'b']", "[1 2]", "[1, 007]"], {"a": 1, "b": 1, "1": 2, "2": 1, "007": 1}),
    ],
)
def test_a_basket_in_one_text(cells, expected):
    tx = Transactions.from_baskets(cells, item_separator=",")
    assert (tx.total, counts(tx)) == (len(cells), expected)


def test_list_text_is_never_evaluated(tmp_path):
    code = f"open({str(tmp_path / 'made')!r}.strip())"
    assert counts(Transactions.from_baskets([f"[1+1, {code}]"], item_separator=",")) == {"1+1": 1, code: 1}


@pytest.mark.parametrize("broken", ["['a', 'b", "[['a'], ['b']]", '{"a": 1}'])
def test_a_broken_list_is_refused(broken):
    with pytest.raises(bk.InputError, match="row 3"):
        Transactions.from_baskets(["['a']", "['b']", broken], item_separator=",")


def test_labels_are_trimmed_and_normalised_in_data_and_in_queries():
    tx = Transactions.from_baskets([["cre\u0300me ", "tea"], ["\xa0crème", "crème", " "]])
    assert counts(tx) == {"crème": 2, "tea": 1}
    assert tx.count([["cre\u0300me ", "tea"], [" gin"]]).to_list() == [1, 0]
    assert tx.matching(" tea").to_list() == [0]
    assert "'crème'" in tx.notes[0]


def test_case_stays_distinct_with_a_warning_unless_merged():
    baskets = [["milk", "MILK"], ["Milk"], ["milk"]]
    with pytest.warns(bk.BasketryWarning, match="'milk', 'MILK', 'Milk'.*merge_case=True"):
        assert counts(Transactions.from_baskets(baskets)) == {"MILK": 1, "Milk": 1, "milk": 2}
    assert counts(Transactions.from_baskets(baskets, merge_case=True)) == {"milk": 3}
    assert Transactions.from_baskets(baskets, merge_case=False).items.height == 3


@pytest.mark.parametrize(
    "make",
    [
        pl.DataFrame,
        pl.LazyFrame,
        pa.table,
        pd.DataFrame,
        lambda lines: pd.DataFrame(lines).astype({"sku": "category", "id": "Int64", "store": object}),
        lambda lines: pd.DataFrame(lines | {"messy": [1, "x", {}, None, object()]}).set_index("id"),
    ],
)
def test_line_items_from_any_frame(make):
    tx = Transactions.from_long(make(LINES), transaction="ID", item=" sku", attributes="store")
    assert counts(tx) == {"a": 2, "b": 2, "c": 1}
    assert tx.matching(["a", "b"]).to_list() == [2, 1]
    assert tx.attributes["store"].to_list() == ["N", "S", "S"]


def test_composite_keys():
    lines = {"who": ["x", "x", "y", "x"], "day": [1, 2, 1, 1], "sku": [5, 5, 5, 6]}
    tx = Transactions.from_long(lines, transaction=["who", "day"], item="sku")
    assert (tx.total, tx.matching([5, 6]).to_list()) == (3, [{"who": "x", "day": 1}])


@pytest.mark.parametrize("make", [pl.DataFrame, pd.DataFrame])
def test_a_list_column_keeps_its_ids_and_empty_baskets(make):
    tx = Transactions.from_long(make({"id": [7, 8, 9], "cart": [["a", "b"], [], ["a"]]}), transaction="id", item="cart")
    assert (tx.total, tx.matching("a").to_list()) == (3, [7, 9])


def test_a_null_transaction_id_is_dropped_and_reported():
    with pytest.warns(bk.BasketryWarning, match="1 row with a null"):
        tx = Transactions.from_long({"id": [1, None], "sku": ["a", "b"]}, transaction="id", item="sku")
    assert (tx.total, counts(tx)) == (1, {"a": 1})
    assert "Dropped 1 row" in repr(tx)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"item": "product"}, "columns are 'id', 'sku', 'store'"),
        ({"item": "id"}, "both the transaction ids and the items"),
        ({"item": "store", "attributes": "sku"}, "varies within transaction 2"),
        ({"item": "sku", "frequency": "store"}, "whole number"),
        ({"item": ["sku"]}, "one column"),
    ],
)
def test_bad_columns_are_named(arguments, message):
    with pytest.raises(bk.InputError, match=message):
        Transactions.from_long(pl.DataFrame(LINES), transaction="id", **arguments)


def test_a_pandas_column_of_mixed_items_is_refused():
    with pytest.raises(bk.InputError, match="1 and '1'"):
        Transactions.from_long(pd.DataFrame({"id": [1, "C1"], "sku": [1, "1"]}), transaction="id", item="sku")


def test_pickling_keeps_everything():
    tx = Transactions.from_table({"age": [20, 40, 60], "n": [1, 2, 3]}, bins={"age": [30]}, frequency="n")
    copy = pickle.loads(pickle.dumps(tx))
    assert (repr(copy), copy.bins, copy.filter("age > 50").total) == (repr(tx), {"age": [30]}, 3)
    assert copy.items.equals(tx.items)


def build_in_child():
    lines = pl.DataFrame({"id": ["x", "y", "y"], "sku": [" a", "a", "b"], "n": [0, 2, 2]})
    tx = Transactions.from_long(lines, transaction="id", item="sku", frequency="n", attributes="n")
    assert tx.items["count"].to_list() == [2, 2]
    assert Transactions.from_baskets(pl.Series([["b ", "a"], ["b"]])).items["count"].to_list() == [1, 2]


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_build_transactions():
    pl.DataFrame({"a": range(100_000)}).group_by("a").len()
    child = multiprocessing.get_context("fork").Process(target=build_in_child)
    child.start()
    child.join(20)
    child.kill()
    assert child.exitcode == 0


def test_optional_libraries_are_not_imported_and_pandas_needs_no_pyarrow():
    script = """
import sys
import basketry as bk
assert not {"pandas", "numpy", "scipy", "pyarrow", "chardet", "clevercsv", "fastexcel"} & set(sys.modules)
sys.modules["pyarrow"] = None
import pandas as pd
frame = pd.DataFrame({"id": [1, 1, 2], "sku": ["a", "b", None], "at": pd.to_datetime(["2024-01-01"] * 3, utc=True)})
frame["kind"] = frame["sku"].astype("category")
assert bk.Transactions.from_long(frame, transaction=["id", "at"], item="sku").count([["a", "b"]])[0] == 1
assert bk.Transactions.from_table(frame).count([["sku=a", "kind=a"]])[0] == 1
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("query", ["SELECT a FROM read_csv('{}')", "/* ' */ from\nREAD_CSV('{}') /* ' */"])
def test_a_condition_reads_no_file(query, tmp_path):
    (other := tmp_path / "other.csv").write_text("a\nx\n")
    tx = bk.Transactions.from_table({"a": ["x", "selection", "fromage"]}, transaction=[])
    with pytest.raises(bk.InputError, match="not a subquery"):
        tx.filter(f"a IN ({query.format(other)})")
    assert tx.filter("a IN ('selection', 'fromage')").total == 2


@pytest.mark.parametrize("items", [0, 256, 257, 65_537])
@pytest.mark.parametrize("times", [1, 3])
def test_pickling_keeps_every_id_frequency_and_note(items, times):
    tx = Transactions.from_baskets([range(items), [], range(items)], frequency=[times, 1, 0])
    copy = pickle.loads(pickle.dumps(tx))
    assert (copy.total, copy.count([list(range(items))[-1:]])[0]) == (times + 1, times + (not items))
    assert (copy.items["item"].to_list(), copy.notes) == (list(range(items)), ("Left out 1 row of frequency 0.",))


def test_labels_that_look_alike_are_merged_or_named():
    assert counts(Transactions.from_baskets([["rye bread"], ["rye\xa0bread"], ["rye bread"]])) == {"rye bread": 3}
    for other in ("eggs.", "ｅｇｇｓ"):
        with pytest.warns(bk.BasketryWarning, match=f"'eggs', '{other}'"):
            assert counts(Transactions.from_baskets([["eggs"], [other]])) == {"eggs": 1, other: 1}

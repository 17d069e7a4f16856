"""No clean-up drops a row or an item that could be data, or invents one."""

import io
import json

import basketry as bk
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

LONG = {"transaction": "id", "item": "item"}


def counts(tx):
    return dict(tx.items["item", "count"].rows())


@pytest.mark.parametrize(
    ("text", "total"),
    [
        ("kind,age\npartial,30\npartial,40\nnone,50\ntotal,60\n", 4),
        ("kind,age\npartial,30\npartial,40\nnone,50\nTotal,120\n", 3),
        ("kind,sex,age\npartial,f,30\npartial,m,40\nnone,m,50\ntotal,,60\n", 4),
        ("kind,sex,age\npartial,f,30\npartial,m,40\nnone,m,50\nTotal,,120\n", 3),
        ("kind,sex\npartial,f\nnone,m\nnone,m\nTotal,3\n", 3),
        ("op\nmean\nmax\nmax\nsum\n", 4),
        ("id,pet\n1,cat\n2,dog\n3,cat\nTotal,\n(3 rows)\n", 3),
    ],
)
def test_only_a_row_that_cannot_be_data_is_a_footer(text, total, read):
    assert read(text, layout="table").total == total


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("tea,jam\ntea\njam,tea\nTotal\n", {"Total"}),
        ("tea,7\ntea\njam,tea\ntotal,7\n", {"total", "7"}),
        ("os: mac,source: ad\nos: mac\nsource: web\n", {"source: web"}),
    ],
)
def test_a_last_basket_that_could_be_data_stays(text, last, read, baskets_of):
    assert baskets_of(read(text, layout="baskets", header=False))[-1] == last


def test_a_last_line_item_called_total_stays(read):
    assert counts(read("item,id\ntea,1\njam,1\nTotal,2\n", **LONG)) == {"Total": 1, "jam": 1, "tea": 1}


def test_an_item_called_total_in_onehot_data_stays(read):
    assert counts(read("tea,Total\n1,0\n0,2\n1,1\n", layout="onehot")) == {"Total": 2, "tea": 2}
    rows = "product,T1,T2,T3\ntea,1,0,1\nAll,0,1,0\n"
    assert counts(read(rows, layout="onehot", item="product")) == {"All": 1, "tea": 2}


def test_padding_is_only_at_the_end_of_a_row(read):
    text = "1,2,3\n4,0,0\n5,6,0\n" * 700 + "0,5,6\n"
    assert counts(read(text, layout="baskets", header=False))["0"] == 1


@pytest.mark.parametrize(
    ("text", "arguments", "expected"),
    [
        ("1,2,3\n4,0,0\n5,6,0\n", {}, [{"1", "2", "3"}, {"4", "0"}, {"5", "6", "0"}]),
        ("Sales report\n\na, a\n(1 row)\n", {}, [{"Sales report"}, set(), {"a", " a"}, {"(1 row)"}]),
        ("2,a,b\n1,a\n1,b\n", {}, [{"2", "a", "b"}, {"1", "a"}, {"1", "b"}]),
        ("7,8.0\n8,7.0\n", {}, [{"7", "8.0"}, {"8", "7.0"}]),
        ("id,item\nid,item\n1,a\n 1,b\nNULL,c\nNULL,d\nTotal,4\n", LONG, [{"item"}, {"a"}, {"b"}, {"c", "d"}, {"4"}]),
        ("id,pet\n1,NA\n2,cat\n", {"layout": "table"}, [{"id=1", "pet=NA"}, {"id=2", "pet=cat"}]),
    ],
)
def test_tidy_false_switches_off_every_clean_up(text, arguments, expected, read, baskets_of):
    tx = read(text, **arguments or {"layout": "baskets", "header": False}, tidy=False)
    assert baskets_of(tx) == expected
    assert str(tx.plan.cleanups) == "none"


def test_a_given_argument_is_not_second_guessed(read, baskets_of):
    assert "id=1" in counts(read("id,pet\n1,cat\n2,dog\n", layout="table", transaction=[]))
    assert baskets_of(read("milk, 2%\ntea\n", layout="baskets", header=False, separator=";")) == [{"milk, 2%"}, {"tea"}]
    assert baskets_of(read("a b,c\nc\n", layout="baskets", header=False, item_separator=" "))[0] == {"a", "b", "c"}
    assert baskets_of(read("0 1\n1 2 3\n2 3\n3 1 2\n", "a.dat", format="fimi"))[0] == {0, 1}
    with pytest.raises(bk.InputError, match="no column 'id'"):
        read("Report\nid,item\n1,tea\n", **LONG, skip_rows=0)


@pytest.mark.parametrize(
    "text",
    [
        "id,item,note\n1,tea,'ok'\n1,'Nduja,x\n2,jam,y\n3,Farmers',z\n4,tea,w\n",
        "id,item,note\n1,'tea','ok'\n1,'jam','x'\n" + "2,'jam','y'\n" * 9000 + "3,'Nduja,x\n4,Farmers',z\n",
    ],
    ids=["early", "late"],
)
def test_an_apostrophe_swallows_no_rows(text, read):
    tx = read(text, **LONG)
    assert (tx.total, {"'Nduja", "Farmers'"} < set(counts(tx))) == (4, True)


@pytest.mark.parametrize("write", ["csv", "parquet", "excel"])
def test_empty_baskets_of_a_onehot_file_count(write, read):
    frame = pl.DataFrame({"a": ["x", "x", *[None] * 4], "b": ["x", "x", *[None] * 4], "c": [*[None] * 5, "x"]})
    getattr(frame, f"write_{write}")(stream := io.BytesIO())
    assert read(stream.getvalue(), "data").total == 6


@pytest.mark.parametrize("text", ["a,b\n1,0\n,\n0,1\n", "id,a,b\n7,x,\n,,\n8,,x\n", "a,b\nx,\n\n,x\n\n"])
def test_a_blank_row_that_could_be_no_basket_is_skipped(text, read):
    assert read(text, layout="onehot").total == 2


@pytest.mark.parametrize("word", ["NULL", "NA", "\\N", "None", "nan", "#N/A"])
def test_a_missing_id_is_no_transaction(word, read):
    with pytest.warns(bk.BasketryWarning, match="Dropped 2 rows"):
        tx = read(f"id,item\n1,tea\n{word},gin\n2,jam\n{word},ale\n", **LONG)
    assert (tx.total, counts(tx)) == (2, {"jam": 1, "tea": 1})
    assert (
        read(f"id,item,who\n1,tea,{word}\n2,tea,{word}\n3,tea,17\n", **LONG, customer="who").customers.n_unique() == 3
    )


def test_na_is_an_id_among_others_like_it(read):
    assert read("id,item\nDE,tea\nNA,gin\nFR,jam\nNA,ale\n", **LONG).total == 3


def test_a_basket_with_no_id_is_still_a_basket(read):
    assert read('id,cart\n1,"tea,jam"\n,tea\n,gin\n', basket="cart", transaction="id").total == 3


def test_na_among_codes_is_a_value(read):
    text = "country,pet\nDE,cat\nNA,NA\nFR,dog\nUS,cat\n"
    with pytest.warns(bk.BasketryWarning, match="'country'.*missing="):
        found = counts(read(text, layout="table"))
    assert ("country=NA" in found, "pet=NA" in found) == (True, False)
    assert "country=NA" not in counts(read(text, missing="NA"))
    assert counts(read("@relation r\n@attribute a {NA,other}\n@data\nNA\n?\n", "a.arff")) == {"a=NA": 1}


@pytest.mark.parametrize("make", [pl.DataFrame.clone, pl.DataFrame.to_numpy, lambda frame: frame.cast(pl.String)])
def test_codes_for_yes_and_no_are_no_quantities(make):
    data = make(pl.DataFrame({"a": [1, 2, 1], "b": [2, 2, 1]}))
    with pytest.raises(bk.InputError, match="present=1"):
        bk.Transactions.from_onehot(data)
    assert bk.Transactions.from_onehot(data, present=1).items["count"].to_list() == [2, 1]


def test_words_for_yes_in_any_language(read):
    text = "id,cha,pao,mel\n1,sim,nao,sim\n2,Sim,sim,nao\n3,nao,sim,nao\n"
    for arguments in ({}, {"layout": "onehot"}):
        with pytest.raises(bk.InputError, match="present='sim'"):
            read(text, **arguments)
    tx = read(text, present="sim")
    assert (tx.total, tx.items["count"].sum()) == (3, 5)
    assert counts(read("sex,tea\nf,да\nm,нет\n", flags="tea", present="да")) == {"sex=f": 1, "sex=m": 1, "tea": 1}
    with pytest.raises(bk.InputError, match="No cell matches 'sin'"):
        read(text, present="sin")


@pytest.mark.parametrize(
    "text",
    ["0 1 2\ntea,jam,gin\ntea,jam,\njam,,\ntea,gin,\n", "0,1,2\n1,5,7\n5,2,\n7,,\n1,7,\n", "1 2 3\na,b\nb\nb,a\nc\n"],
)
@pytest.mark.parametrize("arguments", [{}, {"layout": "baskets"}])
def test_a_header_is_not_taken_for_a_basket(text, arguments, read):
    with pytest.raises(bk.InputError, match="header=True"):
        read(text, **arguments)


def test_line_items_as_arff_are_as_in_csv(read, baskets_of):
    rows = "1,tea\n1,jam\n2,tea\n2,gin\n3,jam\n3,tea\n"
    arff = "@relation r\n@attribute id numeric\n@attribute item {tea,jam,gin}\n@data\n" + rows
    with pytest.raises(bk.InputError, match="transaction='id', item='item'"):
        read(arff, "a.arff")
    assert baskets_of(read(arff, "a.arff", **LONG)) == baskets_of(read("id,item\n" + rows, **LONG))


def test_sparse_arff_has_the_numbers_of_the_dense_file(read):
    top = "@relation r\n@attribute age numeric\n@attribute pet {n,y}\n@data\n"
    sparse, dense = (top + "".join(form % age for age in range(20, 50)) for form in ("{0 %d,1 y}\n", "%d,y\n"))
    assert counts(read(sparse, "a.arff")) == counts(read(dense, "a.arff"))
    assert read(sparse, "a.arff").bins == {"age": [27, 34, 42]}
    assert read(sparse, "a.arff", where="age >= 40").total == 10


def test_no_number_is_rounded_on_the_way_in(read):
    with xlsxwriter.Workbook(stream := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([["id", "item", "p"], [1, "a", 1e-10], [2, "a", 5e-12], [3, 0.1 + 0.2, 0]]):
            sheet.write_row(at, 0, row)
    assert read(stream.getvalue(), "a.xlsx", **LONG, where="p > 0").total == 2
    ids = [9007199254740993, 9007199254740992, 1.0]
    assert read("\n".join(json.dumps({"id": id, "item": "a"}) for id in ids), "a.jsonl", **LONG).total == 3
    times = pd.Series(np.array([1, 2], dtype="datetime64[ns]"))
    for column in (times, times.dt.tz_localize("Europe/Berlin"), times - times[0]):
        assert bk.Transactions.from_long(pd.DataFrame({"id": column, "item": "a"}), **LONG).total == 2

"""The layouts of a file, the arguments of `read`, and its errors."""

import bz2
import gzip
import io
import lzma
from contextlib import nullcontext
from datetime import date

import basketry as bk
import polars as pl
import pytest

THREE = [{"tea", "jam"}, {"tea"}, {"jam", "gin", "tea"}]
LINES = "id,item\n1,tea\n1,jam\n2,tea\n3,jam\n3,gin\n3,tea\n"
LONG = {"transaction": "id", "item": "item"}


@pytest.mark.parametrize(
    "text",
    [
        "tea,jam\ntea\njam,gin,tea",
        "tea,jam\rtea\rjam,gin,tea\r",
        "tea,jam,\ntea,,\n,,\njam,gin,tea\n",
        '"tea,jam"\n"tea"\n"jam,gin,tea"\n',
        '"tea", "jam"\n"tea" \n"jam" , "gin", tea\n',
        "'tea','jam'\n'tea'\n'jam','gin','tea'\n",
        "Items\ntea,jam\ntea\njam,gin,tea\n",
        'Products\n"tea, jam"\ntea\n"jam, gin, tea"\n',
        "0,1,2\ntea,jam,\ntea,,\njam,gin,tea\n",
        ",0,1,2\n0,tea,jam,\n1,tea,,\n2,jam,gin,tea\n",
        "TID,Items\nT1,tea,jam\nT2,tea\nT3,jam,gin,tea\n",
        "101,tea,jam\n102,tea\n107,jam,gin,tea\n",
        "2,tea,jam\n1,tea\n3,jam,gin,tea\n",
        "Date,Item 1,Item 2,Item 3\nMon,tea,jam,\nMon,tea,,\nTue,jam,gin,tea\n",
        "# by the till\nSales report, May\n\ntea,jam\ntea\njam,gin,tea\n",
        "```csv\ntea,jam\ntea\njam,gin,tea\n```\n",
        "['tea', 'jam']\n['tea']\n['jam', 'gin', 'tea']\n",
        "basket\n\"['tea', 'jam']\"\n['tea']\n\"['jam', 'gin', 'tea']\"\n",
        "items\n{tea,jam}\n{tea}\n{jam,gin,tea}\n",
        "tea,jam,gin\n1,1,0\n1,0,0\n1,1,1\n",
        "tea;jam;gin;id\nx;x;;7\nx;;;5\nx;x;x;6\n",
    ],
)
def test_files_that_leave_no_doubt(text, read, baskets_of):
    assert baskets_of(read(text)) == THREE


@pytest.mark.parametrize(
    ("text", "offer"),
    [
        (LINES, "transaction='id', item='item'"),
        (LINES.removeprefix("id,item\n"), "transaction='column_1', item='column_2', header=False"),
        ("Bon,Ware\nA,Tee\nA,Gin\nB,Tee\n", "transaction='Bon', item='Ware'"),
        ("My shop\nwho,what\nann,tea\nann,gin\nbob,tea\n", "transaction='who', item='what'"),
        ("1,5\n1,2\n2,5\n2,1\n", "transaction='column_1', item='column_2'"),
        ("colour,size\nred,big\nblue,\nred,small\n", "layout='table'"),
        ("red,big,old\nblue,big,new\nred,small,new\n", "layout='table', header=False"),
        ("q1,q2,q3\ngood,good,bad\nbad,good,good\nbad,bad,good\n", "layout='table'"),
        ("sex,lived,Freq\nf,yes,3\nm,no,5\n", "layout='table', frequency='Freq'"),
        ("tea,jam\n2,0\n0,3\n1,1\n", "layout='onehot'"),
        ("1,0,1\n0,1,1\n1,1,0\n", "layout='onehot', header=False"),
        ('id,cart\n1,"tea,jam"\n2,tea\n', "basket='cart', transaction='id'"),
        (
            "session,page,device,ts\n" + "".join(f"{n // 3},{n % 4},{'ab'[n // 3 % 2]},{900 + n}\n" for n in range(12)),
            "transaction='session', item='page'",
        ),
        ("tea jam\ntea\n", "separator=' '"),
        ("1/1/24,tea,jam\n1/1/24,tea\n2/1/24,jam,gin,tea\n", r"drop=\['column_1'\]"),
        ("Ostokset\n" + "tea,jam\ntea\njam,gin,tea\n" * 5, "layout='baskets', header=True"),
        ("Corner shop\nWeek 12\n\n" + "tea,jam\ntea\njam,gin,tea\n" * 9, "skip_rows=3"),
        ("Ann,tea,jam\nBob,tea\nCy,jam,gin,tea\nDi,gin\n", r"drop=\['column_1'\]"),
        ("tea,jam,gin\n", "No reading .* pass layout= and header="),
    ],
)
def test_files_in_doubt_offer_the_arguments(text, offer, read):
    with pytest.raises(bk.InputError, match=offer) as caught:
        read(text)
    assert " | ".join(text.splitlines()[0].split(",")) in str(caught.value)


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ("tea jam\n tea\njam  gin tea ", {"separator": " "}),
        ("tea::jam\ntea\njam::gin::tea", {"separator": "::"}),
        ("no\tthing\ntea\tjam\ntea\njam\tgin\ttea", {"separator": "tab", "skip_rows": 1}),
        ("tea,jam,gin\n2,1,0\n1,0,0\n1,3,1\n", {"layout": "onehot"}),
        ("1,tea\n1,jam\n2,tea\n3,jam\n3,gin\n3,tea", {"transaction": "column_1", "item": "column_2"}),
        ("id,cart\n1,tea,jam\n2,tea\n3,jam,gin,tea", {"basket": "cart"}),
        ("id,cart\n1,['tea', 'jam']\n2,['tea']\n3,['jam', 'gin', 'tea']", {"basket": "cart"}),
        ("id,cart\n1,tea jam\n2,tea\n3,jam gin tea", {"basket": "cart", "item_separator": " "}),
        ('1,"tea,jam"\n2,tea\n3,"jam,gin,tea"', {"layout": "baskets"}),
        ("".join(f'"{line}"\n' for line in LINES.splitlines()), LONG),
        ("Shop:,Soho\nMonth:,May\n\n" + LINES + "Total,6\n", LONG),
        (LINES.replace("2,tea", "id,item\n2,tea").replace("1,jam", " 1 ,jam"), LONG),
        ('"id","item"\n' + "".join(f'"{at}",{line}\n' for at, line in enumerate(LINES.splitlines()[1:], 1)), LONG),
        ("id,item,kg\n-,-,(kg)\n" + LINES.removeprefix("id,item\n").replace("\n", ",1\n"), LONG),
    ],
)
def test_arguments_settle_the_layout(text, arguments, read, baskets_of):
    assert baskets_of(read(text, **arguments)) == THREE


def test_ids_stay_text_and_na_is_an_item(read):
    tx = read("id,item\n1,00123\n01,0123\n1,123\n1,NA\n1,None\n", **LONG)
    assert (tx.items["item"].to_list(), tx.total) == (["00123", "0123", "123", "NA", "None"], 2)
    assert read("00123,0123,123\n123,NA\n0123\n").items["item"].to_list() == ["00123", "0123", "123", "NA"]


def test_a_late_long_basket_or_a_late_quote_loses_nothing(read, baskets_of):
    tx = read("tea,jam\n" * 5000 + 'a,b,c,"d,e",12" pizza\n', layout="baskets")
    assert baskets_of(tx)[-1] == {"a", "b", "c", "d,e", '12" pizza'}


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("cp1252", ["crème fraîche", "pâté", "café"]),
        ("cp1250", ["żółty ser", "masło", "mąka"]),
        ("cp1251", ["молоко", "хлеб", "масло"]),
        ("gbk", ["全脂牛奶", "面包", "黄油"]),
        ("shift_jis", ["牛乳", "食パン", "たまご"]),
        ("utf-16-le", ["crème", "молоко", "面包"]),
    ],
)
def test_encodings_are_detected(encoding, labels, read):
    text = f"{','.join(labels)}\n{labels[0]}\n{labels[1]},{labels[2]}\n" * 3
    with nullcontext() if "utf" in encoding else pytest.warns(bk.BasketryWarning, match=f"which gives {labels[0]!r}"):
        assert read(text.encode(encoding)).items["item"].to_list() == sorted(labels)
    assert read(text.encode(encoding), encoding=encoding).items["item"].to_list() == sorted(labels)


@pytest.mark.parametrize("label", ["café", "crème fraîche", "Gruyère", "Käse", "£5 voucher"])
@pytest.mark.parametrize("rows", [5_000, 500_000])
def test_a_legacy_letter_far_into_the_file(rows, label, read):
    text = "id,item\n" + "1,whole milk\n1,white bread\n" * (rows // 2) + f"2,{label}\n"
    with pytest.warns(bk.BasketryWarning, match=label):
        assert set(read(text.encode("cp1252"), **LONG).items["item"]) == {"whole milk", "white bread", label}


def test_a_table_with_semicolons_and_decimal_commas(read):
    text = "Survey\n\n;Weight;Pet\n" + "".join(
        f"{row};{row},250;{'cat' if row % 2 else 'NA'}\n" for row in range(1, 13)
    )
    tx = read(text, layout="table", bins=2)
    assert tx.items["item", "count"].rows() == [("Pet=cat", 6), ("Weight=(-inf, 6.25]", 6), ("Weight=(6.25, inf)", 6)]
    for guess in ("';'", "'Survey'", "identifies the rows", "at 6.25", "6 in 'Pet'"):
        assert guess in repr(tx)


SALES = """id,item,qty,day,store,paid
1,tea,2,13/01/2024,007,TRUE
1,jam,-1,13/01/2024,007 ,TRUE
C2,tea,10,02/02/2024,7,false
3,gin,,31/12/2023,8,TRUE
"""


@pytest.mark.parametrize(
    ("where", "ids"),
    [
        ("qty > 1", ["1", "C2"]),
        (pl.col("QTY") > 9.5, ["C2"]),
        ("id NOT LIKE 'C%' AND qty IS NOT NULL", ["1"]),
        ("store = '007'", ["1"]),
        ("store = 7", ["1", "C2"]),
        ("day >= '2024-01-14'", ["C2"]),
        (pl.col("day") < date(2024, 1, 1), ["3"]),
        (pl.col("day").dt.month() == 1, ["1"]),
        ("day = '02/02/2024'", ["C2"]),
        ("NOT paid", ["C2"]),
        ("paid = 'TRUE' AND qty > 0", ["1"]),
    ],
)
def test_where(where, ids, read):
    tx = read(SALES, **LONG, where=where)
    assert tx.matching([]).to_list() == ids
    assert "of 4 rows" in repr(tx)


def test_attributes_of_a_file_can_be_filtered(read):
    tx = read(SALES, **LONG, attributes=["store", "day"])
    assert (tx.attributes["store"].to_list(), tx.filter("store > 7").matching([]).to_list()) == (
        ["007", "7", "8"],
        ["3"],
    )


@pytest.mark.parametrize(
    ("day", "message"), [("01/02/2024", "day or the month"), ("45292", "must contain a date.*'45292'")]
)
def test_unclear_dates_are_not_compared(day, message, read):
    with pytest.raises(bk.InputError, match=message):
        read(f"id,item,day\n1,tea,{day}\n", **LONG, where="day > '2024-01-15'")


def test_frequency_and_drop_in_a_basket_file(read):
    tx = read("n,till,items\n3,A,tea,jam\n1,B,tea\n", layout="baskets", frequency="n", drop="till")
    assert (tx.total, tx.items["item", "count"].rows()) == (4, [("jam", 3), ("tea", 4)])


def test_a_suspect_first_row_is_in_doubt_even_if_the_layout_is_given(read):
    text = "Ostokset\n" + "tea,jam\ntea\n" * 9
    with pytest.raises(bk.InputError, match="header=True"):
        read(text, layout="baskets")
    assert [read(text, layout="baskets", header=header).total for header in (True, False)] == [18, 19]


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_compressed_files_are_read_whole_or_not_at_all(compress, read, baskets_of):
    data = compress(LINES.encode())
    assert baskets_of(read(data, **LONG)) == THREE
    with pytest.raises(bk.InputError, match="cut short"):
        read(data[:-9], **LONG)


def test_decompression_stops_at_the_memory_limit(read):
    with pytest.raises(bk.LimitError):
        read(gzip.compress(b"a,b\n" * 1_000_000), max_memory=1_000_000)


def test_a_glob_joins_files_that_differ_in_form(tmp_path, baskets_of):
    folder = tmp_path / "sales [2024]"
    folder.mkdir()
    (folder / "a.csv").write_text("id,item\n1,tea\n1,jam\n2,tea\n3,jam\n")
    (folder / "b.csv").write_text("Item;ID;more\ngin;3;\ntea;3;\n")
    assert baskets_of(bk.read(folder / "*.csv", **LONG)) == THREE
    (folder / "c.csv").write_text("id,sku\n4,tea\n")
    with pytest.raises(bk.InputError, match=r"c\.csv.*no column 'item'"):
        bk.read(folder / "*.csv", **LONG)


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        ("", {}, "empty"),
        ("\n \n", {}, "no data"),
        ("id,item\n", LONG | {"where": "id > 1"}, "no rows of data"),
        (bytes(range(256)) * 9, {}, "not text"),
        (LINES + "4", LONG, r"row 8 \('4'\) has fewer cells"),
        (LINES + '4,"te', LONG, "quote is not closed"),
        (LINES + "4,tea,green\n", LONG, "row 8 .* more than the 2 cells"),
        (LINES, {"transaction": "id", "item": "itme"}, "Did you mean 'item'.*columns are 'id', 'item'"),
        (LINES, {"item": "item"}, "transaction='id'"),
        (LINES, {"layout": "tabel"}, "Did you mean 'table'"),
        (LINES, LONG | {"layout": "table"}, "cannot be used with"),
        (LINES, LONG | {"drop": "nope"}, "no column 'nope'"),
        ("tea,jam\ntea\nbag,jam\njam,tea\n", {"layout": "baskets", "drop": "bag"}, "no header"),
        ("tea,jam\ntea\njam,tea,gin\n", {"layout": "baskets", "drop": "jam"}, "exclude="),
        (LINES, LONG | {"where": 'item = "tea"'}, "no column 'tea'.*single quotes"),
        (LINES, {"header": 0}, "skip_rows"),
        (LINES, {"format": "xml"}, "no format 'xml'"),
        (LINES, {"encoding": "klingon"}, "no encoding"),
        (LINES, {"seperator": ";"}, "no argument 'seperator'"),
        ("café,tea\n".encode("cp1252"), {"encoding": "utf-8"}, "not in utf-8"),
        ("a,b\na,c\na,b\nd,b\n", {"layout": "table"}, "header=False"),
        ('id,cart\n1,"a,b;c"\n2,"a,b"\n', {"basket": "cart"}, "item_separator=';'"),
    ],
)
def test_errors_name_the_cause(content, arguments, message, read):
    with pytest.raises(bk.InputError, match=message):
        read(content, **arguments)


def test_what_is_no_file_is_refused(tmp_path):
    (tmp_path / "sales.csv").touch()
    for path, message in [
        (tmp_path / "sale.csv", "Did you mean 'sales.csv'"),
        (tmp_path, "folder"),
        (tmp_path / "*.tsv", "No file matches"),
        (io.StringIO(LINES), "binary"),
        (pl.DataFrame({"a": [1]}), "from_long"),
    ]:
        with pytest.raises(bk.InputError, match=message):
            bk.read(path)


def test_no_control_character_reaches_a_terminal(read):
    with pytest.raises(bk.InputError) as caught:
        read("id,\x1b[31mitem\n1,\x1b[2Jtea\n1,jam\n", encoding="ascii")
    assert "\x1b" not in str(caught.value) + repr(read("\x1b[2Jtea,jam\n\x1b[2Jtea\njam\n", encoding="ascii"))

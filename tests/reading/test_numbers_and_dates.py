"""A number or a date has the one reading that fits its whole column, or the user is asked."""

import csv
import io
import random
from datetime import date, datetime, time, timedelta

import basketry as bk
import polars as pl
import pytest
import xlsxwriter

LONG = {"transaction": "id", "item": "item"}


def text_of(first=0, **columns):
    rows = [[at, f"i{at:03}", *cells] for at, cells in enumerate(zip(*columns.values(), strict=True), first)]
    csv.writer(stream := io.StringIO()).writerows([["id", "item", *columns], *rows])
    return stream.getvalue()


def carried(tx, role):
    return pl.concat(tx.lines(bk.Control())).sort("item")[role].to_list()


@pytest.fixture(params=["read", "scan", "from_long"])
def opened(request, tmp_path):
    """Columns of text by each way in."""

    def opened(columns, **arguments):
        (path := tmp_path / "lines.csv").write_text(text_of(**columns), "utf-8")
        if request.param == "from_long":
            return bk.Transactions.from_long(pl.read_csv(path, infer_schema=False), **LONG, **arguments)
        return getattr(bk, request.param)(path, **LONG, **arguments)

    return opened


@pytest.mark.parametrize(
    ("cells", "arguments", "values"),
    [
        (["1.299 €", "25 €"], {"decimal": ","}, [1299, 25]),
        (["1.299 €", "2,50 €"], {}, [1299, 2.5]),
        (["1.299", "0.125"], {}, [1.299, 0.125]),
        (["R$ 12,50", "R$ 1.200,00"], {}, [12.5, 1200]),
        (["900円", "1,200,000円"], {}, [900, 1200000]),
        (["CHF 12.50", "CHF 1'200.50", "CHF 3.-"], {}, [12.5, 1200.5, 3]),
        (["₹1,20,000.00", "₹500.00"], {}, [120000, 500]),
        (["Rs.500", "Rs. 20"], {}, [500, 20]),
        (["($3.00)", "$(2.00)", "-$1.00", "$-4.00", "$5.00", "6"], {}, [-3, -2, -1, -4, 5, 6]),
        (["3.00-", "−2.50", "+1.00"], {}, [-3, -2.5, 1]),
        (["1\u202f200,5 kr", "0"], {}, [1200.5, 0]),
        (["10%", "7.5 %", "0"], {}, [0.1, 0.075, 0]),
        (["１２", "007", "1e3"], {}, [12, 7, 1000]),
    ],
)
def test_numbers_as_people_write_them(cells, arguments, values, opened):
    assert carried(opened({"p": cells}, value="p", **arguments), "value") == values


@pytest.mark.parametrize(
    ("cells", "arguments", "message"),
    [
        (["1.299 €", "25 €"], {}, "point of '1.299 €'.*decimal='.'.*decimal=','"),
        (["$12.990", "$990"], {}, r"point of '\$12.990'"),
        (["1.250", "0.5"], {"decimal": ","}, "'0.5'.*decimal=','"),
        (["1,5", "2.5"], {}, "'2.5'.*'1,5'"),
        (["50.00", "50.00 CR"], {}, "several units, as in '50.00', '50.00 CR'"),
        (["1.2 M", "900"], {}, "several units"),
        (["10%", "0.1"], {}, "several units"),
        (["<5", "7"], {}, "'<5'"),
    ],
)
def test_numbers_that_have_no_one_reading(cells, arguments, message, opened):
    with pytest.raises(bk.InputError, match=message):
        opened({"p": cells}, value="p", **arguments)


def test_a_percentage_is_a_share(opened):
    tx = opened({"qty": ["2"], "price": ["5"], "discount": ["10%"]}, value="qty * price * (1 - discount)")
    assert carried(tx, "value") == [9]


def test_only_the_rows_that_are_kept_need_one_unit(opened):
    assert carried(opened({"p": ["€2", "$5"], "in": ["E", "D"]}, value="p", where="\"in\" = 'D'"), "value") == [5]


JAN_31, FEB_1 = date(2024, 1, 31), date(2024, 2, 1)


@pytest.mark.parametrize(
    ("cells", "arguments", "times"),
    [
        (["24/01/31", "24/02/01"], {}, [JAN_31, FEB_1]),
        (["31/01/24", "01/02/24"], {}, [JAN_31, FEB_1]),
        (["24/01/31", "24/02/01"], {"day_first": True}, [date(2031, 1, 24), date(2001, 2, 24)]),
        (["24/01/31"], {"time_format": "%y/%m/%d"}, [JAN_31]),
        (["20240131", "20240201"], {}, [JAN_31, FEB_1]),
        (["20240131103000"], {}, [datetime(2024, 1, 31, 10, 30)]),
        (["20240131", "20241399"], {}, [20240131, 20241399]),
        (["2024年1月31日", "2024年2月1日"], {}, [JAN_31, FEB_1]),
        (["Wed, January 31st, 2024", "Feb. 1, 2024"], {"day_first": True}, [JAN_31, FEB_1]),
        (["1/31/2024 1:05\u202fPM", "2/1/2024 12:00\xa0AM"], {}, [datetime(2024, 1, 31, 13, 5), datetime(2024, 2, 1)]),
        (["2024-01-31", " 2024-02-01 10:00", "NULL"], {}, [datetime(2024, 1, 31), datetime(2024, 2, 1, 10), None]),
        (["31.01.2024 10h30"], {"time_format": "%d.%m.%Y %Hh%M"}, [datetime(2024, 1, 31, 10, 30)]),
        (["86400500"], {"time_format": "unix_ms"}, [datetime(1970, 1, 2, 0, 0, 0, 500_000)]),
        (["45322", "45322.4375"], {"time_format": "excel"}, [datetime(2024, 1, 31), datetime(2024, 1, 31, 10, 30)]),
        (["86400"], {"time_format": "%s"}, [datetime(1970, 1, 2)]),
        (["10:30"], {"time_format": "%H:%M"}, [datetime(1970, 1, 1, 10, 30)]),
    ],
)
def test_times_as_people_write_them(cells, arguments, times, opened):
    assert carried(opened({"at": cells}, time="at", **arguments), "time") == times


@pytest.mark.parametrize(
    ("cells", "arguments", "message"),
    [
        (["03/04/2024", "04/13/2024"], {"day_first": True}, "'04/13/2024'.*day_first=True"),
        (["03/04/2024"], {}, "day_first=True or day_first=False"),
        (["13/01/24"], {}, "the day or the year first.*time_format="),
        (["31/12/10", "31/12/17", "31/12/24"], {}, "the day or the year first"),
        (["01/03/15", "01/12/19", "01/09/24"], {}, "the year first"),
        (["31 janv. 2024"], {}, "'31 janv. 2024'.*time_format="),
        (["2024-01-31 09:00", "2024-01-31 10:00+09:00", "2024-01-31 11:00"], {}, r"'2024-01-31 10:00\+09:00'"),
        (["2024-01-31 09:00Z", "2024-01-31 10:00", "2024-01-31 11:00Z"], {}, "zone.*'2024-01-31 10:00'"),
        (["2024-01-31", "24-02-01"], {}, "'24-02-01'"),
        (["2024-01-31"], {"time_format": "%d.%m.%Y"}, "'2024-01-31'.*does not fit time_format"),
        (["2024-01-31"], {"time_format": "dd.MM.yyyy"}, "strftime"),
        (["10:30"], {}, r"time=\['Date', 'at'\]"),
    ],
)
def test_times_that_have_no_one_reading(cells, arguments, message, opened):
    with pytest.raises(bk.InputError, match=message):
        opened({"at": cells}, time="at", **arguments)


def test_a_date_and_a_time_in_two_columns(opened):
    tx = opened({"Date": ["31/01/2024", "01/02/2024"], "Time": ["9:05 PM", ""]}, time=["date", "time"])
    assert carried(tx, "time") == [datetime(2024, 1, 31, 21, 5), datetime(2024, 2, 1)]


@pytest.mark.parametrize("seed", range(6))
def test_random_times_in_each_notation_agree_with_strftime(seed, read):
    rng = random.Random(seed)
    times = [datetime(2023, 1, 1) + timedelta(minutes=rng.randrange(10**6)) for _ in range(50)]
    for layout in ("%Y-%m-%dT%H:%M:%S", "%y/%m/%d %H:%M", "%d.%m.%y %H:%M", "%m/%d/%Y %I:%M %p", "%d-%b-%y %H:%M"):
        assert read(text_of(at=[one.strftime(layout) for one in times]), **LONG, time="at").times.to_list() == times


def test_later_steps_see_the_types_that_reading_found(read):
    days = [f"{day:02}/0{month}/2024" for month in (1, 2, 3) for day in range(1, 13)]
    text = text_of(eur=["1.250", "2"] * 18, day=days, y=[int(at >= 24) for at in range(36)])
    tx = read(text, **LONG, attributes=["eur", "day"], decimal=",", day_first=True)
    assert (tx.filter("eur > 1000").total, tx.filter("day >= '2024-03-01'").total) == (18, 12)
    table = read(text_of(day=days * 9, y=([0] * 24 + [1] * 12) * 9), layout="table", drop="item", day_first=True)
    (best,) = bk.discover_subgroups(table, "y")["conditions"][0]
    assert (best.startswith("day > 2024-02"), table.filter(best).total) == (True, 108)


def test_a_part_of_the_data_keeps_the_notation_of_the_whole(read):
    text = text_of(day=["13/01/2024", "01/02/2024"], shop=["a", "b"])
    for tx in (read(text, **LONG, attributes=["day", "shop"]), read(text, layout="table")):
        assert tx.filter("shop = 'b'").filter("day = '2024-02-01'").total == 1


@pytest.mark.parametrize("function", [bk.read, bk.scan])
def test_all_the_files_have_one_notation(function, tmp_path):
    def values(*files):
        for at, cell in enumerate(files):
            (tmp_path / f"{at}.csv").write_text(text_of(at, **{"P" if at else "p": [cell]}), "utf-8")
        return carried(function(tmp_path / "*.csv", **LONG, value="p"), "value")

    assert values("1.250", "2,50") == [1250, 2.5]
    with pytest.raises(bk.InputError, match="several units"):
        values("$5", "¥500")


def test_all_the_files_have_one_code_page(tmp_path):
    for at, others in enumerate(["crème fraîche\n1,pâté", "a", "b"]):
        (tmp_path / f"{at}.csv").write_bytes(f"id,item\n{at},piña\n{at},{others}\n".encode("cp1252"))
    with pytest.warns(bk.BasketryWarning, match="Guessed") as caught:
        assert bk.read(tmp_path / "*.csv", **LONG).count([["piña"]])[0] == 3
    assert len(caught) == 1


def workbook(*rows):
    with xlsxwriter.Workbook(stream := io.BytesIO()) as book:
        sheet, formats = book.add_worksheet(), {date: "dd/mm/yy", time: "hh:mm"}
        for at, row in enumerate([["id", "item", "a", "b"], *([at, f"i{at}", *row] for at, row in enumerate(rows))]):
            for place, cell in enumerate(row):
                sheet.write(at, place, cell, book.add_format({"num_format": formats.get(type(cell), "General")}))
    return stream.getvalue()


def test_a_number_that_a_file_stores_is_not_read_again(read):
    for arguments in ({}, {"decimal": ","}):
        assert carried(read(workbook([1.125], ["2,50"]), "a.xlsx", **LONG, value="a", **arguments), "value") == [
            1.125,
            2.5,
        ]
    assert carried(read(workbook([1.125], [2.375]), "a.xlsx", **LONG, value="a"), "value") == [1.125, 2.375]
    with pytest.raises(bk.InputError, match="decimal="):
        read(workbook(["1.125"]), "a.xlsx", **LONG, value="a")
    lines = '{"id": 1, "item": "a", "p": 1.125}\n{"id": 2, "item": "b", "p": "2,50"}\n'
    assert carried(read(lines, "a.jsonl", **LONG, value="p"), "value") == [1.125, 2.5]


def test_the_times_of_day_of_a_workbook(read):
    tx = read(
        workbook([JAN_31, time(9, 30)], [FEB_1, time(11)]), "a.xlsx", **LONG, time=["a", "b"], where="b < '10:00'"
    )
    assert tx.times.to_list() == [datetime(2024, 1, 31, 9, 30)]


def test_arff_declares_the_format_of_its_dates(read):
    text = "@relation r\n@attribute at date 'yy-MM-dd'\n@attribute pet {cat}\n@data\n24-01-31,cat\n"
    assert read(text, "a.arff", time="at").times.to_list() == [JAN_31]


def follows(times, **gap):
    tx = bk.Transactions.from_long({"who": [1, 1], "x": ["a", "b"], "at": times}, item="x", customer="who", time="at")
    return bk.mine_sequences(tx, min_count=1, **gap)["sequence"].to_list().count([["a"], ["b"]]) == 1


def test_integers_that_are_dates_are_days_apart():
    assert follows([20240131, 20240201], max_gap="7d")


def test_a_day_is_a_day_of_the_calendar():
    midnights = pl.Series([datetime(2024, 10, 27), datetime(2024, 10, 28)]).dt.replace_time_zone("Europe/Berlin")
    for times in (midnights, ["2024-10-27T00:00+02:00", "2024-10-28T00:00+01:00"]):
        assert (follows(times, max_gap="1d"), follows(times, max_gap="24h")) == (True, False)
    assert follows(["2024-10-27T02:50+02:00", "2024-10-27T02:10+01:00"], max_gap="1d")


def test_close_times_stay_apart():
    assert follows([1700000000.123451, 1700000000.123454])
    tx = bk.Transactions.from_baskets([["a"], ["b"], ["c"]], customer=[1, 1, 2], time=[1.0, 2.0, 1e18])
    assert [["a"], ["b"]] in bk.mine_sequences(tx, min_count=1, max_gap=1)["sequence"].to_list()


def test_an_exact_name_comes_first_then_sql_then_a_loose_name(opened):
    columns = {"amount": ["5"], "sales": ["9"], "tax": ["2"], "sales_tax": ["1"], "a-b": ["3"], "Line qty": ["4"]}
    for value, expected in {"-amount": -5, "sales - tax": 7, "a-b": 3, "Sales Tax": 1, "line-qty": 4}.items():
        assert carried(opened(columns, value=value), "value") == [expected]
    with pytest.raises(bk.InputError, match="""value='"Line qty" \\* amount'"""):
        opened(columns, value="Line qty * amount")


def test_whole_numbers_do_not_overflow(opened):
    columns = {"q": [str(2**40)], "p": [str(2**40)]}
    assert opened(columns, where="q * p > 1e24").total == 1
    with pytest.raises(bk.InputError, match="too large for 64 bits"):
        opened(columns, value="q * p")
    with pytest.raises(bk.BasketryError, match="at most"):
        bk.Transactions.from_long({"id": [1, 1], "item": ["a", "a"], "v": [2**62] * 2}, **LONG, value="v")


def test_the_day_numbers_of_a_spreadsheet_are_pointed_out(read):
    with pytest.warns(bk.BasketryWarning, match="time_format='excel'"):
        assert read(text_of(Date=["45322", "45323"]), **LONG, time="Date").times.to_list() == [45322, 45323]

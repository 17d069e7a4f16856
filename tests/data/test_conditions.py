"""Conditions are typed, and agree with DuckDB on typed columns and on the same rows as text."""

import io
import random
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import basketry as bk
import duckdb
import polars as pl
import pytest

ZONE = "Europe/Berlin"
START = datetime(2024, 3, 29)
LONG = {"transaction": "id", "item": "item"}


def lines(**columns):
    height = len(next(iter(columns.values())))
    return pl.DataFrame({"id": range(height), "item": ["tea"] * height, **columns})


def as_file(frame, write):
    write(frame, stream := io.BytesIO())
    stream.seek(0)
    return stream


def kept_by_read(frame, where, write, **arguments):
    return list(map(int, bk.read(as_file(frame, write), **LONG, where=where, **arguments).matching([])))


@pytest.fixture(params=["text", "parquet", "filter", "filter of text", "scan"])
def kept(request, tmp_path):
    """The ids of the rows that pass, by each way to apply a condition."""

    def kept(frame, where):
        if request.param in ("text", "parquet"):
            return kept_by_read(frame, where, getattr(pl.DataFrame, f"write_{request.param.replace('text', 'csv')}"))
        if request.param == "scan":
            frame.with_columns(item="id").write_csv(tmp_path / "lines.csv")
            return list(map(int, bk.scan(tmp_path / "lines.csv", **LONG, where=where).items["item"]))
        frame = frame.cast(pl.String) if request.param == "filter of text" else frame
        tx = bk.Transactions.from_long(frame, **LONG, attributes=frame.columns[2:])
        return list(map(int, tx.filter(where).matching([])))

    return kept


TIMES = lines(at=[datetime(2024, 1, 31), datetime(2024, 1, 31, 10), datetime(2024, 1, 30, 23)])
DAYS = lines(day=[date(2024, 1, 31), date(2024, 1, 30), None])
NUMBERS = lines(q=[-2, 3, 10])


@pytest.mark.parametrize(
    ("frame", "where", "ids"),
    [
        (TIMES, "at >= '2024-01-31T00:00'", [0, 1]),
        (TIMES, "at = '2024-01-31 10:00'", [1]),
        (TIMES, "at IN ('2024-01-31', '2024-01-30T23:00:00')", [0, 2]),
        (TIMES, "at BETWEEN '2024-01-30 23:30' AND DATE '2024-01-31'", [0]),
        (TIMES, "CAST(at AS DATE) = '2024-01-31'", [0, 1]),
        (TIMES, pl.col("at") > "2024-01-31", [1]),
        (TIMES, pl.col("at").dt.hour() == 10, [1]),
        (TIMES, pl.col("at").is_between(date(2024, 1, 31), datetime(2024, 1, 31, 9)), [0]),
        (DAYS, "day >= '2024-01-31 00:00:00'", [0]),
        (DAYS, "day < '2024-01-31 10:00'", [0, 1]),
        (DAYS, "day + INTERVAL '1 day' = '2024-01-31'", [1]),
        (DAYS, "day LIKE '2024-01-3%'", [0, 1]),
        (DAYS, "day IS NULL", [2]),
        (NUMBERS, "q > '2'", [1, 2]),
        (NUMBERS, "'2' < q", [1, 2]),
        (NUMBERS, "0 < q AND q < 5", [1]),
        (NUMBERS, "0 < q < 5", [1]),
        (NUMBERS, "10 >= q > -2", [1, 2]),
        (NUMBERS, "q BETWEEN '3' AND '10'", [1, 2]),
        (NUMBERS, "q IN (3, 10.0) AND ABS(q) / 2 > 1.5", [2]),
        (NUMBERS, pl.col("q").is_in([3.0, 2.5]), [1]),
        (lines(paid=[10, 9], cost=[9, 10]), "paid > cost", [0]),
        (lines(paid=[1.0, 2.5], cost=[1, 2]), "paid = cost", [0]),
        (lines(clock=[time(9, 5), time(10, 30)]), "clock >= '9:30'", [1]),
        (lines(month=["2024-02", "2023-11"]), "month > '2023-12'", [0]),
        (lines(n=[2**53 + 1, 2**53]), f"n = {2**53 + 1} OR n IN ({2**53 + 1}, 1)", [0]),
        (lines(cut=["Select cuts from Italy", "rump"]), "cut <> 'Select cuts from Italy'", [1]),
        (lines(cut=["2024-02-01 blend", "rump"]), "cut = '2024-02-01 blend'", [0]),
        (lines(code=["536365", "C536379"]), "code < 'C'", [0]),
        (lines(code=["007", "7"]), "code = '007' AND code > 6", [0]),
        (lines(land=["NA", "DE", "NULL"]), "land IS NOT NULL", [0, 1]),
        (lines(who=["NA", "17850"]), "who IS NOT NULL", [1]),
    ],
)
def test_a_condition_compares_values(frame, where, ids, kept):
    assert kept(frame, where) == ids


@pytest.mark.parametrize(
    ("frame", "where", "message"),
    [
        (DAYS, "day >= 2024-02-01", "'2024-02-01'"),
        (DAYS, "day >= 01/02/2024", "in quotes"),
        (lines(day=[20240131]), "day >= 2024-02-01", "in quotes"),
        (DAYS, "day >= 2024", "in quotes"),
        (DAYS, "day >= '01/02/2024'", "year first"),
        (DAYS, "day >= '2024-02-30'", "'2024-02-30'"),
        (DAYS, "day >= 'soon'", "'soon'"),
        (NUMBERS, "q > 'two'", "'two'"),
        (NUMBERS, "q = 3 = 1", "compares"),
        (NUMBERS, (pl.col("q") > 0) < 5, "AND"),
        (NUMBERS, "q > 2 q", "stray word"),
        (lines(paid=["10", "free"], cost=[9, 10]), "paid > cost", "'paid' .* 'free'"),
        (lines(paid=["10", "free", "free", "free"]), "paid > '5'", "'free'"),
        (lines(paid=["2 kg", "3 g"]), "paid > 1", "several units"),
        (lines(paid=["1,234", "2,500"]), "paid > 2", "decimal="),
        (TIMES, "at > '2024-01-31T00:00+02:00'", "zone"),
    ],
)
def test_what_cannot_be_typed_is_an_error(frame, where, message, kept):
    with pytest.raises(bk.InputError, match=message):
        kept(frame, where)


@pytest.mark.parametrize(
    "days",
    [
        ["31/01/2024 9:05", "01/02/2024 10:00"],
        ["1/31/24 9:05 AM", "2/1/24 1:00 PM"],
        ["31.01.2024", "1.2.2024"],
        ["31-Jan-2024", "1 February 2024"],
        ["Jan 31, 2024", "Feb 1, 2024 10:00"],
        ["20240131", "20240201"],
        ["2024-01-31T23:30:00-05:00", "2024-02-01T00:30:00+02:00"],
    ],
)
def test_dates_as_people_write_them(days):
    assert kept_by_read(lines(day=days), "day >= '2024-02-01'", pl.DataFrame.write_csv) == [1]


@pytest.mark.parametrize(("day_first", "ids"), [(True, [0]), (False, [1])])
def test_day_first_settles_dates_that_leave_it_open(day_first, ids):
    frame = lines(day=["01/02/2024", "02/01/2024"])
    assert kept_by_read(frame, "day >= '2024-02-01'", pl.DataFrame.write_csv, day_first=day_first) == ids


def test_a_function_of_the_users_own_gets_the_text():
    is_long = pl.col("code").map_elements(lambda code: len(code) > 1, return_dtype=pl.Boolean)
    frame = lines(code=["007", "7", "10"], q=[1, 1, -1])
    assert kept_by_read(frame, is_long & (pl.col("q") > 0), pl.DataFrame.write_csv) == [0]


def test_narrow_integers_do_not_wrap_around():
    frame = lines(a=pl.Series([200, 1], dtype=pl.UInt8), b=pl.Series([2, 2], dtype=pl.UInt8))
    assert kept_by_read(frame, "a * b > 300 OR a - b < 0", pl.DataFrame.write_parquet) == [0, 1]


def moment(rng):
    """Around the change to summer time, but never in the hour that it skips."""
    return START + timedelta(days=rng.randrange(4), hours=rng.choice([0, 0, 1, 10, 23]), minutes=rng.choice([0, 0, 30]))


def random_frame(rng):
    def column(value):
        return [None if rng.random() < 0.1 else value() for _ in range(40)]

    return lines(
        q=column(lambda: rng.randint(-3, 12)),
        p=column(lambda: rng.randint(-8, 40) / 4),
        d=column(lambda: moment(rng).date()),
        t=column(lambda: moment(rng)),
        z=pl.Series(column(lambda: moment(rng))).dt.replace_time_zone(ZONE),
        c=column(lambda: moment(rng).time()),
    )


def random_literal(rng, column):
    at, quote = moment(rng), rng.choice(["", "'"])
    zoned = at.replace(tzinfo=ZoneInfo(ZONE)).astimezone(rng.choice([UTC, ZoneInfo("Asia/Kolkata")])).isoformat()
    local = [f"'{at:%Y-%m-%d}'", f"'{at:%Y-%m-%d %H:%M}'", f"'{at.isoformat()}'"]
    typed = [f"DATE '{at:%Y-%m-%d}'", f"TIMESTAMP '{at}'"]
    # DuckDB rounds a literal in quotes to the type of the column, so those here lose nothing by that.
    return rng.choice(
        {
            "q": [f"{quote}{rng.randint(-3, 12)}{quote}", str(rng.randint(0, 24) / 2)],
            "p": [f"{quote}{rng.randint(-8, 40) / 4}{quote}", str(rng.randint(0, 9))],
            "d": [local[0], f"'{at:%Y-%m-%d} 00:00:00'", *typed],
            "t": local + typed,
            "z": [*local, *typed, f"'{zoned}'", f"'{zoned}'", f"TIMESTAMPTZ '{zoned}'"],
            "c": [f"'{at:%H:%M:%S}'", f"TIME '{at:%H:%M:%S}'"],
        }[column]
    )


def random_condition(rng, depth=2):
    if depth and rng.random() < 0.5:
        one, other = random_condition(rng, depth - 1), random_condition(rng, depth - 1)
        return rng.choice([f"({one} AND {other})", f"({one} OR {other})", f"(NOT {one})"])
    column, operator = rng.choice("qpdtzc"), rng.choice(["<", "<=", ">", ">=", "=", "<>"])
    literal = random_literal(rng, column)
    # On text, equality with a number in quotes is that of codes, such as '007'.
    if column in "qp" and operator in ("=", "<>"):
        literal = literal.strip("'")
    return rng.choice(
        [
            f"({column} {operator} {literal})",
            f"({literal} {operator} {column})",
            f"({column} >= {literal} AND {column} <= {random_literal(rng, column)})",
            f"({column} IS NULL)",
            f"({rng.choice(['q', 'q * p', 'q - 1', 'q / 4'])} {operator} p)",
            f"(d {operator} t)",
            f"(q IN ({rng.randint(0, 9)}, {rng.randint(0, 9)}))",
            f"(t IN ('{moment(rng)}', '{moment(rng):%Y-%m-%d}'))",
        ]
    )


@pytest.mark.filterwarnings("ignore:Kept 0", "ignore:.* also left out")
@pytest.mark.parametrize("seed", range(5))
def test_random_conditions_agree_with_duckdb(seed):
    rng = random.Random(seed)
    frame, database = random_frame(rng), duckdb.connect(config={"autoinstall_known_extensions": False})
    database.execute(f"SET TimeZone = '{ZONE}'")
    database.register("stored", frame.to_arrow())
    database.execute("CREATE VIEW lines AS SELECT * REPLACE (c::TIME AS c) FROM stored")
    typed = bk.Transactions.from_long(frame, **LONG, attributes=frame.columns[2:])
    for _ in range(30):
        where = random_condition(rng)
        expected = [id for (id,) in database.execute(f"SELECT id FROM lines WHERE {where} ORDER BY id").fetchall()]
        assert typed.filter(where).matching([]).to_list() == expected, where
        assert kept_by_read(frame, where, pl.DataFrame.write_csv) == expected, where


@pytest.mark.parametrize(
    ("frame", "where", "ids"),
    [
        (lines(p=[float("nan"), 2.0]), "p > 1", [1]),
        (lines(p=[float("nan"), 2.0]), "p IS NULL", [0]),
        (lines(q=[9, 100, 2], p=[60, 3, 7]), pl.any_horizontal(pl.col("q", "p") > 50), [0, 1]),
        (NUMBERS, pl.col("q") < float("inf"), [0, 1, 2]),
        (lines(big=pl.Series([2**63 + 1, 2**63], dtype=pl.UInt64)), "big IN (9223372036854775809)", [0]),
        (lines(p=pl.Series([0.1, 0.2], dtype=pl.Float32)), "p = 0.1 OR p IN (0.3)", [0]),
        (lines(no=[536365, 17]), "CAST(no AS VARCHAR) LIKE '5%'", [0]),
        (lines(q=[9, 10], kind=["a", "b"]), "CASE WHEN kind = 'a' THEN 0 ELSE q END > 9", [1]),
        (lines(q=[3, 4]), "q * 0.1 <= 0.3", [0]),
        (lines(name=["7 Up", "3 Musketeers"]), "LENGTH(name) < 5", [0]),
        (lines(q=["9", "free", "10"]), "TRY_CAST(q AS INT) > 9", [2]),
        (lines(day=[20240131, 20240201]), "day >= '2024-02-01' AND day >= 20240201", [1]),
    ],
)
def test_a_condition_gives_what_polars_does_on_typed_columns(frame, where, ids, kept):
    assert kept(frame, where) == ids


@pytest.mark.parametrize("where", ["at < '2024-02-01'", pl.col("at").dt.hour() == 20, "at > '2024-02-01T03:00Z'"])
def test_where_and_filter_see_the_same_time(where):
    frame = lines(at=["2024-01-31T20:00:00-08:00", "2024-02-01T01:00:00+01:00"])
    tx = bk.read(as_file(frame, pl.DataFrame.write_csv), **LONG, time="at")
    assert tx.filter(where).matching([]).to_list() == ["0"]
    assert kept_by_read(frame, where, pl.DataFrame.write_csv, time="at") == [0]


def test_rows_that_are_lost_to_a_blank_are_counted(kept):
    frame = lines(status=[None, "cancelled", None, "open"])
    with pytest.warns(bk.BasketryWarning, match="also left out 2 rows"):
        assert kept(frame, "status != 'cancelled'") == [3]
    assert kept(frame, "status = 'open'") == [3]


def test_the_conditions_of_a_subgroup_read_back():
    table = {
        "age": range(50, 70),
        "capital-gain": [0, 5] * 10,
        "5 < a": [1, 2, 3, 4] * 5,
        "sex": ["f"] * 12 + ["m"] * 8,
    }
    tx = bk.Transactions.from_table(table, transaction=[])
    totals = {"60 < age <= 65": 5, "capital-gain > 0": 10, "5 < a <= 2": 10, "sex=m": 8}
    assert {condition: tx.filter(condition).total for condition in totals} == totals
    assert (tx.filter(["60 < age <= 65", "sex=m"]).total, tx.filter([]).total) == (4, 20)


def test_the_keys_of_a_window_are_compared_as_they_are_written():
    frame = lines(invoice=["1.10", "1.1", "C7", "C7"], day=["01/02/2024"] * 4, p=[9, 9, 2, 10])
    where = (pl.col("p").sum().over("invoice") > 10) & pl.col("day").is_duplicated()
    assert kept_by_read(frame, where, pl.DataFrame.write_csv) == [2, 3]

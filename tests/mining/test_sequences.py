"""Sequences as users meet them: times, sessions, limits, and what the other functions do with the results."""

import math
import random
import re
from datetime import date, datetime, timedelta

import basketry as bk
import polars as pl
import pytest

START = datetime(2024, 3, 30, 12)


def log(times, items="ab", **options):
    """One customer's events."""
    frame = {"who": [1] * len(times), "when": times, "what": list(items)}
    return bk.Transactions.from_long(frame, customer="who", time="when", item="what", **options)


def pairs(tx, **options):
    return [one for one in bk.mine_sequences(tx, min_count=1, **options)["sequence"].to_list() if len(one) == 2]


@pytest.fixture
def campers():
    """Tents lead to stoves. Nearly everyone has milk and bread, in either order."""
    rows = [(who, 0, "tent") for who in range(30)] + [(who, 2 + who % 3, "stove") for who in range(27)]
    rows += [(who, 10 + (who + place) % 2, item) for who in range(40) for place, item in enumerate(["milk", "bread"])]
    frame = pl.DataFrame(rows, ["who", "day", "what"], orient="row")
    return frame.with_columns(day=date(2024, 1, 1) + pl.duration(days="day"))


@pytest.fixture
def tx(campers):
    return bk.Transactions.from_long(campers, customer="who", time="day", item="what")


@pytest.mark.parametrize("name", ["max_gap", "within"])
@pytest.mark.parametrize(
    ("times", "enough", "short"),
    [
        ([date(2024, 1, 1), date(2024, 1, 31)], "30d", "29d 23h"),
        ([START, START + timedelta(minutes=90)], "1h30m", timedelta(minutes=90, microseconds=-1)),
        (pl.Series([START, START + timedelta(1)]).dt.replace_time_zone("Europe/Paris"), "23h", "22h59m"),
        (pl.Series([START, START + timedelta(seconds=1)], dtype=pl.Datetime("ns")), "1s", "999ms"),
        (["2024-01-01 10:00", "2024-01-08 10:00"], "1w", "6d"),
        ([0.1, 0.4], 0.3, 0.2999),
        ([-(2**62), 2**62], 2**63, 2**63 - 1),
        ([3, 5], "2", 1.9),
    ],
)
def test_limits_on_time_are_inclusive_and_in_real_time(name, times, enough, short):
    assert pairs(log(times), **{name: enough}) == [[["a"], ["b"]]]
    assert pairs(log(times), **{name: short}) == []


@pytest.mark.parametrize(
    ("times", "given", "message"),
    [
        ([date(2024, 1, 1), date(2024, 1, 2)], 30, "needs a unit, as in within='30d'"),
        ([date(2024, 1, 1), date(2024, 1, 2)], "1mo", "give those in days"),
        ([1, 2], "30d", "must be a number too"),
        *(([1, 2], bad, "must be a duration") for bad in (-1, math.nan, True, "", "-3d", [1])),
    ],
)
def test_a_limit_must_suit_the_times(times, given, message):
    with pytest.raises(bk.InputError, match=message):
        pairs(log(times), within=given)


@pytest.mark.parametrize("function", [bk.mine_sequences, bk.mine_sequential_rules, bk.discover_sequences])
def test_data_without_order_says_what_to_add(function):
    options = {} if function is bk.discover_sequences else {"min_count": 1}
    with pytest.raises(bk.InputError, match=r"Add time= and customer= when reading.*from_sequences"):
        function([["a", "b"]], **options)
    with pytest.raises(bk.InputError, match=r"customer=.*session_gap="):
        function(bk.Transactions.from_baskets([["a"]], time=[1]), **options)


def test_closed_with_a_gap_is_refused(tx):
    with pytest.raises(bk.InputError, match="no agreed meaning"):
        bk.mine_sequences(tx, min_count=1, closed=True, max_gap="1d")


def test_a_transaction_without_a_time_is_left_out_aloud():
    tx = bk.Transactions.from_long(
        {"id": [1, 2, 3], "who": [1, 1, 1], "when": [1, None, 2], "what": list("axb")},
        transaction="id", customer="who", time="when", item="what",
    )  # fmt: skip
    with pytest.warns(bk.BasketryWarning, match="Left out 1 of 3"):
        assert pairs(tx) == [[["a"], ["b"]]]


def test_sessions_are_sequences_and_survive_a_filter(tmp_path):
    times = [START + timedelta(minutes=minutes) for minutes in (0, 30, 61, 62, 200)]
    tx = log(times, "ababb", session_gap="30m")
    expected = [([["b"]], 3, 3), ([["a"]], 2, 3), ([["a"], ["b"]], 2, 3)]
    assert bk.mine_sequences(tx, min_count=1)["sequence", "count", "total"].rows() == expected
    assert bk.mine_sequences(tx.filter(pl.col("when") > times[1]), top_k=1).row(0) == (
        [["b"]],
        1,
        2,
        2,
        1.0,
        "sessions",
    )
    pl.DataFrame({"when": times, "what": list("ababb")}).with_row_index().write_csv(tmp_path / "log.csv")
    stream = bk.read(tmp_path / "log.csv", transaction="index", item="what", time="when", session_gap="30m")
    assert bk.mine_sequences(stream, min_count=1)["sequence", "count", "total"].rows() == expected
    with pytest.raises(bk.InputError, match="session_gap= needs the time"):
        bk.Transactions.from_baskets([["a"]], session_gap=1)


@pytest.mark.parametrize("function", [bk.mine_sequences, bk.mine_sequential_rules])
def test_a_hopeless_threshold_is_refused_with_one_that_fits(function):
    rng = random.Random(0)
    tx = bk.Transactions.from_sequences([rng.choices(range(60), k=50) for _ in range(300)])
    with pytest.raises(bk.LimitError) as refusal:
        function(tx, min_count=1, max_memory="4GB", **({"min_confidence": 0} if "rules" in function.__name__ else {}))
    count, rows = re.search(r"- min_count=(\d+) \(([\d,]+) row", str(refusal.value)).groups()
    options = {"min_confidence": 0} if "rules" in function.__name__ else {}
    assert function(tx, min_count=int(count), **options).height == int(rows.replace(",", ""))


def test_one_very_long_sequence_costs_little():
    rng = random.Random(0)
    short = [rng.choices(range(30), k=4) for _ in range(500)]
    tx = bk.Transactions.from_sequences([*short, rng.choices(range(30), k=200_000)])
    alone = bk.mine_sequences(bk.Transactions.from_sequences(short), min_count=2)
    # The long one has every short pattern.
    found = bk.mine_sequences(tx, min_count=3, max_memory="200MB")
    assert found["sequence", "count"].equals(alone.select("sequence", pl.col("count") + 1))
    assert bk.mine_sequences(tx, top_k=100, closed=True, max_memory="200MB")["count"].equals(found["count"].head(100))
    assert bk.mine_sequential_rules(tx, min_count=5, min_confidence=0, within=1000, max_memory="200MB").height
    with pytest.raises(bk.LimitError, match="more than 4095 items"):
        bk.mine_sequences(bk.Transactions.from_sequences([["a"] * 5000]), min_count=1)


def test_equal_long_sequences_have_one_closed_pattern():
    tx = bk.Transactions.from_sequences([[*range(60), list(range(60, 120))]] * 2)
    assert bk.mine_sequences(tx, min_count=2, closed=True)["size"].to_list() == [120]


def test_an_empty_result_says_how_far_the_best_got(tx):
    with pytest.warns(bk.BasketryWarning, match=r"\[\['tent'\], \['bread'\]\], reaches 30 of 40 customers"):
        assert bk.mine_sequences(tx, min_count=35, min_size=2).columns == [
            "sequence",
            "size",
            "count",
            "total",
            "support",
        ]


def test_discovery_gives_the_delay(tx):
    found = bk.discover_sequences(tx, within="5d", adjust_time=False)
    assert found.row(0)[:5] == (["tent"], ["stove"], 27, 0, timedelta(days=3))
    assert found["p_value"].to_list() == pytest.approx([2**-27])


@pytest.mark.parametrize("dtype", [pl.Date, pl.Datetime("ns"), pl.Datetime("us", "Asia/Tokyo"), pl.Int32])
def test_seasons_are_not_orders(dtype):
    rng = random.Random(0)
    seasons = {"seeds": range(60), "parasol": range(120, 200), "sledge": range(300, 360)}
    rows = [(who, rng.choice(days), item) for who in range(200) for item, days in seasons.items()]
    frame = pl.DataFrame(rows, ["who", "day", "what"], orient="row")
    frame = frame.with_columns(day=(date(2024, 1, 1) + pl.duration(days="day")).cast(dtype))
    tx = bk.Transactions.from_long(frame, customer="who", time="day", item="what")
    assert bk.discover_sequences(tx, adjust_time=None if dtype == pl.Int32 else False).height == 3
    with pytest.warns(bk.BasketryWarning, match="calendar accounts for all 3 .* adjust_time=False lists them"):
        assert bk.discover_sequences(tx, adjust_time=True if dtype == pl.Int32 else None).is_empty()


def test_seasons_are_not_orders_where_some_have_an_item_in_every_basket():
    rng, rows = random.Random(0), []
    for who in range(1500):
        is_fan = who < 100
        for day in rng.sample(range(364), 30 if is_fan else 4):
            chances = {"cocoa": 0.3 if day < 182 else 0.03, "ice": 0.03 if day < 182 else 0.3, "bread": 1}
            rows += [(who, day, item) for item, chance in chances.items() if is_fan or rng.random() < chance]
    frame = pl.DataFrame(rows, ["who", "day", "what"], orient="row")
    frame = frame.with_columns(day=date(2024, 1, 1) + pl.duration(days="day"))
    with pytest.warns(bk.BasketryWarning, match="calendar accounts for"):
        assert bk.discover_sequences(
            bk.Transactions.from_long(frame, customer="who", time="day", item="what")
        ).is_empty()


def test_the_habit_of_a_few_customers_is_not_an_order():
    rows = [(session % 4, 100 * session + step, item) for session in range(200) for step, item in enumerate("ab")]
    frame = pl.DataFrame(rows, ["who", "when", "what"], orient="row")
    few = bk.Transactions.from_long(frame, customer="who", time="when", item="what", session_gap=10)
    with pytest.warns(bk.BasketryWarning, match="1 would be significant if sessions were independent"):
        assert bk.discover_sequences(few).is_empty()
    # Four customers who all agree are four tosses of a coin.
    assert bk.discover_sequences(few, alpha=0.2)["forward", "p_value"].rows() == [(200, pytest.approx(1 / 16))]


def test_measures_apply_and_none_invents_a_cell(tx):
    rules = bk.mine_sequential_rules(tx, min_count=15, max_antecedent_size=1, max_consequent_size=1)
    names = bk.list_measures().filter(pl.col("of") == "rules")["name"]
    scored = bk.score(rules, [name for name in names if not bk.get_measure(name).needs_data])
    by_rule = {(row["antecedent"][0], row["consequent"][0]): row for row in scored.iter_rows(named=True)}
    assert by_rule["tent", "stove"]["leverage"] == pytest.approx(27 / 40 - 30 * 27 / 40**2)
    # All 40 have milk and bread, and 20 in this order. No table has those margins.
    assert by_rule["milk", "bread"]["lift"] == 0.5
    assert all(math.isnan(by_rule["milk", "bread"][name]) for name in ("odds_ratio", "yule_q", "fisher_p"))


def test_nothing_recounts_sequential_rules_as_sets(tx, campers):
    rules = bk.mine_sequential_rules(tx, min_count=5, min_confidence=0.2, within="3d")
    reversed_in_time = bk.Transactions.from_long(
        campers.with_columns(day=date(2025, 1, 1) - (pl.col("day") - date(2024, 1, 1))),
        customer="who",
        time="day",
        item="what",
    )
    assert bk.score(rules, transactions=tx).equals(rules)
    is_tent = pl.col("antecedent") == ["tent"]
    assert rules.filter(is_tent)["count"].to_list() == [18]
    assert bk.score(rules, transactions=reversed_in_time).filter(is_tent)["count"].to_list() == [0]
    assert bk.recommend(rules, [["tent"], ["stove"]])["transaction", "item"].rows() == [(0, "stove")]
    for given in (rules, bk.discover_sequences(tx)):
        for refusing in (lambda one, tx: bk.explain(one[0], tx), lambda one, tx: bk.score(one, "improvement", tx)):
            with pytest.raises(bk.InputError, match=r"are sequential|are orders"):
                refusing(given, tx)
        with pytest.raises(bk.InputError, match=r"plot\.flows"):
            bk.plot.network(given)


@pytest.mark.parametrize("extension", ["parquet", "csv", "jsonl", "xlsx", "sqlite"])
def test_results_are_stored_whole(tx, extension, tmp_path):
    awkward = bk.Transactions.from_sequences([["a -> b", ["}, {", "=1"], "007"]])
    results = [
        bk.mine_sequences(awkward, min_count=1),
        bk.mine_sequences(awkward, min_count=1).clear(),
        bk.mine_sequences(bk.Transactions.from_sequences([[1, [2, -3]]]), min_count=1),
        bk.mine_sequential_rules(tx, min_count=5, within="3d"),
        bk.discover_sequences(tx),
        pl.DataFrame(
            {"gap": [timedelta(0), None, -timedelta(days=400, microseconds=7)], "s": [None, [["a"]], [[], ["b"]]]}
        ),
    ]
    for frame in results:
        bk.save(frame, path := tmp_path / f"result.{extension}")
        assert (bk.load(path).schema, bk.load(path).rows()) == (frame.schema, frame.rows())
        path.unlink()


def test_a_config_reports_each_kind_with_its_picture(campers, tmp_path):
    campers.write_csv(tmp_path / "log.csv")
    config = {
        "data": {"path": tmp_path / "log.csv", "customer": "who", "time": "day", "item": "what"},
        "sequences": {"min_support": 0.5, "max_gap": "30d"},
        "sequential_rules": {"min_count": 20, "max_consequent_size": 1, "min": {"lift": 1.2}},
        "discover_sequences": {"within": "5d"},
        "output": {"directory": tmp_path / "out"},
    }
    run = bk.run(config)
    page = (tmp_path / "out/report.html").read_text()
    assert run["sequential_rules"]["antecedent", "consequent"].rows() == [(["tent"], ["stove"])]
    assert all(text in page for text in ("{tent} → {stove}", "Sequential rules", "3 days", "tent → stove: 27"))
    assert "goes with what" not in page
    for table in run.tables.values():
        assert "tent → stove: 27" in bk.report(table, tmp_path / "one.html").read_text()


def test_orders_keep_their_window():
    tx = bk.Transactions.from_sequences([["a", "b"]] * 30 + [["a", "x", "y", "b"]] * 5)
    orders = bk.discover_sequences(tx, within=1)
    assert (orders["forward"][0], bk.score(orders, transactions=tx)["count"][0]) == (30, 30)


def test_the_times_of_a_web_servers_log_are_read():
    log = {"who": [1, 1], "at": ["25/Mar/2024:00:14:02 +0000", "25/Mar/2024:01:15:59 +0100"], "page": ["a", "b"]}
    tx = bk.Transactions.from_long(log, customer="who", time="at", item="page")
    assert (tx.times[1] - tx.times[0]).total_seconds() == 117

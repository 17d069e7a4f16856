"""What `compare` is asked in a weekly job, and what it says."""

import random
import re
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import basketry as bk
import polars as pl
import pytest
from basketry.app.starter import starter_config
from polars.testing import assert_frame_equal

START = date(2024, 1, 1)
CATALOGUE = {
    "item": [f"{kind}{number}" for kind in ("soup", "fruit", "tea", "nut") for number in range(6)],
    "kind": [kind for kind in ("soup", "fruit", "tea", "nut") for _ in range(6)],
    "aisle": ["meals"] * 12 + ["snacks"] * 12,
}


def shop(factors=(), *, days=56, daily=100, linked=False):
    """From day 28 on, these items are so many times as likely, and tea0 may bring nut0."""
    rng, lines, factors = random.Random(0), [], dict(factors)
    for number in range(days * daily):
        is_late = (day := number // daily) >= 28
        chances = {item: 0.04 * factors.get(item, 1) ** is_late for item in CATALOGUE["item"]}
        chances |= {f"other{place}": 0.2 for place in range(20)} | (
            {"launch": 0.03} if is_late and "launch" in factors else {}
        )
        items = {item for item, chance in chances.items() if rng.random() < chance} or {"bag"}
        items |= {"nut0"} if linked and is_late and "tea0" in items else set()
        lines += [(number, item, START + timedelta(day), number % 3, 3.0 if is_late else 2.0) for item in sorted(items)]
    return pl.DataFrame(lines, ["id", "item", "day", "store", "price"], orient="row")


def read(lines, **roles):
    return bk.Transactions.from_long(
        lines, transaction="id", item="item", **{"time": "day", "attributes": "store", **roles}
    )


def named(changes):
    return {" + ".join(items): change for items, change in changes["itemset", "change"].rows()}


@pytest.fixture(scope="module")
def lines():
    lines = shop({"soup0": 3, "fruit0": 0, "launch": 1}, linked=True)
    return lines.with_columns(pl.col("price") + pl.col("item").str.starts_with("other"))


@pytest.fixture(scope="module")
def changes(lines):
    return bk.compare(read(lines, value="price"), last="4w")


def test_risers_launches_delistings_and_links_are_found(lines, changes):
    assert named(changes) == {"soup0": "up", "fruit0": "gone", "launch": "new", "nut0": "up", "nut0 + tea0": "new"}
    rows = {" + ".join(row["itemset"]): row for row in changes.to_dicts()}
    counts = dict(lines.group_by(key=pl.format("{} {}", "item", pl.col("day") >= START + timedelta(28))).len().rows())
    link = rows["nut0 + tea0"]
    assert [link[f"{place}_{count}"] for place in ("first", "second") for count in ("count", "rest_count")] == [
        counts[f"{item} {is_late}"] for item in ("nut0", "tea0") for is_late in ("true", "false")
    ]
    assert (link["count"], link["total"], link["rest_total"]) == (counts["tea0 true"], 2800, 2800)
    assert (link["group"], link["rest"]) == ("2024-01-29 to 2024-02-25", "2024-01-01 to 2024-01-28")
    assert rows["soup0"]["excess_count"] == pytest.approx(counts["soup0 true"] - counts["soup0 false"], rel=0.05)
    # An item is valued at the lower of its two prices, or at the only one.
    assert rows["launch"]["excess_value"] == pytest.approx(3 * counts["launch true"])
    assert rows["soup0"]["excess_value"] == pytest.approx(2 * rows["soup0"]["excess_count"])
    assert rows["fruit0"]["excess_value"] == pytest.approx(-2 * counts["fruit0 false"], rel=0.05)


def test_a_free_sample_does_not_make_an_item_worthless():
    items = ["soup"] * 150 + ["salad"] * 50 + ["soup"] + ["salad"] * 199
    lines = {"id": range(400), "item": items, "late": [1] * 200 + [0] * 200, "price": [4] * 200 + [0] + [4] * 199}
    tx = bk.Transactions.from_long(lines, transaction="id", item="item", attributes="late", value="price")
    soup = bk.compare(tx, "late = 1").filter(pl.col("change") == "up")
    assert soup["excess_value"].to_list() == [pytest.approx(4 * 149)]


def test_the_last_weeks_are_those_that_a_condition_names(lines, changes):
    older = lines.with_columns(pl.col("id") + 10_000, pl.col("day") - timedelta(56), item=pl.col("item") + "!")
    assert_frame_equal(bk.compare(read(pl.concat([lines, older]), value="price"), last=timedelta(28)), changes)
    by_condition = bk.compare(read(lines, value="price"), "day >= '2024-01-29'")
    assert_frame_equal(by_condition.drop("group", "rest"), changes.drop("group", "rest"))
    by_week = bk.compare(read(lines.with_columns(day=pl.col("day").dt.week())), last=4)
    assert (named(by_week), *by_week["group", "rest"].row(0)) == (named(changes), "5 to 8", "1 to 4")


def test_a_week_that_is_not_over_is_no_change():
    # The data ends on a Wednesday, and the Sunday paper must not seem to have gone.
    lines = shop(days=17)
    papers = lines.filter(pl.col("day").dt.weekday() == 7).with_columns(item=pl.lit("paper"))
    with pytest.warns(bk.BasketryWarning, match="No change was found. For 2024-01-11 to 2024-01-17, against"):
        assert bk.compare(read(pl.concat([lines, papers])), last="1w").is_empty()


def test_a_week_is_seven_days_of_the_clock_when_summer_time_starts():
    times = [datetime(2024, 3, 21, 12, tzinfo=ZoneInfo("Europe/Berlin")) + timedelta(day) for day in range(15)] * 9
    meals = ["soup" if time.date() > date(2024, 3, 28) else "salad" for time in times]
    found = bk.compare(read({"id": list(range(135)), "item": meals, "day": times}, attributes=()), last="1w")
    assert found["total", "rest_total", "group"].row(0) == (63, 63, "2024-03-29 12:00 to 2024-04-04 12:00")


def test_a_short_period_before_is_compared_with_a_warning(lines):
    with pytest.warns(bk.BasketryWarning, match="does not cover the whole period .* only 2024-01-15 to 2024-01-28"):
        found = bk.compare(read(lines.filter(pl.col("day") >= START + timedelta(14))), last="4w")
    assert found["total", "rest_total"].row(0) == (2800, 1400)


@pytest.mark.parametrize("arguments", [{"last": "4w"}, {"group": "day >= '2024-01-29'"}])
def test_a_missing_value_is_on_neither_side(lines, arguments):
    gapped = lines.with_columns(pl.when(pl.col("id") % 10 > 0).then("day"))
    with pytest.warns(bk.BasketryWarning, match="Left out 560 of 5,600 transactions"):
        found = bk.compare(read(gapped), **arguments)
    assert_frame_equal(found, bk.compare(read(gapped.drop_nulls()), **arguments))


SOUPS = {f"soup{number}": 2 for number in range(6)}


@pytest.mark.parametrize(
    ("factors", "expected"),
    [
        (SOUPS, {"kind=soup"}),
        ({"soup0": 8}, {"soup0"}),
        ({"soup0": 6, "soup1": 6}, {"soup0", "soup1"}),
        (SOUPS | {"soup0": 14}, {"kind=soup", "soup0"}),
        (SOUPS | {f"fruit{number}": 2 for number in range(6)}, {"aisle=meals"}),
        (dict.fromkeys(SOUPS, 0), {"kind=soup"}),
        (SOUPS | {"soup0": 0}, {"kind=soup", "soup0"}),
    ],
)
def test_a_category_is_named_if_it_moved_as_a_whole(factors, expected):
    tx = read(shop(factors), catalogue=CATALOGUE, hierarchy=["kind", "aisle"])
    assert named(bk.compare(tx, last="4w", levels=["kind", "aisle"])).keys() == expected


def test_a_change_in_the_mix_of_stores_is_adjusted_away():
    lines = shop().with_columns(store=(pl.col("id") % 10 < pl.when(pl.col("id") < 2800).then(2).otherwise(8)))
    tx = read(pl.concat([lines, lines.filter("store", pl.col("id") % 7 < 2).with_columns(item=pl.lit("ticket"))]))
    assert named(bk.compare(tx, last="4w")) == {"ticket": "up"}
    for arguments in [{"adjust_for": "store"}, {"exclude": "ticket"}]:
        with pytest.warns(bk.BasketryWarning, match="No change was found"):
            assert bk.compare(tx, last="4w", **arguments).is_empty()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "Say what to compare"),
        ({"group": "store = 1", "last": "4w"}, "not both"),
        ({"group": "store = 9"}, "No transaction meets group='store = 9'"),
        ({"group": "store < 9"}, "Every transaction meets"),
        ({"group": "stor = 1"}, "Did you mean 'store'"),
        ({"group": "store + 1"}, "true or false"),
        ({"group": "store = 1", "adjust_for": "store"}, "Do not adjust for what makes the group"),
        ({"last": "8w"}, "runs from 2024-01-01 to 2024-02-25. Shorten it"),
        ({"last": "999999w"}, "Shorten it"),
        ({"last": "0d"}, "above 0"),
        ({"last": 4}, "needs a unit"),
        ({"last": "1mo"}, "give those in days"),
    ],
)
def test_bad_requests_say_what_to_change(lines, arguments, message):
    with pytest.raises(bk.InputError, match=re.escape(message)):
        bk.compare(read(lines), **arguments)


def test_data_that_cannot_be_compared_says_why(lines):
    with pytest.raises(bk.InputError, match="Name its column with time="):
        bk.compare([["tea"]], last="4w")
    with pytest.raises(bk.InputError, match="Name columns to keep in attributes="):
        bk.compare([["tea"]], "store = 1")
    stray = lines.with_columns(pl.when(pl.col("id") == 0).then(date(2042, 1, 1)).otherwise("day").alias("day"))
    with pytest.raises(bk.InputError, match=r"to 2042-01-01\. If that time is a mistake"):
        bk.compare(read(stray), last="4w")


@pytest.mark.parametrize("extension", ["csv", "parquet", "jsonl", "sqlite"])
def test_changes_are_stored_whole(changes, extension, tmp_path):
    bk.save(changes, path := tmp_path / f"changes.{extension}")
    assert_frame_equal(bk.load(path), changes)


def test_the_report_leads_with_the_largest_rise_and_fall(changes, tmp_path):
    page = bk.report(changes, tmp_path / "changes.html").read_text()
    assert re.search("largest rise is soup0, in .*largest fall is fruit0, in 0% of", page)
    assert "2 rose, 1 appeared, 1 vanished" in page
    assert "Risers and fallers" in page
    assert re.search(r"nut0 \+ tea0.*The first item is in \d+ against", page)
    rules = bk.mine_rules([["tea", "jam"]], min_count=1)
    page = bk.report(rules, tmp_path / "both.html", sections=[changes]).read_text()
    assert re.findall("<h2>(.*)</h2>", page)[0] == "What changed"
    assert re.findall('<a href="#.*?">(.*?)</a>', page)[0] == "What changed"
    assert "No change was found." in bk.report(changes.clear(), tmp_path / "none.html").read_text()


def two_weeks(earlier, later):
    baskets = [(1, basket) for basket in earlier] + [(2, basket) for basket in later]
    rows = [(number, item, week) for number, (week, basket) in enumerate(baskets) for item in basket]
    return read(pl.DataFrame(rows, ["id", "item", "week"], orient="row"), time=None, attributes="week")


def test_an_item_that_is_bought_alone_has_its_plain_change():
    pairs = [["tea", "jam"]] * 20
    tx = two_weeks([["card"]] * 600 + [["map"]] * 380 + pairs, [["card"]] * 300 + [["map"]] * 680 + pairs)
    changes = bk.compare(tx, "week = 2")
    assert named(changes) == {"card": "down", "map": "up"}
    assert sorted(changes["excess_count"]) == pytest.approx([-300, 300])


def test_an_item_does_not_fall_because_others_rise():
    earlier = [["fig", "salt"]] * 600 + [["cream", "salt"], ["cake", "salt"]] * 150 + [["salt"]] * 100
    later = [["fig", "salt"]] * 300 + [["cream", "cake"], ["salt", "tea"]] * 150 + [["salt"]] * 400
    changes = named(bk.compare(two_weeks(earlier, later), "week = 2"))
    assert changes["fig"] == "down"
    assert not {"cream", "cake"} & changes.keys()


def test_a_store_that_opened_late_does_not_favour_the_late_season():
    menus = {
        1: [["soup", "bun"]] * 300 + [["salad", "bun"]] * 100,
        2: [["soup", "bun"]] * 100 + [["salad", "bun"]] * 300,
    }
    menus = [(1, "old", menus[1] * 2), (2, "old", menus[2]), (2, "new", menus[2] + [["oysters", "bun"]] * 100)]
    orders = [(date(2024, month, 1), store, basket) for month, store, baskets in menus for basket in baskets]
    lines = pl.DataFrame(orders, ["day", "store", "item"], orient="row").with_row_index("id")
    assert named(bk.compare(read(lines, attributes="store"), "store = 'new'")) == {"oysters": "new"}


def test_a_change_that_the_plain_shares_do_not_show_is_no_headline(tmp_path):
    # Cake fell in both stores, while more people went to the one that sells most of it.
    cells = [(1, "a", 1000, 800), (1, "b", 3000, 600), (2, "a", 2000, 1200), (2, "b", 2000, 200)]
    rows = [
        (week, store, "cake" if row < cakes else "bun") for week, store, all_, cakes in cells for row in range(all_)
    ]
    lines = pl.DataFrame(rows, ["week", "store", "item"], orient="row").with_row_index("id")
    changes = bk.compare(read(lines, time=None, attributes=["week", "store"]), "week = 2", adjust_for="store")
    page = bk.report(bk.select(changes, contains="cake"), tmp_path / "changes.html").read_text()
    assert "largest fall" not in page
    assert "cake is listed as down, but over all it is in 35% of transactions against 35%" in page


def test_the_size_of_a_change_is_that_of_the_shares(tmp_path):
    others = [["tea", "jam"]] * 300
    earlier = [["cola"]] * 200 + [["cola", "tea"]] * 200 + [["tea"]] * 300 + others
    later = [["cola"]] * 50 + [["cola", "tea"]] * 50 + [["tea"]] * 600 + others
    page = bk.report(bk.compare(two_weeks(earlier, later), "week = 2"), tmp_path / "changes.html").read_text()
    assert "fall is cola, in 10% of transactions against 40%: 300 fewer." in page


def test_minutes_that_were_meant_as_months_are_named(lines):
    with pytest.raises(bk.InputError, match="m is minutes"):
        bk.compare(read(lines), last="1m")


def test_a_starter_config_offers_the_comparison(lines, changes, tmp_path):
    lines.write_parquet(path := tmp_path / "lines.parquet")
    data = {"path": [str(path)], "transaction": "id", "item": "item", "time": "day"}
    text = starter_config(data, config := tmp_path / "analysis.toml")
    config.write_text(text.replace("# [compare]\n# last", "[compare]\nlast"))
    assert named(bk.run(config, ["discover=", "rules=", "simpson="])["compare"]) == named(changes)


def test_a_config_keeps_every_column_that_the_condition_names(lines, changes, tmp_path):
    lines.write_parquet(path := tmp_path / "lines.parquet")
    config = {
        "version": 1,
        "data": {"path": str(path), "transaction": "id", "item": "item"},
        "compare": {"group": "store IN (0, 1, 2) AND day >= '2024-01-29'"},
        "output": {"directory": str(tmp_path / "out")},
    }
    assert named(bk.run(config)["compare"]) == named(changes)

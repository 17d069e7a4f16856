"""Next steps, paths, funnels and precursors as users meet them."""

import gzip
import html
import math
import random
import re
import tomllib
from datetime import datetime, timedelta

import basketry as bk
import polars as pl
import pytest
from basketry.app.cli import app
from basketry.app.starter import starter_config
from typer.testing import CliRunner

START = datetime(2024, 5, 6, 9)
STEPS = ["home", "price", "buy"]


@pytest.fixture(scope="module")
def lines():
    """Reviews and then the price convert 60 of 100 visitors, and the reverse 10 of 100. Phones buy less."""
    visits = [["home", "reviews", "price", "buy" if who < 60 else "exit"] for who in range(100)]
    visits += [["home", "price", "reviews", "buy" if who < 10 else "exit"] for who in range(100)]
    codes = {"home": 5, "reviews": 4, "price": 3, "buy": 2, "exit": 1}
    rows = [
        (who, START + timedelta(minutes=at), page, codes[page], "desk" if who % 100 < 45 else "phone")
        for who, pages in enumerate(visits)
        for at, page in enumerate(pages)
    ]
    return pl.DataFrame(rows, ["visitor", "at", "page", "code", "device"], orient="row")


def read(lines, **options):
    return bk.Transactions.from_long(
        lines, **{"customer": "visitor", "time": "at", "item": "page", "attributes": "device"} | options
    )


@pytest.fixture(scope="module")
def tx(lines):
    return read(lines)


def text_of(page):
    return " ".join(html.unescape(re.sub(r"<(style|script|svg).*?</\1>|<[^>]+>", " ", page, flags=re.DOTALL)).split())


def test_only_the_order_that_converts_is_a_precursor(tx):
    found = bk.discover_precursors(tx, "buy")
    assert found["antecedent", "in_order", "customers", "count", "expected_count"].rows() == [
        (["reviews", "price"], True, 100, 60, 35)
    ]
    # With one stratum, the interval is Woolf's.
    factor = math.exp(1.959964 * math.sqrt(1 / 60 + 1 / 40 + 1 / 10 + 1 / 90))
    assert found.select("^odds_ratio.*$").row(0) == pytest.approx((13.5, 13.5 / factor, 13.5 * factor))


@pytest.fixture(scope="module")
def server():
    """A synthetic stream with an event a minute. An error comes directly after 60% of the slow queries."""
    rng, events = random.Random(0), ["get"]
    for _ in range(20_000):
        fails = rng.random() < (0.6 if events[-1] == "slow" else 0.005)
        events += ["error"] if fails else rng.choices(["get", "post", "login", "slow"], [40, 30, 10, 3])
    return pl.DataFrame({"event": events}).with_columns(at=pl.int_range(pl.len()), host=pl.int_range(pl.len()) % 2)


def test_a_cause_that_soon_fades_is_not_listed_again_after_each_common_event(server):
    tx = bk.Transactions.from_long(server, time="at", item="event", window=10)
    for top_k in (None, 1, 2):
        assert bk.discover_precursors(tx, "error", top_k=top_k)["antecedent"].to_list() == [["slow"]]


def test_a_few_long_histories_are_told_to_be_cut(server):
    tx = bk.Transactions.from_long(server, customer="host", time="at", item="event")
    errors = (server["event"] == "error").sum()
    with pytest.warns(bk.BasketryWarning, match=f"happens {errors} times, but only the first in each of the 2 hosts"):
        bk.discover_precursors(tx, "error")


def test_a_column_that_was_not_kept_is_asked_for_in_attributes(server):
    tx = bk.Transactions.from_long(server, time="at", item="event", window=10)
    with pytest.raises(bk.InputError, match=r"no column 'host'.*name them in attributes"):
        bk.funnel(tx, ["slow", "error"], by="host")


def test_the_first_screen_of_a_run_counts_events(server, tmp_path):
    pl.concat([server, server.with_columns(event=pl.lit("tick")).head(5)]).write_csv(tmp_path / "log.csv")
    data = '[data]\npath = "log.csv"\ntime = "at"\nitem = "event"\nwindow = 10\n'
    (tmp_path / "log.toml").write_text(f'version = 1\n{data}[next_steps]\n[output]\ndirectory = "out"\n')
    assert "from [next_steps], in 20,006 events" in CliRunner().invoke(app, ["run", str(tmp_path / "log.toml")]).output


def test_what_merely_comes_earlier_is_no_precursor():
    rng, visits = random.Random(0), []
    for _ in range(1500):
        visit = ["home", *["tutorial"] * (rng.random() < 0.5)]
        while rng.random() < 0.8 and visit[-1] != "error":
            risk = (0.3 if "upload" in visit else 0.04) * (0.5 if "tutorial" in visit else 1)
            visit.append("error" if rng.random() < risk else rng.choice(["upload", "list", "view", "edit"]))
        visits.append(visit)
    tx = bk.Transactions.from_sequences(visits)
    assert bk.discover_precursors(tx, "error")["antecedent"].to_list() == [["upload"]]
    with pytest.warns(bk.BasketryWarning, match="use discover_precursors"):
        assert bk.discover_sequences(tx, consequent="error")["antecedent"][0].to_list() == ["home"]


def test_a_step_that_is_never_skipped_has_an_exact_lower_bound():
    tx = bk.Transactions.from_sequences([["pay", "done"]] * 20 + [["blog"]] * 20)
    ratio, low, high = bk.discover_precursors(tx, "done").select("^odds_ratio.*$").row(0)
    weights = [math.comb(20, hits) ** 2 * low**hits for hits in range(21)]
    assert (ratio, high, weights[-1] / sum(weights)) == (math.inf, math.inf, pytest.approx(0.025))


def test_precursors_are_counted_in_other_data_by_their_codes(lines):
    found = bk.discover_precursors(read(lines, item="code", label="page"), 2)
    assert found["antecedent", "antecedent_code", "outcome_code"].rows() == [(["reviews", "price"], [4, 3], [2])]
    renamed = lines.filter(pl.col("visitor") % 2 == 0).with_columns(pl.col("page").replace("reviews", "a review"))
    counted = bk.score(found, read(renamed, item="code", label="page"))
    assert counted["customers", "count", "expected_count"].rows() == [(50, 30, 17.5)]
    covered = bk.covers(found, read(renamed, item="code", label="page"))
    assert covered["customer", "holds"].rows() == [(who, who < 60) for who in range(0, 100, 2)]
    without = read(lines.filter(pl.col("page") != "price"), item="code", label="page")
    assert bk.score(found, without)["count", "odds_ratio"].rows() == [(0, None)]
    assert bk.covers(found, without).is_empty()


def test_steps_may_be_named_by_their_codes(lines):
    tx = read(lines, item="code", label="page")
    assert bk.funnel(tx, ["5", "price", "2"])["item", "item_code", "customers"].rows() == [
        ("home", 5, 200),
        ("price", 3, 200),
        ("buy", 2, 70),
    ]
    assert bk.next_steps(tx, after=[4, 3])["antecedent_code", "consequent", "share", "median_gap"].rows() == [
        ([4, 3], ["buy"], 0.6, timedelta(minutes=1)),
        ([4, 3], ["exit"], 0.4, timedelta(minutes=1)),
    ]


def test_an_empty_path_is_the_start(tx):
    assert bk.next_steps(tx, after=[]).rows() == [([], ["home"], 200, 200, 1, None)]


def test_a_step_that_was_filtered_out_is_reached_by_nobody(tx):
    phones = tx.filter("device = 'phone' and visitor >= 100")
    assert bk.funnel(phones, STEPS)["item", "customers"].rows() == [("home", 55), ("price", 55), ("buy", 0)]
    with pytest.warns(bk.BasketryWarning, match="None of the 55 visitors has that path"):
        assert bk.next_steps(phones, after="buy").is_empty()
    with pytest.warns(bk.BasketryWarning, match="In none of the 55 visitors"):
        assert bk.discover_precursors(phones, "buy").is_empty()


def test_a_funnel_by_a_number_has_its_quartiles(lines):
    found = bk.funnel(read(lines.with_columns(age=pl.col("visitor") / 2), attributes="age"), STEPS, by="age")
    assert found.filter(step=1)["customers"].to_list() == [50] * 4
    assert found.filter(step=3)["customers"].to_list() == [50, 10, 10, 0]


def test_steps_at_one_time_are_left_out_aloud():
    with pytest.warns(bk.BasketryWarning, match="In 2 of the customers.*'b' with 'a'"):
        found = bk.funnel(bk.Transactions.from_sequences([[["a", "b"]]] * 2 + [[["a", "b"], "b"]]), ["a", "b"])
    assert found["customers"].to_list() == [3, 1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda tx: bk.funnel(tx, []), "steps names no item"),
        (lambda tx: bk.funnel(tx, {"home", "buy"}), "not a set"),
        (lambda tx: bk.funnel(tx, ["home", "by"]), "Did you mean 'buy'"),
        (lambda tx: bk.funnel(tx, STEPS, by="devise"), "Did you mean 'device'"),
        (lambda tx: bk.funnel(tx, STEPS, within=5), "needs a unit"),
        (lambda tx: bk.funnel([["a"]], ["a"]), "Add time= and customer="),
        (lambda tx: bk.next_steps(tx, after="buy", exclude="buy"), "in both after and exclude"),
        (lambda tx: bk.next_steps(tx, merge_repeats="no"), "merge_repeats must be"),
        (lambda tx: bk.discover_precursors(tx, []), "outcome names no item"),
        (lambda tx: bk.discover_precursors(tx, "buy", exclude="buy"), "in both outcome and exclude"),
        (lambda tx: bk.score(bk.next_steps(tx), tx), "cannot be counted"),
        (lambda tx: bk.plot.funnel(bk.next_steps(tx)), "takes the result of funnel"),
    ],
)
def test_a_mistake_is_named(tx, call, message):
    with pytest.raises(bk.InputError, match=message):
        call(tx)


def test_equal_long_sequences_have_one_closed_path():
    tx = bk.Transactions.from_sequences([[*range(300), list(range(300, 360))]] * 2)
    assert bk.mine_sequences(tx, min_count=2, consecutive=True, closed=True, timeout=10)["size"].to_list() == [360]


@pytest.mark.parametrize("extension", ["parquet", "csv", "jsonl", "xlsx", "sqlite"])
def test_results_are_stored_whole(lines, extension, tmp_path):
    tx = read(lines, item="code", label="page", window="1h")
    results = {
        "next steps": bk.next_steps(tx, merge_repeats=True),
        "funnel steps": bk.funnel(tx, STEPS, by="device", within="1h"),
        "precursors": bk.discover_precursors(tx, "buy", adjust_for="device"),
        "sequences": bk.mine_sequences(tx, top_k=9, consecutive=True),
    }
    for name, frame in results.items():
        assert set(frame["unit"]) == {"windows of 1h"}
        bk.save(frame, path := tmp_path / f"{name}.{extension}")
        loaded = bk.load(path)
        assert (bk.kind_of(loaded).name, loaded.schema, loaded.rows()) == (name, frame.schema, frame.rows())


def test_only_next_steps_are_drawn_as_a_flow(tx):
    chart = bk.plot.flows(bk.next_steps(tx)).to_json(ensure_ascii=False)
    assert all(text in chart for text in ('"area"', "(start) → home: 200 (100%)", "buy → (end): 70 (100%)"))
    for later in (bk.discover_sequences(tx), bk.mine_sequences(tx, top_k=20), bk.discover_precursors(tx, "buy")):
        assert '"area"' not in bk.plot.flows(later).to_json()
    chart = bk.plot.funnel(bk.funnel(tx, STEPS, by="device")).to_json()
    assert "buy: desk: 61% (55)" in chart


def test_the_report_of_a_log_leads_with_paths_ends_and_precursors(tx, tmp_path):
    others = [bk.discover_precursors(tx, "buy")]
    page = bk.report(
        bk.funnel(tx, STEPS, by="device"), tmp_path / "log.html", transactions=tx, sections=others
    ).read_text()
    headings = ["In short", "The main paths", "Where visitors leave", "What leads to “buy”", "The funnel", "The data"]
    assert re.findall("<h2>(.*)</h2>", page) == headings
    for sentence in [
        "Paths through the log This report follows the events of each visitor in order, on 2024-05-06.",
        "800 events 200 visitors 5 different events",
        "The commonest last event is “exit”, in 130 of the 200 visitors (65%).",
        "Of the 100 visitors with “reviews” and later “price” before any “buy”, 60 went on to it, "
        "where 35 would be expected.",
        "Of the 200 visitors with “home”, 70 (35%) get through the funnel to “buy”.",
        "runs from 13.6% (phone) to 61.1% (desk)",
        # That stands for home → price → reviews, which 100 took.
        "home → price → reviews → exit 90",
    ]:
        assert sentence in text_of(page)
    assert "transaction" not in text_of(page)


def test_a_funnel_does_not_rank_groups_that_differ_by_chance(lines):
    tx = read(lines.with_columns(device=pl.col("visitor") % 3))
    section = bk.get_kind("funnel steps").section(bk.funnel(tx, STEPS, by="device"), tx)
    assert section.summary.endswith("differs by device no more than chance would give.")


def test_init_writes_the_sections_of_a_log(lines, tmp_path, monkeypatch):
    monkeypatch.setattr("basketry.views.report.figures.has_plot", lambda: False)
    lines.drop("code").write_csv(tmp_path / "log.csv")
    text = starter_config({"path": [str(tmp_path / "log.csv")]}, tmp_path / "log.toml")
    assert {"sequences", "next_steps"} <= tomllib.loads(text).keys()
    (tmp_path / "log.toml").write_text(re.sub(r"(?m)^# ", "", text))
    with pytest.warns(bk.BasketryWarning, match="No precursor"):
        run = bk.run(tmp_path / "log.toml", {"discover_precursors.alpha": 1e-30, "funnel.by": "device"})
    assert run["funnel"]["item"].unique(maintain_order=True).to_list() == ["home", "reviews", "exit"]
    page = text_of((run.directory / "report.html").read_text())
    assert page.count("The commonest last event") == page.count("The commonest path") == 1


@pytest.mark.parametrize(("seconds", "window"), [(20, "10m"), (0.5, "10s")])
def test_init_cuts_a_stream_into_windows(lines, seconds, window, tmp_path):
    times = START + pl.duration(milliseconds=int(1000 * seconds) * pl.int_range(800))
    lines.select(timestamp=times, level=pl.lit("INFO"), event="page").write_csv(tmp_path / "log.csv")
    config = tomllib.loads(starter_config({"path": [str(tmp_path / "log.csv")]}, tmp_path / "log.toml"))
    assert [config["data"].get(key) for key in ("time", "item", "window")] == ["timestamp", "event", window]
    assert "next_steps" in config


def test_a_command_keeps_the_attribute_of_a_log_whose_columns_it_guesses(lines, tmp_path):
    lines.drop("code").rename({"visitor": "user_id", "at": "timestamp", "page": "event"}).write_csv(
        path := tmp_path / "log.csv"
    )
    done = CliRunner().invoke(app, ["funnel", str(path), "--steps", "home", "--steps", "buy", "--by", "device"])
    assert "device,desk,2,buy,55," in done.stdout


@pytest.mark.parametrize(
    "command",
    [
        ["next-steps"],
        ["funnel", "--steps", "home", "--steps", "buy", "--within", "1h"],
        ["discover-precursors", "--outcome", "buy"],
    ],
)
def test_a_printed_result_can_be_piped_on(lines, command, tmp_path):
    lines.write_csv(path := tmp_path / "log.csv")
    command = [command[0], str(path), "--customer", "visitor", "--time", "at", "--item", "page", *command[1:]]
    printed = CliRunner().invoke(app, command).stdout
    CliRunner().invoke(app, [*command, "-o", str(tmp_path / "saved.parquet")])
    CliRunner().invoke(app, ["show", "-", "-o", str(tmp_path / "piped.parquet")], input=printed)
    assert bk.load(tmp_path / "piped.parquet").rows() == bk.load(tmp_path / "saved.parquet").rows()


def test_windows_are_named_and_have_no_leavers(lines, tmp_path, monkeypatch):
    monkeypatch.setattr("basketry.views.report.figures.has_plot", lambda: False)
    stream = lines.with_columns(at=START + pl.duration(seconds=15 * pl.int_range(800)))
    tx = read(stream, customer=None, window="1m")
    page = text_of(bk.report(bk.next_steps(tx), tmp_path / "log.html", transactions=tx).read_text())
    assert "cut into windows of 1m" in page
    assert "800 events 200 windows 5 different events" in page
    assert "last event" not in page


def test_the_figures_of_a_hospitals_log(shared):
    with gzip.open(shared / "data/logs/sepsis.csv.gz") as file:
        tx = bk.read(file, customer="Case ID", time="Complete Timestamp", item="Activity")
    assert bk.next_steps(tx, after="ER Registration").row(0)[1:4] == (["ER Triage"], 971, 971)
    figures = "antecedent", "count", "expected_count"
    assert bk.discover_precursors(tx, "Admission IC")[figures].rows() == [
        (["IV Antibiotics"], 98, pytest.approx(83.5, abs=0.05))
    ]
    assert bk.discover_precursors(tx, "Return ER")[figures].row(0) == (
        ["Release A"],
        277,
        pytest.approx(58.1, abs=0.05),
    )

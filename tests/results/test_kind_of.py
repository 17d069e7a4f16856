"""A frame's kind, and what follows from it whatever other columns the frame has."""

import inspect
import random

import basketry as bk
import polars as pl
import pytest
from basketry.app.cli import app
from basketry.control.signatures import SHARED, helps_of
from typer.testing import CliRunner


@pytest.fixture(scope="module")
def tx():
    """Campers buy a tent and then a stove, with pegs or gas."""
    rng, rows = random.Random(0), []
    for who in range(80):
        visits = [["tent", "pegs"], ["stove", "gas"]] if who % 2 else []
        visits += [rng.sample(["map", "socks", "jam", "gas"], 2) for _ in range(2)]
        rows += [(who, day, item, who % 2, 1 + len(item)) for day, items in enumerate(visits) for item in items]
    lines = pl.DataFrame(rows, schema=["who", "day", "item", "club", "paid"], orient="row")
    return bk.Transactions.from_long(lines, customer="who", time="day", item="item", attributes="club", value="paid")


FINDERS = {
    "mine_itemsets": ("itemsets", {"min_count": 5}, "count", "all_confidence"),
    "mine_rules": ("rules", {"min_count": 5, "min_confidence": 0.2}, "count", "jaccard"),
    "mine_high_utility": ("itemsets", {"min_value": 20}, "count", "all_confidence"),
    "mine_sequences": ("sequences", {"min_count": 20}, "count", None),
    "mine_sequential_rules": ("sequential rules", {"min_count": 10, "min_confidence": 0.2}, "count", "jaccard"),
    "discover_rules": ("rules", {"adjust_size": False, "distinct": False}, "count", "jaccard"),
    "discover_sequences": ("orders", {}, "forward", None),
    "discover_subgroups": ("subgroups", {"target": "club", "holdout": None, "diverse": False}, "count", "jaccard"),
}


def found_by(name, tx, **more):
    return getattr(bk, name)(tx, **FINDERS[name][1], **more)


def shown(*arguments, input=None):
    done = CliRunner().invoke(app, ["show", *map(str, arguments)], input=input, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


@pytest.mark.parametrize("name", FINDERS)
def test_a_users_own_columns_change_nothing(name, tx, tmp_path):
    found = found_by(name, tx)
    own = ["rank", "attribute", "item", "forward", "note", "sequential", "sequence", "conditions"]
    mine = found.with_columns(pl.lit(7).alias(column) for column in own if column not in found.columns)
    assert bk.kind_of(found).name == bk.kind_of(mine).name == FINDERS[name][0]
    assert bk.kind_of(mine.lazy()) is bk.kind_of(mine)
    assert bk.score(mine, tx)["count"].equals(bk.score(found, tx)["count"])
    assert bk.covers(mine, tx).equals(bk.covers(found, tx))

    kind = bk.kind_of(found)
    expected = [row for row in range(found.height) if "'tent'" in str(found.select(kind.item_columns).row(row))]
    assert expected
    bk.save(mine, path := tmp_path / "found.parquet")
    shown(path, "--contains", "tent", "-o", tmp_path / "some.csv")
    assert bk.load(tmp_path / "some.csv").equals(mine[expected])
    assert shown("-", "--contains", "tent", input=shown(path)) == shown(tmp_path / "some.csv")


def test_rules_with_a_rank_of_their_own_go_through_the_commands(tx, tmp_path, monkeypatch):
    monkeypatch.setattr("basketry.views.report.figures.has_plot", lambda: False)
    bk.save(found_by("mine_rules", tx).with_row_index("rank"), path := tmp_path / "rules.csv")
    assert "family_name" in shown(path, "--then", "families")
    shown(path, "-o", tmp_path / "rules.html")
    assert "<title>Association rules" in (tmp_path / "rules.html").read_text()


@pytest.mark.parametrize("name", FINDERS)
def test_every_miner_filters_and_ranks(name, tx):
    _, _, figure, measure = FINDERS[name]
    whole = found_by(name, tx, top_k=1000)
    values = sorted(set(whole[figure]))
    least, most = values[min(1, len(values) - 1)], values[-1]
    kept = found_by(name, tx, min={figure: least}, max={figure: most}, top_k=1000)
    assert kept.rows() == [row for row, value in zip(whole.rows(), whole[figure], strict=True) if value >= least]
    assert found_by(name, tx, top_k=2).equals(whole.head(2))
    if measure is None:
        best = found_by(
            name, tx, rank_by=bk.Measure(function=lambda _: -pl.col(figure), name="few", of=FINDERS[name][0]), top_k=1
        )
        assert best["few"].to_list() == [-values[0]]
        return
    measured = found_by(name, tx, measures=measure, top_k=1000)[measure]
    if name != "discover_subgroups":
        best = found_by(name, tx, rank_by=measure, top_k=3)[measure]
        assert best.to_list() == sorted(measured, reverse=True)[:3]


def test_discovery_ranks_by_a_column_too(tx):
    whole = found_by("discover_rules", tx, top_k=None)
    for column, best in [("count", max), ("adjusted_p_value", min)]:
        assert found_by("discover_rules", tx, rank_by=column, top_k=1)[column].to_list() == [best(whole[column])]


def test_filters_and_rankings_need_a_threshold_as_well_as_top_k(tx):
    for miner in (bk.mine_itemsets, bk.mine_sequences, bk.mine_high_utility):
        with pytest.raises(bk.InputError, match=r"To filter or rank the \w+, give min_\w+.* as well as top_k"):
            miner(tx, top_k=3, rank_by="size")
    with pytest.raises(bk.InputError, match=r"These rules have no column or measure 'lfit'\. Did you mean 'lift'"):
        bk.mine_rules(tx, min_count=5, min={"lfit": 1})


def test_score_takes_the_data_second_like_the_others(tx):
    rules, baskets = found_by("mine_rules", tx), [["tent", "pegs"], ["tent"]]
    for data in (tx, baskets, pl.Series(baskets)):
        expected = bk.score(rules, measures=["phi"], transactions=data)
        for given in [(data, "phi"), (["phi"], data), (pl.Series(["phi"]), data)]:
            assert bk.score(rules, *given).equals(expected)
        assert bk.score(rules, data, measures="phi").equals(expected)
        assert bk.score(rules, "phi", transactions=data).equals(expected)
        assert bk.score(rules, data).equals(bk.score(rules, [], data))
    assert bk.score(rules, iter(baskets))["total"][0] == 2
    with pytest.raises(bk.InputError, match="Put several measures in a list"):
        bk.score(rules, "phi", "lift")


def test_every_argument_has_help_and_a_shared_one_has_one_type():
    functions = [one for name in bk.__all__ if inspect.isfunction(one := getattr(bk, name)) and "Args:" in one.__doc__]
    assert len(functions) > 20
    for function in functions:
        assert set(inspect.signature(function).parameters) <= set(helps_of(function)), function
    for name in ("min_support", "min_confidence", "min_size", "contains", "exclude", "min", "max", "alpha", "seed"):
        declared = [one.parameters[name] for one in map(inspect.signature, functions) if name in one.parameters]
        assert name in SHARED
        assert len({one.annotation for one in declared}) == 1, name


def test_sections_say_what_is_true(tmp_path, monkeypatch):
    monkeypatch.setattr("basketry.views.report.figures.has_plot", lambda: False)
    patients = pl.DataFrame({"age": [20 + row % 50 for row in range(500)]}).with_columns(ill=pl.col("age") > 60)
    found = bk.discover_subgroups(patients, "ill")
    page = bk.report(found, tmp_path / "subgroups.html").read_text()
    share = f"{found['total_events'][0] / found['total'][0]:.1%}"
    assert f"those other {found['total'][0]} rows, in which the share with ill is {share}" in page
    assert "all rows" not in page

    log = bk.Transactions.from_sequences([["tent", "map", "stove"]] * 30)
    chart = bk.plot.flows(bk.discover_sequences(log)).to_json()
    assert "comes later" in chart
    assert "next" not in chart

    ties = bk.Transactions.from_sequences([["tent", ["map", "stove"]]] * 30)
    page = bk.report(bk.discover_sequences(ties), tmp_path / "log.html", transactions=ties, unit="events").read_text()
    assert "90 events, of 3 kinds. Some have the same time as another" in " ".join(page.split())
    page = bk.report(
        bk.mine_itemsets(ties, top_k=3), tmp_path / "log.html", transactions=ties, unit="events"
    ).read_text()
    assert "<b>90</b> distinct events" in page
    assert "60 timestamps, with 3 different items" in " ".join(page.split())

    baskets = [["tea"]] * 60 + [["gin"]] * 60 + [["tea", "gin"]] * 3
    avoided = bk.mine_rules(baskets, min_count=10, negative=True)
    page = " ".join(bk.report(avoided, tmp_path / "avoided.html").read_text().split())
    assert "Those items are together in 3 transactions, where chance would give 32.3" in page


def test_stored_subgroups_are_checked_and_reported_from_a_shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("basketry.views.report.figures.has_plot", lambda: False)
    rows = [(20 + row % 50, "NS"[row % 7 % 2], int(row % 50 > 40 or row % 9 == 0)) for row in range(500)]
    pl.DataFrame(rows, schema=["age", "ward", "ill"], orient="row").write_csv("ward.csv")
    bk.save(pl.DataFrame({"conditions": [["age > 60"]], "target": ["ill"]}), "old.csv")
    for line in ("score old.csv ward.csv -o new.csv", "report new.csv ward.csv --layout table --by ward -o new.html"):
        assert CliRunner().invoke(app, line.split(), catch_exceptions=False).exit_code == 0
    assert bk.load("new.csv")["count", "events"].rows() == [(90, 90)]
    assert "<h2>Verdicts</h2>" in (tmp_path / "new.html").read_text()
    bk.save(pl.DataFrame({"sequence": [[["a"]]]}), "steps.csv")
    refused = CliRunner().invoke(app, ["simpson", "steps.csv", "ward.csv"])
    assert "other patterns with a 2×2 table, and these are sequences" in refused.output

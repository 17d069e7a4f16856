"""Two plugins of one file each, in examples/: one adds a kind of result, and the other miners and a quality."""

import io
import itertools
import os
import random
import runpy
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import basketry as bk
import polars as pl
import pytest
from basketry.app.cli import app
from basketry.app.cli.tables import print_table
from basketry.testing import check_kind, check_measure, check_miner, check_step
from rich.console import Console
from typer.testing import CliRunner

EXAMPLES = Path(__file__).parent / "examples"
BASKETS = [["tea", "jam"], ["tea"], ["tea"], ["tea", "gin"], ["gin"], ["gin", "jam"]]
CODES = {"tea": 11, "jam": 12, "gin": 13}
READING = ["--transaction", "id", "--item", "code", "--label", "name"]


def registered(name):
    plugin = type(sys)(name)
    vars(plugin).update(runpy.run_path(str(EXAMPLES / f"{name}.py")))
    bk.register_plugin(plugin, name)
    yield plugin
    bk.unregister_plugin(name)


@pytest.fixture
def plugin():
    yield from registered("swaps")


@pytest.fixture
def searches():
    yield from registered("searches")


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a command line in a folder with the baskets as lines.csv, and returns what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("basketry.views.report.figures.has_plot", lambda: False)
    lines_of(BASKETS).write_csv("lines.csv")

    def invoke(*arguments, input=None):
        done = CliRunner().invoke(app, list(arguments), input=input, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout

    return invoke


def lines_of(baskets, names=str):
    rows = [(id, CODES[item], names(item)) for id, basket in enumerate(baskets) for item in basket]
    return pl.DataFrame(rows, schema=["id", "code", "name"], orient="row")


def shop(baskets=BASKETS, names=str):
    return bk.Transactions.from_long(lines_of(baskets, names), transaction="id", item="code", label="name")


def pairs(frame):
    return frame["usual", "other"].rows()


def test_a_kind_is_scored_and_applied_by_its_codes(plugin):
    found = plugin.swaps(shop(), at_least=2)
    assert bk.kind_of(found.with_columns(rank=1)) is plugin.SWAPS is bk.get_kind("swaps")
    assert found["usual", "other", "count"].rows() == [
        ("tea", "gin", 3),
        ("tea", "jam", 3),
        ("gin", "jam", 2),
        ("gin", "tea", 2),
    ]
    later = shop([["tea", "gin"], ["gin"], ["gin"]], str.upper)
    assert bk.score(found, later, "lost")["count", "lost"].rows() == [(0, 0), (1, 1), (3, 3), (2, pytest.approx(4 / 3))]
    assert bk.covers(found, later).rows() == [(1, 0), (2, 0), (2, 1), (2, 2), (3, 1), (3, 2)]


def test_a_kind_is_selected_and_ranked(plugin):
    found = plugin.swaps(shop())
    assert pairs(bk.select(found, contains="jam", min={"count": 2})) == [("tea", "jam"), ("gin", "jam")]
    assert pairs(bk.select(found, contains=[13, "tea"], rank_by="lost", top_k=1)) == [("tea", "gin")]
    assert pairs(bk.select(found, exclude="tea", max={"lost": 1})) == [("jam", "gin")]


@pytest.mark.parametrize("extension", ["parquet", "csv", "jsonl", "xlsx", "sqlite"])
def test_a_kind_is_saved(plugin, extension, tmp_path):
    found = plugin.swaps(shop())
    bk.save(found, tmp_path / f"swaps.{extension}")
    assert bk.load(tmp_path / f"swaps.{extension}").equals(found)


def test_a_kind_has_its_table_and_its_section(plugin, tmp_path):
    found = plugin.swaps(shop())
    for width, heading, row in [
        (80, "usual other count alone", "tea gin 3 0.75"),
        (21, "usual other alone", "tea gin 0.75"),
    ]:
        console = Console(width=width, file=io.StringIO(), color_system=None)
        print_table(found, console, 1)
        lines = [" ".join(line.split()) for line in console.file.getvalue().splitlines()]
        assert (lines[0], lines[2]) == (heading, row)
    page = bk.report(found, tmp_path / "swaps.html").read_text()
    assert all(text in page for text in ("<h2>Swaps</h2>", "lack another", ">Share alone<", "<bdi>75%</bdi>"))


def test_a_kind_on_the_command_line(plugin, cli):
    piped = cli("swaps", "lines.csv", *READING, "--min", "lost=1", "--rank-by", "alone", "--top-k", "3")
    assert [line.split(",")[:2] for line in piped.splitlines()[1:]] == [["tea", "gin"], ["tea", "jam"], ["gin", "jam"]]
    assert len(cli("show", "-", "--contains", "13", input=piped).splitlines()) == 1 + 2
    cli("swaps", "lines.csv", *READING, "-o", "swaps.xlsx")
    lines_of([["gin"]], str.upper).write_csv("later.csv")
    cli("score", "swaps.xlsx", "later.csv", *READING, "--measures", "lost", "-o", "scored.csv")
    assert pairs(bk.load("scored.csv").filter(pl.col("lost") == 1)) == [("gin", "jam"), ("gin", "tea")]
    assert cli("covers", "swaps.xlsx", "later.csv", *READING).split() == ["pattern,transaction", "2,0", "3,0"]
    cli("report", "swaps.xlsx", "-o", "swaps.html")
    assert ">Share alone<" in Path("swaps.html").read_text()


def test_a_kind_in_a_config(plugin, cli):
    data = {"path": "lines.csv", "transaction": "id", "item": "code", "label": "name"}
    swaps = {"min": {"count": 3}, "rank_by": "lost", "top_k": 1}
    done = bk.run({"data": data, "swaps": swaps, "score": {"measures": "lost"}, "covers": {}})
    assert done["score"]["usual", "other", "lost"].rows() == [("tea", "gin", 2.25)]
    assert done["covers"]["transaction"].to_list() == ["0", "1", "2"]
    assert ">Share alone<" in (done.directory / "report.html").read_text()


def test_an_installed_kind_is_found_from_a_stored_result(plugin, tmp_path):
    bk.save(plugin.swaps(shop()), tmp_path / "swaps.csv")
    (record := tmp_path / "site/swaps-1.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: swaps\nVersion: 1\n")
    (record / "entry_points.txt").write_text("[basketry]\nswaps = swaps\n")
    shutil.copy(EXAMPLES / "swaps.py", tmp_path / "site")
    path = os.pathsep.join([str(tmp_path / "site"), *sys.path])
    command = [sys.executable, "-m", "basketry", "show", tmp_path / "swaps.csv", "--contains", "12"]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True, check=True)
    assert done.stderr.strip() == "4 swaps"


def test_the_kit_passes_the_kind(plugin):
    def expected(sample, key):
        return {"count": sample.count([key["usual"]]) - sample.count([key["usual"], key["other"]])}

    check_kind("swaps", plugin.swaps, expected=expected)
    check_step(plugin.swaps)
    check_measure(plugin.lost, on=[plugin.swaps(shop())], expected=lambda row: row["count"] * row["alone"])


@pytest.mark.parametrize(
    ("kind", "find"),
    [
        ("itemsets", lambda tx: bk.mine_itemsets(tx, min_count=1)),
        ("rules", lambda tx: bk.mine_rules(tx, min_count=1, negative=True)),
        ("sequences", lambda tx: bk.mine_sequences(tx, min_count=1, min_size=2, max_size=3, max_gap=1)),
        ("sequential rules", lambda tx: bk.mine_sequential_rules(tx, min_count=1, max_antecedent_size=2, within=1)),
        ("subgroups", lambda tx: bk.discover_subgroups(tx, "week", holdout=None, diverse=False)),
    ],
)
def test_the_built_in_kinds_pass(kind, find):
    check_kind(kind, find)


def ignoring_absent_items(swaps, control):
    ids = swaps.ids.fill_null(0).select(usual=pl.concat_list("usual"), both=pl.concat_list("usual", "other"))
    usual, both = (swaps.source.count_ids(bk.engine.unite([one], control), control) for one in ids)
    return pl.DataFrame({"count": usual - both})


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"key": {"usual": "item", "rival": "item"}}, "is not recognised"),
        ({"order": ["count"]}, "is not in it"),
        ({"count": lambda swaps, _: pl.DataFrame({"count": swaps.rows})}, "in the data that it came from"),
        ({"count": lambda swaps, _: pl.DataFrame({"count": [1]})}, "a row for each pattern"),
        ({"count": ignoring_absent_items}, "an item that the data lacks"),
        ({"covers": lambda swaps, control: swaps.rows_with(["usual"], control)}, "whose count is"),
        ({"section": lambda swaps, _: bk.Section(swaps["usual"][0])}, "failed with IndexError"),
    ],
)
def test_the_kit_finds_a_broken_kind(change, problem):
    names = runpy.run_path(str(EXAMPLES / "swaps.py"))
    with pytest.raises(bk.PluginError, match=problem):
        check_kind(replace(names["SWAPS"], **change), names["swaps"])


def test_a_declaration_is_checked():
    with pytest.raises(bk.PluginError, match="maps each column to one of 'item'"):
        bk.Kind(name="pairs", key={"pair": list})
    with pytest.raises(bk.PluginError, match=r"cannot declare 'aplies'\. Did you mean 'applies'"):
        bk.miner(aplies=["min_count"])
    with pytest.raises(bk.PluginError, match="applies 'max_gap', which is not one of"):
        bk.miner(applies=["max_gap"])(len)


def test_a_miner_of_sequences(searches, cli):
    tx = bk.Transactions.from_sequences([["tent", "map", "stove"], ["tent", "stove"], ["map", ["stove", "tent"]]])
    found = bk.mine_sequences(tx, miner="two_steps", min_count=2)
    assert found.rows() == [([["map"], ["stove"]], 2, 2, 3, 2 / 3), ([["tent"], ["stove"]], 2, 2, 3, 2 / 3)]
    first = bk.mine_sequences(tx, miner="two_steps", top_k=1, max_gap=1, contains="tent")
    assert first["sequence", "count"].rows() == [([["map"], ["tent"]], 1)]
    with pytest.raises(bk.InputError, match="'two_steps' cannot apply within"):
        bk.mine_sequences(tx, miner="two_steps", min_count=1, within=1)
    with pytest.raises(bk.InputError, match="no miner 'two_steps'"):
        bk.mine_itemsets(tx, miner="two_steps", min_count=1)

    Path("log.csv").write_text("who,step,page\n1,1,home\n1,2,cart\n2,1,home\n2,2,faq\n2,3,cart\n")
    reading = ["--customer", "who", "--time", "step", "--item", "page"]
    assert "{home} -> {cart},2,2" in cli("sequences", "log.csv", *reading, "--miner", "two_steps", "--min-count", "2")
    data = {"path": "log.csv", "customer": "who", "time": "step", "item": "page"}
    done = bk.run({"data": data, "sequences": {"miner": "two_steps", "top_k": 1}})
    assert done["sequences"]["sequence"].to_list() == [[["home"], ["cart"]]]


def test_the_kit_checks_miners_of_every_kind(searches):
    def two_steps(sample, _):
        return [[[first], [later]] for first, later in itertools.product(sample.items, repeat=2)]

    check_miner("two_steps", of="sequences", expected=two_steps)
    check_miner("frequent", of="sequences")
    for name in ("by_apriori", "high_utility"):
        check_miner(name, of="utilities", expected=lambda sample, min_count: sample.itemsets(min_count))
    with pytest.raises(bk.PluginError, match=r"counted \[\d\] → \[\d\] as"):
        check_miner(replace(searches.two_steps, applies=["within"]))


def test_a_miner_of_utilities_gives_what_the_built_in_does(searches):
    rng = random.Random(0)
    baskets = [rng.sample("abcdef", 3) for _ in range(40)]
    tx = bk.Transactions.from_baskets(baskets, value=[[rng.randint(-2, 9) for _ in one] for one in baskets])
    for arguments in ({"top_k": 12}, {"min_value": 50, "min_size": 2, "contains": "a"}):
        assert bk.mine_high_utility(tx, miner="by_apriori", **arguments).equals(bk.mine_high_utility(tx, **arguments))


@pytest.fixture
def patients():
    """Half of them smoke, which raises the risk a little. A few have a rare gene, which raises it a lot."""
    rng = random.Random(0)
    rows = [(rng.choice("ny"), "rare" if rng.random() < 0.02 else "usual") for _ in range(6000)]
    ill = [rng.random() < (0.9 if gene == "rare" else 0.25 if smokes == "y" else 0.1) for smokes, gene in rows]
    return pl.DataFrame(rows, schema=["smokes", "gene"], orient="row").with_columns(ill=pl.Series(ill))


def test_a_quality_steers_the_search(searches, patients, cli):
    assert bk.discover_subgroups(patients, "ill", top_k=1)["conditions"].to_list() == [["smokes=y"]]
    found = bk.discover_subgroups(patients, "ill", top_k=1, rank_by="severity")
    assert found["conditions"].to_list() == [["gene=rare"]]
    assert found["severity"][0] == pytest.approx(
        found["count"][0] ** 0.2 * (found["mean"][0] - found["overall_mean"][0])
    )
    check_measure(searches.severity, expected=lambda row: row["count"] ** 0.2 * (row["mean"] - row["overall_mean"]))

    patients.write_csv("patients.csv")
    command = ["subgroups", "patients.csv", "--layout", "table", "--target", "ill", "--rank-by", "severity"]
    assert cli(*command).splitlines()[1].startswith("{gene=rare}")
    sections = {"subgroups": {"target": "ill", "rank_by": "severity"}}
    done = bk.run({"data": {"path": "patients.csv", "layout": "table"}, **sections})
    assert done["subgroups"]["conditions"][0].to_list() == ["gene=rare"]


@pytest.mark.parametrize("exponent", [0.1, 0.4, 0.75, 1])
def test_the_exact_search_is_exact_for_any_power_of_the_size(exponent):
    rng = random.Random(1)
    rows = [{name: rng.choice("pqr") for name in "abcd"} | {"y": rng.gauss(0, 1)} for _ in range(60)]
    overall, qualities = sum(row["y"] for row in rows) / len(rows), []
    for names in [*itertools.combinations("abcd", 1), *itertools.combinations("abcd", 2)]:
        for values in itertools.product("pqr", repeat=len(names)):
            ys = [row["y"] for row in rows if [row[name] for name in names] == list(values)]
            qualities += [len(ys) ** exponent * (sum(ys) / len(ys) - overall)] if ys else []
    quality = bk.get_measure("weighted_difference", "subgroups").with_parameters(exponent=exponent)
    arguments = {"holdout": None, "diverse": False, "max_conditions": 2, "top_k": 3, "rank_by": quality}
    found = bk.discover_subgroups(pl.DataFrame(rows), "y", **arguments)
    assert found["weighted_difference"].to_list() == pytest.approx(sorted(qualities, reverse=True)[:3])

import csv
import gzip
import io
import os
import re
import subprocess
import sys
import tomllib
from contextlib import suppress
from pathlib import Path

import basketry as bk
import polars as pl
import pytest
from basketry.app.cli import app
from basketry.app.cli.tables import print_table
from rich.cells import cell_len
from rich.console import Console

FORMATS = ["parquet", "csv", "jsonl", "xlsx", "sqlite"]
FIVE = "five.csv --transaction receipt --item product"
SHOP = "examples/shop.csv --transaction receipt --item product"
BASKETRY = [sys.executable, "-c", "from basketry_command import main; main()"]


def rows(result, *columns):
    return [tuple(row[name] for name in columns) for row in csv.DictReader(io.StringIO(result.stdout))]


def test_groceries_has_14946_rules(cli, shared):
    result = cli("rules --min-support 0.001 --min-confidence 0.3", str(shared / "data/files/groceries.csv"))
    assert (len(rows(result)), result.stderr) == (14_946, "14,946 rules\n")


def test_itemsets_and_rules_are_piped_as_csv(cli):
    assert rows(cli(f"itemsets {FIVE} --min-support .8"), "itemset", "count") == [
        ("{Bread}", "4"),
        ("{Diapers}", "4"),
        ("{Milk}", "4"),
    ]
    result = cli(f"rules {FIVE} --min-count 3 --min lift=1.1 --max confidence=0.9 --measures cosine,jaccard")
    assert rows(result, "antecedent", "consequent", "jaccard") == [("{Diapers}", "{Beer}", "0.75")]


def test_standard_input_may_be_gzipped(cli):
    result = cli(
        "itemsets - --transaction receipt --item product --top-k 1", input=gzip.compress(Path("five.csv").read_bytes())
    )
    assert rows(result, "itemset") == [("{Bread}",)]


def test_describe_forecast_explain_and_the_catalogues(cli):
    assert "5 transactions, 6 items" in cli(f"describe {FIVE}").stdout
    assert rows(cli(f"describe {FIVE} -o -"), "item", "count")[-1] == ("Eggs", "1")
    assert ("3", "8") in rows(cli(f"forecast {FIVE} --timeout 600"), "min_count", "itemsets")
    assert (
        "Of the 4 transactions with Diapers, 3" in cli(f"explain {FIVE} --antecedent Diapers --consequent Beer").stdout
    )
    assert ("cosine", "true") in rows(cli("measures"), "name", "null_invariant")
    assert ("basketry", "closed") in rows(cli("plugins"), "plugin", "name")


def test_items_take_the_type_of_the_data(cli):
    Path("numbers.dat").write_text("7 8\n7 8\n9\n")
    Path("codes.csv").write_text("id,code\n1,007\n1,7\n2,007\n2,7\n3,8\n")
    assert rows(cli("rules numbers.dat --min-count 2 --consequent 8"), "antecedent") == [("{7}",)]
    piped = cli("rules codes.csv --transaction id --item code --min-count 2 --consequent 007")
    assert rows(cli("show - --antecedent 7", input=piped.stdout), "consequent") == [('{"007"}',)]


def test_bins_and_repeated_flags(cli):
    Path("t.csv").write_text("age,size,pet\n" + "".join(f"{n},{n},cat\n" for n in range(20)))
    result = cli("itemsets t.csv --bins age=4,9 --bins *=false --drop pet --min-count 2")
    assert sorted(rows(result, "count")) == [("10",), ("5",), ("5",)]


def test_plugins_work_by_name_and_appear_in_help(cli, plugin):
    result = cli(f"itemsets {FIVE} --min-count 3 --miner sized --miner-options size=2")
    assert rows(result, "size") == [("2",)] * 4
    result = cli(
        f"rules {FIVE} --min-count 3 --top-k 1 --generator tagged --generator-options size=9 --measures",
        "{name='scaled', by=2}",
    )
    assert rows(result, "tag", "scaled") == [("9", "6.0")]
    assert "sized" in cli("itemsets --help").stdout


@pytest.mark.parametrize("extension", FORMATS)
def test_show_asks_the_same_of_any_format(cli, extension):
    saved = cli(f"discover {SHOP} --negative --no-distinct --output r.{extension}")
    assert (saved.stdout, "saved to" in saved.stderr) == ("", True)
    assert rows(cli(f"show r.{extension} --consequent beer --min lift=2"), "antecedent") == [("{nappies}",)]
    assert rows(cli(f"show r.{extension} --consequent sausages")) == []
    assert rows(cli(f"show r.{extension} --consequent sausages --negated"), "antecedent") == [("{soy milk}",)]
    assert "pass --negated" in cli(f"show r.{extension} --consequent sausages --antecedent", "soy milk").stderr
    assert rows(cli(f"show r.{extension} --rank-by conviction --top-k 1"), "antecedent", "conviction") == [
        ("{caviar}", "inf")
    ]


def test_discovery_takes_its_switches_and_keeps_the_columns_to_adjust_for(cli):
    for flag in ("--negative only", "--negative=only"):
        assert set(rows(cli(f"discover {flag} {SHOP}"), "negated")) == {("true",)}
    assert set(rows(cli(f"discover --negative {SHOP}"), "negated")) == {("true",), ("false",)}
    earlier = rows(cli(f"discover {SHOP} --no-adjust-size --no-distinct --rank-by leverage"), "antecedent")
    assert {("{newspaper}",), ("{sandwich}",)} <= set(earlier)
    assert not {("{newspaper}",), ("{sandwich}",)} & set(rows(cli(f"discover {SHOP} --adjust-for store"), "antecedent"))


def test_top_k_may_be_all_wherever_it_is_taken(cli):
    # By hand: 4 items and 4 pairs are in 3 baskets or more, and each pair gives 2 rules.
    for command in ("itemsets", "rules"):
        piped = cli(f"{command} {FIVE} --min-count 3 --top-k all").stdout
        assert len(rows(cli("show - --top-k all", input=piped), "count")) == 8


def test_show_takes_a_column_in_any_case_and_says_which_measures_it_cannot_add(cli):
    rules = "antecedent,consequent\n{Sex=f},{Pet=cat}\n{Pet=cat},{Sex=f}\n"
    assert rows(cli("show - --consequent pet", input=rules), "consequent") == [("{Pet=cat}",)]
    assert "Add it when mining" in cli("show - --measures improvement", input=rules, code=1).stderr


def test_stored_rules_recommend_and_are_checked_and_reported(cli):
    cli(f"discover {SHOP} -o r.csv")
    Path("new.csv").write_text("receipt,product\nA,caviar\n")
    assert rows(cli("recommend r.csv new.csv --transaction receipt --item product -n 1"), "transaction", "item") == [
        ("A", "vodka")
    ]
    assert ("{sandwich}", "reversed") in rows(cli(f"simpson r.csv {SHOP} --by store"), "antecedent", "verdict")
    cli("report r.csv --title Offers")
    cli(f"report r.csv {SHOP} --by store -o full.html")
    assert "Offers" in Path("report.html").read_text()
    assert "reverses within the groups of store" in Path("full.html").read_text()


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        (f"rules {FIVE} --min-support 5", 1, "--min-support 0.05"),
        ("rules gone.csv --min-count 1", 1, "no file 'gone.csv'"),
        ("rules examples/titanic.csv --min-count 1", 1, "--layout table --frequency people"),
        (f"rules {FIVE} --min-count 1 --min lfit=2", 1, "Did you mean 'lift'"),
        (f"rules {FIVE} --min-count 1 -o r.txt", 1, "'.parquet'"),
        (f"rules {FIVE} --min-count 1 -o five.csv", 1, "is an input"),
        (f"rules {FIVE} --min-count 1 -o gone/r.csv", 1, "no folder"),
        ("show five.csv --consequent Beer", 1, "no such item column"),
        (f"rules {FIVE}", 1, "`basketry discover`"),
        (f"rules {FIVE} --min-count 1 --scan --bins 3", 1, "--bins cannot be used with --scan"),
        ("run five.csv", 1, "basketry init"),
        ("run examples", 1, "Name the config"),
        (f"init {FIVE} -o five.csv", 1, "will not be overwritten"),
        (f"rules {FIVE} --min-count many", 2, "whole number"),
        (f"rules {FIVE} --min-count 1 --min lift", 2, "lift=2"),
        (f"rules {SHOP} --min-count 1 --max-memory 2MB", 3, "--max-memory"),
    ],
)
def test_errors_go_to_standard_error_with_their_code(cli, line, code, message):
    before = Path("five.csv").read_bytes()
    result = cli(line, code=code)
    assert (result.stdout, Path("five.csv").read_bytes()) == ("", before)
    assert message in result.stderr


def test_a_warning_is_one_plain_line(cli):
    result = cli(f"itemsets {FIVE} --min-support 0.9")
    assert result.stdout == "itemset,size,count,total,support\n"
    assert result.stderr.startswith("warning: No itemset was found.")


def test_help_and_version(cli):
    assert cli("--version").stdout == f"basketry {bk.__version__}\n"
    for command in app.registered_commands:
        assert f" {command.name} " in cli(f"{command.name} --help").stdout


def test_completion_offers_the_names_in_the_registry():
    words = {"_BASKETRY_COMPLETE": "complete_bash", "COMP_WORDS": "basketry rules --miner cl", "COMP_CWORD": "3"}
    assert subprocess.run(BASKETRY, env=os.environ | words, capture_output=True, text=True).stdout.split() == ["closed"]


def test_output_is_utf_8_whatever_the_locale(folder):
    command = [*BASKETRY, *f"explain {FIVE} --antecedent Beer --consequent Diapers".split()]
    printed = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True, check=True)
    assert printed.stdout.decode().startswith("{Beer} → {Diapers}")


def on_a_terminal(line, **environment):
    """All that a command shows on a terminal of 80 × 24, without its colours."""
    screen, terminal = os.openpty()
    environment = os.environ | {"COLUMNS": "80", "LINES": "24", "TERM": "xterm"} | environment
    shown = b""
    with subprocess.Popen([*BASKETRY, *line.split()], stdout=terminal, stderr=terminal, env=environment):
        os.close(terminal)
        # Linux ends a terminal's output with an error.
        with suppress(OSError), os.fdopen(screen, "rb", buffering=0) as file:
            while piece := file.read(4096):
                shown += piece
    return re.sub(r"\x1b\[[\d;]*m", "", shown.decode()).splitlines()


def test_a_terminal_gets_a_screenful_and_the_total(folder):
    # On a slow machine, the progress bar would appear.
    lines = on_a_terminal(f"itemsets {SHOP} --top-k 2 --no-progress")
    lines += on_a_terminal(f"itemsets {FIVE} --min-count 1 --no-progress")
    assert [line.split()[0] for line in lines[2:5]] == ["{sandwich}", "{newspaper}", "2"]
    assert lines[-1].startswith("35 itemsets; the first 17 are shown.")


def test_plugins_lists_each_package_and_those_that_failed(folder):
    fine = "import basketry as bk\ndef gap(t): return t.f10\n"
    fine += "@bk.hookimpl\ndef basketry_measures(): return [bk.measure(gap)]"
    for name, source in {"fine": fine, "broken": "import absent_module"}.items():
        Path(f"{name}.py").write_text(source)
        (details := Path(f"{name}-2.5.dist-info")).mkdir()
        (details / "METADATA").write_text(f"Name: {name}\nVersion: 2.5\n")
        (details / "entry_points.txt").write_text(f"[basketry]\n{name} = {name}\n")
    text = " ".join(" ".join(on_a_terminal("plugins", PYTHONPATH=str(folder))).split())
    assert f"basketry {bk.__version__} miners frequent, apriori," in text
    assert "fine 2.5 rule measures gap" in text
    assert "broken 2.5 failed ModuleNotFoundError: No module named 'absent_module'" in text


def test_a_config_may_be_piped_in_and_data_may_be_scanned(cli):
    config = "data = { path = 'five.csv', transaction = 'receipt', item = 'product' }\nitemsets.min_count = 1"
    assert cli("run - --set itemsets.min_count=4", input=config).stdout.startswith("3 itemsets from [itemsets]")
    assert rows(cli(f"rules {FIVE} --scan --min-count 3 --min-confidence 1"), "antecedent") == [("{Beer}",)]


@pytest.fixture
def closed_pipe():
    """The end of a pipe whose reader has gone."""
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize("line", [f"itemsets {SHOP} --min-count 1", "run examples/titanic.toml"])
def test_a_closed_pipe_is_quiet(folder, closed_pipe, line):
    done = subprocess.run([*BASKETRY, *line.split()], stdout=closed_pipe, stderr=subprocess.PIPE)
    assert (done.stderr, done.returncode) == (b"", 0)


def test_a_warning_that_nobody_reads_does_not_stop_the_work(folder, closed_pipe):
    done = subprocess.run([*BASKETRY, *f"itemsets {FIVE} --min-support 0.9 -o r.csv".split()], stderr=closed_pipe)
    assert (done.returncode, bk.load("r.csv").height) == (0, 0)


@pytest.mark.parametrize(
    ("name", "inherited", "code"), [("SIGTERM", "SIG_DFL", 143), ("SIGHUP", "SIG_DFL", 129), ("SIGHUP", "SIG_IGN", 0)]
)
def test_a_signal_leaves_no_half_written_file(folder, name, inherited, code):
    script = f"""
import os, signal
signal.signal(signal.{name}, signal.{inherited})
signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.{name}])
os.fsync = lambda _: signal.raise_signal(signal.{name})
{BASKETRY[-1]}
"""
    Path("out").mkdir()
    done = subprocess.run([sys.executable, "-c", script, *f"itemsets {FIVE} --top-k 1 -o out/r.csv".split()])
    assert (done.returncode, [path.name for path in Path("out").iterdir()]) == (code, [] if code else ["r.csv"])


@pytest.mark.parametrize("width", [40, 60, 80, 200])
def test_a_table_fits_the_terminal_and_labels_stay_text(width):
    labels = ["[bold]x", "\x1b[2J", ":beer:", "牛乳" * 9, "long label " * 4]
    rules = bk.mine_rules([labels, labels, ["z"]], min_count=1, negative=True, measures=["phi", "cosine", "conviction"])
    console = Console(file=io.StringIO(), width=width, height=40)
    height, _ = print_table(rules, console, None, ["conviction"])
    lines = console.file.getvalue().splitlines()
    assert 5 <= height < rules.height
    assert max(map(cell_len, lines)) <= width
    assert len(lines) <= 40
    assert "…" not in "".join(lines)
    assert "\x1b" not in "".join(lines)
    if width == 200:
        print_table(rules, console, rules.height)
        assert all(
            text in console.file.getvalue() for text in ("[bold]x", r"\x1b[2J", ":beer:", "→ not {z}", "conviction")
        )


def test_a_terminal_leaves_out_a_column_that_is_empty():
    console = Console(file=io.StringIO(), width=200, height=40)
    itemsets = bk.mine_itemsets([["tea"]], min_count=1).with_columns(remark=None, mark=1)
    print_table(itemsets, console, None)
    assert console.file.getvalue().splitlines()[0].split()[-1] == "mark"
    assert "remark" not in console.file.getvalue()


def test_init_fits_line_items_and_its_config_runs(cli):
    Path("configs").mkdir()
    cli("init examples/shop.csv -o configs/shop.toml")
    config = tomllib.loads(Path("configs/shop.toml").read_text())
    assert config["data"] == {
        "path": "../examples/shop.csv",
        "transaction": "receipt",
        "item": "product",
        "attributes": ["store"],
    }
    assert config["simpson"] == {"by": ["store"]}
    assert 0 < bk.run("configs/shop.toml")["rules"].height < 20_000


def test_init_checks_a_table_by_its_columns(cli):
    config = tomllib.loads(cli("init examples/berkeley.csv --layout table --frequency applicants -o -").stdout)
    assert sorted(config["simpson"]["by"]) == ["decision", "department", "gender"]


def test_init_keeps_awkward_names_as_text(cli):
    name = 'a "b"\\\n[output]\x1b'
    pl.DataFrame({"id": [1, 1, 2], name: ["x", "y", "x"]}).write_parquet("odd #1.parquet")
    text = cli("init -o - --transaction id --item", name, "odd #1.parquet").stdout
    assert tomllib.loads(text)["data"] == {"path": "odd #1.parquet", "transaction": "id", "item": name}
    assert "\x1b" not in text


def test_ctrl_c_during_the_imports_is_quiet(tmp_path):
    (tmp_path / "polars.py").write_text("raise KeyboardInterrupt")
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run([*BASKETRY, "measures"], env=environment, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout + done.stderr) == (130, "")


def test_score_keeps_the_attributes_that_stored_rules_were_adjusted_for(cli, folder):
    lines = {"id": range(40), "item": ["tea", "jam"] * 20, "store": ["north"] * 20 + ["south"] * 20}
    pl.DataFrame(lines).with_columns(pl.col("id") // 2).write_csv("new.csv")
    rule = {"antecedent": [["tea"]], "consequent": [["jam"]], "expected_count": [1.0], "adjust_for": [["store"]]}
    bk.save(pl.DataFrame(rule), "rules.parquet")
    cli("score rules.parquet new.csv --transaction id --item item -o scored.parquet")
    assert bk.load("scored.parquet")["count", "expected_count", "adjust_for"].rows() == [(20, 20.0, ["store"])]

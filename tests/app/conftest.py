import shutil
from dataclasses import dataclass
from pathlib import Path

import basketry as bk
import polars as pl
import pytest
from basketry.app.cli import app
from typer.testing import CliRunner

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def plain_screen(monkeypatch):
    """No colours and one size, whatever terminal or CI service runs the tests."""
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE", "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)
    for name, value in {"COLUMNS": "120", "LINES": "40", "TERM": "xterm"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("typer.rich_utils.FORCE_TERMINAL", False)
    monkeypatch.setattr("typer.rich_utils.MAX_WIDTH", None)


@pytest.fixture
def folder(tmp_path, monkeypatch, five_baskets):
    """The working folder, with a copy of the examples and the five baskets as line items in five.csv."""
    shutil.copytree(EXAMPLES, tmp_path / "examples", ignore=shutil.ignore_patterns("output", "__pycache__"))
    lines = [f"{id},{item},{'ab'[id % 2]}\n" for id, basket in enumerate(five_baskets) for item in basket]
    (tmp_path / "five.csv").write_text("receipt,product,store\n" + "".join(lines))
    monkeypatch.chdir(tmp_path)
    # Drawing takes most of a small run's time, and has tests of its own.
    monkeypatch.setattr("basketry.views.report.figures.has_plot", lambda: False)
    return tmp_path


@pytest.fixture
def cli(folder):
    """Run a command line, and check its exit code."""

    def invoke(line, *more, code=0, input=None):
        result = CliRunner().invoke(app, [*line.split(), *more], input=input, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return invoke


@dataclass(frozen=True)
class Options:
    size: int = 1


@bk.miner(options=Options)
def sized(source, query, control):
    """The frequent itemsets of one size."""
    return bk.engine.apriori(source, query, control).filter(pl.col("itemset").list.len() == query.options.size)


@bk.rule_generator(options=Options)
def tagged(source, query, control, mine):
    """The usual rules, with a column of their own."""
    return bk.engine.split_itemsets(source, mine(query.itemsets()), query, control).with_columns(tag=query.options.size)


@bk.measure
def scaled(t, by=1):
    """The count, times a number."""
    return t.f11 * by


class Plugin:
    @bk.hookimpl
    def basketry_miners(self):
        return [sized]

    @bk.hookimpl
    def basketry_rule_generators(self):
        return [tagged]

    @bk.hookimpl
    def basketry_measures(self):
        return [scaled]


@pytest.fixture
def plugin():
    """A third party's miner, generator and measure, each with an option."""
    bk.register_plugin(Plugin(), "third-party")
    yield
    bk.unregister_plugin("third-party")

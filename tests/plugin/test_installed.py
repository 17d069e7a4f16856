"""Plugins found by entry point, in a fresh interpreter, among packages laid out as an installer leaves them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import basketry as bk
import pytest

MEASURE = """
import basketry as bk

@bk.hookimpl
def basketry_measures():
    return [bk.measure(name={name!r})(lambda t: t.f11 + {value})]
"""
MALFORMED = """
import basketry as bk

@bk.hookimpl
def basketry_miners():
    return [bk.miner(name="odd")(lambda *_: [])]
"""
PACKAGES = {
    "a_import": "import a_package_that_is_missing",
    "a_syntax": "def (",
    "a_exit": "raise SystemExit('no licence')",
    "a_unmarked": "def basketry_measures(): return []",
    "a_silent": "import basketry as bk\n@bk.hookimpl\ndef basketry_miners(): pass",
    "a_bare": "import basketry as bk\n@bk.hookimpl\ndef basketry_measures(): return [len]",
    "a_usurper": MEASURE.format(name="lift", value=100),
    "good": MEASURE.format(name="plus_one", value=1),
    "malformed": MALFORMED,
    "twin_one": MEASURE.format(name="twin", value=1),
    "twin_two": MEASURE.format(name="twin", value=2),
}
PROBE = """
import json, sys, warnings
import basketry as bk

def attempt(call):
    try:
        return call()
    except bk.BasketryError as error:
        return f"{type(error).__name__}: {error}"

def value(name):
    return attempt(lambda: bk.score_tables([(1, 1, 1, 1)], name)[name].item())

with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    seen = {"lift": value("lift"), "imported early": "good" in sys.modules}
    seen |= {name: value(name) for name in ["plus_one", "twin", "absent"]}
    seen["odd"] = attempt(lambda: bk.mine_itemsets([["a"]], min_count=1, miner="odd"))
    seen["lift later"] = value("lift")
    seen["plugins"] = {row[0]: row[1:] for row in bk.list_plugins().rows()}
print(json.dumps(seen | {"warnings": [str(one.message) for one in caught]}))
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    for name, source in PACKAGES.items():
        (folder / f"{name}.py").write_text(source)
        (record := folder / f"{name}-1.2.dist-info").mkdir()
        (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.2\n")
        (record / "entry_points.txt").write_text(f"[basketry]\n{name} = {name}\n")
    return folder


def probe(site, autoload):
    paths = os.pathsep.join([str(site), str(Path(bk.__file__).parents[1])])
    environment = os.environ | {"PYTHONPATH": paths, "BASKETRY_AUTOLOAD": autoload}
    return json.loads(subprocess.check_output([sys.executable, "-c", PROBE], env=environment))


@pytest.fixture(scope="module")
def seen(site):
    return probe(site, "1")


def test_a_plugin_is_imported_when_a_name_needs_it(seen):
    assert (seen["imported early"], seen["plus_one"]) == (False, 2)
    assert seen["plugins"]["good"][:3] == ["1.2", "rule measure", "plus_one"]


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("a_import", "ModuleNotFoundError"),
        ("a_syntax", "SyntaxError"),
        ("a_exit", "no licence"),
        ("a_unmarked", "PluginError: The plugin 'a_unmarked' has no function that is marked"),
        ("a_silent", "PluginError: basketry_miners of the plugin 'a_silent' must return a list"),
        ("a_bare", "must return a list of Measure objects"),
        ("a_usurper", "PluginError: The plugin 'a_usurper' provides the rule measure 'lift'"),
    ],
)
def test_a_broken_plugin_is_reported_once_and_skipped(seen, name, reason):
    version, kind, _, description = seen["plugins"][name]
    assert (version, kind) == ("1.2", "failed")
    assert reason in description
    assert seen["warnings"].count(f"The plugin {name!r} was skipped. {description}") == 1
    assert f"{name!r} was skipped" in seen["absent"]


def test_a_built_in_keeps_its_name(seen):
    assert seen["lift"] == seen["lift later"] == 1


def test_a_name_that_two_plugins_provide_is_refused(seen):
    assert seen["twin"].startswith(
        "PluginError: The plugin 'twin_two' provides the rule measure 'twin', but 'twin_one'"
    )


def test_a_malformed_result_names_the_plugin(seen):
    assert seen["odd"].startswith("PluginError: The miner 'odd' (from malformed) returned a list")


def test_autoloading_can_be_switched_off(site):
    seen = probe(site, "0")
    assert (list(seen["plugins"]), seen["warnings"]) == (["basketry"], [])
    assert "BASKETRY_AUTOLOAD" in seen["plus_one"]

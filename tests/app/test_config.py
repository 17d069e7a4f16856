import inspect
import json
import shutil
import tomllib
from pathlib import Path

import basketry as bk
import jsonschema
import polars as pl
import pytest
from basketry.app.config import load_config
from basketry.app.schema import json_schema

DATA = '[data]\npath = "five.csv"\ntransaction = "receipt"\nitem = "product"\n'


def run(text, *overrides):
    Path("a.toml").write_text(DATA + text, encoding="utf-8")
    return bk.run("a.toml", overrides)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[rules]\nmin_suport = 0.5", r"\[rules\] has no key 'min_suport'. Did you mean 'min_support'"),
        ("[rule]", r"no section \[rule\]. Did you mean 'rules'"),
        ("min_support = 0.5\n[rules]", r"belongs in \[itemsets\] or \[rules\]"),
        ("[rules]\nmin_count = 1\nmin_lift = 2", r"min = \{ lift = 2 \}"),
        ("[rules]\nmin_support = '0.5'", "must be a number; got '0.5'. Leave out the quotes"),
        ("[rules]\nmin_count = true", "must be a whole number"),
        ("[rules]\nmin_support = 5", "0.05"),
        ("[rules]", "min_support"),
        ("[rules]\nmin_count = 1\nmeasures = ['kulczinski']", "Did you mean 'kulczynski'"),
        ("[rules]\nmin_count = 1\nmin = { lfit = 2 }", "Did you mean 'lift'"),
        ("[rules]\nmin_count = 1\nmin = { confidence = 80 }", "give 0.8"),
        ("[rules]\nmin_count = 1\nrank_by = 'confidence_interval'", "Did you mean 'confidence_interval_"),
        ("[discover]\nmax = { adjusted_pvalue = 0.01 }", "Did you mean 'adjusted_p_value'"),
        ("[itemsets]\nmin_count = 1\nminer = 'close'", "Did you mean 'closed'"),
        ("[itemsets]\nmin_count = 1\nminer = 'sized'\nminer_options = { sise = 2 }", "Did you mean 'size'"),
        ("[itemsets]\nmin_count = 1\n[simpson]", r"needs a section \[rules\] or \[discover\]"),
        ("[discover]\n[simpson]\nalpha = 5", "alpha is a fraction"),
        ("[discover]\n[output]\nformats = ['xls']", "Did you mean 'xlsx'"),
        ("[discover]\n[limits]\nmax_memory = 'lots'", r"\[limits\] max_memory"),
        ("scan = true\n[discover_sequences]", "needs the data in memory"),
        ("[[rules]]", "must be one section"),
        ("", "nothing to do"),
        ('[output]\ndirectory = "C:\\Users"', "line 6.*single quotes"),
        ("[rules]\nminer = “closed”", "straight quotes"),
        ("[rules]\nminer = closed", "string in quotes"),
        ("[rules]\nexclude = [Beer, Eggs]", "string in quotes"),
        *((f"[rules]\nmin_support = {slip}", "number as in 0.05") for slip in (".1", "0,1", "10%")),
        ("[rules]\nmin_count: 1", "key = value"),
        ("[rules]\nmin_count =\xa01", "ordinary spaces"),
        ("; a note", "comment with #"),
        ("[discover]\n[output]\nformat = 'csv'", "Did you mean 'formats'"),
        ('[discover]\n[output]\ndirectory = "out\\new"', r"\[output\].*single quotes"),
        ("[discover]\n[output]\ndirectory = 'C:\\out'", "Windows drive"),
        ("[rules]\nnegative = True", "lower case"),
        ("[rules]\nmin_count = 1\nmin = { lift = nan }", "must be a number"),
        ("[itemsets]\ntop_k = 5\nrank_by = 'lift'", "give min_support or min_count"),
    ],
)
def test_mistakes_are_named_before_the_data_is_read(folder, plugin, text, message):
    (folder / "five.csv").unlink()
    with pytest.raises(bk.ConfigError, match=message):
        run(text)
    assert not (folder / "a-output").exists()


def test_all_mistakes_are_listed_at_once(folder):
    with pytest.raises(bk.ConfigError, match=r"(?s)'itme'.*'alhpa'"):
        run("itme = 1\n[discover]\nalhpa = 0.1")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[discover]\nconsequent = 'Bear'", r"\[discover\].*Did you mean 'Beer'"),
        ("[simpson]\nby = 'stor'", "Did you mean 'store'"),
        ("[discover]\nknown = 'gone.csv'", r"\[discover\].*no file"),
    ],
)
def test_unknown_items_and_columns_are_named_before_any_mining(folder, monkeypatch, text, message):
    monkeypatch.setattr("basketry.app.tasks.Task.run", pytest.fail)
    with pytest.raises(bk.ConfigError, match=message):
        run("[rules]\nmin_count = 1\n" + text)


def test_a_config_runs_no_code(folder):
    with pytest.raises(bk.ConfigError):
        run("where = \"__import__('pathlib').Path('ran').touch()\"\n[discover]")
    with pytest.raises(bk.ConfigError, match="no rule measure"):
        run("[discover]\nmeasures = ['os:getcwd']")
    assert not (folder / "ran").exists()
    with pytest.raises(bk.ConfigError, match="subquery"):
        run("where = \"product IN (SELECT product FROM read_csv('five.csv'))\"\n[discover]")


def test_filters_ranking_and_top_k(folder):
    # By hand: of the rules in 3 baskets, only Beer ↔ Diapers has lift above 1. Its cosine is 3/√12.
    rules = run("[rules]\nmin_count = 3\nmin = { cosine = 0.8 }\nmax = { confidence = 0.9 }")["rules"]
    assert rules["antecedent", "consequent", "cosine"].rows() == [(["Diapers"], ["Beer"], pytest.approx(3 / 12**0.5))]
    best = run("[itemsets]\nmin_count = 3\nmin_size = 2\nrank_by = 'lift'\ntop_k = 1", "itemsets.exclude=Eggs")
    assert best["itemsets"]["itemset", "lift"].rows() == [(["Beer", "Diapers"], pytest.approx(1.25))]
    assert run("[rules]\nmin_count = 3\nrank_by = 'fisher_p'\ntop_k = 1")["rules"]["fisher_p"][0] == pytest.approx(0.4)


@pytest.mark.parametrize("holdout", [None, 0.5])
def test_discovered_rules_are_filtered_before_top_k(folder, holdout):
    data = {"path": "examples/shop.csv", "transaction": "receipt", "item": "product"}
    done = bk.run({"data": data, "discover": {"top_k": 1, "min": {"lift": 20}, "holdout": holdout}})
    # By leverage, caviar is the last of the planted rules.
    assert done["discover"].select(pl.concat_list("antecedent", "consequent").list.sort()).rows() == [
        (["caviar", "vodka"],)
    ]


def test_discovery_on_disk_is_reported(folder):
    run = bk.run("examples/shop.toml", {"itemsets": None, "rules": None, "data.scan": True})
    assert run["discover"]["antecedent", "consequent"].row(0) == (["caviar"], ["vodka"])
    assert "caviar" in (folder / "examples/output/shop/report.html").read_text(encoding="utf-8")


def test_data_may_stay_on_disk(folder):
    (folder / "spool").mkdir()
    settings = {"discover": None, "data.scan": True, "data.temp_dir": "../spool", "output.formats": "csv"}
    scanned, read = bk.run("examples/shop.toml", settings), bk.run("examples/shop.toml", {"discover": None})
    assert isinstance(scanned.transactions, bk.Partitioned)
    assert all(scanned[name].equals(read[name]) for name in ("itemsets", "rules", "simpson"))
    for change, message in [
        ({"data.scan": False}, "temp_dir cannot be used without scan"),
        ({"data.bins": 3}, "bins cannot be used with scan"),
    ]:
        with pytest.raises(bk.ConfigError, match=message):
            bk.run("examples/shop.toml", settings | change)


def test_plugins_work_by_name_with_their_options(folder, plugin):
    done = run("""
        [itemsets]
        min_count = 3
        miner = "sized"
        miner_options = { size = 2 }
        [rules]
        min_count = 3
        min_confidence = 1
        generator = "tagged"
        generator_options.size = 7
        measures = [{ name = "scaled", by = 10 }]
        min = { scaled = 30, tag = 7 }
    """)
    assert done["itemsets"]["size"].to_list() == [2] * 4
    assert done["rules"]["antecedent", "tag", "scaled"].rows() == [(["Beer"], 7, 30)]
    assert done.manifest["plugins"]["third-party"] is None
    assert "sized" in json_schema()["$defs"]["itemsets"]["properties"]["miner"]["examples"]


def test_overrides_take_the_type_of_their_key(folder):
    Path("a.toml").write_text(DATA + "[rules]\nmin_support = 0.5")
    texts = ["rules.min_support=", "rules.min_count=2", "data.item=2024", "rules.min.lift=1.5", "discover.top_k=all"]
    texts += ["rules.measures=phi,cosine", "rules.consequent=007", "data.where=a = 'b'", "output.formats=csv,xlsx"]
    config = load_config("a.toml", texts).sections
    assert config["rules"] == {"min_count": 2, "min": {"lift": 1.5}, "measures": ["phi", "cosine"], "consequent": "007"}
    assert (config["data"]["item"], config["data"]["where"]) == ("2024", "a = 'b'")
    assert (config["discover"], config["output"]) == ({"top_k": "all"}, {"formats": ["csv", "xlsx"]})
    assert load_config("a.toml", {"rules.min_support": 0.1}).sections["rules"] == {"min_support": 0.1}
    for override, message in [
        ("rules.min_suport=1", "min_support"),
        ("rules", "section.key=value"),
        ("rules.min_suport=", "min_support"),
    ]:
        with pytest.raises(bk.ConfigError, match=message):
            load_config("a.toml", [override])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows(folder, encoding):
    Path("a.toml").write_text(DATA + "[discover]\n[output]\ntitle = 'Café'", encoding=encoding, newline="\r\n")
    assert load_config("a.toml").sections["output"] == {"title": "Café"}


def test_backslashes_separate_folders(folder):
    done = run("[itemsets]\ntop_k = 1\n[output]\ndirectory = '.\\runs\\june'", "data.path=examples\\shop.csv")
    assert (done.directory, done.manifest["inputs"][0]["path"]) == (Path("runs", "june"), "examples/shop.csv")


def test_removing_a_key_adds_no_section(folder):
    assert list(run("[itemsets]\ntop_k = 1", "discover.holdout=").tables) == ["itemsets"]


def test_every_argument_is_a_key():
    sections = json_schema()["$defs"]
    functions = {"data": bk.read, "itemsets": bk.mine_itemsets, "rules": bk.mine_rules, "discover": bk.discover_rules}
    for name, function in (functions | {"simpson": bk.simpson}).items():
        keys = sections[name]["properties"]
        assert set(inspect.signature(function).parameters) - {"tx", "rules", "limits"} <= set(keys)
        assert all(key["description"] for key in keys.values())


def test_the_printed_schema_accepts_the_examples_and_no_unknown_key(cli):
    validator = jsonschema.Draft202012Validator(json.loads(cli("schema").stdout))
    configs = [tomllib.loads(path.read_text()) for path in Path("examples").glob("*.toml")]
    assert len(configs) >= 3
    assert all(map(validator.is_valid, configs))
    assert not validator.is_valid(configs[0] | {"rules": {"min_suport": 0.1}})


def test_a_config_of_version_1_still_runs_over_a_run_of_version_1(folder):
    shutil.copytree(Path(__file__).parent / "run_v1", "old")
    done = bk.run("old/analysis.toml", {"output.formats": ["jsonl"]})
    assert done["rules"]["antecedent", "consequent", "count"].rows() == [(["Beer"], ["Diapers"], 3)]
    assert not list(done.directory.glob("*.csv"))


def test_a_newer_config_is_refused(folder):
    with pytest.raises(bk.ConfigError, match=r"version 2.*Upgrade"):
        bk.run({"version": 2, "novelty": {}})

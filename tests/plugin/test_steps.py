"""A third party's steps and writer, installed, from Python, a shell and a config."""

import io
import os
import subprocess
import sys
from pathlib import Path

import basketry as bk
import polars as pl
import pytest
from basketry.testing import check_reader, check_step, check_writer

PLUGIN = '''
from pathlib import Path

import basketry as bk
import polars as pl


@bk.step(report=lambda table: bk.Section("Sizes <b>", "How full the baskets are.", table))
def basket_sizes(tx: bk.Transactions, *, at_least: int = 1) -> pl.DataFrame:
    """The number of baskets of each size.

    Args:
        at_least: The smallest size to list.
    """
    rows = pl.concat(tx.batches(bk.Control()))
    sizes = rows.group_by(size=pl.col("items").list.len()).agg(baskets=pl.col("frequency").sum())
    return sizes.filter(pl.col("size") >= at_least).sort("size")


@bk.step(takes="patterns")
def shortest(patterns: pl.DataFrame, *, keep: int = 10) -> pl.DataFrame:
    """The patterns with the fewest items."""
    return patterns.sort(pl.sum_horizontal(pl.selectors.list().list.len()), maintain_order=True).head(keep)


@bk.writer(extensions=[".md"])
def markdown(frame: pl.DataFrame, path: Path) -> None:
    """A table in Markdown."""
    rows = [frame.columns, ["---"] * frame.width, *frame.rows()]
    path.write_text("".join(f"| {' | '.join(map(str, row))} |\\n" for row in rows), encoding="utf-8")


@bk.hookimpl
def basketry_steps():
    return [basket_sizes, shortest]


@bk.hookimpl
def basketry_writers():
    return [markdown]
'''
SIZES = "| size | baskets |\n| --- | --- |\n| 2 | 1 |\n| 4 | 4 |\n"


@pytest.fixture
def installed(tmp_path, monkeypatch, five_baskets):
    """Runs Python in a folder where the plugin is installed, beside baskets.csv."""
    monkeypatch.chdir(tmp_path)
    Path("baskets.csv").write_text("".join(f"{','.join(basket)}\n" for basket in five_baskets))
    (record := Path("site/sizes-1.dist-info")).mkdir(parents=True)
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: sizes\nVersion: 1\n")
    (record / "entry_points.txt").write_text("[basketry]\nsizes = sizes\n")
    Path("site/sizes.py").write_text(PLUGIN)

    def run(*arguments, code=0):
        program = sys.executable if arguments[0] == "-c" else Path(sys.executable).with_name("basketry")
        paths = os.pathsep.join([str(tmp_path / "site"), str(Path(bk.__file__).parents[1])])
        environment = os.environ | {"PYTHONPATH": paths, "COLUMNS": "200", "NO_COLOR": "1"}
        done = subprocess.run([program, *arguments], env=environment, capture_output=True, text=True, check=False)
        assert done.returncode == code, done.stderr
        return done.stderr if code else done.stdout

    return run


@pytest.fixture
def sizes():
    """The names of the plugin, registered in this process."""
    plugin = type(sys)("sizes")
    exec(PLUGIN, vars(plugin))
    name = bk.register_plugin(plugin)
    yield plugin
    bk.unregister_plugin(name)


def test_from_python(installed):
    installed("-c", "import basketry as bk; bk.save(bk.get_step('basket_sizes')(bk.read('baskets.csv')), 'sizes.md')")
    assert Path("sizes.md").read_text() == SIZES


def test_a_step_is_a_command(installed):
    assert installed("basket-sizes", "baskets.csv", "--at-least", "3") == "size,baskets\n4,4\n"
    assert "The smallest size to list." in installed("basket-sizes", "--help")
    assert "must be a whole number" in installed("basket-sizes", "baskets.csv", "--at-least", "few", code=2)


def test_steps_chain_in_a_shell(installed):
    then = ["--then", "prune_redundant", "--then", "{name='shortest', keep=2}"]
    rules = pl.read_csv(io.StringIO(installed("rules", "baskets.csv", "--min-count", "2", *then)))
    assert rules["antecedent", "consequent"].rows() == [("{Beer}", "{Diapers}"), ("{Cola}", "{Diapers}")]


def test_a_config_whose_only_section_is_a_plugins(installed):
    Path("a.toml").write_text('data.path = "baskets.csv"\noutput.formats = ["markdown"]\n[basket_sizes]')
    installed("run", "a.toml")
    assert Path("a-output/basket_sizes.md").read_text() == SIZES
    page = Path("a-output/report.html").read_text(encoding="utf-8")
    assert "Sizes &lt;b&gt;" in page
    assert "How full the baskets are." in page


def config(tmp_path, baskets, **sections):
    (path := tmp_path / "baskets.csv").write_text("".join(f"{','.join(basket)}\n" for basket in baskets))
    return {"data": {"path": str(path)}, "output": {"directory": str(tmp_path / "out")}, **sections}


@pytest.mark.usefixtures("sizes")
def test_steps_chain_in_a_config(tmp_path, five_baskets):
    itemsets = {"min_count": 3, "min_size": 2, "then": [{"name": "shortest", "keep": 1}]}
    done = bk.run(config(tmp_path, five_baskets, itemsets=itemsets))
    assert done["itemsets"]["itemset"].to_list() == [["Beer", "Diapers"]]
    assert bk.run(done.manifest["settings"])["itemsets"].equals(done["itemsets"])


@pytest.mark.usefixtures("sizes")
@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"basket_sizes": {"at_lest": 2}}, "Did you mean 'at_least'"),
        ({"basket_sizes": {"at_least": "2"}}, "Leave out the quotes"),
        ({"discover": {"then": ["shortst"]}}, "Did you mean 'shortest'"),
        ({"discover": {"then": [{"name": "shortest", "kep": 1}]}}, "Did you mean 'keep'"),
        ({"discover": {"then": ["basket_sizes"]}}, "works on the data"),
        ({"shortest": {}}, "takes patterns, so it needs a section"),
        ({"rules": {}}, r"\[forecast\] shows what each threshold would yield, and \[discover\] finds"),
        ({"rules": {"min_support": 5}}, "pass min_support = 0.05"),
    ],
)
def test_mistakes_are_told_in_the_words_of_a_config(tmp_path, five_baskets, sections, message):
    with pytest.raises(bk.ConfigError, match=message):
        bk.run(config(tmp_path, five_baskets, **sections))


def test_an_error_carries_its_hints(five_baskets):
    with pytest.raises(bk.InputError) as caught:
        bk.mine_itemsets(five_baskets, min_count=0.5)
    assert [str(hint) for hint in caught.value.hints] == ["min_count", "min_support=0.5"]


def test_the_signature_gives_the_reference_entry(sizes):
    assert sizes.basket_sizes.reference == (
        "### basket_sizes\n\n`basket_sizes(tx, *, at_least=1)`\n\nThe number of baskets of each size.\n\n"
        "- `at_least`: The smallest size to list."
    )


def test_a_format_that_is_only_written(sizes, tmp_path, five_baskets):
    bk.save(sizes.basket_sizes(five_baskets), path := tmp_path / "sizes.md")
    with pytest.raises(bk.InputError, match="can only be written"):
        bk.load(path)


def test_a_wrapper_sees_what_every_plugin_provides(five_baskets):
    class Policy:
        @bk.hookimpl(wrapper=True)
        def basketry_miners(self):
            lists = yield
            return [[miner for miner in provided if miner.name != "maximal"] for provided in lists]

    name = bk.register_plugin(Policy(), "policy")
    try:
        with pytest.raises(bk.InputError, match="no miner 'maximal'"):
            bk.mine_itemsets(five_baskets, min_count=3, miner="maximal")
    finally:
        bk.unregister_plugin(name)
    assert bk.mine_itemsets(five_baskets, min_count=3, miner="maximal").height == 4


def test_a_miner_keeps_its_own_columns(five_baskets):
    @bk.miner
    def tenfold(source, query, control):
        return bk.engine.apriori(source, query, control).with_columns(tenfold=pl.col("count") * 10).reverse()

    found = bk.mine_itemsets(five_baskets, min_count=3, miner=tenfold)
    assert found["tenfold"].to_list() == [40, 40, 40, 30, 30, 30, 30, 30]


def test_the_kit_passes_what_is_sound(sizes):
    check_step(sizes.basket_sizes, arguments={"at_least": 2})
    check_step("shortest", arguments={"keep": 3})
    check_writer(sizes.markdown)


@pytest.mark.parametrize("name", ["parquet", "csv", "jsonl", "xlsx", "sqlite"])
def test_the_built_in_writers_pass(name):
    check_writer(name)


@pytest.mark.parametrize("name", ["prune_redundant", "families"])
def test_the_built_in_steps_pass(name):
    check_step(name)


def test_a_built_in_reader_passes():
    check_reader(
        "csv", lambda baskets: "".join(f"{','.join(one)}\n" for one in baskets), layout="baskets", header=False
    )


@pytest.mark.parametrize(
    ("step", "problem"),
    [
        (bk.step(name="odd")(lambda tx: [tx.total]), "returned a list"),
        (bk.step(name="odd")(lambda tx: 1 / 0), "ZeroDivisionError"),
        (bk.step(name="odd", gives="rules")(lambda tx: tx.items), "says that it gives rules"),
        (bk.step(name="odd", takes="rules")(lambda rules: rules[[0]]), "given: 0 rules"),
        (bk.step(name="odd", takes="rules")(lambda rules: rules.drop_in_place("lift").to_frame()), "odd"),
        (bk.step(name="odd", report=str)(lambda tx: tx.items), "odd"),
    ],
)
def test_the_kit_finds_a_broken_step(step, problem):
    with pytest.raises(bk.PluginError, match=problem):
        check_step(step)


@pytest.mark.parametrize(
    ("write", "load", "problem"),
    [
        (lambda frame, path: None, None, "wrote nothing"),
        (lambda frame, path: path.write_bytes(os.urandom(8)), None, "different bytes"),
        (lambda frame, path: path.with_suffix(".tmp").touch(), None, "beside the file"),
        (lambda frame, path: frame.write_parquet(path), lambda path: pl.read_parquet(path).head(1), "gave back"),
    ],
)
def test_the_kit_finds_a_broken_writer(write, load, problem):
    with pytest.raises(bk.PluginError, match=problem):
        check_writer(bk.Writer(function=write, name="odd", extensions=[".odd"], load=load))


def test_the_kit_finds_a_broken_reader():
    @bk.reader
    def words(file):
        return bk.Contents(pl.Series(file.text().splitlines()).str.split(" ").to_frame("items"), layout="baskets")

    with pytest.raises(bk.PluginError, match="'rye'"):
        check_reader(words, lambda baskets: "".join(f"{' '.join(one)}\n" for one in baskets))


def test_a_chained_step_is_advised_in_its_own_table(tmp_path, five_baskets):
    rules = {"min_count": 3, "then": [{"name": "score", "measures": ["phi"]}, {"name": "simpson", "alpha": 5}]}
    with pytest.raises(bk.ConfigError, match=r'pass { name = "simpson", alpha = 0.05 }'):
        bk.run(config(tmp_path, five_baskets, rules=rules))


@pytest.mark.usefixtures("sizes")
def test_a_step_for_patterns_refuses_another_table(tmp_path, five_baskets):
    with pytest.raises(bk.ConfigError, match="takes patterns, and this is a table of 'size', 'baskets'"):
        bk.run(config(tmp_path, five_baskets, basket_sizes={}, shortest={}))


def test_any_step_takes_a_list_of_baskets(five_baskets):
    counted = bk.step(name="counted", takes="patterns")(lambda patterns, tx: patterns.select(total=tx.total))
    assert counted(pl.DataFrame({"itemset": [["Beer"]]}), five_baskets).item() == 5


def test_the_kit_asks_for_a_required_argument():
    with pytest.raises(bk.InputError, match="needs antecedent"):
        check_step("explain")

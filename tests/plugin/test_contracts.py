"""Plugins written with public names alone."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations

import basketry as bk
import polars as pl
import pytest
from brute import Case, baskets, rule_rows, spelt
from polars.testing import assert_frame_equal


@dataclass(frozen=True)
class Depth:
    depth: int = 2


@bk.miner(needs=bk.RowSource, options=Depth)
def shallow(source, query, control):
    """Every itemset up to a depth, in no order and with no constraint applied."""
    counts = Counter()
    for batch in source.batches(control):
        for items, frequency in batch.rows():
            for size in range(1, query.options.depth + 1):
                counts.update(dict.fromkeys(combinations(reversed(items), size), frequency))
    return pl.DataFrame({"itemset": [list(items) for items in counts], "count": list(counts.values())})


@dataclass(frozen=True)
class Flip:
    flip: bool


@bk.rule_generator(options=Flip)
def pairs(source, query, control, mine):
    """One rule from each pair."""
    found = mine(bk.ItemsetQuery(query.min_count, min_size=2, max_size=2))
    left, right = (found["itemset"].list.slice(at, 1) for at in ((1, 0) if query.options.flip else (0, 1)))
    counts = {
        "count": found["count"],
        "antecedent_count": source.count_ids(left, control),
        "consequent_count": source.count_ids(right, control),
    }
    return pl.DataFrame({"antecedent": left, "consequent": right, **counts}).with_columns(origin=pl.lit("pair"))


@bk.measure
def excess(t: bk.Contingency) -> pl.Expr:
    """Transactions with both sides, beyond what chance would give."""
    return t.f11 - t.x * t.y / t.n


class Plugin:
    @bk.hookimpl
    def basketry_miners(self):
        return [shallow]

    @bk.hookimpl
    def basketry_rule_generators(self):
        return [pairs]

    @bk.hookimpl
    def basketry_measures(self):
        return [excess]


@pytest.fixture
def _registered():
    name = bk.register_plugin(Plugin(), "example")
    yield
    bk.unregister_plugin(name)


@pytest.fixture
def case():
    return Case.random(4, 65)


@pytest.fixture
def tx(case):
    return bk.Transactions.from_baskets(case.rows, frequency=case.frequency)


@pytest.mark.usefixtures("_registered")
def test_the_host_applies_what_a_miner_does_not(case, tx):
    query = {"min_count": 9, "min_size": 2, "contains": case.items[0], "exclude": case.items[1], "top_k": 12}
    found = bk.mine_itemsets(tx, miner="shallow", miner_options={"depth": 3}, **query)
    assert_frame_equal(found, bk.mine_itemsets(tx, max_size=3, **query))


@pytest.mark.usefixtures("_registered")
def test_a_generator_over_a_miner_with_a_measure_all_by_name(case, tx):
    options = {"miner": "shallow", "generator": "pairs", "generator_options": {"flip": True}, "measures": ["excess"]}
    rules = bk.mine_rules(tx, min_count=9, min_confidence=0.4, consequent=case.items[:3], **options)
    expected = [
        rule
        for rule in case.rules("frequent", 9, 0.4)
        if len(rule[0] + rule[1]) == 2 and rule[0] > rule[1] and rule[1][0] in case.items[:3]
    ]
    assert rule_rows(rules) == expected != []
    assert rules["excess"].to_list() == pytest.approx([a - x * y / case.total for *_, a, x, y in expected])
    assert rules.columns[-3:] == ["lift", "origin", "excess"]
    listed = bk.list_plugins().filter(plugin="example")
    assert listed["kind", "name"].rows() == [
        ("miner", "shallow"),
        ("rule generator", "pairs"),
        ("rule measure", "excess"),
    ]


def test_objects_need_no_registration(five_baskets):
    rules = bk.mine_rules(five_baskets, min_count=3, miner=shallow, min_confidence=1)
    assert bk.score(rules, [excess])["antecedent", "consequent", "excess"].rows() == [
        (["Beer"], ["Diapers"], pytest.approx(0.6))
    ]
    with pytest.raises(bk.InputError, match="no miner 'shallow'"):
        bk.mine_itemsets(five_baskets, min_count=3, miner="shallow")


@pytest.mark.parametrize(
    ("options", "message"), [({"dept": 1}, "Did you mean 'depth'"), ({"depth": "deep"}, "depth: .*integer")]
)
def test_options_are_validated(options, message):
    with pytest.raises(bk.InputError, match=message):
        bk.mine_itemsets([["a"]], min_count=1, miner=shallow, miner_options=options)


@pytest.mark.parametrize(
    ("result", "problem"),
    [
        ([[0]], "not a Polars DataFrame"),
        (pl.DataFrame({"itemset": [[0]]}), "no column 'count'"),
        (pl.DataFrame({"itemset": [["a"]], "count": [1]}), "not labels"),
        (pl.DataFrame({"itemset": [[0]], "count": [0.5]}), "must be Int64"),
        (pl.DataFrame({"itemset": [[0], None], "count": [1, 1]}), "nulls"),
        (pl.DataFrame({"itemset": [[0], []], "count": [1, 1]}), "an empty list"),
        (pl.DataFrame({"itemset": [[2]], "count": [1]}), "an id that no item has"),
        (pl.DataFrame({"itemset": [[-1]], "count": [1]}), "an id that no item has"),
        (pl.DataFrame({"itemset": [[1, 1]], "count": [1]}), "an item twice"),
        (pl.DataFrame({"itemset": [[0, 1], [1, 0]], "count": [1, 1]}), "the same itemset twice"),
        (pl.DataFrame({"itemset": [[0]], "count": [5]}), "a count outside"),
        (KeyError("oops"), "failed with KeyError"),
    ],
)
def test_a_malformed_result_names_the_miner(result, problem):
    @bk.miner
    def broken(source, query, control):
        if isinstance(result, Exception):
            raise result
        return result

    with pytest.raises(bk.PluginError, match=f"miner 'broken'.*{problem}"):
        bk.mine_itemsets([["a", "b"]], min_count=1, miner=broken)


def test_no_plugin_replaces_a_built_in():
    class Usurper:
        @bk.hookimpl
        def basketry_measures(self):
            return [excess, bk.measure(name="lift")(excess.function)]

    with pytest.raises(bk.PluginError, match="'usurper' provides the rule measure 'lift', but 'basketry' has"):
        bk.register_plugin(Usurper(), "usurper")
    assert "usurper" not in bk.list_plugins()["plugin"]


def test_a_misspelt_hook_is_an_error():
    class Misspelt:
        @bk.hookimpl
        def basketry_miner(self):
            return [shallow]

    with pytest.raises(bk.PluginError, match="basketry_miner"):
        bk.register_plugin(Misspelt(), "misspelt")


def test_a_python_miner_obeys_the_limits(tx):
    @bk.miner
    def endless(source, query, control):
        while True:
            control.check()

    with pytest.raises(bk.LimitError, match="timeout"):
        bk.mine_itemsets(tx, min_count=1, miner=endless, timeout=0.05)
    with pytest.raises(bk.LimitError, match="max_memory"):
        bk.mine_itemsets(tx, min_count=1, miner=shallow, max_memory=100)


class OnlyCounts:
    """A source that can do nothing but count, and notes each pass."""

    def __init__(self, case):
        self.case, self.total, self.passes = case, case.total, []
        counts = [case.count([item]) for item in case.items]
        items = {"item": case.items, "count": counts, "support": [count / case.total for count in counts]}
        self.items = pl.DataFrame(items).with_row_index("id")

    def count_ids(self, itemsets, control):
        self.passes.append(set(itemsets.list.len()))
        return pl.Series([self.case.count(self.case.items[id] for id in ids) for ids in itemsets.to_list()])


def test_apriori_makes_one_pass_for_each_level_of_any_counter(case):
    source = OnlyCounts(case)
    assert bk.mine_itemsets(source, min_count=5, miner="apriori")["itemset", "count"].rows() == case.itemsets(
        "frequent", 5
    )
    assert source.passes == [{size} for size in range(2, len(source.passes) + 2)]


def test_rules_need_only_a_counter(case, tx):
    query = {"min_count": 5, "miner": "apriori", "negative": True, "contains": case.items[0], "exclude": case.items[2]}
    assert_frame_equal(bk.mine_rules(OnlyCounts(case), **query), bk.mine_rules(tx, **query))


def test_a_source_that_lacks_what_is_needed_says_what_to_use(case):
    with pytest.raises(bk.InputError, match="miner='apriori'"):
        bk.mine_itemsets(OnlyCounts(case), min_count=1, miner=shallow)


def test_a_generator_without_negative_rules_says_so():
    with pytest.raises(bk.InputError, match="makes no negative rules"):
        bk.mine_rules(baskets("ab"), min_count=1, generator=pairs, generator_options={"flip": False}, negative=True)
    assert spelt(bk.mine_rules(baskets("ab"), min_count=1, generator=pairs, generator_options={"flip": False})) == {
        "a>b": 1
    }


def test_a_bare_function_is_told_its_decorator(five_baskets):
    with pytest.raises(bk.InputError, match=r"Put @bk\.rule_generator above"):
        bk.mine_rules(five_baskets, min_count=2, generator=lambda source, query, control, mine: None)

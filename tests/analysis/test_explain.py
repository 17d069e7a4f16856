import io
import math

import basketry as bk
import judging
import pytest
from judging import CELLS, OnlyCounts, generalisations, random_case
from rich.console import Console
from statsmodels.stats.proportion import proportion_confint

TEA = bk.Transactions.from_baskets([["tea", "coffee"], ["tea"], ["coffee"], []], frequency=[150, 50, 650, 150])


def listed(explanation):
    return {tuple(row["antecedent"]): row for row in explanation.generalisations.iter_rows(named=True)}


def test_the_textbook_productivity_test(textbook):
    inputs, answers = textbook["fisher_productivity"]["inputs"], textbook["fisher_productivity"]["answers"]
    explanation = bk.explain(inputs["transactions"], inputs["antecedent"], inputs["consequent"])
    found = listed(explanation)
    assert list(found) == [("Diapers",), (), ("Bread",)]
    for test in answers["tests"]:
        assert {name: found[tuple(test["w"])][name] for name in CELLS} == test["table"]
        assert found[tuple(test["w"])]["p_value"] == pytest.approx(test["p"]["value"])
    assert explanation.measures["productivity_p"] == 1
    assert "redundant" in explanation.sentence


@pytest.mark.parametrize("seed", range(3))
def test_equal_to_brute_force(seed):
    rows, tx, rules = random_case(seed, rules=6)
    for antecedent, consequent, negated in rules.rows():
        explanation = bk.explain(OnlyCounts(tx), antecedent[::-1], consequent, negated=negated)
        tables, found = generalisations(rows, antecedent, consequent, negated), listed(explanation)
        assert (explanation.antecedent, explanation.consequent, explanation.negated) == (
            antecedent,
            consequent,
            negated,
        )
        assert tuple(explanation.table.values()) == tables[()]
        assert {subset: tuple(row[name] for name in CELLS) for subset, row in found.items()} == tables
        for subset, cells in tables.items():
            assert found[subset]["p_value"] == pytest.approx(float(judging.fisher_p(*cells)))
            assert found[subset]["confidence"] == pytest.approx((cells[0] + cells[2]) / sum(cells))


def test_the_sentence_is_not_misled_by_confidence():
    assert bk.explain(TEA, "tea", "coffee").sentence == (
        "Of the 200 transactions with tea, 150 (75%) have coffee: a smaller share than the 81% among the other 800. "
        "Chance alone would seldom give such a difference (one-sided p = 0.032, not corrected for any search)."
    )
    negated = bk.explain(TEA, "tea", "coffee", negated=True)
    assert "50 (25%) do not have coffee: a larger share than the 19%" in negated.sentence
    assert repr(negated).startswith("{tea} → not {coffee}\n")


@pytest.mark.parametrize(
    ("baskets", "words"),
    [
        ([["a", "z"], ["b"]], "No transaction has a and b"),
        ([["a", "b", "z"], ["a", "b"]], "no others to compare"),
        ([["a", "b", "z"], ["z"]], "the same share as the 100%"),
        ([["a", "b", "z"]] * 20 + [["a"], ["b"]] * 20, "significantly more confident than every"),
        ([["a", "b", "z"], ["a"], ["b"]], "could well give"),
    ],
)
def test_edges_read_well(baskets, words):
    explanation = bk.explain(baskets, ["a", "b"], "z")
    assert words in explanation.sentence
    assert "nan" not in repr(explanation) + explanation._repr_html_()


def test_labels_are_only_text():
    label = "<img src=x>[bold]\x1b[2J\u202e$1"
    explanation = bk.explain([[label, "[/z]"], [label], []], label, "[/z]")
    console = Console(file=io.StringIO(), width=300)
    console.print(explanation)
    for text in (repr(explanation), str(explanation), explanation.sentence, console.file.getvalue()):
        assert r"<img src=x>[bold]\x1b[2J\u202e$1" in text
        assert not {"\x1b", "\u202e"} & set(text)
    assert "<img" not in explanation._repr_html_()
    assert "&lt;img src=x&gt;" in explanation._repr_html_()


def test_a_long_antecedent_lists_some_and_tests_all():
    whole = list(range(30))
    baskets = [[*whole, 99]] * 20 + [[item for item in whole if item != gap] for gap in whole] * 3
    explanation = bk.explain(baskets, whole, 99, timeout=10)
    assert explanation.generalisations.height == 31
    assert explanation.measures["productivity_p"] == pytest.approx(1 / math.comb(23, 3))
    assert "2^30" in repr(explanation)


def test_further_measures_and_another_level():
    wide = bk.explain(TEA, "tea", "coffee", level=0.99)
    assert wide.measures["confidence_interval_low"] == pytest.approx(proportion_confint(150, 200, 0.01, "wilson")[0])
    assert "99% interval" in repr(wide)
    assert bk.explain(TEA, "tea", "coffee", measures=["jaccard", "phi"]).measures["jaccard"] == pytest.approx(15 / 85)


@pytest.mark.parametrize(
    ("antecedent", "consequent", "options", "message"),
    [
        ("tae", "coffee", {}, "Did you mean 'tea'"),
        (1, "coffee", {}, "not an item"),
        ([], "coffee", {}, "names no item"),
        (["tea", "coffee"], "coffee", {}, "both sides"),
        ("tea", "coffee", {"negated": "yes"}, "True or False"),
    ],
)
def test_bad_rules(antecedent, consequent, options, message):
    with pytest.raises(bk.InputError, match=message):
        bk.explain(TEA, antecedent, consequent, **options)


@pytest.mark.parametrize("label", [int, str])
def test_an_item_that_is_a_number_does_not_read_as_a_count(label):
    explanation = bk.explain([[label(2), label(3)], [label(2)], [label(4)]], label(2), label(3))
    assert "with item 2" in " ".join(str(explanation).split())

import html
import json
import math
import re
import subprocess
import sys

import basketry as bk
import polars as pl
import pytest
from basketry.views.report import page
from brute import baskets


@pytest.fixture
def written(tmp_path, monkeypatch):
    """The words of each section of a report, and the data of its table. Plots are left out, to be quick."""
    monkeypatch.setattr("basketry.views.report.figures.has_plot", lambda: False)

    def write(patterns, **options):
        text = bk.report(patterns, tmp_path / "r.html", **options).read_text("utf-8")
        parts = dict(re.findall(r'(?s)<section id="(\w+)">(.*?)</section>', text))
        parts["header"] = re.search(r"(?s)<header>(.*)</header>", text)[1]
        words = {name: " ".join(html.unescape(re.sub(r"<.*?>", "", part)).split()) for name, part in parts.items()}
        return words | {"table": json.loads(re.search(r'application/json">(.*)</script>', text)[1])}

    return write


def test_the_best_rules_are_sentences_and_a_mirrored_pair_is_told_once(written, shop):
    best = written(bk.discover_rules(shop, rank_by="lift"), transactions=shop, unit="receipts")["best"]
    assert "Of the 18 receipts with caviar, 18 (100%) have vodka" in best
    assert "The other way round, it is true of 18 of the 52 with vodka (35%)." in best
    assert "vodka → caviar" not in best
    assert "stands out most from what is usual" in best
    assert "may be chance" not in best


def test_it_opens_with_the_families_and_what_they_are_worth(written):
    # Of the 80 baskets with one item besides tonic, 40 have gin and 30 tonic, so chance would give 15 with both.
    rows = [["gin", "tonic"], ["gin"], ["tonic"], ["tea", "milk"], ["tea"], ["milk"]]
    prices = {"gin": 20, "tonic": 3, "tea": 4, "milk": 1}
    values = [[prices[item] for item in row] for row in rows]
    tx = bk.Transactions.from_baskets(rows, frequency=[30, 10, 20, 100, 20, 20], value=values)
    rules = bk.mine_rules(tx, min_count=30, antecedent=["gin", "tea"]).sort("lift", descending=True)
    report = written(rules, transactions=tx)
    assert "1,550 total value" in report["header"]
    assert "2 rules are listed, with no test against chance." in report["summary"]
    assert "links gin with tonic. 30 transactions have both, where chance would give 15." in report["summary"]
    # 15 more tonics at 3, and 100 − 120 · 100 / 150 = 20 more milks at 1.
    assert "come to about 65," in report["summary"]
    assert "1 gin, tonic 1 rule: gin → tonic Seen30 Expected15 45 extra value" in report["families"]
    assert "value" not in written(rules)["summary"]


def test_only_a_significant_reversal_is_called_one(written, shop, berkeley):
    groups = written(bk.discover_rules(shop), transactions=shop)["groups"]
    assert "reverses 1 rule" in groups
    assert groups.count("The association reverses within the groups of store") == 1
    report = written(bk.discover_rules(berkeley, antecedent="gender", consequent="decision"), transactions=berkeley)
    assert "not supported within the groups of department: the odds ratio is 1.84 overall and 0.905" in report["groups"]
    assert "2 with a warning" in report["header"]
    assert not re.search("revers|other way", report["best"] + report["groups"])


def test_a_mined_rule_is_compared_by_size_and_not_judged_by_it(written):
    # In small baskets and in big ones the odds ratio is near 1.1, and over both it is 4.
    filler = [f"other {number}" for number in range(9)]
    pairs = [["bread", "milk"], ["bread"], ["milk"], []]
    # The baskets without bread have a roll instead, so that bread does not change their size.
    rows = [[*others, *pair] + ["roll"] * ("bread" not in pair) for others in (["bag"], filler) for pair in pairs]
    tx = bk.Transactions.from_baskets(rows, frequency=[1080, 9000, 9000, 81000, 15500, 9500, 9500, 6400])
    rule = bk.mine_rules(tx, min_count=1, min_confidence=0, antecedent="bread", consequent="milk")
    page = written(rule, transactions=tx)
    overall, by_size = 35_080**2 / 140_980, 10_080**2 / 100_080 + 25_000**2 / 40_900
    comparison = f"Chance would give {overall:,.0f} among all transactions, and {by_size:,.0f} among those with about"
    assert comparison in page["best"]
    assert comparison in bk.explain(tx, "bread", "milk").sentence
    assert "groups" not in page
    assert not re.search("explained|warning", page["header"] + page["summary"] + page["best"])

    verdicts = bk.simpson(rule, tx, by="basket size")
    verdict = verdicts.row(0, named=True)
    assert (round(verdict["odds_ratio"]), round(verdict["adjusted_odds_ratio"], 1)) == (4, 1.1)
    assert verdict["explained"] == pytest.approx(1 - math.log(verdict["adjusted_odds_ratio"], verdict["odds_ratio"]))
    assert "Mostly explained by basket size" in written(rule, transactions=tx, simpson=verdicts)["best"]


def test_a_discovered_rule_is_headlined_against_what_is_expected(written, shop):
    best = written(bk.discover_rules(shop, top_k=1), transactions=shop, unit="receipts")["best"]
    assert "as often as expected" in best
    assert "among all receipts, and 89.5 among those with about as many other items" in best


def test_verdicts_may_be_given_or_turned_off(written, shop):
    rules = bk.discover_rules(shop)
    verdicts = bk.simpson(rules.head(5), shop)
    assert f"not checked {rules.height - 5} rules" in written(rules, simpson=verdicts)["groups"]
    unchecked = written(rules, transactions=shop, simpson=verdicts.clear())
    assert "groups" not in unchecked
    assert "were not checked within groups" in unchecked["best"]


def test_mined_rules_come_with_cautions(written):
    # Tea and coffee, of Tan, Steinbach and Kumar.
    rows = [["tea", "coffee"]] * 150 + [["tea"]] * 50 + [["coffee"]] * 650 + [[]] * 150
    best = written(bk.mine_rules(rows, min_count=100))["best"]
    assert "Some of these rules may be chance." in best
    assert "150 (75%) have coffee: a smaller share than the 81% among the other 800" in best
    assert "Misleading." in best
    rows = baskets("abz " * 9 + "az " * 9 + "c " * 9)
    assert (
        "The rule is redundant" in written(bk.mine_rules(rows, min_count=9, consequent="z"), transactions=rows)["best"]
    )


@pytest.mark.parametrize(("consequent", "sentence"), [(None, "Of the 30 cases"), ("pay", "Of the 20 cases")])
def test_a_rule_keeps_the_rows_that_it_was_counted_on(written, recwarn, consequent, sentence):
    table = {"job": list("aaabb"), "car": list("yyyyn"), "pay": ["high", None, "low", "low", "low"]}
    tx = bk.Transactions.from_table(table | {"n": [15, 10, 5, 20, 20]}, frequency="n")
    rules = bk.mine_rules(tx, min_count=1, consequent=consequent)
    rule = rules.filter(pl.col("antecedent") == ["car=y", "job=a"], pl.col("consequent") == ["pay=high"])
    report = written(rule, transactions=tx)
    assert f"{sentence} with car=y and job=a, 15" in report["best"]
    assert "redundant" in report["best"]
    assert ("were counted on 60 cases" in report["data"]) == bool(consequent)


def test_it_says_what_was_read_and_dropped_but_not_from_which_folder(written, tmp_path):
    (folder := tmp_path / "o'neill").mkdir()
    for name in "ab":
        (folder / f"{name}.csv").write_text(f"id,item,price\n{name},tea,1\n{name},jam,1\n{name},bag,0\n")
    tx = bk.read(folder / "*.csv", transaction="id", item="item", where="price > 0")
    data = written(bk.mine_rules(tx, min_count=1), transactions=tx)["data"]
    assert 'Read 2 files ("a.csv", "b.csv")' in data
    assert "Kept 4 of 6 rows, those where price > 0." in data


def test_item_columns_are_enough_with_the_data(written, five_baskets):
    rule = pl.DataFrame({"antecedent": [["Diapers"]], "consequent": [["Beer"]]})
    assert "Of the 4 transactions with Diapers, 3 (75%)" in written(rule, transactions=five_baskets)["best"]


def test_the_table_carries_infinity_and_explains_added_measures(written):
    rules = bk.mine_rules([[1, 20], [1, 20], [1]], min_count=2, measures="conviction").with_columns(note=pl.lit("mine"))
    report = written(rules.with_columns(conviction=pl.Series([float("inf"), float("nan")])))
    columns = {column["heading"]: column["values"] for column in report["table"]["columns"]}
    assert (columns["conviction"], columns["note"]) == (["Infinity", "NaN"], ["mine", "mine"])
    assert report["table"]["labels"] == ["1", "20"]
    assert "conviction How many times more often the rule would be wrong" in report["words"]


def test_rules_past_the_table_are_counted(written, many_rules, monkeypatch):
    monkeypatch.setattr(page, "MOST_ROWS", 9000)
    report = written(many_rules)
    assert report["table"]["height"] == 9000
    assert "the first 9,000 of the 10,000 rules; the other 1,000 are left out" in report["all"]


def test_no_rules_and_itemsets_have_reports_too(written, five_baskets):
    assert "No rule was found." in written(bk.mine_rules(five_baskets, min_count=3).clear())["best"]
    report = written(bk.mine_itemsets(five_baskets, min_count=3), transactions=five_baskets)
    assert "Beer + Diapers In 360%" in report["best"]
    assert report["table"]["height"] == 8


def test_one_of_a_thing_is_singular(written):
    header = written(bk.mine_itemsets([["tea"]], min_count=1), transactions=[["tea"]])["header"]
    assert "1 transaction 1 different item 1 itemset " in header


def test_no_label_or_wording_becomes_markup(tmp_path, marked_up, markup):
    rules = bk.discover_rules(marked_up, adjust_size=False).with_columns(pl.lit(markup[1]).alias(markup[0]))
    wording = dict.fromkeys(["title", "description", "unit"], markup[0])
    text = bk.report(rules, tmp_path / "r.html", transactions=marked_up, **wording).read_text("utf-8")
    assert ("<svg" in text, 'class="card warning"' in text) == (True, True)
    assert not re.search("<img|<b id|<i>|<!--", text)
    assert text.count("</script>") == 2


def test_without_the_extra_the_report_has_its_text_and_says_how_to_get_plots(tmp_path):
    script = """
import sys
sys.modules["altair"] = sys.modules["vl_convert"] = None
import basketry as bk
from basketry import *
bk.report(bk.mine_rules([["tea", "jam", "gin"], ["tea"]], min_count=1), "r.html")
try:
    bk.plot.items
except ImportError as error:
    print(error)
"""
    printed = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    text = (tmp_path / "r.html").read_text("utf-8")
    assert 'pip install ".[plot]"' in printed.stdout
    assert all(part in text for part in ('pip install ".[plot]"', "Of the 1 transaction with", '<table id="patterns"'))
    assert "<svg" not in text


def test_bad_arguments_say_what_to_do_and_write_nothing(tmp_path, five_baskets, shop):
    rules, path = bk.mine_rules(five_baskets, min_count=3), tmp_path / "r.html"
    for call, message in [
        (lambda: bk.report(rules, tmp_path / "data.csv"), "must end in .html"),
        (lambda: bk.report(rules, path, title=3), "title must be a string"),
        (lambda: bk.report(rules.drop("count"), path), "Pass transactions="),
        (lambda: bk.report(rules, path, transactions=shop), "none of the items"),
        (lambda: bk.report(rules, path, simpson=rules), r"simpson\(\) returned"),
        (lambda: bk.report(rules, path, simpson=bk.simpson(bk.discover_rules(shop), shop)), "no row about these"),
        (lambda: bk.report(rules.head(1), tmp_path / "gone/r.html"), "no folder"),
    ]:
        with pytest.raises(bk.InputError, match=message):
            call()
    assert not list(tmp_path.iterdir())


def test_rules_that_are_listed_item_by_item_are_reported_best_first(shop, tmp_path):
    rules = bk.discover_rules(shop, per_item=3)
    # The ranking is the first measure that falls within each item.
    by_lift = rules.with_columns(adjusted_leverage=-pl.col("adjusted_leverage"))
    for listed, best in ((rules, {"pasta", "tomato sauce"}), (by_lift, {"caviar", "vodka"})):
        page = bk.report(listed, tmp_path / "a.html").read_text("utf-8")
        assert set(re.findall(r'<bdi class="item">(.*?)</bdi>', page.partition('id="best"')[2])[:2]) == best


def test_a_report_of_subgroups_is_called_that(tmp_path):
    people = pl.DataFrame({"sex": ["f", "m"] * 30, "ill": [True, False] * 30})
    page = bk.report(bk.discover_subgroups(people, "ill", holdout=None), tmp_path / "a.html").read_text("utf-8")
    assert "<title>Subgroups</title>" in page

from xml.etree import ElementTree as ET

import basketry as bk
import pytest
from basketry.testing import check_writer

TEA, JAM = 'tea & "milk"', "<jam>\n2"
BASKETS = [[TEA, JAM], [TEA, JAM], [TEA], []]


def test_it_keeps_the_contract():
    check_writer("pmml")


def test_an_xml_parser_finds_the_rules(tmp_path):
    bk.save(bk.mine_rules(BASKETS, min_count=2), path := tmp_path / "rules.pmml")
    model = ET.parse(path).find("{*}AssociationModel")
    items = {one.get("id"): one.get("value") for one in model.findall("{*}Item")}
    sets = {one.get("id"): [items[ref.get("itemRef")] for ref in one] for one in model.findall("{*}Itemset")}
    rules = [
        (sets[one.get("antecedent")], sets[one.get("consequent")], float(one.get("confidence")), float(one.get("lift")))
        for one in model.findall("{*}AssociationRule")
    ]
    assert rules == [([JAM], [TEA], 1, 4 / 3), ([TEA], [JAM], 2 / 3, 4 / 3)]
    assert (model.get("numberOfTransactions"), model.get("numberOfRules")) == ("4", "2")


def test_itemsets_are_refused(tmp_path):
    with pytest.raises(bk.InputError, match="no column 'antecedent'"):
        bk.save(bk.mine_itemsets(BASKETS, min_count=2), tmp_path / "itemsets.pmml")
    assert not list(tmp_path.iterdir())


def test_sequential_rules_are_refused(tmp_path):
    rules = bk.mine_sequential_rules(bk.Transactions.from_sequences([["tent", "stove"]]), min_count=1)
    with pytest.raises(bk.InputError, match="have no order"):
        bk.save(rules, tmp_path / "rules.pmml")

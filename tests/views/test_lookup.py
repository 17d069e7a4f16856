"""The report's search box, in Chromium."""

import basketry as bk
import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser
PRODUCTS = pl.DataFrame(
    [
        (101, "Crème fraîche", "dairy"),
        (202, "Strawberries", "fruit"),
        (303, "Cream cake", "bakery"),
        (10, "Salt", None),
    ],
    ["sku", "name", "aisle"],
    orient="row",
)
CODED = {"catalogue": PRODUCTS, "label": "name", "hierarchy": "aisle"}


@pytest.fixture(scope="module")
def grocer():
    """Of 400 baskets, 100 have cream and 100 strawberries, at 2 each; 80 have both, where 25 are expected."""
    baskets = [[101, 202]] * 80 + [[101]] * 20 + [[202]] * 20 + [[303]] * 279 + [[10]]
    lines = pl.DataFrame({"sku": baskets}).with_row_index("id").explode("sku", empty_as_null=False)
    return bk.Transactions.from_long(lines.with_columns(paid=2), transaction="id", item="sku", value="paid", **CODED)


def found(page, text):
    page.fill("#find", text)
    expect(page.locator("#found")).to_contain_text("match")
    return page.locator("#matches bdi").all_text_contents()


def rows(page):
    return [row.locator("td").all_inner_texts() for row in page.locator("#profile tbody tr").all()]


def test_a_product_is_found_by_its_name_code_or_group(opened, grocer):
    page = opened(bk.discover_rules(grocer, per_item=5, adjust_size=False), transactions=grocer)
    assert found(page, " FRAICHE cre") == found(page, "101") == found(page, "dairy") == ["Crème fraîche"]
    assert rows(page) == [["Strawberries\nfruit", "80", "25.0", "3.20×", "110"]]
    assert found(page, "cr") == ["Cream cake", "Crème fraîche"]
    assert found(page, "10") == ["Salt", "Crème fraîche"]
    expect(page.locator("#profile")).to_contain_text("It has no tested partner")
    assert found(page, "(.*") == []
    expect(page.locator("#profile")).to_be_hidden()


def test_it_works_by_keyboard_at_a_phones_width(opened, grocer):
    page = opened(bk.discover_rules(grocer, per_item=5, adjust_size=False), transactions=grocer)
    page.set_viewport_size({"width": 340, "height": 700})
    page.keyboard.press("Tab")
    page.keyboard.type("cr")
    expect(page.locator("#profile h3")).to_have_text("Cream cake")
    for key in ("ArrowDown", "Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#profile h3")).to_have_text("Strawberries")
    expect(page.locator("#profile table")).to_be_in_viewport(ratio=1)
    assert (page.input_value("#find"), page.evaluate("document.documentElement.scrollWidth")) == ("Strawberries", 340)


def test_a_rule_is_found_from_either_side_and_an_untested_one_says_so(opened, grocer):
    page = opened(bk.mine_rules(grocer, min_count=5, antecedent=101))
    assert found(page, "202") == ["Strawberries"]
    assert rows(page) == [["Crème fraîche", "80", "25.0", "3.20×"]]
    expect(page.locator("#profile")).to_contain_text("not tested")


def test_an_item_that_is_only_in_larger_rules_is_found_without_the_data(opened):
    page = opened(
        bk.mine_rules([["gin", "ice", "tonic"]] * 5, min_count=5).filter(pl.col("antecedent").list.len() == 2)
    )
    assert found(page, "ton") == ["tonic"]
    expect(page.locator("#profile")).to_contain_text("no partner among this report’s rules of two items")


def test_a_negative_rule_counts_the_baskets_with_both(opened, grocer):
    page = opened(bk.discover_rules(grocer, per_item=5, adjust_size=False, negative="only"), transactions=grocer)
    found(page, "straw")
    expect(page.locator("#profile h4")).to_have_text("Less often with it than expected")
    assert rows(page)[0][:3] == ["Cream cake\nbakery", "0", "69.8"]


def test_what_changed_for_a_product_its_links_and_its_group(opened):
    """Fruit halves in the second week, and cream and cake come to be bought together, though neither sells more."""
    fruit = pl.DataFrame({"sku": [404, 505], "name": ["Figs", "Plums"], "aisle": "fruit"})
    skus, weeks = np.array([202, 404, 505, 101, 303, *range(1000, 1040)]), np.repeat([1, 2], 4000)
    has = np.random.default_rng(0).random((len(weeks), len(skus))) < 0.15
    has[4000::2, :3] = False
    has[4000:, 4] = has[4000:, 3]
    ids, columns = has.nonzero()
    lines = pl.DataFrame({"id": ids, "sku": skus[columns], "week": weeks[ids]})
    roles = {**CODED, "catalogue": pl.concat([PRODUCTS, fruit]), "attributes": "week", "value": "2"}
    tx = bk.Transactions.from_long(lines, transaction="id", item="sku", **roles)
    changes = bk.compare(tx, "week = 2", levels="aisle")
    page = opened(bk.discover_rules(tx, per_item=5), transactions=tx, sections=[changes])
    found(page, "figs")
    expect(page.locator("#matches small")).to_have_text("404 · fruit · its group changed")
    fall = changes.filter(pl.col("itemset") == ["aisle=fruit"]).row(0, named=True)
    (group,) = (row for row in rows(page) if row[0] == "Its group, aisle=fruit")
    assert (group[1].split()[0], group[2]) == ("down", str(seen := has[4000:, :3].any(axis=1).sum()))
    assert group[3:] == [f"{seen - fall['excess_count']:,.0f}", f"{fall['excess_value']:,.0f}"]
    found(page, "cake")
    both = str(has[4000:, 3].sum())
    assert ["Its group, aisle=bakery with aisle=dairy", both] in [row[0:3:2] for row in rows(page)]

    page = opened(changes.clear(), transactions=tx)
    found(page, "figs")
    expect(page.locator("#profile")).to_contain_text("lists no change")


def test_text_stays_text_and_a_doubt_is_shown(opened, marked_up, markup):
    page = opened(bk.discover_rules(marked_up, adjust_size=False, per_item=10), transactions=marked_up, unit='"><i>')
    for label in markup:
        assert found(page, label) == [label]
        assert {row[0].split("\n")[0] for row in rows(page)} == set(markup) - {label}
        assert all("<i>shop</i>" in row[0] for row in rows(page))
    assert page.locator("#lost, img, i").count() == 0


def test_fifty_thousand_products_with_ten_partners_each(opened, tmp_path):
    """Random figures and partners compress worst. The frame is made up, and so is not checked against the data."""
    dice, size = np.random.default_rng(0), 50_000
    words = pl.Series(["".join(word) for word in dice.choice(list("ABCDEFGHIJKLMNOPRSTUVW"), (3000, 7))])
    names = sum((" " + words.gather(dice.integers(0, 3000, size)) for _ in range(3)), words.gather([0] * size))
    codes = pl.Series(dice.choice(10**8, size, replace=False))
    lines = pl.DataFrame({"sku": codes, "name": names, "aisle": words.gather(dice.integers(0, 300, size))})
    tx = bk.Transactions.from_long(
        lines.with_row_index(), transaction="index", item="sku", label="name", hierarchy="aisle"
    )
    left = np.repeat(np.arange(size), 10)
    right, count = (left + dice.integers(1, size, len(left))) % size, dice.integers(10, 1000, len(left))
    sides = {
        side + ending: tx.items[column].gather(ids).reshape((-1, 1)).arr.to_list()
        for side, ids in {"antecedent": left, "consequent": right}.items()
        for ending, column in {"": "item", "_code": "code"}.items()
    }
    figures = {name: dice.random(len(left)) for name in ("adjusted_leverage", "adjusted_p_value", "share", "price")}
    rules = pl.DataFrame(sides | figures | {"count": count}).with_columns(
        antecedent_count=5000,
        consequent_count=5000,
        total=10**7,
        expected_count=pl.col("count") * pl.col("share") / 2,
        adjusted_lift=2 / pl.col("share"),
        excess_value=pl.col("count") * pl.col("price"),
    )
    page = opened(rules.drop("share", "price"), transactions=tx)
    assert (tmp_path / "report.html").stat().st_size < 10_000_000
    assert found(page, str(tx.items["code"][-1]))[0] == tx.items["item"][-1]
    assert {row[1] for row in rows(page)} == set(map(str, count[-10:]))
    assert len(found(page, words[0])) == 50
    expect(page.locator("#found")).to_contain_text("50,000 items match")
    expect(page.locator("#status")).to_have_text("1–25 of 20,000 rules")


def test_past_its_size_the_page_keeps_each_items_first_partners_and_says_so(opened, marked_up, markup, monkeypatch):
    monkeypatch.setattr("basketry.views.report.lookup._MOST_BYTES", 1)
    page = opened(bk.discover_rules(marked_up, adjust_size=False, per_item=10))
    found(page, markup[0])
    expect(page.locator("#profile")).to_contain_text("only the first 1 of each item’s rules")

"""The report as a reader meets it, in Debian's Chromium, with no network."""

import basketry as bk
import polars as pl
import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def column(page, heading):
    place = page.locator("th span").all_text_contents().index(heading)
    return page.locator(f"tbody td:nth-child({place + 1})").all_text_contents()


def test_the_table_is_sorted_searched_and_filtered(opened, shop):
    page = opened(bk.discover_rules(shop, adjust_size=False, distinct=False, rank_by="leverage"), transactions=shop)
    expect(page.locator("#status")).to_have_text("1–17 of 17 rules")
    page.click("th:has-text('Times as often')")
    assert column(page, "Times as often")[:3] == ["55.6", "55.6", "6.63"]
    page.click("th:has-text('Times as often')")
    assert column(page, "Within groups")[:3] == ["reverses", "reverses", "holds"]

    page.fill("#search", "SAUCE parm")
    expect(page.locator("#status")).to_have_text("1–5 of 5 rules that match, among 17")
    page.click("button:has-text('Clear')")
    expect(page.locator("#status")).to_have_text("1–17 of 17 rules")

    page.locator("td a", has_text="beer").first.click()
    assert sorted(column(page, "If")) == ["beer", "nappies"]
    page.select_option("#side", "consequent")
    assert (column(page, "If"), column(page, "Then")) == (["nappies"], ["beer"])
    page.fill("#item", "absinthe")
    expect(page.locator("#status")).to_have_text("Nothing matches.")


def test_numbers_are_filtered_by_their_bounds(opened, many_rules):
    page = opened(rules := many_rules.sample(300, seed=0))
    page.get_by_label("Seen, min").fill("4")
    page.get_by_label("How often (%), max").fill("50")
    found = rules.filter(pl.col("count") >= 4, pl.col("confidence") <= 0.5).height
    assert 0 < found < 300
    expect(page.locator("#status")).to_contain_text(f"of {found} rules that match, among 300")
    page.click("button:has-text('Clear')")
    expect(page.locator("#status")).to_have_text("1–25 of 300 rules")


def test_ten_thousand_rules_are_paged_and_all_of_them_are_searched(opened, many_rules):
    page = opened(many_rules)
    page.click("#next")
    expect(page.locator("#status")).to_have_text("26–50 of 10,000 rules")
    assert page.locator("*").count() < 6000
    page.click("th:has-text('Seen')")
    assert column(page, "Seen") == [str(count) for count in many_rules["count"].sort(descending=True)[:25]]
    # NUMBER 1 is also how NUMBER 10 to 19 begin.
    page.fill("#item", item := "HANGING HEART T-LIGHT HOLDER, NUMBER 1")
    page.select_option("#side", "antecedent")
    found = many_rules["antecedent"].list.contains(item).sum()
    expect(page.locator("#status")).to_have_text(f"1–25 of {found:,} rules that match, among 10,000")


def test_labels_are_shown_as_they_are(opened, marked_up, markup):
    page = opened(
        bk.discover_rules(marked_up, adjust_size=False, distinct=False, max_antecedent_size=1),
        transactions=marked_up,
        title=markup[0],
    )
    assert (page.title(), page.locator("#lost, img, i").count()) == (markup[0], 0)
    for label in markup:
        page.fill("#item", label)
        page.select_option("#side", "antecedent")
        assert column(page, "If") == [label] * 6
    assert markup[1] in "".join(page.locator("svg").all_text_contents()).replace("\u2060", "")


def test_infinity_sorts_first_and_nan_last_and_negation_shows(opened):
    rules = bk.mine_rules([["a"]] * 5 + [["b"]] * 5 + [["c", "d"]] * 5, min_count=5, min_confidence=1, negative=True)
    page = opened(rules.head(3).with_columns(mine=pl.Series([float("nan"), 2.5, float("inf")])))
    assert any(text.startswith("not ") for text in column(page, "Then"))
    page.click("th:has-text('mine')")
    assert column(page, "mine") == ["∞", "2.50", "–"]
    page.click("th:has-text('mine')")
    assert column(page, "mine") == ["2.50", "∞", "–"]


def test_a_label_that_reads_from_right_to_left_leaves_its_sentence_in_order(opened):
    page = opened(bk.mine_rules([["خبز", "חלב"]] * 37 + [["tea"]] * 4, min_count=5))
    place = """(sentence, word) => {
        const [range, start] = [new Range(), sentence.textContent.lastIndexOf(word)];
        range.setStart(sentence.firstChild, start);
        range.setEnd(sentence.firstChild, start + word.length);
        return range.getBoundingClientRect().left;
    }"""
    sentence = page.locator(".words p").first
    label = page.locator(".words .item").first.text_content()
    assert sentence.evaluate(place, label) < sentence.evaluate(place, "37")


def test_itemsets_are_filtered_by_item(opened, five_baskets):
    page = opened(bk.mine_itemsets(five_baskets, min_count=3))
    page.fill("#item", "beer")
    assert column(page, "Items") == ["Beer", "Beer + Diapers"]


@pytest.mark.parametrize("width", [360, 1200])
def test_the_page_fits_its_window_and_a_warning_leads_to_its_picture(opened, berkeley, width):
    page = opened(bk.discover_rules(berkeley, antecedent="gender", consequent="decision"), transactions=berkeley)
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == width
    page.locator("text=See the groups.").first.click()
    expect(page.locator(".warning svg:visible").first).to_be_in_viewport()
    dot = page.locator("[aria-label^='A, with gender=male']:visible")
    dot.scroll_into_view_if_needed()
    dot.hover()
    expect(page.locator("#tip")).to_have_text("A, with gender=male: 512 of 825 (62%)")


def test_long_paths_wrap_so_that_their_counts_stay_on_the_screen(opened):
    tx = bk.Transactions.from_sequences([[f"T{step} Determine necessity of stop advice" for step in range(8)]] * 5)
    page = opened(bk.next_steps(tx), transactions=tx)
    assert page.locator("#section-1 .scroller").evaluate("one => one.scrollWidth <= one.clientWidth")

import random
from pathlib import Path

import basketry as bk
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="session")
def shop():
    return bk.read(EXAMPLES / "shop.csv", transaction="receipt", item="product", attributes="store")


@pytest.fixture(scope="session")
def berkeley():
    return bk.read(EXAMPLES / "berkeley.csv", layout="table", frequency="applicants")


@pytest.fixture(scope="session")
def many_rules():
    """10,000 rules about 25 items with long names, of random baskets."""
    dice = random.Random(0)
    items = [f"HANGING HEART T-LIGHT HOLDER, NUMBER {number}" for number in range(25)]
    baskets = [dice.sample(items, dice.randint(1, 8)) for _ in range(600)]
    rules = bk.mine_rules(baskets, min_count=3, min_confidence=0.1).head(10_000)
    assert rules.height == 10_000
    return rules


@pytest.fixture(scope="session")
def markup():
    """Labels that would mean something in HTML, a script, a template or Vega."""
    return [
        "</script><b id=lost>",
        "<img src=x onerror=alert(1)>",
        "<!--",
        "a&amp;b \"c\" 'd'",
        "{{ 7 * 7 }}",
        "x') + datum.y[0",
        "牛乳 ]]>",
    ]


@pytest.fixture(scope="session")
def marked_up(markup):
    """Data whose items, attribute and groups are all markup, and whose rules are all due to the group."""
    group = "<i>shop</i>"
    lines = {"id": [], "item": [], group: []}
    dice = random.Random(1)
    for id in range(400):
        for item in ["bread", *(item for item in markup if dice.random() < (0.9, 0.1)[id % 2])]:
            for column, value in zip(lines.values(), (id, item, markup[id % 2]), strict=True):
                column.append(value)
    return bk.Transactions.from_long(lines, transaction="id", item="item", attributes=group)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    # Only a failure waits this long, however busy the machine is.
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path="/usr/bin/chromium")


@pytest.fixture
def opened(browser, tmp_path):
    """Write a report and open it. Any error, dialog or request for another file fails the test."""
    page, faults, path = browser.new_page(offline=True), [], tmp_path / "report.html"
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda fault: faults.append(fault))
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))

    def open_report(patterns, **options):
        page.goto(bk.report(patterns, path, **options).as_uri())
        return page

    yield open_report
    page.close()
    assert not faults

"""Order lines take short cuts where their text repeats, and where a transaction's lines are together."""

import io
import random
from collections import Counter, defaultdict
from datetime import date

import basketry as bk
import polars as pl
import pytest
from basketry.reading import cleaning, pipeline

pytestmark = pytest.mark.filterwarnings("ignore::basketry.BasketryWarning")
COLUMNS = ["order", "customer", "day", "store", "item", "price", "aisle"]
ROLES = {
    "transaction": "order",
    "item": "item",
    "customer": "customer",
    "time": "day",
    "value": "price",
    "hierarchy": "aisle",
    "attributes": "store",
}


def order_lines(rng):
    """Clean lines, in runs, partly in runs, or shuffled. A few are a day late, or lack their store."""
    lines, products = [], rng.choice([5, 300])
    for order in range(rng.randint(30, 60)):
        customer, day = f"customer number {rng.randint(1, 9):03}", rng.randint(13, 27)
        store = rng.choice(["north", "south"])
        for place in range(rng.randint(1, rng.choice([2, 12]))):
            item, is_odd = rng.randrange(products), place and rng.random() < 0.05
            time = date(2024, 3, day + bool(is_odd))
            price = rng.choice([0.25, 1.5, 3.0])
            lines.append([f"A{order}", customer, time, None if is_odd else store, f"p{item}", price, f"g{item % 3}"])
    part = lines[rng.choice([0, len(lines) // 2, len(lines)]) :]
    rng.shuffle(part)
    return lines[: len(lines) - len(part)] + part


def as_csv(lines, rng):
    def text(cell):
        return "" if cell is None else str(cell) + " " * (rng.random() < 0.1)

    return "\n".join(",".join(map(text, row)) for row in [COLUMNS, *lines]).encode() + b"\n"


def check(tx, lines):
    by_order = defaultdict(list)
    for order, *rest in lines:
        by_order[order].append(rest)
    assert tx.ids.to_list() == list(by_order)
    items = tx.items["item"]
    found = pl.concat(tx.lines(bk.Control())).partition_by("transaction")
    for own, rows, attributes in zip(by_order.values(), found, tx.attributes.iter_rows(named=True), strict=True):
        customers, days, stores, products, prices, _ = zip(*own, strict=True)
        assert attributes == {"customer": customers[0], "day": min(days), "store": next(filter(None, stores), None)}
        values = Counter()
        for product, price in zip(products, prices, strict=True):
            values[product] += price
        assert dict(zip(items.gather(rows["item"]), rows["value"], strict=True)) == values
    assert dict(tx.items["item", "aisle"].rows()) == {line[4]: line[6] for line in lines}
    later = sum(line[2] > min(other[1] for other in by_order[line[0]]) for line in lines)
    assert any(f"it is later in {later} row" in note for note in tx.notes) == bool(later)


@pytest.mark.parametrize("seed", range(12))
def test_files_give_what_a_loop_over_the_lines_does(seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(pipeline, "_LARGEST_BLOCK", rng.choice([1500, 1 << 20]))
    monkeypatch.setattr(cleaning, "_FEW_ROWS", 0)
    lines, threads = order_lines(rng), rng.choice([1, 3])
    cut = rng.choice([8, len(lines) // 2])
    parts = [lines] if seed % 2 else [lines[:cut], lines[cut:]]
    where = rng.choice([None, "price > 1 AND item <> 'p1'"])
    tx = bk.read([io.BytesIO(as_csv(part, rng)) for part in parts], **ROLES, where=where, threads=threads)
    check(tx, [line for line in lines if where is None or (line[5] > 1 and line[4] != "p1")])
    assert tx.attributes.schema == {"store": pl.String, "customer": pl.String, "day": pl.Date}
    assert tx.ids.dtype == pl.String


@pytest.mark.parametrize("seed", range(6))
def test_frames_in_chunks_and_with_categories_of_their_own_do_too(seed):
    lines = order_lines(random.Random(seed))
    frame = pl.DataFrame(lines, COLUMNS, orient="row")
    if seed % 2:
        frame = frame.cast({pl.String: pl.Categorical(pl.Categories("shop"))})
    tx = bk.Transactions.from_long(pl.concat(frame.iter_slices(37)), **ROLES)
    check(tx, lines)
    assert tx.filter("store = 'north'").total == len({line[0] for line in lines if line[3] == "north"})
    assert tx.attributes["store"].dtype == frame["store"].dtype


def test_an_event_with_no_time_is_dropped_as_such():
    events = {"who": [1, 1, 2], "at": [1, None, 2], "page": ["home", "cart", "home"]}
    tx = bk.Transactions.from_long(events, item="page", customer="who", time="at")
    assert "Dropped 1 row with no time." in tx.notes

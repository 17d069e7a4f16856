"""`compare` against brute force."""

import random
from dataclasses import replace
from datetime import date

import basketry as bk
import numpy as np
import polars as pl
import pytest
from brute_comparison import changes, item_change
from brute_discovery import Data, Row

pytestmark = pytest.mark.filterwarnings("ignore:No change was found")


def assert_same(found, expected):
    # The two values of a table's column change by as much as each other, so their order is left to rounding.
    sizes = {tuple(one["itemset"]): round(abs(one["excess"]), 6) for one in expected}
    assert [sizes.get(tuple(items)) for items in found["itemset"]] == list(sizes.values())
    rows = {tuple(row["itemset"]): row for row in found.to_dicts()}
    for one in expected:
        row, figures = (
            rows[tuple(one["itemset"])],
            {name: one[name] for name in one.keys() - {"itemset", "change", "excess"}},
        )
        assert row["change"] == one["change"]
        assert {name: row[name] for name in figures} == pytest.approx(figures, rel=1e-6, abs=1e-250)


def basket(rng, shares, links):
    appetite = rng.choice([0.5, 1, 1.5])
    items = {item for item, share in shares.items() if rng.random() < share * appetite}
    items |= {second for (first, second), chance in links.items() if first in items and rng.random() < chance}
    return items | {f"~{place}" for place in range(rng.choice([0, 0, 0, 1, 11])) if rng.random() < 0.9}


@pytest.mark.parametrize("seed", range(20))
def test_baskets_equal_brute_force(seed):
    rng = random.Random(seed)
    usual = {item: rng.uniform(0.1, 0.35) for item in "abcdefgh"}
    shares = [usual, usual | {item: usual[item] * rng.choice([0, 0.4, 1.8]) for item in rng.sample("aefgh", 2)}]
    links = [{pair: rng.choice([0, 0.4, 0.9]) for pair in ["ab", "cd", "ef"]} for _ in range(2)]
    has_customers, by_store, heaviest, share = seed % 2, seed % 3 == 0, rng.choice([1, 1, 3]), rng.choice([0.2, 0.5])
    lines, last = [], {}
    for number in range(rng.choice([60, 600, 1200]) // heaviest):
        side, customer = rng.random() < share, rng.choice([None, *range(150)])
        items = basket(rng, shares[side], links[side])
        items = last[side, customer] = last.get((side, customer), items) if rng.random() < 0.2 else items
        facts = side, rng.choice(["north", "south", None]), customer, date(2024, rng.choice([3, 4]), 1)
        lines.append((number, sorted(items), *facts, rng.randint(1, heaviest)))
    frame = pl.DataFrame(lines, ["id", "items", "side", "store", "who", "day", "times"], orient="row")
    roles = {"customer": "who" if has_customers else None, "time": "day", "frequency": "times"}
    tx = bk.Transactions.from_long(frame, transaction="id", item="items", attributes=["side", "store"], **roles)

    spelt_out = [line for line in frame.to_dicts() for _ in range(line["times"])]
    rows = [
        Row(frozenset(one["items"]), by_store and one["store"], one["who"] if has_customers else None)
        for one in spelt_out
    ]
    months = [tx.total >= 2 * 500 and one["day"].month for one in spelt_out]
    in_periods = [replace(row, group=(row.group, month)) for row, month in zip(rows, months, strict=True)]
    alpha = rng.choice([0.05, 0.9])
    expected = changes(rows, in_periods, [one["side"] for one in spelt_out], alpha, by_size=True)
    options = {"adjust_for": ["store"] * by_store, "alpha": alpha}
    found = bk.compare(tx, "side", top_k=None, threads=1, **options)
    assert_same(found, expected)
    assert (
        bk.compare(tx, pl.col("side"), top_k=2, threads=3, **options).drop("group").equals(found.head(2).drop("group"))
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_table_is_compared_on_the_rows_that_have_values(seed):
    rng, cells = random.Random(seed), []
    for _ in range(900):
        site, a = rng.choice("NS"), rng.choice("xy")
        b = a if rng.random() < (0.9 if site == "N" else 0.3) else rng.choice("xy")
        c = rng.choice("xyz" if site == "N" else "xxxyz")
        # Values are missing far more often at one site, which is no change in them.
        b, c, d = (None if rng.random() < (0.4 if site == "N" else 0.1) else one for one in (b, c, rng.choice("xy")))
        cells.append({"site": site, "a": a, "b": b, "c": c, "d": d})
    rows = [
        Row(
            frozenset(f"{name}={row[name]}" for name in "abcd" if row[name]),
            unknown=frozenset(f"{name}={value}" for name in "abcd" for value in "xyz" if row[name] is None),
        )
        for row in cells
    ]
    found = bk.compare(bk.Transactions.from_table(pl.DataFrame(cells)), "site = 'N'")
    assert_same(found, changes(rows, rows, [row["site"] == "N" for row in cells], 0.05, by_size=False))
    named = found["itemset"].list.join(" ").to_list()
    assert ("c=x" in named, "a=x b=x" in named, "d=x" in named) == (True, True, False)


def test_a_category_is_tested_without_its_products_in_the_size():
    rng, members = random.Random(0), {"aisle=fruit": list("abcd"), "aisle=other": list("efgh")}
    sides = [rng.random() < 0.5 for _ in range(1500)]
    baskets = [basket(rng, {item: 0.2 if side and item < "e" else 0.1 for item in "abcdefgh"}, {}) for side in sides]
    customers = [rng.randrange(100) for _ in sides]
    catalogue = {"sku": list("abcdefgh"), "aisle": ["fruit"] * 4 + ["other"] * 4}
    lines = pl.DataFrame({"sku": [*map(sorted, baskets)], "side": sides, "who": customers}).with_row_index()
    roles = {"attributes": "side", "customer": "who", "catalogue": catalogue, "hierarchy": "aisle"}
    tx = bk.Transactions.from_long(lines, transaction="index", item="sku", **roles)
    grouped = [items | {name for name, own in members.items() if items & set(own)} for items in baskets]
    rows = [Row(frozenset(items), None, who) for items, who in zip(grouped, customers, strict=True)]
    sized, any_size = (Data(rows, by_size=by_size, members=members) for by_size in (True, False))
    expected = item_change(sized, any_size, np.array(sides), "aisle=fruit")
    assert_same(bk.compare(tx, "side", levels="aisle"), [{"itemset": ["aisle=fruit"], **expected}])

"""Discovery on data in parts equals discovery in memory with a holdout, given the same split."""

import datetime
import random

import basketry as bk
import polars as pl
import pytest
from basketry.data.holdout import Split
from basketry.mining.discovery import parts as discovery_parts
from basketry.results.stratified import design_effects
from listed import Listed
from polars.testing import assert_frame_equal

LONG = {"transaction": "receipt", "item": "product"}


class WithRoles(Listed):
    """Has the customer and time of its parts, and records only the passes made after it was opened."""

    def __init__(self, parts):
        self.customer, self.time = parts[0].customer, parts[0].time
        super().__init__(parts)
        self.passes.clear()


@pytest.fixture(autouse=True)
def same_split(monkeypatch):
    monkeypatch.setattr(
        bk.Transactions, "split_keeping_ids", lambda tx, share, seed, control: Split(share, seed).sides(tx, control)
    )


def shop(seed, receipts=4000):
    """Customers with habits, pairs, a triple, two items that avoid each other, and gaps in every attribute."""
    rng, rows = random.Random(seed), []
    for receipt in range(receipts):
        card, month = int(rng.paretovariate(0.6) * 40) % 400, rng.randint(1, 5)
        items = {*rng.sample(range(16), min(int(rng.expovariate(0.3)) + 1, 16)), card % 16}
        items |= {item + 1 for item in items if item in (0, 4, month + 6) and rng.random() < 0.7}
        items |= {16} if {2, 3} <= items and rng.random() < 0.9 else set()
        items -= {14} if 13 in items and rng.random() < 0.9 else set()
        facts = [f"c{card}", datetime.datetime(2024, month, rng.randint(1, 28), 9), "NS"[card % 2], rng.gauss(40, 9)]
        facts = [None if rng.random() < 0.05 else fact for fact in facts]
        times = rng.choice([1, 1, 1, 2, 7])
        rows += [(receipt, f"p{item:02}", *facts, times, receipt % 977, rng.randint(1, 900) / 100) for item in items]
    names = ["receipt", "product", "card", "when", "store", "age", "times", "tick", "price"]
    return pl.DataFrame(rows, names, orient="row")


def divided(lines, rng, **roles):
    """In parts of any size, and at times sorted so that the parts have different strata."""
    order = rng.choice([pl.col("receipt"), pl.col("when"), pl.len().over("receipt"), pl.col("card")])
    receipts = lines.sort(order, "receipt")["receipt"].unique(maintain_order=True)
    cuts = sorted(rng.sample(range(1, len(receipts)), rng.randint(0, 3)))
    pieces = (receipts[start:end] for start, end in zip([0, *cuts], [*cuts, len(receipts)], strict=True))
    parts = [lines.filter(pl.col("receipt").is_in(piece.implode())) for piece in pieces]
    return WithRoles([bk.Transactions.from_long(part, **LONG, **roles) for part in [*parts, lines.clear()]])


def assert_same(found, expected):
    assert expected.height
    assert_frame_equal(found, expected, rel_tol=1e-7, abs_tol=0)


@pytest.mark.parametrize("seed", range(16))
def test_any_parts_give_what_memory_gives(seed):
    rng, lines = random.Random(seed), shop(seed)
    roles = {"customer": "card"} if seed % 4 else {}
    roles |= rng.choice([{}, {"frequency": "times"}]) | {"attributes": ["store", "age"]}
    roles |= rng.choice([{}, {"time": "when"}, {"time": "when"}, {"time": "tick"}])
    options = {
        "holdout": rng.choice([0.5, 0.7]),
        "seed": seed,
        "top_k": rng.choice([5, None]),
        "negative": rng.random() < 0.5,
        "adjust_size": rng.random() < 0.8,
        "adjust_for": rng.choice([(), (), "store", ["age", "store"]]),
        "adjust_time": rng.choice([None, None, True, False]) if "time" in roles else None,
        "exclude": rng.choice([(), ["p09", "p15"]]),
        "max_antecedent_size": 3,
        "per_item": 2 if seed % 5 == 3 else None,
    }
    expected = bk.discover_rules(bk.Transactions.from_long(lines, **LONG, **roles), **options)
    for _ in range(2):
        tx = divided(lines, rng, **roles)
        assert_same(bk.discover_rules(tx, **options), expected)
        assert tx.passes == ["fold", "fold", *["shuffle"] * ("customer" in roles)]


ROLES = {**LONG, "customer": "card", "time": "when", "value": "price", "attributes": ["store", "age"]}


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    shop(0).sample(fraction=1, shuffle=True, seed=0).write_csv(path := tmp_path_factory.mktemp("shop") / "lines.csv")
    with bk.scan(path, **ROLES, max_memory="4MB") as tx:
        assert tx.parts > 2
        yield tx, bk.read(path, **ROLES)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"negative": "only"},
        {"adjust_for": ["Store", "age"], "distinct": False},
        {"rank_by": "excess_value", "top_k": 3},
        {"rank_by": "count", "min": {"excess_value": 20}, "max": {"adjusted_p_value": 1e-4}},
        {"rank_by": "improvement", "measures": ["productivity_p", "confidence_interval", "fisher_p"]},
        {"antecedent": ["p02", "p03"], "consequent": "p16", "min_count": 20, "min_confidence": 0.3},
        {"contains": "p01", "known": [("p04", "p05")], "negative": True, "distinct": False, "exclude": "p15"},
    ],
    ids=str,
)
def test_a_scan_takes_the_options(sources, options):
    scanned, read = sources
    assert_same(bk.discover_rules(scanned, **options), bk.discover_rules(read, holdout=0.5, **options))


def test_rules_are_tested_in_turns_if_their_tables_do_not_fit(sources, monkeypatch):
    monkeypatch.setattr(discovery_parts, "_MOST_TABLE_BYTES", 50_000)
    assert_same(bk.discover_rules(sources[0]), bk.discover_rules(sources[1], holdout=0.5))


def test_baskets_of_one_size():
    rng = random.Random(0)
    baskets = [[first, first + 8 if rng.random() < 0.5 else rng.randrange(8, 16)] for first in [*range(8)] * 200]
    scanned = bk.scan(pl.LazyFrame({"items": baskets}), basket="items")
    assert_same(bk.discover_rules(scanned), bk.discover_rules(baskets, holdout=0.5))


def test_the_split_keeps_customers_whole_and_draws_the_others_independently():
    lines = pl.DataFrame({"receipt": range(20_000), "product": "tea", "times": 10})
    lines = lines.with_columns(card=pl.when(pl.col("receipt") < 10_000).then(pl.col("receipt") % 2500))
    tx = bk.Transactions.from_long(lines, **LONG, customer="card", frequency="times")
    rest, held = (pl.concat(side.lines(bk.Control())) for side in Split(0.8, 1).sides(tx, bk.Control()))
    assert not set(rest["customer"].drop_nulls()) & set(held["customer"].drop_nulls())
    assert rest["frequency"].sum() + held["frequency"].sum() == 200_000
    assert held["customer"].n_unique() == pytest.approx(2000, abs=80)
    anonymous = held.filter(pl.col("customer").is_null())["frequency"]
    assert (anonymous.mean(), anonymous.var()) == pytest.approx((8, 1.6), abs=0.1)
    assert Split(0.8, 2).held_out(tx, bk.Control()).total != held["frequency"].sum()


def test_parts_with_no_ids_do_not_all_fall_on_one_side():
    baskets = [
        [f"own {number}", *(["tea", "jam"] if number % 2 else [number % 5 * "x" + "y", "gin"])] for number in range(120)
    ]
    found = bk.discover_rules(WithRoles([bk.Transactions.from_baskets([one]) for one in baskets]), adjust_size=False)
    assert 40 < found["total"][0] < 80


def test_less_memory_makes_a_smaller_sample():
    with bk.scan(shop(0, 20_000).lazy(), **LONG, max_memory="4MB") as tx:
        assert bk.discover_rules(tx, max_memory="4MB")["total"][0] > 0.65 * tx.total
        with pytest.raises(bk.LimitError, match="Raise holdout"):
            bk.discover_rules(tx, holdout=0.1, max_memory="4MB")
        with pytest.raises(bk.LimitError, match="timeout"):
            bk.discover_rules(tx, timeout=1e-3)


@pytest.mark.parametrize("receipts", [0, 1, 5])
def test_too_little_data_gives_the_columns_and_a_warning(receipts):
    lines = shop(0, 50).filter(pl.col("receipt") < receipts)
    with pytest.warns(bk.BasketryWarning, match="too few"):
        found = bk.discover_rules(bk.scan(lines.lazy(), **ROLES))
    assert found.is_empty()
    assert {"customers", "excess_value"} <= {*found.columns}


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"levels": "aisle"}, "levels needs transactions in memory"),
        ({"across": "aisle"}, "across needs transactions in memory"),
        ({"adjust_for": "stor"}, "store"),
        ({"consequent": "p99"}, "not an item"),
    ],
)
def test_what_cannot_work_is_refused(sources, options, problem):
    with pytest.raises(bk.InputError, match=problem):
        bk.discover_rules(sources[0], **options)


def test_a_part_whose_rows_change_sides_is_an_error():
    baskets = [["tea", "jam"]] * 200 + [["gin"], ["rum", "gin", "ale"]] * 200
    tx = WithRoles([bk.Transactions.from_baskets(baskets)])
    fold = tx.fold_parts

    def fold_and_reorder(*arguments):
        result, tx.held[0] = fold(*arguments), bk.Transactions.from_baskets(baskets[::-1])
        return result

    tx.fold_parts = fold_and_reorder
    with pytest.raises(bk.InputError, match="changed between two passes"):
        bk.discover_rules(tx, adjust_size=False)


@pytest.mark.parametrize("seed", range(5))
def test_the_design_effect_of_a_rare_rule_is_that_of_its_definition(seed):
    """Few customers meet a side, so the others are summed all at once."""
    rng, rows = random.Random(seed), []
    for _ in range(3000):
        card = rng.randrange(500)
        x, y = (rng.random() < (0.7 if card < 8 else 0.02) for _ in "xy")
        rows.append((card if rng.random() < 0.9 else None, rng.randrange(6), rng.choice([1, 1, 3]), x, y))
    frame = pl.DataFrame(rows, ["card", "stratum", "times", "x", "y"], orient="row")
    x, y, times = pl.col("x"), pl.col("y"), pl.col("times")
    residual = (x - (x * times).sum() / times.sum()) * (y - (y * times).sum() / times.sum())
    terms = frame.with_columns(r=residual.over("stratum")).with_columns(
        sum=times * pl.col("r"), own=times * pl.col("r") ** 2
    )
    known = terms.drop_nulls("card").group_by("card").agg(pl.col("sum").sum())["sum"]
    expected = ((known**2).sum() + terms.filter(pl.col("card").is_null())["own"].sum()) / terms["own"].sum()
    tx = bk.Transactions.from_baskets([["x"] * row[3] + ["y"] * row[4] for row in rows], frequency=frame["times"])
    design = bk.engine.Design(frame["stratum"].cast(pl.UInt32), frame["card"].cast(pl.UInt32))
    ids = pl.DataFrame({"antecedent": [[0]], "consequent": [[1]]}).cast(pl.List(pl.UInt32))
    assert expected > 1
    assert design_effects(tx, design, ids, bk.Control())[0][0] == pytest.approx(expected, rel=1e-10)

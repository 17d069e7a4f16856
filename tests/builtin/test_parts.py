"""The miners on data in parts, against their definitions, however the data is divided."""

import random

import basketry as bk
import polars as pl
import pytest
from basketry.builtin.partitioned import candidates, projected
from basketry.data import projections
from brute import MINERS, Case, rule_rows
from listed import Listed

pytestmark = pytest.mark.filterwarnings("ignore:No (itemset|rule) was found")


def divided(case, seed):
    """In parts of any size, some empty, and at times sorted so that the parts are unlike each other."""
    rng = random.Random(seed)
    rows = list(zip(case.rows, case.frequency or [1] * len(case.rows), strict=True))
    rows = sorted(rows, key=lambda row: sorted(row[0])) if seed % 2 else rows
    cuts = sorted(rng.choices(range(len(rows) + 1), k=rng.randint(1, 3)))
    pieces = (rows[start:end] for start, end in zip([0, *cuts], [*cuts, len(rows)], strict=True))
    return Listed(
        [bk.Transactions.from_baskets([row for row, _ in one], frequency=[n for _, n in one]) for one in pieces]
    )


@pytest.fixture(params=["candidates", "projections", "some common", "all common"])
def way(request, monkeypatch):
    """Each way to mine, which data this small would not take by itself."""
    monkeypatch.setattr(candidates, "_LEAST_COUNT", 0 if request.param == "candidates" else 10**9)
    monkeypatch.setattr(projected, "_PARTS_PER_GROUP", 1)
    # Sizes are then from a sample, in which many an item does not occur.
    monkeypatch.setattr(projections, "_SAMPLE_LINES", 20 if request.param == "projections" else 10**6)
    lines = {"some common": 70, "all common": 1}.get(request.param, 10**6)
    monkeypatch.setattr(projected, "_PER_LINE", bk.Control().max_memory // lines)


def found(source, **arguments):
    return bk.mine_itemsets(source, **arguments)["itemset", "count"].rows()


@pytest.mark.parametrize("seed", range(8))
def test_every_miner_meets_its_definition(way, seed):
    case = Case.random(seed, 40)
    source, min_count = divided(case, seed), 1 + seed % 4 * 2
    assert source.total == case.total
    for miner in MINERS:
        assert found(source, min_count=min_count, miner=miner) == case.itemsets(miner, min_count)


@pytest.mark.parametrize("seed", range(12))
def test_constraints_select_among_the_same_itemsets(way, seed):
    case, rng = Case.random(seed, 40), random.Random(seed)
    source = divided(case, seed)
    for miner in ("frequent", "closed", "maximal", "free"):
        gone, *required = rng.sample(case.items, rng.randint(1, 3))
        least, most, top_k = rng.randint(1, 2), rng.choice([2, 3, None]), rng.choice([1, 4, 500, None])
        rest = Case([[item for item in row if item != gone] for row in case.rows], case.frequency)
        expected = [
            (items, count)
            for items, count in rest.itemsets(miner, 2)
            if least <= len(items) <= (most or 99) and set(required) <= set(items)
        ]
        limits = {"min_size": least, "max_size": most, "contains": required, "exclude": [gone], "top_k": top_k}
        assert found(source, min_count=2, miner=miner, **limits) == expected[:top_k]


@pytest.mark.parametrize("seed", range(6))
def test_rules_with_limits_on_their_sides(way, seed):
    case, rng = Case.random(seed, 40), random.Random(seed)
    source = divided(case, seed)
    for miner in ("frequent", "closed", "maximal", "free"):
        left, right = rng.sample(case.items, 4), rng.sample(case.items, 2)
        rules = bk.mine_rules(
            source, min_count=2, min_confidence=0.3, miner=miner, antecedent=left, consequent=right, negative=True
        )
        every = case.rules(miner, 2, 0.3, negative=True)
        assert rule_rows(rules) == [one for one in every if set(one[0]) <= set(left) and set(one[1]) <= set(right)]


@pytest.mark.parametrize("trims", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_a_projection_has_the_rows_that_hold_an_item_of_its_group(seed, trims):
    rng, control = random.Random(seed), bk.Control()
    rows = [list(range(300)), *(sorted(rng.sample(range(300), rng.randint(0, 9))) for _ in range(5000))]
    times = [rng.randint(1, 3) for _ in rows]
    ranks, part = rng.sample(range(300), 300), bk.Transactions.from_baskets(rows, frequency=times)
    groups = pl.Series([rank // 100 if rank < 250 else None for rank in range(300)], dtype=pl.UInt32)
    pieces = dict(projections.Projector(pl.Series(ranks, dtype=pl.UInt32), trims).split(groups, part, control))
    assert sorted(pieces) == [0, 1, 2]
    for group, piece in pieces.items():
        expected = [
            ([id for id in row if not trims or ranks[id] >= 100 * group], n)
            for row, n in zip(rows, times, strict=True)
            if any(groups[ranks[id]] == group for id in row)
        ]
        assert pl.concat(projections.unpacked(piece, part.items["item"], control).batches(control)).rows() == expected


def test_a_tiny_part_with_a_long_basket_makes_no_flood_of_candidates():
    usual, long = bk.Transactions.from_baskets([[n, n + 1] for n in range(60)] * 50), [range(60)]
    source = Listed([usual, bk.Transactions.from_baskets(long)])
    expected = found([[n, n + 1] for n in range(60)] * 50 + long, min_count=40)
    source.passes.clear()
    assert found(source, min_count=40) == expected
    assert "shuffle" not in source.passes


def test_an_itemset_that_is_spread_over_tiny_parts_is_found():
    large, tiny = [["gin"]] * 9900 + [["jam", "tea"]] * 100, [["jam", "tea"]] * 14
    source = Listed([bk.Transactions.from_baskets(rows) for rows in [large, *[tiny] * 10]])
    # It is too rare in the large part, and too few in each tiny one, for any of them to report it.
    assert found(source, min_count=230, min_size=2) == [(["jam", "tea"], 240)]


@pytest.mark.parametrize("least_count", [0, 10**9])
def test_closed_and_maximal_do_not_go_through_all_frequent_itemsets(monkeypatch, least_count):
    monkeypatch.setattr(candidates, "_LEAST_COUNT", least_count)
    rows = [list(range(50))] * 6 + [list(range(25, 75))] * 4
    source = Listed([bk.Transactions.from_baskets(rows[start::3]) for start in range(3)])
    whole = [(list(range(50)), 6), (list(range(25, 75)), 4)]
    assert found(source, min_count=2, miner="maximal") == whole
    assert found(source, min_count=2, miner="closed") == [(list(range(25, 50)), 10), *whole]
    assert found(source, top_k=3, min_size=2) == [([25, 26], 10), ([25, 27], 10), ([25, 28], 10)]
    with pytest.raises(bk.LimitError, match="max_memory"):
        found(source, min_count=2)


@pytest.mark.parametrize(("miner", "most"), [("frequent", 2), ("closed", 2), ("maximal", 2), ("free", 3)])
@pytest.mark.parametrize("min_count", [2, 100])
def test_the_passes_are_few(miner, most, min_count):
    source = divided(Case.random(2, 500), 2)
    source.passes.clear()
    assert found(source, min_count=min_count, miner=miner)
    assert len(source.passes) <= most


def test_apriori_takes_a_pass_for_each_level_after_the_first():
    source = Listed([bk.Transactions.from_baskets([list("abcd")] * 2)] * 2)
    source.passes.clear()
    assert len(found(source, min_count=4, miner="apriori")) == 15
    assert len(source.passes) == 3


def test_apriori_does_not_list_every_pair_of_many_items():
    rows = [[n, n + 1, n + 2] for n in range(0, 30_000, 3)]
    source = Listed([bk.Transactions.from_baskets(rows)] * 2)
    sizes = bk.mine_itemsets(source, min_count=2, miner="apriori", max_memory="200MB")["size"]
    assert sizes.value_counts().sort("size").rows() == [(1, 30_000), (2, 30_000), (3, 10_000)]


def test_spellings_are_merged_across_parts():
    parts = [[["Tea", "jam"], ["Tea"]], [["tea", "TEA"]]]
    source = Listed([bk.Transactions.from_baskets(one, merge_case=False) for one in parts], merge_case=True)
    assert source.items["item", "count"].rows() == [("Tea", 3), ("jam", 1)]


def test_data_that_changes_between_passes_is_an_error():
    source = Listed([bk.Transactions.from_baskets(one) for one in ([["a", "b"]], [["a", "c"]])])
    source.held[1] = bk.Transactions.from_baskets([["a", "b"]])
    with pytest.raises(bk.InputError, match="changed between two passes"):
        source.count([["a", "b"]])

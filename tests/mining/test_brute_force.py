"""Every miner and the rule generator against their twins, through the public API."""

import random

import basketry as bk
import pytest
from basketry import _core
from brute import MINERS, Case, rule_rows

pytestmark = pytest.mark.filterwarnings("ignore:No (itemset|rule) was found")
ROWS = [0, 1, 9, 63, 64, 65, 513]


@pytest.fixture(params=_core.kernels())
def kernel(request, monkeypatch):
    monkeypatch.setenv("BASKETRY_KERNEL", request.param)


def cases(rows, seeds=4):
    for seed in range(rows, rows + seeds):
        case, rng = Case.random(seed, rows), random.Random(seed)
        tx = bk.Transactions.from_baskets(case.rows, frequency=case.frequency)
        yield case, tx, rng, {"min_count": rng.randint(1, case.total // 4 + 1), "threads": rng.choice([1, 3])}


@pytest.mark.parametrize("rows", ROWS)
@pytest.mark.parametrize("miner", MINERS)
def test_itemsets(miner, rows, kernel):
    for case, tx, _, options in cases(rows):
        found = bk.mine_itemsets(tx, miner=miner, **options)
        assert found.rows() == [
            (items, len(items), count, case.total, count / case.total)
            for items, count in case.itemsets(miner, options["min_count"])
        ]


@pytest.mark.parametrize("rows", ROWS[2:])
@pytest.mark.parametrize("miner", MINERS)
def test_itemsets_with_constraints(miner, rows):
    for case, tx, rng, options in cases(rows):
        required, excluded = rng.sample(case.items, 2)
        contains, least, top_k = [required][: rng.randint(0, 1)], rng.randint(1, 3), rng.choice([None, 5])
        found = bk.mine_itemsets(
            tx,
            miner=miner,
            contains=contains,
            exclude=excluded,
            min_size=least,
            max_size=least + 1,
            top_k=top_k,
            **options,
        )
        without = Case([[item for item in row if item != excluded] for row in case.rows], case.frequency)
        expected = [
            row
            for row in without.itemsets(miner, options["min_count"])
            if least <= len(row[0]) <= least + 1 and set(contains) <= set(row[0])
        ]
        assert found["itemset", "count"].rows() == expected[:top_k]


@pytest.mark.parametrize("rows", ROWS)
@pytest.mark.parametrize("miner", ["frequent", "apriori", "closed", "maximal", "free"])
def test_top_k_needs_no_threshold(miner, rows):
    for case, tx, rng, _ in cases(rows):
        k, least = rng.randint(1, 60), rng.randint(1, 3)
        expected = [row for row in case.itemsets(miner, 1) if len(row[0]) >= least]
        assert bk.mine_itemsets(tx, miner=miner, top_k=k, min_size=least)["itemset", "count"].rows() == expected[:k]


@pytest.mark.parametrize("rows", ROWS)
@pytest.mark.parametrize("miner", MINERS)
def test_rules(miner, rows):
    for case, tx, rng, options in cases(rows):
        confidence, negative = rng.choice([0, 0.5, 2 / 3, 1]), rng.random() < 0.5
        found = bk.mine_rules(tx, miner=miner, min_confidence=confidence, negative=negative, **options)
        expected = case.rules(miner, options["min_count"], confidence, negative)
        assert rule_rows(found) == expected
        n = case.total
        assert found["total", "support", "confidence", "lift"].rows() == [
            (n, a / n, a / x, n * a / (x * y)) for *_, a, x, y in expected
        ]


@pytest.mark.parametrize("rows", ROWS[2:])
@pytest.mark.parametrize("miner", MINERS)
def test_rules_with_constraints(miner, rows):
    for case, tx, rng, options in cases(rows, seeds=8):
        left, right = (rng.choice([None, rng.sample(case.items, size)]) for size in (4, rng.randint(1, 3)))
        most_left, most_right = rng.choice([None, 1, 2]), rng.choice([None, 1, 2])
        contains = rng.sample(case.items, rng.choice([0, 0, 1]))
        constraints = {
            "antecedent": left,
            "consequent": right,
            "max_antecedent_size": most_left,
            "max_consequent_size": most_right,
        }
        found = bk.mine_rules(
            tx, miner=miner, min_confidence=0.3, negative=True, contains=contains, **constraints, **options
        )
        assert rule_rows(found) == [
            rule
            for rule in case.rules(miner, options["min_count"], 0.3, negative=True)
            if set(rule[0]) <= set(left or case.items)
            and set(rule[1]) <= set(right or case.items)
            and len(rule[0]) <= (most_left or 9)
            and len(rule[1]) <= (most_right or 9)
            and set(contains) <= set(rule[0] + rule[1])
        ]


@pytest.mark.parametrize("rows", ROWS[1:])
def test_counts_and_matches(rows, kernel):
    for case, tx, rng, _ in cases(rows):
        itemsets = [rng.choices(case.items, k=rng.randint(0, min(4, len(case.items)))) for _ in range(50)]
        assert tx.count(itemsets).to_list() == [case.count(items) for items in itemsets]
        for items in itemsets[:5]:
            assert tx.matching(items).to_list() == [at for at, row in enumerate(case.rows) if set(items) <= set(row)]

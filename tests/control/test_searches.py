"""Requests that a search must settle without visiting every pattern. The timeouts only keep a failure from hanging."""

import random
import re

import basketry as bk
import pytest


@pytest.mark.parametrize("is_one_element", [False, True])
@pytest.mark.parametrize(
    ("options", "first", "tenth"),
    [
        ({"min_size": 7}, [0, 1, 2, 3, 4, 5, 6], [0, 1, 2, 3, 4, 5, 15]),
        ({"contains": [20, 30, 40, 50, 55, 59]}, [20, 30, 40, 50, 55, 59], [8, 20, 30, 40, 50, 55, 59]),
    ],
)
def test_tied_sequences_are_not_all_visited(options, first, tenth, is_one_element):
    tx = bk.Transactions.from_sequences([[list(range(60))] if is_one_element else list(range(60))] * 2)
    found = bk.mine_sequences(tx, top_k=10, timeout=60, **options)["sequence"].to_list()
    assert [[item for element in found[place] for item in element] for place in (0, 9)] == [first, tenth]


def test_tied_subgroups_are_not_all_visited():
    table = dict.fromkeys([*(f"copy{number}" for number in range(60)), "y"], [0, 1] * 100)
    found = bk.discover_subgroups(table, "y", holdout=None, diverse=False, max_conditions=9, top_k=70, timeout=60)
    assert found["conditions"].list.len().to_list() == [1] * 60 + [2] * 10


def click_streams(visitors, pages, clicks):
    rng, weights = random.Random(0), [rank**-0.7 for rank in range(1, pages + 1)]
    return bk.Transactions.from_sequences([rng.choices(range(pages), weights, k=clicks) for _ in range(visitors)])


def test_hopeless_sequential_rules_are_refused_from_an_estimate():
    with pytest.raises(bk.LimitError, match="Based on a sample of the search"):
        bk.mine_sequential_rules(click_streams(2000, 30, 110), min_support=0.15, max_memory="4GB", timeout=60)


@pytest.mark.parametrize("options", [{}, {"within": 20, "min_confidence": 0.3}, {"max_consequent_size": 2}])
def test_that_estimate_is_near_the_true_number(options):
    tx = click_streams(60, 12, 45)
    rules = bk.mine_sequential_rules(tx, min_support=0.15, **options).height
    with pytest.raises(bk.LimitError) as refusal:
        bk.mine_sequential_rules(tx, min_support=0.15, max_memory="1MB", **options)
    estimate = int(re.search(r"roughly ([\d,]+) rows", str(refusal.value))[1].replace(",", ""))
    assert rules / 3 < estimate < 1.5 * rules

import basketry as bk
import pytest
from brute import Case, baskets, subsets


def test_the_textbook_trace(textbook, five_baskets):
    answers = textbook["baskets_apriori_3_of_5"]["answers"]
    trace = bk.apriori_trace(five_baskets, min_support=3 / 5)
    expected = [
        (level, one["items"], one["count"], "frequent" if one["count"] >= 3 else "infrequent")
        for level, candidates in enumerate(answers["candidates_by_level"], 1)
        for one in candidates
    ]
    assert trace.rows() == expected
    assert trace.height == answers["n_candidates"]


def test_a_candidate_with_an_infrequent_subset_is_pruned():
    trace = bk.apriori_trace(baskets("abc abd acd ace bcd"), min_count=1)
    assert [row[1:] for row in trace.rows() if row[0] == 4] == [
        (list("abcd"), 0, "infrequent"),
        (list("acde"), None, "pruned"),
    ]


@pytest.mark.parametrize("seed", range(6))
def test_closed_itemsets_give_every_frequent_count(seed):
    case = Case.random(seed, 40)
    closed = bk.mine_itemsets(
        bk.Transactions.from_baskets(case.rows, frequency=case.frequency), min_count=4, miner="closed"
    )
    itemsets = [*subsets(case.items), (case.items[0], case.items[0] * 7000 or 7000)]
    expected = [count if (count := case.count(items)) >= 4 else None for items in itemsets]
    assert bk.support_from_closed(closed, itemsets).to_list() == expected


def test_the_textbook_counts_from_closed_itemsets(textbook):
    example = textbook["closed_itemsets"]
    closed = bk.mine_itemsets(example["inputs"]["transactions"], min_count=1, miner="closed")
    rows = example["answers"]["all_nonzero_counts"]
    assert bk.support_from_closed(closed, [row["items"] for row in rows]).to_list() == [row["count"] for row in rows]

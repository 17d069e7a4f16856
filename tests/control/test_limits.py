"""A run finishes, or stops early with an error that says what to change."""

import math
import random
import re

import basketry as bk
import pytest
from basketry.control.machine import container_limits
from brute import MINERS, baskets

LONG = [f"item{number}" for number in range(40)]


def dense(rows=3000, items=60, share=0.7):
    rng = random.Random(0)
    return bk.Transactions.from_baskets([[item for item in range(items) if rng.random() < share] for _ in range(rows)])


@pytest.mark.parametrize("miner", ["frequent", "apriori"])
@pytest.mark.parametrize("mine", [bk.mine_itemsets, bk.mine_rules])
def test_one_long_basket_is_named(mine, miner):
    with pytest.raises(bk.LimitError, match="transaction 0 has 40 items") as caught:
        mine([LONG], min_count=1, miner=miner)
    assert f"{2**40 - 1:,}" in str(caught.value)
    assert "miner='closed'" in str(caught.value)


def test_a_few_long_baskets_are_named():
    data = [*baskets("ab*98"), LONG, LONG]
    with pytest.raises(bk.LimitError, match="transaction 98 has 40 items, transaction 99 has 40 items"):
        bk.mine_itemsets(data, min_count=2)
    assert bk.mine_itemsets(data, min_count=2, miner="closed")["size"].to_list() == [2, 40]


def test_near_constant_items_are_named():
    with pytest.raises(bk.LimitError, match=r"exclude= removes them: 'item0'"):
        bk.mine_itemsets([[*LONG, str(number)] for number in range(10)], min_count=5)


@pytest.mark.parametrize(("size", "figure"), [(100, "1.27e30"), (100_000, "9.99e30102")])
def test_numbers_of_patterns_do_not_overflow(size, figure):
    with pytest.raises(bk.LimitError, match=figure):
        bk.mine_itemsets([range(size)], min_count=1)


def test_a_basket_of_100_000_items():
    tx = bk.Transactions.from_baskets([range(100_000), range(5_000), [7]])
    sizes = {miner: bk.mine_itemsets(tx, min_count=1, miner=miner)["size"].to_list() for miner in ("closed", "maximal")}
    assert sizes == {"closed": [1, 5_000, 100_000], "maximal": [100_000]}
    assert bk.mine_itemsets(tx, min_count=1, miner="free").height == 99_999
    assert bk.mine_itemsets(tx, min_count=1, max_size=1).height == 100_000
    assert bk.mine_itemsets(tx, top_k=3)["itemset"].to_list() == [[7], [0], [1]]
    assert tx.count([range(100_000)]).to_list() == [1]


def test_a_rule_explosion_is_refused_with_a_limit_that_fits():
    with pytest.raises(bk.LimitError, match=r"max_consequent_size=1 \(at most 40 rules"):
        bk.mine_rules([LONG], min_count=1, miner="closed")
    assert bk.mine_rules([LONG], min_count=1, miner="closed", max_consequent_size=1).height == 40
    assert bk.mine_rules([LONG], min_count=1, miner="closed", max_antecedent_size=2).height == 40 + math.comb(40, 2)


def test_a_rule_explosion_behind_common_items_is_refused():
    with pytest.raises(bk.LimitError, match="The result has at least"):
        bk.mine_rules([LONG, *([item] for item in LONG * 3)], min_count=1, miner="closed")


@pytest.mark.parametrize("miner", MINERS)
def test_max_memory_and_the_threshold_on_offer(miner):
    tx = dense(rows=300, items=24)
    with pytest.raises(bk.LimitError, match="max_memory is 4 MB") as caught:
        bk.mine_itemsets(tx, min_count=10, miner=miner, max_memory="4MB")
    support, promised = re.search(r"min_support=([\d.]+).*?\(([\d,]+) itemset", str(caught.value)).groups()
    found = bk.mine_itemsets(tx, min_support=float(support), miner=miner, max_memory="4MB")
    assert found.height == int(promised.replace(",", ""))


@pytest.mark.parametrize("miner", MINERS)
def test_timeout(miner):
    tx = dense()
    with pytest.raises(bk.LimitError, match=r"(?s)timeout=0\.05 s.*Try one of these"):
        bk.mine_itemsets(tx, min_count=5, miner=miner, timeout=0.05, max_memory=2**62)
    assert bk.mine_itemsets(tx, min_support=0.6, miner=miner).height == 60


@pytest.mark.parametrize("miner", MINERS)
def test_memory_follows_the_lines_not_the_items(miner):
    rng = random.Random(1)
    data = [rng.sample(range(100_000), 2) for _ in range(100_000)]
    found = bk.mine_itemsets(data, min_count=1, miner=miner, max_memory="60MB")
    assert found.height >= len({frozenset(row) for row in data}) - 100_000 * (miner == "free")


def test_the_total_frequency_has_a_stated_limit():
    tx = bk.Transactions.from_baskets([["a", "b"], ["a"]], frequency=[2**53 - 1, 1])
    assert bk.mine_itemsets(tx, min_support=1)["itemset", "count"].rows() == [(["a"], 2**53)]
    with pytest.raises(bk.InputError, match=f"at most {2**53}"):
        bk.Transactions.from_baskets([["a"], ["b"]], frequency=[2**53, 1])


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/pod/app", {"pod/app/memory.max": "max", "pod/memory.max": "1000"}),
        ("0::/", {"memory.max": "1000"}),
        ("5:cpu:/x\n4:memory:/docker/abc", {"memory/memory.limit_in_bytes": "1000", "cpu/x/memory.max": "1"}),
    ],
)
def test_container_limits_are_found(tmp_path, membership, files):
    for name, text in {
        "proc/self/cgroup": membership,
        **{f"sys/fs/cgroup/{name}": text for name, text in files.items()},
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert list(container_limits(tmp_path)) == [1000]


@pytest.mark.parametrize("size", ["1,5GB", "1.5.2GB", "2 GB or so"])
def test_a_size_that_could_be_misread_is_an_error(size):
    with pytest.raises(bk.InputError, match="a size such as '2GB'"):
        bk.Control(max_memory=size)

"""The `Recommender` against its formula, and as a shop uses it."""

import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import basketry as bk
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from brute_recommender import BruteRecommender
from polars.testing import assert_frame_equal


def history(seed, rows=120):
    rng = random.Random(seed)
    customers = [rng.choice(["ann", "bo", "cy", None]) for _ in range(rows)]
    baskets = [{item for item in "abcdefgh" if rng.random() < 0.2} | {(who or "z")[0]} for who in customers]
    return [one | {"e"} if "d" in one else one for one in baskets], customers


def shop(baskets, **roles):
    """Unlike `from_baskets`, this keeps apart the baskets of one customer at one time."""
    lines = pl.DataFrame({"item": baskets, **roles}).with_row_index("id").explode("item", empty_as_null=True)
    return bk.Transactions.from_long(lines, transaction="id", item="item", **{role: role for role in roles})


@pytest.mark.parametrize(("seed", "items"), [*enumerate([5, 8, 12, 12, 30, 70]), (6, 170), (7, 170)])
def test_offers_follow_the_formula(seed, items):
    # With 170 items, the limits on an item's neighbours and on its rules are reached.
    rng, rows = np.random.default_rng(seed), 100 + 3 * items
    held = rng.random((rows, items)) < rng.uniform(0.02, 0.5, (rows, 1)) * rng.uniform(0.2, 1, items)
    held[range(rows), np.arange(rows) % items] = True
    held[:, 1] |= held[:, 0]
    customers = rng.choice(["ann", "bo", "cy", None], rows).tolist()
    times = [int(day) or None for day in rng.integers(20, size=rows)] if seed % 2 else None
    baskets = [np.flatnonzero(row).tolist() for row in held]
    recommender = bk.Recommender(shop(baskets, customer=customers, **({"time": times} if times else {})))
    brute = BruteRecommender(held.astype(float), customers, times)
    for size, customer in enumerate(["ann", None, "bo", "nobody", "cy"]):
        basket, among = (rng.choice(items, count, replace=False).tolist() for count in (size, items - size))
        offers = recommender.recommend([basket * 2], items, customer=[customer], among=among, exclude=3)
        assert set(offers["item"]) == set(among) - {*basket, 3}
        first = recommender.recommend([basket], 2, customer=[customer], among=among, exclude=3)
        assert_frame_equal(first, offers.head(2))
        rules, habit, popularity, scores = brute.parts(basket, customer)
        assert offers["score"].is_sorted(descending=True)
        offers = offers.filter(~brute.is_doubtful[basket].any(axis=0)[offers["item"]])
        assert offers.height >= 0.7 * (items - 2 * size - 1)
        # Beside a habit, a coefficient counts by its root, which magnifies what the descent leaves of a tiny one.
        margin = 5e-3 if habit.any() and items > 150 else 5e-4
        assert offers["score"].to_list() == pytest.approx(scores[offers["item"]].tolist(), abs=margin)
        for item, reason, antecedent, count, total in offers["item", "reason", "antecedent", "count", "total"].rows():
            has_lift = brute.strengths[basket, item].any()
            parts = {"rule": rules[item] * has_lift, "habit": habit[item], "popular": popularity[item]}
            assert parts[reason] > max(parts.values()) - 5e-4
            about = held[brute.customers == customer] if reason == "habit" else held
            about = about[about[:, antecedent]] if reason == "rule" else about
            assert (count, total) == (about[:, item].sum(), len(about))
            assert reason != "rule" or (antecedent in basket and count / total > 1.199 * held[:, item].mean())


def test_the_fit_is_the_same_on_any_threads_and_with_frequencies():
    rng = np.random.default_rng(0)
    baskets = [(rng.zipf(1.3, 8) % 700).tolist() for _ in range(3000)]
    columns = {"customer": rng.integers(600, size=3000), "time": rng.integers(50, size=3000)}
    frequency = rng.integers(1, 4, 3000)
    tx = shop(baskets, frequency=frequency, **columns)
    expected = bk.Recommender(tx, threads=1).recommend(tx)
    assert_frame_equal(bk.Recommender(tx, threads=5).recommend(tx), expected, check_exact=True)
    copies = {name: column.repeat(frequency) for name, column in columns.items()}
    copied = shop([baskets[row] for row in np.arange(3000).repeat(frequency)], **copies)
    assert bk.Recommender(copied).recommend(tx)["score"].to_list() == pytest.approx(
        expected["score"].to_list(), abs=5e-4
    )


@pytest.mark.parametrize("copies", [2, 10, 60])
def test_items_that_come_together_count_once(copies):
    kit = [f"part {number}" for number in range(copies)]
    baskets = [[*kit, "glue"]] * 3 + [[*kit, "bag"]] * 7 + [["torch", "battery"]] * 5 + [["torch", "bag"]] * 5
    recommender = bk.Recommender((baskets + [["tea", "jam"]] * 80) * 50)
    offers = recommender.recommend([[*kit, "torch"]], 2, exclude="bag")
    assert offers["item", "count", "total"].rows() == [("battery", 250, 500), ("glue", 150, 500)]


def test_recent_sales_count_more_whatever_the_order_of_the_rows():
    baskets = [["gin", "tonic"]] * 45 + [["gin", "soda"]] * 55
    days = [date(2024, 6, 1) - timedelta(days=row) for row in range(99)] + [date(1970, 1, 1)]
    recommender = bk.Recommender(bk.Transactions.from_baskets(baskets, time=days))
    assert recommender.recommend([["gin"], []], 1, exclude="gin")["item"].to_list() == ["tonic", "tonic"]
    # With no times, the order does not decide what sells best.
    assert bk.Recommender([["milk"]] * 51 + [["tea"]] * 49).recommend([[]], 1)["item"][0] == "milk"


def test_chance_is_not_given_as_a_reason():
    held = np.random.default_rng(0).random((5000, 12)) < 0.3
    baskets = [np.flatnonzero(row).tolist() for row in held]
    assert set(bk.Recommender(baskets).recommend(baskets[:100])["reason"]) == {"popular"}


def test_what_is_bought_alone_is_offered_to_an_empty_basket_only():
    recommender = bk.Recommender([["fuel"], ["fuel"], ["fuel"], ["tea", "jam"], ["tea", "gin"], ["rum", "cola"]] * 20)
    assert recommender.recommend([[], ["rum", "cola"]], 1)["item"].to_list() == ["fuel", "tea"]


def test_among_and_exclude_take_any_collection_of_items():
    recommender = bk.Recommender([["gin", "tonic"]] * 50 + [["gin", "lime"]] * 30 + [["tea", "jam"]] * 40)
    for stock in (["lime", "tea", None], {"lime", " tea"}, pa.array(["tea", None, "lime"]), iter(["tea", "lime"])):
        assert recommender.recommend([["gin"]], among=stock)["item"].to_list() == ["lime", "tea"]
    assert recommender.recommend([["gin"]], among=[]).is_empty()
    assert recommender.recommend([["gin"]], 1, exclude=["gin", "tonic"])["item", "antecedent"].rows() == [
        ("lime", "gin")
    ]
    for wrong in ({"lime": 0}, pl.DataFrame({"item": ["lime"]}), [["lime"]], 1.5):
        with pytest.raises(bk.InputError, match="items to offer"):
            recommender.recommend([["gin"]], among=wrong)


def test_an_unknown_item_gets_a_warning_with_the_nearest_names():
    recommender = bk.Recommender([["whole milk 2L", "bread"], *([f"product {number}"] for number in range(5000))])
    expected = recommender.recommend([["bread"]])
    for typed, nearest in [("whole mlik 2L", "whole milk 2L"), ("milk", "whole milk 2L"), ("BREAD", "bread")]:
        with pytest.warns(bk.BasketryWarning, match=f"baskets: '{typed}'. Did you mean '{nearest}'"):
            assert_frame_equal(recommender.recommend([["bread", typed]]), expected)
    with pytest.warns(
        bk.BasketryWarning, match=r"the items to exclude: 'braed', 'zebra'. Did you mean 'bread' for 'braed'\?$"
    ):
        recommender.recommend([[]], exclude=["braed", "zebra"])
    with pytest.warns(bk.BasketryWarning, match="the items to offer: 'prodcut 4321'. Did you mean 'product 4321'"):
        recommender.recommend([[]], among="prodcut 4321")


def test_every_place_is_filled_until_the_items_run_out():
    recommender = bk.Recommender([[1, 2], [2], [3], [2, 3]])
    assert recommender.recommend([[], [2]], 9)["transaction", "item"].rows() == [(0, 2), (0, 3), (0, 1), (1, 3), (1, 1)]
    with pytest.warns(bk.BasketryWarning, match="knows none"):
        assert recommender.recommend([[99]], 1)["item", "reason"].rows() == [(2, "popular")]


def test_new_only_leaves_out_what_the_customer_has_had():
    tx = bk.Transactions.from_baskets([["tea", "jam"], ["tea", "gin"], ["tea"]], customer=[7, 8, 8])
    recommender = bk.Recommender(tx)
    assert recommender.recommend([[]] * 3, customer=["7", "8.0", "9"], new_only=True)["item"].to_list() == [
        "gin",
        "jam",
        "tea",
        "gin",
        "jam",
    ]
    assert recommender.recommend(tx, new_only=True)["transaction", "item"].rows() == [
        (0, "gin"),
        (1, "jam"),
        (2, "jam"),
    ]
    with pytest.raises(bk.InputError, match="customer="):
        recommender.recommend([["tea"]], new_only=True)


def test_items_are_known_by_code_and_by_label():
    lines = {"id": [1, 1, 2], "sku": [10, 11, 12], "name": ["gin", "tonic", "milk"]}
    recommender = bk.Recommender(bk.Transactions.from_long(lines, transaction="id", item="sku", label="name"))
    renamed = bk.Transactions.from_long(lines | {"name": list("xyz")}, transaction="id", item="sku", label="name")
    assert [recommender.recommend(one, 1)["item"][0] for one in ([[10]], [[" gin "]])] == ["tonic"] * 2
    assert recommender.recommend(renamed, 1)["item"].to_list() == ["milk", "gin"]


def test_it_is_saved_pickled_and_shared_between_threads(tmp_path):
    baskets, customers = history(0, 2000)
    tx = bk.Transactions.from_baskets(baskets, customer=customers)
    recommender = bk.Recommender(tx)
    expected = recommender.recommend(tx, threads=1)
    recommender.save(tmp_path / "model.parquet")
    copies = [recommender] * 6 + [
        bk.Recommender.load(tmp_path / "model.parquet"),
        pickle.loads(pickle.dumps(recommender)),
    ]
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(lambda one: one.recommend(tx), copies):
            assert_frame_equal(found, expected, check_exact=True)
    bk.save(expected, tmp_path / "offers.parquet")
    with pytest.raises(bk.InputError, match="not a recommender"):
        bk.Recommender.load(tmp_path / "offers.parquet")
    bk.save(bk.load(tmp_path / "model.parquet").with_columns(total=pl.lit(1, pl.Int64)), tmp_path / "edited.parquet")
    with pytest.raises(bk.InputError, match="do not fit"):
        bk.Recommender.load(tmp_path / "edited.parquet")


def test_evaluation_counts_hits_and_misses():
    recommender = bk.Recommender([["gin", "tonic"]] * 20 + [["milk"]] * 40 + [["tea"]] * 35 + [["jam"]] * 35)
    scores = recommender.evaluate([["gin", "tonic"]] * 30 + [["new", "newer"]] * 10 + [["milk"]], n=1)
    assert scores["method", "baskets", "hit_rate", "reciprocal_rank"].rows() == [
        ("basketry", 40, 0.75, 0.75),
        ("popular", 40, 0, 0),
    ]
    # Wilson's interval for 30 of 40.
    assert scores["hit_rate_low", "hit_rate_high"].row(0) == pytest.approx((0.5981, 0.8581), abs=1e-4)
    assert scores["coverage"].to_list() == [3 / 5, 1 / 5]


class Forwarding:
    def __init__(self, model, reshape):
        self.model, self.reshape = model, reshape

    def recommend(self, baskets, *, n, customer):
        return self.reshape(self.model.recommend(baskets, n + 2, customer=customer))


@pytest.mark.parametrize(
    "reshape",
    [
        lambda offers: offers.reverse(),
        lambda offers: offers["transaction", "item"].to_pandas(),
        lambda offers: offers.group_by("transaction", maintain_order=True).agg("item")["item"].to_list(),
    ],
)
def test_any_model_is_measured_on_the_same_hidden_items(reshape):
    train, test = (bk.Transactions.from_baskets(one, customer=who) for one, who in (history(0), history(1)))
    ours = bk.Recommender(train)
    scores = bk.evaluate({"ours": ours, "theirs": Forwarding(ours, reshape)}, test, n=2, seed=3)
    assert scores["method"].to_list() == ["ours", "popular", "favourites", "theirs"]
    assert scores.row(3)[1:] == scores.row(0)[1:] == ours.evaluate(test, 2, 3).row(0)[1:]


class Fixed:
    def __init__(self, answer):
        self.answer = answer

    def recommend(self, baskets, k):
        return self.answer


def test_what_a_model_answers_is_checked():
    test = [[1, 2], [3, 4], [5, 6], [7, 8]]
    scores = bk.evaluate(Fixed([[9, 9, 1, 2], [], [], [9, 9, 9, 9, 7, 8]]), test, n=4)
    assert scores["method", "hit_rate", "coverage"].rows() == [("Fixed", 0.25, 0.25)]
    assert scores["reciprocal_rank"][0] in (1 / 12, 1 / 16)
    assert bk.evaluate(Fixed([[]] * 4), test, n=1)["hit_rate"][0] == 0
    for answer, message in [
        ([[1]], "each of 4 baskets"),
        (None, "lists of items"),
        (pl.DataFrame({"item": [1]}), "needs the columns"),
        (pl.DataFrame({"transaction": [4], "item": [1]}), "from 0 to 3"),
    ]:
        with pytest.raises(bk.InputError, match=message):
            bk.evaluate(Fixed(answer), test, n=1)
    for model in (Fixed, test, {}, {"mine": 3}):
        with pytest.raises(bk.InputError, match="a method recommend"):
            bk.evaluate(model, test)


def test_a_config_evaluates_and_offers(tmp_path):
    baskets, customers = history(1, 300)
    lines = pl.DataFrame({"item": list(map(sorted, baskets)), "who": customers}).with_row_index("day").explode("item")
    lines.with_columns(id="day").write_csv(tmp_path / "lines.csv")
    data = {"path": tmp_path / "lines.csv", "transaction": "id", "item": "item", "customer": "who", "time": "day"}
    run = bk.run(
        {
            "data": data,
            "offers": {"having": "d", "n": 3, "in_stock": ["e", "f"], "exclude": "f", "among": "day < 200"},
            "evaluate": {"n": 2},
            "output": {"directory": tmp_path / "out"},
        }
    )
    assert run["offers"]["item", "antecedent"].rows() == [("e", "d")]
    assert run["evaluate"]["method"].to_list() == ["basketry", "popular", "favourites"]
    assert run["evaluate"]["baskets"][0] == sum(len(one) > 1 for one in baskets[240:])
    assert "transactions with d" in (tmp_path / "out/report.html").read_text()
    with pytest.warns(bk.BasketryWarning, match="the items to offer: 'new'"):
        run = bk.run(
            {
                "data": data,
                "offers": {"having": "d", "in_stock": ["new", "a"]},
                "output": {"directory": tmp_path / "out"},
            }
        )
    assert run["offers"]["item"].to_list() == ["a"]

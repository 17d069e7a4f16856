"""Damaged input gives a result or a clear error, and never a panic.

Each test makes a few seeded tries. `BASKETRY_FUZZ_SECONDS=180 pytest tests/test_fuzz.py` runs each for that long.
"""

import copy
import dataclasses
import itertools
import json
import os
import random
import time
from contextlib import suppress

import basketry as bk
import polars as pl
import pytest
from basketry import _core
from basketry.builtin.readers.json_lines import regular_lines

pytestmark = pytest.mark.filterwarnings("ignore::basketry.BasketryWarning")
PIECES = [*'{}[]()<>=-+.,;"\\ \n\0e19dwmsé', "->", "<=", "inf", "nan", "1e400", "9" * 30, "null", "age", "day"]
NUMBERS = [0, 1, 2, 7, 63, 64, 255, 2**31, 2**32 - 1, 2**53, 2**63 - 1, -1, -(2**63)]


def tries(quick):
    """A generator of random numbers for each try."""
    end = time.monotonic() + float(os.environ.get("BASKETRY_FUZZ_SECONDS", 0))
    seeds = itertools.takewhile(lambda seed: seed < quick or time.monotonic() < end, itertools.count())
    return map(random.Random, seeds)


def damaged_text(text, dice):
    for _ in range(dice.randint(1, 3)):
        at = dice.randint(0, len(text))
        text = text[:at] + dice.choice(["", *PIECES]) + text[at + dice.randint(0, 2) :]
    return text


def damaged_series(series, dice):
    if isinstance(series.dtype, pl.List) and series.len() and dice.random() < 0.7:
        rows, row = series.to_list(), dice.randrange(len(series))
        rows[row] = damaged_series(pl.Series(rows[row], dtype=series.dtype.inner), dice).to_list()
        return pl.Series(series.name, rows, strict=False).cast(series.dtype, strict=False)
    if series.dtype.is_numeric() and series.len() and dice.random() < 0.7:
        extremes = [float("nan"), float("inf"), -1e308, 5e-324] * series.dtype.is_float()
        value = pl.Series([dice.choice([*NUMBERS, *extremes, None])]).cast(series.dtype, strict=False)
        return series.clone().scatter(dice.randrange(len(series)), value)
    return dice.choice([series[1:], series.reverse(), series.clear(), series.shift(), pl.concat([series, series])])


def damaged(value, dice):
    """`value` with one part of it changed, and of the same type."""
    if isinstance(value, pl.Series):
        return damaged_series(value, dice)
    if isinstance(value, pl.DataFrame) and value.width:
        column = damaged_series(dice.choice(value.get_columns()), dice)
        return value.with_columns(column) if len(column) == value.height else value.reverse()[1:]
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return type(value)(dice.choice(NUMBERS))
    if isinstance(value, list | tuple) and value:
        at = dice.randrange(len(value))
        return type(value)([*value[:at], *[damaged(value[at], dice)] * dice.choice([0, 1, 1, 1, 2]), *value[at + 1 :]])
    if dataclasses.is_dataclass(value):
        changed, name = copy.copy(value), dice.choice(dataclasses.fields(value)).name
        object.__setattr__(changed, name, damaged(getattr(value, name), dice))
        return changed
    return value


@pytest.fixture(scope="module")
def shop():
    dice = random.Random(0)
    rows = [(id, item) for id in range(120) for item in {dice.choice("abc"), *dice.sample("abcdef", 2)}]
    id, item = pl.col("id"), pl.col("item")
    lines = pl.DataFrame(sorted(rows), ["id", "item"], orient="row").with_columns(
        who=id // 4, day=pl.date(2024, 1, 1 + id % 4), price=id % 5 - 1, kind=item.replace({"b": "a", "d": "c"})
    )
    roles = {"customer": "who", "time": "day", "value": "price", "hierarchy": "kind"}
    return bk.Transactions.from_long(lines, transaction="id", item="item", **roles)


@pytest.fixture(scope="module")
def people():
    return pl.DataFrame({"age": range(20, 80), "sex": ["f", "m"] * 30, "ill": [False] * 40 + [True] * 20})


def test_typed_arguments(shop, people):
    calls = [
        ("1d12h", lambda text: bk.mine_sequences(shop, min_count=20, within=text)),
        ("30 < age <= 61.5", lambda text: bk.covers(pl.DataFrame({"conditions": [[text]]}), people)),
        ("sex=f", lambda text: bk.discover_subgroups(people, text, holdout=None)),
        ("age > 50", lambda text: bk.discover_subgroups(people, text, holdout=None)),
    ]
    outcomes = set()
    for dice in tries(60):
        text, call = dice.choice(calls)
        try:
            outcomes.add(type(call(damaged_text(text, dice))))
        except bk.InputError:
            outcomes.add(bk.InputError)
    assert outcomes == {pl.DataFrame, bk.InputError}


def test_a_password_is_in_no_error_about_a_damaged_address(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for dice in tries(150):
        # No driver has this name, so nothing is connected to.
        place, options = (damaged_text(part, dice) for part in ("warehouse:5432/shop", "table=lines&mode=ro"))
        password = "hunter" + dice.choice(["", "@", "/", "#", ":", "%", " ", "é"]) + "secret"
        address = dice.choice(
            [f"nosuch://ann:{password}@{place}?{options}", f"nosuch://ann@{place}?password={password}"]
        )
        with pytest.raises(bk.InputError) as error:
            bk.read(address)
        assert "hunter" not in str(error.value), address


def test_json_lines_are_read_as_the_standard_parser_reads_them():
    lines = [json.dumps({"id": at // 2, "item": f"tea {at}", "price": at / 4}) for at in range(120)]
    read = 0
    for dice in tries(100):
        changed, at = lines[:], dice.choice([0, 1, 110, 119])
        changed[at] = damaged_text(changed[at], dice)
        if (table := regular_lines(bk.InputFile("a.jsonl", "\n".join(changed).encode()))) is not None:
            read += 1
            assert table.to_dicts() == [json.loads(line) for line in "\n".join(changed).split("\n") if line.strip()]
    assert read


def test_stored_results(shop, people, tmp_path):
    results = [
        bk.mine_sequences(shop, top_k=3, min_size=3),
        bk.mine_sequential_rules(shop, min_count=25, within="3d").head(3),
        bk.discover_sequences(bk.Transactions.from_sequences([["a", "b"]] * 20)).cast(
            {"median_gap": pl.Duration("us")}
        ),
        bk.discover_subgroups(people, "ill", holdout=None),
    ]
    texts = []
    for result, path in itertools.product(results, [tmp_path / "r.csv", tmp_path / "r.jsonl"]):
        bk.save(result, path)
        texts.append((path, path.read_text("utf-8")))
    loaded = 0
    for dice in tries(60):
        path, text = dice.choice(texts)
        path.write_text(damaged_text(text, dice), "utf-8")
        with suppress(bk.InputError):
            frame = bk.load(path)
            loaded += 1
            bk.save(frame, tmp_path / "again.parquet")
            bk.covers(frame, people) if "conditions" in frame.columns else bk.score(frame, ["phi"], shop)
    assert loaded


def test_tables_from_elsewhere(shop, tmp_path):
    bk.Recommender(shop).save(path := tmp_path / "model.parquet")
    model, itemsets, served = bk.load(path), bk.mine_itemsets(shop, min_count=5), 0
    for dice in tries(40):
        bk.save(damaged(model, dice), path)
        with suppress(bk.InputError):
            served += bk.Recommender.load(path).recommend(shop, 3).height
        with suppress(bk.InputError):
            bk.rules_from_itemsets(damaged(itemsets["itemset", dice.choice(["support", "count"]), "total"], dice))
    assert served


def test_native_entry_points(shop, people, monkeypatch):
    calls = []
    names = ["mine_sequences", "mine_sequential_rules", "discover_orders", "mine_high_utility", "itemset_values"]
    names += ["discover_subgroups", "estimate_subgroups", "are_new_subgroups", "covers", "cut_points"]
    names += ["fit_recommender", "discover_rules", "generate_rules", "sales"]
    names += ["expectations", "stratified_counts", "design_effects", "productivities"]
    names += [
        "compare_items",
        "compare_links",
        "mean_values_by_side",
        "number_rows",
        "number_texts",
        "count_rows",
        "rounded_products",
    ]
    names += ["count_next_steps", "count_funnel", "discover_precursors", "measure_precursors", "cover_precursors"]

    def recording(function):
        return lambda *arguments: calls.append((function, arguments[:])) or function(*arguments)

    for name in names:
        monkeypatch.setattr(_core, name, recording(getattr(_core, name)))
    bk.mine_sequences(shop, min_count=12, max_gap="2d", contains="a")
    bk.mine_sequences(shop, top_k=20, closed=True)
    bk.mine_sequential_rules(shop, min_count=20, within="2d")
    bk.discover_sequences(shop)
    bk.mine_high_utility(shop, top_k=10)
    bk.discover_rules(shop, rank_by="excess_value", levels="kind")
    rules = bk.mine_rules(shop, min_count=10, across="kind", measures=["adjusted_lift", "productivity_p"])
    bk.simpson(rules, shop, by="basket size")
    bk.mine_itemsets(shop, top_k=5, measures="value")
    bk.covers(bk.discover_subgroups(people, "ill"), people)
    bk.discover_subgroups(people, "age", holdout=None, diverse=False)
    bk.engine.cut_points(people["age"])
    bk.Recommender(shop)
    bk.compare(shop, last="3d", levels="kind")
    bk.discover_rules(shop, per_item=2)
    bk.discover_subgroups(people, "ill", adjust_for="sex", rank_by="mean", min_count=2)
    bk.mine_sequences(shop, top_k=5, consecutive=True, merge_repeats=True)
    bk.next_steps(shop, after="a")
    bk.funnel(shop, ["a", "b", "c"], within="2d")
    log = bk.Transactions.from_sequences([["a", "b", "end"]] * 30 + [["a", "c", "d"]] * 30)
    bk.covers(bk.score(bk.discover_precursors(log, "end"), log), log)
    priced = {"id": [1, 1], "item": ["a", "b"], "price": [0.5, 1.25], "kind": ["x", "x"]}
    priced = bk.Transactions.from_long(priced, transaction="id", item="item", value="price", hierarchy="kind")
    bk.mine_high_utility(priced, top_k=1)
    monkeypatch.undo()
    assert {function.__name__ for function, _ in calls} == set(names)
    for dice in tries(800):
        function, arguments = dice.choice(calls)
        limits = bk.Control(max_memory="100MB", timeout=2)
        arguments = [limits if isinstance(one, bk.Control) else one for one in arguments]
        at = dice.randrange(len(arguments))
        arguments[at] = damaged(arguments[at], dice)
        # The last three are how PyO3 refuses an argument. A panic is none of these.
        with suppress(bk.BasketryError, TypeError, ValueError, OverflowError):
            function(*arguments)

"""`scan` gives what `read` gives, from pieces so small that every boundary is crossed many times."""

import gzip
import itertools
import pickle
import random
import signal
import threading
import warnings
from contextlib import suppress
from pathlib import Path

import basketry as bk
import polars as pl
import psutil
import pytest
from brute import MINERS, Case, rule_rows
from polars.io.plugins import register_io_source
from polars.testing import assert_frame_equal

LONG = {"transaction": "receipt", "item": "product"}
NAMES = ["tea", "jam", " jam ", "crème", "cre\u0300me", "milk, 2%", '12" pizza', "two\nlines", "Total", "007", ""]


def lines(rows=30_000, seed=0):
    rng = random.Random(seed)
    receipts = [rng.randrange(rows // 4) for _ in range(rows)]
    return pl.DataFrame(
        {
            "receipt": receipts,
            "product": rng.choices(NAMES, k=rows),
            "quantity": rng.choices([-1, 1, 2, 10], k=rows),
            "times": [receipt % 4 for receipt in receipts],
        }
    )


def with_warnings(function, *arguments, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", bk.BasketryWarning)
        return function(*arguments, **options), sorted(str(one.message) for one in caught)


def assert_as_read(path, **options):
    whole, expected = with_warnings(bk.read, path, **options)
    scanned, warned = with_warnings(bk.scan, path, max_memory="2MB", **options)
    assert scanned.parts > 1
    assert (scanned.total, sorted(scanned.notes), warned) == (whole.total, sorted(whole.notes), expected)
    assert_frame_equal(scanned.items, whole.items)
    assert_frame_equal(*(bk.mine_itemsets(one, min_count=1, max_size=3) for one in (scanned, whole)))


@pytest.mark.parametrize("seed", range(4))
def test_shuffled_lines_give_the_answers_of_brute_force(tmp_path, seed):
    case = Case.random(seed, 3000)
    times = case.frequency or [1] * len(case.rows)
    rows = [(id, item, times[id]) for id, row in enumerate(case.rows) for item in [*row, *row[:1]] or [None]]
    frame = pl.DataFrame(rows, ["receipt", "product", "times"], orient="row").sample(
        fraction=1, shuffle=True, seed=seed
    )
    frame.write_parquet(tmp_path / "lines.parquet")
    tx = bk.scan(tmp_path / "lines.parquet", **LONG, frequency="times", max_memory="600kB")
    assert tx.parts > 1
    for miner in MINERS:
        assert bk.mine_itemsets(tx, min_count=300, miner=miner)["itemset", "count"].rows() == case.itemsets(miner, 300)
    rules = bk.mine_rules(tx, min_count=300, min_confidence=0.6)
    assert rule_rows(rules) == case.rules("frequent", 300, 0.6)
    scored = bk.score(rules["antecedent", "consequent"], ["productivity_p"], tx)
    whole = bk.Transactions.from_baskets(case.rows, frequency=case.frequency)
    assert_frame_equal(scored, bk.score(scored["antecedent", "consequent"], ["productivity_p"], whole))
    assert sum(batch["frequency"].sum() for batch in tx.batches(bk.Control())) == case.total


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"where": "product NOT LIKE 't%' AND quantity IN (1, 2)"},
        {"frequency": "times"},
        {"transaction": ["receipt", "times"]},
    ],
    ids=str,
)
@pytest.mark.parametrize("extension", ["csv", "parquet", "arrow"])
def test_line_items(tmp_path, extension, options):
    frame = lines().with_columns(pl.when(pl.col("receipt") % 97 > 0).then("receipt"))
    getattr(frame, f"write_{extension.replace('arrow', 'ipc')}")(path := tmp_path / f"lines.{extension}")
    assert_as_read(path, **LONG | options)


@pytest.mark.filterwarnings("ignore:Guessed that")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1251"])
def test_a_messy_export(tmp_path, encoding):
    rng = random.Random(1)
    names = ["Tea", "tea", "jam", '12" pizza', "Total"]
    late = ["свежее молоко", "чёрный хлеб", "сливочное масло"]
    rows = [f"{' ' * (n % 2)}{n % 5000:05};{rng.choice(names + late * (n > 20_000))}" for n in range(40_000)]
    rows[9000:9000] = ["", "Receipt;Product", ""]
    text = "\r\n".join(["Sales in May", "", "Receipt;Product", *rows, "(40000 rows)", "", ""])
    (path := tmp_path / "export.csv.gz").write_bytes(gzip.compress(text.encode(encoding)))
    assert_as_read(path, **LONG)
    assert_as_read(path, **LONG, merge_case=True)
    assert set(late) < set(bk.read(path, **LONG, merge_case=False).items["item"])


def test_a_footer_of_several_rows_with_no_line_end(tmp_path):
    rows = [f"{n // 3},tea{n % 5}" for n in range(40_000)]
    (path := tmp_path / "lines.csv").write_text("\n".join(["receipt,product", *rows, "Total,40000", "(40000 rows)"]))
    assert_as_read(path, **LONG)


def test_guessed_ids_that_repeat_far_apart_are_an_error(tmp_path):
    rows = [f'{n % 39_000},"tea,jam{n % 5}"' for n in range(40_000)]
    (path := tmp_path / "baskets.csv").write_text("\n".join(["transaction_id,items", *rows]))
    for function in (bk.read, bk.scan):
        with pytest.raises(bk.InputError, match="some repeat"):
            function(path, layout="baskets")


def test_a_row_that_looks_like_a_footer_is_kept_at_the_end_of_a_block(tmp_path):
    rows = [f"Total,{n}" if n == 8190 else f"tea{n % 3},{n}" for n in range(40_000)]
    (path := tmp_path / "lines.csv").write_text("\n".join(["product,receipt", *rows]))
    assert_as_read(path, **LONG)


@pytest.mark.parametrize("form", ["ragged", "cell", "list text", "fimi", "lists", "lists with ids"])
def test_baskets(tmp_path, form):
    rng = random.Random(2)
    baskets = [rng.sample(range(1, 40), rng.randint(1, 6)) for _ in range(20_000)]
    texts = [[f"item {item}" for item in basket] for basket in baskets]
    path, options = tmp_path / "baskets.csv", {"basket": "goods"}
    if form == "ragged":
        options = {"layout": "baskets"}
        path.write_text("".join(",".join(basket) + "\n" for basket in texts))
    elif form == "fimi":
        path, options = tmp_path / "baskets.dat", {}
        path.write_text("".join(" ".join(map(str, basket)) + "\n" for basket in baskets))
    elif form in ("cell", "list text"):
        cells = list(map("|".join if form == "cell" else str, texts))
        pl.DataFrame({"shop": "north", "goods": cells}).write_csv(path)
    else:
        path, options = tmp_path / "baskets.parquet", {"transaction": "id", **options} if "ids" in form else {}
        pl.DataFrame({"id": [n % 15_000 for n in range(20_000)], "goods": [None, [], *baskets[2:]]}).write_parquet(path)
    assert_as_read(path, **options)


def write_cells(path, cells):
    pl.DataFrame({"shop": "north", "goods": cells}).write_csv(path)
    return path


@pytest.mark.parametrize("later", ["jam", "tea|jam", "milk, 2%|jam"])
def test_cells_that_show_their_separator_late_or_never(tmp_path, later):
    cells = ["tea"] * 30_000 + [later] * 10_000 + ["gin"] * 30_000
    assert_as_read(write_cells(tmp_path / "baskets.csv", cells), basket="goods")


def test_each_file_may_have_its_own_separator(tmp_path):
    write_cells(tmp_path / "a.csv", ["tea|jam"] * 20_000)
    write_cells(tmp_path / "b.csv", ["tea;gin"] * 20_000)
    assert_as_read(tmp_path / "*.csv", basket="goods")


@pytest.mark.parametrize(
    ("first", "expected"),
    [(["milk, 2%"] * 9000, {"jam", "milk, 2%", "tea"}), (["['tea']"] * 9000, {"jam", "['tea']", "tea"})],
)
def test_all_the_cells_decide_how_they_are_split(tmp_path, first, expected):
    pl.DataFrame({"goods": first + ["tea;jam"] * 30_000}).write_parquet(path := tmp_path / "baskets.parquet")
    assert set(bk.scan(path, basket="goods", max_memory="2MB").items["item"]) == expected


def test_a_transaction_may_span_files_whose_integers_differ_in_width(tmp_path):
    frame = lines().with_columns(product=pl.col("product").str.len_bytes())
    frame[:10_000].cast(pl.Int32).write_parquet(tmp_path / "a.parquet")
    frame[:0].write_parquet(tmp_path / "b.parquet")
    frame[10_000:].cast(pl.Int64).rename(str.upper).write_parquet(tmp_path / "c.parquet")
    assert_as_read(tmp_path / "*.parquet", **LONG, where="times > 0")
    frame.cast({"receipt": pl.String}).write_parquet(tmp_path / "d.parquet")
    with pytest.raises(bk.InputError, match="different types in the column 'receipt'"):
        bk.scan(tmp_path / "*.parquet", **LONG)


@pytest.mark.parametrize("dtype", [pl.Int64, pl.Float64, pl.String, pl.Categorical, pl.Date])
def test_a_lazy_frame_is_as_from_long(dtype):
    receipt = pl.col("receipt").cast(pl.String) if dtype == pl.Categorical else pl.col("receipt")
    frame = lines().lazy().with_columns(receipt.cast(dtype), pl.col("product").cast(pl.Categorical))
    scanned, whole = bk.scan(frame, **LONG, max_memory="1MB"), bk.Transactions.from_long(frame, **LONG)
    assert_frame_equal(*(bk.mine_rules(one, min_count=5, min_confidence=0.3) for one in (scanned, whole)))


def test_strata_are_those_of_the_data_in_memory(tmp_path):
    frame = lines().with_columns(store=pl.when(pl.col("receipt") % 5 > 0).then(pl.col("receipt") % 3))
    frame.write_csv(path := tmp_path / "lines.csv")
    options = {**LONG, "attributes": ["store", "times"]}
    scanned, whole = bk.scan(path, **options, max_memory="2MB"), bk.read(path, **options)
    rules = bk.mine_rules(whole, min_support=0.05, min_confidence=0.3)
    assert rules.height
    assert_frame_equal(*(bk.stratify(rules, one, by=[["store", "times"]]) for one in (scanned, whole)))
    assert_frame_equal(*(bk.simpson(rules, one, by="store") for one in (scanned, whole)))


def test_parts_stay_small_when_there_are_more_than_one_deal_makes():
    frame = pl.select(receipt=pl.int_range(60_000) // 3, product=pl.int_range(60_000) % 7).lazy()
    tx = bk.scan(frame, **LONG, max_memory=100_000)
    assert tx.parts > 64
    assert (tx.total, tx.largest_part < 1200) == (20_000, True)


def test_one_transaction_larger_than_a_part():
    tx = bk.scan(pl.select(receipt=1, product=pl.int_range(50_000)).lazy(), **LONG, max_memory="2MB")
    assert (tx.total, tx.items.height) == (1, 50_000)


def test_no_rows(tmp_path):
    lines(100).write_parquet(path := tmp_path / "lines.parquet")
    with pytest.warns(bk.BasketryWarning, match="Kept 0 of 100 rows"):
        tx = bk.scan(path, **LONG, where="quantity > 99")
    with pytest.warns(bk.BasketryWarning, match="no items"):
        assert bk.mine_itemsets(tx, min_count=1).is_empty()
    lines(100).clear().write_parquet(path)
    with pytest.raises(bk.InputError, match="no rows of data"):
        bk.scan(path, **LONG)


@pytest.mark.parametrize(
    ("row", "problem"),
    [("1,tea,1,extra", "row 30,002 .* has more than the 3 cells"), ("1,tea,x", "has 'x' in row 30,001 of the data")],
)
def test_an_error_names_the_row_of_the_file(tmp_path, row, problem):
    rows = [f"{n},tea,1" for n in range(40_000)]
    (path := tmp_path / "lines.csv").write_text("\n".join(["receipt,product,n", *rows[:30_000], row, *rows[30_000:]]))
    with pytest.raises(bk.InputError, match=problem):
        bk.scan(path, **LONG, frequency="n", max_memory="2MB")


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"item": "prodcut"}, "Did you mean 'product'"),
        ({"where": pl.col("quantity") > pl.col("quantity").mean()}, "depend only on the current row"),
        ({"where": pl.len().over("receipt") > 1}, "depend only on the current row"),
        ({"frequency": "quantity", "where": "quantity > 0"}, "varies within transaction"),
        ({"item": None, "layout": "table"}, r"Use read\(\)"),
        ({"temp_dir": "no/such/folder"}, "another folder as temp_dir"),
        ({"encoding": "klingon"}, "no encoding"),
        ({"encoding": "ascii"}, "is not in ascii"),
    ],
)
def test_bad_arguments(tmp_path, options, problem):
    lines(200).write_csv(path := tmp_path / "lines.csv")
    with pytest.raises(bk.InputError, match=problem):
        bk.scan(path, **LONG | options)


def test_what_a_scan_cannot_do_says_what_can():
    tx = bk.scan(lines(200).lazy(), **LONG)
    rules = bk.mine_rules(tx, min_count=2)
    for attempt in (bk.forecast, lambda tx: bk.recommend(rules, tx)):
        with pytest.raises(bk.InputError, match=r"read\(\)"):
            attempt(tx)
    with pytest.raises(bk.InputError, match="where="):
        tx.filter("store = 'north'")
    with pytest.raises(bk.InputError, match=r"count\(\)"):
        tx.matching("tea")
    with pytest.raises(bk.InputError, match=r"Call scan\(\) there"):
        pickle.dumps(tx)


def test_a_file_that_changes_is_an_error(tmp_path):
    lines(200).write_csv(path := tmp_path / "lines.csv")
    tx = bk.scan(path, **LONG)
    with path.open("a") as file:
        file.write("1,gin,1,1\n")
    with pytest.raises(bk.InputError, match="has changed since"):
        bk.mine_rules(tx, min_count=2)
    path.unlink()
    with pytest.raises(bk.InputError, match="was removed since"):
        tx.count([["tea"]])


def held_in(folder):
    """The files in a folder that this process has open, though they have no name."""
    links = []
    for descriptor in Path("/proc/self/fd").iterdir():
        # Any thread may close a descriptor between the listing and this look at it.
        with suppress(FileNotFoundError):
            links.append(str(descriptor.readlink()))
    return [link for link in links if link.startswith(str(folder))]


def many_batches():
    frame = pl.select(receipt=pl.int_range(200_000), product=pl.int_range(200_000) % 5, n=pl.int_range(200_000) % 2)
    return pl.concat([frame[start : start + 1000].lazy() for start in range(0, frame.height, 1000)])


@pytest.fixture
def interrupts():
    """A job in the background inherits an order to ignore the signal."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.skipif(not psutil.LINUX, reason="looks at /proc")
@pytest.mark.parametrize("ending", ["close", "dropped"])
def test_temporary_files_have_no_name_and_go_with_the_scan(tmp_path, ending):
    tx = bk.scan(many_batches().head(20_000), **LONG, temp_dir=tmp_path, max_memory="1MB")
    bk.mine_itemsets(tx, min_count=2, miner="closed")
    assert (len(held_in(tmp_path)), list(tmp_path.iterdir())) == (1, [])
    if ending == "close":
        tx.close()
        with pytest.raises(bk.InputError, match="was closed"):
            tx.count([[1, 2]])
    else:
        del tx
    assert held_in(tmp_path) == []


@pytest.mark.skipif(not psutil.LINUX, reason="looks at /proc")
@pytest.mark.parametrize("failure", [bk.InputError, KeyboardInterrupt, bk.LimitError])
def test_temporary_files_have_no_name_and_go_with_a_failure_and_so_does_the_query(
    tmp_path, monkeypatch, interrupts, failure
):
    def check(control, *progress):
        """On the scan's own thread, so the moment is always the same: when it begins to deal lines to the disk."""
        if len(held_in(tmp_path)) == 2:
            assert list(tmp_path.iterdir()) == []
            if failure is KeyboardInterrupt:
                signal.raise_signal(signal.SIGINT)
            elif failure is bk.LimitError:
                control.timeout = 0
        real_check(control, *progress)

    def watched(receipts):
        read.append(len(receipts))
        return receipts

    real_check, read, threads = bk.Control.check, [], set(threading.enumerate())
    monkeypatch.setattr(bk.Control, "check", check)
    n = pl.when(pl.col("receipt") == 20_000).then(-1).otherwise("n").alias("n")
    frame = many_batches().with_columns(n, pl.col("receipt").map_batches(watched, pl.Int64, is_elementwise=True))
    # The traceback is kept, as a notebook keeps it.
    with pytest.raises(failure) as kept:
        bk.scan(frame, **LONG, frequency="n", temp_dir=tmp_path, max_memory="1MB")
    assert kept.traceback
    assert held_in(tmp_path) == []
    assert set(threading.enumerate()) <= threads
    assert read


def test_a_query_that_is_stopped_reads_no_further():
    batch = pl.DataFrame({"receipt": range(10_000), "product": 1, "n": -1})
    remaining = itertools.repeat(batch, 100_000)
    frame = register_io_source(lambda *_: remaining, schema=batch.schema)
    with pytest.raises(bk.InputError, match="column 'n'"):
        bk.scan(frame, **LONG, frequency="n", max_memory="1MB")
    assert next(remaining, None) is batch


def test_a_failure_within_a_lazy_frame_is_the_frames_own():
    frame = lines(200).lazy().with_columns(pl.col("product").cast(pl.Int64))
    with pytest.raises(bk.InputError, match=r"^The frame could not be computed: conversion from `str` to `i64` failed"):
        bk.scan(frame, **LONG)

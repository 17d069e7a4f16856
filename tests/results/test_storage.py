import csv
import json
import math
import random
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal

import basketry as bk
import openpyxl
import polars as pl
import pytest
from polars.testing import assert_frame_equal

FORMATS = ["parquet", "csv", "jsonl", "xlsx", "sqlite"]
AWKWARD = [
    *("a,b", "it's", "=1+1", "<b>", "+49", "-5", "@SUM(A1)", "{=1+1}", '12" pizza', "back\\slash\\", "x;=2+2", "a|b"),
    *("00123", "123", "1/2", "1e5", "TRUE", "NaN", "null", "NA", "inf", "", " padded ", "tab\there", "two\nlines"),
    *("cr\rlf\r\n", "nul\0", "\x1b[31mred", "\x9b", "café", "cafe\u0301", "牛乳", "🍺", "\u202eright", "_x0041_", "{}"),
    *("age=(30, 40]", "'); DROP TABLE rules; --", "http://example.org", "basketry=9", '"', "1,5", "\ufeff", "\xa0"),
]
NUMBERS = [0.1 + 0.2, math.inf, -math.inf, math.nan, None, 5e-324, 1.7976931348623157e308, -1 / 3, 1.0, 1e-12, 2.0**60]
every_format = pytest.mark.parametrize("extension", FORMATS)


def round_trip(frame, folder, extension):
    bk.save(frame, path := folder / f"saved.{extension}")
    return bk.load(path)


def assert_same(got, expected):
    assert_frame_equal(got, expected, check_exact=True)


@pytest.fixture
def awkward():
    """Negated and plain rules with each awkward label in a list and alone, and each awkward number."""
    rows = len(AWKWARD)
    return pl.DataFrame(
        {
            "antecedent": [[label] for label in AWKWARD],
            "consequent": [AWKWARD[place + 1 : place + 3] or ["z"] for place in range(rows)],
            "negated": [place % 3 == 0 for place in range(rows)],
            "count": [2**62 + place if place == 1 else place for place in range(rows)],
            "lift": (NUMBERS * rows)[:rows],
            "conviction": (NUMBERS * rows)[1 : rows + 1],
            "attribute": AWKWARD,
            '=odd "name", this': [None, *AWKWARD[1:]],
        }
    )


@every_format
def test_awkward_labels_and_numbers_come_back(awkward, tmp_path, extension):
    assert_same(round_trip(awkward, tmp_path, extension), awkward)


@every_format
@pytest.mark.parametrize(
    "labels", [[1, 20], ["1", "20"], [-(2**63), 2**63 - 1], [0, 2**64 - 1], pl.Series([1, 2], dtype=pl.UInt8)]
)
def test_items_keep_their_dtype_with_rows_or_without(tmp_path, extension, labels):
    baskets = labels.implode() if isinstance(labels, pl.Series) else [labels]
    for frame in (bk.mine_rules(baskets, min_count=1, measures="conviction"), bk.mine_itemsets(baskets, min_count=1)):
        assert_same(round_trip(frame, tmp_path, extension), frame)
        assert_same(round_trip(frame.clear(), tmp_path, extension), frame.clear())


@every_format
def test_every_kind_of_result_comes_back(tmp_path, extension):
    table = {"size": list("SSSSLLLL"), "treatment": list("AABBAABB"), "success": ["yes", "no"] * 4}
    tx = bk.Transactions.from_table(table | {"n": [81, 6, 234, 36, 192, 71, 55, 25]}, frequency="n")
    rules = bk.discover_rules(tx, negative=True, measures=["confidence_interval"])
    results = [rules, bk.simpson(rules, tx), bk.stratify(rules, tx), bk.recommend(rules, [["size=S"]]), tx.items]
    sizes = bk.forecast([range(100)], timeout=600)
    for frame in (*results, sizes, bk.apriori_trace(tx, min_count=100), bk.list_plugins()):
        assert frame.height
        assert_same(round_trip(frame, tmp_path, extension), frame)


@every_format
def test_columns_that_users_add_come_back(tmp_path, extension):
    frame = pl.DataFrame(
        {
            "itemset": [["a"], [], None],
            "day": [date(2024, 2, 1), None, date(1800, 1, 1)],
            "at": [datetime(2024, 2, 1, 3, 4, 5, 678), None, None],
            "utc": [datetime(2024, 2, 1, tzinfo=UTC), None, None],
            "price": [Decimal("1.10"), Decimal("-2.50"), None],
            "kind": pl.Series(["=a", "b", None], dtype=pl.Enum(["b", "=a"])),
            "shelf": pl.Series(["007", "1.5", None], dtype=pl.Categorical),
            "share": pl.Series([0.1, None, 3], dtype=pl.Float32),
            "blank": pl.Series([None] * 3, dtype=pl.Float64),
            "nothing": [None] * 3,
            "Lift": [1, 2, 3],
        }
    )
    assert_same(round_trip(frame, tmp_path, extension), frame)


@every_format
def test_random_labels_come_back(tmp_path, extension):
    dice = random.Random(3)
    labels = ["".join(dice.choices("ab1 ,;{}\"'\\=-\n\r\t.é", k=dice.randint(0, 5))) for _ in range(900)]
    frame = pl.DataFrame({"itemset": [labels[start : start + 3] for start in range(0, 900, 3)], "note": labels[:300]})
    assert_same(round_trip(frame, tmp_path, extension), frame)


def test_csv_is_a_plain_readable_rectangle(five_baskets, tmp_path):
    bk.save(bk.mine_rules(five_baskets, min_count=3, min_confidence=1), tmp_path / "rules.csv")
    assert (tmp_path / "rules.csv").read_text().splitlines() == [
        "antecedent,consequent,count,antecedent_count,consequent_count,total,support,confidence,lift,basketry=1",
        "{Beer},{Diapers},3,3,4,5,0.6,1.0,1.25,",
    ]


@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_label_in_a_csv_starts_a_formula_in_any_locale(awkward, tmp_path, delimiter):
    bk.save(awkward.drop("lift", "conviction"), tmp_path / "rules.csv")
    with (tmp_path / "rules.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file, delimiter=delimiter) for cell in row]
    assert len(cells) > len(AWKWARD)
    assert not [cell for cell in cells if cell.lstrip().startswith(("=", "+", "-", "@", "{="))]


def test_a_workbook_has_numbers_and_text_but_no_formula_or_link(awkward, tmp_path):
    bk.save(awkward, tmp_path / "rules.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "rules.xlsx")["rules"]
    assert {cell.data_type for row in sheet for cell in row} == {"s", "n", "b"}
    assert [cell.value for cell in sheet[3]][:3] == ["{it's}", '{"=1+1", <b>}', False]
    assert sheet["E2"].value == 0.1 + 0.2
    assert b"hyperlink" not in zipfile.ZipFile(tmp_path / "rules.xlsx").read("xl/worksheets/sheet1.xml")


def test_what_a_sheet_cannot_hold_is_an_error(tmp_path):
    with pytest.raises(bk.InputError, match="1,048,575 rows"):
        bk.save(pl.int_range(2**20, eager=True).to_frame("count"), tmp_path / "big.xlsx")
    with pytest.raises(bk.InputError, match="32,767 characters"):
        bk.save(pl.DataFrame({"itemset": [["x" * 40_000]]}), tmp_path / "big.xlsx")
    assert not list(tmp_path.iterdir())


def test_json_lines_are_strict_json(awkward, tmp_path):
    bk.save(awkward, tmp_path / "rules.jsonl")
    rows = [
        json.loads(line, parse_constant=pytest.fail) for line in (tmp_path / "rules.jsonl").read_bytes().splitlines()
    ]
    assert [row["antecedent"] for row in rows] == [[label] for label in AWKWARD]
    assert [row["lift"] for row in rows[:5]] == [0.1 + 0.2, "inf", "-inf", "NaN", None]


def test_json_lines_that_were_filtered_still_load(awkward, tmp_path):
    bk.save(awkward, path := tmp_path / "rules.jsonl")
    lines = path.read_bytes().splitlines()
    path.write_bytes(b"\n".join(reversed(lines)))
    assert_same(bk.load(path), awkward.reverse())
    path.write_bytes(b"\n".join(lines[1:]))
    assert_same(bk.load(path), awkward[1:])


def test_plain_sql_finds_rules_by_item_through_an_index(tmp_path):
    rules = pl.DataFrame(
        {
            "antecedent": [["a"], ["beer"], ["b"], ["c"], ["d"]],
            "consequent": [["beer", "gin"], ["a"], ["beer"], ["beer"], ["beer"]],
            "negated": [False, False, True, False, False],
            "lift": [3.0, 3.0, 3.0, math.nan, math.inf],
        }
    )
    bk.save(rules, tmp_path / "rules.sqlite")
    query = """SELECT antecedent FROM rules JOIN rule_items USING (rule_id)
               WHERE item = 'beer' AND side = 'consequent' AND lift > 2"""
    with closing(sqlite3.connect(tmp_path / "rules.sqlite")) as database:
        assert database.execute(query).fetchall() == [("{a}",), ("{d}",)]
        assert "SCAN" not in str(database.execute(f"EXPLAIN QUERY PLAN {query}").fetchall())


@pytest.mark.parametrize("is_ours", [False, True])
def test_a_database_with_other_tables_is_not_replaced(awkward, tmp_path, is_ours):
    path = tmp_path / "shop.db"
    if is_ours:
        bk.save(awkward, path)
    with closing(sqlite3.connect(path)) as database:
        database.execute("CREATE TABLE customers (name)")
    before = path.read_bytes()
    with pytest.raises(bk.InputError, match="also contains 'customers'"):
        bk.save(awkward, path)
    assert path.read_bytes() == before


@every_format
@pytest.mark.parametrize(
    ("failure", "raised"),
    [(OSError(28, "No space left on device"), bk.InputError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failed_save_leaves_the_old_file(awkward, tmp_path, monkeypatch, extension, failure, raised):
    bk.save(awkward, path := tmp_path / f"rules.{extension}")

    def fail(frame, draft):
        draft.write_bytes(b"half")
        raise failure

    monkeypatch.setattr(bk.Writer, "__call__", lambda _, frame, draft: fail(frame, draft))
    with pytest.raises(raised):
        bk.save(awkward.head(1), path)
    assert list(tmp_path.iterdir()) == [path]
    assert_same(bk.load(path), awkward)


def test_saving_again_keeps_a_link_and_private_permissions(awkward, tmp_path):
    bk.save(awkward, real := tmp_path / "real.csv")
    real.chmod(0o600)
    (link := tmp_path / "link.csv").symlink_to(real)
    bk.save(awkward.head(2), link)
    assert (link.is_symlink(), real.stat().st_mode & 0o777, bk.load(real).height) == (True, 0o600, 2)


def test_a_csv_that_is_cut_anywhere_within_a_row_is_refused(tmp_path):
    rules = bk.mine_rules([["a", "b"], ["a", "b", "c"]], min_count=1).tail(3)
    bk.save(rules, path := tmp_path / "rules.csv")
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        if whole[:length].endswith(b"\n") or (whole[length:].startswith(b"\n") and b"\n" in whole[:length]):
            assert bk.load(path).equals(rules.head(whole[: length + 1].count(b"\n") - 1))
        else:
            with pytest.raises(bk.InputError, match=r"cut short|is empty"):
                bk.load(path)


def test_a_failed_write_is_not_blamed_on_the_writer(tmp_path):
    with pytest.raises(bk.InputError, match=r"Cannot write .*struct type with no child"):
        bk.save(pl.DataFrame({"nothing": [{}]}), tmp_path / "odd.parquet")
    assert not list(tmp_path.iterdir())


@every_format
def test_a_newer_version_is_refused(awkward, tmp_path, monkeypatch, extension):
    with monkeypatch.context() as later:
        for module in ("stamp", "parquet", "sqlite"):
            later.setattr(f"basketry.builtin.writers.{module}.VERSION", 2)
        bk.save(awkward, path := tmp_path / f"rules.{extension}")
    with pytest.raises(bk.InputError, match=r"version 2.*Upgrade"):
        bk.load(path)


@every_format
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_file_that_was_cut_short_is_an_error(five_baskets, tmp_path, extension, kept):
    bk.save(bk.mine_rules(five_baskets, min_count=1), path := tmp_path / f"rules.{extension}")
    data = path.read_bytes()
    path.write_bytes(data[: int(kept * len(data))].rstrip(b",\n}"))
    with pytest.raises(bk.InputError, match=f"rules.{extension}"):
        bk.load(path)


def test_a_csv_that_a_spreadsheet_saved_again_loads(tmp_path):
    text = "My rules;;;;\r\nAntecedent;Consequent;negated;lift;basketry=1;note\r\n"
    text += '{café, b};"{""1""}";FALSE;1,5E+00;;good\r\n;;;;;\r\n'
    (tmp_path / "rules.csv").write_bytes(text.encode("utf-16"))
    assert bk.load(tmp_path / "rules.csv").rows() == [(["café", "b"], ["1"], False, 1.5, "good")]


@every_format
@pytest.mark.parametrize("converted", [pl.DataFrame.lazy, pl.DataFrame.to_pandas, pl.DataFrame.to_arrow])
@pytest.mark.parametrize("labels", [["a,b", "007"], [7, 20]])
def test_a_frame_of_any_library_is_saved(tmp_path, extension, converted, labels):
    rules = bk.mine_rules([labels, labels[:1]], min_count=1)
    assert_same(round_trip(converted(rules), tmp_path, extension), rules)


@pytest.mark.parametrize("extension", ["csv", "jsonl"])
def test_a_result_saved_again_in_a_code_page_is_refused(tmp_path, extension):
    bk.save(bk.mine_rules([["Gruyère", "bière"]], min_count=1), path := tmp_path / f"rules.{extension}")
    path.write_bytes(path.read_text("utf-8-sig").encode("cp1252"))
    with pytest.raises(bk.InputError, match="Save it again as UTF-8"):
        bk.load(path)


@pytest.mark.parametrize("extension", ["csv", "jsonl"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_no_label_changes_what_encoding_a_stored_file_is_taken_for(tmp_path, extension, encoding):
    itemsets = bk.mine_itemsets([["<meta charset='cp1252'>", "milk"]], min_count=1)
    bk.save(itemsets, path := tmp_path / f"itemsets.{extension}")
    path.write_bytes(path.read_text("utf-8-sig").encode(encoding))
    assert_frame_equal(bk.load(path), itemsets)


def test_keys_added_to_json_lines_are_kept(tmp_path):
    itemsets = bk.mine_itemsets([list("abcdefgh")], min_count=1)
    bk.save(itemsets, path := tmp_path / "itemsets.jsonl")
    path.write_text(path.read_text().removesuffix("}\n") + ',"note":"ask"}\n')
    assert_frame_equal(bk.load(path), itemsets.with_columns(note=pl.Series([None] * 254 + ["ask"])))


def test_notes_below_the_stamp_or_beyond_it_are_kept(tmp_path):
    (tmp_path / "r.csv").write_text("itemset,count,basketry=1,,\n{a},1,ask,,\n{b},2,,,good\n")
    expected = {"itemset": [["a"], ["b"]], "count": [1, 2], "column_3": ["ask", None], "column_5": [None, "good"]}
    assert bk.load(tmp_path / "r.csv").to_dict(as_series=False) == expected


def test_a_csv_that_was_saved_as_a_workbook_keeps_its_stamp(tmp_path):
    book = openpyxl.Workbook()
    for row in [("itemset", "count", "basketry=1&itemset=List(UInt8)"), ("{1, 2}", 3)]:
        book.active.append(row)
    book.save(tmp_path / "r.xlsx")
    expected = pl.DataFrame({"itemset": [[1, 2]], "count": [3]}, schema_overrides={"itemset": pl.List(pl.UInt8)})
    assert_same(bk.load(tmp_path / "r.xlsx"), expected)


def test_a_renamed_sheet_is_found_but_never_guessed(awkward, tmp_path):
    bk.save(awkward.head(1), path := tmp_path / "r.xlsx")
    book = openpyxl.load_workbook(path)
    book["rules"].title = "Règles"
    book.move_sheet("basketry", -1)
    book.save(path)
    assert bk.load(path)["antecedent"].to_list() == [["a,b"]]
    book.create_sheet("Notes", 0)["A1"] = "hello"
    book.save(path)
    with pytest.raises(bk.InputError, match=r"Name exactly one.*'Notes', 'Règles'"):
        bk.load(path)


def test_the_loss_of_the_column_negated_is_noticed(awkward, tmp_path):
    bk.save(awkward.head(2), path := tmp_path / "r.xlsx")
    book = openpyxl.load_workbook(path)
    book["rules"].delete_cols(3)
    book.save(path)
    with pytest.raises(bk.InputError, match="'negated' is missing"):
        bk.load(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('"{a, b}",1,\nitemset,count,basketry=1\n{c},2,\n', "Row 1 has items where the header should be"),
        ("{a},1,\n{c},2,\n", "Row 1 has items where the header should be"),
        ("itemset;total;basketry=1\n{a};5.000;\n", "Row 2 has '5.000' in 'total'"),
    ],
)
def test_an_edit_that_would_lose_rows_or_change_a_count_is_refused(tmp_path, text, message):
    (tmp_path / "r.csv").write_text(text)
    with pytest.raises(bk.InputError, match=message):
        bk.load(tmp_path / "r.csv")


def test_measures_stay_numbers_when_no_row_is_left(tmp_path):
    (tmp_path / "r.csv").write_text("itemset,cosine\n")
    assert bk.load(tmp_path / "r.csv").schema == {"itemset": pl.List(pl.String), "cosine": pl.Float64}


def test_a_cell_that_was_spoilt_is_named(tmp_path):
    (tmp_path / "rules.csv").write_text("itemset,count,basketry=1\n{a},1,\n{b,2,\n")
    with pytest.raises(bk.InputError, match=r"Row 3 has '\{b' in 'itemset'"):
        bk.load(tmp_path / "rules.csv")


def test_a_file_of_baskets_is_not_taken_for_a_damaged_result(tmp_path):
    (tmp_path / "baskets.csv").write_text("tea\ntea,jam\n")
    with pytest.raises(bk.InputError, match="not a stored result"):
        bk.load(tmp_path / "baskets.csv")


def test_bad_arguments_say_what_to_do(awkward, tmp_path):
    for call, message in [
        (lambda: bk.save(awkward, tmp_path / "rules.xls"), "Did you mean '.xlsx'"),
        (lambda: bk.save(awkward, tmp_path / "gone" / "rules.csv"), "no folder"),
        (lambda: bk.save("rules.csv", awkward), "frame and then a path"),
        (lambda: bk.save(bk.Transactions.from_baskets([["a"]]), tmp_path / "a.csv"), "got a Transactions"),
        (lambda: bk.save(awkward.select(pl.struct("count")), tmp_path / "rules.csv"), "only Parquet"),
        (lambda: bk.load(tmp_path / "rules.csv"), "no file"),
    ]:
        with pytest.raises(bk.InputError, match=message):
            call()


@every_format
@pytest.mark.parametrize("name", ["^a.*$", "^.*$", "*", "", " "])
def test_a_column_may_have_any_name(five_baskets, tmp_path, extension, name):
    rules = bk.mine_rules(five_baskets, min_count=3).head(2)
    for values in (
        [0.1 + 0.2, math.nan],
        ["x", "=y"],
        [1, None],
        [["p"], ["q", "r"]],
        [True, None],
        [Decimal("10.50"), Decimal("12345678901234567890.25")],
    ):
        frame = pl.DataFrame(rules.to_dict() | {name: pl.Series(values)})
        loaded = round_trip(frame, tmp_path, extension)
        assert (loaded.schema, repr(loaded.rows())) == (frame.schema, repr(frame.rows()))


def test_decimals_compare_as_numbers_in_sql(tmp_path):
    bk.save(pl.DataFrame({"margin": [Decimal("10.50"), Decimal("8.25")]}), path := tmp_path / "margins.sqlite")
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("SELECT margin FROM results WHERE margin > 9").fetchall() == [(10.5,)]


def test_a_cell_is_measured_as_excel_measures_it(tmp_path):
    with pytest.raises(bk.InputError, match="32,767 characters"):
        bk.save(pl.DataFrame({"note": ["🍺" * 20_000]}), tmp_path / "notes.xlsx")


@pytest.mark.parametrize("was_saved", [True, False])
def test_a_workbook_with_other_work_is_not_replaced(five_baskets, tmp_path, was_saved):
    rules, path = bk.mine_rules(five_baskets, min_count=3), tmp_path / "rules.xlsx"
    bk.save(rules, path)
    book = openpyxl.load_workbook(path) if was_saved else openpyxl.Workbook()
    book.create_sheet("budget")["A1"] = 12
    book.save(path)
    before = path.read_bytes()
    with pytest.raises(bk.InputError, match="'budget'"):
        bk.save(rules, path)
    assert path.read_bytes() == before


def test_the_draft_of_a_killed_save_is_removed_by_the_next(five_baskets, tmp_path):
    killed = (
        "import os, basketry as bk, polars as pl; os.fsync = lambda _: os._exit(9); "
        "bk.save(pl.DataFrame({'a': [1]}), 'rules.csv')"
    )
    assert subprocess.run([sys.executable, "-c", killed], cwd=tmp_path, check=False).returncode == 9
    assert len(list(tmp_path.iterdir())) == 1
    bk.save(bk.mine_rules(five_baskets, min_count=3), path := tmp_path / "rules.csv")
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["a?mode=memory#b %41.sqlite", "é \udcff.sqlite"])
def test_sqlite_takes_any_path_even_one_that_starts_like_a_network_share(tmp_path, five_baskets, name):
    rules = bk.mine_rules(five_baskets, min_count=3)
    bk.save(rules, f"/{tmp_path / name}")
    assert bk.load(f"/{tmp_path / name}").equals(rules)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_stray_cell_far_from_a_saved_sheet_is_an_error_and_no_crash(tmp_path):
    bk.save(bk.mine_itemsets([["tea", "jam"]], min_count=1), path := tmp_path / "itemsets.xlsx")
    book = openpyxl.load_workbook(path)
    book["itemsets"]["XFD1048576"] = "oops"
    book.save(path)
    with pytest.raises(bk.LimitError, match="stray cell"):
        bk.load(path)

"""Small files that would take a great deal of memory or time are read within the limits, or refused."""

import gzip
import io
import json
import subprocess
import sys

import basketry as bk
import polars as pl
import psutil
import pytest
import xlsxwriter

LONG = {"transaction": "id", "item": "item"}
# Prints the outcome, and by how many megabytes the peak rose over that of reading a tiny file.
MEASURE = """
import io, json, re, sys
import basketry as bk

def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) // 1000

bk.read(io.BytesIO(b"id,item\\n1,tea\\n"), transaction="id", item="item")
before = peak()
for path, arguments in json.loads(sys.argv[1]):
    try:
        outcome = bk.read(path, max_memory="100MB", **arguments).total
    except bk.BasketryError as error:
        outcome = "LimitError" if isinstance(error, bk.LimitError) else "InputError"
    print(json.dumps([outcome, peak() - before]))
"""


def workbook(row, column):
    with xlsxwriter.Workbook(stream := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["id", "item"])
        sheet.write_row(1, 0, [1, "tea"])
        sheet.write(row, column, "x")
    return stream.getvalue()


def equal_rows():
    pl.select(id=pl.repeat(1, 1_000_000), item=2).write_parquet(stream := io.BytesIO())
    pl.concat([pl.scan_parquet(stream.getvalue())] * 20).sink_parquet(stream := io.BytesIO())
    return stream.getvalue()


def as_lines(rows):
    return "\n".join(map(json.dumps, rows)).encode()


def wide(columns, rows):
    return (",".join(f"c{at}x" for at in range(columns)) + "\n" + (",".join("1" * columns) + "\n") * rows).encode()


@pytest.mark.skipif(not psutil.LINUX, reason="looks at /proc")
def test_memory_stays_within_the_limit(tmp_path):
    long_basket = ",".join(f"i{at}" for at in range(10_000)) + "\n" + "".join(f"i{n},i{n + 1}\n" for n in range(2000))
    files = {
        "basket.csv": (long_basket.encode(), {"layout": "baskets"}, 2001),
        "guessed.csv": (long_basket.encode(), {}, 2001),
        "keys.jsonl": (as_lines({"id": 1, "item": "a", "x": {f"k{n}": 1}} for n in range(3000)), LONG, "LimitError"),
        "deep.jsonl": (b'{"id": 1, "item": "a", "x": %b1%b}\n' % (b'{"a":' * 500, b"}" * 500) * 2, LONG, "InputError"),
        "rows.csv.gz": (gzip.compress(b"id,item\n") + gzip.compress(b"1,tea\n" * 10**6) * 15, LONG, "LimitError"),
        "line.csv.gz": (gzip.compress(b"a," * 10**6) * 45, {}, "LimitError"),
        "equal.parquet": (equal_rows(), LONG, "LimitError"),
        "wide.csv": (wide(100_000, 2), {"layout": "onehot"}, "LimitError"),
        "corner.xlsx": (workbook(1_048_575, 16_383), LONG, "LimitError"),
        "far.xlsx": (workbook(1_000_000, 30), LONG, "LimitError"),
    }
    for name, (data, _, _) in files.items():
        (tmp_path / name).write_bytes(data)
    calls = json.dumps([(str(tmp_path / name), arguments) for name, (_, arguments, _) in files.items()])
    printed = subprocess.run([sys.executable, "-c", MEASURE, calls], capture_output=True, text=True, check=True).stdout
    outcomes, peaks = zip(*map(json.loads, printed.splitlines()), strict=True)
    assert dict(zip(files, outcomes, strict=True)) == {name: outcome for name, (_, _, outcome) in files.items()}
    # What one read has freed may not have gone back to the system when the next begins.
    assert max(peaks) < 200, peaks


@pytest.mark.parametrize(
    ("data", "name", "arguments"),
    [
        (wide(500, 2), "a.csv", {"layout": "onehot"}),
        (wide(500, 2), "a.csv", {"layout": "table"}),
        (workbook(2, 0), "a.xlsx", LONG),
    ],
    ids=["onehot", "table", "workbook"],
)
def test_reading_heeds_the_timeout(data, name, arguments, read, monkeypatch):
    def check(control, *progress):
        """The time runs out at a fixed step, which only a loop over the columns or a wait for the script reaches."""
        steps.append(None)
        control.timeout = 0 if len(steps) > (3 if name == "a.xlsx" else 400) else control.timeout
        real_check(control, *progress)

    real_check, steps = bk.Control.check, []
    monkeypatch.setattr(bk.Control, "check", check)
    with pytest.raises(bk.LimitError, match="timeout"):
        read(data, name, **arguments)
    assert not [one for one in psutil.Process().children() if "script.py" in " ".join(one.cmdline())]


def test_the_limits_on_width_and_nesting(read):
    with pytest.raises(bk.InputError, match="100,001 columns, and at most 100,000"):
        read(wide(100_001, 2), layout="onehot")
    nested = b'{"id": 1, "item": "[[{", "x": %b%b}\n'
    assert read(nested % (b"[" * 31, b"]" * 31) * 2, "a.jsonl", **LONG).total == 1
    with pytest.raises(bk.InputError, match="more than 32 deep"):
        read(nested % (b"[" * 32, b"]" * 32) * 2, "a.jsonl", **LONG)

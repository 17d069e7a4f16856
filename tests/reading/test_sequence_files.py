"""Sequences in files: one in each row, cSPADE's format, SPMF's without its ends, and XES."""

import gzip
import json
from datetime import UTC, datetime

import basketry as bk
import polars as pl
import pytest

PATHS = [["home", "cart", "home"], ["cart"], ["home", "pay"]]
XES = """<?xml version="1.0" encoding="UTF-8"?>
<log xes.version="1.0" xmlns="http://www.xes-standard.org/">
  <global scope="event"><string key="concept:name" value="default"/></global>
  <trace><string key="concept:name" value="c1"/><int key="age" value="70"/>
    <event><string key="concept:name" value="admit"/>
      <date key="time:timestamp" value="2024-01-31T10:00:00.000+01:00"/></event>
    <event><string key="concept:name" value="x &amp; y"/>
      <date key="time:timestamp" value="2024-01-31T11:00:00+01:00"/></event>
  </trace>
  <trace><string key="concept:name" value="c2"/><int key="age" value="30"/>
    <event><string key="concept:name" value="admit"/>
      <date key="time:timestamp" value="2024-02-01T09:00:00Z"/></event>
  </trace>
</log>"""


def sequences_of(tx):
    lines = pl.concat(tx.lines(bk.Control())).sort("customer", "time", "item")
    lines = lines.with_columns(item=tx.items["item"].gather(lines["item"]))
    elements = lines.group_by("customer", "time", maintain_order=True).agg("item")
    return elements.group_by("customer", maintain_order=True).agg("item")["item"].to_list()


@pytest.mark.parametrize("function", [bk.read, bk.scan])
@pytest.mark.parametrize(
    ("name", "text", "arguments"),
    [
        ("a.csv", "".join(",".join(path) + "\n" for path in PATHS), {}),
        ("a.csv", "".join(",".join([*path, "", ""][:3]) + "\n" for path in PATHS), {}),
        ("a.txt", "".join(" ".join(path) + "\n" for path in PATHS), {"separator": " "}),
        (
            "a.csv",
            "id,path\n" + "".join(f'S{at},"{path}"\n' for at, path in enumerate(PATHS)),
            {"basket": "path", "customer": "id"},
        ),
        (
            "a.csv",
            "path\n" + "".join(" > ".join(path) + "\n" for path in PATHS),
            {"basket": "path", "item_separator": ">"},
        ),
        ("a.json", json.dumps(PATHS), {}),
    ],
)
def test_a_sequence_in_each_row(function, name, text, arguments, tmp_path):
    (tmp_path / name).write_text(text)
    tx = function(tmp_path / name, layout="sequences", **arguments)
    assert sequences_of(tx) == [[[item] for item in path] for path in PATHS]


def test_elements_of_several_items_and_empty_sequences(read):
    tx = read('{"s": [["b", "a"], ["c"]]}\n{"s": []}\n', "a.jsonl", layout="sequences")
    assert (sequences_of(tx), tx.customers.n_unique()) == ([[["a", "b"], ["c"]]], 2)


def test_sequences_are_numbered_across_files(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.dat").write_text("3 1 3\n")
    assert sequences_of(bk.read(tmp_path / "*.dat", layout="sequences")) == [[[3], [1], [3]]] * 2


def test_cspade(read):
    assert sequences_of(read("1 10 2 C D\n1 15 1 A\n2 10 1 D\n", "a.txt")) == [[["C", "D"], ["A"]], [["D"]]]
    with pytest.raises(bk.InputError, match="line 2 should contain a sequence, a time, a size"):
        read("1 1 1 5\n1 2 3 5 6\n", "a.txt", format="cspade")


def test_lines_that_end_in_minus_one(read):
    assert sequences_of(read("1 2 -1 3 -1\n2 -1\n", "a.txt")) == [[[1, 2], [3]], [[2]]]


def test_xes(read):
    tx = read(gzip.compress(XES.encode()), "a.xes.gz", attributes="case:age")
    assert sequences_of(tx) == [[["admit"], ["x & y"]], [["admit"]]]
    assert (tx.times[0], tx.filter('"case:age" > 65').total) == (datetime(2024, 1, 31, 9, tzinfo=UTC), 2)
    assert sequences_of(read(XES.replace("time:timestamp", "when"), "a.xml")) == sequences_of(tx)
    with pytest.raises(bk.InputError, match="cut short"):
        read(XES[:-20], "a.xes")


def test_public_files(shared):
    tx = bk.read(shared / "data/logs/cspade.txt.gz")
    assert (tx.items.height, tx.customers.n_unique()) == (77, 10_000)
    lines = gzip.decompress((path := shared / "data/logs/nasa.txt.gz").read_bytes()).splitlines()
    tx = bk.read(path, layout="sequences")
    assert (tx.customers.n_unique(), tx.total) == (len(lines), sum(len(line.split()) for line in lines))

"""Archives, folders of partitions, and the formats of Orange, SPMF and Arrow."""

import csv
import io
import random
import zipfile
from decimal import Decimal

import basketry as bk
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from basketry.builtin.readers.delimited import Dialect

LONG = {"transaction": "id", "item": "item"}
LINES = "id,item\n1,tea\n1,jam\n2,tea\n"
TWO = [{"tea", "jam"}, {"tea"}]


def zipped(files):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def lines_of(tx):
    lines = pl.concat(tx.lines(bk.Control()))
    return lines.with_columns(item=tx.items["item"].gather(lines["item"])).drop("transaction", "frequency").rows()


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.csv.zst", pa.compress(LINES.encode(), "zstd", asbytes=True)),
        ("a.zip", zipped({"sales/": "", "sales/a.csv": LINES, "__MACOSX/._a.csv": "\0", ".DS_Store": "\0"})),
        ("a.zip", zipped({"a.jsonl": pl.read_csv(LINES.encode()).write_ndjson()})),
        *(("a.txt", LINES.replace(",", separator).encode()) for separator in ("::", "\x01")),
    ],
    ids=["zstd", "zip", "zip of json", "colons", "hive"],
)
def test_ordinary_files(name, data, read, baskets_of, tmp_path):
    assert baskets_of(read(data, name, **LONG)) == TWO
    assert bk.scan(tmp_path / name, **LONG).count([["tea"], ["jam"]]).to_list() == [2, 1]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (zipped({"a.csv": LINES, "b.csv": LINES}), "several files, 'a.csv', 'b.csv'"),
        (zipped({"a.csv": LINES})[:-30], "damaged"),
        (pa.compress(LINES.encode(), "zstd", asbytes=True)[:-5], "cut short"),
    ],
    ids=["several", "cut zip", "cut zstd"],
)
def test_an_archive_that_cannot_be_read(data, message, read):
    with pytest.raises(bk.InputError, match=message):
        read(data, "a.bin", **LONG)


@pytest.mark.parametrize("separator", [",", "::"])
def test_a_very_long_quoted_cell(separator, read):
    label = f"a{separator}\n" * 50_000 + "z"
    assert read(f'id{separator}item\n\n1{separator}"{label}"\n', **LONG).items["item"].to_list() == [label]


@pytest.mark.parametrize("seed", range(20))
def test_both_ways_to_tokenise_agree_with_the_csv_module(seed):
    rng = random.Random(seed)
    separator, widths = rng.choice(",;\t|^"), rng.choice([[3], [2, 3]])
    rows = [
        ["".join(rng.choices('ab,;"\n é', k=rng.randint(0, 3))) for _ in range(rng.choice(widths))] for _ in range(9)
    ]
    csv.writer(text := io.StringIO(), delimiter=separator, lineterminator="\n").writerows(rows := [["h"] * 3, *rows])
    dialect, data = Dialect(separator), text.getvalue().encode()
    cells, rest = dialect.cells(data)
    is_rectangle = isinstance(cells, pl.DataFrame)
    assert is_rectangle == (widths == [3])
    assert (list(map(list, cells.rows())) if is_rectangle else cells.to_list(), rest) == (rows, b"")
    assert dialect.ragged(data)[0].to_list() == rows


@pytest.fixture
def dataset(tmp_path):
    table = pa.table({"id": [1, 1, 2, 3], "item": ["tea", "jam", "tea", "gin"], "store": ["a/b", "a/b", "c", None]})
    pq.write_to_dataset(table.append_column("year", [[2024] * 4]), tmp_path / "sales", partition_cols=["year", "store"])
    (tmp_path / "sales/_SUCCESS").touch()
    (tmp_path / "sales/.part-0.crc").write_bytes(b"\0")
    return tmp_path / "sales"


def test_a_folder_of_partitions(dataset):
    tx = bk.read(dataset, **LONG, attributes=["store", "year"])
    assert dict(zip(tx.matching([]), tx.attributes.rows(), strict=True)) == {
        1: ("a/b", 2024),
        2: ("c", 2024),
        3: (None, 2024),
    }
    assert bk.scan(dataset, **LONG, where="store = 'c' AND year > 2000").total == 1
    assert bk.read(dataset / "**/*.parquet", transaction=["store", "id"], item="item", where="store < 'c'").total == 1


def test_partitions_of_baskets_are_attributes(tmp_path):
    for store in "ab":
        (tmp_path / f"store={store}").mkdir()
        (tmp_path / f"store={store}/part-0.csv").write_text("tea,jam\ntea\njam,gin,tea\n")
    assert bk.read(tmp_path).filter("store = 'a'").total == 3


def test_orange(read, baskets_of):
    text = "tea, jam, gin=2\ntea=3, jam\n"
    assert baskets_of(read(text, "a.basket")) == [{"tea", "jam", "gin"}, {"tea", "jam"}]
    assert lines_of(read(text, "a.basket", value="quantity")) == [
        ("gin", 2),
        ("jam", 1),
        ("tea", 1),
        ("jam", 1),
        ("tea", 3),
    ]
    table = "pet\tsize\tname\nd\tbig small\tstring\nclass\t\tignore\ncat\tbig\tx\ndog\t?\ty\n"
    assert baskets_of(read(table, "a.tab")) == [{"pet=cat", "size=big"}, {"pet=dog"}]
    assert baskets_of(read(LINES.replace(",", "\t"), "a.tab", **LONG)) == TWO


@pytest.mark.parametrize("name", ["a.txt", "a.dat", "a.spmf"])
@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("1 2:9:4 5\n2 3:7:5 2\n", [(1, 4), (2, 5), (2, 5), (3, 2)]),
        ("1 -1 2 -1 -2\n2 -1 -2\n", [(1, 0, 1), (2, 0, 2), (2, 1, 1)]),
        ("<0> 1 3 -1 <7> 2 -1 -2\n<5> 2 -1 -2\n", [(1, 0, 0), (3, 0, 0), (2, 0, 7), (2, 1, 5)]),
        ("@ITEM=1=tea\n@ITEM=-1=|\n1 -1 1 -1 -2\n", [("tea", 0, 1), ("tea", 0, 2)]),
    ],
)
def test_spmf_utilities_and_sequences(text, lines, name, read):
    assert lines_of(read(text, name)) == lines


@pytest.mark.parametrize("text", ["1 2:9:4 5\n2 3:7:5\n", "1 -1 -2\n2 -1\n", "<1> 1 -1 -2\n2 -1 -2\n"])
def test_a_bad_line_of_spmf_is_named(text, read):
    with pytest.raises(bk.InputError, match="line 2"):
        read(text, "a.spmf")


@pytest.mark.parametrize("container", ["memory", "parquet", "file", "stream"])
def test_arrow_types_that_polars_lacks(container, read, baskets_of):
    baskets = pa.array([["tea", "jam"], ["tea"]], pa.list_view(pa.string()))
    table = pa.table({"id": [1, 2], "item": baskets, "n": pa.array([Decimal(1)] * 2, pa.decimal256(50, 2))})
    if container == "memory":
        assert baskets_of(bk.Transactions.from_baskets(baskets)) == TWO
        assert baskets_of(bk.Transactions.from_long(table, **LONG)) == TWO
        return
    writer = {"parquet": pq.ParquetWriter, "file": pa.ipc.new_file, "stream": pa.ipc.new_stream}[container]
    with writer(stream := pa.BufferOutputStream(), table.schema) as file:
        file.write_table(table)
    assert baskets_of(read(stream.getvalue().to_pybytes(), "data", where="n > 0")) == TWO


def test_escapes_in_arff(read):
    tx = read("@relation r\n@attribute a string\n@data\n'x\\ty\\\\t'\n", "a.arff")
    assert tx.items["item"].to_list() == ["a=x\ty\\t"]


def test_a_plugins_reader_streams_by_yielding(tmp_path):
    sizes = []

    @bk.reader(sniff=lambda file: {"arrow": "->" if "->" in file.sample() else "=>"})
    def arrows(file):
        for block in file.blocks():
            sizes.append(len(block))
            yield bk.Contents(pl.Series(block.decode().splitlines()).str.split(file.dialect["arrow"]), raw=True)

    (path := tmp_path / "a.txt").write_text("id=>item\n" + "".join(f"{n // 2}=>{'ab'[n % 2]}\n" for n in range(40_000)))
    tx = bk.scan(path, format=arrows, **LONG, max_memory="2MB")
    assert (tx.total, tx.plan.dialect, max(sizes) < path.stat().st_size / 4) == (20_000, {"arrow": "=>"}, True)


def test_arff_files_may_declare_different_values(tmp_path):
    for pet in ("cat", "dog"):
        (tmp_path / f"{pet}.arff").write_text(f"@relation r\n@attribute pet {{{pet},fish}}\n@data\n{pet}\n")
    assert bk.read(tmp_path / "*.arff").items["item"].to_list() == ["pet=cat", "pet=dog"]

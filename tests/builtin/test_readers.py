"""The standard formats, and a third party's."""

import gzip
import io
import json
from xml.etree import ElementTree

import basketry as bk
import polars as pl
import pytest
import xlsxwriter

LINES = pl.DataFrame({"id": [1, 1, 2], "item": ["tea", "jam", "tea"]})
LONG = {"transaction": "id", "item": "item"}
TEA_AND_JAM = (2, {"jam": 1, "tea": 2})
WRITERS = {
    "parquet": pl.DataFrame.write_parquet,
    "arrow": pl.DataFrame.write_ipc,
    "arrows": pl.DataFrame.write_ipc_stream,
    "jsonl": pl.DataFrame.write_ndjson,
    "json": pl.DataFrame.write_json,
    "xlsx": pl.DataFrame.write_excel,
}


def counts(tx):
    return tx.total, dict(tx.items["item", "count"].rows())


@pytest.fixture
def read(tmp_path):
    def read(name, content, **arguments):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return counts(bk.read(tmp_path / name, **arguments))

    return read


def as_bytes(frame, extension):
    WRITERS[extension](frame, stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize("extension", WRITERS)
def test_a_format_is_known_by_extension_or_by_content(extension, read):
    data = as_bytes(LINES, extension)
    assert read(f"a[1].{extension.upper()}", data, **LONG) == TEA_AND_JAM
    assert read(f"a.{extension}.gz", gzip.compress(data), **LONG) == TEA_AND_JAM
    assert counts(bk.read(io.BytesIO(data), **LONG)) == TEA_AND_JAM
    with pytest.raises(bk.InputError, match="transaction='id', item='item'"):
        read(f"a.{extension}", data)


@pytest.mark.parametrize("extension", WRITERS)
@pytest.mark.parametrize("share", [0.5, 0.95])
def test_a_truncated_file_is_an_error(extension, share, read):
    data = as_bytes(LINES, extension)
    with pytest.raises(bk.InputError, match=r"cut short|damaged"):
        read(f"a.{extension}", data[: int(share * len(data))], **LONG)


@pytest.mark.parametrize("extension", ["parquet", "jsonl"])
@pytest.mark.parametrize(
    "columns",
    [
        {"id": [1, 2], "cart": [["tea", "jam"], ["tea"]]},
        {"tea": [True, True], "jam": [True, False]},
        {"item 1": ["tea", "tea"], "item 2": ["jam", None]},
    ],
)
def test_typed_files_that_leave_no_doubt(extension, columns, read):
    assert read(f"a.{extension}", as_bytes(pl.DataFrame(columns), extension)) == TEA_AND_JAM


def test_integer_items_keep_their_dtype(tmp_path):
    LINES.with_columns(item=pl.Series([10, 9, 10], dtype=pl.UInt16)).write_parquet(tmp_path / "a.parquet")
    assert (
        bk.read(tmp_path / "a.parquet", **LONG)
        .items["item"]
        .equals(pl.Series([9, 10], dtype=pl.UInt16), check_dtypes=True)
    )


@pytest.mark.parametrize("text", ['["tea", "jam"]\n\n["tea"]\n', '[\n ["tea", "jam"],\n ["tea"]\n]'])
def test_json_lists(text, read):
    assert read("a.json", text.encode("utf-16")) == TEA_AND_JAM


def test_json_with_pythons_nan(read):
    text = "\n".join(json.dumps(row) for row in [{"a": float("nan"), "b": "x,NaN"}, {"a": 1, "b": "x,NaN"}])
    assert read("a.jsonl", text, layout="table") == (2, {"a=1": 1, "b=x,NaN": 2})


def workbook(**sheets):
    with xlsxwriter.Workbook(stream := io.BytesIO()) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number + 1, 1, row)
    return stream.getvalue()


def test_a_sheet_with_a_title_and_cells_of_mixed_types(read):
    rows = [["May"], [], ["ID", "Item"], [1, 85123], ["1", "007"], [], ["C2", "85123"], ["Total", 3]]
    assert read("a.xlsx", workbook(About=[["By the till"]], May=rows), **LONG) == (2, {"007": 1, "85123": 2})


def test_one_of_several_sheets_must_be_chosen(read):
    data = workbook(May=[["gin", "jam"], ["gin"]], June=[["tea", "jam"], ["tea"]])
    with pytest.raises(bk.InputError, match="'May', 'June'"):
        read("a.xlsx", data)
    assert read("a.xlsx", data, sheet="june") == read("a.xlsx", data, sheet=2) == TEA_AND_JAM


@pytest.mark.parametrize("name", ["a.dat", "a.txt"])
def test_fimi_items_are_integers(name, read):
    assert read(name, "# two baskets\r\n10 9 \r\n\r\n10\r\n") == (2, {9: 1, 10: 2})


def test_other_data_in_a_dat_file(read):
    assert read("a.dat", "tea,jam\ntea\n") == TEA_AND_JAM
    with pytest.raises(bk.InputError, match="Cannot tell"):
        read("a.dat", "1 0 1\n0 1 1\n1 1 0\n")


@pytest.mark.parametrize("line", ["1 x", "1 -1 2 -1 -2", "1 2:10:3 7", "9" * 20])
def test_a_line_that_is_not_fimi_is_named(line, read):
    with pytest.raises(bk.InputError, match="line 2"):
        read("a.dat", f"1 2\n{line}\n")


def test_spmf_names(read):
    text = "@CONVERTED_FROM_TEXT\n@ITEM=1= tea\n@ITEM=2=size=big\n@ITEM=4=never\n1 2\n1 3\n"
    assert read("a.txt", text) == (2, {"3": 1, "size=big": 1, "tea": 2})


WEATHER = """% made up
@RELATION weather
@attribute outlook {sunny, 'partly, 50%', 'it\\'s wet'}
@attribute "wind speed" REAL % in knots
@attribute windy {TRUE, FALSE}
@DATA
sunny, 1.5, TRUE
'partly, 50%',?,FALSE % a remark
'it\\'s wet',1.5,TRUE
"""


def test_dense_arff_is_a_table(read):
    outlooks = {"outlook=sunny": 1, "outlook=partly, 50%": 1, "outlook=it's wet": 1}
    assert read("a.arff", WEATHER) == (3, outlooks | {"wind speed=1.5": 2, "windy=TRUE": 2, "windy=FALSE": 1})


@pytest.mark.parametrize(
    ("kind", "rows"),
    [("{t}", "t,t\nt,?"), ("{0,1}", "1,1\n1,0"), ("{f, t}", "{0 t, 1 t}\n{0 t}"), ("numeric", "{0 2,1 1}\n{ 0 1 }")],
)
def test_market_basket_arff_has_bare_names(kind, rows, read):
    assert read("a.arff", f"@relation r\n@attribute tea {kind}\n@attribute jam {kind}\n@data\n{rows}\n") == TEA_AND_JAM


def test_sparse_arff_leaves_out_the_first_nominal_value(read):
    text = "@relation r\n@attribute tea {0,1}\n@attribute size {low,high}\n@data\n{0 1}\n{1 high}\n{}\n{1 ?}\n"
    assert read("a.arff", text) == (4, {"size=high": 1, "size=low": 2, "tea": 1})


@pytest.mark.parametrize("row", ["sunny,1", "sunny,1,TR", "sunny,x,TRUE", "{0 sunny", "{7 x}", "sunny,1,TRUE,{5}"])
def test_a_bad_arff_row_is_named(row, read):
    with pytest.raises(bk.InputError, match="line 10"):
        read("a.arff", WEATHER + row)


@bk.reader(extensions=[".xml"])
def xml(file):
    """A row for each element."""
    return pl.DataFrame([element.attrib for element in ElementTree.fromstring(file.text())])


XML = '<sales><l id="1" item="tea"/><l id="1" item="jam"/><l id="2" item="tea "/><l id="0" item="gin"/></sales>'


def test_a_plugins_format_gets_compression_layouts_and_where(read):
    class Plugin:
        @bk.hookimpl
        def basketry_readers(self):
            return [xml]

    name = bk.register_plugin(Plugin())
    try:
        assert read("a.xml.gz", gzip.compress(XML.encode()), **LONG, where="id > 0") == TEA_AND_JAM
    finally:
        bk.unregister_plugin(name)


def test_a_reader_needs_no_registration_and_raw_rows_get_their_header_found(read):
    @bk.reader
    def arrows(file):
        return bk.Contents(pl.Series(file.text().splitlines()).str.split("->"), raw=True)

    assert read("a.txt", "Title\nid->item\n1->tea\n1->jam\n2->tea", format=arrows, **LONG) == TEA_AND_JAM


@pytest.mark.parametrize(
    "function", [lambda file: [["tea"]], lambda file: bk.Contents(LINES, raw=True), lambda file: 1 / 0]
)
def test_a_reader_that_breaks_the_contract_is_blamed(function, read):
    with pytest.raises(bk.PluginError, match="reader 'odd'"):
        read("a.txt", "x", format=bk.reader(name="odd")(function))

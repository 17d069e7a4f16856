"""The formats of the mining literature: one transaction per line, with items as space-separated numbers.

SPMF adds names for the items, sequences (`1 2 -1 3 -1 -2`, each element perhaps after a `<time>`)
and utilities (`items:total:values`). cSPADE has a line for each element: its sequence, its time, size and items.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice, pairwise

import polars as pl

from basketry import Contents, InputError, InputFile, reader
from basketry.builtin.readers.delimited import lines_of
from basketry.hints import Arguments, Message

_COMMENT = r"^\s*[#%@]"
_BLANK = rf"{_COMMENT}|^[\s\x1a]*$"
# A longer head may end within a line.
_WHOLE_HEAD = 60_000
# Fewer rows than these may start with their own number or size, or look like line items, by chance.
_NUMBERED_FROM, _LINES_FROM = 4, 20
_ITEMS = r"(?:[0-9]{1,18}(?:\s+[0-9]{1,18})*)"
_ELEMENT = rf"(?:(?:<[0-9]{{1,18}}>\s+)?{_ITEMS}\s+)"
_VALUE = r"-?[0-9]{1,18}(?:\.[0-9]+)?"
_LINES = {
    "transactions": (rf"^\s*{_ITEMS}\s*$", "whole numbers from 0 up, of at most 18 digits"),
    "sequences": (rf"^\s*(?:{_ELEMENT}?-1\s+)*{_ELEMENT}?-2\s*$", "a sequence, such as '1 2 -1 3 -1 -2'"),
    "utilities": (
        rf"^\s*{_ITEMS}\s*:\s*{_VALUE}\s*:\s*{_VALUE}(?:\s+{_VALUE})*\s*$",
        "items, their total and a value for each, such as '1 2:9:4 5'",
    ),
}
"""The pattern of a line in each kind of file, and its description."""
_NAMES = pl.Schema({"id": pl.Int64, "name": pl.String})
_ROLES: dict[str, dict[str, str]] = {
    "transactions": {},
    "sequences": {"basket": "basket", "customer": "sequence", "time": "time"},
    "utilities": {"basket": "basket", "value": "value"},
}


def _first_lines(file: InputFile) -> list[str]:
    """The first data lines. A file of unknown format is not decoded for this, and its last line may be truncated."""
    text = file.head.decode("latin-1").removeprefix("\xef\xbb\xbf")
    with suppress(InputError):
        text = file.sample() if file.is_named(".dat", ".fimi", ".spmf") else text
    lines = (line for line in text.splitlines()[:2000] if line.strip() and not re.match(_COMMENT, line))
    return list(islice(lines, 200))


def _is_fimi(file: InputFile) -> bool:
    """A .dat file may contain anything. Under any other name, the numbers must be unambiguous."""
    rows = [line.split() for line in _first_lines(file)]
    if not rows or not all(map(str.isdecimal, rows[0])) or _is_table(rows) or _has_other_columns(rows):
        return False
    if file.is_named(".dat", ".fimi"):
        return file.separator in (None, " ", "space")
    return file.separator is None and b"\t" not in file.head and _are_plain_baskets(rows)


def _is_table(rows: list[list[str]]) -> bool:
    """Whether the rows have one length, and most have a number twice."""
    return len(set(map(len, rows))) == 1 and 2 * sum(len(set(row)) < len(row) for row in rows) > len(rows) > 1


def _are_plain_baskets(rows: list[list[str]]) -> bool:
    # Rows of two or three numbers may be line items, and a leading zero marks a code that is text.
    widths = set(map(len, rows))
    is_plain = all(re.fullmatch(r"0|[1-9][0-9]*", cell) for row in rows for cell in row)
    return is_plain and (len(widths) > 1 or max(widths) > 3)


def _has_other_columns(rows: list[list[str]]) -> bool:
    """Whether these are clearly line items, or baskets that follow their own number or size."""
    if len(rows) < _NUMBERED_FROM or not all(row[0].isdecimal() and len(row[0]) < 19 for row in rows):
        return False
    firsts, widths = [int(row[0]) for row in rows], list(map(len, rows))
    if len(set(widths)) > 1:
        numbers = list(range(len(rows) + 1))
        return firsts in (numbers[:-1], numbers[1:], [width - 1 for width in widths])
    return len(rows) >= _LINES_FROM and 1 < widths[0] <= 5 and _are_line_items(rows, firsts)


def _are_line_items(rows: list[list[str]], firsts: list[int]) -> bool:
    is_grouped = firsts == sorted(firsts) and 5 <= len(set(firsts)) < len(firsts)
    is_sorted = all((len(one), one) < (len(other), other) for row in rows for one, other in pairwise(row))
    is_apart = {row[0] for row in rows}.isdisjoint(row[-1] for row in rows)
    return is_grouped or (is_apart and not is_sorted)


def _is_spmf(file: InputFile) -> bool:
    if re.search(rb"(?m)^\W{0,3}@(ITEM=\d|CONVERTED_FROM)", file.head):
        return True
    lines = _first_lines(file)[:-1] or _first_lines(file)
    # A list of times of day, such as 10:30:00, has the form of utilities, but not their sums.
    return bool(lines) and any(all(map(is_kind, lines[:20])) for is_kind in (_is_sequence, _is_utility))


def _is_sequence(line: str) -> bool:
    return bool(re.fullmatch(r"\s*(<\d+> +)?\d[\d\s<>-]*", line) and re.search(r"\s-[12]\s*$| -1 .{9999}", line))


def _is_utility(line: str) -> bool:
    if not re.fullmatch(r"[\d\s]+:[-\d.\s]+:[-\d.\s]+", line):
        return False
    items, total, values = map(str.split, line.split(":"))
    return len(items) == len(values) and (len(items) > 1 or total == values)


def _sniff_spmf(file: InputFile) -> dict[str, str]:
    """Which `kind` of file it is, and whether its elements have `times` or its values `decimals`."""
    lines = (line for block in file.blocks(1 << 16) for line in block.decode().splitlines())
    first = list(islice((line for line in lines if line.strip() and not re.match(_COMMENT, line)), 200))
    text = "\n".join(first)
    if first and ":" in first[0]:
        return {"kind": "utilities", "values": "decimal" if "." in text else "whole"}
    if first and re.search(r"-[12]\b", first[0]):
        return {
            "kind": "sequences",
            "times": "written" if "<" in text else "counted",
            "end": "-2" if "-2" in text else "-1",
        }
    return {"kind": "transactions"}


@reader(recognises=_is_fimi)
def fimi(file: InputFile) -> Iterator[Contents]:
    """The format of the FIMI repository, usually in a file called .dat. Items are integers."""
    return _contents(file, {"kind": "transactions"}, pl.DataFrame(schema=_NAMES))


@reader(extensions=[".spmf"], recognises=_is_spmf, sniff=_sniff_spmf)
def spmf(file: InputFile) -> Iterator[Contents]:
    """The transactions, sequences and utilities of SPMF, whose `@ITEM` lines name the items."""
    return _contents(file, file.dialect, _item_names(file))


def _is_cspade(file: InputFile) -> bool:
    """Each line's third number counts the cells after it, and the times of a sequence rise."""
    rows = [line.split() for line in _first_lines(file)]
    rows = rows[:-1] if len(file.head) > _WHOLE_HEAD else rows
    if len(rows) < 2 or not all(len(row) > 3 and "".join(row[:3]).isdecimal() for row in rows):
        return False
    steps = [int(after[1]) - int(before[1]) for before, after in pairwise(rows) if before[0] == after[0]]
    are_sizes = all(int(row[2]) == len(row) - 3 for row in rows)
    # Line items whose quantity is always 1 would fit too.
    return (
        are_sizes
        and bool(steps)
        and min(steps) > 0
        and (len(rows[0]) > 4 or len(set(map(len, rows))) > 1 or set(steps) == {1})
    )


@reader(recognises=_is_cspade)
def cspade(file: InputFile) -> Iterator[Contents]:
    """The sequences of cSPADE and of R's arulesSequences. Items are integers if those of the first lines all are."""
    are_numbers = all(re.fullmatch(r"(\s*(0|[1-9]\d{0,17})\b)+\s*", line) for line in _first_lines(file))
    cells, earlier = pl.col("text").str.extract_all(r"\S+"), 0
    items = cells.list.slice(3).cast(pl.List(pl.Int64 if are_numbers else pl.String), strict=False)
    sequence, time, size = (cells.list.get(at, null_on_oob=True).cast(pl.Int64, strict=False) for at in range(3))
    for block in file.blocks():
        text = lines_of(block)
        lines = pl.DataFrame({"text": text}).with_row_index("line", earlier + 1).filter(~text.str.contains(_BLANK))
        is_whole = (items.list.drop_nulls().list.len() == size) & sequence.is_not_null() & time.is_not_null()
        _refuse(file, lines.filter(~is_whole.fill_null(False)), "a sequence, a time, a size and that many items")
        earlier += len(text)
        yield Contents(
            lines.select(sequence=sequence, time=time, basket=items), layout="baskets", roles=_ROLES["sequences"]
        )


def _contents(file: InputFile, dialect: Mapping[str, str], names: pl.DataFrame) -> Iterator[Contents]:
    kind = dialect["kind"]
    used, earlier_lines, earlier_rows = set[int](), 0, 0
    for block in file.blocks():
        text = lines_of(block)
        lines = pl.DataFrame({"text": text}).with_row_index("line", earlier_lines + 1)
        lines = lines.filter(~text.str.contains(_BLANK))
        lines = (
            lines.with_columns(pl.col("text").str.replace(r"-1\s*$", "-1 -2")) if dialect.get("end") == "-1" else lines
        )
        _refuse(file, lines.filter(~pl.col("text").str.contains(_LINES[kind][0])), _LINES[kind][1])
        if kind == "sequences":
            frame = _sequences(file, lines.with_row_index("sequence", earlier_rows), dialect)
        else:
            frame = _utilities(file, lines, dialect) if kind == "utilities" else lines.select(basket=_items("text"))
        earlier_lines, earlier_rows = earlier_lines + len(text), earlier_rows + lines.height
        if names.height:
            used.update(frame["basket"].explode(empty_as_null=False).unique())
            name = pl.element().replace_strict(names["id"], names["name"], default=pl.element().cast(pl.String))
            frame = frame.with_columns(pl.col("basket").list.eval(name))
        yield Contents(frame, layout="baskets", roles=_ROLES[kind])
    _note_names(file, names, used)


def _items(column: str) -> pl.Expr:
    return pl.col(column).str.extract_all("[0-9]+").cast(pl.List(pl.Int64))


def _refuse(file: InputFile, faulty: pl.DataFrame, expected: str) -> None:
    if faulty.height:
        line, text = faulty["line", "text"].row(0)
        raise file.error_at(
            "line",
            line,
            Message(
                "should contain {}, but it is {!r}. For items that are words, pass {} and {}; for sequences and "
                "utilities, {}",
                expected,
                text[:60],
                Arguments(format="csv"),
                Arguments(separator=" "),
                Arguments(format="spmf"),
            ),
        )


def _sequences(file: InputFile, lines: pl.DataFrame, dialect: Mapping[str, str]) -> pl.DataFrame:
    """A row for each element. An empty sequence gets one empty element, so that it still counts."""
    element = pl.col("element")
    elements = pl.col("text").str.replace_all(r"-[12]", ";").str.extract_all(r"[^;\s][^;]*")
    rows = lines.with_columns(element=elements).with_columns(place=pl.int_ranges(1, element.list.len() + 1))
    rows = rows.explode("element", "place", empty_as_null=True)
    rows = rows.with_columns(time=element.str.extract(r"<([0-9]+)>").cast(pl.Int64))
    is_written = dialect["times"] == "written"
    is_odd = element.is_not_null() & (pl.col("time").is_not_null() != is_written)
    _refuse(file, rows.filter(is_odd), "a <time> before every element, or before none, like the other lines")
    rows = rows.with_columns(element.str.replace(r"<[0-9]+>", "").fill_null(""))
    time = pl.col("time" if is_written else "place").fill_null(1)
    return rows.select(pl.col("sequence").cast(pl.Int64), time=time, basket=_items("element"))


def _utilities(file: InputFile, lines: pl.DataFrame, dialect: Mapping[str, str]) -> pl.DataFrame:
    dtype = pl.Float64 if dialect["values"] == "decimal" else pl.Int64
    parts = pl.col("text").str.split(":")
    rows = lines.with_columns(
        items=parts.list.first(), value=parts.list.last().str.extract_all(r"\S+").cast(pl.List(dtype), strict=False)
    ).with_columns(basket=_items("items"))
    is_odd = pl.col("basket").list.len() != pl.col("value").list.drop_nulls().list.len()
    _refuse(file, rows.filter(is_odd), f"a {dialect['values']} value for each item")
    return rows.select("basket", "value")


def _item_names(file: InputFile) -> pl.DataFrame:
    """The `id` and the `name` in each `@ITEM` line, wherever in the file that is."""
    found = []
    for block in file.blocks(1 << 20):
        if b"@ITEM=" in block:
            found += re.findall(r"(?m)^[ \t]*@ITEM=([0-9]{1,18})=(.*\S)", block.decode())
    names = pl.DataFrame(found, dict.fromkeys(_NAMES, pl.String), orient="row").cast(_NAMES)
    names = names.unique(maintain_order=True)
    if len(twice := names.filter(pl.col("id").is_duplicated())["id"]):
        raise file.error(f"its @ITEM lines give item {twice[0]} more than one name")
    return names


def _note_names(file: InputFile, names: pl.DataFrame, used: set[int]) -> None:
    if unnamed := len(used.difference(names["id"])):
        file.notes.append(f"Items with no @ITEM line are labelled with their numbers: {unnamed:,} of them.")
    if shared := names.filter(pl.col("id").is_in(list(used)))["name"].is_duplicated().sum():
        file.notes.append(f"Item numbers with the same name are one item: {shared:,} numbers share a name.")

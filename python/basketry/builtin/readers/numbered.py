"""The formats of the mining literature: a transaction a line, its items as numbers with spaces between."""

import re
from itertools import pairwise

import polars as pl

from basketry.builtin.readers.delimited import delimited
from basketry.plugin.readers import Contents, InputFile, reader

_COMMENT = r"^\s*[#%@]"
# Fewer rows than these may start with their own number or size, or look like line items, by chance.
_NUMBERED_FROM, _LINES_FROM = 4, 20


def _first_rows(file: InputFile) -> list[list[bytes]] | None:
    """The first transactions, if they look like FIMI's. A table of numbers does not."""
    lines = file.head.removeprefix(b"\xef\xbb\xbf").splitlines()[:200]
    rows = [line.split() for line in lines if line.strip() and not re.match(_COMMENT.encode(), line)]
    if not rows or not all(cell.isdigit() for cell in rows[0]):
        return None
    is_table = len(set(map(len, rows))) == 1 and 2 * sum(len(set(row)) < len(row) for row in rows) > len(rows) > 1
    return None if is_table else rows


def _has_other_columns(rows: list[list[bytes]]) -> bool:
    """Whether these are plainly line items, or baskets that follow their own number or size."""
    if len(rows) < _NUMBERED_FROM or not all(row[0].isdigit() and len(row[0]) < 19 for row in rows):
        return False
    firsts, widths = [int(row[0]) for row in rows], list(map(len, rows))
    if len(set(widths)) > 1:
        numbers = list(range(len(rows) + 1))
        return firsts in (numbers[:-1], numbers[1:], [width - 1 for width in widths])
    is_grouped = firsts == sorted(firsts) and 5 <= len(set(firsts)) < len(firsts)
    is_sorted = all((len(one), one) < (len(other), other) for row in rows for one, other in pairwise(row))
    is_apart = {row[0] for row in rows}.isdisjoint(row[-1] for row in rows)
    return len(rows) >= _LINES_FROM and 1 < widths[0] <= 5 and (is_grouped or (is_apart and not is_sorted))


def _is_fimi(file: InputFile) -> bool:
    rows = _first_rows(file)
    if rows is None or file.separator is not None or b"\t" in file.head:
        return False
    # Rows of two or three numbers may be line items, and a leading zero marks a code that is text.
    widths = set(map(len, rows))
    is_plain = all(re.fullmatch(rb"0|[1-9]\d*", cell) for row in rows for cell in row)
    return is_plain and (len(widths) > 1 or max(widths) > 3)


@reader(extensions=[".dat", ".fimi"], recognises=_is_fimi)
def fimi(file: InputFile) -> Contents:
    """The format of the FIMI repository. Items are integers."""
    lines = pl.read_lines(file.utf8()).to_series()
    as_text = InputFile(file.name, "\n".join(lines.head(200)).encode())
    # Any data may be in a file called .dat.
    if (rows := _first_rows(as_text)) is None or file.separator not in (None, " ", "space"):
        return delimited.contents(file)
    if _has_other_columns(rows):
        return Contents(lines.str.extract_all(r"\S+"), raw=True)
    return _baskets(file, lines)


@reader(
    extensions=[".spmf"], recognises=lambda file: bool(re.search(rb"(?m)^\W{0,3}@(ITEM=\d|CONVERTED_FROM)", file.head))
)
def spmf(file: InputFile) -> Contents:
    """The transaction format of SPMF, whose `@ITEM` lines name the items."""
    return _baskets(file, pl.read_lines(file.utf8()).to_series())


def _baskets(file: InputFile, lines: pl.Series) -> Contents:
    is_comment = lines.str.contains(_COMMENT)
    is_bad = ~is_comment & lines.str.contains(r"[^0-9\s]|[0-9]{19}")
    if is_bad.any():
        line = int(is_bad.arg_true()[0])
        raise file.error_at(
            "line",
            line + 1,
            f"should hold whole numbers from 0 up, of at most 18 digits, but it is {lines[line][:60]!r}. For items "
            "that are words, pass format='csv' and separator=' '. Sequences and utilities cannot be read",
        )
    rows = lines.filter(~is_comment & lines.str.contains("[0-9]"))
    baskets = rows.str.extract_all("[0-9]+").cast(pl.List(pl.Int64)).alias("basket")
    names = lines.filter(is_comment).str.extract_groups(r"^\s*@ITEM=(?<id>[0-9]{1,18})=(?<name>.*\S)").struct.unnest()
    names = names.drop_nulls().cast({"id": pl.Int64})
    return Contents((_named(file, baskets, names) if names.height else baskets).to_frame(), layout="baskets")


def _named(file: InputFile, baskets: pl.Series, names: pl.DataFrame) -> pl.Series:
    names = names.unique(maintain_order=True)
    for twice in names.filter(pl.col("id").is_duplicated())["id"].head(1):
        raise file.error(f"its @ITEM lines give item {twice} more than one name")
    used = baskets.explode(empty_as_null=False).unique()
    if unnamed := (~used.is_in(names["id"].implode())).sum():
        file.notes.append(f"Items with no @ITEM line are called by their numbers: {unnamed:,} of them.")
    if shared := names.filter(pl.col("id").is_in(used.implode()))["name"].is_duplicated().sum():
        file.notes.append(f"Item numbers with the same name are one item: {shared:,} numbers share a name.")
    name = pl.element().replace_strict(names["id"], names["name"], default=pl.element().cast(pl.String))
    return baskets.list.eval(name)

"""A whole basket in one cell: delimited text, or the text of a JSON, Python, R or SQL list.

List text is taken apart by a regular expression. It is never evaluated.
"""

import re
from collections import Counter

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data.notes import RowError
from basketry.data.text.spelling import tidy_column
from basketry.errors import InputError

SEPARATORS = (",", ";", "|", "\t", "\n")

_OPEN = r"(?:frozenset\(\{|frozenset\(|set\(|c\(|[\[{(])"
_CLOSE = r"(?:\}\)|[\]})])"
_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_BARE = r"""[^\s,\[\]{}"'][^,\[\]{}]*"""
# NumPy prints quoted items with no comma between them.
_LIST = rf"^{_OPEN}\s*(?:(?:{_QUOTED})\s*,?\s*|{_BARE},\s*)*(?:{_BARE})?{_CLOSE}$"
_LIST_START = r"""^(?:[\[{]|frozenset\(|set\(\)|c?\((?:["')]|\d+,)|\([^()]*\)$)"""
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "/": "/", "'": "'", '"': '"'}
_NULLS = ("null", "None", "nan", "NaN", "NULL")
_SAMPLE = 10_000


def is_list_text(texts: pl.Series) -> bool:
    """Whether most of these trimmed cells are lists in brackets."""
    sample = texts.drop_nulls().head(_SAMPLE)
    return 2 * (sample.str.contains(_LIST_START) & sample.str.contains(r"[\]})]$")).sum() > len(sample)


def split_cells(cells: pl.Series, separator: str | None, control: Control) -> tuple[pl.Series, list[str]]:
    """The items in each cell, and notes on what was guessed. With `separator=""`, a cell is one item."""
    if separator is not None and not isinstance(separator, str):
        raise InputError(f"item_separator must be a text such as ','; got {separator!r}.")
    if isinstance(cells.dtype, pl.List | pl.Array):
        return cells, []
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum) or separator == "":
        return cells.reshape((len(cells), 1)), []
    texts = tidy_column(cells.cast(pl.String))
    if is_list_text(texts):
        return _from_list_text(texts, control), [f"Read the cells of {cells.name!r} as lists."]
    if separator is not None:
        return texts.str.split(separator), []
    if found := guess_separator(texts):
        return texts.str.split(found), [f"Split the cells of {cells.name!r} at {found!r}."]
    spaced = texts.filter(texts.str.contains(" ", literal=True))
    if 2 * len(spaced) > texts.count():
        raise InputError(
            f"In {cells.name!r}, a cell such as {spaced[0][:80]!r} may hold one item or several. Pass "
            "item_separator=' ' to split it at spaces, or item_separator='' to keep it whole."
        )
    return texts.reshape((len(texts), 1)), [f"Found no separator in {cells.name!r}, so each cell is one item."]


def separator_counts(texts: pl.Series) -> Counter[str]:
    """How many cells hold each of the usual separators."""
    return Counter({separator: int(texts.str.contains(separator, literal=True).sum()) for separator in SEPARATORS})


def guess_separator(texts: pl.Series, earlier: Counter[str] | None = None) -> str | None:
    """The separator of the items in these cells, if they have one. `earlier` has the counts of the cells above."""
    cells = separator_counts(texts) + (earlier or Counter())
    best, second, *_ = sorted(SEPARATORS, key=lambda separator: (-cells[separator], separator == ","))
    # Names have commas in them ("milk, 2%") far more often than they have semicolons or bars.
    if second != "," and 10 * cells[second] > cells[best]:
        examples = texts.filter(texts.str.contains(second, literal=True)).head(1)
        example = "".join(f", as in {text[:80]!r}" for text in examples)
        raise InputError(
            f"The items in {texts.name!r} may be separated by {best!r} or by {second!r}{example}. "
            f"Pass item_separator={best!r} or item_separator={second!r}."
        )
    return best if cells[best] else None


def _from_list_text(texts: pl.Series, control: Control) -> pl.Series:
    texts = texts.set(texts.is_in(["NA", *_NULLS]).fill_null(False), None)
    texts = texts.str.replace_all(rf"({_QUOTED})|\bnp\.(?:str_|u?int\d+)\(({_QUOTED}|-?\d+)\)", "${1}${2}")
    is_broken = ~texts.str.contains(_LIST) | texts.str.contains(rf"^\{{\s*(?:{_QUOTED})\s*:")
    if is_broken.any():
        row = int(is_broken.arg_true()[0])
        raise RowError(
            f"In {texts.name!r}, row",
            row + 1,
            f"of the data is not a complete, flat list like the others: {texts[row][:80]!r}. Mend it; the file may "
            "have been cut short.",
        )
    inside = texts.str.replace_all(rf"^{_OPEN}|{_CLOSE}$", "")
    spaced_numbers = inside.str.contains(r"^[\d\s]+$").fill_null(False)
    inside = inside.str.replace_all(r"\s+", ",").zip_with(spaced_numbers, inside)
    data, tokens = _core.Data.from_baskets(inside.str.extract_all(f"{_QUOTED}|{_BARE}"), None, control)
    labels = pl.Series(map(_unquoted, tokens), dtype=pl.String).fill_null("")
    return _core.attach_labels(data.slice(0, len(data))[0], labels, control).alias(texts.name)


def _unquoted(token: str) -> str:
    if token[0] not in "'\"":
        return "" if token.strip() in _NULLS else token
    text = _ESCAPE.sub(
        lambda match: chr(int(match[1][1:], 16)) if len(match[1]) > 1 else _ESCAPED.get(match[1], match[0]), token[1:-1]
    )
    # JSON writes an emoji as two surrogates.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

"""A whole basket in one cell: delimited text, or the text of a JSON, Python, R or SQL list.

List text is parsed with a regular expression. It is never evaluated.
"""

import re
from dataclasses import dataclass

import polars as pl

from basketry.data.notes import RowError
from basketry.data.text.spelling import tidy_column

COUNT = r"^\s*[1-9]\d? ?[x×]\s+|\s+\(?[x×] ?[1-9]\d?\)?\s*$"
"""How many of an item there were, as in `2 x tea` or `tea (x2)`."""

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


def is_list_text(texts: pl.Series) -> bool:
    """Whether most of these trimmed cells are lists in brackets."""
    return 2 * are_lists(texts).sum() > texts.count()


@dataclass(frozen=True)
class Splitting:
    """How to split a cell into items: as a list literal, at a `separator`, or not at all."""

    separator: str = ""
    is_list: bool = False
    has_counts: bool = False
    """Whether an item may have a `COUNT`, which is not part of its name."""
    is_open: bool = False
    """Whether the splitting is still to be inferred."""

    def __str__(self) -> str:
        return "lists" if self.is_list else f"split at {self.separator!r}" if self.separator else "one item each"

    def split(self, cells: pl.Series) -> pl.Series:
        """The items in each cell. Lists of strings are the pieces of cells that should have been quoted."""
        items = self._pieces(cells)
        return items.list.eval(pl.element().str.replace(COUNT, "")) if self.has_counts else items

    def _pieces(self, cells: pl.Series) -> pl.Series:
        is_in_pieces = isinstance(cells.dtype, pl.List)
        if not self.is_list and not self.separator:
            return cells if is_in_pieces else cells.reshape((len(cells), 1)).arr.to_list()
        if self.is_list:
            texts = rejoined(cells) if is_in_pieces else cells.cast(pl.String)
            return _from_list_text(tidy_column(texts))
        texts = cells.list.join(self.separator) if is_in_pieces else cells.cast(pl.String)
        return texts.str.split(self.separator)


def rejoined(pieces: pl.Series) -> pl.Series:
    """Rejoin strings that were split at commas."""
    return pieces.list.join(",").str.strip_chars(", ")


def are_lists(texts: pl.Series) -> pl.Series:
    """Whether each trimmed cell is a list in brackets."""
    return texts.str.contains(_LIST_START) & texts.str.contains(r"[\]})]$")


def _from_list_text(texts: pl.Series) -> pl.Series:
    texts = texts.set(texts.is_in(["NA", *_NULLS]).fill_null(False), None)
    texts = texts.str.replace_all(rf"({_QUOTED})|\bnp\.(?:str_|u?int\d+)\(({_QUOTED}|-?\d+)\)", "${1}${2}")
    is_broken = ~texts.str.contains(_LIST) | texts.str.contains(rf"^\{{\s*(?:{_QUOTED})\s*:")
    if is_broken.any():
        row = int(is_broken.arg_true()[0])
        raise RowError(
            f"In {texts.name!r}, row",
            row + 1,
            f"of the data is not a complete, flat list like the others: {texts[row][:80]!r}. Fix it; the file may "
            "have been cut short.",
        )
    inside = texts.str.replace_all(rf"^{_OPEN}|{_CLOSE}$", "")
    spaced_numbers = inside.str.contains(r"^[\d\s]+$").fill_null(False)
    inside = inside.str.replace_all(r"\s+", ",").zip_with(spaced_numbers, inside)
    tokens = inside.str.extract_all(f"{_QUOTED}|{_BARE}")
    distinct = tokens.explode(empty_as_null=False).drop_nulls().unique()
    labels = pl.Series(list(map(_unquoted, distinct)), dtype=pl.String)
    return tokens.list.eval(pl.element().replace_strict(distinct, labels, return_dtype=pl.String)).alias(texts.name)


def _unquoted(token: str) -> str:
    if token[0] not in "'\"":
        return "" if token.strip() in _NULLS else token
    text = _ESCAPE.sub(
        lambda match: chr(int(match[1][1:], 16)) if len(match[1]) > 1 else _ESCAPED.get(match[1], match[0]), token[1:-1]
    )
    # JSON writes an emoji as two surrogates.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

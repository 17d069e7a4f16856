"""A whole basket in one cell: delimited text, or the text of a JSON, Python, R or SQL list.

List text is parsed with a regular expression. It is never evaluated.
"""

import re
from collections import Counter
from dataclasses import dataclass

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data.notes import RowError
from basketry.data.text.spelling import tidy_column
from basketry.errors import InputError
from basketry.hints import Arguments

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


def is_list_text(texts: pl.Series) -> bool:
    """Whether most of these trimmed cells are lists in brackets."""
    return 2 * _are_lists(texts).sum() > texts.count()


@dataclass(frozen=True)
class Splitting:
    """How to split a cell into items: as a list literal, at a `separator`, or not at all."""

    separator: str = ""
    is_list: bool = False
    is_open: bool = False
    """Whether the splitting is still to be inferred."""

    def __str__(self) -> str:
        return "lists" if self.is_list else f"split at {self.separator!r}" if self.separator else "one item each"

    def split(self, cells: pl.Series, control: Control) -> pl.Series:
        """The items in each cell. Lists of strings are the pieces of cells that should have been quoted."""
        is_in_pieces = isinstance(cells.dtype, pl.List)
        if not self.is_list and not self.separator:
            return cells if is_in_pieces else cells.reshape((len(cells), 1)).arr.to_list()
        if self.is_list:
            texts = rejoined(cells) if is_in_pieces else cells.cast(pl.String)
            return _from_list_text(tidy_column(texts), control)
        texts = cells.list.join(self.separator) if is_in_pieces else cells.cast(pl.String)
        return texts.str.split(self.separator)


class SplittingFinder:
    """Infers how a text column encodes its baskets, from all its cells, in chunks of any size."""

    def __init__(self, name: str, separator: str | None) -> None:
        """`separator` is the argument `item_separator`."""
        self._name, self._given = name, separator
        self._cells = self._lists = 0
        self._holding = Counter[str]()
        self._examples: dict[str, str] = {}

    def see(self, cells: pl.Series) -> None:
        """Process another chunk of the column."""
        cells = cells.explode(empty_as_null=False) if isinstance(cells.dtype, pl.List) else cells
        texts = tidy_column(cells.cast(pl.String)).drop_nulls()
        self._cells += len(texts)
        self._lists += int(_are_lists(texts).sum())
        for separator in (*SEPARATORS, " ") if self._given is None else ():
            holders = texts.str.contains(separator, literal=True).arg_true()
            self._holding[separator] += len(holders)
            if len(holders):
                self._examples.setdefault(separator, texts[holders[0]][:80])

    def result(self) -> tuple[Splitting, list[str]]:
        """Return the splitting, and notes on what was guessed. Raise if the cells are ambiguous."""
        if self._given != "" and 2 * self._lists > self._cells:
            return Splitting(is_list=True), [f"Read the cells of {self._name!r} as lists."]
        if self._given is not None:
            return Splitting(self._given), []
        if separator := self.separator():
            return Splitting(separator), [f"Split the cells of {self._name!r} at {separator!r}."]
        if 2 * self._holding[" "] > self._cells:
            raise InputError(
                "In {!r}, a cell such as {!r} may contain one item or several. Pass {} to split it at spaces, or {} to "
                "keep it whole.",
                self._name,
                self._examples[" "],
                Arguments(item_separator=" "),
                Arguments(item_separator=""),
            )
        return Splitting(), [f"Found no separator in {self._name!r}, so each cell is one item."]

    def separator(self) -> str | None:
        """The usual separator that the cells contain, if any."""
        holding = self._holding
        best, second, *_ = sorted(SEPARATORS, key=lambda separator: (-holding[separator], separator == ","))
        # Names have commas in them ("milk, 2%") far more often than they have semicolons or bars.
        if second != "," and 10 * holding[second] > holding[best]:
            raise InputError(
                "The items in {!r} may be separated by {!r} or by {!r}, as in {!r}. Pass {} or {}.",
                self._name,
                best,
                second,
                self._examples[second],
                Arguments(item_separator=best),
                Arguments(item_separator=second),
            )
        return best if holding[best] else None


def rejoined(pieces: pl.Series) -> pl.Series:
    """Rejoin strings that were split at commas."""
    return pieces.list.join(",").str.strip_chars(", ")


def _are_lists(texts: pl.Series) -> pl.Series:
    return texts.str.contains(_LIST_START) & texts.str.contains(r"[\]})]$")


def _from_list_text(texts: pl.Series, control: Control) -> pl.Series:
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

"""Baskets in cells of text, split alike in all the chunks of a file."""

from collections import Counter
from dataclasses import dataclass, field, replace

import polars as pl

from basketry.control import Control
from basketry.data.text.cells import guess_separator, is_list_text, separator_counts
from basketry.data.text.spelling import tidy_column
from basketry.errors import InputError
from basketry.io.building import split_baskets
from basketry.io.request import Request
from basketry.io.shaping import ITEMS


@dataclass
class Splitter:
    """Goes by the first chunk that shows how the items are separated. It is an error if later ones overturn that.

    Attributes:
        notes: What was guessed, as it stands after the latest chunk.
    """

    notes: list[str] = field(default_factory=list)
    _are_lists: bool | None = None
    _separator: str | None = None
    _counts: Counter[str] = field(default_factory=Counter)

    def split(self, chunk: pl.DataFrame, request: Request, control: Control) -> pl.DataFrame:
        """`chunk` with its baskets, if it has any, as lists."""
        if request.layout != "baskets":
            return chunk
        cells, separator = chunk[request.basket or ITEMS], request.item_separator
        if cells.dtype in (pl.String, pl.Categorical, pl.Enum) and separator != "":
            if cells.null_count() == len(cells):
                separator = ""
            elif separator is None:
                separator = self._separator
                self._follow(tidy_column(cells.cast(pl.String)))
        chunk, notes = split_baskets(chunk, replace(request, item_separator=separator), control)
        self.notes = notes or self.notes
        return chunk

    def _follow(self, texts: pl.Series) -> None:
        are_lists = is_list_text(texts)
        separator = None if are_lists else guess_separator(texts, self._counts)
        if self._are_lists not in (None, are_lists):
            raise InputError(
                f"Some stretches of {texts.name!r} hold lists in brackets, and others do not. Use read(), or pass scan "
                "a lazy frame that splits the cells."
            )
        if self._separator not in (None, separator):
            raise InputError(
                f"The items in {texts.name!r} seem to be separated by {self._separator!r} at first, and later by "
                f"{separator!r}. Pass item_separator=."
            )
        self._are_lists, self._separator = are_lists, separator
        self._counts += separator_counts(texts)

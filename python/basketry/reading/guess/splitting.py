"""How the cells of a column hold several items: as lists or with a separator, and perhaps with counts."""

from collections import Counter
from dataclasses import replace

import polars as pl

from basketry.data.text.spelling import tidy_column
from basketry.errors import InputError, warn
from basketry.hints import Arguments, Message
from basketry.reading.layouts.cells import COUNT, Splitting, are_lists

SEPARATORS = (",", ";", "|", "\t", "\n")
_SAMPLE_CELLS = 2000


class SplittingFinder:
    """Infers how a text column encodes its baskets, from all its cells, in chunks of any size."""

    def __init__(self, name: str, separator: str | None, *, is_tidy: bool = False) -> None:
        """`separator` is the argument `item_separator`."""
        self._name, self._given = name, separator
        self._cells = self._lists = 0
        self._holding = Counter[str]()
        self._examples: dict[str, str] = {}
        self._is_tidy, self._first, self._counted = is_tidy, pl.Series(dtype=pl.String), pl.Series(dtype=pl.String)

    def see(self, cells: pl.Series) -> None:
        """Process another chunk of the column."""
        cells = cells.explode(empty_as_null=False) if isinstance(cells.dtype, pl.List) else cells
        texts = tidy_column(cells.cast(pl.String)).drop_nulls()
        self._cells += len(texts)
        self._lists += int(are_lists(texts).sum())
        if self._is_tidy and len(self._counted) < _SAMPLE_CELLS:
            self._first = pl.concat([self._first, texts]).head(_SAMPLE_CELLS)
            counted = texts.filter(texts.str.contains(r"\d ?[x×]\s|[\s(][x×] ?\d"))
            self._counted = pl.concat([self._counted, counted]).head(_SAMPLE_CELLS)
        for separator in (*SEPARATORS, " ") if self._given is None else ():
            holders = texts.str.contains(separator, literal=True).arg_true()
            self._holding[separator] += len(holders)
            if len(holders):
                self._examples.setdefault(separator, texts[holders[0]][:80])

    def result(self) -> tuple[Splitting, list[str]]:
        """Return the splitting, and notes on what was guessed. Raise if the cells are ambiguous."""
        splitting, notes = self._splitting()
        if splitting.is_list or self._counted.is_empty():
            return splitting, notes
        items = tidy_column(splitting.split(pl.concat([self._first, self._counted])).explode(empty_as_null=False))
        items = items.drop_nulls().unique(maintain_order=True)
        counted = items.filter(items.str.contains(COUNT))
        # "2 x 4 timber" is a name, unless the same items also come without a count, or none does.
        recurring = counted.str.replace(COUNT, "").is_in(items.implode()).sum()
        if counted.is_empty() or (2 * recurring < len(counted) < len(items)):
            return splitting, notes
        note = Message(
            "Took the count off items such as {!r}. If it is part of their names, pass {}.",
            counted[0],
            Arguments(tidy=False),
        )
        warn(note)
        return replace(splitting, has_counts=True), [*notes, note]

    def _splitting(self) -> tuple[Splitting, list[str]]:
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

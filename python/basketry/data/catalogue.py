"""Labels and hierarchy groups for items that the data identifies by a code."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data.frames import as_frame, comparable
from basketry.data.labels import as_labels
from basketry.data.text.columns import as_name, as_names, find_column, folded
from basketry.data.text.dtypes import is_scalar
from basketry.data.text.numbers import narrowed
from basketry.data.text.spelling import tidy_column
from basketry.data.text.words import usual_missing, without_missing
from basketry.errors import InputError, some_of, warn
from basketry.hints import Argument

CatalogueLike = str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | None
"""A path, or a frame of any library."""

# `items` has columns of these names already.
_RESERVED = ("id", "item", "count", "support", "column", "code")
_TALLY = {"field": pl.String, "code": pl.String, "text": pl.String, "lines": pl.Int64}


@dataclass(frozen=True)
class Description:
    """The `labels` of some codes, and a frame with a row of `details` on each: its code and its groups."""

    labels: pl.Series
    details: pl.DataFrame
    notes: list[str]


@dataclass(frozen=True)
class Catalogue:
    """The arguments `label`, `hierarchy` and `catalogue`.

    Its *fields* are the label and the levels. A *tally* counts the lines for each field, code and
    text. Tallies can be summed, so lines may come in any number of chunks.

    Attributes:
        products: The tally of the product table.
        of_products: The fields that the product table has. The lines must have the others.
    """

    label: str | None = None
    hierarchy: Sequence[str] = ()
    products: pl.DataFrame | None = None
    of_products: Sequence[str] = ()

    @classmethod
    def of(cls, label: str | None, hierarchy: str | Sequence[str], table: object, item: str | None) -> "Catalogue":
        """From the arguments. The table is keyed by the column `item`, or by its first if the data names none."""
        bare = cls(as_name(label, "label"), as_names(hierarchy, "hierarchy"))
        if taken := [level for level in bare.hierarchy if level in _RESERVED]:
            raise InputError(f"A level of the hierarchy cannot be called {taken[0]!r}. Rename that column.")
        if table is None:
            return bare
        frame = as_frame(table, with_index=True)
        present = set(map(folded, frame.columns))
        fields = [name for name in bare.fields if folded(name) in present]
        if not fields:
            raise InputError(
                "{} or {} must name a column of the catalogue, which has {}.",
                Argument("label"),
                Argument("hierarchy"),
                some_of(frame.columns, 20),
            )
        try:
            key = frame.columns[0] if item is None else find_column(item, frame.columns)
        except InputError as error:
            raise InputError("The catalogue must have the column of {}. {}", Argument("item"), error) from None
        columns = {name: frame[find_column(name, frame.columns)] for name in fields}
        return cls(bare.label, bare.hierarchy, _tally(frame[key], columns, Control.current()), fields)

    @property
    def fields(self) -> list[str]:
        """The label and the levels."""
        return list(dict.fromkeys([*filter(None, [self.label]), *self.hierarchy]))

    @property
    def of_lines(self) -> list[str]:
        """The fields that are columns of the data itself."""
        return [name for name in self.fields if name not in self.of_products]

    def tally(self, lines: pl.DataFrame, item: str | None, control: Control) -> pl.DataFrame:
        """The tally of some line items. `item` is None for data of another layout."""
        if not self.of_lines:
            return pl.DataFrame(schema=_TALLY)
        if item is None or lines[item].dtype.is_nested():
            raise InputError(
                "{!r} describes single items, so it must be a column of line items, or of {}.",
                self.of_lines[0],
                Argument("catalogue"),
            )
        return _tally(lines[item], {name: lines[name] for name in self.of_lines}, control)

    def describe(self, codes: pl.Series, tallies: Iterable[pl.DataFrame], *, merge_case: bool) -> Description:
        """What the product table and these tallies say about each of these distinct codes."""
        tally = added([*tallies, *([] if self.products is None else [self.products])])
        keys = codes.cast(pl.String)
        if merge_case:
            keys, tally = keys.str.to_lowercase(), added([tally.with_columns(pl.col("code").str.to_lowercase())])
        notes: list[str] = []
        texts = {name: self._commonest(name, keys, tally, notes) for name in self.fields}
        details = pl.DataFrame([texts[level] for level in self.hierarchy])
        if self.label is None:
            return Description(codes, details, notes)
        labels = _distinct_labels(texts[self.label], codes.cast(pl.String), notes)
        return Description(labels, pl.DataFrame([codes.alias("code"), *details]), notes)

    def _commonest(self, field: str, keys: pl.Series, tally: pl.DataFrame, notes: list[str]) -> pl.Series:
        """The most common text of a field for each code; ties are broken alphabetically."""
        rows = tally.filter(pl.col("field") == field)
        missing = usual_missing(rows["text"].unique())
        rows = rows.with_columns(without_missing(rows["text"], missing)).drop_nulls()
        rows = rows.filter(pl.col("code").is_in(keys.implode())).sort("lines", "text", descending=[True, False])
        firsts = rows.unique("code", keep="first")
        texts = keys.replace_strict(firsts["code"], firsts["text"], default=None, return_dtype=pl.String).alias(field)
        if len(keys) and not firsts.height:
            raise InputError(f"No item has a {field!r}. The items, such as {keys[0]!r}, must be the catalogue's codes.")
        if several := sorted(set(rows.filter(pl.col("code").is_duplicated())["code"])):
            notes.append(f"Used the most common {field!r} of the items that have several: {some_of(several, 3)}.")
            if field != self.label:
                warn(notes[-1])
        if texts.has_nulls():
            notes.append(f"These items have no {field!r}: {some_of(keys.filter(texts.is_null()), 3)}.")
        return texts


def added(tallies: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """The sum of some tallies."""
    return pl.concat([pl.DataFrame(schema=_TALLY), *tallies]).group_by("field", "code", "text").sum()


def _tally(codes: pl.Series, columns: dict[str, pl.Series], control: Control) -> pl.DataFrame:
    tallies = []
    for field, column in columns.items():
        if not is_scalar(column.dtype):
            raise InputError(f"A label or a group must be a string or a number, but {field!r} is {column.dtype}.")
        firsts, lines = _core.count_rows([comparable(codes), comparable(column)], control)
        is_first = pl.repeat(False, len(codes), eager=True).scatter(firsts, True)
        pairs = pl.DataFrame({"code": codes.filter(is_first), "text": column.filter(is_first), "len": lines})
        code = as_labels(pairs["code"], f"column {codes.name!r}")
        text = narrowed(pairs["text"].fill_nan(None)) if column.dtype.is_float() else pairs["text"]
        tally = {"code": tidy_column(code.cast(pl.String)), "text": tidy_column(text.cast(pl.String))}
        frame = pl.DataFrame(tally).with_columns(field=pl.lit(field), lines=pairs["len"])
        tallies.append(frame.select(*_TALLY).drop_nulls())
    return added(tallies)


def _distinct_labels(texts: pl.Series, codes: pl.Series, notes: list[str]) -> pl.Series:
    """A label for each code: its text, with the code added where two share one, or the code if it has no text."""
    labels = plain = texts.fill_null(codes)
    # A second round is needed only if a label with its code added equals another item's label.
    while (is_shared := labels.is_duplicated()).any():
        labels = (labels + " (" + codes + ")").zip_with(is_shared, labels)
    if shared := sorted(set(plain.filter(plain != labels))):
        notes.append(f"Added the code to the labels that several items share: {some_of(shared, 3)}.")
    return labels

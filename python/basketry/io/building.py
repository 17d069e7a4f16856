"""From the shaped frames of one or more files to transactions."""

from collections.abc import Sequence

import polars as pl

from basketry.control import Control
from basketry.data.encoded import Encoded
from basketry.data.frames import polars_errors
from basketry.data.labels import inner_dtype
from basketry.data.layouts.long import Roles, encode_lines
from basketry.data.layouts.onehot import encode_onehot, encode_transposed
from basketry.data.layouts.table import encode_table
from basketry.data.notes import Tally
from basketry.data.text.cells import split_cells
from basketry.data.text.columns import find_column, folded
from basketry.data.text.conditions import passing
from basketry.errors import InputError, some_of
from basketry.io.request import Request, found_columns
from basketry.io.shaping import ITEMS, Shaped
from basketry.plugin.readers import InputFile


def selected(file: InputFile, shaped: Shaped, control: Control) -> tuple[pl.DataFrame, int]:
    """The rows that pass `where`, with only the columns that are needed; and how many rows there were."""
    kept, needed = kept_columns(file, shaped.request, shaped.frame.collect_schema().names())
    loaded = shaped.frame.lazy().select(pl.nth(needed)).collect()
    frame, notes = split_baskets(kept_rows(loaded, kept, shaped.request), shaped.request, control)
    file.notes.extend(notes)
    return frame, loaded.height


def kept_columns(file: InputFile, request: Request, present: list[str]) -> tuple[dict[str, str], list[int]]:
    """How the file spells each column that is kept, and the positions of those that must be loaded."""
    found = found_columns(file, request, present)
    if request.layout in ("table", "onehot") and not request.items:
        kept = {name: name for name in present if name not in {found[dropped] for dropped in request.drop}}
    else:
        kept = {name: found[name] for name in request.used} | ({ITEMS: ITEMS} if ITEMS in present else {})
    if unused := [name for name in present if name not in kept.values()]:
        file.notes.append(f"Left out the {'column' if len(unused) == 1 else 'columns'} {some_of(unused, 10)}.")
    return kept, sorted(map(present.index, {*kept.values(), *(found[name] for name in request.tested)}))


def kept_rows(frame: pl.DataFrame, kept: dict[str, str], request: Request) -> pl.DataFrame:
    """The rows that pass `where`, with the `kept` columns under the names that the arguments give them."""
    if request.where is not None:
        frame = frame.filter(passing(request.where, frame, "where", decimal=request.table.decimal))
    return pl.DataFrame([frame[column].alias(name) for name, column in kept.items()])


def split_baskets(frame: pl.DataFrame, request: Request, control: Control) -> tuple[pl.DataFrame, list[str]]:
    """`frame` with its baskets, if it has any, as lists; and notes on how they were split."""
    if request.layout != "baskets":
        return frame, []
    name = request.basket or ITEMS
    baskets, notes = split_cells(frame[name], request.item_separator, control)
    return frame.with_columns(baskets.alias(name).cast(pl.List(inner_dtype(baskets)))), notes


def check_guessed_ids(frame: pl.DataFrame, names: Sequence[str]) -> None:
    """Raise `InputError` if one of these columns, which were taken for ids without being named, would merge rows."""
    for name in names:
        if frame[name].drop_nulls().is_duplicated().any():
            raise InputError(
                f"The column {name!r} seems to hold transaction ids, but some repeat. Pass transaction={name!r} to "
                f"merge the rows that have the same id, or drop=[{name!r}] to keep each row as a transaction."
            )


def blank_note(items: pl.Series) -> Tally:
    """The note on the line items that have no item."""
    blanks = (items == "").sum() if items.dtype == pl.String else 0
    return Tally("There is no item in {rows}.", items.null_count() + int(blanks))


def joined(frames: Sequence[tuple[str, pl.DataFrame]], request: Request) -> pl.DataFrame:
    """The frames of several files, by name, as one. Columns are matched whatever their order, case and spacing."""
    (first_name, first), *others = frames
    spellings = {folded(column): column for column in first.columns}
    aligned = [first]
    for name, frame in others:
        frame = frame.rename(
            {one: spellings.setdefault(folded(one), one) for one in frame.columns if one not in first.columns}
        )
        # A one-hot file has no column for an item that nobody bought.
        if request.layout != "onehot" and (odd := set(frame.columns) ^ set(first.columns)):
            raise InputError(
                f"Only one of {first_name!r} and {name!r} has the column {some_of(sorted(odd))}. Name it in drop=."
            )
        aligned.append(frame)
    with polars_errors("The files hold different kinds of values in one column"):
        return pl.concat(aligned, how="diagonal_relaxed") if others else first


def encode(frame: pl.DataFrame, request: Request, control: Control) -> Encoded:
    """The transactions in `frame`, by the layout of `request`."""
    keys, merge_case = request.transaction or (), request.table.merge_case
    roles = Roles(keys, request.frequency, request.attributes, padded=True, customer=request.customer)
    if request.layout == "table":
        return encode_table(frame, roles, request.table, control)
    if request.layout == "onehot" and request.item:
        return encode_transposed(frame, find_column(request.item, frame.columns), control)._respelt(merge_case, control)
    if request.layout == "onehot":
        return encode_onehot(frame, roles, request.items or None, control)._respelt(merge_case, control)
    items = frame[request.item or request.basket or ITEMS]
    encoded = encode_lines(frame, roles, items, control)
    if request.item and (note := blank_note(items)).rows:
        encoded = encoded._noting(note)
    return encoded._respelt(merge_case, control)

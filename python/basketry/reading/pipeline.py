"""The steps that files and frames share: from their rows to frames of lines, and from lines to transactions."""

import os
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from basketry.control import Control
from basketry.data import Transactions
from basketry.data.catalogue import Catalogue, added
from basketry.data.encoded import Encoded
from basketry.data.frames import cell_count, polars_errors, weight
from basketry.data.notes import Tally, counting_from, rows_text, summed, warn_of_losses
from basketry.data.text.columns import find_column, folded
from basketry.data.text.interning import Interner, plain
from basketry.data.text.typed import Typing
from basketry.errors import InputError, some_of, warn
from basketry.hints import Argument, Arguments
from basketry.reading import parse
from basketry.reading.guess import identifiers, onehot, survey
from basketry.reading.layouts.long import encode_lines
from basketry.reading.layouts.onehot import OneHotOptions, encode_onehot, encode_transposed
from basketry.reading.layouts.roles import Roles
from basketry.reading.layouts.sequences import elements
from basketry.reading.layouts.table import encode_table
from basketry.reading.layouts.table_columns import TableOptions
from basketry.reading.options import ARGUMENTS, ReadOptions
from basketry.reading.plan import ReadPlan
from basketry.reading.planning import Data, Planner
from basketry.reading.rows import FRAME, LINE_BYTES, Rows
from basketry.reading.source import sources, without_secrets

# A block of text takes many times its size while it is parsed, and larger ones would be no faster.
_BLOCKS_IN_MEMORY, _LARGEST_BLOCK = 64, 1 << 24
# Measured: the bytes that encoding takes for each line that has a value, and for each of its attributes.
_VALUE_BYTES, _ATTRIBUTE_BYTES = 40, 16
_TALLY_ROWS = 1 << 23


def block_size(control: Control) -> int:
    """The number of bytes to request from a reader at a time."""
    return max(min(control.max_memory // _BLOCKS_IN_MEMORY, _LARGEST_BLOCK), 1)


def options_in(arguments: Mapping[str, Any], control: Control) -> ReadOptions:
    """The reading arguments among a function's. A `catalogue` that is a path is read."""
    given = {name: value for name, value in arguments.items() if name in ARGUMENTS}
    label, hierarchy, products = given.pop("label", None), given.pop("hierarchy", ()), given.pop("catalogue", None)
    if isinstance(products, str | os.PathLike):
        pipeline = Pipeline(ReadOptions(layout="table", header=True), control, is_whole=True)
        found = sources(products, storage_options=arguments.get("storage_options"))
        with without_secrets(found), polars_errors("The files of the catalogue do not match"):
            products = pl.concat(pipeline.lines(found), how="diagonal_relaxed")
    return ReadOptions(**given, catalogue=Catalogue.of(label, hierarchy, products, given.get("item")))


def encode_tidy_onehot(data: object, roles: Roles, layout: OneHotOptions, control: Control) -> Encoded:
    """Encode one-hot data without its ids and totals."""
    encoded = encode_onehot(data, roles, replace(layout, find_items=onehot.without_non_items), control)
    return onehot.without_totals(encoded, control)


def _as_any_text(column: pl.Series) -> pl.Series:
    """A column in a dtype that can be concatenated with other text."""
    return column.cast(pl.Categorical) if column.dtype == pl.Enum else plain(column)


class Pipeline:
    """Reads some files, or a frame, by the plans of its `planner`.

    Attributes:
        is_whole: Whether each file is read as one chunk, as in `read`. Otherwise the survey is an extra pass.
        plans: The name and plan of each file.
        tally: The catalogue's tally of the lines so far.
    """

    def __init__(self, options: ReadOptions, control: Control, *, is_whole: bool, is_trial: bool = False) -> None:
        self.control, self.is_whole = control, is_whole
        self.plans: list[tuple[str, ReadPlan]] = []
        self.tally: pl.DataFrame | None = None
        self._notes: list[str] = []
        self._interner = Interner()
        self._rows = self._kept = self._held_bytes = 0
        trial = partial(Pipeline, control=control, is_whole=True, is_trial=True)
        self.planner = Planner(options, control, self._notes, trial, is_whole, is_trial)

    @property
    def options(self) -> ReadOptions:
        """The arguments, with those that planning has added."""
        return self.planner.options

    @property
    def plan(self) -> ReadPlan:
        """The plan of the first file."""
        return self.plans[0][1]

    @property
    def tallies(self) -> list[pl.DataFrame]:
        """The catalogue's tally, if it needs one."""
        return [] if self.tally is None else [self.tally]

    def transactions(self, data: Data) -> Transactions:
        """Read everything into memory."""
        return self.finished(self.encoded(self.joined(data)))

    def lines(self, data: Data) -> Generator[pl.DataFrame]:
        """The lines of all the files, in at least one chunk. Every file is planned before the first is parsed."""
        files = [(rows, self._planned(rows, plan)) for rows, plan in self.planner.plans(data)]
        plans = survey.completed([planned for _, planned in files], self.options, self.control)
        self.plans = [(rows.file.name, plan) for (rows, _), plan in zip(files, plans, strict=True)]
        for plan in plans:
            rows, planned = files.pop(0)
            self._notes += plan.notes
            with closing(planned.cells() if self.is_whole else self._cells(rows, plan, is_last=True)) as chunks:
                yield from self._lines_of(chunks, plan)
            self._notes += rows.file.notes

    def _lines_of(self, chunks: Iterator[pl.DataFrame], plan: ReadPlan) -> Iterator[pl.DataFrame]:
        earlier = self._kept
        for chunk in chunks:
            cells, notes = parse.kept_rows(chunk, plan, self.control, is_partial=not self.is_whole)
            with counting_from(self._kept - earlier):
                lines = parse.lines(cells, plan, self.control, is_partial=not self.is_whole)
            if plan.layout == "sequences":
                lines = elements(lines, str(plan.basket), str(plan.roles.customer), self._kept)
            self._notes += notes
            self._kept += cells.height
            self._count(lines, plan)
            yield lines

    def _planned(self, rows: Rows, plan: ReadPlan) -> survey.Planned:
        return self._whole(rows, plan) if self.is_whole else survey.Planned(plan, partial(self._cells, rows, plan))

    def _cells(self, rows: Rows, plan: ReadPlan, *, is_last: bool = False) -> Generator[pl.DataFrame]:
        """One pass over a file. The notes and the rows of the last are recorded."""
        parser = parse.Parser(rows, plan, self._interner if self.is_whole else None)
        try:
            yield from parser.cells(block_size(self.control), are_kept=self.is_whole)
        finally:
            rows.forget()
        if is_last:
            self._notes += parser.notes
            self._rows += parser.height

    def _whole(self, rows: Rows, plan: ReadPlan) -> survey.Planned:
        """Load the cells of a file, so that each pass over them is one chunk."""
        found = []
        # Splitting a string creates a cell for every few bytes. A frame that is given takes no more room.
        copies = 4 if plan.splitting is not None else int(rows.is_file)
        line_bytes = (
            LINE_BYTES + _VALUE_BYTES * (plan.value is not None) + _ATTRIBUTE_BYTES * bool(plan.roles.attributes)
        )
        with closing(self._cells(rows, plan, is_last=True)) as chunks:
            for chunk in chunks:
                self._held_bytes += (copies and copies * weight(chunk)) + line_bytes * cell_count(chunk)
                self.control.require(self._held_bytes + self._interner.size)
                found.append(chunk)
        with rows.failures():
            whole = pl.concat(found, how="vertical_relaxed") if found[1:] else found[0]
        if rows.is_file and (plan := survey.with_total_row(plan, whole, self.options)).cleanups.total_row:
            whole, self._rows = whole[:-1], self._rows - 1
        return survey.Planned(plan, lambda: (chunk for chunk in [whole]))

    def _count(self, lines: pl.DataFrame, plan: ReadPlan) -> None:
        item, catalogue = plan.item if plan.layout == "long" else None, self.options.catalogue
        for start in range(0, max(lines.height, 1), _TALLY_ROWS) if catalogue.fields else ():
            self.control.check()
            self.tally = added([*self.tallies, catalogue.tally(lines[start : start + _TALLY_ROWS], item, self.control)])
        if item is not None and plan.format != FRAME:
            self._notes.append(Tally("There is no item in {rows}.", int(parse.is_itemless(lines[item]).sum())))

    def notes(self) -> list[str]:
        """Return notes on all that was guessed or skipped, once every file is read. Raise if there were no rows."""
        notes, names = summed(self._notes), [name for name, _ in self.plans]
        what = repr(names[0]) if len(names) == 1 else f"{len(names):,} files ({some_of(names, 3)})"
        if self.plan.format != FRAME:
            if not self._rows:
                raise InputError(f"Cannot read {what}: there are no rows of data.")
            formats = " and ".join(dict.fromkeys(plan.format for _, plan in self.plans))
            notes.insert(0, f"Read {what} as {formats}, {self.plan.described_layout}.")
        if (where := self.options.where) is not None:
            notes.append(f"Kept {self._kept:,} of {rows_text(self._rows)}, those where {' '.join(str(where).split())}.")
            if not self._kept:
                warn(notes[-1])
        return notes

    def joined(self, data: Data) -> pl.DataFrame:
        """All the lines in one frame. The columns of files are matched regardless of order, case and spacing."""
        first, *others = self.lines(data)
        if not others:
            return first
        spellings = {folded(column): column for column in first.columns}
        aligned = [first]
        for (name, _), frame in zip(self.plans[1:], others, strict=True):
            frame = frame.rename(
                {one: spellings.setdefault(folded(one), one) for one in frame.columns if one not in first}
            )
            # A one-hot file has no column for an item that nobody bought.
            if self.plan.layout != "onehot" and (odd := set(frame.columns) ^ set(first.columns)):
                raise InputError(
                    "Only one of {!r} and {!r} has the column {}. Name it in {}.",
                    self.plans[0][0],
                    name,
                    some_of(sorted(odd)),
                    Argument("drop"),
                )
            aligned.append(frame)
        # Two files need not declare the same values for a column, nor both repeat enough to be interned.
        dtypes = first.schema
        unlike = {one.name for frame in aligned for one in frame if one.dtype != dtypes.get(one.name)}
        aligned = [frame.with_columns(_as_any_text(one) for one in frame if one.name in unlike) for frame in aligned]
        with polars_errors("The files have different types in the same column"):
            return pl.concat(aligned, how="diagonal_relaxed")

    @property
    def typing(self) -> Typing:
        """The types of the columns of the lines, by their names there."""
        plan = self.plan
        names = {**plan.columns, str(plan.roles.time): str(plan.time_column)}
        types = {name: plan.typing.types[own] for name, own in names.items() if own in plan.typing.types}
        return replace(plan.typing, types=types)

    def encoded(self, lines: pl.DataFrame) -> Encoded:
        """Encode some lines as transactions. Except for tables, the labels stay as written."""
        plan, options, control = self.plan, self.options, self.control
        if plan.layout == "table":
            ids = identifiers.table_ids(lines, plan.roles, plan.flags, options.bins) if options.is_tidy else []
            table = TableOptions(
                options.bins, plan.flags, options.present, self.typing, options.merge_case, options.is_tidy
            )
            table = replace(table, ids=ids, codes=identifiers.table_codes(lines.columns))
            return encode_table(lines, plan.roles, table, control)
        layout = OneHotOptions(options.items or None, options.present)
        if plan.layout == "onehot" and plan.item:
            item = find_column(plan.item, lines.columns)
            lines, notes = onehot.without_margins(lines, item) if options.is_tidy else (lines, [])
            return encode_transposed(lines, item, layout, control).noting(*notes)
        if plan.layout == "onehot":
            return (encode_tidy_onehot if options.is_tidy else encode_onehot)(lines, plan.roles, layout, control)
        for name in plan.roles.keys if plan.has_guessed_ids else ():
            if lines[name].drop_nulls().is_duplicated().any():
                raise InputError(
                    "The column {!r} seems to hold transaction ids, but some repeat. Pass {} to merge the rows that "
                    "have the same id, or {} to keep each row as a transaction.",
                    name,
                    Arguments(transaction=name),
                    Arguments(drop=[name]),
                )
        items = lines[plan.item or str(plan.basket)]
        return encode_lines(lines, plan.roles, items, control, are_baskets=plan.layout != "long")

    def finished(self, encoded: Encoded) -> Transactions:
        """Give the encoded lines their notes, their types, their final labels and their sessions."""
        plan, notes = self.plan, (*self.notes(), *encoded.notes)
        warn_of_losses(notes)
        encoded = replace(encoded, notes=notes, plan=None if plan.format == FRAME else plan)
        if plan.layout != "table":
            encoded = encoded.with_typing(self.typing).named(self.options.naming, self.tallies, self.control)
        return Transactions.of(encoded, self.options.session_gap, self.options.window)

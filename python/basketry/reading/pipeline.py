"""The steps that `read` and `scan` share: files to frames of lines, and lines to transactions."""

import os
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from basketry.control import Control
from basketry.data import Transactions
from basketry.data.catalogue import Catalogue, added
from basketry.data.encoded import Encoded
from basketry.data.frames import cell_count, polars_errors, weight
from basketry.data.notes import Tally, counting_from, rows_text, summed, warn_of_losses
from basketry.data.text.columns import find_column, folded
from basketry.data.text.types import SAMPLE_CELLS
from basketry.errors import BasketryWarning, InputError, some_of, warn
from basketry.hints import Argument, Arguments, InPython, Message, Name
from basketry.reading import parse
from basketry.reading.guess import sniff, survey
from basketry.reading.guess.sample import DoubtError
from basketry.reading.guess.suggestions import undecided
from basketry.reading.layouts.long import encode_lines
from basketry.reading.layouts.onehot import OneHotOptions, encode_onehot, encode_transposed
from basketry.reading.layouts.table import TableOptions, encode_table
from basketry.reading.options import ReadOptions
from basketry.reading.plan import ReadPlan
from basketry.reading.rows import LINE_BYTES, SAMPLE_BYTES, Rows
from basketry.reading.source import Source, sources

# A block of text takes many times its size while it is parsed, and larger ones would be no faster.
_BLOCKS_IN_MEMORY, _LARGEST_BLOCK = 64, 1 << 24


def block_size(control: Control) -> int:
    """The number of bytes to request from a reader at a time."""
    return max(min(control.max_memory // _BLOCKS_IN_MEMORY, _LARGEST_BLOCK), 1)


@dataclass
class Pipeline:
    """Reads files one after another. The layout that is guessed for the first applies to the others.

    Attributes:
        is_whole: Whether each file is read as one chunk, as in `read`. Otherwise each survey is an extra pass.
        plans: The name and plan of each file so far.
        tally: The catalogue's tally of the lines so far.
    """

    options: ReadOptions
    control: Control
    is_whole: bool
    plans: list[tuple[str, ReadPlan]] = field(default_factory=list)
    tally: pl.DataFrame = field(default_factory=lambda: added([]))
    _notes: list[str] = field(default_factory=list)
    _dropped: Sequence[str] = ()
    _rows: int = 0
    _kept: int = 0
    _held_bytes: int = 0
    _offers_readings: bool = True

    @property
    def plan(self) -> ReadPlan:
        """The plan of the first file."""
        return self.plans[0][1]

    def opened(self, source: Source) -> Rows:
        """The rows of a file. Outside a dataset, a partition is a column only if an argument names it."""
        rows = Rows.of_file(source, self.options, self.control)
        named = set(map(folded, self.options.named))
        return replace(
            rows,
            partitions={
                key: one for key, one in rows.partitions.items() if source.is_in_dataset or folded(key) in named
            },
        )

    def lines(self, rows: Rows) -> Generator[pl.DataFrame]:
        """The lines of a file, in at least one chunk."""
        plan, kept = self._planned(rows)
        self.plans.append((rows.file.name, plan))
        self._notes += plan.notes
        earlier = self._kept
        for cells in kept():
            with counting_from(self._kept - earlier):
                lines = parse.lines(cells, plan, self.control)
            self._kept += lines.height
            self._count(lines, plan, is_file=rows.is_file)
            yield lines
        self._notes += rows.file.notes

    def _planned(self, rows: Rows) -> tuple[ReadPlan, Callable[[], Iterable[pl.DataFrame]]]:
        """Return a file's complete plan, and a function for its last pass, which yields the rows that pass `where`."""
        plan, options = self._sniffed(rows)
        if self.is_whole:
            whole = self._whole(rows, plan)
            plan = survey.with_total_row(plan, whole, options)
            whole, self._rows = whole[: whole.height - plan.cleanups.total_row], self._rows - plan.cleanups.total_row
            plan = survey.with_condition(survey.with_formulas(plan, whole, options), [whole], options)
            kept = parse.kept_rows(whole, plan)
            return survey.with_types(plan, [(whole, kept)], options), lambda: [kept]
        self._check_layout(plan, rows)
        if any(one is not None for one in (options.where, options.value, options.time)):
            first = self._first_cells(rows, plan)
            plan = survey.with_formulas(plan, first, options)
            _check_row_by_row(plan, first.schema)
        with closing(self._cells(rows, plan)) as chunks:
            filtering = plan = survey.with_condition(plan, chunks, options)
        with closing(self._cells(rows, plan)) as chunks:
            plan = survey.with_types(plan, ((cells, parse.kept_rows(cells, filtering)) for cells in chunks), options)
        return plan, lambda: self._last_pass(rows, plan)

    def _sniffed(self, rows: Rows) -> tuple[ReadPlan, ReadOptions]:
        options = self.options
        if self.plans:
            options = replace(options, layout=self.plan.layout, transaction=self.plan.roles.transaction)
            options = replace(options, drop=self._dropped)
        try:
            with rows.failures():
                plan, settled = sniff(rows, options)
        except DoubtError as doubt:
            if not self._offers_readings:
                raise
            with rows.failures():
                raise undecided(doubt, rows, options, self._tried) from None
        self._dropped = settled.drop
        return plan, settled

    def _tried(self, rows: Rows, options: ReadOptions) -> Transactions:
        """Try a reading on some rows, skipping the steps that come after the layout."""
        bare = replace(options, where=None, value=None, time=None, catalogue=Catalogue())
        with warnings.catch_warnings(action="ignore", category=BasketryWarning):
            trial = Pipeline(bare, self.control, is_whole=True, _offers_readings=False)
            tx = trial.transactions([rows])
        self._check_layout(trial.plan, rows)
        return tx

    def _check_layout(self, plan: ReadPlan, rows: Rows) -> None:
        if not self.is_whole and plan.layout not in ("long", "baskets"):
            raise InputError(
                "scan takes line items or baskets, and {!r} has {}. {}; or, if it is line items, name {} and {}.",
                rows.file.name,
                plan.described_layout,
                InPython(
                    "Use read(); or pass scan a lazy frame that unpivots it", Message("Leave out {}", Name("scan"))
                ),
                Argument("transaction"),
                Argument("item"),
            )

    def _cells(self, rows: Rows, plan: ReadPlan) -> Generator[pl.DataFrame]:
        return parse.Parser(rows, plan).cells(block_size(self.control), are_kept=False)

    def _first_cells(self, rows: Rows, plan: ReadPlan) -> pl.DataFrame:
        """The first rows, from which column types are inferred."""
        found = list[pl.DataFrame]()
        with closing(parse.Parser(rows, plan).cells(SAMPLE_BYTES, are_kept=False)) as chunks:
            for chunk in chunks:
                found.append(chunk)
                if sum(map(len, found)) >= SAMPLE_CELLS:
                    break
        return pl.concat(found, how="vertical_relaxed")

    def _counted(self, rows: Rows, plan: ReadPlan) -> Generator[pl.DataFrame]:
        """The pass whose notes and rows are recorded."""
        parser = parse.Parser(rows, plan)
        yield from parser.cells(block_size(self.control), are_kept=self.is_whole)
        self._notes += parser.notes
        self._rows += parser.height

    def _last_pass(self, rows: Rows, plan: ReadPlan) -> Iterator[pl.DataFrame]:
        with closing(self._counted(rows, plan)) as chunks:
            yield from (parse.kept_rows(cells, plan) for cells in chunks)

    def _whole(self, rows: Rows, plan: ReadPlan) -> pl.DataFrame:
        found = []
        # Splitting a string creates a cell for every few bytes.
        copies = 1 if plan.splitting is None else 4
        with closing(self._counted(rows, plan)) as chunks:
            for chunk in chunks:
                self._held_bytes += copies * weight(chunk) + LINE_BYTES * cell_count(chunk)
                self.control.require(self._held_bytes)
                found.append(chunk)
        with rows.failures():
            return pl.concat(found, how="vertical_relaxed") if found[1:] else found[0]

    def _count(self, lines: pl.DataFrame, plan: ReadPlan, *, is_file: bool) -> None:
        item = plan.item if plan.layout == "long" else None
        if self.options.catalogue.fields:
            self.tally = added([self.tally, self.options.catalogue.tally(lines, item)])
        if item is not None and is_file:
            blanks = (lines[item] == "").sum() if lines[item].dtype == pl.String else 0
            self._notes.append(Tally("There is no item in {rows}.", lines[item].null_count() + int(blanks)))

    def notes(self, *, are_files: bool = True) -> list[str]:
        """Return notes on all that was guessed or skipped, once every file is read. Raise if there were no rows."""
        notes, names = summed(self._notes), [name for name, _ in self.plans]
        what = repr(names[0]) if len(names) == 1 else f"{len(names):,} files ({some_of(names, 3)})"
        if are_files:
            if not self._rows:
                raise InputError(f"Cannot read {what}: there are no rows of data.")
            formats = " and ".join(dict.fromkeys(plan.format for _, plan in self.plans))
            notes.insert(0, f"Read {what} as {formats}, {self.plan.described_layout}.")
        if (where := self.options.where) is not None:
            notes.append(f"Kept {self._kept:,} of {rows_text(self._rows)}, those where {' '.join(str(where).split())}.")
            if not self._kept:
                warn(notes[-1])
        return notes

    def transactions(self, files: Iterable[Rows]) -> Transactions:
        """Read the files into memory."""
        frames = [frame for rows in files for frame in self.lines(rows)]
        notes = self.notes()
        encoded = self.encoded(self._joined(frames))
        warn_of_losses(encoded.notes)
        if self.plan.layout != "table":
            encoded = encoded._named(self.options.naming, [self.tally], self.control)
        return Transactions._of(replace(encoded, notes=(*notes, *encoded.notes), plan=self.plan))

    def _joined(self, frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
        """Concatenate the frames of several files. Columns are matched regardless of order, case and spacing."""
        first, *others = frames
        spellings = {folded(column): column for column in first.columns} if others else {}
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
        # The values that two files declare for a column need not be the same.
        if len({tuple(frame.dtypes) for frame in aligned}) > 1:
            aligned = [frame.cast({pl.Enum: pl.Categorical}) for frame in aligned]
        with polars_errors("The files have different types in the same column"):
            return pl.concat(aligned, how="diagonal_relaxed") if others else first

    def encoded(self, lines: pl.DataFrame) -> Encoded:
        """Encode some lines as transactions. Except for tables, the labels stay as written."""
        plan, options, control = self.plan, self.options, self.control
        if plan.layout == "table":
            notation = replace(options.notation, decimal=plan.decimal)
            table = TableOptions(
                options.bins, plan.flags, options.present, notation, options.merge_case, options.is_tidy
            )
            return encode_table(lines, plan.roles, table, control)
        onehot = OneHotOptions(options.items or None, options.present, options.is_tidy)
        if plan.layout == "onehot" and plan.item:
            return encode_transposed(lines, find_column(plan.item, lines.columns), onehot, control)
        if plan.layout == "onehot":
            return encode_onehot(lines, plan.roles, onehot, control)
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
        return encode_lines(lines, plan.roles, items, control, are_baskets=plan.layout == "baskets")


def _check_row_by_row(plan: ReadPlan, schema: pl.Schema) -> None:
    for formula in filter(None, [plan.where, plan.value]):
        if not formula.judges_rows_alone(schema):
            lazily = "Pass a lazy frame instead, as in scan(pl.scan_parquet(path).filter(…), …)"
            raise InputError(
                "scan sees one chunk of rows at a time, so {} must depend only on the current row, with no mean, "
                "window or series. {}.",
                formula.argument,
                InPython(lazily, Message("Leave out {}", Name("scan"))),
            )


def read_columns(path: Any, control: Control, **options: Any) -> pl.DataFrame:
    """Read a plain table with a header, such as a catalogue. `options` are arguments of `read`."""
    frames = list[pl.DataFrame]()
    for source in sources(path):
        pipeline = Pipeline(ReadOptions(**{"layout": "table", "header": True, **options}), control, is_whole=True)
        frames += pipeline.lines(pipeline.opened(source))
    with polars_errors("The files of the catalogue do not match"):
        return pl.concat(frames, how="diagonal_relaxed")


def read_catalogue(
    label: str | None, hierarchy: str | Sequence[str], table: object, item: str | None, control: Control
) -> Catalogue:
    """The arguments `label`, `hierarchy` and `catalogue`, combined. The last may be a path."""
    products = read_columns(table, control) if isinstance(table, str | os.PathLike) else table
    return Catalogue.of(label, hierarchy, products, item)

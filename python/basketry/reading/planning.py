"""From files to their first plans. Where the layout is in doubt, the likely readings are tried on a sample."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Protocol

import polars as pl

from basketry.control import Control
from basketry.data import Transactions
from basketry.data.catalogue import Catalogue
from basketry.data.frames import AnyFrame
from basketry.data.text.columns import folded
from basketry.errors import BasketryWarning, InputError
from basketry.hints import Argument, Arguments, InPython, Message, Name
from basketry.plugin.readers import EmptyFileError
from basketry.reading.guess import readings, sniff
from basketry.reading.guess.sample import FOR_GUESSES, DoubtError, Reading
from basketry.reading.options import ReadOptions
from basketry.reading.plan import ReadPlan
from basketry.reading.rows import Rows
from basketry.reading.source import Source

Data = Sequence[Source] | Sequence[Rows] | AnyFrame
_SAMPLED_FILES = 9


class Trial(Protocol):
    """What reads a sample with some options. It is a `Pipeline`."""

    @property
    def plan(self) -> ReadPlan:
        """The plan that was followed."""

    def joined(self, data: Data) -> pl.DataFrame:
        """The lines."""

    def transactions(self, data: Data) -> Transactions:
        """The transactions."""


@dataclass
class Planner:
    """Plans some files, or a frame. The layout that is guessed for the first file applies to the others.

    Attributes:
        options: The arguments, and any that a sure reading has added.
        notes: Where to note what was guessed or skipped.
        is_whole: False for a scan, which takes only some layouts.
        is_trial: Whether this is for a trial itself, in which a doubt is a failure.
    """

    options: ReadOptions
    control: Control
    notes: list[str]
    reader: Callable[[ReadOptions], Trial]
    is_whole: bool
    is_trial: bool

    def plans(self, data: Data) -> Iterator[tuple[Rows, ReadPlan]]:
        """Each file with the plan that its first rows give. An empty file is skipped, unless all are."""
        files: Sequence[Source | Rows] = [Rows.of_frame(data, self.control)] if isinstance(data, AnyFrame) else data
        options, code_page, empty = self.options, None, list[EmptyFileError]()
        for at, source in enumerate(files):
            try:
                rows = source if isinstance(source, Rows) else self._opened(source, code_page)
                plan, settled = self._sniffed(rows, options, files[at + 1 :])
            except EmptyFileError as error:
                empty.append(error)
                continue
            # The later files have the layout and the columns that were guessed for this one.
            transaction = self.options.transaction if plan.layout == "sequences" else settled.transaction
            options = replace(self.options, layout=plan.layout, transaction=transaction, drop=settled.drop)
            yield rows, plan
            code_page = rows.file.code_page
            if len(files) > 1:
                rows.forget()
        if len(empty) == len(files):
            raise empty[0]
        if empty:
            self.notes.append(f"Skipped {len(empty):,} of the files, which are empty.")

    def _opened(self, source: Source, code_page: str | None = None) -> Rows:
        """The rows of a file. Outside a dataset, a partition is a column only if an argument names it."""
        rows = Rows.of_file(source, self.options, self.control, code_page)
        named = set(map(folded, self.options.named))
        kept = {key: one for key, one in rows.partitions.items() if source.is_in_dataset or folded(key) in named}
        return replace(rows, partitions=kept)

    def _sniffed(
        self, rows: Rows, options: ReadOptions, others: Sequence[Source | Rows]
    ) -> tuple[ReadPlan, ReadOptions]:
        """Plan a file. If its layout is not plain but one reading is sure, that is added to the options."""
        with rows.failures():
            try:
                plan, settled = sniff(rows, options)
            except DoubtError as doubt:
                if self.is_trial:
                    raise
                sample = self._sample(rows, options, others)
                found = readings.tried_readings(doubt, sample, self._tried)
                if (sure := readings.sure_reading(found, sample)) is None or "separator" in sure.arguments:
                    raise readings.undecided(rows.file.name, doubt, found) from None
                self.options = replace(self.options, **sure.arguments)  # type: ignore[arg-type]
                self.notes.append(
                    Message("Took the columns by their names and values: {}.", Arguments(**sure.arguments))
                )
                plan, settled = sniff(rows, replace(options, **sure.arguments))  # type: ignore[arg-type]
        self._check_layout(plan, rows)
        return plan, settled

    def _sample(self, rows: Rows, options: ReadOptions, others: Sequence[Source | Rows]) -> readings.Sample:
        """A sample of a file, and of some of the others from the first to the last."""
        opened = []
        for other in others[:: -(len(others) // -_SAMPLED_FILES) or 1]:
            with suppress(InputError), warnings.catch_warnings(action="ignore", category=BasketryWarning):
                opened.append(other if isinstance(other, Rows) else self._opened(other, rows.file.code_page))
        return readings.Sample(rows, options, opened)

    def readings_of(self, files: Sequence[Source]) -> tuple[list[Reading], readings.Sample]:
        """The ways to read some files, the best first, and their sample. A plain layout needs no arguments."""
        rows = self._opened(files[0])
        sample = self._sample(rows, self.options, files[1:])
        with rows.failures():
            try:
                plan, settled = sniff(rows, self.options)
            except DoubtError as doubt:
                if found := readings.tried_readings(doubt, sample, self._tried):
                    return found, sample
                raise readings.undecided(rows.file.name, doubt, []) from None
            if self.options.layout is None and plan.layout == "baskets" and not plan.roles.time:
                first = self.reader(settled).joined([rows.first(FOR_GUESSES.rows)])
                lists = first[str(plan.basket)].cast(pl.List(pl.String)).drop_nulls().to_list()
                if found := readings.as_sequences(lists):
                    return found, sample
        return [Reading({}, plan.described_layout)], sample

    def _tried(self, rows: Rows, options: ReadOptions) -> Transactions:
        """Try a reading on some rows, skipping the steps that come after the layout."""
        time = options.time if options.roles.is_event_log else ()
        bare = replace(options, where=None, value=None, time=time, session_gap=None, window=None, catalogue=Catalogue())
        with warnings.catch_warnings(action="ignore", category=BasketryWarning):
            trial = self.reader(bare)
            tx = trial.transactions([rows])
        self._check_layout(trial.plan, rows)
        return tx

    def _check_layout(self, plan: ReadPlan, rows: Rows) -> None:
        if not self.is_whole and plan.layout in ("table", "onehot"):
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

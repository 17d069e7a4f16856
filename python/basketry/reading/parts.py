"""A scan: transactions in parts on disk.

The lines of the files are grouped into parts of whole transactions, which are kept, encoded, in a
temporary file. Every later pass reads one part at a time from there.
"""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import chain
from pathlib import Path
from typing import NoReturn, Self

import polars as pl

from basketry.control import Control
from basketry.data import Transactions, line_values
from basketry.data.labels import inner_dtype
from basketry.data.notes import summed, warn_of_losses
from basketry.data.partitioned import Gather, Merge, Partitioned, Split, T, Work
from basketry.data.projections import packed, unpacked
from basketry.data.text.interning import is_categorical
from basketry.errors import InputError
from basketry.reading.pipeline import Pipeline
from basketry.reading.source import Source
from basketry.reading.spill import Spool, regrouped

# More memory than this gives no speed-up. The lines of one part use a fraction of it.
_ENOUGH_MEMORY, _PARTS_IN_MEMORY = 1 << 30, 8
# The position of a row in the data, which is its id if it has no other.
_POSITION = "(position)"

Stamp = tuple[int, int, int] | None


def stamp(path: Path) -> Stamp:
    """A fingerprint that changes when the file does, or None if the file is gone."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ino


def check_unchanged(stamps: Mapping[Path, Stamp]) -> None:
    """Raise `InputError` if a file has changed or was removed."""
    for path, before in stamps.items():
        if (now := stamp(path)) != before:
            raise InputError(
                f"{str(path)!r} {'has changed' if now else 'was removed'} since scan began to read it. Call scan() "
                "again, once nothing is writing to it."
            )


@dataclass
class _Encoder:
    """Splits the lines of some files, or of a lazy frame, into encoded parts."""

    data: Sequence[Source] | pl.LazyFrame
    pipeline: Pipeline
    stamps: Mapping[Path, Stamp]
    notes: list[str] = field(default_factory=list)
    _kinds: dict[str, pl.DataType] = field(default_factory=dict)
    _rows: int = 0

    def parts(self, folder: Path) -> Generator[Transactions]:
        """Yield at least one part."""
        control = self.pipeline.control
        size = max(min(control.max_memory, _ENOUGH_MEMORY) // _PARTS_IN_MEMORY, 1)
        with closing(self._chunks()) as chunks:
            first = next(chunks)
            keys = self.pipeline.plan.roles.keys or [_POSITION]
            with closing(regrouped(chain([first], chunks), keys, size, folder, control)) as buckets:
                # Every chunk has been read by the time the first part is yielded.
                lines: pl.DataFrame | None = next(buckets, first)
                while lines is not None:
                    part, lines = self._encoded(lines), None
                    yield part
                    lines = next(buckets, None)

    def _chunks(self) -> Generator[pl.DataFrame]:
        pipeline, data = self.pipeline, self.data
        try:
            with closing(pipeline.lines(data)) as chunks:
                yield from map(self._storable, chunks)
        except InputError:
            # A file that is being written looks damaged.
            check_unchanged(self.stamps)
            raise

    def _storable(self, lines: pl.DataFrame) -> pl.DataFrame:
        """The columns that a part needs, in dtypes that are the same in every chunk."""
        plan = self.pipeline.plan
        needed = {*plan.roles.columns, plan.item or plan.basket, line_values.VALUE}
        columns = [one.cast(pl.String) if is_categorical(one.dtype) else one for one in lines if one.name in needed]
        if not plan.roles.keys:
            columns.append(pl.int_range(self._rows, self._rows + lines.height, eager=True).alias(_POSITION))
        self._rows += lines.height
        return pl.DataFrame(
            [column if column.name == line_values.VALUE else self._of_one_kind(column) for column in columns]
        )

    def _of_one_kind(self, column: pl.Series) -> pl.Series:
        """Return `column`, or raise if its type differs from that column's type in the other files."""
        is_list = isinstance(column.dtype, pl.List)
        dtype = inner_dtype(column) if is_list else column.dtype
        if column.null_count() == len(column) or (is_list and not column.list.len().sum()):
            fits = self._kinds.get(column.name, dtype) == dtype
            return column if fits else column.cast(pl.List(pl.Null) if is_list else pl.Null)
        first = self._kinds.setdefault(column.name, dtype)
        if first != dtype and not (first.is_integer() and dtype.is_integer()):
            raise InputError(
                f"The files have different types in the column {column.name!r}: {first} and {dtype}. Pass "
                "scan a lazy frame that casts them to one type."
            )
        return column

    def _encoded(self, lines: pl.DataFrame) -> Transactions:
        encoded = self.pipeline.encoded(lines)
        self.notes.extend(encoded.notes)
        if _POSITION in lines.columns:
            rows = pl.int_range(lines.height, eager=True) if encoded.ids is None else encoded.ids
            encoded = encoded.with_ids(lines[_POSITION].gather(rows))
        return Transactions.of(encoded.compacted(self.pipeline.control))


class Scan(Partitioned):
    """The result of `scan`.

    Its temporary file is deleted by `close()`, at the end of a `with` block, on garbage collection or at exit.

    Attributes:
        plan: How the file was read. With several files, the plan of the first.
    """

    def __init__(self, data: Sequence[Source] | pl.LazyFrame, pipeline: Pipeline, folder: Path) -> None:
        places = [] if isinstance(data, pl.LazyFrame) else [source.location for source in data]
        files = [place.absolute() for place in places if isinstance(place, Path)]
        self._spool, self._folder, self._stored = Spool(folder), folder, 0
        self._stamps = {file: stamp(file) for file in files}
        encoder = _Encoder(data, pipeline, self._stamps)
        try:
            with closing(encoder.parts(folder)) as parts:
                self._unstored: Iterable[Transactions] | None = parts
                # The tally is complete only once the parts have been made.
                self._number_items(
                    pipeline.options.naming, (tally for one in [pipeline] for tally in one.tallies), pipeline.control
                )
            warn_of_losses(notes := [*pipeline.notes(), *summed(encoder.notes)])
            self.notes = (*notes, *self.notes)
        except BaseException:
            self.close()
            raise
        self.plan, self.hierarchy = pipeline.plan, tuple(pipeline.options.catalogue.hierarchy)
        self.customer, self.time = self.plan.roles.customer, self.plan.roles.time
        self._has_values = self.plan.value is not None

    def fold_parts(self, work: Work[T], merge: Merge[T], control: Control) -> T:
        """See `Partitioned`."""
        return reduce(merge, map(lambda part: work(part, control), self._parts(control)))  # noqa: C417

    def shuffle_parts(self, split: Split, gather: Gather, control: Control) -> Iterator[pl.DataFrame]:
        """See `Partitioned`."""
        with Spool(self._folder) as spool:
            keys = set()
            for part in self._parts(control):
                for key, frame in split(part, control):
                    spool.add(key, frame)
                    keys.add(key)
            for done, key in enumerate(sorted(keys)):
                control.check(done, len(keys))
                yield gather(key, pl.concat(spool.frames(key), rechunk=True), control)

    def batches(self, control: Control) -> Iterator[pl.DataFrame]:
        """Yield the transactions as item ids. For plugins: see `RowSource`."""
        for part in self._parts(control):
            yield from self.without_values()._prepare(part, control).batches(control)

    def lines(self, control: Control) -> Iterator[pl.DataFrame]:
        """Yield the line items as ids, with their customers, times and values. For plugins: see `LineSource`."""
        earlier = 0
        for part in self._parts(control):
            numbered = self._prepare(part, control)
            yield from (lines.with_columns(pl.col("transaction") + earlier) for lines in numbered.lines(control))
            earlier += len(numbered.native)

    def close(self) -> None:
        """Delete the temporary file."""
        self._spool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __reduce__(self) -> NoReturn:
        raise InputError("A scan cannot be sent to another process. Call scan() there.")

    def _parts(self, control: Control) -> Iterator[Transactions]:
        """Make one pass over the parts. The first pass builds and stores them."""
        check_unchanged(self._stamps)
        parts, self._unstored = self._unstored, None
        if parts is not None:
            yield from map(self._stored_as_next, parts)
        else:
            for number in range(self._stored):
                control.check(number, self._stored)
                yield self._loaded(number, control)
        check_unchanged(self._stamps)

    def _stored_as_next(self, part: Transactions) -> Transactions:
        self._spool.add(self._stored, part.labels.alias("item").to_frame())
        self._spool.add(self._stored, packed(*part.native.slice(0, len(part.native)), len(part.labels)))
        self._spool.add(self._stored, part.attributes)
        self._spool.add(
            self._stored, pl.DataFrame() if part.line_values is None else part.line_values.to_frame("value")
        )
        self._spool.add(self._stored, pl.DataFrame() if part.ids is None else part.ids.to_frame("id"))
        self._typing = part.typing
        self._stored += 1
        return part

    def _loaded(self, number: int, control: Control) -> Transactions:
        labels, rows, attributes, values, ids = self._spool.frames(number)
        part = replace(unpacked(rows, labels["item"], control), attributes=attributes).with_typing(self._typing)
        return part.with_ids(ids.get_column("id", default=None)).with_values(values.get_column("value", default=None))

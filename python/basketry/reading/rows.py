"""The rows of one file, in chunks, as the reader of its format returns them."""

from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from basketry.control import Control
from basketry.data.frames import AnyFrame, cell_count, polars_errors, weight
from basketry.errors import InputError, did_you_mean, some_of
from basketry.plugin.addresses import Address, database_in
from basketry.plugin.readers import Contents, InputFile, Reader
from basketry.plugin.registry import registered
from basketry.reading import source as archives
from basketry.reading.connected import reader_of
from basketry.reading.options import ReadOptions
from basketry.reading.query import batches
from basketry.reading.source import Source, reading

Chunk = pl.DataFrame | pl.Series
FRAME = "frame"
"""The format of data that is in memory."""
SAMPLE_BYTES = 1 << 16
# Encoding a line item takes about this many bytes, in addition to its cells.
LINE_BYTES = 16
_PROBE_ROWS = 100


@dataclass(frozen=True)
class Rows:
    """A file that can be iterated any number of times. A non-streaming reader is called only once.

    Attributes:
        partitions: The columns that the file gets from its folders, each with its one value.
        is_file: False for a frame, which is used as is, with no clean-ups.
        most: The maximum number of rows to read, or None for all.
    """

    file: InputFile
    reader: Reader
    partitions: Mapping[str, pl.Series] = field(default_factory=dict)
    is_file: bool = True
    most: int | None = None
    _held: list[Contents] = field(default_factory=list)

    @classmethod
    def of_file(cls, source: Source, options: ReadOptions, control: Control, code_page: str | None = None) -> "Rows":
        """Unpack a file, and choose its reader. `code_page` is the one that was guessed for an earlier file."""
        if source.reader is not None:
            return cls(InputFile(source.name, b"", control=control), source.reader)
        with reading(source.name):
            name, origin = _unpacked(source.name, source.origin(control), options.format)
            file = InputFile(name, origin, options.separator, options.encoding, options.sheet, control=control)
            file.code_page = code_page
            if not file.head:
                raise file.empty_error("it is empty")
            reader = _chosen_reader(file, options.format)
        return cls(file, reader, source.partitions)._with_dialect()

    @classmethod
    def of_frame(cls, frame: AnyFrame, control: Control) -> "Rows":
        """The rows of a frame."""
        file = InputFile("the frame", b"", control=control)
        return cls(file, Reader(function=lambda _: frame, name=FRAME), is_file=False)

    def separated_by(self, separator: str) -> "Rows":
        """The same file, reopened with this `separator`."""
        old = self.file
        file = InputFile(old.name, old.open, separator, old.decoded_as, old.sheet, control=old.control)
        return replace(self, file=file, _held=[])._with_dialect()

    def _with_dialect(self) -> "Rows":
        if self.reader.sniff is not None:
            with self._blamed():
                self.file.dialect = dict(self.reader.sniff(self.file))
        return self

    def forget(self) -> None:
        """Free what a reader that does not stream has returned. It is called again if the rows are needed."""
        self._held.clear()
        vars(self).pop("contents", None)

    def first(self, rows: int) -> "Rows":
        """Just the first rows."""
        return replace(self, most=rows if self.most is None else min(rows, self.most))

    @cached_property
    def contents(self) -> Contents:
        """The reader's first chunk, which is representative of the rest."""
        with closing(self._all_contents(SAMPLE_BYTES)) as contents:
            for first in contents:
                return first
        raise self.file.empty_error("it has no data")

    def chunks(
        self, size: int, selected: Callable[[AnyFrame], AnyFrame] | None = None, *, are_kept: bool = True
    ) -> Generator[Chunk]:
        """All the rows, in chunks of about `size` bytes where the reader streams.

        Args:
            size: The target size of a chunk, in bytes.
            selected: A function to apply to a frame with named columns before it is collected.
            are_kept: Whether the caller keeps all the chunks, so that a lazy frame can be collected in one piece.
        """
        left = self.most
        with closing(self._all_contents(size)) as stream:
            for contents in stream:
                data = contents.data if left is None else contents.data.head(left)
                if selected is not None and not contents.raw:
                    data = selected(data)  # type: ignore[arg-type]
                for chunk in self._computed(data, size, are_kept) if isinstance(data, pl.LazyFrame) else [data]:
                    self.file.control.check()
                    left = None if left is None else left - len(chunk)
                    yield chunk
                if left is not None and left <= 0:
                    return

    def failures(self) -> AbstractContextManager[None]:
        """Report an I/O or Polars error as a failure to read these rows."""
        return reading(self.file.name) if self.is_file else polars_errors("The frame could not be computed")

    def _computed(self, frame: pl.LazyFrame, size: int, are_kept: bool) -> Iterator[pl.DataFrame]:
        if self.most is not None:
            yield frame.collect()
            return
        # A small file may contain very many rows, so estimate their size before collecting them.
        probe = frame.head(_PROBE_ROWS).collect() if self.is_file else frame.clear().collect()
        row_bytes = (weight(probe) + LINE_BYTES * cell_count(probe)) // probe.height if probe.height else _guess(probe)
        if are_kept:
            self.file.control.require(row_bytes * frame.select(pl.len()).collect().item())
            yield frame.collect()
        else:
            with closing(batches(frame, max(size // row_bytes, 1))) as stream:
                yield from stream

    def _all_contents(self, size: int) -> Generator[Contents]:
        if self._held:
            yield from self._held
            return
        self.file.block_size = size
        with self._blamed():
            found: Any = self.reader.function(self.file)
        if not isinstance(found, Iterator):
            self._held.append(self.reader.checked(found))
            yield from self._held
            return
        try:
            with self._blamed():
                yield from map(self.reader.checked, found)
        finally:
            if isinstance(found, Generator):
                found.close()

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        with self.reader.blamed(), self.failures():
            yield


def _guess(frame: pl.DataFrame) -> int:
    """Guess the bytes per row from the schema, when sampling a row would mean running the query twice."""
    return 24 * (16 if any(dtype.is_nested() for dtype in frame.dtypes) else 1)


def _unpacked(name: str, origin: Path | bytes, wanted: str | Reader | None) -> tuple[str, archives.Origin]:
    """The name and the bytes of the data in a file, which may be compressed, or be the one file in a zip."""
    claimants = [*registered(Reader), *([wanted] if isinstance(wanted, Reader) else [])]
    is_claimed = any(InputFile(name, b"").is_named(*reader.extensions) for reader in claimants)
    members = [] if is_claimed else archives.zipped_files(origin)
    if len(members) == 1:
        return f"{name}/{members[0]}", archives.unzipped(origin, name, members[0])
    return name, archives.decompressed(origin)


def _chosen_reader(file: InputFile, wanted: str | Reader | None) -> Reader:
    """Choose the requested reader; else one by extension; else one that recognises the content; else CSV."""
    if isinstance(wanted, Reader):
        return wanted
    readers = {reader.name: reader for reader in registered(Reader)}
    if wanted is not None:
        return _named_reader(str(wanted), readers)
    claims = [(len(one), reader) for reader in readers.values() for one in reader.extensions if file.is_named(one)]
    if claims:
        return max(claims, key=lambda claim: claim[0])[1]
    for reader in readers.values():
        with reader.blamed(), reading(file.name):
            if reader.recognises and reader.recognises(file):
                return reader
    if database_in(file.head):
        if not Path(file.name).is_file() or file.source != Path(file.name).absolute():
            raise file.error("it is a database. Unpack it or save it, and pass the path of its own file")
        return reader_of(Address(file.name))
    if file.head.startswith(b"PK\x03\x04"):
        raise archives.several_files(file.name, archives.zipped_files(file.source))
    return readers["csv"]


def _named_reader(name: str, readers: Mapping[str, Reader]) -> Reader:
    by_extension = {one[1:]: reader for reader in readers.values() for one in reader.extensions}
    if found := {**by_extension, "tsv": readers["csv"], **readers}.get(name):
        return found
    raise InputError(
        f"There is no format {name!r}.{did_you_mean(name, readers)} The formats are {some_of(readers, 20)}."
    )

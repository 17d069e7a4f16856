"""Files and lazy frames as chunks of rows, by the same readers and the same guesses as `read`."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from itertools import islice, product
from pathlib import Path
from typing import IO

import polars as pl

from basketry.control import Control
from basketry.data.frames import AnyFrame, polars_errors
from basketry.data.notes import Tally, counting_from
from basketry.data.text.columns import find_column
from basketry.errors import InputError
from basketry.io.building import kept_columns, kept_rows
from basketry.io.opening import choose_reader, reading, source_of
from basketry.io.read import LAYOUTS
from basketry.io.request import Request
from basketry.io.scan.splitting import Splitter
from basketry.io.scan.streaming import batches
from basketry.io.scan.text import blocks, opened
from basketry.io.shaping import Shaped, shape
from basketry.plugin.readers import Contents, InputFile, Reader

# The formats in which every row of text stands alone.
_BY_ROWS = ("csv", "fimi")
# A row of a lazy frame is taken to have this many bytes; one that holds a basket, this many times more.
_ROW_BYTES, _BASKET = 24, 16
_MAX_TRIALS = 1024


@dataclass
class Chunks:
    """Reads files one after another. What is guessed for the first holds for the others.

    Attributes:
        request: With the guesses filled in, once there has been a chunk.
        size: The bytes in a chunk, roughly.
        formats: The names of the readers so far.
        rows: How many rows there were, before `where`.
    """

    request: Request
    size: int
    control: Control
    notes: list[str] = field(default_factory=list)
    formats: dict[str, None] = field(default_factory=dict)
    rows: int = 0

    def of_frame(self, frame: pl.LazyFrame) -> Iterator[pl.DataFrame]:
        """The rows of a lazy frame that pass `where`, with the columns that have a role."""
        file = InputFile("the frame", b"")
        with polars_errors("The frame could not be computed"):
            yield from self._of_pieces([self._shaped(file, Contents(frame))])

    def of_file(self, path: Path) -> Iterator[pl.DataFrame]:
        """Likewise for a file."""
        with reading(str(path)), opened(path) as stream:
            file = self.request.file(str(path), stream.read(1 << 16))
            if not file.head:
                raise file.error("it is empty")
            stream.seek(0)
            reader = choose_reader(file, self.request.format)
            self.formats[reader.name] = None
            if reader.name in _BY_ROWS:
                yield from self._of_pieces(self._shaped_blocks(stream, file, reader))
                return
            file = replace(file, source=source_of(path, self.control))
            if reader.name not in ("parquet", "arrow"):
                self.control.require(path.stat().st_size)
            yield from self._of_pieces([self._shaped(file, _contents(file, reader))])

    def _shaped(self, file: InputFile, contents: Contents) -> tuple[InputFile, Shaped]:
        return file, shape(file, contents, self.request)

    def _shaped_blocks(self, stream: IO[bytes], file: InputFile, reader: Reader) -> Iterator[tuple[InputFile, Shaped]]:
        """Every block is read with the file's opening in front of it, so that it is understood the same way."""
        request, opening, opening_rows, taken_back, lines = self.request, b"", 0, list[str](), 0
        for text, is_last in blocks(stream, file, self.size, self.control):
            block = replace(file, source=opening + text, encoding="utf-8", notes=[*file.notes, *taken_back])
            with counting_from(lines):
                shaped = shape(block, _contents(block, reader), request, is_cut=not is_last)
            frame = shaped.frame.lazy().collect().slice(opening_rows)
            if opening:
                lines += text.count(b"\n")
            else:
                opening, opening_rows = text, frame.height
                taken_back = [-note for note in block.notes if isinstance(note, Tally)]
            yield block, replace(shaped, frame=frame)

    def _of_pieces(self, pieces: Iterable[tuple[InputFile, Shaped]]) -> Iterator[pl.DataFrame]:
        """The chunks of one file."""
        splitter, earlier_rows = Splitter(), self.rows
        for file, shaped in pieces:
            self.request = request = shaped.request
            _check_layout(file, request)
            schema = shaped.frame.collect_schema()
            kept, needed = kept_columns(file, request, schema.names())
            if request.where is not None:
                _check_row_by_row(request.where, schema)
            self.notes += file.notes
            has_baskets = request.layout == "baskets" or any(schema[name].is_nested() for name in kept.values())
            rows = max(self.size // (_ROW_BYTES * (_BASKET if has_baskets else 1)), 1)
            with closing(_batches(shaped.frame.select(pl.nth(needed)), rows)) as stream:
                for batch in stream:
                    self.control.check()
                    with counting_from(self.rows - earlier_rows):
                        chunk = splitter.split(kept_rows(batch, kept, request), request, self.control)
                    self.rows += batch.height
                    yield chunk
        self.notes += splitter.notes


def _check_layout(file: InputFile, request: Request) -> None:
    if request.layout not in ("long", "baskets"):
        raise InputError(
            f"scan takes line items or baskets, and {file.name!r} has {LAYOUTS[str(request.layout)]}. Use read(); "
            "or pass scan a lazy frame that unpivots it; or, if it is line items, name transaction= and item=."
        )


def _check_row_by_row(where: pl.Expr, schema: pl.Schema) -> None:
    names = list(dict.fromkeys(where.meta.root_names()))
    # A text may yet be read as a number or a date, and Null stands for any of these.
    meanings = [(schema[find_column(name, schema.names())], pl.Null()) for name in names]
    for dtypes in islice(product(*meanings), _MAX_TRIALS):
        with suppress(pl.exceptions.PolarsError):
            if where.meta.is_row_separable(schema=dict(zip(names, dtypes, strict=True))):
                return
            break
    raise InputError(
        "scan sees a chunk of the rows at a time, so where must judge each row alone, with no mean, window or "
        "series. Filter a lazy frame instead, as in scan(pl.scan_parquet(path).filter(…), …)."
    )


def _batches(frame: AnyFrame, rows: int) -> Generator[pl.DataFrame]:
    yield from [frame] if isinstance(frame, pl.DataFrame) else batches(frame, rows)


def _contents(file: InputFile, reader: Reader) -> Contents:
    with reader.blamed(), reading(file.name):
        return reader.contents(file)

"""Files and lazy frames as chunks of rows, by the same readers and the same guesses as `read`."""

from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from itertools import islice, product
from pathlib import Path

import polars as pl

from basketry.control import Control
from basketry.data.cells import guess_separator, is_list_text
from basketry.data.columns import find_column
from basketry.data.frames import AnyFrame, polars_errors
from basketry.data.notes import Tally, counting_from
from basketry.data.spelling import tidy_column
from basketry.errors import InputError
from basketry.files.building import selected
from basketry.files.opening import choose_reader, reading, source_of
from basketry.files.read import LAYOUTS
from basketry.files.request import Request
from basketry.files.scan.streaming import batches
from basketry.files.scan.text import blocks, opened
from basketry.files.shaping import ITEMS, Shaped, shape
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
    _item_separator: str | None = None

    def of_frame(self, frame: pl.LazyFrame) -> Iterator[pl.DataFrame]:
        """The rows of a lazy frame that pass `where`, with the columns that have a role."""
        file = InputFile("the frame", b"")
        with polars_errors("The frame could not be computed"):
            yield from self._of_shaped(file, shape(file, Contents(frame), self.request))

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
                yield from self._of_text(blocks(stream, file, self.size, self.control), file, reader)
                return
            file = replace(file, source=source_of(path, self.control))
            if reader.name not in ("parquet", "arrow"):
                self.control.require(path.stat().st_size)
            yield from self._of_shaped(file, shape(file, _contents(file, reader), self.request))

    def _of_text(self, texts: Iterator[tuple[bytes, bool]], file: InputFile, reader: Reader) -> Iterator[pl.DataFrame]:
        """Every block is read with the file's opening in front of it, so that it is understood the same way."""
        request, opening, opening_rows, opening_notes, lines = self.request, b"", 0, list[str](), 0
        for text, is_last in texts:
            self.notes.extend(file.notes)
            block = replace(file, source=opening + text, encoding="utf-8", notes=[])
            with counting_from(lines):
                shaped = shape(block, _contents(block, reader), request, is_cut=not is_last)
            self.notes.extend(block.notes)
            self.notes += [-note for note in opening_notes if isinstance(note, Tally)]
            frame = shaped.frame.lazy().collect().slice(opening_rows)
            if opening:
                lines += text.count(b"\n")
            else:
                opening, opening_rows, opening_notes = text, frame.height, block.notes
            yield from self._of_shaped(replace(block, notes=[]), replace(shaped, frame=frame))

    def _of_shaped(self, file: InputFile, shaped: Shaped) -> Iterator[pl.DataFrame]:
        self.request = request = shaped.request
        if request.layout not in ("long", "baskets"):
            raise InputError(
                f"scan takes line items or baskets, and {file.name!r} has {LAYOUTS[str(request.layout)]}. Use read(); "
                "or pass scan a lazy frame that unpivots it; or, if it is line items, name transaction= and item=."
            )
        # No rows are enough to check the names, and to note the columns that are left out.
        schema = shaped.frame.collect_schema()
        bare = replace(request, item_separator="")
        selected(file, Shaped(pl.DataFrame(schema=schema), bare), self.control)
        if request.where is not None:
            _check_row_by_row(request.where, schema)
        self.notes.extend(file.notes)
        needed = [find_column(name, schema.names()) for name in request.named] + [ITEMS] * (ITEMS in schema)
        frame = shaped.frame.select(pl.nth(sorted(set(map(schema.names().index, needed)))))
        has_baskets = request.layout == "baskets" or any(schema[name].is_nested() for name in needed)
        rows = max(self.size // (_ROW_BYTES * (_BASKET if has_baskets else 1)), 1)
        with closing(_batches(frame, rows)) as stream:
            for batch in stream:
                self.control.check()
                file = replace(file, notes=[])
                with counting_from(self.rows):
                    chunk, height = selected(file, Shaped(batch, self._splitting(batch, request)), self.control)
                self.notes.extend(
                    note for note in file.notes if not note.startswith(("Left out", "Found no separator"))
                )
                self.rows += height
                yield chunk

    def _splitting(self, batch: pl.DataFrame, request: Request) -> Request:
        """`request` with the separator of the first chunk that has one, if the baskets are texts."""
        if request.layout != "baskets" or request.item_separator is not None:
            return request
        cells = batch[find_column(request.basket or ITEMS, batch.columns)]
        if self._item_separator is None and cells.dtype in (pl.String, pl.Categorical, pl.Enum):
            texts = tidy_column(cells.cast(pl.String))
            self._item_separator = None if is_list_text(texts) else guess_separator(texts)
            return request
        return replace(request, item_separator=self._item_separator)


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

"""The contract of a file reader.

A reader knows one format and nothing about transactions: it turns a file into cells. The host finds
the files, decompresses them, works out the layout and applies all the arguments of `read`.
"""

import io
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import IO, Any, ClassVar, Literal

import polars as pl

from basketry.control import Control
from basketry.data.arrow import from_arrow_table, is_arrow
from basketry.data.notes import RowError
from basketry.data.text.encoding import decoded, detect
from basketry.errors import InputError, some_of, warn
from basketry.hints import Argument, Arguments, Message
from basketry.plugin.component import Decorator, FunctionComponent

Layout = Literal["baskets", "long", "onehot", "table", "sequences"]
Opener = Callable[[], IO[bytes]]

_ROLES = ("basket", "item", "customer", "time", "value", "frequency", "attributes")
_HEAD_BYTES = 1 << 16
_STEP_BYTES = 1 << 20
# Parsing a row makes several copies of it, and each cell takes 16 more bytes.
_ROW_COPIES = 16


class FileError(InputError):
    """An error in a file, whose message already names the file."""


class EmptyFileError(FileError):
    """A file with no rows, which does no harm among others."""


class InputFile:
    """The file that a reader is asked to read, already decompressed.

    Attributes:
        name: What to call it in messages.
        separator: The `separator` argument of `read`, for formats that use it.
        encoding: The `encoding` argument of `read`. `text`, `utf8`, `sample` and `blocks` apply it.
        sheet: The `sheet` argument of `read`, for formats that use it.
        notes: What was guessed about the file. A reader adds to it, and `repr(transactions)` shows it.
        control: The limits of the run. A reader calls its `require` before it builds something large.
        dialect: What the reader's `sniff` found.
        decoded_as: The encoding that was applied, once any text has been read.
        code_page: The legacy encoding that was guessed for this file or an earlier one. All the files share it.
        ends_in_newline: False once text has been read whose last line has no end.
        block_size: About how many characters each of the `blocks` has.
    """

    def __init__(
        self,
        name: str,
        source: Path | bytes | Opener,
        separator: str | None = None,
        encoding: str | None = None,
        sheet: str | int | None = None,
        notes: list[str] | None = None,
        *,
        control: Control | None = None,
    ) -> None:
        """`source` is a path, the bytes themselves, or a function that opens a new stream of them."""
        self.name, self._origin = name, source
        self.separator, self.encoding, self.sheet = separator, encoding, sheet
        self.notes = [] if notes is None else notes
        self.control = control or Control()
        self.dialect: Mapping[str, str] = {}
        self.block_size = _STEP_BYTES
        self.decoded_as: str | None = None
        self.code_page: str | None = None
        self.ends_in_newline = True

    def open(self) -> IO[bytes]:
        """Open a new stream of the bytes."""
        if isinstance(self._origin, Path):
            return self._origin.open("rb")
        return io.BytesIO(self._origin) if isinstance(self._origin, bytes) else self._origin()

    @cached_property
    def source(self) -> Path | bytes:
        """Its path; or its bytes, if it was compressed or came from a stream. Polars takes either."""
        return self._origin if isinstance(self._origin, Path | bytes) else self.data()

    @cached_property
    def head(self) -> bytes:
        """The first 64 kB."""
        with self.open() as stream:
            return stream.read(_HEAD_BYTES)

    def data(self) -> bytes:
        """Read all of the bytes."""
        if isinstance(self._origin, bytes):
            return self._origin
        with self.open() as stream:
            return joined(iter(lambda: stream.read(_STEP_BYTES), b""), self.control)

    def text(self) -> str:
        """Read the text in any encoding, with no byte-order mark and with line endings converted to line feeds."""
        return self.utf8().decode()

    def utf8(self) -> bytes:
        """Read the text as `text` does, but return UTF-8 bytes for Polars."""
        return joined(self.blocks(_STEP_BYTES), self.control)

    def sample(self) -> str:
        """Read about the first 64 kB of `text`, in whole lines."""
        return next(self.blocks(_HEAD_BYTES), b"").decode()

    def blocks(self, size: int | None = None) -> Iterator[bytes]:
        """Yield `utf8` in blocks of whole lines, each of about `size` characters (`block_size` by default)."""
        self.decoded_as = encoding = self.decoded_as or self._encoding()
        mark, size = "\ufeff", size or self.block_size
        with self.open() as stream, decoded(stream, encoding) as text:
            try:
                while block := text.read(size):
                    self.control.check()
                    lines = block.removeprefix(mark) + self._rest_of_line(text, block)
                    mark, self.ends_in_newline = "", lines.endswith("\n")
                    yield lines.encode()
            except UnicodeError as error:
                problem = getattr(error, "reason", error)
                raise self.error(
                    Message(
                        "it is damaged, or is not in {} ({}). Name its encoding with {}",
                        encoding,
                        problem,
                        Argument("encoding"),
                    )
                ) from error

    def _rest_of_line(self, text: IO[str], start: str) -> str:
        rest = [""]
        while not (rest[-1] or start).endswith("\n") and (more := text.readline(_STEP_BYTES)):
            rest.append(more)
            self.require_row(sum(map(len, rest)))
        return "".join(rest)

    def require_row(self, size: int) -> None:
        """Raise `LimitError` if a single row of `size` bytes could not be parsed within `max_memory`."""
        if size > _STEP_BYTES:
            self.control.require(_ROW_COPIES * size)

    def _encoding(self) -> str:
        """`encoding`, or else what is detected. A code page is a guess, and warns."""
        if self.encoding is not None:
            return self.encoding
        with self.open() as stream:
            found = detect(stream, self.control)
        if found.encoding is None:
            raise self.error(
                Message(
                    "it is not text, or its encoding is unusual. Pass {} or {}",
                    Argument("format"),
                    Argument("encoding"),
                )
            )
        if found.example is None:
            return found.encoding
        if self.code_page is None:
            self.code_page = found.encoding
            self.notes.append(
                Message(
                    "Guessed that {!r} is in {}, which gives {!r}. If that looks wrong, name its encoding with {}; "
                    "{} silences this warning.",
                    self.name,
                    found.encoding,
                    found.example,
                    Argument("encoding"),
                    Arguments(encoding=found.encoding),
                )
            )
            warn(self.notes[-1])
        return self.code_page

    def is_named(self, *extensions: str) -> bool:
        """Whether the name ends in one of these extensions, ignoring case and any compression suffix."""
        return re.sub(r"\.(gz|bz2|xz|zstd?)$", "", self.name.lower()).endswith(tuple(map(str.lower, extensions)))

    def error(self, problem: str) -> InputError:
        """Build the error for a file that cannot be read."""
        return FileError("Cannot read {!r}: {}", self.name, _with_stop(problem))

    def empty_error(self, problem: str) -> InputError:
        """Build the error for a file that has no rows."""
        return EmptyFileError(str(self.error(problem)))

    def error_at(self, unit: Literal["line", "row"], number: int, problem: str) -> InputError:
        """Build the error for one line or row, counted from 1. `problem` follows the number."""
        return RowError(f"Cannot read {self.name!r}: {unit}", number, _with_stop(problem))


def _with_stop(text: str) -> str:
    return text if text.endswith(".") else text + "."


def joined(pieces: Iterator[bytes], control: Control) -> bytes:
    """Concatenate byte strings, if the result fits in `max_memory`."""
    whole = io.BytesIO()
    for piece in pieces:
        control.check()
        # Whatever parses the bytes needs at least as much again.
        control.require(2 * (whole.tell() + len(piece)))
        whole.write(piece)
    return whole.getvalue()


@dataclass(frozen=True)
class Contents:
    """What a reader found, when a plain frame is not enough.

    Attributes:
        data: A frame with named columns; a list column contains baskets. With `raw`, the rows as they
            were written: a `List(String)` series, or a frame of String columns whose names do not
            matter, with an empty string for a blank cell and a null where a row has ended.
        raw: Whether the rows may have a title and a header among them, for the host to find.
        layout: The layout that the format implies, unless the user asks for another.
        flags: The columns of a table that only say whether an item is there.
        decimal: The decimal mark that numbers in text probably have.
        roles: The columns that the format has for the arguments `basket`, `item`, `customer`, `time`, `value`,
            `frequency` and `attributes`.
        numbers: The texts of cells that the file stores as numbers, among others that are text. These have a decimal
            point, whatever the mark of the others.
    """

    data: pl.DataFrame | pl.LazyFrame | pl.Series
    raw: bool = False
    layout: Layout | None = None
    flags: Sequence[str] = ()
    decimal: str | None = None
    roles: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    numbers: pl.Series | None = None


Found = pl.DataFrame | pl.LazyFrame | Contents
ReaderFunction = Callable[[InputFile], Found | Iterator[Found]]


@dataclass(frozen=True, kw_only=True)
class Reader(FunctionComponent):
    """A file format. Its function takes an `InputFile`, and returns a frame (Polars or Arrow) or `Contents`.

    A reader *streams* if it returns a lazy frame, or yields frames or `Contents` for consecutive batches of rows.
    `scan` then never loads the whole file. A function that yields may be called several times for a file.

    Attributes:
        extensions: The file extensions that it reads, such as `.parquet`, ignoring case.
        recognises: Says whether a file is in this format, from its `head`. It is called for files whose extension no
            reader claims, such as `.txt`, `.csv` and standard input.
        sniff: Returns everything that the reader guesses about a file, such as the separator. It runs once, on the
            file's `sample()`. The result is part of the plan, and the function finds it in `file.dialect`.
    """

    role: ClassVar[str] = "reader"
    function: ReaderFunction
    extensions: Collection[str] = ()
    recognises: Callable[[InputFile], bool] | None = None
    sniff: Callable[[InputFile], Mapping[str, str]] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.extensions, str) or not all(str(one).startswith(".") for one in self.extensions):
            raise self.breach(f"must have a list of extensions such as ['.xml']; got {self.extensions!r}")

    def checked(self, found: Any) -> Contents:
        """Check what the function returned or yielded against the contract."""
        contents = found if isinstance(found, Contents) else Contents(found)
        if is_arrow(contents.data):
            contents = replace(contents, data=from_arrow_table(contents.data))
        data = contents.data
        if not contents.raw and not isinstance(data, pl.DataFrame | pl.LazyFrame):
            raise self.breach(f"must return a Polars frame, or Contents with one; got a {type(data).__name__}")
        is_rows = isinstance(data, pl.Series) and data.dtype == pl.List(pl.String)
        is_cells = isinstance(data, pl.DataFrame) and set(data.dtypes) <= {pl.String()}
        if contents.raw and not (is_rows or is_cells):
            raise self.breach("must give raw rows as a List(String) series or a DataFrame of String columns")
        if unknown := contents.roles.keys() - _ROLES:
            raise self.breach(f"gives a column the role {unknown.pop()!r}, which is not one of {some_of(_ROLES, 9)}")
        return contents


reader = Decorator(Reader)

"""The contract of a file reader.

A reader knows one format and nothing about transactions: it turns a file into cells. The host finds
the files, decompresses them, works out the layout and applies all the arguments of `read`.
"""

import codecs
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Literal, TypedDict, Unpack, overload

import polars as pl

from basketry.data.notes import RowError
from basketry.errors import InputError
from basketry.plugin.component import Component

Layout = Literal["baskets", "long", "onehot", "table"]

_HEAD_BYTES = 1 << 16
# Left to choose among all that it knows, chardet reads short Western files as exotic code pages, or as Big5.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "iso8859-9", "cp1255", "cp1256", "cp874"),
    *("gb18030", "cp932", "euc_jis_2004", "cp949"),
)


@dataclass(frozen=True)
class InputFile:
    """The file that a reader is asked to read.

    Attributes:
        name: What to call it in messages.
        source: Its path; or its bytes, if it was compressed or came from a stream. Polars takes either.
        separator: The argument of `read`, for formats that have a use for it.
        encoding: Likewise. `text` and `utf8` apply it.
        sheet: Likewise.
        notes: What was guessed about the file. A reader adds to it, and `repr(transactions)` shows it.
    """

    name: str
    source: Path | bytes = field(repr=False)
    separator: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    notes: list[str] = field(default_factory=list)

    @cached_property
    def head(self) -> bytes:
        """The first 64 kB."""
        if isinstance(self.source, bytes):
            return self.source[:_HEAD_BYTES]
        with self.source.open("rb") as stream:
            return stream.read(_HEAD_BYTES)

    def data(self) -> bytes:
        """All of the bytes."""
        return self.source if isinstance(self.source, bytes) else self.source.read_bytes()

    def text(self) -> str:
        """The text, whatever its encoding, without a byte-order mark and with a line feed for each line end."""
        return self.utf8().decode()

    def utf8(self) -> bytes:
        """As `text`, but in UTF-8, for Polars. A file that is so already is not copied."""
        data = self.data()
        encoding = self.encoding or detected_encoding(data)
        if encoding is None:
            raise self.error("it is not text, or its encoding is unusual. Pass format= or encoding=")
        try:
            if self.encoding or encoding not in ("ascii", "utf-8"):
                data = data.decode(encoding).encode()
        except LookupError:
            raise InputError(f"There is no encoding {encoding!r}. Try 'utf-8', 'cp1252' or 'utf-16'.") from None
        except UnicodeError as error:
            raise self.error(f"it is damaged, or is not in {encoding} ({error}). Pass the right encoding=") from error
        if not self.encoding and encoding not in ("ascii", "utf-8", "utf-8-sig"):
            self.notes.append(f"Took the encoding to be {encoding}; if letters look wrong, pass encoding=.")
        data = data.removeprefix(codecs.BOM_UTF8)
        return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data

    def error(self, problem: str) -> InputError:
        """The error for a file that cannot be read."""
        return InputError(f"Cannot read {self.name!r}: {problem.rstrip('.')}.")

    def error_at(self, unit: Literal["line", "row"], number: int, problem: str) -> InputError:
        """The error for one line or row, counted from 1. `problem` follows the number."""
        return RowError(f"Cannot read {self.name!r}: {unit}", number, f"{problem.rstrip('.')}.")


def detected_encoding(data: bytes) -> str | None:
    """The likeliest encoding of some bytes; None if they are no text."""
    import chardet

    encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, compat_names=False)
    return encoding["encoding"]


@dataclass(frozen=True)
class Contents:
    """What a reader found, where a plain frame does not say it all.

    Attributes:
        data: A frame with named columns; a list column holds baskets. With `raw`, the rows as they
            were written: a `List(String)` series, or a frame of String columns whose names do not
            matter, with an empty text for a blank cell and a null where a row has ended.
        raw: Whether the rows may have a title and a header among them, for the host to find.
        layout: The layout that the format implies, unless the user asks for another.
        flags: The columns of a table that only say whether an item is there.
        decimal: The decimal mark that numbers in text probably have.
    """

    data: pl.DataFrame | pl.LazyFrame | pl.Series
    raw: bool = False
    layout: Layout | None = None
    flags: Sequence[str] = ()
    decimal: str | None = None


ReaderFunction = Callable[[InputFile], pl.DataFrame | pl.LazyFrame | Contents]


@dataclass(frozen=True, kw_only=True)
class Reader(Component):
    """A file format. Its function takes an `InputFile`, and returns a frame or `Contents`.

    Attributes:
        extensions: The ends of the file names that it reads, such as `.parquet`, in any letter case.
        recognises: Whether a file is in this format, judged by its `head`. It is asked about files
            whose extension no reader has, such as `.txt`, `.csv` and standard input.
    """

    role: ClassVar[str] = "reader"
    function: ReaderFunction
    extensions: Collection[str] = ()
    recognises: Callable[[InputFile], bool] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.extensions, str) or not all(str(one).startswith(".") for one in self.extensions):
            raise self.breach(f"must have a list of extensions such as ['.xml']; got {self.extensions!r}")

    def contents(self, file: InputFile) -> Contents:
        """Call the function, and hold it to the contract."""
        found = self.function(file)
        contents = found if isinstance(found, Contents) else Contents(found)
        data = contents.data
        if not contents.raw and not isinstance(data, pl.DataFrame | pl.LazyFrame):
            raise self.breach(f"must return a Polars frame, or Contents with one; got a {type(data).__name__}")
        is_rows = isinstance(data, pl.Series) and data.dtype == pl.List(pl.String)
        if contents.raw and not (is_rows or (isinstance(data, pl.DataFrame) and set(data.dtypes) <= {pl.String()})):
            raise self.breach("must give raw rows as a List(String) series or a DataFrame of String columns")
        return contents


class Declaration(TypedDict, total=False):
    """What a reader says about itself; see `Reader`."""

    name: str
    description: str
    extensions: Collection[str]
    recognises: Callable[[InputFile], bool] | None


@overload
def reader(function: ReaderFunction, /) -> Reader: ...
@overload
def reader(**declared: Unpack[Declaration]) -> Callable[[ReaderFunction], Reader]: ...
def reader(
    function: ReaderFunction | None = None, /, **declared: Unpack[Declaration]
) -> Reader | Callable[[ReaderFunction], Reader]:
    """Make a `Reader` of a function. This registers nothing."""
    return Reader(function=function, **declared) if function else lambda function: Reader(function=function, **declared)

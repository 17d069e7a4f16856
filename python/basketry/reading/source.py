"""Resolve what the user passes to the bytes of files: globs, folders, archives and compression."""

import bz2
import glob
import gzip
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any
from urllib.parse import unquote

import polars as pl

from basketry.control import Control
from basketry.data.frames import first_line
from basketry.errors import InputError, did_you_mean, some_of
from basketry.passwords import public_text, public_uri
from basketry.plugin.addresses import TABLE_FORMATS, Address, is_address
from basketry.plugin.readers import FileError, Opener, Reader, joined
from basketry.plugin.registry import connector_for
from basketry.reading.connected import reader_of

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Location = str | os.PathLike[str] | IO[bytes]
Origin = Path | bytes | Opener

_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": zstd.open,
}
_DAMAGE = (OSError, EOFError, UnicodeError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile)
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
# A zip that has one of these is a document, such as a workbook, and not a data archive.
_DOCUMENT_PARTS = {"[Content_Types].xml", "mimetype"}


@dataclass(frozen=True)
class Source:
    """One file or address to read.

    Attributes:
        partitions: The value that each `key=value` folder above it gives a column.
        is_in_dataset: Whether a folder was asked for, so that those columns are clearly part of the data.
        reader: What reads an address. That of a file is chosen later.
    """

    location: Path | IO[bytes] | Address
    partitions: Mapping[str, pl.Series] = field(default_factory=dict)
    is_in_dataset: bool = False
    reader: Reader | None = None

    @property
    def name(self) -> str:
        """The name to use in messages."""
        name = self.location if isinstance(self.location, Path | Address) else getattr(self.location, "name", None)
        return str(name) if isinstance(name, str | Path | Address) else "<stream>"

    def origin(self, control: Control) -> Path | bytes:
        """The path of a file that can be read more than once; the bytes of a stream or a pipe."""
        assert not isinstance(self.location, Address)
        if not isinstance(self.location, Path):
            return _drained(self.location, control)
        if self.location.is_file():
            return self.location.absolute()
        with self.location.open("rb") as pipe:
            return _drained(pipe, control)


def locate(path: Location | Sequence[Location]) -> list[Path | IO[bytes] | Address]:
    """The files that a path, a glob, a folder, a stream or a list of these stands for; and any addresses."""
    return [source.location for source in sources(path)]


def local_files(path: Location | Sequence[Location]) -> list[Path]:
    """Those that are on this machine, and the files of any databases that are."""
    places = (place.path if isinstance(place, Address) else place for place in locate(path))
    return [place for place in places if isinstance(place, Path) and place.exists()]


def sources_in(arguments: Mapping[str, Any], folder: Path | None = None) -> list[Source]:
    """The sources that some arguments of `read` name. The rows of a query are kept in `folder`, or else in memory."""
    given = {name: arguments.get(name) for name in ("table", "query", "storage_options")}
    return sources(arguments["path"], folder, **given)


def sources(path: Location | Sequence[Location], folder: Path | None = None, **addressing: Any) -> list[Source]:
    """Like `locate`, but with each file's partitions. Files from a glob or a folder are sorted by name."""
    if isinstance(path, list | tuple) and path:
        return [found for one in path for found in sources(one, folder, **addressing)]
    is_in_database = any(addressing.get(name) is not None for name in ("table", "query"))
    if is_in_database or is_address(path) or _is_delta_table(path):
        address = Address.of(path, **addressing)
        return [Source(address, reader=reader_of(address, folder))]
    if hasattr(path, "read"):
        stream: Any = path
        return [Source(getattr(stream, "buffer", stream))]
    if not isinstance(path, str | os.PathLike) or not os.fspath(path) or "\0" in str(path):
        shown = public_text(str(path))[:40]
        raise InputError(
            f"read takes a path, a glob or a binary file object; got {type(path).__name__} {shown!r}. For "
            "data in memory, use Transactions.from_baskets, from_long, from_onehot or from_table."
        )
    # The os.path functions return False where Path's methods raise, such as for a name that is too long.
    name = os.path.expanduser(path)  # noqa: PTH111
    if os.path.isdir(name):  # noqa: PTH112
        _refuse_table_formats([Path(name)])
        return _partitioned(_dataset(Path(name)), Path(name))
    if os.path.exists(name):  # noqa: PTH110
        return _partitioned([Path(name)], None)
    # Brackets in folder names are common, so try them literally before treating them as character classes.
    for pattern in (name.replace("[", "[[]"), name):
        if matches := sorted(filter(os.path.isfile, glob.glob(pattern, recursive=True))):  # noqa: PTH207
            _refuse_table_formats(Path(one).parent for one in matches)
            return _partitioned(list(map(Path, matches)), None)
    raise _not_found(name)


def _is_delta_table(path: object) -> bool:
    if not isinstance(path, str | os.PathLike):
        return False
    return os.path.isdir(Path(os.path.expanduser(path), "_delta_log"))  # noqa: PTH111, PTH112


def _refuse_table_formats(folders: Iterable[Path]) -> None:
    """Such a table keeps the files of rows that were deleted or replaced, and only its log says which those are."""
    for folder in dict.fromkeys(folders):
        # The files of a table are in its folder, or in partitions below it.
        root = next((one for one in (folder, *folder.parents) if "=" not in one.name and one.name != "data"), folder)
        for marker, (kind, way) in TABLE_FORMATS.items():
            if any(next(one.glob(marker), None) for one in {folder, root}):
                raise InputError(
                    f"{str(root)!r} is {kind}, whose files may also have rows that were deleted or replaced. {way}"
                )


def _dataset(folder: Path) -> list[Path]:
    """The files of a folder that Spark, Hive, Polars or pyarrow wrote as one table."""
    with reading(str(folder)):
        inside = [path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file()]
    # Those programs keep their own records under names such as _SUCCESS and .part-0.crc.
    files = [path for path in inside if not any(part[0] in "._" and "=" not in part for part in path.parts)]
    are_partitions = all("=" in part for path in files for part in path.parent.parts)
    are_parts = all(len(path.parts) > 1 or path.name.startswith("part-") or path.suffix == ".parquet" for path in files)
    if not (files and are_partitions and are_parts):
        raise InputError(
            f"{str(folder)!r} is a folder, but not a partitioned dataset. To read its files, pass a glob such as "
            f"{str(folder / '*.csv')!r}."
        )
    return [folder / path for path in files]


def _partitioned(files: list[Path], dataset: Path | None) -> list[Source]:
    """Pair each file with the values of its `key=value` folders, as integers if they are integers for all files."""
    folders = [(path.relative_to(dataset) if dataset else path).parent.parts for path in files]
    pairs = list(map(_keys_and_values, folders))
    columns = {}
    for key in dict.fromkeys(key for one in pairs for key in one):
        values = pl.Series(key, [one.get(key) for one in pairs], pl.String).replace(_NULL_PARTITION, None)
        columns[key] = values.cast(pl.Int64) if values.str.contains(r"^(0|-?[1-9]\d{0,17})$").all() else values
    return [
        Source(path, {key: values.slice(at, 1) for key, values in columns.items()}, dataset is not None)
        for at, path in enumerate(files)
    ]


def _keys_and_values(folders: Sequence[str]) -> dict[str, str]:
    pairs = (folder.partition("=") for folder in folders)
    return {unquote(key): unquote(value) for key, equals, value in pairs if key and equals}


def _not_found(name: str) -> InputError:
    name = public_uri(name)
    if "*" in name:
        return InputError(f"No file matches {name!r}.")
    beside = glob.glob(str(Path(glob.escape(str(Path(name).parent)), "*")))[:1000]  # noqa: PTH207
    return InputError(f"There is no file {name!r}.{did_you_mean(Path(name).name, (Path(one).name for one in beside))}")


def _drained(stream: IO[bytes], control: Control) -> bytes:
    if not isinstance(stream.read(0), bytes):
        raise InputError("read takes a binary file object. Use io.BytesIO, or open the file with mode 'rb'.")
    return joined(iter(partial(stream.read, 1 << 20), b""), control)


def decompressed(origin: Path | bytes) -> Origin:
    """Return `origin`, or an opener that decompresses it if it is gzip, bzip2, xz or zstd."""
    with _stream(origin) as stream:
        head = stream.read(8)
    for signature, decompress in _DECOMPRESSORS.items():
        if re.match(signature, head):
            return lambda: decompress(origin if isinstance(origin, Path) else io.BytesIO(origin))
    return origin


def zipped_files(origin: Path | bytes) -> list[str]:
    """The names of the files in a zip archive, without operating-system files. Empty if it is not an archive."""
    with _stream(origin) as stream:
        if stream.read(4) != b"PK\x03\x04":
            return []
        with zipfile.ZipFile(stream) as archive:
            names = archive.namelist()
    if _DOCUMENT_PARTS.intersection(names):
        return []
    is_added = re.compile(r"(^|/)(__MACOSX/|\.|Thumbs\.db$|desktop\.ini$)").search
    return [name for name in names if not name.endswith("/") and not is_added(str(PurePosixPath(name)))]


def unzipped(origin: Path | bytes, name: str, member: str) -> Opener:
    """One file of a zip archive."""

    def opened() -> IO[bytes]:
        # The file inside keeps the archive open for as long as it is open itself.
        with zipfile.ZipFile(origin if isinstance(origin, Path) else io.BytesIO(origin)) as archive:
            try:
                return archive.open(member)
            except (RuntimeError, NotImplementedError) as error:
                raise FileError(f"Cannot read {name!r}: {first_line(error)} Unpack it first.") from None

    return opened


def several_files(name: str, members: Sequence[str]) -> InputError:
    """The error for an archive that does not say which of its files is the data."""
    return InputError(f"Cannot read {name!r}: it is a zip of several files, {some_of(members)}. Unpack it first.")


def _stream(origin: Path | bytes) -> IO[bytes]:
    return origin.open("rb") if isinstance(origin, Path) else io.BytesIO(origin)


@contextmanager
def without_secrets(found: Sequence[Source]) -> Iterator[None]:
    """A lake is read after its connector has returned, so a store's error may come at any time while reading."""
    try:
        yield
    except FileError as error:
        for source in found:
            if isinstance(address := source.location, Address) and error.__cause__ and repr(source.name) in str(error):
                with connector_for(address).working_on(address, "read"):
                    raise InputError(" ".join(str(error.__cause__).split())) from None
        raise


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Report an I/O, decompression or Polars error as an `InputError` about the file."""
    try:
        yield
    except (*_DAMAGE, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        problem = getattr(error, "strerror", None) or f"it is damaged or was cut short. {first_line(error)}"
        raise FileError(f"Cannot read {name!r}: {problem.rstrip('.')}.") from error

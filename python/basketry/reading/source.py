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
from basketry.plugin.readers import FileError, Opener, joined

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
_TABLE_FORMATS = {
    "_delta_log": ("a Delta table", "polars.scan_delta"),
    "metadata/*.metadata.json": ("an Iceberg table", "polars.scan_iceberg"),
    ".hoodie": ("a Hudi table", "Hudi's own reader"),
    "_spark_metadata": ("the output of a Spark stream", "Spark"),
}
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
# A zip that has one of these is a document, such as a workbook, and not a data archive.
_DOCUMENT_PARTS = {"[Content_Types].xml", "mimetype"}


@dataclass(frozen=True)
class Source:
    """One file to read.

    Attributes:
        partitions: The value that each `key=value` folder above it gives a column.
        is_in_dataset: Whether a folder was asked for, so that those columns are clearly part of the data.
    """

    location: Path | IO[bytes]
    partitions: Mapping[str, pl.Series] = field(default_factory=dict)
    is_in_dataset: bool = False

    @property
    def name(self) -> str:
        """The name to use in messages."""
        name = self.location if isinstance(self.location, Path) else getattr(self.location, "name", None)
        return str(name) if isinstance(name, str | Path) else "<stream>"

    def origin(self, control: Control) -> Path | bytes:
        """The path of a file that can be read more than once; the bytes of a stream or a pipe."""
        if not isinstance(self.location, Path):
            return _drained(self.location, control)
        if self.location.is_file():
            return self.location.absolute()
        with self.location.open("rb") as pipe:
            return _drained(pipe, control)


def locate(path: Location | Sequence[Location]) -> list[Path | IO[bytes]]:
    """The files that a path, a glob, a folder, a stream or a list of these stands for."""
    return [source.location for source in sources(path)]


def sources(path: Location | Sequence[Location]) -> list[Source]:
    """Like `locate`, but with each file's partitions. Files from a glob or a folder are sorted by name."""
    if isinstance(path, list | tuple) and path:
        return [found for one in path for found in sources(one)]
    if hasattr(path, "read"):
        stream: Any = path
        return [Source(getattr(stream, "buffer", stream))]
    if not isinstance(path, str | os.PathLike) or not os.fspath(path) or "\0" in str(path):
        raise InputError(
            f"read takes a path, a glob or a binary file object; got {type(path).__name__} {str(path)[:40]!r}. For "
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


def _refuse_table_formats(folders: Iterable[Path]) -> None:
    """Such a table keeps the files of rows that were deleted or replaced, and only its log says which those are."""
    for folder in dict.fromkeys(folders):
        # The files of a table are in its folder, or in partitions below it.
        root = next((one for one in (folder, *folder.parents) if "=" not in one.name and one.name != "data"), folder)
        for marker, (kind, way) in _TABLE_FORMATS.items():
            if any(next(one.glob(marker), None) for one in {folder, root}):
                raise InputError(
                    f"{str(root)!r} is {kind}, whose files may also have rows that were deleted or replaced. Read its "
                    f"live rows with {way}, and pass that frame to Transactions.from_long or scan, or write it "
                    "to a file."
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
    if re.match(r"\w{2,}://", name):
        return InputError(f"{name!r} is not a local file. Download it first.")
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
def reading(name: str) -> Iterator[None]:
    """Report an I/O, decompression or Polars error as an `InputError` about the file."""
    try:
        yield
    except (*_DAMAGE, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        problem = getattr(error, "strerror", None) or f"it is damaged or was cut short. {first_line(error)}"
        raise FileError(f"Cannot read {name!r}: {problem.rstrip('.')}.") from error

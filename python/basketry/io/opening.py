"""From what the user points at to files, and from a file to the reader of its format."""

import bz2
import glob
import gzip
import io
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import polars as pl

from basketry.control import Control
from basketry.data.frames import first_line
from basketry.errors import InputError, did_you_mean, some_of
from basketry.plugin.readers import InputFile, Reader
from basketry.plugin.registry import registered

Location = str | os.PathLike[str] | IO[bytes]

DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_CHUNK_BYTES = 1 << 24


def locate(path: Location | Sequence[Location]) -> list[Path | IO[bytes]]:
    """The files that a path, a glob, a stream or a list of these stands for. Those of a glob are in order of name."""
    if isinstance(path, list | tuple) and path:
        return [found for one in path for found in locate(one)]
    if hasattr(path, "read"):
        stream: Any = path
        return [getattr(stream, "buffer", stream)]
    if not isinstance(path, str | os.PathLike) or not os.fspath(path) or "\0" in str(path):
        raise InputError(
            f"read takes a path, a glob or a binary file object; got {type(path).__name__} {str(path)[:40]!r}. For "
            "data in memory, use Transactions.from_baskets, from_long, from_onehot or from_table."
        )
    # The functions of os.path answer False where those of Path raise, as for a name that is too long.
    name = os.path.expanduser(path)  # noqa: PTH111
    if os.path.isdir(name):  # noqa: PTH112
        raise InputError(
            f"{name!r} is a folder. For the files in it, pass a glob such as {str(Path(name, '*.csv'))!r}."
        )
    if os.path.exists(name):  # noqa: PTH110
        return [Path(name)]
    # Folders with brackets in their names are common, and are no character classes.
    for pattern in (name.replace("[", "[[]"), name):
        if matches := sorted(filter(os.path.isfile, glob.glob(pattern, recursive=True))):  # noqa: PTH207
            return list(map(Path, matches))
    raise _not_found(name)


def _not_found(name: str) -> InputError:
    if re.match(r"\w{2,}://", name):
        return InputError(f"{name!r} is not a local file. Download it first.")
    if "*" in name:
        return InputError(f"No file matches {name!r}.")
    beside = glob.glob(str(Path(glob.escape(str(Path(name).parent)), "*")))[:1000]  # noqa: PTH207
    return InputError(f"There is no file {name!r}.{did_you_mean(Path(name).name, (Path(one).name for one in beside))}")


def name_of(location: Path | IO[bytes]) -> str:
    """What to call a file in messages."""
    name = location if isinstance(location, Path) else getattr(location, "name", None)
    return str(name) if isinstance(name, str | Path) else "<stream>"


def source_of(location: Path | IO[bytes], control: Control) -> Path | bytes:
    """The path of a file that can be read where it is; otherwise its bytes, decompressed."""
    source: Path | bytes
    if not isinstance(location, Path):
        source = _drained(location, control)
    elif location.is_file():
        source = location.absolute()
    else:
        with location.open("rb") as pipe:
            source = _drained(pipe, control)
    with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as stream:
        head = stream.read(8)
        stream.seek(0)
        for signature, decompressed in DECOMPRESSORS.items():
            if re.match(signature, head):
                return _drained(decompressed(stream), control)
    return source


def _drained(stream: IO[bytes], control: Control) -> bytes:
    data = io.BytesIO()
    while chunk := stream.read(_CHUNK_BYTES):
        if not isinstance(chunk, bytes):
            raise InputError("read takes a binary file object. Use io.BytesIO, or open the file with mode 'rb'.")
        control.check()
        control.require(data.tell() + len(chunk))
        data.write(chunk)
    return data.getvalue()


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Report a failure of the disk, of a decompressor or of Polars as an `InputError` about the file."""
    try:
        yield
    except (
        OSError,
        EOFError,
        UnicodeError,
        zlib.error,
        lzma.LZMAError,
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
    ) as error:
        problem = getattr(error, "strerror", None) or f"it is damaged or was cut short. {first_line(error)}"
        raise InputError(f"Cannot read {name!r}: {problem.rstrip('.')}.") from error


def choose_reader(file: InputFile, wanted: str | Reader | None) -> Reader:
    """The reader that was asked for; else that of the extension; else one that knows the content; else that of CSV."""
    if isinstance(wanted, Reader):
        return wanted
    readers = {reader.name: reader for reader in registered(Reader)}
    if wanted is not None:
        name = str(wanted)
        aliases = {one[1:]: reader for reader in readers.values() for one in reader.extensions}
        if found := (aliases | {"tsv": readers["csv"]} | readers).get(name):
            return found
        raise InputError(
            f"There is no format {wanted!r}.{did_you_mean(name, readers)} There are {some_of(readers, 20)}."
        )
    name = re.sub(r"\.(gz|bz2|xz)$", "", file.name.lower())
    claims = [
        (len(one), reader) for reader in readers.values() for one in reader.extensions if name.endswith(one.lower())
    ]
    if claims:
        return max(claims, key=lambda claim: claim[0])[1]
    for reader in readers.values():
        with reader.blamed():
            if reader.recognises and reader.recognises(file):
                return reader
    if file.head.startswith(b"PK\x03\x04"):
        raise file.error("it is a zip archive. Unpack it first")
    return readers["csv"]

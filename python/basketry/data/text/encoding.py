"""From bytes to text. chardet names the encoding, and Python's codecs do the rest."""

import io
import re
from dataclasses import dataclass
from typing import IO

from basketry.control import Control
from basketry.errors import InputError

# Left to choose among all that it knows, chardet reads short Western files as exotic code pages, or as Big5.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "iso8859-9", "cp1255", "cp1256", "cp874"),
    *("gb18030", "cp932", "euc_jis_2004", "cp949"),
)
_STEP_BYTES, _SAMPLE_BYTES = 1 << 12, 1 << 18
# Hive and barcodes separate fields with these control characters, which chardet takes for signs of a binary file.
_AS_COMMAS = bytes.maketrans(b"\x01\x02\x03\x1c\x1d\x1e\x1f", b",,,,,,,")


@dataclass(frozen=True)
class Detected:
    """A detected encoding. For a code page, which is only a guess, `example` is a label decoded with it."""

    encoding: str | None
    example: str | None = None


def detect(stream: IO[bytes], control: Control) -> Detected:
    """Detect the likeliest encoding of a stream. The encoding is None if the stream is not text."""
    import chardet

    sample = _telling_bytes(stream, control).translate(_AS_COMMAS)
    found = chardet.detect(sample, max_bytes=_SAMPLE_BYTES, include_encodings=_ENCODINGS, compat_names=False)
    encoding = found["encoding"]
    if encoding is None or encoding.startswith(("ascii", "utf")):
        return Detected(encoding)
    label = re.search(r'[^,;|"\t\r\n]{0,30}[^\0-\x7f][^,;|"\t\r\n]{0,30}', sample.decode(encoding, "ignore"))
    return Detected(encoding, label[0].strip() if label else "")


def _telling_bytes(stream: IO[bytes], control: Control) -> bytes:
    """Sample from the first non-ASCII block, since all code pages agree before that; or else from the start."""
    start = b""
    while block := stream.read(_SAMPLE_BYTES):
        if not block.isascii():
            first = next(at for at in range(0, len(block), _STEP_BYTES) if not block[at : at + _STEP_BYTES].isascii())
            return block[first:] + stream.read(first + _STEP_BYTES)
        start = start or block[:_STEP_BYTES]
        control.check()
    return start


def decoded(stream: IO[bytes], encoding: str) -> IO[str]:
    """Decode a stream, with universal newlines."""
    try:
        return io.TextIOWrapper(stream, encoding, newline=None)
    except (LookupError, ValueError):
        raise InputError(f"There is no encoding {encoding!r}. Try 'utf-8', 'cp1252' or 'utf-16'.") from None
